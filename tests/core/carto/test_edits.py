import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agent.analyst import run_turn
from agent.chats import start_turn
from base.errors import Refused
from core.carto import versions
from core.carto.edit import Edit
from core.carto.edits import revise
from core.carto.files import picture
from core.query.language import Computed
from db.tables import Chat, Turn
from db.workspace import Workspace
from tuban import Project

GONE = "gone"
REQUESTS = {
    "把高速公路改成红色": {"道路.高速公路.colour": "red"},
    "删除铁路图层": {"铁路": GONE},
    "修改标题为福田区教育设施分布图": {"title": "福田区教育设施分布图"},
    "标题改成“学校, 道路和铁路”": {"title": "学校, 道路和铁路"},
    "缩放到罗湖区": {"place": "罗湖区", "extent": ...},
    "把道路加粗": {"道路.size": 1.5},
    "学校调小一点": {"学校.size": 0.667},
    "铁路改成虚线": {"铁路.dashed": True},
    "把铁路的线宽设为0.8毫米": {"铁路.width_mm": 0.8},
    "小区透明度改为30%": {"小区.opacity": 0.7},
    "把图例和指北针去掉": {"furniture": ["note", "scale_bar", "title"]},
    "加上经纬网": {"furniture": ["graticule", "legend", "north_arrow", "note", "scale_bar", "title"]},
    "比例尺改为1:2万": {"scale": 20_000},
    "换成A3横版": {"page": "A3", "orientation": "landscape"},
    "给学校加上标注": {"学校.labels": "name"},
    "小区分成3级": {"小区.classes": 3},
    "改用分位数": {"小区.scheme": "quantiles"},
    "把小区的配色换成蓝色": {"小区.palette": "blue"},
    "把学校改成热力图": {"学校.kind": "heat"},
    "隐藏道路": {"道路.visible": False},
    "添加医院": {"医院": ...},
    "把道路和铁路改成绿色": {"道路.colour": "green", "铁路.colour": "green"},
    "道路改成黄色，删除铁路，并放大": {"道路.colour": "yellow", "铁路": GONE, "zoom": 2},
    "数据来源改为深圳市规划局": {"note": "深圳市规划局"},
    "make the motorways red": {"道路.motorways.colour": "red"},
    "Remove the railway layer": {"铁路": GONE},
    "change the title to Schools and Roads, 2026": {"title": "Schools and Roads, 2026"},
    "Set the title to 'Futian' and make the schools purple": {"title": "Futian", "学校.colour": "purple"},
    "zoom to 福田区": {"place": "福田区", "extent": ...},
    "zoom out": {"zoom": 0.5},
    "make the roads thinner and the railway dashed": {"道路.size": 0.667, "铁路.dashed": True},
    "colour the schools #ff8800": {"学校.colour": "#ff8800"},
    "make the railway dark blue and thicker": {"铁路.colour": "dark blue", "铁路.size": 1.5},
    "give the estates a black outline": {"小区.outline": "black"},
    "set the opacity of the estates to 40%": {"小区.opacity": 0.4},
    "hide the scale bar": {"furniture": ["legend", "north_arrow", "note", "title"]},
    "add a locator inset": {"furniture": ["legend", "locator", "north_arrow", "note", "scale_bar", "title"]},
    "use A5 portrait at 100 dpi": {"page": "A5", "orientation": "portrait", "dpi": 100},
    "label the roads": {"道路.labels": "name"},
    "label the schools with students": {"学校.labels": "学生人数"},
    "size the schools by students": {"学校.kind": "proportional", "学校.value": "学生人数", "学校.opacity": 0.7},
    "colour the roads by highway": {"道路.kind": "categorical", "道路.value": "highway"},
    "use 4 classes with equal intervals": {"小区.classes": 4, "小区.scheme": "equal"},
    "remove the footways": {"道路.footways.visible": False},
    "highlight schools with more than 700 students": {"学校.schools with more than 700 students.colour": "red"},
    "add hospitals in green": {"hospitals": ...},
    "put the estates on top": {"order": ...},
    "put the railway below the roads": {"order": ...},
    "make the schools twice as big": {"学校.size": 2},
    "只显示学校": {"小区.visible": False, "道路.visible": False, "铁路.visible": False},
    "把学校标成红色并放大一点": {"学校.colour": "red", "学校.size": 1.5},
    "set the scale to 1:25,000": {"scale": 25_000},
    "学校改成红色三角形": {"学校.colour": "red", "学校.marker": "triangle"},
    "显示学校名称": {"学校.labels": "name"},
    "图例放到右下角": {"corners": [["legend", "bottom right"]]},
    "标题叫做教育设施，字号大一些": {"title": "教育设施", "title_size": 1.25},
    "把标题改成：教育与交通": {"title": "教育与交通"},
    "学校的符号太大了，小一点": {"学校.size": 0.667},
    "按highway给道路上色": {"道路.kind": "categorical", "道路.value": "highway"},
    "给小区标上数值": {"小区.labels": "@figures"},
    "Can you increase the line width of the railway?": {"铁路.size": 1.5},
    "reduce the opacity of the estates": {"小区.opacity": 0.5},
    "label the estates with their area": {"小区.labels": Computed("area")},
    "make the labels smaller": {"label_size": 0.8},
    'Call it "Schools of Futian"': {"title": "Schools of Futian"},
    "take the railway off the map": {"铁路": GONE},
    "zoom in a little on 罗湖区": {"place": "罗湖区", "extent": ...},
}


def flat(state):
    """Each setting under a path such as 道路.colour. Of a rule, only what it sets."""
    found = json.loads(state.model_dump_json(exclude={"layers"}))
    for layer in state.layers:
        found |= {f"{layer.name}.{key}": value for key, value in layer if key != "rules"}
        for rule in layer.rules:
            found |= {
                f"{layer.name}.{rule.name}.{k}": v
                for k, v in rule.model_dump(exclude_defaults=True, exclude={"name", "where"}).items()
            }
    return found


def changes(old, new):
    before, after = ([layer.name for layer in state.layers] for state in (old, new))
    whole = dict.fromkeys(set(before) - set(after), GONE) | dict.fromkeys(set(after) - set(before), ...)
    moved = {"order": ...} if [n for n in before if n in after] != [n for n in after if n in before] else {}
    own = {k: v for k, v in flat(new).items() if flat(old).get(k, GONE) != v and k.split(".")[0] not in whole}
    return whole | moved | own | ({"extent": ...} if "extent" in own else {})


def shown(workspace):
    return versions.state_of(versions.current(workspace, 1))


def talking(workspace):
    """A function that asks in a chat whose last answer was the map."""
    chat = workspace.save(Chat(name="maps"))
    workspace.save(Turn(chat_id=chat.id, question="map", status="done", map_version_id=1))
    return lambda sentence: Project(workspace.home).ask(sentence, chat="maps")


def test_each_request_changes_only_what_it_names(mapped):
    first, found = shown(mapped), {}
    talking(mapped)  # opens the chat; the turns below leave out the drawing
    for sentence in REQUESTS:
        turn = run_turn(mapped, start_turn(mapped, sentence, "maps"))
        found[sentence] = changes(first, shown(mapped)) if turn.status == "done" else turn.answer
        versions.go_to(mapped, 1, 1)
    assert {sentence: got for sentence, got in found.items() if got != REQUESTS[sentence]} == {}


@pytest.mark.parametrize(
    ("sentence", "cause"),
    [
        ("make the roads red and delete the hospitals", "hospitals is not on this map"),
        ("make the roads red and the canals blue", "“canals”"),
        ("make the roads sparkly", "sparkly"),
        ("make it red", "Which layer?"),
        ("use 40 classes", "classes"),
        ("use A0 at 600 dpi", "80 million pixels"),
        ("make the railway a choropleth", "which field"),
    ],
)
def test_a_request_is_applied_whole_or_not_at_all(mapped, sentence, cause):
    reply = talking(mapped)(sentence)
    assert reply["status"] in ("refused", "question") and cause in reply["answer"]
    assert len(versions.versions(mapped, 1)) == 1


def test_a_style_with_no_layer_is_for_the_one_edited_last(mapped):
    ask = talking(mapped)
    ask("use stars for the schools")
    assert "学校 · size: 1 → 1.5" in ask("make them bigger")["answer"]
    assert "version 1." in ask("start over")["answer"]


def test_undo_redo_and_branching_survive_a_restart(mapped):
    ask = talking(mapped)  # each request opens the workspace anew
    for sentence in ("make the roads red", "删除铁路", "撤销", "undo", "redo"):
        assert ask(sentence)["status"] == "done"
    assert versions.current(Workspace(mapped.home), 1).number == 2
    assert "道路 · colour: red → blue" in ask("make the roads blue")["answer"]
    assert "nothing more to redo" in ask("redo")["answer"]
    ask("回到第3版")
    assert [(one.number, one.parent) for one in versions.versions(mapped, 1)] == [(1, None), (2, 1), (3, 2), (4, 2)]
    assert "铁路" not in [layer.name for layer in shown(mapped).layers]


LAYER = st.sampled_from(["小区", "道路", "铁路", "学校", "医院"])
EDITS = st.one_of(
    st.builds(Edit, what=st.sampled_from(["add", "remove"]), layer=LAYER),
    st.builds(Edit, what=st.just("colour"), layer=LAYER, value=st.sampled_from(["red", "#123456", "no colour"])),
    st.builds(Edit, what=st.just("labels"), layer=LAYER, value=st.booleans()),
    st.builds(Edit, what=st.sampled_from(["size", "opacity", "zoom"]), layer=LAYER, value=st.floats(-1, 3)),
    st.builds(Edit, what=st.sampled_from(["show", "hide"]), value=st.sampled_from(["legend", "graticule"])),
    st.builds(Edit, what=st.just("title"), value=st.text(max_size=20)),
)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(EDITS | st.just("undo"), min_size=2, max_size=8))
def test_any_edits_and_undos_return_to_the_same_state_and_picture(mapped, steps):
    first = versions.state_of(versions.go_to(mapped, 1, 1))
    drawn, trail = picture(mapped, first), [first]
    for step in steps:
        try:
            version = versions.go_to(mapped, 1, step) if step == "undo" else revise(mapped, 1, [step])
        except Refused:
            version = versions.current(mapped, 1)
        else:
            trail = (
                trail[:-1]
                if step == "undo"
                else trail + [versions.state_of(version)] * (versions.state_of(version) != trail[-1])
            )
        assert versions.state_of(version) == trail[-1]
    picture(mapped, shown(mapped))
    versions.go_to(mapped, 1, "undo", len(trail) - 1)
    assert (shown(mapped), picture(mapped, shown(mapped))) == (first, drawn)
