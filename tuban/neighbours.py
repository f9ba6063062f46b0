"""Tuban's packages have plain top-level names. Importing this says so clearly if a user's own module hides one."""

from importlib.util import find_spec
from pathlib import Path

PACKAGES = ("agent", "base", "core", "db", "models", "review")

for name in PACKAGES:
    found = find_spec(name)
    if found and found.origin and Path(found.origin).resolve().parent != Path(__file__).resolve().parents[1] / name:
        raise ImportError(
            f"{found.origin} hides Tuban's own package '{name}'. Rename it, or move it into a package of yours. "
            f"Tuban needs these top-level names: {', '.join(PACKAGES)}."
        )
