import operator

import geopandas as gpd
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Geod

from base.errors import Refused
from core.gis.layers import LayerHints, add_layer, read_layer
from core.query.language import Compare, Computed, Features, Logic, Measure, Query, Spatial, Supposition, dumped, loaded
from core.query.running import answer_query, execute, reply_rows
from db.workspace import Workspace
from tests.layers import placed

GEOD = Geod(ellps="WGS84")
OPERATORS = {"<": operator.lt, ">=": operator.ge, "=": operator.eq}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Points, lines and polygons, each as (layer, number, shape in metres, value or None)."""
    rng, workspace, rows = np.random.default_rng(0), Workspace(tmp_path_factory.mktemp("world")), {}
    for layer in ("points", "lines", "plots"):
        corners, sizes = rng.uniform(0, 1500, (14, 2)), rng.uniform(60, 500, (14, 2))
        shapes = {
            "points": shapely.points(corners),
            "lines": shapely.linestrings(np.stack([corners, corners + sizes], 1)),
        }
        shapes["plots"] = shapely.box(*corners.T, *(corners + sizes).T)
        values = [None if n % 5 == 0 else n % 4 for n in range(14)]
        add_layer(workspace, placed(shapes[layer], n=range(14), value=values), layer)
        rows[layer] = list(zip([layer] * 14, range(14), shapes[layer], values, strict=True))
    return workspace, rows


def holds(condition, row, rows):
    """True, False or None, one pair at a time."""
    if isinstance(condition, Compare):
        return None if row[3] is None else OPERATORS[condition.op](row[3], condition.to)
    if isinstance(condition, Logic):
        parts = [holds(part, row, rows) for part in condition.of]
        if condition.kind == "and":
            return False if False in parts else None if None in parts else True
        some = True if True in parts else None if None in parts else False
        return some if condition.kind == "or" or some is None else not some
    others = [other[2] for other in brute_force(condition.other, rows) if other[:2] != row[:2]]
    if condition.relation == "near":
        return sum(row[2].distance(other) <= condition.distance_m for other in others) >= condition.at_least
    return sum(getattr(row[2], condition.relation)(other) for other in others) >= condition.at_least


def brute_force(features, rows):
    return [row for row in rows[features.layers[0]] if features.where is None or holds(features.where, row, rows)]


def features(conditions):
    return st.builds(Features, st.tuples(st.sampled_from(["points", "lines", "plots"])), conditions)


CONDITIONS = st.recursive(
    st.builds(Compare, st.just("value"), st.sampled_from(list(OPERATORS)), st.integers(0, 3)),
    lambda inner: (
        st.builds(Logic, st.sampled_from(["and", "or", "not"]), st.lists(inner, min_size=1, max_size=3).map(tuple))
        | st.builds(
            Spatial, st.just("near"), features(inner | st.none()), st.sampled_from([50, 200, 700]), st.integers(1, 3)
        )
        | st.builds(
            Spatial, st.sampled_from(["intersects", "within", "contains", "crosses"]), features(inner | st.none())
        )
    ),
    max_leaves=6,
)


@settings(max_examples=120)
@given(features(CONDITIONS))
def test_the_engine_agrees_with_brute_force(world, select):
    workspace, rows = world
    query = loaded(Query, dumped(Query(select)))
    assert execute(workspace, query).rows.n.tolist() == [row[1] for row in brute_force(select, rows)]


@pytest.mark.parametrize(
    "lon, lat, crs",
    [(121.5, 31.2, 4326), (121.5, 31.2, 3857), (121.5, 31.2, 4549), (24.9, 60.2, 3857), (24.9, 60.2, 3067)],
)
def test_distances_lengths_and_areas_are_geodesic_from_any_crs(lon, lat, crs, workspace, tmp_path):
    far = GEOD.fwd(lon, lat, 70, 9000)[:2]
    shapes = {
        "a": shapely.Point(lon, lat),
        "b": shapely.Point(far),
        "line": shapely.LineString([(lon, lat), far]),
        "plot": shapely.box(lon, lat, *far),
    }
    for name, shape in shapes.items():
        gpd.GeoDataFrame(geometry=[shape], crs=4326).to_crs(crs).to_file(tmp_path / f"{name}.gpkg")
        add_layer(workspace, read_layer(tmp_path / f"{name}.gpkg", LayerHints())[0], name)

    def total(layer, value):
        return execute(workspace, Query(Features((layer,)), Measure("sum", value))).value

    def within(metres):
        return execute(workspace, Query(Features(("a",), Spatial("near", Features(("b",)), metres)))).value

    assert [
        total("a", Computed("distance", other=Features(("b",)))),
        total("line", Computed("length")),
    ] == pytest.approx([9000] * 2, rel=1e-5)
    assert total("plot", Computed("area")) == pytest.approx(
        abs(GEOD.geometry_area_perimeter(shapes["plot"])[0]), rel=1e-4
    )
    assert (within(8999), within(9001)) == (0, 1)


def test_a_layer_as_wide_as_a_continent_is_still_measured_truly(workspace):
    towns = [(76, 39), (121, 31), (134, 48)]
    for name, places in (("towns", towns), ("wells", [GEOD.fwd(*town, 90, 1000)[:2] for town in towns])):
        add_layer(workspace, gpd.GeoDataFrame(geometry=shapely.points(places), crs=4326), name)
    near = [Query(Features(("towns",), Spatial("near", Features(("wells",)), metres))) for metres in (999, 1001)]
    assert [execute(workspace, query).value for query in near] == [0, 3]


def test_groups_are_the_innermost_districts_and_lengths_are_cut_to_them(futian, workspace):
    result = execute(workspace, Query(Features(("小区",)), Measure("sum", "人口"), Features(("行政区",))))
    assert result.rows[["group", "count", "sum"]].values.tolist() == [["福田区", 5, 1600], ["罗湖区", 1, 500]]
    add_layer(workspace, placed([shapely.LineString([(1500, 50), (3500, 50)])]), "河")
    rows = execute(workspace, Query(Features(("河",)), Measure("sum", Computed("length")), Features(("行政区",)))).rows
    assert rows["sum"].tolist() == pytest.approx([1500, 500], abs=0.1)


def test_touching_and_bordering(futian, workspace):
    add_layer(
        workspace, placed([shapely.box(0, 0, 9, 9), shapely.box(9, 0, 20, 9), shapely.box(20.2, 0, 30, 9)]), "地块"
    )
    counts = [
        execute(workspace, Query(Features(("地块",), Spatial(how, Features(("地块",)))))).value
        for how in ("touches", "borders")
    ]
    assert counts == [2, 3]


@pytest.mark.parametrize(
    "select, cause",
    [
        ({"layers": ["加油站"]}, "no layer 加油站"),
        ({"layers": ["小区"], "where": {"kind": "compare", "value": "房价", "op": ">", "to": 1}}, "no field 房价"),
        ({"layers": ["小区"], "where": {"kind": "compare", "value": "名称", "op": ">", "to": 1}}, "not numbers"),
        (
            {"layers": ["小区"], "where": {"kind": "spatial", "relation": "near", "other": {"layers": ["学校"]}}},
            "needs a distance",
        ),
        ({"layers": ["小区"], "limit": 0}, "select.limit"),
        ({"layers": ["小区"], "wher": {}}, "not valid"),
    ],
)
def test_a_faulty_query_is_an_error_and_never_an_empty_result(select, cause, futian):
    with pytest.raises(Refused, match=cause):
        futian.query({"select": select})


@pytest.mark.parametrize(
    "query",
    [
        Query(Features(("PLOTS",), Compare("value", ">=", 1), "n", descending=True, limit=5, skip=2)),
        Query(Features(("plots",), Compare("value", ">=", 9))),
        Query(Features(("plots",), outline=True)),
        Query(Features(("plots", "lines"))),
        Query(Features(("plots",)), group_by="value"),
        Query(Features(("plots",)), suppose=(Supposition("move", Features(("plots",), limit=3), east_m=40),)),
        Query(Features(("points",)), suppose=(Supposition("add", Features(("plots",)), "points"),)),
    ],
)
def test_a_stored_reply_has_the_shapes_of_its_own_rows(world, query):
    workspace = world[0]
    stored = reply_rows(workspace, answer_query(workspace, query))
    assert stored.geometry.to_wkb().tolist() == execute(workspace, query).rows.geometry.to_wkb().tolist()
