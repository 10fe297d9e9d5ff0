"""``pytest benchmarks/``: a group per case, holding fastcv and its fastest peer."""

import time

import pytest

from fastcv.bench.timing import PAUSE

pytestmark = pytest.mark.benchmark(max_time=0.3, min_rounds=1)


@pytest.fixture(scope="module")
def calls(case):
    """fastcv's call and the fastest peer's, once their answers are known to agree."""
    contest = case.contest()
    result, seconds = contest.ours(), {}
    for name, peer in contest.peers.items():
        start = time.perf_counter()
        answer = peer()
        seconds[name] = time.perf_counter() - start
        assert contest.agree(result, answer) is None
    fastest = min(seconds, key=seconds.get)
    return {"fastcv": ("fastcv", contest.ours), "peer": (fastest, contest.peers[fastest])}


@pytest.mark.parametrize("side", ["fastcv", "peer"])
def test_speed(benchmark, case, calls, side):
    library, call = calls[side]
    benchmark.group = case.id
    benchmark.extra_info["library"] = library
    time.sleep(PAUSE)
    benchmark(call)
