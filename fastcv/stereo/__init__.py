"""Disparity from a rectified stereo pair. Names that are not here come from OpenCV's ``cv2.stereo``."""

from typing import Any

from fastcv._core import forwarding as _forwarding
from fastcv.stereo._block_match import block_match

__all__ = ["block_match"]


def __getattr__(name: str) -> Any:
    return _forwarding.opencv_attribute(f"stereo.{name}")
