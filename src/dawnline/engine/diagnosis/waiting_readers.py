"""Decides whether a downstream instance really waits: the timer or an operation will run it."""

from functools import cached_property

from sqlalchemy import Connection

from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import FINISHED
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.model.dates.slots import Slot
from dawnline.store.queries import operation_lists


class WaitingReaders:
    def __init__(self, connection: Connection, state: SchedulerState) -> None:
        self._connection, self._state = connection, state

    def includes(self, workflow: LiveWorkflow, slot: Slot) -> bool:
        key = InstanceKey(workflow.id, slot.key)
        outcome = self._state.outcome(key, None)
        if outcome is not None and outcome.instance_state not in FINISHED:
            return True
        if workflow.id in self._in_operations and operation_lists.is_pending_or_blocked(self._connection, key):
            return True
        timer_will_run = outcome is None and workflow.fires and slot.key > workflow.fired
        return timer_will_run and not self._state.history.was_deleted(key)

    @cached_property
    def _in_operations(self) -> set[int]:
        """Saves a query for each reader of all other workflows."""
        return operation_lists.unfinished_workflows(self._connection)
