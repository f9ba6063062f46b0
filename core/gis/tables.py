"""Tables as people save them: titles above the header, headers of several rows, empty rows, numbers and dates."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from xlsxwriter.utility import xl_col_to_name

from base.errors import Refused
from base.i18n import _
from core.gis.sheets import HEADER_WITHIN, read_sheets
from core.text import CONTROL_CHARACTERS, folded

TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".et"}
DATE_FORMS = ("%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y")
TOTALS = ("total", "sum", "合计", "总计")
GROUPED = r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"
IsHeader = Callable[[list[str]], bool]


@dataclass(frozen=True)
class Header:
    headings: list[str]
    """One for each column, empty where it has none."""
    last_row: int
    """Counted from 1."""


def plain(text: object) -> str:
    """Return a heading or keyword without its letter case, width and spacing."""
    return "".join(folded(text).split())


def read_table(
    path: Path, is_header: IsHeader, encoding: str | None = None, loose: bool = False
) -> pd.DataFrame | None:
    """Return the text under the header that `is_header` accepts, from every sheet; None if there is no such header.

    `is_header` gets the headings as `plain` gives them. The index is the sheet and the row number, as Excel shows it.
    `attrs["columns"]` has each sheet's headings, and `attrs["above"]` all its text down to the end of the header.
    `attrs["skipped"]` names the sheets that hold something and no header. With `loose`, a workbook's column that has no
    heading, or an earlier column's, is given under its letter.
    """
    sheets = read_sheets(path, lambda cells: _find_header(cells, is_header) is not None, encoding)
    headers = {name: header for name, cells in sheets.items() if (header := _find_header(cells, is_header))}
    if not headers:
        return None
    tables = {name: _below_header(sheets[name], header, loose and name != "") for name, header in headers.items()}
    joined = pd.concat(tables).fillna("")
    joined.attrs["columns"] = {name: list(table.columns) for name, table in tables.items()}
    joined.attrs["above"] = {
        name: " ".join(sheets[name].head(header.last_row).fillna("").to_numpy().ravel())
        for name, header in headers.items()
    }
    joined.attrs["skipped"] = [
        name for name in sheets if name not in tables and sheets[name].fillna("").ne("").any(axis=None)
    ]
    return joined


def _trimmed(cells: pd.DataFrame) -> pd.DataFrame:
    cells = cells.fillna("")
    return cells.apply(lambda column: column.str.replace(CONTROL_CHARACTERS.pattern, "", regex=True).str.strip())


def _find_header(cells: pd.DataFrame, is_header: IsHeader) -> Header | None:
    """Return the first row that `is_header` accepts, joined with the rows of subheadings under it."""
    rows: list[list[str]] = _trimmed(cells.head(HEADER_WITHIN)).to_numpy().tolist() if cells.size else []
    for first, row in enumerate(rows):
        is_title = len(set(row) - {""}) == 1
        if is_title and row.count("") < len(row) - 1:
            continue
        readings = [Header(row, first + 1)]
        for lower in [] if is_title else rows[first + 1 :]:
            if not (joined := _with_subheadings(readings[-1].headings, lower)):
                break
            readings.append(Header(joined, readings[-1].last_row + 1))
        for header in reversed(readings):
            if is_header([plain(heading) for heading in header.headings]):
                return header
    return None


def _with_subheadings(upper: list[str], lower: list[str]) -> list[str] | None:
    """Return the headings that two rows make together, or None where the lower row is not one of subheadings.

    Subheadings stand only under a heading that spans several columns, by a merge or by empty cells to its right.
    Each takes the place of its heading, and is named with it where that alone would not tell it from another.
    """
    over = pd.Series(upper).replace("", None).ffill().fillna("").tolist()
    is_sub = [text not in ("", heading) for heading, text in zip(upper, lower, strict=True)]
    parts = Counter(heading for heading, sub in zip(over, is_sub, strict=True) if sub)
    if not parts or min(parts.values()) < 2 or any(re.match(r"[-+]?\d+([.,]\d|$)", text) for text in lower):
        return None
    names = [text if sub else heading for heading, text, sub in zip(upper, lower, is_sub, strict=True)]
    return [
        f"{heading} {name}" if sub and names.count(name) > 1 else name
        for heading, name, sub in zip(over, names, is_sub, strict=True)
    ]


def _below_header(cells: pd.DataFrame, header: Header, loose: bool) -> pd.DataFrame:
    cells = _trimmed(cells).set_axis(cells.index + 1)
    headings = pd.Series(header.headings).reindex(range(len(cells.columns)), fill_value="").set_axis(cells.columns)
    body = cells.iloc[header.last_row :]
    body = body[(body != "").any(axis=1) & (body != cells.loc[header.last_row]).any(axis=1)]
    body = body.iloc[:-1] if len(body) and plain(body.iloc[-1, 0]).rstrip(":") in TOTALS else body
    # A heading that is merged over several columns, and its cells with it, is one column.
    for left, right in zip(cells.columns[-2::-1], cells.columns[:0:-1], strict=True):
        if headings[right] in ("", headings[left]) and body[right].equals(body[left]):
            headings[right], body = "", body.drop(columns=right)
    for column in body.columns[(body != "").any()] if loose else ():
        if not headings[column] or headings.map(plain).duplicated()[column]:
            headings[column] = xl_col_to_name(column)
    if loose:
        headings = headings.mask(headings.map(plain).duplicated(), "")
    named = headings[headings != ""]
    if (overlong := (body.loc[:, named.index[-1] + 1 :] != "").any(axis=1)).any():
        raise Refused(
            _("Row {row} has more cells than the header. Check its separators and quotes.", row=overlong.idxmax())
        )
    if (twice := named[named.map(plain).duplicated()]).size:
        raise Refused(_("Two columns are named {name}. Rename one.", name=twice.iloc[0]))
    return body[named.index].set_axis(named.tolist(), axis=1)


def has_decimal_commas(column: "pd.Series[str]") -> bool:
    """Whether some number in it has a comma that cannot group thousands."""
    text = column.astype(str).str.normalize("NFKC").str.strip().str.replace("−", "-")
    return bool((text.str.contains(r",\d+\D*$") & ~text.str.fullmatch(GROUPED)).any())


def numbers(column: "pd.Series[str]", decimal_comma: bool = False) -> "pd.Series[float]":
    """Text as numbers, NaN where it is none, as for the list 1,2 and the code 1E5.

    With `decimal_comma` a comma is the decimal mark, and the point of 1.200 groups thousands.
    """
    text = column.astype(str).str.normalize("NFKC").str.strip().str.replace("−", "-")
    spaced = text.str.fullmatch(r"-?\d{1,3}([ ']\d{3})+([.,]\d+)?")
    text = text.mask(spaced, text[spaced].str.replace("[ ']", "", regex=True)).mask(text.str.fullmatch(r"\d+[eE]\d+"))
    if decimal_comma:
        european = text.str.fullmatch(r"-?[\d.]*,\d+|-?[1-9]\d{0,2}(\.\d{3})+")
        text = text.str.replace(".", "").str.replace(",", ".").where(european, text)
    else:
        text = text.mask(text.str.fullmatch(GROUPED), text.str.replace(",", ""))
    return pd.to_numeric(text, errors="coerce").astype(float).replace([float("inf"), float("-inf")], float("nan"))


def iso_dates(column: "pd.Series[str]") -> "pd.Series[str]":
    """Dates with the year last, as year-month-day, where only one order of day and month fits them all."""
    given = column.dropna().astype(str).str.replace(r"[-./, ]+", " ", regex=True)
    if given.empty or not given.str.fullmatch(r"\w{1,9} \w{1,9} \d{4}").all():
        return column
    readings = [pd.to_datetime(given, format=form, errors="coerce") for form in DATE_FORMS]
    fitting = [reading for reading in readings if reading.notna().all()]
    certain = fitting and all(table.equals(fitting[0]) for table in fitting)
    return fitting[0].dt.strftime("%Y-%m-%d").reindex(column.index) if certain else column
