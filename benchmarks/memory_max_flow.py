"""Print the peak memory of fastcv's and PyMaxflow's minimum cuts: ``python benchmarks/memory_max_flow.py``.

Each figure comes from a new process that has loaded the problem and has solved a small one, so that its
library is imported and compiled. "Call" is how far the resident set then rises during the solve. "Process"
is its whole peak, with the interpreter, the libraries and the input. Needs Linux.
"""

import argparse
import pickle
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from fastcv.bench.cases import max_flow

PROBLEMS = {
    "weak-vga": lambda: max_flow.potts("vga", 20, 4),
    "strong-vga": lambda: max_flow.potts("vga", 1000, 4),
    "strong-1080p": lambda: max_flow.potts("1080p", 1000, 4),
    "weak-4k": lambda: max_flow.potts("4k", 20, 4),
    "8-float-1080p": lambda: max_flow.contrast_sensitive("1080p"),
    "3d-strong-64x64x64": lambda: max_flow.potts("64x64x64", 100, 6),
    "3d-weak-200x200x200": lambda: max_flow.potts("200x200x200", 10, 6),
    "3d-26-64x64x64": lambda: max_flow.potts("64x64x64", 2, 26),
    "general-vga": lambda: max_flow.nearest_neighbours("vga"),
}
SOLVERS = {"fastcv": max_flow.fastcv_cut, "PyMaxflow": max_flow.pymaxflow_cut}


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def small_part(problem: max_flow.Grid | max_flow.Graph) -> max_flow.Grid | max_flow.Graph:
    """Return a problem of the same kind, with just enough nodes to start the threads."""
    if isinstance(problem, max_flow.Graph):
        return problem._replace(edges=problem.edges[:10], weights=problem.weights[:10])
    corner = (slice(128), slice(128), slice(2))[: problem.source.ndim]
    weights = problem.weights
    if isinstance(weights, list):
        weights = [each[corner] for each in weights]
    return max_flow.Grid(problem.source[corner], problem.sink[corner], weights, problem.offsets)


def measure_here(library: str, path: str) -> None:
    with open(path, "rb") as file:
        problem = pickle.load(file)
    SOLVERS[library](small_part(problem))
    Path("/proc/self/clear_refs").write_text("5")  # lowers the recorded peak to the present size
    before = peak_megabytes()
    SOLVERS[library](problem)
    print(peak_megabytes() - before, peak_megabytes())


def measure_apart(library: str, path: Path) -> list[float]:
    output = subprocess.check_output([sys.executable, __file__, "--child", library, path])
    return [float(each) for each in output.split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "pattern", nargs="?", default="", help="measure the problems whose name contains this"
    )
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        measure_here(*arguments.child)
        return
    print(f"{'':20}{'call, MB':^30}{'process, MB':^30}")
    print(f"{'':20}" + f"{'fastcv':>10}{'PyMaxflow':>12}{'share':>8}" * 2)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "problem.pickle")
        for name, build in PROBLEMS.items():
            if arguments.pattern in name:
                problem = build()
                max_flow.fastcv_cut(problem)  # so that no child has to compile
                path.write_bytes(pickle.dumps(problem, protocol=5))
                pairs = zip(*(measure_apart(library, path) for library in SOLVERS), strict=True)
                cells = (f"{ours:10.0f}{theirs:12.0f}{ours / theirs:8.0%}" for ours, theirs in pairs)
                print(f"{name:20}{''.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
