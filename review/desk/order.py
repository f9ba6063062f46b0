"""What goes into a comparison's queue, and in what order."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from sqlmodel import Session, col, delete

from db.records import Doubt
from db.shapes import BATCH_ROWS, insert_shapes, read_shapes, update_rows
from db.tables import Comparison, QueueItem
from db.workspace import Workspace
from review.desk.cells import lottery

AUDITED_PATCHES, AUDITED_CELLS, FAINT_CELLS, NEAR_MISSES = 40, 20, 20, 40
LINE_FIRST = 1
"""Added to the priority of a patch on a control line. No other priority is higher, so those come first."""
FAINT_M2, FAINT_CHANCE = 500, 0.4
"""A cell with that much faint signal, or more, is taken to hold a missed change with that chance."""
AUDIT_EVERY = 4
"""About one place in this many goes to each audit sample, so that a short sitting still yields an estimate."""


def order_queue(
    workspace: Workspace, comparison: Comparison, patches: gpd.GeoDataFrame, squares: gpd.GeoDataFrame | None = None
) -> None:
    """Queue the comparison's patches that need a look, the likeliest first, with the audit's sample among them.

    An item that is queued already keeps its id and its claim. With no `squares`, the queued cells stay as they are.
    """
    items = _patch_items(workspace, comparison, patches[patches.origin != "reviewer"].reset_index(drop=True))
    if squares is not None:
        items = pd.concat([items, _cell_items(squares, comparison.samples)], ignore_index=True)
    else:  # the audit's cells take their turns in the new order
        with workspace.reading() as session:
            cells = read_shapes(
                session, QueueItem, QueueItem.comparison_id == comparison.id, col(QueueItem.patch_id).is_(None)
            )
        cells["priority"] = cells.priority.where(cells.reason != "cell")
        items = pd.concat([items, pd.DataFrame(cells)[items.columns].astype({"draw": float})], ignore_index=True)
    ranked = np.sort(items.priority.dropna().to_numpy(float))[::-1]
    if len(ranked):
        # An audited item comes no later than its turn in the random order. Past the last of the others, they follow on.
        turn = (items.draw + 1) * AUDIT_EVERY
        items["priority"] = np.fmax(items.priority, np.interp(turn, np.arange(len(ranked)), ranked) / (1 + turn * 1e-4))
    items["priority"] = items.priority.fillna(1 / (2 + items.draw.astype(float)))
    with workspace.writing() as session:
        _store(session, comparison, items.astype({"patch_id": "Int64", "draw": "Int64"}))


def _store(session: Session, comparison: Comparison, items: pd.DataFrame) -> None:
    """An item that is no longer wanted goes, unless a reviewer holds it or has dealt with it."""

    def names(frame: pd.DataFrame) -> list[object]:
        return [shape.wkb if pd.isna(id) else int(id) for id, shape in zip(frame.patch_id, frame.geometry, strict=True)]

    queued = read_shapes(session, QueueItem, QueueItem.comparison_id == comparison.id)
    known = dict(zip(names(queued), queued.id, strict=True))
    ids = pd.Series([known.get(name) for name in names(items)], items.index, "Int64")
    now = items[["reason", "priority", "draw"]].assign(id=ids)[ids.notna()]
    was = queued.set_index("id").reindex(now.id).set_axis(now.index)
    same = (now.reason == was.reason) & (now.priority == was.priority) & (now.draw.fillna(-1) == was.draw.fillna(-1))
    update_rows(session, QueueItem, now[~same & (was.reason != "second_opinion")])
    insert_shapes(session, QueueItem, items[ids.isna()].assign(comparison_id=comparison.id))
    unwanted = queued[~queued.id.isin(ids.dropna())]
    update_rows(session, QueueItem, unwanted[["id"]].assign(draw=None))
    free = unwanted.id[
        unwanted.claimed_by.isna() & (unwanted.reason != "second_opinion") & (unwanted.open | unwanted.patch_id.isna())
    ].tolist()
    for start in range(0, len(free), BATCH_ROWS):
        session.exec(delete(QueueItem).where(col(QueueItem.id).in_(free[start : start + BATCH_ROWS])))


def _patch_items(workspace: Workspace, comparison: Comparison, patches: gpd.GeoDataFrame) -> pd.DataFrame:
    samples = comparison.samples
    proposed, priority = patches.origin == "model", patches.confidence + LINE_FIRST * (patches["crosses"] != "")
    places = map(tuple, shapely.get_coordinates(shapely.centroid(np.asarray(patches.geometry))).round(4).tolist())
    draw = (
        pd.Series(lottery(comparison.scope, places), patches.index)[proposed]
        .rank(method="first")
        .reindex(patches.index)
        - 1
    )
    draw = draw.where(draw < AUDITED_PATCHES * samples)
    differs = patches.doubts & int(Doubt.DIFFERENCE) > 0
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
    items["open"] = (patches.status == "proposed") & ~patches.replaced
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
        "open": True,
        "priority": (FAINT_CHANCE * np.minimum(likely.faint / FAINT_M2, 1) / 2.0**beside_likelier).reindex(
            squares.index
        ),
    }
    return pd.DataFrame(items)[drawn | faint]
