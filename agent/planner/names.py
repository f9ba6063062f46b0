"""The workspace's own words: its layers, classes, districts, control lines, named features, fields, states and cases."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import chain, product
from typing import NamedTuple

import pandas as pd

from agent.holdings import Holdings
from agent.planner.lexer import Lexicon, Sentence, key, lexicon, vocabulary
from agent.planner.tokens import Roles
from agent.planner.world import taken_as
from base.i18n import listed, note
from core.gis.districts import OTHER_NAMES
from core.gis.layers import read_names
from core.land.classes import land_classes
from core.patches.overlay import line_layers
from core.query.description import State, fields, measures, papers, source_words, states
from core.query.language import Compare, Features, any_of, negated
from core.query.own_fields import ON_CLASS
from db.tables import Layer

NOT_CLASSES = re.compile(r"yes|no|true|false|none|null|[\d\W]*|[a-z]{1,2}|.", re.IGNORECASE)
UNDER_THE_LEDGER = "issued", "land-survey", "approval"
Entries = Iterator[tuple[str, Roles]]


def workspace_words(holdings: Holdings, sentence: Sentence) -> Lexicon:
    """Return the workspace's words, but for the names of single features and the values that the sentence lacks."""
    said = frozenset(span[start:] for span in sentence.spans for start in range(len(span))) & _value_keys(holdings)
    return _words(holdings, plain_layers(holdings, sentence), bool(re.search("[a-z]{4}", sentence.text)), said)


@lru_cache(maxsize=8)
def _value_keys(holdings: Holdings) -> frozenset[str]:
    return frozenset(key(value) for values in holdings.values.values() for value in values)


def plain_layers(holdings: Holdings, sentence: Sentence) -> tuple[str, ...]:
    """Return the layers whose classes and names are words. Those of a tool's output, or under the ledger, must be named."""
    plain = (layer.name for layer in holdings.layers if not layer.lineage and layer.role not in UNDER_THE_LEDGER)
    return tuple(
        dict.fromkeys([*plain, *(layer.name for layer in holdings.layers if key(layer.name) in sentence.spans)])
    )


def workspace_phrases(
    holdings: Holdings, plain: Sequence[str] = (), with_pinyin: bool = False, values: frozenset[str] | None = None
) -> Entries:
    """Yield the workspace's phrases as written, with the classes of the layers `plain` and the `values` of those keys, or all."""
    yield from ((term.word, {"MEANS": term.meaning, "explained": None}) for term in holdings.terms)
    yield from chain(_lines(holdings), _districts(holdings, with_pinyin), _layers(holdings))
    yield from _classes([layer for layer in holdings.layers if layer.name in plain])
    yield from chain(_loose_layers(holdings), _fields(holdings))
    yield from _ledger(holdings, _value_keys(holdings) if values is None else values)


@lru_cache(maxsize=32)
def _words(holdings: Holdings, plain: tuple[str, ...], with_pinyin: bool, values: frozenset[str]) -> Lexicon:
    """Of two meanings of one phrase in the same role the first counts, but a word has all its states."""
    words: Lexicon = {}
    for phrase, roles in workspace_phrases(holdings, plain, with_pinyin, values):
        known = words.get(word := key(phrase), {})
        both = {"STATE": tuple(dict.fromkeys(known.get("STATE", ()) + roles["STATE"]))} if "STATE" in roles else {}
        words[word] = roles | known | both
    return words


@cache
def _groups() -> list[list[str]]:
    return [group.split("|") for group in vocabulary()["things"]["all"]]


@lru_cache(maxsize=20_000)
def _synonyms(name: str) -> list[str]:
    forms = {key(name), key(name).removesuffix("s")}
    return [word for group in _groups() if forms & set(map(key, group)) for word in group]


@lru_cache(maxsize=20_000)
def _pinyin(name: str) -> list[str]:
    """Return each way to read a short Chinese name, since 长宁 and 闵行 are not read as their characters usually are."""
    from pypinyin import Style, pinyin

    readings = pinyin(name, Style.NORMAL, heteronym=True, errors="ignore") if 1 < len(name) < 5 else []
    spellings = {"".join(reading) for reading in product(*readings)} if len(readings) == len(name) else set()
    return [*spellings, *(spelling.replace("gan", "g'an") for spelling in spellings)]


def _names_of(layer: Layer) -> list[str]:
    """Return a layer's name, that without brackets or a suffix, its aliases, and each in the singular."""
    names = [layer.name, re.sub(r"[(（].*|_(gcj02|bd09|wgs84)$|\.gdb$", "", layer.name), *layer.aliases]
    return [*names, *(name[:-1] for name in names if name[3:].endswith("s"))]


def _lines(holdings: Holdings) -> Entries:
    """A line that is not loaded is still known for a line, so that the answer can say that it is missing."""
    line_of = {layer.name: line for line, layers in line_layers(holdings.layers).items() for layer in layers}
    for part, phrases in vocabulary()["line_names"].items():
        holders = tuple(layer.name for layer in holdings.with_role("keep-in", "keep-out") if part in layer.name)
        lines = tuple(dict.fromkeys(map(line_of.get, holders)))
        roles = {"LINE": lines, "THING": Features(holders)} if holders else {"LINE": (part,)}
        yield from ((phrase, roles) for phrase in phrases.split("|"))
    for layer in (layer for layer in holdings.layers if layer.name in line_of):
        yield from ((name, {"LINE": (line_of[layer.name],)}) for name in _names_of(layer))


def _districts(holdings: Holdings, with_pinyin: bool) -> Entries:
    layers = sorted((layer for layer in holdings.layers if layer.role == "district"), key=lambda layer: layer.synthetic)
    for layer in layers:
        column = layer.name_field or next(field["name"] for field in layer.fields if OTHER_NAMES.match(field["name"]))
        stored = {name.strip(): name for name in read_names(holdings.workspace, layer, column)}
        areas = (area for area in holdings.areas if area.layer == layer.name)
        names = [(alias, area.name) for area in areas for alias in (area.name, *area.aliases)]
        forms = [(alias + ending, name) for ending in ("", "ern") for alias, name in names]
        for alias, name in names:
            if len(short := re.sub(r"(新区|片区|街道|[区县市镇乡]| district)$", "", alias, flags=re.IGNORECASE)) > 1:
                forms += [(short + rank, name) for rank in ("", "区", "片", "片区") if not (rank and short.isascii())]
        for (alias, name), rank in product(forms if with_pinyin else (), ("", " district", " new area")):
            forms += [(spelling + rank, name) for spelling in _pinyin(alias)]
        for phrase, name in forms:
            where = Compare(layer.name_field or "", "=", stored.get(name, name))
            yield phrase, {"PLACE": Features((layer.name,), where)}
    for word in vocabulary()["alone"]["district"].split("|") if layers else ():
        of_rank = {area.layer for area in holdings.areas if area.name.endswith(word[-1])}
        yield word, {"AREAS": Features(tuple(layer.name for layer in layers if layer.name in of_rank or not of_rank))}
    for layer in layers:
        yield from ((name, {"AREAS": Features((layer.name,))}) for name in _names_of(layer))


def _layers(holdings: Holdings) -> Entries:
    layers = sorted((layer for layer in holdings.layers if layer.role != "district"), key=lambda layer: layer.synthetic)
    for exact, layer in product((True, False), layers):
        roles: Roles = {"RASTER": layer.name} if layer.raster else {"THING": Features((layer.name,))}
        names = _names_of(layer)
        for word in names if exact else [word for name in names for word in _synonyms(name)]:
            if layer.role != "issued" or key(word) not in lexicon():  # 下发图斑 is the ledger, and not its first batch
                yield word, roles | ({"loaded": None} if exact else {})
    for source in {"survey", "approvals"} & set(holdings.sources):
        yield from ((word, {"THING": holdings.sources[source]}) for word in source_words(source))
    yield from ((scene.name, {"RASTER": scene.name}) for scene in holdings.scenes)
    yield from ((entry.phrase, {"VAGUE": entry.phrase}) for entry in holdings.dictionary)


def _loose_layers(holdings: Holdings) -> Entries:
    """海淀道路 holds 道路, and so does a layer that is described as that."""
    loaded = (layer for layer in holdings.layers if layer.role == "layer" and not layer.lineage)
    for layer, group in product(loaded, _groups()):
        name, things = _names_of(layer)[1], Features((layer.name,))
        if any(len(word) > 1 and (name.endswith(word) or word in layer.description.casefold()) for word in group):
            loose = set(group) - set(_synonyms(name))
            yield from ((word, {"THING": things, "NOTES": (things, taken_as(word, layer.name))}) for word in loose)


def _classes(layers: Sequence[Layer]) -> Entries:
    """A word's CLASS is every use of it, and its THING the commonest. Layers that share a class are one use."""
    uses: dict[str, dict[Compare, dict[str, int]]] = defaultdict(lambda: defaultdict(dict))
    written = dict[str, str]()
    for layer in layers:
        for field in (field for field in layer.fields if field["type"] == "text" and field["name"] != layer.name_field):
            for word, test, count in _class_words(name := field["name"], field["classes"]):
                uses[written.setdefault(key(word), word)][test][layer.name] = count
            if name in ("shop", "amenity") and len(field["classes"]) > 2:
                whole = Features((layer.name,), negated(Compare(name, "missing")))
                yield from ((word, {"THING": whole}) for word in (name, *_synonyms(name)))
    for word, tests in uses.items():
        options = []
        for test, counts in sorted(tests.items(), key=lambda use: -sum(use[1].values())):
            common = tuple(name for name, count in counts.items() if count >= 0.05 * max(counts.values()))
            options.append(Features(common, test))
        roles: Roles = {"CLASS": options, "THING": options[0]}
        if getattr(options[0].where, "op", "") == "contains":
            roles["NOTES"] = options[0], note("“{word}” is taken to mean every class that holds that word.", word=word)
        elif len(options[0].layers) > 1:
            roles["NOTES"] = options[0], taken_as(word, listed(options[0].layers))
        yield word, roles


def _class_words(field: str, counts: dict[str, int]) -> Iterator[tuple[str, Compare, int]]:
    """Yield each word for a class of one field, with its test and how many features meet that."""
    classes = {value: count for value, count in counts.items() if not NOT_CLASSES.fullmatch(value)}
    for value, count in classes.items():
        words = value, value.removesuffix("s"), *_synonyms(value)
        yield from ((word, Compare(field, "is", value), count) for word in words)
    for group in (group for group in _groups() if not (classes.keys() & group or "".join(classes).isascii())):
        for ending in (word for word in group if len(word) > 1 and not word.isascii()):  # 医院 is all that end in it
            if count := sum(number for value, number in classes.items() if value.endswith(ending)):
                yield from ((word, Compare(field, "contains", ending), count) for word in group)
    if "yes" in counts and len(counts) <= 2:
        yield field, Compare(field, "is", "yes"), counts["yes"]


def _fields(holdings: Holdings) -> Entries:
    for field in (field for field in fields().values() if field.type == "area"):
        yield from ((word, {"VALUE": field.name}) for word in field.words.split("|"))
        yield from ((word, {"LAND": field.name}) for word in field.land.split("|") if word)
    for land in (land for land in land_classes().values() if len(land.code) == 4):
        yield from ((name, {"LAND": ON_CLASS + land.code}) for name in (land.chinese, land.english))
    for field in (field for field in holdings.described.values() if field.type == "date"):
        yield from ((word, {"DATED": "ahead" if field.ahead else "past"}) for word in field.words.split("|"))
    flags = {word for field in fields().values() if field.type == "flag" for word in map(key, field.words.split("|"))}
    words = {word for layer in holdings.known.values() for word in layer.by_word} - flags
    yield from ((word, {"VALUE": word}) for word in (*words, "name", "名称", "名字"))


def _ledger(holdings: Holdings, values: frozenset[str]) -> Entries:
    described = states(holdings.workspace.settings.review_below)
    for word, state in chain(described, _named_values(holdings, values), _batches(holdings)):
        dates = {"DATED": "ahead" if fields()[state.date].ahead else "past"} if state.date else {}
        yield word, {"STATE": (state,)} | dates
    yield from ((word, {"MEASURE": measure}) for measure in measures().values() for word in measure.words.split("|"))
    yield from ((word, {"REPORT": paper.name}) for paper in papers().values() for word in paper.words.split("|"))
    numbers = holdings.cases.get("number", ())
    yield from ((number, {"CASE": number}) for number in numbers if not re.fullmatch(r".{,4}|\d{,7}", number))


def _named_values(holdings: Holdings, keys: frozenset[str]) -> Iterator[tuple[str, State]]:
    """A person, a village or any other value is a state. One that is a word of the grammar's needs its field's name."""
    for (source, name), values in holdings.values.items():
        field = holdings.described[name]
        for value in (value for value in values if name not in ("crosses", "type") and value and key(value) in keys):
            state = State(source, Compare(name, "is", value), needs_field=field.type == "label")
            if key(value) in lexicon() or NOT_CLASSES.fullmatch(value):
                phrases = map(" ".join, product(field.words.split("|"), ("", "是", "为", "is"), [value]))
                yield from product(phrases, [replace(state, needs_field=False)])
            else:
                sources = {source, "patches"} if "patches" in field.of else {source}
                yield from ((value, replace(state, source=each)) for each in sorted(sources))


def _batches(holdings: Holdings) -> Iterator[tuple[str, State]]:
    """“This batch” is the ledger while that has one batch. With more, it may be the newest or all of them."""
    cases, words = holdings.cases, vocabulary()["batch"]
    names = [name for name in cases.sort_values(["after", "id"]).batch.unique() if name] if len(cases) else []
    tests: list[Compare | None] = [Compare("batch", "is", name) for name in names] if names[1:] else []
    for place, meant in (("this", [*tests[-1:], None]), ("newest", tests[-1:] or [None]), ("previous", tests[-2:-1])):
        yield from ((word, State("cases", test)) for word in words[place].split("|") for test in meant)
    for name in names:
        for ordinal in re.findall("第.{1,3}批", name):
            yield ordinal, State("cases", Compare("batch", "is", name))


class Spellings(NamedTuple):
    """The names of one layer's features, sorted by the phrases for them. A STEM lacks the name's brackets."""

    phrases: list[str]
    roles: list[str]
    names: list[str]
    cities: list[str]
    """The city that the whole layer is of, if its names say so."""


@lru_cache(maxsize=64)
def spellings(holdings: Holdings, layer_name: str) -> Spellings:
    layer = next(layer for layer in holdings.layers if layer.name == layer_name)
    names, parts = read_names(holdings.workspace, layer, layer.name_field or ""), []
    keys = names.str.normalize("NFKD").str.lower().str.replace("[\u0300-\u036f\\s\\-_–—]", "", regex=True)
    for dropped, role in ("$^", "NAME"), ("[()]", "NAME"), (r"^\S{2,3}(?<!都|城|超)市|[()]", "NAME"), (r"\(.*", "STEM"):
        form = keys.str.replace(dropped, "", regex=True)
        usable = (form.str.len() > 1) & ~form.str.fullmatch(r"[\d.]+|[a-z]{2}") & ((form != keys) | (dropped == "$^"))
        parts.append(pd.DataFrame({"phrase": form, "role": role, "name": names})[usable])
    table = pd.concat(parts).drop_duplicates().sort_values("phrase", kind="stable")
    cities = names.str.extract(r"^(\S{2,3})市")[0].value_counts()
    city = list(cities.index[cities > 0.1 * layer.features][:1])
    return Spellings(table.phrase.tolist(), table.role.tolist(), table["name"].tolist(), city)


def feature_names(holdings: Holdings, sentence: Sentence, taken: Lexicon) -> Lexicon:
    """Return the names of single features that stand in the sentence and are none of the words `taken`."""
    words: Lexicon = defaultdict(dict)
    plain = plain_layers(holdings, sentence)
    named = (layer for layer in holdings.layers if layer.name_field and layer.role != "district")
    for layer in (layer for layer in named if layer.name in plain):
        known, names = spellings(holdings, layer.name), defaultdict[tuple[str, str], list[str]](list)
        cities = [form for city in known.cities for form in (city, f"{city}市", f"全{city}", f"全{city}市")]
        latin = _pinyin(known.cities[0]) if cities and re.search("[a-z]{4}", sentence.text) else []
        words |= {city: {"everywhere": None} for city in (*cities, *latin)}
        for phrase in sentence.spans.keys() - {city + name for city in cities for name in plain}:
            place = bisect_left(known.phrases, phrase)
            while known.phrases[place : place + 1] == [phrase] and phrase not in taken and phrase not in cities:
                names[phrase, known.roles[place]].append(known.names[place])
                place += 1
        for (phrase, role), alike in names.items():
            if role == "NAME" or not _synonyms(phrase):  # 加油站(公交站) is a bus stop, and no petrol station
                where = any_of(*(Compare(layer.name_field or "", "=", name) for name in alike[:20]))
                words[phrase].setdefault(role, (phrase, []))[1].append(Features((layer.name,), where))
    return dict(words)
