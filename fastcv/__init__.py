"""OpenCV's answers, faster: ``import fastcv as cv2``.

Native names are imported on first use, so importing the package loads neither Numba nor OpenCV.
Any other name comes from the user's OpenCV wheel.
"""

from importlib import import_module as _import_module

from fastcv._constants import *  # noqa: F403
from fastcv._core import errors as _errors
from fastcv._core import forwarding as _forwarding
from fastcv._core.seeds import setRNGSeed as setRNGSeed
from fastcv._core.threads import getNumThreads as getNumThreads
from fastcv._core.threads import setNumThreads as setNumThreads

__version__ = "5.1.0"

_TOPICS = ("cluster", "edges", "filters", "graphcut", "stereo")

_NAMES_BY_MODULE = {
    "cluster._kmeans": ("kmeans",),
    "edges._canny": ("Canny",),
    "edges._hough": ("HoughLines", "HoughLinesWithAccumulator"),
    "filters._box": ("blur", "boxFilter"),
    "filters._derivatives": ("Laplacian", "Scharr", "Sobel"),
    "filters._gaussian": ("GaussianBlur",),
    "filters._integral": ("integral", "integral2", "integral3"),
    "filters._linear": ("filter2D", "sepFilter2D"),
    "filters._taps": ("getDerivKernels", "getGaussianKernel"),
    "segment._mean_shift_filter": ("pyrMeanShiftFiltering",),
    "stereo._stereo_bm": ("StereoBM", "StereoBM_create"),
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}


def __getattr__(name: str) -> object:
    value: object
    if name in _MODULE_OF:
        value = getattr(_import_module(f"fastcv.{_MODULE_OF[name]}"), name)
    elif name in _TOPICS:
        value = _import_module(f"fastcv.{name}")
    elif name == "error":
        value = _errors.error_class()
    elif name == "__all__":
        value = [each for each in __dir__() if not each.startswith("_")]
    else:
        value = _forwarding.opencv_attribute(name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULE_OF, *_TOPICS, "error", *_forwarding.opencv_names()})
