"""A generated town on two dates, laid out like a demo folder. It lies in the open sea, where no real data does."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
import shapely
from shapely import LineString, Point, box
from shapely.affinity import affine_transform, rotate

from core.imagery.masks import Rgb
from core.sample.paint import PIXEL_M, Canvas

CRS, LEFT, TOP, WIDTH_M, HEIGHT_M = "EPSG:4550", 560000, 3200000, 768, 512
DATES = ("2024-11-08", "2026-10-30")
SHIFT_M = 1.5
"""The later date's georeference is this far out, as deliveries are."""
ROOFS = np.array([(112, 106, 102), (92, 90, 92), (128, 116, 104), (104, 96, 90), (134, 132, 130), (120, 98, 86)], float)
MAIN_ROADS = [LineString([(-9, 262), (300, 250), (777, 268)]), LineString([(392, -9), (380, 250), (396, 521)])]
OLD_STREETS = [
    LineString([(60, 330), (378, 326)]),
    LineString([(90, 410), (384, 404)]),
    LineString([(392, 190), (640, 196)]),
]
NEW_STREETS = [
    LineString([(70, 96), (384, 84)]),
    LineString([(40, 182), (380, 168)]),
    LineString([(392, 70), (600, 60)]),
    LineString([(392, 440), (610, 452)]),
]
POND = shapely.affinity.scale(Point(60, 36).buffer(22), 1.8, 1)
DISTRICTS = {
    ("高新区", "High-tech Zone"): box(0, 0, 768, 512),
    ("西北片区", "Northwest"): box(0, 0, 384, 256),
    ("东北片区", "Northeast"): box(384, 0, 768, 256),
    ("西南片区", "Southwest"): box(0, 256, 384, 512),
    ("东南片区", "Southeast"): box(384, 256, 768, 512),
}
LINES = {
    "生态保护红线": shapely.Polygon([(4, 4), (190, 4), (172, 60), (128, 112), (60, 134), (4, 126)]),
    "永久基本农田": shapely.Polygon([(520, 400), (760, 390), (760, 505), (530, 505)]),
    "城镇开发边界": shapely.Polygon([(2, 2), (550, 2), (570, 130), (740, 170), (740, 380), (640, 510), (2, 510)]),
}


def houses(streets: list[LineString], rng: np.random.Generator) -> list[tuple[shapely.Polygon, LineString]]:
    """Each house with its drive."""
    found = []
    for street in streets:
        start, end = np.array(street.coords)
        along = (end - start) / street.length
        across = np.array([-along[1], along[0]])
        for distance in np.arange(22, street.length - 18, 18.5):
            for side in (-1, 1):
                width, depth = rng.uniform(11.5, 14.5), rng.uniform(13, 18)
                kerb = start + along * distance
                x, y = kerb + across * side * (11 + depth / 2)
                outline = rotate(
                    box(x - width / 2, y - depth / 2, x + width / 2, y + depth / 2),
                    np.arctan2(*along[::-1]),
                    use_radians=True,
                )
                if rng.random() < 0.88:
                    found.append((outline, LineString([kerb + along * 3 + across * side * 4, (x, y) + along * 3])))
    return found


def _date(later: bool) -> Rgb:
    rng, canvas = np.random.default_rng(7), Canvas(WIDTH_M, HEIGHT_M, (104, 104, 76), seed=1)
    for column, row in np.ndindex(8, 6):
        crops = (
            rng.uniform(0.85, 1.15, 2)[int(later)]
            * np.array([(116, 108, 82), (92, 102, 68), (126, 116, 92)])[rng.integers(3)]
        )
        canvas.fill(rotate(box(96 * column + 2, 88 * row, 96 * column + 94, 88 * row + 85), -2), crops, 0.8, soft_m=0.6)
    canvas.fill(POND, (52, 68, 66), rough=0.2, soft_m=1)
    old, new = houses(OLD_STREETS, rng), houses(NEW_STREETS, rng)
    streets = OLD_STREETS + NEW_STREETS * later
    for street in streets:
        canvas.fill(street.buffer(36, cap_style="flat"), (98, 102, 72), 0.8, rough=1.6, soft_m=2)
    for road in streets + MAIN_ROADS:
        canvas.road(road, 10 if road in MAIN_ROADS else 7)
    roofs = ROOFS[rng.integers(len(ROOFS), size=len(old + new))]
    for number, (outline, drive) in enumerate(old + new * later):
        canvas.fill(drive.buffer(2.4, cap_style="flat"), (190, 184, 172), rough=0.4)
        if later and number in (6, 8, 10):  # pulled down
            canvas.fill(outline.buffer(2), (140, 126, 104), rough=2.5, soft_m=1)
        else:
            canvas.building(outline, roofs[number])
    if later:
        _hard_cases(canvas)
    kept_clear = shapely.union_all(
        [
            POND,
            *(road.buffer(9) for road in OLD_STREETS + NEW_STREETS + MAIN_ROADS),
            *(h.buffer(3) for h, _drive in old + new),
            box(420, 290, 640, 390),
        ]
    )
    places = np.vstack(
        [
            rng.uniform(0, (WIDTH_M, HEIGHT_M), (420, 2)),
            rng.normal((40, 70), 40, (160, 2)),
            rng.normal((700, 70), 42, (240, 2)),
        ]
    )
    for x, y in places[~shapely.intersects_xy(kept_clear, *places.T)]:
        canvas.tree(x, y, rng.uniform(2.5, 5), (52, 66, 42))
    return canvas.photograph((0.98, 1.02, 1.0) if later else (1.08, 1.03, 0.96))


def _hard_cases(canvas: Canvas) -> None:
    """A factory, and what a reviewer must think about: a bare slab, greenhouses, a shed, a house under trees."""
    canvas.fill(box(430, 290, 530, 372), (160, 156, 148), rough=0.6)
    canvas.building(box(444, 304, 512, 346), (206, 208, 210), 7, pitched=False)
    canvas.fill(box(250, 18, 266, 34), (186, 182, 172), rough=0.6)
    for row in range(3):
        canvas.building(box(560, 310 + 13 * row, 612, 318 + 13 * row), (158, 168, 164), 1, pitched=False)
    canvas.building(box(300, 22, 308, 31), (96, 100, 84), 2)
    canvas.building(box(212, 20, 225, 34), (78, 82, 70), 3)
    for x, y in ((212, 21), (225, 33)):
        canvas.tree(x, y, 5, (52, 66, 42))


def placed(shapes: list[shapely.Polygon]) -> gpd.GeoSeries:
    return gpd.GeoSeries([affine_transform(shape, [1, 0, 0, -1, LEFT, TOP]) for shape in shapes], crs=CRS)


def write_town(folder: Path) -> None:
    for later, date in enumerate(DATES):
        picture, transform = _date(bool(later)), rasterio.Affine(PIXEL_M, 0, LEFT + later * SHIFT_M, 0, -PIXEL_M, TOP)
        size = {"height": picture.shape[0], "width": picture.shape[1], "count": 3, "dtype": "uint8"}
        with rasterio.open(
            folder / f"synthetic_{date}.tif", "w", crs=CRS, transform=transform, tiled=True, compress="deflate", **size
        ) as file:
            file.write(picture.transpose(2, 0, 1))
    names = gpd.GeoDataFrame(list(DISTRICTS), columns=["name", "name_en"], geometry=placed(list(DISTRICTS.values())))
    names.to_crs(4326).to_file(folder / "districts.geojson")
    for name, zone in LINES.items():
        gpd.GeoDataFrame({"name": [name]}, geometry=placed([zone])).to_file(folder / f"{name}.gpkg")
