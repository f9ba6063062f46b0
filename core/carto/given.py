"""A document's map of shapes and figures that were worked out elsewhere, and are no layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from core.carto.defaults import backdrop
from core.carto.files import encoded
from core.carto.render import render
from core.carto.state import MapLayer, MapState, Style
from core.carto.symbols import WIDTHS_MM, Drawn, Mark, graduated, symbolised
from core.gis.measure import Geometries
from core.query.language import Features
from db.workspace import Workspace

DPI = 150


def given(name: str, shapes: Geometries, values: Any = None, texts: Sequence[str] = (), **look: Any) -> Drawn:
    """With `values`, in graduated colours."""
    layer = MapLayer(name=name, features=Features(), **({} if values is None else {"kind": "graduated"}) | look)
    shape = ("Point", "LineString", "Polygon")[int(np.median(shapely.get_dimensions(shapes)))]
    style = Style(**{field: getattr(layer, field) for field in Style.model_fields} | {"width_mm": WIDTHS_MM[shape]})
    groups = [(name, np.ones(len(shapes), bool), {})] if values is None else graduated(layer, np.asarray(values, float))
    marks = [
        Mark(label, shapes[members], style.model_copy(update=changes))
        for label, members, changes in groups
        if members.any()
    ]
    return Drawn(layer, shape, shapes, name, marks, list(texts))


def given_map(
    workspace: Workspace, layers: list[Drawn], ground: shapely.Geometry, size_mm: tuple[float, float], outlined: bool
) -> bytes:
    """A PNG of that ground, with the districts' outlines over it if `outlined`."""
    state = MapState(extent=ground.bounds, dpi=DPI, furniture=("legend", "scale_bar", "north_arrow"))
    outline = backdrop(workspace, ground.bounds, ()) if outlined else None
    over = symbolised(workspace, MapState(layers=(outline,))) if outline else []
    return encoded(render(workspace, state, [*layers, *over], size_mm), "png")
