"""Whom to send where."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from base.access import own_township
from base.errors import Refused
from base.i18n import N_, _, listed
from core.cases.ledger import ledger
from core.cases.period import Period
from core.gis.datum import wgs84_to_gcj02
from core.gis.measure import MU_M2, WGS84, crs_around, transformer
from core.query.language import Features
from core.selection.export import is_local
from core.selection.patches import classes_of, selected
from db.tables import Run
from db.workspace import Workspace, digest
from review.cases.visits import listed_id, to_visit
from review.field.route import visiting_order
from review.field.teams import deal
from review.record.keys import KEY, new_sending, patch_name, row_key
from review.record.reading import version

HEADINGS = {
    "id": "id",
    "team": N_("Team"),
    "order": N_("Stop"),
    "priority": N_("Priority"),
    "kind": N_("Class"),
    "area_m2": N_("Area (m²)"),
    "area_mu": N_("Area (mu)"),
    "confidence": N_("Confidence"),
    "crosses": N_("Line crossed"),
    "overlap_m2": N_("Across the line (m²)"),
    "district": N_("District"),
    "lon": N_("Longitude (WGS 84)"),
    "lat": N_("Latitude (WGS 84)"),
    "cgcs_x": N_("CGCS2000 X (north)"),
    "cgcs_y": N_("CGCS2000 Y (east, with zone)"),
    "navigation": N_("Navigation (GCJ-02)"),
    "verdict": "verdict",
    "remark": N_("Remark"),
    "reviewer": N_("Checked by"),
    "photo": N_("Photo"),
    "key": KEY,
}
STOP = ["id", "kind", "area_m2", "confidence", "status", "unsure", "crosses", "overlap_m2", "district", "geometry"]
LAND = ["village", "class_before", "suggestion", "documents"]
"""What a phone also shows of a stop."""
STOP += ["subject", "keyed_as", *LAND]
RESULT_COLUMNS = ("verdict", "remark", "reviewer", "photo")
CHOICES = ("confirmed", "rejected", "field_check")


def headings(workspace: Workspace) -> dict[str, str]:
    """Each column's name in the reader's language, or as the bureau set it."""
    renamed = workspace.settings.field_columns
    names = {key: renamed.get(key) or _(text) for key, text in HEADINGS.items()}
    if set(renamed) - set(HEADINGS) or len(set(names.values())) < len(names):
        raise Refused(
            _("TUBAN_FIELD_COLUMNS must give distinct names to columns among: {known}.", known=listed(HEADINGS))
        )
    return names


def field_list(
    workspace: Workspace,
    run: Run | None,
    selection: Features,
    teams: int | None = 1,
    numbers: Sequence[str] | None = None,
) -> gpd.GeoDataFrame:
    """Priority 1 crosses a line, 2 was sent by a reviewer, 3 is unsure or issued. `teams` of None gives each district one.

    Each team has one route, which finishes a priority before it starts the next. Issued patches are on the list of a
    whole run, and with no run they are all of it. `numbers` keeps only those cases, which `selection` chose.
    """
    seen, sending = version(workspace), new_sending()
    stops = due_stops(workspace, run, selection, numbers)
    degrees = shapely.get_coordinates(shapely.point_on_surface(np.asarray(stops.geometry)))
    east, north = transformer(WGS84, crs_around(np.asarray(stops.geometry)) if len(stops) else WGS84).transform(
        *degrees.T.tolist()
    )
    places = np.array(east) + 1j * np.array(north)
    ground = run and (run.comparison.scope, run.wkb)
    stops["deal"] = key = (
        digest(ground, repr(selection), teams, *filter(None, [own_township()])) if teams and teams > 1 else ""
    )
    stops["team"] = stops.district if teams is None else deal(workspace, key, degrees, stops.district, teams)
    stops["order"] = 0
    for _team, members in stops.groupby("team"):
        route, here = list[int](), min(places[members.index], key=lambda place: place.real - place.imag)
        for _priority, tier in members.groupby("priority"):
            route += tier.index[visiting_order(places[tier.index], here)].tolist()
            here = places[route[-1]]
        stops.loc[route, "order"] = np.arange(1, len(route) + 1)
    located = _coordinates(degrees[:0] if run and is_local(run) else degrees, stops.id)
    stops = stops.join(located).assign(area_mu=(stops.area_m2 / MU_M2).round(2))
    stops[list(RESULT_COLUMNS)] = ""
    stops["key"] = pd.Series([str(row_key("F", 0, name, seen, sending)) for name in stops.keyed_as], dtype="str")
    return stops.sort_values(["team", "order"])[[*HEADINGS, *LAND, "deal", "subject", "geometry"]].reset_index(
        drop=True
    )


def due_stops(
    workspace: Workspace, run: Run | None, selection: Features, numbers: Sequence[str] | None = None
) -> gpd.GeoDataFrame:
    """Return the stops of a `field_list`, with their priority and no route yet."""
    issued = [_issued(workspace, run)] if run is None or (selection == Features() and not is_local(run)) else []
    lists = [*([_detected(workspace, run, selection)] if run else []), *issued]
    stops = pd.concat([part for part in lists if len(part)] or lists[:1], ignore_index=True)
    stops["priority"] = np.select([stops["crosses"] != "", stops.status == "field_check", stops.unsure], [1, 2, 3], 0)
    stops = stops[stops.district == own_township()] if own_township() else stops
    return stops[(stops.priority > 0) & (numbers is None or stops.id.isin(list(map(listed_id, numbers))))].reset_index(
        drop=True
    )


def period_list(workspace: Workspace, run: Run | None, period: Period, teams: int | None) -> gpd.GeoDataFrame:
    """Return the whole `field_list`, or with a period only the stops at its cases."""
    numbers = period.some(ledger(workspace)).number.tolist() if period else None
    return field_list(workspace, run, Features(), teams, numbers)


def _detected(workspace: Workspace, run: Run, selection: Features) -> gpd.GeoDataFrame:
    patches, scope = selected(workspace, run, selection), run.comparison.scope
    patches = patches[(patches.status != "rejected") & ~patches.visited]
    return patches.assign(
        kind=classes_of(patches),
        village="",
        documents="",
        keyed_as=[patch_name(scope, id) for id in patches.id],
        unsure=(patches.status == "proposed") & (patches.confidence < workspace.settings.review_below),
    )[STOP]


def _issued(workspace: Workspace, run: Run | None) -> gpd.GeoDataFrame:
    cases = to_visit(workspace, run)
    return cases.assign(
        id=cases.number.map(listed_id), keyed_as=cases.number, kind=_("issued patch"), confidence=np.nan, unsure=True
    )[STOP]


def _coordinates(degrees: np.ndarray, ids: "pd.Series[Any]") -> pd.DataFrame:
    """CGCS2000 is given as surveyors write it: 3-degree Gauss-Krüger, X north, the zone's number before Y."""
    zone = round(degrees[:, 0].mean() / 3) % 120 if len(degrees) else 0
    gauss = f"+proj=tmerc +lon_0={3 * zone} +x_0={zone}500000 +ellps=GRS80"
    east, north = transformer(WGS84, gauss).transform(*degrees.T.tolist())
    links = [
        f"https://uri.amap.com/marker?position={x:.6f},{y:.6f}&name={quote(str(id))}&coordinate=gaode"
        for (x, y), id in zip(wgs84_to_gcj02(degrees), ids, strict=False)
    ]
    columns = {
        "lon": degrees[:, 0].round(6),
        "lat": degrees[:, 1].round(6),
        "cgcs_x": np.round(north, 1),
        "cgcs_y": np.round(east, 1),
    }
    return pd.DataFrame(columns | {"navigation": links})
