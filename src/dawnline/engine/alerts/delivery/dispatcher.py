"""Delivers the alerts in the outbox. Each channel has its own thread, so a slow channel delays no other."""

import json
import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from dawnline.engine.alerts.delivery.alert_text import AlertText, Answers, SendResult, has_reached_anyone, merge
from dawnline.errors import InputError, UnavailableError
from dawnline.messages import Message, from_json
from dawnline.model.definitions.alerts import AlertAddress
from dawnline.store.queries.reads import AnyRow, Rows
from dawnline.store.services import outbox
from dawnline.store.services.outbox import AlertChannel

BURST = 5
INTERVAL_SECONDS = 10
"""That is at most 11 in a minute, which leaves room for a second burst from a server that has just started."""
T = TypeVar("T")
log = logging.getLogger(__name__)

TRY_SECONDS = 30
PATIENCE_SECONDS = 86400
_FIRST_DELAY, _LONGEST_DELAY = 2, 600


class RateLimiter:
    """A token bucket for each address. DingTalk and WeCom allow 20 a minute, and DingTalk then blocks the bot."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._buckets: dict[tuple[str, str], tuple[float, float]] = {}

    def take(self, address: AlertAddress, now: float) -> float:
        """Returns how many messages could be sent at once. Counts one message, if any is allowed."""
        key = address.base, address.target
        with self._lock:
            tokens, counted_at = self._buckets.get(key, (BURST, now))
            tokens = min(tokens + max(now - counted_at, 0) / INTERVAL_SECONDS, BURST)
            self._buckets[key] = tokens - (tokens >= 1), now
        return tokens


class OutboxWriter(Protocol):
    """Carries out a change in a transaction."""

    def __call__(self, change: Callable[[Connection], T], /) -> T: ...


class _Pending(NamedTuple):
    row: AnyRow
    message: AlertText


def try_once(
    address: AlertAddress, message: AlertText, seconds: float = TRY_SECONDS, answers: Answers | None = None
) -> SendResult:
    """Sends an alert once, in a subprocess. `answers` are the results of earlier tries."""
    answers = answers or {}
    request = json.dumps([address, *message.text(address.service), seconds, answers])
    command = [sys.executable, "-P", "-m", "dawnline.engine.alerts.delivery.sender"]
    try:
        done = subprocess.run(command, input=request, capture_output=True, text=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return SendResult(Message("alerts.no_answer_within", seconds=seconds), answers)
    except OSError as error:
        return SendResult(Message("alerts.sender_not_started", error=error.strerror), answers)
    if done.returncode:  # Its traceback could quote the address.
        return SendResult(Message("alerts.sender_died", status=done.returncode), answers)
    encoded_error, *rest = json.loads(done.stdout)
    return SendResult(from_json(encoded_error), *rest)


def retry_delay(failures: int) -> float:
    return float(min(_FIRST_DELAY << min(max(failures - 1, 0), 16), _LONGEST_DELAY))


class Dispatcher:
    """A message is marked only after it has been sent, so a crash between the two sends it again."""

    def __init__(
        self,
        write: OutboxWriter,
        locate: Callable[[AlertChannel], AlertAddress | None],
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`locate` gives None for a channel that no rule names, and raises `InputError` for an unusable address."""
        self._write = write
        self._locate = locate
        self._clock = clock
        self._rate_limiter = RateLimiter()
        self._threads: dict[AlertChannel, threading.Thread] = {}

    def dispatch(self, waiting: dict[AlertChannel, float], stopping: threading.Event) -> None:
        self._threads = {channel: thread for channel, thread in self._threads.items() if thread.is_alive()}
        for channel, due in waiting.items():
            if due <= self._clock() and channel not in self._threads:
                thread = threading.Thread(target=self._work, args=(channel, stopping), name="alert", daemon=True)
                self._threads[channel] = thread
                thread.start()

    def _work(self, channel: AlertChannel, stopping: threading.Event) -> None:
        try:
            while not stopping.is_set() and self.deliver_next(channel):
                pass
        except (UnavailableError, SQLAlchemyError):
            pass  # The alert is still pending, and the leading server tries again.

    def deliver_next(self, channel: AlertChannel) -> bool:
        """Returns whether a try was made. If more alerts are due than the rate limit allows, sends one digest."""
        begun = self._clock()
        if not (batch := _next_batch(self._write(partial(outbox.due_messages, channel=channel, now=begun)))):
            return False
        address, outcome, is_burst = None, SendResult(Message("alerts.rule_gone"), is_final=True), False
        try:
            address = self._locate(channel)
        except InputError as refusal:
            outcome = SendResult(str(refusal), batch[0].message.answers)
        if address:
            tokens = self._rate_limiter.take(address, begun)
            if tokens < 1:
                self._write(partial(outbox.hold_until, channel=channel, due=begun + (1 - tokens) * INTERVAL_SECONDS))
                return False
            is_burst = len(batch) > tokens
        batch = batch if is_burst else batch[:1]
        self._write(partial(outbox.begin_try, alerts=[each.row.id for each in batch], due=begun + _FIRST_DELAY))
        (row, message), *more = batch
        if address:
            summary = merge(channel.space, [(each.row.kind, each.message) for each in batch]) if more else message
            outcome = try_once(address, summary, answers=message.answers)
        if outcome.error is not None and row.tries == 0:
            log.warning('alert %d to %s of space "%s" failed: %s', row.id, row.channel, row.space, outcome.error)
        self._write(partial(self._record, channel, batch, outcome, begun))
        return True

    def _record(
        self, channel: AlertChannel, batch: list[_Pending], outcome: SendResult, begun: float, connection: Connection
    ) -> None:
        now, alerts, (error, answers, is_final) = self._clock(), [each.row.id for each in batch], outcome
        if error is None or (is_final and has_reached_anyone(answers)):
            return outbox.record_sent(connection, channel, alerts, error or "", now)
        if is_final:
            return outbox.give_up(connection, alerts, error, now)
        for row, message in batch:
            if answers != message.answers:
                content = message.model_copy(update={"answers": answers}).model_dump_json()
                outbox.save_content(connection, row.id, content)
        due = now + retry_delay(outbox.failures(connection, channel))
        outbox.postpone(connection, alerts, error, due)
        if not has_reached_anyone(answers):
            outbox.postpone_channel(connection, channel, error, begun, due)
        if old := outbox.pending_since(connection, channel, now - PATIENCE_SECONDS):
            if partly_sent := [each.id for each in old if _is_partly_sent(each.content)]:
                outbox.record_sent(connection, channel, partly_sent, error, now)
            outbox.give_up(connection, {each.id for each in old}.difference(partly_sent), error, now)
        return None


def _next_batch(due: Rows) -> list[_Pending]:
    """The next message, and those that may share a summary with it.

    A new message does not join one that has failed, which its service may always refuse. A recovery waits until
    somebody has the message that it follows.
    """
    free = [row for row in due if row.awaited is None or _is_partly_sent(row.awaited)]
    ready = [_Pending(row, AlertText.model_validate_json(row.content)) for row in sorted(free, key=lambda it: it.tries)]
    keys = [(each.row.tries == 0, each.message.answers) for each in ready]
    return [each for each, key in zip(ready, keys, strict=True) if key == keys[0]]


def _is_partly_sent(content: str) -> bool:
    return has_reached_anyone(AlertText.model_validate_json(content).answers)
