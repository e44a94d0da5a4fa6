"""The connectors for DuckDB files and for the embedded warehouse."""

from typing import ClassVar

from dawnline.connectors.connector import Connector, lazy


class DuckDbConnector(Connector):
    name = dialect = "duckdb"
    title = "DuckDB"
    schemes: ClassVar[tuple[str, ...]] = ("duckdb",)
    default_schema = "main"
    version_query = "SELECT 'DuckDB ' || version()"
    is_file = needs_single_process = can_cancel = takes_whole_scripts = True

    job_sessions_class = lazy("dawnline.connectors.duckdb.job_sessions:DuckDbJobSessions")
    hive_target_class = lazy("dawnline.connectors.duckdb.hive_target:DuckDbHiveTarget")
    reader = lazy("dawnline.connectors.duckdb.transfer:read")
    writer_class = lazy("dawnline.connectors.duckdb.transfer:DuckDbWriter")


class WarehouseConnector(DuckDbConnector):
    """The embedded warehouse has no URL: each runner knows the path of its file."""

    name = "warehouse"
    schemes = ()
