"""A detection run: two catalogued scenes to stored patches."""

from dataclasses import dataclass, field
from typing import Literal, cast

import pandas as pd
import shapely

from base.errors import Refused
from base.i18n import Note, _, note
from base.progress import Progress, part, quiet
from core.change.differences import strongest_differences
from core.change.joint import raster_pixel_m, scan_jointly
from core.change.patches import STORED, find_patches
from core.change.presets import Preset
from core.change.reliability import Reliability, reliability_of
from core.change.scan import Measures, engine_key
from core.change.self_check import self_check
from core.change.setup import Steps, build_engine, choose_model
from core.change.store import add_patches
from core.change.tile import Engine
from core.gis.districts import Area
from core.imagery.catalogue import imagery_of
from core.imagery.pair import Pair, Preparation, overlap
from db.tables import Run, Scene
from db.workspace import Workspace, digest

ChangeTask = Literal["all", "building", "land"]


@dataclass(frozen=True)
class Request:
    before: Scene
    after: Scene
    area: Area | None = None
    task: ChangeTask = "building"
    model: str | None = None
    preset: Preset = field(default_factory=Preset)
    steps: Steps = field(default_factory=Steps)


@dataclass(frozen=True)
class Plan:
    """A request with its model chosen and its pair prepared."""

    request: Request
    engine: Engine
    area: shapely.Geometry
    notes: list[Note]

    @property
    def key(self) -> str:
        return digest([engine_key(one) for one in self.engine.parts], self.area.wkb_hex)

    @property
    def preset(self) -> dict[str, object]:
        """All that turns the probability into patches."""
        cards = [one.model.card for one in self.engine.parts]
        fitted = [(card.calibration, card.corroboration, card.threshold) for card in cards]
        return self.request.preset.model_dump() | {"calibration": digest(fitted)}


def in_wrong_order(before: Scene, after: Scene) -> bool:
    return bool(before.date and after.date and before.date > after.date)


def check_order(before: Scene, after: Scene) -> None:
    if in_wrong_order(before, after):
        text = _(
            "The dates are in the wrong order: {before} ({first}) is later than {after} ({second}). Give the earlier one first.",
            before=before.name,
            first=before.date,
            after=after.name,
            second=after.date,
        )
        raise Refused(text)


def plan_run(workspace: Workspace, request: Request, progress: Progress = quiet) -> Plan:
    before, after = imagery_of(workspace, request.before), imagery_of(workspace, request.after)
    shared = overlap(before, after)
    if request.area and request.area.geometry.intersection(shared).area == 0:
        raise Refused(
            _("{area} lies outside the ground that both dates cover.", area=request.area.name or _("The drawn area"))
        )
    model, notes = choose_model(workspace, request.task, request.model, max(before.pixel_m, after.pixel_m))
    engine = build_engine(workspace, before, after, model, request.steps, progress=progress)
    area = request.area.geometry if request.area else before.footprint.union(after.footprint)
    return Plan(request, engine, area, notes)


def finished_run(workspace: Workspace, plan: Plan) -> Run | None:
    """An earlier run that gave just what this plan would."""
    same = [Run.key == plan.key, Run.before_id == plan.request.before.id, Run.after_id == plan.request.after.id]
    return next((run for run in reversed(workspace.rows(Run, *same)) if run.preset == plan.preset), None)


def threshold_of(preset: Preset, model_threshold: float, measures: Measures) -> float:
    return preset.threshold or (measures.otsu if preset.otsu else model_threshold)


def detect(workspace: Workspace, plan: Plan, progress: Progress = quiet) -> Run:
    """Store a new run. The network is skipped where an earlier run left the same probability raster."""
    request, engine, card = plan.request, plan.engine, plan.engine.model.card
    folder = workspace.home / "runs" / plan.key
    earlier = workspace.rows(Run, Run.key == plan.key)
    if earlier and (folder / "probability.tif").exists():
        measures = Measures.model_validate(earlier[0].measures)
        measures.tiles_cached, measures.tiles_computed = measures.tiles_cached + measures.tiles_computed, 0
    else:
        measures = scan_jointly(workspace, engine, plan.area, folder, part(progress, 0, 0.85))
    if not measures.analysed_m2:
        raise Refused(_("No ground in this area can be seen on both dates: it is all cloud or no-data."))
    progress(0.85, _("Tracing patches"))
    threshold = threshold_of(request.preset, card.threshold, measures)
    task = request.task if card.engine == "difference" else card.task
    found = find_patches(engine, folder, request.preset, threshold)
    shapely.prepare(plan.area)
    found = found[shapely.intersects(plan.area, shapely.point_on_surface(found.geometry.to_numpy()))]
    progress(0.9, _("Testing the model on this ground"))
    reliability = reliability_of(self_check(engine, plan.area, folder, threshold), measures)
    if reliability.level != "good" and card.engine != "difference":
        extra = strongest_differences(workspace, engine, request.steps, plan.area, found, part(progress, 0.92, 1))
        found = pd.concat([found, extra], ignore_index=True)
    lattice = {
        "crs": engine.extent.crs,
        "corner": [engine.extent.left, engine.extent.top],
        "pixel_m": raster_pixel_m(engine),
        "reliability": reliability.model_dump(),
        "building_model": engine.buildings and engine.buildings.model.name,
    }
    run = Run(
        before_id=request.before.id,
        after_id=request.after.id,
        task=task,
        model=engine.model.name,
        ground=digest([_date_key(scene) for scene in (request.before, request.after)], task),
        key=plan.key,
        folder=folder.relative_to(workspace.home).as_posix(),
        area_name=request.area.name if request.area else None,
        wkb=plan.area.wkb,
        preset=plan.preset,
        preparation=engine.pair.preparation.model_dump(),
        measures=measures.model_dump() | lattice | {"threshold": threshold, "align": request.steps.align},
        warnings=_warnings(plan, measures),
    )
    with workspace.writing() as session:
        session.add(run)
        session.flush()
        add_patches(session, run.id, found[STORED])
    return run


def request_of(workspace: Workspace, run: Run, preset: Preset, model: str | None) -> Request:
    """The request for the same scenes and area as an earlier run's."""
    before, after = (workspace.get(Scene, id) for id in (run.before_id, run.after_id))
    area = None if run.area_name is None else Area(run.area_name, shapely.from_wkb(run.wkb))
    steps = Steps(run.measures["align"], run.preparation["radiometry"] if model == run.model else None)
    return Request(before, after, area, cast(ChangeTask, run.task), model, preset, steps)


def pair_of(workspace: Workspace, run: Run) -> Pair:
    """The run's two dates, aligned as the network saw them."""
    before, after = (imagery_of(workspace, workspace.get(Scene, id)) for id in (run.before_id, run.after_id))
    return Pair(before, after, Preparation.model_validate(run.preparation))


def reliability_in(run: Run) -> Reliability:
    return Reliability.model_validate(run.measures.get("reliability", {}))


def caution(run: Run) -> list[str]:
    """The line that leads whatever is said of a run that cannot be trusted. None for one that can."""
    reliability = reliability_in(run)
    return [] if reliability.level == "good" else [reliability.sentence]


def model_of(run: Run, kind: str) -> str:
    """The name of the model that finds the run's patches of that kind."""
    return (run.measures.get("building_model") if kind != "land_change" else None) or run.model


def scene_label(scene: Scene) -> str:
    return str(scene.date or scene.name)


def run_title(workspace: Workspace, run: Run) -> str:
    before, after = (workspace.get(Scene, id) for id in (run.before_id, run.after_id))
    area = _("Whole area") if run.area_name is None else run.area_name or _("The drawn area")
    title = f"{area} · {scene_label(before)} → {scene_label(after)}"
    return _("{title} (synthetic sample)", title=title) if before.synthetic or after.synthetic else title


def _date_key(scene: Scene) -> object:
    """A new delivery of the same date shows the same ground. Without date or place, only the same file does."""
    return scene.date if scene.date and scene.georeferenced else scene.fingerprint


def _warnings(plan: Plan, measures: Measures) -> list[Note]:
    before, after, card = plan.request.before, plan.request.after, plan.engine.model.card
    whole = measures.analysed_m2 + measures.unseen_m2
    misaligned, unfamiliar = (part / measures.analysed_m2 for part in (measures.misaligned_m2, measures.unfamiliar_m2))
    possible = [
        (before.synthetic or after.synthetic, note("This is the synthetic sample town, not a real place.")),
        (
            in_wrong_order(before, after),
            note("By their dates, the first scene is the later one. They were compared as given."),
        ),
        (
            not before.georeferenced,
            note("The pictures have no georeference, so results are in local metres, with no overlay."),
        ),
        (
            measures.unseen_m2 > 0.02 * whole,
            note(
                "{share:.0%} of the area was not seen (cloud, no-data, or outside the overlap). Change there is unknown.",
                share=measures.unseen_m2 / whole,
            ),
        ),
        (
            misaligned > 0.02,
            note(
                "The alignment cannot be trusted on {share:.0%} of the area. Confidence is lower there.",
                share=misaligned,
            ),
        ),
        (
            unfamiliar > 0.02,
            note(
                "On {share:.0%} of the area the imagery is unlike what the model has seen. Confidence is lower there, and change may be missed.",
                share=unfamiliar,
            ),
        ),
        (
            card.calibration is None,
            note("This model is not calibrated, so its confidence is a score and not a probability."),
        ),
    ]
    prepared = plan.engine.pair.preparation
    possible.append(
        (
            prepared.bent,
            note(
                "The dates are bent against each other, as by terrain. This was corrected where ground could be matched; elsewhere outlines may lie some metres off."
            ),
        )
    )
    for scene, look in zip((before, after), prepared.looks, strict=True):
        possible += [
            (look.veil is not None, note("{name} is hazy. The haze was taken out before comparing.", name=scene.name)),
            (
                look.infrared,
                note(
                    "{name} looks like a false-colour infrared composite. It was turned to natural colour before comparing.",
                    name=scene.name,
                ),
            ),
        ]
    from_scenes = [*before.notes, *(one for one in after.notes if one not in before.notes)]
    return [*plan.notes, *(text for applies, text in possible if applies), *from_scenes]
