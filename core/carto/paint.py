"""Imagery and layers in a frame."""

from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from matplotlib.colors import to_hex, to_rgba

from core.carto.sheet import Box, MapSheet
from core.carto.state import MapState, Style, shade
from core.carto.symbols import Drawn, darker, ramp
from core.carto.view import View
from core.detection.run import pair_of
from core.gis.measure import carried, single_parts
from core.imagery.catalogue import find_scene, imagery_of
from core.imagery.grid import Grid
from core.imagery.pictures import shown
from core.imagery.read import read
from db.tables import Run
from db.workspace import Workspace

MOST_GROUND_PX, HEAT_MM, HEAT_CELL_MM = 4000, 5, 0.4


def paint_ground(sheet: MapSheet, view: View, workspace: Workspace, state: MapState) -> None:
    if state.ground is None:
        return sheet.shapes([shapely.box(*view.frame)], "#fafaf7")
    scene, cell_mm = find_scene(workspace, state.ground), max(25.4 / sheet.dpi, max(view.size) / MOST_GROUND_PX)
    half_m, (width, height) = view.size / 2 * view.metres_a_mm, (view.size / cell_mm).round().astype(int).tolist()
    grid = Grid(view.crs, -half_m[0], half_m[1], cell_mm * view.metres_a_mm, width, height)
    run = workspace.get(Run, state.run) if state.run else None
    move = _aligning(workspace, run, grid) if run and run.comparison.after_id == scene.id else None
    return sheet.picture(shown(read(imagery_of(workspace, scene), grid, move, rough=True)), view.frame)


def _aligning(workspace: Workspace, run: Run, grid: Grid) -> Callable[[Any, Any], Any] | None:
    """The later date as the run moved it, so that patches lie on their buildings."""
    move, its, crs = pair_of(workspace, run).later_move(grid.pixel_m), run.comparison.crs, grid.crs
    if move is None:
        return None
    return lambda x, y: carried(its, crs, *move(*carried(crs, its, x, y)))


def paint_symbol(sheet: MapSheet, shapes: Any, style: Style, sizes_mm: Any = None, clip: Box | None = None) -> None:
    """Shapes that are on the page already. The legend's samples are drawn by this too."""
    colour, width = shade(style.colour or "grey"), (style.width_mm or 0.2) * style.size
    fill = to_rgba(colour, style.opacity) if style.filled else None
    edge = shade(style.outline) if style.outline else darker(colour) if style.filled else colour
    dash, parts = (0, (4, 2.5)) if style.dashed else "solid", single_parts(np.array(shapes, object, ndmin=1))
    dimensions = shapely.get_dimensions(parts)
    sheet.shapes(parts[dimensions == 2], fill, edge, width, clip, linestyle=dash)
    if style.outline:
        sheet.shapes(parts[dimensions == 1], None, edge, width + 0.3, clip)
    sheet.shapes(parts[dimensions == 1], None, to_rgba(colour, style.opacity), width, clip, linestyle=dash)
    if (dimensions == 0).any():
        rim = edge if style.outline or not style.filled or sizes_mm is not None else "white"
        sheet.dots(
            shapely.get_coordinates(parts[dimensions == 0]),
            width if sizes_mm is None else sizes_mm,
            fill,
            rim,
            style.marker,
            clip,
        )


def paint_layer(sheet: MapSheet, view: View, drawn: Drawn) -> None:
    if drawn.layer.kind == "heat":
        density = heat(view, drawn)
        level = density / max(density.max(), 1e-12)
        pixels = ramp(drawn.layer.palette)(0.1 + 0.9 * level)
        pixels[..., 3] = np.clip(5 * level, 0, 0.85) * drawn.layer.opacity
        return sheet.picture(pixels, view.frame)
    crowd = sum(view.meets(drawn.shapes)) / np.prod(view.size) if drawn.shape == "Point" else 0
    for mark in reversed(drawn.marks) if drawn.layer.kind != "graduated" else _rules_last(drawn):
        if mark.sizes_mm is None:
            smaller = {"size": mark.style.size * (0.6 if crowd > 0.02 and not drawn.layer.width_mm else 1)}
            paint_symbol(sheet, view.seen(mark.shapes), mark.style.model_copy(update=smaller), clip=view.frame)
        else:
            order = np.argsort(-mark.sizes_mm, kind="stable")
            places = view.mm(shapely.point_on_surface(mark.shapes[order]))
            paint_symbol(sheet, places, mark.style, mark.sizes_mm[order], view.frame)
    return None


def _rules_last(drawn: Drawn) -> list[Any]:
    """High classes lie on low ones, and what the user picked out lies on all."""
    picked = {rule.name for rule in drawn.layer.rules}
    return sorted(drawn.marks, key=lambda mark: mark.label in picked)


def heat(view: View, drawn: Drawn) -> np.ndarray:
    """Features, or their values, for each km², by a Gaussian kernel. The first row is the northern one."""
    from scipy.ndimage import gaussian_filter

    spread_mm = HEAT_MM * drawn.layer.size
    cells, rim = (view.size / HEAT_CELL_MM).astype(int), int(3 * spread_mm / HEAT_CELL_MM) + 1
    x, y = shapely.get_coordinates(view.mm(shapely.point_on_surface(drawn.shapes))).T
    edges = [view.frame[n] + np.arange(-rim, cells[n] + rim + 1) * view.size[n] / cells[n] for n in (1, 0)]
    counts = np.histogram2d(y, x, edges, weights=None if drawn.values is None else np.nan_to_num(drawn.values))[0]
    smooth = gaussian_filter(counts, spread_mm / HEAT_CELL_MM, mode="constant")[rim:-rim, rim:-rim]
    return np.asarray(smooth[::-1] / (HEAT_CELL_MM * view.metres_a_mm / 1000) ** 2)


def heat_colour(palette: str, level: float) -> str:
    return to_hex(ramp(palette)(0.1 + 0.9 * level))
