"""The one way in which a run is made, and the one in which it is removed. Each is a single transaction."""

import shutil
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from sqlmodel import Session, col, delete, select, update

from base.access import needs, require
from base.progress import Progress, part, quiet
from core.detection.detect import Detection, all_cached, detect
from core.detection.plan import Plan, Request, plan_run
from core.detection.run import runs_of
from core.gis.measure import covered_share
from core.patches.first_seen import first_seen, scenes_between
from core.patches.overlay import overlay
from core.patches.store import comparison_patches, in_run, read_patches, update_patches
from db.decisions import Decision
from db.records import Lattice
from db.shapes import BATCH_ROWS, insert_shapes
from db.tables import Brief, Comparison, FormerId, Patch, QueueItem, Reply, Run, Scene, Turn, now
from db.workspace import Workspace, digest
from review.desk.cells import cells, comparison_cells
from review.desk.fill import fill_queue

KNOWN_SHARE = 0.5
"""A patch that stored ones cover this much of is one of them."""


@dataclass(frozen=True)
class Made:
    run: Run
    reused: bool


def make_run(workspace: Workspace, request: Request, progress: Progress = quiet, commanded: bool = True) -> Made:
    """Return the run that answers the request: the stored one, or a new one that extends its comparison.

    `commanded` is False for a run that a question needs, which then changes nothing for anybody else.
    """
    plan = plan_run(workspace, request, part(progress, 0, 0.1))
    stored = _stored_run(workspace, plan)
    if commanded or stored is None:
        require("analyse")
    if stored and (workspace.home / stored.folder / "probability.tif").exists():
        _date_again(workspace, plan, stored, progress)
        if commanded:
            stored.commanded, stored.measures = now(), all_cached(stored.measures)
            workspace.save(stored)
        return Made(workspace.get(Run, stored.id), True)
    detection = detect(workspace, plan, part(progress, 0.1, 0.95))
    between = scenes_between(workspace, request.before, request.after)
    dates = first_seen(workspace, plan, between, detection.patches.geometry.to_numpy(), part(progress, 0.95, 1))
    # This reads the whole raster, which must not keep reviewers waiting for the store.
    blank = _new_comparison(workspace, plan, detection.measures.threshold)
    detection.measures.cells = len(cells(blank, workspace.home / plan.folder, plan.area))
    with workspace.together():
        run = _stored_run(workspace, plan) or _add_run(workspace, plan, detection)  # another may have been faster
        run.commanded = now() if commanded else run.commanded
        comparison = run.comparison
        known = comparison_patches(workspace, comparison.id, Patch.origin != "reviewer")
        if known.empty:
            comparison.between = [scene.id for scene in between]
        _add_patches(workspace, comparison, detection.patches.assign(first_seen=dates), np.asarray(known.geometry))
        workspace.save(run)
        overlay(workspace, comparison)
        fill_queue(workspace, comparison, comparison_cells(workspace, comparison))
    return Made(workspace.get(Run, run.id), False)


def _stored_run(workspace: Workspace, plan: Plan) -> Run | None:
    alike = select(Comparison.id).where(Comparison.key == plan.key, ~col(Comparison.outdated))
    name = plan.request.area.name if plan.request.area else None
    runs = workspace.rows(Run, col(Run.comparison_id).in_(alike), Run.folder == plan.folder, Run.task == plan.task)
    return next((run for run in runs if run.area_name == name), None)


def _add_run(workspace: Workspace, plan: Plan, detection: Detection) -> Run:
    threshold = detection.measures.threshold
    alike = workspace.rows(Comparison, Comparison.key == plan.key, Comparison.threshold == threshold)
    comparison = next((stored for stored in alike if not stored.outdated), None) or _new_comparison(
        workspace, plan, threshold
    )
    comparison.wkb = shapely.from_wkb(comparison.wkb).union(plan.area).wkb
    comparison.fitted_verdicts = 0  # the new ground's patches have not been fitted
    workspace.save(comparison)
    run = Run(
        comparison_id=comparison.id,
        task=plan.task,
        area_name=plan.request.area.name if plan.request.area else None,
        wkb=plan.area.wkb,
        folder=plan.folder,
        measures=detection.measures,
        reliability=detection.reliability,
        warnings=detection.warnings,
    )
    return workspace.get(Run, workspace.save(run).id)


def _new_comparison(workspace: Workspace, plan: Plan, threshold: float) -> Comparison:
    request, detector, extent = plan.request, plan.detector, plan.detector.extent
    return Comparison(
        key=plan.key,
        before_id=request.before.id,
        after_id=request.after.id,
        task=plan.finds,
        model=detector.model.name,
        preset=request.preset,
        threshold=threshold,
        align=request.steps.align,
        preparation=detector.pair.preparation.model_dump(),
        lattice=Lattice(crs=extent.crs, left=extent.left, top=extent.top, pixel_m=detector.model.card.output_m),
        scope=_scope(workspace, plan),
        wkb=plan.area.wkb,
    )


def _scope(workspace: Workspace, plan: Plan) -> str:
    """Return the scope of an earlier comparison of the same dates, whatever its task. A new delivery of a date shows the same ground."""
    before, after = plan.request.before, plan.request.after

    def same_date(scene: Scene, id: int) -> bool:
        other = workspace.get(Scene, id)
        return other.id == scene.id or bool(scene.date == other.date and scene.date and scene.georeferenced)

    earlier = workspace.rows(Comparison)
    for comparison in sorted(earlier, key=lambda other: (other.before_id, other.after_id) != (before.id, after.id)):
        if same_date(before, comparison.before_id) and same_date(after, comparison.after_id):
            return comparison.scope
    # A scene that was removed took its comparisons along. Added again, it finds the decisions that they left.
    scopes = [digest(before.fingerprint, after.fingerprint, task) for task in (plan.task, "all", "building", "land")]
    return next((scope for scope in scopes if workspace.count(Decision, Decision.scope == scope)), scopes[0])


def _add_patches(workspace: Workspace, comparison: Comparison, found: pd.DataFrame, known: np.ndarray) -> None:
    new = found[covered_share(found.geometry.to_numpy(), known) < KNOWN_SHARE]
    with workspace.writing() as session:
        insert_shapes(session, Patch, new.assign(comparison_id=comparison.id))


def _date_again(workspace: Workspace, plan: Plan, run: Run, progress: Progress) -> None:
    """Find again when each patch first showed, if other scenes now lie between the two dates."""
    between, comparison = scenes_between(workspace, plan.request.before, plan.request.after), run.comparison
    if comparison.between != [scene.id for scene in between]:
        patches = read_patches(workspace, run)
        dates = first_seen(workspace, plan, between, np.asarray(patches.geometry), progress)
        with workspace.together():
            update_patches(workspace, patches[["id"]].assign(first_seen=dates))
            if shapely.from_wkb(run.wkb).covers(shapely.from_wkb(comparison.wkb)):
                comparison.between = [scene.id for scene in between]
                workspace.save(comparison)


@needs("manage")
def remove_run(workspace: Workspace, run: Run) -> None:
    """Remove a run, with the patches that no other run has. Cases stay. So do verdicts, which apply again to a later run."""
    with workspace.together():
        others = [other for other in runs_of(workspace, run.comparison_id) if other.id != run.id]
        patches = comparison_patches(workspace, run.comparison_id)
        held = sum((in_run(other, np.asarray(patches.geometry)) for other in others), np.zeros(len(patches), bool))
        with workspace.writing() as session:
            _forget_patches(session, patches.id[~held].tolist())
            unlinked = {"run_id": None, "reply_id": None, "brief_id": None}
            session.exec(update(Turn).where(col(Turn.run_id) == run.id).values(**unlinked))
            replies = select(Reply.id).where(Reply.run_id == run.id)
            session.exec(update(Turn).where(col(Turn.reply_id).in_(replies)).values(reply_id=None))
            session.exec(delete(Reply).where(col(Reply.run_id) == run.id))
            session.exec(delete(Brief).where(col(Brief.run_id) == run.id))
            session.exec(delete(Run).where(col(Run.id) == run.id))
            if not others:
                session.exec(delete(QueueItem).where(col(QueueItem.comparison_id) == run.comparison_id))
        comparison = workspace.get(Comparison, run.comparison_id)
        comparison.wkb = shapely.union_all([shapely.from_wkb(other.wkb) for other in others]).wkb
        workspace.save(comparison)  # with no run left it still holds the scope of its verdicts
        if others:
            fill_queue(workspace, comparison, comparison_cells(workspace, comparison))
    if not workspace.rows(Run, Run.folder == run.folder):
        shutil.rmtree(workspace.home / run.folder, ignore_errors=True)


def _forget_patches(session: Session, ids: list[int]) -> None:
    for start in range(0, len(ids), BATCH_ROWS):
        some = ids[start : start + BATCH_ROWS]
        session.exec(update(Turn).where(col(Turn.patch_id).in_(some)).values(patch_id=None))
        session.exec(delete(QueueItem).where(col(QueueItem.patch_id).in_(some)))
        session.exec(delete(FormerId).where(col(FormerId.patch_id).in_(some)))
        session.exec(delete(Patch).where(col(Patch.id).in_(some)))
