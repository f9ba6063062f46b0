"""The findings in words, shared by the brief and the analyst's answer."""

from base.i18n import _, listed
from core.detection.reliability import reliability_sentence
from core.detection.run import caution
from core.patches.words import area_text
from core.query.language import Features, Top, conjuncts
from core.query.restate import condition_text, order_text
from core.selection.patches import Totals
from db.tables import Run


def subject(selection: Features) -> str:
    parts = [*map(condition_text, conjuncts(selection.where))]
    parts.append(order_text(selection.order_by, Top(selection.descending, selection.limit, selection.skip)))
    return _("; ").join(filter(None, parts)) or _("all change")


def found(totals: Totals, selection: Features) -> str:
    if not totals.patches:
        return _("No patch was found ({subject}).", subject=subject(selection))
    confirmed = totals.by_status.get("confirmed", 0)
    values = {"count": totals.patches, "subject": subject(selection), "area": area_text(totals.area_m2)}
    if not confirmed:
        return _("Suspected patches ({subject}): {count:,}, covering {area}.", **values)
    return _(
        "Patches ({subject}): {count:,}, covering {area}. Confirmed: {confirmed:,}. Still suspected: {suspected:,}.",
        confirmed=confirmed,
        suspected=totals.patches - confirmed,
        **values,
    )


def evidence_for_none(totals: Totals, run: Run) -> list[str]:
    """What must be said beside "none": how much was seen, and how well. Where that is badly, `caution` has said it."""
    if totals.patches:
        return []
    seen = _(
        "Analysed: {analysed}. Not seen: {unseen:,.0f} m².",
        analysed=area_text(run.measures.analysed_m2),
        unseen=run.measures.unseen_m2,
    )
    if caution(run):
        return [_("That does not mean that nothing changed: look through the review queue."), seen]
    return [seen, reliability_sentence(run.reliability)]


def by_class(totals: Totals) -> str:
    parts = [
        _("{name} {count:,} ({area:,} m²)", name=name, count=total.patches, area=total.area_m2)
        for name, total in totals.by_class.items()
    ]
    return _("By class: {known}.", known=listed(parts))


def by_district(totals: Totals, most: int = 6) -> str:
    parts = [
        _("{name} {count:,} ({area:,} m²)", name=name or _("elsewhere"), count=total.patches, area=total.area_m2)
        for name, total in list(totals.by_district.items())[:most]
    ]
    return _(
        "By district, largest area first: {known}.",
        known=listed(parts) + ("…" if len(totals.by_district) > most else ""),
    )


def concentration(direction: tuple[str, float] | None) -> str:
    if direction is None:
        return _("Change is spread over the area, in no one direction.")
    return _(
        "Change concentrates in the {direction} of the area, which holds {share:.0%} of it.",
        direction=_(direction[0]),
        share=direction[1],
    )


def crossings(totals: Totals, run: Run) -> list[str]:
    """A sentence for each line that is crossed, then one for those that are not."""
    if not run.comparison.lines:
        return [_("No control line is loaded for this area, so crossings were not checked.")]
    sentences = [
        _(
            "{line}: {count:,} reach inside it, by {area:,} m² in all.",
            line=line,
            count=total.patches,
            area=total.area_m2,
        )
        if run.comparison.lines.get(line) == "keep-out"
        else _(
            "{line}: {count:,} reach outside it, by {area:,} m² in all.",
            line=line,
            count=total.patches,
            area=total.area_m2,
        )
        for line, total in totals.by_line.items()
        if total.patches
    ]
    clear = [line for line, total in totals.by_line.items() if not total.patches]
    return sentences + ([_("No patch crosses {lines}.", lines=listed(clear))] if clear else [])
