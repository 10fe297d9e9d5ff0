"""Inputs and tools that tests in every package share."""

import os
import subprocess
import sys
import textwrap

import numpy as np
from hypothesis import strategies as st

seeds = st.integers(0, 2**32 - 1)
borders = st.sampled_from([0, 1, 2, 3, 4])
PAD_MODES = {0: "constant", 1: "edge", 2: "symmetric", 3: "wrap", 4: "reflect"}  # np.pad's names


def noise(shape, dtype=np.uint8, seed=0):
    """Random values over an integer dtype's whole range, or floats in -100..100."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return rng.uniform(-100, 100, shape).astype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def _cropped(image):
    return np.pad(image, [(1, 2), (3, 2), (0, 0)][: image.ndim], constant_values=77)[1:-2, 3:-2]


def _read_only(image):
    view = image.view()
    view.flags.writeable = False
    return view


# Each gives the same values, stored another way.
LAYOUTS = {
    "contiguous": lambda image: image,
    "cropped": _cropped,
    "upside down": lambda image: image[::-1].copy()[::-1],
    "mirrored": lambda image: image[:, ::-1].copy()[:, ::-1],
    "strided": lambda image: np.repeat(image, 2, axis=1)[:, ::2],
    "fortran": np.asfortranarray,
    "read-only": _read_only,
    "big-endian": lambda image: image.astype(image.dtype.newbyteorder(">")),
}
layouts = st.sampled_from(list(LAYOUTS)).map(LAYOUTS.get)


@st.composite
def images(draw, dtypes=(np.uint8,), channels=(1,), max_height=40, max_width=150):
    """Noise of any size up to a few vectors wide, in any layout."""
    shape = (draw(st.integers(1, max_height)), draw(st.integers(1, max_width)))
    count = draw(st.sampled_from(channels))
    image = noise(shape if count == 1 else (*shape, count), draw(st.sampled_from(dtypes)), draw(seeds))
    return draw(layouts)(image)


def plain(image):
    """A contiguous, native-order copy, for OpenCV."""
    return np.array(image, image.dtype.newbyteorder("="), order="C")


def run_python(code, *, cwd=None, timeout=180, **environment):
    """Run code in a new interpreter and return what it printed. A value of None unsets a variable."""
    variables = {name: str(value) for name, value in (os.environ | environment).items() if value is not None}
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, env=variables, cwd=cwd, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout.strip()


def seconds_to_stop(setup, call):
    """Run `setup`, start the long `call`, press Ctrl-C, and return how long the call went on.

    That is CPU time per thread, so that a busy machine does not lengthen it.
    """
    script = f"""
import _thread, threading, time, fastcv
{textwrap.dedent(setup)}
pressed = []
threading.Timer(0.5, lambda: (pressed.append(time.process_time()), _thread.interrupt_main())).start()
try:
    {call}
except KeyboardInterrupt:
    print((time.process_time() - pressed[0]) / fastcv.getNumThreads())
"""
    return float(run_python(script))
