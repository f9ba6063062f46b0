"""Patches against districts and control lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from core.change.likely_use import is_land_use, likely_use
from core.change.store import comparison_patches, update_patches
from core.gis.districts import district_at
from core.gis.layers import AREA_ROLES, read_features
from core.gis.measure import Geometries, area_m2
from db.tables import Comparison, Layer
from db.workspace import Workspace, digest

LEAST_OVERLAP_M2 = 0.5
NEAR_DEGREES = 0.5
"""A line with no part within about 50 km belongs to another city. Were it keep-in, every patch would cross it."""


@dataclass(frozen=True)
class ControlLine:
    name: str
    role: str
    zones: Geometries
    """Its polygons near the run, dissolved so that none overlap."""


def control_lines(workspace: Workspace, area: shapely.Geometry) -> list[ControlLine]:
    lines = []
    for layer in workspace.rows(Layer):
        if layer.role in ("keep-out", "keep-in"):
            near = np.asarray(read_features(workspace, layer, area.envelope.buffer(NEAR_DEGREES).bounds).geometry)
            if len(near):
                touching = near[shapely.intersects(near, area.envelope.buffer(0.005))]
                lines.append(ControlLine(layer.name, layer.role, shapely.get_parts(shapely.union_all(touching))))
    return lines


def offending_parts(patches: Geometries, line: ControlLine) -> Geometries:
    """The part of each patch inside a keep-out line or outside a keep-in one. It may be empty."""
    zone, patch = shapely.STRtree(patches).query(line.zones, predicate="intersects")
    shapely.prepare(line.zones)
    pieces, cut = patches[patch], ~shapely.contains(line.zones[zone], patches[patch])
    pieces[cut] = shapely.intersection(pieces[cut], line.zones[zone[cut]])
    inside = np.full(len(patches), shapely.Polygon())
    merged = pd.Series(pieces).groupby(patch).agg(shapely.union_all)
    inside[merged.index] = merged.to_numpy()
    return inside if line.role == "keep-out" else np.asarray(shapely.difference(patches, inside))


def crossings(patches: Geometries, lines: Sequence[ControlLine]) -> tuple[list[dict[str, float]], NDArray[np.float64]]:
    """For each patch, its area across each line that it crosses, and across any of them."""
    crossed: list[dict[str, float]] = [{} for _patch in patches]
    offending = np.full(len(patches), shapely.Polygon())
    for line in lines:
        parts = offending_parts(patches, line)
        areas = area_m2(parts).round(1)
        across = np.flatnonzero(areas >= LEAST_OVERLAP_M2)
        offending[across] = shapely.union(offending[across], parts[across])
        for position in across:
            crossed[position][line.name] = float(areas[position])
    return crossed, area_m2(offending).round(1)


def layers_key(workspace: Workspace, comparison: Comparison) -> str:
    """Changes whenever a layer does that bears on the comparison's patches."""
    near = shapely.from_wkb(comparison.wkb).envelope.buffer(NEAR_DEGREES)
    bearing = [layer for layer in workspace.rows(Layer) if layer.role in AREA_ROLES or is_land_use(layer)]
    return digest(
        [
            (one.name, one.role, one.name_field, one.content)
            for one in bearing
            if near.intersects(shapely.box(*one.bounds))
        ]
    )


def overlay(workspace: Workspace, comparison: Comparison, *conditions: Any) -> None:
    """Set the district, crossings and likely use of the comparison's patches, from the layers as they are now."""
    patches = comparison_patches(workspace, comparison.id, *conditions)
    geometry = np.asarray(patches.geometry)
    ground = shapely.box(*shapely.total_bounds([shapely.from_wkb(comparison.wkb), *geometry]))
    lines = control_lines(workspace, ground)
    crossed, overlap_m2 = crossings(geometry, lines)
    now = patches[["id"]].assign(
        district=district_at(workspace, shapely.point_on_surface(geometry)),
        crossings=pd.Series(crossed, dtype=object),
        overlap_m2=overlap_m2,
    )
    now = now.join(likely_use(workspace, patches[patches.kind != "land_change"], comparison.lattice.crs))
    same = (now.isna() & patches[now.columns].isna()) | (now.astype(object) == patches[now.columns].astype(object))
    update_patches(workspace, now[~same.all(axis=1)])
    if not conditions:
        comparison.lines, comparison.overlaid = (
            {line.name: line.role for line in lines},
            layers_key(workspace, comparison),
        )
        workspace.save(comparison)
