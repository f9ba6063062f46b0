"""Ground that a picture does not show: collars, cloud and its shadow. Also shade and water."""

import cv2
import numpy as np
from numpy.typing import NDArray

from core.imagery.resampling import averaged

Mask = NDArray[np.bool_]
Rgb = NDArray[np.uint8]
CLOUD_PIXEL_M = 2.0
CLOUD_MIN_M2 = 1200
CLOUD_FRINGE_M = 14


def grow(mask: Mask, pixels: int) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)) > 0)


def _solid(mask: Mask, pixels: int) -> Mask:
    """The parts of a mask that are at least that wide."""
    return np.asarray(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((pixels, pixels), np.uint8)) > 0)


def grey(rgb: Rgb) -> NDArray[np.float32]:
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.float32)


def collar(rgb: Rgb, white_too: bool) -> Mask:
    """Untagged no-data: solid black anywhere, or solid white that reaches the picture's edge."""
    found = _solid(cv2.inRange(rgb, np.zeros(3), np.full(3, 3.0)) > 0, 9)
    if white_too:
        white = _solid(cv2.inRange(rgb, np.full(3, 251.0), np.full(3, 255.0)) > 0, 5)
        labels = cv2.connectedComponents(white.view(np.uint8))[1]
        found |= white & np.isin(labels, np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]))
    return grow(found, 1) if found.any() else found


def cloud(rgb: Rgb, valid: Mask, pixel_m: float) -> Mask:
    """Large, bright, colourless, smooth areas, unless their outline is square and sharp like a roof's."""
    step = max(CLOUD_PIXEL_M / pixel_m, 1) if min(valid.shape) > 64 else 1
    small = averaged(rgb, step, step)
    size_m, light = pixel_m * step, grey(small)
    red, green, blue = cv2.split(small)
    darkest, brightest = np.minimum(np.minimum(red, green), blue), np.maximum(np.maximum(red, green), blue)
    roughness = cv2.blur(np.abs(light - cv2.blur(light, (3, 3))), (3, 3))
    core = _solid((darkest > 200) & (brightest - darkest < 22) & (blue + 10.0 > red) & (roughness < 3), 5)
    if np.count_nonzero(core) * size_m**2 <= CLOUD_MIN_M2:
        return np.zeros_like(valid)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(core.view(np.uint8))
    large = (stats[:, cv2.CC_STAT_AREA] * size_m**2 > CLOUD_MIN_M2) & (np.arange(count) > 0)
    rim = cv2.dilate(labels.astype(np.float32), np.ones((9, 9), np.uint8))
    near = rim > 0
    across, down = (cv2.Scharr(light, cv2.CV_32F, *axis)[near] / 32 for axis in ((1, 0), (0, 1)))
    rim, slope = rim[near].astype(int), across + 1j * down
    energy = np.abs(slope) ** 2 * (np.abs(slope) > 12)
    # Edges at right angles to each other agree in four times their direction; a cloud's do not.
    square = energy * np.exp(4j * np.angle(slope))
    agreement = np.hypot(np.bincount(rim, square.real, count), np.bincount(rim, square.imag, count))
    rim_px = np.bincount(rim, ~core[near], count)
    roof = (agreement > 0.35 * np.bincount(rim, energy, count)) & (agreement > 25 * rim_px)
    outside, fringe = (
        cv2.distanceTransform((~np.take(large & ~roof, labels.astype(int))).view(np.uint8), cv2.DIST_L2, 3),
        CLOUD_FRINGE_M / size_m,
    )
    veiled = (outside < fringe) | ((outside < 4 * fringe) & (cv2.blur(darkest, (7, 7)) > 150))
    hidden = cv2.resize(grow(veiled, 2).view(np.uint8), valid.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return np.asarray((hidden > 0) & valid)


def cloud_shadow(rgb: Rgb, other: Rgb, clouds: Mask, seen: Mask, pixel_m: float) -> Mask:
    """Large areas within 500 m of a cloud that are dark, and much darker than on the other date."""
    if not clouds.any() or not (seen & ~clouds).any():
        return np.zeros_like(clouds)
    light, usual = (cv2.blur(grey(picture), (9, 9)) + 1 for picture in (rgb, other))
    ratio, clear = light / usual, seen & ~clouds
    dark = (ratio < 0.6 * np.median(ratio[clear])) & (light < 0.6 * np.median(light[clear]))
    near = cv2.distanceTransform((~clouds).view(np.uint8), cv2.DIST_L2, 3) * pixel_m < 500
    return grow(_solid(dark & near & seen, max(round(25 / pixel_m), 3) | 1), 4)


def shade_or_water(rgb: Rgb) -> Mask:
    """Surfaces whose brightness says little about a picture's exposure."""
    light = grey(rgb)
    smooth = cv2.blur(np.abs(light - cv2.blur(light, (3, 3))), (9, 9)) < 1
    usual = np.median(light)
    return np.asarray((light < 0.45 * usual) | (smooth & (rgb[..., 2] > rgb[..., 0]) & (light < usual)))
