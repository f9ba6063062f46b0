"""Install Tuban into .venv, then open the demo (`python start.py`) or run the tests (`python start.py test`).

Further arguments go to `tuban demo` or to pytest. This file uses only the standard library.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    """Once for each state of pyproject.toml, so that later starts need no network."""
    wanted, done = (ROOT / "pyproject.toml").read_bytes(), ROOT / ".venv" / f"installed{extras}"
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True)
    if not done.exists() or done.read_bytes() != wanted:
        if subprocess.call([PYTHON, "-m", "pip", "install", "-e", f".{extras}"], cwd=ROOT):
            sys.exit("The installation failed; pip says why above.")
        done.write_bytes(wanted)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Tuban needs Python 3.11 or later.")
    testing = arguments[:1] == ["test"]
    install("[dev]" if testing else "")
    if testing:
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "2", *arguments[1:]], cwd=ROOT)
    return subprocess.call([PYTHON, "-m", "tuban", "demo", *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
