"""Outlines to proposals: their kind, cover, area and confidence."""

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from core.change.tile import Doubt
from core.gis.measure import WGS84, area_m2, polygonal, reproject
from models.calibration import Numbers, log_odds, logit
from models.card import COVER_CLASSES, Card

PENALTIES = {Doubt.MISALIGNED: 0.4, Doubt.UNFAMILIAR: 0.8}
"""Taken from the log odds. Validation data cannot measure these, so they are set by judgement."""


def features(outlines: pd.DataFrame) -> Numbers:
    """What the calibration reads. Stored cards depend on this order: add to its end only with a new card field."""
    outline = outlines.outline.to_numpy()
    area = shapely.area(outline)
    columns = [
        logit(outlines.score / outlines.pixels),
        outlines.high / outlines.pixels,
        np.sqrt(outlines.highest / outlines.pixels),
        np.log(area),
        4 * np.pi * area / shapely.length(outline) ** 2,
        outlines.near_miss,
    ]
    return np.column_stack(columns).astype(float)


def proposals(outlines: pd.DataFrame, crs: str, card: Card, directed: bool) -> pd.DataFrame:
    """The columns of db.tables.Patch that a model fills, and `geometry` in EPSG:4326."""
    geometry = polygonal(reproject(outlines.outline.to_numpy(), crs, WGS84))
    doubted = {
        Doubt.MISALIGNED: (outlines.misaligned > outlines.pixels / 2).to_numpy(),
        Doubt.UNFAMILIAR: (outlines.unfamiliar > outlines.pixels / 2).to_numpy(),
    }
    odds = log_odds(card.calibration, features(outlines)) - sum(PENALTIES[d] * where for d, where in doubted.items())
    before, after = _cover(outlines, "before"), _cover(outlines, "after")
    kind = np.full(len(outlines), "land_change")
    if directed:
        appeared = (outlines.appeared / outlines.pixels).to_numpy()
        kind = np.select([appeared > 0.6, appeared < 0.4], ["new_building", "demolished"], "rebuilt")
        # The change network knows buildings better than the cover network does.
        before = np.where(kind == "new_building", np.where(before == "building", "unknown", before), "building")
        after = np.where(kind == "demolished", np.where(after == "building", "unknown", after), "building")
    return pd.DataFrame(
        {
            "geometry": geometry,
            "origin": np.where(outlines.near_miss, "near_miss", "model"),
            "kind": kind,
            "area_m2": area_m2(geometry).round(1),
            "confidence": (1 / (1 + np.exp(-odds))).clip(0.001, 0.999).round(3),
            "doubts": sum(int(doubt) * where for doubt, where in doubted.items()),
            "cover_before": before,
            "cover_after": after,
        }
    )


def _cover(outlines: pd.DataFrame, date: str) -> NDArray[np.str_]:
    """The class of most of the patch, else unknown."""
    votes = outlines[[f"{date}_{name}" for name in COVER_CLASSES]].to_numpy()
    return np.asarray(np.array(COVER_CLASSES)[votes.argmax(1) * (votes.max(1) > votes.sum(1) / 2)])
