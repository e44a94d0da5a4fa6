"""Starts tasks, and handles their results: success, retry, another poll or failure."""

from dawnline.core.rules.tasks import capacity, datasets, staleness, sub_workflows
from dawnline.core.rules.tasks.progress import end_task, skip_reason, stop
from dawnline.core.rules.tasks.readiness import read_by, task_needs, unmet_by, workflow_needs
from dawnline.core.state.instances import Attempt, Deferral, TaskRun
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import LOCAL, Cause, Halt, TaskState
from dawnline.messages import Message
from dawnline.model.dates.parsing import format_duration
from dawnline.model.definitions.task import Retry
from dawnline.model.jobs import LockWait, Result

DEFAULT_POLL_TIMEOUT = 86400.0
"""Applies to a polling task that has no timeout."""

_CAUSES = {"error": Cause.ERROR, "lost": Cause.LOST, "killed": Cause.KILLED, "not_yet": Cause.NOT_YET}
_LAST_POLL_SECONDS = 60
_REPORT_SECONDS = 15
_CANNOT_RUN = (None, 126, 127)
"""The exit statuses of a command that cannot run, so that polling again would not help."""


def start(state: SchedulerState, task: TaskRun) -> None:
    """Starts a queued task that no limit holds back, unless its dependencies have changed while it was queued."""
    instance, spec = task.instance, task.node.spec
    if not instance.begun and (
        datasets.is_held(state, instance) or unmet_by(state, instance, workflow_needs(state, instance))
    ):
        instance.cleared = False
        state.move(task, TaskState.WAITING)
        state.agenda.append(instance)
        return
    if spec.depends_on and not task.is_between_polls and unmet_by(state, instance, task_needs(state, task)):
        state.move(task, TaskState.WAITING)
        state.agenda.append(task)
        return

    state.dequeue(task)
    if instance.permit is None:
        capacity.take_permit(state, instance)
    if not instance.begun:
        instance.run.started = state.now
        state.changes.runs[instance.run] = None
        datasets.run_begins(state, instance)
    if not task.is_between_polls:
        staleness.record_inputs(state, task, read_by(state, task))
    if (found := skip_reason(state, task)) is None:
        _attempt(state, task)
    elif found.fails:
        state.move(task, TaskState.RUNNING)
        attempt = state.new_attempt(task, started=state.now)
        attempt.ended, attempt.cause, attempt.message = state.now, found.cause, found.message
        task.cause, task.outputs = found.cause, _measures(attempt, succeeded=False)
        end_task(state, task, TaskState.FAILED)
    else:
        task.cause = found.cause
        end_task(state, task, TaskState.SKIPPED)


def _attempt(state: SchedulerState, task: TaskRun) -> None:
    if task.node.is_call:
        sub_workflows.begin(state, task)
        return
    state.move(task, TaskState.RUNNING)
    # Replace the last poll, or one night would store thousands of equal attempts.
    if task.deferral and task.deferral.poll_attempt:
        state.changes.superseded.append(task.deferral.poll_attempt)
        task.attempts -= 1
        task.deferral = task.deferral._replace(poll_attempt=0)
    attempt = state.new_attempt(task, started=state.now)
    if task.node.needs_worker:
        task.attempt, attempt.queue = attempt, state.queue_of(task.node, task.instance.version.name.space)
        hold_worker(state, attempt)
        state.changes.starts.append(attempt)
        staleness.note_attempt(state, task)
    else:
        attempt.ended = state.now
        task.outputs = _measures(attempt, succeeded=True)
        end_task(state, task, TaskState.SUCCESS)


def hold_worker(state: SchedulerState, attempt: Attempt) -> None:
    capacity.take_worker(state, attempt)
    # After a restart, only a worker's next report tells how long its attempt has waited for locks.
    awaits_report = attempt.queue != LOCAL and bool(attempt.task.node.spec.connections)
    _watch_timeout(state, attempt, not_before=state.now + _REPORT_SECONDS if awaits_report else 0)


def start_clock(state: SchedulerState, attempt: Attempt) -> None:
    """Sets the attempt's start to now. The time that it waited for a worker does not count towards its timeout."""
    attempt.started = state.now
    state.changes.attempts[attempt] = None
    _watch_timeout(state, attempt)


def note_lock_wait(state: SchedulerState, attempt: Attempt, wait: LockWait) -> None:
    if wait == attempt.lock_wait:
        return
    attempt.lock_wait = wait
    if wait.is_waiting:
        capacity.lend_worker(state, attempt)
        state.alarms.cancel(attempt.task)
    else:
        capacity.reclaim_worker(state, attempt)
        _watch_timeout(state, attempt)


def _watch_timeout(state: SchedulerState, attempt: Attempt, not_before: float = 0) -> None:
    task = attempt.task
    if (timeout := _timeout(task)) is not None and attempt.stopping is None and not attempt.is_unclaimed:
        since = task.deferral.since if task.deferral else attempt.started
        due = max(since + timeout, attempt.started + min(timeout, _LAST_POLL_SECONDS))
        state.alarms.set(task, max(due + attempt.lock_wait.seconds, not_before))


def _timeout(task: TaskRun) -> float | None:
    return task.node.spec.timeout or (DEFAULT_POLL_TIMEOUT if task.node.polling else None)


def wake(state: SchedulerState, task: TaskRun) -> None:
    """Handles a task's alarm: a timeout if the task is running, or else the time for its retry or next poll."""
    if task.state is TaskState.RUNNING:
        stop(state, task, Cause.TIMEOUT)
    else:
        task.retry_at = None
        state.move(task, TaskState.WAITING)
        state.agenda.append(task)


def finish(state: SchedulerState, attempt: Attempt, result: Result) -> None:
    task, polling = attempt.task, attempt.task.node.polling
    capacity.free_worker(state, attempt)
    task.attempt = None
    staleness.note_attempt(state, task)
    is_polled_command = polling is not None and polling.until_success
    if is_polled_command and result["outcome"] == "error" and result.get("exit_code") not in _CANNOT_RUN:
        result = {**result, "outcome": "not_yet"}
    conclude(state, attempt, result)


def conclude(state: SchedulerState, attempt: Attempt, result: Result) -> None:
    task = attempt.task
    attempt.ended = max(result["ended"], attempt.started)
    attempt.exit_code, attempt.rows = result.get("exit_code"), result.get("rows")
    state.changes.attempts[attempt] = None
    if result["outcome"] == "success":
        task.cause, task.outputs = None, result.get("outputs", {}) | _measures(attempt, succeeded=True)
        task.deferral = None
        if task.node.spec.updates:
            datasets.written(state, task)
        end_task(state, task, TaskState.SUCCESS)
        staleness.note_read(state, task)
        return

    attempt.cause, attempt.message = _CAUSES[result["outcome"]], result.get("message", "")
    may_have_committed = result.get("may_have_committed", False)
    if attempt.stopping is Cause.KILLED:
        if may_have_committed:
            attempt.message += Message("scheduler.may_be_committed")
        task.cause = Cause.KILLED if attempt.cause is Cause.NOT_YET else attempt.cause
        end_task(state, task, TaskState.CANCELLED)
        return
    if attempt.cause is Cause.NOT_YET and _poll_again(state, attempt, result.get("memo", "")):
        return
    if attempt.cause is Cause.NOT_YET or (attempt.cause is Cause.KILLED and attempt.stopping is Cause.TIMEOUT):
        last_poll = ": " + attempt.message if attempt.cause is Cause.NOT_YET else ""
        attempt.cause = Cause.TIMEOUT
        attempt.message = Message("scheduler.timed_out", timeout=format_duration(_timeout(task) or 0)) + last_poll
    is_unsafe = may_have_committed and not task.node.spec.settings.get("idempotent")
    if is_unsafe and (task.node.spec.retry.times or attempt.cause is not Cause.ERROR):
        attempt.message += Message("scheduler.may_be_committed")
        if task.node.spec.retry.times:
            attempt.message += Message("scheduler.not_retried")
    if is_unsafe or result.get("may_be_running"):
        while caller := task.instance.caller:  # The retry of a sub-workflow call would run this task again.
            caller.failures = max(caller.failures, caller.node.spec.retry.times)
            state.changes.tasks[caller] = None
            task = caller
        _fail(state, attempt, "")
    else:
        _fail(state, attempt, f"{attempt.message}\n{result.get('error_output', '')}")


def _poll_again(state: SchedulerState, attempt: Attempt, poll_state: str) -> bool:
    """Schedules the next poll. Returns False if the task has reached its timeout."""
    task, polling = attempt.task, attempt.task.node.polling
    since = task.deferral.since if task.deferral else attempt.started
    limit = since + (_timeout(task) or 0)
    if polling is None or state.now >= limit:
        return False
    state.move(task, TaskState.WAITING)
    task.deferral = Deferral(since, poll_state, attempt.message, attempt.id if task.deferral else 0)
    task.cause, task.retry_at = None, min(state.now + polling.every, limit)
    state.alarms.set(task, task.retry_at)
    return True


def _fail(state: SchedulerState, attempt: Attempt, error_output: str) -> None:
    """Retries the task or ends it as failed. An empty `error_output` forbids a retry."""
    task = attempt.task
    task.cause = attempt.cause
    task.failures += 1
    retries = bool(error_output) and _may_retry(state, task, error_output)
    # A lost poll keeps its state, or the retry would submit its job again.
    if not task.node.is_call and not (retries and attempt.cause is Cause.LOST):
        task.deferral = None
    if retries:
        state.move(task, TaskState.RETRYING)
        task.retry_at = state.now + retry_delay(task.node.spec.retry, task.failures)
        state.alarms.set(task, task.retry_at)
    else:
        task.outputs = _measures(attempt, succeeded=False)
        end_task(state, task, TaskState.FAILED)


def _measures(attempt: Attempt, *, succeeded: bool) -> dict[str, str]:
    since = deferral.since if (deferral := attempt.task.deferral) else attempt.started
    return attempt.task.node.spec.measure(succeeded=succeeded, seconds=(attempt.ended or since) - since)


def _may_retry(state: SchedulerState, task: TaskRun, error_output: str) -> bool:
    retry, operation = task.node.spec.retry, state.operation_of(task.instance.outermost)
    if operation is not None and operation.options.no_retry:
        return False
    if task.failures > retry.times or task.instance.halt not in (None, Halt.SUSPENDED):
        return False
    text = error_output.casefold()
    return not retry.matching or any(keyword.casefold() in text for keyword in retry.matching)


def retry_delay(retry: Retry, failures: int) -> float:
    delay = retry.delay
    for _ in range(failures - 1):  # A power would overflow long before the count of retries does.
        delay = min(delay * retry.backoff, max(retry.max_delay, retry.delay))
    return delay
