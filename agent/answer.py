"""The answer to a change question, from stored facts."""

from agent.state import Finding, State
from base.i18n import _, say
from core.brief.sentences import crossings, found
from core.change.run import run_title
from review.queue import progress


def answer(state: State, finding: Finding) -> str:
    """Plain text, one statement a line."""
    run, totals = finding.run, finding.totals
    done, queued = progress(state.workspace, run)
    lines = [run_title(state.workspace, run), found(totals, finding.selection)]
    if totals.patches or not run.lines:
        lines += crossings(totals, run)
    if state.short_of_period:
        lines.append(_("The imagery covers only part of the period that you asked about."))
    lines += map(say, run.warnings)
    if queued > done:
        lines.append(_("Waiting for review: {count:,}.", count=queued - done))
    if state.turn.brief_id:
        lines.append(_("The brief is ready."))
    return "\n".join(lines)
