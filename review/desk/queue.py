"""Taking work from a run's queue."""

import datetime as dt
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import shapely
from pydantic import BaseModel, Field
from sqlalchemy import exists
from sqlmodel import Session, col, func, select, update

from base.access import needs, own_township
from base.i18n import N_
from core.patches.store import in_run, of_task
from db.decisions import Decision
from db.shapes import geometries, in_box, read_shapes
from db.tables import Patch, QueueItem, Run, now
from db.workspace import Workspace
from review.record.reading import VERDICT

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


def _near(run: Run) -> list[Any]:
    """Return the conditions for the comparison's items of the run's task in its box. `in_run` then tests its very area."""
    box = [] if run.area_name is None else [in_box(QueueItem, shapely.from_wkb(run.wkb).bounds)]
    other_task = exists().where(col(Patch.id) == QueueItem.patch_id, ~of_task(run)).correlate(QueueItem)
    return [QueueItem.comparison_id == run.comparison_id, ~other_task, *box]


def _waiting(run: Run, filters: Filters) -> list[Any]:
    conditions: list[Any] = [*_near(run), col(QueueItem.open) == True]  # noqa: E712 (IS TRUE skips the index)
    if filters.reasons:
        conditions.append(col(QueueItem.reason).in_(filters.reasons))
    district = own_township() or filters.district
    if district or filters.min_area_m2 or filters.patches_only:
        in_district = [col(Patch.district) == district] if district else []
        conditions.append(
            exists()
            .where(col(Patch.id) == QueueItem.patch_id, col(Patch.area_m2) >= filters.min_area_m2, *in_district)
            .correlate(QueueItem)
        )
    return conditions


def queue(workspace: Workspace, run: Run, filters: Filters | None = None) -> Sequence[tuple[QueueItem, Patch | None]]:
    """All that is open, the most urgent first."""
    waiting = select(QueueItem, Patch).outerjoin(Patch).where(*_waiting(run, filters or Filters()))
    with workspace.reading() as session:
        rows = session.exec(waiting.order_by(col(QueueItem.priority).desc())).all()
    return list(compress(rows, in_run(run, geometries([item for item, _patch in rows]))))


def _free_for(reviewer: str) -> Any:
    holder = col(QueueItem.claimed_by)
    return holder.is_(None) | (holder == reviewer) | (col(QueueItem.claimed_until) < now())


def free_items(
    session: Session, run: Run, reviewer: str, count: int, filters: Filters, passed: Sequence[int]
) -> list[QueueItem]:
    """The most urgent items that nobody else holds. `passed` are those already seen or skipped."""
    has_spoken = exists().where(
        col(Patch.id) == QueueItem.patch_id,
        col(Decision.subject) == Patch.subject,
        col(Decision.by) == reviewer,
        VERDICT,
    )
    fresh_eyes = (col(QueueItem.reason) != "second_opinion") | ~has_spoken
    waiting = select(QueueItem).where(
        *_waiting(run, filters), _free_for(reviewer), fresh_eyes, col(QueueItem.id).not_in(passed)
    )
    in_order = waiting.order_by(col(QueueItem.priority).desc())
    near = session.exec(in_order.limit(count) if run.area_name is None else in_order).all()
    return list(compress(near, in_run(run, geometries(near))))[:count]


@needs("judge")
def claim(
    workspace: Workspace, run: Run, reviewer: str, count: int, filters: Filters, passed: Sequence[int] = ()
) -> Sequence[QueueItem]:
    """The next free items, held for this reviewer."""
    with workspace.together(), workspace.reading() as session:
        items = free_items(session, run, reviewer, count, filters, passed)
        hold(workspace, reviewer, [item.id for item in items])
    return items


def hold(workspace: Workspace, reviewer: str, item_ids: Sequence[int]) -> set[int]:
    """Those of the items that were still free, and now are this reviewer's."""
    free = update(QueueItem).where(col(QueueItem.id).in_(item_ids), col(QueueItem.open), _free_for(reviewer))
    with workspace.writing() as session:
        taken = free.values(claimed_by=reviewer, claimed_until=now() + CLAIM).returning(col(QueueItem.id))
        return set(session.connection().scalars(taken))


def held_by_others(workspace: Workspace, run: Run, reviewer: str, filters: Filters) -> int:
    items = workspace.rows(QueueItem, *_waiting(run, filters), ~_free_for(reviewer))
    return int(in_run(run, geometries(items)).sum())


@needs("judge")
def release(workspace: Workspace, reviewer: str, item_ids: Sequence[int]) -> None:
    """Let others have the items that this reviewer skipped."""
    with workspace.writing() as session:
        statement = update(QueueItem).where(col(QueueItem.id).in_(item_ids), col(QueueItem.claimed_by) == reviewer)
        session.exec(statement.values(claimed_by=None))


def progress(workspace: Workspace, run: Run) -> tuple[int, int]:
    """How many items are done, and how many there are."""
    with workspace.reading() as session:
        if run.area_name is None:
            counting = select(QueueItem.open, func.count()).where(*_near(run)).group_by(col(QueueItem.open))
            counts = dict(session.exec(counting).all())
        else:
            items = read_shapes(session, QueueItem, *_near(run))
            counts = Counter(items.open[in_run(run, np.asarray(items.geometry))])
    return counts.get(False, 0), sum(counts.values())


def pace_seconds(workspace: Workspace, reviewer: str) -> float:
    """The reviewer's usual time for an item, from their latest verdicts."""
    latest = (
        select(Decision.created)
        .where(Decision.by == reviewer, Decision.source == "screen")
        .order_by(col(Decision.id).desc())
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
    names = select(Patch.district).join(QueueItem).where(*_near(run), Patch.district != "")
    with workspace.reading() as session:
        return session.exec(names.distinct().order_by(Patch.district)).all()
