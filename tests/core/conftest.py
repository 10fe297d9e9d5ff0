from functools import partial
from pathlib import Path

import pytest

from tests.support import run_python

ROOT = Path(__file__).parents[2]


@pytest.fixture(params=["omp", "workqueue"])
def run(request):
    """Run code in a new interpreter, with two threads of each threading layer in turn."""
    if request.param == "omp":
        pytest.importorskip("numba.np.ufunc.omppool", exc_type=ImportError)
    return partial(run_python, PYTHONPATH=ROOT, NUMBA_THREADING_LAYER=request.param, NUMBA_NUM_THREADS=2)
