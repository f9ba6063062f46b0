"""What the workspace holds for a profile: which layer is which kind of source, and what ground each covers."""

import datetime as dt
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from core.gis.districts import Area, innermost
from core.gis.fields import NAME_LIKE
from core.gis.tables import numbers
from core.photos.street import FIELDS as SIGN_FIELDS
from core.profile.vocabulary import patterns
from core.query.engine import Engine
from core.query.language import Features
from db.tables import Layer

Kind = Literal["places", "roads", "stops", "people", "comments", "land", "buildings", "signs"]
SHAPES: dict[Kind, tuple[str, ...]] = {
    "places": ("Point",),
    "roads": ("LineString",),
    "stops": ("Point",),
    "people": ("Polygon", "Point"),
    "comments": ("Point", "Polygon"),
    "land": ("Polygon",),
    "buildings": ("Polygon",),
    "signs": (),
}
FEW, SPREAD, WHOLE = 100, 0.3, 0.9
"""A layer covers a district if its features spread over SPREAD of it. A place is covered in whole from WHOLE on."""


@dataclass(frozen=True)
class Source:
    """`frame` has the geometry and, by kind: function, classes, hours and name; people; text and date; green and classes; or a sign's."""

    name: str
    frame: gpd.GeoDataFrame
    ground: shapely.Geometry
    reliability: float = 0.9
    day: dt.date | None = None
    about: str = ""
    layers: tuple[str, ...] = ()


def _field(layer: Layer, pattern: str) -> str | None:
    names = [(field["name"], name) for field in layer.fields for name in (field["name"], *field["aliases"])]
    return next((field for field, name in names if patterns("layer")[pattern].search(name)), None)


def kind_of(layer: Layer) -> Kind | None:
    """By its role, geometry, names and fields. What a tool made repeats its input, and is left out."""

    def named(pattern: str) -> bool:
        return any(patterns("layer")[pattern].search(name) for name in (layer.name, *layer.aliases, layer.description))

    shape = layer.geometry_type
    if layer.lineage or layer.role.startswith("keep"):
        return None
    if set(SIGN_FIELDS) <= {field["name"] for field in layer.fields}:
        return "signs"
    if layer.role == "text":
        return "comments"
    if shape == "LineString":
        return None if named("not_roads") else "roads"
    if _field(layer, "people") and shape in SHAPES["people"]:
        return "people"
    if shape == "Point":
        return "stops" if named("stops") else "places"
    return (
        None if layer.role == "district" else "buildings" if named("buildings") else "land" if named("land") else None
    )


def gather(
    engine: Engine, kinds: Mapping[str, Kind], layers: Sequence[Layer], areas: Sequence[Area], near: Any
) -> dict[str, Source]:
    """The layers of each kind that reach the ground `near`, as one source."""
    found: dict[str, Source] = {}
    for kind in SHAPES:
        fitting = [
            layer
            for layer in layers
            if kinds.get(layer.name) == kind and shapely.box(*layer.bounds).buffer(0.01).intersects(near)
        ]
        fitting = sorted(fitting, key=lambda layer: -layer.features)[
            : 1 if kind in ("people", "roads", "buildings") else None
        ]  # a second would count twice
        frames = {layer.name: read_source(engine, layer, kind) for layer in fitting}
        if fitting := [layer for layer in fitting if len(frames[layer.name])]:
            ground = shapely.union_all([_ground(layer, frames[layer.name], kind, areas) for layer in fitting])
            frame = pd.concat([frames[layer.name] for layer in fitting], ignore_index=True)
            names, about = (
                tuple(layer.name for layer in fitting),
                " ".join(layer.description for layer in fitting).strip(),
            )
            found[kind] = Source(
                ", ".join(names), frame, ground, 0.6 if kind == "comments" else 0.9, about=about, layers=names
            )
    return found


def functions(frame: pd.DataFrame, fields: Sequence[str], otherwise: str = "") -> "pd.Series[str]":
    """Each place's function by its classes, or else by `otherwise`. Street furniture and the like get none."""

    def first(text: str) -> str | None:
        return next(
            (
                name
                for part in re.split("[;；|]", text)
                for name, pattern in patterns("function").items()
                if pattern.search(part)
            ),
            None,
        )

    found = pd.Series(None, frame.index, "str")
    for field in fields:
        values = frame[field].dropna()
        by_value = {value: first(str(value)) or ("shopping" if field == "shop" else None) for value in values.unique()}
        found = found.fillna(values.map(by_value).astype("str"))
    return found.fillna(fallback) if (fallback := first(otherwise)) else found


def read_source(engine: Engine, layer: Layer, kind: Kind) -> gpd.GeoDataFrame:
    frame = engine.select(Features((layer.name,)))
    classed = [
        field["name"]
        for field in layer.fields
        if field["classes"] and not NAME_LIKE.search(field["name"]) and field["name"] != _field(layer, "hours")
    ]
    bare = frame[["geometry"]].assign(name=frame[layer.name_field] if layer.name_field else None)
    if kind == "signs":
        return frame.assign(function=frame.trade)
    if kind == "places":
        hours = _field(layer, "hours")
        classed += [name for name in ("amenity", "shop", "tourism") if name in frame and name not in classed]
        return bare.assign(
            function=functions(frame, classed, ";".join([layer.name, *layer.aliases])),
            hours=frame[hours] if hours else None,
            classes=_classes(frame, classed, layer),
        ).dropna(subset="function")
    if kind == "people":
        field = _field(layer, "people")
        return bare.assign(people=numbers(frame[field].astype("str"))).query("people >= 0") if field else bare[:0]
    if kind == "comments":
        texts = frame.drop(columns="geometry").select_dtypes("str")
        dated = next((name for name in texts if texts[name].str.match(r"\d{4}[-/.年]\d").mean() > 0.8), None)
        parts = (
            frame[dated].str.extract(r"(?P<year>\d{4})\D(?P<month>\d\d?)").astype(float).assign(day=1)
            if dated
            else None
        )
        text = max(
            (name for name in texts if name != dated and name[0] != "@"),
            key=lambda name: texts[name].str.len().mean(),
            default=None,
        )
        date = pd.NaT if parts is None else pd.to_datetime(parts, errors="coerce")
        return bare.assign(text=frame[text] if text else None, date=date, geometry=frame.representative_point()).dropna(
            subset="text"
        )
    if kind == "land":
        green = patterns("layer")["green"]
        fields = [name for name in frame.select_dtypes("str") if not NAME_LIKE.search(name) and name[0] != "@"]
        marks = [frame[name].fillna("").map(lambda value: bool(green.search(value))) for name in fields]
        marked = bare.assign(
            green=np.any(marks, axis=0) | bool(green.search(layer.name)), classes=_classes(frame, fields, layer)
        )
        return marked if marked.green.any() else marked[:0]  # classes that are not understood are no zero
    return frame


def _classes(frame: pd.DataFrame, fields: Sequence[str], layer: Layer) -> list[str]:
    """Each feature's classes as one text, after its layer's name."""
    return [";".join([layer.name, *row]) for row in frame[list(fields)].astype("str").fillna("").to_numpy()]


def _ground(layer: Layer, frame: gpd.GeoDataFrame, kind: Kind, areas: Sequence[Area]) -> shapely.Geometry:
    """Where the absence of a feature says something: the layer's box, less the districts that it only spills into.

    A layer that is named after a district covers only that one. A small one covers the districts that it is in.
    """
    ground, inner = (
        shapely.box(*layer.bounds).buffer(1e-7, join_style="mitre"),
        [area.geometry for area in innermost(areas)],
    )
    if titled := [
        area.geometry
        for area in areas
        if len(stem := area.name.rstrip("区县市")) > 1 and stem.casefold() in layer.name.casefold()
    ]:
        return min(titled, key=lambda shape: shape.area)
    points = shapely.points(
        shapely.get_coordinates(
            shapely.segmentize(frame.geometry.array, 0.002) if kind == "roads" else frame.geometry.array
        )
    )
    index = shapely.STRtree(points)
    held = [points[index.query(shape.buffer(-1e-5), "intersects")] for shape in inner]
    if len(frame) < FEW and kind != "people" and any(map(len, held)):
        return shapely.union_all([shape for shape, inside_it in zip(inner, held, strict=True) if len(inside_it)])
    for shape, members in zip(inner, held, strict=True):
        hull = shapely.convex_hull(shapely.multipoints(members)) if len(members) else shapely.Polygon()
        if kind in ("places", "roads") and hull.area < SPREAD * shape.intersection(ground).area:
            ground = ground.difference(shape.difference(hull))
    return ground
