"""Setting a model's threshold and confidence from validation pairs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from base.errors import Refused
from base.i18n import _
from base.progress import Progress, quiet
from core.detection.detectors import Steps
from core.detection.evaluate import Score, f1, labelled_pairs, score
from core.detection.registry import find_version, load_model
from core.detection.training import sized
from core.patches.patches import CALIBRATED_FEATURES, stored_features
from db.workspace import Workspace
from models.calibration import MIN_OF_EACH, fit_calibration
from models.card import Calibration, Card, write_card

THRESHOLDS = (0.35, 0.5, 0.65)


def calibrate(
    workspace: Workspace,
    name: str,
    paths: Sequence[Path],
    pixel_m: Sequence[float],
    progress: Progress = quiet,
    input_m: float | None = None,
    turns: int | None = None,
) -> Card:
    """Fit a model's threshold and confidence. `input_m` and `turns` change how it is run, trading time for accuracy."""
    version = find_version(workspace, name)
    if version.origin == "starter" or version.task == "cover":
        raise Refused(_("Only a change model that you trained or added can be calibrated."))
    model = load_model(workspace, version)
    task = model.card.taught or version.task
    running = {"input_m": input_m or model.card.input_m, "turns": turns or model.card.turns}
    model = replace(model, card=model.card.model_copy(update=running))
    pairs = labelled_pairs(workspace, sized(paths, pixel_m, task), model, Steps(), progress)
    scores = [[score(workspace, *pair, task, threshold) for threshold in THRESHOLDS] for pair in pairs]
    best, card = _best(scores), model.card
    patches = pd.concat([pair[best].patches for pair in scores])
    of_sites = card.engine == "joint" and task in ("all", "land")
    fitted = calibration_of(patches[patches.kind == "land_change"] if of_sites else patches)
    if fitted is None:
        raise Refused(
            _("Calibration needs at least {count} real and {count} false patches. Give more pairs.", count=MIN_OF_EACH)
        )
    card = card.model_copy(
        update={"threshold": THRESHOLDS[best], "site_calibration" if of_sites else "calibration": fitted}
    )
    write_card(workspace.home / version.folder, card)
    return card


def calibration_of(patches: pd.DataFrame) -> Calibration | None:
    """Fit confidence to scored patches. Returns None where they are too few."""
    return fit_calibration(stored_features(patches)[:, :CALIBRATED_FEATURES], patches.real.to_numpy(bool))


def _best(scores: Sequence[Sequence[Score]]) -> int:
    """From each pair's score at each threshold, the place of the best.

    Of those that are about as accurate as any, it is the one whose false and missed area cancel best.
    """
    pixels = np.sum([[scored.pixels for scored in pair] for pair in scores], 0)
    good = [n for n, counts in enumerate(pixels) if f1(counts) >= max(map(f1, pixels)) - 0.005]
    return min(good, key=lambda n: abs(pixels[n][1] - pixels[n][2]))
