"""The seed that every randomised call starts from, so that equal calls give equal results."""

from typing import Any

from fastcv._core import forwarding
from fastcv._core.checks import as_int

_seed = 0


def setRNGSeed(seed: int) -> None:
    """Choose the seed of later randomised calls, such as `kmeans`, here and in OpenCV.

    Unlike OpenCV, fastcv starts every call from this seed instead of continuing one stream.
    """
    global _seed
    seed = as_int(seed, "seed")
    _seed = seed % 2**32
    forwarding.share_setting("setRNGSeed", seed)


def as_seed(seed: Any) -> int:
    """Return a function's ``seed=`` argument, or for None the one that `setRNGSeed` chose."""
    return as_int(seed, "seed", 0, 2**64 - 1, default=_seed)
