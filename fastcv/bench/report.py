"""Measurements as lines of text, as JSON and as a chart."""

import json
import platform
import statistics
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any

import fastcv
from fastcv import _simd as simd
from fastcv._core.files import write_atomically
from fastcv._simd.target import CPU_NAME
from fastcv.bench.table import THUMBNAIL
from fastcv.bench.timing import Measurement

JSON_FORMAT = 1

_ROW = "{:<40} {:>3} {:>9} {:>9} {:<12} {:>9} {:>7} {:>6}  {}"
HEADER = _ROW.format("case", "thr", "fastcv", "peer", "", "floor", "ratio", "target", "verdict")


def machine() -> dict[str, Any]:
    """Describe the CPU and the libraries that the times belong to."""
    import cv2

    versions = {"fastcv": fastcv.__version__, "python": platform.python_version(), "opencv": cv2.__version__}
    for package in ("numba", "numpy", "scipy", "scikit-learn", "faiss-cpu", "PyMaxflow"):
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return {"cpu": CPU_NAME, "vector_bits": 8 * simd.BYTES, "versions": versions}


def line(row: Measurement) -> str:
    """Return one row of the table under `HEADER`."""
    verdict = f"{row.verdict} from {row.disagreement}" if row.disagreement else row.verdict
    times = _duration(row.ours), _duration(row.theirs), row.peer, _duration(row.floor)
    return _ROW.format(
        f"{row.name}-{row.size}", row.threads, *times, f"{row.ratio:.2f}x", f"{row.target:g}x", verdict
    )


def summary(rows: Sequence[Measurement]) -> list[str]:
    """Return a line per loop and thread count."""
    lines = []
    for threads in sorted({row.threads for row in rows}):
        for loop, ratios in _ratios_by_loop(rows, threads).items():
            mean = statistics.geometric_mean(ratios)
            lines.append(
                f"{loop:<15} {threads:>3} thread(s): {mean:6.1f}x geometric mean,"
                f" {min(ratios):.1f}x to {max(ratios):.1f}x over {len(ratios)} case(s)"
            )
    return lines


def save_json(rows: Sequence[Measurement], path: Path) -> None:
    results = [asdict(row) | {"ratio": row.ratio, "verdict": row.verdict} for row in rows]
    document = {"format": JSON_FORMAT, "machine": machine(), "results": results}
    write_atomically(path, json.dumps(document, indent=1).encode())


def save_plot(rows: Sequence[Measurement], path: Path) -> None:
    """Draw a bar for each loop's geometric mean, and a dot for each case, at the most threads measured."""
    from matplotlib.figure import Figure

    threads = max(row.threads for row in rows)
    by_loop = _ratios_by_loop(rows, threads)
    figure = Figure(figsize=(8, 1.3 + 0.42 * len(by_loop)), dpi=110, layout="constrained")
    axes = figure.subplots()
    for position, ratios in enumerate(by_loop.values()):
        mean = statistics.geometric_mean(ratios)
        axes.barh(position, mean - 1, left=1, height=0.65, color="#7fb3dd")
        axes.plot(ratios, [position] * len(ratios), "o", markersize=3.5, color="#16324a", alpha=0.6)
        axes.text(
            1.01, position, f"{mean:.1f}x", va="center", weight="bold", transform=axes.get_yaxis_transform()
        )
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}x")
    axes.set_yticks(range(len(by_loop)), list(by_loop))
    axes.invert_yaxis()
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.set_xlabel("speed against the fastest peer (bars: geometric mean; dots: single cases)")
    axes.set_title(f"fastcv on {machine()['cpu']}, {threads} thread(s)", loc="left")
    picture = BytesIO()
    figure.savefig(picture, format=path.suffix[1:].lower())
    write_atomically(path, picture.getvalue())


def _ratios_by_loop(rows: Sequence[Measurement], threads: int) -> dict[str, list[float]]:
    """Thumbnails measure call overhead, so they are left out unless they are all there is."""
    chosen = [row for row in rows if row.threads == threads]
    chosen = [row for row in chosen if row.size != THUMBNAIL] or chosen
    return {loop: [row.ratio for row in group] for loop, group in groupby(chosen, lambda row: row.loop)}


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    scale, unit = (1e6, "us") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s ")
    return f"{seconds * scale:.{1 if unit == 'us' else 2}f} {unit}"
