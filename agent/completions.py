"""What is shown while a request is typed: how it reads so far, and ways to go on that the parser accepts."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from agent.chips import chips
from agent.holdings import Holdings
from agent.intent import Intent, Reading
from agent.memory import Focus
from agent.planner.lexer import Sentence, key, vocabulary
from agent.planner.names import plain_layers, spellings, workspace_phrases
from agent.planner.parser import parse
from agent.planner.roles import is_chinese, tokens_of
from agent.planner.tokens import Roles, Token, any_has
from agent.planner.world import UnreadError, World
from agent.suggestions import is_offered
from agent.understanding import OrderDeclined, check_not_an_order, understood
from base.i18n import N_, _, language, speaking
from core.query.description import measures
from core.query.labels import field_text
from core.query.language import Compare, walk

ENDINGS = "../endings.toml"
MOST_SHOWN, MOST_PARSES, MOST_LETTERS, LONGEST_STEM = 6, 9, 200, 3
"""A request is parsed in about 5 ms, and `MOST_PARSES` keeps a keystroke well within 150 ms. A stem is in tokens."""
UNCONVERTED = re.compile(r"(?<![\da-zA-Z])[a-z][a-z' ]*$")
"""The letters that a Chinese input method has not yet turned into characters."""
GROUPS = ("village", "stage", "person", "finding", "status")
NAMED = ("village", "person", "party", "project", "batch")
KINDS = {
    "PLACE": N_("district"),
    "LINE": N_("control line"),
    "STATE": N_("state or name"),
    "MEASURE": N_("measure"),
    "LAND": N_("land class"),
    "THING": N_("layer or class"),
    "REPORT": N_("paper"),
    "VALUE": N_("field"),
    "CASE": N_("case"),
}
"""What a word is called beside its completion, by its role, in the order in which completions are listed."""


class Completion(NamedTuple):
    kept: str
    added: str
    """The request is `kept` and then `added`."""
    hint: str = ""


@dataclass(frozen=True)
class Preview:
    """`state` says what sending the request would do: run it, ask about it, or decline it as an order."""

    state: Literal["", "runs", "asks", "order"] = ""
    chips: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)
    completions: list[Completion] = field(default_factory=list)


class Entry(NamedTuple):
    word: str
    key: str
    kind: str
    meaning: str
    """The same for words that mean the same, of which one is offered."""
    named: str = ""
    """The field that it is a value of, as a village or a person is."""


def preview(world: World, focus: Focus, text: str) -> Preview:
    """Return the reading of a request that is being typed, with its completions. Nothing is run or stored."""
    if len(text) > MOST_LETTERS:
        return Preview()
    tokens = tokens_of(text, world)
    half_typed = bool(tokens) and tokens[-1].has("unknown")
    chinese = is_chinese(tokens[:-1] if half_typed and tokens[-1].text.isascii() else tokens)
    with speaking(language.get() if chinese is None else "zh" if chinese else "en"):
        words = list(islice(_words(world, text, tokens), MOST_SHOWN))
        if not tokens:
            return Preview(completions=_endings(world, "", None))
        if words and half_typed:  # such a word is not yet wrong
            before = understood(world, focus, words[0].kept, [], False).reading if words[0].kept.strip() else Reading()
            return Preview(chips=_chips(before.intent), completions=words)
        try:
            check_not_an_order(world, focus, tokens)
        except OrderDeclined:
            return Preview("order")
        reading = understood(world, focus, text, [], False).reading
        nearest = reading.intent or next(iter(reading.offers), None)
        is_question = not any_has(tokens, "unknown") and not (nearest and not nearest.subject)
        endings = _endings(world, text, reading.intent) if is_question else []
        completions = [*words[: MOST_SHOWN - min(len(endings), MOST_SHOWN // 2)], *endings][:MOST_SHOWN]
        return Preview("runs" if reading.intent else "asks", _chips(nearest), reading.unplaced, completions)


def _chips(intent: Intent | None) -> list[str]:
    if intent and (intent.map or intent.profile):
        return [_("A map") if intent.map else _("A profile")]
    return [chip.text for chip in chips(intent)] if intent else []


def _meaning(holdings: Holdings, word: str, kind: str, roles: Roles) -> object:
    """Return what a word means in this workspace, or None where nothing that is loaded can answer to it."""
    if kind == "VALUE":
        usable = (known for known in holdings.known.values() if known.source in ("", *holdings.sources))
        return next((named.name for known in usable if (named := known.field(word))), None)
    if kind == "STATE":
        return [state for state in roles[kind] if state.source in holdings.sources and not state.needs_field]
    needed = {"LAND": "survey", "MEASURE": "cases", "REPORT": "cases"}.get(kind)
    return roles[kind] if (not needed or needed in holdings.sources) and (kind != "LINE" or "THING" in roles) else None


@lru_cache(maxsize=8)
def _entries(holdings: Holdings) -> list[Entry]:
    """Return the workspace's words that can be completed, those of the more telling kinds first."""
    entries = []
    phrases = [
        entry for entry in workspace_phrases(holdings, plain_layers(holdings, Sentence(""))) if "VALUE" not in entry[1]
    ]
    names = [
        name for known in holdings.known.values() for field in known.fields for name in field.aliases or [field.name]
    ]
    for word, roles in (*phrases, *((name, {"VALUE": name}) for name in names)):
        kind = next((role for role in KINDS if role in roles), None)
        if kind and (meaning := _meaning(holdings, word, kind, roles)):
            tests = [state.condition for state in roles.get("STATE", ())]
            named = next((name for name in NAMED if Compare(name, "is", word) in tests), "")
            entries.append(Entry(word, key(word), kind, repr(meaning), named))
    return sorted(entries, key=lambda entry: list(KINDS).index(entry.kind))


@lru_cache(maxsize=50_000)
def _spelled(word: str) -> tuple[str, str]:
    """Return a Chinese word in pinyin, and by its initials, as an input method takes it."""
    from pypinyin import lazy_pinyin

    syllables = lazy_pinyin(word)
    return "".join(syllables), "".join(syllable[0] for syllable in syllables)


@lru_cache(maxsize=8)
def _by_pinyin(holdings: Holdings) -> list[tuple[Entry, str, str]]:
    return [
        (entry, *_spelled(entry.word))
        for entry in _entries(holdings)
        if entry.kind != "CASE" and not entry.word.isascii()
    ]


def warm_up(holdings: Holdings) -> None:
    """Read what the first keystroke would otherwise wait for."""
    _by_pinyin(holdings)
    understood(World(holdings), Focus(), "嗡嗡 buzz", [], False)


def _words(world: World, text: str, tokens: Sequence[Token]) -> Iterator[Completion]:
    """Yield the names and phrases that the end of the text begins, from the longest such end to the shortest."""
    holdings, offered = world.holdings, set[str]()

    def fresh(kept: str, entries: Iterable[Entry]) -> Iterator[Completion]:
        for entry in (entry for entry in entries if offered.isdisjoint((entry.meaning, entry.word))):
            offered.update((entry.meaning, entry.word))
            yield Completion(kept, entry.word, field_text(entry.named) if entry.named else _(KINDS[entry.kind]))

    if language.get() == "zh" and (letters := UNCONVERTED.search(text)):
        sound = re.sub("[' ]", "", letters[0])
        spelled = [entry for entry, full, _initials in _by_pinyin(holdings) if full.startswith(sound)]
        spelled += [
            entry for entry, _full, initials in _by_pinyin(holdings) if sound[1:] and initials.startswith(sound)
        ]
        yield from fresh(text[: letters.start()], spelled)
    for place in range(max(len(tokens) - LONGEST_STEM, 0), len(tokens)):
        kept, unknown = text[: tokens[place].span[0]], any_has(tokens[place:], "unknown")
        stem = key(text[len(kept) :])
        is_verb = not stem.isascii() and tokens[place].has("cross|occupy|NOT")  # 超 is a word, and begins 超期
        if unknown or is_verb or len(stem) > 1 + 2 * stem.isascii():
            begun = [entry for entry in _entries(holdings) if entry.key.startswith(stem)]
            offered |= {entry.meaning for entry in begun if entry.key == stem}
            yield from fresh(kept, begun)
        if unknown and len(stem) > 1 + stem.isascii():
            yield from _feature_names(holdings, kept, stem)


def _feature_names(holdings: Holdings, kept: str, stem: str) -> Iterator[Completion]:
    for layer in (
        layer for layer in holdings.layers if layer.role == "layer" and layer.name_field and not layer.lineage
    ):
        known = spellings(holdings, layer.name)
        first = bisect_left(known.phrases, stem)
        names = [
            name
            for phrase, name in zip(known.phrases[first : first + 4], known.names[first : first + 4], strict=True)
            if phrase.startswith(stem)
        ]
        yield from (Completion(kept, name, layer.name) for name in list(dict.fromkeys(names))[:2])


def _endings(world: World, text: str, intent: Intent | None) -> list[Completion]:
    """Return ways to go on, each of which has been parsed and gives one reading that the text alone does not."""
    endings, seen = list[Completion](), {intent}
    stem = text.rstrip(" ?？。.")
    for ending in islice(_candidates(world, stem, intent), MOST_PARSES):
        ending = (
            ending.lstrip("，, ")
            if not stem or stem[-1] in "，,"
            else ending.removeprefix("的")
            if stem[-1] == "的"
            else ending
        )
        try:
            first, *others = parse(tokens_of(stem + ending, world), world)
        except UnreadError:
            continue
        if not (others or first.guessed or first.intent in seen) and is_offered(world.holdings, first.intent):
            seen.add(first.intent)
            endings.append(Completion(stem, ending))
    return endings[:MOST_SHOWN]


def _candidates(world: World, text: str, intent: Intent | None) -> Iterator[str]:
    """Yield the endings of `endings.toml` that may fit, by how far the request has come, with the workspace's words."""
    holdings, tokens = world.holdings, tokens_of(text, world)
    named = any(
        token.has("PATCH|CHANGE|STATE|LAND|crossing|MEASURE") or (token.thing and not token.place) for token in tokens
    )
    so_far = intent if intent and named else Intent(world.last.subject) if text else world.last
    asked = any_has(tokens, "count|which|how_much") or so_far.statistic != "count"
    stage = "next" if not text else "subject" if so_far is not intent else "output" if asked else "figure"
    usual = (
        "cases"
        if world.prefers_cases
        else next((name for name in ("patches", "cases") if name in holdings.sources), "")
    )
    source = world.of(so_far.subject).source if so_far.subject else usual
    held = {node.value for node in walk(so_far) if isinstance(node, Compare)} | {so_far.group_by}
    groups = (field for field in holdings.fields_of(source) if field.name in GROUPS and field.name not in held)
    layers = (layer.name for layer in holdings.with_role("layer") if not (layer.raster or layer.lineage))
    words = {
        "group": [field.label for field in groups if len(holdings.values.get((source, field.name), "..")) > 1],
        "measure": [measure.label for measure in measures().values()],
        "line": [layer.name for layer in holdings.with_role("keep-out")],
        "layer": [name for name in layers if not so_far.subject or name not in so_far.subject.layers],
        "land": [_("farmland")] * ("survey" in holdings.sources),
    }
    templates = vocabulary(ENDINGS)[stage].get(source or "layers", "") if text or so_far.subject else ""
    for rank in range(3):  # one of each kind, before a second of any
        for template in (each for each in templates.split("|") if each and each.isascii() == (language.get() == "en")):
            if slot := re.search(r"\{(\w+)\}", template):
                yield from (template.replace(slot[0], word) for word in words[slot[1]][rank : rank + 1])
            elif rank == 0:
                yield template
