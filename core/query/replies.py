"""A stored reply as text, as plain data and as files."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from base.i18n import _, listed, say
from core.change.words import area_text
from core.gis.writers import write_layer
from core.query.language import Features, Logic, Query, loaded
from core.query.measures import headline
from core.query.restate import (
    CONTRASTS,
    asked_text,
    condition_text,
    features_text,
    query_text,
    value_text,
)
from core.query.running import reply_rows
from db.tables import Reply
from db.workspace import Workspace

DOUBTFUL_UNDER, NAMED = 60, 8


def score(reply: Reply) -> int:
    return max(100 - sum(points for _said, points in reply.assumptions), 0)


def figure_text(query: Query, value: float | None) -> str:
    measure = query.measure
    if value is None:
        return _("none")
    if query.versus and query.versus.how == "ratio":
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    if measure.statistic == "share" or getattr(measure.value, "of", "") == "coverage":
        return f"{value:.1%}"
    if getattr(measure.value, "of", "") in ("area", "covered") and measure.statistic != "density":
        return area_text(value)
    return f"{value:,.0f}" if abs(value) >= 1000 or value == int(value) else f"{value:,.2f}"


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
    """The figure, some of the rows, and then how it was reached."""
    query, rows = loaded(Query, reply.query), reply_rows(workspace, reply)
    figure, statistic = figure_text(query, reply.value), headline(query)
    if query.suppose:
        figure = _(
            "{before} now, and {after} in that case", before=figure_text(query, reply.value_before), after=figure
        )
    alone = reply.features == 1 and not query.versus and statistic in ("sum", "min", "max") and query.measure.value
    measure = _("Its {value}", value=value_text(alone)) if alone else asked_text(query)
    picked = statistic == "count" and query.select.limit == reply.features == 1 and len(rows.columns) > 1
    lines = (
        [_("{measure}: {figure}", measure=measure, figure=figure)]
        if not picked or bool(query.group_by or query.suppose)
        else []
    )
    if statistic == "rule":
        lines.append(_("Not meeting it: {count:,}.", count=int((~rows["meets"]).sum()) if "meets" in rows else 0))
    elif query.group_by:
        shown = rows.head(NAMED)
        figures = [figure_text(query, None if value != value else value) for value in shown[statistic]]
        lines.append(listed(map("{} {}".format, shown["group"], figures)) + ("…" if len(rows) > NAMED else ""))
    elif len(rows) and len(rows.columns) > 1 and statistic not in ("share", "density", "distinct", *CONTRASTS):
        lines.append(_first_rows(query, rows))
    return [*filter(None, lines), *reasoning(reply)]


def _first_rows(query: Query, rows: Any) -> str:
    """Features with no name are passed over, unless they were ranked or fields were asked for."""
    table = rows.drop(columns="geometry")
    worked_out = [
        name
        for name in (
            "nearest",
            "distance_m",
            "area_m2",
            "length_m",
            "age",
            "count",
            "total",
            "density",
            "covered_m2",
            "coverage",
        )
        if name in table
    ]
    ordering = [query.select.order_by] if query.select.order_by in table.columns else []
    columns = list(table.columns) if query.show else list(dict.fromkeys([table.columns[0], *ordering, *worked_out]))
    shown = (table if query.show or query.select.order_by else table.dropna(subset=columns[:1])).head(NAMED)
    if len(columns) == 1 and columns[0] != "id" and not query.show and table[columns[0]].dtype.kind in "iuf":
        return ""  # bare numbers name nothing
    if "coverage" in columns:
        shown = shown.assign(coverage=shown.coverage.map("{:.1%}".format))
    texts = [" · ".join(row) for row in shown[columns].astype("str").fillna("–").to_numpy()]
    return listed(texts) + ("…" if len(rows) > len(shown) else "") if texts else ""


def reasoning(reply: Reply) -> list[str]:
    lines = [
        _("Read as: {query}.", query=query_text(loaded(Query, reply.query))),
        _("Left after each step: {counts}.", counts=" → ".join(f"{count:,}" for _step, count in reply.log)),
        *(f"· {say(said)}" for said, _points in reply.assumptions),
        _("Score: {score} of 100.", score=score(reply)),
    ]
    doubt = _("This answer rests on many assumptions. Check them before you use it.")
    return lines + ([doubt] if score(reply) < DOUBTFUL_UNDER else [])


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
        "assumptions": [{"text": say(said), "points": points} for said, points in reply.assumptions],
        "score": score(reply),
        "answered": reply.created.isoformat(timespec="seconds"),
    }


def write_reply(workspace: Workspace, reply: Reply, folder: Path, suffixes: Sequence[str] = ()) -> list[Path]:
    """The rows as GeoJSON, CSV and with any other `suffixes`, and the log."""
    names = [f"result{suffix}" for suffix in dict.fromkeys([*suffixes, ".geojson", ".csv"])]
    *tables, log = files = [folder / name for name in (*names, "query.json")]
    for path in tables:
        write_layer(reply_rows(workspace, reply), path)
    log.write_text(json.dumps(record(reply), ensure_ascii=False, indent=2), encoding="utf-8")
    return files
