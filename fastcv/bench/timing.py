"""Timing one case fairly: same threads, interleaved rounds, medians."""

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import fastcv
from fastcv.bench.floor import floor_call
from fastcv.bench.table import THUMBNAIL, Call, Case, Contest

PAUSE = 0.05  # seconds for one library's idle threads to stop spinning before the other runs
_ROUND = 0.05  # seconds of calls per library and round
_SLOW = 1.0  # a call that takes this many seconds is timed once
_FLOOR_ALLOWANCE = 1.25
_NOISE, _WRAPPER = 1.05, 2e-6  # what "no slower" allows


@dataclass(frozen=True)
class Measurement:
    """One case at one thread count. Times are seconds per call, and `peer` is the fastest one."""

    name: str
    size: str
    loop: str
    threads: int
    target: float
    ours: float
    peer: str
    theirs: float
    floor: float | None
    disagreement: str | None

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    @property
    def verdict(self) -> str:
        """One of "differs", "met", "at floor" (memory allows no more) and "missed"."""
        if self.disagreement:
            return "differs"
        if self.ratio >= self.target or (
            self.size == THUMBNAIL and self.ours <= self.theirs * _NOISE + _WRAPPER
        ):
            return "met"
        # A floor far above our own time was disturbed, usually by page faults, and proves nothing.
        near_floor = self.floor and 1 / _FLOOR_ALLOWANCE <= self.ours / self.floor <= _FLOOR_ALLOWANCE
        return "at floor" if near_floor and self.ours <= self.theirs else "missed"


@contextmanager
def limited_to(threads: int) -> Iterator[None]:
    """Hold fastcv and every loaded peer to one thread count."""
    import cv2
    from threadpoolctl import threadpool_limits

    before = [(library, library.getNumThreads()) for library in (fastcv, cv2)]
    for library, _ in before:
        library.setNumThreads(threads)
    try:
        with threadpool_limits(threads):
            yield
    finally:
        for library, count in before:
            library.setNumThreads(count)


def measure(case: Case, contest: Contest, threads: int, rounds: int = 3) -> Measurement:
    """Check that the answers agree, which also compiles and warms both sides, then time them."""
    samples: dict[str, list[float]] = {name: [] for name in ("fastcv", *contest.peers)}
    calls = {"fastcv": contest.ours, **contest.peers}
    disagreement = None
    with limited_to(threads):
        result = contest.ours()
        for name, peer in contest.peers.items():
            start = time.perf_counter()
            answer = peer()
            if (elapsed := time.perf_counter() - start) > _SLOW:
                samples[name].append(elapsed)
                del calls[name]
            if difference := contest.agree(result, answer):
                disagreement = f"{name}: {difference}"
        if contest.reads:
            calls["floor"], samples["floor"] = floor_call(contest.reads, result), []
            calls["floor"]()
        del result, answer
        for _ in range(rounds):
            for name, call in calls.items():
                samples[name].append(_median_time(call))
    times = {name: statistics.median(values) for name, values in samples.items()}
    best = min(contest.peers, key=times.__getitem__)
    return Measurement(
        name=case.name,
        size=case.size,
        loop=case.loop,
        threads=threads,
        target=case.target,
        ours=times["fastcv"],
        peer=best,
        theirs=times[best],
        floor=times.get("floor"),
        disagreement=disagreement,
    )


def _median_time(call: Call) -> float:
    time.sleep(PAUSE)
    times: list[float] = []
    deadline = time.perf_counter() + _ROUND
    while (start := time.perf_counter()) < deadline or not times:
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
