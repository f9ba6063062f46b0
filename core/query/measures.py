"""The figure that a query asks for: of the whole selection, or of each group."""

from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from base.errors import Refused
from base.i18n import _, listed, note
from core.gis.measure import area_m2
from core.query.description import fields
from core.query.engine import Engine, Frame
from core.query.labels import code_text, field_text, is_area
from core.query.language import CASES, TOTALLED, Computed, Features, Measure, Query, Top, Value, Versus, counts_whole
from core.query.lengths import first_drawn_m
from core.query.relations import related


def is_size(value: Value | None) -> bool:
    """Return whether the value is one that is cut at an outline: an area or a length."""
    return value in TOTALLED.values() or is_area(value)


def figure(engine: Engine, query: Query, frame: Frame, ground: shapely.Geometry | None = None) -> float | None:
    """Return the query's figure for its selection or one group of it, whose own polygon is `ground`.

    It is None where there is nothing to take a mean or share of.
    """
    measure, layers = query.measure, query.select.layers
    if measure.inside and ground is None:
        ground = engine.select(measure.inside).union_all()
    if measure.statistic == "count":
        return len(frame)
    if measure.value is None and measure.statistic not in ("density", "share", "rule"):
        raise Refused(_("A sum, mean, median, minimum or maximum needs a field or a size."))
    if measure.statistic == "distinct" and measure.value:
        return _each_value(engine, measure.value, frame, layers).nunique()
    totalled, whole = measure.statistic in ("sum", "density", "share"), frame
    if is_size(measure.value) and ground is not None and totalled and not counts_whole(layers):
        engine.assume(note("Only the part inside the area is measured."), 2)
        frame = frame.set_geometry(frame.intersection(ground))
        frame = frame[shapely.get_dimensions(frame.geometry.array) == shapely.get_dimensions(whole.geometry.array)]
    amounts = engine.numbers(measure.value, frame, layers) if measure.value else pd.Series(1.0, frame.index)
    if is_area(measure.value) and frame is not whole:  # a parcel's farmland is spread evenly over it
        amounts *= shapely.area(frame.geometry.array) / shapely.area(whole.geometry[frame.index].array)
    if measure.value == Computed("length") and totalled and frame.geom_type.str.contains("Line").all():
        drawn, amounts = amounts.sum(), pd.Series(first_drawn_m(np.asarray(frame.geometry)), frame.index)
        if amounts.sum() < 0.995 * drawn:
            engine.assume(note("Lines that are drawn more than once count once."), 0)
    of_ledger = measure.value if totalled and layers == (CASES,) and is_size(measure.value) else None
    among = engine.select(query.select).index if of_ledger else frame.index
    whole_amounts, amounts = amounts, _as_in_papers(engine, of_ledger, amounts, among)
    if measure.statistic in ("share", "rule") and measure.meeting:
        meeting = meets(engine, measure, engine.select(query.select), layers)
        met = whole_amounts[meeting.loc[frame.index]]
        part = float(_as_in_papers(engine, of_ledger, met, meeting.index[meeting], True).sum())
        if (
            measure.statistic == "share"
            and len(frame) > 20
            and not counts_whole(layers)
            and meets(engine, measure, engine.sources.frame(layers), layers).all()
        ):
            engine.assume(note("All of {layer} meets the condition, so it may be misread.", layer=listed(layers)), 45)
        return part if measure.statistic == "rule" else part / amounts.sum() if amounts.sum() else None
    if measure.statistic == "share" and getattr(measure.value, "of", "") == "covered":
        return float(amounts.sum() / area_m2(frame.geometry.array).sum()) if len(frame) else None
    if measure.statistic in ("density", "share", "rule"):
        if ground is None or not ground.area or (measure.statistic != "density" and measure.value != Computed("area")):
            raise Refused(_("Of what? A density needs a district, and a share needs a condition or an area."))
        return float(amounts.sum() / area_m2(ground) * (1e6 if measure.statistic == "density" else 1))
    return float(amounts.agg(measure.statistic)) if amounts.count() or measure.statistic == "sum" else None


def _each_value(engine: Engine, value: Value, frame: Frame, layers: tuple[str, ...]) -> "pd.Series[Any]":
    """Return the values, with a row for each in a cell that lists several, and NaN for an empty one."""
    values = engine.values(value, frame, layers)
    if value in fields() and fields()[str(value)].several and counts_whole(layers):
        values = values.astype("str").str.split(";").explode()
    return values.mask(values.astype("str") == "")


def _as_in_papers(
    engine: Engine, area: Value | None, amounts: "pd.Series[float]", among: pd.Index, of_a_share: bool = False
) -> "pd.Series[float]":
    """Return the amounts as they are, or, for an area of the ledger's, what each case adds to the total of those `among`.

    So groups sum to their total, also where cases of two groups share ground.
    """
    if area is None or area == Computed("length"):
        return amounts
    added = engine.sources.counted(area if isinstance(area, str) else "area_m2", amounts.index, among)
    if added is None:
        return amounts * (not of_a_share)
    if amounts.sum() - added.sum() > 1 + amounts.sum() * 1e-4:
        engine.assume(note("As in the papers, false changes add no area, and ground that cases share counts once."), 0)
    return added


def meets(engine: Engine, measure: Measure, frame: Frame, layers: tuple[str, ...]) -> "pd.Series[bool]":
    assert measure.meeting
    return (
        engine.select(Features(layers, measure.meeting))
        .index.to_series()
        .notna()
        .reindex(frame.index, fill_value=False)
    )


def grouped(engine: Engine, query: Query, frame: Frame) -> Frame:
    """A row for each group, largest first: `group`, `count`, the statistic, any second figure, and the shape."""
    rows = _groups(engine, query, frame)
    if versus := query.versus:
        others = _groups(engine, second(query, versus), engine.select(versus.select))
        other = others[versus.measure.statistic].astype(float).reindex(rows.index)
        rows = rows.assign(
            other=other, **{versus.how: against(versus, rows[query.measure.statistic].astype(float), other)}
        )
    top = query.top or Top()
    rows = rows.sort_values(headline(query), ascending=not top.descending, kind="stable")
    named = (
        rows[rows.index != _("none")] if isinstance(query.group_by, str) else rows
    )  # nobody is not the busiest person
    return _cut(engine, named.dropna(subset=headline(query)), headline(query), top) if top.limit else rows


def _cut(engine: Engine, rows: Frame, column: str, top: Top) -> Frame:
    """Groups that tie with the last one stay."""
    if top.descending and not rows[column].any():
        raise Refused(_("Every group has none, so there is no ranking."))
    kept = rows.iloc[top.skip :].iloc[: top.limit]
    tied = rows[rows[column].isin(kept[column])]
    if len(tied) > len(kept):
        engine.assume(note("Several tie, and all of them are shown."), 0)
    return tied


def headline(query: Query) -> str:
    """The column that holds each group's answer."""
    return query.versus.how if query.versus else query.measure.statistic


def second(query: Query, versus: Versus) -> Query:
    return Query(versus.select, versus.measure, query.group_by, query.group_m)


def _groups(engine: Engine, query: Query, frame: Frame) -> Frame:
    rows: list[tuple[Any, Frame, shapely.Geometry, shapely.Geometry | None]] = []
    if isinstance(query.group_by, Features):
        groups, name_field = engine.select(query.group_by), engine.sources.name_field(query.group_by.layers)
        if query.group_m is None:
            groups = engine.innermost(groups)
        groups = engine.seen(groups, query.select.layers)
        pairs = list(related(frame, groups, _relation(query), query.group_m))
        feature, other = (np.concatenate([np.zeros(0, int), *(pair[side] for pair in pairs)]) for side in (0, 1))
        members = pd.Series(feature).groupby(other).agg(list)
        names = groups[name_field] if name_field else range(1, len(groups) + 1)
        for position, (name, shape) in enumerate(zip(names, groups.geometry, strict=True)):
            rows.append((name, frame.iloc[members.get(position, [])], shape, None if query.group_m else shape))
        if outside := len(frame) - len(np.unique(feature)):
            engine.assume(note("{count} features fall in no group.", count=outside), 0)
        keys = list(groups.index)
    else:
        assert query.group_by
        names = _each_value(engine, query.group_by, frame, query.select.layers)
        if shared := names.index[names.index.duplicated()].nunique():
            text = note(
                "{count} have more than one {field}, and count under each.",
                count=shared,
                field=field_text(query.group_by),
            )
            engine.assume(text, 0)
        for name, part in frame.loc[names.index].groupby(names.to_numpy(), dropna=False):
            name = _("none") if pd.isna(name) else code_text(query.group_by, name) or name
            rows.append((name, part, shapely.GeometryCollection(list(part.geometry)), None))
        keys = [name for name, *_rest in rows]
    quiet, statistic = (
        Engine(engine.sources, engine.supposing),
        query.measure.statistic,
    )  # the whole selection has made its assumptions
    table = {
        "group": pd.array([name for name, *_rest in rows], "str"),
        "count": [len(part) for _name, part, *_rest in rows],
        statistic: [figure(quiet, query, part, ground) for _name, part, _shape, ground in rows],
    }
    shapes = [shape for _name, _part, shape, _ground in rows]
    return gpd.GeoDataFrame(table, keys, geometry=shapes, crs=4326)


def against(versus: Versus, first: "pd.Series[float]", other: "pd.Series[float]") -> "pd.Series[float]":
    """Nothing has a ratio to zero."""
    if versus.how == "ratio":
        return first / other.where(other != 0) * versus.per
    return (first - other).abs() if versus.how == "gap" else first - other


def _relation(query: Query) -> Any:
    if query.group_m is not None:
        return "near"
    cut = is_size(query.measure.value) and query.measure.statistic in ("sum", "density", "share")
    return "intersects" if cut and not counts_whole(query.select.layers) else "in"
