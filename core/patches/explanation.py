"""All that is known of one patch, and why it scored as it did."""

import numpy as np
import rasterio
import rasterio.mask
import shapely

from base.i18n import _, listed, say
from core.detection.registry import DIFFERENCE, RETIRED, find_version, load_model
from core.detection.run import run_holding, run_title
from core.gis.measure import WGS84, reproject
from core.land.classes import class_name
from core.patches.words import area_text, class_of, word
from db.records import Doubt
from db.tables import Patch, Run
from db.workspace import Workspace

SMALL_M2 = 100


def explanation(workspace: Workspace, patch: Patch) -> list[str]:
    run, kind = run_holding(workspace, patch), class_of(patch)
    lines = [
        run_title(workspace, run),
        _(
            "Patch {id}: {status} {kind}, {area}.",
            id=patch.id,
            status=word(patch.status),
            kind=kind,
            area=area_text(patch.area_m2),
        ),
        patch.district and _("It lies in {district}.", district=patch.district),
        patch.first_seen and _("It first shows on {date}.", date=patch.first_seen),
        _("Land cover: {before} → {after}.", before=word(patch.cover_before), after=word(patch.cover_after)),
        patch.class_before
        and _(
            "The land survey has it mostly as {name}. Farmland: {m2:,.1f} m².",
            name=class_name(patch.class_before),
            m2=patch.farmland_m2,
        ),
        patch.approved_m2 is not None and _("Inside approvals in force: {m2:,.1f} m².", m2=patch.approved_m2),
        patch.use
        and patch.use_reason
        and _("Perhaps a {use}: {reason}.", use=word(patch.use), reason=say(patch.use_reason)),
        *(_("It crosses {line} by {area:,.0f} m².", line=line, area=area) for line, area in patch.crossings.items()),
        bool(run.comparison.lines)
        and not patch.crossings
        and _("It crosses none of {lines}.", lines=listed(run.comparison.lines)),
    ]
    return [line for line in lines if isinstance(line, str) and line] + _score(workspace, run, patch)


def _score(workspace: Workspace, run: Run, patch: Patch) -> list[str]:
    if patch.origin == "reviewer":
        return [_("A reviewer drew it, so the model gave it no score.")]
    if patch.doubts & Doubt.DIFFERENCE:
        return [_("No model saw it. The two images differ strongly here.")]
    model = run.comparison.model
    with rasterio.open(workspace.home / run.folder / "probability.tif") as raster:
        outline = reproject(shapely.from_wkb(patch.wkb), WGS84, run.comparison.crs)
        probability = rasterio.mask.mask(raster, [outline], crop=True, all_touched=True, filled=False, indexes=1)[
            0
        ].compressed()
    lines = [
        _(
            "Its confidence is {confidence:.2f}. Inside it, the model {model} gives a mean probability of {mean:.2f} against a threshold of {threshold:.2f}, and {share:.0%} of the pixels are over 0.9.",
            confidence=min(patch.confidence, 0.99),
            model=model,
            mean=probability.mean(),
            threshold=run.measures.threshold,
            share=(probability > 0.9).mean(),
        )
    ]
    reasons = [
        (patch.area_m2 < SMALL_M2, _("It is small, and small patches are more often false.")),
        (4 * np.pi * outline.area / outline.length**2 < 0.4, _("Its outline is thin or ragged.")),
        (patch.doubts & Doubt.MISALIGNED, _("The dates may be out of line here.")),
    ]
    lines += [text for applies, text in reasons if applies]
    card = model not in (DIFFERENCE, *RETIRED) and load_model(workspace, find_version(workspace, model)).card
    calibration = card and ((card.site_calibration if patch.kind == "land_change" else None) or card.calibration)
    if calibration and calibration.reliability:
        stated, real, count = min(calibration.reliability, key=lambda band: abs(band[0] - patch.confidence))
        lines.append(
            _(
                "On validation data, {real:.0%} of {count:,} patches scored about {said:.2f} were real.",
                real=real,
                count=count,
                said=stated,
            )
        )
    return lines
