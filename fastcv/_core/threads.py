"""How many threads a call may use, and into how many bands its work is worth cutting."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from fastcv._core import forwarding
from fastcv._core.checks import as_int

# The least work, in nanoseconds, that repays waking another thread, by threading layer.
_GRAIN = {"omp": 5_000, "tbb": 25_000, "workqueue": 150_000}

# An idle OpenMP thread spins for milliseconds by default, which starves other processes. Sleeping at once
# costs a wake-up on every call. Spinning for some tens of microseconds avoids both.
_BRIEF_SPIN = {"GOMP_SPINCOUNT": "3000", "KMP_BLOCKTIME": "1"}

# Workers that keep starting late have no core to run on, or are asleep. Short jobs then stay on the
# calling thread until they have added up to a rest, after which the threads are tried again.
_LATE_LAUNCHES = 3
_SHORT_JOB = 3_000_000
_REST = 20_000_000

STEP = 100_000_000  # nanoseconds of work between two chances to handle Ctrl-C


class Pool(ctypes.Structure):
    """The process-wide state that compiled code reads at each launch."""

    _fields_ = (
        ("driver", ctypes.c_ssize_t),  # address of the prange loop; zero runs everything as one band
        ("threads", ctypes.c_ssize_t),
        ("busy", ctypes.c_ssize_t),  # a non-blocking lock: whoever misses it runs one band
        ("late", ctypes.c_ssize_t),  # launches in a row in which half the workers began after one had ended
    )


pool = Pool()
_requested: int | None = None
_grain = min(_GRAIN.values())
_started = False
_rested = 0.0


def setNumThreads(nthreads: int) -> None:
    """Set how many threads later calls may use, from any Python thread, here and in OpenCV.

    0 and 1 both mean the calling thread alone. A negative count restores the default, one thread per
    core. No more threads run than ``NUMBA_NUM_THREADS`` allows.
    """
    global _requested
    nthreads = as_int(nthreads, "nthreads")
    _requested = None if nthreads < 0 else max(nthreads, 1)
    if pool.driver:
        pool.threads = _usable_threads()
    forwarding.share_setting("setNumThreads", nthreads)


def getNumThreads() -> int:
    """Return the count that `setNumThreads` set, or the default."""
    return _cores() if _requested is None else _requested


def band_count(nanoseconds: float, per_thread: int = 1) -> int:
    """Return how many bands suit work that takes about this long on one thread.

    Work of uneven cost balances better with several bands `per_thread`.
    """
    if nanoseconds < 2 * _grain or _requested == 1:
        return 1
    if not _started:
        _start()
    if pool.threads <= 1 or (pool.late >= _LATE_LAUNCHES and _resting(nanoseconds)):
        return 1
    return max(1, min(int(nanoseconds // _grain), pool.threads * per_thread))


def steps(count: int, nanoseconds: float) -> Iterator[tuple[int, int]]:
    """Cut ``range(count)``, which takes about this long, into ``(start, stop)`` steps of a tenth of a second.

    Ctrl-C waits for a running kernel, so a long job calls its kernel once per step.
    """
    size = max(int(count * STEP / max(nanoseconds, 1)), 1) * max(pool.threads, 1)
    for start in range(0, count, size):
        yield start, min(start + size, count)


def _resting(nanoseconds: float) -> bool:
    global _rested
    _rested += nanoseconds
    if nanoseconds < _SHORT_JOB and _rested < _REST:
        return True
    _rested = pool.late = 0
    return False


def _cores() -> int:
    from numba import config

    return int(config.NUMBA_NUM_THREADS)


def _usable_threads() -> int:
    return min(getNumThreads(), _cores())


def _start() -> None:
    """Start Numba's threads, then load the driver: loaded the other way round, it crashes."""
    global _grain, _started
    _started = True
    if _cores() == 1:
        return
    import numba

    from fastcv._core.bands import driver_address

    try:
        with _brief_spin():
            numba.get_num_threads()
        _grain = _GRAIN[numba.threading_layer()]
        pool.driver = driver_address()
        pool.threads = _usable_threads()
    finally:
        _started = bool(pool.driver)  # after Ctrl-C during the compilation, try again


@contextmanager
def _brief_spin() -> Iterator[None]:
    """OpenMP reads its environment when it is loaded. A user's choice stands, and children inherit none."""
    chosen = any(name in os.environ for name in ("OMP_WAIT_POLICY", *_BRIEF_SPIN))
    settings = {} if chosen else _BRIEF_SPIN
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            os.environ.pop(name, None)


def _gnu_openmp_is_loaded() -> bool:
    try:
        ctypes.CDLL("libgomp.so.1", mode=os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


def _after_fork() -> None:
    """Threads do not survive a fork, and GNU OpenMP kills or hangs a child that needs the parent's."""
    global _started
    if _started or _gnu_openmp_is_loaded():
        _started = True
        pool.driver = pool.threads = 0


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
    if "multiprocessing.popen_fork" in sys.modules and sys.modules["multiprocessing"].parent_process():
        _after_fork()  # first imported in a worker, after the fork
