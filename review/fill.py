"""What goes into a run's queue, and in what order."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from sqlmodel import col, delete, func, select

from core.change.store import read_patches
from core.change.tile import Doubt
from db.shapes import insert_shapes
from db.tables import Patch, QueueItem, Run, Verdict
from db.workspace import Workspace
from review.cells import cells, lottery
from review.settle import settle

AUDITED_PATCHES, AUDITED_CELLS, FAINT_CELLS, NEAR_MISSES = 40, 20, 10, 40
LINE_FACTOR = 10
"""A mistake on a control line is taken to cost this many times an ordinary one."""
CELL_EFFORT = 3
"""Checking a cell, with what must be drawn in it, takes about as long as this many verdicts."""
AUDIT_EVERY = 4
"""About one place in this many goes to each audit sample, so that a short sitting still yields an estimate."""


def cost(patches: gpd.GeoDataFrame) -> "pd.Series[float]":
    """What leaving each patch unjudged is expected to cost: the chance that it is wrongly reported, by its size."""
    wrong = (1 - patches.confidence).where(patches.origin != "near_miss", patches.confidence)
    crosses = patches["crosses"] != ""
    return (wrong + 0.1 * crosses) * np.sqrt(patches.area_m2) * np.where(crosses, LINE_FACTOR, 1)


def fill_queue(workspace: Workspace, run: Run, more: bool = False) -> list[int]:
    """Build the queue afresh, and apply the verdicts already given on this ground. `more` widens the samples.

    Returns the ids of patches that those verdicts added.
    """
    run.measures = run.measures | {"samples": run.measures.get("samples", 1) + more}
    squares = cells(workspace, run)
    run.measures["cells"] = len(squares)
    patches = _patch_items(workspace, run)
    items = pd.concat([patches, _cell_items(squares, run.measures["samples"])], ignore_index=True)
    ranked = np.sort(items.priority.dropna().to_numpy())[::-1]
    if len(ranked):
        # An audited item comes no later than its turn in the random order. Past the last of the others, they follow on.
        turn = (items.draw + 1) * AUDIT_EVERY
        items["priority"] = np.fmax(items.priority, np.interp(turn, np.arange(len(ranked)), ranked) / (1 + turn * 1e-4))
    items["priority"] = items.priority.fillna(1 / (2 + items.draw))
    with workspace.writing() as session:
        session.add(run)
        session.exec(delete(QueueItem).where(col(QueueItem.run_id) == run.id))
        insert_shapes(session, QueueItem, items.assign(run_id=run.id).astype({"patch_id": "Int64", "draw": "Int64"}))
        extent = select(
            func.min(Verdict.west), func.min(Verdict.south), func.max(Verdict.east), func.max(Verdict.north)
        )
        bounds = session.exec(extent.where(Verdict.ground == run.ground)).one()
        return settle(session, run, bounds) if bounds[0] is not None else []


def _patch_items(workspace: Workspace, run: Run) -> pd.DataFrame:
    patches, samples = read_patches(workspace, run, Patch.origin != "reviewer"), run.measures["samples"]
    proposed, priority = patches.origin == "model", cost(patches)
    places = map(tuple, shapely.get_coordinates(shapely.centroid(np.asarray(patches.geometry))).round(4).tolist())
    draw = (
        pd.Series(lottery(run.ground, places), patches.index)[proposed].rank(method="first").reindex(patches.index) - 1
    )
    draw = draw.where(draw < AUDITED_PATCHES * samples)
    differs = patches.doubts & Doubt.DIFFERENCE > 0
    likeliest = (
        priority.where(~proposed & ~differs).rank(method="first", ascending=False)
        <= NEAR_MISSES * samples + proposed.sum() // 50
    )
    reasons = {
        "crosses": proposed & (patches["crosses"] != ""),
        "unsure": proposed & (patches.confidence < workspace.settings.review_below),
        "difference": differs,
        "near_miss": likeliest,
        "audit": draw.notna(),
    }
    reason = np.select(list(reasons.values()), list(reasons), "")
    items = {"patch_id": patches.id, "geometry": np.asarray(patches.geometry), "reason": reason, "draw": draw}
    return pd.DataFrame(items | {"priority": priority.where(reason != "audit")})[reason != ""]


def _cell_items(squares: gpd.GeoDataFrame, samples: int) -> pd.DataFrame:
    """A random sample, which the audit needs, and the cells where the model saw most without proposing it.

    Neighbours teach the model much the same, so a cell counts half for each likelier one beside it.
    """
    draw = squares.lot.rank(method="first") - 1
    drawn = draw < AUDITED_CELLS * samples
    faint = (squares.faint.rank(method="first", ascending=False) <= FAINT_CELLS * samples) & (squares.faint > 50)
    likely = squares[faint].sort_values("faint", ascending=False)
    shapes = np.asarray(likely.geometry)
    beside_likelier = np.tril(shapely.dwithin(shapes[:, None], shapes, 1e-6), -1).sum(1)
    items = {
        "geometry": np.asarray(squares.geometry),
        "reason": np.where(drawn, "cell", "faint"),
        "draw": draw.where(drawn),
        "priority": (np.sqrt(likely.faint) / CELL_EFFORT / 2.0**beside_likelier).reindex(squares.index),
    }
    return pd.DataFrame(items)[drawn | faint]
