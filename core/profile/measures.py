"""The figures of a piece of ground, each from a source that covers it. Ground is in EPSG:4326."""

import datetime as dt
import re
from functools import lru_cache
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from opening_hours import OpeningHours, ParserError  # type: ignore[attr-defined]  # its stubs lack the error

from core.carto.roads.graph import road_graph
from core.gis.measure import WGS84, Geometries, area_m2, crs_around, reproject
from core.profile.vocabulary import patterns

CELL_M, LEAST_IN_CELL, SAMPLES = 250, 5, 1500
LATE = dt.datetime(2025, 9, 12, 22, 30)
"""An ordinary Friday. It is fixed, so that a profile does not change with the day on which it is made."""


def km2(ground: shapely.Geometry) -> float:
    return float(area_m2(ground)) / 1e6


def inside(frame: gpd.GeoDataFrame, ground: shapely.Geometry) -> gpd.GeoDataFrame:
    return frame.iloc[np.sort(frame.sindex.query(ground, predicate="intersects"))]


def residents(cells: gpd.GeoDataFrame, ground: shapely.Geometry) -> float:
    """A cell's people are shared out by area."""
    cells = inside(cells, ground)
    shapes = np.asarray(cells.geometry)
    whole = shapely.area(shapes)
    share = np.divide(
        shapely.area(shapely.intersection(shapes, ground)), whole, out=np.ones(len(whole)), where=whole > 0
    )
    return float(share @ cells.people.to_numpy())


def share_under(frame: gpd.GeoDataFrame, ground: shapely.Geometry) -> float:
    return km2(inside(frame, ground).union_all().intersection(ground)) / km2(ground)


class Streets:
    """Roads with those drawn twice counted once, and their junctions of three or more."""

    def __init__(self, roads: gpd.GeoDataFrame) -> None:
        graph = road_graph(roads)
        tips = shapely.get_point(graph.lines[:, None], [0, -1])[graph.degree > 2]
        self.crs, self.junctions = graph.crs, shapely.get_parts(shapely.union_all(tips))
        self.lines = shapely.get_parts(shapely.union_all(reproject(np.asarray(roads.geometry), WGS84, graph.crs)))

    def km(self, ground: shapely.Geometry) -> float:
        flat = self._flat(ground)
        return float(
            shapely.length(shapely.intersection(self.lines[shapely.intersects(flat, self.lines)], flat)).sum() / 1000
        )

    def junctions_in(self, ground: shapely.Geometry) -> int:
        return int(shapely.intersects(self._flat(ground), self.junctions).sum())

    def _flat(self, ground: shapely.Geometry) -> shapely.Geometry:
        shapely.prepare(flat := shapely.make_valid(reproject(ground, WGS84, self.crs)))
        return flat


def samples(ground: shapely.Geometry) -> Geometries:
    """Points spread evenly over the ground."""
    crs = crs_around(np.array([ground]))
    flat = reproject(ground, WGS84, crs)
    (west, south, east, north), step = flat.bounds, max(flat.area / SAMPLES, flat.envelope.area / 1e6) ** 0.5
    x, y = np.mgrid[west + step / 2 : east : step, south + step / 2 : north : step].reshape(2, -1)
    points = shapely.points(x, y)[shapely.contains_xy(flat, x, y)]
    return reproject(points if len(points) else np.array([flat.point_on_surface()]), crs, WGS84)


@lru_cache(maxsize=20_000)
def open_late(hours: str) -> bool | None:
    """None for hours that cannot be read."""
    try:
        return bool(OpeningHours(re.sub(r"\s*[~～—至]\s*", "-", hours).replace("：", ":")).is_open(LATE))
    except (ParserError, ValueError):
        return None


def late(places: gpd.GeoDataFrame) -> "pd.Series[bool]":
    """Whether each is open at LATE, for those whose hours are known."""
    return places.hours.dropna().astype(str).map(open_late).dropna().astype(bool)


def mix(places: gpd.GeoDataFrame) -> float:
    """Shannon's entropy of the functions, from 0 for one to 1 for all in equal numbers."""
    shares = places.function.value_counts(normalize=True)
    return abs(float((shares * np.log(shares)).sum() / np.log(len(patterns("function")))))


def cells(places: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """The squares that hold places, fullest first: `places`, and `zone`, the function that has half of them, if any."""
    crs = crs_around(np.asarray(places.geometry))
    x, y = (
        shapely.get_coordinates(shapely.centroid(reproject(np.asarray(places.geometry), WGS84, crs))) // CELL_M * CELL_M
    ).T
    counts = pd.crosstab([x, y], places.function.to_numpy())
    left, bottom = (counts.index.get_level_values(level).to_numpy() for level in (0, 1))
    table: dict[str, Any] = {
        "places": counts.sum(axis=1),
        "zone": counts.idxmax(axis=1).where(2 * counts.max(axis=1) >= counts.sum(axis=1), ""),
    }
    squares = reproject(shapely.box(left, bottom, left + CELL_M, bottom + CELL_M), crs, WGS84)
    return gpd.GeoDataFrame(pd.DataFrame(table).reset_index(drop=True), geometry=squares, crs=4326).sort_values(
        "places", ascending=False, kind="stable"
    )
