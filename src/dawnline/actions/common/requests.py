"""Base classes for API requests."""

from typing import Annotated, Self

from pydantic import ConfigDict, Field, model_validator

from dawnline.actions.common.bounded_validation import BoundedModel
from dawnline.core.state.states import InstanceState
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import Date

Id = Annotated[int, Field(ge=0, lt=2**63)]


class ApiRequest(BoundedModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, validate_by_name=True)


class SpaceRequest(ApiRequest):
    space: str | None = None
    """The space of workflows that are named without one. Not needed if only one has that name."""


class DateRangeRequest(SpaceRequest):
    first: Date | None = Field(default=None, alias="from")
    last: Date | None = Field(default=None, alias="to")
    """Business dates, both included."""

    @model_validator(mode="after")
    def _ascends(self) -> Self:
        if self.first and self.last and self.first > self.last:
            raise InputError(Message("runs.range_reversed", first=self.first, last=self.last))
        return self


class SlotSelector(SpaceRequest):
    date: Date | None = None
    slot: str | None = None
    """A time. Without an offset, it is in the space's zone."""
    id: Id | None = None
    """An instance's own number, which is how an ad hoc one is named."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(each is not None for each in (self.date, self.slot, self.id)) > 1:
            raise InputError(Message("runs.one_selector"))
        return self

    @property
    def when(self) -> str | None:
        """The selected date, slot or id, for messages."""
        if self.id is not None:
            return f"id {self.id}"
        return self.slot if self.date is None else str(self.date)


class WorkflowSlotRequest(SlotSelector):
    """Names the instances of a workflow on one business date, or one of them."""

    workflow: str
    """`name`, or `space/name`."""


class InstanceRequest(SlotSelector):
    workflow: str | None = None
    """`name`, or `space/name`. An `id` needs none."""


class ChosenInstance(ApiRequest):
    """One entry of a list of instances: an `id`, or a `workflow` with a `slot`."""

    id: Id | None = None
    workflow: str | None = None
    slot: str | None = None
    tasks: list[str] = []
    """Only these of its tasks, in place of those that the request names."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.id is None) != (self.workflow is not None) or (self.workflow is None) != (self.slot is None):
            raise InputError(Message("runs.id_or_slot"))
        return self


class InstanceSetRequest(SlotSelector, DateRangeRequest):
    """One instance, those of a date, or all that a filter matches."""

    workflows: list[str] = []
    """If empty, all workflows of the space."""
    ids: list[Id] = Field(default=[], max_length=5000)
    """Stored instances of any workflows, in the place of `workflows` and dates."""
    instances: list[ChosenInstance] = Field(default=[], max_length=5000)
    """Like `ids`, but an entry may name tasks of its own, or a slot that has never run."""
    state: list[InstanceState] = []
    stale: bool = False
    """Only those that are stale."""

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        has_range = self.first is not None or self.last is not None
        if has_range and self.when is not None:
            raise InputError(Message("runs.range_or_instance"))
        if self.ids and (has_range or self.when is not None or self.workflows):
            raise InputError(Message("runs.ids_or_workflows"))
        if self.instances and (has_range or self.when is not None or self.workflows or self.ids):
            raise InputError(Message("runs.one_kind_of_selection"))
        if not (has_range or self.when is not None or self.state or self.stale or self.ids or self.instances):
            raise InputError(Message("runs.instances_not_named"))
        if self.slot is not None and not self.workflows:
            raise InputError(Message("runs.slot_needs_workflow"))
        return self


class SpaceFilter(ApiRequest):
    space: str = "default"
