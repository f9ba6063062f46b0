"""Profiles: what a place is like, with each citation on the map."""

from collections.abc import Sequence
from functools import partial
from urllib.parse import quote

import shapely
import streamlit as st

from agent.chats import queue_turn, start_turn
from agent.tools.profiles import MOST_PLACES
from base.access import may
from base.i18n import _, listed
from core.brief.render import escaped
from core.gis.districts import districts
from core.profile.behind import behind
from core.profile.document import method, profile_document, title_of
from core.profile.findings import Claim, Finding, Report
from core.profile.vocabulary import DIMENSIONS, called
from core.profile.wording import read_profile
from db.tables import Evidence, Job, Profile, Turn
from pages.widgets.document import document_downloads
from pages.widgets.frame import empty_state
from pages.widgets.map import place_map
from pages.widgets.progress import job_state
from tuban.web.endpoint import served


def page() -> None:
    workspace = served()
    names, profiles = (
        [area.name for area in districts(workspace)],
        {profile.id: profile for profile in reversed(workspace.rows(Profile))},
    )
    if not (names or profiles):
        return empty_state(
            _("There is no district yet"),
            _("Add districts, and layers such as points of interest, roads and comments."),
            "upload",
            _("Add imagery and layers"),
        )
    bar = st.container(horizontal=True, vertical_alignment="center")
    if may("analyse"):
        with bar:
            _ask(names)
    if not profiles:
        st.info(
            _("Choose a district, or several to compare. A team of analysts reads your layers, and cites its evidence.")
        )
        return None
    titles = {id: f"#{id} · {title_of(Report.model_validate(profile.report))}" for id, profile in profiles.items()}
    opened = st.session_state.get("profile")
    opened = opened if opened in profiles else next(iter(profiles))
    chosen = bar.selectbox(
        _("Profile"),
        profiles,
        list(profiles).index(opened),
        titles.__getitem__,
        f"profile-{opened}",
        label_visibility="collapsed",
    )
    if chosen != opened:
        st.session_state["profile"] = chosen
        st.rerun()
    profile = profiles[opened]
    if st.session_state.get("cited") != profile.id:  # a citation's number means nothing in another profile
        st.session_state["cited"], st.session_state["unit"] = profile.id, None
    report, units = read_profile(workspace, profile)
    with bar:
        document_downloads(partial(profile_document, workspace, profile), "profile", title_of(report))
    left, right = st.columns([5 * len(report.places) + 1, 5], gap="medium")
    with left:
        _report(report, [unit for unit in units if unit.type == "sign"])
    with right:
        return _unit(report, units)


def _ask(names: list[str]) -> None:
    workspace = served()
    chosen = st.multiselect(
        _("Districts"),
        names,
        max_selections=MOST_PLACES,
        placeholder=_("Choose districts"),
        label_visibility="collapsed",
        width=260,
        select_all=False,
    )
    if st.button(_("Make a profile"), type="primary", disabled=not chosen):
        queue_turn(workspace, turn := start_turn(workspace, _("Make a profile of {places}", places=listed(chosen))))
        st.session_state["profiling"] = turn.id
    if "profiling" in st.session_state:
        turn = workspace.get(Turn, st.session_state["profiling"])
        with st.container(key="floating"):
            job_state(workspace.get(Job, turn.job_id or 0))
        if turn.profile_id:
            st.session_state["profile"] = turn.profile_id
            del st.session_state["profiling"]
        elif turn.status not in ("running", "done"):
            st.warning(escaped(turn.answer))


def _claim(claim: Claim, key: str, gap: bool = False) -> None:
    text, cites = st.columns([8, 1] if len(claim.cites) < 2 else [3, 1], gap="xxsmall")
    text.markdown((f":orange[{_('Gap:')}] " if gap else "") + escaped(claim.text))
    with cites.container(horizontal=True, gap="xxsmall", horizontal_alignment="right"):
        for number in claim.cites[:5]:
            st.button(
                f"E{number}", key=f"cite-{key}-{number}", on_click=st.session_state.__setitem__, args=("unit", number)
            )


def _finding(finding: Finding, key: str) -> None:
    sure = (
        _("Confidence {confidence:.2f}", confidence=finding.confidence) if finding.claims else _("Not enough evidence")
    )
    st.markdown(f"**{called(finding.dimension)} · {escaped(finding.place)}** :gray-badge[{sure}]")
    for number, claim in enumerate([*finding.claims, *finding.gaps]):
        _claim(claim, f"{key}-{number}", claim in finding.gaps)


def _report(report: Report, signs: list[Evidence]) -> None:
    names = [_("Findings"), _("Conflicts and recommendations"), _("Rounds"), *([_("Street signs")] if signs else [])]
    findings, advice, rounds, *street = st.tabs(names)
    for tab in street:
        with tab, st.container(height=500, border=False):
            for sign in signs:
                _claim(Claim(text=sign.content, cites=[sign.number]), "sign")
    with findings, st.container(height=500, border=False, key="findings"):
        for dimension in DIMENSIONS:
            by_place = [finding for finding in report.findings if finding.dimension == dimension]
            for place, column in enumerate(st.columns(len(by_place), gap="medium") if by_place else ()):
                with column, st.container(gap="xsmall"):
                    _finding(by_place[place], f"{dimension}-{place}")
    with advice:
        for heading, claims, otherwise in (
            (_("Conflicts"), [conflict.told for conflict in report.conflicts], _("No finding contradicts another.")),
            (_("Recommendations"), report.recommendations, _("The evidence calls for no action.")),
        ):
            st.markdown(f"**{heading}**")
            for n, claim in enumerate(claims or [Claim(text=otherwise, cites=[])]):
                _claim(claim, f"{heading}-{n}")
    with rounds:
        for n, exchange in enumerate(report.exchanges):
            st.caption(
                escaped(
                    _("Round {round}, to the {role}:", round=exchange.round, role=called(exchange.role))
                    + " "
                    + exchange.question
                )
            )
            _claim(exchange.answer, f"round-{n}")
        spent = listed(
            f"{called(role)} {effort.seconds:.1f} s"
            + (" / " + _("{count:,} tokens", count=effort.tokens) if effort.writer else "")
            for role, effort in report.efforts.items()
        )
        st.caption(escaped(f"{report.stopped} {method(report)} {spent}"))


def _unit(report: Report, units: Sequence[Evidence]) -> None:
    unit = next((unit for unit in units if unit.number == st.session_state.get("unit")), units[0])
    with st.container(border=True, gap="xxsmall"):
        st.text(f"E{unit.number} · {unit.content}")
        if unit.type != "gap":
            st.caption(
                escaped(
                    f"{unit.source} · {unit.timestamp} · "
                    + _("Confidence {confidence:.2f}", confidence=unit.confidence)
                )
            )
        if unit.picture:
            st.html(f'<img src="/ui/photo?path={quote(unit.picture)}" height="90">')
    with st.container(key="evidence"):
        place_map(f"E{unit.number}", shapely.from_wkb(unit.wkb), behind(served(), report, unit))
