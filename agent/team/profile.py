"""Making a profile: evidence first, then the rounds, and then findings that cite it."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

from agent.team import reasoner
from agent.team.collector import collect
from agent.team.roles import Role
from base.i18n import _, language, listed, recording
from base.progress import Progress, quiet
from base.settings import Endpoint
from core.gis.districts import Area
from core.profile import remote
from core.profile.articles import written_about
from core.profile.comments import listen
from core.profile.evidence import Ledger
from core.profile.findings import Claim, Exchange, Finding, Report
from core.profile.indicators import INDICATORS
from core.profile.signs import street_signs
from core.profile.vocabulary import DIMENSIONS, called
from db.tables import Evidence, Profile
from db.workspace import Workspace

WRITE = "You are the {role} analyst of a district profile. In at most three short claims, say what this evidence shows of {subject}."
GAP_COST, MARKED = 0.85, 1.25
"""What each missing source leaves of a finding's confidence; and the ratio to the city that is worth a word."""


def make_profile(workspace: Workspace, places: Sequence[Area], progress: Progress = quiet) -> Profile:
    """Study the places, and store the profile with its evidence."""
    ledger = Ledger()
    with recording() as notes:
        report = _study(workspace, places, ledger, progress)
    report.notes = notes
    with workspace.writing() as session:
        session.add(profile := Profile(language=language.get(), report=report.model_dump(mode="json")))
        session.flush()
        session.add_all(unit.sqlmodel_update({"profile_id": profile.id}) for unit in ledger.units)
    return profile


def _study(workspace: Workspace, places: Sequence[Area], ledger: Ledger, progress: Progress) -> Report:
    awake = dict[Endpoint, bool]()
    roles = {name: Role(name, workspace.settings, awake) for name in ("collector", "spatial", "text", "reasoner")}
    progress(0, _("Collecting"))
    with roles["collector"].working():
        survey = collect(workspace, roles["collector"], places, ledger)
    report = Report(
        places=[place.name for place in places],
        layers={kind: list(source.layers) for kind, source in survey.sources.items()},
    )
    held = listed(f"{called(kind)} ({source.name})" for kind, source in survey.sources.items())
    report.exchanges.append(
        Exchange(round=1, role="collector", question=_("What is there to go on?"), answer=Claim(text=held, cites=[]))
    )
    from_above = [
        partial(step, workspace, survey) for step in (remote.recent_change, remote.imagery_cover, remote.rasters)
    ]
    work: list[tuple[str, str, list[Callable[[Area], None]]]] = [
        ("spatial", _("What do the figures say?"), [*(partial(step, survey) for step in INDICATORS), *from_above]),
        (
            "text",
            _("What do people say?"),
            [partial(listen, survey), partial(street_signs, survey), partial(written_about, workspace, survey)],
        ),
    ]
    for role, question, steps in work:
        known = len(ledger.units)
        for step, place in product(steps, places):
            progress(min(len(ledger.units) / 60 / len(places), 0.6), called(role))
            with roles[role].working():
                step(place)
        answer = Claim(text=_("Units of evidence: {count}.", count=len(ledger.units) - known), cites=[])
        report.exchanges.append(Exchange(round=1, role=role, question=question, answer=answer))
    reasoner.settle(roles, survey, places, report)
    for dimension, name in product(DIMENSIONS, report.places):
        progress(0.6 + 0.4 * len(report.findings) / len(DIMENSIONS) / len(places), called(dimension))
        report.findings.append(_finding(roles, name, dimension, ledger.of(name, dimension)))
    with roles["reasoner"].working():
        reasoner.last_check(survey, report)
        reasoner.recommend(roles["reasoner"], survey, report)
    report.efforts = {name: role.effort for name, role in roles.items()}
    return report


def _finding(roles: dict[str, Role], place: str, dimension: str, units: list[Evidence]) -> Finding:
    claims, known = [], [unit for unit in units if unit.type != "gap"]
    for name, kind in (("spatial", "measure"), ("text", "comments")):
        of_kind = [unit for unit in known if unit.type == kind and unit.key != "sample"]
        with roles[name].working():
            claims += roles[name].claims(
                WRITE.format(role=name, subject=DIMENSIONS[dimension].lower()), of_kind, list(map(_by_rules, of_kind))
            )
    # No model may leave out who wrote the comments, or reword a quotation.
    claims += [_by_rules(unit) for unit in known if unit.key in ("sample", "article")]
    gaps = [unit for unit in units if unit.type == "gap"]
    sure = max((unit.confidence for unit in known if unit.key not in ("sample", "sign")), default=0) * GAP_COST ** sum(
        gap.key not in ("partial", "thin") for gap in gaps
    )
    return Finding(
        place=place, dimension=dimension, claims=claims, gaps=list(map(_by_rules, gaps)), confidence=round(sure, 2)
    )


def _by_rules(unit: Evidence) -> Claim:
    ratio = unit.value / unit.baseline if unit.type == "measure" and unit.value is not None and unit.baseline else 1
    word = ([_("That is well above the whole.")] if ratio >= MARKED else []) + (
        [_("That is well below the whole.")] if ratio <= 1 / MARKED else []
    )
    return Claim(text=" ".join([unit.content, *word]), cites=[unit.number])
