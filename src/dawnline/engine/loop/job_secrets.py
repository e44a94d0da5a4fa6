"""Gives each job the secrets that it needs, and hides all secrets from scripts."""

import json
import os
from collections.abc import Mapping

from sqlalchemy import Connection

from dawnline.connectors.registry import target_of
from dawnline.core.state.workflows import Catalog
from dawnline.engine.loop.shared_catalog import SharedCatalog
from dawnline.errors import InputError
from dawnline.home import Home
from dawnline.messages import Message
from dawnline.model.connections import named_secrets
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import Task
from dawnline.model.jobs import Job, Target
from dawnline.store.accounts import secrets
from dawnline.store.database import is_postgresql
from dawnline.store.queries import reads
from dawnline.store.services import streams
from dawnline.tasks.registry import task_types


def read_secret(home: Home, connection: Connection, space: str, name: str) -> str | None:
    """Returns the space's own secret, or else the server's environment variable, which all spaces share."""
    if name.startswith("DAWNLINE_"):
        return None
    if (stored := secrets.find(connection, space, name)) is None:
        return os.environ.get(name)
    if (value := secrets.unseal(stored, secrets.read_key(home))) is None:
        raise InputError(Message("engine.secret_unreadable", name=name, remedy=secrets.KEY_REMEDY))
    return value


def find_target(home: Home, connection: Connection, space: Space, name: str, workdir: str | None = None) -> Target:
    target = target_of(space, name, workdir)
    if "password_env" in target:
        target["password"] = read_secret(home, connection, space.name, target["password_env"])
    return target


class JobSecrets:
    """Used only on the engine's thread. `spaces` is the scheduler's own mapping."""

    def __init__(self, home: Home, connection: Connection, spaces: Mapping[str, Space], catalog: SharedCatalog) -> None:
        self._home = home
        self._connection = connection
        self._spaces = spaces
        self._catalog = catalog
        self._hidden: list[str] = []
        self._seen: tuple[Catalog, list[Space]] | None = None

    def target(self, space: Space, name: str, workdir: str) -> Target:
        return find_target(self._home, self._connection, space, name, workdir)

    def complete(self, job: Job, space: Space, task: Task) -> Job:
        if job["kind"] == "process" and (hidden := self._hidden_variables()):
            job["hidden"] = hidden
        elif job["kind"] == "routine":
            values = {
                name: read_secret(self._home, self._connection, space.name, name)
                for name in named_secrets(task.settings)
            }
            job["secrets"] = {name: value for name, value in values.items() if value is not None}
        return job

    def invalidate(self) -> None:
        """Call this when streams change, because the catalog does not show that."""
        self._seen = None

    def _hidden_variables(self) -> list[str]:
        """Returns every variable that any space or workflow names, because they all share one environment."""
        now = self._catalog.latest, list(self._spaces.values())
        if now != self._seen:
            spaces = reads.spaces(self._connection).values()  # Before an environment has overridden any.
            connections = (
                each for space in spaces for name in space.connection_names() for each in space.variants(name)
            )
            names = {each.password_env for each in connections if each.password_env}
            names.update(name for space in spaces for name in space.alert_variables())
            state = self._connection.engine.url
            if is_postgresql(self._connection) and not (state.password or "password" in state.query):
                names.add("PGPASSWORD")  # It is then that of the state, which holds every space's work.
            for content in streams.online_contents(self._connection).values():
                names.update(named_secrets(json.loads(content)))
            without_secrets = {name for name, kind in task_types().items() if not kind.names_secrets}
            for workflow in self._catalog.latest.by_id.values():
                names.update(rule.to_env for rule in workflow.version.spec.alerts if rule.to_env)
                for task in workflow.version.spec.tasks.values():
                    if task.type not in without_secrets:
                        names.update(named_secrets(task.settings))
            self._hidden, self._seen = sorted(names), now
        return self._hidden
