import itertools
import json
import warnings
from pathlib import Path

import geopandas as gpd
import numpy as np
import pytest
from pypdf import PdfReader
from pyproj import Geod
from shapely import Point

from core.carto.edit import Edit
from core.carto.edits import edited
from core.carto.render import render
from core.carto.state import MapState
from core.carto.symbols import breaks, symbolised
from core.gis.layers import add_layer
from tuban import Project


def drawn(workspace, *edits):
    state = edited(
        workspace, MapState(), [Edit(what=what, layer=layer, value=value) for what, layer, value in edits], new=True
    )
    figure = render(workspace, state, symbolised(workspace, state))
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of a missing glyph
        figure.canvas.draw()
    return figure


def marked(figure, gid):
    return [artist for artist in figure.axes[0].get_children() if artist.get_gid() == gid]


@pytest.mark.parametrize("centre", [(24.94, 60.17), (116.3, 39.96)], ids=["Helsinki", "Beijing"])
@pytest.mark.parametrize("apart_m", [800, 40_000])
@pytest.mark.parametrize("bearing", [0, 80])
def test_the_scale_bar_measures_the_ground(workspace, centre, apart_m, bearing):
    ends = [Point(centre), Point(Geod(ellps="WGS84").fwd(*centre, bearing, apart_m)[:2])]
    add_layer(workspace, gpd.GeoDataFrame({"name": ["a", "b"]}, geometry=ends, crs=4326), "ends")
    figure = drawn(workspace, ("add", "ends", None))
    one, other = figure.axes[0].collections[0].get_offsets()
    number, unit = marked(figure, "scale_1")[0].get_text().split()
    bar_mm = marked(figure, "scale_bar")[0].get_path().get_extents().width
    assert np.linalg.norm(one - other) / bar_mm * float(number) * {"m": 1, "km": 1000}[unit] == pytest.approx(
        apart_m, rel=0.001
    )


def test_crowded_labels_do_not_overlap_and_every_glyph_is_there(workspace):
    places = gpd.points_from_xy(*np.random.default_rng(0).normal((116.3, 39.9), 0.01, (400, 2)).T)
    names = [f"{name}{n}" for n in range(100) for name in ("第十一中学（东校区）", "Töölö Łódź ", "$x^2$ 🙂", "m² 亩 ")]
    add_layer(workspace, gpd.GeoDataFrame({"name": names}, geometry=places, crs=4326), "学校")
    figure = drawn(
        workspace,
        ("add", "学校", None),
        ("labels", "学校", True),
        ("title", None, "很长的标题，" * 14),
        ("show", None, "graticule"),
    )
    boxes = [one.get_window_extent() for one in marked(figure, "label") + marked(figure, "legend")]
    assert len(boxes) > 50 and not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    title = marked(figure, "title")[0]
    assert "\n" in title.get_text() and title.get_window_extent().width < figure.bbox.width


def test_the_legend_hides_no_feature_where_there_is_room(workspace):
    x, y = np.mgrid[0:30, 0:20].reshape(2, -1)
    places = gpd.points_from_xy(114 + x / 1000, 22.5 + y / 1000)[(x > 10) | (y < 12)]  # the north-west is empty
    add_layer(workspace, gpd.GeoDataFrame({"size": np.arange(len(places))}, geometry=places, crs=4326), "trees")
    figure = drawn(workspace, ("add", "trees", None), ("value", "trees", "size"))
    legend = marked(figure, "legend")[0].get_path()
    assert not any(legend.contains_points(dots.get_offsets()).any() for dots in figure.axes[0].collections[:5])


def test_furniture_goes_to_the_corner_asked_for_and_shares_it(mapped):
    asked = [("corner", name, "top right") for name in ("legend", "locator")]
    figure = drawn(mapped, ("add", "小区", None), *asked)
    legend, locator = (marked(figure, name)[0].get_window_extent() for name in ("legend", "locator"))
    assert not legend.overlaps(locator)
    assert all(box.x0 > figure.bbox.width / 2 and box.y0 > figure.bbox.height / 2 for box in (legend, locator))


def test_natural_breaks_fall_in_the_gaps():
    assert breaks(np.array([1, 2, 3, 50, 51, 52, 200, 201.0]), 3, "natural") == [3, 52, 201]


def test_a_sentence_gives_a_map_its_state_and_an_atlas(mapped, tmp_path):
    reply = Project(mapped.home).ask("画一张各区学校数量的地图，每个区一页", out=tmp_path / "out")
    files = {path.name: path for path in (tmp_path / "out").iterdir()}
    assert reply["status"] == "done" and set(files) == {"map.png", "map.pdf", "map.svg", "map.json", "atlas.pdf"}
    state = MapState.model_validate(json.loads(files["map.json"].read_bytes()))
    assert [(mark.label, len(mark.shapes)) for mark in symbolised(mapped, state)[0].marks] == [("1", 1), ("2", 1)]
    assert len(PdfReader(files["atlas.pdf"]).pages) == 2


def test_patches_are_drawn_over_their_imagery(analysed):
    reply = Project(analysed.home).ask("Draw a map of the demolished buildings, one sheet per patch")
    state = MapState.model_validate_json(next(Path(p).read_bytes() for p in reply["artifacts"] if p.endswith(".json")))
    demolished = (Project(analysed.home).patches().kind == "demolished").sum()
    assert state.ground == "synthetic_2026-10-30" and len(PdfReader(reply["artifacts"][-1]).pages) == demolished
