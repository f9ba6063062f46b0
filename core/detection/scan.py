"""Running a detector over an area, tile by tile. All that can be done on one tile is done by its worker."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from rasterio.features import geometry_mask

from base.errors import Refused
from base.i18n import _
from base.memory import keep_freed_arrays, return_freed_memory
from base.progress import Progress
from base.threads import THREADS
from core.detection.cache import TileCache
from core.detection.previews import preview
from core.detection.rasters import new_raster, paste
from core.detection.tile import TILE_PX, VERSION, Detector, compute_tile, core_of, is_misaligned, pack, unpack
from core.gis.measure import WGS84, area_m2, reproject
from core.imagery.grid import Grid
from core.imagery.source import Imagery, stamp
from core.patches.outlines import Tracing, joined, trace
from db.records import Measures, Preset
from db.workspace import Workspace, digest
from models.predict import LEVELS
from models.runtime import release_working_memory

MARGIN_M = 100
"""A building that straddles the area's edge is followed this far, so that it stays whole."""
TRIM_EVERY = 50
"""Tiles. Arrays of many sizes leave gaps in the heap."""
UNSEEN = 255
PROBABILITIES = np.where(np.arange(256) == UNSEEN, np.nan, np.arange(256) / LEVELS).astype(np.float32)


@dataclass(frozen=True)
class Scan:
    """What was found on an area, and how much of it was seen."""

    outlines: pd.DataFrame
    """As `core.patches.outlines` gives them, in the detector's CRS."""
    measures: Measures


@dataclass(frozen=True)
class Work:
    """What every tile of a scan is asked for."""

    detector: Detector
    tracing: Tracing
    task: str
    """Chooses the scores of the probability raster."""


@dataclass(frozen=True)
class Done:
    """A worker's result for one tile. Areas are of the part that was asked about."""

    packed: bytes | None
    """The tile, if it had to be computed."""
    outlines: pd.DataFrame
    scores: NDArray[np.uint8]
    """Of the core, at the model's input scale; UNSEEN where it was not seen."""
    areas_m2: dict[str, float]
    histogram: NDArray[np.int64]
    residual_px: list[float]


def work_for(detector: Detector, task: str, preset: Preset) -> Work:
    """Return the work of tracing by a preset, at its threshold or else the model's."""
    threshold = preset.threshold or detector.model.card.threshold
    return Work(detector, Tracing(preset, threshold, detector.pair.pixel_m), task)


def imagery_key(imagery: Imagery) -> str:
    """Return what identifies imagery: a catalogued scene's content, wherever its files lie; else its files' stamps."""
    if imagery.fingerprint:
        return digest(imagery.fingerprint, imagery.stretch)
    return digest(imagery.model_dump(), [stamp(sheet.path) for sheet in imagery.files])


def detector_key(detector: Detector) -> str:
    """Return a digest of all that decides a detector's tiles."""
    dates = [imagery_key(imagery) for imagery in (detector.pair.before, detector.pair.after)]
    models = [model and model.fingerprint for model in (detector.model, detector.cover)]
    return digest(VERSION, dates, detector.pair.preparation.model_dump(), models)


def scan(
    workspace: Workspace,
    work: Work,
    area: shapely.Geometry,
    progress: Progress,
    folder: Path | None = None,
    beyond: shapely.Geometry | None = None,
) -> Scan:
    """Trace the change on an area, and with a `folder` write `probability.tif` into it.

    `beyond`, in the detector's CRS, is further ground to scan that is no part of the measures.
    """
    extent = work.detector.extent
    ground = reproject(shapely.segmentize(area, 0.01), WGS84, extent.crs)
    reach = (beyond or ground).buffer(MARGIN_M).intersection(shapely.box(*extent.bounds))
    shapely.prepare(reach)
    target = extent.around(reach.bounds, 16)
    cores = [core for core in _cores(extent) if reach.intersects(shapely.box(*core.bounds))]
    measures, outlines, residuals, histogram = Measures(), [], list[float](), np.zeros(256)
    with ExitStack() as stack:
        raster = folder and stack.enter_context(new_raster(folder / "probability.tif", target))
        for count, (core, done) in enumerate(_results(workspace, work, cores, ground), 1):
            if raster:
                paste(raster, target, cv2.LUT(done.scores, PROBABILITIES), core)
                preview(done.outlines, extent.crs)
            outlines.append(done.outlines)
            residuals += done.residual_px
            histogram += done.histogram
            for name, square_metres in done.areas_m2.items():
                setattr(measures, name, getattr(measures, name) + square_metres)
            measures.tiles_computed += done.packed is not None
            if count % TRIM_EVERY == 0:
                return_freed_memory()
            progress(count / len(cores), _("Detecting change: tile {done} of {total}", done=count, total=len(cores)))
    release_working_memory()
    whole_m2 = float(area_m2(area))
    measures.tiles_cached = len(cores) - measures.tiles_computed
    measures.analysed_m2 = round(min(measures.analysed_m2 * whole_m2 / ground.area, whole_m2))
    measures.unseen_m2 = round(whole_m2) - measures.analysed_m2
    if residuals:
        measures.residual_px = round(
            float(np.median(residuals)) * extent.pixel_m / work.detector.pair.before.pixel_m, 2
        )
    measures.otsu, measures.threshold = _otsu(histogram[: LEVELS + 1]), work.tracing.threshold
    return Scan(joined(pd.concat(outlines, ignore_index=True), extent, work.tracing), measures)


def _cores(extent: Grid) -> list[Grid]:
    return [
        extent.window(column, row, min(TILE_PX, extent.width - column), min(TILE_PX, extent.height - row))
        for row in range(0, extent.height, TILE_PX)
        for column in range(0, extent.width, TILE_PX)
    ]


@contextmanager
def _executor(scheduler: str | None) -> Iterator[tuple[Executor, int]]:
    """Yield the executor, and how many tiles to keep under way."""
    if not scheduler:
        with ThreadPoolExecutor(THREADS + 1) as pool:  # one of them waits for the network
            yield pool, THREADS + 3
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
        client.run(keep_freed_arrays, on_error="ignore")
        yield client.get_executor(pure=False), 3 * max(sum(client.nthreads().values()), 2)


def _results(
    workspace: Workspace, work: Work, cores: Sequence[Grid], ground: shapely.Geometry
) -> Iterator[tuple[Grid, Done]]:
    """Yield each tile's result in order. Few are under way at once, so memory stays flat."""
    cache, key = TileCache(workspace), detector_key(work.detector)
    waiting: deque[tuple[Grid, Future[Done]]] = deque()

    def finish() -> tuple[Grid, Done]:
        core, future = waiting.popleft()
        if packed := future.result().packed:
            cache.put(digest(key, core), packed)
        return core, future.result()

    with _executor(workspace.settings.scheduler) as (executor, under_way):
        for core in cores:
            asked = shapely.intersection(ground, shapely.box(*core.bounds))
            waiting.append((core, executor.submit(work_on_tile, work, core, asked, cache.get(digest(key, core)))))
            if len(waiting) >= under_way:
                yield finish()
        while waiting:
            yield finish()


def work_on_tile(work: Work, core: Grid, asked: shapely.Geometry, cached: bytes | None) -> Done:
    """Compute a tile unless it is cached, trace it, and measure the part of it that was asked about."""
    detector = work.detector
    tile = unpack(cached) if cached else compute_tile(detector, core)
    scores = core_of(np.where(tile.seen, tile.change.scores(work.task, tile.seen.shape), np.uint8(UNSEEN)), tile)
    halved, inside = core.finer(1 / 2), np.zeros((core.height // 2, core.width // 2), bool)
    if asked.area > core.width * core.height * core.pixel_m**2 - 1:
        inside[:] = True
    elif asked.area:
        inside = geometry_mask([asked], inside.shape, halved.transform, invert=True)

    def measured(layer: NDArray[Any]) -> NDArray[Any]:
        return core_of(layer, tile)[::2, ::2][inside]

    seen, misaligned = measured(tile.seen), is_misaligned(detector, tile)
    parts = {"analysed_m2": seen, "cloud_m2": measured(tile.cloud), "snow_m2": measured(tile.snow)}
    parts["misaligned_m2"] = seen & misaligned
    return Done(
        None if cached else pack(tile),
        trace(tile, core, detector.extent, work.tracing, misaligned),
        scores,
        {name: np.count_nonzero(marked) * halved.pixel_m**2 for name, marked in parts.items()},
        np.bincount(measured(tile.change.scores("building", tile.seen.shape))[seen], minlength=256),
        tile.residual_px.tolist(),
    )


def _otsu(histogram: NDArray[Any]) -> float:
    """Return Otsu's threshold, held to 0.3 to 0.7: on ground with no change it would split the noise."""
    levels = np.arange(len(histogram)) / LEVELS
    weight, moment = histogram.cumsum(), (histogram * levels).cumsum()
    between = (moment[-1] * weight - moment * weight[-1]) ** 2 / np.maximum(weight * (weight[-1] - weight), 1)
    return float(np.clip(levels[between.argmax()], 0.3, 0.7))
