"""Finds the alert rules, recipients and addresses for an event."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from dawnline.connectors.flink.definition import StreamDefinition
from dawnline.core.state.workflows import Catalog, LiveWorkflow
from dawnline.engine.loop.job_builder import read_secret
from dawnline.errors import InputError
from dawnline.home import Home
from dawnline.messages import Language, Message
from dawnline.model.definitions.alerts import AlertAddress, AlertKind, AlertRule, AlertRules, read_address
from dawnline.model.definitions.space import Space
from dawnline.store.accounts import secrets
from dawnline.store.queries import reads
from dawnline.store.services import streams
from dawnline.store.services.outbox import AlertChannel
from dawnline.store.services.streams import StreamRow

_WITHIN: dict[AlertKind, AlertKind] = {"held": "not_triggered", "calendar": "not_triggered", "unreachable": "failed"}


class Recipient(NamedTuple):
    channel: AlertChannel
    language: Language


@dataclass(frozen=True)
class RuleFinder:
    """Uses the rules of the online version, whichever version an instance ran."""

    spaces: Mapping[str, Space]
    catalog: Catalog
    of_streams: Mapping[StreamRow, AlertRules]

    @classmethod
    def read(cls, connection: Connection, catalog: Catalog, environment: str | None) -> "RuleFinder":
        spaces = reads.spaces(connection)
        contents = streams.online_contents(connection)
        of_streams = {each: StreamDefinition.model_validate_json(text).stream.alerts for each, text in contents.items()}
        return cls({name: space.for_environment(environment) for name, space in spaces.items()}, catalog, of_streams)

    def of(self, workflow: LiveWorkflow) -> tuple[AlertRule, ...]:
        version = workflow.version
        return (*version.spec.alerts, *self.spaces[version.name.space].alerts)

    def of_space(self, space: str) -> Iterator[AlertRule]:
        """Yields the rules of a space, and of its online workflows and streams."""
        yield from self.spaces[space].alerts
        yield from (rule for stream, rules in self.of_streams.items() if stream.space == space for rule in rules)
        for version in self.catalog.online_versions():
            if version.name.space == space:
                yield from version.spec.alerts

    def recipients(self, workflow: LiveWorkflow, kinds: Collection[AlertKind]) -> list[Recipient]:
        """Returns each channel once, with the language of its first rule. An offline workflow has no recipients."""
        return _recipients(workflow.version.name.space, self.of(workflow) if workflow.online else (), kinds)

    def of_stream(self, id_: int, space: str, kind: AlertKind) -> list[Recipient]:
        own = (rule for stream, rules in self.of_streams.items() if stream.id == id_ for rule in rules)
        return _recipients(space, (*own, *self.spaces[space].alerts), [kind])

    def find(self, channel: AlertChannel) -> AlertRule | None:
        return next((rule for rule in self.of_space(channel.space) if rule.channel == channel.name), None)


def _recipients(space: str, rules: Iterable[AlertRule], kinds: Collection[AlertKind]) -> list[Recipient]:
    wanted = {*kinds, *(_WITHIN.get(kind, kind) for kind in kinds)}
    chosen = by_channel(rule for rule in rules if wanted.intersection(rule.on))
    return [Recipient(AlertChannel(space, rule.channel), rule.language) for rule in chosen.values()]


def by_channel(rules: Iterable[AlertRule]) -> dict[str, AlertRule]:
    first: dict[str, AlertRule] = {}
    for rule in rules:
        first.setdefault(rule.channel, rule)
    return first


def address_of(home: Home, connection: Connection, space: str, rule: AlertRule) -> AlertAddress:
    text = rule.to if rule.to_env is None else read_secret(home, connection, space, rule.to_env)
    if not text:
        raise InputError(Message("alerts.no_address", secret=rule.to_env))
    return read_address(text)


def known_secrets(home: Home, connection: Connection, rules: RuleFinder, space: str) -> Iterator[str]:
    """The values that a space has stored, and those that its connections and rules name."""
    names = {each.name for each in secrets.every(connection) if each.space == space}
    names.update(each.password_env for each in rules.spaces[space].connections.values() if each.password_env)
    names.update(rule.to_env for rule in rules.of_space(space) if rule.to_env)
    for name in names:
        with suppress(InputError):  # A secret that this server cannot read was given to no task.
            yield read_secret(home, connection, space, name) or ""
