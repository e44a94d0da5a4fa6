"""The entry point of the core. A batch is `begin`, then any number of events and commands, then `finish`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Literal

from dawnline.core.rules.operations import admission, control
from dawnline.core.rules.tasks import attempts, capacity, progress, staleness, sub_workflows
from dawnline.core.rules.tasks.reset import activate
from dawnline.core.rules.workflows import freeze, lifecycle, timer
from dawnline.core.rules.workflows.freeze import Target
from dawnline.core.state.history import Changes, History, SavedState
from dawnline.core.state.instances import Attempt, Instance, InstanceKey, TaskRun
from dawnline.core.state.operations import Operation, PlanItem, PlanStep
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import LOCAL, InstanceState, TaskState
from dawnline.core.state.workflows import LiveWorkflow, Version
from dawnline.model.definitions.space import Space
from dawnline.model.jobs import LockWait, Result

STARTS_PER_BATCH = 500
"""Without this limit, a backfill of tasks that need no worker would run in one batch and block all other work."""


class Scheduler:
    def __init__(self, history: History, workers: int, now: float) -> None:
        snapshot = history.snapshot()
        self.state = SchedulerState(history, snapshot, workers, now)
        self._obstacle = partial(capacity.obstacle, self.state)
        self._has_more = True
        self._restore(snapshot)
        timer.check_clock(self.state, jumped=True)

    def begin(self, now: float, *, jumped: bool = False) -> None:
        """`jumped` says that the clock has been set ahead, or that the machine has slept, since the last batch."""
        before, self.state.now = self.state.now, now
        for operation in self.state.operations.values() if now < before else ():
            control.adopt(self.state, operation)  # Its start time may be in the future again.
        timer.check_clock(self.state, jumped=jumped)
        if self.state.may_release:
            control.release(self.state)

    def finish(self) -> Changes:
        """Does all the work that is due or ready, and returns the changes of the batch."""
        state = self.state
        for subject in state.alarms.due(state.now):
            self._wake(subject)
        timer.fire_due(state)
        for operation in list(state.operations.values()):
            admission.admit_page(state, operation)
        self._dispatch()
        staleness.sweep(state)
        return state.take_changes()

    @property
    def next_batch(self) -> float | None:
        """The time at which the next batch must run, even if no event arrives."""
        state = self.state
        has_work = self._has_more or state.sweeps or state.due or state.may_release
        if has_work or any(admission.wants_page(state, each) for each in state.operations.values()):
            return state.now
        return state.alarms.next

    @property
    def is_idle(self) -> bool:
        """Whether only the timer, an operator or a remote worker's report can cause more work."""
        state = self.state
        if any(each.queue == LOCAL for each in state.attempts.values()) or self.next_batch == state.now:
            return False
        # An operation's start time and a task's retry are still to come.
        return not any(isinstance(it, Operation) or (isinstance(it, TaskRun) and not it.attempt) for it in state.alarms)

    def attempt_ended(self, attempt_id: int, result: Result) -> None:
        """Records an attempt's result. A duplicate or late result changes nothing."""
        if attempt := self.state.attempts.get(attempt_id):
            attempts.finish(self.state, attempt, result)
            self._settle()

    def attempt_waits(self, attempt_id: int, wait: LockWait) -> None:
        if attempt := self.state.attempts.get(attempt_id):
            attempts.note_lock_wait(self.state, attempt, wait)

    def hand_over(self, attempt: Attempt, *, has_started: bool) -> None:
        """Gives an unfinished attempt to the executor after a restart. The executor never starts it twice."""
        changes = self.state.changes
        if not has_started:
            attempts.start_clock(self.state, attempt)
        changes.starts.append(attempt)
        if attempt.stopping is not None:
            changes.kills.append(attempt)

    def claim(self, attempt: Attempt, worker: str, patience: float) -> None:
        attempt.worker, attempt.patience = worker, patience
        attempts.start_clock(self.state, attempt)

    def extend_patience(self, attempt: Attempt, patience: float) -> None:
        attempt.patience = patience
        self.state.changes.attempts[attempt] = None

    def set_workers(self, workers: Mapping[str, int], default_queue: str) -> None:
        if (workers, default_queue) != (self.state.workers, self.state.default_queue):
            self.state.workers, self.state.default_queue = dict(workers), default_queue
            self.state.ready.release_all()

    def start_timer(self) -> None:
        timer.start_timer(self.state)

    def configure(self, space: Space) -> None:
        self.state.spaces[space.name] = space
        self.state.ready.release_all()

    def publish(self, versions: Iterable[Version], user: str) -> None:
        for version in versions:
            lifecycle.publish(self.state, version, user)

    def put_online(self, versions: Iterable[Version], user: str) -> None:
        lifecycle.put_online(self.state, versions, user)
        self._settle()

    def take_offline(self, workflows: Iterable[LiveWorkflow], user: str) -> None:
        lifecycle.take_offline(self.state, workflows, user)
        self._settle()

    def switch_timer(self, workflows: list[LiveWorkflow], user: str, *, on: bool) -> None:
        lifecycle.switch_timer(self.state, workflows, user, on=on)
        self._settle()

    def freeze(self, targets: list[Target], user: str) -> None:
        freeze.freeze(self.state, targets, user)
        self._settle()

    def unfreeze(self, targets: list[Target], user: str, *, skip_held: bool = False) -> list[Instance]:
        frozen = freeze.unfreeze(self.state, targets, user, skip_held=skip_held)
        self._settle()
        return frozen

    def release(self, keys: Iterable[InstanceKey], user: str, *, skip_held: bool = False) -> list[Instance]:
        frozen = freeze.release(self.state, keys, user, skip_held=skip_held)
        self._settle()
        return frozen

    def reserve(self) -> int:
        return control.reserve(self.state)

    def submit(self, operation: Operation, steps: Sequence[PlanStep]) -> None:
        control.submit(self.state, operation, steps)

    def apply_verb(self, verb: Literal["pause", "resume", "kill"], operation_id: int, user: str) -> None:
        control.apply_verb(self.state, verb, operation_id, user)
        self._settle()

    def kill(self, keys: Iterable[InstanceKey], task_key: str | None, user: str) -> list[InstanceKey]:
        killed = control.kill_instances(self.state, keys, task_key, user)
        self._settle()
        return killed

    def delete(self, keys: Collection[InstanceKey], user: str) -> None:
        control.check_deletable(self.state, keys)
        for key in keys:
            control.delete_instance(self.state, key, user)
        self._settle()

    def _wake(self, subject: LiveWorkflow | Instance | TaskRun | Operation) -> None:
        if isinstance(subject, TaskRun):
            attempts.wake(self.state, subject)
        elif isinstance(subject, Instance):
            progress.pass_wait_limit(self.state, subject)
        elif isinstance(subject, Operation):
            admission.recheck(self.state, subject)
        else:
            timer.queue_due(self.state, subject)

    def _dispatch(self) -> None:
        self._settle()
        for _ in range(STARTS_PER_BATCH):
            work = self.state.ready.first(self._obstacle)
            if work is None:
                self._has_more = False
                return
            if isinstance(work, TaskRun):
                attempts.start(self.state, work)
            else:
                admission.open_item(self.state, work)
            self._settle()
        self._has_more = True

    def _settle(self) -> None:
        """Works through the agenda until every state is up to date. Starts no task."""
        state = self.state
        while state.agenda or state.unsettled:
            subject = state.agenda.popleft() if state.agenda else None
            if isinstance(subject, TaskRun) and subject.state is TaskState.RUNNING and subject.node.is_call:
                if ended := sub_workflows.follow(state, subject):
                    attempts.conclude(state, *ended)
            elif isinstance(subject, TaskRun):
                progress.examine_task(state, subject)
            elif isinstance(subject, PlanItem):
                admission.examine_item(state, subject)
            elif subject is not None:
                progress.examine_instance(state, subject)
            else:
                progress.settle_instance(state, state.unsettled.popitem()[0])

    def _restore(self, snapshot: SavedState) -> None:
        state = self.state
        for operation in snapshot.operations:
            control.adopt(state, operation)
            state.agenda.extend(operation.live.values())
        items = {(item.operation.id, item.step.key): item for item in state.agenda if isinstance(item, PlanItem)}
        for instance in snapshot.instances:
            if owner := items.get((instance.run.operation or 0, instance.key)):
                state.items[instance.key] = owner
            activate(state, instance)
            instance.overdue = instance.state is InstanceState.NOT_TRIGGERED
            if instance.key in snapshot.permits:
                capacity.take_permit(state, instance)
            for task in instance.tasks.values():
                if task.attempt is not None:
                    attempts.hold_worker(state, task.attempt)
                elif task.state is TaskState.RETRYING:
                    state.alarms.set(task, task.retry_at or state.now)
        # Callers are older than their sub-workflows, so each caller is linked before the called tasks are queued.
        for task in (task for instance in snapshot.instances for task in instance.tasks.values()):
            if task.state is TaskState.QUEUED:
                progress.enqueue_task(state, task)
            elif task.state is TaskState.RUNNING and task.attempt is None:
                sub_workflows.adopt(state, task)
        self._settle()
