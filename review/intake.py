"""A run from start to queue, and keeping runs up to date with the layers."""

from base.access import require
from base.progress import Progress, part, quiet
from core.change.classify import classify
from core.change.overlay import overlay
from core.change.run import Request, detect, plan_run
from core.gis.layers import remove_layer
from core.imagery.catalogue import find_scene, remove_scene
from core.library.documents import remove_document
from db.tables import Layer, Patch, Run
from db.workspace import Workspace
from review.fill import fill_queue


def analyse(workspace: Workspace, request: Request, progress: Progress = quiet) -> Run:
    run = detect(workspace, plan_run(workspace, request, part(progress, 0, 0.1)), part(progress, 0.1, 0.95))
    classify(workspace, run, part(progress, 0.95, 1))
    return open_review(workspace, run)


def open_review(workspace: Workspace, run: Run, more: bool = False) -> Run:
    """Overlay the run, queue it, and carry over the verdicts on its ground."""
    require("judge" if more else "analyse")
    overlay(workspace, run)
    if added := fill_queue(workspace, run, more):
        overlay(workspace, run, Patch.id >= min(added))
    return run


def layers_changed(workspace: Workspace) -> None:
    for run in workspace.rows(Run):
        open_review(workspace, run)


def remove_named(workspace: Workspace, name: str) -> None:
    """Remove the layer of that name, or else the document or the scene."""
    if layers := workspace.rows(Layer, Layer.name == name):
        remove_layer(workspace, layers[0])
        layers_changed(workspace)
    elif not remove_document(workspace, name):
        remove_scene(workspace, find_scene(workspace, name))
