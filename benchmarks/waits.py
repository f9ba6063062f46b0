"""The longest waits, beside those of another checkout: `python -m benchmarks.waits CHECKOUT`

Each checkout builds its own workspaces, and each wait is timed in a new process, from its start. The checkouts
take turns, and the median of three counts.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import shapely

from benchmarks.county import write_county
from benchmarks.many_patches import with_patches
from benchmarks.query_speed import QUERY
from core.gis.layers import add_layer
from db.workspace import Workspace
from tuban import Project

TURNS = 3
WAITS = {
    "a command that does nothing": ("county", "project"),
    "the first query on a million features": ("million", f"project.query({QUERY})"),
    "a brief of 50,000 patches": ("patches", "assert project.ask('写一份简报')['status'] == 'done'"),
    "a question on 5,000 cases": ("county", "assert project.ask('各村占用耕地多少亩')['status'] == 'done'"),
}


def build(folder):
    x, y = np.random.default_rng(0).uniform((480e3, 3440e3), (520e3, 3480e3), (1_000_300, 2)).T
    shapes = {"buildings": shapely.box(x, y, x + 15, y + 10)[300:], "stations": shapely.points(x, y)[:300]}
    for name, geometry in shapes.items():
        frame = gpd.GeoDataFrame({"number": range(len(geometry))}, geometry=geometry, crs=4549).to_crs(4326)
        add_layer(Workspace(folder / "million"), frame, name)
    with_patches(folder / "patches", 50_000)
    write_county(folder)
    for role in ("land-survey", "approval", "keep-out", "issued"):
        Project(folder / "county").add_layer(folder / f"{role}.gpkg", role=role)


def seconds(checkout, *arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=checkout, env=os.environ | {"PYTHONPATH": checkout}, check=True)
    return time.perf_counter() - started


def wait(checkout, built, act):
    """Time an act on a new copy of a workspace."""
    with TemporaryDirectory() as home:
        shutil.copytree(built, home, dirs_exist_ok=True)
        os.sync()
        start = "import sys; from base.memory import tune_process; tune_process(); from tuban import Project"
        return seconds(checkout, "-c", f"{start}; project = Project(sys.argv[1]); {act}", home)


def compare(other):
    with TemporaryDirectory() as ours, TemporaryDirectory() as theirs:
        checkouts = {os.getcwd(): Path(ours), other: Path(theirs)}
        for checkout, folder in checkouts.items():
            seconds(checkout, "-P", __file__, "--build", folder)
        for name, (home, act) in WAITS.items():
            turns = [
                [wait(checkout, folder / home, act) for checkout, folder in checkouts.items()] for _turn in range(TURNS)
            ]
            here, there = np.median(turns, 0)
            print(f"{name}: {here:.1f} s here, {there:.1f} s there, ratio {here / there:.2f}", flush=True)


if __name__ == "__main__" and sys.argv[1] == "--build":
    build(Path(sys.argv[2]))
elif __name__ == "__main__":
    compare(os.path.abspath(sys.argv[1]))
