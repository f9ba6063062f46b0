"""Many rows with geometry at once."""

from collections.abc import Sequence
from typing import Any, Literal, get_origin

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from sqlalchemy import Boolean, ColumnElement, and_, bindparam, func, insert, select, update
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement
from sqlmodel import Session, col

from db.tables import Row, Shaped

BOX = ("west", "south", "east", "north")
BATCH_ROWS = 5000


def shape_fields(geometry: shapely.Geometry) -> dict[str, Any]:
    return {"wkb": geometry.wkb, **dict(zip(BOX, geometry.bounds, strict=True))}


def geometries(rows: Sequence[Shaped]) -> NDArray[np.object_]:
    return np.asarray(shapely.from_wkb(np.array([row.wkb for row in rows], object)))


class _InBox(FunctionElement[bool]):
    """Its clauses are the row's west, south, east and north, and then the box's."""

    type, inherit_cache, _is_implicitly_boolean = Boolean(), True, True


@compiles(_InBox)
def _by_columns(element: _InBox, compiler: Any, **options: Any) -> str:
    west, south, east, north, left, bottom, right, top = element.clauses
    return f"({compiler.process(and_(west <= right, east >= left, south <= top, north >= bottom), **options)})"


@compiles(_InBox, "postgresql")
def _by_index(element: _InBox, compiler: Any, **options: Any) -> str:
    """The spatial index holds rounded boxes, so the columns still decide."""
    clauses: list[Any] = list(element.clauses)
    box = compiler.process(func.ST_MakeEnvelope(*clauses[4:], 4326), **options)
    return f"({clauses[0].table.name}.geom && {box} AND {_by_columns(element, compiler, **options)})"


def in_box(table: type[Shaped], bounds: Any) -> ColumnElement[bool]:
    return _InBox(*(getattr(table, side) for side in BOX), *map(float, bounds))


def _records(frame: pd.DataFrame) -> list[Any]:
    columns = [column.to_numpy(object, na_value=None).tolist() for _name, column in frame.items()]
    names = frame.columns.tolist()
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def insert_shapes(session: Session, table: type[Shaped], frame: pd.DataFrame) -> None:
    """`frame` has the table's columns, with `geometry` in place of WKB and box."""
    for start in range(0, len(frame), BATCH_ROWS):
        rows = pd.DataFrame(frame.iloc[start : start + BATCH_ROWS])
        geometry = np.asarray(rows.pop("geometry"))
        rows[list(BOX)] = shapely.bounds(geometry)
        session.connection().execute(insert(table), _records(rows.assign(wkb=shapely.to_wkb(geometry))))


def update_rows(session: Session, table: type[Row], frame: pd.DataFrame) -> None:
    """`frame` has `id` and the columns to set."""
    setting = update(table).where(col(table.id) == bindparam("row"))
    session.flush()
    for start in range(0, len(frame), BATCH_ROWS):
        session.connection().execute(
            setting, _records(frame.iloc[start : start + BATCH_ROWS].rename(columns={"id": "row"}))
        )
    session.expire_all()


def read_shapes(session: Session, table: type[Shaped], *conditions: Any) -> gpd.GeoDataFrame:
    result = session.connection().execute(select(table).where(*conditions).order_by(col(table.id)))
    rows = pd.DataFrame(list(map(tuple, result.all())), columns=list(result.keys()))  # twice as fast as from rows
    if rows.empty:  # with no values to go by, pandas would type every column as object
        types = {
            name: str if get_origin(field.annotation) is Literal else field.annotation
            for name, field in table.model_fields.items()
        }
        rows = rows.astype(
            {name: annotation for name, annotation in types.items() if annotation in (int, float, bool, str)}
        )
    geometry = shapely.from_wkb(rows.pop("wkb").to_numpy())
    return gpd.GeoDataFrame(rows.drop(columns=list(BOX)), geometry=geometry, crs=4326)
