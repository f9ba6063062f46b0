"""The regions of a mask, held as runs of pixels along its rows, and their polygons. GDAL takes longer for the same polygons."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from core.gis.measure import Geometries
from core.gis.proximity import Indexes
from core.imagery.masks import Mask


@dataclass(frozen=True)
class Regions:
    """Pixels that are joined by their edges. Joining at corners would give invalid rings."""

    labels: NDArray[Any]
    """The mask, with each region's pixels under its id."""
    ids: Indexes
    region: Indexes
    """For each run, its region's place among `ids`."""
    rows: Indexes
    starts: Indexes
    stops: Indexes

    @classmethod
    def of(cls, mask: Mask) -> "Regions":
        """Return all of a mask's regions."""
        fenced = cv2.copyMakeBorder(mask.view(np.uint8), 0, 0, 1, 1, cv2.BORDER_CONSTANT)
        rows, columns = np.divmod(np.flatnonzero(fenced[:, 1:] != fenced[:, :-1]), mask.shape[1] + 1)
        rows, starts = rows[::2], columns[::2]
        depth = cv2.CV_16U if len(rows) < 2**16 - 1 else cv2.CV_32S  # twice as fast, and no run takes two labels
        count, found = cv2.connectedComponents(mask.view(np.uint8), connectivity=4, ltype=depth)
        labels: NDArray[Any] = np.asarray(found)
        return cls(labels, np.arange(1, count), labels[rows, starts].astype(np.intp) - 1, rows, starts, columns[1::2])

    def only(self, kept: Mask) -> "Regions":
        """Return the regions that are marked."""
        runs = kept[self.region]
        region = (kept.cumsum() - 1)[self.region[runs]]
        return Regions(self.labels, self.ids[kept], region, self.rows[runs], self.starts[runs], self.stops[runs])

    @property
    def lengths(self) -> Indexes:
        return self.stops - self.starts

    def total(self, of_runs: NDArray[np.generic]) -> NDArray[np.float64]:
        """Add up a value of each run, region by region."""
        return np.bincount(self.region, of_runs.astype(float), len(self.ids)).astype(float)

    def columns(self) -> Indexes:
        """Return the column of every pixel, run after run."""
        return np.arange(self.lengths.sum()) + (self.stops - self.lengths.cumsum()).repeat(self.lengths)

    def boxes(self) -> Indexes:
        """Return each region's left, top, right and bottom, the last two one past its pixels."""
        low, high = np.full((len(self.ids), 2), self.labels.size), np.zeros((len(self.ids), 2), np.intp)
        for axis, (first, last) in enumerate([(self.starts, self.stops), (self.rows, self.rows + 1)]):
            np.minimum.at(low[:, axis], self.region, first)
            np.maximum.at(high[:, axis], self.region, last)
        return np.hstack([low, high])

    def polygons(self, column: int, row: int) -> Geometries:
        """Return each region's polygon along its pixels' edges, with the mask's corner at that column and row."""
        rings, owners = [], []
        for place, (left, top, right, bottom) in enumerate(self.boxes().tolist()):
            # OpenCV follows pixels' centres. At twice the size, each centre on the border stands for one corner.
            inside = (self.labels[top:bottom, left:right] == int(self.ids[place])).view(np.uint8)
            doubled = cv2.resize(inside, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
            corner = 2 * (column + left) + 1, 2 * (row + top) + 1
            contours, family = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE, offset=corner)
            rings += [contours[n][:, 0] for n in family[0, :, 3].argsort()]  # the shell has no parent, so comes first
            owners += [place] * len(contours)
        if not rings:
            return np.empty(0, object)
        corners, ring = np.concatenate(rings) // 2, np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
        fresh = np.diff(np.column_stack([ring, corners]), axis=0, prepend=-1).any(1)
        corners, ring = corners[fresh], ring[fresh]
        polygons = shapely.polygons(shapely.linearrings(corners, indices=ring), indices=owners)
        # A ring touches itself where two of the region's pixels meet at a corner.
        touching = ~shapely.is_valid(polygons)
        polygons[touching] = shapely.make_valid(polygons[touching], method="structure")
        return np.asarray(polygons)
