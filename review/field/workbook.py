"""The field-check list as a workbook to fill in."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from base.i18n import _
from core.gis.workbook_rows import fill_rows
from core.gis.writers import open_workbook
from core.patches.words import word
from review.field.listing import CHOICES, HEADINGS, RESULT_COLUMNS

OWN_PX = 240
"""The side of each date in the pictures that Tuban puts on a list. By that size they are known when it comes back."""
PICTURE_PX = 160
MOST_LINKS = 65_000
"""Excel allows few more on a sheet."""


def write_field_workbook(
    table: pd.DataFrame, names: dict[str, str], pictures: dict[int | str, bytes], title: str, path: Path
) -> None:
    """What the team needs on the spot comes first: number, picture and the cells to fill in."""
    names = names | {"picture": _("Before | after")}
    keys = list(dict.fromkeys(["id", "picture", *RESULT_COLUMNS, *HEADINGS]))
    widths = {
        "picture": 2 * PICTURE_PX + 12,
        "remark": 150,
        "crosses": 130,
        "kind": 100,
        "team": 70,
        "order": 60,
        "id": 60 if table.id.dtype == int else 110,
        "priority": 70,
    }
    links, opening = table.navigation.fillna("").where(np.arange(len(table)) < MOST_LINKS, ""), _("Open in Amap")
    with open_workbook(path) as book:
        sheet, cell = (
            book.add_worksheet(_("Field check")),
            {"valign": "vcenter", "text_wrap": True, "border": 1, "border_color": "#C8CDD3"},
        )
        head = book.add_format(cell | {"bold": True, "bg_color": "#14614F", "font_color": "white"})
        given, blank = book.add_format(cell | {"align": "center"}), book.add_format(cell | {"bg_color": "#FFF8DC"})
        sheet.write_row(0, 0, [names[key] for key in keys], head)
        sheet.set_row_pixels(0, 44)
        for column, key in enumerate(keys):
            sheet.set_column_pixels(column, column, widths.get(key, 104), None, {"hidden": key == "key"})
            sheet.write_blank(1, column, None, blank if key in RESULT_COLUMNS else given)
        for row, (id, link) in enumerate(zip(table.id.tolist(), links.tolist(), strict=True), 1):
            if link:
                sheet.write_url(row, keys.index("navigation"), link, given, opening)
            if picture := pictures.get(id):
                sheet.set_row_pixels(row, PICTURE_PX + 6)
                scale = {
                    "x_scale": PICTURE_PX / OWN_PX,
                    "y_scale": PICTURE_PX / OWN_PX,
                    "x_offset": 3,
                    "y_offset": 3,
                    "object_position": 1,
                }
                sheet.insert_image(row, 1, f"{row}.jpg", scale | {"image_data": io.BytesIO(picture)})
        choice = {
            "validate": "list",
            "source": list(map(word, CHOICES)),
            "input_title": _("Result"),
            "input_message": _("Choose from the list."),
        }
        sheet.data_validation(1, 2, max(len(table), 1), 2, choice)
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, len(table), len(keys) - 1)
        sheet.set_header("&L" + title[:120].replace("&", "&&"))
        sheet.set_landscape()
        sheet.set_paper(8)
        sheet.fit_to_pages(1, 0)
        sheet.repeat_rows(0)
    fill_rows(path, table.assign(navigation=table.navigation.where(links == "", opening)).reindex(columns=keys))
