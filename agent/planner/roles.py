"""A request as tokens, with the roles that follow from each word's own."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agent.intent import MADE
from agent.planner.lexer import Lexicon, Sentence, lex, lexicon
from agent.planner.names import feature_names, workspace_words
from agent.planner.patches import lying_on, standing
from agent.planner.tokens import Amount, Listed, Rank, Reach, Roles, Token, any_has
from agent.planner.world import World
from core.query.language import PLACE, Computed, Features, Spatial, Value, layers_in

OWN = "THING|PLACE|AREAS|NAME|STEM|CLASS|RASTER"
"""The roles of the workspace's names."""
PASSED = "polite|particle|opening|closing"
"""The words that say nothing of what is asked."""


def tokens_of(text: str, world: World, *extra: Lexicon) -> list[Token]:
    """Return the words of a request. Those of `extra` come before the small words of the grammar."""

    def cost(roles: Roles) -> float:
        return 0.9 if "CUE" in roles else 2 if extra and not any(map(str.isupper, roles)) else 1

    sentence = Sentence(text)
    names = workspace_words(world.holdings, sentence)
    return lex(sentence, [lexicon(), names, feature_names(world.holdings, sentence, names), *extra], cost)


def spelled_out(tokens: Sequence[Token], world: World, depth: int = 3) -> list[Token]:
    """Return the tokens with other words in the place of those that stand for them, and with every implied role."""
    spelled, raster, change = list[Token](), any_has(tokens, "RASTER"), any_has(tokens, "CHANGE|becoming")
    for token in tokens:
        if token.state and "cases" in token.sources and world.prefers_cases and not token.has("explained"):
            token = token.without("MEANS")  # 非农化 is what the ledger records, and else what imagery shows
        if token.means and depth and (token.has("explained") or not (token.has(OWN) or (raster and token.tool))):
            meaning = spelled_out(tokens_of(token.means, world), world, depth - 1)
            spelled += [replace(word, span=token.span) for word in meaning]
            continue
        if token.has("loaded") and not token.line:  # a layer's name wins, but “new buildings” still asks about change
            kept = f"{OWN}|VALUE|NOTES|approval{'|PATCH|LAND' * change}".split("|")
            token = token.without(*(role for role in token.roles if role not in kept))
        spelled.append(replace(token, roles=implied(world, _own_roles(token, world))))
    return spelled


def value_of(word: str) -> Value | None:
    """Return the value that the vocabulary writes so: a computed size, a field, or with "-" none."""
    sized = word in ("area", "length", "age", "distance", "longitude", "latitude")
    return None if word == "-" else Computed(word) if sized else word  # type: ignore[arg-type]


def _own_roles(token: Token, world: World) -> Roles:
    earlier, roles = world.earlier, dict(token.roles)
    if token.place or (token.has("there") and world.there):
        return {"PLACE": token.place or world.there}
    if token.has("nearby") and earlier.last and not (earlier.drawn or PLACE in layers_in(earlier.last)):
        return {"those": None, "among_those": None}
    if token.has("made") and earlier.those == Features((MADE,)):
        return {"THING": earlier.those, "made": None}
    if set(roles) - {"NAME", "STEM"} and not token.has("TEXT"):  # a shop called “Show” does not take that word
        roles = token.without("NAME", "STEM").roles
    if token.has("AREAS") or (token.has(f"{PASSED}|ECHO") and not token.thing):  # nor does a field
        roles.pop("VALUE", None)
    for role in {"MOST", "MORE", "DIRECTION"} & set(roles):
        way, what = roles.pop(role).split()
        roles["RANK" if role == "MOST" else role] = Rank(way == "down", None, value_of(what))
    if "SIZE" in roles:
        roles["VALUE"] = value_of(roles.pop("SIZE"))
    if roles.get("LINE") == "any":
        roles["LINE"] = ()
    return roles | ({"PLACE": Features((PLACE,))} if token.has("drawn") else {})


def implied(world: World, roles: Roles) -> Roles:
    """Return the roles with those that follow from them, as a place is also a thing and a condition."""
    roles = dict(roles)
    if "NUMBER" in roles:
        roles["AMOUNT"] = Amount(roles["NUMBER"])
    elif "DATE" in roles:  # it can be nothing else
        roles["DAYS"] = roles["DATE"]
    bound = roles.get("BOUND") or ((("<=", roles["AMOUNT"]),) if "AMOUNT" in roles else ())
    if bound and all(amount.unit == "m" and op != "=" for op, amount in bound):
        roles["REACH"] = Reach(bound)
    if "PLACE" in roles:
        roles["COND"] = lambda _subject: Spatial("in", roles["PLACE"])
    if things := roles.get("PLACE") or roles.get("AREAS") or roles.get("THING"):
        roles = {"LIST": Listed((things,))} | roles | {"THING": things}
    if "ON" in roles or "STATE" in roles:
        roles["COND"] = lying_on(world, roles["ON"]) if "ON" in roles else standing(world, roles["STATE"])
    return roles


def is_chinese(tokens: Sequence[Token]) -> bool | None:
    """Return whether the request is in Chinese, or None where it has only names and numbers."""
    words = "".join(token.text for token in tokens if not token.has("PLACE|LINE|TEXT"))
    chinese, latin = len(re.findall(r"[\u4e00-\u9fff]", words)), len(re.findall("[a-z]", words, re.IGNORECASE))
    return 3 * chinese > latin if chinese or latin else None
