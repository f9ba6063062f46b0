"""A draft: what one request says, with each phrase in its place. A word that finds no place stops the reading."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from agent.intent import Intent, Span
from agent.planner.tokens import Amount, Bound, Listed, On, Rank, Reach, Test, Token, any_has, places_of
from agent.planner.world import UnreadError, need
from base.i18n import N_, _
from core.query.description import NamedMeasure
from core.query.language import Condition, Features, Supposition, Value

JOINING = "particle|also|start|end|head|de|stop|pause|and|then|is|have|in|inside|that|from|to|by|per|between|among|region|make|only|both|open|close|overlaid|table|those|it|made"
"""The marks of particles that only join other words, and say nothing once no rule has used them."""
LACKING = re.compile(r"^没|^无|\b(no|without) ")
TWO_QUESTIONS = N_("That is two questions. Ask one at a time.")
OF_WHOLE_GROUPS = N_("I can count by group, but not pick groups by what all or none of theirs are.")
FLAGGED = "which|who|whether|count|number|how_much|total|each|apiece|passive|cover|coverage|sorted|story|export|than|occupy|NOT|lacks|too|together|elsewhere|bare_amount"
"""The marks that stay with the draft as flags."""
FIELDS = (
    "PLACE places|ON ons|COND tests|ADJECTIVE tests|PERIOD periods|SUPPOSE suppose|MEETS meeting|RANK rank|TARGET target|"
    "MEASURE measure|CONTRAST contrast|STATISTIC statistic|VALUE values|MORE more|REACH reach|BOUND bound|LINE lines|"
    "REPORT reports|TEAMS teams|FORMAT format|DIRECTION direction|ORDINAL ordinal|NUMBER limit|AMOUNT amount|SHOW show"
)
"""The draft's field for each role, in the order in which a word's roles are taken."""


@dataclass
class Draft:
    """A rule that gives the role PART gives a draft, which is merged into the request's."""

    head: Intent | None = None
    """Its own subject, if it names one."""
    parts: Listed | None = None
    flags: set[str] = field(default_factory=set)
    places: list[Features] = field(default_factory=list)
    ons: list[On] = field(default_factory=list)
    tests: list[Test] = field(default_factory=list)
    periods: list[Span] = field(default_factory=list)
    suppose: list[Supposition] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)
    show: tuple[Value, ...] | None = None
    reports: list[str] = field(default_factory=list)
    nouns: list[str] = field(default_factory=list)
    """Words such as “station”, which must be in the subject's own name."""
    whole: list[Test] = field(default_factory=list)
    """The conditions of the things that a share is of."""
    over: Value | None = None
    """The size that a share is of, where it is named."""
    meeting: Test | None = None
    measure: NamedMeasure | None = None
    statistic: Any = None
    unit: str | None = None
    target: Features | None = None
    group: str | Features | None = None
    group_m: float | None = None
    among: Features | None = None
    """All the districts, where they are spoken of by their number."""
    rank: Rank | None = None
    more: Rank | None = None
    direction: Rank | None = None
    order: Value | None = None
    ordinal: int | None = None
    limit: float | None = None
    contrast: str | None = None
    rival: Features | None = None
    per_head: tuple[float, str] | None = None
    reach: Reach | None = None
    bound: Bound | None = None
    amount: Amount | None = None
    lines: tuple[str, ...] | None = None
    further: tuple[str, ...] = ()
    """Control lines that a further question names."""
    conditions: list[Condition] = field(default_factory=list)
    """Its tests, once they have a subject."""
    twice: list[Condition] = field(default_factory=list)
    """Those that it says twice, as of a part and of its whole."""
    dropped: set[object] | None = None
    """The topics whose conditions are to go."""
    teams: int | None = None
    format: str | None = None

    def put(self, name: str, value: Any) -> None:
        """Add a value to a field. One that holds a single value takes no second."""
        if isinstance(held := getattr(self, name), list):
            held += [] if value in held else [value]
        else:
            need(held in (None, value))
            setattr(self, name, value)

    def has(self, flags: str) -> bool:
        """Return whether it has any of the flags "a|b|c"."""
        return not self.flags.isdisjoint(flags.split("|"))

    def mark(self, *flags: str, instead_of: str = "") -> None:
        self.flags = self.flags - set(instead_of.split("|")) | set(flags)

    def says_only(self, *names: str) -> bool:
        return self == Draft(flags=self.flags, **{name: getattr(self, name) for name in names})

    @property
    def asks(self) -> bool:
        """Whether it has a question word of its own."""
        return self.has("which|count|how_much|whether") or bool(self.unit)

    @property
    def counts(self) -> bool:
        """Whether it asks how many, and cannot mean how much."""
        return self.has("count") and self.has("classifier|number")

    @property
    def sifts(self) -> bool:
        return bool(self.tests or self.ons or self.bound)

    @property
    def ranks(self) -> bool:
        return bool(self.rank or self.more or self.ordinal or self.direction) or self.has("sorted")

    @property
    def widens(self) -> bool:
        """Whether it can only be about several features."""
        return self.ranks or self.counts or bool(self.places or self.measure)

    @property
    def measures(self) -> bool:
        return bool(self.values or self.statistic or self.unit or self.measure)


def drafted(draft: Draft, tokens: Sequence[Token]) -> Draft:
    """Put each token into the draft. Raises UnreadError with those that have no place."""
    questions, tested, counted = 0, False, False
    for token in tokens:  # “how many are overdue, and how many closed”
        tested, counted = (tested or token.has("COND")) and not token.has("those"), counted or token.has("count")
        questions -= token.has("among_those")
        if tested and counted and token.has("stop|end|and"):
            questions, tested, counted = questions + 1, False, False
    need(questions < 2, _(TWO_QUESTIONS))
    tests = {place: token.cond for place, token in enumerate(tokens) if token.cond and not token.place}
    divide = max((n for n in places_of(tokens, "head|inside|among_those") if n < max(tests, default=0)), default=0)
    draft.whole += [test for place, test in tests.items() if place < divide]
    draft.mark(*_word_order(tokens, draft))
    unplaced = [token for token in tokens if not _placed(draft, token)]
    # In “is the rate over 15%”, the bound is of no feature's size.
    if unplaced := unplaced or [token for token in tokens if draft.measure and token.has("BOUND")]:
        raise UnreadError(unplaced=unplaced)
    return draft


def _word_order(tokens: Sequence[Token], draft: Draft) -> Iterator[str]:
    """Yield the flags that only the order of the phrases tells. Raises UnreadError for a test of whole groups."""
    ranks, tests = places_of(tokens, "RANK|ORDINAL"), places_of(tokens, "COND")
    groups = [n for n in places_of(tokens, "PART") if tokens[n].roles["PART"].group]
    if ranks and groups and ranks[0] < groups[0]:
        between = tokens[ranks[0] + 1 : groups[0]]
        rank, group = tokens[ranks[0]].roles.get("RANK"), tokens[groups[0]]
        of_one = any_has(between, "head") or any_has(tokens[ranks[0] + 1 : ranks[0] + 3], "it|NUMBER")
        of_one |= bool(rank and (rank.implied or rank.value) and group.text.startswith("在"))
        if of_one and group.roles["PART"].has("which"):
            yield "located"  # “the largest one is in which district”
    if any_has(tokens, "and|pause"):
        yield "listing"
    if tests and tokens[max(*tests, *places_of(tokens, "head"), 0)].place:
        yield "place_last"  # “are they all in Pudong”
    # “Which townships have no overdue case” and “in which are all closed” ask for groups, and not for their members.
    asked = [n for n in groups if "which" in tokens[n].roles["PART"].flags]
    asked += [n for n in places_of(tokens, "VALUE") if tokens[n - 1].has("count")]
    later = [n for n in tests if asked and n > min(asked) and not ranks]
    denied = [n for n in later if LACKING.search(tokens[n].text) and not tokens[n - 1].text.endswith("有")]
    need(not (denied or (later and draft.has("all"))), _(OF_WHOLE_GROUPS))


def _placed(draft: Draft, token: Token) -> bool:
    part: Draft = token.roles.get("PART", Draft())
    flags = part.flags | {flag for flag in FLAGGED.split("|") if token.has(flag)}
    values = [(name, token.roles[role]) for role, name in map(str.split, FIELDS.split("|")) if token.has(role)][:1]
    if token.has("proportion"):  # 比例 is a ratio of two things, and a share of one
        flags, values = flags | {"proportion"}, []
    values += [("nouns", token.text)] if token.has("sort_of") and not values else []
    for name, held in vars(part).items():
        values += [(name, value) for value in (held if isinstance(held, list) else [held]) if value and name != "flags"]
    draft.mark(*flags)
    for name, value in values:
        draft.put(name, value)
    joins = token.has(JOINING) and not token.has("weighty") and (token.has("region") or not token.thing)
    return bool(flags or values) or joins
