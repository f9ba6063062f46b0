"""The workspace's own words in a sentence: layers, classes, named features and fields."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from agent.planner.chart import Edge
from agent.planner.words import Sentence, key, vocabulary
from base.i18n import N_, listed, spellings
from core.change.store import KINDS
from core.change.words import WORDS
from core.gis.districts import OTHER_NAMES
from core.gis.fields import Field
from core.gis.layers import read_names
from core.query.dictionary import entries
from core.query.language import PATCHES, PLACE, Compare, Features, Logic, negated
from core.query.sources import PATCH_FIELDS
from db.tables import Layer
from db.workspace import Workspace

MADE = "@made"
"""Stands for the layer that the sentence's previous step makes."""
PATCH_CLASSES = {
    "kind": KINDS,
    "status": ("proposed", "confirmed", "rejected", "field_check"),
    "use": ("house", "shed", "factory"),
}
NOT_CLASSES = re.compile(r"yes|no|true|false|none|null|[\d\W]*|[a-z]{1,2}|.", re.IGNORECASE)
STEM, GUESS = 0.5, 45
"""The cost of a name without its brackets, and the points for an assumption that the user must confirm."""
FOLLOWS = N_("This goes on from the last answer."), (), 0
TAKEN_AS = N_("“{word}” is taken to mean {meaning}.")


@dataclass(frozen=True)
class Known:
    """What the grammar needs to know of a layer."""

    shape: str
    fields: tuple[Field, ...] = ()
    name_field: str | None = None
    role: str = "layer"
    ground: shapely.Geometry | None = None

    def field(self, word: str) -> Field | None:
        """By its own name or an alias, else by what the vocabulary calls such a field."""
        if word == "@name" and self.name_field:
            word = key(self.name_field)
        patterns = [pattern for pattern, words in vocabulary()["field"].items() if word in map(key, words.split("|"))]
        exact = [field for field in self.fields if word in _field_keys(field)]
        return next(
            iter(exact + [f for f in self.fields if any(re.search(p, f.name, re.IGNORECASE) for p in patterns)]), None
        )


def _field_keys(field: Field) -> set[str]:
    plain = re.sub(r"[(（].*", "", field.name)
    return {
        key(name) for name in (field.name, plain, plain.rpartition(":")[2], *field.aliases, field.description) if name
    }


def catalogue(layers: Sequence[Layer]) -> dict[str, Known]:
    patch_fields = [
        Field(name=name, type="number" if name[-2:] in ("m2", "ce", "id") else "text") for name in PATCH_FIELDS
    ]
    known = {PATCHES: Known("Polygon", tuple(patch_fields)), PLACE: Known("Polygon"), MADE: Known("Polygon")}
    for one in layers:
        fields = tuple(map(Field.model_validate, one.fields))
        known[one.name] = Known(
            one.geometry_type, fields, one.name_field, one.role, shapely.box(*one.bounds).buffer(0.05)
        )
    return known


def names_in(
    sentence: Sentence, workspace: Workspace, layers: Sequence[Layer], earlier: Mapping[str, Features]
) -> list[Edge]:
    known = catalogue(layers)
    # A tool's output repeats its input's classes and names, which still mean the input's unless the output is named.
    own = [layer for layer in layers if not layer.lineage or key(layer.name) in sentence.spans]
    edges = [*_layers(sentence, layers, earlier), *_classes(sentence, own), *_fields(sentence, known)]
    edges += [edge for layer in own if layer.name_field for edge in _named(sentence, workspace, layer)]
    # A district means its polygon, and not a column that holds its name.
    districts = {edge[:2] for edge in edges if edge.symbol == "NAME" and known[edge.value.layers[0]].role == "district"}
    edges = [e._replace(cost=e.cost + 2) if e.symbol == "CLASS" and e[:2] in districts else e for e in edges]
    return edges + [
        edge for phrase in {e.phrase for e in entries(workspace)} for edge in sentence.edges(phrase, "VAGUE", phrase)
    ]


@lru_cache(maxsize=20_000)
def _synonyms(name: str) -> list[str]:
    forms = {key(name), key(name).removesuffix("s")}
    return [
        word
        for group in vocabulary()["things"]["all"]
        if forms & set(map(key, group.split("|")))
        for word in group.split("|")
    ]


def _layers(sentence: Sentence, layers: Sequence[Layer], earlier: Mapping[str, Features]) -> Iterator[Edge]:
    pronouns = {name: phrases.split("|") for name, phrases in vocabulary()["pronoun"].items()}
    for name, features in {PLACE: Features((PLACE,)), PATCHES: Features(), MADE: Features((MADE,)), **earlier}.items():
        for phrase in pronouns.get(name, ()):
            yield from sentence.edges(phrase, "NOUN", features, 0.4, FOLLOWS if name in earlier else None)
    for layer in layers:
        whole, short = Features((layer.name,)), re.sub(r"[(（].*|_(gcj02|bd09|wgs84)$", "", layer.name)
        for name in {layer.name, short, *layer.aliases}:
            for form in (name, name.removesuffix("s") if len(name) > 3 else name):
                yield from sentence.edges(form, "NOUN", whole, 3 * any(f["name"] == name for f in layer.fields))
            for word in _synonyms(name):
                yield from sentence.edges(word, "NOUN", whole, 0.2 + (2.4 if word in ("population", "人口") else 0))
        # 海淀道路 holds 道路, and so does a layer that is described as that.
        for word in {
            w
            for group in vocabulary()["things"]["all"]
            for w in group.split("|")
            if len(w) > 1 and key(w) in sentence.spans
        }:
            if word in _synonyms(short):
                continue
            if any(len(s) > 1 and (short.endswith(s) or s in layer.description.casefold()) for s in _synonyms(word)):
                yield from sentence.edges(
                    word, "NOUN", whole, 1.2, (TAKEN_AS, (("word", word), ("meaning", layer.name)), 10)
                )
        for phrase in pronouns["@district"] if layer.role == "district" else []:
            yield from sentence.edges(phrase, "NOUN", whole, 0.9)
        if layer.raster:
            yield from sentence.edges(layer.name, "RASTER", layer.name)


def _classes(sentence: Sentence, layers: Sequence[Layer]) -> Iterator[Edge]:
    """A class that several layers share under one field means all of them. The more common use of a word is cheaper."""
    holders: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for layer in layers:
        for own in layer.fields:
            for value, count in own["classes"].items():
                if own["type"] == "text" and not NOT_CLASSES.fullmatch(value):
                    holders[own["name"], value][layer.name] = count
            if "yes" in own["classes"] and len(own["classes"]) <= 2:
                yield from sentence.edges(
                    own["name"], "CLASS", Features((layer.name,), Compare(own["name"], "is", "yes"))
                )
            elif own["classes"] and own["name"] in ("shop", "amenity"):
                present = Features((layer.name,), negated(Compare(own["name"], "missing")))
                yield from (
                    e
                    for word in {own["name"], *_synonyms(own["name"])}
                    for e in sentence.edges(word, "NOUN", present, 0.5)
                )
    spoken = {
        place: [w for w in {place[1], place[1].removesuffix("s"), *_synonyms(place[1])} if key(w) in sentence.spans]
        for place in holders
    }
    for (field, value), words in spoken.items():
        counts = holders[field, value]
        for word in words:
            commonest = max(sum(holders[rival].values()) for rival, others in spoken.items() if word in others)
            cost = 0.8 + 1.2 * (1 - sum(counts.values()) / commonest) + (0.5 if key(word) != key(value) else 0)
            several = (TAKEN_AS, (("word", word), ("meaning", " + ".join(counts))), 10) if len(counts) > 1 else None
            yield from sentence.edges(
                word, "CLASS", Features(tuple(counts), Compare(field, "is", value)), cost, several
            )
    for word in {w for group in vocabulary()["things"]["all"] for w in group.split("|") if key(w) in sentence.spans}:
        for ending in (one for one in _synonyms(word) if len(one) > 1 and not one.isascii()):
            narrower = {
                (field, name): value
                for (field, value), counts in holders.items()
                if value.endswith(ending)
                for name in counts
            }
            for (field, name), value in narrower.items():
                said = (
                    N_("“{word}” is taken to mean every class that holds that word, such as {meaning}."),
                    (("word", ending), ("meaning", value)),
                    15,
                )
                yield from sentence.edges(
                    word, "CLASS", Features((name,), Compare(field, "contains", ending)), 2.2, said
                )
    for field, codes in PATCH_CLASSES.items():
        for code in codes:
            for word in spellings(WORDS[code]):
                yield from sentence.edges(
                    word, "CLASS", Features(where=Compare(field, "is", code)), 0.3 if field == "kind" else 2.5
                )


def _fields(sentence: Sentence, known: dict[str, Known]) -> Iterator[Edge]:
    words = {word for layer in known.values() for field in layer.fields for word in _field_keys(field)}
    words |= {key(word) for group in vocabulary()["field"].values() for word in group.split("|")}
    for word in words & set(sentence.spans):
        if any(layer.field(word) for layer in known.values()):
            yield from sentence.edges(word, "FIELD", word, 0.3)


@dataclass(frozen=True)
class _Names:
    """One field of a layer, as a key to what is worked out from it: it is the same while the features are."""

    content: str
    column: str
    district: bool
    workspace: Workspace = dataclasses.field(compare=False)
    layer: Layer = dataclasses.field(compare=False)


@lru_cache(maxsize=64)
def _spellings(own: _Names) -> "pd.DataFrame":
    """Each name under each phrase that means it, with that phrase's cost."""
    names = read_names(own.workspace, own.layer, own.column)
    keys = names.str.normalize("NFKD").str.lower().str.replace("[\u0300-\u036f\\s\\-_–—]", "", regex=True)
    rank = "(新区|[区县市镇]|街道)$" if own.district else r"^\S{2,3}(?<!都|城|超)市|[()]"
    parts = []
    for dropped, cost in (("$^", 0.0), ("[()]", 0.0), (r"\(.*", STEM), (rank, 0.9)):
        form = keys.str.replace(dropped, "", regex=True)
        usable = (form.str.len() > 1) & ~form.str.fullmatch(r"[\d.]+|[a-z]{2}") & ((form != keys) | (dropped == "$^"))
        parts.append(pd.DataFrame({"phrase": form, "cost": cost, "name": names})[usable])
    return pd.concat(parts)


@lru_cache(maxsize=64)
def _habits(own: _Names) -> tuple[list[str], list[str]]:
    """The city that the whole layer is of, and the rank that most of its names end in."""
    names = read_names(own.workspace, own.layer, own.column)
    cities = names.str.extract(r"^(\S{2,3})市")[0].value_counts()
    return list(cities.index[cities > 0.1 * own.layer.features][:1]), list(
        names.str.extract("(街道|社区|镇|乡|村|区|县)$")[0].mode()
    )


def _named(sentence: Sentence, workspace: Workspace, layer: Layer) -> Iterator[Edge]:
    """A feature by its name, or by that name without its brackets, its city or, for a district, its rank."""
    assert layer.name_field
    others = [f["name"] for f in layer.fields if layer.role == "district" and OTHER_NAMES.match(f["name"])]
    found: dict[tuple[str, float, str], list[Any]] = defaultdict(list)
    columns = [
        _Names(layer.content, one, layer.role == "district", workspace, layer)
        for one in dict.fromkeys([layer.name_field, *others])
    ]
    for own in columns:
        known = _spellings(own)
        said = pc.is_in(pa.array(known.phrase), pa.array(sentence.spans, pa.large_string()))  # pandas' isin is slow
        for phrase, cost, name in known[np.asarray(said)].itertuples(index=False):
            found[phrase, cost, own.column].append(name)
    for (phrase, cost, field), spelled in found.items():
        choices = tuple(Compare(field, "=", name) for name in dict.fromkeys(spelled))
        features = Features((layer.name,), choices[0] if len(choices) == 1 else Logic("or", choices[:20]))
        if layer.role == "district" or cost != STEM:
            yield from sentence.edges(phrase, "NAME", features, 0 if layer.role == "district" else 2 + cost)
            continue
        # 加油站(公交站) is a bus stop and no petrol station, so a bare stem is only a guess.
        guess = (TAKEN_AS, (("word", phrase), ("meaning", listed(one.to for one in choices[:4]))), GUESS)
        yield from sentence.edges(phrase, "STEM", features, 2)
        if not _synonyms(phrase):
            yield from sentence.edges(phrase, "NAME", features, 3, guess)
    cities, level = _habits(columns[0])
    for city in cities:
        yield from (edge for name in (city, f"{city}市") for edge in sentence.edges(name, "skip", None, 0.5))
    for word in [*level, *(w for one in level for w in _synonyms(one))] if layer.role == "district" else []:
        yield from sentence.edges(word, "NOUN", Features((layer.name,)), 0.1)
