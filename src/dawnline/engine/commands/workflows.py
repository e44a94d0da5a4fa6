"""Commands and queries for freezing workflows and switching their timers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dawnline.core.planning.request_kinds import WorkflowPart
from dawnline.core.rules.workflows.freeze import Target, check_frozen, frozen_instances
from dawnline.core.rules.workflows.lifecycle import check_timer
from dawnline.core.state.instances import Instance, InstanceKey
from dawnline.core.state.states import InstanceState
from dawnline.core.state.workflows import LiveWorkflow, Version
from dawnline.engine.loop.batch import Batch, BatchView, EngineCommand, EngineQuery
from dawnline.errors import PlanChangedError
from dawnline.messages import Message
from dawnline.model.dates.slots import Slot
from dawnline.store.queries import reads


@dataclass(frozen=True)
class SwitchTimer(EngineCommand[list[LiveWorkflow]]):
    workflows: Sequence[int]
    on: bool
    user: str

    def validate(self, view: BatchView) -> None:
        check_timer([view.state.catalog.by_id[id_] for id_ in self.workflows], on=self.on)

    def apply(self, batch: Batch) -> list[LiveWorkflow]:
        workflows = [batch.state.catalog.by_id[id_] for id_ in self.workflows]
        batch.core.switch_timer(workflows, self.user, on=self.on)
        return [each.copy() for each in workflows]


@dataclass(frozen=True)
class FreezeWorkflows(EngineCommand[None]):
    parts: Sequence[WorkflowPart]
    user: str

    def apply(self, batch: Batch) -> None:
        batch.core.freeze(_targets(batch, self.parts), self.user)


class FreezeStatus(NamedTuple):
    workflows: list[LiveWorkflow]
    instances: dict[InstanceKey, tuple[Version, Slot, InstanceState]]
    """The instances that are frozen, or that were frozen until this command."""
    operations: list[int]
    """The operations that have pending steps in those workflows."""


@dataclass(frozen=True)
class ReadFreezeStatus(EngineQuery[FreezeStatus]):
    parts: Sequence[WorkflowPart]

    def read(self, view: BatchView) -> FreezeStatus:
        targets = _targets(view, self.parts)
        return _status(view, targets, frozen_instances(view.state, targets))


@dataclass(frozen=True)
class UnfreezeWorkflows(EngineCommand[FreezeStatus]):
    parts: Sequence[WorkflowPart]
    user: str
    skip_held: bool
    confirmed: set[InstanceKey] | None
    """If given, the command is refused unless exactly these instances are frozen."""

    def validate(self, view: BatchView) -> None:
        targets = _targets(view, self.parts)
        if self.confirmed not in (None, {each.key for each in frozen_instances(view.state, targets)}):
            raise PlanChangedError(Message("runs.plan_changed"))
        check_frozen(view.state, targets)

    def apply(self, batch: Batch) -> FreezeStatus:
        targets = _targets(batch, self.parts)
        return _status(batch, targets, batch.core.unfreeze(targets, self.user, skip_held=self.skip_held))


def _targets(view: BatchView, parts: Iterable[WorkflowPart]) -> list[Target]:
    return [(view.state.catalog.by_id[version.workflow_id], task) for version, task in parts]


def _status(view: BatchView, targets: list[Target], instances: list[Instance]) -> FreezeStatus:
    workflows = [each.copy() for each in dict(targets)]
    return FreezeStatus(
        workflows,
        {each.key: (each.workflow.version, each.slot, each.state) for each in instances},
        reads.pending_operations(view.connection, {each.id for each in workflows}, list(view.state.operations)),
    )
