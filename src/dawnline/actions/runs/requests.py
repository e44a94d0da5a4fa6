"""The requests that start work. All become one kind of operation, with different selections."""

from dataclasses import dataclass
from datetime import date, time
from typing import Annotated, Literal
from uuid import uuid4

from pydantic import AwareDatetime, BeforeValidator, Field

from dawnline.actions.common.requests import (
    ApiRequest,
    Confirmable,
    DateRangeRequest,
    InstanceSetRequest,
    SpaceRequest,
    WorkflowSlotRequest,
)
from dawnline.actions.common.responses import Localized, PlannedInstance, Time, View
from dawnline.model.dates.parsing import parse_times_of_day
from dawnline.model.dates.slots import Grain
from dawnline.model.fields import Count, Date, Text

Label = Annotated[Text, Field(min_length=1, max_length=200)]


class OperationRequest(Confirmable):
    request_id: Label = Field(default_factory=lambda: uuid4().hex)
    """A request that is sent again with the same id starts nothing new."""


class RunOptionsRequest(OperationRequest):
    params: dict[str, str] = {}
    """Values for declared parameters. `TASK:name` or `WORKFLOW:TASK:name` sets a value for a single task, and
    `WORKFLOW:*:name` for a single workflow."""
    upstream: bool = False
    """Also run the upstream instances that are missing or unsuccessful."""
    ignore_dependencies: bool = False
    """Do not wait for instances outside the plan."""
    no_retry: bool = False


class OmittedPart(ApiRequest):
    """A part of a plan that must not run."""

    workflow: str
    slots: list[AwareDatetime] | None = Field(default=None, min_length=1)
    """By default, all instances of the workflow."""
    tasks: list[str] | None = Field(default=None, min_length=1)
    """By default, all tasks."""


class BulkRequest(RunOptionsRequest):
    parallel: Count | Literal["unlimited"] | None = None
    """How many instances of the plan run at once. By default, each workflow's `max_parallel` applies."""
    name: Label | None = None
    omit: list[OmittedPart] = []
    """Removed last, after `upstream` is applied. If B is removed from between A and C, C still waits for A."""


class DueOnlyRequest(ApiRequest):
    only_due: bool | None = None
    """Whether to leave out future slots. By default they are left out, unless only future slots are selected."""


class RunRequest(RunOptionsRequest, WorkflowSlotRequest, DueOnlyRequest):
    """Without a date or a slot, runs the latest slot that is due."""

    adhoc: bool = False
    """Run a separate instance, which no dependency sees."""


class TriggeredRun(RunRequest):
    """A run that a trigger starts. Its `request_id` is unique per workflow, not per sender."""


class DraftRun(RunRequest):
    """The server makes this request for a draft that it has stored."""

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
    """Also run the direct and indirect downstream workflows."""
    range_only: bool = False
    """Add no downstream instance whose business date is outside the range."""
    spaces: list[str] = []
    """Add only the downstream workflows in these spaces."""
    types: list[str] = []
    """Add only the downstream tasks of these types."""
    include: list[str] = []
    exclude: list[str] = []
    between: Annotated[tuple[time, time], BeforeValidator(_times, json_schema_input_type=str)] | None = None
    """Keep only the slots in a daily time range such as `01:30-03:00`. The range includes both ends."""
    order: Literal["asc", "desc"] | None = None
    """Run each workflow's slots one at a time, whatever their results."""
    skip_frozen: bool = False
    only_unsuccessful: bool = False
    start_at: str | None = None
    """The time at which the backfill starts."""


class RepairRequest(BulkRequest, DateRangeRequest):
    workflows: list[str] = []
    """By default, all workflows of the space."""


class ExistingInstancesRequest(RunOptionsRequest, InstanceSetRequest):
    tasks: list[str] = []
    latest: bool | None = None
    """Whether to move to the online version. Required if an instance has another version."""


class RerunRequest(ExistingInstancesRequest):
    downstream: bool = False
    """Also run the tasks that follow the named tasks."""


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
    """Null means all tasks."""
    restores: bool = False
    """Whether the instance runs to restore a table that an older date of the plan replaces."""
    params: dict[str, str] | None = None
    """In a rerun, a resume or a repair: the values given to the instance, by `name` or `TASK:name`."""
    dropped_params: list[str] | None = None
    """The parameters that had a value, and that the instance's new version does not take."""


@dataclass(slots=True)
class LeftOutInstance:  # Not a `View`: a plan may leave out 100,000 instances, and a dataclass is much faster to build.
    space: str
    workflow: str
    slot: Time
    bizdate: date
    grain: Grain
    reason: Localized
    code: str | None = None
    """Identifies the reason in every language, such as `plans.not_due`."""


class PlanSummary(View):
    instances: list[SelectedInstance]
    """Each instance comes after the instances that it needs."""
    left_out: list[LeftOutInstance] = []
    stale: list[PlannedInstance] = []
    """The instances that will become stale, because they have read a planned instance and do not run again."""
    digest: str | None = None
    """A hash of the instances and their order, tasks, versions and values. Set only for a dry run."""


class SubmitResult(PlanSummary):
    operation: int | None
    """Null for a dry run, and if there is nothing to do."""
