"""Base classes for API requests, with cheap validation and the confirmation of dry runs."""

from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from typing import Annotated, Any, Self, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)
from pydantic_core import CoreSchema

from dawnline.core.state.states import InstanceState
from dawnline.errors import InputError, PlanChangedError
from dawnline.messages import Message
from dawnline.model.fields import Date

Id = Annotated[int, Field(ge=0, lt=2**63)]

_MOST_ERRORS = 200
_MOST_VALUES = 500_000
"""The maximum number of values in one definition, or in a space's settings."""


def _set_fail_fast(schema: Any, model: type[BaseModel]) -> None:
    if schema["type"] in ("list", "dict"):
        schema["fail_fast"] = True
    elif schema.get("cls", model) is model:  # Other models share the schema of a nested model.
        for inner in filter(None, [schema.get("schema"), *schema.get("fields", {}).values()]):
            _set_fail_fast(inner, model)


class ApiRequest(BaseModel):
    # Each list and mapping reports only its first wrong item: an error takes 300 times the memory of its input.
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, validate_by_name=True)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        _set_fail_fast(handler.resolve_ref_schema(schema), cls)
        return schema

    @model_validator(mode="wrap")
    @classmethod
    def _limit_errors(cls, data: object, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if isinstance(data, dict):
            if len(data) > _MOST_ERRORS:
                raise InputError(Message("runs.too_many_fields", count=len(data)))
            for name in _unbounded_fields(cls):
                if _has_too_many_values(data.get(name)):
                    raise InputError(Message("runs.too_many_values", name=name, limit=_MOST_VALUES))
        try:
            return handler(data)
        except ValidationError as error:
            if (count := error.error_count()) <= _MOST_ERRORS:
                raise
        raise InputError(Message("runs.too_many_errors", count=count))


@cache
def _unbounded_fields(model: type[BaseModel]) -> list[str]:
    """Returns the fields that hold a model of the project's files. Such a model reports all its errors."""

    def is_unbounded(kind: object) -> bool:
        return isinstance(kind, type) and issubclass(kind, BaseModel) and not issubclass(kind, ApiRequest)

    fields = model.model_fields.items()
    return [name for name, each in fields if any(map(is_unbounded, (each.annotation, *get_args(each.annotation))))]


def _has_too_many_values(value: object) -> bool:
    pending, count = [value], 0
    while pending:
        if isinstance(value := pending.pop(), dict | list):
            if (count := count + len(value)) > _MOST_VALUES:
                return True
            pending += value.values() if isinstance(value, dict) else value
    return False


class SpaceRequest(ApiRequest):
    space: str | None = None
    """The space of the workflows that are named without a space. Not needed if their names are unique."""


class DateRangeRequest(SpaceRequest):
    first: Date | None = Field(default=None, alias="from")
    last: Date | None = Field(default=None, alias="to")
    """The last business date. The range includes both ends."""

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
    """An instance's id. An ad hoc instance can be named only in this way."""

    @model_validator(mode="after")
    def _check_exclusive_fields(self) -> Self:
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
    """Names all instances of a workflow on one business date, or a single instance."""

    workflow: str
    """`name`, or `space/name`."""


class InstanceRequest(SlotSelector):
    workflow: str | None = None
    """`name`, or `space/name`. Not needed with an `id`."""


class ChosenInstance(ApiRequest):
    """One entry of a list of instances: an `id`, or a `workflow` with a `slot`."""

    id: Id | None = None
    workflow: str | None = None
    slot: str | None = None
    tasks: list[str] = []
    """Only these tasks of the instance, instead of the tasks that the request names."""

    @model_validator(mode="after")
    def _check_exclusive_fields(self) -> Self:
        if (self.id is None) != (self.workflow is not None) or (self.workflow is None) != (self.slot is None):
            raise InputError(Message("runs.id_or_slot"))
        return self


class InstanceSetRequest(SlotSelector, DateRangeRequest):
    """One instance, the instances of a date, or all instances that match a filter."""

    workflows: list[str] = []
    """If empty, all workflows of the space."""
    ids: list[Id] = Field(default=[], max_length=5000)
    """Stored instances of any workflows, instead of `workflows` and dates."""
    instances: list[ChosenInstance] = Field(default=[], max_length=5000)
    """Like `ids`, but an entry may name tasks of its own, or a slot that has never run."""
    state: list[InstanceState] = []
    stale: bool = False
    """Only the stale instances."""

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


class Confirmable(ApiRequest):
    dry_run: bool = False
    confirmed: str | None = Field(default=None, min_length=1, max_length=200)
    """The `digest` of a dry run. The request is refused if its effects now differ from that dry run."""


def check_confirmed(request: Confirmable, effects: Iterable[object]) -> str | None:
    """Refuses a request whose effects differ from its dry run's. For a dry run, returns the digest of the effects."""
    if not (request.dry_run or request.confirmed):
        return None
    digest = sha256("\n".join(map(repr, effects)).encode()).hexdigest()
    if request.confirmed not in (None, digest):
        raise PlanChangedError(Message("runs.plan_changed"))
    return digest if request.dry_run else None
