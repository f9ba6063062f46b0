"""Brings a store up to this release's format."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, Engine, inspect, text
from sqlalchemy.exc import DatabaseError

from base.errors import Refused
from base.i18n import _

if TYPE_CHECKING:
    from alembic.config import Config

SCRIPTS = Path(__file__).parent / "migrations"


def alembic_config(connection: Connection, home: Path | None = None) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "home": home})
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    return config


def upgrade(engine: Engine, home: Path | None = None) -> None:
    """Migrate a store, and the files in its `home`, in one transaction, so that an interruption leaves the store as it was.

    A current store is only read.
    """
    try:
        if not _is_current(engine):
            _migrate(engine, home)
    except DatabaseError as error:
        raise Refused(_("The store cannot be opened: {cause}", cause=error.orig)) from error


def _is_current(engine: Engine) -> bool:
    """Compare by the number that each script's name starts with. Asking Alembic would load it and all the scripts."""
    newest = max(script.name[:4] for script in SCRIPTS.glob("versions/[0-9]*.py"))
    with engine.execution_options(writes=False).connect() as connection:
        stamped = inspect(connection).has_table("alembic_version")
        return stamped and connection.scalar(text("SELECT version_num FROM alembic_version")) == newest


def _migrate(engine: Engine, home: Path | None) -> None:
    from alembic import command
    from alembic.util import CommandError

    with engine.execution_options(writes=True).connect() as connection:
        connection.detach()  # it is not used again, with its foreign keys off
        if engine.dialect.name == "sqlite":  # which alters a table by building it anew
            connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")
        try:
            with connection.begin():
                command.upgrade(alembic_config(connection, home), "head")
        except CommandError as error:
            raise Refused(_("This workspace was written by a newer Tuban. Upgrade Tuban to open it.")) from error
