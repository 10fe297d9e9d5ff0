"""The ``fastcv`` command."""

import argparse
import sys
from collections.abc import Sequence

import fastcv
from fastcv.cli import bench

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return its exit status."""
    parser = argparse.ArgumentParser(prog="fastcv", description="OpenCV's answers, faster.")
    parser.add_argument("--version", action="version", version=f"fastcv {fastcv.__version__}")
    bench.add_parser(parser.add_subparsers(required=True, metavar="COMMAND"))
    options = parser.parse_args(argv)
    try:
        return int(options.run(options))
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (OSError, fastcv.error) as problem:
        print(f"fastcv: {problem}", file=sys.stderr)
        return 2
