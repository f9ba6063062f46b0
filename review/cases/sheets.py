"""A one-page Word sheet for each case."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import geopandas as gpd
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Mm, Pt
from PIL import Image, ImageOps
from pyproj import CRS

from base.errors import Refused
from base.i18n import _, listed
from core.brief.word import built_in_template
from core.cases.fields import FIELDS
from core.cases.story import suggestion_text
from core.cases.tables import class_areas
from core.cases.words import HEADINGS, value_text
from core.detection.run import scene_label
from core.gis.boundary_text import corners
from core.gis.cleaning import export_crs
from core.gis.measure import WGS84, reproject
from core.imagery.pictures import jpeg
from core.land.approvals import STATES
from core.land.classes import GROUPS, class_code, class_name, group_of
from core.land.rounding import UNITS, mu_text
from core.library.articles import Article
from core.library.provisions import bearing_on
from core.photos.kept import kept_stamp
from db.workspace import Workspace, atomically
from review.cases.pictures import case_map, dated_pictures

MOST_SHEETS, WIDTH_MM, PICTURE_MM, PHOTO_MM = 500, 180, 55, 28
MOST_CLASSES, MOST_APPROVALS, MOST_PHOTOS, MOST_CORNERS, MOST_LETTERS = 6, 3, 4, 12, 90
MOST_ARTICLES, ARTICLE_LETTERS = 2, 170
"""What fits on the page with all of them full."""
CROWDED = 0.68
"""The size of the pictures on a sheet that has both photos and articles."""


def write_sheets(workspace: Workspace, cases: gpd.GeoDataFrame, path: Path, crs: str | None = None) -> None:
    if len(cases) > MOST_SHEETS:
        raise Refused(_("One file holds at most {most} sheets. Choose a township or some cases.", most=MOST_SHEETS))
    file, target = built_in_template(), export_crs(crs or "cgcs2000", cases.total_bounds)
    provisions = bearing_on(workspace, {line for crossings in cases.crossings for line in crossings})
    page = file.sections[0]
    page.left_margin = page.right_margin = Mm(15)
    page.top_margin, page.bottom_margin, page.footer_distance = Mm(12), Mm(14), Mm(6)
    normal = file.styles["Normal"]
    normal.font.name = "Times New Roman"
    normal.font.size, normal.paragraph_format.space_after, normal.paragraph_format.line_spacing = Pt(8.5), 0, Pt(11.5)
    for place, case in enumerate(cases.itertuples()):
        title = file.add_paragraph()
        title.alignment, title.paragraph_format.page_break_before = WD_ALIGN_PARAGRAPH.CENTER, place > 0
        title.paragraph_format.line_spacing, title.paragraph_format.space_after = Pt(22), Pt(4)
        run = title.add_run(_("Case sheet {number}", number=case.number))
        run.bold, run.font.size = True, Pt(15)
        _facts(file, case)
        articles = [provisions[line][0] for line in case.crossings if line in provisions]
        size = CROWDED if articles and case.photos else 1
        views = [(scene_label(scene), jpeg(picture)) for scene, picture in dated_pictures(workspace, case)]
        _pictures(file, [*views, (_("Classes and approvals"), case_map(workspace, case))], size * PICTURE_MM)
        _land(file, case, cases[place : place + 1])
        _approvals(file, case)
        _provision(file, articles)
        if photos := {name: _small(workspace.home / name) for name in case.photos[-MOST_PHOTOS:]}:
            _heading(file, _("Photos: {count}.", count=len(case.photos)))
            _pictures(
                file,
                [(str(kept_stamp(workspace, name).day or ""), photo) for name, photo in photos.items() if photo],
                size * PHOTO_MM,
            )
        _corners(file, case, target)
    with atomically(path) as draft:
        file.save(draft)


def _facts(file: Any, case: Any) -> None:
    def pair(name: str) -> list[str]:
        return [_(HEADINGS[name]), _cut(value_text(name, getattr(case, name)).replace(";", "; "), 16)]

    crossed = listed(f"{line} {area:,.1f} m²" for line, area in case.crossings.items())
    recorded = [
        f"{field.label} {field.shown(case.details[field.name])}" for field in FIELDS if field.name in case.details
    ]
    rows = [
        [*pair("district"), *pair("village"), *pair("owner")],
        [_("Area"), mu_text(case.area_m2), *pair("batch"), _("Dates"), f"{case.before or '–'} → {case.after}"],
        [*pair("stage"), *pair("finding"), *pair("status")],
        [*pair("person"), *pair("deadline"), *pair("sighting")],
        [_("Line crossed"), _cut(crossed)],
        [_("Record"), _cut("; ".join(recorded), 2 * MOST_LETTERS)],
        [_("Remark"), _cut(case.remark)],
    ]
    table = _table(file, rows, [20, 48, 17, 29, 20, 46], headed=False)
    for row in table.rows[4:]:
        row.cells[1].merge(row.cells[-1])


def _land(file: Any, case: Any, row: gpd.GeoDataFrame) -> None:
    _heading(file, _("Classes of the land survey"))
    if not case.classes:
        file.add_paragraph(_("No land survey is loaded for this ground."))
        return
    kept = case.classes if len(case.classes) <= MOST_CLASSES else case.classes[: MOST_CLASSES - 1]
    names = [
        [f"{class_code(part['code'])} {class_name(part['code'])}".strip(), _(GROUPS[group_of(part["code"])])]
        for part in kept
    ]
    if rest := case.classes[len(kept) :]:
        names.append([_("{count} other classes", count=len(rest)), ""])
    columns = []
    for unit, (_name, _size, digits) in UNITS.items():
        parts = class_areas(row, unit).iloc[0][[part["code"] for part in case.classes]]
        areas = [*parts[: len(kept)], *([parts[len(kept) :].sum()] if rest else []), parts.sum()]
        columns.append([f"{area:,.{digits}f}" for area in areas])
    total = [_("Total"), f"{_('Farmland')} {mu_text(case.farmland_m2)}"]
    rows = [[*name, *figures] for name, *figures in zip([*names, total], *columns, strict=True)]
    _table(
        file,
        [[_("Class"), _("Group of classes"), *(_(unit[0]) for unit in UNITS.values())], *rows],
        [56, 52, 24, 24, 24],
    )


def _approvals(file: Any, case: Any) -> None:
    _heading(file, _("Approvals"))
    file.add_paragraph(_cut(suggestion_text(case), 2 * MOST_LETTERS))
    largest = sorted(case.approvals, key=lambda part: -part["area_m2"])
    rows = [
        [
            _cut(approval["document"], 22),
            _cut(approval["kind"], 12),
            approval["start"][:10],
            approval["end"][:10],
            _(STATES[approval["state"]]),
            f"{approval['area_m2']:,.2f}",
        ]
        for approval in largest[:MOST_APPROVALS]
    ]
    if rows:
        headings = [
            _("Document number"),
            _("Kind of approval"),
            _("Date of approval"),
            _("Date of expiry"),
            _("Status"),
            "m²",
        ]
        _table(file, [headings, *rows], [58, 34, 24, 22, 22, 20])
    if len(largest) > MOST_APPROVALS:
        file.add_paragraph(_("And {count:,} more.", count=len(largest) - MOST_APPROVALS))


def _provision(file: Any, articles: Sequence[Article]) -> None:
    """Where the page has no room for an article's text, it is cut, and its place is still given."""
    distinct = list({(article.source, article.number): article for article in articles}.values())[:MOST_ARTICLES]
    if distinct:
        _heading(file, _("Articles that bear on the crossings"))
    for article in distinct:
        file.add_paragraph(replace(article, clauses=(_cut(article.text, ARTICLE_LETTERS // len(distinct)),)).quoted)


def _corners(file: Any, case: Any, crs: CRS) -> None:
    points = list({corner[0]: corner for corner in corners(reproject(case.geometry, WGS84, crs.to_wkt()))}.values())
    _heading(file, _("Corners ({crs})", crs=_crs_name(crs)))
    digits = 3 if crs.is_projected else 7
    cells = [
        [f"J{number}", f"{north:.{digits}f}", f"{east:.{digits}f}"]
        for number, _ring, east, north in points[:MOST_CORNERS]
    ]
    rows = [[text for cell in cells[start : start + 3] for text in cell] for start in range(0, len(cells), 3)]
    table = _table(file, [[_("Corner"), _("X (north)"), _("Y (east)")] * 3, *rows], [11, 23, 26] * 3)
    for run in (run for row in table.rows for cell in row.cells for run in cell.paragraphs[0].runs):
        run.font.size = Pt(7.5)
    more = _(
        "These are the first {shown} of {count:,}. The boundary text export has them all.",
        shown=MOST_CORNERS,
        count=len(points),
    )
    file.add_paragraph(more if len(points) > MOST_CORNERS else "")


def _crs_name(crs: CRS) -> str:
    zoned = re.fullmatch(r"CGCS2000 / 3-degree Gauss-Kruger zone (\d+)", crs.name)
    return _("CGCS2000, zone {zone}", zone=zoned[1]) if zoned else crs.name


def _heading(file: Any, text: str) -> None:
    paragraph = file.add_paragraph()
    paragraph.add_run(text).bold = True
    paragraph.paragraph_format.space_before, paragraph.paragraph_format.space_after = Pt(4), Pt(1)


def _table(file: Any, rows: Sequence[Sequence[str]], widths_mm: Sequence[int], headed: bool = True) -> Any:
    """Where it has no header, every other column holds labels."""
    table = file.add_table(0, len(widths_mm), "Table Grid")
    table.autofit = False
    for column, width in zip(table.columns, widths_mm, strict=True):
        column.width = Mm(width)
    for number, texts in enumerate(rows):
        for place, (cell, text) in enumerate(zip(table.add_row().cells, texts, strict=False)):
            cell.paragraphs[0].add_run(text).bold = number == 0 if headed else place % 2 == 0
            if headed and text.replace(",", "").replace(".", "").isdecimal():
                cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT
    return table


def _pictures(file: Any, pictures: Sequence[tuple[str, bytes]], most_mm: float) -> None:
    """Side by side, each over its caption."""
    gap = file.add_paragraph()
    gap.paragraph_format.line_spacing = Pt(3)
    table = file.add_table(1, max(len(pictures), 1))
    for cell, (caption, picture) in zip(table.rows[0].cells, pictures, strict=False):
        width, height = Image.open(io.BytesIO(picture)).size
        paragraph = cell.paragraphs[0]
        paragraph.alignment, paragraph.paragraph_format.line_spacing = WD_ALIGN_PARAGRAPH.CENTER, 1.0
        paragraph.add_run().add_picture(
            io.BytesIO(picture), Mm(min(WIDTH_MM / len(pictures) - 5, most_mm * width / height))
        )
        if caption:
            cell.add_paragraph(caption).alignment = WD_ALIGN_PARAGRAPH.CENTER


def _small(path: Path) -> bytes | None:
    """A photo upright and at the size that it is printed. None for a file that is no picture."""
    try:
        photo = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    except OSError:
        return None
    photo.thumbnail((640, 640))
    photo.save(saved := io.BytesIO(), "JPEG")
    return saved.getvalue()


def _cut(text: str, most: int = MOST_LETTERS) -> str:
    text = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return text if len(text) <= most else text[: most - 1] + "…"
