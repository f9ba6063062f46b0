"""Haze and false colour, which the networks read badly, and how each is undone before they see a picture."""

import cv2
import numpy as np
from pydantic import BaseModel

from core.imagery.describe import TYPICAL_RANGE
from core.imagery.masks import Rgb
from core.imagery.radiometry import MIN_SAMPLES

HAZY_BESIDE, HAZY_ALONE, LIGHTER_BY = 60, 90, 30
"""Levels of the darkest ground: hazy where it is also that much lighter than the other date's, and hazy in any case."""
MOST_GAIN = 3


class Look(BaseModel):
    infrared: bool = False
    """The bands are near infrared, red and green."""
    veil: tuple[float, float, float] | None = None
    """Under haze, the level of the darkest ground in each band."""
    gain: float = 1

    def undone(self, picture: Rgb) -> Rgb:
        """The (H, W, 3) picture as natural colour on a clear day."""
        if self.veil:
            curves = (np.arange(256)[:, None] - self.veil) * self.gain + TYPICAL_RANGE[0]
            picture = np.asarray(cv2.LUT(picture, curves.round().clip(0, 255).astype(np.uint8)[None]))
        if self.infrared:
            infrared, red, green = cv2.split(picture)
            # There is no blue band. Blue lies near green, and lower where plants make infrared exceed red.
            picture = np.asarray(
                cv2.merge([red, green, cv2.addWeighted(green, 1, cv2.subtract(infrared, red), -0.2, 0)])
            )
        return picture


def looks_of(before: Rgb, after: Rgb) -> tuple[Look, Look]:
    """From (N, 3) samples of the same places, shade included."""
    if len(before) < MIN_SAMPLES:
        return Look(), Look()
    return _look(before, after), _look(after, before)


def _look(sample: Rgb, other: Rgb) -> Look:
    dark, bright = np.percentile(sample, [1, 99], axis=0)
    lighter = dark.min() - np.percentile(other, 1, axis=0).min() > LIGHTER_BY
    if dark.min() <= (HAZY_BESIDE if lighter else HAZY_ALONE):
        return Look(infrared=_is_infrared(sample))
    gain = np.clip((TYPICAL_RANGE[1] - TYPICAL_RANGE[0]) / ((bright - dark).mean() + 1), 1, MOST_GAIN)
    return Look(infrared=_is_infrared(sample), veil=tuple(dark.round(1)), gain=round(float(gain), 2))


def _is_infrared(sample: Rgb) -> bool:
    """Plants are crimson there, and the first band goes its own way. Red soil is orange, and follows the other bands."""
    first, second, third = sample.T.astype(float)
    if sample.std(0).min() == 0:
        return False
    crimson = np.mean((first > 1.12 * second + 3) & (first - second > 2.5 * (second - third)))
    green = np.mean((second > first + 3) & (second > third + 3))
    own_way = np.corrcoef(second, third)[0, 1] - np.corrcoef(first, second)[0, 1]
    return bool((crimson > 0.1 and own_way > 0.25) or (crimson > 0.5 and green < 0.02 and own_way > 0))
