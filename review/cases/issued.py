"""Opening a case for each issued patch. A later delivery of the same numbers corrects them, and removes no case."""

import datetime as dt
import itertools
from dataclasses import replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from sqlmodel import col, select

from base.i18n import N_, Note, note
from core.cases.fields import as_text
from core.cases.ledger import STANDING
from core.gis.cleaning import rows_text
from core.gis.layers import field_values
from core.gis.meanings import meant
from core.gis.measure import Geometries, pieces_of
from core.land.dates import date_or_none, is_readable
from core.land.faults import by_rows, overlaps
from db.case_tables import Case
from db.decisions import Decision
from db.shapes import geometries
from db.tables import Layer
from db.workspace import Workspace, digest
from review.record import reading
from review.record.cases import SAME_SHARE, open_cases
from review.record.recorder import Recorder, recording
from review.record.subjects import of_case

SAME_OUTLINE = 0.98
"""Outlines that share this much of their union are one patch, saved twice."""
TWICE = N_("Rows {rows}: a number such as {sample} is used twice. Each later patch has it with (2) and so on.")
REPEATED = N_("Rows {rows}: a patch such as {sample} is in the ledger already, with this outline, and counts once.")
UNNUMBERED = N_("Rows {rows} have no number, and were given one such as {sample}.")
ABSENT = N_("{count} cases of an earlier delivery are not in this file, and stay in the ledger: {known}.")
OVERRULED = N_("This file corrects a deadline or an outline that somebody had changed, in {count} cases: {known}.")
UNREADABLE = N_("Rows {rows}: a date such as “{sample}” cannot be read.")


def issue(workspace: Workspace, layer: Layer, frame: gpd.GeoDataFrame) -> list[Note]:
    """Returns what is wrong with the layer, by row."""
    rows = pd.DataFrame({name: meant(frame, layer.meanings, name) for name in ("number", "batch", "type", "township")})
    notes, unnumbered = list[Note](), rows.number == ""
    rows["number"] = rows.number.where(~unnumbered, layer.name + "-" + (rows.index + 1).astype("str"))
    for name in ("before", "after", "deadline"):
        texts = meant(frame, layer.meanings, name)
        rows[name] = pd.Series(list(map(date_or_none, texts)), rows.index, object)
        notes += by_rows(UNREADABLE, ~texts.map(is_readable).astype(bool), texts)
    if rows.after.isna().any():
        text = N_("Rows {rows} have no later date (HSX), so approvals are judged on today's.")
        notes.append(note(text, rows=rows_text(rows.index[rows.after.isna()])))
    sources = list(map(digest, frame.geometry.to_wkb(hex=True)))
    rows = rows.assign(fields=field_values(frame), geometry=frame.geometry, source=sources)
    with recording(workspace, "", "tuban") as recorder:
        known = {case.number: case for case in recorder.session.exec(select(Case))}
        numbers, repeated = _numbers(rows, known, layer.name)
        notes += by_rows(TWICE, (numbers != rows.number) & ~repeated, rows.number)
        notes += by_rows(REPEATED, repeated, rows.number) + by_rows(UNNUMBERED, unnumbered, rows.number)
        rows = rows.assign(number=numbers)[~repeated]
        again, fresh, delivered = rows[rows.number.isin(known)], rows[~rows.number.isin(known)], set(rows.number)
        overruled = [row.number for row in again.itertuples() if _correct(recorder, known[row.number], row, layer.name)]
        earlier = (case for case in known.values() if case.layer == layer.name and not (case.ended or case.parent_id))
        absent = sorted(case.number for case in earlier if case.number not in delivered)
        for text, listing in ((OVERRULED, overruled), (ABSENT, absent)):
            notes += [note(text, count=len(listing), known=", ".join(listing[:20]))] if listing else []
        open_cases(recorder.session, _cases(fresh, layer, workspace.settings.case_days))
        notes += _take_in(recorder, fresh.number.tolist(), np.asarray(fresh.geometry))
    return notes + overlaps(frame[~repeated], N_("These rows overlap, and their common ground counts once: {pairs}."))


def _numbers(rows: pd.DataFrame, known: dict[str, Case], layer: str) -> tuple["pd.Series[str]", "pd.Series[bool]"]:
    """The number of each row's case, and whether the row only repeats a patch."""
    given, numbers, repeated = dict[str, shapely.Geometry](), [], []
    for number, outline, after in zip(rows.number, rows.geometry, rows.after, strict=True):
        for copy in itertools.count(1):
            copy_number = number if copy == 1 else f"{number}({copy})"
            case = known.get(copy_number)
            other = case and case.ended != "withdrawn" and (case.layer != layer or _is_another(case, outline, after))
            taken = given.get(copy_number) or (shapely.from_wkb(case.wkb) if case and other else None)
            if taken is None or taken.intersection(outline).area >= SAME_OUTLINE * taken.union(outline).area:
                break
        given.setdefault(copy_number, outline)
        numbers.append(copy_number)
        repeated.append(taken is not None)
    return pd.Series(numbers, rows.index, "str"), pd.Series(repeated, rows.index, bool)


def _is_another(case: Case, outline: shapely.Geometry, after: dt.date | None) -> bool:
    """Return whether a number that is used again is of other ground and another date, as where each batch starts at 1."""
    return after != case.after and not outline.intersects(shapely.from_wkb(case.wkb))


def _cases(rows: pd.DataFrame, layer: Layer, days: int) -> pd.DataFrame:
    return rows.assign(
        origin="issued",
        layer=layer.name,
        batch=rows.batch.replace("", layer.name),
        synthetic=layer.synthetic,
        after=rows.after.fillna(dt.date.today()),
        deadline=rows.deadline.fillna(dt.date.today() + dt.timedelta(days)),
        subject="case/" + rows.number,
        note=[note("Issued in {name}.", name=layer.name)] * len(rows),
    )


def _correct(recorder: Recorder, case: Case, row: Any, layer: str) -> bool:
    """Record what a new delivery changes, and return whether that overrules a person.

    An outline or a deadline that the bureau has changed stays, unless the issued one has changed too.
    """
    subject, why = of_case(recorder.session, case), note("Issued again in {name}.", name=layer)
    values = {"batch": row.batch or layer, "before": row.before, "after": row.after or case.after}
    values |= {"ended": None} if case.ended == "withdrawn" else {}
    past = reading.decisions(recorder.session, Decision.subject == case.subject, reading.STANDING)
    issued = [old.value for old in past if old.what == "deadline" and old.source == "tuban"]
    if row.deadline and [str(row.deadline)] != issued[-1:]:
        values["deadline"] = row.deadline
    wanted = [
        subject.decision(name, as_text(value), old=as_text(getattr(case, name)), note=why)
        for name, value in values.items()
        if name == "deadline" or value != getattr(case, name)
    ]
    if case.source != row.source:
        wanted.append(replace(subject, outline=row.geometry).decision("outline", note=why))
    recorder.store(wanted)
    case.sqlmodel_update(
        {"layer": layer, "source": row.source, "fields": row.fields, "type": row.type, "township": row.township}
    )
    sources = {old.what: old.source for old in past}
    return any(
        sources.get(new.what, "tuban") != "tuban" and (new.what == "outline" or new.old != new.value) for new in wanted
    )


def withdraw_unissued(workspace: Workspace) -> None:
    """Take out of the ledger the cases of layers that were removed or given another role, unless people worked on them."""
    gone = col(Case.layer).not_in(select(Layer.name).where(Layer.role == "issued"))
    worked_on = select(Decision.subject).where(Decision.source != "tuban", reading.STANDING)
    idle = STANDING, Case.origin == "issued", gone, col(Case.parent_id).is_(None), col(Case.subject).not_in(worked_on)
    with recording(workspace, "", "tuban") as recorder:
        session = recorder.session
        for case in session.exec(select(Case).where(*idle)).all():
            why = note("It is no longer in {name}.", name=case.layer)
            recorder.store([of_case(session, case).decision("ended", "withdrawn", note=why)])
            for joined in session.exec(select(Case).where(Case.parent_id == case.id, Case.ended == "merged")).all():
                recorder.store([of_case(session, joined).decision("ended", old="merged")])
                joined.parent_id = None


def _take_in(recorder: Recorder, numbers: list[str], issued: Geometries) -> list[Note]:
    """Let the bureau's own open cases on newly issued ground join the issued one, unless they are past checking."""
    session, both, joined = recorder.session, [], set[int]()
    detected = session.exec(select(Case).where(STANDING, Case.origin == "detected", Case.stage != "closed")).all()
    outlines = geometries(detected)
    inner, outer, pieces = pieces_of(outlines, issued)
    for pair in np.flatnonzero(shapely.area(pieces) >= SAME_SHARE * shapely.area(outlines[inner])):
        case, holder = (
            detected[inner[pair]],
            session.exec(select(Case).where(Case.number == numbers[outer[pair]])).one(),
        )
        if case.stage != "to_check":
            both.append(f"{holder.number} + {case.number}")
        elif case.id not in joined:
            joined.add(case.id)
            why = note("It is part of {number}.", number=holder.number)
            recorder.store([of_case(session, case).decision("ended", "merged", note=why)])
            case.parent_id = holder.id
            fields = {"status": case.status, "person": case.person, "class_after": case.class_after, **case.details}
            values = [*fields.items(), ("note", case.remark), *(("photo", path) for path in case.photos)]
            subject, why = of_case(session, holder), note("Taken over from {number}.", number=case.number)
            recorder.store([subject.decision(what, value, note=why) for what, value in values if value])
    text = N_("These issued patches lie on cases that are decided already, and both stay in the ledger: {pairs}.")
    return [note(text, pairs=", ".join(both[:20]))] if both else []
