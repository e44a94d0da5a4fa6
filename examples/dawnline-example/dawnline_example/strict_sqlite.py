"""A connector for `strictlite:///file`: a SQLite file that enforces its foreign keys.

It uses only the driver's DB-API, so it shows all that a new database needs. Scripts, checks and syncs then work through
the defaults of `Connector`.
"""

import sqlite3

from dawnline.connectors.base.connection import DbConnection
from dawnline.connectors.connector import Connector


class StrictSqliteConnection(DbConnection):
    errors = (sqlite3.Error,)

    def connect(self, *, loads_files: bool) -> None:
        # Autocommit mode: Dawnline sends BEGIN and COMMIT itself. It calls `cancel` from another thread.
        self.driver = sqlite3.connect(self.target["url"], isolation_level=None, check_same_thread=False)
        self.driver.execute("PRAGMA foreign_keys = ON")

    def cancel(self) -> None:
        self.driver.interrupt()


class StrictSqlite(Connector):
    name = "strictlite"
    title = "SQLite with foreign keys"
    schemes = ("strictlite",)
    dialect = "sqlite"
    default_schema = "main"
    is_file = can_cancel = True
    # SQLite has neither version() nor information_schema, which the defaults use.
    version_query = "SELECT 'SQLite ' || sqlite_version()"
    columns_query = 'SELECT name, type, NOT "notnull", dflt_value IS NOT NULL FROM pragma_table_info(?, ?)'

    def connection_class(self) -> type[DbConnection]:
        return StrictSqliteConnection
