"""The ground that a map's frame shows, and where on it there is room."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from affine import Affine
from rasterio.features import rasterize

from core.carto.sheet import Box
from core.carto.state import Corner, Movable
from core.carto.symbols import Drawn
from core.gis.measure import WGS84, Geometries, reproject, transformer

LEAST_GROUND_M, INSET_MM = 120, 2
TAKEN = 1e7
LIKED = {"legend": (1, 0), "scale_bar": (0, 0), "north_arrow": (1, 1), "locator": (0, 1), "note": (1, 0)}
"""The corner to take if all else is equal, as shares of the frame's width and height."""


@dataclass(frozen=True)
class View:
    """A projection about the middle of the frame, where north is up and the scale is true."""

    frame: Box
    longitude: float
    latitude: float
    metres_a_mm: float

    @property
    def crs(self) -> str:
        return f"+proj=stere +lon_0={self.longitude:.7f} +lat_0={self.latitude:.7f} +datum=WGS84 +units=m"

    @property
    def middle(self) -> np.ndarray:
        return np.reshape(self.frame, (2, 2)).mean(0)

    @property
    def size(self) -> np.ndarray:
        return np.diff(np.reshape(self.frame, (2, 2)), axis=0)[0]

    @property
    def ground(self) -> shapely.Polygon:
        return self.degrees(shapely.box(*self.frame).segmentize(10))

    def degrees(self, shapes: Any) -> Any:
        return reproject(shapely.transform(shapes, lambda mm: (mm - self.middle) * self.metres_a_mm), self.crs, WGS84)

    def mm(self, shapes: Geometries) -> Geometries:
        return shapely.transform(reproject(shapes, WGS84, self.crs), lambda m: m / self.metres_a_mm + self.middle)

    def meets(self, shapes: Geometries) -> Any:
        return shapely.intersects(shapely.envelope(shapes), self.ground.envelope)

    def seen(self, shapes: Geometries) -> Geometries:
        """On the page, without what lies outside the frame or is too fine to print."""
        near = shapely.clip_by_rect(self.mm(shapes[self.meets(shapes)]), *np.add(self.frame, [-3, -3, 3, 3]))
        return np.asarray(shapely.simplify(near[~shapely.is_empty(near)], 0.03))


def fitted(extent: Box, frame: Box, within: Box) -> View:
    """The view in which the extent just fills a part of the frame."""
    view = View(frame, (extent[0] + extent[2]) / 2, (extent[1] + extent[3]) / 2, 1)
    size_m = np.maximum(extent_m(extent), LEAST_GROUND_M)
    part = replace(view, frame=within)
    metres_a_mm = float(max(size_m / part.size)) * 1.06
    centre = transformer(view.crs, WGS84).transform(*((view.middle - part.middle) * metres_a_mm).tolist())
    return View(frame, centre[0], centre[1], metres_a_mm)


def extent_m(extent: Box) -> np.ndarray:
    view = View((0, 0, 0, 0), (extent[0] + extent[2]) / 2, (extent[1] + extent[3]) / 2, 1)
    return np.ptp(shapely.get_coordinates(view.mm(np.array([shapely.box(*extent)]))), axis=0)


class Room:
    """How much is drawn on each square millimetre of a frame. Furniture takes the emptiest places along its edges."""

    def __init__(self, view: View, layers: list[Drawn], corners: Iterable[tuple[Movable, Corner]] = ()) -> None:
        self.chosen = {name: (int("right" in corner), int("top" in corner)) for name, corner in corners}
        self.corner, size = np.array(view.frame[:2]), view.size.astype(int)
        self.ink, self.taken = np.zeros(size[::-1]), list[Box]()
        cells = Affine(1, 0, self.corner[0], 0, 1, self.corner[1])
        for drawn in layers:
            if len(shapes := view.seen(drawn.shapes[:: len(drawn.shapes) // 5000 + 1])):
                weight = 0.05 if drawn.layer.backdrop else 6 if drawn.shape == "Point" else 1
                outlines = shapes if drawn.layer.filled or drawn.shape != "Polygon" else shapely.boundary(shapes)
                outlines = outlines[~shapely.is_missing(outlines)]
                self.ink += weight * rasterize(
                    outlines, self.ink.shape, transform=cells, all_touched=True, dtype="uint8"
                )

    def best(self, name: Movable, width: float, height: float) -> tuple[Box, float]:
        """A place for a box, and the ink that it hides. In a chosen corner, it gives way only to other furniture."""
        free = np.maximum(np.array(self.ink.shape[::-1]) - [width, height] - 2 * INSET_MM, 0)
        steps = np.linspace(0, 1, 21)
        shares = np.array(
            [
                place
                for at in steps
                for side in (0, 1)
                for place in ((at, side), (side, at))[: 1 if width > 3 * height else 2]
            ]
        )
        lefts, bottoms = (INSET_MM + shares * free).T
        hidden = np.array(
            [
                self.ink[int(y) : int(y + height) + 1, int(x) : int(x + width) + 1].sum()
                for x, y in zip(lefts, bottoms, strict=True)
            ]
        )
        off_corner = np.minimum(shares, 1 - shares).sum(1) > 0
        away = np.abs(shares - self.chosen.get(name, LIKED[name]))
        anywhere = hidden + width * height * (0.1 * off_corner + 0.02 * away.sum(1))
        choice = np.argmin(TAKEN * (hidden >= TAKEN) + away @ free if name in self.chosen else anywhere)
        left, bottom = self.corner + [lefts[choice], bottoms[choice]]
        return (left, bottom, left + width, bottom + height), float(hidden[choice])

    def take(self, name: Movable, width: float, height: float) -> Box:
        box = self.best(name, width, height)[0]
        left, bottom, right, top = (np.reshape(box, (2, 2)) - self.corner).ravel().astype(int)
        self.ink[bottom : top + 2, left : right + 2] = TAKEN
        self.taken.append(box)
        return box
