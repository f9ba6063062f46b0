"""Tools for planning questions."""

from typing import Annotated

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pydantic import Field

from base.i18n import N_
from core.gis.measure import area_m2
from core.gis.walking import METRES_A_MINUTE, Network
from core.toolkits.declare import FieldOf, Lines, Polygons, Vector, tool

PLANNING = N_("Planning")


@tool(PLANNING, N_("Walking reach"))
def walking_reach(layer: Vector, roads: Lines, minutes: Annotated[float, Field(gt=0, le=120)] = 15) -> gpd.GeoDataFrame:
    """The ground that can be walked to from each feature, along the roads, at 80 m a minute."""
    reach = Network(roads).reach(np.asarray(layer.geometry), minutes * METRES_A_MINUTE)
    return layer.set_geometry(reach, crs=4326).assign(reach_m2=area_m2(reach).round())


@tool(PLANNING, N_("Service gaps"))
def service_gaps(
    layer: Polygons,
    facilities: Vector,
    people: Vector,
    population_field: Annotated[str, FieldOf("people", True)],
    capacity_field: Annotated[str | None, FieldOf("facilities", True)] = None,
    most_ratio: Annotated[float, Field(gt=0)] = 1,
) -> gpd.GeoDataFrame:
    """People for each place of capacity (with no field, for each facility) in each area. Over most_ratio is a gap."""
    population = _apportioned(layer, people, people[population_field])
    points = facilities.set_geometry(facilities.representative_point())
    capacity = _apportioned(
        layer, points, facilities[capacity_field] if capacity_field else pd.Series(1, facilities.index)
    )
    ratio = population / np.where(capacity > 0, capacity, np.nan)
    return layer.assign(
        population=population.round(), capacity=capacity, ratio=ratio.round(2), gap=population > most_ratio * capacity
    )


def _apportioned(areas: gpd.GeoDataFrame, holders: gpd.GeoDataFrame, amounts: "pd.Series[float]") -> np.ndarray:
    """A polygon's amount is shared out by area."""
    area, holder = holders.sindex.query(areas.geometry, predicate="intersects")
    shapes = np.asarray(holders.geometry)[holder]
    shared, whole = shapely.area(shapely.intersection(shapes, np.asarray(areas.geometry)[area])), shapely.area(shapes)
    share = np.divide(shared, whole, out=np.ones(len(whole)), where=whole > 0)
    return np.bincount(area, share * amounts.fillna(0).to_numpy()[holder], len(areas))
