"""Painting fields, roads, trees and houses as a camera would see them from above. Positions are in metres."""

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from core.imagery.masks import Rgb

PIXEL_M = 0.5
SUN = np.array([-0.55, -0.85])
"""Where a shadow falls, east and south, per metre of height."""
Colour = tuple[float, float, float] | NDArray[np.float64]


class Canvas:
    def __init__(self, width_m: int, height_m: int, ground: Colour, seed: int) -> None:
        self.shape = int(height_m / PIXEL_M), int(width_m / PIXEL_M)
        self.rng = np.random.default_rng(seed)
        self.grain = 1 + 0.05 * self.noise(40) + 0.035 * self.noise(8) + 0.035 * self.noise(1.2)
        self.light = (np.array(ground) * self.grain).astype(np.float32)

    def noise(self, size_m: float) -> NDArray[np.float32]:
        coarse = self.rng.standard_normal([max(int(side * PIXEL_M / size_m), 2) for side in self.shape], np.float32)
        return np.asarray(cv2.resize(coarse, self.shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)[..., None]

    def fill(
        self, shape: shapely.Geometry, colour: Colour, opacity: float = 1, rough: float = 1, soft_m: float = 0
    ) -> None:
        margin = 1 + 3 * soft_m
        left, top, right, bottom = np.clip(
            np.add(shape.bounds, [-margin, -margin, margin, margin]) / PIXEL_M, 0, self.shape[::-1] * 2
        ).astype(int)
        if right <= left or bottom <= top:
            return
        mask, window = np.zeros((bottom - top, right - left), np.uint8), np.s_[top:bottom, left:right]
        ring = (shapely.get_coordinates(shapely.get_exterior_ring(shape)) / PIXEL_M - [left + 0.5, top + 0.5]) * 16
        cv2.fillPoly(mask, [ring.astype(np.int32)], [255], cv2.LINE_AA, shift=4)
        cover = cv2.GaussianBlur(mask / 255, (0, 0), max(soft_m / PIXEL_M, 0.3))[..., None] * opacity
        self.light[window] += cover * (np.array(colour) * (1 + rough * (self.grain[window] - 1)) - self.light[window])

    def road(self, line: shapely.LineString, width_m: float) -> None:
        self.fill(line.buffer(width_m / 2 + 1.4, cap_style="flat"), (176, 170, 158), rough=0.5)
        self.fill(line.buffer(width_m / 2, cap_style="flat"), (118, 116, 114), rough=0.4)

    def tree(self, x: float, y: float, radius_m: float, leaf: Colour) -> None:
        self.fill(shapely.Point(np.add((x, y), SUN * radius_m)).buffer(radius_m, 4), (18, 24, 24), 0.6, soft_m=0.5)
        for east, south in self.rng.normal(0, radius_m / 2.6, (4, 2)):
            shade = self.rng.uniform(0.8, 1.15) + 0.05 * south
            self.fill(
                shapely.Point(x + east, y + south).buffer(radius_m * 0.62, 3),
                np.array(leaf) * shade,
                rough=3.5,
                soft_m=0.3,
            )

    def building(self, outline: shapely.Polygon, roof: Colour, height_m: float = 4, pitched: bool = True) -> None:
        """A rectangle with its shadow, under a hipped or a flat roof."""
        cast = shapely.affinity.translate(outline, *SUN * height_m)
        self.fill(outline.union(cast).convex_hull, (16, 19, 26), 0.82, soft_m=0.2)
        self.fill(outline, roof, rough=0.4)
        corners = np.array(outline.exterior.coords)[:4]
        centre, sides = corners.mean(0), np.roll(corners, -1, 0) - corners
        short, long = sorted(sides[:2], key=np.linalg.norm)
        ridge = centre + np.outer([-0.5, 0.5], long) * (1 - 0.8 * np.linalg.norm(short) / np.linalg.norm(long))
        for corner, side in zip(corners, sides, strict=True) if pitched else []:
            ends = [ridge[np.linalg.norm(ridge - point, axis=1).argmin()] for point in (corner + side, corner)]
            facing = corner + side / 2 - centre
            self.fill(
                shapely.Polygon([corner, corner + side, *ends]),
                np.array(roof) * (1 - 0.2 * facing @ SUN / np.linalg.norm(facing)),
                rough=0.4,
            )

    def photograph(self, tint: Colour) -> Rgb:
        grainy = cv2.GaussianBlur(self.light, (0, 0), 0.6) * tint + self.rng.normal(0, 1.5, (*self.shape, 1))
        return np.asarray(grainy.clip(4, 250), np.uint8)
