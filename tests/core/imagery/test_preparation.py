import cv2
import numpy as np
import pytest

from core.imagery.describe import Hints, describe
from core.imagery.pair import prepare
from tests.rasters import Raster


def prepared(first, second, folder, radiometry="none"):
    both = [describe([one.save(folder / f"{n}.tif")], Hints())[0] for n, one in enumerate((first, second))]
    return prepare(*both, True, radiometry)


def test_a_shift_that_varies_across_the_scene_is_followed(dates, tmp_path):
    first = Raster.open(dates[0])
    rows, columns = np.indices(first.bands.shape[1:], np.float32)
    bent = first.showing([cv2.remap(band, columns - columns / 300, rows, cv2.INTER_CUBIC) for band in first.bands])
    shifts = prepared(first, bent, tmp_path).shifts
    expected_m = (np.array(shifts.xs) - first.transform.c) / 299
    assert np.abs(np.array(shifts.east) - expected_m).max() < 0.5


def test_unrelated_pictures_are_not_moved_and_say_so(dates, tmp_path):
    first = Raster.open(dates[0])
    noise = first.showing(np.random.default_rng(0).integers(30, 200, first.bands.shape, np.uint8))
    result = prepared(first, noise, tmp_path)
    assert (result.shift_px, result.measured_share) == (0, 0)


@pytest.mark.parametrize("method", ["histogram", "regression"])
def test_tones_are_matched(method, dates, tmp_path):
    first = Raster.open(dates[0])
    result = prepared(first, first.showing((first.bands * 0.6 + 10).astype(np.uint8)), tmp_path, method)
    assert result.correlation_before < 0.5 and result.correlation_after > 0.97
    assert result.tones[70][1] == pytest.approx(100, abs=3)
