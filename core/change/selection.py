"""Which of a run's patches a question is about, and their totals."""

from typing import Any

import geopandas as gpd
import shapely
from pydantic import BaseModel

from base.i18n import say
from core.change.store import STANDING, read_patches
from core.change.words import patch_class
from core.query.engine import Engine
from core.query.language import PATCHES, Compare, Features, walk
from core.query.sources import Sources
from core.query.unread import left_out
from db.shapes import in_box
from db.tables import Patch, Run
from db.workspace import Workspace


def selected(workspace: Workspace, run: Run, selection: Features, box: Any = None) -> gpd.GeoDataFrame:
    """The patches that a query selects, with all their columns; with a `box`, those that meet it.

    Rejected patches are included, with their status, unless they would take up places in a limited list.
    """
    near = [] if box is None else [in_box(Patch, box)]
    patches = read_patches(workspace, run, STANDING, *near)
    if selection == Features():
        return patches
    alone = not selection.limit and not any(
        isinstance(part, Features) and PATCHES in part.layers for part in walk(selection.where)
    )
    sources = Sources(workspace, run, shapely.from_wkb(run.wkb), near if alone else [Patch.status != "rejected"])
    return patches[patches.id.isin(Engine(sources).select(selection).index)]


def named_lines(selection: Features) -> list[str]:
    """The control lines that the selection asks about by name."""
    return [
        str(part.to)
        for part in walk(selection)
        if isinstance(part, Compare) and (part.value, part.op) == ("crosses", "is")
    ]


def crossing(patches: gpd.GeoDataFrame, lines: list[str]) -> Any:
    return patches.crossings.map(lambda crossed: any(name in crossed for name in lines or crossed)).astype(bool)


def unread(workspace: Workspace, run: Run, selection: Features) -> list[str]:
    """A sentence on the patches that a selection by type or cover had to pass over, if there are any."""
    said = left_out(Engine(Sources(workspace, run, shapely.from_wkb(run.wkb))), selection)
    return [say(said)] if said else []


class Total(BaseModel):
    patches: int
    area_m2: int


class Totals(Total):
    by_kind: dict[str, Total]
    by_class: dict[str, Total]
    """By what a reader calls them."""
    by_status: dict[str, int]
    by_district: dict[str, Total]
    by_line: dict[str, Total]
    """The area is the part across the line."""
    crossing: int
    unsure: int


def totals(patches: gpd.GeoDataFrame, lines: list[str], sure: float) -> Totals:
    standing = patches[patches.status != "rejected"]
    standing = standing.assign(called=list(map(patch_class, standing.kind, standing["type"])))

    def total(areas: Any) -> Total:
        return Total(patches=len(areas), area_m2=round(sum(areas)))

    def by(column: str) -> dict[str, Total]:
        groups = sorted(standing.groupby(column).area_m2, key=lambda group: -group[1].sum())
        return {str(name): total(areas) for name, areas in groups}

    return Totals(
        **total(standing.area_m2).model_dump(),
        by_kind=by("kind"),
        by_class=by("called"),
        by_status=patches.status.value_counts().to_dict(),
        by_district=by("district"),
        by_line={line: total([crossed[line] for crossed in standing.crossings if line in crossed]) for line in lines},
        crossing=int(crossing(standing, lines).sum()),
        unsure=int(((standing.status == "proposed") & (standing.confidence < sure)).sum()),
    )
