"""Reprojecting and measuring arrays of shapely geometry."""

from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import Transformer

Geometries = NDArray[np.object_]
WGS84 = "EPSG:4326"
EQUAL_AREA = "+proj=cea +datum=WGS84"
MU_M2 = 2000 / 3


@lru_cache(maxsize=64)
def transformer(source: str, target: str) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)


def reproject(geometry: Any, source: str, target: str) -> Any:
    """One geometry or an array of them."""
    project = transformer(source, target).transform
    return shapely.transform(geometry, lambda xy: np.column_stack(project(xy[:, 0].tolist(), xy[:, 1].tolist())))


def area_m2(geometry: Any) -> Any:
    """Area on the WGS 84 ellipsoid, of geometry in EPSG:4326."""
    return shapely.area(reproject(shapely.segmentize(geometry, 0.01), WGS84, EQUAL_AREA))


def local_crs(longitude: float, latitude: float) -> str:
    """True ground metres near a point, with north up."""
    return f"+proj=tmerc +lat_0={latitude:.2f} +lon_0={longitude:.2f} +datum=WGS84 +units=m"


def polygonal(geometries: Geometries) -> Geometries:
    """Valid polygons, without the lines that a repair can leave."""
    repaired = geometries.copy()
    broken = ~shapely.is_valid(geometries)
    repaired[broken] = shapely.make_valid(geometries[broken], method="structure", keep_collapsed=False)
    return repaired


def covered_share(geometries: Geometries, cover: Geometries) -> NDArray[np.float64]:
    """The share of each geometry's area that lies on the covering shapes, which must not overlap each other."""
    own, other = shapely.STRtree(cover).query(geometries, predicate="intersects")
    shared = shapely.area(shapely.intersection(geometries[own], cover[other]))
    return np.asarray(np.bincount(own, shared, len(geometries)) / shapely.area(geometries), float)
