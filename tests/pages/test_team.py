import re

import httpx
from playwright.sync_api import expect

from app import SECTIONS
from base.i18n import _, speaking
from base.settings import save_settings
from db.accounts import set_account
from tests.browser import go, serving, settled
from tests.returns import verdicts

NAMES = [module.__name__.removeprefix("pages.") for _section, entries in SECTIONS for module, *_rest in entries]


def test_a_cold_deep_link_asks_for_the_login_and_leads_on(analysed, page):
    save_settings(analysed.home, {"login": "true"})
    set_account(analysed, "复核1", "reviewer", "a long password")
    with serving(analysed.home) as url:
        for name in [*NAMES, "review"]:
            page.goto(f"{url}/{name}")
            expect(page.get_by_role("button", name="Log in")).to_be_visible()
        page.get_by_label("Account").fill("复核1")
        page.get_by_label("Password").fill("a long password")
        page.keyboard.press("Enter")
        page.locator(".desk h2").wait_for()
        page.keyboard.press("2")
        expect(page.locator(".desk .status")).to_have_text("Saved")
        assert [(one.by, one.account) for one in verdicts(analysed)] == [("复核1", "复核1")]
        expect(page.get_by_test_id("stTopNavSection").filter(has_text="Data and set-up")).to_have_count(0)

        go(page, "Follow cases", "Field check")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the list").click()
        assert download.value.path().stat().st_size > 0 and httpx.get(download.value.url, timeout=60).status_code == 401
        page.get_by_role("link", name="Log out").click()
        expect(page.get_by_role("button", name="Log in")).to_be_visible()


def next_map(page, last=None):
    """The address of the next picture, once it has loaded. Streamlit drops a picture as soon as the page moves on."""
    loaded = """last => { const map = document.querySelector(".st-key-sheet img");
        return map?.complete && map.naturalWidth > 0 && map.src !== last && map.src }"""
    address = page.wait_for_function(loaded, arg=last).json_value()
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    return address


def check_the_rules(page, name):
    """Hold a page in Chinese to the rules that need no input: its words, its messages and its downloads."""
    page.wait_for_url(re.compile(f"/{name.replace('home', '')}(\\?|$)"))
    page.wait_for_timeout(300)  # the script starts just after the address changes
    settled(page)
    assert page.get_by_test_id("stException").count() == 0 and page.get_by_test_id("stElementContainer").count() > 3
    text = page.get_by_test_id("stMain").inner_text().replace("per file", "")  # the style sheet writes over that
    assert not re.findall("[a-z]{3} [a-z]{2}.*| --[a-z].*|[a-z]Error.*", text), name
    for button in page.get_by_test_id("stDownloadButton").locator("button:visible:enabled").all():
        with page.expect_download() as download:
            button.click()
        saved_as = download.value.suggested_filename
        assert download.value.path().stat().st_size > 0 and not saved_as.isascii(), (name, saved_as)


def test_every_page_opens_from_the_wheel_after_the_demo(tuban, installed, home, page):
    tuban("demo", "--no-serve")
    with serving(home, ("tuban", "--port"), installed) as url:
        assert httpx.get(url, headers={"Host": "elsewhere.invalid"}, timeout=60).status_code == 403
        page.goto(f"{url}/guide?language=zh")
        with speaking("zh"):
            for section, entries in SECTIONS:
                for module, title, *_rest in entries:
                    go(page, _(section), _(title)) if section else page.get_by_role("link", name=_(title)).click()
                    check_the_rules(page, module.__name__.removeprefix("pages."))

        page.get_by_text("EN", exact=True).click()
        go(page, "Study places", "Maps")
        page.get_by_role("button", name="Draw a map of roads, with labels").click()
        page.get_by_role("button", name="v1").wait_for()
        first = next_map(page)
        page.get_by_test_id("stChatInputTextArea").fill("make the roads red")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="v2").wait_for()
        red = next_map(page, first)
        page.get_by_role("button", name="Undo").click()
        expect(page.get_by_role("button", name="Redo")).to_be_enabled()
        assert next_map(page, red) == first
        page.get_by_test_id("stPopoverButton").filter(has_text="Page").click()
        page.get_by_label("Title", exact=True).fill("Streets")
        page.get_by_role("button", name="Apply").locator("visible=true").click()
        expect(page.get_by_role("button", name="v3 ← 1").first).to_be_visible()
        assert next_map(page, first) != red

        go(page, "Study places", "Profiles")
        page.get_by_role("combobox").first.fill("西北")
        page.get_by_role("option", name="西北片区").click()
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Make a profile").click()
        page.get_by_role("button", name="E2", exact=True).first.click()
        expect(page.get_by_text("E2 · Points of interest")).to_be_visible()
        page.goto("about:blank")
