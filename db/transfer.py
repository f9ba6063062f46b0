"""Copying a whole store, between SQLite and PostgreSQL in any direction."""

from sqlalchemy import Engine, delete, insert, select, text
from sqlmodel import col

from base.errors import Refused
from base.i18n import _
from base.settings import save_settings
from db.case_tables import Case
from db.decisions import Decision
from db.engines import connect
from db.migrate import upgrade
from db.shapes import BATCH_ROWS
from db.tables import Account, Chat, Document, Layer, ModelVersion, Row, Scene
from db.workspace import Workspace, storing


def refuse_if_used(engine: Engine) -> None:
    work = [select(col(table.id)) for table in (Scene, Layer, Case, Decision, Chat, Document, Account)]
    with engine.connect() as connection:
        if any(
            connection.execute(statement.limit(1)).first()
            for statement in (*work, select(col(ModelVersion.id)).where(col(ModelVersion.origin) != "starter"))
        ):
            raise Refused(_("The target already holds a workspace, which this would overwrite. Give an empty one."))


def copy_store(source: Engine, target: Engine) -> int:
    """One moment of the source, in one transaction of the target, which must hold no work. Returns the count of rows."""
    upgrade(target := target.execution_options(writes=True, copying=True))
    refuse_if_used(target)
    moment = {"isolation_level": "REPEATABLE READ"} if source.dialect.name == "postgresql" else {}
    count, tables = 0, Row.metadata.sorted_tables
    with storing(), source.execution_options(**moment).begin() as old, target.begin() as new:
        for table in reversed(tables):
            new.execute(delete(table))
        for table in tables:
            for rows in (
                old.execute(select(table).order_by(table.c.id).execution_options(yield_per=BATCH_ROWS))
                .mappings()
                .partitions()
            ):
                new.execute(insert(table), [dict(row) for row in rows])
                count += len(rows)
            if target.dialect.name == "postgresql":
                new.execute(
                    text(f"SELECT setval(pg_get_serial_sequence('{table.name}', 'id'), max(id)) FROM {table.name}")
                )
    return count


def move_store(workspace: Workspace, url: str) -> int:
    """The old store stays as it was, and settings.env names the new one."""
    target = connect(url)
    count = copy_store(workspace.engine, target)
    target.dispose()
    save_settings(workspace.home, {"database_url": url})
    return count
