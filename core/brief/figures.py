"""The brief's pictures. They hold only digits and Latin letters; the words are in the captions."""

import cv2
import numpy as np
import shapely

from core.brief.facts import PICTURED, Facts
from core.change.overlay import control_lines
from core.change.run import pair_of
from core.gis.measure import WGS84, reproject
from core.imagery.grid import Grid
from core.imagery.masks import Rgb
from core.imagery.pictures import YELLOW, draw, jpeg, shown, side_by_side
from core.imagery.read import read
from db.workspace import Workspace

WIDTH_PX, TALLEST_PX = 1400, 1100
RED, WHITE, BLACK = (255, 45, 45), (255, 255, 255), (20, 20, 20)
LINE_COLOURS = {"keep-out": (70, 255, 140), "keep-in": (80, 200, 255)}


def figures(workspace: Workspace, facts: Facts) -> dict[str, bytes]:
    """JPEG files by name: the overview, and both dates of the patches that matter most."""
    crs, pair = facts.run.measures["crs"], pair_of(workspace, facts.run)
    top = facts.patches.head(PICTURED).to_crs(crs)
    pairs = {
        f"patch-{id}.jpg": jpeg(side_by_side(pair, crs, shape, 300))
        for id, shape in zip(top.id, top.geometry, strict=True)
    }
    return {"overview.jpg": jpeg(_overview(workspace, facts)), **pairs}


def _overview(workspace: Workspace, facts: Facts) -> Rgb:
    crs, pair, ground = facts.run.measures["crs"], pair_of(workspace, facts.run), shapely.from_wkb(facts.run.wkb)
    area = reproject(ground, WGS84, crs)
    west, south, east, north = area.buffer(area.length / 150).bounds
    pixel_m = max((east - west) / WIDTH_PX, (north - south) / TALLEST_PX)
    grid = Grid(crs, (west + east - WIDTH_PX * pixel_m) / 2, north, pixel_m, WIDTH_PX, round((north - south) / pixel_m))
    picture = shown(read(pair.after, grid, pair.preparation.shifts.move))
    draw(picture, grid, np.array([area]), WHITE, 2)
    for line in control_lines(workspace, ground):
        draw(picture, grid, reproject(line.zones, WGS84, crs), LINE_COLOURS[line.role], 3)
    outlines, crosses = (
        reproject(np.asarray(facts.patches.geometry), WGS84, crs),
        (facts.patches["crosses"] != "").to_numpy(),
    )
    draw(picture, grid, outlines[~crosses], YELLOW, 2)
    draw(picture, grid, outlines[crosses], RED, 2)
    for id, outline in zip(facts.patches.id.head(PICTURED), outlines, strict=False):
        column, row = ~grid.transform @ outline.centroid.coords[0]
        _text(picture, str(id), int(column), int(row) + 6, 0.55)
    _furniture(picture, pixel_m)
    return picture


def _text(picture: Rgb, text: str, centre: int, baseline: int, size: float) -> None:
    (width, height), _depth = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    left = centre - width // 2
    cv2.rectangle(picture, (left - 3, baseline - height - 2), (left + width + 3, baseline + 4), BLACK, -1)
    cv2.putText(picture, text, (left, baseline), cv2.FONT_HERSHEY_SIMPLEX, size, WHITE, 1, cv2.LINE_AA)


def _furniture(picture: Rgb, pixel_m: float) -> None:
    """A scale bar of a round length, and the grid's north."""
    most = WIDTH_PX * pixel_m / 5
    metres = max(step * 10 ** int(np.log10(most)) for step in (1, 2, 5) if step * 10 ** int(np.log10(most)) <= most)
    bottom, right = len(picture) - 36, 44 + round(metres / pixel_m)
    cv2.rectangle(picture, (42, bottom - 2), (right + 2, bottom + 10), BLACK, -1)
    cv2.rectangle(picture, (44, bottom), (right, bottom + 8), WHITE, -1)
    _text(picture, f"{metres:,} m", (44 + right) // 2, bottom - 10, 0.75)
    arrow = np.array([(0, 0), (14, 44), (0, 34), (-14, 44)]) + [WIDTH_PX - 60, 72]
    cv2.fillPoly(picture, [arrow], WHITE, cv2.LINE_AA)
    cv2.polylines(picture, [arrow], True, BLACK, 2, cv2.LINE_AA)
    _text(picture, "N", WIDTH_PX - 60, 62, 0.75)
