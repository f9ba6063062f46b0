import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import geopandas as gpd
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]


def test_detect_writes_the_documented_files(tuban, dates, tmp_path):
    printed = tuban("detect", *dates, "--out", tmp_path / "out")
    summary, patches = (
        json.loads((tmp_path / "out" / name).read_bytes()) for name in ("summary.json", "patches.geojson")
    )
    keys = (
        "run patches changed_m2 analysed_m2 unseen_m2 shift_px tiles_computed tiles_cached model reliability warnings"
    )
    assert summary == printed and set(keys.split()) <= set(summary)
    fields = "id kind type cover_before cover_after area_m2 confidence status district crosses overlap_m2"
    assert set(fields.split()) <= set(patches["features"][0]["properties"]) and "crs" not in patches
    assert len(patches["features"]) == summary["patches"]


@pytest.mark.parametrize("suffix", ["geojson", "gpkg", "shp", "zip"])
def test_exported_patches_open_with_their_chinese_names(suffix, analysed, tuban, tmp_path):
    count = tuban("export", "patches", "--out", tmp_path / f"图斑.{suffix}")["count"]
    patches = gpd.read_file(tmp_path / f"图斑.{suffix}")
    assert len(patches) == count and "西北片区" in set(patches.district)


def test_a_shapefile_suits_arcgis(analysed, tuban, tmp_path):
    tuban("export", "patches", "--out", tmp_path / "a.shp")
    table = (tmp_path / "a.dbf").read_bytes()
    assert (tmp_path / "a.cpg").read_text() == "UTF-8"
    assert table[table.index(b"first_seen") + 11] == ord("D")


def test_the_demo_says_that_it_is_synthetic(tuban):
    assert "合成" in tuban("demo", "--no-serve")["answer"]
    assert all(row["synthetic"] for kind in ("scenes", "layers") for row in tuban("list")[kind])
    assert len(tuban("list")["runs"]) == 1


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["detect", "nowhere.tif", "b"], "no scene or file named nowhere.tif"),
        (["review", "queue"], "no run yet"),
        (["models", "use", "99"], "tuban-1"),
        (["add", "a.tif", "--date", "8/11/24"], "year first"),
    ],
)
def test_a_refusal_names_its_cause(arguments, cause, tuban):
    assert cause in tuban(*arguments, status=2)["error"]


def test_a_script_beside_its_own_db_py_is_told_of_the_clash(tmp_path):
    (tmp_path / "db.py").touch()
    (tmp_path / "script.py").write_text("from tuban import Project")
    result = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert f"{tmp_path / 'db.py'} hides" in result.stderr


def test_help_starts_without_the_heavy_libraries():
    program = "import sys, tuban.cli; print({'torch', 'geopandas', 'streamlit'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_question_loads_nothing_that_draws_writes_or_migrates(analysed_home, home):
    shutil.copytree(analysed_home, home, dirs_exist_ok=True)
    program = f"""
import sys, tuban
assert tuban.Project({str(home)!r}).ask("各片区占用耕地多少亩")["status"] == "done"
print({{"alembic", "docx", "matplotlib", "openpyxl", "scipy.spatial", "torch"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_the_lock_file_pins_every_dependency_and_names_no_host():
    project, lock = (
        tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"],
        (ROOT / "requirements.lock").read_text(),
    )
    pins = {canonicalize_name(pin.name): str(pin.specifier) for pin in map(Requirement, lock.splitlines())}
    assert "//" not in lock and all(pin.startswith("==") for pin in pins.values())
    for needed in map(Requirement, sum(project["optional-dependencies"].values(), project["dependencies"])):
        if needed.name != "tuban":
            pin = pins.get(canonicalize_name(needed.name))
            assert pin and pin[2:] in needed.specifier, f"{needed}: run `python start.py lock`"
