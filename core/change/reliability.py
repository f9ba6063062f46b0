"""How far a run can be trusted to have found what changed, and why."""

from base.i18n import N_, _, note, say
from core.change.self_check import SelfCheck
from db.records import Level, Measures, Reliability

GOOD_FROM, POOR_UNDER, LEAST_PASTED = 0.7, 0.4, 6
"""Shares of the pasted changes that were found. docs/benchmarks.md sets them beside real recall."""
HEADINGS = {
    "good": N_("Reliability: good. {reasons}"),
    "doubtful": N_("Caution: the result is doubtful here, and may miss change. {reasons}"),
    "poor": N_("Warning: the result is not reliable here, and likely misses much of the change. {reasons}"),
}


def reliability_reason(reliability: Reliability) -> str:
    return " ".join(map(say, reliability.reasons))


def reliability_sentence(reliability: Reliability) -> str:
    return _(HEADINGS[reliability.level], reasons=reliability_reason(reliability))


def reliability_of(check: SelfCheck, measures: Measures) -> Reliability:
    tested = note(
        "Of {pasted} test buildings pasted into this imagery, the model found {found}.",
        pasted=check.pasted,
        found=check.found,
    )
    if check.pasted < LEAST_PASTED:
        return Reliability(reasons=[note("There is too little open, unchanged ground to test the model on.")])
    unfamiliar, misaligned = (part / measures.analysed_m2 for part in (measures.unfamiliar_m2, measures.misaligned_m2))
    possible = [
        (unfamiliar > 0.5, note("Most of the imagery is unlike what the model has seen.")),
        (misaligned > 0.5, note("On most of the area the two dates could not be aligned.")),
        (measures.unseen_m2 > measures.analysed_m2, note("Most of the area was not seen on both dates.")),
    ]
    doubts, share = [text for applies, text in possible if applies], check.found / check.pasted
    level: Level = "poor" if share < POOR_UNDER else "doubtful" if doubts or share < GOOD_FROM else "good"
    return Reliability(level=level, reasons=[tested, *doubts])
