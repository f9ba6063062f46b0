"""Giving the later date the earlier date's tones, judged on ground that did not change."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from core.imagery.masks import Rgb

Method = Literal["none", "histogram", "regression"]
LEVELS = np.arange(256)
MIN_SAMPLES = 200


def stable(before: Rgb, after: Rgb) -> tuple[Rgb, Rgb]:
    """Of two (N, 3) samples of the same places, the half that differs least once exposure is allowed for."""
    first, second = ((sample - sample.mean(0)) / (sample.std(0) + 1) for sample in (before, after))
    distance = np.linalg.norm(first - second, axis=1)
    calm = distance <= np.median(distance)
    return before[calm], after[calm]


def tone_table(before: Rgb, after: Rgb, method: Method) -> Rgb:
    """A (256, 3) table from the later date's values to the earlier date's."""
    curves = []
    for wanted, given in zip(before.T, after.T, strict=True):
        if method == "none" or len(given) < MIN_SAMPLES:
            curves.append(LEVELS.astype(float))
        elif method == "regression":  # reduced major axis: least squares would flatten the contrast
            curves.append((LEVELS - given.mean()) * (wanted.std() + 1) / (given.std() + 1) + wanted.mean())
        else:
            source, target = (np.percentile(band, np.linspace(1, 99, 25)) for band in (given, wanted))
            curves.append(np.interp(LEVELS, [-1, *source, 256], [0, *target, 255]))
    return np.asarray(np.stack(curves, 1).round().clip(0, 255), np.uint8)


def histogram_correlation(before: Rgb, after: Rgb) -> float:
    """Pearson's correlation of the two samples' histograms, 32 bins a band."""
    first, second = (_histogram(sample) for sample in (before, after))
    return round(float(np.corrcoef(first, second)[0, 1]), 3) if len(before) else 0.0


def _histogram(sample: Rgb) -> NDArray[np.int64]:
    return np.concatenate([np.bincount(band // 8, minlength=32) for band in sample.T])
