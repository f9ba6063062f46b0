"""Completing a sentence that leans on the one before: “那徐汇区呢”, “what about cafes?”, or the name that was asked for."""

from agent.planner.chart import Edge
from agent.planner.lexer import Lexicon, tokens
from agent.planner.names import names_in
from agent.planner.words import Sentence, longest, vocabulary
from core.query.language import PATCHES
from db.tables import Layer
from db.workspace import Workspace

Slot = tuple[str, int, int]
"""A kind of phrase, and where it stands in the text."""


def completed(workspace: Workspace, reply: str, before: str, was_asked: bool, known: Lexicon) -> str | None:
    """The sentence before, with each phrase of the reply in the place of one of its kind. None if the reply stands alone."""
    short, full = Sentence(reply), Sentence(before)
    if len(short.pieces) > 20 or len(full.pieces) > 160:
        return None
    framing = [
        e
        for kind, words in vocabulary()["ellipsis"].items()
        for w in words.split("|")
        for e in short.edges(w, kind, None)
    ]
    slots, loose = _slots(workspace, short, known, framing, strict=True)
    leaning = (
        was_asked or any(edge.symbol == "leaning" for edge in framing) or {kind for kind, *_at in slots} == {"district"}
    )
    if not slots or loose or not leaning:
        return None
    places, unknown = _slots(workspace, full, known, [])
    english, edits = before.isascii(), dict[tuple[int, int], str]()
    for kind, start, end in slots:
        same = [(a, b) for other, a, b in places if other == kind and (a, b) not in edits]
        if was_asked and unknown:  # the reply stands for what could not be placed
            same = [unknown.pop(0)]
        elif kind == "district":
            edits |= dict.fromkeys(same, "")
        if not same and kind != "district":
            return None
        said = f" {short.text[start:end]} " if english else short.text[start:end]
        # The thing asked about comes first in English, and last in Chinese.
        place = same[-1 if kind == "thing" and not english else 0] if same else (0, 0)
        edits[place] = f"in {said}," if english and not same else said
    text = full.text
    for (start, end), said in sorted(edits.items(), reverse=True):
        text = text[:start] + said + text[end:]
    return " ".join(text.split())


def _slots(
    workspace: Workspace, sentence: Sentence, known: Lexicon, framing: list[Edge], strict: bool = False
) -> tuple[list[Slot], list[tuple[int, int]]]:
    """The phrases that can be swapped, and the stretches that are not known or, if `strict`, neither slot nor frame."""
    layers = workspace.rows(Layer)
    districts, pieces = {layer.name for layer in layers if layer.role == "district"}, sentence.pieces
    edges = [*names_in(sentence, workspace, layers, {}), *(e for e in sentence.words() if e.symbol != "WORD"), *framing]
    for token in tokens(sentence.text, known):
        if token.kind != "unknown" and token.kind != "number":
            edges += sentence.edges(
                token.text, token.kind.upper() if token.kind in ("change", "line") else "other", None, -1
            )
    framed = {(edge.start, edge.end) for edge in framing}
    slots: list[Slot] = []
    covered: set[int] = set()
    for edge in longest(edges):
        start, end = pieces[edge.start].start(), pieces[edge.end - 1].end()
        readings = {one.symbol: one.value for one in edges if one[:2] == edge[:2]}
        last = slots[-1][0] if slots and not sentence.text[slots[-1][2] : start].strip() else None
        if any(one.symbol == "NAME" and one[:2] == edge[:2] and one.value.layers[0] in districts for one in edges):
            slots.append(("district", start, end))
        elif edge[:2] in framed:
            pass
        elif "UNIT" in readings and last == "number":
            slots[-1] = readings["UNIT"].split()[0], slots[-1][1], end
        elif kind := next((name for name in ("CHANGE", "LINE", "NUMBER") if name in readings), None):
            slots.append((kind.lower(), start, end))
        elif named := next((readings[name] for name in ("NOUN", "CLASS", "NAME", "STEM") if name in readings), None):
            if last in ("name", "thing"):  # 人民广场 + 地铁站
                slots[-1] = last, slots[-1][1], end
            elif PATCHES not in named.layers:
                slots.append(("thing" if {"NOUN", "CLASS"} & set(readings) else "name", start, end))
        elif strict:
            continue
        covered.update(range(edge.start, edge.end))
    return slots, _stretches(sentence, covered)


def _stretches(sentence: Sentence, covered: set[int]) -> list[tuple[int, int]]:
    """The runs of pieces that are not covered, each with the rank that follows a district's name."""
    found: list[tuple[int, int]] = []
    for number, piece in enumerate(sentence.pieces):
        following = bool(found) and found[-1][1] == sentence.pieces[number - 1].end()
        if number not in covered or (
            following
            and piece[0] in "片区县市镇街道新"
            and sentence.text[piece.start() : piece.start() + 2] not in ("新增", "新建")
        ):
            found[-1:] = [(found[-1][0], piece.end())] if following else [*found[-1:], piece.span()]
    return found
