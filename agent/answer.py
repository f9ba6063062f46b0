"""The analyst's answer, from stored facts. It is plain text, one statement a line."""

import json
from typing import Any

from pydantic_ai import DeferredToolRequests

from agent.chips import chips
from agent.intent import Reading
from agent.memory import reading_of
from agent.state import CountedPatches, State
from agent.titles import title
from base.errors import NeedsAnswer
from base.i18n import _, listed, say
from core.brief.sentences import by_class, by_district, concentration, crossings, evidence_for_none, found
from core.detection.run import caution, run_title, warnings_of
from core.query.language import Query, dumped, is_single, loaded
from core.query.replies import NAMED, lead_sentence, reply_lines
from core.selection.patches import unread
from db.tables import Step
from review.desk.queue import progress
from review.field.listing import due_stops

SPREAD_FROM = 10
"""Fewer patches than this have no direction worth telling."""


def conclude(state: State, output: str | DeferredToolRequests, preface: str = "") -> None:
    """Fill in the turn. Text as `output` is a language model's comment, which has passed its guard."""
    turn = state.turn
    turn.layer_names = [output["layer"] for output in state.results.made if "layer" in output]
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
    """Any warning, what was asked for, the details, and last how the request was read."""
    results, reading = state.results, reading_of(state.turn)
    lines = (
        [_("Only the language model could read this request. Check that “Read as” says what you meant.")]
        if reading.by_model
        else []
    )
    lines += [
        *(caution(results.finding.run) if results.finding else ()),
        *(line for facts in results.made for line in _made(facts)),
    ]
    verdict, figures = _yes_or_no(state), _figures(state)
    of_one = verdict and reading.intent and not reading.intent.exceptions  # a count of 0 or 1 would add nothing
    asked = [*verdict, *(line for line in figures if not of_one or line.startswith("· "))]
    if reading.intent and reading.intent.report and results.told:
        lines += [*results.told, *(asked[:1] if results.finding else ())]
    else:
        lines += [*asked, *results.told] if results.reply else [*results.told, *asked]
    lines += [_("The result is ready to download.")] if "export" in results.links else []
    if reading.intent and (chip_texts := [chip.text for chip in chips(reading.intent)]):
        marked = [_("{words} (as before)", words=text) if text in reading.carried else text for text in chip_texts]
        lines.append(read_as() + _("; ").join(marked))
    return "\n".join(dict.fromkeys(lines))


def read_as() -> str:
    """How an answer's last line begins, where it restates the request."""
    return _("{measure}: {figure}", measure=_("Read as"), figure="")


def offer_heading(reading: Reading) -> str:
    """Return the line that stands above the readings that a turn offers."""
    if reading.offers[1:]:
        return _("Do you mean one of these? Answer with its number, or reword the question.")
    return _("This is the nearest reading. Say yes to run it, or reword the question.")


def _yes_or_no(state: State) -> list[str]:
    """Return the answer to “are they all…?”, or to whether one patch or case is so."""
    reply, intent = state.results.reply, reading_of(state.turn).intent
    if reply and intent and intent.of_change and is_single(intent.things) and intent.statistic == "count":
        asked = not (intent.exceptions or intent.show) and (intent.conditions or intent.place)
        return [_("Yes.") if reply.features else _("No.")] if asked else []
    if not (reply and intent and intent.exceptions):
        return []
    return [
        _("No, not all. The exceptions: {count:,}.", count=reply.features) if reply.features else _("Yes, all of them.")
    ]


def _figures(state: State) -> list[str]:
    finding, reply = state.results.finding, state.results.reply
    if not reply:
        return [f"· {say(assumption)}" for assumption, _points in state.results.assumptions]
    if not finding:
        return reply_lines(state.workspace, reply)
    query, counted = loaded(Query, reply.query), found(finding.totals, finding.selection)
    if query != Query(query.select) or query.select.order_by:
        lead, *rest = reply_lines(state.workspace, reply)
        table = [line for line in rest if "\t" in line]
        return [lead, *table, counted, *_details(state, finding, False, not table), *rest[len(table) :]]
    listing = reply_lines(state.workspace, reply)[1:2] if 3 < reply.features <= NAMED else []
    return [
        counted,
        *listing,
        *_details(state, finding, True),
        *(f"· {say(assumption)}" for assumption, points in reply.assumptions if points),
    ]


def summary(state: State) -> str:
    """The answer's totals, without the rows, passages and single patches that it lists."""
    results = state.results
    lines = [_made(facts)[0] for facts in results.made if "layer" in facts]
    if results.finding:
        lines += [found(results.finding.totals, results.finding.selection), *_details(state, results.finding, True)]
    return "\n".join(lines + ([lead_sentence(results.reply)] if results.reply else []))


def _made(facts: dict[str, Any]) -> list[str]:
    if "layer" in facts:
        return [_("Made the layer {layer}. Features: {features:,}.", **facts), *facts["notes"]]
    return [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in facts.items()]


def _details(state: State, finding: CountedPatches, in_full: bool, by_districts: bool = True) -> list[str]:
    """`in_full` is for the answer that counts the patches."""
    run, totals = finding.run, finding.totals
    done, queued = progress(state.workspace, run)
    lines = [run_title(state.workspace, run)]
    lines += [*unread(state.workspace, run, finding.selection), *evidence_for_none(totals, run)]
    if in_full and len(totals.by_class) > 1:
        lines.append(by_class(totals))
    if by_districts and len(totals.by_district) > 1:
        lines.append(by_district(totals))
    if in_full and totals.patches >= SPREAD_FROM:
        lines.append(concentration(finding.direction))
    if (in_full or totals.crossing == totals.patches) and (totals.patches or not run.comparison.lines):
        lines += crossings(totals, run)
    if state.results.short_of_period:
        lines.append(_("The imagery covers only part of the period that you asked about."))
    lines += warnings_of(state.workspace, run)
    if in_full and queued > done:
        lines.append(_("Waiting for review: {count:,}.", count=queued - done))
    if "brief_id" in state.results.links:
        visits = len(due_stops(state.workspace, run, finding.selection))
        lines.append(_("The brief is ready. On its field-check list: {count:,}.", count=visits))
    return lines
