"""Follow-ups on change that no query expresses: one patch's story, and two periods side by side."""

import datetime as dt
from typing import Any

from pydantic_ai import RunContext

from agent.state import State
from agent.tools.change import Kind, Names, area_named
from base.errors import NeedsAnswer, Refused
from base.i18n import _, listed
from core.brief.sentences import crossings, evidence_for_none, found
from core.detection.plan import ChangeTask, Request
from core.detection.run import caution, run_title, warnings_of
from core.imagery.search import Period, find_pair
from core.patches.explanation import explanation
from core.patches.store import get_patch
from core.query.language import Compare, Features
from core.selection.patches import selected, totals
from review.record.history import patch_history
from review.runs import make_run

MOST_CLOUD = 0.6


def patch_story(context: RunContext[State], patch: int | None = None) -> dict[str, Any]:
    """Tell all about one patch: what and where it is, its verdicts, and why it scored as it did.

    Args:
        patch: The number that the user gave. Leave it out for the patch that was picked out last.
    """
    state, workspace = context.deps, context.deps.workspace
    if not (patch := patch or state.one_patch() or state.focus.patch):
        raise NeedsAnswer(_("Which patch? Give its number."))
    stored = get_patch(workspace, patch)
    judged = (line for line in patch_history(workspace, stored) if line.decision.what == "status" and not line.undone)
    verdicts = [f"{line.decision.created.astimezone():%Y-%m-%d} {line.text}" for line in judged]
    lines = [*explanation(workspace, stored), _("Verdicts: {verdicts}.", verdicts=listed(verdicts))]
    state.results.told, state.results.reply, state.results.finding = lines, None, None
    state.results.links |= {"patch_id": stored.id}
    return {"patch": patch, "story": lines}


def compare_periods(
    context: RunContext[State],
    first_start: dt.date,
    first_end: dt.date,
    second_start: dt.date,
    second_end: dt.date,
    districts: Names = (),
    kind: Kind = "any",
    task: ChangeTask = "building",
) -> dict[str, Any]:
    """Set the change in two periods side by side. It finds the imagery and runs the model itself.

    Args:
        first_start: From the user's words; January 1 for a bare year.
        first_end: From the user's words; December 31 for a bare year.
        second_start: From the user's words.
        second_end: From the user's words.
        districts: Districts that the user named.
        kind: The kind of change that the user named.
        task: The same as for prepare_pair.
    """
    state, workspace, area = context.deps, context.deps.workspace, area_named(context.deps, districts)
    periods = Period(first_start, first_end), Period(second_start, second_end)
    pairs = [find_pair(workspace, area and area.geometry, period, MOST_CLOUD)[:2] for period in periods]
    if [scene.id for scene in pairs[0]] == [scene.id for scene in pairs[1]]:
        raise Refused(_("Both periods come to the same two scenes, so there is nothing to compare."))
    selection, lines, counted, reused = (
        Features(where=None if kind == "any" else Compare("kind", "is", kind)),
        [],
        [],
        [],
    )
    for before, after in pairs:
        made = make_run(workspace, Request(before, after, area, task), state.progress, commanded=False)
        run = made.run
        total = totals(selected(workspace, run, selection), list(run.comparison.lines), workspace.settings.review_below)
        assert before.date and after.date
        yearly = _("That is {area:,.0f} m² a year.", area=total.area_m2 * 365.25 / (after.date - before.date).days)
        lines += [*caution(run), run_title(workspace, run), f"{found(total, selection)} {yearly}"]
        lines += [*evidence_for_none(total, run), *crossings(total, run)]
        counted.append(total)
        reused.append(made.reused)
    patches, area_m2 = counted[1].patches - counted[0].patches, counted[1].area_m2 - counted[0].area_m2
    difference = _(
        "The second period against the first: {count:+,} patches, {area:+,} m².", count=patches, area=area_m2
    )
    state.results.told = [*lines, difference, *warnings_of(workspace, run)]
    return {
        "patches": [totals.patches for totals in counted],
        "area_m2": [totals.area_m2 for totals in counted],
        "cached": all(reused),
    }


TOOLS = [patch_story, compare_periods]
