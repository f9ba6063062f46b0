"""From a network's scores to probabilities that can be trusted, and a test of whether imagery is familiar."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.card import Calibration, Familiarity

Numbers = NDArray[np.floating[Any]]
MIN_OF_EACH = 5


def logit(probability: Any) -> Numbers:
    clipped = np.clip(probability, 0.004, 0.996)
    return np.asarray(np.log(clipped / (1 - clipped)))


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
    return features @ np.array(calibration.weights) + calibration.bias if calibration else features[:, 0]


def reliability(confidence: Numbers, real: NDArray[np.bool_]) -> list[tuple[float, float, int]]:
    """Mean confidence, share real and count, in each tenth of the scale that holds a patch."""
    tenth = np.minimum(confidence * 10, 9).astype(int)
    members = [tenth == index for index in np.unique(tenth)]
    return [(float(confidence[m].mean()), float(real[m].mean()), int(m.sum())) for m in members]


def calibration_error(confidence: Numbers, real: NDArray[np.bool_]) -> float | None:
    gaps = [abs(said - found) * count for said, found, count in reliability(confidence, real)]
    return sum(gaps) / len(real) if gaps else None


def auroc(confidence: Numbers, real: NDArray[np.bool_]) -> float | None:
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(real, confidence)) if 0 < real.sum() < len(real) else None


def fit_familiarity(styles: Sequence[Numbers]) -> Familiarity:
    """`styles` holds the (cells, C) features of each picture. All but the oddest 2% count as familiar."""
    cells = np.concatenate(styles).astype(float)
    variances, axes = np.linalg.eigh(np.cov(cells.T))
    whitening = axes / np.sqrt(variances + 0.01 * variances.mean())
    fitted = Familiarity(mean=cells.mean(0).round(4).tolist(), whitening=whitening.round(3).tolist(), limit=1)
    fitted.limit = float(np.percentile([strangeness(fitted, style) for style in styles], 98))
    return fitted


def strangeness(familiarity: Familiarity, style: Numbers) -> float:
    """The median Mahalanobis distance of a picture's (cells, C) features. Over 1 is unfamiliar."""
    # Not a matrix product, whose BLAS threads would spin against the network's.
    centred, whitening = (np.asarray(one, np.float32) for one in (style - familiarity.mean, familiarity.whitening))
    whitened = np.einsum("nc,cw->nw", centred, whitening)
    distances = np.linalg.norm(whitened, axis=1)
    return float(np.median(distances) / familiarity.limit)
