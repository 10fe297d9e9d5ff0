"""What a new process waits for: the import, and its first result with a warm and a cold cache."""

import subprocess
import sys

FIRST_CALL = "import fastcv; fastcv.GaussianBlur(numpy.zeros((480, 640), numpy.uint8), (5, 5), 0)"
EMPTY_CACHE = """
import numpy, os, tempfile
folder = tempfile.TemporaryDirectory()
os.environ["NUMBA_CACHE_DIR"] = folder.name
"""


def timeraw_import() -> str:
    return "import fastcv"


class FirstCall:
    params = (["warm", "cold"],)
    param_names = ("cache",)
    repeat = 3

    def setup(self, cache: str) -> None:
        subprocess.run([sys.executable, "-c", f"import numpy; {FIRST_CALL}"], check=True)

    def timeraw_first_call(self, cache: str) -> tuple[str, str]:
        return FIRST_CALL, "import numpy" if cache == "warm" else EMPTY_CACHE
