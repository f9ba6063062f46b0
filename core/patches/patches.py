"""From a scan's outlines to patches: their kind, type, cover, area and confidence."""

import numpy as np
import pandas as pd
import shapely

from base.threads import in_threads
from core.detection.tile import Detector
from core.gis.measure import WGS84, Geometries, area_m2, covered_share, polygonal, reproject
from core.patches.outlines import SITE_WIDTH_M
from core.patches.patch_types import TYPE_OF_KIND, cover_of, site_types
from core.patches.surveyed import disjoint, without
from db.records import Doubt
from models.calibration import Numbers, chance, log_odds, logit
from models.card import COVER_CLASSES, Calibration

MISALIGNED_PENALTY = 0.4
"""Taken from the log odds. Validation data cannot measure it, so it is set by judgement."""
LEAST_PART_M2, GAP_M, FEATURE_TYPE = 20, 0.001, "<f4"
CALIBRATED_FEATURES = 9
"""A model's calibration reads the first of the features. The rest tell of a patch's surroundings, and a house that
stands alone must not be marked down for that: only a county's own verdicts give them weight."""
STORED = [
    *["geometry", "origin", "kind", "type", "area_m2", "confidence", "model_confidence", "features", "doubts"],
    *["lost_farmland", "cover_before", "cover_after"],
]


def find_patches(detector: Detector, outlines: pd.DataFrame) -> pd.DataFrame:
    """Return the STORED columns of db.tables.Patch, with `geometry` in EPSG:4326 and `outline` in the detector's CRS.

    No ground lies in two patches: a site is what its buildings leave of it.
    """
    card, is_building = detector.model.card, outlines.layer == "building"
    buildings = _buildings(detector, _rated(detector, outlines[is_building], card.calibration))
    sites = _rated(detector, outlines[~is_building], card.site_calibration or card.calibration)
    reported = buildings[~buildings.near_miss]
    sites = _sites(sites, reported)
    # A near-miss may be confirmed, so it gives way to what is reported.
    missed = buildings[buildings.near_miss]
    missed = missed[covered_share(missed.outline.to_numpy(), sites.outline.to_numpy()) < 0.01]
    patches = pd.concat([reported, sites, missed], ignore_index=True)
    geometry = in_threads(polygonal, reproject(patches.outline.to_numpy(), detector.extent.crs, WGS84))
    origin = np.where(patches.near_miss, "near_miss", "model")
    return patches.assign(geometry=geometry, origin=origin, area_m2=area_m2(geometry).round(1))


def shown_by(patches: pd.DataFrame, task: str, finds: str) -> pd.DataFrame:
    """Return the patches that a task shows, of a model that `finds` that. `store.of_task` says the same in SQL."""
    if task == "all" or finds != "all":
        return patches
    return patches[patches.kind != "land_change" if task == "building" else patches.lost_farmland.astype(bool)]


def features(outlines: pd.DataFrame, imagery_m: float) -> Numbers:
    """Return what confidence is computed from. Stored cards and patches depend on the order: only add to its end."""
    shares = outlines.select_dtypes(float).div(outlines.pixels, axis=0)
    appeared = shares.appeared >= 0.5
    columns = [
        logit(shares.score),
        shares.high,
        np.sqrt(shares.highest),
        np.log(outlines.pixels * outlines.pixel_m**2),
        outlines.roundness,
        outlines.near_miss,
        shares.after_building.where(appeared, shares.before_building),  # roof, on the date when it should stand
        shares.before_building.where(appeared, shares.after_building),
        np.log(np.where(outlines.layer == "building", imagery_m, max(imagery_m, 1))),  # no finer sites were labelled
        shares.appeared,
        logit(shares.construction),
        logit(shares.farmland),
        outlines.layer == "building",
        outlines.layer == "farmland",
        *(shares[f"{date}_{name}"] for date in ("before", "after") for name in COVER_CLASSES[2:]),
    ]
    return np.column_stack(columns).astype(float)


def stored_features(patches: pd.DataFrame) -> Numbers:
    """Return the features of patches that all have them, a row for each."""
    return np.frombuffer(b"".join(patches.features), FEATURE_TYPE).reshape(max(len(patches), 1), -1).astype(float)


def _rated(detector: Detector, outlines: pd.DataFrame, calibration: Calibration | None) -> pd.DataFrame:
    """Add confidence and doubts, and put near-misses last. A patch that is too unlikely to report becomes one."""
    values, misaligned = (
        features(outlines, detector.pair.pixel_m),
        (outlines.misaligned > outlines.pixels / 2).to_numpy(),
    )
    odds = log_odds(calibration, values)
    unlikely = chance(odds) < (calibration.least if calibration else 0)
    if detector.pair.preparation.measured_share:  # else the alignment is only not known
        odds = odds - MISALIGNED_PENALTY * misaligned
    confidence = chance(odds).clip(0.001, 0.999).round(3)
    return outlines.assign(
        features=[row.tobytes() for row in values.astype(FEATURE_TYPE)],
        confidence=confidence,
        model_confidence=confidence,
        doubts=int(Doubt.MISALIGNED) * misaligned,
        near_miss=outlines.near_miss.to_numpy(bool) | unlikely,
    ).sort_values("near_miss", kind="stable")


def _buildings(detector: Detector, rated: pd.DataFrame) -> pd.DataFrame:
    appeared = (rated.appeared / rated.pixels).to_numpy()
    kind = np.select([appeared > 0.6, appeared < 0.4], ["new_building", "demolished"], "rebuilt")
    outline = rated.outline.to_numpy().copy()
    if detector.pair.preparation.reference == "after":  # what went is drawn where the earlier date shows it
        back = detector.pair.preparation.shifts.back
        outline[kind == "demolished"] = shapely.transform(outline[kind == "demolished"], back, interleaved=False)
    # The change head knows buildings better than the cover head does.
    before, after = (cover_of(rated, date) for date in ("before", "after"))
    before, after = (np.where(cover == "building", "unknown", cover) for cover in (before, after))
    buildings = rated.assign(
        outline=disjoint(outline),
        kind=kind,
        type=[TYPE_OF_KIND[name] for name in kind],
        lost_farmland=(rated.farmland / rated.pixels >= detector.model.card.threshold) & (kind != "demolished"),
        cover_before=np.where(kind == "new_building", before, "building"),
        cover_after=np.where(kind == "demolished", after, "building"),
    )
    return buildings[shapely.area(buildings.outline.to_numpy()) > 0]


def _sites(rated: pd.DataFrame, buildings: pd.DataFrame) -> pd.DataFrame:
    """Return the sites without their buildings, and without those of which little is then left."""
    whole = disjoint(rated.outline.to_numpy())
    new_buildings = shapely.point_on_surface(buildings.outline[buildings.kind != "demolished"].to_numpy())
    holds = np.isin(np.arange(len(whole)), shapely.STRtree(new_buildings).query(whole, predicate="contains")[0])
    sites = rated.assign(
        holds_building=holds,
        kind="land_change",
        lost_farmland=rated.layer == "farmland",
        cover_before=cover_of(rated, "before"),
        cover_after=cover_of(rated, "after"),
    )
    # Edges that met exactly would cross once they are in degrees, and a large site is slow to repair.
    rest = _without_slivers(without(whole, shapely.buffer(buildings.outline.to_numpy(), GAP_M, join_style="mitre")))
    kept, cut = shapely.area(rest) > 0, shapely.area(rest) < 0.9 * shapely.area(whole)
    # Twice the area over the perimeter is the width of a ribbon. A large rest is a site, however cut up.
    rest_m2, least_m2 = shapely.area(rest), sites.least_m2.to_numpy()
    wide = (2 * rest_m2 >= 0.6 * SITE_WIDTH_M * shapely.length(rest)) | (rest_m2 >= 10 * least_m2)
    kept &= ~cut | (wide & (rest_m2 >= least_m2))
    return sites.assign(type=site_types(sites), outline=rest)[kept]


def _without_slivers(shapes: Geometries) -> Geometries:
    parts, owner = shapely.get_parts(shapes, return_index=True)
    large = (shapely.area(parts) >= LEAST_PART_M2) | (np.bincount(owner)[owner] == 1)
    result = np.full(len(shapes), shapely.MultiPolygon())
    return np.asarray(shapely.multipolygons(parts[large], indices=owner[large], out=result) if large.any() else result)
