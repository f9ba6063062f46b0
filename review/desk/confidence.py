"""Confidence that follows a comparison's verdicts, and what it says of the patches that nobody has judged.

A Gaussian process corrects the model's own confidence: patches that look alike, or lie together, are likely to be judged
alike. It is fitted by expectation propagation (Rasmussen and Williams, 2006, section 3.6), and rests only on what the
queue's order rests on, so that order does not bias it.
"""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import scipy  # which loads a part when it is first used
import shapely

from core.brief.facts import Estimate
from core.gis.measure import crs_around, reproject
from core.patches.patches import stored_features
from models.calibration import Numbers

LEAST_VERDICTS, MOST_VERDICTS = 10, 400
"""With more verdicts than the second, an even sample of them is used."""
SPREAD_ALL, SPREAD_LOOKS, SPREAD_PLACE = 5.0, 5.5, 4.6
"""How far the model may be off, against a patch's own noise: for all patches, along their features, and in one place."""
PLACE_M, TRUST = 170, 1.7
"""How far a place reaches, and the weight of the model's own confidence. Apart from SPREAD_ALL, which two cities cannot
tell, all these predicted best on the pairs of DSIFN-CD and CLCD that training left out."""
SPREAD_REST = 1.5
"""How far all the patches that wait may be off together, since they are not like those that came first. Without it, the
interval for the last of SZADA's patches was too low."""
MOST_SAMPLED, DRAWS, BATCH = 600, 1000, 5000


@dataclass(frozen=True)
class Described:
    """Patches as the fit sees them, a row for each. A patch is real where its score, with unit noise, is above zero."""

    score: Numbers
    looks: Numbers
    place: Numbers

    def __getitem__(self, rows: object) -> "Described":
        return Described(self.score[rows], self.looks[rows], self.place[rows])  # type: ignore[call-overload]

    def covariance(self, other: "Described") -> Numbers:
        near = np.exp(-scipy.spatial.distance.cdist(self.place, other.place) / PLACE_M)
        return np.asarray(SPREAD_ALL**2 + SPREAD_LOOKS**2 * self.looks @ other.looks.T + SPREAD_PLACE**2 * near)

    def variance(self) -> Numbers:
        return np.asarray(SPREAD_ALL**2 + SPREAD_LOOKS**2 * (self.looks**2).sum(1) + SPREAD_PLACE**2)


class Refit:
    """The fit to a comparison's patches, which need `features`, `model_confidence` and `status`."""

    def __init__(self, patches: gpd.GeoDataFrame) -> None:
        features, shapes = stored_features(patches), np.asarray(patches.geometry)
        looks = ((features - features.mean(0)) / (features.std(0) + 0.05)).clip(-3, 3) / features.shape[1] ** 0.5
        place = shapely.get_coordinates(reproject(shapely.centroid(shapes), "EPSG:4326", crs_around(shapes)))
        self.patches = Described(TRUST * scipy.special.ndtri(patches.model_confidence.to_numpy(float)), looks, place)
        judged = np.flatnonzero(patches.status.isin(["confirmed", "rejected"]))
        judged = judged[:: -(-len(judged) // MOST_VERDICTS) or 1]
        self.judged = self.patches[judged]
        self._fit(np.where(patches.status == "confirmed", 1, -1)[judged])

    def _fit(self, signs: Numbers) -> None:
        """Replace each verdict by the Gaussian reading of its patch's correction that has the same effect."""
        covariance, prior = self.judged.covariance(self.judged), self.judged.score
        precision, pull = np.zeros(len(signs)), np.zeros(len(signs))
        for _sweep in range(30):
            self.roots = np.sqrt(precision)
            self.factor = scipy.linalg.cholesky(
                np.eye(len(signs)) + np.outer(self.roots, self.roots) * covariance, lower=True
            )
            explained = scipy.linalg.solve_triangular(self.factor, self.roots[:, None] * covariance, lower=True)
            self.weights = pull - self.roots * scipy.linalg.solve_triangular(self.factor.T, explained @ pull)
            variance = covariance.diagonal() - (explained**2).sum(0)
            # What all the other verdicts say of each patch, and how its own moves that.
            others_variance = 1 / (1 / variance - precision)
            others_mean = others_variance * (covariance @ self.weights / variance - pull)
            spread = np.sqrt(1 + others_variance)
            margin = signs * (prior + others_mean) / spread
            surprise = np.exp(-(margin**2) / 2 - scipy.special.log_ndtr(margin)) / np.sqrt(2 * np.pi)
            curvature = surprise * (margin + surprise) / spread**2
            new_precision = curvature / (1 - others_variance * curvature)
            new_pull = signs * surprise / spread * (1 + others_variance * new_precision) + others_mean * new_precision
            if np.abs(new_pull - pull).max(initial=0) < 0.01:
                break
            # All are updated at once, so a whole step could swing.
            precision, pull = precision + 0.6 * (new_precision - precision), pull + 0.6 * (new_pull - pull)

    def _posterior(self, patches: Described) -> tuple[Numbers, Numbers]:
        """Return the corrected scores, and a factor of the covariance that the verdicts explain."""
        with_judged = self.judged.covariance(patches)
        explained = scipy.linalg.solve_triangular(self.factor, self.roots[:, None] * with_judged, lower=True)
        return patches.score + self.weights @ with_judged, explained

    def confidence(self) -> Numbers:
        """Return each patch's chance of being real."""
        parts = []
        for start in range(0, len(self.patches.score), BATCH):
            scores, explained = self._posterior(patches := self.patches[start : start + BATCH])
            parts.append(scipy.special.ndtr(scores / np.sqrt(1 + patches.variance() - (explained**2).sum(0))))
        return np.concatenate(parts).clip(0.001, 0.999).round(3)

    def real_among(self, chosen: "pd.Series[bool]") -> Estimate:
        """Return how many of the chosen patches are real, with a 95% interval."""
        rng, rows = np.random.default_rng(0), np.flatnonzero(chosen)
        if not len(rows):
            return Estimate(value=0, low=0, high=0)
        sample = self.patches[rng.permutation(rows)[:MOST_SAMPLED]]
        scores, explained = self._posterior(sample)
        spread = scipy.linalg.cholesky(
            sample.covariance(sample) - explained.T @ explained + SPREAD_REST**2 + np.eye(len(scores))
        )
        real = scores + rng.standard_normal((DRAWS, len(scores))) @ spread > 0
        counts = real.sum(1) + rng.binomial(len(rows) - len(scores), real.mean(1))
        low, high = np.percentile(counts, [2.5, 97.5], method="nearest")
        return Estimate(value=round(counts.mean()), low=low, high=high)
