"""Pictures for people: both dates of a place, with outlines drawn on them."""

import cv2
import numpy as np
import shapely

from core.gis.measure import WGS84, Geometries, crs_around, reproject
from core.imagery.grid import Grid, reference_grid
from core.imagery.masks import Rgb
from core.imagery.pair import Pair
from core.imagery.read import Pixels, read
from core.imagery.source import Imagery

Colour = tuple[int, int, int]
BLANK, YELLOW, GREEN = (226, 229, 233), (255, 221, 0), (20, 97, 79)
LEAST_SIDE_M = 70


def square(crs: str, x: float, y: float, side_m: float, pixels: int) -> Grid:
    return Grid(crs, x - side_m / 2, y + side_m / 2, side_m / pixels, pixels, pixels)


def side_around(outline: shapely.Geometry) -> float:
    """The side of a view that shows the outline and its surroundings."""
    west, south, east, north = outline.bounds
    return float(max(1.6 * max(east - west, north - south), LEAST_SIDE_M))


def shown(pixels: Pixels) -> Rgb:
    blank = cv2.merge([np.full(pixels.valid.shape, level, np.uint8) for level in BLANK])
    return np.asarray(cv2.copyTo(pixels.rgb, pixels.valid.view(np.uint8), blank))


def draw(picture: Rgb, grid: Grid, geometries: Geometries, colour: Colour, width: int = 1) -> None:
    """The outlines of polygons that are in the grid's CRS."""
    near = shapely.clip_by_rect(
        shapely.boundary(geometries), *shapely.box(*grid.bounds).buffer(5 * grid.pixel_m).bounds
    )
    lines = [
        ((np.array(line.coords) - [grid.left, grid.top]) / [grid.pixel_m, -grid.pixel_m] * 16 - 8).astype(np.int32)
        for line in shapely.get_parts(near[~shapely.is_empty(near)])
    ]
    cv2.polylines(picture, lines, False, colour, width, cv2.LINE_AA, shift=4)


def side_by_side(pair: Pair, crs: str, outline: shapely.Geometry, pixels: int = 240) -> Rgb:
    """Before on the left and after on the right. The outline is in `crs`."""
    centre = outline.envelope.centroid
    grid = square(crs, centre.x, centre.y, side_around(outline), pixels)
    seen = pair.read_to_show(grid)
    before, after = shown(seen.before), shown(seen.after)
    for picture in (before, after):
        draw(picture, grid, np.array([outline]), YELLOW)
    return np.hstack([before, np.full((pixels, 4, 3), 255, np.uint8), after])


def thumbnail(imagery: Imagery, pixels: int = 240) -> Rgb:
    """The whole scene, or the middle of one too large to read quickly."""
    crs = reference_grid(imagery, 1).crs
    west, south, east, north = reproject(imagery.footprint, WGS84, crs).bounds
    side_m = min(max(east - west, north - south), 4096 * imagery.pixel_m)
    return shown(read(imagery, square(crs, (west + east) / 2, (south + north) / 2, side_m, pixels)))


def sketch(geometries: Geometries, pixels: int = 240) -> Rgb:
    """Any shapes in EPSG:4326, on plain ground."""
    crs = crs_around(geometries)
    shapes = reproject(geometries[:: len(geometries) // 2000 + 1], WGS84, crs)
    west, south, east, north = shapely.total_bounds(shapes)
    grid = square(crs, (west + east) / 2, (south + north) / 2, 1.1 * max(east - west, north - south, 50), pixels)
    picture = np.full((pixels, pixels, 3), BLANK, np.uint8)
    draw(picture, grid, shapely.buffer(shapely.simplify(shapes, grid.pixel_m / 2), grid.pixel_m / 2, 2), GREEN)
    return picture


def jpeg(picture: Rgb) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def png(picture: Rgb) -> bytes:
    """Grey, RGB or RGBA."""
    ordered = picture if picture.ndim == 2 else picture[..., [2, 1, 0, 3][: picture.shape[2]]]
    return cv2.imencode(".png", ordered)[1].tobytes()
