"""Skills: short notes of GIS know-how, the built-in ones and those in the workspace's `skills` folder."""

from pathlib import Path

import frontmatter
import yaml
from pydantic import BaseModel, Field, ValidationError

from base.access import needs
from base.errors import Refused
from base.i18n import _, language
from core.library.search import ranked, terms
from db.workspace import Workspace

BUILT_IN_SKILLS = Path(__file__).parent / "notes"
MOST_CHARACTERS = 8000


class Skill(BaseModel):
    """`description` explains the subject in a few sentences, and `zh` does so in Chinese. `body` is for the model."""

    name: str = Field(pattern=r"^[\w-]{1,60}$")
    description: str
    zh: str = ""
    keywords: list[str] = []
    body: str = Field(max_length=MOST_CHARACTERS)

    @property
    def explanation(self) -> str:
        return (self.zh if language.get() == "zh" else "") or self.description


def read_skill(path: Path) -> Skill:
    try:
        header, body = frontmatter.parse(path.read_text("utf-8-sig"))
        return Skill.model_validate({"name": path.stem, **header, "body": body})
    except ValidationError as error:
        cause = "{loc[0]}: {msg}".format_map(error.errors()[0])
    except (yaml.YAMLError, UnicodeError) as error:
        cause = str(error)
    raise Refused(_("The skill {name} cannot be read: {cause}", name=path.name, cause=cause))


def skills(workspace: Workspace) -> dict[str, Skill]:
    """One of the bureau's own replaces a built-in one of the same name."""
    paths = [path for folder in (BUILT_IN_SKILLS, workspace.home / "skills") for path in sorted(folder.glob("*.md"))]
    return {skill.name: skill for skill in map(read_skill, paths)}


@needs("manage")
def add_skill(workspace: Workspace, path: Path) -> Skill:
    skill = read_skill(path)
    (workspace.home / "skills").mkdir(exist_ok=True)
    (workspace.home / "skills" / f"{skill.name}.md").write_bytes(path.read_bytes())
    return skill


def suggested(workspace: Workspace, sentence: str) -> list[Skill]:
    """Those with a keyword in the sentence."""
    said = terms(sentence)
    return [one for one in skills(workspace).values() if any(terms(k) and terms(k) <= said for k in one.keywords)][:3]


def explaining(workspace: Workspace, sentence: str) -> Skill | None:
    """The one whose subject the sentence asks about."""
    known = {skill.name: skill for skill in suggested(workspace, sentence)}
    passages = [(one.name, " ".join(one.keywords), f"{one.description} {one.zh}") for one in known.values()]
    return next((known[hit.source] for hit in ranked(sentence, passages)), None)
