import numpy as np
import pytest
import shapely
from pyproj import Geod

from base.i18n import language, speaking
from base.threads import beside, in_threads, threaded_map
from core.gis import proximity
from core.gis.measure import area_m2
from core.patches.words import area_text


def test_long_edges_are_measured_as_they_run_in_degrees():
    triangle = shapely.Polygon([(110, 20), (120, 20), (120, 40)])
    fine = triangle.segmentize(0.005)
    true_m2 = Geod(ellps="WGS84").geometry_area_perimeter(fine)[0]
    shapes = np.array([triangle, fine, shapely.GeometryCollection([triangle])])
    assert [area_m2(triangle), *area_m2(shapes)] == pytest.approx([true_m2] * 4, rel=1e-6)


def test_a_total_reads_the_same_in_whatever_order_it_was_added():
    assert {area_text(m2).split()[0] for m2 in (29052.499999999996, 29052.5, 29052.500000000007)} == {"29,052"}


@pytest.mark.parametrize("count", [0, 1, 13, 100])
def test_work_that_is_shared_among_threads_comes_back_in_order(count):
    squares = shapely.box(0, 0, np.arange(count) + 1, 2)
    halves = in_threads(shapely.intersection, squares, np.full(count, shapely.box(0, 0, 1000, 1)))
    assert shapely.area(halves).tolist() == list(range(1, count + 1))


@pytest.mark.parametrize("latitude", [-0.01, 31, -53, 75])
def test_near_pairs_are_those_within_the_geodesic_distance_in_any_batches(latitude, monkeypatch):
    monkeypatch.setattr(proximity, "MOST_PAIRS", 5000)
    places = np.random.default_rng(0).uniform(0, 0.02, (1040, 2)) + [120, latitude]
    many, few = np.indices((1000, 40)).reshape(2, -1)
    metres = Geod(ellps="WGS84").inv(*places[many].T, *places[1000 + few].T)[2]
    batches = proximity.near_pairs(shapely.points(places[1000:]), shapely.points(places[:1000]), 500)
    found = [pair for batch in batches for pair in zip(*batch, strict=True)]
    assert sorted(found) == sorted(zip(few[metres <= 500], many[metres <= 500], strict=True))


def test_work_in_other_threads_keeps_the_language_and_its_error_is_not_lost():
    with speaking("zh"), beside(language.get) as spoken:
        assert [spoken.result(), *threaded_map(lambda _item: language.get(), range(3))] == ["zh"] * 4
    with pytest.raises(ZeroDivisionError), beside(lambda: 1 / 0):
        pass
