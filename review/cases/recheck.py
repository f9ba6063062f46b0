"""Open cases and watched approvals on newer imagery: still there, grown or removed."""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely
from sqlmodel import col

from base.access import needs
from base.errors import Refused
from base.i18n import Note, _, listed, note
from base.progress import Progress, part, quiet
from core.cases.ledger import ledger
from core.cases.matching import SAME_DATE, SEEN_SHARE
from core.cases.watch import watched_permits
from core.cases.words import value_text
from core.detection.glance import glance
from core.detection.plan import Request
from core.gis.districts import Area
from core.gis.measure import Geometries, area_m2
from core.gis.proximity import buffered
from core.imagery.catalogue import footprint
from db.case_tables import Case, PermitNote, Sighting
from db.tables import Scene
from db.workspace import Workspace
from review.record.recorder import recording
from review.record.subjects import of_case

BESIDE_M, LEAST_M2, GROWN_M2, LEFT_SHARE = 15, 20, 50, 0.2
"""New work within 15 m is the case's own. It is removed when under a fifth of what was there is left."""


@dataclass(frozen=True)
class Dates:
    """The scenes that show a case: before its change, with it, and since. Any may be missing."""

    earlier: Scene | None
    then: Scene | None
    newer: Scene | None

    @property
    def shown(self) -> list[Scene]:
        return [scene for scene in (self.earlier, self.then, self.newer) if scene]


def dates_of(scenes: Sequence[Scene], case: Any) -> Dates:
    point = case.geometry.point_on_surface()
    dated = {scene.date: scene for scene in scenes if scene.date and footprint(scene).intersects(point)}
    first = case.before or case.after - SAME_DATE
    middle = first + (case.after - first) / 2

    def nearest(day: dt.date, start: dt.date, end: dt.date) -> Scene | None:
        return dated.get(
            min((date for date in dated if start < date <= end), key=lambda date: abs(date - day), default=day.min)
        )

    earlier = nearest(first, dt.date.min, min(first + SAME_DATE, middle))
    then = nearest(case.after, max(case.after - SAME_DATE, middle), case.after + SAME_DATE)
    return Dates(earlier, then, nearest(dt.date.max, max(case.after, then and then.date or case.after), dt.date.max))


def due_for_recheck(workspace: Workspace) -> list[tuple[Any, Dates]]:
    """Return the open cases and the watched approvals that have imagery newer than their last sighting."""
    scenes = workspace.rows(Scene)
    newest = max((scene.date for scene in scenes if scene.date), default=dt.date.min)
    cases = ledger(workspace, Case.stage != "closed", Case.status != "rejected", col(Case.after) < newest)
    dated = [(case, dates_of(scenes, case)) for case in cases.itertuples()]
    dated += [(permit, _permit_dates(scenes, permit)) for permit in watched_permits(workspace).itertuples()]
    return [(row, dates) for row, dates in dated if dates.newer and dates.newer.date != row.sighted]


def _permit_dates(scenes: Sequence[Scene], permit: Any) -> Dates:
    """Return the last scene before an approval began, the last one of its term but the newest, and the newest."""
    point = permit.geometry.point_on_surface()
    dated = sorted(
        (scene.date, scene.id, scene) for scene in scenes if scene.date and footprint(scene).intersects(point)
    )
    start, end = permit.start or dt.date.min, (permit.end or dt.date.today()) + SAME_DATE
    earlier = [scene for day, _id, scene in dated[:-1] if day <= start]
    then = [scene for day, _id, scene in dated[:-1] if start < day <= end]
    newer = dated[-1][2] if (earlier or then) and dated[-1][0] > start else None
    return Dates(earlier[-1] if earlier else None, then[-1] if then else None, newer)


@needs("analyse")
def recheck(workspace: Workspace, progress: Progress = quiet) -> dict[str, int]:
    """Mark each of those cases. Stages stay as they are: only a person closes a case. Returns the count of each mark."""
    groups, counts = defaultdict[tuple[int, ...], list[tuple[Any, Dates]]](list), defaultdict[str, int](int)
    for case, dates in due_for_recheck(workspace):
        groups[tuple(scene.id if scene else 0 for scene in vars(dates).values())].append((case, dates))
    for step, group in enumerate(groups.values()):
        dates, outlines = group[0][1], np.array([case.geometry for case, _dates in group], object)
        marks = _marks(workspace, dates, outlines, part(progress, step / len(groups), (step + 1) / len(groups)))
        day = str(dates.newer and dates.newer.date)
        with recording(workspace, "", "tuban") as recorder:
            for (row, _dates), (mark, reason) in zip(group, marks, strict=True):
                if hasattr(row, "key"):
                    sighted = dt.date.fromisoformat(day)
                    recorder.session.add(PermitNote(key=row.key, what="sighting", value=mark, sighted=sighted))
                else:
                    subject = of_case(recorder.session, recorder.session.get_one(Case, row.id))
                    recorder.store([subject.decision("sighting", mark, note=reason), subject.decision("sighted", day)])
                counts[mark] += 1
    return dict(counts)


def recheck_text(counts: dict[str, int]) -> str:
    if not counts:
        return _("No open case has newer imagery.")
    marks = listed(f"{value_text('sighting', mark)} {count}" for mark, count in counts.items())
    return _("Open cases on the new imagery: {known}.", known=marks)


def _marks(workspace: Workspace, dates: Dates, outlines: Geometries, progress: Progress) -> list[tuple[Sighting, Note]]:
    assert dates.newer
    day, around = str(dates.newer.date), buffered(outlines, BESIDE_M)
    pairs = [(dates.earlier, dates.then), (dates.earlier, dates.newer), (dates.then, dates.newer)]
    found, seen = list[pd.DataFrame | None](), np.ones(len(outlines))
    for step, (before, after) in enumerate(pairs):
        found.append(None)
        if before and after:
            request = Request(before, after, Area("", shapely.union_all(around)), "all")
            try:
                found[-1], shares = glance(workspace, request, outlines, part(progress, step / 3, (step + 1) / 3))
            except Refused as refusal:
                return [
                    (
                        "not_seen",
                        note("The imagery of {date} cannot be compared: {cause}", date=day, cause=str(refusal)),
                    )
                ] * len(outlines)
            seen = np.minimum(seen, shares)
    hidden = note("On the imagery of {date}, cloud or no-data hides it.", date=day)
    return [
        _mark(day, outline, near, *found) if share >= SEEN_SHARE else ("not_seen", hidden)
        for outline, near, share in zip(outlines, around, seen, strict=True)
    ]


def _mark(
    day: str,
    outline: shapely.Geometry,
    around: shapely.Geometry,
    built: pd.DataFrame | None,
    left: pd.DataFrame | None,
    since: pd.DataFrame | None,
) -> tuple[Sighting, Note]:
    """From the change up to the case's date, from before it to now, and from its date to now."""
    buildings = ("new_building", "rebuilt")
    of_buildings = max(_m2(mask, outline, buildings) for mask in (built, left)) >= LEAST_M2 or built is left is None
    kinds = buildings if of_buildings else ("land_change", "demolished")
    then_m2, now_m2, gone_m2 = (
        _m2(built, outline, kinds),
        _m2(left, outline, kinds),
        _m2(since, outline, ("demolished",)),
    )
    more_m2 = _m2(since, around, ("new_building",) if of_buildings else ("new_building", "land_change"))
    changed_m2 = _m2(since, outline, (*buildings, "land_change", "demolished"))
    if then_m2 >= LEAST_M2 and now_m2 < LEFT_SHARE * then_m2 and changed_m2 >= 0.3 * then_m2:
        return "removed", note(
            "On the imagery of {date}, {now:,.0f} m² of {then:,.0f} m² are left.", date=day, now=now_m2, then=then_m2
        )
    if built is None and gone_m2 >= 0.3 * area_m2(outline):
        return "removed", note("On the imagery of {date}, {m2:,.0f} m² of buildings are gone.", date=day, m2=gone_m2)
    if more_m2 >= GROWN_M2 and (of_buildings or now_m2 >= then_m2):
        return "grown", note("On the imagery of {date}, {m2:,.0f} m² in or beside it are new.", date=day, m2=more_m2)
    if now_m2 >= max(LEAST_M2, LEFT_SHARE * then_m2):
        return "still_there", note(
            "On the imagery of {date}, {m2:,.0f} m² still differ from the earlier date.", date=day, m2=now_m2
        )
    if since is not None and changed_m2 < LEAST_M2 and (built is None or then_m2 >= LEAST_M2):
        return "still_there", note("On the imagery of {date}, nothing has changed in it.", date=day)
    return "unclear", note("The model cannot tell from the imagery of {date}. Look at the pictures.", date=day)


def _m2(patches: pd.DataFrame | None, ground: shapely.Geometry, kinds: Sequence[str]) -> float:
    if patches is None:
        return 0
    shapes = patches.geometry[patches.kind.isin(kinds)].to_numpy()
    return float(area_m2(shapely.intersection(shapes[shapely.intersects(shapes, ground)], ground)).sum())
