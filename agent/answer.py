"""The analyst's answer, from stored facts. It is plain text, one statement a line."""

import json
from typing import Any

from pydantic_ai import DeferredToolRequests

from agent.state import CountedPatches, State
from agent.titles import title
from base.errors import NeedsAnswer
from base.i18n import _, listed
from core.brief.sentences import by_class, by_district, concentration, crossings, evidence_for_none, found
from core.change.run import caution, run_title, warnings_of
from core.change.selection import unread
from core.query.language import Compare, Computed, Measure, Query, Spatial, dumped, loaded, walk
from core.query.replies import reply_lines
from db.tables import Step
from review.field.listing import field_list
from review.queue import progress

SPREAD_FROM = 10
"""Fewer patches than this have no direction worth telling."""


def conclude(state: State, output: str | DeferredToolRequests, preface: str = "") -> None:
    """Fill in the turn. Text as `output` is a language model's comment, which has passed its guard."""
    turn = state.turn
    turn.layer_names = [one["layer"] for one in state.results.made if "layer" in one]
    if isinstance(output, DeferredToolRequests):
        asked = [output.metadata[call.tool_call_id]["question"] for call in output.calls]
        turn.status, text = "question", asked[0] if asked else _interim(state)
    elif state.attempts.refusal:
        turn.status = (
            "failed"
            if state.attempts.crashed
            else "question"
            if isinstance(state.attempts.refusal, NeedsAnswer)
            else "refused"
        )
        text = str(state.attempts.refusal)
    else:
        remark = _("The language model adds: {text}", text=output) if output not in ("", "done") else ""
        turn.status, text = "done", "\n".join(filter(None, [answer(state), remark]))
        turn.sqlmodel_update(state.results.links)
        if state.results.reply:
            turn.value, turn.reply_id = state.results.reply.value, state.results.reply.id
        if state.results.finding:
            turn.run_id, turn.selection = state.results.finding.run.id, dumped(state.results.finding.selection)
    turn.answer = "\n".join(filter(None, [preface, text]))


def _interim(state: State) -> str:
    steps = state.workspace.rows(Step, Step.turn_id == state.turn.id)
    done = _("So far, in {count} steps: {steps}.", count=len(steps), steps=listed(title(s.tool) for s in steps if s.ok))
    return "\n".join(filter(None, [done, answer(state), _("There is more to do. Say yes to go on.")]))


def answer(state: State) -> str:
    lines = [line for facts in state.results.made for line in _made(facts)]
    if state.results.finding:
        lines += _change(state, state.results.finding)
    if state.results.reply and not (
        state.results.finding
        and not state.results.finding.doubtful
        and _told_by_totals(loaded(Query, state.results.reply.query))
    ):
        lines += reply_lines(state.workspace, state.results.reply)
    return "\n".join(
        lines
        + state.results.told
        + ([_("The result is ready to download.")] if "export" in state.results.links else [])
    )


def summary(state: State) -> str:
    """The answer's totals, without the rows, passages and single patches that it lists."""
    lines = [_made(facts)[0] for facts in state.results.made if "layer" in facts]
    if state.results.finding:
        lines += _change(state, state.results.finding)
    return "\n".join(lines + (reply_lines(state.workspace, state.results.reply)[:1] if state.results.reply else []))


def _told_by_totals(query: Query) -> bool:
    """Whether it only counts or measures patches by kind and line, as the lines on change already do."""
    tests = [part for part in walk(query) if isinstance(part, Compare | Spatial)]
    plain = query.measure in (Measure(), Measure("sum", Computed("area"))) and not (
        query.group_by or query.versus or query.show or query.select.order_by
    )
    return plain and all(isinstance(test, Compare) and test.value in ("kind", "type", "crosses") for test in tests)


def _made(facts: dict[str, Any]) -> list[str]:
    if "layer" in facts:
        return [_("Made the layer {layer}. Features: {features:,}.", **facts), *facts["notes"]]
    return [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in facts.items()]


def _change(state: State, finding: CountedPatches) -> list[str]:
    run, totals = finding.run, finding.totals
    done, queued = progress(state.workspace, run)
    lines = [*caution(run), run_title(state.workspace, run), found(totals, finding.selection)]
    lines += [*unread(state.workspace, run, finding.selection), *evidence_for_none(totals, run)]
    if len(totals.by_class) > 1:
        lines.append(by_class(totals))
    if len(totals.by_district) > 1:
        lines.append(by_district(totals))
    if totals.patches >= SPREAD_FROM:
        lines.append(concentration(finding.direction))
    if totals.patches or not run.lines:
        lines += crossings(totals, run)
    if state.results.short_of_period:
        lines.append(_("The imagery covers only part of the period that you asked about."))
    lines += warnings_of(state.workspace, run)
    if queued > done:
        lines.append(_("Waiting for review: {count:,}.", count=queued - done))
    if "brief_id" in state.results.links:
        visits = len(field_list(state.workspace, run, finding.selection))
        lines.append(_("The brief is ready. On its field-check list: {count:,}.", count=visits))
    return lines
