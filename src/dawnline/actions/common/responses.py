"""Base classes for API responses. Times are ISO 8601, in the time zone of their workflow."""

from datetime import date, datetime, tzinfo
from typing import Annotated, Any, Generic, TypeVar, overload

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, SkipValidation

from dawnline.core.state.workflows import Version
from dawnline.messages import localize
from dawnline.model.dates.slots import Grain, Slot

T = TypeVar("T")
Time = Annotated[str, Field(json_schema_extra={"format": "date-time"})]
Localized = Annotated[str, SkipValidation, PlainSerializer(lambda text: localize(text), str, when_used="json")]
"""A message that is sent in the caller's language. Validation is skipped because it would drop the message's code."""


class View(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Page(View, Generic[T]):
    items: list[T]
    next: int | None
    """The `after` value for the next page, if there may be a next page."""


class NamedPage(View, Generic[T]):
    """A page of a list that is sorted by name."""

    items: list[T]
    next: str | None
    """The `after` value for the next page, if there is a next page."""


class PlannedInstance(View):
    """An instance, whether it has been stored or not."""

    space: str
    workflow: str
    slot: Time
    bizdate: date
    grain: Grain
    """With `day`, the business date identifies the instance."""


@overload
def planned(version: Version, slot: Slot, /) -> PlannedInstance: ...
@overload
def planned(version: Version, slot: Slot, view: type[T], /, **more: Any) -> T: ...
def planned(version: Version, slot: Slot, view: type[Any] = PlannedInstance, /, **more: Any) -> Any:
    space, name = version.name
    grain = version.timetable.grain
    return view(space=space, workflow=name, slot=slot.at.isoformat(), bizdate=slot.bizdate, grain=grain, **more)


def time_in(zone: tzinfo, seconds: float) -> Time:
    return datetime.fromtimestamp(seconds, zone).isoformat(timespec="milliseconds")


def optional_time(seconds: float | None, zone: tzinfo) -> Time | None:
    return None if seconds is None else time_in(zone, seconds)
