from playwright.sync_api import expect

from benchmarks.new_city import halves, load_sites, write_pairs
from benchmarks.review_loop import label_everything
from core.detection.registry import active_version, load_model
from db.workspace import Workspace
from review.learning.candidate import trial_of
from tests.browser import serving


def test_a_round_in_a_new_city_is_promoted_used_and_rolled_back(data, page, tuban, home, tmp_path):
    workspace, (reviewed, scored) = Workspace(home), halves("szada")
    label_everything(workspace, load_sites(workspace, reviewed, 1.5, 0))
    scoring = "evaluate", write_pairs(scored, tmp_path / "scored"), "--task", "all", "--pixel-size", 1.5
    first = tuban(*scoring)
    with serving(home) as url:
        page.goto(f"{url}/models")
        expect(page.get_by_role("heading", name="tuban-1")).to_be_visible()
        page.get_by_role("button", name="Fine-tune on the verdicts").click()
        expect(page.get_by_text("The active model is tuban-v2")).to_be_visible(timeout=900_000)
        expect(page.get_by_role("heading", name="tuban-v2")).to_be_visible()
        expect(page.get_by_text("Precision and recall on held-out ground")).to_be_visible()
        assert tuban(*scoring)["f1"] > first["f1"] + 0.05
        assert tuban("detect", "0-2000", "0-2005")["model"] == "tuban-v2"
        active = load_model(workspace, active_version(workspace, "building"))
        assert trial_of(active).fingerprint != active.fingerprint  # the next round is held against unseen ground
        page.get_by_role("button", name="Make active").click()
        expect(page.get_by_role("dialog")).to_contain_text("New runs will use tuban-1")
        assert active_version(workspace, "all").name == "tuban-v2"
        page.get_by_role("button", name="Use tuban-1").click()
        expect(page.get_by_role("heading", name="tuban-1")).to_be_visible()
    assert active_version(workspace, "all").name == "tuban-1"
    assert tuban(*scoring)["f1"] == first["f1"]
