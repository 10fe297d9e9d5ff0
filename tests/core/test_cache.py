"""Numba's caching traps, each in real processes under each threading layer."""

from concurrent.futures import ThreadPoolExecutor

import pytest

SOURCES = {
    "settings.py": "OFFSET = 10\n",
    "unrelated.py": "NAME = 1\n",
    "callee.py": """
from fastcv._core.jit import inline

@inline
def twice(x):
    return 2 * x

@inline
def thrice(x):
    return 3 * x
""",
    "caller.py": """
import unrelated
from callee import thrice, twice
from settings import OFFSET
from fastcv._core.jit import Const, kernel

@kernel
def entry(x: int):
    return twice(x) + OFFSET

@kernel
def apply(function: Const, x: int):
    return function(x)

def make(function):
    return kernel(lambda x: function(x))
""",
}
CALL = "from caller import *; print(entry(1), 'hit' if entry.stats.cache_hits else 'miss')"


@pytest.fixture
def call(run, tmp_path):
    for name, source in SOURCES.items():
        (tmp_path / name).write_text(source)
    defaults = {"NUMBA_CACHE_DIR": tmp_path / "cache", "PYTHONDONTWRITEBYTECODE": 1, "FASTCV_CHECKED": None}
    return lambda code=CALL, **environment: run(code, cwd=tmp_path, **defaults | environment)


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_the_key_is_what_the_kernel_depends_on(call, tmp_path):
    assert call() == "12 miss"
    edit(tmp_path / "unrelated.py", "1", "2")
    assert call() == "12 hit"
    edit(tmp_path / "callee.py", "2 * x", "5 * x")
    assert call() == "15 miss"
    edit(tmp_path / "settings.py", "10", "20")
    assert call() == "25 miss"
    assert call(FASTCV_CHECKED=1) == "25 miss"
    assert call(NUMBA_CPU_NAME="generic") == "25 miss"


def test_an_upgrade_under_a_running_process_does_not_poison_the_cache(call):
    upgrade = "import caller, pathlib; file = pathlib.Path('callee.py'); "
    upgrade += "file.write_text(file.read_text().replace('2 * x', '5 * x')); "
    assert call(upgrade + CALL) == "12 miss"
    assert call() == "15 miss"


def test_a_damaged_file_is_a_miss_and_is_replaced(call, tmp_path):
    call()
    (entry,) = (tmp_path / "cache" / "fastcv").iterdir()
    content = entry.read_bytes()
    for damaged in (content[:500], content[:900] + bytes(40) + content[940:]):
        entry.write_bytes(damaged)
        assert call() == "12 miss"
    assert call() == "12 hit"


def test_concurrent_writers_do_not_mix_entries(call):
    code = """
        from caller import *
        print([apply(f, 1) for f in {}], sum(len(k.stats.cache_hits) for k in apply.copies.values()))
    """
    orders = ["twice, thrice", "thrice, twice"] * 2
    answers = ThreadPoolExecutor(4).map(lambda order: call(code.format(f"({order})"))[:6], orders)
    assert list(answers) == ["[2, 3]", "[3, 2]"] * 2
    assert call(code.format("(twice, thrice)")) == "[2, 3] 2"


def test_an_unwritable_folder_gives_way_to_the_users_and_then_to_none(call, tmp_path):
    blocked = tmp_path / "settings.py" / "folder"  # beneath a file, which stops even root
    home = {"HOME": tmp_path / "home", "XDG_CACHE_HOME": None}
    assert [call(NUMBA_CACHE_DIR=blocked, **home) for _ in range(2)] == ["12 miss", "12 hit"]
    assert call(NUMBA_CACHE_DIR=blocked, HOME=blocked, XDG_CACHE_HOME=None) == "12 miss"


def test_closures_are_cached_by_what_they_capture(call):
    code = "from caller import *; print([(k(1), len(k.stats.cache_hits)) for k in map(make, ({}))])"
    assert call(code.format("twice,")) == "[(2, 0)]"
    assert call(code.format("thrice, twice")) == "[(3, 0), (2, 1)]"


def test_every_layout_shares_one_signature_and_crops_are_not_copied(run):
    run("""
        import numpy as np
        from fastcv._core.images import as_image
        from tests.core.subjects import total
        image = np.arange(240, dtype=np.uint8).reshape(8, 10, 3)
        frozen = np.broadcast_to(image[0], image.shape)
        for view in (image, image[2:7, 1:6], image[::-2], frozen, image.reshape(8, 30)[:, 3:9]):
            assert np.shares_memory(as_image(view, "view"), image)
            for offset in (0, True, np.int32(2)):
                assert total(as_image(view, "view"), offset) == view.sum() + offset
        assert len(total.overloads) == 1
    """)


def test_checked_mode_catches_every_kind_of_access(run):
    code = """
        import numpy as np
        from tests.core.subjects import touch
        for way, last in enumerate([7, 4, 4, 7, 2]):
            touch(np.zeros(8), np.zeros((3, 3)), way, last)
            for index in (-1, last + 1):
                try:
                    touch(np.zeros(8), np.zeros((3, 3)), way, index)
                except IndexError:
                    print("caught", end=" ")
    """
    assert run(code, FASTCV_CHECKED=1).split() == ["caught"] * 10
