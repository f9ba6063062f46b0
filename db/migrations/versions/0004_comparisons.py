"""Comparisons own the patches and the queue, and a run is a view of one.

Stored runs with the same scenes, model and settings are folded into one comparison. Where several had the same
patch, one row stays, and the other ids lead to it. Chats get the account that asked in them.
"""

import json
from collections import defaultdict
from typing import Any

import numpy as np
import shapely
import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

SAME_PATCH = 0.5
"""Two outlines are one patch where they share this much of the smaller."""
PATCHES = """
CREATE VIEW patches AS
SELECT id, comparison_id AS comparison,
    (SELECT min(run.id) FROM run WHERE run.comparison_id = patch.comparison_id
        AND ST_Intersects(ST_GeomFromWKB(run.wkb, 4326), ST_PointOnSurface(geom))) AS run,
    coalesce(reviewed_kind, kind) AS kind,
    CASE WHEN coalesce(reviewed_kind, kind) = kind THEN type WHEN reviewed_kind = 'land_change' THEN 'unknown'
        WHEN reviewed_kind = 'demolished' THEN 'demolished' ELSE 'building' END AS type,
    cover_before, cover_after, area_m2, confidence, status,
    district, (SELECT coalesce(string_agg(line, ';'), '') FROM json_object_keys(crossings) line) AS crosses, overlap_m2,
    ST_Multi(geom)::geometry(MultiPolygon, 4326) AS geom
FROM patch
WHERE NOT replaced AND (origin <> 'near_miss' OR status IN ('confirmed', 'field_check'))
"""


def upgrade() -> None:
    on_postgresql = op.get_bind().dialect.name == "postgresql"
    if on_postgresql:
        op.execute("DROP VIEW patches")
    comparison, former = _new_tables()
    for table in ("run", "patch", "queueitem"):
        op.add_column(table, sa.Column("comparison_id", sa.Integer()))
    op.add_column("run", sa.Column("reliability", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("run", sa.Column("commanded", sa.DateTime(timezone=True)))
    op.add_column("chat", sa.Column("account", sa.String()))
    op.execute(
        "UPDATE chat SET account = (SELECT min(job.account) FROM turn JOIN job ON job.id = turn.job_id"
        " WHERE turn.chat_id = chat.id)"
    )
    op.execute("UPDATE run SET commanded = created WHERE id NOT IN (SELECT run_id FROM turn WHERE run_id IS NOT NULL)")
    for number, runs in enumerate(_alike_runs(), 1):
        op.get_bind().execute(comparison.insert(), _comparison(number, runs))
        _fold(number, runs, former)
    if on_postgresql:
        op.execute("SELECT setval(pg_get_serial_sequence('comparison', 'id'), max(id)) FROM comparison")
        op.execute("SET CONSTRAINTS ALL IMMEDIATE")
    _drop_what_moved()
    if on_postgresql:
        op.execute(PATCHES)


def _new_tables() -> tuple[sa.Table, sa.Table]:
    columns: dict[str, Any] = {"created": sa.DateTime(timezone=True), "threshold": sa.Float(), "wkb": sa.LargeBinary()}
    columns |= dict.fromkeys(["key", "task", "model", "scope", "overlaid"], sa.String())
    columns |= dict.fromkeys(["before_id", "after_id", "samples"], sa.Integer())
    columns |= dict.fromkeys(["preset", "preparation", "lattice", "lines", "between"], sa.JSON())
    columns |= dict.fromkeys(["align", "outdated"], sa.Boolean())
    comparison = op.create_table(
        "comparison",
        sa.Column("id", sa.Integer(), nullable=False),
        *(sa.Column(name, kind, nullable=False) for name, kind in columns.items()),
        sa.Column("building_model", sa.String()),
        sa.ForeignKeyConstraint(["after_id"], ["scene.id"], name=op.f("fk_comparison_after_id")),
        sa.ForeignKeyConstraint(["before_id"], ["scene.id"], name=op.f("fk_comparison_before_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_comparison")),
    )
    former = op.create_table(
        "formerid",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("patch_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["patch_id"], ["patch.id"], name=op.f("fk_formerid_patch_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_formerid")),
    )
    for table, column in (("comparison", "key"), ("comparison", "scope"), ("formerid", "patch_id")):
        op.create_index(op.f(f"ix_{table}_{column}"), table, [column])
    return comparison, former


def _rows(statement: str, **values: object) -> list[Any]:
    return list(op.get_bind().execute(sa.text(statement), values))


def _alike_runs() -> list[list[Any]]:
    """The runs of each comparison, the widest first."""
    types: dict[str, Any] = dict.fromkeys(["preset", "preparation", "measures", "lines"], sa.JSON())
    stored = sa.text("SELECT * FROM run ORDER BY id").columns(created=sa.DateTime(timezone=True), **types)
    groups = defaultdict(list)
    for run in op.get_bind().execute(stored):
        settings = [run.preset, run.preparation, run.measures["threshold"], run.measures["align"]]
        groups[run.before_id, run.after_id, run.ground, run.model, json.dumps(settings, sort_keys=True)].append(run)
    return [sorted(runs, key=lambda run: -shapely.from_wkb(bytes(run.wkb)).area) for runs in groups.values()]


def _comparison(number: int, runs: list[Any]) -> dict[str, Any]:
    first, measures = runs[0], runs[0].measures
    kept = ("created", "before_id", "after_id", "task", "model", "preset", "preparation")
    left, top = measures["corner"]
    return {name: getattr(first, name) for name in kept} | {
        "id": number,
        "key": f"run {first.id}",  # no new run matches it: outlines are drawn differently now
        "threshold": measures["threshold"],
        "align": measures["align"],
        "lattice": {"crs": measures["crs"], "left": left, "top": top, "pixel_m": measures["pixel_m"]},
        "scope": first.ground,
        "wkb": shapely.union_all([shapely.from_wkb(bytes(run.wkb)) for run in runs]).wkb,
        "lines": {name: role for run in runs for name, role in run.lines.items()},
        "overlaid": "",
        "between": [],
        "samples": max(run.measures.get("samples", 1) for run in runs),
        "outdated": False,
    }


def _fold(number: int, runs: list[Any], former: sa.Table) -> None:
    kept: list[Any] = []
    bind, covered = op.get_bind(), shapely.Polygon()
    for run in runs:
        own = _rows("SELECT id, wkb, origin, from_verdict FROM patch WHERE run_id = :run", run=run.id)
        twins = _twins(own, kept)
        kept += [patch for patch in own if patch.id not in twins]
        cells = _rows("SELECT id, wkb FROM queueitem WHERE run_id = :run AND patch_id IS NULL", run=run.id)
        repeated = [{"id": one.id} for one in cells if covered.intersects(_shapes([one])[0].point_on_surface())]
        if repeated:
            bind.execute(sa.text("DELETE FROM queueitem WHERE id = :id"), repeated)
        if pairs := [{"id": id, "patch_id": twin} for id, twin in twins.items()]:
            bind.execute(former.insert(), pairs)
            for statement in (
                "UPDATE verdict SET patch_id = :patch_id WHERE patch_id = :id",
                "UPDATE turn SET patch_id = :patch_id WHERE patch_id = :id",
                "DELETE FROM queueitem WHERE patch_id = :id",
                "DELETE FROM patch WHERE id = :id",
            ):
                bind.execute(sa.text(statement), pairs)
        for table, column in (("run", "id"), ("patch", "run_id"), ("queueitem", "run_id")):
            moving = sa.text(f"UPDATE {table} SET comparison_id = :number WHERE {column} = :run")
            bind.execute(moving, {"number": number, "run": run.id})
        covered = covered.union(shapely.from_wkb(bytes(run.wkb)))


def _shapes(rows: list[Any]) -> Any:
    return shapely.from_wkb(np.array([bytes(row.wkb) for row in rows], object))


def _twins(patches: list[Any], kept: list[Any]) -> dict[int, int]:
    """For each patch that is one of the kept ones again, that one's id."""
    new, old = _shapes(patches), _shapes(kept)
    one, other = shapely.STRtree(old).query(new, predicate="intersects")
    shared = shapely.area(shapely.intersection(new[one], old[other]))
    same = shared >= SAME_PATCH * np.minimum(shapely.area(new[one]), shapely.area(old[other]))
    return {
        patches[n].id: kept[k].id
        for n, k in zip(one[same], other[same], strict=True)
        if (patches[n].origin, patches[n].from_verdict) == (kept[k].origin, kept[k].from_verdict)
    }


def _drop_what_moved() -> None:
    indexes = {"run": ["ground", "key"], "patch": ["place"], "queueitem": ["order"], "verdict": ["place"]}
    for table, names in indexes.items():
        for name in names:
            op.drop_index(op.f(f"ix_{table}_{name}"), table)
    of_runs = ["before_id", "after_id", "task", "model", "ground", "key", "preset", "preparation", "lines"]
    # On SQLite a table that is built anew forgets the highest id that it gave, and a former id must never return.
    highest = _rows("SELECT max(id) FROM formerid")[0][0] or 0
    for table, moved in (("run", of_runs), ("patch", ["run_id"]), ("queueitem", ["run_id"])):
        with op.batch_alter_table(table, table_kwargs={"sqlite_autoincrement": table != "queueitem"}) as batch:
            for column in moved:
                batch.drop_column(column)
            batch.alter_column("comparison_id", nullable=False)
            batch.create_foreign_key(op.f(f"fk_{table}_comparison_id"), "comparison", ["comparison_id"], ["id"])
    with op.batch_alter_table("verdict") as batch:
        batch.drop_column("run_id")
        batch.alter_column("ground", new_column_name="scope")
    if op.get_bind().dialect.name == "sqlite":
        op.execute(f"UPDATE sqlite_sequence SET seq = max(seq, {highest}) WHERE name = 'patch'")
    box = ["west", "east", "south", "north"]
    op.create_index(op.f("ix_run_comparison_id"), "run", ["comparison_id"])
    op.create_index("ix_patch_place", "patch", ["comparison_id", *box])
    op.create_index("ix_verdict_place", "verdict", ["scope", *box])
    op.create_index("ix_queueitem_order", "queueitem", ["comparison_id", "open", "priority"])
