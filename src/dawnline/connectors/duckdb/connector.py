"""The connectors for DuckDB files and for the embedded warehouse."""

from typing import TYPE_CHECKING, ClassVar

from dawnline.connectors.connector import Connector, Reader

if TYPE_CHECKING:
    from dawnline.connectors.base.stage import JobSessions
    from dawnline.connectors.hiveql.target import HiveTarget
    from dawnline.connectors.transfer.table_writer import TableWriter


class DuckDbConnector(Connector):
    name = dialect = "duckdb"
    title = "DuckDB"
    schemes: ClassVar[tuple[str, ...]] = ("duckdb",)
    default_schema = "main"
    version_query = "SELECT 'DuckDB ' || version()"
    is_file = needs_single_process = can_cancel = takes_whole_scripts = True

    def job_sessions_class(self) -> "type[JobSessions]":
        from dawnline.connectors.duckdb.job_sessions import DuckDbJobSessions

        return DuckDbJobSessions

    def hive_target_class(self) -> "type[HiveTarget]":
        from dawnline.connectors.duckdb.hive_target import DuckDbHiveTarget

        return DuckDbHiveTarget

    def reader(self) -> Reader:
        from dawnline.connectors.duckdb.transfer import read

        return read

    def writer_class(self) -> "type[TableWriter]":
        from dawnline.connectors.duckdb.transfer import DuckDbWriter

        return DuckDbWriter


class WarehouseConnector(DuckDbConnector):
    """The embedded warehouse has no URL: each runner knows the path of its file."""

    name = "warehouse"
    schemes = ()
