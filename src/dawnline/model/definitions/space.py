"""The settings of a space. They are not versioned: a change applies at once, to every workflow version."""

import re
from collections.abc import Collection
from itertools import chain
from pathlib import PurePosixPath
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message
from dawnline.model.connections import Connection as Connection
from dawnline.model.definitions.alerts import AlertRules
from dawnline.model.definitions.param_names import ParamName
from dawnline.model.fields import Count, Model, Name, Priority, Text, ZoneName, quote

WAREHOUSE = "warehouse"
"""The name of the connection to the embedded DuckDB."""
DEFAULT_QUEUE = "default"
"""The queue of tasks that name none, when several servers share the database."""

LiveKey = Literal["priority", "tasks", "instances"]


def _check_user(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][\w.@-]{0,63}", name, re.ASCII):
        raise InputError(Message("definitions.not_an_os_user", name=quote(name)))
    if name == "root":
        raise InputError(Message("definitions.root_user"))
    return name


def _check_own_queue(name: str) -> str:
    if name == DEFAULT_QUEUE:
        raise InputError(Message("definitions.shared_queue", queue=name))
    return name


OsUser = Annotated[str, AfterValidator(_check_user)]
OwnQueue = Annotated[Name, AfterValidator(_check_own_queue)]


def queue_problem(queue: str, named: str | None, connections: Collection[str]) -> str | None:
    """Returns why a task with the queue `named` and these connections cannot be in a space with its own `queue`."""
    if named not in (None, queue):
        return Message("definitions.other_queue", queue=queue, named=named)
    if WAREHOUSE in connections:
        return Message("definitions.warehouse_on_queue", queue=queue, warehouse=WAREHOUSE)
    return None


class Limits(Model):
    tasks: Count | None = None
    """The number of tasks that may run at once."""
    instances: Count | None = None
    """The number of instances that may have a task running."""


_Connection = Annotated[
    Connection, BeforeValidator(lambda value: {} if value is None else value, json_schema_input_type=Connection | None)
]
_Settings = TypeVar("_Settings", Limits, Connection)


class Environment(Model):
    """Settings for a server whose DAWNLINE_ENV names this environment. Other settings come from the space."""

    workdir: Text | None = None
    """The folder in which tasks run."""
    priority: Priority | None = None
    """The priority among spaces. A lower number runs first."""
    limits: Limits = Limits()
    """How much of the space's work runs at once."""
    connections: dict[Name, _Connection] = Field(default_factory=dict)
    """Additional connections, or other settings for the space's connections."""
    params: dict[ParamName, Text] = Field(default_factory=dict)
    """Other values for the space's parameters."""
    run_as: OsUser | None = None
    """The OS user that the space's tasks run as."""
    queue: OwnQueue | None = None
    """The queue whose workers run all of the space's tasks."""
    trusted: bool | None = None
    """Whether the space's developers may write code that runs under the server's own account."""
    alerts: AlertRules | None = None
    """Alert rules that replace the space's rules."""


class Space(Model):
    name: Name = "default"
    description: Text = ""
    timezone: ZoneName = "UTC"
    workdir: str
    """The absolute path in which tasks run."""
    root: str | None = None
    """The project's folder, if `workdir` was given relative to it."""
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
    """The priority and limits that were set on the server. They override the file. None means no limit."""

    def workdir_from(self, root: str) -> str:
        """Returns the working directory on a machine where `root` replaces the project's folder."""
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
        """Returns the connection. Raises `InputError` if it has no URL in the settings in effect."""
        if (connection := self.connections.get(name)) and connection.url is not None:
            return connection
        if having := [key for key, each in self.environments.items() if name in each.connections]:
            raise InputError(Message("definitions.url_only_in_environments", name=name, environments=having))
        raise InputError(self.no_connection(name))

    def variants(self, name: str) -> list[Connection]:
        """Lists a connection's settings in the space itself, and then in each environment."""
        return [each[name] for each in self._connection_sets() if name in each]

    def connection_names(self) -> list[str]:
        """Lists the connections of the space and of all its environments."""
        return list(dict.fromkeys(chain([WAREHOUSE], *self._connection_sets())))

    def is_database(self, name: str) -> bool:
        variants = self.variants(name)
        return name == WAREHOUSE or (bool(variants) and not any(each.is_cluster for each in variants))

    def is_cluster(self, name: str) -> bool:
        variants = self.variants(name)
        return bool(variants) and not any(each.database_url for each in variants)

    def alert_variables(self) -> set[str]:
        """Returns the `to_env` names of the alert rules in all environments."""
        rules = (*self.alerts, *(rule for each in self.environments.values() for rule in each.alerts or ()))
        return {rule.to_env for rule in rules if rule.to_env}

    def no_connection(self, name: str) -> str:
        if any(each.is_cluster for each in self.variants(name)):
            return Message("definitions.connection_is_cluster", name=name)
        remedy = did_you_mean(name, self.connection_names()) or Message("definitions.add_connection")
        return Message("definitions.no_connection", name=quote(name), remedy=remedy)

    def for_environment(self, name: str | None) -> "Space":
        """Returns the settings in effect. A space without environments accepts any name: a server has many spaces."""
        space = self._in_environment(name)
        if not self.live:
            return space
        limits = space.limits.model_copy(update={key: each for key, each in self.live.items() if key != "priority"})
        return space.model_copy(update={"priority": self.live.get("priority", space.priority), "limits": limits})

    def _in_environment(self, name: str | None) -> "Space":
        if not name or not (known := list(self.environments)):
            return self
        if name not in known:
            hint = did_you_mean(name, known) or Message("definitions.add_environment", environments=known)
            raise InputError(Message("definitions.no_environment", space=self.name, name=quote(name), hint=hint))
        chosen = self.environments[name]
        changes = {key: value for key, value in chosen if value is not None and value != ""}
        changes["limits"] = _overlaid(self.limits, chosen.limits)
        changes["connections"] = self.connections | {
            key: _overlaid(self.connections.get(key, Connection()), each) for key, each in chosen.connections.items()
        }
        return self.model_copy(update=changes)

    def _connection_sets(self) -> list[dict[str, Connection]]:
        return [self.connections, *(each.connections for each in self.environments.values())]


def _overlaid(base: _Settings, overrides: _Settings) -> _Settings:
    return base.model_copy(update=overrides.model_dump(exclude_none=True))
