"""What a model sees on one tile. This runs in a thread or on a Dask worker, and touches neither store nor cache."""

import math
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from safetensors.numpy import load, save

from core.detection.registry import Model
from core.imagery.align import LIKELY, remaining
from core.imagery.grid import Grid
from core.imagery.masks import Mask, Rgb
from core.imagery.pair import Pair
from models.predict import WHOLE, Change, Window, difference, predict_change, predict_cover, resized
from models.runtime import load_runner

VERSION = 6
"""Raise this when a change to the code alters a tile, so that cached ones are not reused."""
TILE_PX, HALO_PX, CONTEXT_PX = 1056, 64, 96
"""A tile holds its core and a halo. The one network finds sites on a coarser copy that reaches CONTEXT_PX past the core."""
MISALIGNED_PX = 1.5
SNOW_SHARE = 0.2
"""Where one date is white over this much more of a tile than the other, the white is taken for snow."""


@dataclass(frozen=True)
class Detector:
    """A model and the pair that it is to compare."""

    pair: Pair
    model: Model
    extent: Grid
    """The overlap of the two dates, at the model's input scale."""
    device: str
    cover: Model | None = None
    """Gives land cover, where that is not the model itself."""


@dataclass(frozen=True)
class Tile:
    """A model's answer for a core and its halo."""

    change: Change
    seen: Mask
    """At the model's input scale."""
    cloud: Mask
    snow: Mask
    residual_px: NDArray[np.float32]
    """The displacement left between the dates: one value, or none where it could not be measured."""


def pack(tile: Tile) -> bytes:
    arrays = {name: array for name, array in (vars(tile) | vars(tile.change)).items() if isinstance(array, np.ndarray)}
    return bytes(pa.compress(save({name: np.ascontiguousarray(array) for name, array in arrays.items()}), "zstd"))


def unpack(packed: bytes) -> Tile:
    arrays: dict[str, Any] = load(pa.CompressedInputStream(pa.BufferReader(packed), "zstd").read())
    change = Change(**{name: arrays.pop(name, None) for name in vars(Change())})
    return Tile(change, **arrays)


def core_of(layer: NDArray[Any], tile: Tile) -> NDArray[Any]:
    """Return one of a tile's layers, of any scale, without the halo."""
    halo = HALO_PX * layer.shape[-1] // tile.seen.shape[-1]
    return layer[..., halo:-halo, halo:-halo]


def is_misaligned(detector: Detector, tile: Tile) -> bool:
    if len(tile.residual_px):
        return bool(tile.residual_px[0] > MISALIGNED_PX)
    return detector.pair.preparation.measured_share == 0


def compute_tile(detector: Detector, core: Grid) -> Tile:
    """Read both dates around a core, and run the model on them."""
    column, row = core.offset_in(detector.extent)
    room = np.array(
        [[row, detector.extent.height - row - core.height], [column, detector.extent.width - column - core.width]]
    )
    context = np.minimum(room, CONTEXT_PX if detector.model.card.engine == "joint" else HALO_PX)
    halo = np.minimum(room, HALO_PX)
    (top, bottom), (left, right) = context.tolist()
    seen = detector.pair.read(core.window(-left, -top, left + core.width + right, top + core.height + bottom))
    rows, columns = (
        slice(int(start), size - int(stop))
        for (start, stop), size in zip(context - halo, seen.clear.shape, strict=True)
    )
    before, after = detector.pair.compared(seen)
    change = change_between(detector, before, after, (rows, columns))
    before, after, clear = before[rows, columns], after[rows, columns], seen.clear[rows, columns]
    match = remaining(before, after, clear)
    residual_px = [math.hypot(match.right_px, match.down_px)] if match.strength >= LIKELY else []

    def whole(layer: NDArray[Any]) -> NDArray[Any]:
        """Fill out the halo where the scenes end."""
        margins = (HALO_PX - halo) * layer.shape[-1] // clear.shape[-1]
        return np.pad(layer, [*[(0, 0)] * (layer.ndim - 2), *margins.tolist()])

    return Tile(
        Change(**{name: whole(layer) for name, layer in vars(change).items() if layer is not None}),
        whole(clear),
        whole(seen.cloud[rows, columns]),
        whole(_snow(seen.before.rgb[rows, columns], seen.after.rgb[rows, columns], clear)),
        np.array(residual_px, np.float32),
    )


def change_between(detector: Detector, before: Rgb, after: Rgb, window: Window = WHOLE) -> Change:
    """Run the detector's model on a window of two pictures at its input scale."""
    model = detector.model
    if model.folder is None:
        change = difference(before[window], after[window], detector.pair.preparation.noise)
    else:
        change = predict_change(load_runner(model.folder, detector.device), model.card, before, after, window)
    if detector.cover is None:
        return change
    dates = [_cover(detector, detector.cover, picture[window]) for picture in (before, after)]
    return replace(change, cover=np.stack(dates))


def _cover(detector: Detector, model: Model, picture: Rgb) -> NDArray[np.uint8]:
    assert model.folder
    shape = tuple(round(size * detector.extent.pixel_m / model.card.input_m) for size in picture.shape[:2])
    classes = predict_cover(load_runner(model.folder, detector.device), model.card, resized(picture, shape))
    half = picture.shape[1] // 2, picture.shape[0] // 2
    return np.asarray(cv2.resize(classes, half, interpolation=cv2.INTER_NEAREST_EXACT))


def _snow(before: Rgb, after: Rgb, clear: Mask) -> Mask:
    """Return the ground that is white on one date only, if that is too much of it to be roofs or film."""
    shape = tuple(size // 8 for size in clear.shape)
    first, second = (resized(picture[::4, ::4], shape).min(2) > 165 for picture in (before, after))
    if abs(first.mean() - second.mean()) < SNOW_SHARE * clear.mean():
        return np.zeros_like(clear)
    return np.asarray((first ^ second).repeat(8, 0).repeat(8, 1) & clear)
