import os

import pytest
from hypothesis import HealthCheck, settings

import fastcv
from fastcv._core import threads

os.environ["FASTCV_FORWARD"] = "0"  # so that nothing forwarded can pass as native

# No deadline: an example may have to compile a kernel.
settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=2000, derandomize=False)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def _default_settings():
    yield
    fastcv.setNumThreads(-1)
    fastcv.setRNGSeed(0)


@pytest.fixture
def many_bands(monkeypatch):
    """Cut even the smallest job into bands, so that small tests reach the seams between them."""
    threads.band_count(1e9)
    monkeypatch.setattr(threads, "_grain", 1e-6)
