"""Carrying out a plan, from the scan to patches and their reliability. Nothing here writes to the store."""

from dataclasses import dataclass, replace

import pandas as pd
import shapely

from base.errors import Refused
from base.i18n import Note, _
from base.progress import Progress, part
from base.threads import beside
from core.detection.differences import strongest_differences
from core.detection.plan import Plan
from core.detection.reliability import reliability_of
from core.detection.run_warnings import warnings_for
from core.detection.scan import MARGIN_M, Scan, scan, work_for
from core.detection.self_check import self_check
from core.gis.measure import WGS84, reproject
from core.patches.patches import STORED, find_patches
from db.records import Measures, Reliability
from db.workspace import Workspace
from models.runtime import release_working_memory

FOLLOW_M = 500
"""How much further a patch is followed each time that it reaches the edge of what was scanned."""


@dataclass(frozen=True)
class Detection:
    patches: pd.DataFrame
    """With the STORED columns, of every task."""
    measures: Measures
    reliability: Reliability
    warnings: list[Note]


def detect(workspace: Workspace, plan: Plan, progress: Progress) -> Detection:
    """Find the patches whose interior point lies in the plan's area, each as a run on all the ground would draw it."""
    detector, scanned = plan.detector, _scan_whole_patches(workspace, plan, part(progress, 0, 0.88))
    progress(0.88, _("Testing the model on this ground"))
    outlines, measures = scanned.outlines, scanned.measures
    with beside(lambda: find_patches(detector, outlines)) as finding:
        check = self_check(detector, plan.area, outlines.outline[~outlines.near_miss].to_numpy(), measures.threshold)
        progress(0.9, _("Tracing patches"))
    patches, reliability = finding.result(), reliability_of(detector, check, measures)
    release_working_memory()
    if reliability.level != "good" and detector.model.card.engine != "difference":
        extra = strongest_differences(workspace, plan, patches, part(progress, 0.92, 1))
        patches = pd.concat([patches, extra], ignore_index=True)
    shapely.prepare(plan.area)
    inside = shapely.intersects(plan.area, shapely.point_on_surface(patches.geometry.to_numpy()))
    return Detection(patches.loc[inside, STORED], measures, reliability, warnings_for(plan, measures))


def _scan_whole_patches(workspace: Workspace, plan: Plan, progress: Progress) -> Scan:
    """Scan the area, and wider until no patch that meets it is cut by the scan's edge."""
    detector, preset, folder = plan.detector, plan.request.preset, workspace.home / plan.folder
    work = work_for(detector, plan.task, preset)
    scanned = scan(workspace, work, plan.area, progress, folder)
    measures = scanned.measures
    if not measures.analysed_m2:
        raise Refused(_("No ground in this area can be seen on both dates: it is all cloud or no-data."))
    if preset.otsu and not preset.threshold:
        measures.threshold = measures.otsu
        work = replace(work, tracing=replace(work.tracing, threshold=measures.otsu))
        scanned = scan(workspace, work, plan.area, progress)
    ground = reach = reproject(shapely.segmentize(plan.area, 0.01), WGS84, detector.extent.crs)
    while True:
        outlines, covered = scanned.outlines.outline.to_numpy(), reach.buffer(0.9 * MARGIN_M)
        shapely.prepare([ground, covered])
        cut = outlines[shapely.intersects(ground, outlines) & ~shapely.contains(covered, outlines)]
        if not len(cut):
            return Scan(scanned.outlines, measures)
        reach = shapely.union_all([reach, *shapely.buffer(shapely.envelope(cut), FOLLOW_M)])
        scanned = scan(workspace, work, plan.area, progress, folder, reach)
        measures.tiles_computed += scanned.measures.tiles_computed


def all_cached(measures: Measures) -> Measures:
    """Return the same measures, for a run that had no tile to compute."""
    tiles = measures.tiles_cached + measures.tiles_computed
    return measures.model_copy(update={"tiles_cached": tiles, "tiles_computed": 0})
