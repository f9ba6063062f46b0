"""What a request may be about. The parser takes the first of these subjects with which every other word has a place."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from agent.intent import Intent
from agent.planner.conditions import AREA
from agent.planner.draft import Draft
from agent.planner.patches import numbered, sought
from agent.planner.tokens import HEAD, Token, any_has, places_of
from agent.planner.world import World, need
from core.query.description import fields, papers
from core.query.labels import is_area
from core.query.language import CASES, CROSSING, Features, is_single

GOVERNING = "in|have|lacks|VAGUE|RELATION|SIDE|than|occupy|cross|outside|except"
OF_CHANGE = "occupy|crossing|STATE|MEASURE|REPORT|TEAMS|overlaid|approval|granted"
"""Words that are said only of patches and cases."""
ASKING = "whether|which|count"
FURTHER = f"{ASKING}|how_much|those|it|have|is|de|cross|occupy|crossing|LINE|in|inside|outside|without|or|pause|from|each|apiece|stop|and"
Candidate = tuple[Draft, list[Token]]


def candidates(tokens: Sequence[Token], world: World, flags: set[str]) -> Iterator[Candidate]:
    """Yield things that are asked about, the survey, change, the last subject, districts, and things measured from."""

    def headed(places: Sequence[int]) -> Iterator[Candidate]:
        for n in places:
            own_flags = flags | {"apiece"} & set(tokens[n].roles)
            draft = Draft(Intent(tokens[n].thing), tokens[n].roles.get("LIST"), own_flags)
            yield draft, [*tokens[:n], HEAD, *tokens[n + 1 :]]

    things = [n for n in places_of(tokens, "THING") if not tokens[n].has("those|made")]
    things = [n for n in things if not _says_of_cases(tokens, n, world)]
    named = [n for n in things if is_single(need(tokens[n].thing)) or tokens[n].has("PLACE|LINE|VALUE")]
    # The subject comes first in English, and last in Chinese.
    plain = [n for n in things[:: -1 if world.chinese else 1] if n not in named and not tokens[n].has("AREAS")]
    asked = [n for n in plain if tokens[n - 1].has("which|count")]
    asked = [n for n in asked if not (tokens[n - 1].has("that") and n - 2 in things)]
    asked += [n for n in plain if world.of(need(tokens[n].thing)).source == "survey"]
    free = asked[:1] or [n for n in plain if not _is_governed(tokens, n)]
    single = [n for n in named if _may_be_asked_about(tokens, n)]
    lone = len(named) == 1 and single and not free
    leans = flags & {"leaning", "those"} or (lone and _is_of_the_last(tokens, named[0], world))
    yield from headed(free if leans else free + single)
    if survey := _survey(tokens, world, flags):
        yield Draft(None if survey == world.last.subject else Intent(survey), flags=flags), list(tokens)
    yield from _of_change(tokens, world, flags)
    if world.earlier.last:
        yield Draft(flags=flags), list(tokens)
    yield from headed(single if leans else [])
    for token in tokens:  # “how many people” is about the layer that has them
        if isinstance(token.value, str) and (holder := world.holder(token.value)):
            field = token.marked(VALUE=token.value)
            yield Draft(Intent(holder), flags=flags), [field if other is token else other for other in tokens]
    yield from headed([n for n in things if tokens[n].has("AREAS")] + [n for n in named if tokens[n].has("VALUE")])
    yield from headed([] if asked else [n for n in plain if n not in free])


def _says_of_cases(tokens: Sequence[Token], place: int, world: World) -> bool:
    """Return whether an approval is only spoken of as the cases', as it may be in 批文过期的有几个."""
    after = [token for token in tokens[place + 1 :] if not token.has("already")]
    if world.of(need(tokens[place].thing)).source != "approvals" or "cases" not in world.holdings.sources:
        return False
    lapsed = after[0].has("lapsed") and after[1].has("de")
    return tokens[place - 1].has("have|lacks|NOT|whether") or (lapsed and (world.last.of_change or world.maybe()))


def _survey(tokens: Sequence[Token], world: World, flags: set[str]) -> Features | None:
    """Return the survey, where land is asked about with no word of change. 各村耕地面积 may be that of the cases."""
    survey = world.holdings.sources.get("survey")
    of_land = [token for token in tokens if token.land or (is_area(token.value) and token.value in fields("survey"))]
    others = [token for token in tokens if token not in of_land and "survey" not in token.sources]
    of_change = world.last.of_change or any_has(others, f"{OF_CHANGE}|PATCH|CHANGE|cross|ID|becoming")
    if of_change or not (survey and of_land):
        return None
    sure = world.last.subject == survey or "everywhere" in flags or "cases" not in world.holdings.sources
    return survey if sure or world.maybe() else None


def _is_governed(tokens: Sequence[Token], place: int) -> bool:
    """Return whether the words before it make it something that is measured from or had, and so no subject."""
    before = (token for token in tokens[:place] if token.has("REACH") or not token.has("nearest|de|BOUND|NUMBER"))
    *_others, earlier, last = tokens[0], *before
    if last.has("have") and earlier.has("PLACE|start"):
        return False
    return last.has(GOVERNING) or (last.has("from") and (not last.has("of") or earlier.has("REACH|LINE")))


def _may_be_asked_about(tokens: Sequence[Token], place: int) -> bool:
    """Return whether one named feature, district or line can be the subject."""
    token = tokens[place]
    sided = token.has("LINE") and tokens[place + 1].has("inside|without")
    sided = sided or (token.has("PLACE|LINE") and _is_governed(tokens, place))
    return not (sided or token.has("VALUE") or any_has(tokens, "occupy|crossing"))


def _is_of_the_last(tokens: Sequence[Token], place: int, world: World) -> bool:
    """After patches, “the area in the north-east” is theirs, and “the north-east's area” may be."""
    last = world.last.subject
    if not last or world.shape(last) != "Polygon" or world.is_district(last) or any_has(tokens, "PATCH|CHANGE"):
        return False
    areal = tokens[place].has("PLACE|LINE") and any(token.value == AREA for token in tokens)
    return areal and (tokens[place + 1].has("inside|without") or world.choose([False, True]))


def _names_change(tokens: Sequence[Token], place: int) -> bool:
    """耕地 is the land under a patch, and a road is measured from, unless they stand by a word for change."""
    token, before = tokens[place], tokens[place - 1]
    if token.has("CHANGE|becoming|ID") or not token.patch:
        return token.has("CHANGE|becoming|ID")
    if token.land:
        slight = "de|passive|which|count|how_much|UNIT|is|have|from|PERIOD|VALUE"
        left, right = tokens[place - 1 :: -1], tokens[place + 1 :]
        sides = [next(other for other in side if not other.has(slight)) for side in (left, right)]
        return not sides[0].has("occupy|cross|in") and any_has(sides, "CHANGE|becoming")
    measured = tokens[place - 2].has("REACH") if before.has("of") else before.has("from|VAGUE")
    return not ((token.patch in ("road", "pond") or token.thing) and (measured or tokens[place + 1].has("REACH|VAGUE")))


def _sources(token: Token, world: World) -> set[str]:
    """Return which of patches and cases the word can be said of, where it is said of only those."""
    if token.state or token.report or token.has("MEASURE"):
        of_both = {"patches", "cases"} if token.report == "field_list" else {"patches"}
        return token.sources or ({"cases"} if token.report in (None, *papers()) else of_both)
    if not isinstance(token.value, str) or world.holder(token.value):
        return set()
    return {source for source in ("patches", "cases") if world.of(Features((f"@{source}",))).field(token.value)}


def _is_of_cases(rest: Sequence[Token], world: World, bare: bool) -> bool:
    """Return whether the ledger is meant, and not a run's patches. `bare` is whether no kind of change is named."""
    only = [sources for token in rest if len(sources := _sources(token, world) & {"patches", "cases"}) == 1]
    of_imagery = any(token.roles["PERIOD"].months for token in rest if token.has("PERIOD"))
    detected = world.holdings.has_imagery and (only or of_imagery)
    # What is unlawful is a finding where there is a ledger, and of patches only a guess.
    guessed = any(state.doubt for token in rest if "cases" in token.sources for state in token.state or ())
    recorded = guessed and "cases" in world.holdings.sources and not world.last.of_change
    return {"cases"} in only or (bare and (world.prefers_cases or recorded) and not detected)


def _hints_at_change(tokens: Sequence[Token], world: World) -> bool:
    """Return whether words that name no subject can only be said of patches or cases."""
    holdings, fresh = world.holdings, not world.last.subject
    sided = any(a.has("cross|in|outside") and b.has("LINE") for a, b in pairwise(tokens))
    sided |= any(a.has("LINE") and b.has("inside|without") for a, b in pairwise(tokens))
    supposed = (world.of(token.roles["SUPPOSE"].features).role for token in tokens if token.has("SUPPOSE"))
    areas = (token.value or getattr(token.roles.get("PART"), "over", None) for token in tokens)
    ranked = (
        fresh
        and any_has(tokens, "sorted|RANK|BOUND")
        and all(before.text[:1] == "在" for before, token in pairwise(tokens) if token.has("AREAS"))
    )
    if sided or any_has(tokens, OF_CHANGE) or any(map(is_area, areas)) or {"keep-in", "keep-out"} & set(supposed):
        return True
    named = any_has(tokens, "LAND") or (fresh and any(_sources(token, world) for token in tokens))
    return bool(holdings.sources and (named or (ranked and not holdings.with_role("layer"))))


def _of_change(tokens: Sequence[Token], world: World, flags: set[str]) -> Iterator[Candidate]:
    holdings, last = world.holdings, world.last
    naming = [n for n in range(1, len(tokens) - 1) if _names_change(tokens, n)]
    only_imagery = holdings.has_imagery and "survey" not in holdings.sources
    if only_imagery and not (naming or last.subject) and any_has(tokens, "occupy"):
        naming = [n for n, token in enumerate(tokens) if token.land and token.patch == "farmland"]
    rest, ids = [token for n, token in enumerate(tokens) if n not in naming], places_of(tokens, "ID")
    codes = [tokens[n].change or tokens[n].patch or "becoming" for n in naming if n not in ids]
    hinted = _hints_at_change(rest, world) and (holdings.sources or not last.subject)
    if not (holdings.has_imagery or not all(tokens[n].has("THING|built") for n in naming) if naming else hinted):
        return
    # 多了多少房子 asks for the new ones.
    gaining = codes and not any_has(tokens, "than|which")
    gained = [n for n in places_of(tokens, "MORE|CONTRAST") if gaining and re.match("多[^倍]*$", tokens[n].text)]
    codes += ["new_building"] * bool(gained)
    bare = set(codes) <= {"patch"}
    if len(ids) > 1 or (ids and not bare):
        return
    number = tokens[ids[0]].roles["ID"] if ids else None
    head = numbered(world, *number) if number else sought(world, codes, _is_of_cases(rest, world, bare))
    of_approvals = world.of(last.subject or Features()).source == "approvals"
    if not naming and (of_approvals or (last.of_change and last.is_of(CASES) == head.is_of(CASES))):
        return  # it follows up
    nouns = [n for n in naming if tokens[n].has("PATCH|ID")]
    joining = [n for n in places_of(tokens, "or|and|pause") if {n - 1, n + 1} <= set(naming)]
    kept: dict[int, Token | None] = dict(enumerate(tokens)) | dict.fromkeys(naming + joining + gained)
    kept |= {n: tokens[n].marked("count", "how_much") for n in gained if tokens[n].has("CONTRAST")}
    kept |= dict.fromkeys((nouns[:: -1 if world.chinese else 1] or naming)[:1], HEAD)
    loose = bare or set(codes) == {"building"} or not nouns
    marks = {"loose": loose, "unnamed": not naming, "overlaid": any_has(rest, "overlaid")}
    before = tokens[: naming[0]] if naming and last.of_change else []  # 有多少是住宅 asks among the last patches
    marks["those"] = any_has(before[-1:], "is") and any_has(before, "count|which")
    draft = Draft(head, flags=flags | {flag for flag, holds in marks.items() if holds})
    yield draft, _without_further([token for token in kept.values() if token], draft)


def _without_further(tokens: list[Token], draft: Draft) -> list[Token]:
    """“What was built? Does any of it cross a line?” asks about all that was built. The answer says what crosses."""
    joined, passed = [n for n in places_of(tokens, "and") if tokens[n + 1].has(f"{ASKING}|make|REPORT")], set[int]()
    for start, end in pairwise(sorted([*places_of(tokens, "stop|end|whether|among_those|then"), *joined])):
        before, clause = tokens[:start], tokens[start:end]
        follows = any_has(before, "which|count") or (any_has(clause[:1], "whether") and before[-1].has("stop|and"))
        is_question = any_has(clause, ASKING) or tokens[start].text == "?"
        asks = is_question and follows and HEAD in before and not any_has(before, "LINE")
        others = [token for token in clause if all(state.condition != CROSSING for state in token.state or ())]
        crossing = others != clause or any_has(clause, "cross|crossing|LINE")
        if asks and crossing and all(token.has(FURTHER) for token in others) and not need(draft.head).is_of(CASES):
            draft.further += tuple(line for token in clause for line in token.line or ())
            draft.flags, passed = draft.flags - {"those", "all"}, passed | set(range(start, end))
    return [token for n, token in enumerate(tokens) if n not in passed]
