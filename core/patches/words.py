"""What stored codes are called for a reader."""

from base.i18n import N_, _
from core.gis.measure import MU_M2, whole_m2
from db.tables import Patch

WORDS = {
    "new_building": N_("new building"),
    "demolished": N_("demolished building"),
    "rebuilt": N_("rebuilt building"),
    "land_change": N_("land change"),
    "proposed": N_("suspected"),
    "confirmed": N_("confirmed"),
    "rejected": N_("rejected"),
    "field_check": N_("sent to the field"),
    "no_change": N_("no other change"),
    "undo": N_("undone"),
    "unknown": N_("unknown"),
    "building": N_("building"),
    "all": N_("all change"),
    "site": N_("building site or pushed soil"),
    "pond": N_("pond"),
    "land": N_("land"),
    "cover": N_("land cover"),
    "road": N_("road"),
    "vegetation": N_("vegetation"),
    "water": N_("water"),
    "bare": N_("bare land"),
    "house": N_("house"),
    "block": N_("block"),
    "shed": N_("shed"),
    "factory": N_("factory"),
    "layer": N_("layer"),
    "district": N_("districts"),
    "keep-out": N_("keep-out line"),
    "keep-in": N_("keep-in line"),
    "issued": N_("issued patches"),
    "land-survey": N_("land survey"),
    "approval": N_("approvals"),
    "text": N_("located text"),
    "shadow": N_("shadow"),
    "season": N_("season"),
    "misalignment": N_("misalignment"),
    "cloud": N_("cloud"),
    "other": N_("other"),
}

LAND_CHANGES = {
    "building": N_("group of buildings"),
    "demolished": N_("cleared buildings"),
    "other": N_("other change"),
}


def word(code: str) -> str:
    return _(WORDS[code])


def patch_class(kind: str, type: str) -> str:
    """A building by what happened to it, and other change by its type where that is known."""
    if kind != "land_change" or type == "unknown":
        return word(kind)
    return _(LAND_CHANGES[type]) if type in LAND_CHANGES else word(type)


def class_of(patch: Patch) -> str:
    kind = patch.reviewed_kind or patch.kind
    return patch_class(kind, patch.type if kind == patch.kind else "unknown")


def area_text(area_m2: float) -> str:
    return _("{m2:,.0f} m² ({ha:,.2f} ha, {mu:,.1f} mu)", m2=whole_m2(area_m2), ha=area_m2 / 1e4, mu=area_m2 / MU_M2)
