"""Selecting features. As in SQL, a number that is missing meets neither a comparison nor its opposite."""

import datetime as dt
import operator
import re
from dataclasses import replace
from difflib import get_close_matches
from functools import reduce
from typing import Any, TypeAlias

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from base.errors import NeedsAnswer, Refused
from base.i18n import Note, _, listed, note
from core.gis.fields import SEPARATORS
from core.gis.measure import area_m2, length_m
from core.gis.proximity import buffered, nearest
from core.gis.tables import numbers, plain
from core.gis.walking import Network
from core.query.labels import CLASS_FIELDS, CODED_FIELDS, field_text, is_date
from core.query.language import (
    CASES,
    LAYER_FIELD,
    PATCHES,
    TOTALLED,
    Compare,
    Computed,
    Condition,
    Features,
    Logic,
    Spatial,
    Value,
    Yardstick,
    conjuncts,
    counts_whole,
)
from core.query.lengths import drawn_once_m
from core.query.relations import related, tally
from core.query.restate import layer_text
from core.query.sources import Sources
from core.text import folded, folded_column

Frame: TypeAlias = gpd.GeoDataFrame
Layers = tuple[str, ...]
ORDERINGS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Engine:
    """`assumptions` gathers what was taken for granted on the way, each with the points that it costs."""

    def __init__(self, sources: Sources, supposing: bool = False) -> None:
        """With `supposing`, features may have been taken out of the sources."""
        self.sources, self.supposing = sources, supposing
        self.assumptions: list[tuple[Note, int]] = []
        self._selected: dict[Features, Frame] = {}

    def assume(self, assumption: Note, points: int) -> None:
        if (assumption, points) not in self.assumptions:
            self.assumptions.append((assumption, points))

    def select(self, features: Features, log: list[tuple[Features | Condition, int]] | None = None) -> Frame:
        """`log` gets the count at the start, and after each condition and the limit."""
        if log is None and features in self._selected:
            return self._selected[features]
        frame, steps = self.sources.frame(features.layers), [] if log is None else log
        steps.append((Features(features.layers), len(frame)))
        where = self.sources.with_current_ids(features.where) if features.layers == (PATCHES,) else features.where
        for condition in conjuncts(where):
            frame = frame[self.test(condition, frame, features.layers).fillna(False).to_numpy(bool)]
            steps.append((condition, len(frame)))
        if features.order_by is not None:
            frame = self._ranked(features, features.order_by, frame)
        if features.limit or features.skip:
            frame = frame.iloc[features.skip :].iloc[: features.limit]
            steps.append((replace(features, where=None), len(frame)))
        self._selected[features] = frame.set_geometry(frame.boundary) if features.outline else frame
        return self._selected[features]

    def _ranked(self, features: Features, value: Value, frame: Frame) -> Frame:
        keys = self.sortable(value, self._peers(frame, features.layers, value), features.layers)
        keys = (keys.dropna() if features.limit else keys).sort_values(ascending=not features.descending, kind="stable")
        if features.limit and len(keys):
            if features.descending and getattr(value, "other", None) and not keys.any():
                raise Refused(_("None of {layer} has any, so there is no ranking.", layer=listed(features.layers)))
            cuts = features.skip or 0, (features.skip or 0) + features.limit
            if any(0 < cut < len(keys) and keys.iloc[cut] == keys.iloc[cut - 1] for cut in cuts):
                self.assume(note("Others tie with the last one shown."), 10)
        return frame.loc[keys.index]

    def _peers(self, frame: Frame, layers: Layers, value: Value) -> Frame:
        """Those of the features that can be set against each other by that value."""
        if not self.sources.are_districts(layers):
            return frame
        return self.seen(
            self.innermost(frame), value.other.layers if isinstance(value, Computed) and value.other else ()
        )

    def test(self, condition: Condition, frame: Frame, layers: Layers) -> "pd.Series[Any]":
        """True, False or unknown for each feature."""
        if isinstance(condition, Logic):
            parts = [self.test(part, frame, layers) for part in condition.of]
            joined = reduce(operator.and_ if condition.kind == "and" else operator.or_, parts)
            return ~joined if condition.kind == "not" else joined
        if isinstance(condition, Compare):
            return self._compare(condition, frame, layers).astype("boolean")
        counts = pd.Series(self._count(condition, frame), frame.index)
        return counts.between(condition.at_least, np.inf if condition.at_most is None else condition.at_most).astype(
            "boolean"
        )

    def column(self, name: str, frame: Frame, layers: Layers) -> str:
        """The column that a field's name or alias means."""
        columns = [column for column in frame.columns if column != "geometry"]
        known = {plain(a): field["name"] for field in self.sources.described(layers) for a in field["aliases"]}
        if (
            found := name
            if name in columns
            else (known | {plain(column): column for column in columns}).get(plain(name))
        ):
            return found
        fields = listed(column for column in columns if column != LAYER_FIELD)
        raise Refused(
            _("{layer} has no field {name}. Its fields: {known}.", layer=listed(layers), name=name, known=fields)
        )

    def values(self, value: Value, frame: Frame, layers: Layers) -> "pd.Series[Any]":
        if not isinstance(value, str):
            return self._computed(value, frame, layers)
        derived = self.sources.own_field(value, layers)
        return (
            frame[self.column(value, frame, layers)] if derived is None else derived.reindex(frame.index).rename(value)
        )

    def numbers(self, value: Value, frame: Frame, layers: Layers) -> "pd.Series[float]":
        """A date counts as its year. Text that is no number is left out, and counted."""
        given = self.values(value, frame, layers)
        if pd.api.types.is_numeric_dtype(given) or given.isna().all():
            found = given.astype(float)
        else:
            found = numbers(given.str[:4] if self._described(given, layers).get("type") == "date" else given)
            if found.isna().all() and numbers(self.values(value, self.sources.frame(layers), layers)).isna().all():
                raise Refused(
                    _("{name} holds text such as “{sample}”, not numbers.", name=value, sample=given.dropna().iloc[0])
                )
        field, unread = field_text(str(given.name)), given[found.isna() & given.notna()]
        if len(unread):
            text = note(
                "{field}: {count} values such as “{sample}” are not numbers, and were left out.",
                field=field,
                count=len(unread),
                sample=unread.iloc[0],
            )
            self.assume(text, round(5 + 30 * len(unread) / given.count()))
        if isinstance(value, str) and (missing := int(given.isna().sum())):
            text = note(
                "{field}: {count} of {total} features have no value, and were left out.",
                field=field,
                count=missing,
                total=len(given),
            )
            self.assume(text, round(25 * missing / len(given)))
        return found

    def sortable(self, value: Value, frame: Frame, layers: Layers) -> "pd.Series[Any]":
        given = self.values(value, frame, layers)
        if pd.api.types.is_numeric_dtype(given):
            return given
        if is_date(value) or self._described(given, layers).get("type") == "date":
            return _dates(given)
        return self.numbers(value, frame, layers) if numbers(given).count() > given.count() / 4 else given

    def nearest(self, frame: Frame, other: Features) -> tuple[Frame, "np.ndarray[Any, Any]", "pd.Series[float]"]:
        """The others, the position of the nearest among them for each feature, and its distance."""
        others = self._others(other)
        is_other = frame.index.isin(others.index)
        found, metres = np.full(len(frame), -1), np.full(len(frame), np.nan)
        for part, exclusive in ((is_other, True), (~is_other, False)):
            found[part], metres[part] = nearest(
                np.asarray(frame.geometry)[part], np.asarray(others.geometry), exclusive
            )
        for twin, position in related(frame[is_other], others, "intersects"):  # another feature on the very same spot
            found[np.flatnonzero(is_other)[twin]], metres[np.flatnonzero(is_other)[twin]] = position, 0
        return others, found, pd.Series(metres, frame.index)

    def _described(self, given: "pd.Series[Any]", layers: Layers) -> dict[str, Any]:
        return next((field for field in self.sources.described(layers) if field["name"] == given.name), {})

    def _computed(self, value: Computed, frame: Frame, layers: Layers) -> "pd.Series[float]":
        if value.of == "area" and layers == (PATCHES,) and frame.head(1).geom_type.str.contains("Polygon").all():
            return frame.area_m2.rename(None)
        if value.of in ("area", "length"):
            if len(frame) and frame.geom_type.str.contains("Point|Line" if value.of == "area" else "Point").all():
                raise Refused(
                    _("The features of {layer} are points or lines, and have no such size.", layer=listed(layers))
                )
            return pd.Series((area_m2 if value.of == "area" else length_m)(np.asarray(frame.geometry)), frame.index)
        if value.of in ("longitude", "latitude"):
            points = frame.representative_point()
            return points.x if value.of == "longitude" else points.y
        if value.of == "age" and value.field:
            self.assume(note("Age is {year} less {field}.", year=dt.date.today().year, field=value.field), 0)
            return dt.date.today().year - self.numbers(value.field, frame, layers)
        if value.of == "density":
            held = replace(value, of="total" if value.field else "count") if value.other else value.field or ""
            return self.numbers(held, frame, layers) / self._computed(Computed("area"), frame, layers) * 1e6
        if value.of == "age" or value.other is None or (value.of == "total" and not value.field):
            raise Refused(_("An age or a total needs a field; a distance, a count or a total needs other features."))
        if value.of == "distance":
            return self.nearest(frame, value.other)[2]
        if value.of in ("covered", "coverage"):
            whole = self._computed(Computed("area"), frame, layers)
            covered = pd.Series(self._covered(value.other, value.distance_m, frame), frame.index)
            return covered / whole if value.of == "coverage" else covered
        if value.of == "total":
            return pd.Series(self._total(value, value.other, frame), frame.index)
        relation = Spatial("holds" if value.distance_m is None else "near", value.other, value.distance_m)
        return pd.Series(self._count(relation, frame), frame.index)

    def _total(self, value: Computed, other: Features, frame: Frame) -> "np.ndarray[Any, Any]":
        """As in a sum by district, sizes are cut at the outline, but patches count whole."""
        others, size, totals = self._others(other), TOTALLED.get(value.field or ""), np.zeros(len(frame))
        amounts = self.numbers(size or value.field or "", others, other.layers).fillna(0).to_numpy()
        cut = size and value.distance_m is None and not counts_whole(other.layers)
        if cut:
            self.assume(note("Only the part inside the area is measured."), 2)
        relation = "intersects" if cut else "holds" if value.distance_m is None else "near"
        for holder, held in related(frame, others, relation, value.distance_m):
            parts = cut and shapely.intersection(frame.geometry.array[holder], others.geometry.array[held])
            if value.field == "@length" and others.geom_type.str.contains("Line").all():
                totals += drawn_once_m(np.asarray(parts if cut else others.geometry.array[held]), holder, len(frame))
            else:
                measure = area_m2 if value.field == "@area" else length_m
                np.add.at(totals, holder, measure(np.asarray(parts)) if cut else amounts[held])
        return totals

    def _covered(self, other: Features, metres: float | None, frame: Frame) -> "np.ndarray[Any, Any]":
        others = self._others(other)
        near = np.asarray(others.geometry)[tally(related(others, frame, "near", metres), len(others)) > 0]
        reach = shapely.get_parts(shapely.union_all(buffered(near, metres) if metres else near))
        feature, part = shapely.STRtree(reach).query(frame.geometry.array, predicate="intersects")
        return np.bincount(
            feature, area_m2(shapely.intersection(np.asarray(frame.geometry)[feature], reach[part])), len(frame)
        )

    def _yardstick(self, stick: Yardstick) -> float:
        layers = stick.features.layers
        found = self.numbers(stick.value, self._peers(self.select(stick.features), layers, stick.value), layers)
        if not found.count():
            raise Refused(_("In {layer}, what you compare with has no such figure.", layer=listed(layers)))
        number = float(found.agg(stick.statistic))
        self.assume(note("The figure compared with is {number:,.10g}.", number=round(number, 5)), 0)
        return number

    def seen(self, areas: Frame, counted: Layers) -> Frame:
        """Where patches are counted, without the areas that the run did not see: their count is no zero."""
        if PATCHES not in counted or not self.sources.run:
            return areas
        within = shapely.intersection(areas.geometry.array, shapely.from_wkb(self.sources.run.wkb))
        return areas[shapely.area(within) >= 0.01 * shapely.area(areas.geometry.array)]

    def innermost(self, areas: Frame) -> Frame:
        """Without those, such as a city among its districts, that hold two or more of the others."""
        size = shapely.area(areas.geometry.array)
        pairs = ((holder[size[holder] > size[other]], other) for holder, other in related(areas, areas, "holds"))
        outer = tally(pairs, len(areas)) >= 2
        if outer.any():
            self.assume(note("Areas that hold other areas are left out: {count}.", count=int(outer.sum())), 0)
        return areas[~outer]

    def _others(self, features: Features) -> Frame:
        others = self.select(features)
        if others.empty:
            self.assume(note("Nothing in {layer} meets its part of the question.", layer=listed(features.layers)), 30)
        return others

    def _never_cut(self, frame: Frame) -> bool:
        """Patches, cases and districts belong to one district as a matter of course."""
        return all(
            name in (PATCHES, CASES) or self.sources.are_districts([name]) for name in frame[LAYER_FIELD].unique()
        )

    def _count(self, condition: Spatial, frame: Frame) -> "np.ndarray[Any, Any]":
        if (condition.relation == "near") != (condition.distance_m is not None):
            raise Refused(_("The relation near needs a distance, and no other relation takes one."))
        if condition.relation == "among":
            return np.asarray(frame.index.isin(self.select(condition.other).index), int)
        others = self._others(condition.other)
        if condition.relation != "in" and frame.index.isin(others.index).any():
            self.assume(note("A feature does not count as its own neighbour."), 2)
        if condition.relation in ("in", "holds"):
            placed = frame if condition.relation == "in" else others
            if placed.geom_type.str.contains("Polygon").any() and not self._never_cut(placed):
                self.assume(note("A polygon counts, whole, where its interior point lies."), 2)
        roads = Network(self.sources.frame([condition.along])) if condition.along else None
        return tally(related(frame, others, condition.relation, condition.distance_m, roads), len(frame))

    def _compare(self, condition: Compare, frame: Frame, layers: Layers) -> "pd.Series[Any]":
        op, wanted = condition.op, condition.to
        if isinstance(wanted, Computed | Yardstick):
            if op not in ORDERINGS:
                raise Refused(_("Two figures are compared with =, !=, <, <=, > or >=."))
            figures = self.numbers(condition.value, frame, layers)
            bar = self._yardstick(wanted) if isinstance(wanted, Yardstick) else self.numbers(wanted, frame, layers)
            return ORDERINGS[op](figures, bar).astype("boolean").mask((figures - bar).isna())
        if op in ORDERINGS and (
            op not in ("=", "!=") or not isinstance(wanted, str) or isinstance(condition.value, Computed)
        ):
            if isinstance(wanted, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", wanted):
                found, limit = (
                    _dates(self.values(condition.value, frame, layers)),
                    pd.to_datetime(wanted, errors="coerce"),
                )
            else:
                found, limit = self.numbers(condition.value, frame, layers), numbers(pd.Series([str(wanted)]))[0]
            if pd.isna(limit):
                raise Refused(_("{text} is neither a number nor a date such as 2024-11-08.", text=wanted))
            return ORDERINGS[op](found, limit).astype("boolean").mask(found.isna())
        given = self.values(condition.value, frame, layers)
        if pd.api.types.is_float_dtype(given):
            given = given.convert_dtypes()  # 6.0 reads as 6
        texts, text = folded_column(given), folded(wanted if isinstance(wanted, str) else f"{wanted:.15g}").strip()
        if op == "missing":
            return texts == ""
        if op in ("=", "!=", "is") and isinstance(wanted, str) and not (texts == text).any():
            self._check_value(condition.value, wanted, layers)
        if op in ORDERINGS:
            return ORDERINGS[op](texts, text)
        patterns = {
            "is": f"(?:^|{SEPARATORS}){{}}(?:$|{SEPARATORS})",
            "contains": "{}",
            "starts_with": "^{}",
            "ends_with": "{}$",
        }
        matching = texts.str.contains(patterns[op].format(re.sub(r"([\\.^$*+?()\[\]{}|])", r"\\\1", text)))
        if op != "is" or self._described(given, layers).get("lists", True):
            return matching
        if len(mixed := given[matching & (texts != text)]):
            self.assume(
                note(
                    "{count} features with a mixed class such as “{sample}” were left out.",
                    count=len(mixed),
                    sample=mixed.iloc[0],
                ),
                3,
            )
        return texts == text

    def _check_value(self, value: Value, wanted: str, layers: Layers) -> None:
        """Ask about a name that no feature of the whole layer has, so that a misspelling is never answered with none."""
        coded = value in (*CODED_FIELDS, *CLASS_FIELDS, "crosses", "id") and self.sources.source(layers)
        if coded or value == LAYER_FIELD or not wanted or self.supposing:
            return
        cells = (
            self.values(value, self.sources.frame(layers), layers)
            .dropna()
            .drop_duplicates()
            .convert_dtypes()
            .astype("str")
        )
        known = pd.concat([cells, cells.str.split(SEPARATORS, regex=True).explode()]).drop_duplicates()
        names, name = folded_column(known), folded(wanted).strip()
        if (names == name).any():
            return
        alike = [
            *known[names.str.contains(name, regex=False).to_numpy()],
            *get_close_matches(wanted, known[:5000].tolist()),
        ]
        text = _(
            "No {field} of {layer} is “{name}”.",
            field=field_text(str(value)),
            layer=listed(map(layer_text, layers)),
            name=wanted,
        )
        if alike:
            raise NeedsAnswer(f"{text} {_('Do you mean {names}?', names=listed(list(dict.fromkeys(alike))[:5]))}")
        raise NeedsAnswer(f"{text} {_('There are, for example: {names}.', names=listed(known[known != ''][:8]))}")


def _dates(given: "pd.Series[Any]") -> "pd.Series[Any]":
    given = given.mask(given == "")
    parts = given.astype("str").str.extract(r"^(?P<year>\d{4})\D(?P<month>\d\d?)\D(?P<day>\d\d?)").astype(float)
    if given.count() and not parts.year.count():
        raise Refused(_("{text} is neither a number nor a date such as 2024-11-08.", text=given.dropna().iloc[0]))
    return pd.to_datetime(parts, errors="coerce")
