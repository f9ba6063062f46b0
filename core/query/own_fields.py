"""The values of the described fields that are no column of a layer, of a run's patches or of the ledger."""

import datetime as dt
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from base.errors import NeedsAnswer
from base.i18n import N_, _, listed
from core.cases.fields import OWN, case_fields
from core.cases.ledger import ledger
from core.cases.matching import matching
from core.detection.run import main_run, scenes_of
from core.gis.measure import MU_M2, area_m2
from core.land.classes import group_of
from core.land.parcels import parcels_of
from core.land.permits import permits_of, titles_of
from core.land.survey import surveyed
from core.patches.overlay import line_layers
from db.tables import Layer, Run
from db.workspace import Workspace

PATCH_FIELDS = "id kind type area_m2 confidence status district crosses overlap_m2 cover_before cover_after use".split()  # noqa: SIM905
CASE_FIELDS = "number district village area_m2 farmland_m2 suggestion stage finding person deadline crosses".split()  # noqa: SIM905
ACROSS, ON_CLASS, OWN_COLUMN = "@across:", "@class:", "@own:"
"""Before a control line's name: the m² across it. Before a code of the land survey: the m² on that class. Before a
heading: a column that the cases were issued with, or that the bureau added."""
NO_SURVEY = N_(
    "No land survey is loaded for this ground, so land classes are not known. Add one with the role land-survey."
)
NO_APPROVALS = N_(
    "No approvals are loaded for this ground, so nothing can be said of them. Add them with the role approval."
)
OF_THE_SURVEY = ("farmland_m2", "agricultural_m2", "construction_m2", "unused_m2", "village", "owner", "class_before")
RECORDED = ("actual_use", "restored_m2", "demolished_m2")
OF_APPROVALS = ("approved_m2", "unapproved_m2", "expired_m2", "suggestion")


def own_field(
    workspace: Workspace, whole: gpd.GeoDataFrame, name: str, run: Run | None
) -> "pd.Series[float] | pd.Series[str] | None":
    """Return a field of all the patches or cases. One that nothing loaded can fill is a question, and never a zero."""
    if len(whole) and (name in OF_THE_SURVEY or name.startswith(ON_CLASS)) and whole.farmland_m2.isna().all():
        raise NeedsAnswer(_(NO_SURVEY))
    if len(whole) and name in OF_APPROVALS and whole.approved_m2.isna().all():
        raise NeedsAnswer(_(NO_APPROVALS))
    if name in whole:
        return _yes(whole[name]) if whole[name].dtype == bool else whole[name]
    if name.startswith((OWN_COLUMN, *RECORDED)) and "origin" in whole:
        return own_columns(workspace, whole).get(name)
    if name == "photo_count" and "photos" in whole:
        return whole.photos.map(len)
    if name == "days_overdue" and "deadline" in whole:
        return (pd.Timestamp(dt.date.today()) - pd.to_datetime(whole.deadline)).dt.days.where(whole.overdue, 0)
    if name == "days_left" and "deadline" in whole:
        days = (pd.to_datetime(whole.deadline) - pd.Timestamp(dt.date.today())).dt.days
        return days.where(whole.stage != "closed")
    if name.startswith(ACROSS):
        return _across(workspace, whole, name.removeprefix(ACROSS))
    if name.startswith(ON_CLASS) or name in OF_THE_SURVEY:
        dates = [scene.date for scene in scenes_of(workspace, run)] if run else [None, None]
        land = (
            whole
            if "classes" in whole
            else surveyed(workspace, np.asarray(whole.geometry), dates[0], dates[1]).set_axis(whole.index)
        )
        code = name.removeprefix(ON_CLASS)
        on_class = [
            sum(part["area_m2"] for part in classes if part["code"].startswith(code)) for classes in land.classes
        ]
        return land[name] if name in land else pd.Series(on_class, whole.index, float)
    if name == "unapproved_m2":
        return (whole.area_m2 - whole.approved_m2).clip(lower=0)
    if name == "issued" and run:
        if (cases := ledger(workspace)).query("origin == 'issued'").empty:
            raise NeedsAnswer(_("No issued patches are loaded. Add them with the role issued."))
        return _yes(~whole.id.isin(matching(workspace, run, cases).found_only.id))
    return _matched(workspace, whole, name, run) if name in ("match", "false_change") and "origin" in whole else None


def own_columns(workspace: Workspace, cases: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that go by another name in a query: the `RECORDED`, those issued, and those the bureau added."""
    added = {field.heading: cases[name] for name, field in case_fields(workspace).items() if name.startswith(OWN)}
    recorded = cases.use, cases.restored_mu * MU_M2, cases.demolished_mu * MU_M2
    extra_columns = pd.DataFrame(cases["fields"].tolist(), cases.index).assign(**added).add_prefix(OWN_COLUMN)
    return extra_columns.assign(**dict(zip(RECORDED, recorded, strict=True)))


def parcel_field(workspace: Workspace, layer: Layer, frame: gpd.GeoDataFrame, name: str) -> "pd.Series[Any]":
    """Return a described field of a survey's parcels. Farmland is net of its ridges, which count as their own class."""
    parcels = parcels_of(workspace, layer, frame).rename(columns={"code": "land_class"})
    if name in parcels:
        return parcels[name]

    def is_meant(keys: "pd.Series[str]") -> "pd.Series[bool]":
        code = name.removeprefix(ON_CLASS)
        return keys.isin([key for key in keys.unique() if key.startswith(code) or f"{group_of(key)}_m2" == name])

    share = is_meant(parcels.land_class) * (1 - parcels.deduction) + is_meant(parcels.deducted) * parcels.deduction
    return share * area_m2(np.asarray(frame.geometry))


def permit_field(_workspace: Workspace, layer: Layer, frame: gpd.GeoDataFrame, name: str) -> "pd.Series[Any]":
    """Return a described field of a layer of approvals. Its state is that of today."""
    attribute = name.removeprefix("approval_")
    if attribute in (titles := titles_of(frame, layer.meanings, layer.name)):
        return titles[attribute].astype(object)
    permits, today = permits_of(frame, layer.meanings, layer.name), dt.date.today()
    cells = [permit.state_on(today) if attribute == "state" else getattr(permit, attribute) for permit in permits]
    return pd.Series(cells, frame.index, object)


def _yes(flags: "pd.Series[bool]") -> "pd.Series[str]":
    return flags.map({True: "yes", False: "no"}).astype("str")


def _across(workspace: Workspace, whole: gpd.GeoDataFrame, line: str) -> "pd.Series[float]":
    lines = list(line_layers(workspace.rows(Layer)))
    if line not in lines:
        raise NeedsAnswer(
            _("No control line {name} is loaded for this area. Control lines: {known}.", name=line, known=listed(lines))
        )
    return pd.Series([crossed.get(line, 0) for crossed in whole.crossings], whole.index, float)


def _matched(workspace: Workspace, cases: gpd.GeoDataFrame, name: str, run: Run | None) -> "pd.Series[str]":
    """False change is what a reviewer rejected, or what nobody has judged and the run did not find."""
    if not workspace.count(Run) and (name == "match" or not (cases.status == "rejected").any()):
        raise NeedsAnswer(
            _("The issued patches have not been compared with imagery. Add two dates, and ask what changed.")
        )
    match = pd.Series("not_compared", cases.index, "str")
    if workspace.count(Run):
        issued = matching(workspace, run or main_run(workspace), cases).issued
        match = cases.number.map(issued.set_index("number").match).astype("str")
    unfound = (match == "issued_only") & (cases.status != "confirmed")
    return match if name == "match" else _yes(unfound | (cases.status == "rejected"))
