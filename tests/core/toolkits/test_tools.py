import geopandas as gpd
import numpy as np
import pytest
import rasterio
from shapely import Point, box

from core.gis.layers import add_layer, find_layer
from core.toolkits.grids import read_grid
from core.toolkits.running import tools
from db.tables import Layer
from db.workspace import Workspace
from tests.layers import CRS, add_futian, placed
from tests.rasters import Raster
from tuban import Project, Refused


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The invented district, two overlapping squares, and a hill that rises 1 m in 10 to the east."""
    workspace = Workspace(tmp_path_factory.mktemp("tools"))
    add_futian(workspace)
    add_layer(workspace, placed([box(0, 0, 200, 200)], key=["1"], x=[114.0], y=[22.6]), "a")
    add_layer(workspace, placed([box(100, 0, 300, 200).union(box(400, 0, 500, 100))], key=[1], more=["yes"]), "b")
    add_layer(workspace, placed([Point(55, 55)]), "spot")
    heights = np.tile(np.arange(40, dtype=np.float32) + 0.5, (2, 30, 1)) * np.float32([[[1]], [[3]]])
    hill = Raster(heights, rasterio.Affine(10, 0, 0, 0, -10, 300), CRS)
    project = Project(workspace.home)
    project.add_imagery(hill.save(workspace.home / "hill.tif"))
    project.add_imagery(hill.moved(20, 0).save(workspace.home / "next.tif"))
    return project, workspace


def area(layer):
    return layer.to_crs(CRS).area.sum()


AB = {"layer": "a", "other": "b"}
VECTORS = {
    "buffer": ({"layer": "spot", "distance_m": 100}, area, np.pi * 1e4),
    "centroid": ({"layer": "a"}, lambda out: out.to_crs(CRS).geometry.x[0], 100),
    "dissolve": ({"layer": "小区"}, lambda out: (len(out), area(out)), (1, 60_000)),
    "merge": (AB, len, 2),
    "explode": ({"layer": "b"}, len, 2),
    "repair": ({"layer": "b"}, area, 50_000),
    "simplify": ({"layer": "道路", "distance_m": 2000}, lambda out: out.count_coordinates()[0], 2),
    "hull": ({"layer": "b"}, area, 70_000),
    "table_to_points": ({"layer": "a", "x_field": "x", "y_field": "Y"}, lambda out: out.geometry.y[0], 22.6),
    "calculate_field": (
        {"layer": "小区", "name": "密度", "formula": "[人口] / area_m2 * 1e4"},
        lambda out: out.密度.sum(),
        2100,
    ),
    "select": (
        {"layer": {"layers": ["小区"], "where": {"kind": "compare", "value": "人口", "op": ">", "to": 400}}},
        len,
        2,
    ),
    "spatial_join": ({"layer": "spot", "other": "行政区", "relation": "within"}, len, 2),
    "attribute_join": (AB | {"field": "key", "other_field": "key"}, lambda out: out.more.count(), 1),
    "nearest_join": ({"layer": "学校", "other": "地铁站"}, lambda out: out.distance_m[0], 50),
    "count_in_polygons": ({"layer": "行政区", "other": "学校"}, lambda out: out["count"].tolist(), [3, 2, 1]),
    "summarise": ({"layer": "小区", "field": "建成年份", "value": "人口"}, lambda out: out["sum"].sum(), 2100),
    "clip": (AB, area, 20_000),
    "difference": (AB, area, 20_000),
    "intersect": (AB, area, 20_000),
    "union": (AB, area, 70_000),
    "symmetric_difference": (AB, area, 50_000),
    "zonal_statistics": ({"raster": "hill", "other": "a"}, lambda out: out["mean"][0], 10),
    "sample_at_points": ({"raster": "hill", "other": "spot"}, lambda out: out.value[0], 5.5),
    "contours": ({"raster": "hill", "interval": 10}, lambda out: out.to_crs(CRS).centroid.x.tolist(), [100, 200, 300]),
    "polygonise": ({"raster": "hill"}, lambda out: (len(out), area(out)), (40, 120_000)),
    "walking_reach": (
        {"layer": "spot", "roads": "道路", "minutes": 10},
        lambda out: out.to_crs(CRS).total_bounds[3] // 30,
        875 // 30,
    ),
    "service_gaps": (
        {
            "layer": "行政区",
            "facilities": "学校",
            "people": "小区",
            "population_field": "人口",
            "capacity_field": "学生人数",
            "most_ratio": 1.5,
        },
        lambda out: [*out.ratio, *out.gap.astype(int)],
        [1.17, 1.07, 1.67, 0, 0, 1],
    ),
}
RASTERS = {
    "slope": ({}, np.degrees(np.arctan(0.1))),
    "aspect": ({}, 270),
    "hillshade": ({"azimuth": 270, "altitude": 45}, 255 * np.sin(np.radians(45) + np.arctan(0.1))),
    "band_index": ({"first": 2, "second": 1}, 0.5),
    "raster_calculator": ({"formula": "b2 - b1"}, 40),
    "reclassify": ({"breaks": [10]}, 1.75),
    "clip_raster": ({"other": "a"}, 10),
    "reproject_raster": ({"crs": "EPSG:4547"}, 20),
    "mosaic": ({"other": "next"}, (40 * 20 + 20 * 30) / 60),
}


@pytest.mark.parametrize("name", VECTORS)
def test_a_tool_that_makes_features(name, shop):
    arguments, measure, expected = VECTORS[name]
    assert measure(shop[0].layer(shop[0].tool(name, arguments)["layer"])) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("name", RASTERS)
def test_a_tool_that_makes_a_raster(name, shop):
    arguments, mean = RASTERS[name]
    made = shop[0].tool(name, arguments | {"raster": "hill"})["layer"]
    assert np.nanmean(read_grid(shop[1], made).bands[0]) == pytest.approx(mean, rel=0.01)


def test_tools_chain_and_keep_their_lineage(shop):
    project, workspace = shop
    project.tool("rasterise", {"layer": "a", "distance_m": 5}, output="pixels")
    project.tool("polygonise", {"raster": "pixels"}, output="again")
    assert project.tool("inspect", {"layer": "again"})["area_m2"] == pytest.approx(40_000, rel=0.03)
    assert find_layer(workspace, "again").lineage["inputs"]["pixels"]["arguments"] == {"layer": "a", "distance_m": 5}
    assert (
        gpd.read_file(workspace.home / project.tool("reproject", {"layer": "again", "crs": "EPSG:4547"})["file"]).crs
        == 4547
    )
    assert project.tool("export", {"layer": "小区", "file": "小区.xlsx"})["features"] == 6


def test_every_tool_is_tested():
    assert set(tools()) == {
        *VECTORS,
        *RASTERS,
        "rasterise",
        "inspect",
        "reproject",
        "export",
        "generalise",
    }  # the last in tests/core/carto


@pytest.mark.parametrize(
    "name, arguments, output, cause",
    [
        ("buffer", {"layer": "nowhere", "distance_m": 5}, None, "no layer nowhere"),
        ("buffer", {"layer": "a"}, None, "distance_m: Field required"),
        ("buffer", {"layer": "a", "distance_m": 5}, "b", "exists already"),
        ("clip", {"layer": "a", "other": "spot"}, None, "needs Polygon"),
        ("clip", {"layer": "医院", "other": "a"}, None, "result is empty"),
        ("dissolve", {"layer": "a", "field": "colour"}, None, "no field colour"),
        ("calculate_field", {"layer": "a", "name": "n", "formula": "x.real"}, None, "A formula holds"),
        ("export", {"layer": "a", "file": "../a.gpkg"}, None, "file: String should match"),
        ("rasterise", {"layer": "行政区", "distance_m": 0.01}, None, "200 million"),
    ],
)
def test_preflight_refuses_and_makes_nothing(name, arguments, output, cause, shop):
    before = len(shop[1].rows(Layer))
    with pytest.raises(Refused, match=cause):
        shop[0].tool(name, arguments, output=output)
    assert len(shop[1].rows(Layer)) == before
