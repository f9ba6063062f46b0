import datetime as dt
import json

import geopandas as gpd
import numpy as np
import openpyxl
import pandas as pd
import pytest
import shapely

from core.gis.writers import write_layer
from db.frames import read_frame, write_frame


def points(**columns):
    count = len(next(iter(columns.values())))
    return gpd.GeoDataFrame(columns, geometry=shapely.points(np.linspace(120, 121, count), 30), crs=4326)


def test_each_kind_of_value_keeps_its_kind_in_a_workbook(tmp_path):
    frame = points(
        text=["=1+1", " <a> & 耕地 ", "0012", None],
        whole=pd.array([1, None, -3, 2**40], "Int64"),
        real=[0.1, np.nan, 1e-7, np.inf],
        flag=[True, False, True, False],
        day=[dt.date(2026, 3, 4), None, dt.date(1850, 1, 2), dt.date(1900, 3, 1)],
        moment=pd.to_datetime(["2026-03-04 12:30", None, None, None]).tz_localize("Asia/Shanghai"),
        mixed=[1, "a\x00b", ["c"], dt.date(2026, 3, 4)],
    )
    write_layer(frame, tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert {name: cells for name, *cells in sheet.iter_cols(max_col=7, values_only=True)} == {
        "text": ["=1+1", " <a> & 耕地 ", "0012", None],
        "whole": [1, None, -3, 2**40],
        "real": [0.1, None, 1e-7, "#NUM!"],
        "flag": [True, False, True, False],
        "day": [dt.datetime(2026, 3, 4), None, "1850-01-02", dt.datetime(1900, 3, 1)],
        "moment": [dt.datetime(2026, 3, 4, 12, 30), None, None, None],
        "mixed": [1, "ab", "['c']", "2026-03-04"],
    }
    assert (sheet["A2"].data_type, sheet["E2"].number_format, sheet["A1"].font.bold) == ("s", "yyyy-mm-dd", True)


def test_text_that_looks_like_one_of_excels_escapes_stays_as_it_is(tmp_path):
    write_layer(points(text=["_x0041_"]), tmp_path / "a.xlsx")
    assert pd.read_excel(tmp_path / "a.xlsx", engine="calamine").text.tolist() == ["_x0041_"]


@pytest.mark.parametrize("count", [0, 1, 4000, 20_001])
def test_no_row_is_lost_between_batches(count, tmp_path):
    frame = points(number=np.arange(count))
    write_layer(frame, tmp_path / "a.xlsx"), write_layer(frame, tmp_path / "a.geojson")
    write_frame(frame, tmp_path / "a.parquet")
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert [feature["properties"]["number"] for feature in features] == list(range(count))
    assert pd.read_excel(tmp_path / "a.xlsx", engine="calamine").number.tolist() == list(range(count))
    assert read_frame(tmp_path / "a.parquet").equals(frame)
