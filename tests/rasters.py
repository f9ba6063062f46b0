"""Making and comparing rasters, for tests and benchmarks."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import rasterio
from rasterio.windows import Window

DATA = Path(os.environ.get("TUBAN_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")


@dataclass(frozen=True)
class Raster:
    bands: np.ndarray
    transform: rasterio.Affine
    crs: object

    @classmethod
    def open(cls, path):
        with rasterio.open(path) as file:
            return cls(file.read(), file.transform, file.crs)

    def showing(self, bands):
        return replace(self, bands=np.asarray(bands))

    def cropped(self, column, row, width, height):
        moved = rasterio.windows.transform(Window(column, row, width, height), self.transform)
        return Raster(self.bands[:, row : row + height, column : column + width], moved, self.crs)

    def moved(self, right_px, down_px):
        return replace(self, transform=self.transform @ rasterio.Affine.translation(right_px, down_px))

    def resized(self, across, down):
        method = cv2.INTER_AREA if min(across, down) < 1 else cv2.INTER_CUBIC
        bands = np.stack([cv2.resize(band, None, fx=across, fy=down, interpolation=method) for band in self.bands])
        return Raster(bands, self.transform @ rasterio.Affine.scale(1 / across, 1 / down), self.crs)

    def save(self, path, **options):
        count, height, width = self.bands.shape
        profile = {"crs": self.crs, "transform": self.transform, "dtype": self.bands.dtype} | options
        with rasterio.open(path, "w", count=count, height=height, width=width, **profile) as file:
            file.write(self.bands)
        return path


def agreement(first, second):
    """F1 by area of two shapes."""
    return 2 * first.intersection(second).area / (first.area + second.area)


def mosaic(pairs, folder, pixel_m, side):
    """The first pairs of a labelled folder, `side` across and down, as two georeferenced files."""
    paths = []
    for part in "AB":
        pictures = [cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in sorted((pairs / part).iterdir())[: side**2]]
        whole = np.vstack([np.hstack(pictures[row * side : (row + 1) * side]) for row in range(side)])
        transform = rasterio.Affine(pixel_m, 0, 580_000, 0, -pixel_m, 3_800_000)
        paths.append(Raster(whole.transpose(2, 0, 1), transform, "EPSG:4545").save(folder / f"{part}.tif"))
    return paths


def write_pairs(folder, pairs):
    """`pairs` holds (before, after, label), pictures as (3, H, W)."""
    for number, (before, after, label) in enumerate(pairs):
        for part, picture in (
            ("A", cv2.merge(list(before[::-1]))),
            ("B", cv2.merge(list(after[::-1]))),
            ("label", label),
        ):
            (folder / part).mkdir(parents=True, exist_ok=True)
            cv2.imencode(".png", picture)[1].tofile(folder / part / f"{number}.png")
    return folder
