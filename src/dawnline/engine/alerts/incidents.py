"""Groups events by their root cause, so that one cause is reported once."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from dawnline.core.explain.root_causes import Reason, ReasonKind
from dawnline.core.state.states import Cause, Halt, InstanceState
from dawnline.engine.diagnosis.root_causes import BROKEN, InstanceRef, RootCauseFinder, ref_of
from dawnline.model.definitions.alerts import AlertKind

SUMMED_UP = "operation"
"""The mark of a topic that is an operation."""

_OF_A_WORKFLOW = (ReasonKind.FROZEN, ReasonKind.HELD, ReasonKind.OFFLINE)


class Incident(NamedTuple):
    kind: AlertKind
    subject: InstanceRef
    """The instance of the event."""
    detail: Mapping[str, Any]
    cause: Reason | None
    topic: str
    """The instance, workflow or operation whose recovery ends the incident."""
    mark: str
    """Changes when the same topic fails again, so that the new failure is reported."""

    @property
    def group(self) -> object:
        """Incidents of one group that are found together share an alert."""
        if self.mark == SUMMED_UP:
            return self.topic
        return (self.cause.workflow.id, self.cause.kind) if self.cause else self.kind

    @property
    def rank(self) -> tuple[object, ...]:
        """The lowest rank leads the alert: first the root cause's own instance, then the oldest."""
        is_downstream = self.cause is not None and ref_of(self.cause).key != self.subject.key
        return is_downstream, self.subject.slot.at, self.subject.workflow.version.name


def instance_topic(workflow: int, period: int, adhoc: int | None) -> str:
    return f"instance {workflow} {period}" if adhoc is None else f"adhoc {adhoc}"


def workflow_topic(workflow: int) -> str:
    return f"workflow {workflow}"


def operation_topic(operation: int) -> str:
    return f"operation {operation}"


def kinds_of(finder: RootCauseFinder, event: AlertKind, ref: InstanceRef) -> list[AlertKind]:
    """Returns an event's alert kinds, the most specific first; none if it is outdated or a user caused it."""
    instance = ref.instance
    if event == "deadline":
        return [event]
    if event == "late":
        return [] if instance and instance.state is InstanceState.SUCCESS else [event]
    if instance is None or instance.state != event:
        return []
    if event == "not_triggered":  # If the instance is over, only some of its tasks were selected.
        return [] if instance.over and instance.halt is not Halt.NOTHING_SELECTED else [event]
    tasks = instance.failed_tasks()
    if any(task.node.is_call for task in tasks) and (failure := finder.failure(instance)):
        tasks.append(failure.task)
    if all(task.cause is not Cause.TIMEOUT for task in tasks):
        return [event]
    return [event, "timeout"] if event == "suspended" else ["timeout", event]


def incidents_of(
    finder: RootCauseFinder, kind: AlertKind, subject: InstanceRef, detail: Mapping[str, Any]
) -> Iterator[Incident]:
    roots = finder.roots(subject)
    for cause in roots:
        yield Incident(kind, subject, detail, cause, *_identity(finder, kind, subject, cause))
    if not roots:
        yield Incident(kind, subject, detail, None, _topic(subject), kind)


def _identity(finder: RootCauseFinder, kind: AlertKind, subject: InstanceRef, cause: Reason) -> tuple[str, str]:
    root = finder.outermost(ref_of(cause))
    if cause.kind in _OF_A_WORKFLOW:
        return workflow_topic(cause.workflow.id), cause.kind
    if cause.kind is ReasonKind.NOT_DUE:  # The upstream is fine, and each reader may be late for its own reason.
        return _topic(subject), kind
    if not cause.needs_operator:  # A missed deadline is reported even after a `late` alert.
        return _topic(root), kind
    run = root.instance.run if root.instance else None
    operation = cause.operation.id if cause.operation else run.operation if run and cause.kind in BROKEN else None
    if summed_up := finder.summed_up_by(operation):
        return operation_topic(summed_up), SUMMED_UP
    if cause.kind in BROKEN and cause.instance and (failure := finder.failure(cause.instance)):
        return _topic(root), f"attempt {failure.attempt.id}"
    return _topic(root), f"{cause.kind} {run.number if run else 0}"


def _topic(ref: InstanceRef) -> str:
    key = ref.key
    return instance_topic(key.workflow, key.period, ref.instance.id if ref.instance and key.scope else None)
