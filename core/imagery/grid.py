"""North-up pixel grids in ground metres."""

import math
from dataclasses import dataclass, replace

import shapely
from affine import Affine
from pyproj import CRS, Proj

from core.gis.measure import WGS84, reproject
from core.imagery.source import Imagery

Bounds = tuple[float, float, float, float]


@dataclass(frozen=True)
class Grid:
    crs: str
    left: float
    top: float
    pixel_m: float
    width: int = 0
    height: int = 0

    @property
    def transform(self) -> Affine:
        return Affine(self.pixel_m, 0, self.left, 0, -self.pixel_m, self.top)

    @property
    def bounds(self) -> Bounds:
        return self.left, self.top - self.height * self.pixel_m, self.left + self.width * self.pixel_m, self.top

    def window(self, column: int, row: int, width: int, height: int) -> "Grid":
        left, top = self.left + column * self.pixel_m, self.top - row * self.pixel_m
        return replace(self, left=left, top=top, width=width, height=height)

    def around(self, bounds: Bounds, multiple: int = 1) -> "Grid":
        """The window of this grid that covers the bounds, its edges on multiples of that many pixels."""
        step = self.pixel_m * multiple
        west, south, east, north = bounds
        column, row = (math.floor(value / step + 1e-3) for value in (west - self.left, self.top - north))
        right, bottom = (math.ceil(value / step - 1e-3) for value in (east - self.left, self.top - south))
        return self.window(*(n * multiple for n in (column, row, max(right - column, 1), max(bottom - row, 1))))

    def offset_in(self, other: "Grid") -> tuple[int, int]:
        """The column and row of this grid's corner in another that shares its lattice."""
        return round((self.left - other.left) / other.pixel_m), round((other.top - self.top) / other.pixel_m)

    def finer(self, factor: float) -> "Grid":
        size = round(self.width * factor), round(self.height * factor)
        return replace(self, pixel_m=self.pixel_m / factor, width=size[0], height=size[1])


def reference_grid(imagery: Imagery, pixel_m: float) -> Grid:
    """A grid on the imagery's own CRS and corner where that is true to scale, else on its UTM zone."""
    sheet, centre = imagery.sheets[0], imagery.footprint.centroid
    crs = CRS(sheet.crs)
    if crs.is_projected and crs.axis_info[0].unit_conversion_factor == 1:
        factors = Proj(crs).get_factors(centre.x, centre.y)
        if abs(factors.areal_scale - 1) < 0.01 and "Pseudo" not in crs.name:
            return Grid(sheet.crs, sheet.transform[2], sheet.transform[5], pixel_m)
    utm = f"EPSG:{(32601 if centre.y >= 0 else 32701) + int((centre.x + 180) // 6) % 60}"
    west, _, _, north = shapely.bounds(reproject(imagery.footprint, WGS84, utm))
    return Grid(utm, round(west), round(north), pixel_m)
