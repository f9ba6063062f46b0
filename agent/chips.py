"""An intent in the reader's words, as chips. Joined, they are a request that the parser reads as the same intent."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from agent.intent import Intent, Span
from agent.titles import title
from base.i18n import N_, _, listed
from core.query.description import papers
from core.query.language import PATCHES, Features, Measure, Top, conjuncts, is_single
from core.query.replies import UNITS
from core.query.restate import (
    condition_text,
    features_text,
    measure_text,
    nested_text,
    order_text,
    supposition_text,
    value_text,
)

TASKS = {"building": N_("building change"), "land": N_("farmland change"), "all": N_("all change")}
CONTRASTS = {
    "difference": N_("how many more than {other}"),
    "shortfall": N_("how many fewer than {other}"),
    "gap": N_("difference from {other}"),
    "ratio": N_("how many times {other}"),
}
REPORTS = {
    "brief": N_("brief"),
    "surroundings": N_("brief, with the surroundings"),
    "field_list": N_("field-check list"),
}


@dataclass(frozen=True)
class Chip:
    text: str
    without: Intent | None
    """The intent once this chip is removed. None for one that can only be changed."""


def chips(intent: Intent) -> list[Chip]:
    """None for a map or a profile, whose answers list what they did."""
    steps = [
        Chip(f"{title(step.tool)} ({listed(_argument(value) for _name, value in step.arguments)})", None)
        for step in intent.steps
    ]
    return steps + ([*_selection(intent), *_figure(intent), *_output(intent)] if intent.subject else [])


def sentence_of(intent: Intent) -> str:
    return _("; ").join(chip.text for chip in chips(intent))


def _argument(value: Features | float | str) -> str:
    return features_text(value) if isinstance(value, Features) else value if isinstance(value, str) else f"{value:g}"


def _selection(intent: Intent) -> Iterator[Chip]:
    assert intent.subject
    yield Chip(_subject(intent, intent.subject), None)
    if intent.place:
        yield Chip(_("in {other}", other=nested_text(intent.place)), replace(intent, place=None))
    for span in intent.periods:
        yield Chip(
            span_text(span), replace(intent, periods=tuple(period for period in intent.periods if period != span))
        )
    for condition in intent.conditions:
        rest = tuple(kept for kept in intent.conditions if kept != condition)
        asking = intent.exceptions and condition != intent.conditions[-1]
        yield Chip(condition_text(condition), replace(intent, conditions=rest, exceptions=asking))
    for supposition in intent.suppose:
        yield Chip(
            supposition_text(supposition),
            replace(intent, suppose=tuple(kept for kept in intent.suppose if kept != supposition)),
        )


def _subject(intent: Intent, subject: Features) -> str:
    if subject.layers != (PATCHES,) or not intent.task or is_single(subject):
        return features_text(subject)
    named = [condition_text(part) for part in conjuncts(subject.where)]
    by_kind = any(getattr(part, "value", "") == "kind" for part in conjuncts(subject.where))
    return " ".join(named if by_kind else [_(TASKS[intent.task]), *named])


def span_text(span: Span) -> str:
    if span.months:
        return _("the last {count} months", count=span.months)
    if span.start and span.end:
        return _("{start} to {end}", start=span.start, end=span.end)
    return _("since {date}", date=span.start) if span.start else _("until {date}", date=span.end)


def _figure(intent: Intent) -> Iterator[Chip]:
    of_part = intent.meeting if intent.rival_value else None
    figure = measure_text(Measure(intent.statistic, intent.value, None if of_part else intent.meeting))
    figure = _("{things} {conditions}", things=figure, conditions=condition_text(of_part)) if of_part else figure
    alone = intent.subject and is_single(intent.subject) or (intent.order_by and intent.top and intent.top.limit == 1)
    if intent.statistic != "count":
        text = value_text(intent.value) if alone and intent.value and intent.statistic in ("sum", "min") else figure
        yield Chip(text, replace(intent, statistic="count", value=None, meeting=None))
    if intent.unit:
        yield Chip(_("in {unit}", unit=_(UNITS[intent.unit].label)), replace(intent, unit=None))
    if intent.contrast and intent.rival:
        other = value_text(intent.rival_value) if intent.rival_value else nested_text(intent.rival)
        text = (
            _("as a share of the total {value}", value=other)
            if intent.rival == intent.subject
            else _(CONTRASTS[intent.contrast], other=other) + (f" × {intent.per:g}" if intent.per != 1 else "")
        )
        yield Chip(text, replace(intent, contrast=None, rival=None, rival_value=None, per=1))
    if groups := intent.group_by:
        text = value_text(groups) if isinstance(groups, str) else nested_text(groups)
        ungrouped = replace(intent, group_by=None, group_m=None, top=intent.top if intent.order_by else None)
        yield Chip(
            _("for each of {groups}", groups=text + (f" ({intent.group_m:g} m)" if intent.group_m else "")), ungrouped
        )
    if intent.top:
        text = order_text(intent.order_by, intent.top or Top(), "" if intent.order_by else figure)
        yield Chip(text, replace(intent, order_by=None, top=None))


def _output(intent: Intent) -> Iterator[Chip]:
    if intent.show:
        yield Chip(_("showing {fields}", fields=listed(map(value_text, intent.show))), replace(intent, show=()))
    if intent.report:
        name = papers()[intent.report].label if intent.report in papers() else _(REPORTS[intent.report])
        text = _("for {count} teams", count=intent.teams) if intent.teams else name
        yield Chip(text, replace(intent, report=None, teams=None))
    if intent.export:
        kind = "shapefile" if intent.export == ".zip" else intent.export[1:]
        yield Chip(_("export as {format}", format=kind), replace(intent, export=None))
