"""The data that the simulated tasks read and write, and the check that no successful task has wrong data.

Each task has one partition for each period's key, which an ad hoc run writes too. A task reads its sources when it
starts, and writes when it succeeds. A task that does no work passes on what it read.
"""

import json
from collections import defaultdict
from typing import NamedTuple

from tests.proof.model import require

PROMISE = "no green task has wrong data"


class Value(NamedTuple):
    period: tuple
    factor: str | None
    inputs: int
    """A hash of all the values that it was made from."""

    def __str__(self):
        return f"data of {(self.period[1] - self.period[0]) // 3600} hours with factor {self.factor}"


class Write(NamedTuple):
    key: tuple
    task: str
    version: int
    value: Value
    read: dict
    """For each source, as an instance's key and a task or None: the values by task."""
    flaws: list
    """Why a clean run would write something else, even from the same sources."""


class Warehouse:
    def __init__(self, model, executor, requests):
        self.model, self.ledger, self.executor, self.requests = model, model.ledger, executor, requests
        self._partitions = defaultdict(dict)
        self._under_way = {}
        self._latest = {}
        """The write of each task's latest success."""

    def follow(self):
        """After a commit: write what has ended by now, and read for what has started."""
        results = ((result, id_) for id_ in self._under_way if (result := self.executor.result(id_)))
        for result, attempt_id in sorted(results, key=lambda each: each[0]["ended"]):
            write = self._under_way.pop(attempt_id)
            if result["outcome"] == "success":
                self._store(write)

        changed = [(record, self.ledger.earlier_of(record)) for record in self.ledger.changed()]
        passing = [(record, task) for record, old in changed for task in self._passing_on(record, old)]
        for record, task in sorted(passing, key=lambda each: each[1].success):
            self._store(self._read(record, task.task, None))
        for record, old in changed:
            known = {attempt.id for attempt in old.attempts} if old else ()
            for attempt in record.attempts:
                if attempt.id not in known and attempt.worker:
                    self._under_way[attempt.id] = self._read(record, attempt.task, attempt)

    def _passing_on(self, record, old):
        for name, task in () if record.row.scope else record.tasks.items():
            is_new = not (old and name in old.tasks and old.tasks[name].success == task.success)
            last = next((attempt for attempt in reversed(record.attempts) if attempt.task == name), None)
            did_no_work = task.state == "skipped" or not (last and last.worker)
            if is_new and did_no_work and _holds_its_own_write(task):
                yield task

    def _store(self, write):
        self._partitions[write.key[:2]][write.task] = write.value
        self._latest[write.key, write.task] = write

    def _read(self, record, name, attempt):
        # A task that ends at once may have ended before a reset in the same batch, and so under another version.
        is_certain = attempt or record.key not in self.ledger.reset
        read, sources = {}, self.model.reads(record, name)
        if not is_certain:
            stored = {(key, task or None) for key, task, _ in self.model.sources(record, name)}
            sources = [source for source in sources if source in stored]
        for key, task in sources:
            found = self._partitions[key[:2]]
            read[key, task] = {task: found.get(task)} if task else dict(found)
        factor, flaws = attempt and json.loads(attempt.resolved)["factor"][0], []
        if attempt and factor not in (wanted := self.requests.take_factor(record.key, name, factor)):
            flaws.append(f"ran with factor {factor}, and was given {' or '.join(sorted(wanted))}")
        if is_certain and not record.row.scope:
            flaws += self._missing(record, name)
        inputs = hash(frozenset((source[0], *pair) for source, values in read.items() for pair in values.items()))
        value = Value(self.model.period(record), factor, inputs)
        return Write(record.key, name, record.run.version, value, read, flaws)

    def _missing(self, record, name):
        """The sources that a task cannot do without, and that nothing has written for the period that it needs."""
        step, old = self.ledger.step(record), self.ledger.earlier_of(record)
        if step and step.terms["ignore_dependencies"]:
            return
        design = self.model.design(record)
        task = design.tasks[name]
        needs = self.model.needs(record, task.depends_on)
        if not (old and old.row.run == record.row.run and old.run.started == record.run.started):
            needs += self.model.needs(record, design.depends_on)
            if not any(key[0] == record.key[0] for key in self.ledger.reset - {record.key}):
                needs += self.model.previous(record)
        sources = [(need.key, need.task, need.period) for need in needs if need.when == "success"]
        if task.join == "all" and "trigger" not in task.after.values() and design.on_failure != "continue":
            period = self.model.period(record)
            sources += [(record.key, parent, period) for parent, edge in task.after.items() if edge == "success"]
        for key, source, period in sources:
            if key not in self.ledger.reset and (lack := self._lack(key, source, period)):
                yield f"read {self.ledger.records.get(key) or f'w{key[0]} of the period {key[1]}'}, {lack}"

    def _lack(self, key, name, period):
        record, found = self.ledger.records.get(key), self._partitions[key[:2]]
        if record is None or (name and name not in record.tasks):
            return "which had never run"
        for task in [record.tasks[name]] if name else record.tasks.values():
            is_written = task.task in found and found[task.task].period == period
            # An operator has vouched for it, or the workflow's author has said that it may be left out.
            is_excused = task.cause == "marked" or (task.state == "failed" and self.model.succeeded(record, task.task))
            is_excused |= not name and (task.state, task.cause) == ("not_taken", None)
            if not (is_written or (is_excused and self.model.period(record) == period)):
                return f"whose task {task.task} had written {found.get(task.task, 'nothing')}"
        return None

    def check(self):
        """Once the sweeps are done. Each value is checked against its sources, so this covers whole chains."""
        for record in self.ledger.records.values():
            for name, task in () if record.row.scope else record.tasks.items():
                if _holds_its_own_write(task) and not task.stale:
                    self._check_value(record, name)

    def _check_value(self, record, name):
        write, held = self._latest[record.key, name], self._partitions[record.key[:2]][name]
        require(not write.flaws, PROMISE, record, name, *write.flaws[:1])
        require(held == write.value, PROMISE, record, name, "wrote", write.value, "and another run overwrote it")
        require(held.period == self.model.period(record), PROMISE, record, name, "holds another period:", held)
        for (key, task), values in write.read.items():
            source = self.ledger.records.get(key)
            if key == record.key:
                is_compared = self.model.has_kept_edge(record, name, task, write.version)
            else:
                is_compared = source and (task or source.row.state == "success")
            for each in source.tasks.values() if is_compared else ():
                if task in (None, each.task) and _holds_its_own_write(each):
                    is_same = values.get(each.task) == self._partitions[key[:2]][each.task]
                    require(is_same, PROMISE, record, name, "was made from older data of", source, each.task)


def _holds_its_own_write(task):
    """Of a marked task, the operator has said that the data is right."""
    return task.state in ("success", "skipped") and task.cause != "marked"
