"""Many rows with geometry at once."""

from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from sqlalchemy import ColumnElement, and_, insert, select, update
from sqlmodel import Session, col

from db.tables import Row, Shaped

BOX = ("west", "south", "east", "north")
BATCH_ROWS = 5000


def shape_fields(geometry: shapely.Geometry) -> dict[str, Any]:
    return {"wkb": geometry.wkb, **dict(zip(BOX, geometry.bounds, strict=True))}


def in_box(table: type[Shaped], bounds: Any) -> ColumnElement[bool]:
    west, south, east, north = map(float, bounds)
    return and_(col(table.west) <= east, col(table.east) >= west, col(table.south) <= north, col(table.north) >= south)


def _records(frame: pd.DataFrame) -> list[Any]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def insert_shapes(session: Session, table: type[Shaped], frame: pd.DataFrame) -> None:
    """`frame` has the table's columns, with `geometry` in place of WKB and box."""
    for start in range(0, len(frame), BATCH_ROWS):
        rows = pd.DataFrame(frame.iloc[start : start + BATCH_ROWS])
        geometry = np.asarray(rows.pop("geometry"))
        rows[list(BOX)] = shapely.bounds(geometry)
        session.connection().execute(insert(table), _records(rows.assign(wkb=shapely.to_wkb(geometry))))


def update_rows(session: Session, table: type[Row], frame: pd.DataFrame) -> None:
    """`frame` has `id` and the columns to set."""
    for start in range(0, len(frame), BATCH_ROWS):
        session.exec(update(table), params=_records(frame.iloc[start : start + BATCH_ROWS]))


def read_shapes(session: Session, table: type[Shaped], *conditions: Any) -> gpd.GeoDataFrame:
    result = session.connection().execute(select(table).where(*conditions).order_by(col(table.id)))
    rows = pd.DataFrame(result.all(), columns=list(result.keys()))
    if rows.empty:  # with no values to go by, pandas would type every column as object
        plain = {
            name: field.annotation
            for name, field in table.model_fields.items()
            if field.annotation in (int, float, bool, str)
        }
        rows = rows.astype(plain)
    geometry = shapely.from_wkb(rows.pop("wkb").to_numpy())
    return gpd.GeoDataFrame(rows.drop(columns=list(BOX)), geometry=geometry, crs=4326)
