"""The manual's pictures, all of the synthetic sample town: `python -m benchmarks.pictures`"""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from base.i18n import _, speaking
from db.workspace import Workspace
from tests.browser import ROOT, browsing, serving, settled, sit_down
from tuban import Project
from tuban.demo import FLAGSHIP, load_demo

GALLERY = {
    "single": "Draw a map of roads, buildings and bus stops, with a graticule, and label the roads",
    "categorical": "画一张道路和兴趣点的地图，兴趣点按类型着色，标题为示例小镇兴趣点分类图",
    "graduated": "Map the population with 4 classes, titled Residents in each cell",
    "proportional": "Draw a proportional symbol map of population, and add roads",
    "heat": "Draw a heat map of restaurants, and add roads",
    "patches": "画一张图斑分布图，按类型着色，叠加生态保护红线，加上位置示意图",
    "generalised": "Generalise roads to 1:40,000",
}
IN_THE_GUIDE = ["home", "analysis", "upload", "review", "field", "ledger"]
PAGES = {"en-GB": [*IN_THE_GUIDE, "profiles", "checkup", "maps"], "zh-CN": IN_THE_GUIDE}


def keep(picture, name):
    image = Image.open(picture).convert("RGB")
    image.thumbnail((1366, 1000), Image.LANCZOS)
    image.save(ROOT / "docs" / "images" / f"{name}.webp", quality=78)


def photograph(page, url, name):
    page.goto(f"{url}/{name.replace('home', '')}")
    if name == "review":
        sit_down(page, "demo")
    if name == "checkup":
        page.get_by_role("button", name="Make the check-up").click()
    page.get_by_test_id("stTopNavSection").first.wait_for()
    settled(page)
    page.wait_for_timeout(5000)  # for the map's tiles
    return io.BytesIO(page.screenshot())


if __name__ == "__main__":
    (ROOT / "docs" / "images").mkdir(exist_ok=True)
    with TemporaryDirectory() as folder, speaking("en"):
        load_demo(Workspace(home := Path(folder)))
        project = Project(home)
        project.ask("What changed?")
        for name, sentence in GALLERY.items():
            reply = project.ask(sentence)
            assert reply["status"] == "done", reply["answer"]
            keep(reply["artifacts"][0], f"map-{name}")
        chat = project.ask(GALLERY["single"])["chat"]
        for sentence in ("make the primary roads red and thicker", "change the title to Streets of the sample town"):
            project.ask(sentence, chat=chat)
        project.ask("Profile the Northwest")
        with serving(home) as url:
            for locale, names in PAGES.items():
                with speaking(locale[:2]):
                    project.ask(_(FLAGSHIP))
                with browsing(locale) as page:
                    for name in names:
                        keep(photograph(page, url, name), name if locale == "en-GB" else f"{name}-zh")
