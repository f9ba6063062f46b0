"""What the review desk does. Coordinates are metres in the run's CRS."""

from functools import reduce
from typing import Annotated, Any, Literal

import numpy as np
import shapely
from fastapi import APIRouter
from pydantic import AfterValidator, BaseModel, Field, StringConstraints

from base.access import account_name, require
from base.errors import Refused
from base.i18n import _
from core.gis.measure import WGS84, polygonal, reproject
from db.tables import Patch, Run
from review import queue, verdicts
from review.reshape import cut, merged
from review.settle import geometries
from review.verdicts import Judgement, Kind, NewVerdict, Reason
from tuban.web.cards import cell_card, patch_card
from tuban.web.endpoint import WRITERS, on, served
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


class ClaimRequest(Reviewing):
    count: int = Field(ge=0, le=50)
    filters: queue.Filters = queue.Filters()
    passed: list[int] = Field([], max_length=20_000)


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


class SentVerdicts(Action):
    words: list[DeskVerdict] = Field(min_length=1, max_length=100)


class Reshape(Action):
    how: Literal["redraw", "split", "merge"]
    patches: list[int] = Field(min_length=1, max_length=100)
    points: list[tuple[Metres, Metres]] = []
    kind: Kind | None = None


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
    done, total = queue.progress(workspace, run)
    return {"cards": cards, "done": done, "total": total, "pace": queue.pace_seconds(workspace, asked.reviewer)}


@router.post("/skip")
@on(WRITERS)
def skip(asked: Skip) -> dict[str, Any]:
    workspace = served()
    queue.release(workspace, asked.reviewer, asked.items)
    return {}


@router.post("/say")
@on(WRITERS)
def say(asked: SentVerdicts) -> dict[str, Any]:
    workspace = served()
    run = workspace.get(Run, asked.run)
    entries = [
        NewVerdict(said.verdict, said.patch, _outline(run, said.rings), kind=said.kind, reason=said.reason)
        for said in asked.words
    ]
    return {"stored": verdicts.record(workspace, run, asked.reviewer, entries, asked.action)}


@router.post("/reshape")
@on(WRITERS)
def reshape(asked: Reshape) -> dict[str, Any]:
    require("judge")
    workspace = served()
    run, ids = workspace.get(Run, asked.run), list(dict.fromkeys(asked.patches))
    crs, patches = run.crs, [workspace.get(Patch, id) for id in ids]
    old = reproject(geometries(patches), WGS84, crs)
    if asked.how == "merge":
        new = [merged(old)]
    elif len(asked.points) < 2:
        raise Refused(_("The outline encloses no area."))
    elif asked.how == "split":
        new = cut(old[0], shapely.LineString(asked.points))
    else:
        new = [shapely.Polygon([*asked.points, asked.points[0]])]
    entries = verdicts.corrections(ids, reproject(np.array(new), crs, WGS84), asked.kind)
    return {"stored": verdicts.record(workspace, run, asked.reviewer, entries, asked.action)}


@router.post("/undo")
@on(WRITERS)
def undo(asked: Action) -> dict[str, Any]:
    workspace = served()
    return {"undone": len(verdicts.undo(workspace, workspace.get(Run, asked.run), asked.reviewer, asked.action))}


def _outline(run: Run, rings: list[Ring]) -> shapely.Geometry | None:
    """The ground inside an odd number of the rings, as SVG fills them."""
    if not rings:
        return None
    parts = polygonal(np.array([shapely.Polygon(ring) for ring in rings]))
    return reproject(reduce(shapely.symmetric_difference, parts), run.crs, WGS84)
