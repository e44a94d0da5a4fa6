"""Groups events by their root cause or their operation, so that one cause is reported once."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel

from dawnline.core.explain.root_causes import Reason, ReasonKind
from dawnline.core.state.states import Cause, Halt, InstanceState
from dawnline.engine.alerts.rules import Recipient, RuleFinder
from dawnline.engine.diagnosis import BROKEN, InstanceRef, RootCauseFinder, ref_of
from dawnline.model.definitions.alerts import AlertKind
from dawnline.store.queries.reads import AnyRow
from dawnline.store.schema.statements import from_json

SUMMARY_MARK = "operation"
"""The mark of a topic that is an operation."""

_OF_A_WORKFLOW = (ReasonKind.FROZEN, ReasonKind.HELD, ReasonKind.OFFLINE)
_PERIODS_KEPT = 5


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
        if self.mark == SUMMARY_MARK:
            return self.topic
        return (self.cause.workflow.id, self.cause.kind) if self.cause else self.kind

    @property
    def rank(self) -> tuple[object, ...]:
        """The lowest rank leads the alert: first the root cause's own instance, then the oldest."""
        is_downstream = self.cause is not None and ref_of(self.cause).key != self.subject.key
        return is_downstream, self.subject.slot.at, self.subject.workflow.version.name


class WorkflowFailures(BaseModel):
    """The failures of one workflow within an operation."""

    kinds: list[AlertKind] = []
    count: int = 0
    first: list[tuple[int, int | None]] = []
    """Periods, each with its instance's id if that is ad hoc."""
    span: tuple[int, int] | None = None
    """The earliest and the latest period."""

    def add(self, kinds: list[AlertKind], period: int, adhoc: int | None) -> None:
        self.kinds = sorted({*self.kinds, *kinds})
        self.count += 1
        periods = [period, *(self.span or (each for each, _ in self.first))]
        self.span = min(periods), max(periods)
        self.first = [*self.first, (period, adhoc)][:_PERIODS_KEPT]


class FailingOperation(BaseModel):
    """An operation, from its first failure to its end."""

    since: float
    workflows: dict[int, WorkflowFailures] = {}
    told: list[tuple[str, str]] = []
    """The channels that have had its summary."""


class StaleSummary(BaseModel):
    """One spread of staleness, which moves downstream over many batches."""

    after: int
    """The sequence number before its first event."""
    since: float
    latest: float


class PendingSummaries(BaseModel):
    """Events that have been read and wait for a summary alert. They are stored with the reader's cursor."""

    operations: dict[int, FailingOperation] = {}
    stale: StaleSummary | None = None

    @property
    def has_pending_alerts(self) -> bool:
        """Whether an alert may become due without a new event. A reported operation may stay stuck for weeks."""
        return self.stale is not None or any(not each.told for each in self.operations.values())


def instance_topic(workflow: int, period: int, adhoc: int | None) -> str:
    return f"instance {workflow} {period}" if adhoc is None else f"adhoc {adhoc}"


def workflow_topic(workflow: int) -> str:
    return f"workflow {workflow}"


def operation_topic(operation: int) -> str:
    return f"operation {operation}"


def _kinds_of(finder: RootCauseFinder, event: AlertKind, ref: InstanceRef) -> list[AlertKind]:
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


def incidents_of_event(
    finder: RootCauseFinder, rules: RuleFinder, event: AnyRow, pending: PendingSummaries
) -> Iterator[tuple[Recipient, Incident]]:
    """Yields the event's incidents, or adds the event to `pending` if its operation gets one summary."""
    detail = from_json(event.detail)
    workflow, adhoc = rules.catalog.by_id.get(event.definition_id), detail.get("adhoc")
    if workflow is None or (adhoc is None and not rules.of(workflow)):
        return
    ref = finder.ref(workflow.id, event.period, adhoc)
    # A failed sub-workflow fails its caller, which is reported. A suspended one must be reported for its caller.
    if ref is None or (ref.key.is_called and event.kind != "suspended"):
        return
    subject, kinds = finder.outermost(ref), _kinds_of(finder, event.kind, ref)
    if not (recipients := rules.recipients(subject.workflow, kinds)):
        return
    instance = subject.instance
    if instance and instance.version.is_draft:  # Its author is watching.
        return
    if event.kind in ("failed", "suspended") and instance and (id_ := finder.summary_operation(instance.run.operation)):
        failing = pending.operations.get(id_)
        is_suspended = event.kind == "suspended"
        if failing is None or (is_suspended and failing.told and _others_are_resolved(finder, failing, subject)):
            failing = pending.operations[id_] = FailingOperation(since=event.time)
        failures = failing.workflows.setdefault(subject.workflow.id, WorkflowFailures())
        failures.add(kinds, subject.key.period, instance.id if subject.key.scope else None)
        return
    causes: Sequence[Reason | None] = finder.roots(subject)
    for cause in causes or [None]:
        incident = Incident(kinds[0], subject, detail, cause, *_identity(finder, kinds[0], subject, cause))
        yield from ((recipient, incident) for recipient in recipients)


def _others_are_resolved(finder: RootCauseFinder, failing: FailingOperation, subject: InstanceRef) -> bool:
    """Whether all other reported suspensions are resolved, so that this suspension is news."""
    told = (finder.ref(id_, *each) for id_, failures in failing.workflows.items() for each in failures.first)
    others = (ref for ref in told if ref and ref.key != subject.key)
    return all(root.kind is not ReasonKind.SUSPENDED for ref in others for root in finder.roots(ref))


def _identity(finder: RootCauseFinder, kind: AlertKind, subject: InstanceRef, cause: Reason | None) -> tuple[str, str]:
    # If the upstream is only not due, each reader may be late for its own reason.
    if cause is None or cause.kind is ReasonKind.NOT_DUE:
        return _topic(subject), kind
    if cause.kind in _OF_A_WORKFLOW:
        return workflow_topic(cause.workflow.id), cause.kind
    root = finder.outermost(ref_of(cause))
    if not cause.needs_operator:  # A missed deadline is reported even after a `late` alert.
        return _topic(root), kind
    run = root.instance.run if root.instance else None
    operation = cause.operation.id if cause.operation else run.operation if run and cause.kind in BROKEN else None
    if summarized := finder.summary_operation(operation):
        return operation_topic(summarized), SUMMARY_MARK
    if cause.kind in BROKEN and cause.instance and (failure := finder.failure(cause.instance)):
        return _topic(root), f"attempt {failure.attempt.id}"
    return _topic(root), f"{cause.kind} {run.number if run else 0}"


def _topic(ref: InstanceRef) -> str:
    key = ref.key
    return instance_topic(key.workflow, key.period, ref.instance.id if ref.instance and key.scope else None)
