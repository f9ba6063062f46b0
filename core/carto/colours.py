"""The colours of control lines, land classes and patches, the same on every page and in every document."""

import colorsys
import re
import tomllib
from functools import cache
from pathlib import Path

from core.carto.state import COLOURS
from core.land.classes import class_coded, class_named
from db.tables import Layer

PATCH, CROSSING = "#ffe600", "#ff2bd6"
"""A crossing is magenta, which no control line is."""
OTHER_LINES = ("#00b3b3", "#a0522d", "#6a5acd")


@cache
def _colours() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def _matching(table: str, *names: str) -> str | None:
    found = (
        colour for name in names for pattern, colour in _colours()[table].items() if re.search(pattern, name, re.I)
    )
    return next(found, None)


def line_colour(layer: Layer) -> str:
    return _matching("lines", layer.name, *layer.aliases) or OTHER_LINES[layer.id % len(OTHER_LINES)]


def class_colour(code: str) -> str:
    """White for ground that is not in the survey."""
    known, code = _colours()["classes"], code.partition("/")[0]
    return next((known[code[:size]] for size in (4, 3, 2) if code[:size] in known), "#ffffff")


def land_colour(value: str, coded: bool) -> str | None:
    """For the name of a plan's use or of a land class, or in a layer that is `coded` for a class's code."""
    code = class_named(value) or (class_coded(value) if coded else "")
    return class_colour(code) if code and coded else _matching("uses", value) or (class_colour(code) if code else None)


def shaded(colour: str, how: str) -> str:
    """A named colour made bright, light, dark or dull."""
    hue, light, saturation = colorsys.rgb_to_hls(*(level / 255 for level in bytes.fromhex(COLOURS[colour][1:])))
    light = {"bright": 0.5, "light": 0.5 + light / 2, "dark": 0.6 * light}.get(how, light)
    saturation = {"bright": 1 if saturation > 0.2 else saturation, "dull": saturation / 2.5}.get(how, saturation)
    levels = bytes(round(level * 255) for level in colorsys.hls_to_rgb(hue, light, saturation))
    return COLOURS[colour] if colour in ("black", "white") else f"#{levels.hex()}"
