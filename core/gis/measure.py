"""Reprojecting and measuring arrays of shapely geometry."""

from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import Geod, Transformer

Geometries = NDArray[np.object_]
WGS84 = "EPSG:4326"
EQUAL_AREA = "+proj=cea +datum=WGS84"
MU_M2 = 2000 / 3


@lru_cache(maxsize=64)
def transformer(source: str, target: str) -> Transformer:
    """pyproj repeats its search in each thread, for 0.1 s with CGCS2000. So where it finds one way, that is kept."""
    found = Transformer.from_crs(source, target, always_xy=True)
    return found if found.name == "unknown" else Transformer.from_pipeline(found.definition)


def reproject(geometry: Any, source: str, target: str) -> Any:
    """One geometry or an array of them."""
    project = transformer(source, target).transform
    # pyproj takes an array of one for a number, which NumPy forbids.
    return shapely.transform(geometry, lambda xy: np.column_stack(project(*(xy.T if len(xy) > 1 else xy.T.tolist()))))


def area_m2(geometry: Any) -> Any:
    """Area on the WGS 84 ellipsoid, of geometry in EPSG:4326."""
    return shapely.area(reproject(shapely.segmentize(geometry, 0.01), WGS84, EQUAL_AREA))


def length_m(geometries: Geometries) -> NDArray[np.float64]:
    """Geodesic length of lines, or perimeter of polygons, in EPSG:4326."""
    edges = np.where(shapely.get_dimensions(geometries) == 2, shapely.boundary(geometries), geometries)
    parts, owner = shapely.get_parts(edges, return_index=True)
    points, part = shapely.get_coordinates(parts, return_index=True)
    steps = geodesic_m(points[:-1], points[1:]) * (part[:-1] == part[1:])
    return np.bincount(owner[part[1:]], steps, len(geometries)).astype(float)


def geodesic_m(starts: NDArray[np.float64], ends: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.array(Geod(ellps="WGS84").inv(*starts.T.tolist(), *ends.T.tolist())[2])


def crs_around(geometries: Geometries) -> str:
    west, south, east, north = shapely.total_bounds(geometries)
    return local_crs((west + east) / 2, (south + north) / 2)


def local_crs(longitude: float, latitude: float) -> str:
    """Ground metres with north up, true to 0.06% within 300 km of the point."""
    return f"+proj=stere +lat_0={latitude:.1f} +lon_0={longitude:.1f} +datum=WGS84 +units=m"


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
