"""Skills: short notes of GIS know-how, the built-in ones and those in the workspace's `skills` folder."""

import re
from pathlib import Path

import frontmatter
import yaml
from pydantic import BaseModel, Field, ValidationError

from base.access import needs
from base.errors import Refused
from base.faults import fault_text
from base.i18n import _, language
from core.library.terms import groups_in, is_in_glossary, share_held, terms
from db.workspace import Workspace

BUILT_IN_SKILLS = Path(__file__).parent / "notes"
MOST_CHARACTERS, LEAST_HELD = 8000, 0.5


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
        cause = f"{error.errors()[0]['loc'][0]}: {fault_text(error)}"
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
    """Those with a keyword in the sentence, in either language."""
    groups, plain = set(groups_in(sentence, asking=True)), sentence.casefold()

    def is_said(keyword: str) -> bool:
        keyword_groups = set(groups_in(keyword, asking=True))
        return bool(re.search(rf"(?<![a-z]){re.escape(keyword.casefold())}(e?s)?(?![a-z])", plain)) or (
            is_in_glossary(keyword) and keyword_groups <= groups
        )

    return [skill for skill in skills(workspace).values() if any(map(is_said, skill.keywords))][:3]


def explaining(workspace: Workspace, sentence: str) -> Skill | None:
    """The one whose subject the sentence asks about."""

    def held(skill: Skill) -> float:
        text = " ".join([skill.name, *skill.keywords, skill.description, skill.zh])
        return share_held(sentence, set(terms(text, asking=True)))

    best = max(suggested(workspace, sentence), key=held, default=None)
    return best if best and held(best) >= LEAST_HELD else None
