"""The connector for HiveServer2: Hive and the Spark Thrift Server."""

from dawnline.connectors.connector import Connector, lazy


class HiveConnector(Connector):
    name = dialect = extra = "hive"
    title = "Hive"
    schemes = ("hive", "hive2")
    url_options = {"auth": ("plain", "ldap", "nosasl"), "ssl": ("true", "false"), "ssl_ca": ()}
    harmless_options = ("auth", "ssl")
    quote_mark = "`"
    has_transactions = can_be_sync_target = False
    can_cancel = takes_whole_scripts = True

    connection_class = lazy("dawnline.connectors.hive.connection:HiveConnection")
    session_class = lazy("dawnline.connectors.hive.connection:HiveSession")
    reader = lazy("dawnline.connectors.hive.transfer:read")
