"""What needs attention in the ledger, and in the runs that are current."""

import datetime as dt
from dataclasses import dataclass

import pandas as pd

from core.detection.run import widest
from core.query.language import Features
from core.selection.patches import selected
from db.tables import Run
from db.workspace import Workspace
from review.desk.queue import progress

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
        masks = (
            unvisited.status == "field_check",
            unvisited["crosses"] != "",
            proposed == "confirmed",
            proposed == "rejected",
        )
        found.append(Attention(run, queued - done, *(int(mask.sum()) for mask in masks)))
    return found


@dataclass(frozen=True)
class Chores:
    """What the ledger asks for today."""

    cases: int
    overdue: int
    due_this_week: int
    unjudged: int
    """Issued patches that nobody has reviewed."""
    to_check: int
    unassigned: int
    grown: int
    removed: int
    proposed: int
    """Cases on which something waits for the county."""


def chores(every: pd.DataFrame) -> Chores:
    """Return the counts for some rows of the ledger."""
    cases, week = (
        every[(every.stage != "closed") & (every.status != "rejected")],
        pd.Timestamp(dt.date.today() + dt.timedelta(7)),
    )
    masks = (
        cases.overdue,
        ~cases.overdue & (pd.to_datetime(cases.deadline) <= week),
        (cases.origin == "issued") & (cases.status == "proposed") & (cases.stage == "to_check"),
        cases.stage == "to_check",
        cases.person == "",
        cases.sighting == "grown",
        cases.sighting == "removed",
        every.proposals.map(bool),
    )
    return Chores(len(every), *(int(mask.sum()) for mask in masks))
