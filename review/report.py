"""A run's brief as it stands now, with the verdicts, audit and field list so far."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from core.brief.facts import TABLE_ROWS, gather
from core.brief.figures import figures
from core.brief.render import Paper, to_markdown
from core.change.export import export_patches
from core.profile.surroundings import surroundings
from core.query.language import Features
from db.tables import Run
from db.workspace import Workspace
from review.audit import audit
from review.field.listing import field_list

RISKIEST = 3


def brief(workspace: Workspace, run: Run, selection: Features, around: bool = False) -> Paper:
    """With `around`, it says what lies around the riskiest patches."""
    facts = gather(workspace, run, selection, field_list(workspace, run, selection), audit(workspace, run))
    if around and len(facts.patches):
        facts = replace(facts, surroundings=surroundings(workspace, facts.patches.head(RISKIEST)))
    attached: dict[str, Callable[[Path], object]] = {}
    if facts.totals.patches > TABLE_ROWS:
        attached["patches.xlsx"] = partial(export_patches, workspace, run, selection)
    markdown = to_markdown(workspace.home, facts)
    return Paper(workspace.home, facts.title, markdown, figures(workspace, facts), attached)
