"""What the review desk does. Coordinates are metres in the run's CRS."""

from functools import reduce
from typing import Annotated, Any, Literal

import numpy as np
import shapely
from fastapi import APIRouter
from pydantic import AfterValidator, BaseModel, Field, StringConstraints
from sqlmodel import col

from base.access import account_name, require
from base.errors import Refused
from base.i18n import _, listed
from core.detection.run import pair_of
from core.gis.measure import WGS84, polygonal, reproject
from core.patches.click import Click, Date, clicked_outline
from core.patches.store import get_patch, in_run
from db.shapes import geometries
from db.tables import Patch, Run
from review.desk import queue, refit
from review.desk.cells import cell_at
from review.desk.contact_sheet import more_like, next_sheet
from review.desk.reshape import cut, merged
from review.record import verdicts
from review.record.verdicts import Correction, Judgement, Kind, NewVerdict, Reason
from tuban.web.cards import cell_card, patch_card, rings
from tuban.web.endpoint import READERS, WRITERS, on, served
from tuban.web.viewing import Metres

Ring = Annotated[list[tuple[Metres, Metres]], Field(min_length=3)]
router = APIRouter()


class Reviewing(BaseModel):
    run: int
    reviewer: Annotated[
        str,
        StringConstraints(strip_whitespace=True, min_length=1, max_length=80),
        AfterValidator(lambda name: account_name() or name),
    ]


class Wanting(Reviewing):
    filters: queue.Filters = queue.Filters()
    passed: list[int] = Field([], max_length=20_000)


class ClaimRequest(Wanting):
    count: int = Field(ge=0, le=50)


class SheetRequest(Wanting):
    like: int | None = None


class Skip(Reviewing):
    items: list[int]


class Action(Reviewing):
    action: str = Field(min_length=8, max_length=64)
    """Made up by the page, so that it can safely send the same thing again."""


class DeskVerdict(BaseModel):
    verdict: Judgement
    patch: int | None = None
    rings: list[Ring] = []
    kind: Kind | None = None
    reason: Reason | None = None
    seen: int | None = None


class SentVerdicts(Action):
    words: list[DeskVerdict] = Field(min_length=1, max_length=100)


class Reshape(Action):
    how: Literal["redraw", "split", "merge"]
    patches: list[int] = Field(min_length=1, max_length=100)
    points: list[tuple[Metres, Metres]] = []
    rings: list[Ring] = []
    """In place of the corners, for an outline that was clicked."""
    kind: Kind | None = None
    seen: int | None = None


class WrongPhoto(Action):
    patch: int
    path: str = Field(max_length=100)


class Clicks(Reviewing):
    clicks: list[tuple[Metres, Metres, bool]] = Field(min_length=1, max_length=20)
    """East, north, and whether it adds."""
    date: Date


@router.post("/claim")
@on(WRITERS)
def claim(asked: ClaimRequest) -> dict[str, Any]:
    workspace = served()
    run = workspace.get(Run, asked.run)
    cards = [
        patch_card(workspace, run, workspace.get(Patch, item.patch_id), item)
        if item.patch_id
        else cell_card(run, shapely.from_wkb(item.wkb), item)
        for item in queue.claim(workspace, run, asked.reviewer, asked.count, asked.filters, asked.passed)
    ]
    return _dealt(run, asked, cards)


@router.post("/sheet")
@on(READERS)
def sheet(asked: SheetRequest) -> dict[str, Any]:
    workspace = served()
    run = workspace.get(Run, asked.run)
    if asked.like:
        patches = more_like(workspace, run, asked.reviewer, asked.like)
    else:
        patches = next_sheet(workspace, run, asked.reviewer, asked.filters, asked.passed)
    return _dealt(run, asked, [patch_card(workspace, run, patch, item) for patch, item in patches])


def _dealt(run: Run, asked: Wanting, cards: list[dict[str, Any]]) -> dict[str, Any]:
    workspace = served()
    done, total = queue.progress(workspace, run)
    held = 0 if cards else queue.held_by_others(workspace, run, asked.reviewer, asked.filters)
    pace = queue.pace_seconds(workspace, asked.reviewer)
    return {"cards": cards, "done": done, "total": total, "pace": pace, "held": held}


@router.get("/outlook")
@on(READERS)
def outlook(run: int) -> dict[str, Any]:
    """Say what the rest of the queue is likely to hold, so that the reviewer knows when to stop."""
    estimate = refit.outlook(served(), served().get(Run, run))
    return {"text": estimate.sentence() if estimate else ""}


@router.post("/skip")
@on(WRITERS)
def skip(asked: Skip) -> dict[str, Any]:
    workspace = served()
    queue.release(workspace, asked.reviewer, asked.items)
    return {}


@router.post("/hold")
@on(WRITERS)
def hold(asked: Skip) -> dict[str, Any]:
    """Claim again the items that were skipped, as far as nobody else has taken them."""
    require("judge")
    return {"held": sorted(queue.hold(served(), asked.reviewer, asked.items))}


@router.post("/say")
@on(WRITERS)
def say(asked: SentVerdicts) -> dict[str, Any]:
    workspace = served()
    run = workspace.get(Run, asked.run)
    entries = [
        NewVerdict(
            word.verdict,
            word.patch,
            reproject(_filled(word.rings), run.comparison.crs, WGS84),
            word.kind,
            word.reason,
            seen=word.seen,
        )
        for word in asked.words
    ]
    refusals = verdicts.record_each(workspace, run, asked.reviewer, entries, asked.action)
    if all(refusals):
        raise Refused(" ".join(dict.fromkeys(map(str, refusals))))
    stored = [word for word, refusal in zip(asked.words, refusals, strict=True) if not refusal]
    overruled = [
        word.patch for word in stored if word.patch and get_patch(workspace, word.patch).status != word.verdict
    ]
    notices = [_("Saved, but for this: {cause}", cause=refusal) for refusal in refusals if refusal]
    if overruled:
        notices.append(
            _("Saved, but other reviewers judged otherwise, so this does not settle: {ids}.", ids=listed(overruled))
        )
    return {"stored": len(stored), "notice": " ".join(notices)}


@router.post("/reshape")
@on(WRITERS)
def reshape(asked: Reshape) -> dict[str, Any]:
    require("judge")
    workspace = served()
    run, ids = workspace.get(Run, asked.run), list(dict.fromkeys(asked.patches))
    crs, patches = run.comparison.crs, [workspace.get(Patch, id) for id in ids]
    old = reproject(geometries(patches), WGS84, crs)
    if asked.how == "merge":
        new = [merged(old)]
    elif asked.rings:
        new = [_filled(asked.rings)]
    elif len(asked.points) < 2:
        raise Refused(_("The outline encloses no area."))
    elif asked.how == "split":
        new = cut(old[0], shapely.LineString(asked.points))
    else:
        new = [shapely.Polygon([*asked.points, asked.points[0]])]
    entries = [Correction(ids, list(reproject(np.array(new), crs, WGS84)), asked.kind, asked.seen)]
    return {"stored": verdicts.record(workspace, run, asked.reviewer, entries, asked.action)}


@router.post("/remove-photo")
@on(WRITERS)
def remove_photo(asked: WrongPhoto) -> dict[str, Any]:
    run = served().get(Run, asked.run)
    verdicts.remove_photo(served(), run, asked.reviewer, asked.patch, asked.path, asked.action)
    return {}


@router.post("/latest")
@on(WRITERS)
def latest(asked: Reviewing) -> dict[str, Any]:
    """The reviewer's last action and what it was about, for a page that was loaded since."""
    workspace = served()
    run = workspace.get(Run, asked.run)
    with workspace.reading() as session:
        latest = verdicts.latest_action(session, run, asked.reviewer)
    named = {decision.patch_id for decision in latest if decision.patch_id}
    patches = workspace.rows(Patch, col(Patch.id).in_(named), Patch.comparison_id == run.comparison_id)
    cards = [patch_card(workspace, run, patch) for patch in patches]
    for verdict in [] if patches else latest[:1]:
        x, y = reproject(shapely.from_wkb(verdict.wkb).point_on_surface(), WGS84, run.comparison.crs).coords[0]
        cards += [cell_card(run, cell_at(run, x, y))] if in_run(run, geometries([verdict]))[0] else []
    choices = {decision.patch_id: decision.value for decision in latest if decision.what == "status"}
    return {
        "id": latest[0].action if latest else None,
        "cards": [card | {"choice": choices.get(card["patch"])} for card in cards],
    }


@router.post("/outline")
@on(READERS)
def outline(asked: Clicks) -> dict[str, Any]:
    require("judge")
    workspace = served()
    run, clicks = workspace.get(Run, asked.run), [Click(*click) for click in asked.clicks]
    shape = clicked_outline(
        pair_of(workspace, run), run.comparison.crs, clicks, asked.date, workspace.settings.sam_model
    )
    return {"rings": rings(shape)}


@router.post("/undo")
@on(WRITERS)
def undo(asked: Action) -> dict[str, Any]:
    workspace = served()
    return {"undone": len(verdicts.undo(workspace, workspace.get(Run, asked.run), asked.reviewer, asked.action))}


def _filled(edges: list[Ring]) -> shapely.Geometry | None:
    """The ground inside an odd number of the rings, as SVG fills them."""
    parts = polygonal(np.array([shapely.Polygon(ring) for ring in edges], object))
    return reduce(shapely.symmetric_difference, parts) if edges else None
