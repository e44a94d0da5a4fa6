"""The queries that a runner is answering, a thread each."""

import threading
from collections.abc import Callable

from dawnline.execution.runner.attempt_registry import in_background
from dawnline.execution.runner.channel import Channel, Message
from dawnline.model.jobs import SqlQuery

Answer = Callable[[SqlQuery, threading.Event], tuple[str, object]]
"""Gives "rows" with the rows, or "refused" with the reason. The event cancels the query."""


class RunningQueries:
    """Unlike a job, a query leaves nothing on disk, and is of no use once whoever asked has gone."""

    def __init__(self, answer: Answer, channel: Channel) -> None:
        self._answer = answer
        self._channel = channel
        self._stops: dict[int, threading.Event] = {}

    def start(self, number: int, query: SqlQuery) -> None:
        self._stops[number] = threading.Event()
        in_background(lambda: self._channel.send([self._reply(number, query)]))

    def cancel(self, number: int) -> None:
        if stop := self._stops.get(number):
            stop.set()

    def cancel_all(self) -> None:
        for number in list(self._stops):
            self.cancel(number)

    def is_idle(self) -> bool:
        return not self._stops

    def _reply(self, number: int, query: SqlQuery) -> Message:
        try:
            verb, content = self._answer(query, self._stops[number])
            return [verb, number, content]
        finally:
            del self._stops[number]
