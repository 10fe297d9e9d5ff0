"""The manual's snippets, the docstrings' examples and the example programs run."""

import doctest
import importlib
import re
import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.support import run_python

ROOT = Path(__file__).parents[1]
PAGES = [
    path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in path.read_text()
]
WITH_EXAMPLES = [path for path in sorted(ROOT.glob("fastcv/**/*.py")) if ">>> " in path.read_text()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run(page, tmp_path):
    script = tmp_path / "snippets.py"
    script.write_text("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)))
    runpy.run_path(str(script))


@pytest.mark.parametrize("source", WITH_EXAMPLES, ids=lambda source: source.stem)
def test_docstring_examples_are_true(source):
    module = importlib.import_module(".".join(source.relative_to(ROOT).with_suffix("").parts))
    text = "\n\n".join(re.findall(r' *>>> .*?(?=""")', source.read_text(), re.DOTALL))
    examples = doctest.DocTestParser().get_doctest(text, {"np": np, **vars(module)}, source.stem, None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed


def test_find_lines(tmp_path):
    photo = np.zeros((200, 300, 3), np.uint8)
    photo[:, 120:] = 200
    cv2.imwrite(tmp_path / "photo.png", photo)
    code = f"""
        import runpy, sys
        sys.argv[1:] = ["photo.png", "lines.png", "--count", "1"]
        runpy.run_path({str(ROOT / "examples" / "find_lines.py")!r})
    """
    assert run_python(code, cwd=tmp_path, FASTCV_FORWARD=None) == "Drew 1 lines in lines.png"
    blue, _, red = cv2.imread(tmp_path / "lines.png")[100, 119].astype(int)
    assert red - blue > 150
