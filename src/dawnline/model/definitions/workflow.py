"""A workflow, and the immutable form in which it is published."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Final, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.parsing import format_duration, parse_time, parse_zone
from dawnline.model.dates.schedules.firings import Schedule
from dawnline.model.dates.schedules.syntax import describe_schedule, parse_interval, parse_schedule, with_moves
from dawnline.model.dates.schedules.timetable import Timetable
from dawnline.model.dates.slots import parse_deadline
from dawnline.model.definitions.alerts import AlertRules
from dawnline.model.definitions.calendar import WrittenCalendar
from dawnline.model.definitions.task import LABEL_TASK, Dependencies, FoldedParams, Param, Params, Task, When
from dawnline.model.definitions.task_graph import OutputRoutes, route_outputs
from dawnline.model.fields import (
    AnyCase,
    Count,
    Date,
    Model,
    Name,
    OneOrMany,
    Priority,
    Seconds,
    Text,
    ZoneName,
    check_text,
    checked_by,
)

LABEL_NAME: Final = "flow_batch_date"
LABEL_PLACEHOLDER = f"${{{LABEL_NAME}}}"
MAX_LABEL_CHARACTERS = 10_000
MAX_TASKS = 50_000


OnFailure = Literal["isolate", "continue", "suspend", "terminate"]
Order = Literal["parallel", "ordered", "until_failure"]


def _check_label(text: str) -> str:
    if not text.strip():
        raise InputError(Message("definitions.label_empty"))
    if len(text) > MAX_LABEL_CHARACTERS:
        raise InputError(Message("definitions.label_too_long", limit=MAX_LABEL_CHARACTERS))
    return text


class ShellLabel(Model):
    shell: Annotated[Text, AfterValidator(_check_label)]
    """A bash command that prints the label. In the command, $flow_batch_date is still the slot."""


def _label(value: object) -> object:
    # Choosing here, not in the union, gives one error for a mistake rather than one for each alternative.
    if isinstance(value, str):
        return _check_label(check_text(value)).strip()
    if isinstance(value, dict | ShellLabel):
        return ShellLabel.model_validate(value)
    raise InputError(Message("definitions.not_a_label"))


Label = Annotated[str | ShellLabel, BeforeValidator(_label)]


class Interval(Model):
    interval: Seconds
    """The time from one slot to the next."""
    anchor: str = Field(alias="from")
    """The time of one slot, from which the other slots are counted."""


def _schedule(value: object) -> object:
    # Choosing here, not in the union, gives one error for a mistake rather than one for each alternative.
    if isinstance(value, str | Interval):
        return value
    if isinstance(value, dict):
        return Interval.model_validate(value)
    raise InputError(Message("definitions.one_schedule"))


class Catchup(Model):
    order: Annotated[Order, AnyCase] = "parallel"
    """`ordered` runs one slot at a time, oldest first; `until_failure` also stops at the first that fails."""
    parallel: Count | None = None
    """The number of catch-up instances that run at once. It replaces `max_parallel`."""
    at: str | None = None
    """When to begin, as a time in the workflow's zone. Default: at once."""

    @model_validator(mode="after")
    def _check_parallel(self) -> Self:
        if self.order != "parallel" and self.parallel not in (None, 1):
            raise InputError(Message("definitions.order_is_serial", order=self.order))
        return self


def _catchup(value: object) -> object:
    if value is None or isinstance(value, dict | Catchup):
        return value
    word = str(value).strip().lower()
    if word in get_args(Order):
        return {"order": word}
    if word in ("true", "yes", "on"):
        return {}
    if word in ("false", "no", "off"):
        return None
    raise InputError(Message("definitions.bad_catchup", orders=get_args(Order)))


_Catchup = Annotated[Catchup | None, BeforeValidator(_catchup, json_schema_input_type=Catchup | Order | bool)]


class OnDatasets(Model):
    datasets: Annotated[tuple[Name, ...], OneOrMany] = ()
    """Datasets of the same space. Default: the datasets that the workflow's first tasks read."""
    when: Annotated[Literal["any", "all"], AnyCase] = "any"
    """Whether any or all of the datasets must have been updated for a date."""


class WorkflowKeys(Model):
    """All keys of a workflow except its tasks."""

    description: Text = ""
    """What the workflow does."""
    owner: Text = ""
    """The person to contact about the workflow."""
    renamed_from: Annotated[tuple[Name, ...], OneOrMany] = ()
    """The workflow's former names. It keeps their history, and dependencies on those names still work."""
    schedule: Annotated[str | Interval, BeforeValidator(_schedule)] | None = None
    """Words such as `daily 02:00`, Unix or Quartz cron, or a fixed interval. Default: run only on request."""
    timer: bool = True
    """If false, the schedule still defines dates and dependencies, but starts no runs."""
    timezone: ZoneName = "UTC"
    """The time zone of the schedule and the dates. Default: the space's time zone."""
    lag: int | None = Field(default=None, ge=0, le=3660)
    """The business date is the slot's date minus this many days."""
    start: Date | None = None
    """The first business date."""
    end: Date | None = None
    """The last business date."""
    calendar: WrittenCalendar | None = None
    """Keep only working days: a country such as CN, one of the space's `calendars`, or a mapping."""
    catchup: _Catchup = None
    """When the workflow goes online, run the slots since `start` that have never run."""
    missed: Annotated[Literal["all", "latest", "none"], AnyCase] = "all"
    """Which of the slots that passed while the timer was down are run afterwards."""
    label: Label | None = None
    """Rewrites `flow_batch_date`: a format such as yyyy-MM-dd, text with date macros, or `{shell: LINE}`."""
    params: Params = Field(default_factory=dict)
    """Parameters for all of the workflow's tasks, in addition to the space's."""
    depends_on: Dependencies = ()
    """Other workflows, or tasks of them, that this workflow waits for."""
    previous: Annotated[When, AnyCase] | None = None
    """Wait for the workflow's own previous slot to succeed, or to finish."""
    wait_limit: Seconds | None = Field(default=None, gt=0)
    """How long a scheduled instance waits before it counts as not triggered. Default: one interval."""
    deadline: Annotated[str, checked_by(parse_deadline)] | None = None
    """When an instance should have succeeded: a time of day such as 07:00, or a time after the slot such as 90m."""
    on_datasets: OnDatasets | None = None
    """Run the workflow for a business date when datasets have been updated for that date."""
    max_parallel: Count = 1
    """The number of instances that may run at once."""
    task_limit: Count | None = None
    """The number of tasks of one instance that may run at once."""
    priority: Priority = 0
    """The priority among workflows. A lower number runs first."""
    on_failure: Annotated[OnFailure, AnyCase] = "isolate"
    """What a task's failure does to the rest of its instance."""
    alerts: AlertRules = ()
    """Alert rules for this workflow, in addition to the space's rules."""


class Workflow(WorkflowKeys):
    """A self-contained workflow: it includes its space's time zone, parameters and defaults."""

    params: FoldedParams = Field(default_factory=dict)
    tasks: dict[Name, Task]

    def params_for(self, task: str) -> dict[str, Param]:
        """Returns a task's parameters. The label task does not get the parameters that use the label."""
        params = self.params | self.tasks[task].params
        if task == LABEL_TASK:
            return {name: param for name, param in params.items() if LABEL_PLACEHOLDER not in (param.value or "")}
        return params

    def label_for(self, task: str) -> Label | None:
        return None if task == LABEL_TASK else self.label

    @cached_property
    def current_names(self) -> dict[str, str]:
        return current_names(self.tasks)

    @property
    def catchup_at(self) -> float | None:
        """When the catch-up begins, in seconds since the epoch, if that is a set time."""
        if self.catchup is None or self.catchup.at is None:
            return None
        return parse_time(self.catchup.at, parse_zone(self.timezone)).timestamp()

    @property
    def fires(self) -> bool:
        """Whether the timer creates instances of the workflow."""
        return self.timer and self.schedule is not None

    def describe_schedule(self, *, with_anchor: bool = True) -> str | None:
        if not isinstance(self.schedule, Interval):
            return self.schedule and describe_schedule(self.schedule)
        code = "schedules.interval_from" if with_anchor else "schedules.interval"
        return Message(code, interval=format_duration(self.schedule.interval), anchor=self.schedule.anchor)

    @property
    def plain_schedule(self) -> Schedule:
        """The schedule before the calendar moves or drops any slot."""
        zone = parse_zone(self.timezone)
        if isinstance(self.schedule, Interval):
            return parse_interval(self.schedule.interval, self.schedule.anchor, zone)
        text = "daily 00:00" if self.schedule is None else self.schedule
        calendar = self.calendar.working_days() if self.calendar else None
        return parse_schedule(text, zone, start=self.start, lag=self.lag, calendar=calendar)

    @cached_property
    def timetable(self) -> Timetable:
        calendar = self.calendar.working_days() if self.calendar else None
        schedule = with_moves(self.plain_schedule, calendar)
        return Timetable(schedule, schedule.zone, lag=self.lag, start=self.start, end=self.end, calendar=calendar)

    @property
    def timing(self) -> str:
        """The keys that determine the timetable, as JSON."""
        keys = {"schedule", "timezone", "lag", "start", "end", "calendar"}
        return self.model_dump_json(include=keys, by_alias=True, exclude_defaults=True)

    @cached_property
    def output_routes(self) -> OutputRoutes:
        return route_outputs(self.tasks)

    def output_sources(self, task: str) -> dict[str, str]:
        """Maps each output that reaches a task to the nearest upstream task that gives it. Do not change the result."""
        return self.output_routes.sources.get(task, {})


def current_names(tasks: Mapping[str, Task]) -> dict[str, str]:
    """Maps current and former task names to current names. A current name wins over a former one."""
    return {old: name for name, task in tasks.items() for old in task.renamed_from} | {name: name for name in tasks}


def check_task_count(count: int) -> None:
    if not count:
        raise InputError(Message("definitions.no_tasks"))
    if count > MAX_TASKS:
        raise InputError(Message("definitions.too_many_tasks", count=count, limit=MAX_TASKS))


class Definition(Model):
    """The content of one version."""

    format: Literal[1] = 1
    workflow: Workflow
    files: dict[str, str] = Field(default_factory=dict)
    """The SHA-256 of each script and listed file, by its path in the project."""

    @cached_property
    def canonical(self) -> str:
        """Defaults are left out, so that a release which adds a key does not make every file look changed.

        It also makes a task a third of the size and the time to load. To change a default takes a new `format`.
        """
        # Keys keep their order: that of the tasks is the order in which they are shown and, all else equal, started.
        keys = self.model_dump_json(by_alias=True, exclude_defaults=True, exclude={"format"})
        return f'{{"format":{self.format},{keys[1:]}'

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.canonical.encode()).hexdigest()
