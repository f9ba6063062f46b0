"""Taking work from a run's queue."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import exists
from sqlmodel import col, func, select, update

from base.access import needs
from base.i18n import N_
from db.tables import Patch, QueueItem, Run, Verdict, now
from db.workspace import Workspace

CLAIM = dt.timedelta(minutes=10)
USUAL_SECONDS = 8.0
REASONS = {
    "second_opinion": N_("Reviewers disagree"),
    "crosses": N_("Crosses a control line"),
    "unsure": N_("The model is unsure"),
    "near_miss": N_("Just under the threshold"),
    "difference": N_("The images differ here, and the model may have missed it"),
    "audit": N_("Random audit of confident patches"),
    "cell": N_("Random cell: was anything missed?"),
    "faint": N_("Faint signs in this cell: was anything missed?"),
}


class Filters(BaseModel):
    reasons: list[str] = []
    district: str | None = None
    min_area_m2: float = Field(0, ge=0)
    patches_only: bool = False


def _waiting(run: Run, filters: Filters) -> list[Any]:
    conditions: list[Any] = [QueueItem.run_id == run.id, col(QueueItem.open) == True]  # noqa: E712 (IS TRUE skips the index)
    if filters.reasons:
        conditions.append(col(QueueItem.reason).in_(filters.reasons))
    if filters.district or filters.min_area_m2 or filters.patches_only:
        in_district = [col(Patch.district) == filters.district] if filters.district else []
        conditions.append(
            exists()
            .where(col(Patch.id) == QueueItem.patch_id, col(Patch.area_m2) >= filters.min_area_m2, *in_district)
            .correlate(QueueItem)
        )
    return conditions


def queue(workspace: Workspace, run: Run, filters: Filters | None = None) -> Sequence[tuple[QueueItem, Patch | None]]:
    """All that is open, costliest first."""
    waiting = select(QueueItem, Patch).outerjoin(Patch).where(*_waiting(run, filters or Filters()))
    with workspace.reading() as session:
        return session.exec(waiting.order_by(col(QueueItem.priority).desc())).all()


@needs("judge")
def claim(
    workspace: Workspace, run: Run, reviewer: str, count: int, filters: Filters, passed: Sequence[int] = ()
) -> Sequence[QueueItem]:
    """The next items that nobody else holds, held for this reviewer. `passed` are those already seen or skipped."""
    free = (
        col(QueueItem.claimed_by).is_(None)
        | (col(QueueItem.claimed_by) == reviewer)
        | (col(QueueItem.claimed_until) < now())
    )
    has_spoken = exists().where(col(Verdict.patch_id) == QueueItem.patch_id, col(Verdict.reviewer) == reviewer)
    fresh_eyes = (col(QueueItem.reason) != "second_opinion") | ~has_spoken
    waiting = select(QueueItem).where(*_waiting(run, filters), free, fresh_eyes, col(QueueItem.id).not_in(passed))
    with workspace.writing() as session:
        items = session.exec(waiting.order_by(col(QueueItem.priority).desc()).limit(count)).all()
        for item in items:
            item.claimed_by, item.claimed_until = reviewer, now() + CLAIM
    return items


@needs("judge")
def release(workspace: Workspace, reviewer: str, item_ids: Sequence[int]) -> None:
    """Let others have the items that this reviewer skipped."""
    with workspace.writing() as session:
        own = update(QueueItem).where(col(QueueItem.id).in_(item_ids), col(QueueItem.claimed_by) == reviewer)
        session.exec(own.values(claimed_by=None))


def progress(workspace: Workspace, run: Run) -> tuple[int, int]:
    """How many items are done, and how many there are."""
    counting = select(QueueItem.open, func.count()).where(QueueItem.run_id == run.id).group_by(col(QueueItem.open))
    with workspace.reading() as session:
        counts = dict(session.exec(counting).all())
    return counts.get(False, 0), sum(counts.values())


def pace_seconds(workspace: Workspace, reviewer: str) -> float:
    """The reviewer's usual time for an item, from their latest verdicts."""
    latest = (
        select(Verdict.created)
        .where(Verdict.reviewer == reviewer, Verdict.source == "screen")
        .order_by(col(Verdict.id).desc())
    )
    with workspace.reading() as session:
        times = session.exec(latest.limit(200)).all()
    gaps = [
        gap
        for later, earlier in zip(times, times[1:], strict=False)
        if 0.3 < (gap := (later - earlier).total_seconds()) < 120
    ]
    return sum(gaps) / len(gaps) if len(gaps) >= 10 else USUAL_SECONDS


def queued_districts(workspace: Workspace, run: Run) -> Sequence[str]:
    names = select(Patch.district).join(QueueItem).where(QueueItem.run_id == run.id, Patch.district != "")
    with workspace.reading() as session:
        return session.exec(names.distinct().order_by(Patch.district)).all()
