"""Compiled kernels on disk.

Each is one file, named by a digest of all that its code depends on: sources, signature, options, CPU and
library versions. So files never go stale and writers never mix entries. A file holds `_FORMAT`, the
SHA-256 of the rest, and Numba's pickled compile result. Anything unreadable is a miss.
"""

import hashlib
import os
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys
from numba.misc.appdirs import user_cache_dir

from fastcv._core.files import write_atomically
from fastcv._core.sources import fingerprint

_FORMAT = b"fastcv kernel 1\n"
_NUMBA_SETTINGS = ("OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "BOUNDSCHECK", "DEBUGINFO_DEFAULT", "ENABLE_AVX")


def cache_folders() -> list[Path]:
    """Return the folders that kernels are read from. New ones go to the first that is writable."""
    chosen = [Path(numba.config.CACHE_DIR, "fastcv")] if numba.config.CACHE_DIR else []
    if chosen and (os.access(chosen[0], os.W_OK) or _can_create(chosen[0])):
        return chosen
    return [*chosen, Path(user_cache_dir("fastcv", appauthor=False))]


def _can_create(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True)
    return os.access(folder, os.W_OK)


class KernelCache(caching.NullCache):
    """One kernel's entries, behind the interface that Numba's dispatcher calls."""

    def __init__(self, function: Any, options: dict[str, Any], constants: list[Any]) -> None:
        self._function, self._options, self._constants = function, options, constants
        self._file_names: dict[Any, str] = {}

    def load_overload(self, args: Any, context: Any) -> Any:
        try:
            name = self._file_names[args] = self._file_name(args, context)
        except OSError:
            return None
        for folder in cache_folders():
            with suppress(OSError):
                content = (folder / name).read_bytes()
                payload = content[len(_header(b"")) :]
                if content.startswith(_header(payload)):
                    rtsys.initialize(
                        context
                    )  # all that loaded code needs; Numba's full start-up takes longer
                    return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, args: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:
            raise TypeError(f"{self._function.__qualname__} holds a run-time address, so cannot be cached")
        if args in self._file_names:
            payload, folder = serialize.dumps(result._reduce()), cache_folders()[-1]
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                write_atomically(folder / self._file_names[args], _header(payload) + payload)

    def _file_name(self, args: Any, context: Any) -> str:
        records = [getattr(each, "instance_class", None) for each in args]
        key = (
            fingerprint([self._function, *self._constants, *records]),
            [str(each) for each in args],
            self._options,
            context.codegen().magic_tuple(),
            [getattr(numba.config, setting) for setting in _NUMBA_SETTINGS],
            (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__),
        )
        return f"{self._function.__name__.strip('_')}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}"


def _header(payload: bytes) -> bytes:
    return _FORMAT + hashlib.sha256(payload).digest()
