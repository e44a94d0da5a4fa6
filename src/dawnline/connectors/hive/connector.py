"""The connector for HiveServer2: Hive and the Spark Thrift Server."""

from typing import TYPE_CHECKING

from dawnline.connectors.connector import Connector, Reader

if TYPE_CHECKING:
    from dawnline.connectors.base.connection import DbConnection
    from dawnline.connectors.sessions.session import ServerSession


class HiveConnector(Connector):
    name = dialect = extra = "hive"
    title = "Hive"
    schemes = ("hive", "hive2")
    url_options = {"auth": ("plain", "ldap", "nosasl"), "ssl": ("true", "false"), "ssl_ca": ()}
    harmless_options = ("auth", "ssl")
    quote_mark = "`"
    has_transactions = can_be_sync_target = False
    can_cancel = takes_whole_scripts = True

    def connection_class(self) -> "type[DbConnection]":
        from dawnline.connectors.hive.connection import HiveConnection

        return HiveConnection

    def session_class(self) -> "type[ServerSession]":
        from dawnline.connectors.hive.connection import HiveSession

        return HiveSession

    def reader(self) -> Reader:
        from dawnline.connectors.hive.transfer import read

        return read
