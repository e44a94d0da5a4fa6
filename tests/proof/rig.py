"""The engine's loop on a virtual clock, around the real core and store, with crashes at each of its stages."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sqlalchemy import StaticPool, create_engine

from dawnline.core.scheduler import Scheduler
from dawnline.engine.loop.recovery import recover
from dawnline.errors import InputError
from dawnline.store.database import open_database
from dawnline.store.scheduler.history import StoredHistory
from dawnline.tasks.common.param_values import values_of
from dawnline.tasks.registry import task_type
from tests.proof import memory
from tests.proof.checks import Auditor
from tests.proof.executor import Executor
from tests.proof.ledger import NOTE_CHANGES, Ledger
from tests.proof.model import Model, require
from tests.proof.requests import Requests
from tests.proof.warehouse import Warehouse

CRASHES = ("before the commit", "before the effects", "amid the effects", "after the batch", "with a reboot")
_MOST_BATCHES = 30_000


class Command(NamedTuple):
    text: str
    apply: Callable
    """Takes the core. It may return a function, to be called once the command is committed."""


@cache
def _databases():
    """A migrated database, and the one in memory that each trial copies it to."""
    template = sqlite3.connect(":memory:")
    with TemporaryDirectory() as folder:
        open_database(path := Path(folder, "state.db")).dispose()
        with closing(sqlite3.connect(path)) as migrated:
            migrated.backup(template)
    template.executescript(NOTE_CHANGES)
    database = sqlite3.connect(":memory:", isolation_level=None)
    database.execute("PRAGMA foreign_keys = ON")
    return template, database, create_engine("sqlite://", creator=lambda: database, poolclass=StaticPool).connect()


class Rig:
    def __init__(self, random, now, trace, *, one_start_per_batch):
        template, self._database, self.connection = _databases()
        self._database.rollback()
        template.backup(self._database)
        self.random, self.now, self.trace = random, now, trace
        self.crash_rate = 0
        self.batches = 0
        self.ledger = Ledger(self._database)
        self.model = Model(self.ledger, workers=random.choice([1, 2, 4, 8]))
        self.executor = Executor(random, self.ledger)
        self.auditor = Auditor(self.model, self.executor, one_start_per_batch=one_start_per_batch)
        self.requests = Requests(self.model)
        self.warehouse = Warehouse(self.model, self.executor, self.requests)
        self._has_jumped = False
        self._boot()

    def _rebuilt(self):
        core = Scheduler(StoredHistory(self.connection, task_type), self.model.workers, self.now)
        core.start_timer()
        return core

    def _boot(self):
        self.executor.now = self.now
        self.core = self._rebuilt()
        self._recovered = recover(self.core, self.executor)
        self._is_fresh = True

    def crash(self, how):
        down_for = self.random.choice([0, 0, 1, 1, 400, 400, 7200, 7200, 100_000])
        self.trace.say(self.now, f"CRASH {how}; down for {down_for}s")
        if how == "with a reboot":
            self.executor.reboot()
        self.now += down_for
        self.model.has_skipped_time = True
        self._boot()

    def set_clock(self, seconds, *, is_correction=False):
        self.batch()  # An idle engine has one each second, so it knows when the jump was.
        self.trace.say(self.now, f"CLOCK {seconds:+}s")
        self.now += seconds
        self.executor.shift(seconds)
        self._has_jumped = seconds > 0
        self.model.set_clock(self.now, seconds, is_correction=is_correction)
        self.batch()

    @property
    def next_batch(self):
        times = (self.now if self._is_fresh else self.core.next_batch, self.executor.next_end)
        return min((max(time, self.now) for time in times if time is not None), default=float("inf"))

    def run_until(self, time):
        """What is due at that very time is left, so that a command can share its batch."""
        while self.next_batch < time:
            self.now = self.next_batch
            self.batch()
        self.now = max(self.now, time)

    def drain(self):
        self.batch()
        while not self.core.is_idle:
            require(
                self.next_batch < float("inf"),
                "nothing is stuck",
                "attempts that nobody runs:",
                *self.core.state.attempts,
            )
            self.now = self.next_batch
            self.batch()

    def batch(self, *commands):
        self.batches += 1
        require(self.batches < _MOST_BATCHES, "nothing is stuck", "the engine spins")
        crash = self.random.choice(CRASHES) if self.random.random() < self.crash_rate * (4 if commands else 1) else None
        core, self.executor.now = self.core, self.now
        ended = dict(self.executor.results() + self._recovered)
        self._recovered, self._is_fresh = [], False
        messages = [*ended.items(), *commands]
        self.random.shuffle(messages)

        self._database.execute("BEGIN")
        core.begin(self.now, jumped=self._has_jumped)
        self._has_jumped = False
        self.model.latest_time = max(self.model.latest_time, self.now)
        replies = [self._apply(message) for message in messages]
        changes = core.finish()
        for attempt in changes.starts:
            attempt.worker = self.executor.name
            values = values_of(attempt.task, core.state.spaces[attempt.task.instance.version.name.space], self.now)
            attempt.values = attempt.values or {name: (value.text, value.type) for name, value in values.items()}
        core.state.history.save(changes, core.state.counters)
        if crash == "before the commit":
            self._database.execute("ROLLBACK")
        else:
            self._database.execute("COMMIT")
            self._audit(replies)
            if crash != "before the effects":
                self._carry_out(changes, ended, is_cut_short=crash == "amid the effects")
        if crash:
            self.crash(crash)

    def _apply(self, message):
        if not isinstance(message, Command):
            return self.core.attempt_ended(*message)
        self.trace.say(self.now, f"> {message.text}")
        before = self._all_that_can_change()
        try:
            return message.apply(self.core)
        except InputError as refusal:
            self.trace.say(self.now, f"  refused: {refusal}")
            memory.require_same("a refusal changes nothing", before, self._all_that_can_change())
            return None

    def _all_that_can_change(self):
        state = self.core.state
        pending = {name: len(getattr(state.changes, name)) for name in ("events", "instances", "tasks", "operations")}
        return memory.contents(state) | pending | {"rows written": self._database.total_changes}

    def _audit(self, replies):
        self.ledger.refresh()
        self.trace.show_changes(self.now, self.ledger)
        for reply in filter(callable, replies):
            reply()
        self.auditor.audit(self.now)
        self.requests.follow()
        self.warehouse.follow()

    def _carry_out(self, changes, ended, *, is_cut_short):
        for attempt in changes.kills:
            self.executor.kill(attempt.id)
        for attempt in changes.starts[: len(changes.starts) // 2 if is_cut_short else None]:
            self.executor.start(attempt.id, tuple(attempt.task.instance.key), attempt.task.node.key)
        for attempt_id in () if is_cut_short else ended:
            self.executor.forget(attempt_id)

    def check_memory(self):
        """Compare the live core, once it is at rest, with one rebuilt from the store. That must find nothing to do."""
        self.batch()
        while self.next_batch <= self.now:
            self.batch()
        live, twin = self.core.state, memory.Twin(self.core.state.history, self.model.workers, self.now)
        memory.check_usage(live)
        memory.require_same("the store holds all of memory", memory.contents(live), memory.contents(twin.state, live))
        twin.require_nothing_to_do(live)
        self.auditor.check_no_flag_is_missing()
        self.warehouse.check()
