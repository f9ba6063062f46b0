"""Filling a province's own Excel template with cases, by its headings."""

import re
import tomllib
import zipfile
from copy import copy
from pathlib import Path
from typing import Any

import geopandas as gpd
import openpyxl
import pandas as pd
from openpyxl.utils.exceptions import InvalidFileException

from base.errors import Refused
from base.i18n import _, listed, spellings
from core.cases.fields import case_fields
from core.cases.tables import figures
from core.cases.words import value_text
from core.gis.measure import MU_M2
from core.gis.tables import plain
from core.land.rounding import UNITS, in_unit
from core.text import without_controls
from db.workspace import Workspace, atomically

HEADER_ROWS = 15
UNIT_WORDS = {"ha": "公顷|hm2|ha\\b", "m2": "平方米|m2", "mu": "亩|mu\\b"}
SUBTOTALS, GROUPING = ("小计", "合计", "总计"), re.compile("其中|情况$|信息$|^(坐落|位置|中心点|坐标|地类)")
"""A lower heading that only stands for the one above it, and an upper one that does not narrow those below it."""


def fill_workbook(workspace: Workspace, cases: gpd.GeoDataFrame, template: Path, path: Path, unit: str) -> list[str]:
    """Write the template with a row for each case, and return what was left unfilled or assumed.

    A case goes into the row that already has its number, and otherwise into a free one. No filled cell is changed.
    """
    try:
        book = openpyxl.load_workbook(template)
    except (InvalidFileException, zipfile.BadZipFile, KeyError, TypeError, ValueError):
        raise Refused(_("{name} cannot be read. Save it from Excel as .xlsx.", name=template.name)) from None
    known = _known_headings(workspace, cases)
    sheet, headings, last_row = max((_header(sheet, known) for sheet in book), key=lambda found: _fit(found[1], known))
    names = {column: name for column, texts in headings.items() if (name := _named(texts, known))}
    if len(names) < 2:
        raise Refused(_("{name} has no row of headings that the ledger knows, such as 图斑编号.", name=template.name))
    above = " ".join(str(cell.value or "") for row in sheet.iter_rows(max_row=last_row) for cell in row)
    stated = _unit_in(next(iter(re.findall(r"单位\s*[:：]\s*(\S+)", above)), ""))
    rows, assumed = _rows_for(sheet, last_row + 1, names, cases.number.tolist()), []
    for column, name in names.items():
        heading, values = " ".join(headings[column]), _column(workspace, cases, name)
        if callable(values):
            assumed += [heading] * (not (_unit_in(heading) or stated))
            values = values(_unit_in(heading) or stated or unit)
        values = values.astype(float) / 1e4 if name == "fine" and "万元" in heading else values
        for row, value in zip(rows, values.astype(object).where(values.notna(), None), strict=True):
            _write(sheet.cell(row, column), row - last_row if name == "serial" else value)
    with atomically(path) as draft:
        book.save(draft)
    unfilled = [" ".join(texts) for column, texts in headings.items() if column not in names]
    notes = [_("The ledger has nothing for these columns: {known}.", known=listed(unfilled))] * bool(unfilled)
    text = _(
        "These columns state no unit, and were filled in {unit}: {known}.",
        unit=_(UNITS[unit][0]),
        known=listed(assumed),
    )
    return notes + [text] * bool(assumed)


def _bare(heading: object) -> str:
    return re.sub(r"\(.*?\)|[*:]|^其中", "", plain(heading))


def _known_headings(workspace: Workspace, cases: pd.DataFrame) -> dict[str, str]:
    """Return the name of the column for each heading. An issued field's is after `issued:`."""
    known = {_bare(name): f"issued:{name}" for fields in cases.fields for name in fields}
    for name, field in case_fields(workspace).items():
        known |= dict.fromkeys(map(_bare, [*spellings(field.heading), *field.other_headings.split("|")]), name)
    for name, headings in tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")).items():
        known |= dict.fromkeys(map(_bare, headings.split("|")), name)
    return {heading: name for heading, name in known.items() if heading}


def _header(sheet: Any, known: dict[str, str]) -> tuple[Any, dict[int, list[str]], int]:
    """Return the sheet, each column's headings from the top down, and the last row of the header."""
    cells = {(cell.row, cell.column): cell.value for row in sheet.iter_rows(max_row=HEADER_ROWS) for cell in row}
    rows = [row for (row, _column), value in cells.items() if value and _bare(value) in known] or [1]
    first = last = max(rows, key=rows.count)
    for merged in sheet.merged_cells.ranges:
        if merged.min_row <= max(rows, key=rows.count) <= merged.max_row:
            first, last = min(first, merged.min_row), max(last, merged.max_row)
        if merged.max_row <= HEADER_ROWS:
            cells |= dict.fromkeys(merged.cells, cells[merged.min_row, merged.min_col])
    headings = {
        column: list(dict.fromkeys(str(text) for row in range(first, last + 1) if (text := cells.get((row, column)))))
        for column in range(1, sheet.max_column + 1)
    }
    return sheet, {column: texts for column, texts in headings.items() if texts}, last


def _fit(headings: dict[int, list[str]], known: dict[str, str]) -> int:
    return sum(bool(_named(texts, known)) for texts in headings.values())


def _named(texts: list[str], known: dict[str, str]) -> str | None:
    """Return the column that some stacked headings name. 耕地 under 违法面积 is not the case's farmland."""
    *upper, lowest = [_bare(text) for text in texts if _bare(text) not in ("", *SUBTOTALS)] or [""]
    narrowed = any(known.get(text) not in ("area", "farmland") and not GROUPING.search(text) for text in upper)
    return known.get("".join([*upper, lowest])) or (None if narrowed else known.get(lowest))


def _unit_in(text: str) -> str | None:
    return next((unit for unit, words in UNIT_WORDS.items() if re.search(words, plain(text))), None)


def _column(workspace: Workspace, cases: gpd.GeoDataFrame, name: str) -> Any:
    """Return one column's cells or, for an area, the function that gives them in a unit."""
    field = case_fields(workspace).get(name)
    if name.startswith("issued:"):
        return cases.fields.map(lambda fields: fields.get(name.removeprefix("issued:")))
    if name.endswith("_mu"):
        return lambda unit: in_unit(cases[name].astype(float) * MU_M2, unit)
    if name == "illegal_farmland":
        return lambda unit: figures(cases, unit).farmland.where(cases.finding == "illegal")
    if f"{name}_m2" in cases:
        return lambda unit: figures(cases, unit)[name]
    if name in ("lon", "lat"):
        return cases.representative_point().get_coordinates()["x" if name == "lon" else "y"].round(6)
    if name in ("serial", "place"):
        return cases.district + cases.village
    if field and field.kind in ("number", "date"):
        return cases[name]
    return cases[name].map(field.shown if field else lambda value: value_text(name, value))


def _rows_for(sheet: Any, first: int, names: dict[int, str], numbers: list[str]) -> list[int]:
    """Return each case's row. What stands below the free rows, such as a line to sign, moves down to make room."""
    serial = [column for column, name in names.items() if name == "serial"]
    cells = {row[0].row: [c.value for c in row if c.column not in serial] for row in sheet.iter_rows(min_row=first)}
    listed_in = {plain(value): row for row, values in cells.items() for value in values if value}
    rows_of = [listed_in.get(plain(number)) for number in numbers]
    start = max(filter(None, rows_of), default=first - 1) + 1
    while sum(value is not None for value in cells.get(start, ())) > len(names) / 2 or _is_number(sheet, start, names):
        start += 1  # a row of another patch, or an example
    footer = next((row for row in range(start, sheet.max_row + 1) if any(cells[row]) or _is_text(sheet, row)), None)
    if footer and (short := rows_of.count(None) - (footer - start)) > 0:
        for merged in sheet.merged_cells.ranges:
            if merged.min_row >= footer:
                merged.shift(row_shift=short)
        sheet.insert_rows(footer, short)
    free = iter(range(start, start + len(numbers)))
    rows = [row or next(free) for row in rows_of]
    for row in rows:
        for column in range(1, sheet.max_column + 1):
            if not sheet.cell(row, column).has_style:
                sheet.cell(row, column)._style = copy(sheet.cell(first, column)._style)
    return rows


def _is_number(sheet: Any, row: int, names: dict[int, str]) -> bool:
    """Return whether the row names a patch."""
    cells = (sheet.cell(row, column).value for column, name in names.items() if name == "number")
    return row <= sheet.max_row and any(re.fullmatch(r"[A-Za-z]*\d[\w()-]*", str(value or "")) for value in cells)


def _is_text(sheet: Any, row: int) -> bool:
    return any(isinstance(cell.value, str) and not cell.value.strip().isdecimal() for cell in sheet[row])


def _write(cell: Any, value: object) -> None:
    if cell.value is None and value not in (None, "") and not isinstance(cell, openpyxl.cell.MergedCell):
        cell.value = without_controls(value) if isinstance(value, str) else value
        if isinstance(value, str):
            cell.data_type, cell.number_format = "s", "@"  # neither a formula nor a rounded number
