"""A row that came back, under Tuban's own names, and the rows of a table or a layer."""

import datetime as dt
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import shapely

from base.errors import NeedsAnswer, Refused
from base.i18n import _
from core.gis.formats import open_vector
from core.gis.measure import WGS84
from core.gis.positions import coordinates
from core.gis.tables import TABLE_SUFFIXES, plain, read_table
from core.imagery.source import LOCAL_CRS
from review.inbox.columns import MAY_COUNT_ROWS, Headings, bare
from review.inbox.photos import Photo
from review.inbox.report import Column, Item


@dataclass
class Row:
    """What one row, stop or lone photo says of one patch or case. Every value is text, as it was written."""

    file: str
    sheet: str = ""
    number: int | None = None
    """As Excel shows it."""
    id: str = ""
    key: str = ""
    cells: dict[str, str] = field(default_factory=dict)
    """By the name of a case's field."""
    verdict: str | None = None
    """What a visit found. None on a ledger, which has no such column."""
    note: str = ""
    reviewer: str = ""
    reason: str = ""
    kind: str = ""
    place: shapely.Geometry | None = None
    """Its shape, or the point that its coordinates give, in EPSG:4326."""
    may_count_rows: bool = False
    """It is a layer's, and its id may be only that layer's own."""
    photo_names: str = ""
    photos: list[Photo] = field(default_factory=list)
    saved: dt.datetime | None = None
    """When its workbook was saved, or its result last changed on the phone."""
    edition: str = ""
    """The same whenever this very file, or this state of a phone's result, comes back."""
    from_phone: bool = False

    def item(self, **values: object) -> Item:
        return Item.model_validate(
            {"file": self.file, "sheet": self.sheet, "row": self.number, "number": self.id} | values
        )


@dataclass
class Sheets:
    """What one file holds."""

    rows: list[Row] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    """Its parts that were not read."""


def patch_number(text: str) -> int | None:
    """Return the id of a detected patch, as a spreadsheet may have rewritten it."""
    digits = re.fullmatch(r"['#]?(\d{1,9})(?:[.,]0+)?", re.sub(r"(?<=\d)[,'](?=\d{3}\b)", "", plain(text)))
    return int(digits[1]) if digits else None


def read_rows(path: Path, name: str, headings: Headings, encoding: str | None, local: bool) -> Sheets:
    """Return the rows of a table or a layer. With `local`, a layer is in the metres of pictures with no georeference."""
    sheets = Sheets()
    if path.suffix.lower() not in TABLE_SUFFIXES:
        layer = open_vector(path, encoding=encoding)
        if local:
            layer = layer.set_crs(LOCAL_CRS, allow_override=True)
        elif layer.crs is None:
            raise Refused(_("{name} does not say what CRS it is in. Save it with one.", name=name))
        table = pd.DataFrame(layer.drop(columns=layer.active_geometry_name)).set_axis(range(1, len(layer) + 1))
        texts = table.rename(columns=str).map(lambda value: "" if pd.isna(value) else str(value))
        _add_sheet(sheets, name, "", texts, headings, list(layer.to_crs(WGS84).geometry))
    elif (table := read_table(path, headings.is_header, encoding, loose=True)) is not None:
        for sheet, columns in table.attrs["columns"].items():
            texts = table[table.index.get_level_values(0) == sheet].droplevel(0)[columns]
            _add_sheet(sheets, name, sheet, texts, headings, None)
        reason = _("This sheet has no header with the patch number and a column to fill in.")
        sheets.items += [
            Item(file=name, sheet=sheet, result="unused", problem=reason) for sheet in table.attrs["skipped"]
        ]
    else:
        raise _no_list(name)
    if not sheets.rows:
        sheets.items.append(Item(file=name, result="blank"))
    return sheets


def _no_list(name: str) -> Refused:
    text = _(
        "{name} is no ledger or field list: it needs the patch number, and a column such as the stage or verdict.",
        name=name,
    )
    return Refused(text)


def _add_sheet(
    sheets: Sheets,
    file: str,
    sheet: str,
    texts: pd.DataFrame,
    headings: Headings,
    shapes: list[shapely.Geometry] | None,
) -> None:
    texts = texts.map(_typed)
    filled = [heading for heading in texts if (texts[heading] != "").any()]
    chosen = headings.choose(list(texts), filled)
    if "verdict" not in chosen and not headings.is_header(list(texts)):
        raise _no_list(file)
    table = pd.DataFrame({name: texts[heading] for name, heading in chosen.items()})
    table = table.assign(**{name: "" for name in ("id", "key", "photo", "lon", "lat") if name not in table})
    places = _points(table) if shapes is None else shapes
    id_heading = bare(chosen.get("id", ""))
    counting = len(table) > 2 and list(map(patch_number, table.id)) == list(range(1, len(table) + 1))
    if counting and "verdict" in chosen and id_heading in MAY_COUNT_ROWS[1:] and None in places:
        text = _(
            "The column {column} of {name} counts 1, 2, 3, so it may only number the rows. If these are the patches' ids, rename it to 图斑编号.",
            column=chosen["id"],
            name=file,
        )
        raise NeedsAnswer(text)
    for number, place, cells in zip(table.index, places, table.to_dict("records"), strict=True):
        row = Row(file, sheet, int(number), _id(cells["id"]), cells["key"], photo_names=cells["photo"])
        if "verdict" in cells:
            row.verdict, row.note, row.place = cells["verdict"], cells.pop("remark", ""), place
            row.reviewer, row.reason, row.kind = (cells.get(name, "") for name in ("reviewer", "reason", "kind"))
            row.may_count_rows = shapes is not None and id_heading in MAY_COUNT_ROWS
        row.cells = {name: cells[name] for name in headings.case_fields if name in cells}
        sheets.rows.append(row)
    for heading in filled:
        if heading not in chosen.values():
            is_own = bare(heading) in headings.own and not _is_second(heading, chosen, headings)
            sheets.columns.append(Column(file=file, sheet=sheet, heading=heading, own=is_own))


def _is_second(heading: str, chosen: dict[str, str], headings: Headings) -> bool:
    """Return whether it is a further column for a field that the sheet has already."""
    return any(bare(heading) in headings.read[name] for name in headings.case_fields if name in chosen)


def _points(table: pd.DataFrame) -> list[shapely.Geometry | None]:
    lon, lat = coordinates(table.lon), coordinates(table.lat)
    usable = (lon.abs() <= 180) & lat.abs().between(0.01, 90)
    return [point if is_usable else None for point, is_usable in zip(shapely.points(lon, lat), usable, strict=True)]


def _typed(cell: str) -> str:
    """Return a cell without the invisible marks of a paste, and the quote that keeps a CSV's text from running."""
    if not cell.isascii():
        cell = "".join(letter for letter in cell if unicodedata.category(letter) != "Cf")
    return re.sub(r"^'(?=[-=+@\t\r])", "", cell.replace("_x000D_", "")).strip()


def _id(cell: str) -> str:
    """Return a number without what a spreadsheet adds to one: a quote, a formula, separators or decimals."""
    text = re.sub(r"""^'|^="(.*)"$""", r"\1", cell)
    grouped = re.fullmatch(r"(\d{1,3}(?:,\d{3})+|\d+)(\.0+)?", unicodedata.normalize("NFKC", text))
    return grouped[1].replace(",", "") if grouped else text
