"""The connector for PostgreSQL and the servers that use its protocol."""

from typing import TYPE_CHECKING

from dawnline.connectors.connector import Connector, Reader

if TYPE_CHECKING:
    from dawnline.connectors.base.connection import DbConnection
    from dawnline.connectors.hiveql.target import HiveTarget
    from dawnline.connectors.sessions.session import ServerSession
    from dawnline.connectors.transfer.table_writer import TableWriter


class PostgresConnector(Connector):
    name = dialect = extra = "postgres"
    title = "PostgreSQL"
    schemes = ("postgresql", "postgres", "greenplum")
    harmless_options = ("sslmode", "connect_timeout", "options", "target_session_attrs")
    lowercases_names = True
    default_schema = "public"
    version_query = "SELECT split_part(version(), ' on ', 1)"
    can_cancel = takes_whole_scripts = True

    def parse_url(self, url: str) -> str:
        """libpq validates the URL, which may have several hosts and many options."""
        return f"postgresql://{url.partition('://')[2]}"

    def connection_class(self) -> "type[DbConnection]":
        from dawnline.connectors.postgres.connection import PostgresConnection

        return PostgresConnection

    def session_class(self) -> "type[ServerSession]":
        from dawnline.connectors.postgres.connection import PostgresSession

        return PostgresSession

    def hive_target_class(self) -> "type[HiveTarget]":
        from dawnline.connectors.postgres.hive_target import PostgresHiveTarget

        return PostgresHiveTarget

    def reader(self) -> Reader:
        from dawnline.connectors.postgres.transfer import read

        return read

    def writer_class(self) -> "type[TableWriter]":
        from dawnline.connectors.postgres.transfer import PostgresWriter

        return PostgresWriter
