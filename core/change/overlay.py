"""Patches against districts and control lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from core.change.store import read_patches, update_patches
from core.gis.districts import district_at
from core.gis.layers import read_features
from core.gis.measure import Geometries, area_m2
from db.tables import Layer, Run
from db.workspace import Workspace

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


def overlay(workspace: Workspace, run: Run, *conditions: Any) -> Run:
    """Set the district and crossings of the run's patches, from the layers as they are now."""
    patches = read_patches(workspace, run, *conditions)
    geometry, lines = np.asarray(patches.geometry), control_lines(workspace, shapely.from_wkb(run.wkb))
    crossed, overlap_m2 = crossings(geometry, lines)
    now = patches[["id"]].assign(
        district=district_at(workspace, shapely.point_on_surface(geometry)),
        crossings=pd.Series(crossed, dtype=object),
        overlap_m2=overlap_m2,
    )
    update_patches(workspace, now[(now.district != patches.district) | (now.crossings != patches.crossings)])
    run.lines = {line.name: line.role for line in lines}
    return workspace.save(run)
