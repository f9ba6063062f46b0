"""What reviewing buys in a new city: `python -m benchmarks.review_loop [ordered|random|wrong|one-place] [SEED...]`

A simulated reviewer works on szada scenes 3 to 7. After each round the active model is scored on scenes 1 and 2.
"""

import sys
import time
from itertools import chain, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import shapely

from base.i18n import say
from benchmarks.new_city import PIXEL_M, judge_cell, judge_patch, load_sites
from core.change.detectors import Steps, choose_model
from core.change.evaluate import evaluate
from core.change.plan import request_of
from core.change.store import read_patches
from db.records import Preset
from db.workspace import Workspace
from models.training.folders import matched_files
from review.cells import cells
from review.finetune import finetune
from review.queue import queue
from review.runs import make_run
from review.upkeep import queue_more
from tests.rasters import DATA

SCORED, ROUNDS, ACTIONS = (1, 2), 3, 100


def work(workspace, sites, mode, rng):
    """(site, patch id or None, cell or None) in the order in which the reviewer meets them."""
    if mode == "ordered":
        queues = [[(site, item) for item, _patch in queue(workspace, site.run)] for site in sites]
        in_turn = filter(None, chain.from_iterable(zip_longest(*queues)))  # each scene is a run, with its own queue
        return [(site, item.patch_id, shapely.from_wkb(item.wkb)) for site, item in in_turn]
    everything = [
        (site, id, None) for site in sites for id in read_patches(workspace, site.run).query("origin != 'reviewer'").id
    ]
    everything += [(site, None, cell) for site in sites for cell in cells(workspace, site.run).geometry]
    if mode == "one-place":  # the cells around the largest change, and elsewhere only cells that hold none
        spot = max((shape for site in sites for shape in site.truth), key=shapely.area).centroid.buffer(0.0012)
        return [
            (s, id, cell)
            for s, id, cell in everything
            if cell and (cell.intersects(spot) or not shapely.intersects(s.truth, cell).any())
        ]
    return [everything[index] for index in rng.permutation(len(everything))]


def sitting(workspace, sites, mode, rng, checked):
    spent = 0
    for site, id, cell in work(workspace, sites, mode, rng):
        if id:
            spent += judge_patch(workspace, site, id)
        elif cell not in checked:
            spent += judge_cell(workspace, site, cell, ACTIONS - spent)
            checked.add(cell)
        if spent >= ACTIONS:
            break
    return spent


def simulate(folder, mode, seed):
    for files in (matched_files(DATA / "szada")[number - 1] for number in SCORED):
        for path in files:
            (folder / "scored" / path.parent.name).mkdir(parents=True, exist_ok=True)
            (folder / "scored" / path.parent.name / path.name).write_bytes(path.read_bytes())
    workspace, rng, checked, actions = Workspace(folder / "home"), np.random.default_rng(seed), set(), 0

    def f1(name=None):
        model = choose_model(workspace, "land", name, PIXEL_M)[0]
        return evaluate(workspace, [(folder / "scored", PIXEL_M)], model, Steps())["f1"]

    sites = load_sites(workspace, [number for number in range(1, 8) if number not in SCORED], seed)
    if mode == "wrong":  # this reviewer judges by a truth that lies 150 m from the real one
        for site in sites:
            site.truth = shapely.transform(site.truth, lambda xy: xy + [0.002, 0])
    print(f"{mode}, seed {seed}, 0 actions: F1 {f1():.3f}", flush=True)
    for _round in range(ROUNDS if mode in ("ordered", "random") else 1):
        actions += sitting(workspace, sites, mode, rng, checked)
        started = time.perf_counter()
        result = finetune(workspace, "land")
        seconds, candidate = time.perf_counter() - started, result.candidate and f1(result.candidate.name)
        print(
            f"{mode}, seed {seed}, {actions} actions: F1 {f1():.3f} (candidate {candidate}), {seconds:.0f} s. {say(result.reason)}",
            flush=True,
        )
        for site in sites:
            if result.promoted:
                site.run = make_run(workspace, request_of(workspace, site.run, Preset(), None)).run
            elif len(queue(workspace, site.run)) < ACTIONS / len(sites):  # as the page offers when a queue runs out
                queue_more(workspace, site.run)


if __name__ == "__main__":
    for mode in sys.argv[1:2] or ["ordered", "random", "wrong", "one-place"]:
        for seed in map(int, sys.argv[2:] or "012"):
            with TemporaryDirectory() as temporary:
                simulate(Path(temporary), mode, seed)
