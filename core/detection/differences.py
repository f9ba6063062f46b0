"""Where a model cannot be trusted: the places that differ most between the plain images, for a reviewer to look at."""

import numpy as np
import pandas as pd
import shapely

from base.progress import Progress
from core.detection.detectors import Steps, build_detector
from core.detection.plan import Plan
from core.detection.registry import difference_model
from core.detection.scan import scan, work_for
from core.gis.measure import WGS84, area_m2, reproject
from core.patches.patches import find_patches
from core.patches.surveyed import without
from db.records import Doubt, Preset
from db.workspace import Workspace

PRESET = Preset(threshold=0.25, min_area_m2=200, smooth_m=3, simplify_m=2)
LEAST_PLACES, PLACES_PER_KM2, MOST_PLACES = 10, 5, 300
CONFIDENCE = 0.3
"""About the share of such places that are marked as change in the Chinese pairs that were set aside."""


def strongest_differences(workspace: Workspace, plan: Plan, found: pd.DataFrame, progress: Progress) -> pd.DataFrame:
    """Return near-misses, with the columns of `found`, on ground that is in none of its patches."""
    pair, area, model = plan.detector.pair, plan.area, difference_model(plan.detector.pair.pixel_m)
    plain = build_detector(workspace, pair.before, pair.after, model, Steps(plan.request.steps.align))
    scanned = scan(workspace, work_for(plain, "all", PRESET), area, progress)
    places, seen_m2 = find_patches(plain, scanned.outlines), scanned.measures.analysed_m2
    ground = reproject(shapely.segmentize(area, 0.01), WGS84, plain.extent.crs)
    outline = without(shapely.intersection(places.outline.to_numpy(), ground), found.outline.to_numpy())
    geometry = reproject(outline, plain.extent.crs, WGS84)
    free = shapely.area(outline) > 0.5 * shapely.area(places.outline.to_numpy())
    places = places.assign(geometry=geometry, area_m2=area_m2(geometry).round(1))
    places = places[free & (shapely.get_type_id(outline) != shapely.GeometryType.GEOMETRYCOLLECTION)]
    most = int(np.clip(PLACES_PER_KM2 * seen_m2 / 1e6, LEAST_PLACES, MOST_PLACES))
    return places.nlargest(most, "score").assign(
        origin="near_miss",
        confidence=CONFIDENCE,
        model_confidence=CONFIDENCE,
        features=None,
        doubts=int(Doubt.DIFFERENCE),
    )
