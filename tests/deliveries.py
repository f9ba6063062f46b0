"""The forms in which the later date may arrive. Each takes a clean Raster and a folder, and returns what it wrote."""

import cv2
import numpy as np
import rasterio
import rasterio.features
import shapely
from pyproj import CRS
from rasterio.control import GroundControlPoint
from rasterio.enums import Resampling
from rasterio.warp import calculate_default_transform, reproject

from tests.rasters import Raster


def warped(clean, crs, transform=None, shape=None):
    height, width = clean.bands.shape[1:]
    if transform is None:
        bounds = rasterio.transform.array_bounds(height, width, clean.transform)
        transform, *size = calculate_default_transform(clean.crs, crs, width, height, *bounds)
        shape = size[::-1]
    bands = np.zeros((3, *shape), np.uint8)
    place = {"src_transform": clean.transform, "src_crs": clean.crs, "dst_transform": transform, "dst_crs": crs}
    reproject(clean.bands, bands, resampling=Resampling.cubic, **place)
    return Raster(bands, transform, crs)


def rotated(clean, folder):
    height, width = clean.bands.shape[1:]
    side = int(np.hypot(height, width))
    turn = rasterio.Affine.translation(width / 2, height / 2) @ rasterio.Affine.rotation(25)
    transform = clean.transform @ turn @ rasterio.Affine.translation(-side / 2, -side / 2)
    return warped(clean, clean.crs, transform, (side, side)).save(folder / "a.tif")


def sheets(clean, folder):
    height, width = np.array(clean.bands.shape[1:]) // 2 + 1
    for row, column in np.ndindex(2, 2):
        clean.cropped(column * width, row * height, width, height).save(folder / f"{row}{column}.tif")
    return folder


def corner(clean):
    """Where the collars lie: a triangle at the top left."""
    rows, columns = np.indices(clean.bands.shape[1:])
    return rows / rows.max() + columns / columns.max() < 0.6


def collared(clean, value):
    return clean.showing(np.where(corner(clean), np.uint8(value), clean.bands))


def with_alpha(clean, folder):
    bands = [*collared(clean, 90).bands, ~corner(clean) * np.uint8(255)]
    return clean.showing(bands).save(folder / "a.tif", photometric="RGB", alpha="YES")


def cloud_cover(clean):
    """From 0 to 1: a ragged, soft-edged cloud about a third of the scene's height across."""
    height, width = clean.bands.shape[1:]
    rows, columns = np.indices((height, width))
    ragged = cv2.resize(
        np.random.default_rng(1).normal(0, 0.13, (14, 14)), (width, height), interpolation=cv2.INTER_CUBIC
    )
    return np.clip((1 - np.hypot(rows - 0.4 * height, columns - 0.35 * width) / (0.22 * height) + ragged) * 5, 0, 1)


def cloudy(clean, folder):
    cover = cloud_cover(clean)
    return clean.showing((clean.bands * (1 - cover) + 244 * cover).astype(np.uint8)).save(folder / "a.tif")


def near_infrared(clean):
    return (clean.bands[1] * 1.5 - clean.bands[0] * 0.4 + 20).clip(1, 250).astype(np.uint8)


def hazy(clean):
    return clean.showing((0.4 * clean.bands + np.array([110, 120, 135])[:, None, None]).astype(np.uint8))


def bent(clean):
    """By up to 9 px, in waves 1,000 px long."""
    rows, columns = np.indices(clean.bands.shape[1:], np.float32)
    across, down = columns + 6.4 * np.sin(rows * np.pi / 500), rows + 6.4 * np.sin(columns * np.pi / 500 + 1)
    places = across.astype(np.float32), down.astype(np.float32)
    return clean.showing([cv2.remap(b, *places, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT) for b in clean.bands])


def false_colour(clean):
    return clean.showing([near_infrared(clean), *clean.bands[:2]])


def control_points(clean, folder):
    height, width = clean.bands.shape[1:]
    points = [GroundControlPoint(r, c, *(clean.transform @ (c, r))) for r in (0, height) for c in (0, width)]
    return clean.save(folder / "a.tif", transform=None, gcps=points)


def world_file(clean, folder):
    cv2.imencode(".jpg", cv2.merge(list(clean.bands[::-1])), [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tofile(folder / "a.jpg")
    a, b, c, d, e, f = (clean.transform @ rasterio.Affine.translation(0.5, 0.5))[:6]
    (folder / "a.jgw").write_text("\n".join(map(str, (a, d, b, e, c, f))))
    return folder / "a.jpg"


def seen_ground(folder):
    with rasterio.open(folder / "probability.tif") as file:
        seen = np.isfinite(file.read(1)).astype(np.uint8)
        parts = rasterio.features.shapes(seen, seen > 0, transform=file.transform)
        return shapely.union_all([shapely.geometry.shape(part) for part, _value in parts]), file.crs


def tiff(change, **options):
    return lambda clean, folder: change(clean).save(folder / "a.tif", **options)


DELIVERIES = {
    "next Gauss-Krüger zone": tiff(lambda r: warped(r, f"EPSG:{CRS(r.crs).to_epsg() + 1}")),
    "degrees (EPSG:4490)": tiff(lambda r: warped(r, "EPSG:4490")),
    "0.15 m pixels": tiff(lambda r: r.resized(10 / 3, 10 / 3)),
    "1 m pixels": tiff(lambda r: r.resized(0.5, 0.5)),
    "non-square pixels": tiff(lambda r: r.resized(0.625, 1)),
    "smaller extent": tiff(lambda r: r.cropped(101, 57, 9999, 9999)),
    "rotated": rotated,
    "four sheets": sheets,
    "black collar": tiff(lambda r: collared(r, 0)),
    "white collar": tiff(lambda r: collared(r, 255)),
    "no-data value": tiff(lambda r: collared(r, 7), nodata=7),
    "alpha band": with_alpha,
    "cloud": cloudy,
    "uint16, full range": tiff(lambda r: r.showing(r.bands * np.uint16(257))),
    "uint16, 11 bits": tiff(lambda r: r.showing(r.bands * np.uint16(6) + 150)),
    "float, 0 to 1": tiff(lambda r: r.showing(r.bands / np.float32(255))),
    "near infrared tagged alpha": tiff(
        lambda r: r.showing([*r.bands, near_infrared(r)]), photometric="RGB", alpha="YES"
    ),
    "Gaofen: blue first, 10 bits": tiff(
        lambda r: r.showing(np.array([*r.bands[::-1], near_infrared(r)]) * np.uint16(4))
    ),
    "blue first, 8 bits, untagged": tiff(lambda r: r.showing(r.bands[::-1])),
    "ERDAS .img": lambda clean, folder: clean.save(folder / "a.img", driver="HFA"),
    "JPEG 2000": lambda clean, folder: clean.save(folder / "a.jp2", driver="JP2OpenJPEG"),
    "JPEG with a world file": world_file,
    "control points alone": control_points,
    "2 px off": tiff(lambda r: r.moved(1.4, -1.4)),
    "20 px off": tiff(lambda r: r.moved(-16, 12)),
    "haze": tiff(hazy),
    "bent by terrain": tiff(bent),
    "false-colour infrared": tiff(false_colour),
    "brighter": tiff(lambda r: r.showing((255 * (r.bands / 255) ** 0.75 * 1.1).clip(0, 255).astype(np.uint8))),
}
