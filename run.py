"""Set up a virtual environment beside this file, then run the benchmark or the tests in it.

python run.py bench [ARGUMENTS OF fastcv bench]
python run.py test [ARGUMENTS OF pytest]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = Path(os.environ.get("FASTCV_VENV") or ROOT / ".venv").resolve()
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install() -> None:
    """Install once, and again when the project or its dependencies change."""
    stamp, wanted = ENVIRONMENT / "fastcv-installed", bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing fastcv, its peers and its test tools into {ENVIRONMENT}", flush=True)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[test]"], cwd=ROOT):
        sys.exit("pip could not install fastcv; its message is above")
    stamp.write_bytes(wanted)


def main(command: str = "", *arguments: str) -> int:
    if command not in ("bench", "test"):
        sys.exit(__doc__)
    install()
    if command == "bench":
        return subprocess.call([PYTHON, "-m", "fastcv", "bench", *arguments])
    return subprocess.call([PYTHON, "-m", "pytest", "-q", "-n", "auto", *arguments], cwd=ROOT)


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
