"""The templates by which a bureau replaces the built-in ones."""

import shutil
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from docxtpl import DocxTemplate
from jinja2 import Environment, StrictUndefined, TemplateError, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from base.access import needs
from base.errors import Refused
from base.i18n import _, listed
from core.brief.official import SOURCES, built_in_paper
from core.brief.render import TEMPLATES
from core.brief.word import TEMPLATE, built_in_template, read_template
from core.text import without_controls
from db.workspace import Workspace, atomically

WORD_FILES: dict[str, Callable[[], Any]] = {
    TEMPLATE: built_in_template,
    **{name: partial(built_in_paper, name) for name in SOURCES},
}
NAMES = (*WORD_FILES, *sorted(path.name for path in TEMPLATES.glob("*.j2")))


def own_template(workspace: Workspace, name: str) -> Path:
    return workspace.home / "templates" / name


def write_template(workspace: Workspace, name: str, path: Path) -> None:
    """Write the template that is in use."""
    template = own_template(workspace, name)
    if name in WORD_FILES and not template.exists():
        WORD_FILES[name]().save(path)
    else:
        shutil.copyfile(template if template.exists() else TEMPLATES / name, path)


def fill_template(workspace: Workspace, name: str, facts: dict[str, Any], path: Path) -> None:
    """Write an official paper from the Word template in use."""

    def printable(value: object) -> object:
        return without_controls(value) if isinstance(value, str) else value

    with TemporaryDirectory() as folder, atomically(path) as draft:
        write_template(workspace, name, Path(folder) / name)
        try:
            paper = DocxTemplate(Path(folder) / name)
            paper.render(
                facts, ImmutableSandboxedEnvironment(undefined=StrictUndefined, finalize=printable), autoescape=True
            )
        except (TemplateError, zipfile.BadZipFile, SyntaxError, TypeError) as error:
            raise Refused(_("The template {name} cannot be used: {cause}", name=name, cause=error)) from None
        paper.save(draft)


def template_name(path: Path) -> str:
    """Return the template that a file stands for: the one of its name, and for any other Word file the brief's."""
    return TEMPLATE if path.suffix.lower() == ".docx" and path.name not in SOURCES else path.name


@needs("manage")
def add_template(workspace: Workspace, path: Path, name: str | None = None) -> None:
    """Store a file as the template of that name, or as the one that it stands for."""
    name = name or template_name(path)
    if name not in NAMES:
        raise Refused(_("The template {name} cannot be used: {cause}", name=name, cause=listed(NAMES)))
    try:
        if name in WORD_FILES:
            read_template(path)
        else:
            Environment().parse(path.read_text("utf-8-sig"))
        if name in SOURCES:
            DocxTemplate(path).get_undeclared_template_variables()
    except (TemplateSyntaxError, UnicodeError) as error:
        raise Refused(_("The template {name} cannot be used: {cause}", name=name, cause=error)) from None
    with atomically(own_template(workspace, name)) as draft:
        shutil.copyfile(path, draft)


@needs("manage")
def remove_template(workspace: Workspace, name: str) -> None:
    own_template(workspace, name).unlink(missing_ok=True)
