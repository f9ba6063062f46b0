"""A copy of each layer in one Arrow file. It is mapped into memory, so a few of its features cost no more than those."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from core.gis.measure import Geometries
from db.frames import BATCH
from db.workspace import atomically

BOX, WKB = ("@west", "@south", "@east", "@north"), "@wkb"
FEW, SIEVE = 200, 2048
"""The most cells on a side of the grid by which far features are passed over before any geometry is read."""


def write_columnar(fields: pd.DataFrame, geometry: Geometries, path: Path) -> None:
    """A column of mixed types becomes text."""
    mixed = [name for name, kind in fields.dtypes.items() if kind == "object"]
    shapes = dict(zip(BOX, shapely.bounds(geometry).T, strict=True)) | {WKB: shapely.to_wkb(geometry)}
    table = pa.Table.from_pandas(fields.astype(dict.fromkeys(mixed, "str")).assign(**shapes), preserve_index=False)
    with atomically(path) as draft, pa.OSFile(str(draft), "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)


def open_columnar(path: Path) -> pa.Table:
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


def as_frame(table: pa.Table, rows: NDArray[np.intp] | None = None) -> gpd.GeoDataFrame:
    """The index is each feature's place in its layer."""
    table = table if rows is None else table.take(rows)
    fields = table.drop_columns([*BOX, WKB]).to_pandas().set_axis(range(len(table)) if rows is None else rows)
    batches = (table[WKB][start : start + BATCH].to_numpy() for start in range(0, len(table) or 1, BATCH))
    return gpd.GeoDataFrame(fields, geometry=np.concatenate(list(map(shapely.from_wkb, batches))), crs=4326)


def largest_rows(table: pa.Table, rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    """By their boxes, so that no geometry is read."""
    west, south, east, north = (table[side].to_numpy()[rows] for side in BOX)
    return rows[np.argsort(-np.hypot(east - west, north - south), kind="stable")[:most]]


def rows_near(table: pa.Table, boxes: NDArray[np.float64]) -> NDArray[np.intp]:
    """The features whose box meets one of the boxes, and with several boxes a few more."""
    if not len(boxes):
        return np.zeros(0, np.intp)
    edges, low, high = [table[side].to_numpy() for side in BOX], boxes[:, :2].min(0), boxes[:, 2:].max(0)
    rows = np.flatnonzero((edges[0] <= high[0]) & (edges[1] <= high[1]) & (edges[2] >= low[0]) & (edges[3] >= low[1]))
    if len(boxes) == 1 or len(rows) <= FEW:
        return rows
    size = min(2 * math.isqrt(len(rows)), SIEVE)

    def cells(sides: Iterable[NDArray[np.float64]]) -> Iterator[NDArray[np.intp]]:
        for side, first, span, past in zip(sides, [*low] * 2, [*(high - low)] * 2, (0, 0, 1, 1), strict=True):
            yield ((side - first) * (size / max(span, 1e-12))).clip(0, size - 1).astype(np.intp) + past

    marked = np.zeros((size + 1, size + 1), np.int32)
    west, south, east, north = cells(boxes.T)
    for x, y, sign in ((west, south, 1), (east, south, -1), (west, north, -1), (east, north, 1)):
        np.add.at(marked, (x, y), sign)
    covered = marked.cumsum(0, out=marked).cumsum(1, out=marked)[:-1, :-1] > 0
    summed = np.pad(covered, (1, 0)).cumsum(0, np.int32).cumsum(1, np.int32)
    west, south, east, north = cells(side[rows] for side in edges)
    return rows[summed[east, north] - summed[west, north] - summed[east, south] + summed[west, south] > 0]
