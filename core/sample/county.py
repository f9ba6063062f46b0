"""The sample town's issued patches, land survey and approvals, with the fields of national practice. All are invented."""

import datetime as dt

import geopandas as gpd
import numpy as np
import shapely
from shapely import box
from shapely.affinity import rotate

from core.gis.layers import Role
from core.land.classes import land_classes
from core.sample.town import DATES, HEIGHT_M, MAIN_ROADS, OLD_STREETS, POND, WIDTH_M, placed

ISSUED = [
    box(84, 56, 160, 128),
    box(204, 52, 280, 124),
    box(54, 146, 130, 214),
    box(240, 138, 316, 206),
    box(406, 34, 480, 102),
    box(516, 28, 590, 96),
    box(428, 288, 532, 374),
    box(406, 410, 480, 478),
    box(520, 414, 600, 484),
    box(556, 306, 616, 348),
    box(660, 404, 716, 452),
    box(200, 456, 252, 496),
    box(112, 298, 180, 324),
]
"""The factory is the seventh. The next-to-last two hold no change, and the last has houses that were pulled down."""
EARLIER, THIRD_QUARTER = 4, "20260925"
"""The first four were issued a quarter before the rest."""
RECORDS: dict[int, dict[str, object]] = {
    1: {"finding": "illegal", "stage": "rectifying", "violation": "housing", "use": "住宅"},
    2: {"finding": "legal", "stage": "closed", "approval_number": "示例政土批〔2025〕11号"},
    4: {"finding": "illegal", "stage": "rectifying", "violation": "non_agricultural", "restored_mu": 1.5},
    5: {"finding": "legal", "class_after": "0701"},
}
"""What the sample's bureau has recorded, by the patch's serial number."""
BUILDING_LAND = {"11": box(196, 44, 288, 132), "12": box(398, 26, 490, 110), "13": box(420, 280, 484, 384)}
TEMPORARY = {"3": (box(46, 138, 138, 222), "2026-03-31"), "4": (box(398, 402, 488, 486), "2027-06-30")}
RECLAIMED = box(576, 0, 768, 150)
FIELD_CLASSES = ("0101", "0101", "0102", "0103", "0103", "0201", "0301")
VILLAGES = ("柳荫村", "湖滨村", "槐树村", "稻香村")


def sample_number(serial: int) -> str:
    return f"99010126{serial:04d}"


def county_layers() -> dict[tuple[str, Role], gpd.GeoDataFrame]:
    """By name and role."""
    before, after = (date.replace("-", "") for date in DATES)
    numbers = [sample_number(serial) for serial in range(1, len(ISSUED) + 1)]
    due = [dt.date.today() + dt.timedelta(-5 if place % 6 == 2 else 20) for place in range(len(ISSUED))]
    issued = {
        "JCBH": numbers,
        "PC": ["2026年第三批"] * EARLIER + ["2026年第四批"] * (len(ISSUED) - EARLIER),
        "TBLX": "20",
        "QSX": before,
        "HSX": [THIRD_QUARTER] * EARLIER + [after] * (len(ISSUED) - EARLIER),
        "HCQX": list(map(str, due)),
    }
    granted = {"PZWH": [f"示例政土批〔2025〕{number}号" for number in BUILDING_LAND], "PZRQ": "2025-04-18"}
    temporary = {
        "批准文号": [f"示例临〔2024〕{number}号" for number in TEMPORARY],
        "批准日期": "2024-04-01",
        "到期日期": [end for _shape, end in TEMPORARY.values()],
    }
    layers: dict[tuple[str, Role], gpd.GeoDataFrame] = {
        ("2025年度变更调查", "land-survey"): _survey([]),
        ("2026年度变更调查", "land-survey"): _survey([*((site, "0701") for site in ISSUED[:9]), (RECLAIMED, "0103")]),
        ("建设用地批准", "approval"): gpd.GeoDataFrame(granted, geometry=placed(list(BUILDING_LAND.values()))),
        ("临时用地", "approval"): gpd.GeoDataFrame(
            temporary, geometry=placed([shape for shape, _end in TEMPORARY.values()])
        ),
        ("下发图斑", "issued"): gpd.GeoDataFrame(issued, geometry=placed(ISSUED)),
    }
    return {key: frame.to_crs(4326) for key, frame in layers.items()}


def _survey(changes: list[tuple[shapely.Polygon, str]]) -> gpd.GeoDataFrame:
    """Return a survey. Roads, the old streets' homesteads, the pond and the changes are laid first, and fields fill the rest."""
    rng, free = np.random.default_rng(3), box(0, 0, WIDTH_M, HEIGHT_M)
    wanted = [
        *((road.buffer(6), "1003") for road in MAIN_ROADS),
        *((street.buffer(36, cap_style="flat"), "0702") for street in OLD_STREETS),
        (POND, "1104"),
        (box(552, 302, 620, 352), "1202"),
        *changes,
    ]
    fields = [box(96 * column, 88 * row, 96 * column + 96, 88 * row + 88) for column, row in np.ndindex(9, 7)]
    wanted += [(rotate(field, -0.5, (0, HEIGHT_M * 2)), str(rng.choice(FIELD_CLASSES))) for field in fields]
    parcels, codes = list[shapely.Polygon](), list[str]()
    for shape, code in [*wanted, (free, "1206")]:
        parts = [part for part in shapely.get_parts(shape.intersection(free)) if part.area > 0.01]
        parcels, codes, free = parcels + parts, codes + [code] * len(parts), free.difference(shape)
    villages = [VILLAGES[(point.x > WIDTH_M / 2) + 2 * (point.y > HEIGHT_M / 2)] for point in shapely.centroid(parcels)]
    table = {
        "DLBM": codes,
        "DLMC": [land_classes()[code].chinese for code in codes],
        "ZLDWMC": villages,
        "QSDWMC": villages,
        "KCXS": [0.0432 if code.startswith("01") else 0.0 for code in codes],
    }
    return gpd.GeoDataFrame(table, geometry=placed(parcels))
