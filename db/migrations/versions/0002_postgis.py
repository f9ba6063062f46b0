"""On PostgreSQL: a geometry column and a spatial index beside each WKB, and a view of the patches for GIS programs."""

from alembic import op

revision = "0002"
down_revision = "0001"

PATCHES = """
CREATE VIEW patches AS
SELECT id, run_id AS run, coalesce(reviewed_kind, kind) AS kind, cover_before, cover_after, area_m2, confidence, status,
    district, (SELECT coalesce(string_agg(line, ';'), '') FROM json_object_keys(crossings) line) AS crosses, overlap_m2,
    ST_Multi(geom)::geometry(MultiPolygon, 4326) AS geom
FROM patch
WHERE NOT replaced AND (origin <> 'near_miss' OR status IN ('confirmed', 'field_check'))
"""


def upgrade() -> None:
    if op.get_bind().dialect.name != "postgresql":
        return
    op.execute("CREATE EXTENSION IF NOT EXISTS postgis")
    for table in ("feature", "patch", "verdict", "queueitem", "evidence"):
        op.execute(
            f"ALTER TABLE {table} ADD geom geometry(Geometry, 4326) GENERATED ALWAYS AS (ST_GeomFromWKB(wkb, 4326)) STORED"
        )
        op.execute(f"CREATE INDEX ix_{table}_geom ON {table} USING gist (geom)")
    op.execute(PATCHES)
