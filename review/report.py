"""A run's brief as it stands now, with the verdicts, audit and field list so far."""

from pathlib import Path

from core.brief.facts import gather
from core.brief.figures import figures
from core.brief.render import Document, to_html, to_markdown
from core.brief.word import to_docx
from core.query.language import Features
from db.tables import Run
from db.workspace import Workspace
from review.audit import audit
from review.field.listing import field_list


def brief(workspace: Workspace, run: Run, selection: Features) -> Document:
    facts = gather(workspace, run, selection, field_list(workspace, run, selection), audit(workspace, run))
    return Document(workspace.home, facts.title, to_markdown(workspace.home, facts), figures(workspace, facts))


def write_brief(document: Document, folder: Path) -> list[Path]:
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    for name, picture in document.figures.items():
        (folder / "figures" / name).write_bytes(picture)
    files = {
        "brief.md": document.markdown.encode(),
        "brief.html": to_html(document).encode(),
        "brief.docx": to_docx(document),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return [folder / name for name in files]
