"""Loads dawnline.yaml."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dawnline.connectors.registry import connector_for_url
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.space import WAREHOUSE, Connection, Environment, Space
from dawnline.model.definitions.task import SharedParam
from dawnline.model.fields import Keys, local_path, quote
from dawnline.project.load.file_models import SpaceForm, defaults_form
from dawnline.project.yaml.nodes import YamlNode
from dawnline.project.yaml.validation import Validator

# Workflows use these keys. If one is invalid, the checks of workflows that need it are skipped.
_SHARED = ("params", "connections", "calendars")
# A workdir that starts like this is on the server, which may be another machine.
_SERVER_PATH_STARTS = ("/", "~")


@dataclass(frozen=True)
class SpaceFile:
    space: Space
    form: SpaceForm
    node: YamlNode
    defaults: dict[str, YamlNode]
    lost: list[Keys]

    @cached_property
    def params(self) -> dict[str, SharedParam]:
        return {name: SharedParam(shared=True, **dict(param)) for name, param in self.form.params.items()}


def read_space(root: Path | None, node: YamlNode, validator: Validator) -> SpaceFile:
    form, node = validator.validate(SpaceForm, node)
    form = form or SpaceForm()
    workdirs = [form.workdir, *(each.workdir for each in form.environments.values() if each and each.workdir)]
    space = Space(
        name=form.space,
        description=form.description,
        timezone=form.timezone,
        workdir=_workdir(root, form.workdir, node, validator),
        root=posixpath.realpath(root)
        if root and not all(each.startswith(_SERVER_PATH_STARTS) for each in workdirs)
        else None,
        priority=form.priority,
        limits=form.limits,
        run_as=form.run_as,
        queue=form.queue,
        trusted=form.trusted,
        default_connection=form.default_connection,
        connections={name: connection or Connection() for name, connection in form.connections.items()},
        alerts=form.alerts,
        environments={name: _environment(root, name, form, node, validator) for name in form.environments},
    )
    _check_connections(space, node, validator)
    defaults = read_defaults(node, validator)
    lost: list[Keys] = [keys for keys in validator.invalid_keys.lost if keys and keys[0] in _SHARED]
    lost += [(key,) for key in _SHARED if validator.invalid_keys.covers(key)]
    return SpaceFile(space, form, node, defaults, lost)


def _workdir(root: Path | None, written: str, parent: YamlNode, validator: Validator) -> str:
    if problem := _path_problem(written):
        validator.report(parent.child("workdir"), problem)
    if root is None or problem:
        return written
    workdir = posixpath.realpath(root / posixpath.expanduser(written))
    if not written.startswith(_SERVER_PATH_STARTS) and not posixpath.isdir(workdir):
        validator.report(parent.child("workdir"), Message("project.no_workdir", path=quote(written)))
    return workdir


def _path_problem(path: str) -> str | None:
    try:
        local_path(path)
    except InputError as error:
        return str(error)
    return None


def _environment(
    root: Path | None, name: str, form: SpaceForm, document: YamlNode, validator: Validator
) -> Environment:
    environment = form.environments[name] or Environment()
    node = document.child("environments").child(name)
    for param in environment.params:
        if param not in form.params and not validator.invalid_keys.covers("params", param):
            remedy = validator.hints.nearest(param, form.params) or Message("project.declare_space_param")
            validator.report(
                node.child("params").child(param), Message("project.no_space_param", param=param, remedy=remedy)
            )
    if environment.workdir is None:
        return environment
    return environment.model_copy(update={"workdir": _workdir(root, environment.workdir, node, validator)})


def read_defaults(parent: YamlNode, validator: Validator) -> dict[str, YamlNode]:
    """Returns the valid entries of a file's `defaults`."""
    node = parent.child("defaults")
    if not node.entries:
        return {}
    _, node = validator.validate(defaults_form(), node, ("defaults",))
    return {key: value for key, value in node.entries.items() if value.value is not None}


def connection_problems(space: Space) -> Iterator[tuple[Keys, str]]:
    """Yields the keys and message of each problem that validating one connection alone cannot find."""
    if not space.is_database(space.default_connection):
        yield ("default_connection",), space.no_connection(space.default_connection)
    places: dict[Keys, dict[str, Connection]] = {(): space.connections}
    places |= {("environments", name): each.connections for name, each in space.environments.items()}
    for at, connections in places.items():
        for name, connection in connections.items():
            keys = (*at, "connections", name)
            if name == WAREHOUSE and (connection.url or connection.password_env):
                yield keys, Message("project.warehouse_takes_limit", warehouse=WAREHOUSE)
            elif name != WAREHOUSE and not any(each.url for each in space.variants(name)):
                yield keys, Message("project.connection_without_url", name=name)
            elif connection.database_url and (problem := _url_problem(connection.database_url)):
                yield (*keys, "url"), problem


def _url_problem(url: str) -> str | None:
    connector = connector_for_url(url)
    try:
        location = connector.parse_url(url)
    except InputError as error:
        return str(error)
    return _path_problem(location) if connector.is_file else None


def _check_connections(space: Space, node: YamlNode, validator: Validator) -> None:
    invalid = [
        keys[keys.index("connections") + 1 :][:1] for keys in validator.invalid_keys.lost if "connections" in keys
    ]
    for keys, message in connection_problems(space):
        name = (
            space.default_connection
            if keys == ("default_connection",)
            else str(keys[3 if keys[0] == "environments" else 1])
        )
        if not (() in invalid or (name,) in invalid):
            validator.report(node.find(keys)[0], message)
        validator.invalid_keys.add(("connections", name))
