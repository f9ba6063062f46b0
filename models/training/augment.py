"""Random views of a picture: what another sensor, day or flight line would have given."""

import cv2
import numpy as np
from numpy.typing import NDArray

Picture = NDArray[np.uint8]
Matrix = NDArray[np.float64]


def random_view(rng: np.random.Generator, centre: tuple[float, float], size: int, zoom: float) -> Matrix:
    """A 3 x 3 map from crop to source coordinates, both measured from a pixel's corner."""
    if rng.random() < 0.5:  # quarter turns at the true scale need no resampling, so stay sharp
        angle, scale = int(rng.integers(4)) * np.pi / 2, 1.0
    else:
        angle, scale = rng.uniform(0, 2 * np.pi), zoom ** rng.uniform(-1, 1)
    turn = scale * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turn[:, 0] *= rng.choice([-1, 1])
    view = np.eye(3)
    view[:2, :2], view[:2, 2] = turn, np.round(centre) - turn @ [size / 2, size / 2]
    return view


def shifted(view: Matrix, rng: np.random.Generator, spread_px: float) -> Matrix:
    moved = view.copy()
    moved[:2, 2] += rng.normal(0, spread_px, 2)
    return moved


def cut(source: Picture, view: Matrix, size: int, interpolation: int = cv2.INTER_CUBIC) -> Picture:
    """The crop that `view` describes. Past its edge the source is mirrored."""
    half = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    centres = (np.linalg.inv(half) @ view @ half)[:2]
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(source, centres, (size, size), flags=flags, borderMode=cv2.BORDER_REFLECT))


def recolour(picture: Picture, rng: np.random.Generator, strength: float) -> NDArray[np.float32]:
    """Another exposure, white balance, haze, sharpness and noise. Returns RGB from 0 to 1."""
    gamma, gain, contrast, saturation = np.exp(strength * rng.normal(0, [0.15, 0.15, 0.18, 0.25]))
    curve = (np.linspace(0, 1, 256) ** gamma - 0.4) * contrast + 0.4
    x = np.asarray(cv2.LUT(picture, curve.astype(np.float32)))
    mix = saturation * np.eye(3) + (1 - saturation) / 3 + strength * rng.normal(0, 0.025, (3, 3))
    if rng.random() < 0.04:  # a blue-first file whose bands are not tagged
        mix = mix[::-1]
    x = np.asarray(cv2.transform(x, gain * mix))
    if rng.random() < 0.12 * strength:
        veil = np.float32(rng.uniform(0.1, 0.5))
        x = (1 - veil) * x + veil * (rng.uniform(0.6, 0.9) + rng.normal(0, 0.03, 3)).astype(np.float32)
    if rng.random() < 0.3 * strength:
        soft = cv2.GaussianBlur(x, (0, 0), rng.uniform(0.4, 1.0))
        x = x + np.float32(rng.choice([1, 1, -0.8])) * (soft - x)
    if rng.random() < 0.15 * strength:
        x = x + rng.standard_normal(x.shape, np.float32) * rng.uniform(0, 0.025)
    return np.clip(x, 0, 1).astype(np.float32)


def coarsened(picture: Picture, factor: float) -> Picture:
    """As a sensor with pixels that many times larger would have shown it, at the same size."""
    small = cv2.resize(picture, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(small, picture.shape[1::-1], interpolation=cv2.INTER_CUBIC))
