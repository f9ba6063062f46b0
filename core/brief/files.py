"""A document as files."""

from dataclasses import replace
from pathlib import Path

from base.i18n import _, listed
from core.brief.render import Paper, escaped, to_html
from core.brief.word import to_docx


def write_document(document: Paper, folder: Path, stem: str = "brief") -> list[Path]:
    """Markdown with its figures, HTML, Word, and the attachments. Only here does the text name those."""
    if document.attachments:
        named = escaped(_("Attached: {known}.", known=listed(document.attachments)))
        document = replace(document, markdown=f"{document.markdown}\n{named}\n")
    files = {
        f"{stem}.md": document.markdown.encode(),
        f"{stem}.html": to_html(document).encode(),
        f"{stem}.docx": to_docx(document),
    }
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    for name, content in (files | {f"figures/{name}": picture for name, picture in document.figures.items()}).items():
        (folder / name).write_bytes(content)
    for name, write in document.attachments.items():
        write(folder / name)
    return [folder / name for name in (*files, *document.attachments)]
