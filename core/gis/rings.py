"""Closed lines as areas, the way a CAD drawing means them."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from base.i18n import Note, note


def closed_as_areas(
    frame: gpd.GeoDataFrame, groups: "pd.Series[str] | None" = None
) -> tuple[gpd.GeoDataFrame, list[Note]]:
    """A ring that lies clear inside another of its group is a hole in it, and a ring inside a hole is an area again."""
    shapes = shapely.force_2d(np.array(frame.geometry))
    closed = np.flatnonzero(shapely.get_dimensions(shapes) == 1)
    areas = shapely.build_area(shapely.node(shapes[closed]))
    closed, areas = closed[~shapely.is_empty(areas)], areas[~shapely.is_empty(areas)]
    group = np.zeros(len(closed)) if groups is None else pd.factorize(groups)[0][closed]
    # A ring that was drawn twice counts once towards the depth of those inside it.
    first = ~pd.DataFrame({"shape": shapely.to_wkb(shapely.normalize(areas)), "group": group}).duplicated().to_numpy()
    outer, inner = shapely.STRtree(areas).query(areas, predicate="contains_properly")
    outer, inner = outer[group[outer] == group[inner]], inner[group[outer] == group[inner]]
    depth = np.bincount(inner[first[outer]], minlength=len(areas))
    is_hole = depth % 2 == 1
    shapes[closed] = areas
    for around, hole in zip(outer, inner, strict=True):
        if is_hole[hole] and depth[around] == depth[hole] - 1:
            shapes[closed[around]] = shapes[closed[around]].difference(areas[hole])
    notes = [
        note("{count} closed lines were read as areas.", count=int((~is_hole).sum())),
        note("{count} closed lines inside others were read as holes.", count=int(is_hole.sum())),
    ]
    kept = frame.set_geometry(shapes, crs=frame.crs).drop(frame.index[closed[is_hole]])
    return kept, [remark for remark in notes if remark["values"]["count"]]
