"""What a reader of a run should know about its imagery and its model."""

from base.i18n import Note, note
from core.detection.plan import Plan
from db.records import Measures

WORTH_SAYING = 0.02
"""A share of the area."""


def warnings_for(plan: Plan, measures: Measures) -> list[Note]:
    before, after, prepared = plan.request.before, plan.request.after, plan.detector.pair.preparation
    unseen = measures.unseen_m2 / (measures.analysed_m2 + measures.unseen_m2)
    misaligned = measures.misaligned_m2 / measures.analysed_m2
    possible = [
        (before.synthetic or after.synthetic, note("This is the synthetic sample town, not a real place.")),
        (
            not before.georeferenced,
            note("The pictures have no georeference, so results are in local metres, with no overlay."),
        ),
        (
            unseen > WORTH_SAYING,
            note(
                "{share:.0%} of the area was not seen (cloud, no-data, or outside the overlap). Change there is unknown.",
                share=unseen,
            ),
        ),
        (
            misaligned > WORTH_SAYING,
            note(
                "The alignment cannot be trusted on {share:.0%} of the area. Confidence is lower there.",
                share=misaligned,
            ),
        ),
        (
            prepared.bent,
            note(
                "The dates are bent against each other, as by terrain. This was corrected where ground could be matched; elsewhere outlines may lie some metres off."
            ),
        ),
        (
            plan.detector.model.card.calibration is None,
            note("This model is not calibrated, so its confidence is a score and not a probability."),
        ),
    ]
    for scene, look in zip((before, after), prepared.looks, strict=True):
        hazy = note("{name} is hazy. The haze was taken out before comparing.", name=scene.name)
        infrared = note(
            "{name} looks like a false-colour infrared composite. It was turned to natural colour before comparing.",
            name=scene.name,
        )
        possible += [(look.veil is not None, hazy), (look.infrared, infrared)]
    from_scenes = [*before.notes, *(note for note in after.notes if note not in before.notes)]
    return [*plan.notes, *(text for applies, text in possible if applies), *from_scenes]
