"""From a map's layers to marks: which features get which symbol, and what the legend says of it."""

import re
import warnings
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import shapely
from matplotlib import colormaps
from matplotlib.colors import Colormap, LinearSegmentedColormap, to_hex, to_rgb

from base.errors import Refused
from base.i18n import _
from core.carto.colours import land_colour
from core.carto.roads.classes import RANK_NAMES, class_field, ranks
from core.carto.state import FIGURES, RAMPS, MapLayer, MapState, Rule, Scheme, Style, shade
from core.gis.measure import Geometries, area_m2
from core.patches.words import WORDS, word
from core.query.engine import Engine
from core.query.language import PATCHES, Computed, Query
from core.query.measures import grouped, headline
from core.query.restate import figure_name, value_text
from core.query.sources import Sources
from db.tables import Layer, Run
from db.workspace import Workspace

CATEGORIES = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#f0e442", "#332288")
"""Okabe and Ito's colours, with an indigo in place of their black."""
EXPECTED = {"#009e73": r"grass|\bpark\b|forest|vegetation|绿|林|草", "#56b4e9": "water|basin|水|湖"}
NOT_LAND = ("#332288", "#0072b2", "#882255", "#44aa99")
REST, NO_VALUE = "#a9adb3", "#e3e3e3"
WIDTHS_MM = {"Point": 1.9, "LineString": 0.35, "Polygon": 0.15}
ROAD_WIDTHS_MM = (1.1, 0.8, 0.6, 0.45, 0.28, 0.12)
LARGEST_MM, MOST_LAND_CLASSES = 12, 24


@dataclass(frozen=True)
class Mark:
    label: str
    shapes: Geometries
    style: Style
    sizes_mm: Any = None
    """For proportional symbols, each one's diameter."""


@dataclass(frozen=True)
class Drawn:
    layer: MapLayer
    shape: str
    shapes: Geometries
    heading: str
    marks: list[Mark]
    """In the legend's order."""
    texts: list[str]
    values: Any = None
    """For proportional symbols and heat."""


def symbolised(workspace: Workspace, state: MapState) -> list[Drawn]:
    """Refuses a state that cannot be drawn: a missing layer or field, or text where numbers are needed."""
    engine = Engine(Sources(workspace, workspace.get(Run, state.run) if state.run else None))
    return [_drawn(engine, layer) for layer in state.layers if layer.visible]


def ramp(palette: str) -> Colormap:
    if palette in RAMPS:
        return colormaps[RAMPS[palette]]
    return LinearSegmentedColormap.from_list("", ["#ffffff", shade(palette), darker(shade(palette))])


def darker(colour: str) -> str:
    red, green, blue = (0.6 * part for part in to_rgb(colour))
    return to_hex((red, green, blue))


def figure_text(value: float, grouped: bool = True) -> str:
    return format(value, ",.0f" if grouped else ".0f") if abs(value) >= 100 else f"{value:.3g}"


def breaks(values: np.ndarray, classes: int, scheme: Scheme) -> list[float]:
    """The top of each class, rounded as the legend writes it."""
    distinct = np.unique(values)
    if len(distinct) <= classes:
        return list(distinct)
    import mapclassify  # it takes a second to import

    if scheme == "equal":
        tops = mapclassify.EqualInterval(values, classes).bins
    elif scheme == "quantiles":
        tops = mapclassify.Quantiles(values, classes).bins
    else:  # Fisher's method takes time by the square of the count
        sample = np.sort(values)[:: -(len(values) // 300 + 1)]
        with warnings.catch_warnings(action="ignore"):  # that numba would be faster
            tops = mapclassify.FisherJenks(sample, min(classes, len(np.unique(sample)))).bins
    step = 10.0 ** np.minimum(np.floor(np.log10(np.abs(tops) + 1e-9)) - 2, 0)
    return sorted({*(top for top in (np.ceil(tops / step - 1e-6) * step)[:-1] if top < distinct[-1]), distinct[-1]})


def _drawn(engine: Engine, layer: MapLayer) -> Drawn:
    frame, sources = engine.select(layer.features), layer.features.layers
    heading, values = layer.name, None
    if isinstance(layer.value, Query) and layer.kind != "single":
        rows = grouped(engine, layer.value, engine.select(layer.value.select))
        frame = frame[frame.geometry.to_wkb().isin(rows.geometry.to_wkb())]
        if PATCHES not in layer.value.select.layers:  # where the counted layer does not reach, there is no zero
            rows = rows[rows.intersects(shapely.box(*engine.sources.frame(layer.value.select.layers).total_bounds))]
        values = (
            frame.geometry.to_wkb()
            .map(dict(zip(rows.geometry.to_wkb(), rows[headline(layer.value)], strict=True)))
            .astype(float)
        )
    shapes = np.asarray(frame.geometry)
    shape = frame.geom_type.str.removeprefix("Multi").mode().get(0, "Polygon")
    if layer.value is None and layer.kind not in ("single", "heat"):
        raise Refused(_("Say which field {layer} should be drawn by.", layer=layer.name))
    if isinstance(layer.value, str | Computed) and layer.kind != "single":
        read = engine.values if layer.kind == "categorical" else engine.numbers
        values = read(layer.value, frame, sources)
        values = values / (area_m2(shapes) / 1e6) if layer.per_km2 and shape == "Polygon" else values
        same = layer.name.casefold() == value_text(layer.value).casefold()
        heading = layer.name if same else _("{measure}: {figure}", measure=layer.name, figure=value_text(layer.value))
        heading += " / km²" if layer.per_km2 else ""
    if isinstance(layer.value, Query) and values is not None:
        heading = figure_name(layer.value)
    plain = Style(**{name: getattr(layer, name) for name in Style.model_fields})
    plain = plain.model_copy(update={"width_mm": layer.width_mm or WIDTHS_MM.get(shape, 0.3)})
    free, ruled = np.ones(len(frame), bool), []
    for rule in reversed(layer.rules):
        members = engine.test(rule.where, frame, sources).fillna(False).to_numpy(bool) & free
        free &= ~members
        if rule.visible and members.any():
            ruled.append((members, Mark(rule.name, shapes[members], _restyled(plain, rule, frame[members], shape))))
    surveyed = engine.sources.workspace.count(Layer, Layer.name == sources[0], Layer.role == "land-survey") > 0
    groups = _groups(layer, frame, values, shape, surveyed)
    marks = [
        Mark(label, shapes[chosen & free], plain.model_copy(update=changes))
        for label, chosen, changes in groups
        if (chosen & free).any()
    ]
    shown = np.logical_or.reduce([free, *(chosen for chosen, _mark in ruled)])
    if layer.kind == "proportional" and values is not None:
        sizes = LARGEST_MM * layer.size * np.sqrt(values.clip(lower=0) / max(values.max(), 1e-12)).fillna(0).to_numpy()
        marks = [replace(mark, sizes_mm=sizes[free]) for mark in marks]
        ruled = [(chosen, replace(mark, sizes_mm=sizes[chosen])) for chosen, mark in ruled]
    texts = _labels(engine, layer, frame, values)[shown] if layer.labels else []
    weights = None if values is None else values[shown].to_numpy()
    return Drawn(layer, shape, shapes[shown], heading, [mark for _own, mark in ruled] + marks, list(texts), weights)


def _labels(engine: Engine, layer: MapLayer, frame: Any, values: Any) -> "pd.Series[str]":
    sources = layer.features.layers
    if isinstance(layer.labels, Computed):
        unit = " m²" if layer.labels.of == "area" else " m"
        return _texts(engine.numbers(layer.labels, frame, sources).map(figure_text)) + unit
    if layer.labels != FIGURES:
        return _texts(frame[engine.column(layer.labels or "", frame, sources)])
    if values is None or layer.kind == "categorical":
        raise Refused(_("Say which field {layer} should be drawn by.", layer=layer.name))
    figures, name = _texts(values.map(figure_text, na_action="ignore")), engine.sources.name_field(sources)
    return (_texts(frame[name]) + " " + figures).str.strip() if name else figures


def _texts(values: "pd.Series[Any]") -> "pd.Series[str]":
    return values.convert_dtypes().astype("str").fillna("").str.strip()


def _restyled(plain: Style, rule: Rule, frame: Any, shape: str) -> Style:
    roads = shape == "LineString" and class_field(frame)
    width = {"width_mm": ROAD_WIDTHS_MM[int(np.median(ranks(frame)))]} if roads else {}
    rule_style = rule.model_dump(exclude_defaults=True, exclude={"where"})
    return plain.model_copy(update=width | {"filled": plain.filled or bool(rule.colour)} | rule_style)


def _groups(
    layer: MapLayer, frame: Any, values: Any, shape: str, surveyed: bool
) -> list[tuple[str, Any, dict[str, Any]]]:
    """Each legend entry's label, its features, and how its style differs from the layer's."""
    if layer.kind == "categorical":
        texts = _texts(values)
        top = _coloured(list(texts[texts != ""].value_counts().index), shape, surveyed)
        coded = layer.features.layers == (PATCHES,)
        named = [
            (word(name) if coded and name in WORDS else name, (texts == name).to_numpy(), {"colour": colour})
            for name, colour in top.items()
        ]
        rest = (~texts.isin([*top, ""])).to_numpy()
        return [*named, (_("other"), rest, {"colour": REST}), _missing((texts == "").to_numpy())]
    if layer.kind == "graduated":
        return graduated(layer, values.to_numpy(float))
    if layer.kind == "single" and shape == "LineString" and not layer.width_mm and class_field(frame):
        rank = ranks(frame)
        return [(_(name), rank == n, {"width_mm": ROAD_WIDTHS_MM[n]}) for n, name in enumerate(RANK_NAMES)]
    return [(layer.name, np.ones(len(frame), bool), {})]


def _coloured(names: list[str], shape: str, surveyed: bool) -> dict[str, str]:
    """The commonest names. Land classes, green and water get the colours that readers expect."""
    land = {name: colour for name in names[:MOST_LAND_CLASSES] if (colour := land_colour(name, surveyed))}
    if shape == "Polygon" and 2 * len(land) > len(names[:MOST_LAND_CLASSES]):
        return land | dict(zip([name for name in names if name not in land], NOT_LAND, strict=False))
    names = names[: len(CATEGORIES)]
    expected = {
        name: colour for colour, pattern in EXPECTED.items() for name in [n for n in names if re.search(pattern, n)][:1]
    }
    free = (colour for colour in CATEGORIES if colour not in expected.values())
    return {name: expected.get(name) or next(free) for name in names}


def _missing(members: Any) -> tuple[str, Any, dict[str, Any]]:
    return _("no value"), members, {"colour": NO_VALUE}


def graduated(layer: MapLayer, values: np.ndarray) -> list[tuple[str, Any, dict[str, Any]]]:
    known = values[np.isfinite(values)]
    if not len(known):
        return [_missing(~np.isfinite(values))]
    tops, whole = breaks(known, layer.classes, layer.scheme), bool((known == known.round()).all())
    years, groups = whole and known.min() > 1000 and known.max() < 2200, []
    colours = ramp(layer.palette)(np.linspace(0.15, 0.9, len(tops)))
    for (low, top), colour in zip(pairwise([-np.inf, *tops]), colours, strict=True):
        members = (values > low) & (values <= top)
        start = known.min() if np.isinf(low) else np.floor(low) + 1 if whole else low
        ends = [top] if len(np.unique(known)) <= layer.classes else [start, np.floor(top) if whole else top]
        label = " – ".join(dict.fromkeys(figure_text(end, not years) for end in ends))
        groups.append((label, members, {"colour": to_hex(colour)}))
    return [*groups, _missing(~np.isfinite(values))]
