"""The starter models on the public data: `python -m benchmarks.accuracy [scores|steps|naip|deliveries]...`"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import shapely

from core.change.detectors import Steps, choose_model
from core.change.evaluate import evaluate
from core.change.evaluate_cover import evaluate_cover
from core.change.run import find_run, pair_of
from db.workspace import Workspace
from tests.deliveries import DELIVERIES, seen_ground
from tests.rasters import DATA, Raster, agreement
from tuban import Project

UNSEEN_COVER_SCENES = ("2", "6")


def scored(folder, data, task, pixel_m, steps):
    workspace = Workspace(folder / "home")
    figures = evaluate(workspace, [(DATA / data, pixel_m)], choose_model(workspace, task, None, pixel_m)[0], steps)
    return {name: value for name, value in figures.items() if name != "reliability"}


def scores(folder):
    print("levir/check", scored(folder, "levir/check", "building", 0.5, Steps()))
    print("clcd/val", scored(folder, "clcd/val", "land", 1, Steps()))
    for path in (DATA / "dubai").glob("*/*.*"):
        if next(filter(str.isdigit, path.stem)) in UNSEEN_COVER_SCENES:
            (folder / "dubai" / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder / "dubai" / path.parent.name)
    print("dubai, scenes 2 and 6", evaluate_cover(Workspace(folder / "home"), folder / "dubai", 1, None))
    print("levir/val_1m as cover", evaluate_cover(Workspace(folder / "home"), DATA / "levir/val_1m", 1, None))


def steps(folder):
    """Whether each preparation step helps, on validation data."""
    for data, task in (("levir/val_1m", "building"), ("clcd/val", "land")):
        for chosen in (Steps(False, "none"), Steps(True, "none"), Steps(True, "histogram"), Steps(True, "regression")):
            print(data, chosen, scored(folder, data, task, 1, chosen)["f1"])


def naip(folder):
    project, settled = Project(folder / "home"), {"patches": 0, "analysed_m2": 0}
    for last in sorted((DATA / "naip").glob("*_2020_*.tif")):
        summary = project.detect(min((DATA / "naip").glob(last.name.replace("2020", "*"))), last)
        print(last.stem, {key: summary[key] for key in ("patches", "changed_m2", "shift_px")}, len(summary["warnings"]))
        if int(last.stem.rpartition("_")[2]) <= 3:
            settled = {key: total + summary[key] for key, total in settled.items()}
    print("settled sites", settled)


def deliveries(folder):
    """F1 by area against the demo's truth, on the ground that the delivery shows, beside the clean pair's there.

    The truth is drawn on the later date and patches lie on the earlier one, so the truth is moved as the clean pair was.
    """
    project, (earlier, later) = Project(folder / "home"), sorted((DATA / "demo").glob("*.tif"))
    crs = Raster.open(later).crs
    truth = gpd.read_file(DATA / "demo" / "truth.geojson").to_crs(crs).union_all()

    def found(*pair, **options):
        return project.patches(project.detect(*pair, **options)["run"]).to_crs(crs).union_all()

    clean = found(earlier, later)
    workspace = Workspace(folder / "home")
    move = pair_of(workspace, find_run(workspace, None)).preparation.shifts.move
    truth_as_aligned = shapely.transform(truth, lambda xy: 2 * xy - np.column_stack(move(*xy.T))).buffer(0)
    print(
        f"clean {agreement(clean, truth_as_aligned):.3f}; against the truth where it was drawn {agreement(clean, truth):.3f}"
    )
    for number, (form, deliver) in enumerate(DELIVERIES.items()):
        (own := folder / str(number)).mkdir()
        patches = found(earlier, deliver(Raster.open(later), own), out=own / "out")
        seen = seen_ground(own / "out")[0]
        f1, usual = (agreement(one.intersection(seen), truth_as_aligned.intersection(seen)) for one in (patches, clean))
        print(f"{form:32}{f1:.3f} {f1 - usual:+.3f}")
        shutil.rmtree(own)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["scores", "steps", "naip", "deliveries"]:
        with TemporaryDirectory() as temporary:
            globals()[name](Path(temporary))
