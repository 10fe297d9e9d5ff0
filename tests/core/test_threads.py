"""Numba's threading traps, each in a real process under each threading layer."""

import os
import sys
import textwrap

import numpy as np
import pytest

import fastcv
from fastcv._core import threads
from tests.core import subjects

PRELUDE = "import numpy as np, fastcv\nfrom tests.core.subjects import *\nfrom fastcv._core import threads\n"
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork on this system")


@pytest.fixture
def script(run):
    return lambda code, **environment: run(PRELUDE + textwrap.dedent(code), **environment)


def test_one_prange_loop_serves_every_kernel_and_loads_from_a_warm_cache(script, tmp_path):
    code = """
        import os, numba
        from fastcv._core.bands import _driver
        assert band_starts() == [0, 4]
        assert numba.threading_layer() == os.environ["NUMBA_THREADING_LAYER"]
        print(mark.targetoptions.get("parallel"), len(mark.stats.cache_hits), len(_driver.stats.cache_hits))
    """
    assert script(code, NUMBA_CACHE_DIR=tmp_path) == "None 0 0"
    assert script(code, NUMBA_CACHE_DIR=tmp_path) == "None 1 1"


def test_small_calls_start_no_threads(script):
    script("""
        marks = np.zeros(4, int)
        mark(marks, 2)
        assert marks.tolist() == [1] * 4 and threads.band_count(100) == 1 and not threads.pool.driver
    """)


def test_arguments_outlive_the_launch(script):
    script("""
        out = np.zeros(2)
        sum_of_temporary(10**7, out, band_count(1e9))
        assert out.tolist() == [1e7, 1e7]
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory in Linux's unit")
def test_a_band_that_raises_is_heard_and_leaks_nothing(script):
    script("""
        import resource
        def fail(size, culprit, expected):
            try:
                failing(size, culprit, band_count(1e9))
            except expected:
                return True
        assert fail(1, 0, ValueError) and fail(2**59, 9, MemoryError) and fail(-1, 9, MemoryError)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        assert all(fail(10**7, attempt % 2, ValueError) for attempt in range(40))
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 100_000
        assert band_starts() == [0, 4]
    """)


def test_a_launch_inside_a_band_runs_as_one_band(script):
    script("""
        marks = np.zeros((2, 6), int)
        nested(marks, band_count(1e9))
        assert (marks == 1).all()
    """)


def test_the_thread_count_is_process_wide_and_may_exceed_the_cores(script):
    script("""
        import numba
        from concurrent.futures import ThreadPoolExecutor
        elsewhere = ThreadPoolExecutor(1).submit
        for asked, reported, starts in [(1000, 1000, [0, 4]), (0, 1, [0]), (-1, 2, [0, 4])]:
            fastcv.setNumThreads(asked)
            assert elsewhere(fastcv.getNumThreads).result() == reported
            assert elsewhere(band_starts).result() == starts
        numba.set_num_threads(1)
        assert band_starts() == [0, 4] and numba.get_num_threads() == 1
    """)


def test_settings_reach_opencv_whenever_it_is_loaded(script):
    code = """
        import sys
        fastcv.setNumThreads(1)
        fastcv.setRNGSeed(5)
        assert "cv2" not in sys.modules
        first = fastcv.randu(np.zeros(3), 0, 1)
        import cv2
        assert cv2.getNumThreads() == 1
        fastcv.setNumThreads(3)
        fastcv.setRNGSeed(5)
        assert cv2.getNumThreads() == 3 and (cv2.randu(np.zeros(3), 0, 1) == first).all()
    """
    script(code, FASTCV_FORWARD=None)


@needs_fork
def test_a_forked_child_works(script):
    script("""
        import multiprocessing
        assert band_starts() == [0, 4]
        with multiprocessing.get_context("fork").Pool(2) as workers:
            assert workers.map_async(band_starts, [8, 8]).get(60) == [[0], [0]]
        assert band_starts() == [0, 4]
    """)


@needs_fork
def test_a_child_works_when_the_parent_used_numba_but_not_fastcv(run):
    run("""
        import multiprocessing, numba, numpy as np
        numba.njit(parallel=True)(lambda values: values + 1)(np.ones(100))
        def blur():
            import fastcv
            assert fastcv.blur(np.ones((2000, 2000), np.uint8), (3, 3)).all()
        child = multiprocessing.get_context("fork").Process(target=blur, daemon=True)
        child.start()
        child.join(90)
        assert child.exitcode == 0
    """)


@needs_fork
def test_a_child_forked_before_any_threads_has_its_own(script):
    script("""
        import multiprocessing
        with multiprocessing.get_context("fork").Pool(1) as workers:
            assert workers.apply(band_starts) == [0, 4]
    """)


def test_python_threads_can_launch_at_once(script):
    script("""
        from concurrent.futures import ThreadPoolExecutor
        def job(_):
            marks = np.zeros(400_000, np.int32)
            mark(marks, band_count(1e9))
            return marks[0] == 1 and marks[-1] in (1, 200_001) and marks.all()
        assert all(ThreadPoolExecutor(6).map(job, range(300)))
    """)


def test_the_size_threshold_follows_the_layer(script):
    script("""
        import numba
        band_count(1e9)
        assert band_count(50_000) == (2 if numba.threading_layer() == "omp" else 1)
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="asks GNU OpenMP for its settings")
@pytest.mark.parametrize(("chosen", "spins"), [(None, "3000"), ("passive", "0")])
def test_openmp_spins_briefly_unless_the_user_chose(script, chosen, spins):
    code = """
        import os, numba
        os.dup2(1, 2)
        band_count(1e9)
        assert "GOMP_SPINCOUNT" not in os.environ
        print(numba.threading_layer())
    """
    printed = script(code, OMP_DISPLAY_ENV="verbose", OMP_WAIT_POLICY=chosen, GOMP_SPINCOUNT=None)
    assert f"GOMP_SPINCOUNT = '{spins}'" in printed or printed == "workqueue"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="cannot pin threads on this system")
def test_threads_without_a_core_of_their_own_are_rested(script):
    script("""
        import os
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        counts = []
        for _ in range(200):
            counts.append(band_count(400_000))
            mark(np.zeros(2), counts[-1])
        assert counts.count(1) > 150 and 2 in counts[100:]
        assert band_count(1e9) == 2
    """)


def test_ctrl_c_is_heard_between_steps(script):
    script("""
        import _thread
        marks = np.zeros(1000, int)
        try:
            for start, stop in threads.steps(len(marks), 10e9):
                mark(marks[start:stop], band_count(1e9))
                _thread.interrupt_main()
        except KeyboardInterrupt:
            pass
        assert 0 < np.count_nonzero(marks) <= 20
    """)


@pytest.mark.parametrize("count", [0, 1, 5, 64])
def test_uneven_bands_cover_the_range_once(count):
    marks = np.zeros(count, int)
    subjects.mark(marks, threads.band_count(1e9, per_thread=8))
    starts = np.unique(marks) - 1
    assert (marks[starts] == starts + 1).all()
    assert (np.diff(marks) >= 0).all()


def test_bad_settings_are_refused():
    for call in (lambda: fastcv.setNumThreads(1.5), lambda: fastcv.setRNGSeed("1")):
        with pytest.raises(fastcv.error, match="must be an integer"):
            call()
