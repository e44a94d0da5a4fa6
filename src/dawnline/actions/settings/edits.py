"""The changes that the console's forms make to dawnline.yaml."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar

from pydantic import Field, field_validator

from dawnline.actions.access.rights import Role
from dawnline.actions.common.requests import SpaceFilter
from dawnline.errors import InputError, NotFoundError, did_you_mean
from dawnline.messages import Message
from dawnline.model.connections import Connection
from dawnline.model.definitions.alerts import AlertRule
from dawnline.model.definitions.param_names import ParamName
from dawnline.model.definitions.space import WAREHOUSE, Environment
from dawnline.model.definitions.task import Param
from dawnline.model.fields import Keys, Model, Name, ZoneName, quote
from dawnline.project.load.space_file import SpaceFile, url_problem
from dawnline.project.yaml.patch import Plain, with_value


class SettingEdit(SpaceFilter):
    needs: ClassVar[Role] = "admin"

    replaces: str
    """The `hash` of the settings that the edit began from, so that two editors cannot overwrite each other."""
    dry_run: bool = False

    @abstractmethod
    def applied_to(self, document: Plain, file: SpaceFile, environment: str | None) -> Plain:
        """`document` is the file as it is written, and `environment` is the server's environment."""

    @abstractmethod
    def describe(self, file: SpaceFile, environment: str | None) -> Mapping[str, object]:
        """Describes the edit for the audit log."""


class EditedConnection(Connection):
    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        """The check of the edited file finds this too, but it cannot name the request's field."""
        if (database_url := Connection(url=url).database_url) and (problem := url_problem(database_url)):
            raise InputError(problem)
        return url


class ConnectionEdit(SettingEdit):
    """A key that the server's environment overrides is changed in that environment, so that the change takes effect."""

    name: Name
    connection: EditedConnection | None
    """Null removes the connection from all environments."""
    default: bool | None = None
    """Whether this is the connection of the tasks that name no connection."""

    def applied_to(self, document: Plain, file: SpaceFile, environment: str | None) -> Plain:
        space, name, keys = file.space, self.name, ("connections", self.name)
        if self.connection is None:
            if name == WAREHOUSE:
                raise InputError(Message("settings.warehouse_stays", name=WAREHOUSE))
            if name not in space.connection_names():
                raise NotFoundError(space.no_connection(name))
            if name == space.default_connection:
                raise InputError(Message("settings.default_stays", name=name))
            return _removed(document, file, keys)
        own = space.environments.get(environment or "", Environment()).connections.get(name)
        for key, value in _differences(space.for_environment(environment).connections.get(name), self.connection):
            is_own = own is not None and (getattr(own, key) is not None or name not in space.connections)
            place = ("environments", environment or "") if is_own else ()
            document = with_value(document, (*place, *keys, key), value)
        if name != WAREHOUSE and self.connection.url is None:
            raise InputError(Message("settings.url_needed"))
        if self.default not in (None, name == space.default_connection):
            document = with_value(document, ("default_connection",), name if self.default else None)
        return document

    def describe(self, file: SpaceFile, environment: str | None) -> Mapping[str, object]:
        return _detail("connection", self.name, self.name in file.space.connection_names(), self.connection)


class ParameterEdit(SettingEdit):
    needs: ClassVar[Role] = "developer"

    name: ParamName
    parameter: Param | None
    """Null removes the parameter, and its values in all environments."""

    def applied_to(self, document: Plain, file: SpaceFile, environment: str | None) -> Plain:
        keys, old, new = ("params", self.name), file.form.params.get(self.name), self.parameter
        if new is None:
            if old is None:
                hint = did_you_mean(self.name, file.form.params)
                raise NotFoundError(Message("settings.no_parameter", name=quote(self.name)) + hint)
            return _removed(document, file, keys)
        if old == new:
            return document
        written = _at(document, keys)
        if isinstance(written, dict):
            return with_value(document, keys, _updated(written, old, new))
        is_short = new.value is not None and new == Param(value=new.value)
        return with_value(document, keys, new.value if is_short else _updated({}, None, new))

    def describe(self, file: SpaceFile, environment: str | None) -> Mapping[str, object]:
        return _detail("parameter", self.name, self.name in file.form.params, self.parameter)


class AlertEdit(SettingEdit):
    """Edits the rules in effect on this server: its environment's rules if there are any, or else the space's."""

    index: int | None = Field(default=None, ge=0)
    """The rule's position, from 0. Null adds a rule."""
    rule: AlertRule | None
    """Null removes the rule."""

    def applied_to(self, document: Plain, file: SpaceFile, environment: str | None) -> Plain:
        old, own = self._old(file, environment), file.space.environments.get(environment or "")
        keys = ("environments", environment or "", "alerts") if own and own.alerts is not None else ("alerts",)
        written = _at(document, keys)
        rules: list[Plain] = [written] if isinstance(written, dict) else written if isinstance(written, list) else []
        index = len(rules) if self.index is None else self.index
        entry = None if self.rule is None else _updated(rules[index] if index < len(rules) else None, old, self.rule)
        if isinstance(written, dict) and index == 0 and entry:  # One rule needs no list.
            return with_value(document, keys, entry)
        return with_value(document, keys, with_value(rules, (index,), entry))

    def describe(self, file: SpaceFile, environment: str | None) -> Mapping[str, object]:
        rule = self.rule or self._old(file, environment)
        return _detail("alert", rule.channel if rule else "", self.index is not None, self.rule)

    def _old(self, file: SpaceFile, environment: str | None) -> AlertRule | None:
        rules = file.space.for_environment(environment).alerts
        if self.index is None and self.rule is None:
            raise InputError(Message("settings.rule_needed"))
        if self.index is not None and self.index >= len(rules):
            raise NotFoundError(Message("settings.no_rule", index=self.index, count=len(rules)))
        return None if self.index is None else rules[self.index]


class ZoneEdit(SettingEdit):
    timezone: ZoneName

    def applied_to(self, document: Plain, file: SpaceFile, environment: str | None) -> Plain:
        return document if self.timezone == file.form.timezone else with_value(document, ("timezone",), self.timezone)

    def describe(self, file: SpaceFile, environment: str | None) -> Mapping[str, object]:
        return {"setting": "timezone", "name": self.timezone, "change": "changed"}


def _detail(setting: str, name: str, was_there: bool, new: Model | None) -> Mapping[str, object]:
    change = "removed" if new is None else "changed" if was_there else "added"
    return {"setting": setting, "name": name, "change": change}


def _differences(old: Model | None, new: Model) -> Iterator[tuple[str, Plain]]:
    """Returns only the keys whose meaning changes, so that the others keep their spelling. A default gives None."""
    for key, value in new:
        default = type(new).model_fields[key].default
        if value != (getattr(old, key) if old else default):
            yield key, None if value == default else list(value) if isinstance(value, tuple) else str(value)


def _updated(written: Plain, old: Model | None, new: Model) -> Plain:
    written = written or {}
    for key, value in _differences(old, new):
        written = with_value(written, (key,), value)
    return written


def _removed(document: Plain, file: SpaceFile, keys: Keys) -> Plain:
    for place in ((), *(("environments", name) for name in file.space.environments)):
        document = with_value(document, (*place, *keys), None)
    return document


def _at(document: Plain, keys: Keys) -> Plain:
    for key in keys:
        document = document.get(str(key)) if isinstance(document, dict) else None
    return document
