"""From a layer as it was saved to valid geometry in EPSG:4326, with a note of all that was changed."""

from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS
from pyproj.exceptions import CRSError

from base.errors import NeedsAnswer, Refused
from base.i18n import Note, _, note
from core.gis.datum import to_wgs84
from core.gis.measure import Geometries, gauss_kruger
from core.gis.old_datums import APPROXIMATE, on_cgcs2000, on_old_datum
from core.gis.rings import closed_as_areas
from core.text import CONTROL_CHARACTERS, without_controls

MAX_VERTICES, MOST_ROWS = 50_000_000, 20


def cleaned(
    frame: gpd.GeoDataFrame,
    name: str,
    crs: str | None,
    datum: str | None,
    as_areas: bool,
    shift: str | None = APPROXIMATE,
) -> tuple[gpd.GeoDataFrame, list[Note]]:
    """Return the frame as valid geometry in EPSG:4326, and notes of what was changed.

    `crs` overrides the file's own. With `as_areas`, closed lines become polygons and nothing else is kept. `shift` is
    for a layer on an old datum, as `on_cgcs2000` takes it. The index stays, so that a later note can name a row.
    """
    rows, notes = frame.index, list(frame.attrs.pop("notes", []))
    if not (crs or datum) and "datum" in frame.attrs:
        datum = str(frame.attrs["datum"])
        notes.append(note("The file says that it is in {datum}, and was converted from that.", datum=datum.upper()))
    frame = _without_controls(frame)
    present = ~(frame.geometry.isna() | frame.geometry.is_empty)
    counts = [(int((~present).sum()), note("{count} rows with no usable position were left out."))]
    frame = frame[present]
    if frame.empty:
        raise Refused(_("{name} holds no geometry.", name=name))
    if frame.count_coordinates().sum() > MAX_VERTICES:
        raise Refused(_("{name} has over 50 million vertices. Split or simplify it.", name=name))
    frame = _referenced(frame.set_geometry(frame.force_2d()), name, crs, datum)
    if _north_first(frame):
        frame = frame.set_geometry(frame.geometry.transform(lambda points: points[:, ::-1]))
        notes.append(note("X was read as north and Y as east, as surveyors write them."))
    if on_old_datum(frame.crs):
        frame, shifted = on_cgcs2000(frame, name, shift)
        notes.append(shifted)
    elif shift not in (None, APPROXIMATE):
        raise Refused(
            _(
                "{name} is not on Beijing 1954 or Xian 1980, so it takes no --shift. If its CRS is wrong, give --crs.",
                name=name,
            )
        )
    if as_areas:
        whole, (frame, closing_notes) = frame.index, closed_as_areas(frame, _identities(frame))
        rows, notes = rows.difference(whole.difference(frame.index)), notes + closing_notes
    frame = frame.to_crs(4326)
    geometry = np.asarray(frame.geometry).copy()
    _check_degrees(geometry, name)
    if datum in ("gcj02", "bd09"):
        geometry = shapely.transform(geometry, lambda points: to_wgs84(points, datum))
    broken = ~shapely.is_valid(geometry)
    geometry[broken] = shapely.make_valid(geometry[broken], method="structure", keep_collapsed=not as_areas)
    kept = ~shapely.is_empty(geometry) & ((shapely.get_dimensions(geometry) == 2) | (not as_areas))
    if not kept.any():
        raise Refused(_("{name} has no polygon or closed line. Districts and control lines need an inside.", name=name))
    counts += [
        (int(broken.sum()), note("{count} invalid shapes were repaired.")),
        (int((~kept).sum()), note("{count} features that enclose no area were left out.")),
    ]
    notes += [note(remark["text"], count=count) for count, remark in counts if count]
    if as_areas and len(lost := rows.difference(frame.index[kept])):
        notes.append(note("The rows that were left out: {rows}.", rows=rows_text(lost)))
    return frame.set_geometry(geometry, crs=4326)[kept], notes


def _identities(frame: gpd.GeoDataFrame) -> "pd.Series[str]":
    """Rings that are named differently are different things, as a district and its city are, and no holes in each other."""
    texts = frame.select_dtypes("str").filter(regex=r"(?i)^(?!.*handle)").fillna("")
    return pd.Series(["\t".join(row) for row in texts.to_numpy()], frame.index)


def _without_controls(frame: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    frame = frame.rename(columns=lambda column: without_controls(str(column)))
    texts, pattern = frame.select_dtypes("str").items(), CONTROL_CHARACTERS.pattern
    return frame.assign(**{field: column.str.replace(pattern, "", regex=True) for field, column in texts})


def _north_first(frame: gpd.GeoDataFrame) -> bool:
    """Whether the coordinates lie on their projection's ground only with X as the northing."""
    if not (frame.crs.is_projected and (use := frame.crs.area_of_use)):
        return False
    x, y = frame.total_bounds.reshape(2, 2).mean(0)
    readings = gpd.GeoSeries(shapely.points([(x, y), (y, x)]), crs=frame.crs).to_crs(4326)
    return bool(readings.intersects(shapely.box(*use.bounds).buffer(2)).tolist() == [False, True])


def rows_text(index: Sequence[int]) -> str:
    """The first of a frame's rows, as a reader of the file counts them."""
    more = f" … ({len(index):,})" if len(index) > MOST_ROWS else ""
    return ", ".join(str(row + 1) for row in index[:MOST_ROWS]) + more


def known_crs(text: str) -> CRS:
    try:
        return CRS.from_user_input(text)
    except CRSError:
        raise Refused(_("{crs} is not a known CRS. Give a code such as EPSG:4547.", crs=text)) from None


def export_crs(text: str, bounds: Sequence[float]) -> CRS:
    """A code, or `cgcs2000` for the Gauss-Krüger zone that holds the box. One that is meant for other ground is refused."""
    if text.strip().lower() == "cgcs2000":
        return CRS.from_epsg(gauss_kruger(bounds) or 4490)
    crs = known_crs(text)
    use = crs.area_of_use if np.isfinite(bounds).all() else None
    if use and use.west < use.east and shapely.box(*use.bounds).distance(shapely.box(*bounds)) > 3:
        raise Refused(_("{crs} is meant for other ground. Give cgcs2000 for this ground's own zone.", crs=text))
    if not (crs.is_geographic or crs.is_projected):
        raise Refused(_("{crs} is not a known CRS. Give a code such as EPSG:4547.", crs=text))
    return crs


def _referenced(frame: gpd.GeoDataFrame, name: str, crs: str | None, datum: str | None) -> gpd.GeoDataFrame:
    if crs:
        return frame.set_crs(known_crs(crs), allow_override=True)
    x, y = frame.total_bounds.reshape(2, 2).mean(0)
    if frame.crs is None and datum:
        return frame.set_crs(4326)
    if frame.crs is None or frame.crs.is_engineering or (frame.crs.is_geographic and max(abs(x), abs(y)) > 360):
        raise NeedsAnswer(
            _("{name} does not say what CRS it is in. Give it with --crs. {guess}", name=name, guess=likely_crs(x, y))
        )
    if frame.crs.is_projected and x > 1.3e7 and "zone" not in frame.crs.name.lower() and "Gauss" in frame.crs.name:
        raise NeedsAnswer(_("The coordinates of {name} do not fit its CRS.", name=name) + " " + likely_crs(x, y))
    return frame


def likely_crs(x: float, y: float) -> str:
    if abs(x) <= 180 and abs(y) <= 180:
        return _("The coordinates look like degrees: EPSG:4326, or EPSG:4490 for CGCS2000.")
    if (y > 1.3e7 > x > 1e6) or (1.3e7 > x > 1e6 > y):
        return _("X and Y look swapped, as surveyors write them, and will be read so.") + " " + likely_crs(y, x)
    zone = int(x // 1e6)
    if 13 <= zone <= 45 and not (zone < 16 and abs(x % 1e6 - 5e5) > 3.4e5):
        code = 4513 + zone - 25 if zone >= 25 else 4491 + zone - 13
        return _(
            "The eastings start with Gauss-Krüger zone {zone}: on CGCS2000 that is EPSG:{code}.", zone=zone, code=code
        )
    if x < 1e6:
        return _(
            "They look like Gauss-Krüger or UTM metres. On CGCS2000, EPSG:4547 has the central meridian 114°E, and each 3° east adds 1."
        )
    return _("They may be Web Mercator metres: EPSG:3857.")


def _check_degrees(geometry: Geometries, name: str) -> None:
    west, south, east, north = shapely.total_bounds(geometry)
    if max(-south, north) > 90 >= max(-west, east):
        raise NeedsAnswer(_("In {name}, longitude and latitude look swapped. Exchange the two columns.", name=name))
    if not (np.abs([west, south, east, north]) <= [180, 90, 180, 90]).all():
        raise Refused(_("The coordinates of {name} do not fit its CRS.", name=name))
