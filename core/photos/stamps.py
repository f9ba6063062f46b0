"""When and where a photo was taken: by its EXIF tags, or else by what a watermark camera printed on it."""

import datetime as dt
import io
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import shapely
from pi_heif import register_heif_opener
from PIL import ExifTags, Image, ImageOps
from pydantic import BaseModel

from models.lettering import Line, read_lines

PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".heic", ".heif"}
UNREADABLE = (OSError, EOFError, ValueError, SyntaxError, Image.DecompressionBombError)
SURE = 0.85
"""A misread digit moves a photo by kilometres, so a doubtful line gives no position."""
DAY = re.compile(r"(?<!\d)(20\d\d) ?[-/.年:] ?([01]?\d) ?[-/.月:] ?([0-3]\d|\d(?!\d))")
HOUR = re.compile(r"(?<![\d:])([01]?\d|2[0-3]):([0-5]\d)(?::[0-5]\d)?(?![\d:])")
ANGLE = re.compile(
    r"(?P<name>经纬度|[东西]经|[南北]纬|经度|纬度|lon\w*|lng|lat\w*)?[:\s]*(?P<before>(?<![a-z\d°\"'])[NSEW])?\s?(?P<minus>-)?(?<![\d.])"
    r"(?:(?P<degrees>\d{1,3})°\s?(?P<minutes>\d\d?)'\s?(?P<seconds>\d\d?(?:\.\d+)?)['\"]*|(?P<decimal>\d{1,3}\.\d{4,})°?)"
    r"(?P<after>\s?[NSEW](?![a-z]|\s?\d+[.°])|[NSEW](?![a-z]))?",
    re.IGNORECASE,
)
EAST, NORTH = re.compile("[东西]经|^经度|lon|lng|^[ew]$", re.I), re.compile("[南北]纬|^纬度|lat|^[ns]$", re.I)

register_heif_opener()


class Stamp(BaseModel, frozen=True):
    day: dt.date | None = None
    hour: dt.time | None = None
    place: tuple[float, float] | None = None
    """Longitude and latitude, in whatever datum the camera used."""

    @property
    def point(self) -> shapely.Point | None:
        return shapely.Point(self.place) if self.place else None

    @property
    def text(self) -> str:
        parts = [self.day, self.hour and f"{self.hour:%H:%M}", self.place and "{:.5f}, {:.5f}".format(*self.place)]
        return " ".join(str(part) for part in parts if part)

    def completed(self, other: "Stamp") -> "Stamp":
        timed = self if self.day else other
        return Stamp(day=timed.day, hour=timed.hour, place=self.place or other.place)


def opened(photo: bytes) -> Image.Image:
    """Return a JPEG, PNG or HEIC picture, of a JPEG with several frames the first. Raises one of UNREADABLE."""
    return Image.open(io.BytesIO(photo), formats=["JPEG", "PNG", "HEIF"])


@lru_cache(maxsize=16)
def stamp_of(photo: bytes) -> Stamp:
    tags = tagged(picture := opened(photo))
    return tags if tags.place and tags.day else tags.completed(printed(read_lines(ImageOps.exif_transpose(picture))))


def tagged(picture: Image.Image) -> Stamp:
    """By its EXIF tags. A camera with no fix writes zeros."""
    exif, gps = picture.getexif(), ExifTags.GPS
    tags, taken = (
        exif.get_ifd(ExifTags.IFD.GPSInfo),
        exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal),
    )
    axes = ((gps.GPSLongitude, gps.GPSLongitudeRef, "W"), (gps.GPSLatitude, gps.GPSLatitudeRef, "S"))
    if not all(isinstance(tags.get(tag), tuple) for tag, _side, _negative in axes):
        return _stamp(str(taken), None)
    lon, lat = (
        sum(float(part) / 60**place for place, part in enumerate(tags[tag])) * (-1 if tags.get(side) == negative else 1)
        for tag, side, negative in axes
    )
    return _stamp(str(taken), (lon, lat))


def printed(lines: Sequence[Line]) -> Stamp:
    """Of two angles that are not labelled, the one over 90° is the longitude."""
    text = "\n".join(_plain(line.text) for line in lines if line.score >= SURE)
    angles = list(ANGLE.finditer(text))
    if len(angles) != 2:
        return _stamp(text, None)
    (first, first_side), (second, other) = map(_angle, angles)
    if "north" in (first_side,) or other == "east" or (not (first_side or other) and abs(second) > 90):
        return _stamp(text, (second, first) if first_side != other or not first_side else None)
    return _stamp(text, (first, second) if first_side or other or abs(first) > 90 else None)


def is_stamp(line: Line) -> bool:
    return any(pattern.search(_plain(line.text)) for pattern in (DAY, HOUR, ANGLE))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text.translate(str.maketrans("′’″”º", "''\"\"°")))


def _angle(match: re.Match[str]) -> tuple[float, str]:
    """Its value, and `east`, `north` or nothing."""
    labels = [(match[part] or "").strip() for part in ("name", "before", "after")]
    parts = [match["decimal"]] if match["decimal"] else [match[part] for part in ("degrees", "minutes", "seconds")]
    value = sum(float(part) / 60**place for place, part in enumerate(parts))
    negative = match["minus"] or any(label.upper() in ("W", "S", "西经", "南纬") for label in labels)
    axis = "east" if any(map(EAST.search, labels)) else "north" if any(map(NORTH.search, labels)) else ""
    return -value if negative else value, axis


def _stamp(text: str, place: tuple[float, float] | None) -> Stamp:
    """A date on a poster comes with no hour of the day, and a camera's always does."""
    place = place if place and abs(place[0]) <= 180 and 0 < abs(place[1]) <= 90 else None
    days, hours = DAY.findall(text), HOUR.findall(DAY.sub(" ", text))
    with suppress(ValueError):
        if len(set(days)) == 1 and (hours or place):
            hour = dt.time(*map(int, hours[0])) if len(hours) == 1 else None  # type: ignore[arg-type]
            return Stamp(day=dt.date(*map(int, days[0])), hour=hour, place=place)
    return Stamp(place=place)
