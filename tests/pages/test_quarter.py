import io
import zipfile

import docx
import openpyxl
from PIL import Image
from playwright.sync_api import expect

from core.sample.county import county_layers
from tests.browser import choose, go, serving, settled
from tuban import Project


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name).click()
    return io.BytesIO(download.value.path().read_bytes())


def click_on_map(page, name):
    frame = page.locator("iframe[title*=st_folium]").first
    expect(frame.content_frame.get_by_text("待核查")).to_be_visible()
    settled(page)
    script = """async (body, name) => {
        // The map fits itself anew when its frame gets its final size, which moves the dots.
        const box = window.map.getContainer();
        do await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
        while (!window.map.getSize().equals([box.clientWidth, box.clientHeight]));
        const dot = Object.values(window.map._layers).find(layer => layer.options.name === name);
        return window.map.latLngToContainerPoint(dot.getLatLng());
    }"""
    frame.hover()
    frame.click(position=frame.content_frame.locator("body").evaluate(script, name))


def test_a_quarter_from_upload_to_a_closed_case(page, home, town, tmp_path):
    files = [town / "districts.geojson"]
    for (name, _role), frame in county_layers().items():
        files.append(tmp_path / f"{name}.gpkg")
        frame.rename(columns={"JCBH": "省编号"}).to_file(files[-1])
    with serving(home) as url:
        page.goto(f"{url}/upload")
        page.get_by_text("中文").click()
        expect(page.get_by_text("添加影像和图层")).to_be_visible()
        page.locator("input[type=file]").set_input_files(files)
        expect(page.get_by_test_id("stImage")).to_have_count(6)
        settled(page)
        choose(page, "图斑编号", "省编号")
        settled(page)
        page.get_by_role("button", name="加入目录").click()
        expect(page.get_by_role("link", name="打开台账")).to_be_visible()

        go(page, "核查处置", "下发图斑")
        page.get_by_placeholder("您的姓名").fill("经办人")
        expect(page.get_by_role("heading", name="990101260001")).to_be_visible()
        settled(page)
        page.get_by_role("button", name="确认").dblclick(delay=150)
        expect(page.get_by_role("heading", name="990101260002")).to_be_visible()
        settled(page)
        assert (Project(home).cases().status == "confirmed").sum() == 1

        page.get_by_role("link", name="首页").click()
        page.get_by_role("button", name="查看").first.click()
        expect(page.get_by_role("heading", name="案件 2 个")).to_be_visible()
        with zipfile.ZipFile(downloaded(page, "分乡镇台账")) as archive:
            sheet = (book := openpyxl.load_workbook(io.BytesIO(archive.read("西北片区.xlsx")))).active
        for cell in sheet[3]:
            if cell.value in (filled := {"判定结果": "违法", "办理阶段": "整改中"}):
                sheet.cell(4, cell.column).value = filled[cell.value]
        book.save(tmp_path / "西北片区.xlsx")
        Image.new("RGB", (40, 30), "green").save(tmp_path / "990101260003_现场.jpg")
        page.get_by_text("收回台账").click()
        expect(page.get_by_role("heading", name="交回材料")).to_be_visible()
        page.locator("input[type=file]").set_input_files(
            [tmp_path / "西北片区.xlsx", tmp_path / "990101260003_现场.jpg"]
        )
        expect(page.get_by_text("新内容 3 项")).to_be_visible()
        page.get_by_role("button", name="应用这些改动").click()
        expect(page.get_by_role("button", name="撤销")).to_be_visible()

        page.get_by_role("link", name="首页").click()
        page.get_by_role("button", name="查看").first.click()
        expect(page.get_by_role("heading", name="案件 2 个")).to_be_visible()
        settled(page)
        page.get_by_test_id("stDataFrame").click(position={"x": 100, "y": 50})
        expect(page.get_by_text("图斑 990101260003：整改中")).to_be_visible()
        page.locator(".st-key-panel").get_by_text("照片", exact=True).click()
        page.get_by_role("button", name="移除这张照片").click()
        expect(page.get_by_text("已移除照片。")).to_be_visible()
        assert Project(home).cases().photos.sum() == 0
        settled(page)
        page.get_by_role("button", name="撤销").click()
        expect(page.get_by_role("button", name="移除这张照片")).to_be_visible()
        page.get_by_text("填报").click()
        expect(page.get_by_role("button", name="保存")).to_be_visible()
        choose(page, "办理阶段", "已销号")
        page.get_by_role("button", name="保存").click()
        expect(page.get_by_text("超期 1 个")).to_be_visible()

        go(page, "核查处置", "报表与通报")
        choose(page, "时段", "2026年第三季度")
        expect(page.get_by_text("2026年第三季度 · 案件 4 个")).to_be_visible()
        with page.expect_download() as download:
            page.locator(".st-key-paper button").click()
        assert "已销号1个" in "".join(one.text for one in docx.Document(str(download.value.path())).paragraphs)
        page.get_by_role("button", name="上报存档").last.click()
        page.get_by_role("button", name="按当前内容存档").click()
        expect(page.get_by_text("已保存到")).to_be_visible()

        go(page, "核查处置", "台账")
        expect(page.get_by_role("heading", name="案件 4 个")).to_be_visible()
        click_on_map(page, "990101260002")
        expect(page.get_by_role("heading", name="990101260002")).to_be_visible()
        page.goto("about:blank")  # or its pictures may still be loading as the server stops
    case = Project(home).cases().set_index("number").loc["990101260003"]
    assert (case.stage, case.finding, case.suggestion, case.photos) == ("closed", "illegal", "expired", 1)
