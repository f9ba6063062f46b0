"""Choosing how the field-check list is split and written."""

from dataclasses import asdict
from functools import partial
from urllib.parse import urlencode, urlsplit

import geopandas as gpd
import streamlit as st

from base.access import may
from base.i18n import N_, _, language, listed
from core.brief.render import escaped
from core.cases.period import Period
from core.detection.run import run_title
from core.selection.export import is_local
from db.tables import Run
from pages.widgets.files import download
from pages.widgets.frame import act_button
from review.field.files import LOCATED_SUFFIXES, file_stem, team_name, write_field_list, write_phone_pages
from review.field.listing import period_list
from review.field.teams import deal_again, is_kept, keep
from tuban.web.endpoint import served

PHONE = "phone"
FORMATS = {
    ".xlsx": N_("Excel, with pictures"),
    PHONE: N_("Phone page, works offline"),
    ".html": N_("Printable sheets"),
    ".csv": "CSV",
    ".gpx": "GPX",
    ".kml": "KML",
    ".gpkg": "GeoPackage",
}


def field_download(run: Run | None, period: Period) -> gpd.GeoDataFrame:
    """The whole list's button, and one for each team. Returns the list as it would be downloaded."""
    workspace, located = served(), not (run and is_local(run))
    formats = [form for form in FORMATS if located or form not in (PHONE, *LOCATED_SUFFIXES)]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        form = st.selectbox(
            _("Format"), formats, format_func=lambda key: _(FORMATS[key]), key="field-format", width=220
        )
        teams = st.selectbox(
            _("Teams"),
            [*range(1, 13), 0],
            format_func=lambda n: str(n or _("One per district")),
            key="teams",
            persist_state="session",
            width=140,
        )
        stops = period_list(workspace, run, period, teams or None)
        write = partial(write_phone_pages if form == PHONE else write_field_list, workspace, run, stops)
        suffix, stem = ".html" if form == PHONE else form, f"field_check_{run.id if run else 0}"
        name = stem + (".zip" if form == PHONE and teams != 1 else suffix)
        title = f"{_('Field-check list')} {run_title(workspace, run) if run else period.label}"
        download(_("Download the list"), name, write, stops.empty, title=title)
        if may("judge") and is_kept(workspace, stops):
            hint = _("Teams keep the stops that they were given. This shares out what is left anew.")
            act_button(_("Deal again"), partial(deal_again, workspace, stops), help=hint, type="tertiary")
    # A team's link shows the same stops all day only once the teams are kept.
    linked = located and (teams in (0, 1) or is_kept(workspace, stops))
    if form == PHONE:
        st.caption(_("An iPhone cannot run the file. Its team opens the phone page from this server, or takes Excel."))
    if located and not linked and may("judge") and len(stops):
        act_button(_("Give the teams these stops, and their phone pages"), partial(keep, workspace, stops))
    for team, team_stops in stops.groupby(stops.team.astype(str), sort=False):
        with st.container(horizontal=True, vertical_alignment="center"):
            districts = (
                listed(filter(None, team_stops.district.unique())) if teams and team_stops.district.any() else ""
            )
            count = _("Stops: {count:,}.", count=len(team_stops))
            st.markdown(f"**{escaped(team_name(team))}** · {count} {escaped(districts)}", width="stretch")
            if teams != 1:
                download(
                    _("Download"),
                    file_stem(team) + suffix,
                    partial(write, team=team),
                    title=f"{title} {team_name(team)}",
                )
            if linked:
                of = {name: value for name, value in ({"run": run and run.id} | asdict(period)).items() if value}
                query = {"teams": teams, "team": team, "language": language.get()} | of
                st.link_button(_("Open the phone page"), f"/ui/field?{urlencode(query)}", icon=":material/smartphone:")
    if linked and (st.context.url or "").startswith("http:") and urlsplit(st.context.url).hostname != "localhost":
        st.caption(_("Phones give no position to a page at an http:// address. Ask the office for the https:// one."))
    return stops
