import datetime as dt
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely

from review import queue as queues
from review.audit import audit, estimate
from review.queue import Filters, claim, progress, queue
from review.verdicts import NewVerdict, record


def test_the_queue_holds_every_doubt_and_crossing_and_samples_the_rest(analysed, run, patches):
    items, every = queue(analysed, run), patches()
    queued = {patch.id for _item, patch in items if patch}
    assert set(every.index[(every.confidence < 0.8) | (every["crosses"] != "")]) <= queued
    assert {item.reason for item, _patch in items} >= {"crosses", "audit", "cell"}
    assert items[0][1].crossings


def test_filters(analysed, run):
    found = [patch for _item, patch in queue(analysed, run, Filters(district="西北片区", min_area_m2=150))]
    assert found and all(patch.district == "西北片区" and patch.area_m2 >= 150 for patch in found)


def test_reviewers_at_once_get_different_items_until_claims_expire(analysed, run, monkeypatch):
    with ThreadPoolExecutor(8) as pool:
        held = list(pool.map(lambda who: [item.id for item in claim(analysed, run, who, 3, Filters())], "abcdefgh"))
    assert len({id for ids in held for id in ids}) == 24
    later = queues.now() + dt.timedelta(minutes=11)
    monkeypatch.setattr(queues, "now", lambda: later)
    assert claim(analysed, run, "z", 1, Filters())[0].id == queue(analysed, run)[0][0].id


def test_a_finished_queue_gives_the_audit_its_estimates(analysed, run, plot):
    assert audit(analysed, run).precision is None
    record(analysed, run, "a", [NewVerdict("confirmed", outline=plot(700, 300, 20, 10))])
    said = [
        NewVerdict("rejected" if patch.origin == "near_miss" else "confirmed", patch.id)
        if patch
        else NewVerdict("no_change", outline=shapely.from_wkb(item.wkb))
        for item, patch in queue(analysed, run)
    ]
    record(analysed, run, "a", said)
    result, (done, total) = audit(analysed, run), progress(analysed, run)
    assert done == total
    assert 0.85 < result.precision.low < result.precision.value == 1
    assert result.missed_m2.low <= 200.2 and result.missed_m2.high >= 199.8
    assert result.total_m2.low < result.total_m2.value <= result.total_m2.high


@pytest.mark.parametrize("precision", [0.6, 0.9])
def test_the_precision_interval_covers_the_truth(precision):
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        real, areas = rng.random(800) < precision, rng.lognormal(5, 0.6, 800)
        said = estimate(real[:40], areas[:40], areas, np.zeros(0), 100).precision
        covered.append(said.low <= real.mean() <= said.high)
    assert 0.9 <= np.mean(covered) < 1
