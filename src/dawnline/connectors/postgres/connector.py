"""The connector for PostgreSQL and the servers that use its protocol."""

from dawnline.connectors.connector import Connector, lazy


class PostgresConnector(Connector):
    name = dialect = extra = "postgres"
    title = "PostgreSQL"
    schemes = ("postgresql", "postgres", "greenplum")
    harmless_options = ("sslmode", "connect_timeout", "options", "target_session_attrs")
    lowercases_names = True
    default_schema = "public"
    version_query = "SELECT split_part(version(), ' on ', 1)"
    can_cancel = takes_whole_scripts = True

    connection_class = lazy("dawnline.connectors.postgres.connection:PostgresConnection")
    session_class = lazy("dawnline.connectors.postgres.connection:PostgresSession")
    hive_target_class = lazy("dawnline.connectors.postgres.hive_target:PostgresHiveTarget")
    reader = lazy("dawnline.connectors.postgres.transfer:read")
    writer_class = lazy("dawnline.connectors.postgres.transfer:PostgresWriter")

    def parse_url(self, url: str) -> str:
        """libpq validates the URL, which may have several hosts and many options."""
        return f"postgresql://{url.partition('://')[2]}"
