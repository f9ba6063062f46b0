"""Tools on rasters."""

from contextlib import ExitStack
from typing import Annotated, Any, Literal

import contourpy
import geopandas as gpd
import numpy as np
import shapely
from pydantic import Field
from pyproj import CRS
from rasterio import Affine, features, warp
from rasterio import merge as merging
from rasterio.transform import from_origin, rowcol

from base.errors import Refused
from base.i18n import N_, _
from core.gis.cleaning import known_crs
from core.gis.measure import WGS84, geodesic_m, transformer
from core.toolkits.declare import Bands, FieldOf, Metres, Polygons, Raster, Vector, tool
from core.toolkits.formula import calculated
from core.toolkits.grids import check_size, in_memory

RASTER = N_("Raster")
Band = Annotated[int, Field(ge=1)]
MOST_SHAPES = 200_000


def _band(raster: Bands, number: int) -> np.ndarray:
    if not 1 <= number <= len(raster.bands):
        raise Refused(_("The raster has bands 1 to {count}.", count=len(raster.bands)))
    return raster.bands[number - 1]


def _like(raster: Bands, band: np.ndarray) -> Bands:
    return Bands(band[None], raster.transform, raster.crs)


@tool(RASTER, N_("Clip a raster"))
def clip_raster(raster: Raster, other: Polygons) -> Bands:
    """The pixels whose centres are inside the polygons."""
    inside = features.geometry_mask(
        other.to_crs(raster.crs).geometry, raster.bands.shape[1:], raster.transform, invert=True
    )
    rows, columns = np.flatnonzero(inside.any(1)), np.flatnonzero(inside.any(0))
    if not inside.any():
        raise Refused(_("The two inputs do not overlap."))
    bands = np.where(inside, raster.bands, np.nan)[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return Bands(bands, raster.transform @ Affine.translation(columns[0], rows[0]), raster.crs)


@tool(RASTER, N_("Reproject a raster"))
def reproject_raster(raster: Raster, crs: str, resampling: Literal["nearest", "bilinear"] = "nearest") -> Bands:
    """The raster on a grid in another CRS."""
    target = known_crs(crs).to_wkt()
    place = {"src_transform": raster.transform, "src_crs": raster.crs, "dst_crs": target}
    bands, transform = warp.reproject(
        raster.bands, src_nodata=np.nan, dst_nodata=np.nan, resampling=warp.Resampling[resampling], **place
    )
    return Bands(bands, transform, target)


@tool(RASTER, N_("Mosaic"))
def mosaic(raster: Raster, other: Raster) -> Bands:
    """Both as one, the first on top."""
    if len(raster.bands) != len(other.bands):
        raise Refused(_("The two rasters differ in their number of bands."))
    with ExitStack() as stack:
        same = other if CRS(other.crs) == CRS(raster.crs) else reproject_raster(other, raster.crs)
        files = [stack.enter_context(in_memory(source)) for source in (raster, same)]
        west, south, east, north = shapely.total_bounds([shapely.box(*file.bounds) for file in files])
        check_size((east - west) * (north - south) / abs(raster.transform.determinant) * len(raster.bands))
        bands, transform = merging.merge(files)
        return Bands(bands, transform, raster.crs)


@tool(RASTER, N_("Band index"))
def band_index(raster: Raster, first: Band = 4, second: Band = 1) -> Bands:
    """(first - second) / (first + second). With near infrared first and red second, that is NDVI."""
    return raster_calculator(raster, f"(b{first} - b{second}) / (b{first} + b{second})")


@tool(RASTER, N_("Raster calculator"))
def raster_calculator(raster: Raster, formula: str) -> Bands:
    """Arithmetic on the bands b1, b2 and so on."""
    values = calculated(
        formula, lambda name: _band(raster, int(name[1:]) if name[1:].isdecimal() and name[0] in "bB" else 0)
    )
    return _like(raster, np.where(np.isnan(raster.bands).all(0), np.nan, values))


@tool(RASTER, N_("Reclassify"))
def reclassify(raster: Raster, breaks: Annotated[list[float], Field(min_length=1)], band: Band = 1) -> Bands:
    """Class 1 below the lowest break, class 2 from there up to the next, and so on."""
    values = _band(raster, band)
    return _like(raster, np.where(np.isnan(values), np.nan, np.digitize(values, sorted(breaks)) + 1))


@tool(RASTER, N_("Zonal statistics"))
def zonal_statistics(raster: Raster, other: Polygons, band: Band = 1) -> gpd.GeoDataFrame:
    """Mean, minimum, maximum and sum in each polygon, with pixels weighed by the share covered."""
    zones = other.to_crs(raster.crs).affine_transform((~raster.transform).to_shapely())
    rows, values = [], _band(raster, band)
    for zone in zones.intersection(shapely.box(0, 0, *values.shape[::-1])):
        inside, shares = _covered(values, zone) if zone.area else (np.zeros(0), np.zeros(0))
        total = float(inside @ shares)
        rows.append([total / shares.sum(), inside.min(), inside.max(), total] if len(inside) else [np.nan] * 4)
    return other.assign(**dict(zip(("mean", "min", "max", "sum"), np.array(rows, float).T, strict=True)))


def _covered(values: Any, zone: shapely.Geometry) -> tuple[Any, Any]:
    """The values under a zone that is given in pixels, and the share of each pixel that it covers."""
    (left, top), (right, bottom) = np.floor(zone.bounds[:2]).astype(int), np.ceil(zone.bounds[2:]).astype(int)
    window, polygons = values[top:bottom, left:right], [part for part in shapely.get_parts(zone) if part.area]
    grid = {"out_shape": window.shape, "transform": Affine.translation(left, top)}
    shares = features.rasterize(polygons, **grid).astype(float)
    rows, columns = np.nonzero(features.rasterize(shapely.boundary(polygons), all_touched=True, **grid))
    for row in np.unique(rows):  # a strip at a time, since cutting a long outline for each pixel is slow
        strip, row_columns = zone.intersection(shapely.box(left, top + row, right, top + row + 1)), columns[rows == row]
        shares[row, row_columns] = shapely.area(
            shapely.intersection(
                strip, shapely.box(left + row_columns, top + row, left + row_columns + 1, top + row + 1)
            )
        )
    counted = (shares > 1e-9) & ~np.isnan(window)
    return window[counted].astype(float), shares[counted]


@tool(RASTER, N_("Sample at points"))
def sample_at_points(raster: Raster, other: Vector, band: Band = 1) -> gpd.GeoDataFrame:
    """The value under each point, or under another shape's interior point."""
    points, values = (
        other.to_crs(raster.crs).representative_point(),
        np.pad(_band(raster, band), 1, constant_values=np.nan),
    )
    rows, columns = rowcol(raster.transform, points.x, points.y)
    return other.assign(
        value=values[np.clip(rows + 1, 0, len(values) - 1), np.clip(columns + 1, 0, values.shape[1] - 1)]
    )


def _gradient(raster: Bands) -> tuple[Any, Any]:
    """Rise per ground metre to the east and to the north, for heights in metres."""
    heights, transform = _band(raster, 1), raster.transform
    if transform.b or transform.d or min(heights.shape) < 2:
        raise Refused(_("Slopes need a north-up raster of at least 2 by 2 pixels. Reproject it first."))
    rows, column = np.arange(len(heights)) + 0.5, np.full(len(heights), heights.shape[1] / 2)
    here, right, below = (
        np.column_stack(transformer(raster.crs, WGS84).transform(*(transform @ place)))
        for place in ((column, rows), (column + 1, rows), (column, rows + 1))
    )
    down, across = np.gradient(heights)
    return across / geodesic_m(here, right)[:, None] * np.sign(transform.a), down / geodesic_m(here, below)[
        :, None
    ] * np.sign(transform.e)


@tool(RASTER, N_("Slope"))
def slope(raster: Raster) -> Bands:
    """In degrees, from heights in metres."""
    return _like(raster, np.degrees(np.arctan(np.hypot(*_gradient(raster)))))


@tool(RASTER, N_("Aspect"))
def aspect(raster: Raster) -> Bands:
    """The way that the slope faces, in degrees clockwise from north. Flat ground has none."""
    east, north = _gradient(raster)
    return _like(raster, np.where(np.hypot(east, north) > 0, np.degrees(np.arctan2(-east, -north)) % 360, np.nan))


@tool(RASTER, N_("Hillshade"))
def hillshade(raster: Raster, azimuth: float = 315, altitude: Annotated[float, Field(ge=0, le=90)] = 45) -> Bands:
    """From 0 to 255, for a sun at that azimuth and altitude in degrees."""
    (east, north), (bearing, height) = _gradient(raster), np.radians([azimuth, altitude])
    lit = np.sin(height) - np.cos(height) * (east * np.sin(bearing) + north * np.cos(bearing))
    return _like(raster, 255 * np.clip(lit / np.sqrt(1 + east**2 + north**2), 0, 1))


@tool(RASTER, N_("Contours"))
def contours(raster: Raster, interval: Annotated[float, Field(gt=0)]) -> gpd.GeoDataFrame:
    """Lines of equal value, at every multiple of the interval."""
    values = _band(raster, 1)
    low, high = np.ceil(np.nanmin(values) / interval), np.nanmax(values) / interval
    if high - low > 1000 or min(values.shape) < 2:
        raise Refused(_("That would give over 1,000 levels. Choose a larger interval."))
    tracer = contourpy.contour_generator(z=values)
    rows = [
        (level, shapely.LineString(np.asarray(line) + 0.5))
        for level in np.arange(low, high + 1e-9) * interval
        for line in tracer.lines(level)
    ]
    lines = gpd.GeoDataFrame(rows, columns=["value", "geometry"])
    return lines.set_geometry(lines.affine_transform(raster.transform.to_shapely()), crs=raster.crs).to_crs(4326)


@tool(RASTER, N_("Polygonise"))
def polygonise(raster: Raster, band: Band = 1) -> gpd.GeoDataFrame:
    """A polygon for each run of equal pixels."""
    values = _band(raster, band).astype(np.float32)
    if (np.abs(np.diff(values)) > 0).sum() > 20 * MOST_SHAPES or len(np.unique(values)) > 1000:
        raise Refused(_("The raster has too many values to trace. Reclassify it first."))
    rows = [
        (value, shapely.geometry.shape(outline))
        for outline, value in features.shapes(values, ~np.isnan(values), transform=raster.transform)
    ]
    return gpd.GeoDataFrame(rows, columns=["value", "geometry"], crs=raster.crs).to_crs(4326)


@tool(RASTER, N_("Rasterise"))
def rasterise(layer: Vector, distance_m: Metres, field: Annotated[str | None, FieldOf("layer", True)] = None) -> Bands:
    """Pixels of distance_m, in the layer's UTM zone, that hold a field's value or 1."""
    flat = layer.to_crs(layer.estimate_utm_crs())
    west, south, east, north = flat.total_bounds
    shape = int((north - south) / distance_m) + 1, int((east - west) / distance_m) + 1
    check_size(shape[0] * shape[1])
    transform, values = from_origin(west, north, distance_m, distance_m), flat[field] if field else np.ones(len(flat))
    band = features.rasterize(
        zip(flat.geometry, values, strict=True), shape, np.nan, transform=transform, dtype="float32"
    )
    return Bands(band[None], transform, flat.crs.to_wkt())
