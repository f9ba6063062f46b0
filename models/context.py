"""Running the context network over a picture of any size, in overlapping windows."""

import cv2
import numpy as np
from numpy.typing import NDArray

from models.runtime import Runner

WINDOW_PX, INPUT_PX, LEAST_OVERLAP_PX = 256, 224, 48


def context_logits(runner: Runner, before: NDArray[np.uint8], after: NDArray[np.uint8]) -> NDArray[np.float32]:
    """(H, W, heads). Where windows overlap, each counts for less towards its edge."""
    height, width = before.shape[:2]
    grown = 0, max(WINDOW_PX - height, 0), 0, max(WINDOW_PX - width, 0)
    pictures = [cv2.copyMakeBorder(picture, *grown, cv2.BORDER_REFLECT) for picture in (before, after)]
    taper = np.minimum(np.arange(WINDOW_PX), np.arange(WINDOW_PX)[::-1]).clip(0, LEAST_OVERLAP_PX) + np.float32(0.5)
    weight, total, weights = np.outer(taper, taper)[..., None], None, np.zeros((*pictures[0].shape[:2], 1))
    for row in _starts(height):
        for column in _starts(width):
            window = np.s_[row : row + WINDOW_PX, column : column + WINDOW_PX]
            seen = [cv2.resize(one[window], (INPUT_PX, INPUT_PX), interpolation=cv2.INTER_AREA) for one in pictures]
            heads = runner([np.asarray(one, np.uint8) for one in seen])[0][0]
            total = np.zeros((*weights.shape[:2], len(heads))) if total is None else total
            total[window] += weight * np.dstack([cv2.resize(head, (WINDOW_PX, WINDOW_PX)) for head in heads])
            weights[window] += weight
    return np.asarray(total / weights, np.float32)[:height, :width]


def _starts(size: int) -> list[int]:
    count = max(-(-(size - LEAST_OVERLAP_PX) // (WINDOW_PX - LEAST_OVERLAP_PX)), 1)
    return [int(start) for start in np.linspace(0, max(size - WINDOW_PX, 0), count)]
