"""Tuban's public Python API. What is not named in `__all__` is internal, as are the other top-level packages."""

from typing import TYPE_CHECKING

from tuban import neighbours  # noqa: F401 (it must run before any other package is imported)

# isort: split
from base.errors import NeedsAnswer, Refused

if TYPE_CHECKING:
    from tuban.project import Project

__all__ = ["NeedsAnswer", "Project", "Refused"]


def __getattr__(name: str) -> object:
    """Project brings in the geospatial libraries, which `tuban --help` should not wait for."""
    if name != "Project":
        raise AttributeError(name)
    from tuban.project import Project

    return Project
