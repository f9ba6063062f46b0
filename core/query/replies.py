"""A stored reply as text, as plain data and as files."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from base.i18n import N_, _, listed, say, spellings
from core.gis.measure import MU_M2, whole_m2
from core.gis.writers import write_layer
from core.patches.words import area_text
from core.query.labels import code_text, is_area, is_date
from core.query.language import CASES, Computed, Features, Logic, Query, Top, Unit, counts_whole, loaded
from core.query.measures import headline
from core.query.restate import (
    CONTRASTS,
    asked_text,
    condition_text,
    features_text,
    measure_text,
    order_text,
    query_text,
    unit_of,
    value_text,
)
from core.query.running import COLUMNS, reply_fields, reply_rows
from db.tables import Reply
from db.workspace import Workspace


class ShownUnit(NamedTuple):
    label: str
    base: str
    """The unit that values are in."""
    size: float


UNITS: dict[Unit, ShownUnit] = {
    "m2": ShownUnit(N_("m²"), "m²", 1),
    "mu": ShownUnit(N_("mu"), "m²", MU_M2),
    "ha": ShownUnit(N_("hectares"), "m²", 1e4),
    "km2": ShownUnit(N_("km²"), "m²", 1e6),
    "m": ShownUnit("m", "m", 1),
    "km": ShownUnit("km", "m", 1000),
    "yuan": ShownUnit("yuan", "yuan", 1),
    "wan_yuan": ShownUnit(N_("× 10,000 yuan"), "yuan", 1e4),
}
LONG_M = 10_000
NAMED, MOST_GROUPS, DOUBTFUL_FROM = 8, 20, 40
"""Assumptions that weigh 40 points together bring a warning."""


def figure_text(query: Query, value: float | None) -> str:
    """Return a figure of the query with its unit, which is the one that was asked for if it fits."""
    measure, versus = query.measure, query.versus
    if value is None or value != value:
        return _("none")
    if versus and versus.how == "ratio":
        is_part = is_area(measure.value) and versus.select.layers == query.select.layers and versus.measure != measure
        return f"{value:.1%}" if is_part else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    if measure.statistic == "share" or getattr(measure.value, "of", "") == "coverage":
        return f"{value:.1%}"
    if measure.statistic in ("count", "distinct"):
        return _number(value)
    if isinstance(measure.value, Computed) and measure.value.of == "density":
        return _per_km2(value, unit_of(replace(measure.value, of="total")), query.unit)
    if measure.statistic == "density":
        return _per_km2(value, unit_of(measure.value), query.unit)
    return _amount(value, unit_of(measure.value), query.unit)


def _number(value: float) -> str:
    return (
        f"{value:,.0f}"
        if abs(value) >= 1000 or value == int(value)
        else f"{value:,.2f}"
        if abs(value) >= 0.1
        else f"{value:.2g}"
    )


def _amount(value: float, own_unit: str, asked: Unit | None) -> str:
    """Return an amount in the unit that was asked for, with its own after it. Long distances are in km."""
    asked = asked or ("km" if own_unit == " m" and abs(value) >= LONG_M else None)
    plain = (f"{whole_m2(value):,.0f}" if own_unit == " m²" else _number(value)) + own_unit
    if not asked or own_unit.strip() not in spellings(UNITS[asked].base):
        return area_text(value) if own_unit == " m²" else plain
    if UNITS[asked].size == 1:
        return plain
    return _("{figure} ({same})", figure=f"{_number(value / UNITS[asked].size)} {_(UNITS[asked].label)}", same=plain)


def _per_km2(value: float, own_unit: str, asked: Unit | None) -> str:
    if own_unit == " m" and asked != "m":
        value, own_unit = value / 1000, " km"
    return _("{amount} per km²", amount=_number(value) + own_unit)


def steps(reply: Reply) -> list[tuple[str, int]]:
    """Each step of the selection in words, and the count left after it."""
    return [
        (
            condition_text(loaded(Logic, {"kind": "and", "of": [step]}))
            if "kind" in step
            else features_text(loaded(Features, step)),
            count,
        )
        for step, count in reply.log
    ]


def reply_lines(workspace: Workspace, reply: Reply) -> list[str]:
    """What was asked for, in a sentence; some of the rows; and what was assumed."""
    query, rows = loaded(Query, reply.query), reply_fields(workspace, reply)
    lines = _of_groups(query, reply, rows) if query.group_by else _of_features(query, reply, rows)
    lines += [f"· {say(assumption)}" for assumption, _points in reply.assumptions]
    if sum(points for _said, points in reply.assumptions) > DOUBTFUL_FROM:
        lines.append(_("This answer rests on many assumptions. Check them before you use it."))
    return list(filter(None, lines))


def lead_sentence(reply: Reply) -> str:
    """The figure of the whole selection, with no feature's name."""
    query = loaded(Query, reply.query)
    figure, things = figure_text(query, reply.value), features_text(query.select)
    if query.suppose:
        figure = _(
            "{before} now, and {after} in that case", before=figure_text(query, reply.value_before), after=figure
        )
    if query.versus:
        sides = {"own": things, "other": features_text(query.versus.select), "measure": measure_text(query.measure)}
        if query.versus.how == "ratio" and query.versus.measure != query.measure:
            sides = {"own": sides["measure"], "other": measure_text(query.versus.measure), "measure": things}
        if query.versus.how == "ratio":
            return _("{figure}: the ratio of {own} to {other} ({measure}).", figure=figure, **sides)
        return _("{figure}: the difference between {own} and {other} ({measure}).", figure=figure, **sides)
    if query.measure.statistic == "count":
        return _("{figure} in all: {things}.", things=things, figure=figure)
    if query.measure.statistic == "rule":
        return _("{figure} of {things} meet the rule.", things=things, figure=figure)
    alone = reply.features == 1 and query.measure.statistic in ("sum", "min", "max") and query.measure.value
    measure = value_text(alone) if alone else measure_text(query.measure)
    if counts_whole(query.select.layers) and query.measure.statistic == "sum" and not alone:
        things = _("{things} ({count:,} in all)", things=things, count=reply.features)
    measure = measure[:1].lower() + measure[1:]
    return _("{figure}: the {measure}, for {things}.", things=things, measure=measure, figure=figure)


def _first(descending: bool, names: str, measure: str, things: str, of_date: bool = False) -> str:
    amounts = N_("{names}: the lowest {measure} ({things})."), N_("{names}: the highest {measure} ({things}).")
    dates = N_("{names}: the earliest {measure} ({things})."), N_("{names}: the latest {measure} ({things}).")
    text = (dates if of_date else amounts)[descending]
    return _(text, names=names, measure=measure[:1].lower() + measure[1:], things=things)


def _of_groups(query: Query, reply: Reply, rows: Any) -> list[str]:
    """Return the lead, and then a line for each group: its name, a tab and its figure."""
    shown, things = rows.head(MOST_GROUPS), features_text(query.select)
    figures = [
        (name, figure_text(query, value)) for name, value in zip(shown["group"], shown[headline(query)], strict=True)
    ]
    table = [f"{name}\t{figure}" for name, figure in figures]
    table += [_("And {count:,} more.", count=len(rows) - len(shown))] if len(rows) > len(shown) else []
    if not (query.top and query.top.limit):
        return [lead_sentence(reply), *table]
    if query.top == Top(query.top.descending, 1):
        return [_first(query.top.descending, listed(" · ".join(row) for row in figures), asked_text(query), things)]
    order = order_text(None, query.top, asked_text(query))
    return [_("{names} ({things}; {order}).", names=listed(shown["group"]), things=things, order=order), *table]


def _of_features(query: Query, reply: Reply, rows: Any) -> list[str]:
    statistic = headline(query)
    if statistic == "rule":
        return [
            lead_sentence(reply),
            _("Not meeting it: {count:,}.", count=int((~rows["meets"]).sum()) if "meets" in rows else 0),
        ]
    listable = not rows.empty and statistic not in ("share", "density", "distinct", *CONTRASTS)
    chosen, totalled = (
        query.select,
        (counts_whole(query.select.layers) or is_area(query.measure.value) or query.measure.inside)
        and statistic != "count",
    )
    listing = _first_rows(query, rows) if listable and not (totalled and not chosen.limit) else ""
    if (
        listing
        and statistic == "count"
        and chosen.order_by
        and (chosen.limit, chosen.skip, query.suppose) == (1, None, ())
    ):
        return [
            _first(
                chosen.descending,
                listing,
                value_text(chosen.order_by),
                features_text(Features(chosen.layers, chosen.where)),
                is_date(chosen.order_by),
            )
        ]
    if (
        listing
        and statistic == "count"
        and not query.suppose
        and (query.select.limit or (query.show and len(rows) == 1))
    ):
        return [_("{names} ({things}).", names=listing, things=features_text(query.select))]
    return [f"{lead_sentence(reply)} {listing}"] if listing and len(rows) <= 3 else [lead_sentence(reply), listing]


def _first_rows(query: Query, table: Any) -> str:
    """Features with no name are passed over, unless they were ranked or fields were asked for."""
    asked = query.select.order_by, query.measure.value
    asked_columns = [
        COLUMNS.get(value.of, value.of) if isinstance(value, Computed) else str(value).lstrip("@")
        for value in asked
        if value
    ]
    wanted = [
        table.columns[0],
        "nearest",
        *asked_columns,
        *(["area_m2"] if counts_whole(query.select.layers) and not asked_columns else []),
    ]
    columns = list(table.columns) if query.show else [name for name in dict.fromkeys(wanted) if name in table]
    shown = (table if query.show or query.select.order_by else table.dropna(subset=columns[:1])).head(
        MOST_GROUPS if CASES in query.select.layers else NAMED
    )
    if len(columns) == 1 and columns[0] != "id" and not query.show and table[columns[0]].dtype.kind in "iuf":
        return ""  # bare numbers name nothing
    texts = [
        " · ".join(map(partial(_cell, query.unit), columns, row)) for row in shown[columns].astype(object).to_numpy()
    ]
    return listed(texts) + ("…" if len(table) > len(shown) else "") if texts else ""


def _cell(asked: Unit | None, column: str, value: Any) -> str:
    if pd.isna(value) or value == "":
        return "–"
    if column == "coverage":
        return f"{value:.1%}"
    unit = " m²" if column.endswith("_m2") or is_area(f"@{column}") else unit_of(column)
    unit = " m" if column.endswith("_m") else unit
    return _amount(value, unit, asked) if asked and unit else code_text(column, value) or f"{value}{unit}"


def record(reply: Reply) -> dict[str, Any]:
    """Sentence, query and execution log together."""
    return {
        "reply": reply.id,
        "sentence": reply.sentence,
        "query": reply.query,
        "restated": query_text(loaded(Query, reply.query)),
        "run": reply.run_id,
        "value": reply.value,
        "value_before": reply.value_before,
        "features": reply.features,
        "log": [{"step": text, "left": count} for text, count in steps(reply)],
        "assumptions": [{"text": say(assumption), "points": points} for assumption, points in reply.assumptions],
        "score": max(100 - sum(points for _said, points in reply.assumptions), 0),
        "answered": reply.created.isoformat(timespec="seconds"),
    }


def write_reply(workspace: Workspace, reply: Reply, folder: Path) -> list[Path]:
    """The rows as GeoJSON and CSV, and the log."""
    *tables, log = files = [folder / name for name in ("result.geojson", "result.csv", "query.json")]
    rows = reply_rows(workspace, reply)
    for path in tables:
        write_layer(rows, path)
    log.write_text(json.dumps(record(reply), ensure_ascii=False, indent=2), encoding="utf-8")
    return files
