"""Verdicts as training labels. Ground that nobody looked at is "ignore", never "no change"."""

import datetime as dt
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from rasterio.features import rasterize
from sqlmodel import col

from base.errors import Refused
from base.i18n import _
from core.detection.run import pair_of, scenes_of
from core.gis.measure import WGS84, Geometries, area_m2, reproject
from core.gis.writers import write_layer
from core.imagery.grid import Grid
from core.imagery.masks import Rgb
from core.imagery.pictures import png
from core.patches.store import KINDS, comparison_patches, in_run, read_patches
from core.patches.surveyed import without
from core.selection.export import is_local
from db.case_tables import Case
from db.decisions import Decision
from db.shapes import geometries
from db.tables import Patch, Run
from db.workspace import Workspace, atomically
from models.training.crops import CHANGED, IGNORED
from review.desk.cells import CELL_PX, lottery, run_grid
from review.record.reading import STANDING, decisions, spoken_of, standing_verdicts
from review.record.subjects import task_of

CHIP_PX = 2 * CELL_PX
LEAST_M2 = 0.5
SAME_DATES = dt.timedelta(days=45)
LABELS = {"confirmed": CHANGED, "rejected": 0, "field_check": IGNORED}
HELD_OUT_EVERY = 3
"""Diagonals of chips are held out, so that each part of an area has its share."""


@dataclass(frozen=True)
class Chip:
    name: str
    grid: Grid
    split: str
    """train or val. It follows from the place alone, so held-out ground stays held out in every round."""
    before: Rgb
    after: Rgb
    label: Rgb
    changes: gpd.GeoDataFrame
    verdicts: list[Decision]


def judged_ground(workspace: Workspace, run: Run) -> gpd.GeoDataFrame:
    """Return the run's judged shapes, with a `label` (0, IGNORED or CHANGED).

    No ground has two labels, and only a standing patch has an `id`.
    """
    patches = read_patches(workspace, run, Patch.status != "proposed")
    return _labelled(workspace, run, patches, ("all", run.task)).drop(columns="task")


def lesson_ground(workspace: Workspace, run: Run) -> gpd.GeoDataFrame:
    """Return the shapes on the run's ground that were judged under any task, over those of the closed cases there.

    They are as `judged_ground` gives them. Checked ground has the `task` under which it was checked.
    """
    patches = comparison_patches(workspace, run.comparison_id, Patch.status != "proposed")
    shapes = _labelled(workspace, run, patches[in_run(run, np.asarray(patches.geometry))], ("all", "building", "land"))
    return gpd.GeoDataFrame(pd.concat([_closed_cases(workspace, run), shapes], ignore_index=True), crs=WGS84)


def _closed_cases(workspace: Workspace, run: Run) -> gpd.GeoDataFrame:
    """Return the closed issued cases on the run's dates. A false one is unchanged ground.

    A real one says only that there is some change, and its outline is loose, so its inner part is marked as a site.
    """
    before, after = (scene.date for scene in scenes_of(workspace, run))
    cases = [
        case
        for case in workspace.rows(Case, Case.origin == "issued", Case.stage == "closed", col(Case.ended).is_(None))
        if case.status in ("confirmed", "rejected")
        and before
        and after
        and case.before
        and max(abs(case.before - before), abs(case.after - after)) <= SAME_DATES
    ]
    real, outlines = np.array([case.status == "confirmed" for case in cases], bool), geometries(cases)
    flat = reproject(outlines[real], WGS84, run.comparison.crs)
    inner = shapely.buffer(flat, -0.5 * shapely.area(flat) / shapely.length(flat))
    outlines[real] = reproject(inner, run.comparison.crs, WGS84)
    columns = {"kind": "land_change", "origin": "reviewer", "task": "all", "label": CHANGED * real.astype(int)}
    closed = gpd.GeoDataFrame(columns, geometry=outlines, crs=WGS84)
    return closed[in_run(run, outlines) & ~closed.is_empty]


def _labelled(workspace: Workspace, run: Run, patches: gpd.GeoDataFrame, tasks: Sequence[str]) -> gpd.GeoDataFrame:
    with workspace.reading() as session:
        live = decisions(session, Decision.scope == run.comparison.scope, STANDING)
    patches = patches[patches.from_verdict.isna() | patches.from_verdict.isin([verdict.id for verdict in live])]
    # What a redrawn outline left out of the one before was looked at, and is no change.
    left_out = patches[patches.replaced & (patches.status == "confirmed")]
    looked_at = [row for row in live if (row.what, row.value) == ("status", "no_change") and row.task in tasks]
    checked = [*map(spoken_of, looked_at), *left_out.geometry]
    checked_for = [*(row.task for row in looked_at), *map(task_of, left_out.kind)]
    columns = {"label": 0, "status": "no_change", "task": checked_for}
    cleared = gpd.GeoDataFrame(columns, index=range(len(checked)), geometry=checked, crs=WGS84)
    standing = patches.assign(label=patches.status.map(LABELS))[~patches.replaced]
    shapes = pd.concat([standing[["id", "kind", "origin", "status", "label", "geometry"]], cleared], ignore_index=True)
    shapes = shapes.astype({"id": "Int64", "label": int}).sort_values("label", kind="stable")
    outlines, labels = np.array(shapes.geometry), shapes.label.to_numpy()
    for label in (0, IGNORED):
        outlines[labels == label] = without(outlines[labels == label], outlines[labels > label])
    return shapes.set_geometry(outlines, crs=WGS84)[area_m2(outlines) >= LEAST_M2]


def chips(workspace: Workspace, run: Run) -> Iterator[Chip]:
    """Yield a chip for each square of the run's lattice that holds judged ground."""
    lattice, pair = run_grid(run), pair_of(workspace, run)
    shapes = judged_ground(workspace, run).to_crs(lattice.crs)
    with workspace.reading() as session:
        verdicts = standing_verdicts(session, run.comparison.scope)
    spoken = shapely.STRtree(reproject(geometries(verdicts), WGS84, lattice.crs))
    for grid, held_out in chip_places(run, lattice, CHIP_PX, np.asarray(shapes.geometry)):
        column, row = (offset // CHIP_PX for offset in grid.offset_in(lattice))
        frame = shapely.box(*grid.bounds)
        near, seen = shapes.iloc[np.sort(shapes.sindex.query(frame))], pair.read(grid)
        label = rasterize(
            zip(near.geometry, near.label, strict=True),
            seen.clear.shape,
            IGNORED,
            transform=grid.transform,
            dtype="uint8",
        )
        label[~seen.clear] = IGNORED
        if (label != IGNORED).sum() * grid.pixel_m**2 < 20:
            continue
        split = "val" if held_out else "train"
        before, after = pair.compared(seen)
        on_chip = [verdicts[index] for index in np.sort(spoken.query(frame, predicate="intersects"))]
        yield Chip(
            f"run{run.id}_{column}_{row}",
            grid,
            split,
            before,
            after,
            label,
            near[near.label == CHANGED].clip(frame),
            on_chip,
        )


def chip_places(run: Run, lattice: Grid, side_px: int, shapes: Geometries) -> list[tuple[Grid, bool]]:
    """Return the squares of the lattice that the shapes reach, each with whether it is held out."""
    places = set()
    for bounds in shapely.bounds(shapes).tolist():
        block = lattice.around(tuple(bounds), side_px)
        left, top = (offset // side_px for offset in block.offset_in(lattice))
        places |= {
            (left + column, top + row) for column, row in np.ndindex(block.width // side_px, block.height // side_px)
        }
    corner = round(lattice.left), round(lattice.top), not is_local(run) or run.comparison.scope
    first = int(lottery("", [corner])[0] * HELD_OUT_EVERY)
    return [
        (
            lattice.window(column * side_px, row * side_px, side_px, side_px),
            (column + row + first) % HELD_OUT_EVERY == 0,
        )
        for column, row in sorted(places)
    ]


def write_chip(chip: Chip, folder: Path) -> None:
    for part, picture in zip(("A", "B", "label"), (chip.before, chip.after, chip.label), strict=True):
        with atomically(folder / part / f"{chip.name}.png") as draft:
            draft.write_bytes(png(picture))
    (folder / "pixel_size.txt").write_text(f"{chip.grid.pixel_m:g}\n")


def export_labels(workspace: Workspace, run: Run, folder: Path) -> int:
    """A/, B/ and label/, with labels.geojson, coco.json and manifest.json. Returns the number of chips."""
    if folder.exists() and any(folder.iterdir()):
        raise Refused(_("{folder} is not empty. Old chips would mix with new ones, so choose another.", folder=folder))
    entries, images, annotations = [], [], list[dict[str, Any]]()
    for number, chip in enumerate(chips(workspace, run), 1):
        write_chip(chip, folder)
        verdicts = [
            verdict.model_dump(mode="json", include={"id", "patch_id", "reason", "source", "created"})
            | {"verdict": verdict.value, "reviewer": verdict.by}
            for verdict in chip.verdicts
        ]
        entries.append({"name": chip.name, "split": chip.split, "bounds": chip.grid.bounds, "verdicts": verdicts})
        images.append(
            {"id": number, "file_name": f"B/{chip.name}.png", "width": CHIP_PX, "height": CHIP_PX, "split": chip.split}
        )
        annotations += [
            {"id": len(annotations) + n, "image_id": number, **annotation}
            for n, annotation in enumerate(_coco(chip), 1)
        ]
    if not entries:
        raise Refused(_("Nothing on this ground has been confirmed, rejected or checked yet, so there are no labels."))
    write_layer(judged_ground(workspace, run), folder / "labels.geojson")
    values = {"0": "no change", str(IGNORED): "ignore", str(CHANGED): "change"}
    documents = {
        "manifest.json": {
            "run": run.id,
            "task": run.task,
            "model": run.comparison.model,
            "crs": run.comparison.crs,
            "values": values,
            "chips": entries,
        },
        "coco.json": {
            "images": images,
            "annotations": annotations,
            "categories": [{"id": n, "name": k} for n, k in enumerate(KINDS, 1)],
        },
    }
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")
    return len(entries)


def _coco(chip: Chip) -> Sequence[dict[str, Any]]:
    parts = chip.changes.set_geometry(chip.changes.affine_transform((~chip.grid.transform).to_shapely())).explode()
    return [
        {
            "category_id": KINDS.index(kind) + 1,
            "segmentation": [np.round(outline.exterior.coords, 1).ravel().tolist()],
            "bbox": np.round([*outline.bounds[:2], *np.subtract(outline.bounds[2:], outline.bounds[:2])], 1).tolist(),
            "area": round(outline.area, 1),
            "iscrowd": 0,
        }
        for kind, outline in zip(parts.kind, parts.geometry, strict=True)
        if outline.area > 0
    ]
