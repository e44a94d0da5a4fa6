"""The core's in-memory state as plain values, so that two states can be compared."""

from collections import Counter
from dataclasses import astuple
from operator import attrgetter

from dawnline.core.scheduler import Scheduler
from dawnline.core.state.states import Limit, LimitKind
from tests.proof.model import require

_WORKFLOW = attrgetter("version.number", "online", "fired", "earliest", "frozen", "frozen_tasks")
_INSTANCE = attrgetter(
    *("id", "version.number", "state", "halt", "success", "stale", "early_for", "is_scheduled_run_pending", "freeze"),
    *("unended", "busy", "running"),
)
_TASK = attrgetter(
    *("state", "cause", "attempts", "failures", "retry_at", "outputs", "success", "seen", "unread", "stale"),
    *("rewired", "open_edges", "queued"),
)
_RUN = attrgetter("number", "version", "created", "scheduled", "operation", "params", "started", "ended", "state")
_ATTEMPT = attrgetter("task.node.key", "run", "number", "queued", "started", "stopping", "holds")
_OPERATION = attrgetter("kind", "options", "created", "paused", "killed", "steps", "since", "resumed")


def contents(state, live=None):
    """A resumed operation reads its plan again in pages, so only the results that `live` has read are included."""
    found = {"counters": astuple(state.counters), "spaces": dict(state.spaces), "sweeps": set(state.sweeps)}
    found |= {f"w{id_}": _WORKFLOW(workflow) for id_, workflow in state.catalog.by_id.items()}
    found |= {f"attempt {id_}": _ATTEMPT(attempt) for id_, attempt in state.attempts.items()}
    found |= {f"operation {id_}": (_OPERATION(each), +each.counts) for id_, each in state.operations.items()}
    for id_, each in state.operations.items():
        read = (live or state).operations.get(id_, each).admitted
        found[f"results of {id_}"] = {
            ordinal: new_state for ordinal, new_state in each.unsuccessful.items() if ordinal < read
        }
    for key, instance in state.active.items():
        name, owner = f"#{instance.id}", state.items.get(key)
        found[name] = _INSTANCE(instance), _RUN(instance.run), instance.slot.at.timestamp()
        found[f"owner of {name}"] = owner and owner.operation.id
        found[f"turn of {name}"] = instance.permit
        found |= {f"{name} {each}": (_TASK(task), set(task.inputs)) for each, task in instance.tasks.items()}
    return found


def require_same(promise, one, other):
    for key in one | other:
        require(one.get(key) == other.get(key), promise, key, "is", one.get(key), "and then", other.get(key))


def check_usage(state):
    held = Counter(instance.permit for instance in state.active.values() if instance.permit)
    held.update(limit for attempt in state.attempts.values() for limit in attempt.holds)
    running = {attempt.task.instance for attempt in state.attempts.values()}
    held.update(Limit(LimitKind.SPACE_INSTANCES, instance.version.name.space) for instance in running)
    require(held == state.usage, "no limit leaks", dict(state.usage), "but held are", dict(held))


class Twin(Scheduler):
    """A core rebuilt from the store. It acts on nothing until asked, and what it does is never saved."""

    _may_act = False

    def _settle(self):
        if self._may_act:
            super()._settle()

    def require_nothing_to_do(self, live):
        """A restart looks at everything afresh, so it finds whatever the live core should have been woken for."""
        self._may_act = True
        self.begin(live.now)
        if released := [operation.id for operation in self.state.changes.released]:
            # A release that waited for another operation's step is looked at again when that operation ends.
            require(live.operations, "no wake-up is lost", "a restart would go on with the operations", released)
            return
        while self.next_batch == live.now:
            changes = self.finish()
            self.state.may_release = False
            if _is_put_off(changes, live):
                return
            overlooked = [f"step {item.operation.id}.{item.step.ordinal} to {item.state}" for item in changes.items]
            overlooked += [f"#{task.instance.id} {task.node.name} to {task.state}" for task in changes.tasks]
            require(not overlooked, "no wake-up is lost", "a restart would move", overlooked)


def _is_put_off(changes, live):
    """What is queued, or waits for one thing that is under way, rightly learns only later of a change in another."""
    waiting = {
        waiter
        for key, by_task in live._watchers.items()
        if key in live.active or live.planned_by(key)
        for waiters in by_task.values()
        for waiter in waiters
    }
    for item in changes.items:
        same = live.operations[item.operation.id].live.get(item.step.ordinal)
        if same and same.state == "pending":
            is_held = same.ticket or same in waiting or live.catalog.by_id[item.step.key.workflow].frozen
            if is_held and (item.operation.edits_instances or item.state != "running"):
                return True
    for instance in changes.instances:  # One that is frozen before its first task keeps its turn until it is released.
        same = live.active.get(instance.key)
        if same and same.state == "frozen" and not same.begun and same.cleared and same.permit and not instance.cleared:
            return True
    for task in changes.tasks:
        instance = live.active.get(task.instance.key)
        if instance and not instance.begun and instance.cleared and task.state not in ("queued", "running"):
            return True
        if instance and task.state == "blocked" and waiting & {instance, instance.tasks.get(task.node.name)}:
            return True
    return False
