"""The benchmark's machinery. Nothing here asserts a speed."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from fastcv.bench import Contest, all_cases, inputs, timing
from fastcv.bench.agreement import exactly, within
from fastcv.bench.floor import floor_call
from fastcv.bench.table import LOOPS
from fastcv.cli import main
from tests.support import noise

SMALL = "blur_3_grey-64x64"


@pytest.fixture(autouse=True)
def _bundled_photos(monkeypatch):
    monkeypatch.setattr(inputs, "_users_photo", None)


def test_the_default_run_covers_every_loop_and_ids_are_unique():
    cases = all_cases()
    assert {case.loop for case in cases if case.in_default_run} == set(LOOPS)
    assert len({case.id for case in cases}) == len(cases)


@pytest.mark.parametrize("loop", LOOPS)
def test_each_loops_first_case_agrees_with_its_peers(loop):
    contest = next(case for case in all_cases() if case.loop == loop).contest()
    assert [contest.agree(contest.ours(), peer()) for peer in contest.peers.values()] == [None] * len(
        contest.peers
    )


def test_a_run_prints_and_saves_its_results(tmp_path, capsys):
    photo, results, chart = tmp_path / "my photo.png", tmp_path / "results.json", tmp_path / "chart.png"
    cv2.imwrite(photo, noise((30, 50, 3)))
    options = [
        "--image",
        photo,
        "--json",
        results,
        "--plot",
        chart,
        "--threads",
        1,
        "--threads",
        2,
        "--rounds",
        1,
    ]
    assert main(["bench", SMALL, *map(str, options)]) == 0
    assert capsys.readouterr().out.count(SMALL) == 2
    document = json.loads(results.read_text())
    assert document["format"] == 1
    assert [row["threads"] for row in document["results"]] == [1, 2]
    assert all(
        row["ratio"] == row["theirs"] / row["ours"] and row["floor"] > 0 for row in document["results"]
    )
    assert cv2.imread(chart).std() > 0
    assert inputs.photo("vga").shape == (480, 640, 3)


def test_a_case_is_skipped_if_the_picture_is_too_plain(tmp_path, capsys):
    cv2.imwrite(tmp_path / "flat.png", np.zeros((9, 9), np.uint8))
    assert main(["bench", "kmeans_pixels_k8-64x64", "--image", str(tmp_path / "flat.png")]) == 2
    assert "skipped for this picture: it has too few distinct points" in capsys.readouterr().out


def test_a_wrong_answer_fails_the_run(monkeypatch, capsys):
    monkeypatch.setattr("fastcv.blur", lambda image, size: image)
    assert main(["bench", SMALL, "--rounds", "1"]) == 1
    assert "differs from OpenCV" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["no such case"], "no case matches"),
        (["--image", "missing.jpg"], "missing.jpg"),
        (["--image", "notes.png"], "notes.png is not an image"),
        (["--image", "notes.png", "--plot", "notes.png"], "different files"),
        (["--plot", "chart.txt"], "--plot must end in"),
        (["--json", "no/folder.json"], "cannot write"),
    ],
)
def test_bad_options_are_refused_before_any_timing(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.png").write_text("words")
    assert main(["bench", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_the_fastest_peer_is_the_one_compared():
    contest = Contest(lambda: 1, {"slow": lambda: sum(range(10**5)) * 0 + 1, "quick": lambda: 1}, exactly)
    assert timing.measure(all_cases()[0], contest, threads=1, rounds=1).peer == "quick"


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"ours": 5}, "met"),
        ({"ours": 6}, "missed"),
        ({"ours": 6, "floor": 5}, "at floor"),
        ({"ours": 6, "floor": 60}, "missed"),
        ({"ours": 11, "floor": 11}, "missed"),
        ({"ours": 10.4, "size": "64x64"}, "met"),
        ({"ours": 1, "disagreement": "wrong"}, "differs"),
    ],
)
def test_verdicts(changes, verdict):
    row = timing.Measurement("case", "vga", "convolution", 1, 2, 1, "peer", 10, None, None)
    assert replace(row, **changes).verdict == verdict


def test_agreement():
    a = np.zeros(100, np.uint8)
    b = a.copy()
    b[0] = 2
    assert exactly((a, a), (a, a)) is None
    assert "1.00% of values differ" in exactly((a, a), (a, b))
    assert "dtype" in exactly(a, a.astype(int))
    assert within(levels=1)(a, b)
    assert within(levels=1, share=0.99)(a, b) is None
    assert within(relative=0.1)(a + np.nan, a + 1.0)


def test_the_floor_writes_as_much_as_the_result_holds():
    result = np.zeros((50, 70), np.int32), 1.5, np.zeros(999)
    written = floor_call([noise((50, 70))], result)()
    assert [len(out) // 1000 for out in written] == [14, 8]
