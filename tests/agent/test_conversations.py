"""A county planner's own words: requests that were once answered wrongly, or not at all."""

from dataclasses import replace

import geopandas as gpd
import pandas as pd
import pytest
import shapely
from docx import Document

from agent.analyst import run_turn
from agent.chats import start_turn
from agent.completions import preview
from agent.holdings import holdings_of
from agent.intent import query_of
from agent.memory import Focus
from agent.planner.world import World
from agent.suggestions import questions
from agent.understanding import read
from base.i18n import speaking
from core.query.description import papers
from core.query.language import with_ground
from core.query.running import execute
from tests.questions import fifth_batch, first_batch, fourth_batch, second_batch, third_batch, workspaces
from tests.questions.analyst import DECLINE
from tests.questions.bureau import mark
from tests.questions.scoring import city, verdicts
from tuban import Project

BUILT = "高新区两年内新增了哪些建筑"


@pytest.fixture(scope="module")
def shanghai(data, tmp_path_factory):
    return city("shanghai", data, tmp_path_factory.mktemp("shanghai"))


@pytest.fixture(scope="module")
def demo(data, tmp_path_factory):
    return workspaces.demo(data, tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="module")
def county(data, tmp_path_factory):
    return workspaces.county(data, tmp_path_factory.mktemp("county"))


@pytest.fixture(scope="module")
def ledger(data, tmp_path_factory):
    return workspaces.ledger_in_use(data, tmp_path_factory.mktemp("ledger"))


def missed(project, answers):
    marked = {text: mark(project, text, expected) for text, expected in answers.items()}
    return {text: (verdict, reply["answer"]) for text, (verdict, reply) in marked.items() if verdict != "right"}


def test_names_lists_and_numbers_in_shanghai(shanghai):
    answers = {
        "徐汇区有多少所中小学": 126,
        "徐汇区有多少所民办幼儿园": DECLINE,
        "徐汇区有多少所民办幼儿园 >> 1": "名称 包含 “民办”",
        "除了浦东新区哪个区小学最多": "闵行区 · ",
        "静安区的小学和黄浦区的中学一共有多少": 62,
        "离地铁站三五百米的小学": DECLINE,
        "离地铁站三五百米的小学 >> 2": "500 m 内有地铁站",
        "How many primary schools are in Xuhui?": 58,
    }
    assert missed(shanghai, answers) == {}


def test_a_density_follows_the_district_that_the_form_is_given(shanghai):
    workspace = shanghai._workspace
    one, other = (
        query_of(read(World(holdings_of(workspace)), f"{name}的幼儿园密度").reading.intent)
        for name in ("黄浦区", "松江区")
    )
    edited = with_ground(replace(one, select=other.select))
    assert execute(workspace, edited).value == execute(workspace, other).value < execute(workspace, one).value / 5


def test_follow_ups_on_the_demo(demo):
    project, buildings, changes = demo
    new = buildings[buildings.kind == "new_building"]
    red, farmland = new.red_line_m2 > 0, new.basic_farmland_m2 > 0
    answers = {
        "越线面积一共多少": new.overlap_m2.sum(),
        "有多少占了基本农田 >> 那红线呢": red.sum(),
        "越线的 >> 没越线的呢": (new["crosses"] == "").sum(),
        "大于300平米的 >> 那小于150平米的呢": (new.area_m2 < 150).sum(),
        "西北片区有多少": (new.district == "西北片区").sum(),
        "都在开发边界里面吗": (new.outside_boundary_m2 > 0).sum(),
        "占用基本农田的有哪些 >> 占了多少亩": new.basic_farmland_m2.sum(),
        "大于300平米的有几个 >> 哪个片区占用永久基本农田最多": f"东南片区 · {new.basic_farmland_m2.sum():,.0f} m²",
        "和永久基本农田套合一下": farmland.sum(),
        "新修了哪些道路": (changes["type"] == "road").sum(),
        "推填土有哪些": (changes["type"] == "site").sum(),
        "新增住宅有多少": (new.use == "house").sum(),
        "新增建设用地有多少亩": changes.area_m2[changes["type"].isin(["building", "site", "road"])].sum(),
        "How many suspected new buildings are there?": len(new),
        "What was built before 2026?": DECLINE,
        "面积七八百平米的": DECLINE,
        "分给3个组": "第 3 组",
    }
    assert missed(project, {f"{BUILT} >> {text}": answer for text, answer in answers.items()}) == {}


def test_an_answer_leads_with_what_was_asked_and_marks_what_was_carried(demo):
    reply = demo[0].ask("越线面积一共多少", chat=demo[0].ask(BUILT)["chat"])
    assert (
        "越线面积合计。" in reply["answer"].splitlines()[0]
        and "屋顶" in reply["answer"]
        and "_m2" not in reply["answer"]
    )
    assert [(chip["text"], chip["carried"]) for chip in reply["chips"]] == [
        ("新增建筑", True),
        ("位于高新区", True),
        ("近 24 个月", True),
        ("越线面积合计", False),
    ]


def test_a_drawn_area_is_kept_in_its_chat(demo):
    project, buildings, _changes = demo
    workspace, area = (
        project._workspace,
        shapely.box(*buildings.query("district == '西北片区'").to_crs(4326).total_bounds),
    )
    first = run_turn(workspace, start_turn(workspace, "所绘区域内新增了哪些建筑", "drawn", area))
    inside = buildings[buildings.to_crs(4326).representative_point().within(area) & (buildings.kind == "new_building")]
    assert first.value == pytest.approx(len(inside), abs=1)
    assert project.ask("越线的有几个", chat="drawn")["value"] == (inside["crosses"] != "").sum()
    assert project.ask("所绘区域内新增了哪些建筑")["status"] == "question"


def test_a_quarter_by_question_in_one_chat(county, tmp_path):
    project, cases = county
    worst = cases.groupby("district").basic_farmland_m2.sum().idxmax()

    def ask(text):
        return project.ask(text, chat="quarter", out=tmp_path / text)

    assert ask("这批图斑占了多少耕地")["value"] == pytest.approx(cases.farmland_m2.sum(), abs=2)
    assert f"{worst} · " in ask("哪个乡镇占用永久基本农田最多")["answer"].splitlines()[0]
    assert ask("没有审批手续的有哪些")["value"] == (cases.suggestion == "no_approval").sum()
    overdue = ask("超期未整改的")
    assert overdue["value"] == cases.overdue.sum() and "未沿用" in overdue["answer"]
    assert ask("12号图斑什么情况")["answer"].startswith(f"图斑 {cases.number[11]}")
    assert f"东北片区：共 {(cases.district == '东北片区').sum()} 个" in ask("各乡镇核查进度")["answer"]
    notice = Document(ask("出一份本季度通报")["artifacts"][0])
    assert str(len(cases)) in "".join(paragraph.text for paragraph in notice.paragraphs)
    assert len(pd.read_excel(ask("待核查的图斑分给3个组")["artifacts"][0])) == (cases.stage == "to_check").sum()
    assert len(gpd.read_file(ask("把超期的图斑导出成shp")["artifacts"][0])) == cases.overdue.sum()


def test_what_is_not_loaded_is_never_a_zero(demo):
    reply = demo[0].ask("占了多少耕地", chat=demo[0].ask(BUILT)["chat"])
    assert reply["status"] == "question" and "国土调查" in reply["answer"]


def test_a_workspace_remembers_an_explained_word(futian, home):
    asked = futian.ask("福田区有多少大社区")
    assert asked["status"] == "question"
    assert futian.ask("大社区就是人口超过450的小区", chat=asked["chat"])["value"] == 1
    assert Project(home).ask("罗湖区有几个大社区")["value"] == 1


def test_no_word_on_the_ledger_is_lost(ledger):
    project, cases = ledger
    real, unlawful = cases[cases.status != "rejected"], cases[cases.finding == "illegal"]
    rectified, northeast = unlawful[unlawful.stage == "closed"], real[real.district == "东北片区"]
    share = northeast.farmland_m2[northeast.finding == "illegal"].sum() / northeast.farmland_m2.sum()
    answers = {
        "需要确认的有几个": (cases.status == "proposed").sum(),
        "有多少图斑可以销号": DECLINE,
        "已经改完的有几个": len(rectified),
        "有人负责的有几个": (cases.person != "").sum(),
        "还没落实责任人的有几个": (cases.person == "").sum(),
        "各乡镇违法占用耕地比例": f"东北片区\t{share:.1%}",
        "已整改到位多少亩耕地": rectified.farmland_m2.sum(),
        "伪变化占了多少耕地": cases.farmland_m2[cases.status == "rejected"].sum(),
        "这批图斑占了多少耕地": real.farmland_m2.sum(),
        "这批图斑占了多少耕地？": "伪变化不计",
        "JCMJ大于3的图斑": (cases.area_m2 / workspaces.MU > 3).sum(),
    }
    assert missed(project, answers) == {}


def test_all_none_and_only_keep_their_scope(ledger):
    project, cases = ledger
    unlawful, pending = cases[cases.finding == "illegal"], cases[cases.stage != "closed"]
    answers = {
        "违法图斑都销号了吗": (unlawful.stage != "closed").sum(),
        "违法图斑都是张三的吗": (unlawful.person != "张三").sum(),
        "违法图斑都在西北片区吗": (unlawful.district != "西北片区").sum(),
        "每个图斑都有责任人吗": (cases.person == "").sum(),
        "哪些片区还有没销号的图斑": len(pending),
        "西北片区违法图斑占全县违法图斑的比例": (unlawful.district == "西北片区").mean(),
        "违法的和伪变化一共几个": len(unlawful) + (cases.status == "rejected").sum(),
        "一共涉及几个当事人": unlawful.party.nunique(),
        "有多少个村有违法图斑": len(set().union(*unlawful.villages)),
        "面积最大的违法图斑是谁负责的": unlawful.number[unlawful.area_m2.idxmax()],
        "429999010009还有几天到期": cases.days_left[8],
        "超期的图斑有几个 >> 超期率呢": cases.overdue.mean(),
    }
    declined = [
        "哪些片区没有违法图斑",
        "Which townships have no overdue cases?",
        "有几个责任人没有违法图斑",
        "是不是每个片区都有违法图斑",
        "只占了林地的图斑",
        "不全是耕地的图斑",
        "面积最大的五个图斑 >> 有几个违法",
    ]
    assert missed(project, answers | dict.fromkeys(declined, DECLINE)) == {}


def test_a_follow_up_never_counts_on_ground_that_its_run_did_not_see(demo):
    project, built, _every = demo
    counts = built.district.value_counts()
    fewer = {"西南片区新增建筑有几栋 >> 比东南片区少多少": counts["东南片区"] - counts["西南片区"]}
    assert missed(project, fewer) == {}


def test_an_order_changes_nothing_and_a_new_chat_leans_on_nothing(ledger):
    project, cases = ledger
    order = project.ask(f"把{cases.number[0]}销号")
    assert order["status"] == "refused" and "order" in order["guards"]
    assert project.cases().stage.tolist().count("closed") == (cases.stage == "closed").sum()
    project.ask("超期的图斑有哪些")
    assert project.ask("其中水田多少")["status"] == "question"
    asked = project.ask("刚才的结果有多少亩")
    assert asked["status"] == "question"
    assert project.ask("1", chat=asked["chat"])["value"] == pytest.approx(cases.area_m2[cases.overdue].sum(), abs=2)


@pytest.mark.parametrize("name", ["accountability", "yearly_report", "reminder", "stop_order", "watch_list"])
def test_a_paper_is_asked_for_by_its_name(name, ledger, tmp_path):
    reply = ledger[0].ask(f"给东北片区的图斑出一份{papers()[name].words.split('|')[0]}", out=tmp_path)
    assert reply["artifacts"][0].endswith(papers()[name].file.format(quarter=2026)), reply["answer"]


def test_a_follow_up_takes_neither_one_patch_nor_a_yes_or_no_along(demo):
    project, buildings, _changes = demo
    northwest = buildings[buildings.district == "西北片区"]
    answers = {
        "最大的是哪个 >> 没压红线的有多少": (buildings.red_line_m2 == 0).sum(),
        "压红线的有几个 >> 其他的呢": (buildings.red_line_m2 == 0).sum(),
        "西北片区呢 >> 有多少是住宅": (northwest.use == "house").sum(),
        "压线超过100平米的": (buildings.overlap_m2 > 100).sum(),
    }
    assert missed(project, {f"{BUILT} >> {text}": answer for text, answer in answers.items()}) == {}
    chat = project.ask("都在开发边界里面吗", chat=project.ask(BUILT)["chat"])["chat"]
    assert "不是" not in project.ask("大于300平米的有几个", chat=chat)["answer"].splitlines()[0]


@pytest.mark.parametrize("language", ["zh", "en"])
def test_what_is_suggested_or_completed_can_be_answered(language, ledger, shanghai, demo):
    for project in (ledger[0], shanghai, demo[0]):
        with speaking(language):
            world = World(holdings_of(project._workspace))
            suggested = questions(world.holdings)
            assert language == "en" or not any(map(str.isascii, suggested))
            assert suggested and [text for text in suggested if preview(world, Focus(), text).state != "runs"] == []
    with speaking(language):
        world = World(holdings_of(ledger[0]._workspace))
        endings = preview(world, Focus(), "超期的图斑" if language == "zh" else "overdue cases").completions
    assert endings and {ledger[0].ask(kept + added)["status"] for kept, added, _hint in endings} == {"done"}


@pytest.mark.parametrize("batch", [first_batch, second_batch, third_batch, fourth_batch, fifth_batch])
def test_a_batch_of_a_bureaus_requests(batch, data, ledger, shanghai, demo):
    marked = verdicts(batch, data, ledger, shanghai, demo)
    others = [f"{mark}: {text}: {reply['answer'][:90]!r}" for text, (mark, reply) in marked.items() if mark != "right"]
    is_good = len(marked) == 80 and len(others) <= 12 and not any(line.startswith("wrong") for line in others)
    assert is_good, "\n".join(others)


def test_the_order_of_ranks_denials_and_corrections_counts(ledger):
    project, cases = ledger
    unlawful, is_open = cases.finding == "illegal", cases.stage != "closed"
    largest, real = cases.area_m2.rank(ascending=False), cases.status != "rejected"
    answers = {
        "面积前五的图斑里有几个违法": (unlawful & (largest <= 5)).sum(),
        "how many of the ten largest cases are overdue": (cases.overdue & (largest <= 10)).sum(),
        "最大的十个里违法的占多少": unlawful[largest <= 10].mean(),
        "最小的图斑销号了没有": int(not is_open[largest.idxmax()]),
        "面积第二大的在哪个村": cases.number[largest == 2].item(),
        "最早到期的是哪个": cases.number[cases.days_left[is_open].idxmin()],
        "违法的有几个 >> 不是违法，是超期": cases.overdue.sum(),
        "西北片区违法的有几个 >> 不是西北，是东北": (unlawful & (cases.district == "东北片区")).sum(),
        "除了违法的和合法的还有几个": (cases.finding == "").sum(),
        "违法的有多少亩 >> 其中已销号的多少": cases.area_m2[unlawful & ~is_open].sum(),
        "三天内到期的有几个 >> 十天内呢": (is_open & cases.days_left.between(0, 10)).sum(),
        "超期不到三天的有几个": (is_open & cases.days_left.between(-2, -1)).sum(),
        "违法的比合法的多几个": unlawful.sum() - (cases.finding == "legal").sum(),
        "各乡镇销号率 >> 去掉伪变化呢": 1 - is_open[real].mean(),
        "违法图斑涉及几个乡镇": cases.district[unlawful].nunique(),
    }
    assert missed(project, answers) == {}
    unsure = [
        "how many cases are not closed or overdue",
        "每个乡镇面积最大的三个",
        "图斑最多的村占了多少耕地",
        "没核查就销号的有吗",
        "违法的多少亩，合法的多少亩",
        "张三负责的违法图斑和李四负责的超期图斑一共几个",
        "违法的和超期的比例",
        "全是耕地的图斑有几个",
        "红线内的耕地有多少亩",
    ]
    assert [text for text in unsure if project.ask(text)["status"] == "done"] == []
