"""What a query by type or cover leaves out, because the model could not read that of every patch."""

from base.i18n import Note, note
from core.gis.measure import MU_M2
from core.query.engine import Engine
from core.query.language import PATCHES, Compare, Features, Logic, Node, rewritten, walk

UNSURE_FIELDS = ("type", "cover_before", "cover_after")


def left_out(engine: Engine, selection: Features) -> Note | None:
    """Of the patches that meet the other conditions, those that were passed over only for an unknown value."""
    tests = [part for part in walk(selection.where) if isinstance(part, Compare) and part.value in UNSURE_FIELDS]
    if selection.layers != (PATCHES,) or not tests:
        return None

    def or_unknown(node: Node) -> Node:
        if isinstance(node, Compare) and node in tests:
            return Logic("or", (node, Compare(node.value, "is", "unknown")))
        return node

    unranked = Features(selection.layers, selection.where)
    chosen, possible = engine.select(unranked), engine.select(rewritten(unranked, or_unknown))
    passed_over = possible.drop(chosen.index, errors="ignore").query("status != 'rejected'")
    if passed_over.empty:
        return None
    return note(
        "Left out, because the model cannot tell their type or cover: {count:,} more patches, of {m2:,.0f} m² ({mu:,.1f} mu).",
        count=len(passed_over),
        m2=float(passed_over.area_m2.sum()),
        mu=float(passed_over.area_m2.sum() / MU_M2),
    )
