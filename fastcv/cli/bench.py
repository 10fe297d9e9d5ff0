"""``fastcv bench``: time fastcv beside its peers."""

import argparse
import os
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import fastcv
from fastcv._core.errors import failure

if TYPE_CHECKING:
    from fastcv.bench import Case

_NEEDED = ("cv2", "faiss", "matplotlib", "maxflow", "rich", "skimage", "sklearn", "threadpoolctl")
_PLOT_FORMATS = (".png", ".svg", ".pdf")


def add_parser(commands: Any) -> None:
    about = "check that fastcv agrees with its peers on real photographs, then time both"
    parser = commands.add_parser("bench", help=about, description=about.capitalize() + ".")
    add = parser.add_argument
    add(
        "pattern",
        nargs="?",
        metavar="PATTERN",
        help="run every case whose name or loop contains this; * and ? work",
    )
    add(
        "--image",
        type=Path,
        metavar="FILE",
        help="time on this photograph (stereo cases keep their own pair)",
    )
    add("--full", action="store_true", help="run every case at every size, not the two-minute selection")
    add(
        "--threads", type=_count, action="append", metavar="N", help="thread count, repeatable (default: all)"
    )
    add("--rounds", type=_count, default=3, metavar="N", help="interleaved rounds per case (default: 3)")
    add("--json", type=Path, metavar="FILE", help="also save the results as JSON")
    add("--plot", type=Path, metavar="FILE", help="also save a bar chart as " + ", ".join(_PLOT_FORMATS))
    add("--list", action="store_true", help="name the chosen cases without running them")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    """Return 1 if any answer differs from a peer's. A missed target is reported but is no failure."""
    os.environ["FASTCV_FORWARD"] = "0"  # so that nothing forwarded can pass as fastcv's
    _check(options)
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from fastcv.bench import inputs, report, timing

    cases = _chosen_cases(options.pattern, options.full)
    if options.list:
        print("\n".join(case.id for case in cases))
        return 0
    if options.image:
        inputs.use_photo(options.image)

    rows = []
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.print("Kernels compile on first use, so a first run takes longer.\n", report.HEADER, sep="\n")
    columns = *Progress.get_default_columns()[:2], MofNCompleteColumn()
    # A refreshing thread would compete with the calls being timed.
    with Progress(*columns, console=console, auto_refresh=False, transient=True) as progress:
        task = progress.add_task("", total=len(cases))
        for done, case in enumerate(cases):
            progress.update(task, description=case.id, completed=done, refresh=True)
            try:
                contest = case.contest()
            except inputs.TooPlain as lack:
                console.print(f"{case.id} is skipped for this picture: {lack}")
                continue
            for threads in options.threads or [fastcv.getNumThreads()]:
                rows.append(timing.measure(case, contest, threads, options.rounds))
                console.print(report.line(rows[-1]))
    if not rows:
        raise failure(f"{options.image} is too plain for these cases")
    console.print("", *report.summary(rows), sep="\n")
    if options.json:
        report.save_json(rows, options.json)
    if options.plot:
        report.save_plot(rows, options.plot)
    return int(any(row.disagreement for row in rows))


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"needs a whole number of at least 1, but got {text!r}")
    return int(text)


def _check(options: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail after minutes of timing."""
    if missing := [module for module in _NEEDED if find_spec(module) is None]:
        raise failure(
            f"the benchmark needs {', '.join(missing)}; in fastcv's folder, run: pip install '.[bench]'"
        )
    if options.plot and options.plot.suffix.lower() not in _PLOT_FORMATS:
        raise failure(f"--plot must end in {' or '.join(_PLOT_FORMATS)}, but got {options.plot}")
    outputs = [path for path in (options.json, options.plot) if path]
    for path in outputs:
        if path.is_dir() or not os.access(path.parent, os.W_OK):
            raise failure(f"cannot write {path}: it must be a file in a writable folder")
    paths = [path.resolve() for path in (options.image, *outputs) if path]
    if len(set(paths)) < len(paths):
        raise failure("--image, --json and --plot must be different files")


def _chosen_cases(pattern: str | None, full: bool) -> "list[Case]":
    from fastcv.bench import all_cases

    if pattern is None:
        return [case for case in all_cases() if full or case.in_default_run]
    glob = f"*{pattern.lower()}*"
    cases = [case for case in all_cases() if fnmatch(case.id.lower(), glob) or fnmatch(case.loop, glob)]
    if not cases:
        raise failure(f"no case matches {pattern!r}; `fastcv bench --full --list` names them all")
    return cases
