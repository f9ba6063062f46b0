"""Adding many plain rows to a workbook. XlsxWriter takes five times as long over each cell."""

import datetime as dt
import io
import math
import re
from decimal import Decimal
from itertools import chain, repeat
from numbers import Real
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
from xlsxwriter.utility import xl_col_to_name

from core.text import without_controls

SHEET, BATCH_ROWS, MOST_CHARACTERS = "xl/worksheets/sheet1.xml", 10_000, 32_767
DAY_ZERO, FIRST_DAY = dt.datetime(1899, 12, 30), dt.datetime(1900, 3, 1)
"""Excel counts days from the first, and counts wrongly before the second."""


def holds_dates(column: "pd.Series[Any]") -> bool:
    return pd.api.types.infer_dtype(column) in ("date", "datetime", "datetime64")


def fill_rows(path: Path, table: pd.DataFrame) -> None:
    """Put the table's rows below the header of a workbook's first sheet, in place of any that are there.

    Each column takes the format of its cell in the second row. Rows keep their heights, links and pictures.
    """
    letters = [xl_col_to_name(place) for place in range(len(table.columns))]
    with ZipFile(io.BytesIO(path.read_bytes())) as source, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as copy:
        for name in source.namelist():
            if name != SHEET:
                copy.writestr(name, source.read(name))
        size = f'<dimension ref="A1:{letters[-1]}{len(table) + 1}"/>'
        top, _, rest = re.sub("<dimension [^>]*>", size, source.read(SHEET).decode()).partition("</row>")
        rows, _, bottom = rest.partition("</sheetData>")
        formats = dict(re.findall(r'<c r="([A-Z]+)2"( s="\d+")', rows))
        heights = dict(re.findall(r'<row r="(\d+)"[^>]*?( ht="[^"]+" customHeight="1")', rows))
        dated = [holds_dates(cells) for _name, cells in table.items()]
        with copy.open(SHEET, "w") as sheet:
            sheet.write(f"{top}</row>".encode())
            for start in range(0, len(table), BATCH_ROWS):
                batch = table.iloc[start : start + BATCH_ROWS]
                numbers = [str(row + 2) for row in range(start, start + len(batch))]
                columns = [
                    _cells(cells, letter, numbers, formats.get(letter, ""), is_dated)
                    for (_name, cells), letter, is_dated in zip(batch.items(), letters, dated, strict=True)
                ]
                starts = (f'<row r="{number}"{heights.get(number, "")}>' for number in numbers)
                sheet.write("".join(chain.from_iterable(zip(starts, *columns, repeat("</row>")))).encode())
            sheet.write(f"</sheetData>{bottom}".encode())


def _cells(column: "pd.Series[Any]", letter: str, numbers: list[str], style: str, dated: bool) -> list[str]:
    """Return each cell's XML. Most columns repeat a few values, whose content is worked out once."""
    content, blank = _date if dated else _content, "></c>"
    if column.dtype == object:  # in which 1 and True are equal
        places, values = list(range(len(column))), column.fillna("").tolist()
    else:
        places, values = (part.tolist() for part in column.factorize())
    contents = [*(f"{content(value)}</c>" if value != "" else blank for value in values), blank]
    return [
        f'<c r="{letter}{number}"{style}{contents[place]}' if style or contents[place] != blank else ""
        for number, place in zip(numbers, places, strict=True)
    ]


def _content(value: object) -> str:
    """Return the XML of a cell after its address and format."""
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, (bool, np.bool_)):
        return f' t="b"><v>{int(value)}</v>'
    if isinstance(value, (float, int, Real, Decimal)):
        return f"><v>{value}</v>" if math.isfinite(value) else ' t="e"><v>#NUM!</v>'
    return _text(str(value))


def _date(value: dt.date) -> str:
    moment = value.replace(tzinfo=None) if isinstance(value, dt.datetime) else dt.datetime.combine(value, dt.time())
    return _content((moment - DAY_ZERO).total_seconds() / 86_400 if moment >= FIRST_DAY else str(value))


def _text(text: str) -> str:
    """Excel reads _x0041_ as A, unless its first underscore is itself written in that way."""
    literal = re.sub("_(?=x[0-9a-fA-F]{4}_)", "_x005F_", without_controls(text)[:MOST_CHARACTERS])
    return f' t="inlineStr"><is><t xml:space="preserve">{escape(literal)}</t></is>'
