"""The legend: it is measured first, so that a place can be found for it."""

from dataclasses import dataclass

import numpy as np
import shapely

from base.i18n import _
from core.carto.paint import heat, heat_colour, paint_symbol
from core.carto.sheet import Box, MapSheet, text_mm, wrapped
from core.carto.state import Style
from core.carto.symbols import LARGEST_MM, Drawn, figure_text
from core.carto.view import View

SIZE_PT, TEXT_MM, PAD_MM = 7.5, 42, 2.2


@dataclass(frozen=True)
class LegendLine:
    """With no style, a heading."""

    text: str
    style: Style | None = None
    shape: str = "Polygon"
    across_mm: float | None = None

    @property
    def height(self) -> float:
        return max(text_mm(self.text, SIZE_PT)[1] + (0.8 if self.style else 1.6), (self.across_mm or 0) + 0.8)


class Legend:
    def __init__(self, view: View, layers: list[Drawn]) -> None:
        # Entries with no heading come first, so that none seems to stand under another's.
        blocks = sorted(
            filter(None, (_entries(view, drawn) for drawn in reversed(layers))),
            key=lambda entries: not entries[0].style,
        )
        entries = [entry for block in blocks for entry in block]
        self.sample_mm = max([7, *(entry.across_mm or 0 for entry in entries)])
        self.columns: list[list[LegendLine]] = [[]]
        for entry in entries:
            if sum(member.height for member in [*self.columns[-1], entry]) > 0.75 * view.size[1]:
                self.columns.append([])
            self.columns[-1].append(entry)
        self.widths = [
            max((text_mm(e.text, SIZE_PT)[0] + (self.sample_mm + 2 if e.style else 0) for e in column), default=0)
            + PAD_MM
            for column in self.columns
        ]
        self.empty, self.width = not entries, sum(self.widths) + PAD_MM
        self.height = max(sum(entry.height for entry in column) for column in self.columns) + 2 * PAD_MM - 1

    def paint(self, sheet: MapSheet, box: Box) -> None:
        sheet.shapes([shapely.box(*box)], (1, 1, 1, 0.94), "#b5bac0", 0.15, gid="legend")
        for column, left in zip(self.columns, box[0] + PAD_MM + np.cumsum([0, *self.widths]), strict=False):
            top = box[3] - PAD_MM + 0.5
            for entry in column:
                y, right, top = top - entry.height / 2, left + self.sample_mm, top - entry.height
                sheet.text(right + 2 if entry.style else left, y, entry.text, SIZE_PT, ha="left")
                samples = {
                    "Point": shapely.Point((left + right) / 2, y),
                    "LineString": shapely.LineString([(left, y), (right, y)]),
                }
                if entry.style:
                    sample = samples.get(entry.shape, shapely.box(left, y - 1.5, right, y + 1.5))
                    paint_symbol(sheet, [sample], entry.style, entry.across_mm)


def _entries(view: View, drawn: Drawn) -> list[LegendLine]:
    def entry(text: str, *rest: object) -> LegendLine:
        return LegendLine(wrapped(text, SIZE_PT, TEXT_MM, 3), *rest)  # type: ignore[arg-type]

    layer, marks = drawn.layer, [mark for mark in drawn.marks if view.meets(mark.shapes).any()]
    if not (marks and layer.name):
        return []
    if layer.kind == "heat":
        most = heat(view, drawn).max()
        steps = [
            entry(figure_text(float(f"{most * level:.2g}")), Style(name="", colour=heat_colour(layer.palette, level)))
            for level in (1, 0.7, 0.4, 0.15)
        ]
        return [entry(_("{name}, per km²", name=drawn.heading)), *steps]
    if layer.kind == "proportional":
        most = max(np.nanmax([*drawn.values, 0]), 1e-12)
        samples = dict.fromkeys(float(f"{most * share:.2g}") for share in (1, 0.4, 0.1))
        sized = [
            entry(figure_text(v), marks[-1].style, "Point", LARGEST_MM * layer.size * (v / most) ** 0.5)
            for v in samples
        ]
        return [entry(drawn.heading), *sized, *(entry(mark.label, mark.style, "Point", 3) for mark in marks[:-1])]
    grouped = any(mark.label not in (layer.name, *(rule.name for rule in layer.rules)) for mark in marks)
    return ([entry(drawn.heading)] if grouped else []) + [entry(mark.label, mark.style, drawn.shape) for mark in marks]
