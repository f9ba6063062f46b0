"""From a network's scores to probabilities that can be trusted."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.card import Calibration

Numbers = NDArray[np.floating[Any]]
MIN_OF_EACH = 5


def logit(probability: Any) -> Numbers:
    clipped = np.clip(probability, 0.004, 0.996)
    return np.asarray(np.log(clipped / (1 - clipped)))


def chance(log_odds: Any) -> Numbers:
    return np.asarray(1 / (1 + np.exp(-log_odds)))


def fit_calibration(features: Numbers, real: NDArray[np.bool_]) -> Calibration | None:
    """None with too few real or false patches. The first feature must be the logit of the patch's mean score."""
    from sklearn.linear_model import LogisticRegression

    if min(real.sum(), (~real).sum()) < MIN_OF_EACH:
        return None
    centre, spread = features.mean(0), features.std(0) + 1e-6
    fitted = LogisticRegression(C=1.0).fit((features - centre) / spread, real)
    weights = fitted.coef_[0] / spread
    return Calibration(
        weights=weights.tolist(),
        bias=float(fitted.intercept_[0] - weights @ centre),
        patches=len(real),
        reliability=reliability(fitted.predict_proba((features - centre) / spread)[:, 1], real),
    )


def log_odds(calibration: Calibration | None, features: Numbers) -> Numbers:
    """Return the log odds that each patch is real. With no calibration they are those of its mean score."""
    if calibration is None:
        return features[:, 0]
    return features[:, : len(calibration.weights)] @ np.array(calibration.weights) + calibration.bias


def reliability(confidence: Numbers, real: NDArray[np.bool_]) -> list[tuple[float, float, int]]:
    """Mean confidence, share real and count, in each tenth of the scale that holds a patch."""
    tenth = np.minimum(confidence * 10, 9).astype(int)
    members = [tenth == index for index in np.unique(tenth)]
    return [(float(confidence[m].mean()), float(real[m].mean()), int(m.sum())) for m in members]


def calibration_error(confidence: Numbers, real: NDArray[np.bool_]) -> float | None:
    gaps = [abs(stated - found) * count for stated, found, count in reliability(confidence, real)]
    return sum(gaps) / len(real) if gaps else None


def auroc(confidence: Numbers, real: NDArray[np.bool_]) -> float | None:
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(real, confidence)) if 0 < real.sum() < len(real) else None
