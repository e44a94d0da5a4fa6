"""What a task or a connection does with the account that it runs under. Whatever is not known to be harmless counts."""

import re
from urllib.parse import parse_qsl, urlsplit

from dawnline.connectors.registry import connector_for_url
from dawnline.messages import Message
from dawnline.model.connections import Connection
from dawnline.model.definitions.space import WAREHOUSE, Space
from dawnline.model.definitions.task import LABEL_TASK, Task
from dawnline.tasks.base import SqlOn
from dawnline.tasks.registry import task_type

_HOST = re.compile(r"(?:[^@]*@)?(?:\w[\w.-]*|\[[0-9a-f:]+\])(?::\d+)?", re.IGNORECASE)


def task_hazard(name: str, task: Task, space: Space) -> str | None:
    """Returns a phrase that follows the task's name. Reads the settings, as an upload may understate `connections`."""
    if name == LABEL_TASK:
        return Message("access.hazard_label")
    privileges = task_type(task.type).privileges(task)
    hazards = (sql_hazard(each.connection, space) if isinstance(each, SqlOn) else each for each in privileges)
    return next(filter(None, hazards), None)


def sql_hazard(connection: str, space: Space) -> str | None:
    """A file database runs inside Dawnline's process, where SQL reads and writes any file."""
    if connection == WAREHOUSE:
        return Message("access.hazard_warehouse")
    known = space.connections.get(connection)
    if known and known.database_url and connector_for_url(known.database_url).is_file:
        return Message("access.hazard_database_file", name=connection)
    return None


def connection_hazard(connection: Connection) -> str | None:
    """Returns what the author of a connection's URL could do, as a phrase that follows the connection's name."""
    if connection.url is None:
        return None
    if connection.is_cluster:
        return Message("access.hazard_address")
    connector, url = connector_for_url(connection.url), "//" + connection.url.partition("://")[2]
    if connector.is_file:
        return Message("access.hazard_file")
    if connector.sends_local_files:
        return Message("access.hazard_load", product=connector.title)
    if connection.password_env is None:
        return Message("access.hazard_no_password")
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = None
    if parts is None or not _HOST.fullmatch(parts.netloc) or "#" in url:
        return Message("access.hazard_socket")
    options = (name for name, _ in parse_qsl(parts.query, keep_blank_values=True))
    option = next((name for name in options if name not in connector.harmless_options), None)
    return None if option is None else Message("access.hazard_option", option=option)
