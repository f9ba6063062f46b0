import geopandas as gpd
import networkx as nx
import numpy as np
import pytest
import shapely
from shapely import LineString

from core.carto.roads.graph import road_graph
from core.carto.roads.orders import ORDERS
from core.gis.layers import add_layer
from core.gis.measure import length_m
from tests.layers import placed
from tuban import Project


def networks(roads):
    """The connected pieces of lines that meet end to end, by networkx."""
    tips = [(line.coords[0], line.coords[-1]) for line in shapely.get_parts(roads.geometry.array)]
    return nx.number_connected_components(nx.Graph(tips))


def lattice():
    lines = [LineString(ends) for n in range(0, 1100, 100) for ends in ([(n, 0), (n, 1000)], [(0, n), (1000, n)])]
    return placed(lines * 2, highway=(["primary", "residential"] + ["residential"] * 18 + ["primary", "footway"]) * 2)


def test_duplicates_count_once_and_strokes_run_straight():
    graph = road_graph(lattice())
    assert graph.length.sum() == pytest.approx(22_000, rel=1e-3) and len(np.unique(graph.stroke)) <= 22


def test_traffic_is_the_share_of_shortest_paths():
    arms = [LineString([(0, 0), end]) for end in [(100, 0), (0, 100), (-100, -10)]]
    assert road_graph(placed(arms, name=list("abc"))).traffic == pytest.approx([6 / 16] * 3)


@pytest.mark.parametrize("method", ORDERS)
def test_the_result_is_connected_keeps_main_roads_and_follows_the_radical_law(workspace, method):
    add_layer(workspace, lattice(), "roads")
    project = Project(workspace.home)
    kept = project.layer(project.tool("generalise", {"roads": "roads", "method": method, "scale": 40_000})["layer"])
    metres = length_m(np.asarray(kept.geometry))
    assert networks(kept) == 1 and metres.sum() == pytest.approx(11_000, abs=1100)
    assert metres[kept.highway == "primary"].sum() >= 1995


@pytest.mark.parametrize("method", ORDERS)
def test_no_method_splits_haidian(workspace, data, method):
    add_layer(workspace, gpd.read_file(data / "beijing" / "海淀道路_gcj02.gpkg").to_crs(4326), "roads")
    project = Project(workspace.home)
    made = project.tool("generalise", {"roads": "roads", "method": method, "share": 0.3})
    assert networks(project.layer(made["layer"])) == 1 and "guessed from their names" in made["notes"][-1]


def test_parameters_change_by_conversation(workspace):
    add_layer(workspace, lattice(), "道路")
    project = Project(workspace.home)
    first = project.ask("把道路综合到1:4万")
    second = project.ask("改用网眼密度法，保留70%", chat=first["chat"])
    lengths = [
        length_m(np.asarray(project.layer(name).geometry)).sum() for name in ("道路_generalise", "道路_generalise_2")
    ]
    assert second["status"] == "done" and lengths == pytest.approx([11_000, 15_400], abs=1100)
