"""Working out how to read a delivery: where it lies, which band is which, and what its values mean."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import rasterio
import shapely
from affine import Affine
from numpy.typing import NDArray
from pyproj import CRS
from pyproj.exceptions import CRSError
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.transform import from_gcps
from rasterio.windows import Window

from base.errors import NeedsAnswer, Refused
from base.i18n import Note, _, note
from core.gis.measure import WGS84, area_m2, reproject
from core.gis.old_datums import on_old_datum
from core.imagery.corrections import corrected_transform
from core.imagery.source import LOCAL_CRS, Imagery, Sheet, opened, uncorrected_place

MAX_PIXELS = 10**11
SAMPLE_PX, STALE_SHARE = 128, 0.15
"""Overviews that lie further from the picture than this share of its contrast are of another picture."""
OnTop = Literal["first", "last"]
TYPICAL_RANGE = 21, 190
"""Where the 1st and 99th percentiles of a band lie in the training pictures, at the median."""

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)  # it becomes a question to the user


@dataclass(frozen=True)
class Hints:
    """What the user knows and the file may not say."""

    crs: str | None = None
    pixel_m: float | None = None
    bands: tuple[int, ...] | None = None
    mask: Path | None = None
    likely_crs: str | None = None
    """Unlike `crs`, it counts only for a file that states none."""
    on_top: OnTop | None = None
    """Which of two sheets shows where they overlap, by their dates and names."""


def describe(paths: Sequence[Path], hints: Hints) -> tuple[Imagery, list[Note]]:
    if hints.pixel_m is not None and not 0.01 <= hints.pixel_m <= 100:
        raise Refused(_("The pixel size must be from 0.01 to 100 metres."))
    sheets, samples, notes = [], [], []
    for path in paths:
        sheet, sample, sheet_notes = _sheet(path, hints)
        sheets.append(sheet)
        samples.append(sample[:, :: len(paths)])
        notes += [remark for remark in sheet_notes if remark not in notes]
    if len({sample.dtype for sample in samples}) > 1:
        raise Refused(_("These sheets differ in bit depth, so they cannot be one scene."))
    if len(sheets) > 1 and any(sheet.crs == LOCAL_CRS for sheet in sheets):
        raise Refused(_("Sheets with no georeference cannot be joined into one scene."))
    if len(sheets) > 1 and all(sheet.bands == (1, 1, 1) and sheet.corners == sheets[0].corners for sheet in sheets):
        raise NeedsAnswer(
            _("These files of one band each cover the same ground. End their names in _red, _green and _blue.")
        )
    values = np.hstack(samples)
    if not values.size and all(_empty(sheet) for sheet in sheets):
        raise Refused(_("{name} holds nothing but no-data.", name=paths[0].name))
    mask = _mask(hints.mask, sheets[0]) if hints.mask else None
    return Imagery(sheets=sheets, stretch=_stretch(values), mask=mask), notes


def _sheet(path: Path, hints: Hints) -> tuple[Sheet, NDArray[Any], list[Note]]:
    dataset, lock = opened(str(path.resolve()))
    if dataset.width * dataset.height > MAX_PIXELS:
        raise Refused(_("{name} has over 100 billion pixels. Deliver it as sheets.", name=path.name))
    with lock:
        try:
            chips = [dataset.read(window=window) for window in _sample_windows(dataset)]
        except RasterioError:
            raise Refused(_("{name} is damaged or cut short. Copy it again.", name=path.name)) from None
        values = np.hstack([chip.reshape(dataset.count, -1) for chip in chips])
        validity = _validity(dataset, values)
        bands, notes = _bands(dataset, validity, hints)
        place = _place(dataset, path, hints)
    if not (pyramids := _pyramids_fit(path, chips)):
        notes.append(note("The pyramids of {name} show another picture, and are not used.", name=path.name))
    if corrected_transform(path):
        notes.append(note("The correction that ArcGIS saved beside {name} was applied.", name=path.name))
    if on_old_datum(CRS(place["crs"])):
        notes.append(
            note("The imagery is on Beijing 1954 or Xian 1980. The datum shift is approximate, and may be 100 m out.")
        )
    if hints.crs and dataset.crs and not CRS(place["crs"]).equals(dataset.crs, ignore_axis_order=True):
        notes.append(
            note("The file's own CRS, {own}, was replaced by {given}.", own=CRS(dataset.crs).name, given=hints.crs)
        )
    rgb = values[np.array(bands) - 1]
    seen = np.isfinite(rgb).all(0) & rgb.any(0) & ~(rgb == dataset.nodata).all(0)
    if isinstance(validity, int):
        seen &= values[validity - 1] > 0
    top = np.iinfo(rgb.dtype).max if rgb.dtype.kind in "iu" else 1
    edges = [edge for chip in chips for edge in _outer_edges(chip[np.array(bands) - 1])]
    white = bool(max((edge >= top * 0.98).all(0).mean() for edge in edges) > 0.9)
    sheet = Sheet(
        path=str(path.resolve()), bands=bands, validity=validity, white_collar=white, pyramids=pyramids, **place
    )
    return sheet, rgb[:, seen & ~(rgb == top).all(0)] if white else rgb[:, seen], notes


def _sample_windows(dataset: rasterio.DatasetReader) -> list[Window]:
    """Up to 5 x 5 chips, from edge to edge."""
    columns, rows = (
        np.unique(np.linspace(0, max(size - SAMPLE_PX, 0), min(5, -(-size // SAMPLE_PX))).astype(int))
        for size in (dataset.width, dataset.height)
    )
    return [Window(column, row, SAMPLE_PX, SAMPLE_PX) for row in rows for column in columns]


def _pyramids_fit(path: Path, chips: Sequence[NDArray[Any]]) -> bool:
    """Return whether the file's overviews, if it has any, show what the sampled chips do."""
    dataset, lock = opened(str(path.resolve()))
    if not dataset.overviews(1) or min(dataset.shape) < SAMPLE_PX:
        return True
    with lock:
        try:
            coarse = [
                dataset.read(1, window=window, out_shape=(8, 8), resampling=Resampling.average)
                for window in _sample_windows(dataset)
            ]
        except RasterioError:
            return False
    fine = np.array([chip[0] for chip in chips], float).reshape(-1, 8, SAMPLE_PX // 8, 8, SAMPLE_PX // 8)
    gaps = np.abs(fine.mean((2, 4)) - coarse)
    # Overviews by the nearest pixel stray as far as the pixels of a block do.
    return not (gaps > 3 * fine.std((2, 4)) + STALE_SHARE * fine.std()).mean() > 0.01


def _outer_edges(chip: NDArray[Any]) -> list[NDArray[Any]]:
    return [chip[:, 0], chip[:, -1], chip[:, :, 0], chip[:, :, -1]]


def _empty(sheet: Sheet) -> bool:
    """Whether a coarse look at the whole file finds nothing either; the chips may have missed a narrow strip."""
    dataset, lock = opened(sheet.path)
    with lock:
        return not dataset.read(sheet.bands[0], out_shape=(512, 512), masked=True).filled(0).any()


def _validity(dataset: rasterio.DatasetReader, values: NDArray[Any]) -> Literal["nodata", "mask"] | int | None:
    # Near infrared is often tagged as alpha. A true alpha band is nearly all clear or opaque.
    last = values[-1]
    binary = dataset.count in (2, 4, 5) and ((last == 0) | (last == last.max())).mean() > 0.95
    if binary and (dataset.colorinterp[-1] == ColorInterp.alpha or last.max() in (255, 65535)):
        return int(dataset.count)
    if dataset.nodata is not None:
        return "nodata"
    return "mask" if dataset.mask_flag_enums[0] == [MaskFlags.per_dataset] else None


def _bands(dataset: rasterio.DatasetReader, validity: object, hints: Hints) -> tuple[tuple[int, ...], list[Note]]:
    if hints.bands:
        if len(hints.bands) != 3 or not all(1 <= band <= dataset.count for band in hints.bands):
            raise Refused(_("Give three band numbers from 1 to {count}: red, green, blue.", count=dataset.count))
        return hints.bands, []
    if dataset.colorinterp[0] == ColorInterp.palette:
        raise Refused(_("{name} is a palette picture. Export it as RGB.", name=Path(dataset.name).name))
    if dataset.count < 3:
        return (1, 1, 1), [note("The imagery has one band. The models were trained on colour, and will miss more.")]
    for names in ([(text or "").lower() for text in dataset.descriptions], [c.name for c in dataset.colorinterp]):
        if {"red", "green", "blue"} <= set(names):
            return tuple(names.index(colour) + 1 for colour in ("red", "green", "blue")), []
    if dataset.count > 3 and validity != 4 and dataset.dtypes[0] != "uint8":
        return (3, 2, 1), [
            note("The bands are not named, and were read blue first. If colours look wrong, set the bands.")
        ]
    return (1, 2, 3), []


def states_crs(path: Path) -> bool:
    dataset = opened(str(path.resolve()))[0]
    return bool(dataset.crs or dataset.gcps[1] or dataset.rpcs) or path.with_suffix(".prj").exists()


def _place(dataset: rasterio.DatasetReader, path: Path, hints: Hints) -> dict[str, Any]:
    points, points_crs = dataset.gcps
    corrected = corrected_transform(path)
    by_points = not corrected and dataset.transform.is_identity and len(points) >= 3
    transform = corrected or (from_gcps(points) if by_points else dataset.transform)
    beside = path.with_suffix(".prj")
    stated = (points_crs if by_points else dataset.crs or points_crs) or (
        beside.read_text("latin-1") if beside.exists() else None
    )
    if corrected and not stated:  # GDAL drops the picture's own CRS when it finds links
        stated = uncorrected_place(str(path.resolve()))[1]
    try:
        crs = CRS.from_user_input(known) if (known := hints.crs or stated or hints.likely_crs) else None
    except CRSError:
        raise Refused(
            _("{crs} is not a known CRS. Give a code such as EPSG:4547.", crs=hints.crs or beside.name)
        ) from None
    if crs and not (crs.is_engineering or transform.is_identity):
        text = crs.to_wkt()
    elif hints.pixel_m:
        text, transform, by_points = LOCAL_CRS, Affine.scale(hints.pixel_m, -hints.pixel_m), False
    elif transform.is_identity:
        raise NeedsAnswer(
            _("{name} has no georeference. Give its pixel size in metres (--pixel-size).", name=path.name)
        )
    else:
        raise NeedsAnswer(
            _(
                "{name} has coordinates but no CRS. Give the CRS (--crs), or its pixel size (--pixel-size) to work in local metres.",
                name=path.name,
            )
        )
    frame = shapely.segmentize(shapely.box(0, 0, dataset.width, dataset.height), max(dataset.shape) / 4)
    outline = reproject(shapely.affinity.affine_transform(frame, transform.to_shapely()), text, WGS84)
    corners = shapely.get_coordinates(outline)
    if not (np.abs(corners) <= [180, 90]).all():
        raise Refused(_("The coordinates of {name} do not fit its CRS.", name=path.name))
    pixel_m = round(float(area_m2(outline) / frame.area) ** 0.5, 3)
    return {
        "crs": text,
        "transform": transform[:6],
        "crs_given": bool(hints.crs),
        "control_points": by_points,
        "corners": corners.tolist(),
        "pixel_m": pixel_m,
    }


def _mask(path: Path, first: Sheet) -> Sheet:
    dataset, _lock = opened(str(path.resolve()))
    fields = {"path": str(path.resolve()), "bands": (1,), "validity": None, "white_collar": False}
    if dataset.crs is None and dataset.shape == opened(first.path)[0].shape:
        return first.model_copy(update=fields | {"control_points": False})
    return Sheet.model_validate(
        fields | _place(dataset, path, Hints(first.crs if first.crs_given else None, likely_crs=first.crs))
    )


def _stretch(values: NDArray[Any]) -> list[tuple[float, float]] | None:
    """Limits that give deeper imagery the look of the 8-bit pictures that the models know."""
    if values.dtype == np.uint8 or not values.size:
        return None
    low, high = np.percentile(values, [1, 99], axis=1)
    for white in (1, 255, 65535):  # already stretched for display, and only stored in a deeper type
        if 0.35 * white < high.max() and values.max() <= white:
            return [(0, white)] * 3
    per_level = np.maximum(high - low, 1e-9) / (TYPICAL_RANGE[1] - TYPICAL_RANGE[0])
    black = low - TYPICAL_RANGE[0] * per_level
    return list(zip(black.tolist(), (black + 255 * per_level).tolist(), strict=True))
