"""Routing a request: small talk, a concept, a question about the workspace, or work and the toolkits that it needs."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from agent.planner.lexer import Lexicon, Token, phrases, tokens, words_of
from agent.planner.words import key
from agent.skills import explaining
from core.library.search import search
from db.tables import Layer
from db.workspace import Workspace

Kind = Literal["talk", "concept", "workspace", "work"]
WORDS = Path(__file__).parent / "routes.toml"
OF_WORK = ("change", "district", "date", "measure", "brief", "unit", "drawn")
OF_CHANGE = ("change", "cross", "brief")


@dataclass(frozen=True)
class Route:
    kind: Kind
    topics: tuple[str, ...] = ()
    """For work, its toolkits. Otherwise, the values of the words that decided it."""
    sure: bool = True


@cache
def _cues(*kinds: str) -> Lexicon:
    return phrases({kind: words_of(WORDS)[kind] for kind in kinds})


def cued(sentence: str, kind: str) -> list[str]:
    """The values of the phrases of that kind in the sentence."""
    return list(dict.fromkeys(token.value for token in tokens(sentence, _cues(kind)) if token.kind == kind))


def route(workspace: Workspace, sentence: str, said: list[Token]) -> Route:
    """`said` is the sentence in the change grammar's words."""
    layers = {key(name): ("layer", one.name) for one in workspace.rows(Layer) for name in (one.name, *one.aliases)}
    own = [t for t in tokens(sentence, {**layers, **_cues("talk", "holding", "filler")}) if t.kind != "filler"]
    kinds, values = {token.kind for token in own}, tuple(token.value for token in own)
    if kinds == {"talk"}:
        return Route("talk", values)
    if kinds == {"holding"} or (kinds == {"holding", "layer"} and "fields" in values):
        return Route("workspace", values)
    concept, kits = cued(sentence, "concept"), cued(sentence, "toolkit")
    particular = any(token.kind in ("district", "date", "drawn") for token in said) or points_at_patch(said)
    particular |= bool({"maps", "profiles"} & set(kits))
    working = particular or any(token.kind in OF_WORK for token in said)
    if (
        "sure" in concept
        and not particular
        and not any(token.text in ("how many", "多少", "哪些", "which") for token in said if "等于" not in sentence)
    ):
        return Route("concept")
    if (
        concept
        and not working
        and "layer" not in kinds
        and (explaining(workspace, sentence) or search(workspace, sentence))
    ):
        return Route("concept")
    on_change = any(token.kind in OF_CHANGE or token.value == "patch" for token in said)
    sure = bool(working or on_change or kits or "layer" in kinds)
    return Route("work", ("query", *(["change"] if on_change else []), *kits), sure)


def points_at_patch(said: list[Token]) -> bool:
    """Whether it speaks of a patch by its number, or as “it” or “this one”."""
    return any(token.kind == "it" for token in said) or (
        any(token.value == "patch" for token in said) and any(token.kind == "number" for token in said)
    )
