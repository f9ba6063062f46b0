"""The signs among a photo's lines of text, and the trade that each names."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from core.photos.stamps import is_stamp
from models.lettering import Line

LEAST_SCORE, LEAST_SIZE, LESSER = 0.8, 0.018, 0.75
"""Letters under 1.8% of the picture's height are a notice, not a sign. A line under 75% of its neighbour's size is part of it."""


@dataclass(frozen=True)
class Sign:
    line: Line
    trade: str | None
    """One of a profile's functions."""


@cache
def _words(table: str) -> dict[str, re.Pattern[str]]:
    words = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {name: re.compile(pattern, re.IGNORECASE) for name, pattern in words[table].items()}


def trade_of(text: str) -> str | None:
    name = re.sub(r"[(（].*", "", text)  # a branch is named after its street or its neighbour
    found = [
        (match.end(), len(match[0]), trade)
        for trade, words in _words("trade").items()
        for match in words.finditer(name)
    ]
    return max(found)[2] if found else None


def signs_among(lines: Sequence[Line]) -> list[Sign]:
    """Without a watermark's block of lines, street names, warnings and telephone numbers."""
    stamps = [line for line in lines if is_stamp(line)]
    shop_lines = [
        line for line in lines if not any(_is_beside(line, stamp, 2.5) and _is_like(line, stamp) for stamp in stamps)
    ]
    signs = []
    for line in shop_lines:
        if line.score < LEAST_SCORE or line.letter_size < LEAST_SIZE or len(line.text) < 2:
            continue
        near = [other for other in shop_lines if other is not line and _is_beside(line, other, 0.8)]
        if _words("other")["no_business"].search(line.text) or any(_is_lesser(line, other) for other in near):
            continue
        trades = (trade_of(sign.text) for sign in (line, *near) if sign is line or _is_lesser(sign, line))
        signs.append(Sign(line, next(filter(None, trades), None)))
    return signs


def _is_like(line: Line, stamp: Line) -> bool:
    return line.letter_size < 1.3 * stamp.letter_size and abs(line.box[0] - stamp.box[0]) < 0.05


def _is_lesser(line: Line, other: Line) -> bool:
    return line.letter_size < LESSER * other.letter_size


def _is_beside(line: Line, other: Line, letters: float) -> bool:
    """Above or below it, within so many letters' heights."""
    (left, top, right, bottom), (west, north, east, south) = line.box, other.box
    gap = max(top - south, north - bottom)
    return left < east and west < right and gap < letters * max(line.letter_size, other.letter_size)
