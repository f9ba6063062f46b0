"""From a tile's scores to outlines, with sums of the evidence under each; and joining those that cross tiles.

A frame of outlines has one row for each: `outline`, its `layer`, whether it is a `near_miss`, and the sums.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from base.threads import threaded_map
from core.detection.tile import Tile, core_of
from core.imagery.grid import Grid
from core.imagery.masks import Mask
from core.patches.parting import parted
from core.patches.surveyed import smoothed, squared
from core.patches.tracing import Regions
from db.records import Preset
from models.card import COVER_CLASSES
from models.predict import LEVELS, Picture

Layer = Literal["building", "farmland", "construction"]
"""What an outline was traced from. Construction is what lies outside the lost farmland."""
NEAR_MISS = 0.12
LEAST_SITE_M2, SITE_WIDTH_M = 200, 8
"""Beside buildings, a site needs that much ground of that width. Less is only their blurred edge."""


@dataclass(frozen=True)
class Tracing:
    """How scores become outlines."""

    preset: Preset
    threshold: float
    imagery_m: float
    """The imagery's pixel size. What it cannot resolve is not drawn."""


def trace(tile: Tile, core: Grid, extent: Grid, tracing: Tracing, misaligned: bool = False) -> pd.DataFrame:
    """Return a tile's outlines. Those `on_seam` await their neighbours, and are still in pixels of the extent."""
    parts = []
    for layer, scores, passed in _layers(tile, core.pixel_m, tracing):
        scale = scores.shape[1] / tile.seen.shape[1]
        pixel_m, least_m2 = core.pixel_m / scale, tracing.preset.min_area_m2
        if layer != "building" and tile.change.buildings is not None:
            least_m2 = max(least_m2, LEAST_SITE_M2)
        window, whole = core.finer(scale), extent.finer(scale)
        for part in _pieces(tile, core_of(scores, tile), core_of(passed, tile), window, whole, least_m2):
            same = {"layer": layer, "pixel_m": pixel_m, "least_m2": float(least_m2)}
            parts.append(part | {name: np.full(len(part["pixels"]), value) for name, value in same.items()})
    pieces = pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
    pieces["misaligned"] = pieces.pixels * misaligned
    return pd.concat([_finished(pieces[~pieces.on_seam], extent, tracing), pieces[pieces.on_seam]])


def joined(pieces: pd.DataFrame, extent: Grid, tracing: Tracing) -> pd.DataFrame:
    """Return all tiles' outlines, with those that share an edge across a seam made one.

    Their coordinates are whole pixels, so this is exact.
    """

    def join(cut: pd.DataFrame) -> pd.DataFrame:
        outline, same = cut.outline.to_numpy(), cut.iloc[0][["layer", "pixel_m", "least_m2"]].to_dict()
        wholes = shapely.get_parts(shapely.disjoint_subset_union_all(outline))
        piece, whole = shapely.STRtree(wholes).query(shapely.point_on_surface(outline), predicate="within")
        sums = cut.iloc[piece].select_dtypes(float).groupby(whole).sum()
        corners_only = shapely.simplify(shapely.normalize(wholes[sums.index]), 0, preserve_topology=False)
        sums = sums.assign(outline=corners_only, near_miss=False, on_seam=False, **same)
        return _finished(sums[sums.pixels * sums.pixel_m**2 >= sums.least_m2], extent, tracing)

    layers = [cut for _layer, cut in pieces[pieces.on_seam].groupby("layer")]
    return pd.concat([pieces[~pieces.on_seam], *threaded_map(join, layers)], ignore_index=True)


def _layers(tile: Tile, input_m: float, tracing: Tracing) -> Iterator[tuple[Layer, Picture, Mask]]:
    """Yield each layer's scores, and where they pass the threshold."""
    change = tile.change
    if change.buildings is not None:
        pixel_m = input_m * tile.seen.shape[1] / change.buildings.shape[1]
        scores, passed = _passing(change.buildings, tile.seen, pixel_m, tracing)
        yield "building", scores, parted(passed, scores, pixel_m)
    if change.sites is not None:
        pixel_m = input_m * tile.seen.shape[1] / change.sites.shape[2]
        farmland, lost = _passing(change.sites[-1], tile.seen, pixel_m, tracing)
        yield "farmland", farmland, lost
        for band in change.sites[:-1]:
            scores, passed = _passing(band, tile.seen, pixel_m, tracing)
            disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(SITE_WIDTH_M / pixel_m) | 1,) * 2)
            wide = cv2.morphologyEx((passed & ~lost).view(np.uint8), cv2.MORPH_OPEN, disc) > 0
            # Ground that is faintly lost farmland is that layer's near-miss.
            yield "construction", scores * (wide | (farmland < NEAR_MISS * LEVELS)), wide


def _passing(scores: Picture, seen: Mask, pixel_m: float, tracing: Tracing) -> tuple[Picture, Mask]:
    preset, least = tracing.preset, tracing.threshold * LEVELS
    visible = cv2.resize(seen.view(np.uint8), scores.shape[::-1], interpolation=cv2.INTER_NEAREST)
    scores = np.asarray(scores * visible, np.uint8)
    if preset.smooth_m:
        scores = np.asarray(cv2.GaussianBlur(scores, (0, 0), preset.smooth_m / pixel_m) * visible, np.uint8)
    passed = scores >= int(np.ceil(least))
    if preset.edge_m:
        inland = cv2.distanceTransform(visible, cv2.DIST_L2, 3) > preset.edge_m / pixel_m
        passed &= inland | (scores >= (LEVELS + least) / 2)
    return scores, passed


def _pieces(
    tile: Tile, scores: Picture, passed: Mask, window: Grid, whole: Grid, least_m2: float
) -> Iterator[dict[str, Any]]:
    """Yield the columns of the regions that pass, and then of the near-misses: faint regions that hold none of those."""
    least_px = max(least_m2 / window.pixel_m**2, 1)
    strong, faint = Regions.of(passed), Regions.of((scores >= int(NEAR_MISS * LEVELS)) | passed)
    strong = strong.only((strong.total(strong.lengths) >= least_px) | _on_seam(strong, window, whole))
    missed = (faint.total(faint.lengths) >= least_px) & ~_on_seam(faint, window, whole)
    missed &= ~np.isin(faint.ids, faint.labels[strong.rows, strong.starts])
    for regions, near_miss in ((strong, False), (faint.only(missed), True)):
        yield _sums(tile, regions, scores) | {
            "outline": regions.polygons(*window.offset_in(whole)),
            "near_miss": np.full(len(regions.ids), near_miss),
            "on_seam": _on_seam(regions, window, whole),
        }


def _on_seam(regions: Regions, window: Grid, whole: Grid) -> Mask:
    """Return which regions reach a neighbouring tile."""
    column, row = window.offset_in(whole)
    inner = [column > 0, row > 0, column + window.width < whole.width, row + window.height < whole.height]
    return np.asarray(((regions.boxes() == [0, 0, window.width, window.height]) & inner).any(1))


def _sums(tile: Tile, regions: Regions, scores: Picture) -> dict[str, NDArray[Any]]:
    """Sum the tile's evidence over each region of its core, whose `scores` are given."""
    width, half_width = scores.shape[1], core_of(tile.seen, tile).shape[1] // 2
    lengths, columns = regions.lengths, regions.columns()
    to_half, firsts = np.arange(max(scores.shape)) * half_width // width, lengths.cumsum() - lengths
    halved = (to_half[regions.rows] * half_width).repeat(lengths) + to_half.take(columns)
    score = scores.take((regions.rows * width).repeat(lengths) + columns)

    def under(layer: Picture | None, unknown: int) -> Picture:
        return np.full(len(halved), unknown, np.uint8) if layer is None else core_of(layer, tile).take(halved)

    def total(values: NDArray[Any]) -> NDArray[Any]:
        return regions.total(np.add.reduceat(values, firsts, dtype=np.int32))

    change = tile.change
    sums = {"pixels": regions.total(lengths), "score": total(score) / LEVELS}
    sums |= {"high": total(score > int(0.8 * LEVELS)), "highest": total(score > int(0.97 * LEVELS))}
    sums["appeared"] = total(under(change.appeared, LEVELS)) / LEVELS
    beside = change.sites if change.buildings is not None else None
    for band, name in enumerate(("construction", "farmland")):
        sums[name] = total(under(None if beside is None else beside[band], 0)) / LEVELS
    for band, date in enumerate(("before", "after")):
        cover = under(None if change.cover is None else change.cover[band], 0)
        sums |= {f"{date}_{name}": total(cover == index) for index, name in enumerate(COVER_CLASSES)}
    return sums


def _finished(pieces: pd.DataFrame, extent: Grid, tracing: Tracing) -> pd.DataFrame:
    """Take outlines from pixels to metres, and draw them as a surveyor would."""
    # In whole pixels and from the same corner, so that an outline does not depend on where the tiles' seams fell.
    steps = shapely.normalize(pieces.outline.to_numpy())
    pixel_m, simplify_m = pieces.pixel_m.to_numpy(), tracing.preset.simplify_m
    building = (pieces.layer == "building").to_numpy()
    # A building's walls are fitted to its points afterwards, and lie truer with more of them.
    tolerance = np.maximum(np.where(building, simplify_m / 2, simplify_m) / pixel_m, 0.75) * bool(simplify_m)
    # Plain Douglas-Peucker is several times faster, and seldom breaks an outline.
    simple = shapely.simplify(steps, tolerance, preserve_topology=False)
    broken = (shapely.get_type_id(simple) != shapely.GeometryType.POLYGON) | shapely.is_empty(simple)
    simple[broken] = shapely.simplify(steps[broken], tolerance[broken])
    sizes = np.repeat(pixel_m, shapely.get_num_coordinates(simple))[:, None]
    traced_m = shapely.transform(simple, lambda xy: xy * sizes * [1, -1] + [extent.left, extent.top])
    outline = traced_m.copy()
    if simplify_m:
        outline[building] = squared(traced_m[building], tracing.imagery_m)
        outline[~building] = smoothed(traced_m[~building])
    return pieces.assign(outline=outline, roundness=4 * np.pi * shapely.area(traced_m) / shapely.length(traced_m) ** 2)
