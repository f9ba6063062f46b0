"""Points of interest from Overpass or Amap, and places by address from Amap. Nothing is asked unless a setting says so."""

import datetime as dt
import json
import logging
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import requests
import shapely
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from base.errors import Refused
from base.i18n import _
from base.settings import Settings
from core.gis.datum import to_wgs84, wgs84_to_gcj02
from core.gis.districts import Area
from core.profile.sources import Source, functions
from db.workspace import Workspace, atomically, digest

ATTEMPTS, PAUSE_S, FRESH_DAYS, MOST_REQUESTS = 3, 0.3, 30, 400
TILE_DEGREES = 0.05
AMAP_PAGE, AMAP_MOST = 25, 200
"""Amap gives no more than that for one search, so a box that reaches it is quartered."""
AMAP_TYPES = "050000|060000|070000|080000|090000|100000|110000|130000|140000|160000"
GEOCODE, AMAP_NO_SUCH_PLACE = "/v3/geocode/geo", "30001"
NEAR_DEGREES = 0.5
AMAP_BUSY = ("10004", "10014", "10015", "10016", "10019", "10020", "10021")
logging.getLogger("urllib3").setLevel(logging.ERROR)  # its warning of a retry names the address, with the key in it
Rows = list[dict[str, Any]]


class _Client:
    """Its errors never hold the address asked for, which has the key in it."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.session, self.asked = settings, requests.Session(), 0
        retry = Retry(
            ATTEMPTS - 1,
            status_forcelist=(429, 500, 502, 503, 504),
            allowed_methods=None,
            backoff_factor=PAUSE_S,
            raise_on_status=False,
        )
        for scheme in ("http://", "https://"):
            self.session.mount(scheme, HTTPAdapter(max_retries=retry))

    def json(self, method: str, url: str, **content: Any) -> Any:
        self.asked += 1
        if self.asked > MOST_REQUESTS:
            raise Refused(_("the area needs more than {most} requests", most=MOST_REQUESTS))
        try:
            response = self.session.request(
                method, url, timeout=self.settings.online_timeout_s, headers={"User-Agent": "Tuban"}, **content
            )
            if not response.ok:
                raise Refused(f"HTTP {response.status_code}")
            return response.json()
        except requests.RequestException as error:
            raise Refused(type(error).__name__) from None

    def amap(self, path: str, **params: Any) -> Any:
        assert self.settings.amap_key
        for attempt in range(ATTEMPTS):
            reply = self.json(
                "GET", self.settings.amap_url + path, params=params | {"key": self.settings.amap_key.get_secret_value()}
            )
            if reply["status"] == "1" or (path == GEOCODE and reply["infocode"] == AMAP_NO_SUCH_PLACE):
                return reply
            if reply["infocode"] not in AMAP_BUSY:
                break
            time.sleep(PAUSE_S * 2**attempt)
        raise Refused(str(reply["info"])[:80])


def _overpass(client: _Client, bounds: Any) -> Iterator[dict[str, Any]]:
    """Overpass has no pages, so a large area is asked for tile by tile."""
    west, south, east, north = bounds
    for x in np.arange(west, east, TILE_DEGREES):
        for y in np.arange(south, north, TILE_DEGREES):
            box = f"{y:.6f},{x:.6f},{min(y + TILE_DEGREES, north):.6f},{min(x + TILE_DEGREES, east):.6f}"
            query = f"[out:json][timeout:{int(client.settings.online_timeout_s) + 1}][bbox:{box}];(nwr[amenity];nwr[shop];nwr[tourism];);out center;"
            reply = client.json("POST", client.settings.overpass_url or "", data={"data": query})
            if reply.get("remark", "").startswith("runtime error"):  # it comes with status 200, and part of the result
                raise Refused(reply["remark"][:80])
            for element in reply["elements"]:
                place, tags = element.get("center", element), element.get("tags", {})
                properties = {name: tags.get(name) for name in ("name", "amenity", "shop", "tourism")}
                yield properties | {
                    "id": f"{element['type']}{element['id']}",
                    "lon": place["lon"],
                    "lat": place["lat"],
                    "hours": tags.get("opening_hours"),
                }


def _amap(client: _Client, bounds: Any) -> Iterator[dict[str, Any]]:
    (west, south), (east, north) = wgs84_to_gcj02(np.reshape(bounds, (2, 2)))
    search = {
        "polygon": f"{west:.6f},{north:.6f}|{east:.6f},{south:.6f}",
        "types": AMAP_TYPES,
        "show_fields": "business",
        "page_size": AMAP_PAGE,
    }
    found: Rows = []
    while len(found) < AMAP_MOST and len(found) % AMAP_PAGE == 0:
        if not (page := client.amap("/v5/place/polygon", page_num=len(found) // AMAP_PAGE + 1, **search)["pois"]):
            break
        found += page
    if len(found) >= AMAP_MOST and east - west > 1e-3:
        xs, ys = np.linspace(bounds[:2], bounds[2:], 3).T
        yield from (row for x, y in np.ndindex(2, 2) for row in _amap(client, (xs[x], ys[y], xs[x + 1], ys[y + 1])))
    for poi in found:
        (lon, lat), today = _position(poi["location"]), (poi.get("business") or {}).get("opentime_today") or ""
        hours = ",".join(re.findall(r"\d\d:\d\d-\d\d:\d\d", today)) or ("24/7" if "24小时" in today else None)
        yield {"id": poi["id"], "name": poi["name"], "amenity": poi["type"], "lon": lon, "lat": lat, "hours": hours}


def _position(location: str) -> list[float]:
    return to_wgs84(np.array([location.split(",")], float), "gcj02")[0].tolist()


def _cached(workspace: Workspace, key: object, fetch: Iterator[dict[str, Any]]) -> tuple[Rows, dt.date, str]:
    """`fetch` is drawn on only if need be. Gives the rows, their day, and why a stale copy had to stand in."""
    path = workspace.home / "cache" / "online" / f"{digest(key)}.json"
    kept = json.loads(path.read_bytes()) if path.exists() else None
    day = dt.date.fromisoformat(kept["day"]) if kept else dt.date.min
    if kept and (dt.date.today() - day).days < FRESH_DAYS:
        return kept["rows"], day, ""
    try:
        rows = list(fetch)
    except (Refused, KeyError, TypeError, ValueError, AttributeError) as error:
        cause = str(error) if isinstance(error, Refused) else _("its answer is not in the documented form")
        if kept:
            return kept["rows"], day, cause
        raise Refused(cause) from None
    with atomically(path) as draft:
        draft.write_text(json.dumps({"day": dt.date.today().isoformat(), "rows": rows}))
    return rows, dt.date.today(), ""


def online_places(workspace: Workspace, ground: shapely.Geometry) -> tuple[Source | None, list[str]]:
    """From the first configured service that answers, and a sentence for each failure."""
    settings, failures = workspace.settings, []
    for name, fetch, configured in (
        ("Amap", _amap, settings.amap_key),
        ("Overpass (© OpenStreetMap)", _overpass, settings.overpass_url),
    ):
        if not configured:
            continue
        try:
            rows, day, stale = _cached(workspace, (name, ground.bounds), fetch(_Client(settings), ground.bounds))
        except Refused as refusal:
            failures.append(_("{name} failed ({cause}).", name=name, cause=refusal))
            continue
        if stale:
            failures.append(
                _("{name} failed ({cause}), so its answer of {date} was used.", name=name, cause=stale, date=day)
            )
        table = pd.DataFrame(
            rows, columns=["id", "name", "amenity", "shop", "tourism", "lon", "lat", "hours"]
        ).drop_duplicates("id")
        frame = gpd.GeoDataFrame(table[["name", "hours"]], geometry=gpd.points_from_xy(table.lon, table.lat), crs=4326)
        frame = frame.assign(function=functions(table, ["amenity", "shop", "tourism"])).dropna(subset="function")
        return Source(name, frame, ground.envelope, 0.6 if stale else 0.8, day), failures
    return None, failures


def geocode(workspace: Workspace, address: str, known: Sequence[Area]) -> shapely.Point | None:
    """In or near the known districts: every city has a 人民广场. None where Amap is not configured, or knows no such place."""
    if not workspace.settings.amap_key:
        return None
    client, widest = _Client(workspace.settings), max(known, key=lambda area: area.geometry.area, default=None)

    def fetch() -> Iterator[dict[str, Any]]:
        city = {"city": _city(client, widest)} if widest else {}
        found = client.amap(GEOCODE, address=address, **city).get("geocodes") or []
        yield from ({"position": _position(poi["location"])} for poi in found)

    try:
        rows = _cached(workspace, (address, widest and widest.geometry.bounds), fetch())[0]
    except Refused as refusal:
        raise Refused(_("{name} failed ({cause}).", name="Amap", cause=refusal)) from None
    points = [shapely.Point(row["position"]) for row in rows]
    near = (point for point in points if not known or any(area.geometry.dwithin(point, NEAR_DEGREES) for area in known))
    return next(near, None)


def _city(client: _Client, district: Area) -> str:
    """Amap's code for the city around the district, or else the district's name."""
    [[lon, lat]] = wgs84_to_gcj02(shapely.get_coordinates(district.geometry.point_on_surface()))
    with suppress(Refused, KeyError):
        around = client.amap("/v3/geocode/regeo", location=f"{lon:.3f},{lat:.3f}")["regeocode"]["addressComponent"]
        return around["citycode"] or district.name
    return district.name
