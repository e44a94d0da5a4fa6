"""A workflow, and the immutable form in which it is published."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Final, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from dawnline.errors import InputError
from dawnline.model.dates.parsing import parse_time, parse_zone
from dawnline.model.dates.schedules.firings import Schedule
from dawnline.model.dates.schedules.syntax import parse_interval, parse_schedule, with_moves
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
)

LABEL_NAME: Final = "flow_batch_date"
LABEL_PLACEHOLDER = f"${{{LABEL_NAME}}}"

MAX_LABEL_CHARACTERS = 10_000

MAX_TASKS = 50_000

_TIMING_KEYS = {"schedule", "timezone", "lag", "start", "end", "calendar"}

OnFailure = Literal["isolate", "continue", "suspend", "terminate"]
Order = Literal["parallel", "ordered", "until_failure"]


class ShellLabel(Model):
    shell: Text
    """A line for bash that prints the label. In it, $flow_batch_date is still the slot."""

    @field_validator("shell")
    @classmethod
    def _check_line(cls, line: str) -> str:
        return _check_length(line)


def _check_length(text: str) -> str:
    if not text.strip():
        raise InputError("the label is empty; write one, or remove the key")
    if len(text) > MAX_LABEL_CHARACTERS:
        raise InputError(f"the label is over {MAX_LABEL_CHARACTERS:,} characters; shorten it")
    return text


def _label(value: object) -> object:
    # Choosing here, not in the union, gives one error for a mistake rather than one for each alternative.
    if isinstance(value, str):
        return _check_length(check_text(value)).strip()
    if isinstance(value, dict | ShellLabel):
        return ShellLabel.model_validate(value)
    raise InputError('"label" is a format such as yyyy-MM-dd, or {shell: LINE}')


Label = Annotated[str | ShellLabel, BeforeValidator(_label)]


class Interval(Model):
    interval: Seconds
    """The time from one slot to the next."""
    anchor: str = Field(alias="from")
    """The time of one slot, from which the others count."""


def _schedule(value: object) -> object:
    # Choosing here, not in the union, gives one error for a mistake rather than one for each alternative.
    if isinstance(value, str | Interval):
        return value
    if isinstance(value, dict):
        return Interval.model_validate(value)
    raise InputError('a workflow has one schedule; write it as text, such as "daily 02:00" or "0 2,14 * * *"')


class Catchup(Model):
    order: Annotated[Order, AnyCase] = "parallel"
    """`ordered` runs one slot at a time, oldest first; `until_failure` also stops at the first that fails."""
    parallel: Count | None = None
    """How many run at once, in place of `max_parallel`."""
    at: str | None = None
    """When to begin, if not at once: a time in the workflow's zone."""

    @model_validator(mode="after")
    def _check_parallel(self) -> Self:
        if self.order != "parallel" and self.parallel not in (None, 1):
            raise InputError(f'the order "{self.order}" runs one slot at a time; remove "parallel", or the order')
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
    raise InputError(f'"catchup" must be true, false, {", ".join(get_args(Order))}, or a mapping such as {{at: TIME}}')


_Catchup = Annotated[Catchup | None, BeforeValidator(_catchup, json_schema_input_type=Catchup | Order | bool)]


def _deadline(text: str) -> str:
    parse_deadline(text)
    return text


class OnDatasets(Model):
    datasets: Annotated[tuple[Name, ...], OneOrMany] = ()
    """Of its own space. By default, those that its first tasks read."""
    when: Annotated[Literal["any", "all"], AnyCase] = "any"
    """Whether one of them has to have been updated for a date, or each."""


class WorkflowKeys(Model):
    """What a workflow says apart from its tasks."""

    description: Text = ""
    owner: Text = ""
    """Whom to ask about it."""
    renamed_from: Annotated[tuple[Name, ...], OneOrMany] = ()
    """Its earlier name. It keeps that workflow's history, and what depends on that name depends on it."""
    schedule: Annotated[str | Interval, BeforeValidator(_schedule)] | None = None
    """Words such as `daily 02:00`, Unix or Quartz cron, or a fixed interval. Without one it runs only on request."""
    timer: bool = True
    """Off keeps the schedule for dates and dependencies, and fires nothing."""
    timezone: ZoneName = "UTC"
    """The zone of its schedule and its dates, where that is not the space's."""
    lag: int | None = Field(default=None, ge=0, le=3660)
    """The business date is the slot's date minus this many days."""
    start: Date | None = None
    """The first business date."""
    end: Date | None = None
    """The last business date."""
    calendar: WrittenCalendar | None = None
    """Keep only working days: a country such as CN, one of the space's `calendars`, or a mapping."""
    catchup: _Catchup = None
    """On going online, run the slots from `start` that have never run."""
    missed: Annotated[Literal["all", "latest", "none"], AnyCase] = "all"
    """Which of the slots that passed while the timer was down are run afterwards."""
    label: Label | None = None
    """Rewrites `flow_batch_date`: a format such as yyyy-MM-dd, text with date macros, or `{shell: LINE}`."""
    params: Params = Field(default_factory=dict)
    """Values for its tasks, added to the space's."""
    depends_on: Dependencies = ()
    """Other workflows, or tasks of them, that it waits for."""
    previous: Annotated[When, AnyCase] | None = None
    """Wait for its own previous slot to succeed, or to finish."""
    wait_limit: Seconds | None = Field(default=None, gt=0)
    """How long a scheduled instance waits before it counts as not triggered. Default: one interval."""
    deadline: Annotated[str, AfterValidator(_deadline)] | None = None
    """When it is to have succeeded: a time of day such as 07:00, or a time after its slot such as 90m."""
    on_datasets: OnDatasets | None = None
    """Run it for a business date when datasets have been updated for that date."""
    max_parallel: Count = 1
    """Instances that run at once."""
    task_limit: Count | None = None
    """Tasks of one instance that run at once."""
    priority: Priority = 0
    """Lower goes first."""
    on_failure: Annotated[OnFailure, AnyCase] = "isolate"
    """What a task's failure does to the rest of its instance."""
    alerts: AlertRules = ()
    """Who hears of its troubles, besides those whom the space's rules name."""


class Workflow(WorkflowKeys):
    """A workflow that stands alone: its space's time zone, parameters and defaults are folded in."""

    params: FoldedParams = Field(default_factory=dict)
    tasks: dict[Name, Task]

    def params_for(self, task: str) -> dict[str, Param]:
        """The parameters of one task. That which makes the label lacks those that are made from it."""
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
        """Whether the timer makes instances of it."""
        return self.timer and self.schedule is not None

    @property
    def plain_schedule(self) -> Schedule:
        """Before its calendar moves or drops any slot."""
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
        """All that its timetable is made from, as JSON."""
        return self.model_dump_json(include=_TIMING_KEYS, by_alias=True, exclude_defaults=True)

    @cached_property
    def output_routes(self) -> OutputRoutes:
        return route_outputs(self.tasks)

    def output_sources(self, task: str) -> dict[str, str]:
        """The outputs that reach a task, each with the nearest task upstream that gives it. Do not change them."""
        return self.output_routes.sources.get(task, {})


def current_names(tasks: Mapping[str, Task]) -> dict[str, str]:
    """The task that each name means. A task that has a name now wins over one that had it."""
    return {old: name for name, task in tasks.items() for old in task.renamed_from} | {name: name for name in tasks}


def check_task_count(count: int) -> None:
    if not count:
        raise InputError('the workflow has no tasks; add one, such as "tasks: {hello: {shell: echo hello}}"')
    if count > MAX_TASKS:
        raise InputError(f"the workflow has {count:,} tasks, and the limit is {MAX_TASKS:,}; split it into several")


class Definition(Model):
    """What one version holds."""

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
