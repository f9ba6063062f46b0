"""The boundary text format of land surveying (勘测定界 TXT): a header, and then each plot's line and its corners.

A corner's row is its name, its ring, its northing and its easting.
"""

import datetime as dt
import re
import unicodedata
from collections import defaultdict
from pathlib import Path

import geopandas as gpd
import pandas as pd
import shapely
from pyproj import CRS

from base.errors import NeedsAnswer, Refused
from base.i18n import _
from core.gis.measure import area_m2, gauss_kruger
from core.gis.sheets import MAX_BYTES

HEADER, PLOTS = "[属性描述]", "[地块坐标]"
FIELDS = ("界址点数", "地块面积", "地块编号", "地块名称", "记录图形属性", "图幅号", "地块用途", "地类编码")
FIRST_ZONES = {"2000": (4513, 4491), "80": (2349, 2327), "54": (2401, 21413)}
"""For each datum, the EPSG code of its first 3° zone (25) and of its first 6° zone (13), with the zone's prefix."""


def is_boundary_text(path: Path) -> bool:
    if path.suffix.lower() != ".txt" or not path.is_file():
        return False
    with path.open("rb") as file:
        top = file.read(8192)
    return any(mark[1:-1].encode(code) in top for mark in (HEADER, PLOTS) for code in ("gbk", "utf-8", "utf-16-le"))


def read_boundary_text(path: Path, encoding: str | None) -> gpd.GeoDataFrame:
    """The format's own encoding is GBK. The frame has no CRS where the header does not settle one."""
    header, plots, rings = dict[str, str](), list[list[str]](), list[dict[str, list[tuple[float, float]]]]()
    for number, line in enumerate(_lines(path, encoding), 1):
        cells = [cell.strip() for cell in re.split("[,;\t]", line.strip())]
        if not any(cells) or line.lstrip().startswith(("[", "【")):
            continue
        if "=" in line and not plots:
            name, value = line.split("=", 1)
            header[name.strip()] = value.strip(" ,;\t")
        elif "@" in cells:
            plots.append((cells[: cells.index("@")] + [""] * len(FIELDS))[: len(FIELDS)])
            rings.append(defaultdict(list))
        elif plots:
            rings[-1][cells[min(1, len(cells) - 1)]].append(_corner(cells, path, number))
    if not plots:
        raise Refused(_("{name} holds no geometry.", name=path.name))
    table = pd.DataFrame(plots, columns=FIELDS)
    shapes = [_plot(plot_rings, row, path) for plot_rings, row in zip(rings, plots, strict=True)]
    crs, prefix = _crs(header, shapely.total_bounds(shapes)[0])
    shapes = shapely.transform(shapes, lambda points: points + [prefix, 0])
    table["地块面积"] = pd.to_numeric(table["地块面积"], errors="coerce")
    return gpd.GeoDataFrame(table.drop(columns=["界址点数", "记录图形属性"]), geometry=shapes, crs=crs)


def _lines(path: Path, encoding: str | None) -> list[str]:
    if path.stat().st_size > MAX_BYTES:
        raise Refused(_("{name} is larger than {size} MB.", name=path.name, size=MAX_BYTES // 2**20))
    try:
        text = path.read_bytes().decode(encoding or "gb18030")
    except (UnicodeError, LookupError):
        text = ""
    if HEADER[1:-1] not in text and PLOTS[1:-1] not in text:
        raise NeedsAnswer(
            _(
                "{name} is not in the encoding {encoding}. Notepad saves UTF-8 (--encoding utf-8), and its Unicode is UTF-16.",
                name=path.name,
                encoding=encoding or "GBK",
            )
        )
    return unicodedata.normalize("NFKC", text.removeprefix("\ufeff")).splitlines()


def _corner(cells: list[str], path: Path, number: int) -> tuple[float, float]:
    """East and north. Some programs write the easting first, which its size gives away."""
    try:
        north, east = map(float, [cell for cell in cells[2:] if cell][:2])
        if not (0 < north < 1e8 and 0 < east < 1e8):
            raise ValueError
    except ValueError:
        raise Refused(
            _("Line {row} of {name} is no corner: it needs a name, a ring, X and Y.", row=number, name=path.name)
        ) from None
    return (east, north) if 1e6 < north < 1e7 else (north, east)


def _plot(rings: dict[str, list[tuple[float, float]]], row: list[str], path: Path) -> shapely.Geometry:
    """Return the points, lines or polygon that the plot's line says it is. A ring inside a ring is a hole.

    Programs count a ring's closing corner or leave it out, so both are allowed.
    """
    least = 1 if re.search("(?i)点|point", row[4]) else 2 if re.search("(?i)线|line", row[4]) else 3
    listed, distinct = sum(map(len, rings.values())), sum(len(set(ring)) for ring in rings.values())
    too_few = row[0].isdigit() and listed < int(row[0]) and distinct + len(rings) < int(row[0])
    if too_few or not rings or any(len(set(ring)) < least for ring in rings.values()):
        text = _(
            "The plot {plot} of {name} has too few corners. The file may be cut short.",
            plot=row[3] or row[2],
            name=path.name,
        )
        raise Refused(text)
    if least == 1:
        return shapely.union_all(shapely.points([corner for ring in rings.values() for corner in ring]))
    if least == 2:
        return shapely.line_merge(shapely.MultiLineString(list(rings.values())))
    plot = shapely.Polygon()
    for ring in rings.values():
        plot = plot.symmetric_difference(shapely.make_valid(shapely.Polygon(ring), method="structure"))
    return plot


def _crs(header: dict[str, str], west: float) -> tuple[int | None, float]:
    """The EPSG code, and what eastings without their zone's number lack."""
    datum = next((key for key in FIRST_ZONES if key in header.get("坐标系", "")), None)
    stated = re.match(r"\d+", header.get("带号", ""))
    zone = int(west // 1e6) or (int(stated[0]) if stated else 0)
    if datum is None or not 13 <= zone <= 45 or zone == 24 or (stated and int(stated[0]) != zone):
        return None, 0
    three, six = FIRST_ZONES[datum]
    return three + zone - 25 if zone >= 25 else six + zone - 13, 0 if west > 1e6 else zone * 1e6


def boundary_text(frame: gpd.GeoDataFrame, names: "pd.Series[str]", crs: CRS | None) -> bytes:
    """Of polygons in EPSG:4326, in their own CGCS2000 zone unless `crs` names another. Outer rings run clockwise."""
    code = (crs.to_epsg() or 0) if crs else gauss_kruger(frame.total_bounds)
    code -= 21 if 4534 <= code <= 4554 else 11 if 4502 <= code <= 4512 else 0  # the same zone, with its prefix
    if not (4513 <= code <= 4533 or 4491 <= code <= 4501):
        raise Refused(_("The boundary text format needs a CGCS2000 Gauss-Krüger zone, such as EPSG:4526."))
    if not frame.geom_type.str.contains("Polygon").all():
        raise Refused(_("The boundary text format holds only polygons."))
    degrees, zone = (3, code - 4513 + 25) if code >= 4513 else (6, code - 4491 + 13)
    lines = [HEADER, "格式版本号=1.01", "数据产生单位=", f"数据产生日期={dt.date.today()}", "坐标系=2000国家大地坐标系"]
    lines += [
        f"几度分带={degrees}",
        "投影类型=高斯克吕格",
        "计量单位=米",
        f"带号={zone}",
        "精度=0.001",
        "转换参数=,,,,,,",
        PLOTS,
    ]
    hectares = area_m2(frame.geometry.array) / 1e4
    for place, (name, shape, size) in enumerate(zip(names, frame.to_crs(code).geometry, hectares, strict=True), 1):
        rows = [f"J{corner},{ring},{north:.3f},{east:.3f}" for corner, ring, east, north in corners(shape)]
        name = re.sub(r"[\s,，;；@=]+", " ", str(name))
        lines += [f"{len(rows)},{size:.4f},{place},{name},面,,,,@", *rows]
    return "\r\n".join([*lines, ""]).encode("gb18030")


def corners(shape: shapely.Geometry) -> list[tuple[int, int, float, float]]:
    """Number, ring, east and north. Each ring starts at its north-west corner and ends on it again."""
    found, first = [], 1
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(shape, exterior_cw=True)))
    for ring, outline in enumerate(rings, 1):
        points = list(outline.coords)[:-1]
        start = min(range(len(points)), key=lambda place: points[place][0] - points[place][1])
        for step in range(len(points) + 1):
            east, north = points[(start + step) % len(points)]
            found.append((first + step % len(points), ring, east, north))
        first += len(points)
    return found
