"""What is wrong with a land survey or a layer of approvals, by row. Rows are counted from 1, as in the file."""

from collections.abc import Mapping

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from base.i18n import N_, Note, note
from core.gis.cleaning import rows_text
from core.gis.meanings import meant
from core.gis.measure import area_m2
from core.gis.tables import numbers
from core.land.classes import class_coded, class_named, class_of, disputed, fitting_standards, group_of
from core.land.parcels import class_kinds, deductions
from core.land.permits import permits_of, unread_date_fields
from core.land.survey import FAULT_M2

MOST_PAIRS = 20


def by_rows(text: str, faulty: "pd.Series[bool]", values: "pd.Series[str]") -> list[Note]:
    """A note on the rows that are faulty, if any is, with the value of the first."""
    if not faulty.any():
        return []
    return [note(text, rows=rows_text(faulty.index[faulty]), sample=values[faulty].iloc[0][:40])]


def survey_faults(frame: gpd.GeoDataFrame, meanings: Mapping[str, str], standard: str) -> list[Note]:
    code, name, deduction = (meant(frame, meanings, meaning) for meaning in ("code", "name", "deduction"))
    both = (code + " " + name).str.strip()
    kinds = pd.DataFrame({"code": code, "name": name, "both": both}).drop_duplicates().itertuples()
    read = {
        kind.both: (
            class_of(kind.code, kind.name, standard),
            class_coded(kind.code, standard),
            class_named(kind.name, standard),
        )
        for kind in kinds
    }
    unknown = both.isin([text for text, (found, *_rest) in read.items() if not found])
    at_odds = both.isin([text for text, (_found, a, b) in read.items() if a and b and group_of(a) != group_of(b)])
    shares = deductions(deduction)
    notes = [
        *by_rows(
            N_("Rows {rows}: a class such as “{sample}” is not known, and counts as not in the survey."), unknown, both
        ),
        *by_rows(N_("Rows {rows}: code and name disagree, as in “{sample}”. The name was taken."), at_odds, both),
        *by_rows(
            N_("Rows {rows}: a deduction such as “{sample}” is no share, and was not made."), shares.isna(), deduction
        ),
        *by_rows(
            N_("Rows {rows}: a deduction such as “{sample}” was read as per cent."),
            shares.notna() & (numbers(deduction) >= 1),
            deduction,
        ),
    ]
    pairs = class_kinds(frame, meanings)
    if codes := disputed(pairs, fitting_standards(pairs)) if standard == "third" else []:
        text = N_("The codes {codes} were read as the third survey's. If they are another standard's, say which.")
        notes.append(note(text, codes=", ".join(codes[:8])))
    if not meanings.get("deduction"):
        notes.append(note("No field gives the deduction KCXS, so farmland includes its ridges."))
    return notes


def approval_faults(frame: gpd.GeoDataFrame, meanings: Mapping[str, str], name: str) -> list[Note]:
    permits = pd.DataFrame(permits_of(frame, meanings, name), frame.index)
    unreadable = N_("Rows {rows}: a date such as “{sample}” cannot be read, so these are not taken to be in force.")
    endless = N_("Rows {rows}: temporary use such as {sample} has no end, and is not taken to be in force.")
    notes = [
        *by_rows(unreadable, permits.unreadable != "", permits.unreadable),
        *by_rows(
            N_("Rows {rows}: the expiry, such as “{sample}”, is before the approval."),
            pd.to_datetime(permits.end) < pd.to_datetime(permits.start),
            permits.end.astype("str"),
        ),
        *by_rows(endless, permits.temporary & permits.end.isna() & (permits.unreadable == ""), permits.document),
    ]
    if unread := unread_date_fields(frame, meanings):
        text = N_(
            "These fields look like dates and were not understood: {fields}. An approval is not in force where one of them may speak against it. Say which field is the start and which the end, or that there is none (--field end=)."
        )
        notes.append(note(text, fields=", ".join(unread)))
    elif not any(map(meanings.get, ("start", "end", "term"))) and not permits.temporary.all():
        notes.append(note("No field gives a date, so these approvals count as always in force."))
    return notes + overlaps(frame, N_("These rows overlap, and their common ground counts once: {pairs}."))


def livestock_faults(frame: gpd.GeoDataFrame, meanings: Mapping[str, str], name: str, on_m2: np.ndarray) -> list[Note]:
    """Return a note on the filings for livestock, given the m² of each row that lie on permanent basic farmland."""
    permits = pd.DataFrame(permits_of(frame, meanings, name), frame.index)
    text = N_("Rows {rows}: a filing for livestock, such as {sample}, lies on permanent basic farmland.")
    return by_rows(text, permits.livestock & (on_m2 > 0), permits.document)


def overlaps(frame: gpd.GeoDataFrame, text: str) -> list[Note]:
    """A note that lists the pairs of rows that share ground, if any do."""
    shapes = np.asarray(frame.geometry)
    first, second = shapely.STRtree(shapes).query(shapes, predicate="intersects")
    first, second = first[first < second], second[first < second]
    sizes = area_m2(shapely.intersection(shapes[first], shapes[second]))
    pairs = [
        f"{frame.index[row] + 1} + {frame.index[other] + 1} ({size:,.0f} m²)"
        for row, other, size in sorted(zip(first, second, sizes, strict=True))
        if size >= FAULT_M2
    ]
    return (
        [note(text, pairs=", ".join(pairs[:MOST_PAIRS]) + (" …" if len(pairs) > MOST_PAIRS else ""))] if pairs else []
    )
