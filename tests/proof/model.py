"""The state that the operator has been shown, and the rules that follow from it for each instance and task.

The model never predicts what the scheduler does next. It checks what was done, using the stored rows.
"""

import json
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.proof import slots

UNENDED = ("waiting", "queued", "running", "retrying")


class BrokenPromiseError(AssertionError):
    def __init__(self, promise, detail):
        super().__init__(f"{promise}: {detail}")
        self.promise = promise


def require(holds, promise, *detail):
    if not holds:
        raise BrokenPromiseError(promise, " ".join(map(str, detail)))


@dataclass
class Workflow:
    versions: list = field(default_factory=list)
    online: bool = False
    frozen: bool = False
    frozen_tasks: frozenset = frozenset()
    settled: int = 0
    """The timer owes nothing for periods up to this key."""
    online_since: float = 0
    """The timer fires no slot from before this time, give or take a change of the zone and time of day."""

    @property
    def design(self):
        return self.versions[-1]

    @property
    def fires(self):
        return self.online and self.design.timer


class Need(NamedTuple):
    key: tuple
    task: str | None
    when: str
    period: tuple


class Model:
    def __init__(self, ledger, workers):
        self.ledger = ledger
        self.workers = workers
        self.workflows = {}
        self.spaces = {}
        self.deleted = set()
        self.latest_time, self.has_skipped_time = 0, False
        self.given = {}
        """The value of `factor` in each operation that has one."""

    def put_online(self, number, design, now):
        """With no design, the last one again."""
        workflow = self.workflows.setdefault(number, Workflow())
        old = workflow.design.schedule if workflow.fires else None
        same_start = old and workflow.design.start == (design or workflow.design).start
        workflow.versions += [design] if design else []
        workflow.online_since = min(workflow.online_since, now) if workflow.online else now
        workflow.online, new = True, workflow.design.schedule
        if not (same_start and (old == new or old.every == new.every == 24)):  # Or else no period may be skipped.
            workflow.settled = slots.latest(new, now).key

    def set_clock(self, now, seconds, *, is_correction):
        """Without `is_correction`, a step back may still look like one if the clock or a restart has skipped time."""
        self.has_skipped_time |= seconds > 0
        if is_correction:
            self.latest_time = now
        for workflow in self.workflows.values() if seconds < 0 and self.has_skipped_time else ():
            workflow.online_since = min(workflow.online_since, now)
            if is_correction:
                workflow.settled = min(workflow.settled, slots.latest(workflow.design.schedule, now).key)

    def design(self, record):
        return self.workflows[record.row.definition_id].versions[record.run.version - 1]

    def period(self, record):
        return slots.slot_of(self.design(record).schedule, record.row.period).period

    def needs(self, record, dependencies):
        own = self.design(record).schedule
        slot = slots.slot_of(own, record.row.period)
        return [
            Need((each.workflow, needed.key, ""), each.task, each.when, needed.period)
            for each in dependencies
            if (upstream := self.workflows[each.workflow]).online
            for needed in slots.window(own, slot, upstream.design.schedule, each.offset)
            if upstream.design.has(needed)
        ]

    def previous(self, record):
        design, (number, period, scope) = self.design(record), record.key
        if design.previous is None or scope:
            return []
        # One that this batch made may have come after the start that is being judged.
        known = [key[1] for key in self.ledger.records if key[::2] == (number, "") and self.ledger.earlier(key)]
        first = 0 if design.start else min(known, default=period)
        for slot in reversed(slots.between(design.schedule, first - 1, period - 1)):
            before = self.ledger.records.get(key := (number, slot.key, ""))
            if not design.has(slot):
                break
            if not (before and before.row.halt == "missed"):
                return [Need(key, None, design.previous, slot.period)]
        return []

    def reads(self, record, name):
        """What a task that starts now is to read, each as an instance's key and a task or None."""
        design = self.design(record)
        task, unread = design.tasks[name], json.loads(record.tasks[name].unread or "[]")
        parents = [parent for parent, edge in task.after.items() if edge != "failure" and parent not in unread]
        needs = self.needs(record, task.depends_on + (() if task.after else design.depends_on))
        found = [(record.key, parent) for parent in parents] + [need[:2] for need in needs]
        if design.previous == "success" and not task.after:
            before = slots.slot_of(design.schedule, self.period(record)[0])
            found += [((record.key[0], before.key, ""), None)] if design.has(before) else []
        return found

    def has_kept_edge(self, record, name, parent, since=1):
        """Whether a task has read another in each version from that one on. An edit makes nothing stale."""
        versions = self.workflows[record.key[0]].versions[since - 1 :]
        edges = (each.tasks[name].after.get(parent) for each in versions if name in each.tasks)
        return all(edge not in (None, "failure") for edge in edges)

    def succeeded(self, record, name):
        state = record.tasks[name].state
        return state in ("success", "skipped") or (state == "failed" and self.design(record).tasks[name].allow_failure)

    def is_met(self, need, step):
        upstream = self.ledger.records.get(need.key)
        if step and step.terms["ignore_dependencies"]:
            return True
        if upstream is None or upstream.row.early_for not in (None, step and step.operation_id):
            return False
        if self.period(upstream) != need.period:
            return False
        if need.task is None:
            return upstream.row.state in (
                ("success",) if need.when == "success" else ("success", "failed", "cancelled")
            )
        if need.task not in upstream.tasks:
            return False
        if need.when == "success":
            return self.succeeded(upstream, need.task)
        return upstream.tasks[need.task].state not in UNENDED and upstream.tasks[need.task].cause != "unselected"

    def edges_hold(self, record, name):
        design, row = self.design(record), record.tasks[name]
        edges = json.loads(row.rewired) if row.rewired else design.tasks[name].after
        states = {parent: record.tasks[parent].state for parent in edges}

        def holds(parent, edge):
            carries_on = states[parent] == "failed" and design.on_failure == "continue"
            return {
                "success": self.succeeded(record, parent) or carries_on,
                "trigger": states[parent] == "success" or carries_on,
                "failure": states[parent] == "failed",
                "finished": states[parent] not in (*UNENDED, "cancelled"),
            }[edge]

        if not edges or any(edge == "trigger" and states[parent] == "success" for parent, edge in edges.items()):
            return True
        if design.tasks[name].join == "all":
            return all(holds(*edge) for edge in edges.items())
        if design.tasks[name].join == "any":
            return any(holds(parent, edge) and states[parent] != "skipped" for parent, edge in edges.items())
        taken = [parent for parent in edges if states[parent] not in ("skipped", "not_taken")]
        return bool(taken) and all(holds(parent, "success") for parent in taken)

    def sources(self, record, name):
        """What a task read: the key and task of each, and the number of the newest success that it can have seen."""
        row = record.tasks[name]
        for parent, edge in self.design(record).tasks[name].after.items():
            if edge != "failure" and parent not in json.loads(row.unread or "[]"):
                yield record.key, parent, row.seen
        for read in record.inputs:
            if read.task == name:
                yield (read.upstream_id, read.upstream_period, ""), read.upstream_task, read.success


def outdates(record, task, seen):
    """Whether an instance, or one task of it, makes stale what read it."""
    row = record and (record.tasks.get(task) if task else record.row)
    return bool(row) and (row.stale or row.success > seen)
