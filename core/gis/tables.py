"""CSV and Excel tables as people save them: any separator, titles above the header, empty rows."""

import csv
import io
import unicodedata
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd

from base.errors import NeedsAnswer, Refused
from base.i18n import _

TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls"}
HEADER_WITHIN, MAX_BYTES = 30, 512 * 2**20
DATE_FORMS = ("%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y")
TOTALS = ("total", "sum", "合计", "总计")
IsHeader = Callable[[list[str]], bool]


class WrongEncoding(NeedsAnswer):
    def __init__(self, name: str, encoding: str | None) -> None:
        super().__init__(
            _(
                "{name} is not in the encoding {encoding}. Chinese Excel and ArcGIS save GBK (--encoding gbk); Excel's Unicode text is UTF-16.",
                name=name,
                encoding=encoding or "UTF-8",
            )
        )


def plain(text: object) -> str:
    """A heading or keyword without its letter case, width and spacing."""
    return "".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def read_table(path: Path, is_header: IsHeader, encoding: str | None = None) -> pd.DataFrame | None:
    """The text under each row that `is_header` accepts, from every sheet; None if there is no such row.

    `is_header` gets the row's cells as `plain` gives them. The index is the sheet and the row number, as Excel shows it.
    """
    if path.stat().st_size > MAX_BYTES:
        raise Refused(_("{name} is larger than {size} MB.", name=path.name, size=MAX_BYTES // 2**20))
    sheets = _workbook(path) if path.suffix.lower().startswith(".xls") else _delimited(path, is_header, encoding)
    tables = {name: table for name, cells in sheets.items() if (table := _below_header(cells, is_header)) is not None}
    return pd.concat(tables).fillna("") if tables else None


def _workbook(path: Path) -> dict[str, pd.DataFrame]:
    from python_calamine import CalamineError

    try:
        return pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False, engine="calamine")
    except (CalamineError, BadZipFile, ValueError):
        raise Refused(_("{name} cannot be read as an Excel workbook.", name=path.name)) from None


def _delimited(path: Path, is_header: IsHeader, encoding: str | None) -> dict[str, pd.DataFrame]:
    try:
        text = path.read_bytes().decode(encoding or "utf-8").removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise WrongEncoding(path.name, encoding) from None
    csv.field_size_limit(2**27)  # a cell may hold a district's whole outline
    top = text.splitlines()[:HEADER_WITHIN]
    for separator in ",;\t|，":
        # The separator is the one that gives the expected header; sniffing is fooled by titles and decimal commas.
        rows = csv.reader(top, delimiter=separator, skipinitialspace=True)
        if any(len(row) > 1 and is_header([plain(cell) for cell in row]) for row in rows):
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
            return {"": pd.DataFrame(dict(enumerate(zip_longest(*reader))), dtype=str)}
    return {}


def _below_header(cells: pd.DataFrame, is_header: IsHeader) -> pd.DataFrame | None:
    cells = cells.fillna("").apply(lambda column: column.str.strip()).set_axis(cells.index + 1)
    for number, row in cells.head(HEADER_WITHIN).iterrows():
        if is_header([plain(cell) for cell in row]):
            body = cells.loc[number:].iloc[1:]
            body = body[(body != "").any(axis=1) & (body != row).any(axis=1)]
            body = body.iloc[:-1] if len(body) and plain(body.iloc[-1, 0]).rstrip(":") in TOTALS else body
            if (overlong := (body.loc[:, row[row != ""].index[-1] + 1 :] != "").any(axis=1)).any():
                raise Refused(
                    _(
                        "Row {row} has more cells than the header. Check its separators and quotes.",
                        row=overlong.idxmax(),
                    )
                )
            if (twice := row[(row != "") & row.map(plain).duplicated()]).size:
                raise Refused(_("Two columns are named {name}. Rename one.", name=twice.iloc[0]))
            return body.loc[:, row != ""].set_axis(row[row != ""].tolist(), axis=1)
    return None


def numbers(column: "pd.Series[str]") -> "pd.Series[float]":
    """Text as numbers, NaN where it is none. A lone comma is a decimal mark, unless the column groups thousands."""
    text = column.astype(str).str.normalize("NFKC").str.replace(r"[\s'°]", "", regex=True).str.replace("−", "-")
    with_comma = text[text.str.contains(",", na=False)]
    grouped = with_comma.str.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?").all()
    if grouped:
        text = text.str.replace(",", "")
    else:  # beside decimal commas, the point of 1.200 groups thousands
        european = text.str.fullmatch(r"-?[\d.]*,\d+|-?[1-9]\d{0,2}(\.\d{3})+")
        text = text.str.replace(".", "").str.replace(",", ".").where(european, text)
    return pd.to_numeric(text, errors="coerce").astype(float).replace([float("inf"), float("-inf")], float("nan"))


def iso_dates(column: "pd.Series[str]") -> "pd.Series[str]":
    """Dates with the year last, as year-month-day, where only one order of day and month fits them all."""
    given = column.dropna().astype(str).str.replace(r"[-./, ]+", " ", regex=True)
    if given.empty or not given.str.fullmatch(r"\w{1,9} \w{1,9} \d{4}").all():
        return column
    readings = [pd.to_datetime(given, format=form, errors="coerce") for form in DATE_FORMS]
    fitting = [one for one in readings if one.notna().all()]
    certain = fitting and all(one.equals(fitting[0]) for one in fitting)
    return fitting[0].dt.strftime("%Y-%m-%d").reindex(column.index) if certain else column
