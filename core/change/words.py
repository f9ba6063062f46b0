"""What stored codes are called for a reader."""

from base.i18n import N_, _
from core.gis.measure import MU_M2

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
    "text": N_("located text"),
    "shadow": N_("shadow"),
    "season": N_("season"),
    "misalignment": N_("misalignment"),
    "cloud": N_("cloud"),
    "other": N_("other"),
}


def word(code: str) -> str:
    return _(WORDS[code])


def area_text(area_m2: float) -> str:
    return _("{m2:,.0f} m² ({ha:,.2f} ha, {mu:,.1f} mu)", m2=area_m2, ha=area_m2 / 1e4, mu=area_m2 / MU_M2)
