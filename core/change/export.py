"""A run's results as files."""

import json
import shutil
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import geopandas as gpd
import rasterio

from base.i18n import say
from core.change.run import caution, model_of, reliability_in
from core.change.selection import selected
from core.gis.writers import write_layer
from core.imagery.source import LOCAL_CRS
from core.query.language import Features
from db.tables import Run, Scene
from db.workspace import Workspace

PROPERTIES = [
    "id",
    "kind",
    "type",
    "cover_before",
    "cover_after",
    "area_m2",
    "confidence",
    "status",
    "district",
    "crosses",
    "overlap_m2",
    "use",
    "use_reason",
    "first_seen",
    "origin",
    "model",
    "geometry",
]


def is_local(run: Run) -> bool:
    """Whether the run is on pictures with no georeference."""
    return bool(run.measures["crs"] == LOCAL_CRS)


def published(patches: gpd.GeoDataFrame, run: Run) -> gpd.GeoDataFrame:
    """The documented properties. With no georeference, coordinates are metres from the top left corner."""
    reasons = patches.use_reason.map(say, na_action="ignore")
    frame = patches.assign(
        model=patches.kind.map(partial(model_of, run)).astype("str"),
        use_reason=reasons.astype("str"),
        use=patches.use.astype("str"),
    )[PROPERTIES]
    if frame.first_seen.isna().all():
        frame["first_seen"] = frame.first_seen.astype("str")
    return frame.to_crs(LOCAL_CRS).set_crs(None, allow_override=True) if is_local(run) else frame


def export_patches(workspace: Workspace, run: Run, selection: Features, path: Path) -> int:
    patches = published(selected(workspace, run, selection), run)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        write_layer(patches, path)
    return len(patches)


def summary(workspace: Workspace, run: Run, selection: Features) -> dict[str, Any]:
    patches, prepared = selected(workspace, run, selection), run.preparation
    before, after = workspace.get(Scene, run.before_id), workspace.get(Scene, run.after_id)
    return {
        "run": run.id,
        "patches": len(patches),
        "changed_m2": round(float(patches.area_m2[patches.status != "rejected"].sum()), 1),
        **{
            name: value
            for name, value in run.measures.items()
            if name not in ("crs", "corner", "otsu", "samples", "cells")
        },
        **{name: value for name, value in prepared.items() if name not in ("shifts", "tones", "noise", "looks")},
        "before": before.name,
        "after": after.name,
        "area": run.area_name,
        "task": run.task,
        "model": run.model,
        "preset": {name: value for name, value in run.preset.items() if name != "calibration"},
        "reliability": reliability_in(run).level,
        "reliability_reason": reliability_in(run).reason,
        "warnings": [*caution(run), *map(say, run.warnings)],
    }


def write_run(workspace: Workspace, run: Run, selection: Features, folder: Path) -> list[Path]:
    patches, probability, facts = files = [
        folder / name for name in ("patches.geojson", "probability.tif", "summary.json")
    ]
    export_patches(workspace, run, selection, patches)
    shutil.copyfile(workspace.home / run.folder / "probability.tif", probability)
    if is_local(run):
        with rasterio.open(probability, "r+") as raster:
            raster.crs = rasterio.CRS.from_wkt('LOCAL_CS["Local metres",UNIT["metre",1]]')
    facts.write_text(json.dumps(summary(workspace, run, selection), ensure_ascii=False, indent=2), encoding="utf-8")
    return files
