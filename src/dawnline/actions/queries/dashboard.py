"""The figures of the dashboard: totals, results by day, task durations, and the calendar of coming slots."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, tzinfo
from heapq import merge
from itertools import islice, takewhile
from statistics import median

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import DateRangeRequest, SpaceRequest
from dawnline.actions.common.responses import Page, PlannedInstance, View, planned
from dawnline.actions.queries.row_views import AttemptResult, from_instance_row
from dawnline.core.state.states import Cause, InstanceState
from dawnline.core.state.workflows import Version
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.parsing import parse_zone
from dawnline.model.dates.slots import Slot
from dawnline.model.dates.wall_clock import day_start, to_day
from dawnline.model.fields import Date
from dawnline.store.queries import durations, instance_counts, reads

COUNTED_A_DAY = 288
"""The maximum number of slots of one schedule that are counted in a day: one every five minutes."""
MAX_DAYS = 366


class CalendarQuery(SpaceRequest):
    first: Date | None = Field(default=None, alias="from")
    """The first day. The default is today; with several time zones, the earliest current date among them."""
    days: int = Field(default=14, ge=1, le=42)


class CalendarDay(View):
    day: date
    workflows: int
    slots: int
    more: bool
    """A schedule has more slots than can be counted, so `slots` is a lower bound."""


class DayQuery(SpaceRequest):
    day: Date
    after: int = Field(default=0, ge=0, le=100_000)
    limit: int = Field(default=100, ge=1, le=1000)


def calendar(app: AppContext, query: CalendarQuery) -> list[CalendarDay]:
    with app.read_context() as context:
        groups = _by_timing(context, query.space)
        zones = {group[0].timetable.zone for group in groups} or zones_of(context, query.space)
    first = query.first or min(datetime.fromtimestamp(context.now, zone).date() for zone in zones)
    days = []
    for day in (first + timedelta(days=more) for more in range(query.days)):
        counts = [
            sum(1 for _ in islice(upcoming_slots(each[0], day, context.now), COUNTED_A_DAY + 1)) for each in groups
        ]
        sizes = [(count, len(group)) for count, group in zip(counts, groups, strict=True) if count]
        slots, workflows = sum(min(count, COUNTED_A_DAY) * size for count, size in sizes), sum(it[1] for it in sizes)
        days.append(CalendarDay(day=day, workflows=workflows, slots=slots, more=COUNTED_A_DAY + 1 in counts))
    return days


def slots_of_day(app: AppContext, query: DayQuery) -> Page[PlannedInstance]:
    with app.read_context() as context:
        groups = _by_timing(context, query.space)

    def of_group(group: list[Version]) -> Iterator[tuple[Version, Slot]]:
        return ((version, slot) for slot in upcoming_slots(group[0], query.day, context.now) for version in group)

    merged = merge(*map(of_group, groups), key=lambda each: (each[1].at.timestamp(), each[0].name))
    end = query.after + query.limit
    items = [planned(*each) for each in islice(merged, query.after, end + 1)]
    return Page(items=items[: query.limit], next=end if len(items) > query.limit else None)


def _by_timing(context: ReadContext, space: str | None) -> list[list[Version]]:
    """Groups workflows by their schedule, because thousands of them share a few schedules."""
    groups: dict[str, list[Version]] = defaultdict(list)
    for workflow in sorted(context.visible(space), key=lambda each: each.version.name):
        if workflow.online and workflow.fires:
            groups[workflow.version.spec.timing].append(workflow.version)
    return list(groups.values())


def upcoming_slots(version: Version, day: date, now: float) -> Iterator[Slot]:
    """Yields the slots of a day in the workflow's zone that are still in the future."""
    start, end = (day_start(to_day(day) + more, version.timetable.zone) for more in (0, 1))
    return takewhile(lambda slot: slot.at.timestamp() < end, version.timetable.after(max(now, start - 1)))


class Totals(View):
    workflows: int
    """All published workflows."""
    online: int
    frozen: int
    tasks: int
    """The tasks of the online workflows."""
    types: dict[str, int]
    """The number of those tasks by type, the most common type first."""
    instances: dict[InstanceState, int]
    """The unfinished, failed and not triggered instances of all dates."""
    stale: int


class ResultQuery(DateRangeRequest):
    workflow: str | None = None
    days: int = Field(default=14, ge=1, le=MAX_DAYS)
    """The number of days, if `from` is not given."""
    latest: bool = False
    """With no `to`, end at the latest business date up to today that has an instance."""


class DayResults(View):
    bizdate: date
    total: int
    states: dict[InstanceState, int]
    stale: int


class TaskQuery(SpaceRequest):
    workflow: str
    task: str | None = None
    instances: int = Field(default=20, ge=1, le=100)
    """The number of recent instances to include. Only instances that have run count."""


class TaskAttempt(AttemptResult, PlannedInstance):
    instance: int
    origin: str
    """`schedule`, `datasets` or `call`, or the kind of the operation, such as `backfill`."""
    seconds: float
    queued: float
    """The seconds before its start in which the attempt waited only for a limit or for a worker."""


class TaskReport(View):
    task: str
    type: str
    median_seconds: float | None
    """The median duration of the successful attempts."""
    longest_seconds: float | None
    median_queued: float | None
    attempts: list[TaskAttempt]
    """The oldest first."""


def totals(app: AppContext, query: SpaceRequest) -> Totals:
    with app.read_context() as context:
        workflows = context.visible(query.space)
        counts = instance_counts.count_unfinished_or_failed(context.connection, {each.id for each in workflows})
    online = [each for each in workflows if each.online]
    # The loader adds the tasks whose names start with "_".
    types = Counter(task.type for each in online for name, task in each.version.spec.tasks.items() if name[0] != "_")
    return Totals(
        workflows=len(workflows),
        online=len(online),
        frozen=sum(each.frozen for each in online),
        tasks=types.total(),
        types=dict(types.most_common()),
        stale=counts.pop("stale", 0),
        instances={InstanceState(state): number for state, number in counts.items()},
    )


def results_by_day(app: AppContext, query: ResultQuery) -> list[DayResults]:
    with app.read_context() as context:
        workflows = [context.workflow(query.workflow, query.space)] if query.workflow else context.visible(query.space)
        ids = None if len(workflows) == len(context.catalog.by_id) > 1 else [each.id for each in workflows]
        today = max(datetime.fromtimestamp(context.now, zone).date() for zone in zones_of(context, query.space))
        wants_latest = query.latest and not query.last
        latest = instance_counts.latest_date(context.connection, ids, today) if wants_latest else None
        days, lag = _days(query, latest or today), max([1, *(each.version.spec.lag or 0 for each in workflows)])
        states: dict[str, Counter[InstanceState]] = defaultdict(Counter)
        stale = Counter[str]()
        for day, state, is_stale, number in instance_counts.results(context.connection, ids, days[0], days[-1], lag):
            states[day][InstanceState(state)] += number
            stale[day] += number * is_stale
    return [
        DayResults(bizdate=day, total=states[str(day)].total(), states=states[str(day)], stale=stale[str(day)])
        for day in days
    ]


def zones_of(context: ReadContext, space: str | None) -> set[tzinfo]:
    """The time zone of a space, or of each space that the caller knows. Never empty."""
    spaces = reads.spaces(context.connection)
    zones = {each.timezone for name, each in spaces.items() if space in (None, name) and context.caller.knows(name)}
    return set(map(parse_zone, zones)) or {UTC}


def _days(query: ResultQuery, today: date) -> list[date]:
    last = query.last or (max(today, query.first) if query.first else today)
    first = query.first or last - timedelta(days=query.days - 1)
    if (last - first).days >= MAX_DAYS:
        raise InputError(Message("queries.too_many_days", first=first, last=last, limit=MAX_DAYS))
    return [first + timedelta(days=more) for more in range((last - first).days + 1)]


def task_reports(app: AppContext, query: TaskQuery) -> list[TaskReport]:
    with app.read_context() as context:
        version = context.workflow(query.workflow, query.space).version
        attempts: dict[str, list[TaskAttempt]] = defaultdict(list)
        wanted = version.find_task(query.task) if query.task else None
        for row in durations.recent_attempts(context.connection, version.workflow_id, query.instances, wanted):
            if row.cause != Cause.NOT_YET:
                attempts[row.task].append(_attempt(context, row))
    nodes = (node for node in version.nodes.values() if wanted in (None, node.key))
    return [_report(node.name, node.spec.type, attempts[node.key]) for node in nodes]


def _attempt(context: ReadContext, row: reads.AnyRow) -> TaskAttempt:
    times = {"seconds": round(row.ended - row.started, 3), "queued": round(max(row.started - row.queued, 0), 3)}
    origin = row.operation or row.origin or "schedule"
    return from_instance_row(TaskAttempt, row, context, instance=row.instance_id, origin=origin, **times)


def _report(name: str, kind: str, attempts: list[TaskAttempt]) -> TaskReport:
    seconds = [each.seconds for each in attempts if each.cause is None]
    return TaskReport(
        task=name,
        type=kind,
        median_seconds=round(median(seconds), 3) if seconds else None,
        longest_seconds=max(seconds, default=None),
        median_queued=round(median(each.queued for each in attempts), 3) if attempts else None,
        attempts=attempts,
    )
