"""The ledger, and the three lists, as files."""

from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd

from base.i18n import Note, _
from core.cases.fields import FIELDS, OWN
from core.cases.ledger import find_case, ledger
from core.cases.matching import Matching
from core.cases.words import CODED, HEADINGS, value_text
from core.gis.layers import field_values
from core.gis.tables import plain
from core.gis.workbook import Worksheet, write_workbook
from core.gis.writers import write_layer
from core.land.approvals import suggestion_reason
from core.land.classes import class_code, class_name
from core.land.rounding import in_unit, with_unit
from core.patches.words import patch_class, word
from core.selection.export import published
from db.case_tables import Case
from db.tables import Run
from db.workspace import Workspace
from review.cases.workbooks import ledger_keys, write_ledger, write_ledgers
from review.record.history import case_history

PROPERTIES = [
    "number",
    "origin",
    "batch",
    "district",
    "village",
    "owner",
    "stage",
    "status",
    "finding",
    "person",
    "deadline",
    "overdue",
    "area_m2",
    "area_mu",
    "area_ha",
    "farmland_m2",
    "agricultural_m2",
    "construction_m2",
    "unused_m2",
    "unsurveyed_m2",
    "basic_farmland_m2",
    "red_line_m2",
    "slivers",
    "survey",
    "classes",
    "class_before",
    "class_after",
    "approved_m2",
    "unapproved_m2",
    "expired_m2",
    "documents",
    "crosses",
    "overlap_m2",
    "suggestion",
    "reason",
    "before",
    "after",
    "sighting",
    "sighted",
    "photos",
    "remark",
    "patch_id",
    "earlier",
    "repeated_m2",
]


def published_cases(cases: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Return the documented properties, the rest of the case's record, and every field that it was issued with."""
    recorded = [field.name for field in FIELDS] + [name for name in cases if name.startswith(OWN)]
    columns = list(dict.fromkeys([*PROPERTIES, *recorded]))
    frame = cases.assign(
        area_mu=in_unit(cases.area_m2, "mu"),
        area_ha=in_unit(cases.area_m2, "ha"),
        classes=[
            ";".join(f"{class_code(part['code'])}:{part['area_m2']}" for part in classes) for classes in cases.classes
        ],
        class_before=cases.class_before.map(class_code).astype("str"),
        reason=list(map(suggestion_reason, cases.itertuples())),
        photos=cases.photos.map(len),
        patch_id=cases.patch_id.astype("Int64"),
        **{name: cases[name].astype("str") for name in ("deadline", "before", "after", "sighted")},
    )
    issued = pd.DataFrame(cases.fields.tolist(), cases.index)
    issued = issued.loc[:, ~issued.columns.map(plain).duplicated()] if len(issued.columns) else issued
    issued = issued.rename(
        columns=lambda name: f"issued_{name}" if plain(name) in (*columns, "geometry", "fid") else name
    )
    mixed = [name for name, kind in issued.dtypes.items() if kind == "object"]
    return frame[[*columns, "geometry"]].join(issued.astype(dict.fromkeys(mixed, "str")))


def export_cases(
    workspace: Workspace, cases: gpd.GeoDataFrame, path: Path, crs: str | None = None, unit: str = "mu"
) -> list[Note]:
    """The format follows the extension. A folder gets one workbook a township. Returns what was changed to suit it."""
    if not path.suffix or path.is_dir():
        write_ledgers(workspace, cases, path, unit, crs)
    elif path.suffix.lower() == ".xlsx":
        write_ledger(workspace, cases, path, unit, crs)
    elif path.suffix.lower() == ".csv":
        return write_layer(published_cases(cases).assign(key=ledger_keys(cases, "C")), path, crs)
    else:
        return write_layer(published_cases(cases), path, crs)
    return []


def issued_list(matching: Matching, match: str) -> pd.DataFrame:
    cases = matching.issued[matching.issued.match == match]
    columns = {
        _(HEADINGS[name]): [value_text(name, value) for value in cases[name]]
        for name in ("number", "district", "status", "suggestion")
    }
    return pd.DataFrame(
        columns | areas_in_mu(cases) | {with_unit(_("Found by Tuban"), "mu"): in_unit(cases.detected_m2, "mu")},
        cases.index,
    )


def found_list(matching: Matching) -> pd.DataFrame:
    patches = matching.found_only
    columns: dict[str, Any] = {
        _("Number"): patches.id.astype("str"),
        _("Township"): patches.district,
        _("Class"): list(map(patch_class, patches.kind, patches["type"])),
        _("Review"): list(map(word, patches.status)),
        _("Earlier class"): [code and class_name(code) for code in patches.class_before],
        _("Suggestion"): [value_text("suggestion", code) for code in patches.suggestion],
        _("Line crossed"): patches["crosses"],
    }
    return pd.DataFrame(columns | areas_in_mu(patches), patches.index)


def areas_in_mu(frame: pd.DataFrame) -> dict[str, Any]:
    return {with_unit(HEADINGS[name], "mu"): in_unit(frame[name], "mu") for name in ("area_m2", "farmland_m2")}


def export_matching(matching: Matching, run: Run, title: str, path: Path, crs: str | None = None) -> None:
    """A workbook with a sheet for each list, or one layer with the property `match`."""
    if path.suffix.lower() == ".xlsx":
        lists = {_(label): issued_list(matching, match) for match, label in CODED["match"].items()}
        lists = {**lists, _("found but not issued"): found_list(matching)}
        write_workbook([Worksheet(name, name, title, table) for name, table in lists.items()], path)
        return
    issued = published_cases(matching.issued)[["number", "district", "area_m2", "farmland_m2", "status", "geometry"]]
    found = published(matching.found_only, run).assign(number=matching.found_only.id.astype("str"), match="found_only")
    found = found.reindex(columns=[*issued.columns, "match", "confidence"])
    write_layer(pd.concat([issued.join(matching.issued[["match", "confidence"]]), found], ignore_index=True), path, crs)


def as_records(cases: gpd.GeoDataFrame) -> list[dict[str, Any]]:
    return field_values(published_cases(cases))


def named_case(workspace: Workspace, number: str) -> gpd.GeoDataFrame:
    """The ledger's one row of that number."""
    with workspace.reading() as session:
        id = find_case(session, number).id
    return ledger(workspace, Case.id == id, samples=True)


def case_record(workspace: Workspace, case_row: gpd.GeoDataFrame) -> dict[str, Any]:
    case = next(case_row.itertuples())
    history = [
        line.decision.model_dump(mode="json", include={"created", "what", "value", "by", "account", "action"})
        | {"text": line.text, "undone": line.undone}
        for line in case_history(workspace, case.subject)
    ]
    return as_records(case_row)[0] | {
        "classes": case.classes,
        "approvals": case.approvals,
        "photos": case.photos,
        "version": case.version,
        "proposals": case.proposals,
        "returned": case.returned,
        "history": history,
    }


def matching_record(matching: Matching, run: Run) -> dict[str, Any]:
    """Issued patches by their numbers, and the run's own by their ids."""
    lists = {match: matching.issued.number[matching.issued.match == match].tolist() for match in CODED["match"]}
    return {"run": run.id, **lists, "found_only": matching.found_only.id.tolist()}
