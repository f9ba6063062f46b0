"""A page to draw on, in millimetres from its lower left corner, with text that can be measured and wrapped."""

import re
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import numpy as np
import shapely
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.textpath import text_to_path

from core.carto.state import POINT_MM
from core.gis.measure import Geometries, single_parts

Box = tuple[float, float, float, float]
"""Left, bottom, right, top."""
LEADING, INK = 1.35, "#1c2430"
MARKERS = {
    "circle": ("o", 1),
    "square": ("s", 0.9),
    "triangle": ("^", 1.25),
    "diamond": ("D", 0.9),
    "star": ("*", 1.8),
    "cross": ("P", 1.25),
}
"""Matplotlib's sign for each, and the factor that makes it look as heavy as the circle."""
FONT_FILE = str(files("noto_cjk_sans_otc") / "NotoSansCJK-Regular.ttc")
PARTS_A_PATH = 2000
"""Agg gives up on a path with very many cells."""


@cache
def typeface() -> font_manager.FontProperties:
    """Noto Sans CJK from its package, then Matplotlib's own DejaVu for the accents that it lacks."""
    font_manager.fontManager.addfont(FONT_FILE)
    return font_manager.FontProperties(family=["Noto Sans CJK SC", "DejaVu Sans"], size=10)


@cache
def _characters() -> frozenset[int]:
    faces = [font_manager.FontProperties(family=[name]) for name in typeface().get_family()]
    return frozenset(
        code for face in faces for code in font_manager.get_font(font_manager.findfont(face)).get_charmap()
    )


def printable(text: str) -> str:
    """On one line, and without what neither font has, such as emoji."""
    return "".join(letter for letter in " ".join(text.split()) if ord(letter) in _characters())


@lru_cache(maxsize=20_000)
def _advance_pt(letter: str) -> float:
    pair, alone = (text_to_path.get_text_width_height_descent(t, typeface(), False)[0] for t in (f"|{letter}|", "||"))
    return float(pair - alone) / 10


def text_mm(text: str, size_pt: float) -> tuple[float, float]:
    """The width and height of printable text."""
    lines = text.split("\n")
    return max(sum(map(_advance_pt, line)) for line in lines) * size_pt * POINT_MM, len(
        lines
    ) * size_pt * POINT_MM * LEADING


def wrapped(text: str, size_pt: float, width_mm: float, most_lines: int = 6) -> str:
    """Broken between words or Chinese characters, and never before a closing mark."""
    lines = [""]
    for piece in re.findall(r"(?:[!-~\u00a1-\u052f]{1,18}|\S)[，。、；：）”！？]* ?", printable(text)):
        if lines[-1] and text_mm(lines[-1] + piece.rstrip(), size_pt)[0] > width_mm:
            lines.append("")
        lines[-1] += piece
    kept = "\n".join(line.rstrip() for line in lines[:most_lines])
    return kept[:-1] + "…" if len(lines) > most_lines else kept


def paths(shapes: Geometries) -> list[Path]:
    """Lines and polygons as few compound paths."""
    parts = single_parts(shapely.orient_polygons(shapes))
    found = []
    for some in np.split(parts, range(PARTS_A_PATH, len(parts), PARTS_A_PATH)):
        holed = shapely.get_num_interior_rings(some) > 0
        lines = np.concatenate([shapely.get_rings(some[holed]), some[~holed & (shapely.get_dimensions(some) > 0)]])
        points, line = shapely.get_coordinates(lines, return_index=True)
        if len(points):
            found.append(Path(points, np.where(np.diff(line, prepend=-1), Path.MOVETO, Path.LINETO)))
    return found


class MapSheet:
    """Whatever is drawn later lies on top."""

    def __init__(self, width_mm: float, height_mm: float, dpi: int) -> None:
        self.width, self.height, self.dpi, self._drawn = width_mm, height_mm, dpi, 0
        self.figure = Figure((width_mm / 25.4, height_mm / 25.4), dpi)
        FigureCanvasAgg(self.figure)
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width_mm), ylim=(0, height_mm), autoscale_on=False)
        self.axes.set_axis_off()

    def _put(self, artist: Any, clip: Box | None = None) -> None:
        self._drawn += 1
        artist.set_zorder(self._drawn)
        if clip:
            artist.set_clip_path(
                Rectangle(clip[:2], clip[2] - clip[0], clip[3] - clip[1], transform=self.axes.transData)
            )

    def shapes(
        self,
        shapes: Any,
        fill: Any = None,
        stroke: Any = None,
        width_mm: float = 0.2,
        clip: Box | None = None,
        **more: Any,
    ) -> None:
        look = {"facecolor": fill or "none", "edgecolor": stroke or "none", "linewidth": width_mm / POINT_MM}
        for path in paths(np.array(shapes, object)):
            patch = PathPatch(path, joinstyle="round", capstyle="round", snap=False, **look, **more)
            self._put(self.axes.add_artist(patch), clip)

    def dots(self, places: Any, across_mm: Any, fill: Any, stroke: Any, marker: str, clip: Box | None = None) -> None:
        sign, factor = MARKERS[marker]
        sizes = (factor * np.asarray(across_mm) / POINT_MM) ** 2
        look: dict[str, Any] = {"facecolors": [fill or "none"], "edgecolors": [stroke], "linewidths": 0.4}
        self._put(self.axes.scatter(places[:, 0], places[:, 1], sizes, marker=sign, **look), clip)

    def picture(self, pixels: Any, box: Box) -> None:
        extent = box[0], box[2], box[1], box[3]
        self._put(self.axes.imshow(pixels, extent=extent, aspect="auto", interpolation="bilinear"))

    def text(self, x: float, y: float, text: str, size_pt: float, halo: bool = False, **more: Any) -> None:
        """Centred on the place, unless `ha` says otherwise."""
        look: dict[str, Any] = {
            "ha": "center",
            "va": "center",
            "color": INK,
            "rotation_mode": "anchor",
            "linespacing": LEADING,
        } | more
        effects = [withStroke(linewidth=1.8, foreground="white", alpha=0.9)] if halo else []
        face = typeface().copy()
        face.set_size(size_pt)
        self._put(self.axes.text(x, y, text, fontproperties=face, parse_math=False, path_effects=effects, **look))
