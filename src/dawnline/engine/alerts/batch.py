"""Collects the alerts of one pass over the events, and records which channel has been told of which topic."""

from collections.abc import Iterable
from functools import cache, partial
from itertools import count

from dawnline.engine.alerts.composer import AlertComposer
from dawnline.engine.alerts.delivery.formatting import AlertText
from dawnline.engine.alerts.log_excerpts import Masker
from dawnline.engine.alerts.rules import Recipient, RuleFinder, known_secrets
from dawnline.engine.diagnosis.root_causes import RootCauseFinder
from dawnline.home import Home
from dawnline.store.services import outbox
from dawnline.store.services.outbox import AlertBatch, AlertChannel, OutboxMessage, SentNotice


class BatchBuilder:
    def __init__(self, home: Home, base: str, finder: RootCauseFinder, rules: RuleFinder, alerts: AlertBatch) -> None:
        connection = finder.connection
        self.finder = finder
        self.rules = rules
        self.alerts = alerts
        self._home = home
        self._base = base
        self._ids = count(outbox.last_id(connection) + 1)
        self._masker = cache(lambda space: Masker(known_secrets(home, connection, rules, space)))
        self._told = cache(lambda topic: {each[1:4] for each in outbox.notices(connection, [topic])})

    def composer(self, recipient: Recipient) -> AlertComposer:
        space = recipient.channel.space
        return AlertComposer(
            self.finder, self._home, self._base, partial(self._masker, space), space, recipient.language
        )

    def has_told(self, channel: AlertChannel, topic: str, mark: str) -> bool:
        return (*channel, mark) in self._told(topic)

    def send(
        self,
        channel: AlertChannel,
        workflow: int,
        kind: str,
        message: AlertText,
        tells_of: Iterable[tuple[str, str]] = (),
        follows: int | None = None,
    ) -> None:
        """Adds an alert to the batch. `tells_of` has the topics that it reports, each with its mark."""
        entry = OutboxMessage(next(self._ids), *channel, workflow, kind, message.localized().model_dump_json(), follows)
        self.alerts.messages.append(entry)
        for topic, mark in tells_of:
            if not self.has_told(channel, topic, mark):
                self._told(topic).add((*channel, mark))
                self.alerts.told.append(SentNotice(topic, *channel, mark, entry.id))
