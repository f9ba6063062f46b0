"""The reasoner: it puts one analyst's claim to the other, asks for finer evidence, and recommends."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from pydantic import BaseModel

from agent.team.roles import Role
from base.i18n import N_, _
from core.gis.districts import Area
from core.profile.evidence import cited
from core.profile.findings import Claim, Conflict, Exchange, Report
from core.profile.probes import PROBES, Dispute, opposed, probes_for
from core.profile.survey import Survey
from core.profile.vocabulary import called
from db.tables import Evidence

MOST_ROUNDS, MOST_IDLE = 5, 2
CHOOSE = "You lead a district profile. Two units of evidence disagree. Choose the probe most likely to explain why."
RECOMMEND = (
    "You advise a planning bureau. Give at most four recommendations, each following from the units that it cites."
)
ADVICE = {
    "late_food": N_("{place}: see whether some places to eat can stay open later."),
    "night": N_("{place}: little is open at night. Weigh that before planning for evening use."),
    "transit": N_("{place}: look at where a further stop or a shorter walk to one would help."),
    "green": N_("{place}: look for ground for small parks."),
    "crossings": N_("{place}: visit the patches that cross a control line first."),
    "": N_("{place}: look into {theme}, where the evidence is unfavourable."),
}


class Choice(BaseModel):
    probe: str


def _conflict(place: str, first: Evidence, other: Evidence) -> Conflict:
    good, bad = (first, other) if first.stance > 0 else (other, first)
    sides = {
        name: _("the comments on {theme}", theme=called(unit.topic))
        if unit.type == "comments"
        else _("the figures on {theme}", theme=called(unit.topic))
        for name, unit in (("good", good), ("bad", bad))
    }
    return Conflict(
        place=place,
        text=_("In {place}, {good} are favourable, but {bad} are not.", place=place, **sides),
        cites=[first.number, other.number],
    )


def settle(roles: Mapping[str, Role], survey: Survey, places: Sequence[Area], report: Report) -> None:
    """Each round puts one further question for each conflict that is still open."""
    waiting = []
    for place in places:
        units = survey.ledger.of(place.name)
        for comments in (unit for unit in units if unit.type == "comments"):
            if measured := next((unit for unit in units if unit.type == "measure" and opposed(comments, unit)), None):
                report.conflicts.append(_conflict(place.name, comments, measured))
                waiting.append(
                    (dispute := Dispute(place, comments, measured), report.conflicts[-1], probes_for(dispute))
                )
    idle = 0
    for number in range(2, MOST_ROUNDS + 1):
        waiting = [(dispute, conflict, left) for dispute, conflict, left in waiting if not conflict.explanation]
        if not waiting or idle >= MOST_IDLE:
            break
        known = len(survey.ledger.units)
        report.exchanges += [_probe(roles, survey, number, *dispute) for dispute in waiting if dispute[2]]
        idle = 0 if len(survey.ledger.units) > known else idle + 1
    if all(conflict.explanation for conflict in report.conflicts):
        report.stopped = _("The rounds ended because every dimension was settled.")
    else:
        report.stopped = (
            _("The rounds ended after two with nothing new.")
            if idle >= MOST_IDLE
            else _("The rounds ended at their limit.")
        )


def _probe(
    roles: Mapping[str, Role], survey: Survey, number: int, dispute: Dispute, conflict: Conflict, left: list[str]
) -> Exchange:
    summary = [f"{cited(unit)}: {unit.content}" for unit in (dispute.said, dispute.measured)] + [
        f"Probe {name}: {PROBES[name][0]}" for name in left
    ]
    with roles["reasoner"].working():
        chosen = (
            roles["reasoner"].ask(
                CHOOSE,
                "\n".join(summary),
                Choice,
                lambda choice: [f"choose among {left}"] if choice.probe not in left else [],
            )
            if left[1:]
            else None
        )
    left.remove(name := chosen.probe if chosen else left[0])
    (question, probe), role = PROBES[name], "text" if name == "date" else "spatial"
    with roles[role].working():
        found = probe(survey, dispute)
    answer = Claim(text=_("The data cannot tell."), cites=[])
    if found:
        unit, conflict.explanation = found
        conflict.cites.append(unit.number)
        answer = Claim(text=unit.content, cites=[unit.number])
    return Exchange(round=number, role=role, question=f"{conflict.text} {_(question)}", answer=answer)


def last_check(survey: Survey, report: Report) -> None:
    """Findings that contradict each other, and that no round has dealt with, are reported as conflicts."""
    handled = {number for conflict in report.conflicts for number in conflict.cites}
    for place in report.places:
        for first, other in combinations(survey.ledger.of(place), 2):
            if first.topic == other.topic and opposed(first, other) and not {first.number, other.number} <= handled:
                report.conflicts.append(_conflict(place, first, other))


def recommend(role: Role, survey: Survey, report: Report) -> None:
    units = [unit for unit in survey.ledger.units if unit.stance < 0]
    advice: dict[str, list[int]] = {}
    for unit in units:
        theme = called(unit.topic) if unit.topic not in ADVICE else ""
        advice.setdefault(_(ADVICE.get(unit.topic, ADVICE[""]), place=unit.place, theme=theme), []).append(unit.number)
    report.recommendations = role.claims(
        RECOMMEND, units, [Claim(text=text, cites=cites) for text, cites in advice.items()]
    )
    if gaps := [unit.number for unit in survey.ledger.units if unit.type == "gap" and unit.key != "thin"]:
        report.recommendations.append(
            Claim(text=_("Fill the gaps in the data before deciding on what they concern."), cites=gaps)
        )
