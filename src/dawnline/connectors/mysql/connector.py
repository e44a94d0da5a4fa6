"""The connector for MySQL and MariaDB."""

from typing import TYPE_CHECKING

from dawnline.connectors.connector import Connector, Reader

if TYPE_CHECKING:
    from dawnline.connectors.base.connection import DbConnection
    from dawnline.connectors.hiveql.target import HiveTarget
    from dawnline.connectors.sessions.session import ServerSession
    from dawnline.connectors.transfer.table_writer import TableWriter


class MysqlConnector(Connector):
    name = dialect = extra = "mysql"
    title = "MySQL"
    schemes = ("mysql", "mariadb")
    url_options = dict.fromkeys(("unix_socket", "ssl_ca", "ssl_cert", "ssl_key", "time_zone"), ())
    quote_mark = "`"
    can_cancel = takes_whole_scripts = sends_local_files = True

    def connection_class(self) -> "type[DbConnection]":
        from dawnline.connectors.mysql.connection import MysqlConnection

        return MysqlConnection

    def session_class(self) -> "type[ServerSession]":
        from dawnline.connectors.mysql.connection import MysqlSession

        return MysqlSession

    def hive_target_class(self) -> "type[HiveTarget]":
        from dawnline.connectors.mysql.hive_target import MysqlHiveTarget

        return MysqlHiveTarget

    def reader(self) -> Reader:
        from dawnline.connectors.mysql.transfer import read

        return read

    def writer_class(self) -> "type[TableWriter]":
        from dawnline.connectors.mysql.transfer import MysqlWriter

        return MysqlWriter
