import datetime as dt
import json

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from agent.validator import check_against
from base.errors import NeedsAnswer
from core.gis.fields import FieldEdit
from core.gis.layers import add_layer, describe_layer, find_layer
from core.query.dictionary import set_own_entries
from core.query.language import Features, Query, Spatial, negated
from db.tables import Wording
from tests.layers import placed
from tests.questions import comparisons, development, later, latest, phrasings
from tests.questions.analyst import DECLINE
from tests.questions.bureau import mark
from tests.questions.scoring import city, marks, published
from tuban import Project


def test_old_estates_far_from_the_metro(futian, tmp_path):
    reply = futian.ask(
        "找出福田区2000年以前建成、且周边500米内没有地铁站的老旧小区，按楼龄从老到新排序，只显示名称和楼龄",
        out=tmp_path,
    )
    year, log = dt.date.today().year, json.loads((tmp_path / "query.json").read_bytes())
    assert pd.read_csv(tmp_path / "result.csv").iloc[:, :-2].values.tolist() == [
        ["丙园", year - 1988],
        ["乙园", year - 1992],
    ]
    assert reply["value"] == len(gpd.read_file(tmp_path / "result.geojson")) == 2
    assert [step["left"] for step in log["log"]] == [6, 5, 4, 2]
    assert "90年代" in reply["answer"] and 60 < log["score"] < 100 and log["sentence"].startswith("找出")


def test_a_buffer_a_count_and_an_export_in_one_turn(futian):
    reply = futian.ask("给学校做500米缓冲区，统计缓冲区内医院数量，并导出结果")
    assert [step["tool"] for step in reply["steps"]] == ["buffer", "run_query", "export_result"]
    assert reply["value"] == len(gpd.read_file(reply["artifacts"][0])) == 2


@pytest.mark.parametrize(
    "question, value, said",
    [
        ("小区应位于地铁站800米内", 2, "不符合：4"),
        ("如果关闭岗厦地铁站，有多少小区800米内有地铁站", 1, "现状 2"),
        ("如果在二小新建一个地铁站，800米内有地铁站的小区有多少", 3, "现状 2"),
        ("步行10分钟内有学校的医院", 0, "每分钟 80"),
        ("步行40分钟内有学校的医院", 2, "道路"),
        ("福田区有多少人", 1600, "人口"),
        ("各区有多少小区", 6, "福田区\t5\n罗湖区\t1"),
        ("有学生人数的图层有多少要素", 3, "学校"),
        ("How many students are in the one with student numbers?", 1800, "学生人数"),
        ("与福田区接壤的区", 1, "罗湖区"),
        ("学生最多的学校", 1, "二小"),
        ("用行政区裁剪道路", 1, "道路_clip"),
    ],
)
def test_kinds_of_question(question, value, said, futian):
    reply = futian.ask(question)
    assert reply["value"] == value and said in reply["answer"], reply["answer"]


def test_aliases_and_the_bureaus_own_dictionary(futian, workspace):
    describe_layer(
        workspace,
        find_layer(workspace, "小区"),
        ["家园"],
        "",
        [FieldEdit(name="人口", type="number", aliases=["住户规模"])],
    )
    assert futian.ask("住户规模超过450的家园")["value"] == 2
    assert futian.ask("挨着学校的小区")["value"] == 1
    set_own_entries(workspace, [Wording(phrase="挨着", geometry="polygon-point", relation="near", distance_m=600)])
    assert futian.ask("挨着学校的小区")["value"] == 2


def test_over_ten_kilometres_asks_first_and_those_means_the_last_answer(futian):
    asked = futian.ask("地铁站20公里内的小区")
    assert asked["status"] == "question" and futian.ask("好", chat=asked["chat"])["value"] == 6
    assert futian.ask("其中人口超过450的有几个", chat=asked["chat"])["value"] == 2


def test_readings_that_differ_are_put_to_the_user(futian):
    asked = futian.ask("人口超过450且位于福田区或800米内有地铁站的小区")
    assert asked["status"] == "question" and "2. " in asked["answer"]
    again = futian.ask("人口超过450且位于福田区或800米内有地铁站的小区")
    assert [futian.ask(choice, chat=one["chat"])["value"] for choice, one in (("1", asked), ("2", again))] == [3, 2]


def test_many_assumptions_bring_a_warning(futian, workspace):
    add_layer(
        workspace,
        placed(shapely.points([(300, 200 + n) for n in range(9)]), 年份=["1950", "old", "old", *[None] * 6]),
        "古井",
    )
    assert "逐条核对" in futian.ask("地铁站附近1990年以前建成的古井")["answer"]


NEAR = Spatial("near", Features(("地铁站",)), 500)


@pytest.mark.parametrize(
    "sentence, condition, cause",
    [
        ("500米内没有地铁站的小区", NEAR, "exclude"),
        ("500米内有地铁站的小区", negated(NEAR), "exclude"),
        ("500公里内有地铁站的小区", NEAR, "leaves out"),
        ("五百米内至少有三个地铁站的小区", NEAR, "leaves out “三个”"),
    ],
)
def test_the_validator_stops_a_query_that_departs_from_its_sentence(sentence, condition, cause):
    with pytest.raises(NeedsAnswer, match=cause):
        check_against(sentence, Query(Features(("小区",), condition)), [])


def test_patches_are_a_layer_like_any_other(analysed, tmp_path):
    project, river = Project(analysed.home), shapely.LineString([(560000, 3199900), (560100, 3199500)])
    gpd.GeoDataFrame(geometry=[river], crs=4550).to_file(tmp_path / "river.gpkg")
    project.add_layer(tmp_path / "river.gpkg")
    new = project.patches().query("kind == 'new_building'").to_crs(4550)
    assert project.ask("置信度低于0.9的图斑")["value"] == (project.patches().confidence < 0.9).sum()
    near, red = new.distance(river) <= 200, new["crosses"].str.contains("生态")
    assert project.ask("which new buildings are within 200 m of a river")["value"] == near.sum() > 0
    assert (
        project.ask("西北片区两年内新增的面积大于150平方米的建筑")["value"]
        == ((new.district == "西北片区") & (new.area_m2 > 150)).sum()
    )
    moved = project.ask("如果生态保护红线向外扩50米，有多少新增建筑越过生态保护红线")
    assert moved["value"] > red.sum() and f"现状 {red.sum()}" in moved["answer"]


@pytest.mark.parametrize("name", ["shanghai", "helsinki"])
def test_the_question_batches(name, data, home):
    answers = published(name, data)
    for batch in (development, later, latest, phrasings, comparisons):
        answers |= getattr(batch, f"in_{name}")(data)
    marked = marks(city(name, data, home), answers)
    assert marked["wrong"] == [] and len(marked["right"]) >= 0.95 * len(answers), marked["declined"]
    assert not {question for question, *_rest in marked["declined"]} & set(published(name, data))


@pytest.mark.parametrize(
    "question, said",
    [
        ("各区小区与学校的比例", "福田区\t{ratio:.4g}"),
        ("福田区和罗湖区哪个区的小区多", "福田区 · 5：数量最高"),
        ("统计各区小区数量，按数量升序取前1", "罗湖区 · 1"),
        ("罗湖区的小区比福田区多吗", "两个数值分别为 1 和 5"),
    ],
)
def test_a_comparison_names_its_sides(question, said, futian):
    answer = futian.ask(question)["answer"]
    assert said.format(ratio=5 / futian.ask("福田区有多少学校")["value"]) in answer, answer


def test_one_districts_change_against_anothers_is_no_sum(analysed):
    project = Project(analysed.home)
    patches = project.patches().query("kind == 'new_building'")
    new = patches.district.value_counts()
    for question in (
        "东北片区比西北片区多新增了多少栋建筑",
        "How many more new buildings are there in the northeast than in the northwest?",
    ):
        assert project.ask(question)["value"] == new["东北片区"] - new["西北片区"]
    chat = project.ask("新增了哪些建筑")["chat"]
    project.ask("最大的是哪个", chat=chat)
    assert f"{patches.area_m2.min():,.0f} m²" in project.ask("最小的那个呢", chat=chat)["answer"]


@pytest.mark.parametrize(
    "question, value",
    [
        ("buffer the schools by 500 m and count the hospitals inside", 2),
        ("Make a 300 m buffer around 地铁站", 2),
        ("福田区有多少小区 >> 其他区有多少", 1),
        ("主要道路有几条", DECLINE),
        ("给学校做500米缓冲区，统计医院数量", DECLINE),
    ],
)
def test_a_small_word_is_not_lost(question, value, futian):
    assert mark(futian, question, value)[0] == "right"


def test_are_they_all_is_answered_with_yes_or_no(futian):
    assert "No, not all" in futian.ask("Are all 学校 within 1 m of a 医院?")["answer"]
    far = futian.ask("Are all 学校 within 90 km of a 医院?")
    assert "Yes, all of them" in futian.ask("yes", chat=far["chat"])["answer"]


def test_a_survey_whose_village_is_mapped_to_no_field_can_be_asked_about(home, tmp_path):
    field = shapely.box(500_000, 3_400_000, 500_100, 3_400_100)
    gpd.GeoDataFrame({"DLBM": ["0101"]}, geometry=[field], crs=4547).to_file(path := tmp_path / "2025年度变更调查.gpkg")
    (project := Project(home)).add_layer(path, role="land-survey", fields={"village": "", "owner": ""})
    assert project.ask("全县有多少耕地")["value"] == pytest.approx(10_000, rel=1e-3)
