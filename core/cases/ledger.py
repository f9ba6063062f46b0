"""Reading the ledger. What a case has from the layers is brought up to date first, and only where it is out of date."""

import datetime as dt
import re
from functools import lru_cache
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from sqlmodel import Session, col, func, or_, select, true

from base.access import own_township
from base.errors import Forbidden, NeedsAnswer, Refused
from base.i18n import _, listed
from core.cases.fields import case_fields
from core.cases.links import links
from core.gis.districts import district_at, districts
from core.gis.layers import OUTLINED_ROLES
from core.gis.measure import area_m2
from core.gis.tables import plain
from core.land.approvals import approved, suggestions
from core.land.survey import surveyed_cases
from core.patches.overlay import against_lines
from db.case_tables import Case
from db.shapes import read_shapes, update_rows
from db.tables import Layer
from db.workspace import Workspace, digest

STANDING = col(Case.ended).is_(None)
AREAS = [name for name in Case.model_fields if name.endswith("_m2")]
SAME_PLACE_DEGREES = 1
GROUND = ("id", "wkb", "before", "after", "surveys")


def ledger(workspace: Workspace, *conditions: Any, samples: bool = False) -> gpd.GeoDataFrame:
    """Return the standing cases with all their columns, their `links`, and `suggestion`, `crosses`, `documents` and `overdue`.

    The sample town's cases are left out once there is a real one, unless `samples`. A township's account gets its own.
    """
    refresh(workspace)
    real_only = not samples and workspace.count(Case, STANDING, ~col(Case.synthetic)) > 0
    if conditions:
        cases = _stored(workspace, own_township(), real_only, *conditions)
    else:
        cases = _held(workspace, own_township(), real_only, _revision(workspace)).copy()
    for name, field in case_fields(workspace).items():
        if name not in Case.model_fields:
            texts = pd.Series([details.get(name, "") for details in cases.details], cases.index, "str")
            cases[name] = texts.replace("", None).astype(float) if field.kind == "number" else texts
    cases[AREAS] = cases[AREAS].astype(float)
    return cases.astype(dict.fromkeys(("finding", "sighting"), "str")).assign(
        district=cases.district.where(cases.district != "", cases.township),
        crosses=cases.crossings.map(";".join).astype(str),
        documents=cases.approvals.map(
            lambda approvals: ";".join(dict.fromkeys(approval["document"] for approval in approvals))
        ).astype(str),
        unapproved_m2=(cases.area_m2 - cases.approved_m2).clip(lower=0).round(2),
        suggestion=suggestions(cases, workspace.settings),
        overdue=(cases.stage != "closed")
        & (cases.status != "rejected")
        & (pd.to_datetime(cases.deadline) < pd.Timestamp(dt.date.today())),
    )


def _stored(workspace: Workspace, township: str, real_only: bool, *conditions: Any) -> gpd.GeoDataFrame:
    """Read the standing cases, of one township or with none of all, and their links."""
    there = (col(Case.district) == township) | ((col(Case.district) == "") & (Case.township == township))
    limits = [there if township else true(), ~col(Case.synthetic) if real_only else true()]
    with workspace.reading() as session:
        cases = read_shapes(session, Case, STANDING, *limits, *conditions).drop(columns="revision")
        return cases.join(links(session, cases))


@lru_cache(maxsize=3)
def _held(workspace: Workspace, township: str, real_only: bool, _revision: object) -> gpd.GeoDataFrame:
    """Keep the cases until any is written. Their revision is read first, so they are never older than it."""
    return _stored(workspace, township, real_only)


def _revision(workspace: Workspace) -> object:
    with workspace.reading() as session:
        return tuple(session.exec(select(func.count(), func.sum(Case.revision))).one())


def check_township(district: str) -> None:
    """Refuse an account that is limited to another township."""
    if own_township() not in ("", district):
        raise Forbidden(_("This account is limited to {township}.", township=own_township()))


def township_named(workspace: Workspace, name: str) -> str:
    """Return the name of a district, or of a township that patches were issued with, as the ledger spells it."""
    with workspace.reading() as session:
        known = {*(area.name for area in districts(workspace)), *session.exec(select(Case.township).distinct())} - {""}
    for township in known:
        if plain(township) == plain(name):
            return township
    raise Refused(_("There is no township {name}. Townships: {known}.", name=name, known=listed(sorted(known))))


def some_cases(workspace: Workspace, district: str | None = None) -> gpd.GeoDataFrame:
    """Return the ledger, or one township's part. An empty one is refused."""
    cases = ledger(workspace)
    if cases.empty:
        raise Refused(_("There is no case yet. Add issued patches (--role issued), or confirm a patch."))
    if district is not None and (cases := cases[cases.district.map(plain) == plain(district)]).empty:
        raise Refused(_("No case lies in {district}.", district=district))
    return cases


def one_case(workspace: Workspace, id: int) -> Any:
    """Return a row of the ledger, as a named tuple."""
    for case in ledger(workspace, Case.id == id, samples=True).itertuples():
        return case
    raise Refused(_("The case {number} is no longer in the ledger.", number=workspace.get(Case, id).number))


def any_case(session: Session, number: str) -> Case:
    """Return the case of that whole number, in any letter case and width, also one that has left the ledger."""
    case = session.exec(select(Case).where(Case.number == number.strip())).first()
    if case is None:
        numbers = session.exec(select(Case.id, Case.number)).all()
        id = next(
            (id for id, listed_number in numbers if plain(listed_number) == plain(number).removeprefix("'")), None
        )
        case = session.get(Case, id) if id else None
    if case is None:
        if re.fullmatch(r"\d[.,]\d+e\+?\d+", plain(number)):
            raise Refused(_("Excel has rounded the number to {number}. Format that column as text.", number=number))
        raise Refused(_("There is no case {number}.", number=number))
    check_township(case.district or case.township)
    return case


def find_case(session: Session, number: str) -> Case:
    """Return the case of that number, and refuse one that has left the ledger, with where it went."""
    case = any_case(session, number)
    if case.ended == "split":
        parts = session.exec(
            select(Case.number)
            .where(Case.parent_id == case.id, Case.origin == case.origin, col(Case.ended).is_distinct_from("withdrawn"))
            .order_by(col(Case.id))
        ).all()
        raise Refused(_("The case {number} was split into {known}.", number=case.number, known=listed(parts)))
    if case.ended:
        raise Refused(_("The case {number} is no longer in the ledger.", number=case.number))
    return case


def numbered(cases: pd.DataFrame, typed: str) -> list[str]:
    """Return the numbers that somebody may mean: that very one, or those whose serial it is, as 12 is of …010012."""
    numbers = cases.number.tolist()
    if same := [number for number in numbers if plain(number) == plain(typed)]:
        return same
    serial = re.compile(rf".*{re.escape(typed.zfill(3))}(?:-\d+)*")
    return [number for number in numbers if typed.isdecimal() and serial.fullmatch(number)]


def the_case(cases: pd.DataFrame, typed: str) -> str:
    found = numbered(cases, typed)
    if len(found) > 1:
        raise NeedsAnswer(_("Which case do you mean: {known}?", known=listed(found[:12])))
    if not found:
        raise Refused(_("There is no case {number}.", number=typed))
    return found[0]


def refresh(workspace: Workspace) -> None:
    """Work out again what cases have from the layers, where that is out of date.

    Whatever changes a case or a layer calls it, so a reader finds work left only after an upgrade.
    """
    if not workspace.count(Case, STANDING, _stale(_keys(workspace))):
        return
    with workspace.together(), workspace.writing() as session:
        keys = _keys(workspace)
        wanted = select(*(getattr(Case, column) for column in (*GROUND, *keys)))
        stale = pd.DataFrame(
            session.connection().execute(wanted.where(STANDING, _stale(keys))).all(),
            columns=[*GROUND, *keys],
        )
        for _same, cases in stale.groupby(list(keys)):
            outlines, parts = (
                shapely.from_wkb(cases.wkb.to_numpy()),
                [cases[["id"]].reset_index(drop=True).assign(**keys)],
            )
            if cases.lines_key.iloc[0] != keys["lines_key"]:
                parts.append(_placed(workspace, outlines))
            if cases.survey_key.iloc[0] != keys["survey_key"]:
                parts.append(surveyed_cases(workspace, outlines, cases))
            if cases.approvals_key.iloc[0] != keys["approvals_key"]:
                parts.append(approved(workspace, outlines, cases.after.tolist()))
            update_rows(session, Case, pd.concat(parts, axis=1))


def _stale(keys: dict[str, str]) -> Any:
    return or_(*(getattr(Case, column) != key for column, key in keys.items()))


def _keys(workspace: Workspace) -> dict[str, str]:
    """Of the layers that each group of a case's columns comes from."""
    layers = [
        (
            layer.role,
            layer.name,
            layer.aliases,
            layer.name_field,
            layer.content,
            layer.meanings,
            layer.year,
            layer.standard,
        )
        for layer in workspace.rows(Layer)
    ]
    roles = {"lines_key": OUTLINED_ROLES, "survey_key": ("land-survey",), "approvals_key": ("approval",)}
    return {
        column: digest([layer for layer in layers if layer[0] in column_roles])
        for column, column_roles in roles.items()
    }


def _placed(workspace: Workspace, outlines: np.ndarray) -> pd.DataFrame:
    """Area, district and crossings. Cases that lie far apart, as the sample town's do, are held against their own lines."""
    points = shapely.point_on_surface(outlines)
    places = pd.DataFrame(shapely.get_coordinates(points) // SAME_PLACE_DEGREES).groupby([0, 1]).indices.values()
    crossed = [against_lines(workspace, outlines[rows]).set_axis(rows) for rows in places]
    table = pd.DataFrame({"area_m2": area_m2(outlines).round(2), "district": district_at(workspace, points)})
    return table.join(pd.concat(crossed)) if crossed else table
