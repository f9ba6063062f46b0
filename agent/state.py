"""What the tools share during one turn."""

from dataclasses import dataclass
from typing import Literal

from base.errors import Refused
from base.progress import Progress
from core.change.selection import Selection, Totals
from core.gis.districts import Area
from db.tables import Run, Turn
from db.workspace import Workspace


@dataclass(frozen=True)
class Finding:
    run: Run
    selection: Selection
    totals: Totals
    measure: Literal["count", "area"]


@dataclass
class State:
    workspace: Workspace
    turn: Turn
    progress: Progress
    drawn: Area | None = None
    finding: Finding | None = None
    refusal: Refused | None = None
    """Why the latest tool did not run."""
    short_of_period: bool = False
