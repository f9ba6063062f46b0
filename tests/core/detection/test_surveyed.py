import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio.features import rasterize
from shapely import affinity

from core.patches.surveyed import disjoint, smoothed, squared
from core.patches.tracing import Regions

L_SHAPE = shapely.box(0, 0, 24, 10).union(shapely.box(0, 0, 9, 20))


def as_traced(shape, pixel_m):
    """The shape as it comes out of a raster: with steps along its slanting sides."""
    placed = affinity.translate(affinity.scale(shape, 1 / pixel_m, 1 / pixel_m, origin=(0, 0)), 150, 150)
    steps = Regions.of(rasterize([placed], (300, 300)) > 0).polygons(-150, -150)
    return shapely.transform(shapely.simplify(steps, 1.2), lambda xy: xy * pixel_m)


def corners(shape):
    sides = np.diff(shapely.get_coordinates(shape.exterior) @ [1, 1j])
    return np.degrees(np.abs(np.angle(sides / np.roll(sides, 1))))


@given(st.integers(0, 359), st.sampled_from([(shapely.box(0, 0, 18, 11), 4), (L_SHAPE, 6)]))
def test_a_building_gets_its_own_right_angles_and_keeps_its_area(degrees, plan):
    true = affinity.rotate(plan[0], degrees)
    rough = as_traced(true, 0.4)
    (drawn,) = squared(rough, 0.5)
    assert corners(drawn) == pytest.approx([90] * plan[1])
    assert drawn.area == pytest.approx(rough[0].area, rel=0.01) and drawn.intersection(true).area > 0.94 * true.area


def test_what_has_no_square_plan_is_not_given_one():
    triangle = np.array([shapely.Polygon([(0, 0), (40, 0), (20, 33)])])
    assert squared(triangle, 0.5)[0].symmetric_difference(triangle[0]).area < 0.05 * triangle[0].area
    assert not np.isclose(corners(squared(triangle, 0.5)[0]), 90, atol=1).any()


@pytest.mark.parametrize("site", [shapely.Point(0, 0).buffer(30), shapely.LineString([(0, 0), (150, 70)]).buffer(4)])
def test_a_site_loses_its_corners_and_keeps_its_area(site):
    rough = as_traced(site, 2)
    (drawn,) = smoothed(rough)
    assert np.median(corners(drawn)) < np.median(corners(rough[0])) / 2
    assert drawn.area == pytest.approx(rough[0].area, rel=0.02)


def test_overlapping_ground_goes_to_the_earlier_shape():
    shapes = disjoint(shapely.box([0, 5, 8], 0, [10, 15, 30], 10))
    assert shapely.area(shapes).tolist() == [100, 50, 150]


@given(st.integers(0, 10**6))
def test_a_ragged_house_gets_at_most_eight_corners_and_a_ragged_works_no_staircase(seed):
    rng, turns = np.random.default_rng(seed), np.exp(2j * np.pi * np.arange(14) / 14)
    house, works = (
        shapely.Polygon(np.column_stack([ring.real, ring.imag]))
        for ring in (turns * rng.uniform(4, 9, 14), turns * rng.uniform(25, 45, 14))
    )
    small, large = (squared(as_traced(shape.buffer(1), 0.4), 1)[0] for shape in (house, works))
    assert corners(small) == pytest.approx([90] * len(corners(small))) and len(corners(small)) <= 8
    assert np.mean(np.isclose(corners(large), 90, atol=1)) < 0.5
