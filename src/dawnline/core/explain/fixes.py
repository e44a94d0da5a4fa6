"""Describes each root cause, and gives its fix both as data and as a command."""

import shlex
from datetime import datetime
from typing import Literal, NamedTuple

from dawnline.core.explain.root_causes import MAX_VISITED, Reason, ReasonKind
from dawnline.core.state.descriptions import describe_instance, describe_operation
from dawnline.core.state.instances import Instance
from dawnline.core.state.operations import Operation
from dawnline.core.state.states import LOCAL, Halt, ItemState, LimitKind
from dawnline.core.state.workflows import Version
from dawnline.messages import Message
from dawnline.model.dates.slots import Grain, Slot

Action = Literal["resume", "run", "backfill", "mark_success", "repair", "unfreeze", "online", "resume_operation"]

_HOLDERS_NAMED = 5
_ACTIONS: dict[ReasonKind, Action] = {
    **dict.fromkeys([ReasonKind.FAILED, ReasonKind.SUSPENDED, ReasonKind.CANCELLED], "resume"),
    **dict.fromkeys([ReasonKind.FROZEN, ReasonKind.HELD], "unfreeze"),
    **dict.fromkeys([ReasonKind.MISSING, ReasonKind.NOT_RUN, ReasonKind.INCOMPLETE], "run"),
    **dict.fromkeys([ReasonKind.EARLY, ReasonKind.OTHER_PERIOD, ReasonKind.DATASETS], "run"),
    ReasonKind.OFFLINE: "online",
    ReasonKind.NOTHING_SELECTED: "mark_success",
    ReasonKind.STALE: "repair",
}


class Explanation(NamedTuple):
    """A root cause as plain values, which can be sent between processes."""

    kind: ReasonKind
    workflows: tuple[int, ...]
    """The id of the cause's workflow, then the ids of the other workflows that the message names."""
    slot: Slot
    task: str | None
    instance: int | None
    operation: int | None
    message: str
    fix: str
    action: Action | None
    latest: bool
    queue: str | None
    is_queue_unserved: bool


def explain(reason: Reason, space: str) -> Explanation:
    """`space` is the space in which the command will be typed."""
    workflows = (reason.workflow.id, *(each.workflow.id for each in reason.holders))
    instance, operation = (each.id if each else None for each in (reason.instance, reason.operation))
    subject = reason.kind, workflows, reason.slot, reason.task, instance, operation
    fix = f"dawnline {_command(reason, space)}", _action(reason), _is_outdated(reason)
    return Explanation(*subject, describe_cause(reason), *fix, _queue(reason), _is_queue_unserved(reason))


def _is_ended_test(reason: Reason) -> bool:
    """Whether a test run of a draft has ended. Resuming would not run the corrected draft, so no fix is offered."""
    is_test = reason.instance is not None and reason.instance.version.is_draft
    return is_test and reason.kind in (ReasonKind.FAILED, ReasonKind.CANCELLED)


def _action(reason: Reason) -> Action | None:
    if _is_ended_test(reason):
        return None
    if reason.operation and reason.kind in (ReasonKind.NOT_RUN, ReasonKind.PAUSED):
        return "resume_operation"
    return _ACTIONS.get(reason.kind)


def _is_outdated(reason: Reason) -> bool:
    instance = reason.instance
    return instance is not None and instance.version.number != reason.workflow.version.number and not instance.running


def workflow_argument(version: Version, space: str) -> str:
    """Names a workflow in a command that is typed in `space`."""
    return shlex.quote(version.name.name if version.name.space == space else "/".join(version.name))


def instance_option(version: Version, slot: Slot, instance: Instance | None) -> str:
    """Returns the option that selects an instance in a command."""
    if instance is not None and instance.key.scope:
        return f"--id {instance.id}"
    return f"--date {slot.bizdate}" if version.timetable.grain is Grain.DAY else f"--slot {slot.at.isoformat()}"


def _command(reason: Reason, space: str) -> str:
    version = reason.workflow.version
    workflow, which = workflow_argument(version, space), instance_option(version, reason.slot, reason.instance)
    named, task = f"{workflow} {which}", shlex.quote(reason.task or "")
    operation, logs = reason.operation and reason.operation.id, f"logs {workflow} {task} {which}"
    fixes: dict[Action, str] = {
        "resume": f"resume {named}{' --latest' if _is_outdated(reason) else ''}",
        "run": f"run {named}",
        "mark_success": f"mark-success {named}",
        "repair": f"repair {workflow}" if "/" in workflow else "repair",
        "unfreeze": f"unfreeze {workflow} --task {task}" if reason.task else f"unfreeze {workflow}",
        "online": f"online {workflow}",
        "resume_operation": f"resume --operation {operation}",
    }
    if action := _action(reason):
        return fixes[action]
    if _is_ended_test(reason):
        return logs if reason.task else f"show {named}"
    if queue := _queue(reason):
        return f"worker --queue {queue}" if _is_queue_unserved(reason) else "workers"
    return {
        ReasonKind.CALENDAR: "apply",
        ReasonKind.NO_SERVER: "serve",
        ReasonKind.DISK_FULL: "purge --logs 7d",
        ReasonKind.TOO_DEEP: f"why {named}",
        ReasonKind.NOT_DUE: f"plan {workflow}",
        ReasonKind.PLANNED: f"follow {operation}",
        ReasonKind.AWAITING: logs,
        ReasonKind.RETRYING: logs,
        ReasonKind.RUNNING: f"{logs} -f",
    }.get(reason.kind, "instances --state running")


def _queue(reason: Reason) -> str | None:
    """Returns the queue of remote workers in which the instance waits."""
    limit = reason.limit
    return str(limit.scope) if limit and limit.kind is LimitKind.WORKERS and limit.scope != LOCAL else None


def _is_queue_unserved(reason: Reason) -> bool:
    return reason.kind is ReasonKind.NO_WORKER and _queue(reason) is not None and not reason.holders


def describe_kind(kind: ReasonKind, subject: str) -> Message:
    """Describes a cause without its details, which may belong to another space."""
    if kind in (ReasonKind.TOO_DEEP, ReasonKind.PAUSED, ReasonKind.LIMIT, ReasonKind.UNCLAIMED):
        return Message("causes.unfinished", subject=subject)
    return Message(f"causes.kind_{kind}", subject=subject)


def describe_cause(reason: Reason) -> Message:
    version, instance = reason.workflow.version, reason.instance
    subject = describe_instance(version, reason.slot, reason.task)
    task = instance.tasks[reason.task] if instance and reason.task in instance.tasks else None
    match reason.kind:
        case ReasonKind.FAILED if task and task.cause:
            return Message("causes.failed_with", subject=subject, cause=Message(f"scheduler.failure_{task.cause}"))
        case ReasonKind.CANCELLED if instance and instance.halt in (Halt.MISSED, Halt.WITHDRAWN):
            return Message(f"causes.cancelled_as_{instance.halt}", subject=subject)
        case ReasonKind.CANCELLED:
            return Message("causes.killed", subject=subject)
        case ReasonKind.FROZEN if not reason.task:
            return describe_kind(reason.kind, version.name.name)
        case ReasonKind.OFFLINE:
            return Message("causes.workflow_offline", workflow=version.name.name)
        case ReasonKind.NOT_RUN | ReasonKind.PAUSED | ReasonKind.PLANNED if reason.operation:
            return _describe_in_operation(reason, reason.operation, subject)
        case ReasonKind.CALENDAR if unknown := version.timetable.unknown_from(reason.slot.at.timestamp()):
            return Message("causes.in_unknown_year", subject=subject, reason=unknown.message, year=unknown.year)
        case ReasonKind.CALENDAR:
            return Message("causes.unscheduled", subject=subject)
        case ReasonKind.TOO_DEEP:
            return Message("causes.search_ended", subject=subject, count=MAX_VISITED)
        case ReasonKind.NOT_DUE:
            return Message("causes.due_at", subject=subject, time=reason.slot.at.isoformat())
        case ReasonKind.LIMIT | ReasonKind.NO_WORKER:
            return _describe_limit(reason, subject)
        case ReasonKind.AWAITING if task and task.deferral:
            return Message("causes.polling", subject=subject, reason=task.deferral.reason)
        case ReasonKind.DATASETS if version.spec.on_datasets and version.spec.on_datasets.when == "all":
            return Message("causes.needs_all_datasets", subject=subject, names=reason.datasets)
        case ReasonKind.DATASETS:
            return Message("causes.needs_any_dataset", subject=subject, names=reason.datasets)
        case ReasonKind.UNCLAIMED:
            return Message("causes.unclaimed", subject=subject, queue=_queue(reason))
    return describe_kind(reason.kind, subject)


def _describe_in_operation(reason: Reason, operation: Operation, subject: str) -> Message:
    name = describe_operation(operation)
    if reason.kind is ReasonKind.NOT_RUN:
        return Message("causes.left_unrun", subject=subject, operation=name)
    if operation.paused:
        return Message("causes.in_paused_operation", subject=subject, operation=name)
    if operation.options.start_at is not None and operation.counts.total() == operation.counts[ItemState.PENDING]:
        start = datetime.fromtimestamp(operation.options.start_at, reason.workflow.version.timetable.zone)
        return Message("causes.in_scheduled_operation", subject=subject, operation=name, time=start.isoformat())
    return Message("causes.in_operation", subject=subject, operation=name)


def _describe_limit(reason: Reason, subject: str) -> Message:
    if reason.limit is None:
        return Message("causes.queued", subject=subject)
    queue = _queue(reason)
    if _is_queue_unserved(reason):
        message = Message("causes.unserved", subject=subject, queue=queue)
        return message + Message("causes.diverted") if reason.is_diverted else message
    limit = Message("causes.queue_full", queue=queue) if queue else Message(f"causes.limit_{reason.limit.kind}")
    holders = [describe_instance(each.workflow.version, each.slot) for each in reason.holders[:_HOLDERS_NAMED]]
    if more := len(reason.holders) - len(holders):
        holders.append(Message("causes.more_holders", count=more))
    return Message("causes.at_limit", subject=subject, limit=limit, holders=holders)
