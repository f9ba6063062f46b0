"""Evidence from above: change runs, land cover read from imagery, and rasters such as night lights."""

import geopandas as gpd
import numpy as np
import shapely
from rasterio.features import geometry_mask

from base.i18n import _
from core.detection.registry import active_version, load_model
from core.detection.run import caution, main_run, run_title
from core.gis.districts import Area
from core.gis.measure import WGS84, crs_around, reproject
from core.imagery.catalogue import footprint, imagery_of
from core.imagery.grid import Grid
from core.imagery.read import read
from core.profile.evidence import confidence
from core.profile.measures import km2
from core.profile.sources import WHOLE
from core.profile.survey import LEAST_COVERED, Survey
from core.profile.vocabulary import patterns
from core.query.language import Features
from core.selection.patches import selected
from core.toolkits.grids import read_grid
from core.toolkits.raster import zonal_statistics
from db.tables import Layer, Run, Scene
from db.workspace import Workspace
from models.card import COVER_CLASSES
from models.predict import predict_cover
from models.runtime import load_runner

MOST_COVER_PX = 1536


def _covered(place: Area, ground: shapely.Geometry) -> float:
    return float(place.geometry.intersection(ground).area / place.geometry.area)


def _partial(survey: Survey, place: Area, dimension: str, source: str, share: float) -> None:
    if share < WHOLE:
        text = _(
            "{source} covers only part of {place} ({share:.0%}). Its figures are for that part.",
            source=source,
            place=place.name,
            share=share,
        )
        survey.ledger.gap(place, dimension, "partial", text)


def covering_run(workspace: Workspace, place: Area) -> Run | None:
    """Of those that saw most of the place, the main run or else the first."""
    shares = {run.id: round(_covered(place, shapely.from_wkb(run.wkb)), 1) for run in workspace.rows(Run)}
    if not any(shares.values()):
        return None
    main = main_run(workspace)
    best = max(shares, key=lambda id: (shares[id], id == main.id, -id))
    return workspace.get(Run, best)


def recent_change(workspace: Workspace, survey: Survey, place: Area) -> None:
    if not (run := covering_run(workspace, place)):
        return survey.missing(place, "change", "run")
    seen, title = shapely.from_wkb(run.wkb), run_title(workspace, run)
    every = selected(workspace, run, Features()).query("status != 'rejected' and kind != 'demolished'")
    local, ground = every[every.representative_point().intersects(place.geometry)], place.geometry.intersection(seen)
    value, baseline = (
        local.area_m2.sum() / km2(ground),
        every.area_m2.sum() / km2(seen) if seen.area > 1.1 * ground.area else None,
    )
    text = [
        _(
            "Suspected construction: {count:,} patches of {area:,.0f} m² in all, or {value:,.0f} m² per km².",
            count=len(local),
            area=local.area_m2.sum(),
            value=value,
        )
    ]
    text += caution(run)
    text += [_("The whole run: {figure:,.0f}.", figure=baseline)] if baseline is not None else []
    day, share = workspace.get(Scene, run.comparison.after_id).date, _covered(place, seen)
    rest = {
        "source": title,
        "timestamp": day,
        "confidence": confidence(0.6 if run.warnings or caution(run) else 0.85, day, 50, share),
    }
    survey.ledger.add(place, "change", "construction", " ".join(text), ground, value=value, baseline=baseline, **rest)
    if len(crossing := local[local["crosses"] != ""]):
        text = [
            _(
                "Patches that cross a control line: {count:,}, by {area:,.0f} m² in all.",
                count=len(crossing),
                area=crossing.overlap_m2.sum(),
            )
        ]
        survey.ledger.add(
            place,
            "change",
            "crossings",
            text[0],
            crossing.union_all(),
            value=len(crossing),
            topic="crossings",
            stance=-1,
            **rest,
        )
    return _partial(survey, place, "change", title, share)


def imagery_cover(workspace: Workspace, survey: Survey, place: Area) -> None:
    """By the land-cover model, which is weak: it stands in only where there is no layer of land use."""
    scenes = [
        scene
        for scene in workspace.rows(Scene)
        if scene.pixel_m <= 3 and _covered(place, footprint(scene)) >= LEAST_COVERED
    ]
    if not scenes or survey.view(place, "land", None):
        return
    scene, model = (
        max(scenes, key=lambda scene: str(scene.date or "")),
        load_model(workspace, active_version(workspace, "cover")),
    )
    assert model.folder
    ground = place.geometry.intersection(footprint(scene))
    crs, pixel_m = crs_around(np.array([ground])), model.card.input_m
    flat = reproject(ground, WGS84, crs)
    flat = flat.intersection(flat.point_on_surface().buffer(MOST_COVER_PX * pixel_m / 2, cap_style="square"))
    pixels = read(imagery_of(workspace, scene), grid := Grid(crs, 0, 0, pixel_m).around(flat.bounds))
    within = pixels.valid & geometry_mask([flat], pixels.valid.shape, grid.transform, invert=True)
    classes = predict_cover(load_runner(model.folder, "cpu"), model.card, pixels.rgb)[within]
    shares = dict(
        zip(COVER_CLASSES, np.bincount(classes, minlength=len(COVER_CLASSES)) / max(len(classes), 1), strict=True)
    )
    text = _(
        "A rough reading of the imagery: vegetation {vegetation:.0%}, buildings {building:.0%}, unknown {unknown:.0%}.",
        **shares,
    )
    share = _covered(place, reproject(flat, crs, WGS84))
    rest = {"source": scene.name, "timestamp": scene.date, "confidence": confidence(0.4, scene.date, 50, share)}
    survey.ledger.add(place, "living", "cover", text, reproject(flat, crs, WGS84), value=shares["vegetation"], **rest)
    _partial(survey, place, "living", scene.name, share)


def rasters(workspace: Workspace, survey: Survey, place: Area) -> None:
    """The mean of each raster layer, and of each scene that is named as night lights."""
    lights = patterns("layer")["lights"]
    known = {layer.name: shapely.box(*layer.bounds) for layer in workspace.rows(Layer) if layer.raster}
    known |= {scene.name: footprint(scene) for scene in workspace.rows(Scene) if lights.search(scene.name)}
    for name, ground in known.items():
        if (share := _covered(place, ground)) < LEAST_COVERED:
            continue
        areas = gpd.GeoDataFrame(geometry=[place.geometry, survey.city or ground], crs=4326)
        value, baseline = zonal_statistics(read_grid(workspace, name), areas)["mean"]
        if np.isfinite(value):
            text = (
                _("The mean of {name} is {value:.3g}.", name=name, value=value)
                + " "
                + _("All districts together: {figure}.", figure=f"{baseline:.3g}")
            )
            dimension, sure = "vitality" if lights.search(name) else "living", confidence(0.7, None, 50, share)
            survey.ledger.add(
                place, dimension, "raster", text, value=value, baseline=baseline, source=name, confidence=sure
            )
            _partial(survey, place, dimension, name, share)
