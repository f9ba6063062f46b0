"""Pictures of one case: each date that shows it, and a map of the classes and approvals under it."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch as Swatch
from shapely.plotting import patch_from_polygon

from base.i18n import _
from core.carto.colours import CROSSING, class_colour, line_colour
from core.carto.sheet import typeface
from core.gis.layers import read_features
from core.gis.measure import WGS84, crs_around, reproject
from core.imagery.catalogue import imagery_of
from core.imagery.grid import Grid
from core.imagery.masks import Rgb
from core.imagery.pair import Pair, Preparation
from core.imagery.pictures import YELLOW, draw, shown, side_around, square
from core.imagery.read import read
from core.land.classes import class_name
from core.land.parcels import parcels_of, surveys_of
from db.tables import Comparison, Layer, Scene
from db.workspace import Workspace
from review.cases.recheck import dates_of

APPROVAL_COLOUR, MOST_NAMED = "#1f5fbf", 6


def dated_pictures(workspace: Workspace, case: Any, pixels: int = 420) -> list[tuple[Scene, Rgb]]:
    """With the outline drawn. A later date is moved as a run on the same two scenes found that it must be."""
    scenes, (grid, outline) = dates_of(workspace.rows(Scene), case).shown, _view(case, pixels)
    pictures = []
    for scene in scenes:
        imagery, move = imagery_of(workspace, scene), None
        for aligned in workspace.rows(
            Comparison, Comparison.before_id == scenes[0].id, Comparison.after_id == scene.id
        )[:1]:
            pair = Pair(imagery_of(workspace, scenes[0]), imagery, Preparation.model_validate(aligned.preparation))
            move = pair.later_move(grid.pixel_m)
        picture = shown(read(imagery, grid, move))
        draw(picture, grid, np.array([outline]), YELLOW, max(pixels // 300, 1))
        pictures.append((scene, picture))
    return pictures


def _font(size_pt: float) -> FontProperties:
    face = typeface().copy()
    face.set_size(size_pt)
    return face


def _view(case: Any, pixels: int) -> tuple[Grid, shapely.Geometry]:
    crs = crs_around(np.array([case.geometry]))
    outline = reproject(case.geometry, WGS84, crs)
    centre = outline.envelope.centroid
    return square(crs, centre.x, centre.y, side_around(outline), pixels), outline


def case_map(workspace: Workspace, case: Any, pixels: int = 560) -> bytes:
    """A PNG of the same ground as the pictures, with its legend and scale."""
    grid, outline = _view(case, pixels)
    view = shapely.box(*grid.bounds)
    bounds = reproject(view, grid.crs, WGS84).bounds
    figure = Figure(figsize=(2.4, 2.4), dpi=pixels / 2.4)
    axes = figure.add_axes(
        (0.005, 0.005, 0.99, 0.99), xlim=grid.bounds[::2], ylim=grid.bounds[1::2], xticks=[], yticks=[]
    )
    legend: dict[str, dict[str, Any]] = {}

    def paint(shapes: Sequence[Any], label: str, **look: Any) -> None:
        cut = shapely.intersection(shapely.make_valid(reproject(np.asarray(shapes), WGS84, grid.crs)), view.buffer(5))
        for polygon in shapely.get_parts(cut):
            if polygon.area:
                axes.add_patch(patch_from_polygon(shapely.orient_polygons(polygon), **look))
                legend[label] = look

    for layer in (layer for layer in surveys_of(workspace) if layer.name in case.survey.split(";")):
        near = read_features(workspace, layer, bounds)
        for code, parcels in near.groupby(parcels_of(workspace, layer, near).code):
            label = class_name(str(code)) if code in [part["code"] for part in case.classes[:MOST_NAMED]] else ""
            paint(parcels.geometry, label, facecolor=class_colour(str(code)), edgecolor="#999", lw=0.3)
    for layer in workspace.rows(Layer):
        if layer.role == "approval" or layer.name in case.crossings:
            label = _("Approvals") if layer.role == "approval" else layer.name[:12]
            shapes = read_features(workspace, layer, bounds).geometry
            colour = APPROVAL_COLOUR if layer.role == "approval" else line_colour(layer)
            paint(shapes, label, fill=False, edgecolor=colour, lw=1, ls="-" if layer.role == "keep-out" else "--")
    paint([case.geometry], _("Outline"), fill=False, edgecolor=CROSSING if case.crossings else "black", lw=1.2)
    handles = [Swatch(label=label.replace("$", r"\$"), **look) for label, look in legend.items() if label]
    axes.legend(handles=handles, loc="lower right", prop=_font(5), framealpha=0.85, borderpad=0.3, labelspacing=0.2)
    side_m = grid.pixel_m * pixels
    bar_m = max(size for power in range(7) for step in (1, 2, 5) if (size := step * 10**power) <= side_m / 4)
    axes.plot([0.04, 0.04 + bar_m / side_m], [0.04, 0.04], color="black", lw=1.2, transform=axes.transAxes)
    axes.text(0.04, 0.06, f"{bar_m} m", fontproperties=_font(5.5), transform=axes.transAxes)
    axes.text(0.94, 0.97, "↑\nN", fontproperties=_font(6), ha="center", va="top", transform=axes.transAxes)
    figure.savefig(saved := io.BytesIO(), format="png")
    return saved.getvalue()
