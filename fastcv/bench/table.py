"""What a benchmark case is, and the table of them all."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeAlias

import fastcv
from fastcv._core.images import Array
from fastcv.bench import cases
from fastcv.bench.agreement import Agreement, exactly

Call: TypeAlias = Callable[[], Any]

LOOPS = ("convolution", "integral", "hough", "block matching", "max-flow", "k-means", "mean-shift")
THUMBNAIL = "64x64"
IMAGE_SIZES = (THUMBNAIL, "vga", "1080p", "4k")


@dataclass(frozen=True)
class Contest:
    """One job, ready to run: only the calls are timed."""

    ours: Call
    peers: dict[str, Call]
    agree: Agreement
    reads: Sequence[Array] = ()  #: the input, for the memory floor; none where memory is not the limit


@dataclass(frozen=True)
class Case:
    """One row of the table."""

    name: str
    size: str
    loop: str
    target: float  #: times the fastest peer's speed
    in_default_run: bool
    build: Callable[[str], Contest]

    @property
    def id(self) -> str:
        return f"{self.name}-{self.size}"

    def contest(self) -> Contest:
        return self.build(self.size)


_cases: list[Case] = []


def case(
    loop: str, target: float, sizes: Sequence[str] = IMAGE_SIZES, default: Sequence[str] = ("1080p",)
) -> Callable[[Callable[[str], Contest]], Callable[[str], Contest]]:
    """Enter ``function(size)`` in the table at each size. Those in `default` are in the default run.

    A thumbnail only has to be no slower than the peer.
    """

    def register(build: Callable[[str], Contest]) -> Callable[[str], Contest]:
        for size in sizes:
            wanted = 1 if size == THUMBNAIL else target
            _cases.append(Case(build.__name__, size, loop, wanted, size in default, build))
        return build

    return register


def against_opencv(call: Callable[[Any], Any], *reads: Array, agree: Agreement = exactly) -> Contest:
    """Return the contest between ``call(fastcv)`` and ``call(cv2)``."""
    import cv2

    return Contest(lambda: call(fastcv), {"OpenCV": lambda: call(cv2)}, agree, reads)


def all_cases() -> list[Case]:
    """Return the whole table, grouped by loop."""
    for module in pkgutil.iter_modules(cases.__path__):
        import_module(f"{cases.__name__}.{module.name}")
    return sorted(_cases, key=lambda each: LOOPS.index(each.loop))
