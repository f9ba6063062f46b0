"""A check-up as a document and as a workbook."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from base.i18n import _, listed
from core.brief.files import write_document
from core.brief.render import Paper, rendered
from core.brief.word import to_docx
from core.carto.given import given, given_map
from core.carto.view import extent_m
from core.checkup.indicators import Indicator
from core.checkup.table import Cell, Checkup, Column
from core.gis.workbook import Worksheet, write_workbook
from core.gis.writers import check_suffix
from db.workspace import Workspace, atomically

MAP_MM, DISTRICTS_ACROSS = 170, 6


def heading(indicator: Indicator) -> str:
    return f"{_(indicator.name)} ({_(indicator.unit)})"


def figure_text(value: float, sign: str = "") -> str:
    return format(value, f"{sign},.{0 if abs(value) >= 1000 else 1 if abs(value) >= 10 else 2}f")


def cell_text(cell: Cell) -> str:
    return _("missing") if cell.value is None else figure_text(cell.value) + "*" * cell.partial


def change_text(earlier: Cell, later: Cell) -> str:
    return "–" if (change := later.since(earlier)) is None else figure_text(change, "+")


def legend() -> str:
    return _("* For the part of the district that the data covers. “Missing” means that there is no data, not zero.")


def data_text(checkup: Checkup, indicator: Indicator) -> str:
    def of(column: Column) -> str:
        return column.data or _("missing: it needs {known}", known=_(indicator.needs))

    columns = checkup.columns[indicator]
    if not checkup.years:
        return of(columns[0])
    dated = zip(checkup.years, columns, strict=True)
    return " / ".join(_("{measure}: {figure}", measure=year, figure=of(column)) for year, column in dated)


def remarks(checkup: Checkup, indicator: Indicator) -> list[str]:
    """Where a figure was taken in another way than the formula's, or of a part of a district."""
    lines = []
    for year, column in zip(list(map(str, checkup.years)) or [""], checkup.columns[indicator], strict=True):
        cells = [
            (area.name, cell) for area, cell in zip(checkup.areas, column.cells, strict=True) if cell.value is not None
        ]
        of_year = []
        for remark in dict.fromkeys(cell.remark for _name, cell in cells if cell.remark):
            names = [name for name, cell in cells if cell.remark == remark]
            where = _("Everywhere") if len(names) == len(cells) else listed(names)
            of_year.append(_("{measure}: {figure}", measure=where, figure=remark))
        if parts := [f"{name} {cell.covered:.0%}" for name, cell in cells if cell.partial]:
            of_year.append(_("{measure}: {figure}", measure=_("Share of the district covered"), figure=listed(parts)))
        lines += [f"{year} · {line}" if checkup.years[1:] else line for line in of_year]
    return lines


def indicator_map(workspace: Workspace, checkup: Checkup, indicator: Indicator) -> bytes | None:
    """Of the later year. None where no district has a figure."""
    cells = checkup.columns[indicator][-1].cells[: len(areas := checkup.districts)]
    if all(cell.value is None for cell in cells):
        return None
    texts = [f"{area.name} {cell_text(cell)}" for area, cell in zip(areas, cells, strict=True)]
    shapes = np.array([area.geometry for area in areas])
    drawn = given(heading(indicator), shapes, [cell.value for cell in cells], texts, palette="cool", opacity=0.75)
    across, up = extent_m((ground := shapely.union_all(shapes)).bounds)
    return given_map(
        workspace,
        [drawn],
        ground,
        (MAP_MM, min(max(MAP_MM * up / across, 70), 125 if checkup.districts[8:] else 78)),
        False,
    )


def checkup_document(workspace: Workspace, checkup: Checkup) -> Paper:
    maps = {indicator: indicator_map(workspace, checkup, indicator) for indicator in checkup.columns}
    figures = {f"indicator-{place}.png": picture for place, picture in enumerate(maps.values(), 1) if picture}
    count = len(checkup.areas)
    across = -(-count // -(-count // DISTRICTS_ACROSS))
    words = {function.__name__: function for function in (heading, cell_text, change_text, legend, data_text, remarks)}
    parts = [range(start, min(start + across, count)) for start in range(0, count, across)]
    markdown = rendered(workspace.home, "checkup.md.j2", c=checkup, parts=parts, figures=figures, **words)
    return Paper(workspace.home, checkup.title, markdown, figures, {"checkup.xlsx": partial(write_tables, checkup)})


def write_tables(checkup: Checkup, path: Path) -> None:
    def sheet(name: str, cells: Callable[[list[Column]], list[Cell]], remark: str, missing: str) -> Worksheet:
        by_heading = {heading(indicator): cells(columns) for indicator, columns in checkup.columns.items()}
        table = pd.DataFrame(
            {title: [cell.value for cell in its] for title, its in by_heading.items()}, dtype=float
        ).round(2)
        table.insert(0, _("District"), [area.name for area in checkup.areas])
        starred = {title: [row for row, cell in enumerate(its) if cell.partial] for title, its in by_heading.items()}
        title = checkup.title if len(checkup.years) < 2 else f"{_('City check-up')} · {name}"
        return Worksheet(name, title, remark, table, totalled=False, missing=missing, starred=starred)

    def changes(columns: list[Column]) -> list[Cell]:
        pairs = zip(columns[0].cells, columns[1].cells, strict=True)
        return [Cell(later.since(earlier), later.covered) for earlier, later in pairs]

    names = [str(year) for year in checkup.years] or [_("Indicators")]
    sheets = [
        sheet(name, lambda columns, place=place: columns[place].cells, legend(), _("missing"))  # type: ignore[misc]
        for place, name in reversed(list(enumerate(names)))
    ]
    if checkup.years[1:]:
        remark = _(
            "The later year less the earlier. A dash is where one is missing, or they were taken in different ways."
        )
        sheets.append(sheet(_("Increase"), changes, remark, "–"))
    rows = [
        [
            heading(indicator),
            _(indicator.formula),
            data_text(checkup, indicator),
            "\n".join(remarks(checkup, indicator)),
        ]
        for indicator in checkup.columns
    ]
    methods = pd.DataFrame(rows, columns=[_("Indicator"), _("Formula"), _("Data"), _("Remark")])
    write_workbook([*sheets, Worksheet(_("Method"), checkup.title, "", methods, totalled=False, widest=46)], path)


def write_checkup(workspace: Workspace, checkup: Checkup, path: Path) -> list[Path]:
    """As Excel, as Word, or all files into a folder."""
    if not path.suffix:
        return write_document(checkup_document(workspace, checkup), path, "checkup")
    check_suffix(path, (".xlsx", ".docx"))
    if path.suffix.lower() == ".xlsx":
        write_tables(checkup, path)
    else:
        with atomically(path) as draft:
            draft.write_bytes(to_docx(checkup_document(workspace, checkup)))
    return [path]
