"""The rules that hold on every page. The tests share one server, and each leaves the workspace fit for the others."""

import re
import shutil

import geopandas as gpd
import pytest
import shapely
from playwright.sync_api import expect

from base.i18n import CHINESE_CATALOGUE, speaking
from core.detection.plan import Request
from core.detection.presets import preset
from core.patches.store import STANDING, read_patches
from core.profile.wording import read_profile
from core.query.language import Features, Query
from core.query.saved import save_query
from core.toolkits.running import tools
from db.tables import Document, Layer, Profile, Run, SavedQuery, Scene
from db.workspace import Workspace
from pages.widgets.map import drawn_area
from pages.widgets.messages import worded
from pages.widgets.tool_form import LABELS
from review.record.verdicts import NewVerdict, record
from review.runs import make_run
from tests.browser import choose, go, serving, settled, sit_down
from tests.returns import verdicts
from tuban import Project


@pytest.fixture(scope="module")
def office(analysed_home, tmp_path_factory):
    """The town, with its main run and a second one that has other settings."""
    workspace = Workspace(shutil.copytree(analysed_home, tmp_path_factory.mktemp("rules") / "home"))
    make_run(workspace, Request(*workspace.rows(Scene), preset=preset("survey")))
    yield workspace
    workspace.engine.dispose()


@pytest.fixture(scope="module")
def url(office):
    with serving(office.home) as url:
        yield url


def visit(page, address):
    page.goto(address)
    page.get_by_test_id("stTopNavSection").first.wait_for()
    settled(page)


def press(page, name):
    settled(page)
    page.get_by_role("button", name=name, exact=True).locator("visible=true").last.click()


def popover(page, name):
    settled(page)
    page.get_by_test_id("stPopoverButton").filter(has_text=name).click()


def toast(page, text):
    return page.get_by_test_id("stToast").filter(has_text=text)


def agree(page, name, outcome):
    """Answer the question about that thing with a double click."""
    dialog = page.get_by_role("dialog").filter(has_text="Please confirm")
    expect(dialog).to_contain_text(name)
    settled(page)
    dialog.get_by_role("button", name="Yes").dblclick()
    expect(toast(page, outcome).filter(has_text=name).first).to_be_visible()
    expect(dialog).to_have_count(0)
    settled(page)


def choose_run(page, id):
    page.get_by_role("combobox", name="Run").click()
    page.get_by_role("option", name=f"#{id} ·").click()
    expect_run(page, id)


def expect_run(page, id):
    expect(page.get_by_role("combobox", name=re.compile("Run|分析"))).to_have_value(re.compile(f"^#{id} "))
    settled(page)


def test_removing_or_overwriting_asks_once_and_says_what_went(office, url, page, tmp_path):
    extra = make_run(office, Request(*office.rows(Scene), preset=preset("small"))).run
    others = [run.id for run in office.rows(Run) if run.id != extra.id]
    # What the map still asks of a run as that is removed would be refused, and logged as an error.
    page.route(re.compile(r"/ui/tile\?"), lambda route: route.fulfill(status=204))
    page.route(re.compile(r"/ui/patches\?"), lambda route: route.fulfill(json={"features": []}))
    visit(page, f"{url}/analysis")
    choose_run(page, extra.id)
    press(page, "Remove the run")
    agree(page, f"#{extra.id} ·", "Removed")
    assert [run.id for run in office.rows(Run)] == others

    (tmp_path / "办法.txt").write_text("第一条 临时用地期限不超过二年。", "utf-8")
    Project(office.home).add_document(tmp_path / "办法.txt")
    go(page, "Data and set-up", "Library")
    press(page, "Remove")
    press(page, "No, keep it")
    expect(page.get_by_text("Please confirm")).to_have_count(0)
    assert office.count(Document) == 1
    press(page, "Remove")
    agree(page, "办法", "Removed")
    assert office.count(Document) == 0

    kept = save_query(office, "monthly", Query(Features())).query
    go(page, "Study places", "Queries")
    page.get_by_role("button", name="Open and run").wait_for()
    popover(page, "Save")
    page.get_by_label("Name", exact=True).fill("monthly")
    press(page, "Save the query")
    expect(page.get_by_text("monthly exists already")).to_be_visible()
    assert office.rows(SavedQuery)[0].query == kept
    agree(page, "monthly", "Replaced")
    assert office.rows(SavedQuery)[0].query != kept
    popover(page, "Rename")
    page.get_by_label("New name").fill("weekly")
    press(page, "Rename the query")
    expect(page.get_by_role("combobox", name="Saved queries")).to_have_value("weekly")
    press(page, "Remove")
    agree(page, "weekly", "Removed")
    assert office.count(SavedQuery) == 0


def test_a_form_is_checked_and_no_stored_setting_stops_its_page(office, url, page, request):
    stored = office.home / "settings.env"
    request.addfinalizer(lambda: stored.unlink(missing_ok=True))
    visit(page, f"{url}/settings")
    page.get_by_text("Local model", exact=True).click()
    page.get_by_label("Server's address").fill("http：／／localhost：eleven")
    press(page, "Save and test the connection")
    expect(page.get_by_text("Nothing was saved. Fill in: Local model.")).to_be_visible()
    page.get_by_role("textbox", name="Local model").fill("qwen2。5：7b")
    press(page, "Save and test the connection")
    expect(page.get_by_text("is no server's address")).to_be_visible()
    assert office.settings.mode == "built-in"

    stored.write_text("TUBAN_LLM_MODEL=qwen2。5：7b\nTUBAN_LLM_BASE_URL=localhost：11434\nTUBAN_CASE_DAYS=0\n", "utf-8")
    page.reload()
    expect(page.get_by_text("it must be at least 1")).to_be_visible()
    press(page, "Put this setting back to its default")
    expect(page.get_by_label("Server's address")).to_have_value("http://localhost:11434/v1")
    expect(page.get_by_role("textbox", name="Local model")).to_have_value("qwen2.5:7b")


def test_what_is_on_screen_survives_a_reload(office, url, page):
    run = office.get(Run, 1)
    record(office, run, "a", [NewVerdict("confirmed", int(read_patches(office, run, STANDING).id.iloc[0]))])
    visit(page, f"{url}/field")
    other = 1 if page.get_by_role("combobox", name="Run").input_value().startswith("#2") else 2
    choose_run(page, other)
    choose(page, "Teams", "3")
    expect(page.get_by_role("button", name="Download", exact=False).nth(2)).to_be_visible()
    settled(page)
    page.reload()
    expect_run(page, other)
    expect(page.get_by_role("combobox", name="Teams")).to_have_value("3")

    go(page, "Follow cases", "Ledger")
    page.get_by_placeholder("Your name").fill("经办人")
    page.get_by_placeholder("Number, village or person").fill("no such case")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Cases: 0")).to_be_visible()
    settled(page)
    page.reload()
    expect(page.get_by_role("heading", name="Cases: 0")).to_be_visible()
    expect(page.get_by_placeholder("Your name")).to_have_value("经办人")
    assert "经办人" not in page.url

    go(page, "Find change", "Review")
    sit_down(page, "经办人")
    choose(page, "Time", "I have 30 minutes")
    expect(page.locator(".desk footer")).to_contain_text("min left")
    page.locator(".desk h2").wait_for()
    before = len(verdicts(office))
    page.keyboard.press("2")
    expect(page.locator(".desk .status")).to_have_text("Saved")
    assert len(verdicts(office)) == before + 1

    page.get_by_text("中文").click()
    page.get_by_test_id("stTopNavSection").filter(has_text="核查处置").wait_for()
    settled(page)
    page.reload()
    expect(page.get_by_test_id("stTopNavSection").filter(has_text="核查处置")).to_be_visible()
    expect_run(page, other)
    page.locator(".desk h2").wait_for()
    expect(page.get_by_role("combobox", name="时间")).to_have_value(re.compile("30"))


def test_a_drawn_area_stays_with_its_answer_and_its_brief_opens(office, url, page):
    visit(page, f"{url}/analysis")
    frame = page.frame_locator("iframe[title='streamlit_folium.st_folium']")
    frame.locator(".leaflet-draw-draw-rectangle").click()
    box = frame.locator(".leaflet-container").bounding_box()
    page.mouse.move(box["x"] + 0.35 * box["width"], box["y"] + 0.2 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.6 * box["width"], box["y"] + 0.6 * box["height"], steps=4)
    page.mouse.up()
    page.get_by_placeholder("Ask about the area that you drew").fill("What was built here?")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Open the brief").wait_for()
    settled(page)
    expect(frame.get_by_text("The drawn area")).to_be_visible()
    press(page, "Open the brief")
    title = page.frame_locator(".st-key-brief iframe").locator("h1")
    expect(title).to_be_visible()
    shown = title.inner_text(), page.get_by_role("combobox", name="Subject").input_value()
    settled(page)
    page.reload()
    expect(title).to_have_text(shown[0])
    expect(page.get_by_role("combobox", name="Subject")).to_have_value(shown[1])
    with page.expect_download() as download:
        page.get_by_role("button", name="HTML").click()
    assert re.fullmatch(r"Brief_The_drawn_area_.*\.html", download.value.suggested_filename)


def test_a_drawing_that_crosses_itself_keeps_both_halves():
    assert drawn_area([shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])]).area == 2
    assert drawn_area([]) is None


def test_a_download_arrives_or_says_why_not(office, url, page):
    visit(page, f"{url}/layers")
    page.get_by_text("Tools", exact=True).click()
    page.get_by_role("combobox", name="Tool").fill("Reproject")
    page.get_by_role("option", name="Transform · Reproject", exact=True).click()
    page.get_by_label("File name").wait_for()
    press(page, "Run the tool")
    expect(page.get_by_text("CRS: it must be given")).to_be_visible()
    page.get_by_role("textbox", name="CRS").fill("EPSG：4547")
    page.keyboard.press("Enter")
    press(page, "Run the tool")
    button = page.get_by_role("button", name="reprojected.gpkg")
    button.wait_for()
    settled(page)
    with page.expect_download() as download:
        button.click()
    assert download.value.path().read_bytes() == (made := office.home / "exports" / "reprojected.gpkg").read_bytes()

    made.unlink()
    button.click()
    expect(toast(page, "reprojected.gpkg was not downloaded. A file could not be read")).to_be_visible()


def test_one_file_holds_up_no_other_and_messages_name_the_pages_controls(office, url, page, tmp_path):
    site = shapely.from_wkb(office.rows(Scene)[0].wkb).centroid
    for name in ("wells", "clinics_gcj02"):
        gpd.GeoDataFrame({"name": ["a"]}, geometry=[site], crs=4326).to_file(tmp_path / f"{name}.geojson")
    visit(page, f"{url}/upload")
    page.locator("input[type=file]").set_input_files(sorted(tmp_path.glob("*.geojson")))
    expect(page.get_by_text("Give “Offset” gcj02")).to_be_visible()
    expect(page.get_by_text("Added")).to_have_count(0)
    press(page, "Add to the catalogue")
    expect(page.get_by_text("Added: wells.")).to_be_visible()
    page.get_by_text("No offset (WGS 84)").click()
    expect(page.get_by_text("Give “Offset” gcj02")).to_have_count(0)
    press(page, "Add to the catalogue")
    expect(page.get_by_text("Added: wells, clinics_gcj02.")).to_be_visible()
    assert office.count(Layer, Layer.name == "wells") == 1


def test_no_message_of_a_page_names_an_option():
    only_commands = "--run|--what|--save|--port|--init"
    for text in re.findall(r'^msg(?:id|str) "(.*--[a-z].*)"$', CHINESE_CATALOGUE.read_text("utf-8"), re.M):
        assert re.search(only_commands, text) or "--" not in worded(text), text


def test_in_chinese_streamlits_own_words_and_the_guide_are_chinese(url, page):
    assert {name for tool in tools().values() for name in tool.hints} <= set(LABELS)
    lost = page.context.browser.new_page()  # apart, since Streamlit logs a missing page as an error
    lost.goto(f"{url}/nowhere?language=zh")
    expect(lost.get_by_role("dialog")).to_contain_text("页面不存在")
    assert not re.search("[a-z]{3}", lost.get_by_role("dialog").inner_text())
    lost.close()
    visit(page, f"{url}/checkup?language=zh")
    page.get_by_role("combobox").first.click()
    expect(page.get_by_role("option").first).to_have_text("高新区")  # and not “Select all”

    visit(page, f"{url}/guide?language=zh")
    guide = page.frame_locator(".st-key-brief iframe")
    expect(guide.get_by_role("heading", name="销号")).to_be_attached()
    assert guide.locator("body").evaluate(
        "async () => (await Promise.all([...document.images].map(image => image.decode()))).length > 3"
    )


def test_a_stored_profile_follows_the_readers_language_and_sets_districts_side_by_side(office, url, page):
    assert Project(office.home).ask("Profile 西北片区 and 东南片区")["status"] == "done"
    profile = office.rows(Profile)[-1]
    with speaking("zh"):
        report, units = read_profile(office, profile)
    texts = [*(unit.content for unit in units), *(claim.text for claim in report.recommendations), report.stopped]
    assert units and [text for text in texts if re.search("[a-z]{3} [a-z]{2}", text)] == []

    visit(page, f"{url}/profiles?language=zh")
    first, second = (page.get_by_text(f"人口 · {name}").bounding_box() for name in report.places)
    assert first["y"] == second["y"] and first["x"] < second["x"]
    assert not re.search("[a-z]{3} [a-z]{2}", page.locator(".st-key-findings").inner_text())
