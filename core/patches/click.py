"""A clean outline from a reviewer's clicks. Coordinates are metres in one projected CRS."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt

from base.errors import Refused
from base.i18n import _
from core.imagery.grid import Grid
from core.imagery.masks import Mask, Rgb
from core.imagery.pair import Pair
from core.imagery.pictures import square
from core.patches.surveyed import squared
from core.patches.tracing import Regions
from models.card import WINDOW_PX
from models.click import middle_thing, window_pixels_m
from models.sam import sam_logits

Date = Literal["before", "after"]
MOST_ON_EDGE = 0.25
"""A thing that takes up more of its window's edge than this gets a wider one. Too little is easier to mend than too much."""
JOINED_PX, LEAST_M2 = 2, 6


@dataclass(frozen=True)
class Click:
    x: float
    y: float
    adds: bool = True

    @property
    def point(self) -> shapely.Point:
        return shapely.Point(self.x, self.y)


def clicked_outline(
    pair: Pair, crs: str, clicks: Sequence[Click], date: Date, sam: str | None = None
) -> shapely.Geometry:
    """The first click gives the thing under it on that date. Each later one adds or removes a part.

    `sam` names weights of SAM 2.1, which then draws the outline.
    """
    clicks = [replace(clicks[0], adds=True), *clicks[1:]]
    outline = _grown(pair, crs, clicks if sam else clicks[:1], date, sam)
    for count, click in enumerate([] if sam else clicks[1:], 1):
        part = _grown(pair, crs, [Click(click.x, click.y)], date, None)
        kept = [earlier.point for earlier in clicks[:count] if earlier.adds]
        outline = _joined(outline, part, pair.pixel_m) if click.adds else _without(outline, part, kept, click.point)
    parts = shapely.get_parts(outline)
    parts = parts[shapely.area(parts) >= LEAST_M2]
    if not len(parts):
        raise Refused(_("Nothing with an outline was found there. Click nearer its middle, or draw its corners."))
    return shapely.union_all(squared(parts, pair.pixel_m))


def _grown(pair: Pair, crs: str, clicks: Sequence[Click], date: Date, sam: str | None) -> shapely.Geometry:
    """In ever wider windows around the first click, until the thing fits."""
    for pixel_m in window_pixels_m(pair.pixel_m):
        grid = square(crs, clicks[0].x, clicks[0].y, pixel_m * WINDOW_PX, WINDOW_PX * (2 if sam else 1))
        seen = pair.read_to_show(grid) if date == "before" else pair.read(grid)
        if not seen.valid[grid.height // 2, grid.width // 2]:
            raise Refused(_("One of the dates has no imagery there."))
        other, clicked = (
            _mirrored(picture, seen.valid) for picture in pair.compared(seen)[:: 1 if date == "after" else -1]
        )
        places = (
            (np.array([(click.x, click.y) for click in clicks]) - [grid.left, grid.top])
            / (pixel_m * WINDOW_PX)
            * [1, -1]
        )
        adds = [click.adds for click in clicks]
        logits = _by_sam(sam, other, clicked, places, adds) if sam else middle_thing(other, clicked)
        mask = _under_clicks(logits, places[adds])
        edge = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
        mask &= seen.valid.repeat(len(mask) // grid.height, 0).repeat(len(mask) // grid.height, 1)
        if edge.mean() <= MOST_ON_EDGE and ((places >= 0) & (places < 1)).all():
            break
    return _polygons(mask, grid.finer(len(mask) / grid.height))


def _by_sam(name: str, other: Rgb, clicked: Rgb, places: NDArray[np.float64], adds: list[bool]) -> NDArray[np.float32]:
    """SAM draws the edge. The click network, which sees both dates, helps it to choose the thing."""
    size = (WINDOW_PX, WINDOW_PX)
    halved = (
        np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8) for picture in (other, clicked)
    )
    rough = np.asarray(cv2.resize(middle_thing(*halved), clicked.shape[:2]), np.float32)
    return sam_logits(name, clicked, places, adds, _under_clicks(rough, places[:1]))


def _mirrored(picture: Rgb, valid: Mask) -> Rgb:
    """Past the imagery's edge, as in training. Blank ground would look like one large roof."""
    if valid.all():
        return picture
    nearest = distance_transform_edt(~valid, return_distances=False, return_indices=True)
    rows, columns = (2 * nearest - np.indices(valid.shape)).clip(0, len(valid) - 1)
    return np.asarray(picture[rows, columns])


def _under_clicks(logits: NDArray[np.float32], places: NDArray[np.float64]) -> Mask:
    """The regions that were clicked. The reviewer knows that a thing is there, so the bar is lowered until it shows."""
    columns, rows = (places * len(logits)).astype(int).clip(0, len(logits) - 1).T
    passed = logits > min(0, logits[rows[0], columns[0]] - 1)
    numbered = cv2.connectedComponents(passed.view(np.uint8), connectivity=4)[1]
    return np.isin(numbered, numbered[rows, columns]) & passed


def _polygons(mask: Mask, grid: Grid) -> shapely.Geometry:
    """Without holes, which are nearly always a shadow or a skylight."""
    filled = shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(Regions.of(mask).polygons(0, 0))))
    whole = shapely.union_all(filled).simplify(0.75)
    return shapely.transform(whole, lambda xy: xy * [grid.pixel_m, -grid.pixel_m] + [grid.left, grid.top])


def _joined(outline: shapely.Geometry, part: shapely.Geometry, pixel_m: float) -> shapely.Geometry:
    reach = JOINED_PX * pixel_m
    return outline.union(part).buffer(reach, join_style="mitre").buffer(-reach, join_style="mitre")


def _without(
    outline: shapely.Geometry, part: shapely.Geometry, kept: list[shapely.Point], unwanted: shapely.Point
) -> shapely.Geometry:
    """Less the thing under the unwanted point. If that is the kept thing itself, less the ground nearest to the point."""
    if part.intersects(shapely.multipoints(kept)):
        points = shapely.multipoints(list(dict.fromkeys([*kept, unwanted])))
        nearest = shapely.get_parts(shapely.voronoi_polygons(points, extend_to=outline.envelope))
        part = shapely.union_all(nearest[shapely.intersects(nearest, unwanted)])
    rest = shapely.get_parts(outline.difference(part).buffer(-1, join_style="mitre").buffer(1, join_style="mitre"))
    return shapely.union_all(rest[shapely.dwithin(rest, shapely.multipoints(kept), 1)])
