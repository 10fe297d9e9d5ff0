import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastcv
from tests.stereo.scenes import motorcycle, shifted_pair
from tests.support import layouts, noise, seconds_to_stop, seeds


@pytest.fixture(autouse=True)
def _opencv_on_one_thread():
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    yield
    cv2.setNumThreads(threads)


def matcher(library, **settings):
    result = library.StereoBM_create()
    for name, value in settings.items():
        getattr(result, f"set{name}")(value)
    return result


def opencv_answer(left, right, **settings):
    """OpenCV's map, with the pixels that it leaves unwritten or writes astray marked invalid."""
    theirs = matcher(cv2, **settings)
    invalid = 16 * (theirs.getMinDisparity() - 1)
    theirs.setSpeckleWindowSize(0)
    expected = theirs.compute(left, right, np.full(left.shape, invalid, np.int16))
    expected[:, : max(theirs.getMinDisparity(), 0)] = invalid
    if settings.get("SpeckleWindowSize", 0) > 0 and theirs.getSpeckleRange() >= 0:
        cv2.filterSpeckles(expected, invalid, settings["SpeckleWindowSize"], theirs.getSpeckleRange())
    return expected


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"BlockSize": 5, "NumDisparities": 16},
        {"BlockSize": 51, "NumDisparities": 272, "PreFilterCap": 63},
        {"BlockSize": 255, "PreFilterCap": 63, "UniquenessRatio": 0},
        {"PreFilterType": 0, "PreFilterSize": 21, "TextureThreshold": 2000},
        {"MinDisparity": -20, "Disp12MaxDiff": 1, "BlockSize": 9},
        {"SpeckleWindowSize": 100, "SpeckleRange": 32, "BlockSize": 7},
        {"ROI1": (30, 20, 600, 400), "ROI2": (10, 40, 700, 300)},
    ],
)
@pytest.mark.usefixtures("many_bands")
def test_is_opencvs_on_a_photograph(settings):
    left, right, _ = motorcycle()
    ours = matcher(fastcv, **settings).compute(left, right)
    assert_array_equal(ours, matcher(cv2, **settings).compute(left, right), strict=True)


@st.composite
def jobs(draw):
    odd = lambda most: st.integers(2, most // 2).map(lambda radius: 2 * radius + 1)  # noqa: E731
    size, cap = draw(odd(21) | odd(45)), draw(st.just(31) | st.integers(1, 63))
    height, width = size + draw(st.integers(1, 20)), size + draw(st.integers(1, 330))
    rectangles = st.just((0, 0, 0, 0)) | st.tuples(
        st.integers(-30, 20), st.integers(0, 3), st.integers(width // 2, width + 40), st.just(height - 3)
    )
    settings = {
        "BlockSize": size,
        "NumDisparities": 16 * draw(st.integers(1, 6)),
        "MinDisparity": draw(st.just(0) | st.integers(-110, 20)),
        "PreFilterType": draw(st.integers(0, 1)),
        "PreFilterSize": draw(odd(2 * height - 1)),
        "PreFilterCap": cap,
        "TextureThreshold": draw(st.integers(0, size * size * cap // 2)),
        "UniquenessRatio": draw(st.sampled_from([0, 1, 15, 150])),
        # Beyond these sizes, OpenCV's check reads memory that it never wrote.
        "Disp12MaxDiff": draw(st.integers(-1, 3)) if size <= 21 and cap <= 31 else -1,
        "SpeckleWindowSize": draw(st.sampled_from([0, 3, 40])),
        "SpeckleRange": draw(st.integers(-1, 40)),
        "ROI1": draw(rectangles),
        "ROI2": draw(rectangles),
    }
    shift = settings["MinDisparity"] + draw(st.integers(0, settings["NumDisparities"]))
    return *shifted_pair((height, width), shift, draw(seeds)), settings


@given(jobs(), layouts)
@pytest.mark.usefixtures("many_bands")
def test_is_opencvs_with_any_settings(job, layout):
    left, right, settings = job
    ours = matcher(fastcv, **settings).compute(layout(left), layout(right))
    assert_array_equal(ours, opencv_answer(left, right, **settings))


@pytest.mark.parametrize("size", [31, 33, 255])
def test_the_largest_costs_do_not_overflow(size):
    ramps = np.tile(np.arange(0, 256, 16, dtype=np.uint8), (260, 20))
    settings = {"BlockSize": size, "NumDisparities": 16, "UniquenessRatio": 0}
    assert_array_equal(
        matcher(fastcv, **settings).compute(ramps, ~ramps), opencv_answer(ramps, ~ramps, **settings)
    )


def test_left_right_check_of_large_windows_removes_mostly_wrong_pixels():
    left, right, truth = motorcycle()
    plain, checked = (matcher(fastcv, BlockSize=35, Disp12MaxDiff=n).compute(left, right) for n in (-1, 1))
    removed, wrong = plain != checked, np.abs(plain / 16 - truth) > 1
    assert removed.sum() > 100
    assert (checked[removed] == -16).all()
    assert wrong[removed].mean() > 2 * wrong[checked >= 0].mean()


def test_positive_minimum_leaves_the_margins_invalid():
    left, right, _ = motorcycle()
    disparity = matcher(fastcv, MinDisparity=16, UniquenessRatio=0).compute(left, right)
    assert (disparity[-10:] == 240).all()
    assert (disparity[:, :89] == 240).all()


def test_regions_that_do_not_meet_give_no_matches():
    left, right = shifted_pair((60, 200), 3)
    disparity = matcher(fastcv, ROI1=(0, 0, 200, 20), ROI2=(0, 30, 200, 30)).compute(left, right)
    assert (disparity == -16).all()


def test_regions_may_reach_beyond_the_image():
    left, right = shifted_pair((60, 200), 3)
    everywhere = (-(10**9), -(10**9), 2 * 10**9, 2 * 10**9)
    wide, usual = (matcher(fastcv, ROI1=roi, ROI2=roi).compute(left, right) for roi in (everywhere, None))
    assert_array_equal(wide[10:-10, 73:-10], usual[10:-10, 73:-10])


def test_output_argument():
    left, right = shifted_pair((40, 120), 3)
    ours = fastcv.StereoBM.create(numDisparities=16, blockSize=7)
    expected = ours.compute(left, right)
    for out in (np.zeros((40, 120), np.int16), np.zeros((40, 130), np.int16)[:, 5:125], expected.T.copy().T):
        assert ours.compute(left, right, disparity=out) is out
        assert_array_equal(out, expected)
    unfit = np.zeros((40, 120), np.float32)
    assert_array_equal(ours.compute(left, right[..., None], unfit), expected, strict=True)
    assert not unfit.any()


def test_accessors_are_opencvs():
    ours, theirs = fastcv.StereoBM_create(), cv2.StereoBM_create()
    for setter in (name for name in dir(theirs) if name.startswith("set")):
        getter = "g" + setter[1:]
        assert getattr(ours, getter)() == getattr(theirs, getter)()
        keyword = getattr(theirs, setter).__doc__.split("(")[1].split(")")[0]
        for value in ([1, 2, 3, 4] if "ROI" in setter else np.int64(-7), None):
            for each in (ours, theirs):
                getattr(each, setter)(**{keyword: value})
            assert getattr(ours, getter)() == getattr(theirs, getter)()
    assert fastcv.StereoBM_create(0, None).getNumDisparities() == 64


def test_pickles_and_serves_several_threads():
    left, right, _ = motorcycle()
    ours = matcher(fastcv, BlockSize=9, Disp12MaxDiff=1, SpeckleWindowSize=50, SpeckleRange=16)
    expected, copy = ours.compute(left, right), pickle.loads(pickle.dumps(ours))
    with ThreadPoolExecutor(4) as threads:
        for result in threads.map(copy.compute, [left] * 8, [right] * 8):
            assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("BlockSize", 8),
        ("BlockSize", 3),
        ("BlockSize", 41),
        ("NumDisparities", 20),
        ("NumDisparities", 0),
        ("MinDisparity", -5000),
        ("MinDisparity", 2040),
        ("PreFilterType", 2),
        ("PreFilterSize", 257),
        ("PreFilterCap", 64),
        ("TextureThreshold", -1),
        ("UniquenessRatio", -1),
        ("SpeckleRange", 1.5),
        ("ROI1", (1, 2, 3)),
    ],
)
def test_bad_settings_are_named(name, value):
    image, out = noise((40, 2200)), np.ones((40, 2200), np.int16)
    with pytest.raises(fastcv.error, match=f"(?i){name}"):
        matcher(fastcv, **{name: value}).compute(image, image, out)
    assert (out == 1).all()


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        (noise((40, 90)), noise((40, 91)), "right must be like left"),
        (noise((40, 90)), None, "right must be an array"),
        (noise((0, 90)), noise((0, 90)), "non-empty"),
        (noise((40, 90, 3)), noise((40, 90, 3)), "grey uint8"),
        (noise((40, 90), np.float32), noise((40, 90), np.float32), "grey uint8"),
    ],
)
def test_bad_images(left, right, message):
    with pytest.raises(fastcv.error, match=message):
        fastcv.StereoBM_create().compute(left, right)


def test_what_we_lack_is_opencvs(monkeypatch, tmp_path):
    monkeypatch.setenv("FASTCV_FORWARD", "1")
    path, loaded = str(tmp_path / "matcher.yml"), fastcv.StereoBM_create()
    matcher(fastcv, BlockSize=7, NumDisparities=16, SpeckleRange=3).save(path)
    storage = cv2.FileStorage(path, cv2.FILE_STORAGE_READ)
    loaded.read(storage.getFirstTopLevelNode())
    assert (loaded.getBlockSize(), loaded.getSpeckleRange(), loaded.empty()) == (7, 3, False)
    left, right = shifted_pair((40, 120), 3)
    assert_array_equal(loaded.compute(cv2.UMat(left), cv2.UMat(right)).get(), loaded.compute(left, right))
    assert fastcv.stereo.QuasiDenseStereo is cv2.stereo.QuasiDenseStereo
    assert not hasattr(loaded, "setP1")
    assert not hasattr(fastcv.stereo, "nothing")


def test_without_opencv_what_we_lack_says_so():
    with pytest.raises(AttributeError, match="FASTCV_FORWARD=0"):
        fastcv.StereoBM_create().save("matcher.yml")
    assert not hasattr(fastcv.stereo, "QuasiDenseStereo")
    with pytest.raises(fastcv.error, match="UMat"):
        fastcv.StereoBM_create().compute(cv2.UMat(noise((40, 90))), cv2.UMat(noise((40, 90))))


def test_ctrl_c_stops_a_long_search():
    setup = """
        import numpy as np, fastcv
        image = np.random.default_rng(0).integers(0, 256, (6000, 14000), np.uint8)
        matcher = fastcv.StereoBM_create(2048, 9)
        matcher.compute(image[:20], image[:20])
    """
    assert seconds_to_stop(setup, "matcher.compute(image, image)") < 1
