"""Which field of an issued layer, a land survey or a layer of approvals means what."""

import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import pandas as pd

from base.errors import NeedsAnswer, Refused
from base.i18n import N_, _, listed
from core.gis.tables import plain
from db.tables import Spelling
from db.workspace import Workspace

LABELS = {
    "number": N_("Patch number"),
    "batch": N_("Batch"),
    "before": N_("Earlier date"),
    "after": N_("Later date"),
    "type": N_("Patch type"),
    "township": N_("Township"),
    "deadline": N_("Deadline"),
    "code": N_("Class code"),
    "name": N_("Class name"),
    "deduction": N_("Deduction (KCXS)"),
    "deducted_class": N_("Deducted class"),
    "settlement": N_("Town or village code (CZCSXM)"),
    "village": N_("Village"),
    "owner": N_("Owner"),
    "parcel": N_("Parcel number"),
    "document": N_("Document number"),
    "start": N_("Date of approval"),
    "end": N_("Date of expiry"),
    "term": N_("Term"),
    "kind": N_("Kind of approval"),
    "use": N_("Approved use"),
}
NEEDED = {"issued": ("number",), "land-survey": ("code", "name")}
"""One of these must be found, or be said to be missing."""


@cache
def usual_spellings() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def likely_meanings(workspace: Workspace, role: str, columns: Iterable[str]) -> dict[str, str]:
    """The field for each meaning that has one, by what this bureau chose before and then by the usual spellings."""
    fields, remembered = {plain(column): column for column in columns}, workspace.rows(Spelling, Spelling.role == role)
    taken = {plain(spelling.field): spelling.meaning for spelling in remembered}
    found = {}
    for meaning, usual in usual_spellings().get(role, {}).items():
        names = map(
            plain,
            [*(spelling.field for spelling in reversed(remembered) if spelling.meaning == meaning), *usual.split("|")],
        )
        if name := next((name for name in names if name in fields and taken.get(name, meaning) == meaning), None):
            found[meaning] = fields[name]
    for name, field in fields.items():
        if field not in found.values() and name not in taken and len(cut_from := _cut_from(name, role)) == 1:
            found.setdefault(cut_from.pop(), field)
    return found


def _cut_from(field: str, role: str) -> set[str]:
    """Return the meanings with a spelling of which a shapefile's ten bytes would leave this name, as 批准日 of 批准日期."""
    return {
        meaning
        for meaning, usual in usual_spellings().get(role, {}).items()
        for name in map(plain, usual.split("|"))
        if field in (name.encode(code)[:10].decode(code, "ignore") for code in ("utf-8", "gbk"))
    }


def settle_meanings(workspace: Workspace, role: str, columns: list[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """The likely meanings, with the user's choices in their place. Those are remembered; an empty one means none."""
    known, fields = usual_spellings().get(role, {}), {plain(column): column for column in columns}
    found = likely_meanings(workspace, role, columns)
    for meaning, field in chosen.items():
        if meaning not in known:
            raise Refused(
                _("A layer of this role has no {name} to map. It has: {known}.", name=meaning, known=listed(known))
            )
        if field and plain(field) not in fields:
            raise Refused(_("There is no field {name}. Fields: {known}.", name=field, known=listed(columns)))
        if field and found.get(meaning) != fields[plain(field)]:
            workspace.save(Spelling(role=role, meaning=meaning, field=field))
        found[meaning] = fields[plain(field)] if field else ""
    needed = NEEDED.get(role, ())
    waived = role == "issued" and "number" in chosen
    if needed and not waived and not any(found.get(meaning) for meaning in needed):
        raise NeedsAnswer(
            _(
                "Which field holds this: {label}? Choose it on the page, or with --field {meaning}=NAME. Fields: {known}.",
                label=_(LABELS[needed[0]]),
                meaning=needed[0],
                known=listed(columns),
            )
        )
    return found


def meant(frame: pd.DataFrame, meanings: Mapping[str, str], meaning: str) -> "pd.Series[str]":
    """That field as trimmed text, which is empty where there is no value or no such field."""
    if not meanings.get(meaning):
        return pd.Series("", frame.index, "str")
    column = frame[meanings[meaning]]
    if pd.api.types.is_float_dtype(column):
        column = column.convert_dtypes()  # 20241108.0 reads as 20241108
    return column.astype("str").fillna("").str.strip()
