import datetime as dt

from playwright.sync_api import expect

from tests.browser import go, serving
from tuban import Project


def test_a_document_is_replaced_a_profile_opened_and_a_checkup_made(futian, home, page, tmp_path):
    for name, years in (("办法.txt", "二"), ("new.txt", "四")):
        (tmp_path / name).write_text(f"第一条 临时用地期限不超过{years}年。", "utf-8")
    futian.add_document(tmp_path / "办法.txt")
    Project(home).ask("Profile 福田区", chat=(chat := "c"))
    Project(home).ask("Profile 罗湖区", chat=chat)
    with serving(home) as url:
        page.goto(f"{url}/library")
        page.get_by_test_id("stPopoverButton").filter(has_text="Replace").click()
        page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(tmp_path / "new.txt")
        page.get_by_role("button", name="Replace it with this file").click()
        expect(page.get_by_role("button", name="Replace it with this file")).to_have_count(0)
        page.get_by_label("Search the documents").fill("临时用地能用多久")
        page.keyboard.press("Enter")
        expect(page.get_by_text("不超过四年。” (办法, 第一条)")).to_be_visible()

        for place, name in ((0, "福田区"), (1, "罗湖区"), (0, "福田区")):
            go(page, "Find change", "Analysis")
            page.get_by_role("button", name="Open the profile").nth(place).click()
            expect(page.get_by_text(f"Population · {name}")).to_be_visible()

        go(page, "Study places", "City check-up")
        page.get_by_role("button", name="Make the check-up").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="Excel").click()
        assert download.value.suggested_filename == f"City_check-up_{dt.date.today()}.xlsx"
        page.goto("about:blank")
