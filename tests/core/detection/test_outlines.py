import cv2
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio.features import shapes
from scipy import ndimage

from core.detection.tile import HALO_PX, Tile
from core.imagery.grid import Grid
from core.patches import outlines, tracing
from db.records import Preset
from models.predict import LEVELS, Change


def traced(probability, tile_px=None, **settings):
    """The outlines of a building probability at 0.5 m, traced in tiles of that many pixels."""
    height, width = probability.shape
    extent, size = Grid("EPSG:4547", 0, 0, 0.5, width, height), tile_px or max(height, width)
    how, pieces = outlines.Tracing(Preset(**{"simplify_m": 0} | settings), 0.5, 0.5), []
    scores, seen = (np.pad(layer, HALO_PX) for layer in ((probability * LEVELS).astype(np.uint8), probability >= 0))
    for row, column in np.ndindex(-(-height // size), -(-width // size)):
        window = np.s_[row * size : (row + 1) * size + 2 * HALO_PX, column * size : (column + 1) * size + 2 * HALO_PX]
        tile = Tile(Change(scores[window]), seen[window], ~seen[window], ~seen[window], np.zeros(0))
        core = extent.window(column * size, row * size, *(side - 2 * HALO_PX for side in seen[window].shape[::-1]))
        pieces.append(outlines.trace(tile, core, extent, how))
    return outlines.joined(pd.concat(pieces, ignore_index=True), extent, how)


@given(st.integers(0, 10**6))
def test_tiles_give_the_components_of_the_whole_raster(seed):
    probability = (np.random.default_rng(seed).random((48, 40)) < 0.55) * 0.9
    found = traced(probability, 24, min_area_m2=1)
    sizes = np.bincount(ndimage.label(probability)[0].ravel())[1:]
    assert sorted(shapely.area(found.outline.to_numpy()) * 4) == sorted(sizes[sizes >= 4])
    assert shapely.is_valid(found.outline.to_numpy()).all()


def test_houses_a_metre_apart_stay_two_even_when_smoothed():
    probability = np.zeros((64, 64))
    probability[10:34, 5:29] = probability[10:34, 31:55] = 0.9
    assert len(traced(probability, smooth_m=0.5)) == 2


def test_houses_joined_by_a_neck_are_parted_and_an_l_shape_is_not():
    probability = np.zeros((128, 64))
    probability[10:34, 5:29] = probability[10:34, 31:55] = probability[18:25, 29:31] = 0.99
    probability[60:120, 5:25] = probability[100:120, 5:60] = 0.99
    areas = sorted(shapely.area(traced(probability).outline.to_numpy()))
    assert areas == pytest.approx([144, 144, 475], abs=4)


def test_small_and_faint_blobs_are_near_misses_or_nothing():
    probability = np.zeros((64, 64))
    probability[2:22, 2:22], probability[30:50, 30:50], probability[56:60, 2:6] = 0.9, 0.3, 0.9
    found = traced(probability)
    assert list(zip(found.pixels, found.near_miss, strict=True)) == [(400, False), (400, True)]


def test_the_strict_edge_preset_drops_a_weak_patch_at_the_edge():
    probability = np.zeros((128, 128))
    probability[0:20, 0:20] = probability[50:70, 50:70] = 0.6
    assert (~traced(probability, edge_m=15).near_miss).sum() == 1


@pytest.mark.parametrize("share", [0, 0.3, 0.6, 0.9, 1])
def test_tracing_gives_the_polygons_that_gdal_does(share):
    mask = np.random.default_rng(0).random((60, 80)) < share
    numbered = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)[1]
    found = shapes(numbered, mask, transform=rasterio.Affine.translation(7, 9))
    expected = [shapely.geometry.shape(shape) for shape, _number in sorted(found, key=lambda pair: pair[1])]
    polygons = tracing.Regions.of(mask).polygons(7, 9)
    assert len(polygons) == len(expected) and shapely.equals(polygons, np.array(expected, object)).all()
    assert all(polygon.is_valid and polygon.geom_type == "Polygon" for polygon in polygons)


def test_more_regions_than_sixteen_bits_can_number_stay_apart():
    specks = np.zeros((600, 600), bool)
    specks[::2, ::2] = True
    regions = tracing.Regions.of(specks)
    assert len(np.unique(regions.region)) == len(regions.ids) == 90_000
