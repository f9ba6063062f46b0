"""What needs attention in the runs that are current."""

from dataclasses import dataclass

from core.change.run import widest
from core.change.selection import selected
from core.query.language import Features
from db.tables import Run
from db.workspace import Workspace
from review.queue import progress

MOST_RUNS = 5


@dataclass(frozen=True)
class Attention:
    run: Run
    open_reviews: int
    field_checks_out: int
    crossings: int
    """Patches that cross a line, and that nobody has rejected or visited."""
    confirmed: int
    rejected: int


def attention(workspace: Workspace) -> list[Attention]:
    """For the latest runs, without those that lie within a wider or later one of the same scope."""
    found = []
    for run in sorted(widest(workspace.rows(Run)), key=lambda run: -run.id)[:MOST_RUNS]:
        patches, (done, queued) = selected(workspace, run, Features()), progress(workspace, run)
        unvisited, proposed = (
            patches[~patches.visited & (patches.status != "rejected")],
            patches.status[patches.origin == "model"],
        )
        counts = (
            unvisited.status == "field_check",
            unvisited["crosses"] != "",
            proposed == "confirmed",
            proposed == "rejected",
        )
        found.append(Attention(run, queued - done, *(int(one.sum()) for one in counts)))
    return found
