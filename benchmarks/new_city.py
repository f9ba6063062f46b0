"""The szada scenes as a workspace, with a reviewer simulated from their truth."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import rasterio
import shapely
from rasterio.features import shapes

from core.change.plan import Request
from core.change.run import pair_of
from core.change.store import STANDING, read_patches
from core.gis.measure import WGS84, area_m2, covered_share, reproject
from core.imagery.catalogue import add_scene
from core.imagery.delivery import examined
from core.imagery.describe import Hints
from models.training.folders import matched_files, read_label, read_picture
from review.runs import make_run
from review.verdicts import NewVerdict, corrections, record
from tests.rasters import DATA, Raster, agreement

CRS, PIXEL_M, LEAST_M2 = "EPSG:32634", 1.5, 50


@dataclass
class Site:
    run: object
    truth: np.ndarray
    """The marked changes in EPSG:4326, moved as the later date was."""


def load_sites(workspace, numbers, seed):
    """The seed sets where each scene lies and its date, and with them the random samples and the held-out places."""
    sites = []
    for number in numbers:
        *pictures, label = matched_files(DATA / "szada")[number - 1]
        transform = rasterio.Affine(PIXEL_M, 0, 400_000 + 5000 * number, 0, -PIXEL_M, 5_200_000 + 777 * seed)
        scenes = []
        for year, path in zip((2000, 2005), pictures, strict=True):
            raster = Raster(read_picture(path).transpose(2, 0, 1), transform, CRS)
            saved = raster.save(workspace.home / f"{number}-{year}.tif")
            scenes.append(add_scene(workspace, examined([saved], Hints()), date=dt.date(year, 6, 1 + seed)))
        run, marked = make_run(workspace, Request(*scenes, task="land")).run, read_label(label)
        truth = [shapely.geometry.shape(shape) for shape, _value in shapes(marked, marked > 0, transform=transform)]
        prepared = pair_of(workspace, run).preparation
        moved = (
            truth
            if prepared.reference == "after"
            else shapely.transform(truth, prepared.shifts.back, interleaved=False)
        )
        sites.append(Site(run, reproject(shapely.buffer(moved, 0), CRS, WGS84)))
    return sites


def judge_patch(workspace, site, id):
    """Confirm, reject, or redraw an outline that is far off. Returns the actions: one for each verdict or outline."""
    patch = read_patches(workspace, site.run).set_index("id").loc[id]
    if patch.status != "proposed" or patch.replaced:
        return 0
    under = site.truth[
        shapely.area(shapely.intersection(site.truth, patch.geometry))
        > 0.25 * np.minimum(shapely.area(site.truth), patch.geometry.area)
    ]
    if not len(under) or agreement(patch.geometry, shapely.union_all(under)) > 0.7:
        record(workspace, site.run, "simulated", [NewVerdict("confirmed" if len(under) else "rejected", int(id))])
        return 1
    record(workspace, site.run, "simulated", corrections([int(id)], under))
    return len(under)


def judge_cell(workspace, site, cell, budget):
    """Draw each change in the cell that has no outline, then mark the cell as checked, if the budget reaches."""
    patches = read_patches(workspace, site.run, STANDING).query("status != 'rejected'")
    inside = site.truth[area_m2(shapely.intersection(site.truth, cell)) >= LEAST_M2]
    missed = inside[covered_share(inside, shapely.get_parts(patches.union_all())) < 0.5]
    entries = [
        *(NewVerdict("confirmed", outline=outline) for outline in missed),
        NewVerdict("no_change", outline=cell),
    ][:budget]
    for entry in entries:
        record(workspace, site.run, "simulated", [entry])
    return len(entries)
