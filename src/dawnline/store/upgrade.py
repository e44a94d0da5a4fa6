"""Bringing the schema up to date."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from dawnline.errors import NewerVersionError
from dawnline.store.catalog import has_newer_format
from dawnline.store.schema.tables import VERSION_TABLE

_MIGRATIONS = Path(__file__).with_name("migrations")


def migrate(connection: Connection, name: str) -> None:
    refuse_newer(connection, name)
    command.upgrade(_config(connection), "head")


def refuse_newer(connection: Connection, name: str) -> None:
    """Raises if a newer version has written the database. It changes nothing."""
    known = {script.revision for script in ScriptDirectory.from_config(_config(connection)).walk_revisions()}
    current = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE}).get_current_revision()
    if current is not None and (current not in known or has_newer_format(connection)):
        raise NewerVersionError(name)


def _config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    return config
