"""Running a detector over an area, tile by tile, into `probability.tif` and `evidence.tif`."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rasterio
import shapely
from numpy.typing import NDArray
from rasterio.features import geometry_mask
from rasterio.windows import Window

from base.errors import Refused
from base.i18n import _
from base.progress import Progress
from core.change.cache import TileCache
from core.change.tile import (
    EVIDENCE_BANDS,
    EVIDENCE_STEP,
    LEVELS,
    TILE_PX,
    UNSEEN,
    VERSION,
    Detector,
    Doubt,
    Tile,
    compute_tile,
    unpack,
)
from core.gis.measure import WGS84, area_m2, reproject
from core.imagery.grid import Grid
from core.imagery.source import Imagery, stamp
from db.records import Measures
from db.workspace import Workspace, atomically, digest
from models.runtime import STREAMS

MARGIN_M = 100
"""A building that straddles the area's edge is followed this far, so that it stays whole."""
PROBABILITIES = np.where(np.arange(256) == UNSEEN, np.nan, np.arange(256) / LEVELS).astype(np.float32)


def imagery_key(imagery: Imagery) -> str:
    """A catalogued scene is known by its content, wherever its files lie. Other imagery by its files' stamps."""
    if imagery.fingerprint:
        return digest(imagery.fingerprint, imagery.stretch)
    return digest(imagery.model_dump(), [stamp(sheet.path) for sheet in imagery.files])


def detector_key(detector: Detector) -> str:
    dates = [imagery_key(imagery) for imagery in (detector.pair.before, detector.pair.after)]
    models = [model and model.fingerprint for model in (detector.model, detector.cover)]
    return digest(VERSION, dates, detector.pair.preparation.model_dump(), models)


def scan(
    workspace: Workspace,
    detector: Detector,
    area: shapely.Geometry,
    folder: Path,
    progress: Progress,
    beyond: shapely.Geometry | None = None,
) -> Measures:
    """`beyond`, in the detector's CRS, is further ground to scan that is no part of the measures."""
    extent, upscale = detector.extent, detector.model.card.upscale
    ground = reproject(shapely.segmentize(area, 0.01), WGS84, extent.crs)
    reach = (beyond or ground).buffer(MARGIN_M).intersection(shapely.box(*extent.bounds))
    target = extent.around(reach.bounds, 16).finer(upscale)
    cores = [core for core in _cores(extent) if reach.intersects(shapely.box(*core.bounds))]
    measures, residuals, histogram = Measures(), list[float](), np.zeros(256)
    with (
        new_raster(folder / "probability.tif", target, 1, "float32", np.nan) as probability,
        new_raster(
            folder / "evidence.tif", target.finer(1 / EVIDENCE_STEP), len(EVIDENCE_BANDS), "uint8", None
        ) as evidence,
    ):
        for done, (core, tile, cached) in enumerate(_tiles(workspace, detector, cores), 1):
            fine = core.finer(upscale)
            _paste(probability, target, cv2.LUT(tile.probability, PROBABILITIES)[None], fine)
            _paste(evidence, target.finer(1 / EVIDENCE_STEP), tile.evidence, fine.finer(1 / EVIDENCE_STEP))
            histogram += _tally(measures, tile, fine.finer(1 / EVIDENCE_STEP), ground)
            residuals += tile.residual_m.tolist()
            measures.tiles_cached += cached
            progress(done / len(cores), _("Detecting change: tile {done} of {total}", done=done, total=len(cores)))
    whole_m2 = float(area_m2(area))
    measures.analysed_m2 = round(min(measures.analysed_m2 * whole_m2 / ground.area, whole_m2))
    measures.unseen_m2 = round(whole_m2) - measures.analysed_m2
    measures.tiles_computed = len(cores) - measures.tiles_cached
    measures.residual_px = round(float(np.median(residuals)) / detector.pair.before.pixel_m, 2) if residuals else None
    measures.otsu = _otsu(histogram[: LEVELS + 1])
    return measures


def _cores(extent: Grid) -> list[Grid]:
    return [
        extent.window(column, row, min(TILE_PX, extent.width - column), min(TILE_PX, extent.height - row))
        for row in range(0, extent.height, TILE_PX)
        for column in range(0, extent.width, TILE_PX)
    ]


@contextmanager
def _executor(scheduler: str | None) -> Iterator[tuple[Executor, int]]:
    """The executor, and how many tiles to keep under way."""
    if not scheduler:
        # One thread more than streams: it reads while the others are in the network.
        with ThreadPoolExecutor(STREAMS + 1) as pool:
            yield pool, STREAMS + 2
        return
    try:
        from distributed import Client

        client = Client(scheduler, timeout=10, set_as_default=False)
    except (ImportError, OSError, ValueError) as error:
        text = _(
            "The Dask scheduler {address} cannot be used (it needs the extra 'cluster'): {cause}",
            address=scheduler,
            cause=error,
        )
        raise Refused(text) from error
    with client:
        yield client.get_executor(pure=False), 2 * max(sum(client.nthreads().values()), 2)


def _tiles(workspace: Workspace, detector: Detector, cores: Sequence[Grid]) -> Iterator[tuple[Grid, Tile, bool]]:
    """Each tile, and whether it came from the cache. Few are under way at once, so memory stays flat."""
    cache, key = TileCache(workspace), detector_key(detector)
    waiting: deque[tuple[Grid, Future[bytes]]] = deque()

    def finish() -> tuple[Grid, Tile, bool]:
        core, future = waiting.popleft()
        cache.put(digest(key, core), future.result())
        return core, unpack(future.result()), False

    with _executor(workspace.settings.scheduler) as (executor, under_way):
        for core in cores:
            if packed := cache.get(digest(key, core)):
                yield core, unpack(packed), True
                continue
            waiting.append((core, executor.submit(compute_tile, detector, core)))
            if len(waiting) >= under_way:
                yield finish()
        while waiting:
            yield finish()


@contextmanager
def new_raster(path: Path, grid: Grid, count: int, dtype: str, nodata: float | None) -> Iterator[Any]:
    layout = {"tiled": True, "compress": "deflate", "zlevel": 1, "bigtiff": "if_safer", "sparse_ok": True}
    layout |= {"blockxsize": 512, "blockysize": 512}
    shape = {"width": grid.width, "height": grid.height, "count": count, "dtype": dtype, "nodata": nodata}
    with (
        atomically(path) as draft,
        rasterio.open(draft, "w", crs=grid.crs, transform=grid.transform, **shape, **layout) as raster,
    ):
        yield raster


def _paste(raster: Any, target: Grid, bands: NDArray[Any], grid: Grid) -> None:
    column, row = grid.offset_in(target)
    part = bands[:, max(-row, 0) : target.height - row, max(-column, 0) : target.width - column]
    if part.size:
        raster.write(part, window=Window(max(column, 0), max(row, 0), part.shape[2], part.shape[1]))


def _tally(measures: Measures, tile: Tile, grid: Grid, ground: shapely.Geometry) -> NDArray[np.int64]:
    """Add the tile's part of the area to the measures, and return its histogram of scores."""
    inside = geometry_mask([ground], (grid.height, grid.width), grid.transform, invert=True)
    scores = tile.probability[EVIDENCE_STEP // 2 :: EVIDENCE_STEP, EVIDENCE_STEP // 2 :: EVIDENCE_STEP][inside]
    doubts, seen, pixel_m2 = tile.evidence[-1][inside], scores != UNSEEN, grid.pixel_m**2
    measures.analysed_m2 += int(seen.sum()) * pixel_m2
    measures.cloud_m2 += int(np.count_nonzero(doubts & Doubt.CLOUD)) * pixel_m2
    measures.misaligned_m2 += int(np.count_nonzero(doubts[seen] & Doubt.MISALIGNED)) * pixel_m2
    measures.unfamiliar_m2 += int(np.count_nonzero(doubts[seen] & Doubt.UNFAMILIAR)) * pixel_m2
    return np.bincount(scores, minlength=256)


def _otsu(histogram: NDArray[Any]) -> float:
    """Otsu's threshold, held to 0.3 to 0.7: on ground with no change it would split the noise."""
    levels = np.arange(len(histogram)) / LEVELS
    weight, moment = histogram.cumsum(), (histogram * levels).cumsum()
    between = (moment[-1] * weight - moment * weight[-1]) ** 2 / np.maximum(weight * (weight[-1] - weight), 1)
    return float(np.clip(levels[between.argmax()], 0.3, 0.7))
