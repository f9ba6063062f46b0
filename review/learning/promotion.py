"""Whether there is enough evidence to train a candidate, and whether it has earned the active model's place."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from base.i18n import Note, note
from core.detection.evaluate import f1
from models.calibration import auroc

LEAST_PLACES = 3
"""Chips with confirmed change, needed both to train on and to hold out."""
LEAST_CLEARED_M2 = 15_000
ONE_PLACE_M, MOST_IN_ONE_PLACE = 300, 0.75
LEAST_GAIN, LEAST_CERTAINTY = 0.01, 0.8
LEAST_SKILL = 0.15
"""By how much a candidate must flag more of the confirmed ground than of the cleared. Wrong verdicts cannot be learned,
but on a few chips a candidate trained on them can beat the model in use by chance."""


@dataclass(frozen=True)
class LabelledPlace:
    """One labelled chip. Its centre is x + iy in metres; chips with different `site` are far apart."""

    site: str
    centre: complex
    held_out: bool
    changed_m2: float
    cleared_m2: float


def lacking(
    places: Sequence[LabelledPlace], confidence: NDArray[np.float64], confirmed: NDArray[np.bool_]
) -> Note | None:
    """What to review next, if no round could be trusted yet. The arrays describe the model's judged patches."""
    if min(confirmed.sum(), (~confirmed).sum()) >= 5 and (auroc(confidence, confirmed) or 0) < 0.4:
        return note(
            "The verdicts run against the model: the surer it was, the more often it was rejected. Have a second person check them."
        )
    changed = [place for place in places if place.changed_m2 > 0]
    near = [
        sum(
            other.changed_m2
            for other in changed
            if other.site == place.site and abs(other.centre - place.centre) <= ONE_PLACE_M
        )
        for place in changed
    ]
    total = sum(place.changed_m2 for place in changed)
    if min(sum(p.held_out for p in changed), sum(not p.held_out for p in changed)) < LEAST_PLACES:
        return note(
            "Change is confirmed in only {count} places. Confirm or draw change in more parts of the area.",
            count=len(changed),
        )
    if max(near) > MOST_IN_ONE_PLACE * total:
        return note(
            "{share:.0%} of the confirmed change lies in one place. Review other parts of the area.",
            share=max(near) / total,
        )
    if min(sum(p.cleared_m2 for p in places if p.held_out == side) for side in (True, False)) < LEAST_CLEARED_M2:
        return note("Too little ground is known to be unchanged. Check more whole cells.")
    return None


def figures(pixels: NDArray[np.int64]) -> dict[str, float]:
    """Return F1, precision and recall from rows of hits, false alarms, misses and right silences."""
    hits, false, missed, _silent = pixels.sum(0)
    shares = {
        "f1": f1(pixels.sum(0)[:3]),
        "precision": hits / max(hits + false, 1),
        "recall": hits / max(hits + missed, 1),
    }
    return {name: round(float(share), 4) for name, share in shares.items()}


def decision(in_use: NDArray[np.int64], candidate: NDArray[np.int64], knows_more: bool = False) -> tuple[bool, Note]:
    """Return whether to promote, and why. Each array has a row for each held-out chip, which is resampled to weigh luck.

    `knows_more` says that the model in use was fine-tuned on fewer verdicts. The candidate is then likely to be the
    better one, by less than a few chips can prove, so it need only be no worse.
    """
    was, now = figures(in_use)["f1"], figures(candidate)["f1"]
    if now < was + (0 if knows_more else LEAST_GAIN):
        return False, note(
            "The candidate is no better on held-out ground: F1 {now:.2f} against {was:.2f}.", now=now, was=was
        )
    hits, false, missed, silent = candidate.sum(0)
    if hits / max(hits + missed, 1) - false / max(false + silent, 1) < LEAST_SKILL:
        return False, note(
            "The candidate scores only {now:.2f} on held-out ground. The verdicts may be inconsistent: check a sample.",
            now=now,
        )
    weights = np.random.default_rng(0).exponential(size=(2000, len(in_use)))
    resampled = zip(weights @ in_use[:, :3], weights @ candidate[:, :3], strict=True)
    if not knows_more and np.mean([f1(new) > f1(old) for old, new in resampled]) < LEAST_CERTAINTY:
        return False, note(
            "F1 {now:.2f} against {was:.2f} could be luck. Check more cells, in new places.", now=now, was=was
        )
    return True, note("The candidate is better on held-out ground: F1 {now:.2f} against {was:.2f}.", now=now, was=was)
