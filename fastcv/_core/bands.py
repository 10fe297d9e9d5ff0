"""Running a function over bands of a range, on all threads.

There is one `prange` loop in the package, compiled once. It reaches each kernel's band function through
a pointer, so kernels compile as serial code and small calls never start a thread::

    @inline
    def _blur_band(src: Rows, out: Rows, sums: Span, start: int, stop: int) -> None: ...

    @kernel
    def _blur(src: Rows, out: Rows, bands: int) -> None:
        for_bands(_blur_band, (src, out, scratch(np.float32, src.width)), src.height, bands)
"""

import ctypes
from typing import Any

from llvmlite import binding, ir
from numba import prange, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from fastcv._core.jit import Kernel
from fastcv._core.threads import Pool, pool
from fastcv._core.views import RowsType, SpanType, pack

_INTP = cgutils.intp_t
_LINE = 64  # scratch rows start on cache lines
_GAP = 4096 + 128  # between two threads' scratch: CPUs prefetch up to the end of a page
_LARGEST_SCRATCH = 2.0**60

_TASK = ir.FunctionType(ir.VoidType(), [_INTP] * 2)  # (frame, worker)
_DRIVER = ir.FunctionType(ir.VoidType(), [_INTP] * 3)  # (task, frame, workers)

binding.add_symbol("fastcv_pool", ctypes.addressof(pool))  # by name, so cached code finds it again


class ScratchType(types.Type):
    """A request for scratch, which the band function receives as `view`."""

    def __init__(self, view: Any) -> None:
        self.view = view
        super().__init__(f"Scratch({view})")


@register_model(ScratchType)
class _ScratchModel(models.StructModel):
    def __init__(self, manager: Any, request: ScratchType) -> None:
        super().__init__(manager, request, [("height", types.intp), ("width", types.intp)])


def _one_row(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [_INTP(1), args[1]])


@intrinsic
def scratch(typingctx: Any, dtype: Any, size: Any) -> Any:
    """Ask `for_bands` to give each band a zeroed `Span` of `size` elements."""
    return ScratchType(SpanType(dtype.dtype))(dtype, types.intp), _one_row


@intrinsic
def scratch_spans(typingctx: Any, dtype: Any, size: Any) -> Any:
    """Ask `for_bands` to give each band a list of `size` slots that each hold a `Span` of `dtype`."""
    return ScratchType(SpanType(SpanType(dtype.dtype)))(dtype, types.intp), _one_row


@intrinsic
def scratch_rows(typingctx: Any, dtype: Any, height: Any, width: Any) -> Any:
    """Ask `for_bands` to give each band zeroed `Rows`, each row starting on a cache line."""
    request = ScratchType(RowsType(dtype.dtype))

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return cgutils.make_anonymous_struct(builder, args[1:])

    return request(dtype, types.intp, types.intp), codegen


@intrinsic(prefer_literal=True)
def for_bands(typingctx: Any, function: Any, arguments: Any, count: Any, bands: Any) -> Any:
    """Call the `inline` ``function(*arguments, start, stop)`` on `bands` equal parts of ``range(count)``.

    `count` may also be a pair ``(first, last)``, for ``range(first, last)``.

    The whole range runs as one band when the threads are taken: by another Python thread, by an enclosing
    launch, or by a fork. So results must not depend on where bands begin. Scratch is allocated before the
    launch and freed after it. If bands raise, one of their exceptions is raised once all have finished.
    """
    received = [each.view if isinstance(each, ScratchType) else each for each in arguments]
    compiled = function.dispatcher.compiled_for([*received, types.intp, types.intp])
    is_pair = isinstance(count, types.BaseTuple)

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        context.add_linking_libs([compiled.library])
        first, last = cgutils.unpack_tuple(builder, args[2]) if is_pair else (_INTP(0), args[2])
        _Launch(context, arguments, compiled).emit(builder, args[1], first, builder.sub(last, first), args[3])
        return context.get_dummy_value()

    extent = types.UniTuple(types.intp, 2) if is_pair else types.intp
    return types.none(function, arguments, extent, types.intp), codegen


class _Launch:
    """Emits one `for_bands` call. Workers share a frame on the caller's stack, which outlives them."""

    COUNTERS = ("first", "count", "bands", "workers", "next_band", "memory", "share", "arrived", "late")
    FIELDS = ("arguments", *COUNTERS, "code", "exception")

    def __init__(self, context: Any, arguments: Any, compiled: Any) -> None:
        self.context, self.argument_types, self.compiled = context, arguments, compiled
        counters = [_INTP] * len(self.COUNTERS)
        members = [context.get_value_type(arguments), *counters, cgutils.int32_t, cgutils.voidptr_t]
        self.frame_type = ir.LiteralStructType(members)

    def emit(self, builder: Any, arguments: Any, first: Any, count: Any, bands: Any) -> None:
        frame = cgutils.alloca_once(builder, self.frame_type, zfill=True)
        task, address = self._task(builder.module), builder.ptrtoint(frame, _INTP)
        workers = self._take_threads(builder, _smaller(builder, bands, count))
        parallel = builder.icmp_signed(">", workers, _INTP(1))
        bands = builder.select(parallel, _smaller(builder, bands, count), _INTP(1))
        share, block = self._allocate(builder, arguments, workers)
        failed = builder.and_(builder.icmp_signed("!=", share, _INTP(0)), cgutils.is_null(builder, block))
        memory = _round_up(builder, builder.ptrtoint(block, _INTP), _LINE)
        initial = (arguments, first, count, bands, workers, workers, memory, share)
        for name, value in zip(self.FIELDS, initial, strict=False):
            builder.store(value, self._field(builder, frame, name))

        runnable = builder.and_(builder.not_(failed), builder.icmp_signed(">", count, _INTP(0)))
        with builder.if_then(runnable), builder.if_else(parallel) as (spread, alone):
            with spread:
                driver = builder.inttoptr(builder.load(_pool_field(builder, "driver")), _DRIVER.as_pointer())
                builder.call(driver, [builder.ptrtoint(task, _INTP), address, workers])
            with alone:
                builder.call(task, [address, _INTP(0)])
        with builder.if_then(parallel):
            streak = builder.add(builder.load(_pool_field(builder, "late")), _INTP(1))
            late = builder.load(self._field(builder, frame, "late"))
            builder.store(builder.mul(streak, late), _pool_field(builder, "late"))
            builder.store_atomic(_INTP(0), _pool_field(builder, "busy"), "release", 8)
        builder.call(_c_function(builder, "free", ir.VoidType(), block.type), [block])
        self._raise_failure(builder, frame, failed)

    def _field(self, builder: Any, frame: Any, name: str) -> Any:
        return cgutils.gep_inbounds(builder, frame, 0, self.FIELDS.index(name))

    def _take_threads(self, builder: Any, bands: Any) -> Any:
        """Return how many workers will run. More than one means that the pool's lock is now held."""
        workers = cgutils.alloca_once_value(builder, _INTP(1))
        wanted = _smaller(builder, bands, builder.load(_pool_field(builder, "threads")))
        with builder.if_then(builder.icmp_signed(">", wanted, _INTP(1))):
            was_busy = builder.atomic_rmw("xchg", _pool_field(builder, "busy"), _INTP(1), "acquire")
            builder.store(builder.select(cgutils.is_null(builder, was_busy), wanted, _INTP(1)), workers)
        return builder.load(workers)

    def _requests(self, builder: Any, arguments: Any) -> list[tuple[int, Any, Any, Any, Any]]:
        """Return the position, height, width, item size and bytes per row of each scratch request."""
        found = []
        for position, kind in enumerate(self.argument_types):
            if isinstance(kind, ScratchType):
                height, width = cgutils.unpack_tuple(builder, builder.extract_value(arguments, position))
                itemsize = _INTP(self.context.get_abi_sizeof(self.context.get_data_type(kind.view.dtype)))
                # An odd number of lines per row keeps a column's elements in different cache sets.
                pitch = builder.or_(_round_up(builder, builder.mul(width, itemsize), _LINE), _INTP(_LINE))
                found.append((position, height, width, itemsize, pitch))
        return found

    def _allocate(self, builder: Any, arguments: Any, workers: Any) -> tuple[Any, Any]:
        """Return the bytes of scratch per worker, and the block for all of them (null if it failed)."""
        requests = self._requests(builder, arguments)
        if not requests:
            return _INTP(0), cgutils.voidptr_t(None)
        real, share, sane = ir.DoubleType(), _INTP(_GAP), cgutils.true_bit
        for _, height, width, _, pitch in requests:
            share = builder.add(share, builder.mul(height, pitch))
            area = builder.fmul(builder.uitofp(height, real), builder.uitofp(width, real))
            sane = builder.and_(sane, builder.fcmp_ordered("<", area, real(_LARGEST_SCRATCH)))
        total = builder.select(sane, builder.mul(share, workers), _INTP(-1))  # no malloc grants an overflow
        return builder.select(sane, share, _INTP(-1)), builder.call(
            _c_function(builder, "malloc", cgutils.voidptr_t, _INTP), [total]
        )

    def _task(self, module: Any) -> Any:
        """Emit what a worker runs: the band with its own number, then any that nobody has claimed."""
        task = ir.Function(module, _TASK, module.get_unique_name("band_task"))
        task.linkage = "internal"
        task.attributes.add("noinline")
        builder = ir.IRBuilder(task.append_basic_block())
        frame, worker = builder.inttoptr(task.args[0], self.frame_type.as_pointer()), task.args[1]
        band = cgutils.alloca_once_value(builder, worker)
        first, count, bands = (builder.load(self._field(builder, frame, name)) for name in self.COUNTERS[:3])
        run, done = task.append_basic_block("run"), task.append_basic_block("done")
        arrived = self._field(builder, frame, "arrived")
        builder.atomic_rmw("add", arrived, _INTP(1), "monotonic")
        builder.branch(run)

        builder.position_at_end(run)
        edges = (builder.load(band), builder.add(builder.load(band), _INTP(1)))
        limits = [builder.add(first, builder.sdiv(builder.mul(count, edge), bands)) for edge in edges]
        values = [*self._band_arguments(builder, frame, worker), *limits]
        compiled = self.compiled
        status, _ = self.context.call_internal_no_propagate(
            builder, compiled.fndesc, compiled.signature, values
        )
        with cgutils.if_unlikely(builder, status.is_error):
            builder.store(status.code, self._field(builder, frame, "code"))
            exception = builder.bitcast(status.excinfoptr, cgutils.voidptr_t)
            builder.store(exception, self._field(builder, frame, "exception"))
            builder.ret_void()
        workers, claim = (
            builder.load(self._field(builder, frame, "workers")),
            task.append_basic_block("claim"),
        )
        builder.cbranch(builder.icmp_signed("<", workers, bands), claim, done)

        builder.position_at_end(claim)
        claimed = builder.atomic_rmw("add", self._field(builder, frame, "next_band"), _INTP(1), "monotonic")
        builder.store(claimed, band)
        builder.cbranch(builder.icmp_signed("<", claimed, bands), run, done)

        builder.position_at_end(done)
        twice_arrived = builder.shl(builder.load_atomic(arrived, "monotonic", 8), _INTP(1))
        with builder.if_then(builder.icmp_signed("<=", twice_arrived, workers)):
            builder.store(_INTP(1), self._field(builder, frame, "late"))
        builder.ret_void()
        return task

    def _band_arguments(self, builder: Any, frame: Any, worker: Any) -> list[Any]:
        """Return the arguments as the band function takes them, with this worker's scratch, zeroed."""
        arguments, memory, share = (
            builder.load(self._field(builder, frame, name)) for name in ("arguments", "memory", "share")
        )
        values, kinds = (
            cgutils.unpack_tuple(builder, arguments, len(self.argument_types)),
            [*self.argument_types],
        )
        address = builder.add(memory, builder.mul(share, worker))
        for position, height, width, itemsize, pitch in self._requests(builder, arguments):
            view = kinds[position] = kinds[position].view
            data, size = builder.inttoptr(address, cgutils.voidptr_t), builder.mul(height, pitch)
            cgutils.memset(builder, data, size, 0)
            sizes = (height, width, _INTP(1), builder.sdiv(pitch, itemsize))
            values[position] = pack(
                self.context, builder, view, data, *(sizes if isinstance(view, RowsType) else [width])
            )
            address = builder.add(address, size)
        wanted = self.compiled.signature.args
        return [self.context.cast(builder, *each) for each in zip(values, kinds, wanted, strict=False)]

    def _raise_failure(self, builder: Any, frame: Any, out_of_memory: Any) -> None:
        convention = self.context.call_conv
        with cgutils.if_unlikely(builder, out_of_memory):
            convention.return_user_exc(
                builder, MemoryError, ("not enough memory for a kernel's scratch rows",)
            )
        code, exception = (builder.load(self._field(builder, frame, name)) for name in ("code", "exception"))
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, code)):
            exception = builder.bitcast(
                exception, convention._get_excinfo_argument(builder.function).type.pointee
            )
            convention.return_status_propagate(
                builder, convention._get_return_status(builder, code, exception)
            )


def _pool_field(builder: Any, name: str) -> Any:
    names = [field[0] for field in Pool._fields_]
    shared = builder.module.globals.get("fastcv_pool")
    if shared is None:
        shared = ir.GlobalVariable(builder.module, ir.ArrayType(_INTP, len(names)), "fastcv_pool")
    return cgutils.gep_inbounds(builder, shared, 0, names.index(name))


def _c_function(builder: Any, name: str, result: Any, *parameters: Any) -> Any:
    return cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, parameters), name)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed("<", a, b), a, b)


def _round_up(builder: Any, value: Any, multiple: int) -> Any:
    return builder.and_(builder.add(value, _INTP(multiple - 1)), _INTP(-multiple))


@intrinsic
def _run_task(typingctx: Any, task: Any, frame: Any, worker: Any) -> Any:
    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        builder.call(builder.inttoptr(args[0], _TASK.as_pointer()), args[1:])
        return context.get_dummy_value()

    return types.none(*[types.intp] * 3), codegen


@intrinsic
def _swap_team_size(typingctx: Any, size: Any) -> Any:
    """Set Numba's thread count for the calling thread, and return the one before."""

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        # The declaration must match the one that prange emits, although the C function returns an int.
        before = builder.call(_c_function(builder, "get_num_threads", _INTP), [])
        builder.call(_c_function(builder, "set_num_threads", ir.VoidType(), cgutils.int32_t), args)
        return builder.trunc(before, cgutils.int32_t)

    return types.int32(types.int32), codegen


def _spread(task: int, frame: int, workers: int) -> None:
    users_size = _swap_team_size(workers)
    for worker in prange(workers):
        _run_task(task, frame, worker)
    _swap_team_size(users_size)


_driver = Kernel(_spread, parallel=True, no_cfunc_wrapper=False)


def driver_address() -> int:
    """Compile or load the `prange` loop and return its C entry point. Numba's threads must be running."""
    signature = (types.intp,) * 3
    _driver.compile(signature)
    compiled = _driver.overloads[signature]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_cfunc_wrapper_name))
