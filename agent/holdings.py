"""What a workspace holds, as far as words can name it. The parser, the completions and a model's form all start here."""

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd
import shapely
from sqlmodel import func, select

from agent.intent import MADE
from agent.planner.lexer import key, vocabulary
from base.access import own_township
from core.cases.ledger import ledger
from core.gis.districts import Area, districts
from core.gis.fields import Field
from core.gis.layers import read_features, read_fields
from core.gis.tables import numbers
from core.land.parcels import survey_year
from core.query.description import SOURCES, DescribedField, fields
from core.query.dictionary import entries
from core.query.language import CASES, PATCHES, PLACE, Features
from core.query.own_fields import OWN_COLUMN, own_columns, parcel_field, permit_field
from db.case_tables import Case
from db.decisions import Decision
from db.tables import Layer, Run, Scene, Term, Wording
from db.workspace import Workspace, digest

MOST_VALUES, MOST_KEPT = 5000, 8
FIELD_TYPES = {"number": "number", "area": "number", "date": "date"}


@dataclass(frozen=True)
class Known:
    """What the grammar needs to know of a layer."""

    shape: str
    fields: tuple[Field, ...] = ()
    name_field: str | None = None
    role: str = "layer"
    ground: shapely.Geometry | None = None
    source: str = ""
    """The part of `description.toml` that describes it, if any."""

    @cached_property
    def by_word(self) -> dict[str, Field]:
        """Each field under its own name and aliases, and else under what the vocabulary calls such a field."""
        described = fields(self.source) if self.source else {}
        named = {
            word: field
            for field in reversed(self.fields)
            for word in (map(key, field.aliases) if field.name in described else field_keys(field))
        }
        usual = {
            key(word): field
            for field in reversed(self.fields)
            for pattern, words in vocabulary()["field"].items()
            if re.search(pattern, field.name, re.IGNORECASE) and field.name not in described
            for word in words.split("|")
        }
        name = next((field for field in self.fields if field.name == self.name_field), None)
        general = {"@name": name, "@type": named.get("type") if described else None}
        return usual | named | {word: field for word, field in general.items() if field}

    def field(self, word: str) -> Field | None:
        """Return the field that has this word, or this very name."""
        return self.by_word.get(key(word)) or next((field for field in self.fields if field.name == word), None)


def field_keys(field: Field) -> set[str]:
    """Return the keys of all that a field is called."""
    plain = re.sub(r"[(（].*", "", field.name)
    return {
        key(name) for name in (field.name, plain, plain.rpartition(":")[2], *field.aliases, field.description) if name
    }


class Holdings:
    """Each part is read when it is first needed. `holdings_of` gives the same object until the workspace changes."""

    def __init__(
        self, workspace: Workspace, layers: Sequence[Layer], scenes: Sequence[Scene], terms: Sequence[Term]
    ) -> None:
        self.workspace, self.layers, self.scenes, self.terms = workspace, layers, scenes, terms
        self.has_runs = bool(workspace.count(Run))
        self.has_imagery = bool(scenes) or self.has_runs

    @cached_property
    def areas(self) -> list[Area]:
        return districts(self.workspace)

    @cached_property
    def dictionary(self) -> list[Wording]:
        return entries(self.workspace)

    def with_role(self, *roles: str) -> list[Layer]:
        """Return the layers that have one of the roles, without the sample town's once there are real ones."""
        layers = [layer for layer in self.layers if layer.role in roles]
        return [layer for layer in layers if not layer.synthetic] or layers

    @cached_property
    def roads(self) -> str | None:
        """The one layer to walk along."""
        lines = [layer for layer in self.layers if layer.geometry_type == "LineString"]
        roads = [layer for layer in lines if re.search("road|street|(?<!铁)路", layer.name.casefold())]
        roads = [layer for layer in roads if not (layer.synthetic or layer.lineage)] or roads
        return roads[0].name if len(roads) == 1 else None

    @cached_property
    def sources(self) -> dict[str, Features]:
        """The described sources that have features: of several surveys the newest, and all approvals together."""
        surveys = sorted(self.with_role("land-survey"), key=lambda layer: (survey_year(layer) or 0, layer.id))
        layers = {
            "patches": (PATCHES,) if self.has_imagery else (),
            "cases": (CASES,) if len(self.cases) else (),
            "survey": tuple(layer.name for layer in surveys if survey_year(layer) == survey_year(surveys[-1])),
            "approvals": tuple(layer.name for layer in self.with_role("approval")),
        }
        return {source: Features(names) for source, names in layers.items() if names}

    @cached_property
    def cases(self) -> pd.DataFrame:
        """The ledger, with the bureau's own columns, and without outlines."""
        if not self.workspace.count(Case):
            return pd.DataFrame()
        cases = pd.DataFrame(ledger(self.workspace).drop(columns="geometry"))
        return cases.join(own_columns(self.workspace, cases))

    @cached_property
    def has_issued_cases(self) -> bool:
        """Whether a bureau has loaded issued patches of its own."""
        return bool(len(self.cases) and ((self.cases.origin == "issued") & ~self.cases.synthetic).any())

    @cached_property
    def described(self) -> dict[str, DescribedField]:
        """The fields of `description.toml`, and one for each of the ledger's own columns."""
        added_fields = {}
        for name in (column for column in self.cases.columns if column.startswith(OWN_COLUMN)):
            cells = self.cases[name].dropna().astype("str").loc[lambda cells: cells != ""]
            field = DescribedField(name, name.removeprefix(OWN_COLUMN), "cases", "name", private=True)
            if cells.str.match(r"\d{4}[-/.年]\d\d?[-/.月]\d").mean() > 0.8:
                field = replace(field, type="date")
            added_fields[name] = replace(field, type="number") if numbers(cells).notna().mean() > 0.8 else field
        return fields() | added_fields

    def fields_of(self, source: str) -> list[DescribedField]:
        return [field for field in self.described.values() if source in field.of.split()]

    @cached_property
    def values(self) -> dict[tuple[str, str], list[str]]:
        """The values that each name or label has, by its source and field, the commonest first."""
        columns = {("cases", name): self.cases[name] for name in self.cases.columns}
        for source, read, names in (
            ("survey", parcel_field, ("village", "owner")),
            ("approvals", permit_field, ("document", "approval_kind")),
        ):
            layers = [layer for layer in self.layers if layer.name in self.sources.get(source, Features()).layers]
            frames = [(layer, _kinds_of_row(self.workspace, layer, source)) for layer in layers]
            for name in names if layers else ():
                columns[source, name] = pd.concat([read(self.workspace, *loaded, name) for loaded in frames])
        return {
            (source, name): cells.dropna()
            .astype("str")
            .str.split(";")
            .explode()
            .value_counts()
            .index[:MOST_VALUES]
            .tolist()
            for (source, name), cells in columns.items()
            if name in self.described and self.described[name].type in ("name", "label")
        }

    @cached_property
    def known(self) -> dict[str, Known]:
        """Each layer by its name, with the built-in ones."""

        def described(source: str) -> tuple[Field, ...]:
            return tuple(
                Field.model_validate(
                    {"name": field.name, "type": FIELD_TYPES.get(field.type, "text"), "aliases": field.words.split("|")}
                )
                for field in self.fields_of(source)
            )

        imaged = shapely.union_all([shapely.from_wkb(scene.wkb) for scene in self.scenes]) or None
        issued = shapely.union_all([shapely.box(*layer.bounds) for layer in self.with_role("issued")]) or imaged
        known = {
            PATCHES: Known("Polygon", described("patches"), ground=imaged, source="patches"),
            CASES: Known("Polygon", described("cases"), "number", ground=issued, source="cases"),
            PLACE: Known("Polygon"),
            MADE: Known("Polygon"),
        }
        for layer in self.layers:
            source, ground = SOURCES.get(layer.role, ""), shapely.box(*layer.bounds).buffer(0.01)
            all_fields = (*described(source), *map(Field.model_validate, layer.fields))
            known[layer.name] = Known(layer.geometry_type, all_fields, layer.name_field, layer.role, ground, source)
        return known


def _kinds_of_row(workspace: Workspace, layer: Layer, source: str) -> pd.DataFrame:
    """Return a layer's rows. Of a survey, one for each village and owner will do."""
    if source != "survey":
        return read_features(workspace, layer)
    frame = read_fields(workspace, layer, filter(None, layer.meanings.values()))
    columns = [layer.meanings[name] for name in ("village", "owner") if layer.meanings.get(name)]
    return frame.drop_duplicates(columns) if columns else frame.head(1)


_kept: dict[str, Holdings] = {}


def holdings_of(workspace: Workspace) -> Holdings:
    """Return the workspace's holdings, which are read again only once something that words can name has changed."""
    layers, scenes, terms = workspace.rows(Layer), workspace.rows(Scene), workspace.rows(Term)
    with workspace.reading() as session:
        newest = [session.exec(select(func.max(table.id))).one() for table in (Case, Decision, Run)]
    rows = [repr(row.model_dump()) for row in (*layers, *terms, *workspace.rows(Wording))]
    stamp = digest(
        str(workspace.home),
        own_township(),
        rows,
        [scene.name for scene in scenes],
        newest,
        str(dt.date.today()),
        workspace.settings.review_below,
    )
    if (holdings := _kept.get(stamp)) is None:
        for old in list(_kept)[:-MOST_KEPT]:
            _kept.pop(old, None)
        holdings = _kept[stamp] = Holdings(workspace, layers, scenes, terms)
    return holdings
