"""The decorators that compile Python to machine code.

`kernel` marks an entry point that Python calls; `inline` marks everything that only kernels call.
Annotations fix the compiled signature, so that no layout, flag or literal compiles a second copy:

=============  ==========================================================================================
``Rows``       an array as `Rows`; any other array arrives as a flat `Span`
``int``        int64
``float``      float64
``Const``      a value known when compiling (an int, a bool, None or an `inline` function); each
               distinct one compiles its own copy
a NamedTuple   its fields, by the same rules
anything else  the argument's own type. Pass a dtype as a ``np.dtype``, never as a class
=============  ==========================================================================================
"""

import operator
from collections.abc import Callable
from functools import cache, cached_property, partial, wraps
from typing import Annotated, Any, TypeAlias, get_args, get_type_hints

from llvmlite import binding
from numba import typeof, types
from numba.core import codegen, compiler, typing
from numba.core.compiler_lock import global_compiler_lock
from numba.core.imputils import lower_constant
from numba.core.registry import CPUDispatcher
from numba.extending import models, register_model

from fastcv._core.cache import KernelCache
from fastcv._core.loops import KEEP_SCALAR, UNROLL, annotate_loops
from fastcv._core.tables import Table, TableType
from fastcv._core.views import CHECKED, Rows, RowsType, SpanType

Const: TypeAlias = Annotated[Any, "known when compiling"]
Compiled: TypeAlias = Callable[..., Any]

_OPTIONS = {"nopython": True, "error_model": "numpy", "boundscheck": CHECKED, "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Compiled:
    """Compile `function` on first use, keep the code on disk, and release the GIL while it runs."""
    hints = _hints(function)
    positions = [position for position, hint in enumerate(hints) if hint == Const]
    if not positions:
        return Kernel(function)
    pick = operator.itemgetter(*positions)
    copies: dict[Any, Any] = {}

    @wraps(function)
    def call(*args: Any) -> Any:
        constants = pick(args)
        if constants not in copies:
            copies[constants] = Kernel(function, {position: args[position] for position in positions})
        return copies[constants](*args)

    call.copies = copies  # type: ignore[attr-defined]
    return call


def inline(function: Callable[..., Any]) -> Compiled:
    """Compile `function` into each kernel that calls it. It can be passed around as a ``Const``."""
    return Inline(function)


def unrolled(function: Callable[..., Any]) -> Compiled:
    """Like `inline`, but every loop is unrolled, so must have a length that is known when compiling."""
    return Inline(function, UNROLL)


def scalar(function: Callable[..., Any]) -> Compiled:
    """Like `inline`, for short loops that LLVM would spend most of the compile time vectorising in vain."""
    return Inline(function, KEEP_SCALAR)


def bind(compiled: Any, *leading: Any) -> Compiled:
    """Fix a kernel's first arguments, which must include its ``Const`` ones, for the cheapest calls.

    A `Table` can only be passed this way.
    """
    function = compiled.__wrapped__
    known = {
        position: value
        for position, (value, hint) in enumerate(zip(leading, _hints(function), strict=False))
        if hint == Const or isinstance(value, Table)
    }
    passed = [value.values if isinstance(value, Table) else value for value in leading]
    passed = [None if isinstance(value, Inline) else value for value in passed]  # quicker to dispatch on
    return partial(_specialised(function, tuple(known.items())), *passed)


@cache
def _specialised(function: Any, constants: tuple[tuple[int, Any], ...]) -> Any:
    return Kernel(function, dict(constants))


def _constant_type(value: Any) -> Any:
    if isinstance(value, int):
        return types.literal(value)
    return TableType(value) if isinstance(value, Table) else typeof(value)


@cache
def _hints(annotated: Any) -> list[Any]:
    """Return the annotation of each parameter of a function, or of each field of a NamedTuple."""
    hints = get_type_hints(annotated, include_extras=True)
    names = (
        getattr(annotated, "_fields", None)
        or annotated.__code__.co_varnames[: annotated.__code__.co_argcount]
    )
    return [hints.get(name) for name in names]


def _canonical(given: Any, hint: Any, from_python: bool) -> Any:
    """Return the type that an argument of type `given` is compiled as."""
    if hint == Const or isinstance(given, types.Omitted):
        return given
    if hint is int or hint is float:
        return types.intp if hint is int else types.float64
    if from_python and isinstance(given, types.Array):
        return (RowsType if Rows in (hint, *get_args(hint)) else SpanType)(given.dtype)
    if from_python and isinstance(given, types.BaseTuple):
        record = getattr(given, "instance_class", None)
        hints = _hints(record) if record else [next(iter(get_args(hint)), None)] * len(given)
        members = [_canonical(*pair, from_python) for pair in zip(given, hints, strict=True)]
        return types.BaseTuple.from_types(members, record)
    return given if isinstance(given, types.BaseNamedTuple) else types.unliteral(given)


class Kernel(CPUDispatcher):
    """A function that Python can call."""

    def __init__(self, function: Any, constants: dict[int, Any] | None = None, **options: Any) -> None:
        options = _OPTIONS | {"nogil": True} | options
        super().__init__(function, targetoptions=options, pipeline_class=_KernelCompiler)
        self._constants = constants or {}
        self._cache = KernelCache(function, options, list(self._constants.values()))

    @global_compiler_lock
    def compile(self, given: Any) -> Any:
        args = [_canonical(*pair, True) for pair in zip(given, _hints(self.py_func), strict=True)]
        for position, value in self._constants.items():
            args[position] = _constant_type(value)
        entry_point = super().compile(tuple(args))
        # Teach Numba's fast dispatch that these very types go to that code.
        self._insert([each._code for each in given], entry_point, False)
        return entry_point

    def add_overload(self, result: Any) -> None:
        self.overloads[result.signature.args] = result

    def get_call_template(self, args: Any, kws: Any) -> Any:
        raise TypeError(f"{self.py_func.__name__} is a kernel, which only Python can call; make it @inline")


class _KernelLibrary(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        # Numba numbers its symbols per process, so two cached kernels could otherwise swap their callees.
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr and function.name.startswith("_ZN"):
                function.linkage = "internal"
        super()._optimize_final_module()


class _InlineLibrary(codegen.JITCodeLibrary):
    """LLVM code that is only ever linked into a kernel, so is neither optimised nor assembled alone."""

    loop_hints: Any = ()

    def add_ir_module(self, module: Any) -> None:
        if self.loop_hints:
            annotate_loops(module, self.loop_hints)
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _InlineCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _InlineLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.loop_hints = function.loop_hints
        self.state.flags.no_compile = True
        return super().compile_extra(function)


class Inline(CPUDispatcher):
    """A function that only compiled code can call."""

    def __init__(self, function: Any, loop_hints: Any = ()) -> None:
        function.loop_hints = loop_hints  # Numba shows its compiler nothing but the function
        options = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_InlineCompiler)

    def __repr__(self) -> str:
        return f"{self.py_func.__module__}.{self.py_func.__qualname__}"

    def __reduce__(self) -> str:
        return str(self.py_func.__qualname__)  # by name, in the signatures of cached kernels

    @cached_property
    def _numba_type_(self) -> Any:
        return InlineType(self)

    def _compile_for_args(self, *args: Any) -> Any:
        raise TypeError(f"{self!r} is @inline, which only compiled code can call")

    def add_overload(self, result: Any) -> None:
        result = result._replace(entry_point=result.library)  # any unique key will do
        self.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        self.overloads[result.signature.args] = result

    def compiled_for(self, given: Any) -> Any:
        """Return Numba's compile result for a call with arguments of these types."""
        args = tuple(_canonical(*pair, False) for pair in zip(given, _hints(self.py_func), strict=True))
        self.compile(args)
        return self.overloads[args]

    def get_call_template(self, args: Any, kws: Any) -> Any:
        pysig, args = self._compiler.fold_argument_types(args, kws)
        name, signature = self.py_func.__name__, self.compiled_for(args).signature
        return typing.make_concrete_template(name, key=name, signatures=[signature]), pysig, args, {}


class InlineType(types.Dispatcher):
    """The type says which function it is, so the value holds no address that would bar caching."""

    def __reduce__(self) -> Any:
        return InlineType, (self.dispatcher,)


register_model(InlineType)(models.OpaqueModel)


@lower_constant(InlineType)
def _lower_inline(context: Any, builder: Any, inline_type: Any, function: Any) -> Any:
    return context.get_dummy_value()
