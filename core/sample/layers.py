"""The sample town's other layers, so that queries, maps and profiles can be tried on it. All are invented."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from shapely import LineString, box
from shapely.affinity import rotate

from core.sample.town import HEIGHT_M, MAIN_ROADS, NEW_STREETS, OLD_STREETS, WIDTH_M, houses, placed

STREET_NAMES = ("科技大道", "创新大道", "柳荫街", "槐树街", "东园路", "湖滨路", "新苑路", "晨光路", "稻香路")
PLACES = {
    "restaurant": (26, "餐馆", "Mo-Su 11:00-20:30"),
    "cafe": (10, "咖啡馆", "Mo-Sa 08:00-18:00"),
    "convenience": (12, "便利店", "24/7"),
    "pharmacy": (4, "药店", "Mo-Su 08:00-21:00"),
    "clinic": (3, "诊所", "Mo-Fr 08:00-17:00"),
    "school": (2, "学校", None),
    "bank": (3, "银行", "Mo-Fr 09:00-17:00"),
    "bar": (3, "酒吧", "Mo-Su 18:00-02:00"),
}
REMARKS = (
    "晚上九点以后就找不到吃饭的地方了",
    "夜里没有地方吃东西",
    "Nowhere to eat late at night.",
    "公交站很近，出行方便",
    "The bus stop is close and convenient.",
    "小区很安静，绿化也好",
    "Quiet streets and a lovely pond.",
    "附近餐馆很多，也好吃",
    "停车不太方便",
    "便利店很近，买东西方便",
)


def town_layers() -> dict[tuple[str, str], gpd.GeoDataFrame]:
    """By Chinese and English name."""
    rng, town, streets = (
        np.random.default_rng(7),
        box(0, 0, WIDTH_M, HEIGHT_M),
        [*MAIN_ROADS, *OLD_STREETS, *NEW_STREETS],
    )
    outlines = [outline for outline, _drive in houses(OLD_STREETS + NEW_STREETS, rng)]
    tracks = [LineString([(96 * n, -9), (96 * n, 521)]) for n in range(1, 8) if n != 4]
    tracks += [rotate(LineString([(-9, 88 * n), (777, 88 * n)]), -0.3) for n in (0.2, 5.6)]
    reaching = [shapely.affinity.scale(street, 1.06, 1.06) for street in streets]
    roads = {
        "name": [*STREET_NAMES, *[None] * len(tracks)],
        "class": ["primary", "secondary", *["residential"] * 7, *["track"] * len(tracks)],
    }
    kinds = [kind for kind, (count, *_rest) in PLACES.items() for _n in range(count)]
    along = np.array(streets, object)[rng.choice([0, 0, 1, 2, 2, 3, 4, 5, 6], len(kinds))]
    spots = shapely.line_interpolate_point(along, rng.beta(4, 3, len(kinds)), normalized=True)
    pois = {
        "name": [f"{n + 1}号{PLACES[kind][1]}" for n, kind in enumerate(kinds)],
        "amenity": kinds,
        "opening_hours": [PLACES[kind][2] for kind in kinds],
    }
    stops = [road.interpolate(share, normalized=True) for road in MAIN_ROADS for share in (0.15, 0.4, 0.8)]
    cells = [box(64 * x, 64 * y, 64 * x + 64, 64 * y + 64) for x, y in np.ndindex(12, 8)]
    homes = shapely.centroid(outlines)
    voices = homes[rng.integers(len(homes), size=160)]
    contents = {
        ("道路", "roads"): (shapely.intersection([*reaching, *tracks], town), roads),
        ("建筑", "buildings"): (outlines, {"层数": rng.integers(1, 7, len(outlines))}),
        ("兴趣点", "pois"): (shapely.points(shapely.get_coordinates(spots) + rng.normal(0, 9, (len(kinds), 2))), pois),
        ("公交站", "bus stops"): (stops, {"name": [f"{n + 1}号站" for n in range(len(stops))]}),
        ("人口网格", "population"): (
            cells,
            {"人口": [int(shapely.contains(cell, homes).sum() * rng.uniform(5, 9)) for cell in cells]},
        ),
        ("评论", "comments"): (voices, {"text": rng.choice(REMARKS, len(voices)), "date": "2026-09"}),
    }
    return {
        names: gpd.GeoDataFrame(pd.DataFrame(fields), geometry=placed(list(shapes))).to_crs(4326)
        for names, (shapes, fields) in contents.items()
    }
