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
FEW_CORNERS = 1000
STRAIGHT_DEGREES = 0.01
"""An edge up to this long stays straight in another projection."""


@lru_cache(maxsize=64)
def transformer(source: str, target: str) -> Transformer:
    """pyproj repeats its search in each thread, for 0.1 s with CGCS2000. So where it finds one way, that is kept."""
    found = Transformer.from_crs(source, target, always_xy=True)
    return found if found.name == "unknown" else Transformer.from_pipeline(found.definition)


def carried(source: str, target: str, x: Any, y: Any) -> tuple[Any, Any]:
    """Return coordinates in another CRS, by way of WGS 84. Each map has a CRS of its own, and a direct way takes 0.5 s to find."""
    if source == target:
        return x, y
    return transformer(WGS84, target).transform(*transformer(source, WGS84).transform(x, y))


def reproject(geometry: Any, source: str, target: str) -> Any:
    """One geometry or an array of them."""
    project = transformer(source, target).transform
    # pyproj takes an array of one for a number, which NumPy forbids.
    return shapely.transform(geometry, lambda xy: np.column_stack(project(*(xy.T if len(xy) > 1 else xy.T.tolist()))))


def area_m2(geometry: Any) -> Any:
    """Return the area on the WGS 84 ellipsoid, of geometry in EPSG:4326."""
    shapes = np.array(geometry, object)
    large = np.asarray(shapely.length(shapes) > 2 * STRAIGHT_DEGREES)  # no smaller ring has an edge that long
    # Adding corners to a polygon also has it validated, which is slow. Its boundary shows whether it needs any.
    outlined = shapely.segmentize(shapely.boundary(shapes[large]), STRAIGHT_DEGREES)
    large[large] = shapely.get_num_coordinates(outlined) != shapely.get_num_coordinates(shapes[large])
    shapes[large] = shapely.segmentize(shapes[large], STRAIGHT_DEGREES)
    return shapely.area(reproject(shapes, WGS84, EQUAL_AREA))


def whole_m2(total: float) -> float:
    """Round a total of areas. The order in which they were added does not tip one that ends in a half."""
    return float(round(round(total, 4), 0))


def length_m(geometries: Geometries) -> NDArray[np.float64]:
    """Geodesic length of lines, or perimeter of polygons, in EPSG:4326."""
    edges = np.where(shapely.get_dimensions(geometries) == 2, shapely.boundary(geometries), geometries)
    parts, owner = shapely.get_parts(edges, return_index=True)
    points, part = shapely.get_coordinates(parts, return_index=True)
    steps = geodesic_m(points[:-1], points[1:]) * (part[:-1] == part[1:])
    return np.bincount(owner[part[1:]], steps, len(geometries)).astype(float)


def geodesic_m(starts: NDArray[np.float64], ends: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.array(Geod(ellps="WGS84").inv(*starts.T.tolist(), *ends.T.tolist())[2])


def gap_m(first: shapely.Geometry, second: shapely.Geometry) -> float:
    """The shortest distance between two shapes in EPSG:4326."""
    return float(length_m(np.array([shapely.shortest_line(first, second)]))[0])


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


def single_parts(shapes: Geometries) -> Geometries:
    """Return the shapes' parts. Where each has one, that is without the copies that shapely would make."""
    kinds = shapely.get_type_id(shapes)
    return shapes if ((kinds >= 0) & (kinds <= shapely.GeometryType.POLYGON)).all() else shapely.get_parts(shapes)


def in_small_pieces(shapes: Geometries) -> Geometries:
    """The same ground, with each shape of many corners halved until it has few. An overlay costs by the corners of both."""
    small = [shapes[:0]]
    for _depth in range(20):
        large = shapely.get_num_coordinates(shapes) > FEW_CORNERS
        small.append(shapes[~large])
        if not len(shapes := shapes[large]):
            break
        west, south, east, north = shapely.bounds(shapes).T
        wide, x, y = east - west > north - south, (west + east) / 2, (south + north) / 2
        first = shapely.box(west, south, np.where(wide, x, east), np.where(wide, north, y))
        second = shapely.box(np.where(wide, x, west), np.where(wide, south, y), east, north)
        parts = shapely.get_parts(shapely.intersection(shapes, [first, second]).ravel())
        shapes = parts[shapely.area(parts) > 0]
    return np.concatenate([*small, shapes])


def covered_share(geometries: Geometries, cover: Geometries) -> NDArray[np.float64]:
    """The share of each geometry's area that lies on the covering shapes, which must not overlap each other."""
    cover = in_small_pieces(cover) if len(geometries) > 100 else cover
    covered, other = shapely.STRtree(cover).query(geometries, predicate="intersects")
    shared = shapely.area(shapely.intersection(geometries[covered], cover[other]))
    return np.asarray(np.bincount(covered, shared, len(geometries)) / shapely.area(geometries), float)


def pieces_of(outlines: Geometries, others: Geometries) -> tuple[NDArray[np.intp], NDArray[np.intp], Geometries]:
    """For each outline and other polygon that overlap, in the others' order: the place of each, and the ground they share."""
    other, outline = shapely.STRtree(outlines).query(others, predicate="intersects")
    pieces = outlines[outline]
    cut = ~shapely.contains_properly(others[other], pieces)
    pieces[cut] = shapely.intersection(pieces[cut], others[other[cut]])
    for mixed in np.flatnonzero(shapely.get_type_id(pieces) == shapely.GeometryType.GEOMETRYCOLLECTION):
        parts = shapely.get_parts(pieces[mixed])  # where they also touch along an edge
        pieces[mixed] = shapely.union_all(parts[shapely.area(parts) > 0])
    shared = shapely.area(pieces) > 0
    return outline[shared], other[shared], pieces[shared]


def united(pieces: Geometries, owner: NDArray[np.intp], count: int) -> Geometries:
    """For each of `count` owners, its pieces as one shape, which may be empty."""
    whole, several = np.full(count, shapely.Polygon()), np.bincount(owner, minlength=count)[owner] > 1
    whole[owner[~several]] = pieces[~several]
    order = np.flatnonzero(several)[np.argsort(owner[several], kind="stable")]
    places, starts = np.unique(owner[order], return_index=True)
    for place, members in zip(places, np.split(pieces[order], starts[1:]), strict=False):
        whole[place] = shapely.disjoint_subset_union_all(members)
    return whole


def gauss_kruger(bounds: Any) -> int:
    """The EPSG code of the 3° CGCS2000 zone, with its prefix, for a box in degrees; 0 outside China's zones."""
    zone = round((bounds[0] + bounds[2]) / 6) if np.isfinite(bounds).all() else 0
    return 4513 + zone - 25 if 25 <= zone <= 45 else 0
