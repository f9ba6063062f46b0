"""Haze and false colour, which the networks read badly, and how each is undone before they see a picture."""

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from core.imagery.describe import TYPICAL_RANGE
from core.imagery.masks import Rgb
from core.imagery.radiometry import MIN_SAMPLES

HAZY_DARK, HAZY_RANGE = 88, 120
"""Under haze the darkest ground is lighter than this, and the levels span less than that. The networks read milder
haze better as it is."""
MOST_GAIN = 3


class Look(BaseModel):
    infrared: bool = False
    """The bands are near infrared, red and green."""
    veil: tuple[float, float, float] | None = None
    """Under haze, the level in each band that stands for black."""
    gain: float = 1

    def undone(self, picture: Rgb) -> Rgb:
        """The (H, W, 3) picture as natural colour on a clear day."""
        if self.veil:
            curves = (np.arange(256)[:, None] - self.veil) * self.gain
            picture = np.asarray(cv2.LUT(picture, curves.round().clip(0, 255).astype(np.uint8)[None]))
        if self.infrared:
            infrared, red, green = cv2.split(picture)
            # There is no blue band. Blue lies near green, and lower where plants make infrared exceed red. Fitted on NAIP.
            picture = np.asarray(
                cv2.merge([red, green, cv2.addWeighted(green, 1, cv2.subtract(infrared, red), -0.12, -6)])
            )
        return picture


def look_of(sample: Rgb, other: Rgb) -> Look:
    """From (N, 3) pixels of the same places on this date and the other, shade included."""
    if len(sample) < MIN_SAMPLES:
        return Look()
    ours, theirs = (np.percentile(date, [1, 99], axis=0) for date in (sample, other))
    if not _is_hazy(*ours):
        return Look(infrared=_is_infrared(sample))
    # Fields have no dark ground even on a clear day, so the other date is the better guide where it is clear.
    dark, bright = np.repeat(TYPICAL_RANGE, 3).reshape(2, 3) if _is_hazy(*theirs) else theirs
    span = min((bright - dark).mean(), TYPICAL_RANGE[1] - TYPICAL_RANGE[0])
    gain = float(np.clip(span / ((ours[1] - ours[0]).mean() + 1), 1, MOST_GAIN))
    return Look(infrared=_is_infrared(sample), veil=tuple((ours[0] - dark / gain).round(1)), gain=round(gain, 2))


def _is_hazy(dark: NDArray[np.float64], bright: NDArray[np.float64]) -> bool:
    return bool(dark.min() > HAZY_DARK and (bright - dark).mean() < HAZY_RANGE)


def _is_infrared(sample: Rgb) -> bool:
    """Plants are crimson there, and the first band goes its own way. Red soil is orange, and follows the other bands."""
    first, second, third = sample.T.astype(float)
    if sample.std(0).min() == 0:
        return False
    crimson = np.mean((first > 1.12 * second + 3) & (first - second > 2.5 * (second - third)))
    green = np.mean((second > first + 3) & (second > third + 3))
    own_way = np.corrcoef(second, third)[0, 1] - np.corrcoef(first, second)[0, 1]
    return bool((crimson > 0.1 and own_way > 0.25) or (crimson > 0.5 and green < 0.02 and own_way > 0))
