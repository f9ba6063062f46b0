"""Patches into and out of the store, as data frames."""

from typing import Any

import geopandas as gpd
import pandas as pd
from sqlalchemy import ColumnElement, and_, not_, or_
from sqlmodel import Session, col

from base.errors import Refused
from base.i18n import _
from core.change.patch_types import TYPE_OF_KIND
from db.shapes import insert_shapes, read_shapes, update_rows
from db.tables import Patch, Run
from db.workspace import Workspace

KINDS = ("new_building", "demolished", "rebuilt", "land_change")
STANDING: ColumnElement[bool] = and_(
    not_(col(Patch.replaced)),
    or_(col(Patch.origin) != "near_miss", col(Patch.status).in_(["confirmed", "field_check"])),
)
"""The patches that are reported: not near-misses that nobody took up, nor outlines that were redrawn."""


def add_patches(session: Session, run_id: int, patches: pd.DataFrame) -> None:
    insert_shapes(session, Patch, patches.assign(run_id=run_id))


def read_patches(workspace: Workspace, run: Run, *conditions: Any) -> gpd.GeoDataFrame:
    """`kind` is the reviewer's where one was given, and `type` follows it; `crosses` joins the names of the lines crossed."""
    with workspace.reading() as session:
        patches = read_shapes(session, Patch, Patch.run_id == run.id, *conditions)
    kind = patches.reviewed_kind.fillna(patches.kind)
    patches["type"], patches["kind"] = patches["type"].where(kind == patches.kind, kind.map(TYPE_OF_KIND)), kind
    patches["crosses"] = patches.crossings.map(";".join).astype(str)
    return patches


def update_patches(workspace: Workspace, changes: pd.DataFrame) -> None:
    with workspace.writing() as session:
        update_rows(session, Patch, changes)


def find_run(workspace: Workspace, id: int | None) -> Run:
    """That run, or the latest."""
    if id is not None:
        return workspace.get(Run, id)
    if runs := workspace.rows(Run):
        return runs[-1]
    raise Refused(_("There is no run yet. Start one with `tuban detect` or `tuban ask`."))
