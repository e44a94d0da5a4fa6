"""The calendar of the slots that the timer will fire. Each is on the day that it has in its workflow's zone."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from heapq import merge
from itertools import islice, takewhile

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceRequest
from dawnline.actions.common.responses import Page, PlannedInstance, View, planned
from dawnline.actions.queries.reports.totals import zones_of
from dawnline.core.state.workflows import Version
from dawnline.model.dates.slots import Slot
from dawnline.model.fields import Date

COUNTED_A_DAY = 288
"""Of one schedule, which is one slot every five minutes."""


class CalendarQuery(SpaceRequest):
    first: Date | None = Field(default=None, alias="from")
    """By default, today. Where zones differ, it is the earliest of their dates."""
    days: int = Field(default=14, ge=1, le=42)


class CalendarDay(View):
    day: date
    workflows: int
    slots: int
    more: bool
    """A schedule fires more often than is counted, so `slots` is a lower bound."""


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
        counts = [sum(1 for _ in islice(_slots(each[0], day, context.now), COUNTED_A_DAY + 1)) for each in groups]
        sizes = [(count, len(group)) for count, group in zip(counts, groups, strict=True) if count]
        slots, workflows = sum(min(count, COUNTED_A_DAY) * size for count, size in sizes), sum(it[1] for it in sizes)
        days.append(CalendarDay(day=day, workflows=workflows, slots=slots, more=COUNTED_A_DAY + 1 in counts))
    return days


def slots_of_day(app: AppContext, query: DayQuery) -> Page[PlannedInstance]:
    with app.read_context() as context:
        groups = _by_timing(context, query.space)

    def of_group(group: list[Version]) -> Iterator[tuple[Version, Slot]]:
        return ((version, slot) for slot in _slots(group[0], query.day, context.now) for version in group)

    merged = merge(*map(of_group, groups), key=lambda each: (each[1].at.timestamp(), each[0].name))
    end = query.after + query.limit
    items = [planned(*each) for each in islice(merged, query.after, end + 1)]
    return Page(items=items[: query.limit], next=end if len(items) > query.limit else None)


def _by_timing(context: ReadContext, space: str | None) -> list[list[Version]]:
    """Thousands of workflows share a few schedules."""
    groups: dict[str, list[Version]] = defaultdict(list)
    for workflow in sorted(context.visible(space), key=lambda each: each.version.name):
        if workflow.online and workflow.fires:
            groups[workflow.version.spec.timing].append(workflow.version)
    return list(groups.values())


def _slots(version: Version, day: date, now: float) -> Iterator[Slot]:
    zone = version.timetable.zone
    start, end = (
        datetime.combine(day + timedelta(days=more), datetime.min.time(), zone).timestamp() for more in (0, 1)
    )
    return takewhile(lambda slot: slot.at.timestamp() < end, version.timetable.after(max(now, start - 1)))
