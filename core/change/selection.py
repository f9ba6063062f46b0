"""Which of a run's patches a question is about, and their totals."""

from typing import Any

import geopandas as gpd
from pydantic import BaseModel

from core.change.store import STANDING, read_patches
from db.tables import Run
from db.workspace import Workspace


class Selection(BaseModel):
    kinds: list[str] = []
    """Empty for every kind."""
    lines: list[str] = []
    """The control lines that were asked about by name. Empty for all."""
    crossing_only: bool = False


def selected(workspace: Workspace, run: Run, selection: Selection, *conditions: Any) -> gpd.GeoDataFrame:
    """Rejected patches are included, with their status; `totals` leaves them out."""
    patches = read_patches(workspace, run, STANDING, *conditions)
    if selection.kinds:
        patches = patches[patches.kind.isin(selection.kinds)]
    if selection.crossing_only:
        patches = patches[crossing(patches, selection.lines)]
    return patches


def crossing(patches: gpd.GeoDataFrame, lines: list[str]) -> Any:
    return patches.crossings.map(lambda crossed: any(name in crossed for name in lines or crossed)).astype(bool)


class Total(BaseModel):
    patches: int
    area_m2: int


class Totals(Total):
    by_kind: dict[str, Total]
    by_status: dict[str, int]
    by_district: dict[str, Total]
    by_line: dict[str, Total]
    """The area is the part across the line."""
    crossing: int
    unsure: int


def totals(patches: gpd.GeoDataFrame, lines: list[str], sure: float) -> Totals:
    standing = patches[patches.status != "rejected"]

    def total(areas: Any) -> Total:
        return Total(patches=len(areas), area_m2=round(sum(areas)))

    def by(column: str) -> dict[str, Total]:
        groups = sorted(standing.groupby(column).area_m2, key=lambda group: -group[1].sum())
        return {str(name): total(areas) for name, areas in groups}

    return Totals(
        **total(standing.area_m2).model_dump(),
        by_kind=by("kind"),
        by_status=patches.status.value_counts().to_dict(),
        by_district=by("district"),
        by_line={line: total([crossed[line] for crossed in standing.crossings if line in crossed]) for line in lines},
        crossing=int(crossing(standing, lines).sum()),
        unsure=int(((standing.status == "proposed") & (standing.confidence < sure)).sum()),
    )
