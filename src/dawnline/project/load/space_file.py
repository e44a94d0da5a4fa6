"""Loads dawnline.yaml, and copies its calendars into the workflows that name them."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dawnline.connectors.registry import connector_for_url
from dawnline.errors import InputError, error_of
from dawnline.messages import Message
from dawnline.model.dates.schedules.calendars import parse_country
from dawnline.model.definitions.space import WAREHOUSE, Connection, Environment, Space
from dawnline.model.definitions.task import SharedParam
from dawnline.model.fields import Keys, local_path, quote
from dawnline.model.yaml_nodes import YamlNode
from dawnline.project.load.file_models import SpaceForm, defaults_form
from dawnline.project.yaml.validation import Validator

_COPIED = ("description", "timezone", "priority", "limits", "run_as", "queue", "trusted", "default_connection")
# Workflows use these keys. If one is invalid, the checks of workflows that need it are skipped.
_SHARED = ("params", "connections", "calendars")
# A workdir that starts like this is on the server, which may be another machine.
_SERVER_PATH_STARTS = ("/", "~")
_DAY_LISTS = {"holidays", "workdays", "years"}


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
    is_on_server = all(each.startswith(_SERVER_PATH_STARTS) for each in workdirs)
    space = Space(
        name=form.space,
        workdir=_workdir(root, form.workdir, node, validator),
        root=posixpath.realpath(root) if root and not is_on_server else None,
        connections={name: connection or Connection() for name, connection in form.connections.items()},
        alerts=form.alerts,
        environments={name: _environment(root, name, form, node, validator) for name in form.environments},
        **{key: getattr(form, key) for key in _COPIED},
    )
    _check_connections(space, node, validator)
    defaults = read_defaults(node, validator)
    lost: list[Keys] = [keys for keys in validator.invalid_keys.lost if keys and keys[0] in _SHARED]
    lost += [(key,) for key in _SHARED if validator.invalid_keys.covers(key)]
    return SpaceFile(space, form, node, defaults, lost)


def _workdir(root: Path | None, written: str, parent: YamlNode, validator: Validator) -> str:
    if problem := error_of(local_path, written):
        validator.report(parent.child("workdir"), problem)
    if root is None or problem:
        return written
    workdir = posixpath.realpath(root / posixpath.expanduser(written))
    if not written.startswith(_SERVER_PATH_STARTS) and not posixpath.isdir(workdir):
        validator.report(parent.child("workdir"), Message("project.no_workdir", path=quote(written)))
    return workdir


def _environment(
    root: Path | None, name: str, form: SpaceForm, document: YamlNode, validator: Validator
) -> Environment:
    environment = form.environments[name] or Environment()
    node = document.child("environments").child(name)
    for param in environment.params:
        if param not in form.params and not validator.invalid_keys.covers("params", param):
            remedy = validator.hints.nearest(param, form.params) or Message("project.declare_space_param")
            message = Message("project.no_space_param", param=param, remedy=remedy)
            validator.report(node.child("params").child(param), message)
    if environment.workdir is None:
        return environment
    return environment.model_copy(update={"workdir": _workdir(root, environment.workdir, node, validator)})


def read_defaults(parent: YamlNode, validator: Validator) -> dict[str, YamlNode]:
    """Returns the valid entries of a file's `defaults`."""
    node = parent.child("defaults")
    return validator.validate(defaults_form(), node, ("defaults",))[1].given if node.entries else {}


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
            elif connection.database_url and (problem := url_problem(connection.database_url)):
                yield (*keys, "url"), problem


def url_problem(url: str) -> str | None:
    connector = connector_for_url(url)
    try:
        location = connector.parse_url(url)
    except InputError as error:
        return str(error)
    return error_of(local_path, location) if connector.is_file else None


def _check_connections(space: Space, node: YamlNode, validator: Validator) -> None:
    lost = validator.invalid_keys.lost
    invalid = [keys[keys.index("connections") + 1 :][:1] for keys in lost if "connections" in keys]
    for keys, message in connection_problems(space):
        name = space.default_connection if len(keys) == 1 else str(keys[3 if keys[0] == "environments" else 1])
        if not (() in invalid or (name,) in invalid):
            validator.report(node.find(keys)[0], message)
        validator.invalid_keys.add(("connections", name))


def with_named_calendar(document: YamlNode, space: SpaceFile, validator: Validator) -> YamlNode:
    """Returns the workflow's document with the named calendar copied in. A country's name is left unchanged."""
    node = document.child("calendar")
    own = _calendar_keys(node)
    written = own.pop("name", node).value
    if not isinstance(written, str):
        return document
    calendars = space.form.calendars
    names = {name.lower(): name for name in calendars}
    name = written if written in calendars else names.get(written.strip().lower())
    if name and not any(keys[:2] == ("calendars", name) for keys in space.lost):
        return document.holding(document.entries | {"calendar": node.holding(_extended(space, name, own))})
    if not name and not error_of(parse_country, written):
        return document
    # The name may mean a calendar that was dropped as invalid.
    if not any(keys[0] == "calendars" for keys in space.lost):
        hint = validator.hints.nearest(written, calendars)
        if not hint:
            return document
        validator.report(node, Message("project.no_calendar", name=quote(written), hint=hint))
    validator.invalid_keys.add(("calendar",))
    return document.without([("calendar",)])


def _extended(space: SpaceFile, name: str, own: dict[str, YamlNode]) -> dict[str, YamlNode]:
    """A workflow's days are added to the calendar's, and its other keys replace the calendar's."""
    node = space.node.child("calendars").child(name)
    base = _calendar_keys(node)
    # List the years, so that one added holiday does not make its whole year count as known.
    years = sorted(space.form.calendars[name].working_days().declared_years)
    base["years"] = node.holding([node.holding(str(year)) for year in years])
    joined = {key: own[key].holding(base[key].items + own[key].items) for key in _DAY_LISTS & base.keys() & own.keys()}
    return base | own | joined


def _calendar_keys(node: YamlNode) -> dict[str, YamlNode]:
    return {"name": node} if isinstance(node.value, str) else node.given
