"""A request for a profile: places, perhaps one dimension, and no other content word."""

from collections.abc import Sequence
from pathlib import Path

from agent.planner.followups import Call
from agent.planner.lexer import Lexicon, phrases, tokens, words_of
from agent.state import State

WORDS = Path(__file__).parent / "profile_words.toml"
PASSED = {
    "profile",
    "describe",
    "around",
    "focus",
    "those",
    "filler",
    "stop",
    "side",
    "whether",
    "versus",
    "story",
    "it",
    "drawn",
    "both",
    "brief",
    "district",
}


def profile_call(state: State, known: Lexicon, earlier: Sequence[str]) -> Call | None:
    """`earlier` are the chat's sentences, whose districts “these two” and a bare follow-up mean."""
    own = {
        **known,
        **phrases(words_of(WORDS)),
        **{key: value for key, value in known.items() if value[0] == "district"},
    }
    said = tokens(state.sentence, own)
    kinds, names = {token.kind for token in said}, [token.value for token in said if token.kind == "district"]
    rest = [token for token in said if token.kind not in PASSED and token.value != "patch"]
    foci = [token.value for token in said if token.kind == "focus"]
    before = [token.value for sentence in earlier for token in tokens(sentence, own) if token.kind == "district"]
    on_patch = any(token.value == "patch" for token in said) or (
        "it" in kinds and "around" in kinds and state.focus.patch is not None
    )
    arguments: dict[str, object] = {"focus": "night" if "night" in foci else next(iter(foci), None)}
    if on_patch:
        numbers = [int(token.text) for token in rest if token.text.isdigit()]
        if (
            not kinds & {"around", "profile"}
            or len(numbers) != len(rest)
            or numbers[1:]
            or not (numbers or state.focus.patch)
        ):
            return None
        return "profile", arguments | {"patch": numbers[0] if numbers else state.focus.patch}
    if "profile" in kinds and [token.kind for token in rest] == ["unknown"]:
        return "profile", arguments | {"districts": names, "address": rest[0].text}
    if not names and "drawn" not in kinds and (foci or "those" in kinds or "profile" in kinds):
        names = list(dict.fromkeys(reversed(before)))[: 2 if "those" in kinds else 1][::-1]
    placed = names or "drawn" in kinds or ("those" in kinds and not state.focus.own)
    if rest or not ("profile" in kinds or (placed and kinds & {"describe", "focus"})):
        return None
    return "profile", arguments | {"districts": names}
