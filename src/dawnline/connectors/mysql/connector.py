"""The connector for MySQL and MariaDB."""

from dawnline.connectors.connector import Connector, lazy


class MysqlConnector(Connector):
    name = dialect = extra = "mysql"
    title = "MySQL"
    schemes = ("mysql", "mariadb")
    url_options = dict.fromkeys(("unix_socket", "ssl_ca", "ssl_cert", "ssl_key", "time_zone"), ())
    quote_mark = "`"
    can_cancel = takes_whole_scripts = sends_local_files = True

    connection_class = lazy("dawnline.connectors.mysql.connection:MysqlConnection")
    session_class = lazy("dawnline.connectors.mysql.connection:MysqlSession")
    hive_target_class = lazy("dawnline.connectors.mysql.hive_target:MysqlHiveTarget")
    reader = lazy("dawnline.connectors.mysql.transfer:read")
    writer_class = lazy("dawnline.connectors.mysql.transfer:MysqlWriter")
