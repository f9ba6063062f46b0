"""Install Tuban into .venv and use it. This file needs only the standard library.

python start.py [ARGUMENTS]         open the demo; the arguments go to `tuban demo`
python start.py test [ARGUMENTS]    run the tests; the arguments go to pytest
python start.py training            install what training needs, which the demo does behind the dashboard
python start.py bundle PLATFORM     build a zip that needs no network and no Python; see bundle.py
python start.py try PLATFORM        build that zip and use it, under Wine or qemu; see tests/bundles.py
python start.py lock [--upgrade]    bring requirements.lock in line with pyproject.toml
"""

import ast
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
import venv
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
UV_PYTHON = PYTHON if __name__ == "__main__" else Path(sys.executable)
"""bundle.py imports this file from the environment that has uv, wherever that is."""
PIP = (UV_PYTHON, "-m", "pip")
TRAINING = ("torch", "segmentation-models-pytorch")
"""Detection runs without these, and they are most of the download."""
LOCK = "requirements.lock"
LOCKED = ("--constraints", LOCK, "--build-constraints", LOCK)
"""Makes uv take the versions that were tested."""
PARTS = {
    "lock": ["uv"],
    "bundle": ["uv", "bundle"],
    "demo": ["uv", "base"],
    "training": ["uv", "base", "training"],
    "test": ["uv", "base", "training", "dev"],
    "try": ["uv", "base", "training", "dev"],
}
"""What each command needs installed, in order."""
CPU_INDEX = os.environ.get("TUBAN_TORCH_INDEX", "https://download.pytorch.org/whl/cpu")


def run(*command: object, **options: Any) -> None:
    if subprocess.call(list(map(str, command)), cwd=ROOT, **options):
        sys.exit("The installation failed; the reason is above.")


def project() -> dict[str, Any]:
    """Return the project's table in pyproject.toml."""
    import tomllib  # an older Python, which lacks it, is to get a message

    return tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def requirements(training: bool) -> list[str]:
    """Return the dependencies that only training needs, or all the others."""
    return [line for line in project()["dependencies"] if line.startswith(TRAINING) == training]


def has_cpu_index() -> bool:
    """Return whether torch's CPU build is to be had, and say so if not. On Linux, PyPI's brings several GB of CUDA."""
    try:
        urllib.request.urlopen(f"{CPU_INDEX.rstrip('/')}/torch/", timeout=15).close()
    except OSError:
        print("torch's CPU build is not to be had, so the usual one is taken.", flush=True)
        return False
    return True


def uv_environment() -> dict[str, str]:
    """uv reads none of pip's settings, and a bureau's mirror is usually named in those."""
    listing = subprocess.run([*PIP, "config", "list"], capture_output=True, text=True, check=True).stdout
    pairs = sorted((line.split("=", 1) for line in listing.splitlines()), key=lambda pair: pair[0].startswith(":env:"))
    pip = {name.rpartition(".")[2]: ast.literal_eval(value) for name, value in pairs}
    names = {"index-url": "UV_DEFAULT_INDEX", "trusted-host": "UV_INSECURE_HOST", "cert": "SSL_CERT_FILE"}
    return {variable: pip[name] for name, variable in names.items() if name in pip} | dict(os.environ)


def uv(*arguments: object) -> None:
    run(UV_PYTHON, "-m", "uv", "--no-cache", *arguments, env=uv_environment())


def recipe() -> bytes:
    """Return what decides an installation."""
    return (ROOT / "pyproject.toml").read_bytes() + (ROOT / LOCK).read_bytes()


def is_installed(part: str) -> bool:
    """Return whether the part was installed from the present recipe, so that later starts need no network."""
    mark = ENVIRONMENT / f"installed-{part}"
    return mark.exists() and mark.read_bytes() == recipe()


def install(part: str) -> None:
    """Install one of the parts that PARTS names, unless it is there."""
    if is_installed(part):
        return
    into = ("pip", "install", "--python", PYTHON, *LOCKED)
    if part == "uv":
        if not PYTHON.exists():
            venv.create(ENVIRONMENT, with_pip=True)
        run(*PIP, "install", "--quiet", "--constraint", LOCK, "uv")
    elif part == "base":
        uv(*into, *requirements(training=False))
        uv(*into, "--no-deps", "--editable", ".")
    elif part == "training":
        # Elsewhere than on Linux, PyPI's own build is for the CPU. pip also finds wheels where its settings point.
        if sys.platform == "linux" and not shutil.which("nvidia-smi") and has_cpu_index():
            run(*PIP, "install", "--constraint", LOCK, "--no-deps", "--index-url", CPU_INDEX, "torch", "torchvision")
        run(*PIP, "install", "--constraint", LOCK, *requirements(training=True))
    elif part == "bundle":
        uv(*into, *project()["optional-dependencies"]["bundle"])
    else:
        uv(*into, "--editable", ".[dev]")
    (ENVIRONMENT / f"installed-{part}").write_bytes(recipe())


def lock(arguments: list[str]) -> None:
    """Write the lock file for every platform and extra. Versions that it has stay, unless the arguments say otherwise."""
    plain = ("--quiet", "--no-header", "--no-annotate", "--output-file", LOCK)
    uv(
        "pip",
        "compile",
        "pyproject.toml",
        "--all-extras",
        "--universal",
        "--python-version",
        "3.11",
        *plain,
        *arguments,
    )


def is_serving(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def demo(arguments: list[str]) -> int:
    """Once the dashboard answers, training is installed behind it."""
    words = " ".join(arguments).replace("--port=", "--port ").split()
    port = words[words.index("--port") + 1] if "--port" in words[:-1] else "8501"
    waiting = not is_installed("training") and port.isdecimal() and int(port) < 2**16 and not is_serving(int(port))
    with subprocess.Popen([PYTHON, "-m", "tuban", "demo", *arguments]) as dashboard:
        while waiting and dashboard.poll() is None:
            time.sleep(1)
            if is_serving(int(port)):
                waiting = False
                print(f"Training is being installed behind the dashboard; see {ENVIRONMENT / 'training.log'}.")
                with (ENVIRONMENT / "training.log").open("w") as log:
                    subprocess.Popen([sys.executable, __file__, "training"], stdout=log, stderr=log)
    return dashboard.returncode


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Tuban needs Python 3.11 or later.")
    command = arguments[0] if arguments and arguments[0] in PARTS.keys() - {"demo"} else "demo"
    for part in PARTS[command]:
        install(part)
    if command == "lock":
        lock(arguments[1:])
    if command == "try":
        return subprocess.call([PYTHON, "-m", "tests.bundles", *arguments[1:]], cwd=ROOT)
    if command == "test":
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "2", *arguments[1:]], cwd=ROOT)
    if command == "bundle":
        return subprocess.call([PYTHON, ROOT / "bundle.py", *arguments[1:]])
    return demo(arguments) if command == "demo" else 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
