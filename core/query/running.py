"""Running a query, and keeping what it gave."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from base.errors import Refused
from base.i18n import Note, _, note
from core.patches.store import UNREJECTED
from core.query.engine import Engine, Frame
from core.query.language import (
    LAYER_FIELD,
    MOST_PARTS,
    PATCHES,
    Compare,
    Condition,
    Features,
    Query,
    Value,
    dumped,
    layers_in,
    walk,
)
from core.query.measures import against, figure, grouped, meets, second
from core.query.sources import Sources
from core.query.suppose import suppose
from core.query.unread import left_out
from db.frames import read_frame, read_without_shapes, write_frame
from db.tables import Reply, Run
from db.workspace import Workspace

COLUMNS = {"area": "area_m2", "length": "length_m", "distance": "distance_m", "covered": "covered_m2"}
DIGITS = {"coverage": 4, "longitude": 6, "latitude": 6}


@dataclass(frozen=True)
class Result:
    rows: Frame
    """The features with the fields to show or, for a grouped query, the groups."""
    value: float | None
    log: list[tuple[Features | Condition, int]]
    assumptions: list[tuple[Note, int]]
    run: Run | None
    wkb: pa.ChunkedArray | None
    """The rows' shapes, where they are a layer's own."""
    value_before: float | None = None


def execute(
    workspace: Workspace, query: Query, run: Run | None = None, place: shapely.Geometry | None = None
) -> Result:
    """Patches are those of `run`, or of the main run. Rejected ones count only where the query tests their status."""
    parts = list(walk(query))
    if len(parts) > MOST_PARTS:
        raise Refused(_("A query holds at most {most} parts.", most=MOST_PARTS))
    by_status = any(isinstance(part, Compare) and part.value == "status" and part.to == "rejected" for part in parts)
    sources = Sources(workspace, run, place, [] if by_status else [UNREJECTED])
    for name in layers_in(query):
        sources.frame([name])
    result = _once(Engine(sources), query)
    if not query.suppose:
        return result
    for supposition in query.suppose:
        suppose(Engine(sources), supposition)
    return replace(_once(Engine(sources, supposing=True), query), value_before=result.value)


def _once(engine: Engine, query: Query) -> Result:
    first_side = _side(engine, query)
    if not query.versus or (query.group_by and query.top and query.top.limit):
        return first_side
    other = _overall(engine, second(query, query.versus), engine.select(query.versus.select))
    if first_side.value is None or other is None:
        return replace(first_side, value=None)
    value = against(query.versus, pd.Series([first_side.value]), pd.Series([other]))[0]
    assumption = note(
        "The two figures are {first:,.15g} and {second:,.15g}.",
        first=round(first_side.value, 2),
        second=round(other, 2),
    )
    return replace(
        first_side,
        value=None if pd.isna(value) else float(value),
        assumptions=[(assumption, 0), *first_side.assumptions],
    )


def _side(engine: Engine, query: Query) -> Result:
    log: list[tuple[Features | Condition, int]] = []
    frame = engine.select(query.select, log)
    value = _overall(engine, query, frame)
    rows = grouped(engine, query, frame) if query.group_by else _shown(engine, query, frame)
    value = len(rows) if query.group_by and query.top and query.top.limit else value
    run = engine.sources.run if PATCHES in layers_in(query) else None
    if run:
        if run.reliability.level != "good" or run.comparison.outdated:
            for warning in (note("The run that found these patches may have missed change."), *run.reliability.reasons):
                engine.assume(warning, 0)
        if unread := left_out(Engine(engine.sources), query.select):
            engine.assume(unread, 0)
    reshaped = query.group_by or query.select.outline
    wkb = None if reshaped else engine.sources.stored_wkb(query.select.layers, frame.index)
    return Result(rows, value, log, engine.assumptions, run, wkb)


def _overall(engine: Engine, query: Query, frame: Frame) -> float | None:
    """The figure of the whole selection. A density or share by district is over all of those districts."""
    if (
        isinstance(query.group_by, Features)
        and query.group_m is None
        and query.measure.statistic in ("density", "share")
    ):
        query = replace(query, measure=replace(query.measure, inside=query.measure.inside or query.group_by))
    return figure(engine, query, frame)


def _shown(engine: Engine, query: Query, frame: Frame) -> Frame:
    layers = query.select.layers
    field_names: list[Value] = [c for c in frame.columns if c != "geometry" and (c != LAYER_FIELD or len(layers) > 1)]
    worked_out = [value for value in (query.select.order_by, query.measure.value) if value and value not in field_names]
    rows = frame[["geometry"]].copy()
    for value in dict.fromkeys(query.show or [*field_names, *worked_out]):
        if isinstance(value, str):
            values = engine.values(value, frame, layers)
            rows[str(values.name).lstrip("@")] = values
            continue
        rows[COLUMNS.get(value.of, value.of)] = (
            engine.values(value, frame, layers).round(DIGITS.get(value.of, 1)).convert_dtypes()
        )
        if value.of == "distance" and value.other and (name_field := engine.sources.name_field(value.other.layers)):
            others, found, _metres = engine.nearest(frame, value.other)
            rows["nearest"] = np.append(others[name_field].to_numpy(object), [None])[found]
    if query.measure.meeting:
        rows["meets"] = meets(engine, query.measure, frame, layers)
    return rows[[*rows.columns[1:], "geometry"]].reset_index(drop=True)


def answer_query(
    workspace: Workspace,
    query: Query,
    sentence: str = "",
    run: Run | None = None,
    place: shapely.Geometry | None = None,
    assumptions: Sequence[tuple[Note, int]] = (),
) -> Reply:
    """Run and store. `assumptions` are those already made in reading the sentence."""
    result = execute(workspace, query, run, place)
    reply = Reply(
        sentence=sentence,
        query=dumped(query),
        run_id=result.run.id if result.run else None,
        place_wkb=place.wkb if place else None,
        value=result.value,
        value_before=result.value_before,
        features=result.log[-1][1],
        log=[(dumped(step), count) for step, count in result.log],
        assumptions=[*assumptions, *result.assumptions],
    )
    with workspace.writing() as session:
        session.add(reply)
        session.flush()
        write_frame(result.rows.reset_index(drop=True), _rows_path(workspace, reply), result.wkb)
    return reply


def reply_rows(workspace: Workspace, reply: Reply) -> Frame:
    return read_frame(_rows_path(workspace, reply))


def reply_fields(workspace: Workspace, reply: Reply) -> pd.DataFrame:
    return read_without_shapes(_rows_path(workspace, reply))


def _rows_path(workspace: Workspace, reply: Reply) -> Path:
    return workspace.home / "results" / f"{reply.id}.parquet"
