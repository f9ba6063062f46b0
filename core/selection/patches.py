"""Which of a run's patches a question is about, and their totals."""

from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pydantic import BaseModel

from base.i18n import say
from core.gis.measure import whole_m2
from core.patches.store import STANDING, UNREJECTED, crossing, read_patches
from core.patches.words import patch_class
from core.query.engine import Engine
from core.query.language import PATCHES, Compare, Features, walk
from core.query.sources import Sources
from core.query.unread import left_out
from db.tables import Run
from db.workspace import Workspace


def selected(workspace: Workspace, run: Run, selection: Features) -> gpd.GeoDataFrame:
    """The patches that a query selects, with all their columns.

    Rejected patches are included, with their status, unless they would take up places in a limited list.
    """
    patches = read_patches(workspace, run, STANDING)
    if selection == Features():
        return patches
    alone = not selection.limit and not any(
        isinstance(part, Features) and PATCHES in part.layers for part in walk(selection.where)
    )
    sources = Sources(workspace, run, shapely.from_wkb(run.wkb), [] if alone else [UNREJECTED])
    return patches[patches.id.isin(Engine(sources).select(selection).index)]


def named_lines(selection: Features) -> list[str]:
    """The control lines that the selection asks about by name."""
    return [
        str(part.to)
        for part in walk(selection)
        if isinstance(part, Compare) and (part.value, part.op) == ("crosses", "is")
    ]


def unread(workspace: Workspace, run: Run, selection: Features) -> list[str]:
    """A sentence on the patches that a selection by type or cover had to pass over, if there are any."""
    omitted = left_out(Engine(Sources(workspace, run, shapely.from_wkb(run.wkb))), selection)
    return [say(omitted)] if omitted else []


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
    columns = ["kind", "type", "area_m2", "district", "status", "confidence", "crossings", "crosses"]
    standing = pd.DataFrame(patches[columns])[patches.status != "rejected"]
    standing["called"], across = classes_of(standing), standing[standing["crosses"] != ""]

    def total(areas: Any) -> Total:
        return Total(patches=len(areas), area_m2=int(whole_m2(np.sum(areas))))

    def by(column: str) -> dict[str, Total]:
        groups = (
            standing.groupby(column).area_m2.agg(["size", "sum"]).sort_values("sum", ascending=False, kind="stable")
        )
        return {str(name): Total(patches=count, area_m2=int(whole_m2(m2))) for name, count, m2 in groups.itertuples()}

    crossed = across.crossings.tolist()
    return Totals(
        **total(standing.area_m2).model_dump(),
        by_kind=by("kind"),
        by_class=by("called"),
        by_status=patches.status.value_counts().to_dict(),
        by_district=by("district"),
        by_line={line: total([areas[line] for areas in crossed if line in areas]) for line in lines},
        crossing=int(crossing(across, lines).sum()),
        unsure=int(((standing.status == "proposed") & (standing.confidence < sure)).sum()),
    )


def classes_of(patches: pd.DataFrame) -> Any:
    """What a reader calls each patch."""
    groups = patches.groupby(["kind", "type"], sort=False, dropna=False)
    return np.array([patch_class(*pair) for pair in groups.size().index], object)[groups.ngroup()]
