"""The requests that start work. All become one kind of operation, with different selections."""

from datetime import time
from typing import Annotated, Literal
from uuid import uuid4

from pydantic import AwareDatetime, BeforeValidator, Field

from dawnline.actions.common.confirmation import Confirmable
from dawnline.actions.common.requests import (
    ApiRequest,
    DateRangeRequest,
    InstanceSetRequest,
    SpaceRequest,
    WorkflowSlotRequest,
)
from dawnline.actions.common.responses import Localized, PlannedInstance, View
from dawnline.model.dates.parsing import parse_times_of_day
from dawnline.model.fields import Count, Date, Text

Label = Annotated[Text, Field(min_length=1, max_length=200)]


class OperationRequest(Confirmable):
    request_id: Label = Field(default_factory=lambda: uuid4().hex)
    """A request that is sent again with the same id starts nothing new."""


class RunOptionsRequest(OperationRequest):
    params: dict[str, str] = {}
    """Values for declared parameters. `TASK:name` or `WORKFLOW:TASK:name` gives one to a single task, and
    `WORKFLOW:*:name` to a single workflow."""
    upstream: bool = False
    """Also run what it needs that is missing or unsuccessful."""
    ignore_dependencies: bool = False
    """Go ahead whatever the state of what is outside the plan."""
    no_retry: bool = False


class OmittedPart(ApiRequest):
    """A part of a plan that is not to run."""

    workflow: str
    slots: list[AwareDatetime] | None = Field(default=None, min_length=1)
    """If not all its instances."""
    tasks: list[str] | None = Field(default=None, min_length=1)
    """If not all their tasks."""


class BulkRequest(RunOptionsRequest):
    parallel: Count | Literal["unlimited"] | None = None
    """How many of its instances run at once. Without it, each workflow's `max_parallel` holds."""
    name: Label | None = None
    omit: list[OmittedPart] = []
    """Taken out last, also from what `upstream` adds. What lies between two that stay passes the order through."""


class DueOnlyRequest(ApiRequest):
    only_due: bool | None = None
    """Whether to leave out the slots that are still to come. By default they are, unless nothing else is asked for."""


class RunRequest(RunOptionsRequest, WorkflowSlotRequest, DueOnlyRequest):
    """With neither a date nor a slot, the latest slot that is due."""

    adhoc: bool = False
    """Run it apart from the record that dependencies read."""


class TriggeredRun(RunRequest):
    """Its `request_id` is the workflow's, whoever sends it."""


class DraftRun(RunRequest):
    """The server makes it, of a draft that it has stored."""

    version: int
    tasks: list[str]


def _times(value: object) -> object:
    return parse_times_of_day(value) if isinstance(value, str) else value


class BackfillRequest(BulkRequest, DateRangeRequest, DueOnlyRequest):
    workflows: list[str] = Field(min_length=1)
    """Each is `WORKFLOW` or `WORKFLOW:TASK`, as in `include` and `exclude`."""
    first: Date = Field(alias="from")
    last: Date = Field(alias="to")
    downstream: bool = False
    """Also run what reads those, and what reads that."""
    range_only: bool = False
    """Take in no reader whose business date is outside the range."""
    spaces: list[str] = []
    """Take in only the readers in these spaces."""
    types: list[str] = []
    """Take in only the readers' tasks of these types."""
    include: list[str] = []
    exclude: list[str] = []
    between: Annotated[tuple[time, time], BeforeValidator(_times, json_schema_input_type=str)] | None = None
    """Keep the slots in a time of day such as `01:30-03:00`, both ends included."""
    order: Literal["asc", "desc"] | None = None
    """Run each workflow's slots one at a time, whatever their results."""
    skip_frozen: bool = False
    only_unsuccessful: bool = False
    start_at: str | None = None
    """A time at which to begin."""


class RepairRequest(BulkRequest, DateRangeRequest):
    workflows: list[str] = []
    """With none, all of the space."""


class ExistingInstancesRequest(RunOptionsRequest, InstanceSetRequest):
    tasks: list[str] = []
    latest: bool | None = None
    """Whether to move to the online version. It has to be said where that is not the instance's own."""


class RerunRequest(ExistingInstancesRequest):
    downstream: bool = False
    """Also the tasks that follow those named."""


class ResumeRequest(ExistingInstancesRequest):
    pass


class MarkRequest(OperationRequest, InstanceSetRequest, DueOnlyRequest):
    tasks: list[str] = []
    outputs: dict[str, str] = {}
    """Values for the outputs of the tasks that are marked."""


class CatchupRequest(OperationRequest, SpaceRequest):
    workflow: str


AnyLaunch = RunRequest | BackfillRequest | RepairRequest | RerunRequest | ResumeRequest | MarkRequest | CatchupRequest


class SelectedInstance(PlannedInstance):
    tasks: list[str] | None = None
    """If not all."""
    restores: bool = False
    """It is in the plan because an older date replaces a whole table, which then gets this date's rows back."""
    params: dict[str, str] | None = None
    """In a rerun, a resume or a repair: the given values that it runs with, by `name` or `TASK:name`, if it has any."""
    dropped_params: list[str] | None = None
    """The parameters that it had a value for, and that the version which it moves to does not take."""


class LeftOutInstance(PlannedInstance):
    reason: Localized
    code: str | None = None
    """Identifies the reason in every language, such as `plans.not_due`."""


class PlanSummary(View):
    instances: list[SelectedInstance]
    """In an order that puts each after those that it needs."""
    left_out: list[LeftOutInstance] = []
    stale: list[PlannedInstance] = []
    """What has read those instances and is not run with them, so that it will become stale."""
    digest: str | None = None
    """Of the instances, their order, tasks, versions and values. Only a dry run has one."""


class SubmitResult(PlanSummary):
    operation: int | None
    """Empty for a dry run, and if there is nothing to do."""
