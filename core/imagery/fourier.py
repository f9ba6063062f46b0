"""Edges as complex numbers, and their spectra. OpenCV's transform is three to seven times as fast as SciPy's or NumPy's."""

import cv2
import numpy as np
from numpy.typing import NDArray

from core.imagery.masks import Rgb, grey

Complexes = NDArray[np.complex64]


def squared_slopes(picture: Rgb) -> tuple[Complexes, NDArray[np.float32]]:
    """Return the square of the brightness's slope, which is the same from dark to light as back, and its size."""
    light = cv2.GaussianBlur(grey(picture), (0, 0), 0.7)
    across, down = cv2.Sobel(light, cv2.CV_32F, 1, 0), cv2.Sobel(light, cv2.CV_32F, 0, 1)
    slopes = cv2.merge([across, down]).view(np.complex64)[..., 0]
    return slopes * slopes, np.asarray(across * across + down * down, np.float32)


def transformed(squares: Complexes, inverse: bool = False) -> Complexes:
    """Return the Fourier transform, unscaled, of each of (..., side, side) squares, which it may overwrite."""
    result = np.ascontiguousarray(squares, np.complex64)
    for square in result.view(np.float32).reshape(-1, *squares.shape[-2:], 2):
        cv2.dft(square, square, cv2.DFT_INVERSE if inverse else 0)
    return result
