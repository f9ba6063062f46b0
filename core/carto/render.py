"""A map's state to a page."""

from dataclasses import replace

import numpy as np
import shapely
from matplotlib.figure import Figure

from base.i18n import _, listed
from core.carto import furniture
from core.carto.labels import write_labels
from core.carto.legend import Legend
from core.carto.paint import paint_ground, paint_layer
from core.carto.sheet import INK, Box, MapSheet, text_mm, wrapped
from core.carto.state import PAGES_MM, MapState
from core.carto.symbols import Drawn
from core.carto.view import Room, View, extent_m, fitted
from core.detection.run import scene_label
from core.gis.districts import districts
from core.imagery.catalogue import find_scene
from core.query.language import PATCHES, Node, layers_in
from db.tables import Layer, Run
from db.workspace import Workspace

MARGIN_MM, TITLE_PT, CAPTION_PT = 9, 16, 8.5
FURNISHING = ("legend", "locator", "north_arrow", "scale_bar", "note")
"""The order in which they find their places, after any that the user has placed."""
MOST_HIDDEN = 0.04
"""The share of the legend's box that may lie on features before the map moves aside for it."""


def extent_of(workspace: Workspace, state: MapState, layers: list[Drawn]) -> Box:
    if state.extent:
        return state.extent
    for some in ([layer for layer in layers if not layer.layer.backdrop], layers):
        if len(shapes := np.concatenate([[], *(drawn.shapes for drawn in some)])):
            return tuple(shapely.total_bounds(shapes).tolist())
    return shapely.from_wkb(find_scene(workspace, state.ground).wkb).bounds if state.ground else (0, 0, 0, 0)


def render(
    workspace: Workspace, state: MapState, layers: list[Drawn], size_mm: tuple[float, float] | None = None
) -> Figure:
    """`layers` are the state's, symbolised. With `size_mm`, it is a figure for a document, with no margin."""
    extent, panels = extent_of(workspace, state, layers), 2 if state.captions else 1
    across, up = extent_m(extent)
    upright = state.orientation == "portrait" if state.orientation else panels == 1 and up > 1.1 * across
    sides = PAGES_MM[state.page], round(PAGES_MM[state.page] * 2**0.5)
    width, height = size_mm or (sides if upright else sides[::-1])
    sheet, margin = MapSheet(width, height, state.dpi), 0.3 if size_mm else MARGIN_MM
    top, title_pt = height - margin, TITLE_PT * state.title_size
    if "title" in state.furniture and (title := wrapped(state.title, title_pt, width - 2 * margin, 3)):
        band = text_mm(title, title_pt)[1]
        sheet.text(width / 2, top - band / 2 + 1, title, title_pt, gid="title")
        top -= band + 2
    each = (width - 2 * margin - 4 * (panels - 1)) / panels
    captions = [wrapped(caption, CAPTION_PT, each, 3) for caption in state.captions]
    top -= max((text_mm(caption, CAPTION_PT)[1] + 2 for caption in captions), default=0)
    for panel in range(panels):
        left = margin + panel * (each + 4)
        if captions:
            sheet.text(left + each / 2, top + 1.5, captions[panel], CAPTION_PT, va="bottom")
        on_panel = [layer for layer in layers if layer.layer.panel in (None, panel)]
        view = _view(state, on_panel, extent, (left, margin, left + each, top))
        _panel(workspace, sheet, state, on_panel, view, Room(view, layers, state.corners))
    return sheet.figure


def _view(state: MapState, layers: list[Drawn], extent: Box, frame: Box) -> View:
    """Centred, unless the legend would then hide features that a step aside would show."""
    view = fitted(extent, frame, frame)
    if state.scale or state.zoom != 1:
        return replace(view, metres_a_mm=state.scale / 1000 if state.scale else view.metres_a_mm / state.zoom)
    if state.extent or state.captions or "legend" not in state.furniture or "legend" in dict(state.corners):
        return view
    legend, (left, bottom, right, top) = Legend(view, layers), frame
    hidden = Room(view, layers).best("legend", legend.width, legend.height)[1]
    if hidden <= MOST_HIDDEN * legend.width * legend.height or legend.width > view.size[0] / 2:
        return view
    parts = [(left, bottom, right - legend.width - 2, top), (left, bottom + legend.height + 2, right, top)]
    return min((fitted(extent, frame, part) for part in parts), key=lambda view: view.metres_a_mm)


def _panel(workspace: Workspace, sheet: MapSheet, state: MapState, layers: list[Drawn], view: View, room: Room) -> None:
    """The room is that which all panels leave, so that their furniture stands alike."""
    paint_ground(sheet, view, workspace, state)
    for drawn in layers:
        paint_layer(sheet, view, drawn)
    if "graticule" in state.furniture:
        furniture.graticule(sheet, view)
    note = _note(workspace, state)
    if any(drawn.layer.panel is not None and not view.meets(drawn.shapes).all() for drawn in layers):
        note = f"{_('An extract: the roads go on beyond the frame.')} {note}".strip()
    for name in sorted(FURNISHING, key=lambda name: name not in room.chosen):
        if name == "note" and note:
            furniture.source_note(sheet, view, room, note)
        elif name in state.furniture:
            _furnish(workspace, sheet, view, room, layers, name)
    write_labels(sheet, view, layers, room.taken, state.label_size)
    sheet.shapes([shapely.box(*view.frame)], None, INK, 0.3)


def _furnish(workspace: Workspace, sheet: MapSheet, view: View, room: Room, layers: list[Drawn], name: str) -> None:
    if name == "legend" and not (legend := Legend(view, layers)).empty:
        legend.paint(sheet, room.take("legend", legend.width, legend.height))
    elif name == "locator":
        around = [area.geometry for area in districts(workspace) if area.geometry.dwithin(view.ground, 0.5)]
        furniture.locator(sheet, view, room, np.array(around, object))
    elif name == "north_arrow":
        furniture.north_arrow(sheet, room)
    elif name == "scale_bar":
        furniture.scale_bar(sheet, view, room)


def _note(workspace: Workspace, state: MapState) -> str:
    """That the data is synthetic is said even where the note is turned off."""
    parts = [part for layer in state.layers if layer.visible for part in (layer.features, layer.value)]
    names = {name for part in parts if isinstance(part, Node) for name in layers_in(part)}
    layers = [layer for layer in workspace.rows(Layer) if layer.name in names]
    scenes = [find_scene(workspace, state.ground)] if state.ground else []
    sources = [layer.name for layer in layers if not layer.lineage or len(layers) == 1] + [
        _("imagery of {date}", date=scene_label(scene)) for scene in scenes
    ]
    if PATCHES in names and state.run:
        sources.append(
            _(
                "suspected patches of run {run} ({model})",
                run=state.run,
                model=workspace.get(Run, state.run).comparison.model,
            )
        )
    note = (state.note or _("Sources: {known}.", known=listed(sources))) if "note" in state.furniture else ""
    synthetic = any(layer.synthetic for layer in layers) or any(scene.synthetic for scene in scenes)
    return " ".join([note, *([_("Synthetic sample.")] if synthetic else [])]).strip()
