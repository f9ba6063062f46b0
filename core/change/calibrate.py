"""Setting a model's threshold, confidence and sense of the familiar from validation pairs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from base.errors import Refused
from base.i18n import _
from base.progress import Progress, quiet
from core.change.evaluate import f1, scanned_pairs, score
from core.change.registry import Model
from core.change.setup import Steps
from core.change.tile import TILE_PX, Engine
from db.workspace import Workspace
from models.calibration import MIN_OF_EACH, Numbers, fit_calibration, fit_familiarity
from models.card import Card
from models.predict import predict_change
from models.runtime import load_runner

THRESHOLDS = (0.35, 0.5, 0.65)


def calibrated(workspace: Workspace, folders: Sequence[tuple[Path, float]], model: Model, progress: Progress = quiet) -> Card:
    scores, styles = [], []
    for engine, folder, label in scanned_pairs(workspace, folders, model, Steps(), progress):
        scores.append([score(engine, folder, label, threshold) for threshold in THRESHOLDS])
        styles += _styles(engine)
    best = int(np.argmax([f1(np.sum([pair[i].pixels for pair in scores], 0)) for i in range(len(THRESHOLDS))]))
    patches = pd.concat([pair[best].patches for pair in scores])
    calibration = fit_calibration(np.array(patches.features.tolist()), patches.real.to_numpy())
    if calibration is None:
        raise Refused(_("Calibration needs at least {count} real and {count} false patches. Give more pairs.", count=MIN_OF_EACH))
    familiarity = fit_familiarity(styles) if styles else None
    return model.card.model_copy(update={"threshold": THRESHOLDS[best], "calibration": calibration, "familiarity": familiarity})


def _styles(engine: Engine) -> list[Numbers]:
    assert engine.model.folder
    extent = engine.extent
    seen = engine.pair.read(extent.window(0, 0, min(extent.width, TILE_PX), min(extent.height, TILE_PX)))
    runner = load_runner(engine.model.folder, engine.device)
    style = predict_change(runner, engine.model.card, seen.before.rgb, seen.after.rgb).style
    return [] if style is None else list(style.reshape(2, -1, style.shape[-1]))
