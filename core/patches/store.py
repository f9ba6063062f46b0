"""Patches out of the store and back into it, as data frames."""

from collections.abc import Sequence
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, and_, not_, or_, true
from sqlmodel import Session, col, select

from base.errors import Refused
from base.i18n import _
from core.gis.measure import Geometries
from core.land.approvals import suggestions
from core.land.classes import every_class
from core.patches.patch_types import TYPE_OF_KIND
from db.records import Doubt
from db.shapes import in_box, read_shapes, update_rows
from db.tables import Comparison, FormerId, Patch, Run
from db.workspace import Workspace

KINDS = ("new_building", "demolished", "rebuilt", "land_change")
LAND_AREAS = ["farmland_m2", "construction_m2", "approved_m2", "expired_m2"]
STANDING: ColumnElement[bool] = and_(
    not_(col(Patch.replaced)),
    or_(col(Patch.origin) != "near_miss", col(Patch.status).in_(["confirmed", "field_check"])),
)
"""The patches that are reported: not near-misses that nobody took up, nor outlines that were redrawn."""
UNREJECTED: ColumnElement[bool] = col(Patch.status) != "rejected"
MOST_HELD = 3
_HELD: dict[tuple[object, ...], tuple[str, gpd.GeoDataFrame]] = {}
"""The patches of the runs that were read last, each under its comparison's revision. They take about 2 kB each."""


def comparison_patches(workspace: Workspace, comparison_id: int, *conditions: Any) -> gpd.GeoDataFrame:
    """Read a comparison's patches that meet the conditions.

    `kind` is the reviewer's where one was given, and `type` follows it; `crosses` joins the lines crossed.
    `cover_before` is the land survey's where that has a class under the patch.
    """
    with workspace.reading() as session:
        patches = read_shapes(session, Patch, Patch.comparison_id == comparison_id, *conditions).drop(
            columns="features"
        )
    kind = patches.reviewed_kind.fillna(patches.kind)
    patches["type"], patches["kind"] = patches["type"].where(kind == patches.kind, kind.map(TYPE_OF_KIND)), kind
    patches = patches.astype({"subject": "str", "model_confidence": float})  # also where no row has a value
    patches["crosses"] = patches.crossings.map(";".join).astype(str)
    covers = patches.class_before.map({code: land.cover for code, land in every_class().items()})
    patches["cover_before"] = covers.fillna(patches.cover_before).astype(str)
    patches[LAND_AREAS] = patches[LAND_AREAS].astype(float)
    patches["suggestion"] = suggestions(patches, workspace.settings)
    return patches


def read_patches(workspace: Workspace, run: Run, *conditions: Any) -> gpd.GeoDataFrame:
    """Read the comparison's patches that are of the run's task and lie in its area.

    With no condition but STANDING and UNREJECTED they come from memory, where they stay until any patch is written.
    """
    if not all(test is STANDING or test is UNREJECTED for test in conditions):
        return _in_area(workspace, run, conditions)
    patches = _held(workspace, run.comparison_id, run)
    kept = np.ones(len(patches), bool)
    if any(test is STANDING for test in conditions):
        taken_up = (patches.origin != "near_miss") | patches.status.isin(["confirmed", "field_check"])
        kept &= (taken_up & ~patches.replaced).to_numpy()
    if any(test is UNREJECTED for test in conditions):
        kept &= (patches.status != "rejected").to_numpy()
    return (patches if kept.all() else patches[kept]).reset_index(drop=True)


def all_patches(workspace: Workspace, comparison_id: int) -> gpd.GeoDataFrame:
    """Return all of a comparison's patches, from memory where they are current."""
    return _held(workspace, comparison_id, None).reset_index(drop=True)


def _held(workspace: Workspace, comparison_id: int, run: Run | None) -> gpd.GeoDataFrame:
    with workspace.reading() as session:  # before the patches, so that they are never older than their mark
        revision = session.exec(select(Comparison.revision).where(Comparison.id == comparison_id)).one()
    area, settings = run.wkb if run and run.area_name is not None else None, workspace.settings
    key = (
        workspace.home,
        comparison_id,
        area,
        run.task if run else "all",
        settings.approval_tolerance,
        settings.approval_tolerance_m2,
    )
    held = _HELD.pop(key, None)
    if held is None or held[0] != revision:
        held = revision, _in_area(workspace, run, ()) if run else comparison_patches(workspace, comparison_id)
    _HELD[key] = held
    for oldest in list(_HELD)[:-MOST_HELD]:
        _HELD.pop(oldest, None)
    return held[1]


def _in_area(workspace: Workspace, run: Run, conditions: Sequence[Any]) -> gpd.GeoDataFrame:
    if run.area_name is None:
        return comparison_patches(workspace, run.comparison_id, of_task(run), *conditions)
    near = in_box(Patch, shapely.from_wkb(run.wkb).bounds)
    patches = comparison_patches(workspace, run.comparison_id, of_task(run), near, *conditions)
    return patches[in_run(run, np.asarray(patches.geometry))].reset_index(drop=True)


def of_task(run: Run) -> ColumnElement[bool]:
    """Return the condition that a patch is one that the run's task shows. A model with one purpose shows all that it finds."""
    if run.task == "all" or run.comparison.task != "all":
        return true()
    unexplained = col(Patch.doubts).op("&")(int(Doubt.DIFFERENCE)) != 0  # only a reviewer can say what it is
    if run.task == "building":
        return or_(col(Patch.kind) != "land_change", unexplained)
    return or_(col(Patch.lost_farmland), col(Patch.origin) == "reviewer", unexplained)


def crossing(patches: gpd.GeoDataFrame, lines: list[str]) -> Any:
    """Return which patches cross one of the lines, or with none given any."""
    crosses = patches["crosses"] != ""
    named = [
        joined for joined in patches["crosses"][crosses].unique() if not lines or set(joined.split(";")) & set(lines)
    ]
    return patches["crosses"].isin(named)


def in_run(run: Run, shapes: Geometries) -> NDArray[np.bool_]:
    """Return which shapes belong to the run: those whose interior point lies in its area."""
    if run.area_name is None:
        return np.ones(len(shapes), bool)
    area = shapely.from_wkb(run.wkb)
    shapely.prepare(area)
    return np.asarray(shapely.intersects(area, shapely.point_on_surface(shapes)), bool)


def find_patch(session: Session, id: int) -> Patch:
    """Return the patch of that id, or of one that it had before its runs were folded together."""
    if 0 < id < 2**31:
        former = session.get(FormerId, id)
        if patch := session.get(Patch, former.patch_id if former else id):
            return patch
    raise Refused(_("There is no patch {id} in this workspace.", id=id))


def get_patch(workspace: Workspace, id: int) -> Patch:
    with workspace.reading() as session:
        return find_patch(session, id)


def update_patches(workspace: Workspace, changes: pd.DataFrame) -> None:
    with workspace.writing() as session:
        update_rows(session, Patch, changes)
