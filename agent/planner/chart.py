"""A small chart parser. It keeps the few cheapest readings of each stretch of a sentence, so ambiguity stays visible."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

BEAM, WHOLE_BEAM, MOST_STEPS = 10, 40, 400_000


class Edge(NamedTuple):
    """A reading of the text from `start` to `end`. `notes` are the assumptions that it makes."""

    start: int
    end: int
    symbol: str
    value: Any
    cost: float = 0
    notes: frozenset[Any] = frozenset()


class Costing(NamedTuple):
    """What an action may return, to add to its rule's cost or to make an assumption."""

    value: Any
    cost: float = 0
    note: Any = None


@dataclass(frozen=True)
class Production:
    symbol: str
    parts: tuple[str, ...]
    arguments: tuple[int | None, ...]
    action: Callable[..., Any]
    cost: float


def rules(text: str, action: Callable[..., Any] = lambda value: value, cost: float = 0) -> list[Production]:
    """From "SYMBOL: part part ; part part". A part may be "a|b", and is optional with "?".

    The action gets the values of the parts in upper case (None for one left out), and returns None to reject them.
    A digit after a part gives its place among the arguments, for orders that differ between alternatives.
    """
    symbol, bodies = text.split(":")
    made = []
    for body in bodies.split(";"):
        written = body.split()
        passed = sorted(
            (n for n, part in enumerate(written) if part[0].isupper()),
            key=lambda n: "".join(filter(str.isdigit, written[n])),
        )
        choices = [[*part.rstrip("?0123456789").split("|"), *([""] if "?" in part else [])] for part in written]
        for chosen in itertools.product(*choices):
            places = tuple(sum(map(bool, chosen[:n])) if chosen[n] else None for n in passed)
            made.append(Production(symbol, tuple(filter(None, chosen)), places, action, cost))
    return made


def parse(
    words: Sequence[Edge],
    skips: Sequence[Edge],
    length: int,
    grammar: Mapping[str, Sequence[Production]],
    whole: Iterable[str],
) -> list[Edge]:
    """All readings of the whole text, cheapest first. `grammar` is by first part.

    `skips` are stretches that may be passed over at their cost. Symbols in `whole` must run to the text's end.
    """
    onward = _onward(skips, length)
    chart: dict[int, dict[str, list[Edge]]] = defaultdict(lambda: defaultdict(list))
    steps, to_the_end = itertools.count(), set(whole)

    def following(position: int, symbol: str) -> Iterator[tuple[Edge, float]]:
        return ((edge, cost) for place, cost in onward[position].items() for edge in chart[place].get(symbol, ()))

    def completed(rule: Production, found: list[Edge], skipped: float) -> Iterator[Edge]:
        if len(found) < len(rule.parts):
            for edge, cost in following(found[-1].end, rule.parts[len(found)]):
                yield from completed(rule, [*found, edge], skipped + cost)
            return
        end = found[-1].end
        if rule.symbol in to_the_end:
            if length not in onward[end]:
                return
            end, skipped = length, skipped + onward[end][length]
        made = rule.action(*(None if place is None else found[place].value for place in rule.arguments))
        value, extra, note = made if isinstance(made, Costing) else Costing(made)
        if value is not None:
            notes = frozenset(filter(None, [note])).union(*(edge.notes for edge in found))
            yield Edge(
                found[0].start, end, rule.symbol, value, sum(e.cost for e in found) + rule.cost + skipped + extra, notes
            )

    for start in sorted({edge.start for edge in words}, reverse=True):
        agenda = [(edge.end, edge.cost, next(steps), edge) for edge in words if edge.start == start]
        heapq.heapify(agenda)
        kept: dict[tuple[str, int], list[Any]] = defaultdict(list)
        while agenda and next(steps) < MOST_STEPS:
            edge = heapq.heappop(agenda)[-1]
            rivals = kept[edge.symbol, edge.end]
            if len(rivals) < (WHOLE_BEAM if edge.symbol in to_the_end else BEAM) and edge.value not in rivals:
                rivals.append(edge.value)
                chart[start][edge.symbol].append(edge)
                for made in (one for rule in grammar.get(edge.symbol, ()) for one in completed(rule, [edge], 0)):
                    heapq.heappush(agenda, (made.end, made.cost, next(steps), made))
        if agenda:
            return []
    readings = [edge._replace(cost=edge.cost + cost) for symbol in to_the_end for edge, cost in following(0, symbol)]
    return sorted(readings, key=lambda edge: edge.cost)


def _onward(skips: Sequence[Edge], length: int) -> dict[int, dict[int, float]]:
    """From each position, the cheapest way to each that can be reached by skipping alone."""
    onward = {position: {position: 0.0} for position in range(length + 1)}
    for skip in sorted(skips, key=lambda edge: -edge.start):
        for place, cost in onward[skip.end].items():
            onward[skip.start][place] = min(onward[skip.start].get(place, 99), cost + skip.cost)
    return {start: {place: cost for place, cost in costs.items() if cost < 6} for start, costs in onward.items()}
