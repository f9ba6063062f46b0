"""A run's brief as it stands now, with the verdicts, audit and field list so far."""

import datetime as dt
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely

from base.i18n import _
from core.brief.case_facts import case_section
from core.brief.facts import TABLE_ROWS, gather
from core.brief.figures import figures
from core.brief.render import Paper, to_markdown
from core.cases.ledger import ledger
from core.cases.matching import matching
from core.patches.store import in_run
from core.profile.surroundings import surroundings
from core.query.language import Features
from core.selection.export import export_patches
from db.case_tables import Case
from db.tables import Run
from db.workspace import Workspace
from review.desk.audit import audit
from review.field.listing import field_list

RISKIEST = 3


def brief(
    workspace: Workspace, run: Run, selection: Features, around: bool = False, stops: gpd.GeoDataFrame | None = None
) -> Paper:
    """With `around`, it says what lies around the riskiest patches. `stops` is its field list, where the caller has it."""
    stops = field_list(workspace, run, selection) if stops is None else stops
    facts = gather(workspace, run, selection, stops, audit(workspace, run))
    if around and len(facts.patches):
        facts = replace(facts, surroundings=surroundings(workspace, facts.patches.head(RISKIEST)))
    attached: dict[str, Callable[[Path], object]] = {}
    if facts.totals.patches > TABLE_ROWS:
        attached["patches.xlsx"] = partial(export_patches, workspace, run, selection)
    markdown = to_markdown(workspace.home, facts)
    if selection == Features() and len(cases := _issued_in(workspace, run)):
        markdown += f"\n## {_('6. Issued patches')}\n\n" + case_section(
            workspace, cases, matching(workspace, run, cases)
        )
    return Paper(workspace.home, facts.title, markdown, figures(workspace, facts), attached)


def _issued_in(workspace: Workspace, run: Run) -> gpd.GeoDataFrame:
    cases = ledger(workspace, Case.origin == "issued")
    outlines = np.asarray(cases.geometry)
    return cases[in_run(run, outlines) & shapely.intersects(shapely.from_wkb(run.wkb), outlines)]


def ledger_brief(workspace: Workspace, cases: gpd.GeoDataFrame) -> Paper:
    """Of cases alone. It needs no imagery."""
    title = _("Brief on the ledger")
    heading = f"# {title}\n\n{_('As of {date}.', date=dt.date.today())}\n\n"
    return Paper(workspace.home, title, heading + case_section(workspace, cases, None), {})
