"""The operators' requests for each task: the value that it must run with, and when it must not run again."""

import json
from collections import defaultdict

from tests.proof.designs import DEFAULT_FACTOR
from tests.proof.ledger import RESETS
from tests.proof.model import UNENDED, outdates, require

PROMISE = "no effect is doubled"


class Requests:
    def __init__(self, model):
        self.model, self.ledger = model, model.ledger
        self._commit = 0
        self._submitted = {}
        """The commit of each operation's request."""
        self._resumed = set()
        self._factors = defaultdict(dict)
        """By instance and task, the values that it may run with: several if the rows do not show which, or no entry."""
        self._before_request = {}
        """The same before this commit, for tasks that may have started before a request changed their values."""
        self._begun = {}
        """By instance and task: the commit of its latest attempt or mark, and the attempt's value."""
        self._done = {}
        """By instance: an operation that was resumed, and the tasks that were done when it got there again."""

    def follow(self):
        self._commit += 1
        resets = defaultdict(list)
        for event in self.ledger.events:
            if event.period is not None and event.kind in RESETS:
                detail = json.loads(event.detail)
                resets[self.ledger.key_of(event)].append(
                    (event.kind, detail | {"resumed": detail["by"] in self._resumed})
                )
            elif event.period is None and event.kind == "submit":
                self._submitted[event.operation_id] = self._commit
            elif event.period is None and event.kind == "resume":
                self._resumed.add(event.operation_id)
        self._before_request = {}
        for key in self.ledger.reset:
            self._done.pop(key, None)
        for key in self.ledger.subjects("delete"):
            self._factors.pop(key, None)
        for record in self.ledger.changed():
            old = self.ledger.earlier_of(record)
            self._follow_factors(record, old, resets[record.key])
            if old and len(resets[record.key]) == 1 and not self._timer_opened(record, old):
                self._note_what_is_done(record, old, *resets[record.key][0])
            self._follow_starts(record, old)

    @staticmethod
    def _timer_opened(record, old):
        return any(run.scheduled for run in record.runs[len(old.runs) if old else 0 :])

    def _follow_factors(self, record, old, resets):
        """`run`, `backfill` and the timer start from the declared value. The others keep what a task was given."""
        factors = self._factors[record.key]
        for name in factors.keys() - record.tasks.keys():
            del factors[name]
        if self._timer_opened(record, old):
            resets = [*resets, ("timer", {})]
        if len(resets) > 1 or (old and self.model.period(old) != self.model.period(record)):
            factors.clear()
            return
        if resets and old and not old.row.over:
            self._before_request[record.key] = dict(factors)
        for kind, detail in resets:
            given = self.model.given.get(detail.get("by"))
            for name, task in record.tasks.items():
                if kind not in ("run", "backfill", "timer"):
                    factors |= {name: {given}} if given else {}
                elif name not in detail.get("tasks", record.tasks) or _has_kept_its_success(task, old):
                    pass
                elif task.state in UNENDED or old is None:
                    factors[name] = {given or DEFAULT_FACTOR}
                elif name in factors:  # It may have been left as it was, or reset and ended at once.
                    factors[name] = factors[name] | {given or DEFAULT_FACTOR}

    def take_factor(self, key, task, factor):
        """The values that a task may start with. From now on it has to keep the one that it did start with."""
        wanted = self._factors[key].get(task, {factor})
        if key in self._before_request:
            return wanted | self._before_request[key].get(task, {factor})
        if factor in wanted:
            self._factors[key][task] = {factor}
        return wanted

    def _note_what_is_done(self, record, old, kind, detail):
        operation = detail["by"]
        if kind not in ("run", "backfill", "repair") or not detail["resumed"] or old.row.halt == "nothing_selected":
            return
        if old.run.version != record.run.version or old.row.early_for not in (None, operation):
            return
        design, selected, done = self.model.design(old), detail.get("tasks", list(old.tasks)), set()
        for name, task in design.tasks.items():  # Each comes after those that it follows.
            is_untouched = name not in selected and task.after.keys() <= done
            if is_untouched or (task.after.keys() <= done and self._is_done_since(old, name, operation)):
                done.add(name)
        self._done[record.key] = operation, done & set(selected)

    def _is_done_since(self, record, name, operation):
        """Whether a task has been marked since a request, or has written what the request would write again."""
        task, (commit, factor) = record.tasks[name], self._begun.get((record.key, name), (0, None))
        if task.state != "success" or task.stale or commit <= self._submitted[operation]:
            return False
        return task.cause == "marked" or (
            self.model.given.get(operation) in (None, factor)
            and not any(
                key in self.ledger.reset - {record.key} or outdates(self.ledger.records.get(key), source, seen)
                for key, source, seen in self.model.sources(record, name)
            )
        )

    def _follow_starts(self, record, old):
        for name, task in record.tasks.items():
            if task.cause == "marked" and not (old and name in old.tasks and old.tasks[name].seen == task.seen):
                self._begun[record.key, name] = self._commit, None
        known = {attempt.id for attempt in old.attempts} if old else ()
        operation, done = self._done.get(record.key, (None, ()))
        for attempt in record.attempts:
            if attempt.id not in known and attempt.worker:
                self._begun[record.key, attempt.task] = self._commit, json.loads(attempt.resolved)["factor"][0]
                message = f"had succeeded or been marked, and ran again when operation {operation} was resumed"
                require(attempt.task not in done, PROMISE, record, attempt.task, message)
            elif attempt.id not in known:
                self._begun[record.key, attempt.task] = self._commit, None


def _has_kept_its_success(task, old):
    before = old and old.tasks.get(task.task)
    return before and before.state == task.state == "success" and before.success == task.success
