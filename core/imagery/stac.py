"""Imagery from the STAC catalogue that TUBAN_STAC_URL names."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import requests
import shapely

from base.access import needs
from base.errors import Refused
from base.i18n import _
from core.imagery.catalogue import add_scene
from core.imagery.delivery import examined
from core.imagery.describe import Hints
from core.imagery.source import close_files
from db.tables import Scene
from db.workspace import Workspace

MOST_ITEMS, MOST_WALKED, MOST_BYTES = 50, 500, 4 * 2**30


@dataclass(frozen=True)
class Offer:
    id: str
    date: dt.date | None
    cloud_percent: float | None
    href: str


@needs("manage")
def search_stac(
    workspace: Workspace, area: shapely.Geometry, start: dt.date | None, end: dt.date | None, cloud_percent: float = 100
) -> list[Offer]:
    """The items that have a true-colour GeoTIFF. Only the area's box and the dates are sent."""
    if not (url := workspace.settings.stac_url):
        raise Refused(_("No catalogue is configured. Set TUBAN_STAC_URL."))
    try:
        from pystac import STACError, STACTypeError
        from pystac_client import Client
        from pystac_client.exceptions import APIError
    except ImportError:
        raise Refused(_("This needs the extra '{name}'.", name="stac")) from None
    try:
        client = Client.open(url, timeout=workspace.settings.online_timeout_s)
        if client.conforms_to("ITEM_SEARCH"):
            period = f"{start or '..'}/{end or '..'}" if start or end else None
            items = list(client.search(bbox=area.bounds, datetime=period, max_items=500).items())
        else:
            items = _walked(client, area, start or dt.date.min, end or dt.date.max)
    except (APIError, STACError, STACTypeError, NotImplementedError, ValueError, KeyError, RecursionError) as error:
        raise Refused(_("{name} failed ({cause}).", name="STAC", cause=str(error)[:200])) from None
    offers = [
        Offer(item.id, item.datetime and item.datetime.date(), item.properties.get("eo:cloud_cover"), href)
        for item in items
        if (href := _picture(item))
    ]
    return [offer for offer in offers if (offer.cloud_percent or 0) <= cloud_percent][:MOST_ITEMS]


def _walked(catalogue: Any, area: shapely.Geometry, start: dt.date, end: dt.date) -> list[Any]:
    """A static catalogue cannot search, so each of its items is read."""

    def items(parent: Any) -> Iterator[Any]:
        yield from parent.get_stac_objects("item")
        for child in parent.get_stac_objects("child"):
            yield from items(child)

    every = list(islice(items(catalogue), MOST_WALKED + 1))
    if len(every) > MOST_WALKED:
        raise Refused(
            _("This static catalogue has over {most} items. Give the address of a part of it.", most=MOST_WALKED)
        )
    return [
        item
        for item in every
        if item.geometry
        and shapely.geometry.shape(item.geometry).intersects(area)
        and start <= (item.datetime or item.common_metadata.start_datetime).date() <= end
    ]


def _picture(item: Any) -> str | None:
    tiffs = {name: asset for name, asset in item.assets.items() if "tiff" in (asset.media_type or "")}
    visual = [asset for name, asset in tiffs.items() if "visual" in (name, *(asset.roles or ())) or len(tiffs) == 1]
    return visual[0].get_absolute_href() if visual else None


@needs("manage")
def add_offer(workspace: Workspace, offer: Offer) -> Scene:
    with TemporaryDirectory(dir=workspace.home) as folder:
        path = Path(folder) / "scene.tif"
        try:
            with (
                requests.get(offer.href, stream=True, timeout=workspace.settings.online_timeout_s) as response,
                path.open("wb") as file,
            ):
                response.raise_for_status()
                for chunk in response.iter_content(2**20):
                    if file.write(chunk) and file.tell() > MOST_BYTES:
                        raise Refused(_("{name} is larger than 4 GB.", name=offer.id))
        except requests.RequestException as error:
            raise Refused(_("{name} failed ({cause}).", name=offer.id, cause=type(error).__name__)) from None
        try:
            return add_scene(workspace, examined([path], Hints()), offer.id, offer.date, copy=True)
        finally:
            close_files()
