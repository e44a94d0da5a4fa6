"""The settings of a space that are live: a change applies at once, to every version."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from dawnline.errors import InputError, did_you_mean
from dawnline.model.connections import Connection
from dawnline.model.definitions.alerts import AlertRules
from dawnline.model.definitions.param_names import ParamName
from dawnline.model.fields import Count, Model, Name, Priority, Text, ZoneName, quote

__all__ = [
    "DEFAULT_QUEUE",
    "WAREHOUSE",
    "WAREHOUSE_IS_NOT_SHARED",
    "Connection",
    "Environment",
    "Limits",
    "OsUser",
    "OwnQueue",
    "Space",
    "misplaced",
]

WAREHOUSE = "warehouse"
"""The name of the connection to the embedded DuckDB."""
WAREHOUSE_IS_NOT_SHARED = (
    "the embedded warehouse is a file of one server, so it cannot be used while `dawnline servers` lists several; "
    "keep the data in a database that all can reach, or forget the others with `dawnline servers --forget ID`"
)
DEFAULT_QUEUE = "default"
"""Where a task that names no queue runs, when several servers share the database."""

LiveKey = Literal["priority", "tasks", "instances"]


def _check_user(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][\w.@-]{0,63}", name, re.ASCII):
        raise InputError(f"{quote(name)} is not the name of an OS user; write one such as etl")
    if name == "root":
        raise InputError('root can read all of the server; name a user without privileges, or write "trusted: true"')
    return name


def _check_own_queue(name: str) -> str:
    if name == DEFAULT_QUEUE:
        raise InputError(f'all spaces share the queue "{DEFAULT_QUEUE}"; give this space one of its own')
    return name


OsUser = Annotated[str, AfterValidator(_check_user)]
OwnQueue = Annotated[Name, AfterValidator(_check_own_queue)]


def misplaced(queue: str, named: str | None, connections: Collection[str]) -> str | None:
    """Why a task that has `named` a queue, and uses these connections, cannot be in a space with its own `queue`."""
    if named not in (None, queue):
        return (
            f'all tasks of the space run on its queue "{queue}", so none can name "{named}"; remove the task\'s "queue"'
        )
    if WAREHOUSE in connections:
        return (
            f'all tasks of the space run on its queue "{queue}", and "{WAREHOUSE}" is a file of the server\'s; '
            "use a database that the workers can reach"
        )
    return None


class Limits(Model):
    tasks: Count | None = None
    """Tasks that run at once."""
    instances: Count | None = None
    """Instances that have a task running."""


_Connection = Annotated[
    Connection, BeforeValidator(lambda value: {} if value is None else value, json_schema_input_type=Connection | None)
]
_Settings = TypeVar("_Settings", Limits, Connection)


class Environment(Model):
    """What differs on a server whose DAWNLINE_ENV names it. What it does not set stays the space's."""

    workdir: Text | None = None
    """Where tasks run."""
    priority: Priority | None = None
    """Lower goes first, among spaces."""
    limits: Limits = Limits()
    """How much of the space's work runs at once."""
    connections: dict[Name, _Connection] = Field(default_factory=dict)
    """Other connections, or other settings for the space's."""
    params: dict[ParamName, Text] = Field(default_factory=dict)
    """Other values for the space's parameters."""
    run_as: OsUser | None = None
    """The OS user that its tasks run as."""
    queue: OwnQueue | None = None
    """The queue whose workers run all its tasks."""
    trusted: bool | None = None
    """Whether its developers may write what runs under the server's own account."""
    alerts: AlertRules | None = None
    """Rules in place of the space's."""


class Space(Model):
    name: Name = "default"
    description: Text = ""
    timezone: ZoneName = "UTC"
    workdir: str
    """The absolute path in which tasks run."""
    root: str | None = None
    """The project's folder, if a `workdir` was given from there."""
    priority: Priority = 0
    limits: Limits = Limits()
    default_connection: Name = WAREHOUSE
    connections: dict[Name, Connection] = Field(default_factory=dict)
    alerts: AlertRules = ()
    environments: dict[Name, Environment] = Field(default_factory=dict)
    params: dict[str, str] = Field(default_factory=dict)
    """The values that the environment in effect gives to the space's parameters."""
    run_as: OsUser | None = None
    queue: OwnQueue | None = None
    trusted: bool = False
    live: dict[LiveKey, int | None] = Field(default_factory=dict)
    """The priority and limits that have been set on the server, and hold over the file's. None is no limit."""

    def workdir_from(self, root: str) -> str:
        """Where tasks run on a machine on which another folder stands for the project's."""
        workdir = PurePosixPath(self.workdir)
        is_within = self.root is not None and workdir.is_relative_to(self.root)
        return str(root / workdir.relative_to(self.root or "")) if is_within else self.workdir

    def rooted_at(self, root: str | None) -> "Space":
        """The settings that the same project would have in another folder."""
        if root is None or self.root is None:
            return self

        def moved(workdir: str | None) -> str | None:
            return workdir and self.model_copy(update={"workdir": workdir}).workdir_from(root)

        environments = {
            name: each.model_copy(update={"workdir": moved(each.workdir)}) for name, each in self.environments.items()
        }
        return self.model_copy(update={"root": root, "workdir": moved(self.workdir), "environments": environments})

    def reachable(self, name: str) -> Connection:
        """One that has a URL in the settings in effect."""
        connection = self.connections.get(name)
        if connection is None or connection.url is None:
            if having := [key for key, each in self.environments.items() if name in each.connections]:
                raise InputError(
                    f'the connection "{name}" has a url only in the environments {", ".join(having)}; '
                    "give it one for all, or set DAWNLINE_ENV for the server"
                )
            raise InputError(self.no_connection(name))
        return connection

    def variants(self, name: str) -> list[Connection]:
        """What the space itself, and then each of its environments, says of a connection."""
        return [each[name] for each in self._connection_sets() if name in each]

    def connection_names(self) -> list[str]:
        """Those of all its environments."""
        names = (name for each in self._connection_sets() for name in each)
        return list(dict.fromkeys([WAREHOUSE, *names]))

    def is_database(self, name: str) -> bool:
        variants = self.variants(name)
        return name == WAREHOUSE or (bool(variants) and not any(each.is_cluster for each in variants))

    def is_cluster(self, name: str) -> bool:
        variants = self.variants(name)
        return bool(variants) and not any(each.database_url for each in variants)

    def alert_variables(self) -> set[str]:
        """What its rules' `to_env` name, in all its environments."""
        rules = (*self.alerts, *(rule for each in self.environments.values() for rule in each.alerts or ()))
        return {rule.to_env for rule in rules if rule.to_env}

    def no_connection(self, name: str) -> str:
        if any(each.is_cluster for each in self.variants(name)):
            return f'the connection "{name}" is a Flink cluster, which only streams use; name a database'
        remedy = did_you_mean(name, self.connection_names()) or '; add it under "connections" in dawnline.yaml'
        return f"there is no connection {quote(name)}{remedy}"

    def for_environment(self, name: str | None) -> "Space":
        """The settings in effect. A space without environments is the same in all, as a server has many spaces."""
        space = self._in_environment(name)
        if not self.live:
            return space
        limits = space.limits.model_copy(update={key: each for key, each in self.live.items() if key != "priority"})
        return space.model_copy(update={"priority": self.live.get("priority", space.priority), "limits": limits})

    def _in_environment(self, name: str | None) -> "Space":
        if not name or not self.environments:
            return self
        if name not in self.environments:
            remedy = did_you_mean(name, self.environments) or f"; add it, or use {', '.join(self.environments)}"
            raise InputError(f'space "{self.name}" has no environment {quote(name)}{remedy}')
        chosen = self.environments[name]
        connections = {
            key: _overlaid(self.connections.get(key, Connection()), each) for key, each in chosen.connections.items()
        }
        return self.model_copy(
            update={
                "workdir": chosen.workdir or self.workdir,
                "priority": self.priority if chosen.priority is None else chosen.priority,
                "limits": _overlaid(self.limits, chosen.limits),
                "connections": self.connections | connections,
                "params": chosen.params,
                "run_as": chosen.run_as or self.run_as,
                "queue": chosen.queue or self.queue,
                "trusted": self.trusted if chosen.trusted is None else chosen.trusted,
                "alerts": self.alerts if chosen.alerts is None else chosen.alerts,
            }
        )

    def _connection_sets(self) -> list[dict[str, Connection]]:
        return [self.connections, *(each.connections for each in self.environments.values())]


def _overlaid(base: _Settings, overrides: _Settings) -> _Settings:
    return base.model_copy(update=overrides.model_dump(exclude_none=True))
