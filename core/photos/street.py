"""A folder of street photos as a layer of signs, each with its place, date and picture."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
from PIL import Image, ImageOps

from base.errors import Refused
from base.i18n import Note, _, listed, note
from base.progress import Progress, quiet
from core.gis.cleaning import cleaned
from core.gis.measure import crs_around
from core.photos.kept import photo_path
from core.photos.signs import Sign, signs_among
from core.photos.stamps import PHOTO_SUFFIXES, UNREADABLE, opened, printed, tagged
from models.lettering import read_lines

MOST_PHOTOS, MOST_BYTES, SAME_SIGN_M, PICTURE_PX = 2000, 50 * 2**20, 50, 480
FIELDS = ("sign", "trade", "date", "score", "photo", "picture")
"""A layer of points that has these fields is one of signs."""


@dataclass
class Signs:
    frame: gpd.GeoDataFrame
    notes: list[Note]
    pictures: dict[str, bytes] = field(default_factory=dict)
    """By the path that each is to have in the workspace."""


def photos_in(paths: Sequence[Path]) -> list[Path]:
    for path in (path for path in paths if not path.exists()):
        raise Refused(_("{path} is not there. Check the path, or put the file back.", path=path))
    files = [file for path in paths for file in (sorted(path.rglob("[!.]*")) if path.is_dir() else [path])]
    return [file for file in files if file.suffix.lower() in PHOTO_SUFFIXES and file.is_file()]


def is_street_photo(path: Path) -> bool:
    """Return whether it is, or holds, a HEIC photo, or one with a position in its tags and no world file."""
    for file in photos_in([path])[:20] if path.exists() else []:
        if not any(file.with_suffix(suffix).exists() for suffix in (".jgw", ".pgw", ".wld")):
            with suppress(*UNREADABLE), Image.open(file) as picture:
                if picture.format == "HEIF" or (picture.format != "PNG" and tagged(picture).place):
                    return True
    return False


def read_signs(paths: Sequence[Path], datum: str | None = None, progress: Progress = quiet) -> Signs:
    if not 0 < len(files := photos_in(paths)) <= MOST_PHOTOS:
        raise Refused(_("Give from 1 to {most:,} JPEG, HEIC or PNG photos at a time.", most=MOST_PHOTOS))
    rows, pictures, unreadable, unplaced = list[dict[str, Any]](), {}, [], []
    for done, file in enumerate(files):
        progress(done / len(files), _("Reading signs"))
        try:
            if file.stat().st_size > MOST_BYTES:
                raise OSError(file.name)
            tags = tagged(photo := opened(file.read_bytes()))
            lines = read_lines(upright := ImageOps.exif_transpose(photo))
        except UNREADABLE:
            unreadable.append(file.name)
            continue
        if not (stamp := tags.completed(printed(lines))).place:
            unplaced.append(file.name)
            continue
        for sign in signs_among(lines):
            picture = _cut_out(upright, sign)
            pictures[name := photo_path(picture)] = picture
            values = (
                sign.line.text,
                sign.trade,
                stamp.day and str(stamp.day),
                round(sign.line.score, 2),
                file.name,
                name,
            )
            rows.append(dict(zip(FIELDS, values, strict=True)) | {"geometry": stamp.point})
    left_out = [
        (unreadable, note("Photos that are damaged or over 50 MB were left out ({count:,}): {known}.")),
        (unplaced, note("Photos with no position in their tags or watermark were left out ({count:,}): {known}.")),
    ]
    notes = [note(remark["text"], count=len(names), known=listed(names[:10])) for names, remark in left_out if names]
    if not rows:
        raise Refused(
            _(
                "No sign was read. Photos: {count:,}, of which {unplaced:,} have no position and {unreadable:,} are damaged.",
                count=len(files),
                unplaced=len(unplaced),
                unreadable=len(unreadable),
            )
        )
    frame = _once_each(cleaned(gpd.GeoDataFrame(rows, crs=4326), files[0].parent.name, None, datum, False)[0])
    read = note(
        "Signs read from {photos:,} photos: {count:,}. Each stands where its photo was taken.",
        photos=len(files) - len(unreadable) - len(unplaced),
        count=len(frame),
    )
    return Signs(frame, [read, *notes], {name: pictures[name] for name in frame.picture})


def _cut_out(photo: Image.Image, sign: Sign) -> bytes:
    """The sign with what is around it."""
    (left, top, right, bottom), (width, height) = sign.line.box, photo.size
    rim = 2 * sign.line.letter_size * height
    box = max(left * width - rim, 0), max(top * height - rim / 2, 0)
    part = photo.crop((*box, min(right * width + rim, width), min(bottom * height + rim, height))).convert("RGB")
    part.thumbnail((PICTURE_PX, PICTURE_PX))
    part.save(saved := io.BytesIO(), "JPEG")
    return saved.getvalue()


def _once_each(frame: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """A sign that several photos show, whole or cut by their edge, is kept where it was read best."""
    frame = frame.iloc[
        pd.DataFrame({"size": -frame.sign.str.len(), "doubt": -frame.score}).to_records(False).argsort(kind="stable")
    ]
    flat, names = frame.to_crs(crs_around(frame.geometry.to_numpy())), frame.sign.str.casefold().tolist()
    later, better = flat.sindex.query(flat.geometry, predicate="dwithin", distance=SAME_SIGN_M)
    repeated = {
        place for place, other in zip(later, better, strict=True) if other < place and names[place] in names[other]
    }
    return (
        frame.iloc[[place for place in range(len(frame)) if place not in repeated]].sort_index().reset_index(drop=True)
    )
