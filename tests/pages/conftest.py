import pytest
from playwright.sync_api import expect

from tests.browser import CHROMIUM, browsing

expect.set_options(timeout=120_000)


@pytest.fixture
def page():
    if not CHROMIUM:
        pytest.skip("no Chromium on PATH or in TUBAN_TEST_CHROMIUM")
    with browsing() as page:
        yield page
