"""The top level: lazy names, forwarding, and the order of the layers."""

import ast
import inspect
import pickle
import re
from pathlib import Path

import cv2
import pytest

import fastcv
from fastcv import _constants
from tests.support import run_python

PACKAGE = Path(fastcv.__file__).parent
LAYERS = [
    {"_constants"},
    {"_core", "_simd"},
    {"_numeric"},
    {"cluster", "graphcut"},
    {"filters", "warp"},
    {"edges", "segment", "stereo"},
    {"bench", "cli", "__init__", "__main__"},
]
FUNCTIONS = [name for name in fastcv._MODULE_OF if name != "StereoBM"]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_run_downward_and_only_the_foundation_touches_numba():
    level = {name: height for height, layer in enumerate(LAYERS) for name in layer}
    for path in PACKAGE.rglob("*.py"):
        owner = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for imported in imports_of(path):
            library, part, *_ = [*imported.split("."), ""]
            if library == "fastcv" and part in level:
                assert level[part] <= level[owner], f"{path} imports {imported}"
            assert library not in ("numba", "llvmlite") or owner in ("_core", "_simd"), path
            assert library != "cv2" or owner == "bench", path


def test_importing_loads_neither_numba_nor_opencv():
    code = """
        import sys, fastcv
        assert not hasattr(fastcv, "__wrapped__")
        print({"cv2", "numba", "scipy"} & set(sys.modules))
    """
    assert run_python(code, FASTCV_FORWARD=None) == "set()"


def test_constants_are_opencvs():
    ours = {name: value for name, value in vars(_constants).items() if not name.startswith("_")}
    assert ours == {name: getattr(cv2, name) for name in ours}


def test_the_stub_lists_every_native_name():
    stubbed = set(imports_of(PACKAGE / "__init__.pyi"))
    assert {f"fastcv.{module}.{name}" for name, module in fastcv._MODULE_OF.items()} <= stubbed
    assert {*fastcv._MODULE_OF, "error", "graphcut"} <= set(dir(fastcv))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_parameters_are_opencvs_and_functions_pickle(name):
    function = getattr(fastcv, name)
    theirs = re.findall(r"\w+", getattr(cv2, name).__doc__.split(")")[0])[1:]
    ours = [
        each.name
        for each in inspect.signature(function).parameters.values()
        if each.kind == each.POSITIONAL_OR_KEYWORD
    ]
    assert ours == theirs or name == "Canny"  # whose two overloads have tests of their own
    assert pickle.loads(pickle.dumps(function)) is function


def test_with_opencv_other_names_and_modes_are_forwarded():
    code = """
        import numpy as np, fastcv, cv2
        from fastcv import imread
        assert imread is cv2.imread and fastcv.error is cv2.error and "imshow" in dir(fastcv)
        assert not hasattr(fastcv, "no_such_name")
        image = np.eye(5, dtype=np.uint8) * 90
        assert (fastcv.blur(cv2.UMat(image), (3, 3)).get() == fastcv.blur(image, (3, 3))).all()
        try:
            fastcv.blur(None, (3, 3))
        except cv2.error as problem:
            print(problem.code, problem.msg == str(problem))
    """
    assert run_python(code, FASTCV_FORWARD=None) == "-5 True"


@pytest.mark.parametrize(
    ("forward", "reason"), [(None, "pip install opencv-python"), (0, "FASTCV_FORWARD=0")]
)
def test_without_opencv_native_names_work_and_others_say_why(forward, reason):
    code = """
        import pickle, sys
        sys.modules["cv2"] = None
        import fastcv, numpy as np
        assert fastcv.blur(np.ones((4, 4), np.uint8), (3, 3)).all()
        fastcv.setNumThreads(1)
        assert type(pickle.loads(pickle.dumps(fastcv.error("bad")))) is fastcv.error
        try:
            fastcv.imread
        except AttributeError as problem:
            print(problem)
    """
    assert reason in run_python(code, FASTCV_FORWARD=forward)


def test_a_mode_that_only_opencv_has_is_refused_with_forwarding_off():
    with pytest.raises(fastcv.error, match=r"blur does not take a UMat as src.*FASTCV_FORWARD=0"):
        fastcv.blur(cv2.UMat(4, 4, cv2.CV_8U), (3, 3))
