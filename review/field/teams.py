"""Dealing stops to teams, by township, so that each team keeps what it was given."""

import numpy as np
import pandas as pd
import scipy  # which loads a part when it is first used
from numpy.typing import NDArray
from sqlmodel import col, delete

from base.access import needs
from db.tables import Assignment
from db.workspace import Workspace

Places = NDArray[np.complex128]
"""As east + i north, on one scale."""
Teams = NDArray[np.int64]


def deal(workspace: Workspace, key: str, degrees: np.ndarray, districts: "pd.Series[str]", count: int) -> Teams:
    """Team numbers from 1. Once a list has gone out, a stop goes to the team of the nearest one on it, in its township."""
    given, townships = workspace.rows(Assignment, Assignment.deal == key), districts.to_numpy()
    if not len(degrees):
        return np.zeros(0, int)
    scale = np.array([np.cos(np.radians(degrees[:, 1].mean())), 1])
    if not given:
        return by_township((degrees * scale) @ [1, 1j], townships, count)
    known = pd.DataFrame([row.model_dump() for row in given])
    teams = np.zeros(len(degrees), int)
    for township in set(townships):
        members = townships == township
        if not len(earlier := known[known.district == township]):  # a new township goes whole to its neighbour's team
            nearest = scipy.spatial.KDTree(known[["lon", "lat"]] * scale).query(degrees[members].mean(0) * scale)[1]
            teams[members] = known.team.iloc[nearest]
        else:
            teams[members] = earlier.team.iloc[
                scipy.spatial.KDTree(earlier[["lon", "lat"]] * scale).query(degrees[members] * scale)[1]
            ]
    return teams


def by_township(places: Places, townships: np.ndarray, count: int) -> Teams:
    """A township is shared only where there are more teams than townships, and then no team has two."""
    unit = pd.factorize(townships, sort=True)[0]
    loads = np.bincount(unit)
    if count <= len(loads):
        middles = pd.Series(places).groupby(unit).mean().to_numpy()
        return _halved(middles, loads, count)[unit]
    shares, teams = np.ones(len(loads), int), np.zeros(len(places), int)
    for _extra in range(min(count, len(places)) - len(loads)):
        shares[(loads / shares).argmax()] += 1
    for number, share in enumerate(shares):
        members = unit == number
        teams[members] = shares[:number].sum() + _halved(places[members], np.ones(members.sum(), int), share)
    return teams


def _halved(places: Places, loads: NDArray[np.int64], count: int) -> Teams:
    """Loads as equal as halving across the longer side can make them. No team is left empty."""
    if count < 2:
        return np.ones(len(places), int)
    along = places.real if np.ptp(places.real) > np.ptp(places.imag) else places.imag
    order, half = along.argsort(kind="stable"), count // 2
    fairest = int(np.abs(loads[order].cumsum() - loads.sum() * half / count).argmin()) + 1
    first, second = np.split(order, [min(max(fairest, half), len(places) - (count - half))])
    teams = np.zeros(len(places), int)
    teams[first] = _halved(places[first], loads[first], half)
    teams[second] = half + _halved(places[second], loads[second], count - half)
    return teams


@needs("judge")
def keep(workspace: Workspace, stops: pd.DataFrame) -> None:
    """Record a list that goes out. Its stops have `deal`, `team`, `district` and a `geometry`."""
    dealt = stops[stops.deal != ""]
    if dealt.empty:
        return
    key, points = dealt.deal.iloc[0], dealt.geometry.representative_point()
    with workspace.together(), workspace.writing() as session:
        known = {(assignment.lon, assignment.lat) for assignment in workspace.rows(Assignment, Assignment.deal == key)}
        session.add_all(
            Assignment(deal=key, team=int(team), district=district, lon=point.x, lat=point.y)
            for team, district, point in zip(dealt.team, dealt.district, points, strict=True)
            if (point.x, point.y) not in known
        )


def is_kept(workspace: Workspace, stops: pd.DataFrame) -> bool:
    return bool(workspace.count(Assignment, col(Assignment.deal).in_(stops.deal.unique())))


@needs("judge")
def deal_again(workspace: Workspace, stops: pd.DataFrame) -> None:
    """Forget which team had which of this list's stops."""
    with workspace.writing() as session:
        session.exec(delete(Assignment).where(col(Assignment.deal).in_(stops.deal.unique())))
