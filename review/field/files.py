"""The field-check list as a phone page, a workbook, printable sheets, CSV, GPX, KML or GeoPackage."""

import base64
import re
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader

from base.access import may
from base.errors import Refused
from base.i18n import _, language, listed
from core.cases.ledger import ledger
from core.detection.run import pair_of, run_title
from core.gis.writers import check_suffix, write_csv, write_layer
from core.imagery.pictures import jpeg, side_by_side
from core.patches.words import word
from core.selection.export import is_local
from core.text import without_controls
from db.tables import Run
from db.workspace import Workspace, atomically
from review.cases.pictures import dated_pictures
from review.cases.visits import listed_id
from review.field.listing import CHOICES, HEADINGS, headings
from review.field.phone import page_data
from review.field.teams import keep
from review.field.workbook import OWN_PX, write_field_workbook

LOCATED_SUFFIXES = (".gpx", ".kml", ".gpkg")
SUFFIXES = (".xlsx", ".html", ".csv", *LOCATED_SUFFIXES)
PICTURED = 300
"""Rows with pictures, highest priority first. More would make the file too heavy for a phone."""


def write_field_list(
    workspace: Workspace, run: Run | None, stops: gpd.GeoDataFrame, path: Path, team: str | None = None
) -> None:
    """With `team`, only that team's stops. From now on every stop stays with its team."""
    suffix, names = check_suffix(path, SUFFIXES), headings(workspace)
    if suffix in LOCATED_SUFFIXES:
        _check_located(run)
    stops, title = _going_out(workspace, stops, team).drop(columns="subject"), _title(workspace, run)
    table, codes = pd.DataFrame(stops[list(HEADINGS)]), workspace.settings.field_columns
    if suffix == ".csv":
        write_csv(table.rename(columns=names), path)
    elif suffix == ".gpkg":
        write_layer(
            stops.astype({"id": "str" if stops.id.dtype == object else stops.id.dtype}).rename(columns=codes), path
        )
    elif suffix == ".kml":
        write_layer(stops.assign(Name=stops.id.astype(str), id=stops.id.astype(str)).rename(columns=codes), path)
    else:
        pictures = {} if suffix == ".gpx" else _pictures(workspace, run, stops)
        with atomically(path) as draft:
            if suffix == ".xlsx":
                write_field_workbook(table, names, pictures, title, draft)
            else:
                text = _rendered(
                    f"sheets{suffix}.j2",
                    title=title,
                    names=names,
                    choices=list(map(word, CHOICES)),
                    stops=table.astype(object).fillna("").to_dict("records"),
                    pictures={id: base64.b64encode(p).decode() for id, p in pictures.items()},
                )
                draft.write_text(text, encoding="utf-8")


def phone_page(
    workspace: Workspace, run: Run | None, stops: gpd.GeoDataFrame, team: str | None, send_to: str | None = None
) -> str:
    """One page with all that it needs inside it. `send_to` is the address that takes results, where a server shows it."""
    _check_located(run)
    stops, names = _of_team(stops, team), headings(workspace)
    heading = f"{_('Field check')} · {team_name(team)}" if team else _("Field check")
    data = page_data(workspace, stops, _pictures(workspace, run, stops), names)
    data |= {"heading": heading, "title": _title(workspace, run), "sendTo": send_to}
    return _rendered("phone.html.j2", data=data)


def write_phone_pages(
    workspace: Workspace, run: Run | None, stops: gpd.GeoDataFrame, path: Path, team: str | None = None
) -> None:
    """Into one .html file, or else into a folder, with a page for each team."""
    if path.suffix.lower() == ".html":
        pages = {path: team}
    else:
        teams = [team] if team else stops.team.astype(str).unique()
        pages = {path / f"{file_stem(team)}.html": team for team in teams}
    _going_out(workspace, stops, team)
    for target, page_team in pages.items():
        with atomically(target) as draft:
            draft.write_text(phone_page(workspace, run, stops, page_team), encoding="utf-8")


def team_name(team: str) -> str:
    return _("Team {number}", number=team) if team.isdecimal() else team or _("No district")


def file_stem(team: str) -> str:
    return "field_check_" + re.sub(r"\W", "_", team)


def _check_located(run: Run | None) -> None:
    if run and is_local(run):
        raise Refused(_("These pictures have no georeference, so there is no place to navigate to."))


def _title(workspace: Workspace, run: Run | None) -> str:
    return run_title(workspace, run) if run else _("Issued patches")


def _going_out(workspace: Workspace, stops: gpd.GeoDataFrame, team: str | None) -> gpd.GeoDataFrame:
    """Return the team's stops. All stops now stay with their teams, unless the reader may only look."""
    team_stops = _of_team(stops, team)
    if may("judge"):
        keep(workspace, stops)
    return team_stops


def _of_team(stops: gpd.GeoDataFrame, team: str | None) -> gpd.GeoDataFrame:
    teams = stops.team.astype(str)
    if team is not None and not (teams == team).any():
        raise Refused(_("Team {team} has no stop. Teams with stops: {known}.", team=team, known=listed(teams.unique())))
    return (stops if team is None else stops[teams == team]).drop(columns="deal")


def _rendered(template: str, **values: object) -> str:
    pages = Environment(loader=FileSystemLoader(Path(__file__).parent / "templates"), autoescape=True, trim_blocks=True)
    return without_controls(pages.get_template(template).render(_=_, language=language.get(), **values))


def _pictures(workspace: Workspace, run: Run | None, stops: gpd.GeoDataFrame) -> dict[int | str, bytes]:
    first, pictures = stops.sort_values("priority", kind="stable").head(PICTURED), dict[int | str, bytes]()
    issued = first.id.map(lambda id: isinstance(id, str)).astype(bool)
    if run:
        pair, detected = pair_of(workspace, run), first[~issued].to_crs(run.comparison.crs)
        for id, outline in zip(detected.id, detected.geometry, strict=True):
            pictures[id] = jpeg(side_by_side(pair, run.comparison.crs, outline, OWN_PX))
    wanted = set(first.id[issued])
    cases = ledger(workspace).itertuples() if wanted else []
    for case in (case for case in cases if listed_id(case.number) in wanted):
        if dates := [picture for _scene, picture in dated_pictures(workspace, case, OWN_PX)[:2]]:
            pictures[listed_id(case.number)] = jpeg(np.hstack(dates))
    return pictures
