"""Commands and queries that publish spaces and versions, freeze workflows, and switch their timers."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from dawnline.core.planning.request_kinds import WorkflowPart
from dawnline.core.rules.operations.control import changes_catchup, check_deletable, running_catchups, stop_catchup
from dawnline.core.rules.workflows.freeze import Target, check_frozen, frozen_instances
from dawnline.core.rules.workflows.lifecycle import check_timer, register_draft, schedule_gaps
from dawnline.core.rules.workflows.publish_warnings import held_by_edit
from dawnline.core.state.history import Event
from dawnline.core.state.instances import Instance, InstanceKey
from dawnline.core.state.states import InstanceState
from dawnline.core.state.workflows import LiveWorkflow, Version
from dawnline.engine.loop.batch import Batch, BatchView, EngineCommand, EngineQuery
from dawnline.engine.loop.transaction import Transaction
from dawnline.errors import PlanChangedError
from dawnline.messages import Message
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.space import Space
from dawnline.store.queries import reads
from dawnline.store.scheduler import publishing


class ActivationEffects(NamedTuple):
    changed_catchups: list[Version]
    """The versions whose `catchup` differs from that of the online version."""
    running_catchups: dict[int, Version]
    """The catch-ups of those workflows that are running, by operation id."""
    warnings: list[str]


class Activation(EngineQuery[ActivationEffects]):
    """A change of what is online. As a query it previews the change, and `Activate` makes it."""

    online: Sequence[Version] = ()
    offline: Collection[int] = ()
    must_be_idle: Collection[int] = ()
    """The change is refused while an instance of one of these workflows runs."""

    def check(self, view: BatchView) -> None:
        if self.must_be_idle:
            check_deletable(view.state, [key for key in view.state.active if key.workflow in self.must_be_idle])

    def read(self, view: BatchView) -> ActivationEffects:
        self.check(view)
        state = view.state
        changed = [each for each in self.online if changes_catchup(state.catalog.by_id.get(each.workflow_id), each)]
        running = {operation.id: each for each in changed for operation in running_catchups(state, each.workflow_id)}
        return ActivationEffects(changed, running, list(held_by_edit(schedule_gaps(state, self.online))))


class NewVersions(NamedTuple):
    space: Space
    """With the settings of the server's environment."""
    versions: Sequence[Version]
    store: Callable[[Transaction], None]
    """Stores the versions and everything that is published with them. Must not refuse."""


class Activate(EngineCommand[ActivationEffects]):
    change: Activation
    user: str
    stop_catchups: bool = False
    new: NewVersions | None = None

    def validate(self, view: BatchView) -> None:
        self.change.check(view)

    def apply(self, batch: Batch) -> ActivationEffects:
        core, state, change = batch.core, batch.state, self.change
        effects = change.read(batch)
        if self.new:
            batch.write(self.new.store)
            core.configure(self.new.space)
            core.publish(self.new.versions, self.user)
        for operation_id in effects.running_catchups if self.stop_catchups else ():
            stop_catchup(state, state.operations[operation_id], self.user)
        publishing.record_online(batch.connection, change.online, self.user, state.now)
        pending = {each.workflow_id: {"owes_catchup": True} for each in effects.changed_catchups}
        publishing.update_workflows(batch.connection, pending)
        core.put_online(change.online, self.user)
        core.take_offline([state.catalog.by_id[id_] for id_ in change.offline], self.user)
        return effects


class ConfigureSpace(EngineCommand[None]):
    stored: Space
    in_effect: Space
    user: str
    audit_detail: dict[str, object]

    def apply(self, batch: Batch) -> None:
        publishing.save_space(batch.connection, self.stored)
        batch.core.configure(self.in_effect)
        batch.state.changes.events.append(Event(batch.state.now, "set_space", user=self.user, detail=self.audit_detail))


class AddTestVersion(EngineCommand[int]):
    """Stores a draft for a test run, and returns its version number."""

    version: Version
    path: str
    blobs: Mapping[str, bytes]
    is_published: bool
    user: str

    def apply(self, batch: Batch) -> int:
        publishing.save_blobs(batch.connection, self.blobs)
        if not self.is_published:  # Every instance needs a workflow.
            publishing.save_unpublished(batch.connection, self.version, self.path)
        number = publishing.add_tested(batch.connection, self.version, self.user, batch.state.now)
        if not self.is_published:
            register_draft(batch.state, replace(self.version, number=number))
        return number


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


class ReadFreezeStatus(EngineQuery[FreezeStatus]):
    parts: Sequence[WorkflowPart]

    def read(self, view: BatchView) -> FreezeStatus:
        targets = _targets(view, self.parts)
        return _status(view, targets, frozen_instances(view.state, targets))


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
