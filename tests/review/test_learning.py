import datetime as dt
import json

import numpy as np
import pytest

from models.training.folders import read_pairs
from review import schedule
from review.promotion import LabelledPlace, decision, lacking
from review.verdicts import NewVerdict, record

NO_PATCHES = np.zeros(0), np.zeros(0, bool)


def spread(changed_m2):
    return [LabelledPlace("", 1000j * n, n % 2 == 0, area, 20_000) for n, area in enumerate(changed_m2)]


def test_labels_ignore_what_nobody_looked_at(analysed, run, plot, tuban, tmp_path):
    said = [
        NewVerdict("confirmed", outline=plot(700, 300, 20, 10)),
        NewVerdict("no_change", outline=plot(690, 290, 50, 50)),
    ]
    record(analysed, run, "reviewer one", said)
    assert tuban("export", "labels", "--out", tmp_path / "labels")["count"] == 1
    label = read_pairs(tmp_path / "labels", 1)[0].label
    assert [(label == value).sum() * 0.4**2 for value in (255, 0)] == pytest.approx([200, 2300], rel=0.02)
    manifest, coco = (json.loads((tmp_path / "labels" / f"{name}.json").read_bytes()) for name in ("manifest", "coco"))
    assert {verdict["reviewer"] for verdict in manifest["chips"][0]["verdicts"]} == {"reviewer one"}
    assert coco["annotations"][0]["bbox"][2:] == [20 / 0.4, 10 / 0.4]
    assert tuban("train", tmp_path / "labels", "--steps", 1)["model"]


def test_with_too_little_evidence_the_model_stays_and_says_what_to_review(analysed, run, first, tuban):
    record(analysed, run, "a", [NewVerdict("confirmed", first)])
    result = tuban("finetune")
    assert not result["promoted"] and "more parts of the area" in result["reason"]


def test_what_a_round_needs():
    assert lacking(spread([500] * 8), *NO_PATCHES) is None
    assert "one place" in lacking(spread([50_000] + [500] * 7), *NO_PATCHES)["text"]
    confidence = np.linspace(0, 1, 20)
    assert "run against the model" in lacking(spread([500] * 8), confidence, confidence < 0.5)["text"]


@pytest.mark.parametrize(
    "candidate, promoted",
    [([[80, 10, 20]] * 6, True), ([[40, 10, 60]] * 6, False), ([[100, 0, 0]] * 2 + [[35, 10, 65]] * 4, False)],
    ids=["better everywhere", "worse", "better by luck"],
)
def test_only_a_surely_better_candidate_is_promoted(candidate, promoted):
    assert decision(np.array([[50, 10, 50]] * 6), np.array(candidate), spread([2000] * 6))[0] == promoted


@pytest.mark.parametrize("changed_m2, promoted", [(200, True), (5000, False)])
def test_a_gain_counts_only_well_above_flagging_everything(changed_m2, promoted):
    active, candidate = np.array([[10, 90, 90]] * 6), np.array([[40, 60, 60]] * 6)
    assert decision(active, candidate, spread([changed_m2] * 6))[0] == promoted


def test_a_round_is_due_after_a_quarter_with_enough_verdicts(analysed, run, first, monkeypatch):
    analysed.settings.finetune_min_verdicts = 2
    record(analysed, run, "a", [NewVerdict("confirmed", first)] * 2)
    assert schedule.due_tasks(analysed) == []
    later = schedule.now() + dt.timedelta(days=92)
    monkeypatch.setattr(schedule, "now", lambda: later)
    assert schedule.due_tasks(analysed) == ["building"]
    analysed.settings.finetune_min_verdicts = 3
    assert schedule.due_tasks(analysed) == []
