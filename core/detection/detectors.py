"""Choosing the model for a pair, and preparing the pair for it."""

from dataclasses import dataclass, replace

import shapely

from base.errors import Refused
from base.i18n import Note, _, note
from base.progress import Progress, quiet
from base.threads import beside
from core.detection.registry import (
    DIFFERENCE,
    REDUCED,
    Model,
    active_version,
    difference_model,
    find_version,
    load_model,
)
from core.detection.scan import imagery_key
from core.detection.tile import VERSION, Detector
from core.gis.measure import WGS84, reproject
from core.imagery.grid import reference_grid
from core.imagery.pair import Pair, Preparation, overlap, prepare
from core.imagery.radiometry import Method
from core.imagery.source import Imagery
from db.workspace import Workspace, atomically, digest
from models.card import COARSE_STEP
from models.device import choose_device
from models.runtime import load_runner

SOFT, TOO_COARSE = 1.6, 4.0
"""Past the first multiple of a model's input pixel, imagery is warned of. Past the second, differencing takes over."""


@dataclass(frozen=True)
class Steps:
    """Which preparation is applied. `benchmarks.accuracy steps` measures each."""

    align: bool = True
    radiometry: Method | None = None
    """None: regression for differencing, which needs it, and nothing for a network."""


def choose_model(workspace: Workspace, task: str, name: str | None, pixel_m: float) -> tuple[Model, list[Note]]:
    """Return the named model, or else the one in use for the task, with what a reader should know of the choice."""
    if name == DIFFERENCE:
        return difference_model(pixel_m), []
    version = find_version(workspace, name) if name else active_version(workspace, task)
    model = load_model(workspace, version)
    if model.card.task == "cover":
        raise Refused(_("{name} is a land-cover model, and does not detect change.", name=model.name))
    turns = max(model.card.turns, workspace.settings.turns)
    model = replace(model, card=model.card.model_copy(update={"turns": turns}))
    coarse_step = COARSE_STEP if model.card.engine == "joint" and task != "building" else 1
    if pixel_m > TOO_COARSE * model.card.input_m * coarse_step and not name:
        text = note("Pixels of {size:g} m are too coarse for the model, so image differencing was used.", size=pixel_m)
        return difference_model(pixel_m), [text]
    notes = [REDUCED] if version.reduced else []
    if pixel_m > SOFT * model.card.input_m:
        notes.append(
            note("Pixels of {size:g} m are coarser than the model's, so small changes will be missed.", size=pixel_m)
        )
    return model, notes


def build_detector(
    workspace: Workspace, before: Imagery, after: Imagery, model: Model, steps: Steps, progress: Progress = quiet
) -> Detector:
    """Align the pair, or take its alignment from the cache, and lay the model's grid over the overlap."""
    radiometry = steps.radiometry or ("regression" if model.card.engine == "difference" else "none")
    key = digest(VERSION, imagery_key(before), imagery_key(after), steps.align, radiometry)
    stored = workspace.home / "cache" / "pairs" / f"{key}.json"
    device = choose_device(workspace.settings.device)
    if not stored.exists():
        with beside(lambda: model.folder and load_runner(model.folder, device)), atomically(stored) as draft:
            draft.write_text(prepare(before, after, steps.align, radiometry, progress).model_dump_json())
    pair = Pair(before, after, Preparation.model_validate_json(stored.read_bytes()))
    grid = reference_grid(before, model.card.input_m)
    shared = reproject(shapely.segmentize(overlap(before, after), 0.01), WGS84, grid.crs)
    return Detector(pair, model, grid.around(shared.bounds, 16), device, _cover_model(workspace, model, pair.pixel_m))


def _cover_model(workspace: Workspace, model: Model, pixel_m: float) -> Model | None:
    """Return the active model for land cover, unless the change model gives it, or it reads far finer pixels."""
    cover = load_model(workspace, active_version(workspace, "cover"))
    if cover.card.engine == model.card.engine == "joint" or model.card.engine == "difference":
        return None
    return cover if max(pixel_m, model.card.input_m) <= SOFT * cover.card.input_m else None
