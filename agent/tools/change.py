"""The change toolset."""

import datetime as dt
from functools import cache
from typing import Annotated, Any

from pydantic import Field
from pydantic_ai import FunctionToolset, RunContext

from agent.state import Finding, State
from agent.tools.queries import answered, as_query
from base.errors import NeedsAnswer, Refused
from base.i18n import _, language, listed, say
from core.change import presets
from core.change.classify import classify
from core.change.run import ChangeTask, Request, check_order, detect, finished_run, plan_run
from core.change.selection import named_lines, selected, totals
from core.gis.districts import Area, districts, find_district, joined
from core.imagery.catalogue import find_scene
from core.imagery.search import Period, find_pair
from core.query.language import PATCHES, Compare, Features, Query, dumped, walk
from db.tables import Brief, Run
from review.intake import open_review

Context = RunContext[State]
Result = dict[str, Any]
Names = tuple[str, ...]


def _area(state: State, names: Names) -> Area | None:
    known = districts(state.workspace)
    return joined([find_district(known, name) for name in names]) if names else state.drawn


def _request(state: State, before: str, after: str, **rest: Any) -> Request:
    first, second = find_scene(state.workspace, before), find_scene(state.workspace, after)
    check_order(first, second)
    return Request(first, second, **rest)


def find_imagery(
    context: Context,
    districts: Names = (),
    start: dt.date | None = None,
    end: dt.date | None = None,
    months: Annotated[int | None, Field(ge=1, le=1200)] = None,
    max_cloud: Annotated[float, Field(ge=0, le=1)] = 0.6,
) -> Result:
    """Choose the two scenes to compare. Call this first.

    Args:
        districts: Districts that the user named. Leave empty for the drawn area, or for everything.
        start: The first day of the period, if the user gave a date.
        end: The last day of the period, if the user gave a date.
        months: The length of a relative period such as "the last two years". It counts back from the newest scene.
        max_cloud: The largest share of cloud to accept.
    """
    state, area = context.deps, _area(context.deps, districts)
    before, after, state.short_of_period = find_pair(
        state.workspace, area and area.geometry, Period(start, end, months), max_cloud
    )
    return {"before": before.name, "before_date": str(before.date), "after": after.name, "after_date": str(after.date)}


def prepare_pair(context: Context, before: str, after: str, task: ChangeTask = "building") -> Result:
    """Bring two scenes to one grid and align them.

    Args:
        before: The earlier scene, from find_imagery.
        after: The later scene, from find_imagery.
        task: "building" for buildings, "land" for farmland turned to roads, ponds, buildings or bare soil.
    """
    state = context.deps
    engine = plan_run(state.workspace, _request(state, before, after, task=task), state.progress).engine
    return engine.pair.preparation.model_dump(include={"shift_px", "measured_share", "correlation_after"}) | {
        "model": engine.model.name
    }


def detect_change(
    context: Context,
    before: str,
    after: str,
    districts: Names = (),
    task: ChangeTask = "building",
    preset: presets.PresetName = "standard",
) -> Result:
    """Run the change model, or find the run that already did.

    Args:
        before: The earlier scene, from find_imagery.
        after: The later scene, from find_imagery.
        districts: The same as for find_imagery.
        task: The same as for prepare_pair.
        preset: "survey" keeps patches from 75 m², "small" from 20 m²; "roads" lowers the threshold.
    """
    state = context.deps
    request = _request(state, before, after, area=_area(state, districts), task=task, preset=presets.preset(preset))
    plan = plan_run(state.workspace, request, state.progress)
    earlier = finished_run(state.workspace, plan)
    run = earlier or detect(state.workspace, plan, state.progress)
    return {"run": run.id, "cached": earlier is not None, "warnings": [say(warning) for warning in run.warnings]}


def classify_patches(context: Context, run: int) -> Result:
    """Give each patch its likely use and the date when it first appeared.

    Args:
        run: From detect_change.
    """
    state, stored = context.deps, context.deps.workspace.get(Run, run)
    classify(state.workspace, stored, state.progress)
    return {"patches_by_kind": selected(state.workspace, stored, Features()).kind.value_counts().to_dict()}


def overlay(context: Context, run: int) -> Result:
    """Hold the patches against districts and control lines, and queue the doubtful ones for review.

    Args:
        run: From detect_change.
    """
    return {"control_lines": open_review(context.deps.workspace, context.deps.workspace.get(Run, run)).lines}


def statistics(context: Context, run: int, query: Query | str = Query(), lines: Names = ()) -> Result:  # noqa: B008
    """Count and measure the patches that the user asked about. The answer is written from this.

    Args:
        run: From detect_change.
        query: A query on the layer @patches, or the name of a selection from it. Leave it out for all change.
        lines: Control lines that the user named, as overlay gives them. Leave empty for all.
    """
    state, stored = context.deps, context.deps.workspace.get(Run, run)
    asked = as_query(state, query)
    if "cells" not in stored.measures:
        raise Refused(_("The run has not been overlaid yet."))
    named = [*lines, *named_lines(asked.select)]
    applying = [line for line in stored.lines if line in named]
    unknown = [line for line in named if not any(line in known or known in line for known in applying)]
    if unknown or (not stored.lines and Compare("crosses", "missing") in walk(asked)):
        text = _(
            "No control line {name} is loaded for this area. Control lines: {known}.",
            name=next(iter(unknown), ""),
            known=listed(stored.lines),
        )
        raise NeedsAnswer(text)
    result = answered(state, asked, stored)
    if asked.select.layers == (PATCHES,) and not asked.suppose:
        patches = selected(state.workspace, stored, asked.select)
        counted = totals(patches, applying or list(stored.lines), state.workspace.settings.review_below)
        state.finding = Finding(stored, asked.select, counted)
    return result


def write_brief(context: Context, run: int) -> Result:
    """Write the brief on the patches that statistics counted.

    Args:
        run: From detect_change.
    """
    state = context.deps
    if state.finding is None or state.finding.run.id != run:
        raise Refused(_("The run has no statistics yet."))
    brief = Brief(run_id=run, selection=dumped(state.finding.selection), language=language.get())
    state.workspace.save(brief)
    state.turn.brief_id = brief.id
    return {"brief": brief.id}


@cache
def change_toolset() -> FunctionToolset[State]:
    tools: list[Any] = [find_imagery, prepare_pair, detect_change, classify_patches, overlay, statistics, write_brief]
    return FunctionToolset(tools, sequential=True, max_retries=2)
