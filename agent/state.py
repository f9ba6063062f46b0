"""What the tools share during one turn."""

from dataclasses import dataclass, field
from typing import Any

from base.errors import Refused
from base.i18n import Note
from base.progress import Progress
from core.change.selection import Totals
from core.gis.districts import Area
from core.query.language import Features
from db.tables import Reply, Run, Turn
from db.workspace import Workspace


@dataclass(frozen=True)
class Finding:
    run: Run
    selection: Features
    totals: Totals


@dataclass
class State:
    workspace: Workspace
    turn: Turn
    progress: Progress
    sentence: str
    """The question. Where the user is answering one of the analyst's, it is the question before."""
    choice: int | None = None
    """That answer: the reading that was chosen, 0 for a plain yes."""
    drawn: Area | None = None
    assumptions: list[tuple[Note, int]] = field(default_factory=list)
    selections: dict[str, Features] = field(default_factory=dict)
    made: list[dict[str, Any]] = field(default_factory=list)
    """What each geoprocessing tool returned."""
    reply: Reply | None = None
    finding: Finding | None = None
    refusal: Refused | None = None
    """Why the latest tool did not run."""
    short_of_period: bool = False
