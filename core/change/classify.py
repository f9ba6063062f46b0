"""What more can be said of a patch: a building's likely use, and when it first appeared."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from base.errors import Refused
from base.i18n import note
from base.progress import Progress, quiet
from core.change.joint import scan_jointly
from core.change.patches import find_patches
from core.change.presets import Preset
from core.change.run import Request, plan_run
from core.change.store import STANDING, read_patches, update_patches
from core.gis.districts import Area
from core.gis.layers import read_features
from core.gis.measure import WGS84, covered_share, reproject
from db.tables import Layer, Run, Scene
from db.workspace import Workspace

ZONES = {
    "factory": "industr|warehouse|工业|仓储|物流|工矿",
    "house": "residential|居住|住宅|宅基地",
    "shed": "farm|agricultur|orchard|耕地|农用|园地|水田|旱地",
}
LAND_USE_NAMES = "land.?use|zoning|用地|土地利用|地类"
SHED_M2, HOUSE_M2, FACTORY_M2, FACTORY_WIDTH_M = 60, 500, 1500, 28


def classify(workspace: Workspace, run: Run, progress: Progress = quiet) -> None:
    patches = read_patches(workspace, run, STANDING)
    if patches.empty:
        return
    changes = patches[["id"]].assign(first_seen=_first_seen(workspace, run, patches, progress))
    buildings = patches[patches.kind != "land_change"]
    update_patches(workspace, changes.join(likely_use(buildings, run.measures["crs"], _zones(workspace, buildings))))


def likely_use(buildings: gpd.GeoDataFrame, crs: str, zones: pd.DataFrame) -> pd.DataFrame:
    """`use` and `use_reason`, by size and width; land zoned for a use tips the close cases."""
    boxes = shapely.oriented_envelope(reproject(np.asarray(buildings.geometry), WGS84, crs))
    half = shapely.length(boxes) / 2
    width = (half - np.sqrt(np.maximum(half**2 - 4 * shapely.area(boxes), 0))) / 2
    area, zone = buildings.area_m2, zones.suits
    factory = (zone == "factory") & (area >= 200) | (zone != "house") & (area >= FACTORY_M2) & (
        width >= FACTORY_WIDTH_M
    )
    shed = (area < SHED_M2) | (zone == "shed") & (area < 2 * SHED_M2)
    use = np.select([factory, shed, area < HOUSE_M2], ["factory", "shed", "house"], "block")
    reasons = [
        note("{area:.0f} m², {width:.0f} m wide, on land marked {zone}", area=a, width=round(w), zone=z)
        if z
        else note("{area:.0f} m², {width:.0f} m wide", area=a, width=round(w))
        for a, w, z in zip(area, width, zones.value, strict=True)
    ]
    return pd.DataFrame({"use": use, "use_reason": reasons}, index=buildings.index)


def _zones(workspace: Workspace, buildings: gpd.GeoDataFrame) -> pd.DataFrame:
    """The use that each building's land `suits`, and the `value` that says so, from layers named as land use."""
    zones = pd.DataFrame({"suits": "", "value": ""}, index=buildings.index)
    for layer in workspace.rows(Layer) if len(buildings) else []:
        if pd.Series([layer.name, *layer.aliases]).str.contains(LAND_USE_NAMES, case=False).any():
            parcels = read_features(workspace, layer, buildings.total_bounds)
            building, parcel = parcels.sindex.query(buildings.representative_point(), predicate="within")
            for column in parcels.select_dtypes("str").columns:
                values = parcels[column].iloc[parcel].set_axis(buildings.index[building])
                for suits, words in ZONES.items():
                    matching = values[values.str.contains(words, case=False, na=False)].groupby(level=0).first()
                    zones.loc[matching.index, "suits"], zones.loc[matching.index, "value"] = suits, matching
    return zones


def _between(workspace: Workspace, run: Run, before: Scene, after: Scene) -> Sequence[Scene]:
    if not (before.date and after.date and before.georeferenced):
        return []
    area = shapely.from_wkb(run.wkb)
    inner = [
        s
        for s in workspace.rows(Scene)
        if s.date and before.date < s.date < after.date and area.intersects(shapely.from_wkb(s.wkb))
    ]
    return sorted(inner, key=lambda scene: scene.date or dt.date.min)


def _first_seen(workspace: Workspace, run: Run, patches: gpd.GeoDataFrame, progress: Progress) -> "pd.Series[dt.date]":
    """The earliest catalogued date that, compared with the run's first date, shows change on half of the patch."""
    before, after = workspace.get(Scene, run.before_id), workspace.get(Scene, run.after_id)
    first = pd.Series([after.date] * len(patches), index=patches.index, dtype=object)
    request = Request(before, after, Area("", shapely.from_wkb(run.wkb)), model=run.model)
    for scene in reversed(_between(workspace, run, before, after)):
        try:
            plan = plan_run(workspace, replace(request, after=scene), progress)
        except Refused:  # that date does not share this ground with the first, so says nothing of it
            continue
        with TemporaryDirectory(dir=workspace.home / "cache") as folder:
            scan_jointly(workspace, plan.engine, plan.area, Path(folder), progress)
            found = find_patches(plan.engine, Path(folder), Preset(min_area_m2=20), run.measures["threshold"])
        shown = found.geometry[found.origin == "model"].to_numpy()
        first[covered_share(np.asarray(patches.geometry), shown) >= 0.5] = scene.date
    return first
