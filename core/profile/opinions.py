"""What a comment says: its themes, and whether it is for or against on each. By word lists, with negation."""

import re
import unicodedata
from functools import lru_cache

from core.profile.vocabulary import patterns

BREAKS = re.compile(
    r"[,.。、;!?~…()\n]+|(?<=[\u4e00-\u9fff]) +|但是?|不过|虽然|唯一|(?<=[,。 ])就是|\b(?:but|though|although|however|and)\b"
)
AMENITIES = ("transit", "parking", "food", "shopping", "health", "sights", "green")
"""Themes for which having something is praise, and lacking it a complaint."""


def tone(clause: str) -> int:
    """1, -1 or 0. A word after a negation counts the other way: 不远 is good, and 不太方便 bad."""
    words = patterns("tone")
    bad = list(words["bad"].finditer(clause))
    good = [
        match
        for match in words["good"].finditer(clause)
        if not any(b.start() < match.end() and match.start() < b.end() and len(b[0]) >= len(match[0]) for b in bad)
    ]
    bad = [match for match in bad if not any(g.start() <= match.start() and match.end() <= g.end() for g in good)]
    far = re.finditer(r"(?<=不)远|(?<=不[算太是])远|(?<=不是[很太])远", clause)
    signs = [
        sign * (-1 if words["negation"].search(clause[: match.start()]) else 1)
        for sign, found in ((1, good), (-1, [*bad, *far]))
        for match in found
    ]
    return -1 if -1 in signs else int(bool(signs))


@lru_cache(maxsize=50_000)
def opinions(text: str) -> dict[str, int]:
    """For each theme that the text speaks of: 1, -1, or 0 where it is neutral or both."""
    words, found = patterns("tone"), dict[str, list[int]]()
    clauses = [
        clause.strip() for clause in BREAKS.split(unicodedata.normalize("NFKC", text).casefold()) if clause.strip()
    ]
    themes = [[name for name, pattern in patterns("theme").items() if pattern.search(clause)] for clause in clauses]
    for place, clause in enumerate(clauses):
        clause_tone, after = (
            tone(clause),
            place + 1 < len(clauses) and not themes[place + 1] and tone(clauses[place + 1]),
        )
        for theme in themes[place]:
            lacking = theme in AMENITIES and words["absent"].search(clause) and not clause_tone
            having = theme in AMENITIES and words["present"].search(clause)
            sign = -1 if lacking else clause_tone or after or int(bool(having))
            late = theme == "food" and any(
                words["late"].search(clause) for clause in clauses[max(place - 1, 0) : place + 2]
            )
            found.setdefault("late_food" if late else theme, []).append(sign)
    return {theme: (1 in signs) - (-1 in signs) for theme, signs in found.items()}
