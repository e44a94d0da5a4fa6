"""The connector for SQLite files."""

from dawnline.connectors.connector import Connector, lazy


class SqliteConnector(Connector):
    name = dialect = "sqlite"
    title = "SQLite"
    schemes = ("sqlite",)
    quote_mark = "`"  # SQLite reads an unknown name in double quotes as a string.
    default_schema = "main"
    # The count makes SQLite read the file, which may not be a database.
    version_query = "SELECT 'SQLite ' || sqlite_version(), count(*) FROM sqlite_master"
    is_file = can_cancel = True

    connection_class = lazy("dawnline.connectors.sqlite.connection:SqliteConnection")
    session_class = lazy("dawnline.connectors.sqlite.connection:SqliteSession")
    hive_target_class = lazy("dawnline.connectors.sqlite.hive_target:SqliteHiveTarget")
    reader = lazy("dawnline.connectors.sqlite.transfer:read")
    writer_class = lazy("dawnline.connectors.sqlite.transfer:SqliteWriter")
