import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.text import Text
from shapely import LineString, box

from core.carto.colours import class_colour, line_colour
from core.carto.edit import Edit
from core.carto.edits import edited
from core.carto.render import render
from core.carto.state import MapState
from core.carto.symbols import symbolised
from core.carto.versions import state_of
from core.gis.layers import add_layer
from db.tables import Layer, MapVersion
from tests.layers import placed
from tuban import Project


@pytest.fixture
def drawn(workspace):
    """Asks in one chat, and gives the map's state and its layers as they are drawn."""

    def ask(*requests):
        chat = None
        for request in requests:
            reply = Project(workspace.home).ask(request, chat=chat)
            assert reply["status"] == "done", reply["answer"]
            chat = reply["chat"]
        state = state_of(workspace.rows(MapVersion)[-1])
        return state, symbolised(workspace, state)

    return ask


@pytest.mark.parametrize(
    "requests",
    [
        ["画福田区的学校和医院"],
        ["Draw a map of the 学校 and 医院 of 福田区"],
        ["福田区有多少学校", "画一张这个区的学校、医院地图"],
        ["画福田区的小区", "Draw a map of the 学校 and 医院 of this district"],
    ],
)
def test_a_district_is_that_of_every_layer_in_the_list(futian, drawn, requests):
    assert [len(one.shapes) for one in drawn(*requests)[1] if not one.layer.backdrop] == [2, 2]


def test_a_city_is_not_labelled_among_its_districts(futian, drawn, workspace):
    figure = render(workspace, *drawn("画行政区"))
    texts = {one.get_text() for one in figure.findobj(lambda one: one.get_gid() == "label")}
    assert texts == {"福田区", "罗湖区"}


def test_shades_of_a_colour(futian, drawn):
    bright, dark, pale = (
        np.array(to_rgb(drawn("画学校", request)[0].layers[-1].colour))
        for request in ("make the 学校 bright red", "把学校改成深紫色", "把学校改成淡黄色")
    )
    assert bright == pytest.approx([1, 0, 0], abs=0.05) and dark.max() < 0.4 and pale.min() > 0.5


def test_a_ratio_is_headed_by_both_of_its_sides(futian, drawn):
    assert drawn("画各区学校与医院数量之比的地图")[1][0].heading == "学校: Count ÷ 医院: Count"


def test_generalising_keeps_the_map_and_opens_at_its_scale(futian, drawn, workspace):
    grid = [LineString(ends) for n in range(0, 20001, 2000) for ends in ([(n, 0), (n, 20000)], [(0, n), (20000, n)])]
    add_layer(workspace, placed(grid, name=[f"{n}路" for n in range(len(grid))]), "道路", replace=True)
    add_layer(workspace, placed([LineString([(0, 0), (4000, 2000)])], name=["广深线"]), "铁路")
    state, _layers = drawn("画铁路、道路和学校", "标题改为交通图", "把道路综合到1:50000")
    assert (state.title, state.scale) == ("交通图", 50_000)
    assert {(one.name, one.panel) for one in state.layers if not one.backdrop} == {
        ("铁路", None),
        ("道路", 0),
        ("道路", 1),
        ("学校", None),
    }


def test_a_style_reaches_both_panels_and_an_extract_says_so(futian, drawn, workspace):
    grid = [LineString(ends) for n in range(0, 20001, 2000) for ends in ([(n, 0), (n, 20000)], [(0, n), (20000, n)])]
    add_layer(workspace, placed(grid, name=[f"{n}路" for n in range(len(grid))]), "道路", replace=True)
    state, layers = drawn("画道路", "把道路综合到1:50000", "道路改成红色")
    assert [layer.colour for layer in state.layers if layer.panel is not None] == ["red", "red"]
    state = edited(workspace, state, [Edit(what="dashed", value=True)])
    assert [layer.dashed for layer in state.layers if layer.panel is not None] == [True, True]
    assert any("An extract" in text.get_text() for text in render(workspace, state, layers).findobj(Text))


def test_a_legend_has_no_files_name_and_its_title_can_be_changed(workspace):
    add_layer(workspace, placed([box(0, 0, 99, 99)]), "医疗机构_gcj02")
    state = edited(workspace, MapState(), [Edit(what="add", layer="医疗机构_gcj02")], new=True)
    assert (state.title, state.layers[0].name) == ("医疗机构", "医疗机构")
    assert edited(workspace, state, [Edit(what="name", layer="医疗机构_gcj02", value="医院")]).layers[0].name == "医院"


def test_control_lines_and_land_classes_have_their_usual_colours(drawn, workspace):
    for name, side in (("永久基本农田保护红线", 99), ("生态保护红线", 90)):
        add_layer(workspace, placed([box(0, 0, side, side)]), name, "keep-out")
    assert list(map(line_colour, workspace.rows(Layer))) == ["#f5c400", "#e60000"]
    parcels = placed([box(0, 0, 99, 99), box(99, 0, 199, 99)], DLMC=["水田", "河流水面"])
    add_layer(workspace, parcels, "三调", "land-survey", meanings={"name": "DLMC"})
    survey, line = drawn("画三调和生态保护红线")[1]
    assert [mark.style.colour for mark in survey.marks] == [class_colour("0101"), class_colour("1101")]
    assert line.layer.outline == "#e60000"


def test_outlines_of_a_city_and_its_districts_are_no_holes(home, tmp_path):
    rings = [box(0, 0, 900, 900).exterior, box(300, 300, 600, 600).exterior]
    placed(list(map(LineString, rings)), name=["市", "区"]).to_file(tmp_path / "界.geojson")
    assert Project(home).add_layer(tmp_path / "界.geojson", role="district")["features"] == 2


def test_patches_are_coloured_by_their_type(analysed):
    reply = Project(analysed.home).ask("画一张图斑分布图，按类型着色")
    assert reply["status"] == "done", reply["answer"]
    assert "type" in [layer.value for layer in state_of(analysed.rows(MapVersion)[-1]).layers]
