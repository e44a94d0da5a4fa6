"""The connector for SQLite files."""

from typing import TYPE_CHECKING

from dawnline.connectors.connector import Connector, Reader

if TYPE_CHECKING:
    from dawnline.connectors.base.connection import DbConnection
    from dawnline.connectors.hiveql.target import HiveTarget
    from dawnline.connectors.sessions.session import ServerSession
    from dawnline.connectors.transfer.table_writer import TableWriter


class SqliteConnector(Connector):
    name = dialect = "sqlite"
    title = "SQLite"
    schemes = ("sqlite",)
    quote_mark = "`"  # SQLite reads an unknown name in double quotes as a string.
    default_schema = "main"
    # The count makes SQLite read the file, which may not be a database.
    version_query = "SELECT 'SQLite ' || sqlite_version(), count(*) FROM sqlite_master"
    is_file = can_cancel = True

    def connection_class(self) -> "type[DbConnection]":
        from dawnline.connectors.sqlite.connection import SqliteConnection

        return SqliteConnection

    def session_class(self) -> "type[ServerSession]":
        from dawnline.connectors.sqlite.connection import SqliteSession

        return SqliteSession

    def hive_target_class(self) -> "type[HiveTarget]":
        from dawnline.connectors.sqlite.hive_target import SqliteHiveTarget

        return SqliteHiveTarget

    def reader(self) -> Reader:
        from dawnline.connectors.sqlite.transfer import read

        return read

    def writer_class(self) -> "type[TableWriter]":
        from dawnline.connectors.sqlite.transfer import SqliteWriter

        return SqliteWriter
