"""Judged ground as the one network learns it: each chip once for the building head, and once for the site head."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import geopandas as gpd
import numpy as np
import shapely
from rasterio.features import rasterize
from sqlmodel import col

from core.detection.registry import Model
from core.detection.run import pair_of
from core.detection.tile import CONTEXT_PX
from core.imagery.grid import Grid
from core.imagery.masks import Rgb
from core.patches.store import comparison_patches
from core.selection.export import is_local
from db.tables import Patch, Run
from db.workspace import Workspace
from models.card import COARSE_STEP
from models.predict import LEVELS, Change, Floats, Picture, Window, coarse_copy, predict_change, resized
from models.runtime import load_runner
from models.training.crops import CHANGED, IGNORED, LabelledPair
from review.desk.cells import run_grid
from review.learning.labels import chip_places
from review.learning.promotion import LabelledPlace

CHIP_PX = 256
"""In the network's input pixels."""
CHIP: Window = np.s_[CONTEXT_PX : CONTEXT_PX + CHIP_PX, CONTEXT_PX : CONTEXT_PX + CHIP_PX]
EDGE_M, LEAST_M2 = 1.2, 20


@dataclass(frozen=True)
class Exam:
    """A held-out chip with the ground around it, and what people said of the chip itself."""

    before: Rgb
    after: Rgb
    pixel_m: float
    labels: dict[str, Picture]
    """For each task."""


@dataclass(frozen=True)
class Lesson:
    place: LabelledPlace
    buildings: LabelledPair
    sites: LabelledPair
    exam: Exam | None


def lessons(workspace: Workspace, run: Run, shapes: gpd.GeoDataFrame, model: Model) -> Iterator[Lesson]:
    """Yield a lesson for each chip that the judged shapes lie in. `shapes` is as `labels.lesson_ground` gives it.

    The rest of a chip is taught the model's own answer, less the doubt that the verdicts have cast on its patches.
    """
    lattice, pair = replace(run_grid(run), pixel_m=model.card.input_m), pair_of(workspace, run)
    shapes, doubted = shapes.to_crs(lattice.crs), _doubted_patches(workspace, run).to_crs(lattice.crs)
    for chip, held_out in chip_places(run, lattice, CHIP_PX, np.asarray(shapes.geometry)):
        around = chip.window(-CONTEXT_PX, -CONTEXT_PX, *[CHIP_PX + 2 * CONTEXT_PX + 2] * 2)
        seen, frame = pair.read(around), shapely.box(*chip.bounds)
        near = shapes.iloc[np.sort(shapes.sindex.query(frame))]
        judged = _burned(near, near.label, chip, seen.clear[CHIP])
        changed_m2, cleared_m2 = (float((judged == label).sum()) * chip.pixel_m**2 for label in (CHANGED, 0))
        if changed_m2 + cleared_m2 < LEAST_M2:
            continue
        before, after = pair.compared(seen)
        answer = answer_of(model, before, after)
        # A building says nothing of sites, and buildings that were missed may stand in a confirmed site.
        is_site, confirmed = near.kind == "land_change", near.label == CHANGED
        for_buildings = near.label.mask((confirmed & is_site) | (near.task == "land"), IGNORED)
        for_sites = near.label.mask((confirmed & ~is_site) | (near.task == "building"), IGNORED)
        sites = np.full(before.shape[:2], IGNORED, np.uint8)
        sites[CHIP] = _burned(near, for_sites, chip, seen.clear[CHIP])
        middles = np.s_[COARSE_STEP // 2 :: COARSE_STEP, COARSE_STEP // 2 :: COARSE_STEP]
        assert answer.buildings is not None and answer.sites is not None
        fine = np.s_[tuple(slice(part.start * model.card.upscale, part.stop * model.card.upscale) for part in CHIP)]
        dates = [before[CHIP].copy(), after[CHIP].copy()]
        if near.area[confirmed & (near.kind == "demolished")].sum() > near.area[confirmed & ~is_site].sum() / 2:
            dates.reverse()  # training takes the building to be in the later picture, and swaps dates itself
        label = _burned(near, for_buildings, chip.finer(model.card.upscale), seen.clear[CHIP])
        trust = _trust(doubted, around)
        exam = None
        if held_out:
            buildings = _burned(near, for_buildings, chip, seen.clear[CHIP])
            of_tasks = {"all": judged, "building": buildings, "land": sites[CHIP]}
            impartial = {task: _impartial(labels, near, chip) for task, labels in of_tasks.items()}
            exam = Exam(before, after, chip.pixel_m, impartial)
        ground = run.comparison.scope if is_local(run) else chip.crs
        yield Lesson(
            LabelledPlace(ground, complex(chip.left, chip.top), held_out, changed_m2, cleared_m2),
            LabelledPair(dates[0], dates[1], label, _scaled(answer.buildings, trust)[fine].copy()),
            LabelledPair(
                coarse_copy(before),
                coarse_copy(after),
                sites[middles].copy(),
                _scaled(resized(answer.sites.max(0), sites[middles].shape), trust),
            ),
            exam,
        )


def _doubted_patches(workspace: Workspace, run: Run) -> gpd.GeoDataFrame:
    """Return the unjudged patches whose confidence has fallen with the verdicts, with the share of it that is left."""
    patches = comparison_patches(
        workspace, run.comparison_id, Patch.status == "proposed", col(Patch.confidence) < col(Patch.model_confidence)
    )
    return patches.assign(trust=patches.confidence / patches.model_confidence)


def _trust(doubted: gpd.GeoDataFrame, grid: Grid) -> Floats:
    """Return the share of the model's answer that is still believed, on a grid."""
    near = doubted.iloc[doubted.sindex.query(shapely.box(*grid.bounds))]
    trust = np.ones((grid.height, grid.width), np.float32)
    if len(near):
        rasterize(zip(near.buffer(EDGE_M), near.trust, strict=True), out=trust, transform=grid.transform)
    return trust


def _scaled(scores: Picture, trust: Floats) -> Picture:
    return (scores * resized(trust, scores.shape)).astype(np.uint8)


def answer_of(model: Model, before: Rgb, after: Rgb) -> Change:
    """Run a model on the CPU on two pictures at its input scale."""
    assert model.folder
    return predict_change(load_runner(model.folder, "cpu"), model.card, before, after)


def marked_by(model: Model, exam: Exam, task: str) -> Picture:
    """Return 255 where a model, of any scale, sees the task's change on an exam's chip."""
    shape = (round(len(exam.before) * exam.pixel_m / model.card.input_m),) * 2
    scores = answer_of(model, resized(exam.before, shape), resized(exam.after, shape)).scores(
        task, exam.before.shape[:2]
    )
    return (scores[CHIP] >= model.card.threshold * LEVELS) * np.uint8(CHANGED)


def _burned(shapes: gpd.GeoDataFrame, labels: object, grid: Grid, clear: np.ndarray) -> Picture:
    """Return the labels on a grid, and IGNORED where nobody looked or the ground is hidden."""
    entries = list(zip(shapes.geometry, labels, strict=True))  # type: ignore[call-overload]
    label = np.full((grid.height, grid.width), IGNORED, np.uint8)
    if entries:
        rasterize(entries, out=label, transform=grid.transform)
    label[resized(clear.view(np.uint8), label.shape) == 0] = IGNORED
    return label


def _impartial(label: Picture, shapes: gpd.GeoDataFrame, grid: Grid) -> Picture:
    """Return the label for comparing models. A confirmed outline is one model's own and would favour it, so its edge is ignored."""
    edges = shapes[(shapes.label == CHANGED) & (shapes.origin != "reviewer")].boundary.dropna().buffer(EDGE_M)
    if edges.empty:
        return label
    return np.asarray(rasterize(edges, out=label.copy(), transform=grid.transform, default_value=IGNORED))
