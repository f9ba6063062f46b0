"""Labels, the most important first. One that finds no free place is left out."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from core.carto.sheet import Box, MapSheet, text_mm, wrapped
from core.carto.symbols import Drawn
from core.carto.view import View
from core.gis.measure import Geometries

MOST_TRIED, GAP_MM = 600, 0.6
Place = tuple[float, float, float]
"""The middle of a label, and its angle in degrees."""


def write_labels(sheet: MapSheet, view: View, layers: list[Drawn], furniture: list[Box], size: float) -> None:
    taken, inside = list(furniture), shapely.box(*view.frame)
    for drawn in (drawn for drawn in reversed(layers) if drawn.texts):
        size_pt, placed_texts = size * (8.5 if drawn.layer.backdrop else 7), set()
        near = np.flatnonzero(view.meets(drawn.shapes) & (np.array(drawn.texts) != ""))
        near = near[~_holds_others(drawn.shapes[near])] if drawn.shape == "Polygon" else near
        shapes = shapely.clip_by_rect(view.mm(drawn.shapes[near]), *view.frame)
        weight = (
            drawn.values[near] if drawn.layer.kind == "proportional" else shapely.area(shapes) + shapely.length(shapes)
        )
        for index in np.argsort(-weight, kind="stable")[:MOST_TRIED]:
            name, shape = drawn.texts[near[index]], shapes[index]
            if drawn.shape == "LineString":  # a street comes in many pieces, and gets one label
                shape = (
                    shapely.union_all(shapes[np.array(drawn.texts)[near] == name]) if name not in placed_texts else None
                )
                placed_texts.add(name)
            text = wrapped(name, size_pt, size * (60 if drawn.shape == "LineString" else 28), 3)
            if shape is None or shape.is_empty or not text:
                continue
            width, height = text_mm(text, size_pt)
            for x, y, angle in _places(shape, width, height, drawn.layer.backdrop):
                cos, sin = np.abs([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
                across, up = (width * cos + height * sin) / 2 + GAP_MM, (width * sin + height * cos) / 2 + GAP_MM
                box = x - across, y - up, x + across, y + up
                if inside.contains(shapely.box(*box)) and not _collides(box, taken):
                    taken.append(box)
                    sheet.text(x, y, text, size_pt, halo=True, rotation=angle, gid="label")
                    break


def _holds_others(shapes: Geometries) -> Any:
    """A city's name, written among its districts, would be read as the name of one of them."""
    holder, held = shapely.STRtree(shapely.point_on_surface(shapes)).query(shapes, predicate="contains")
    smaller = shapely.area(shapes[held]) < 0.9 * shapely.area(shapes[holder])
    return np.bincount(holder[smaller], minlength=len(shapes)) > 1


def _collides(box: Box, taken: list[Box]) -> bool:
    others = np.reshape(taken, (-1, 4))
    return bool(((others[:, :2] < box[2:]) & (others[:, 2:] > box[:2])).all(1).any())


def _places(shape: shapely.Geometry, width: float, height: float, inside_only: bool) -> Iterator[Place]:
    if shapely.get_dimensions(shape) == 1:
        for line in sorted(shapely.get_parts(shapely.line_merge(shape)), key=lambda line: -line.length)[:3]:
            for share in (0.5, 0.3, 0.7) if line.length > width / 2 else ():
                ends = shapely.line_interpolate_point(
                    line, np.maximum(share * line.length + np.array([-1, 1]) * width / 2, 0)
                )
                (x0, y0), (x1, y1) = shapely.get_coordinates(ends)
                yield (x0 + x1) / 2, (y0 + y1) / 2, (np.degrees(np.arctan2(y1 - y0, x1 - x0)) + 90) % 180 - 90
        return
    roomy = shape.area > 0.6 * width * height
    centre = (
        shapely.maximum_inscribed_circle(shapely.make_valid(shape, method="structure"), 0.3)
        if roomy
        else shape.representative_point()
    )
    (x, y), beside = centre.coords[0], 1.3 + np.sqrt(shape.area) / 2
    if roomy:
        yield from (
            (x, y + step * height, 0) for step in (0, 1, -1) if shapely.intersects_xy(shape, x, y + step * height)
        )
    elif not inside_only:
        for across, up in ((1, 0.6), (-1, 0.6), (1, -0.6), (-1, -0.6), (0, 1), (0, -1)):
            yield x + across * (width / 2 + beside), y + up * (height / 2 + beside), 0
