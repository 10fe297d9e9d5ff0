"""Real photographs to time on: scikit-image's bundled ones, or a file of the user's."""

from functools import cache
from pathlib import Path

import numpy as np

from fastcv._core.errors import failure
from fastcv._core.images import Array

_NAMED_SIZES = {"vga": (640, 480), "1080p": (1920, 1080), "4k": (3840, 2160)}
_SAMPLES = ("astronaut", "coffee", "chelsea", "rocket", "immunohistochemistry")

_users_photo: Array | None = None


class TooPlain(Exception):
    """The user's picture lacks what a case needs. The message says what."""


def use_photo(path: Path) -> None:
    """Make `photo` cut its pictures from this file."""
    import cv2

    global _users_photo
    content = np.fromfile(path, np.uint8)
    decoded = cv2.imdecode(content, cv2.IMREAD_COLOR) if content.size else None
    if decoded is None:
        raise failure(f"{path} is not an image that OpenCV can decode")
    _users_photo = decoded


def dimensions(size: str) -> tuple[int, int]:
    """Return the width and height of "vga", "1080p", "4k" or a size such as "64x64"."""
    if size in _NAMED_SIZES:
        return _NAMED_SIZES[size]
    width, height = size.split("x")
    return int(width), int(height)


def photo(size: str, *, grey: bool = False) -> Array:
    """Return a BGR or grey uint8 picture.

    Small sources are mirrored and repeated rather than enlarged, since enlarging leaves little detail
    and flatters data-dependent code.
    """
    source = _mosaic() if _users_photo is None else _users_photo
    return _fit(_shrunk(source, size) if _users_photo is not None else source, size, grey)


def stereo_pair(size: str) -> tuple[Array, Array]:
    """Return grey left and right views of Middlebury's motorcycle, whose disparities are below 64."""
    import skimage.data

    left, right, _ = skimage.data.stereo_motorcycle()
    return _fit(left[..., ::-1], size, True, "wrap"), _fit(right[..., ::-1], size, True, "wrap")


@cache
def _mosaic() -> Array:
    """Return the samples side by side in two rows, pixel for pixel."""
    import skimage.data

    tiles = [_fit(getattr(skimage.data, name)()[..., ::-1], "500x400", False) for name in _SAMPLES]
    tiles.append(_fit(skimage.data.stereo_motorcycle()[0][..., ::-1], "500x400", False))
    return np.vstack([np.hstack(tiles[:3]), np.hstack(tiles[3:])])


def _shrunk(image: Array, size: str) -> Array:
    import cv2

    width, height = dimensions(size)
    scale = max(width / image.shape[1], height / image.shape[0])
    if scale >= 1:
        return image
    covering = max(width, round(image.shape[1] * scale)), max(height, round(image.shape[0] * scale))
    return cv2.resize(image, covering, interpolation=cv2.INTER_AREA)


def _fit(image: Array, size: str, grey: bool, mode: str = "symmetric") -> Array:
    """Crop the middle of `image`, or extend it, to `size`."""
    import cv2

    width, height = dimensions(size)
    top, left = max(image.shape[0] - height, 0) // 3, max(image.shape[1] - width, 0) // 2
    crop = image[top : top + height, left : left + width]
    padding = (0, height - crop.shape[0]), (0, width - crop.shape[1]), (0, 0)
    fitted = np.ascontiguousarray(np.pad(crop, padding, mode))  # type: ignore[call-overload]
    return cv2.cvtColor(fitted, cv2.COLOR_BGR2GRAY) if grey else fitted
