"""A run's results as files."""

import json
import shutil
import warnings
from pathlib import Path
from typing import Any

import geopandas as gpd
import rasterio
from pydantic import BaseModel

from base.i18n import Note, say
from core.detection.reliability import reliability_reason
from core.detection.run import caution, scenes_of, warnings_of
from core.gis.writers import write_layer
from core.imagery.source import LOCAL_CRS
from core.land.classes import every_class
from core.query.language import Features
from core.selection.patches import selected
from db.records import Level, Preset
from db.tables import Run
from db.workspace import Workspace

PROPERTIES = [
    "id",
    "kind",
    "type",
    "cover_before",
    "cover_after",
    "area_m2",
    "confidence",
    "model_confidence",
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
LAND_PROPERTIES = ["class_before", "farmland_m2", "construction_m2", "approved_m2", "suggestion"]
"""Only where a land survey or approvals are loaded."""


def is_local(run: Run) -> bool:
    """Whether the run is on pictures with no georeference."""
    return run.comparison.crs == LOCAL_CRS


def published(patches: gpd.GeoDataFrame, run: Run) -> gpd.GeoDataFrame:
    """The documented properties. With no georeference, coordinates are metres from the top left corner."""
    reasons = patches.use_reason.map(say, na_action="ignore")
    frame = patches.assign(
        model=run.comparison.model,
        use_reason=reasons.astype("str"),
        use=patches.use.astype("str"),
        model_confidence=patches.model_confidence.astype(float),
        class_before=patches.class_before.map({code: land.chinese for code, land in every_class().items()}).astype(
            "str"
        ),
    )
    frame = frame[PROPERTIES + (LAND_PROPERTIES if frame[LAND_PROPERTIES].notna().any(axis=None) else [])]
    if frame.first_seen.isna().all():
        frame["first_seen"] = frame.first_seen.astype("str")
    return frame.to_crs(LOCAL_CRS).set_crs(None, allow_override=True) if is_local(run) else frame


def export_patches(
    workspace: Workspace, run: Run, selection: Features, path: Path, crs: str | None = None
) -> tuple[int, list[Note]]:
    """Their number, and what was changed to suit the format."""
    patches = published(selected(workspace, run, selection), run)
    if path.suffix.lower() == ".txt":  # boundary text has no field for the status
        patches = patches[patches.status != "rejected"]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        return len(patches), write_layer(patches, path, crs)


class Summary(BaseModel):
    """What `summary.json` holds. Its keys are public."""

    run: int
    patches: int
    changed_m2: float
    analysed_m2: float
    unseen_m2: float
    cloud_m2: float
    misaligned_m2: float
    snow_m2: float
    residual_px: float | None
    tiles_computed: int
    tiles_cached: int
    pixel_m: float
    threshold: float
    align: bool
    shift_px: float
    largest_shift_px: float
    measured_share: float
    radiometry: str
    correlation_before: float
    correlation_after: float
    before: str
    after: str
    area: str | None
    task: str
    model: str
    preset: Preset
    reliability: Level
    reliability_reason: str
    warnings: list[str]


def summary(workspace: Workspace, run: Run, selection: Features) -> dict[str, Any]:
    patches, comparison, (before, after) = (
        selected(workspace, run, selection),
        run.comparison,
        scenes_of(workspace, run),
    )
    of_run = {
        "run": run.id,
        "task": run.task,
        "patches": len(patches),
        "changed_m2": round(float(patches.area_m2[patches.status != "rejected"].sum()), 1),
        "pixel_m": comparison.lattice.pixel_m,
        "before": before.name,
        "after": after.name,
        "area": run.area_name,
        "reliability": run.reliability.level,
        "reliability_reason": reliability_reason(run.reliability),
        "warnings": [*caution(run), *warnings_of(workspace, run)],
    }
    return Summary.model_validate(
        dict(run.measures) | run.comparison.preparation | comparison.model_dump() | of_run
    ).model_dump()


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
