"""Each root cause in words, with what mends it: as data, and as a command."""

import shlex
from datetime import datetime
from functools import partial
from typing import Literal, NamedTuple

from dawnline.core.explain import phrases
from dawnline.core.explain.phrases import Phrase, name_instance, say
from dawnline.core.explain.root_causes import MAX_VISITED, Reason, ReasonKind
from dawnline.core.state.limits import LOCAL, LimitKind
from dawnline.core.state.operations import Operation
from dawnline.core.state.states import ItemState
from dawnline.messages import Language
from dawnline.model.dates.slots import Grain, Slot

Action = Literal["resume", "run", "backfill", "mark_success", "repair", "unfreeze", "online", "resume_operation"]

_HOLDERS_NAMED = 5
_ACTIONS: dict[ReasonKind, Action] = {
    ReasonKind.FAILED: "resume",
    ReasonKind.SUSPENDED: "resume",
    ReasonKind.CANCELLED: "resume",
    ReasonKind.FROZEN: "unfreeze",
    ReasonKind.HELD: "unfreeze",
    ReasonKind.OFFLINE: "online",
    ReasonKind.MISSING: "run",
    ReasonKind.NOT_RUN: "run",
    ReasonKind.INCOMPLETE: "run",
    ReasonKind.EARLY: "run",
    ReasonKind.OTHER_PERIOD: "run",
    ReasonKind.DATASETS: "run",
    ReasonKind.NOTHING_SELECTED: "mark_success",
    ReasonKind.STALE: "repair",
}


class Explanation(NamedTuple):
    """A reason as plain values, which may pass between processes."""

    kind: ReasonKind
    workflows: tuple[int, ...]
    """Its own, and then the others that the message names."""
    slot: Slot
    task: str | None
    instance: int | None
    operation: int | None
    message: Phrase
    fix: str
    action: Action | None
    latest: bool


def finding_of(reason: Reason, space: str) -> Explanation:
    return Explanation(
        reason.kind,
        (reason.workflow.id, *(each.workflow.id for each in reason.holders)),
        reason.slot,
        reason.task,
        reason.instance.id if reason.instance else None,
        reason.operation.id if reason.operation else None,
        (_message(reason, "en"), _message(reason, "zh")),
        f"dawnline {_command(reason, space)}",
        _action(reason),
        _is_outdated(reason),
    )


def explain(reason: Reason, space: str) -> tuple[str, str]:
    """The message in English, and the command. `space` is the one in which the command will be typed."""
    return _message(reason, "en"), f"dawnline {_command(reason, space)}"


def name_operation(language: Language, operation: Operation) -> str:
    return say(language, phrases.PLAN, operation.name, kind=operation.kind, named=phrases.NAMES[operation.kind][1])


def _is_ended_test(reason: Reason) -> bool:
    """Its draft is fixed and tested again. Resuming would run the same draft, or the online version."""
    return (
        reason.kind in (ReasonKind.FAILED, ReasonKind.CANCELLED)
        and reason.instance is not None
        and reason.instance.version.is_draft
    )


def _action(reason: Reason) -> Action | None:
    if _is_ended_test(reason):
        return None
    if reason.operation and reason.kind in (ReasonKind.NOT_RUN, ReasonKind.PAUSED):
        return "resume_operation"
    return _ACTIONS.get(reason.kind)


def _is_outdated(reason: Reason) -> bool:
    instance = reason.instance
    return instance is not None and instance.version.number != reason.workflow.version.number and not instance.running


def _command(reason: Reason, space: str) -> str:
    version, instance = reason.workflow.version, reason.instance
    workflow = shlex.quote(version.name.name if version.name.space == space else "/".join(version.name))
    if instance is not None and instance.key.scope:
        which = f"--id {instance.id}"
    elif version.timetable.grain is Grain.DAY:
        which = f"--date {reason.slot.bizdate}"
    else:
        which = f"--slot {reason.slot.at.isoformat()}"
    named, task = f"{workflow} {which}", shlex.quote(reason.task or "")
    operation, logs = reason.operation and reason.operation.id, f"logs {workflow} {task} {which}"
    mending: dict[Action, str] = {
        "resume": f"resume {named}{' --latest' if _is_outdated(reason) else ''}",
        "run": f"run {named}",
        "mark_success": f"mark-success {named}",
        "repair": f"repair {workflow}" if "/" in workflow else "repair",
        "unfreeze": f"unfreeze {workflow} --task {task}" if reason.task else f"unfreeze {workflow}",
        "online": f"online {workflow}",
        "resume_operation": f"resume --operation {operation}",
    }
    if action := _action(reason):
        return mending[action]
    if _is_ended_test(reason):
        return logs if reason.task else f"show {named}"
    if queue := _queue(reason):
        return "workers" if reason.holders or reason.kind is ReasonKind.UNCLAIMED else f"worker --queue {queue}"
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
    """The queue of remote workers that it waits in."""
    limit = reason.limit
    return str(limit.scope) if limit and limit.kind is LimitKind.WORKERS and limit.scope != LOCAL else None


def _message(reason: Reason, language: Language) -> str:
    version, instance = reason.workflow.version, reason.instance
    it = name_instance(language, version, reason.slot)
    subject = say(language, phrases.TASK, it, task=reason.task) if reason.task else it
    task = instance.tasks[reason.task] if instance and reason.task in instance.tasks else None
    tell = partial(say, language, it=subject)
    match reason.kind:
        case ReasonKind.FAILED if task and task.cause:
            cause = task.cause if language == "en" else phrases.FAILURES.get(task.cause, task.cause)
            return tell(phrases.FAILED_BY, cause=cause)
        case ReasonKind.CANCELLED:
            return tell(phrases.CANCELLED.get(instance.halt if instance else None, phrases.KILLED))
        case ReasonKind.FROZEN if not reason.task:
            return tell(phrases.CAUSES[ReasonKind.FROZEN], it=version.name.name)
        case ReasonKind.OFFLINE:
            return tell(phrases.OFFLINE, it=version.name.name)
        case ReasonKind.NOT_RUN if reason.operation:
            return tell(phrases.LEFT_UNRUN, plan=name_operation(language, reason.operation))
        case ReasonKind.CALENDAR:
            unknown = version.timetable.unknown_from(reason.slot.at.timestamp())
            return (
                tell(phrases.WITHHELD, why=unknown.message, year=unknown.year) if unknown else tell(phrases.UNSCHEDULED)
            )
        case ReasonKind.TOO_DEEP:
            return tell(phrases.TOO_DEEP, count=MAX_VISITED)
        case ReasonKind.NOT_DUE:
            return tell(phrases.NOT_DUE, time=reason.slot.at.isoformat())
        case ReasonKind.PAUSED | ReasonKind.PLANNED:
            return _in_plan(reason, subject, language)
        case ReasonKind.LIMIT | ReasonKind.NO_WORKER:
            return _behind_others(reason, subject, language)
        case ReasonKind.AWAITING:
            return tell(phrases.AWAITING, why=task and task.vigil and task.vigil.reason)
        case ReasonKind.DATASETS:
            wanted = version.spec.on_datasets
            link = say(language, phrases.AND if wanted and wanted.when == "all" else phrases.OR)
            return tell(phrases.DATASETS, names=link.join(reason.datasets))
        case ReasonKind.UNCLAIMED:
            return tell(phrases.UNCLAIMED, queue=_queue(reason))
    fuller = {
        ReasonKind.HELD: phrases.HELD,
        ReasonKind.NOT_RUN: phrases.CAUSES[ReasonKind.MISSING],
        ReasonKind.INCOMPLETE: phrases.INCOMPLETE,
        ReasonKind.EARLY: phrases.EARLY,
        ReasonKind.RUNNING: phrases.RUNNING,
    }
    return tell(fuller.get(reason.kind) or phrases.CAUSES[reason.kind])


def _in_plan(reason: Reason, subject: str, language: Language) -> str:
    operation = reason.operation
    assert operation is not None
    tell = partial(say, language, it=subject, plan=name_operation(language, operation))
    if operation.paused:
        return tell(phrases.PAUSED)
    if operation.terms.start_at is not None and not operation.counts.total() - operation.counts[ItemState.PENDING]:
        start = datetime.fromtimestamp(operation.terms.start_at, reason.workflow.version.timetable.zone)
        return tell(phrases.STARTS_AT, time=start.isoformat())
    return tell(phrases.PLANNED)


def _behind_others(reason: Reason, subject: str, language: Language) -> str:
    if reason.limit is None:
        return say(language, phrases.IN_LINE, subject)
    queue = _queue(reason)
    if queue and not reason.holders:
        message = say(language, phrases.UNSERVED, subject, queue=queue)
        return say(language, phrases.DIVERTED, message) if reason.is_diverted else message
    limit = say(language, phrases.QUEUE_TAKEN if queue else phrases.FULL[reason.limit.kind], queue=queue)
    names = [name_instance(language, each.workflow.version, each.slot) for each in reason.holders[:_HOLDERS_NAMED]]
    if more := len(reason.holders) - len(names):
        names.append(say(language, phrases.OTHERS, count=more))
    return say(language, phrases.BEHIND, subject, limit=limit, names=", ".join(names))
