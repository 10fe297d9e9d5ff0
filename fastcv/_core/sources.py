"""A fingerprint of the source that a kernel is compiled from: its own, and its callees' in any file."""

import hashlib
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# Code that reaches kernels through types and operators rather than by name.
_IMPLICIT = tuple(f"fastcv._core.{name}" for name in ("jit", "loops", "tables", "views"))
_LIBRARIES = frozenset({"llvmlite", "numba", "numpy", "scipy", *sys.stdlib_module_names})


def fingerprint(roots: Iterable[Any]) -> str:
    """Digest the files of every function that `roots` can reach, and the constants that those read."""
    facts = {_file_digest(name) for name in _IMPLICIT}
    seen: dict[int, Any] = {}
    pending = [(f"root {position}", root) for position, root in enumerate(roots)]
    while pending:
        label, value = pending.pop()
        value = getattr(value, "py_func", None) or getattr(value, "_defn", value)  # unwrap Numba's objects
        if isinstance(value, int | float | str | None | np.generic | np.dtype):
            facts.add(f"{label} = {value!r}")
        elif isinstance(value, np.ndarray):
            facts.add(f"{label} = {value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}")
        elif isinstance(value, tuple):
            pending += [(f"{label}[{position}]", member) for position, member in enumerate(value)]
        elif isinstance(value, FunctionType | type):
            facts.add(f"{label} = {value.__module__}.{value.__qualname__}")
            if id(value) not in seen and not _is_library(value.__module__):
                seen[id(value)] = value
                facts.add(_file_digest(value.__module__))
                pending += _references(value, label) if isinstance(value, FunctionType) else _methods(value)
    return hashlib.sha256("\n".join(sorted(facts)).encode()).hexdigest()


def _references(function: FunctionType, label: str) -> Iterator[tuple[str, Any]]:
    # The file may have been upgraded since it was imported, so the loaded code counts too.
    code = function.__code__
    literals = [each for each in code.co_consts if isinstance(each, int | float | str)]
    yield f"{label} runs", f"{code.co_code.hex()} {literals}"
    names = sorted(set(_names(code)))
    for name in names:
        value = function.__globals__.get(name)
        if isinstance(value, ModuleType) and not _is_library(value.__name__):
            yield from (
                (f"{value.__name__}.{each}", vars(value)[each]) for each in names if each in vars(value)
            )
        elif value is not None:
            yield f"{function.__module__}.{name}", value
    yield f"{label} captures", tuple(cell.cell_contents for cell in function.__closure__ or ())
    yield f"{label} defaults", function.__defaults__


def _methods(owner: type) -> list[tuple[str, Any]]:
    functions = (each for each in vars(owner).values() if isinstance(each, FunctionType))
    return [(each.__qualname__, each) for each in functions if each.__module__ == owner.__module__]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


@cache
def _file_digest(module: str) -> str:
    """Raises OSError for code that has no file, which therefore is not cached."""
    source = Path(getattr(sys.modules.get(module), "__file__", None) or "").read_bytes()
    return f"{module} {hashlib.sha256(source).hexdigest()}"
