"""OpenCV's ``StereoBM`` object."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from fastcv._core import forwarding
from fastcv._core.checks import as_int
from fastcv._core.errors import bad_argument, native
from fastcv._core.images import Array
from fastcv.stereo._bm_steps import Rect, Settings, compute_disparity

_DEFAULTS = Settings()


class StereoBM:
    """Block matching on a prefiltered pair, with OpenCV's settings and its answers.

    Make one with `StereoBM_create` or `StereoBM.create`. Methods that are not defined here, such as ``save``
    and ``read``, run on an OpenCV matcher with the same settings.
    """

    __module__ = "fastcv"
    _settings = _DEFAULTS  # replaced, never changed, so a running call keeps the ones it began with

    @staticmethod
    def create(numDisparities: int | None = 0, blockSize: int | None = _DEFAULTS.BlockSize) -> "StereoBM":
        """Return a matcher.

        Parameters
        ----------
        numDisparities : int
            How many disparities to search: a multiple of 16. Zero means 64.
        blockSize : int
            The side of the window: odd, from 5 to 255.
        """
        matcher, count = StereoBM(), as_int(numDisparities, "numDisparities", default=0)
        matcher._set(
            NumDisparities=count if count > 0 else _DEFAULTS.NumDisparities,
            BlockSize=as_int(blockSize, "blockSize", default=_DEFAULTS.BlockSize),
        )
        return matcher

    @native
    def compute(self, left: Any, right: Any, disparity: Any = None) -> Array:
        """Return the left image's disparities in sixteenths of a pixel.

        Parameters
        ----------
        left, right : ndarray
            A rectified pair of grey uint8 images: ``left[y, x]`` shows what ``right[y, x - d]`` does.
        disparity : ndarray, optional
            Filled and returned if it has the result's shape and dtype.

        Returns
        -------
        ndarray of int16
            Pixels without a trusted match hold ``16 * (minDisparity - 1)``. That includes half a window
            all round, and the columns on the left that lack some of their candidates.

        Raises
        ------
        fastcv.error
            If the images differ in shape or are not grey uint8, or a setting is out of range.

        Examples
        --------
        >>> import fastcv, numpy as np
        >>> left = np.random.default_rng(0).integers(0, 256, (40, 80), np.uint8)
        >>> disparity = fastcv.StereoBM_create(16, 9).compute(left, np.roll(left, -5, axis=1))
        >>> round(disparity[20, 40] / 16)
        5
        """
        return compute_disparity(left, right, disparity, self._settings)

    def getNumDisparities(self) -> int:
        return self._settings.NumDisparities

    def setNumDisparities(self, numDisparities: int) -> None:
        """Set how many disparities are searched: a multiple of 16."""
        self._set(NumDisparities=as_int(numDisparities, "numDisparities", default=0))

    def getBlockSize(self) -> int:
        return self._settings.BlockSize

    def setBlockSize(self, blockSize: int) -> None:
        """Set the side of the window: odd, from 5 to 255."""
        self._set(BlockSize=as_int(blockSize, "blockSize", default=0))

    def getMinDisparity(self) -> int:
        return self._settings.MinDisparity

    def setMinDisparity(self, minDisparity: int) -> None:
        """Set the smallest disparity searched, which may be negative."""
        self._set(MinDisparity=as_int(minDisparity, "minDisparity", default=0))

    def getPreFilterType(self) -> int:
        return self._settings.PreFilterType

    def setPreFilterType(self, preFilterType: int) -> None:
        """Set the prefilter: ``STEREO_BM_PREFILTER_XSOBEL`` or ``_NORMALIZED_RESPONSE``."""
        self._set(PreFilterType=as_int(preFilterType, "preFilterType", default=0))

    def getPreFilterSize(self) -> int:
        return self._settings.PreFilterSize

    def setPreFilterSize(self, preFilterSize: int) -> None:
        """Set the side of the normalised response's window: odd, from 5 to 255."""
        self._set(PreFilterSize=as_int(preFilterSize, "preFilterSize", default=0))

    def getPreFilterCap(self) -> int:
        return self._settings.PreFilterCap

    def setPreFilterCap(self, preFilterCap: int) -> None:
        """Set the level, from 1 to 63, at which the prefilter's response is clipped."""
        self._set(PreFilterCap=as_int(preFilterCap, "preFilterCap", default=0))

    def getTextureThreshold(self) -> int:
        return self._settings.TextureThreshold

    def setTextureThreshold(self, textureThreshold: int) -> None:
        """Set the least sum of absolute responses that a window needs to be matched."""
        self._set(TextureThreshold=as_int(textureThreshold, "textureThreshold", default=0))

    def getUniquenessRatio(self) -> int:
        return self._settings.UniquenessRatio

    def setUniquenessRatio(self, uniquenessRatio: int) -> None:
        """Set the per cent by which every match but the best and its neighbours must cost more."""
        self._set(UniquenessRatio=as_int(uniquenessRatio, "uniquenessRatio", default=0))

    def getDisp12MaxDiff(self) -> int:
        return self._settings.Disp12MaxDiff

    def setDisp12MaxDiff(self, disp12MaxDiff: int) -> None:
        """Set the pixels of difference that the left-right check allows; a negative turns it off."""
        self._set(Disp12MaxDiff=as_int(disp12MaxDiff, "disp12MaxDiff", default=0))

    def getSpeckleWindowSize(self) -> int:
        return self._settings.SpeckleWindowSize

    def setSpeckleWindowSize(self, speckleWindowSize: int) -> None:
        """Set the size in pixels of the largest patch removed as a speckle; zero keeps all."""
        self._set(SpeckleWindowSize=as_int(speckleWindowSize, "speckleWindowSize", default=0))

    def getSpeckleRange(self) -> int:
        return self._settings.SpeckleRange

    def setSpeckleRange(self, speckleRange: int) -> None:
        """Set the largest step between neighbours in one patch, in sixteenths of a pixel."""
        self._set(SpeckleRange=as_int(speckleRange, "speckleRange", default=0))

    def getROI1(self) -> Rect:
        return self._settings.ROI1

    def setROI1(self, roi1: Sequence[int] | None) -> None:
        """Set the valid part ``(x, y, width, height)`` of the left image; an empty one means all."""
        self._set(ROI1=_as_rect(roi1, "roi1"))

    def getROI2(self) -> Rect:
        return self._settings.ROI2

    def setROI2(self, roi2: Sequence[int] | None) -> None:
        """Set the valid part of the right image."""
        self._set(ROI2=_as_rect(roi2, "roi2"))

    def getSmallerBlockSize(self) -> int:
        return 0

    def setSmallerBlockSize(self, blockSize: int) -> None:
        """Do nothing, as in OpenCV."""
        as_int(blockSize, "blockSize", default=0)

    def __repr__(self) -> str:
        return f"<fastcv.StereoBM with {self._settings}>"

    def __getattr__(self, name: str) -> Any:
        forwarding.opencv_attribute(f"StereoBM.{name}")  # raises unless OpenCV has it
        return partial(self._hand_over, name)

    def _set(self, **changes: Any) -> None:
        self._settings = self._settings._replace(**changes)

    def _as_opencv(self) -> Any:
        """Return an OpenCV matcher with these settings."""
        twin = forwarding.opencv_attribute("StereoBM_create")()
        for name, value in self._settings._asdict().items():
            getattr(twin, f"set{name}")(value)
        return twin

    def _hand_over(self, method: str, /, *args: Any, **kwargs: Any) -> Any:
        """Call a method of OpenCV's matcher, and keep what it does to the settings."""
        twin = self._as_opencv()
        result = getattr(twin, method)(*args, **kwargs)
        self._settings = Settings(*(getattr(twin, f"get{name}")() for name in Settings._fields))
        return result


StereoBM_create = StereoBM.create


def _as_rect(value: Any, name: str) -> Rect:
    try:
        x, y, width, height = (0, 0, 0, 0) if value is None else value
    except (TypeError, ValueError):
        raise bad_argument(name, value, "four integers (x, y, width, height)") from None
    return as_int(x, name), as_int(y, name), as_int(width, name), as_int(height, name)
