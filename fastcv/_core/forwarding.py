"""The user's OpenCV wheel, which supplies every name that fastcv does not implement."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

_settings: dict[str, int] = {}  # calls to make on OpenCV once it is loaded, by function name


def _enabled() -> bool:
    return os.environ.get("FASTCV_FORWARD") != "0"


def opencv() -> ModuleType | None:
    """Return OpenCV, importing it if need be, or None if it is absent or ``FASTCV_FORWARD=0``."""
    if not _enabled() or (sys.modules.get("cv2") is None and find_spec("cv2") is None):
        return None
    wheel = import_module("cv2")
    while _settings:
        setter, value = _settings.popitem()
        getattr(wheel, setter)(value)
    return wheel


def share_setting(setter: str, value: int) -> None:
    """Call ``cv2.<setter>(value)`` now if OpenCV is loaded, or else when fastcv loads it."""
    _settings[setter] = value
    if "cv2" in sys.modules:
        opencv()


def why_unavailable() -> str:
    """Say why `opencv` returned None, and what to do about it."""
    if _enabled():
        return "OpenCV is not installed (pip install opencv-python)"
    return "FASTCV_FORWARD=0 turns forwarding to OpenCV off"


def opencv_attribute(path: str) -> Any:
    """Return OpenCV's object at a dotted path, for a module's ``__getattr__``."""
    if path.rpartition(".")[2].startswith("_"):  # tools probe such names; that must not import OpenCV
        raise AttributeError(f"fastcv has no attribute {path!r}")
    found = opencv()
    if found is None:
        raise AttributeError(f"fastcv does not implement {path!r}, and {why_unavailable()}")
    for name in path.split("."):
        if not hasattr(found, name):
            raise AttributeError(f"neither fastcv nor the installed OpenCV has {path!r}")
        found = getattr(found, name)
    return found


def opencv_names() -> list[str]:
    """Return the public top-level names that forwarding can supply."""
    return [name for name in dir(opencv()) if not name.startswith("_")]
