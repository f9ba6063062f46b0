"""The analyst's answer, from stored facts. It is plain text, one statement a line."""

import json
from typing import Any

from agent.state import Finding, State
from base.i18n import _, say
from core.brief.sentences import crossings, found
from core.change.run import run_title
from core.query.language import Compare, Computed, Measure, Query, Spatial, loaded, walk
from core.query.replies import reply_lines
from review.queue import progress


def answer(state: State) -> str:
    lines = [line for facts in state.made for line in _made(facts)]
    if state.finding:
        lines += _change(state, state.finding)
    if state.reply and not (state.finding and _told_by_totals(loaded(Query, state.reply.query))):
        lines += reply_lines(state.workspace, state.reply)
    return "\n".join(lines + [_("The result is ready to download.")] * state.turn.export)


def _told_by_totals(query: Query) -> bool:
    """Whether it only counts or measures patches by kind and line, as the lines on change already do."""
    tests = [part for part in walk(query) if isinstance(part, Compare | Spatial)]
    plain = query.measure in (Measure(), Measure("sum", Computed("area"))) and not (
        query.group_by or query.show or query.select.order_by
    )
    return plain and all(isinstance(test, Compare) and test.value in ("kind", "crosses") for test in tests)


def _made(facts: dict[str, Any]) -> list[str]:
    if "layer" in facts:
        return [_("Made the layer {layer}. Features: {features:,}.", **facts), *facts["notes"]]
    return [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in facts.items()]


def _change(state: State, finding: Finding) -> list[str]:
    run, totals = finding.run, finding.totals
    done, queued = progress(state.workspace, run)
    lines = [run_title(state.workspace, run), found(totals, finding.selection)]
    if totals.patches or not run.lines:
        lines += crossings(totals, run)
    if state.short_of_period:
        lines.append(_("The imagery covers only part of the period that you asked about."))
    lines += map(say, run.warnings)
    if queued > done:
        lines.append(_("Waiting for review: {count:,}.", count=queued - done))
    return lines + [_("The brief is ready.")] * bool(state.turn.brief_id)
