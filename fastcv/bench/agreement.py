"""Checks that fastcv's answer is the peer's. Each returns None, or says how the two differ."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from fastcv._core.errors import describe

Agreement: TypeAlias = Callable[[Any, Any], str | None]


def within(levels: float = 0, relative: float = 0, share: float = 1) -> Agreement:
    """Require equal shapes and dtypes, and `share` of the values to be close.

    They may differ by `levels` plus `relative` times the peer's largest magnitude.
    """

    def agree(ours: Any, theirs: Any) -> str | None:
        if isinstance(ours, tuple) and isinstance(theirs, tuple):
            return next(filter(None, (agree(*pair) for pair in zip(ours, theirs, strict=True))), None)
        a, b = np.asarray(ours), np.asarray(theirs)
        if (a.shape, a.dtype) != (b.shape, b.dtype):
            return f"{describe(ours)} against {describe(theirs)}"
        if np.array_equal(a, b):
            return None
        difference = np.abs(a.astype(float) - b)
        close = np.mean(difference <= levels + relative * np.abs(b.astype(float)).max())
        return (
            None if close >= share else f"{1 - close:.2%} of values differ, by up to {difference.max():.3g}"
        )

    return agree


exactly = within()
