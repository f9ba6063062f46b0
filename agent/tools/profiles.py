"""The toolkit for profiles."""

from typing import Any, Literal

import numpy as np
import shapely
from pydantic_ai import RunContext

from agent.state import State
from agent.team.profile import make_profile
from base.errors import NeedsAnswer, Refused
from base.i18n import _, listed
from core.checkup.files import cell_text, heading, legend
from core.checkup.table import check_up
from core.gis.districts import Area, find_district
from core.gis.districts import districts as known_districts
from core.gis.proximity import buffered
from core.profile.document import evidence_of, method, title_of
from core.profile.findings import Finding, Report
from core.profile.online import geocode
from core.profile.surroundings import AROUND_M
from core.profile.vocabulary import called
from db.tables import Patch

MOST_PLACES = 4
Focus = Literal[
    "population", "vitality", "night", "living", "transport", "mix", "change", "comments", "health", "education"
]


def profile(
    context: RunContext[State],
    districts: tuple[str, ...] = (),
    patch: int | None = None,
    address: str | None = None,
    focus: Focus | None = None,
) -> dict[str, Any]:
    """Say what a place is like, or compare places, with evidence. With no place given, it is the drawn area.

    Args:
        districts: From the user's words. Give two to compare them.
        patch: A patch's id, for its surroundings.
        address: A named place that is no district, for its surroundings.
        focus: What the user asked about, if only one thing.
    """
    state, workspace = context.deps, context.deps.workspace
    known = known_districts(workspace)
    places = [find_district(known, name) for name in dict.fromkeys(districts)]
    if patch is not None:
        places.append(_around(_("Patch {id}", id=patch), shapely.from_wkb(workspace.get(Patch, patch).wkb)))
    if address:
        point = geocode(workspace, address, known)
        places.append(_around(address, point) if point else find_district(known, address))
    if not (places := places or ([Area(_("the given place"), state.drawn.geometry)] if state.drawn else [])):
        raise NeedsAnswer(_("Of which place? Districts: {known}.", known=listed(area.name for area in known[:60])))
    if len(places) > MOST_PLACES:
        raise Refused(_("A profile compares at most {most} places.", most=MOST_PLACES))
    made = make_profile(workspace, places, state.progress)
    report = Report.model_validate(made.report)
    units = evidence_of(workspace, made)
    topical = {
        "night": {u.number for u in units if u.topic in ("night", "late_food") or u.key in ("hours", "raster", "food")},
        "comments": {u.number for u in units if u.type == "comments"},
        **{topic: {u.number for u in units if topic in (u.topic, u.key)} for topic in ("health", "education")},
    }
    lines = _topic_lines(report, topical[focus]) if focus in topical else _lines(report, focus)
    state.results.told += [
        title_of(report),
        *lines,
        *(conflict.told.cited for conflict in report.conflicts),
        method(report),
    ]
    state.results.links["profile_id"] = made.id
    return {"profile": made.id, "findings": lines}


def _around(name: str, shape: shapely.Geometry) -> Area:
    return Area(_("{metres} m around {name}", metres=AROUND_M, name=name), buffered(np.array([shape]), AROUND_M)[0])


def _lines(report: Report, focus: Focus | None) -> list[str]:
    """All of the dimension that was asked about, or else the first claim of each; and then the gaps."""
    findings = [finding for finding in report.findings if focus in (None, finding.dimension)]
    claims = [(finding, [claim.cited for claim in finding.claims[: None if focus else 1]]) for finding in findings]
    return _worded(report, [(finding, texts or [_("Not enough evidence")]) for finding, texts in claims])


def _topic_lines(report: Report, units: set[int]) -> list[str]:
    """The claims and gaps, of any dimension, that cite one of these units."""
    claims = [
        (finding, [claim.cited for claim in finding.claims if units & set(claim.cites)]) for finding in report.findings
    ]
    found = [
        (finding, texts) for finding, texts in claims if texts or any(units & set(gap.cites) for gap in finding.gaps)
    ]
    return _worded(report, [(finding, texts or [_("Not enough evidence")]) for finding, texts in found]) or [
        _("Not enough evidence")
    ]


def _worded(report: Report, claims: list[tuple[Finding, list[str]]]) -> list[str]:
    lines, gaps = list[str](), dict[str, str]()
    for finding, texts in claims:
        name = " · ".join([called(finding.dimension), *([finding.place] if len(report.places) > 1 else [])])
        lines += [_("{measure}: {figure}", measure=name, figure=text) for text in texts]
        gaps |= {gap.text: gap.cited for gap in finding.gaps}
    return lines + [f"{_('Gap:')} {gap}" for gap in list(gaps.values())[:6]]


def city_checkup(
    context: RunContext[State], districts: tuple[str, ...] = (), years: tuple[int, ...] = ()
) -> dict[str, Any]:
    """A city check-up: standard indicators by district, as Excel and Word.

    Args:
        districts: Only if the user named some.
        years: Only if the user gave one, or two to compare.
    """
    state = context.deps
    checkup, lines, missing = check_up(state.workspace, districts, years, state.progress), [], []
    for indicator, columns in checkup.columns.items():
        if all(cell.value is None for cell in columns[-1].cells):
            missing.append(_(indicator.name))
            continue
        remark = f" ({columns[-1].cells[-1].remark})" if columns[-1].cells[-1].remark else ""
        figures = " → ".join(cell_text(column.cells[-1]) for column in columns) + remark
        lines.append(_("{measure}: {figure}", measure=heading(indicator), figure=figures))
    lines += [_("No data for: {known}.", known=listed(missing))] if missing else []
    starred = any(column.cells[-1].partial for columns in checkup.columns.values() for column in columns)
    whole = [_("{count} districts together. The files have each one.", count=len(checkup.districts))] * (
        len(checkup.areas) > 1
    )
    state.results.told += [checkup.title, *whole, *lines, *([legend()] if starred else [])]
    return {"districts": districts, "years": years, "indicators": lines}


TOOLS = [profile, city_checkup]
