"""Reads secrets, and finds the environment variables that hold them."""

import json
import os

from sqlalchemy import Connection

from dawnline.connectors.registry import target_of
from dawnline.core.state.workflows import Catalog
from dawnline.errors import InputError
from dawnline.home import Home
from dawnline.messages import Message
from dawnline.model.connections import named_secrets
from dawnline.model.definitions.space import Space
from dawnline.model.jobs import Target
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
    if (value := secrets.decrypt(stored, secrets.read_key(home))) is None:
        raise InputError(Message("engine.secret_unreadable", name=name, remedy=secrets.KEY_HINT))
    return value


def find_target(home: Home, connection: Connection, space: Space, name: str, workdir: str | None = None) -> Target:
    target = target_of(space, name, workdir)
    if "password_env" in target:
        target["password"] = read_secret(home, connection, space.name, target["password_env"])
    return target


def secret_variables(connection: Connection, catalog: Catalog) -> list[str]:
    """Returns every variable that any space, workflow or stream names, because they all share one environment."""
    spaces = reads.spaces(connection).values()  # Before an environment has overridden any.
    connections = (each for space in spaces for name in space.connection_names() for each in space.variants(name))
    names = {each.password_env for each in connections if each.password_env}
    names.update(name for space in spaces for name in space.alert_variables())
    state = connection.engine.url
    if is_postgresql(connection) and not (state.password or "password" in state.query):
        names.add("PGPASSWORD")  # The variable then holds the password of the state database.
    for content in streams.online_contents(connection).values():
        names.update(named_secrets(json.loads(content)))
    without_secrets = {name for name, kind in task_types().items() if not kind.names_secrets}
    for workflow in catalog.by_id.values():
        names.update(rule.to_env for rule in workflow.version.spec.alerts if rule.to_env)
        for task in workflow.version.spec.tasks.values():
            if task.type not in without_secrets:
                names.update(named_secrets(task.settings))
    return sorted(names)
