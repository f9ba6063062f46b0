"""Making a picture's pixels larger."""

import cv2
import numpy as np
from numpy.typing import NDArray


def averaged(picture: NDArray[np.uint8], step_x: float, step_y: float) -> NDArray[np.uint8]:
    """Return the picture with one pixel for that many, each way.

    OpenCV averages quickly only by whole numbers. For a small fractional step, a blur of the same variance and
    interpolation take a third of the time.
    """
    steps = np.array([step_x, step_y])
    if steps.max() > 3.5 or (steps == steps.round()).all():
        return np.asarray(cv2.resize(picture, None, fx=1 / step_x, fy=1 / step_y, interpolation=cv2.INTER_AREA))
    across, down = (np.array([variance / 2, 1 - variance, variance / 2]) for variance in (steps**2 - 1).clip(0) / 12)
    return np.asarray(cv2.resize(cv2.sepFilter2D(picture, -1, across, down), None, fx=1 / step_x, fy=1 / step_y))
