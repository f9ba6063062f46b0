"""Scoring and calibrating a model on labelled pairs, by the same steps as a detection run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import rasterize, shapes

from base.errors import Refused
from base.i18n import _
from base.progress import Progress, quiet
from core.detection.detectors import Steps, build_detector
from core.detection.registry import Model
from core.detection.scan import scan, work_for
from core.detection.tile import Detector
from core.gis.measure import MU_M2, WGS84, Geometries, covered_share, reproject
from core.imagery.describe import Hints, describe
from core.imagery.source import close_files, opened
from core.patches.patches import find_patches, shown_by
from db.records import Preset
from db.workspace import Workspace
from models.calibration import auroc, calibration_error, reliability
from models.training.crops import CHANGED, IGNORED
from models.training.folders import matched_files, read_label


@dataclass(frozen=True)
class Score:
    """One pair at one threshold."""

    pixels: NDArray[np.int64]
    """Hits, false alarms and misses."""
    patches: pd.DataFrame
    """Per patch and near-miss: `confidence`, `near_miss`, `real`, `features` and `kind`."""
    changes: pd.DataFrame
    """Per labelled shape of the minimum area: `area_m2`, the share `covered` by patches, and `holds_patch`."""


def labelled_pairs(
    workspace: Workspace, folders: Sequence[tuple[Path, float]], model: Model, steps: Steps, progress: Progress
) -> Iterator[tuple[Detector, NDArray[np.uint8]]]:
    """Yield each pair's detector and its label. `folders` pairs each folder with its pixel size."""
    rows = [(files, pixel_m) for folder, pixel_m in folders for files in matched_files(folder)]
    for done, ((first, second, mask), pixel_m) in enumerate(rows):
        progress(done / len(rows), _("Scoring {name}", name=mask.name))
        before, after = (describe([path], Hints(pixel_m=pixel_m))[0] for path in (first, second))
        label = read_label(mask)
        if label.shape != opened(after.sheets[0].path)[0].shape:
            raise Refused(_("The two pictures and the label of {name} differ in size.", name=mask.name))
        yield build_detector(workspace, before, after, model, steps), label
    close_files()


def score(
    workspace: Workspace, detector: Detector, label: NDArray[np.uint8], task: str, threshold: float | None = None
) -> Score:
    """Score the very outlines that a run of that task would export."""
    preset, sheet = Preset(threshold=threshold), detector.pair.after.sheets[0]
    outlines = scan(workspace, work_for(detector, task, preset), detector.pair.after.footprint, quiet).outlines
    found = shown_by(find_patches(detector, outlines), task, detector.model.card.finds)
    to_pixels = ~Affine(*sheet.transform)
    placed = reproject(found.geometry.to_numpy(), WGS84, sheet.crs)
    outline = shapely.make_valid(shapely.transform(placed, lambda xy: np.column_stack(to_pixels @ tuple(xy.T))))
    patch, truth, known = ~found.near_miss.to_numpy(bool), label == CHANGED, label != IGNORED
    drawn = rasterize(outline[patch], label.shape).astype(bool) & known if patch.any() else np.zeros_like(truth)
    marked = _shapes(truth)
    patches = found[["confidence", "near_miss", "features", "kind"]]
    changes = {
        "area_m2": shapely.area(marked) * detector.pair.after.pixel_m**2,
        "covered": covered_share(marked, outline[patch]),
        "holds_patch": np.isin(
            np.arange(len(marked)),
            shapely.STRtree(marked).query(shapely.point_on_surface(outline[patch]), predicate="within")[1],
        ),
    }
    return Score(
        np.array([(drawn & truth).sum(), (drawn & ~truth).sum(), (truth & ~drawn).sum()]),
        patches.assign(real=covered_share(outline, marked) >= 0.5)[covered_share(outline, _shapes(~known)) < 0.5],
        pd.DataFrame(changes).query(f"area_m2 >= {preset.min_area_m2}"),
    )


def _shapes(mask: NDArray[np.bool_]) -> Geometries:
    return np.array([shapely.geometry.shape(polygon) for polygon, _value in shapes(mask.view(np.uint8), mask)], object)


def f1(pixels: NDArray[Any]) -> float:
    return float(2 * pixels[0] / max(pixels[0] + pixels.sum(), 1))


def metrics(scores: Sequence[Score]) -> dict[str, Any]:
    hits, false, missed = pixels = np.sum([score.pixels for score in scores], 0)
    patches = pd.concat([score.patches for score in scores])
    patches, changes = patches[~patches.near_miss.to_numpy(bool)], pd.concat([score.changes for score in scores])
    sites = changes[changes.area_m2 >= MU_M2]
    confidence, real = patches.confidence.to_numpy(), patches.real.to_numpy()
    figures = {
        "f1": f1(pixels),
        "iou": hits / max(pixels.sum(), 1),
        "precision": hits / max(hits + false, 1),
        "recall": hits / max(hits + missed, 1),
        "patch_precision": real.mean() if len(real) else None,
        "patch_recall": (changes.covered >= 0.5).mean() if len(changes) else None,
        "sites_found": (sites.covered >= 0.25).mean() if len(sites) else None,
        "sites_with_patch": sites.holds_patch.mean() if len(sites) else None,
        "calibration_error": calibration_error(confidence, real),
        "confidence_auroc": auroc(confidence, real),
    }
    rounded = {name: None if value is None else round(float(value), 4) for name, value in figures.items()}
    return rounded | {"pairs": len(scores), "patches": len(real), "reliability": reliability(confidence, real)}


def evaluate(
    workspace: Workspace,
    folders: Sequence[tuple[Path, float]],
    model: Model,
    task: str,
    steps: Steps,
    progress: Progress = quiet,
) -> dict[str, Any]:
    """Return a model's figures on folders of labelled pairs."""
    pairs = labelled_pairs(workspace, folders, model, steps, progress)
    return metrics([score(workspace, detector, label, task) for detector, label in pairs]) | {"model": model.name}
