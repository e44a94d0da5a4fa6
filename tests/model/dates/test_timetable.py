import math
import random
from datetime import date, datetime, timedelta
from itertools import islice, pairwise, takewhile
from zoneinfo import ZoneInfo

import pytest

from dawnline.errors import InputError
from dawnline.model.dates.slots import Grain
from tests.model.dates.timetables import CLOCK_CHANGES, NEW_YORK, exact, slot_at, slots_after, timetable

DAY = 86400


@pytest.mark.parametrize(
    ("schedule", "lag", "at", "start", "end", "bizdate"),
    [
        ("daily 02:00", None, "03-06 02:00", "03-05 00:00", "03-06 00:00", "03-05"),
        ("daily 02:00", 0, "03-06 02:00", "03-06 00:00", "03-07 00:00", "03-06"),
        ("daily 02:00", 3, "03-06 02:00", "03-03 00:00", "03-04 00:00", "03-03"),
        ("monthly 1 02:00", None, "03-01 02:00", "02-01 00:00", "03-01 00:00", "02-28"),
        ("weekly mon-fri 02:00", None, "03-09 02:00", "03-06 00:00", "03-09 00:00", "03-08"),
        ("5 * * * *", None, "03-06 01:05", "03-06 00:00", "03-06 01:00", "03-06"),
        ("5 * * * *", None, "03-06 00:05", "03-05 23:00", "03-06 00:00", "03-05"),
        ("5 * * * *", 1, "03-06 01:05", "03-06 00:00", "03-06 01:00", "03-05"),
        ("5 * * * *", 0, "03-06 00:05", "03-05 23:00", "03-06 00:00", "03-06"),
        ("every 5 minutes", None, "03-06 10:05", "03-06 10:00", "03-06 10:05", "03-06"),
        ("every 5 minutes", None, "03-06 00:00", "03-05 23:55", "03-06 00:00", "03-05"),
        ("90m from 2026-03-06 00:00", None, "03-06 01:30", "03-06 00:00", "03-06 01:00", "03-06"),
        # A first slot covers what it would have covered had the schedule always run.
        ("90s from 2026-03-06 00:03", None, "03-06 00:03", "03-06 00:01:30", "03-06 00:03", "03-06"),
        ("36h from 2026-03-06 02:00", None, "03-06 02:00", "03-04 00:00", "03-06 00:00", "03-05"),
    ],
)
def test_a_period_ends_at_its_slot_rounded_down(schedule, lag, at, start, end, bizdate):
    slot = slot_at(timetable(schedule, lag=lag), f"2026-{at}")
    assert slot.start == datetime.fromisoformat(f"2026-{start}+08:00")
    assert slot.end == datetime.fromisoformat(f"2026-{end}+08:00")
    assert slot.bizdate == date.fromisoformat(f"2026-{bizdate}")


def test_the_first_slot_of_a_quartz_year_has_an_ordinary_period():
    [slot] = slots_after(timetable("0 0 2 * * ? 2026"), "1990-01-01", 1)
    assert (slot.start.date(), slot.end.date()) == (date(2025, 12, 31), date(2026, 1, 1))


def test_another_clock_time_or_zone_keeps_a_daily_key():
    tables = [timetable("daily 02:00"), timetable("daily 23:00", NEW_YORK), timetable("daily 03:00", lag=0)]
    keys = {table.on_date(date(2026, 3, 5))[0].key for table in tables}
    assert keys == {datetime.fromisoformat("2026-03-06T00:00:01Z").timestamp()}


@pytest.mark.parametrize(("day", "hours"), [(date(2026, 3, 8), 23), (date(2026, 6, 1), 24), (date(2026, 11, 1), 25)])
def test_a_business_date_has_as_many_hourly_slots_as_hours(day, hours):
    assert len(timetable("hourly", NEW_YORK).on_date(day)) == hours


def test_a_slot_pushed_past_midnight_keeps_its_business_date():
    slots = slots_after(timetable("daily 23:30", "America/Nuuk"), "2026-03-28", 2)
    assert [(f"{slot.at:%d %H:%M}", slot.bizdate.day) for slot in slots] == [("29 00:00", 27), ("29 23:30", 28)]


def test_a_daily_interval_survives_a_zone_that_takes_up_daylight_saving_later():
    table = timetable("24h from 2020-01-01 23:30", "Africa/Cairo")
    days = [slot.bizdate.day for slot in table.between(date(2023, 10, 24), date(2023, 10, 28))]
    assert days == [24, 25, 26, 27, 28]


def test_start_and_end_bound_every_look_up():
    table = timetable("daily 02:00", start="2026-03-05", end="2026-03-07")
    slots = list(table.after(-math.inf))
    assert [slot.bizdate.day for slot in slots] == [5, 6, 7]
    assert list(table.following(-(10**30))) == slots == list(table.between(date(2000, 1, 1), date(2100, 1, 1)))
    assert list(table.preceding(10**30)) == slots[::-1]
    assert table.latest(math.inf) == slots[-1]
    assert table.latest(slots[0].at.timestamp() - 1) is None
    assert table.by_key(slots[0].key - DAY) is None
    assert table.unbounded.by_key(slots[0].key - DAY).bizdate.day == 4


@pytest.mark.parametrize(
    ("table", "day", "message"),
    [
        (timetable("monthly 1"), "2026-02-10", "in the period of business date 2026-02-28"),
        (timetable("daily", start="2026-03-05"), "2026-03-04", "before the workflow's start, 2026-03-05"),
        (timetable("daily", end="2026-03-05"), "2026-03-06", "after the workflow's end, 2026-03-05"),
        (timetable("1h from 2026-03-05 12:00"), "2026-03-01", "the next business date is 2026-03-05"),
        (timetable("0 0 0 1 6 ? 2025"), "2026-03-01", "the last business date is 2025-05-31"),
        (timetable("monthly 1", start="2026-03-02", end="2026-03-09"), "2026-03-05", "no slots between"),
        (timetable("daily"), "0001-01-01", "from 1900 to 2199"),
        (timetable("daily"), "9999-12-31", "from 1900 to 2199"),
    ],
)
def test_a_date_without_an_instance_is_refused_with_the_reason(table, day, message):
    with pytest.raises(InputError, match=message):
        table.on_date(date.fromisoformat(day))


def test_a_time_without_a_slot_is_refused_naming_the_nearest():
    with pytest.raises(InputError, match=r"are 2026-03-06T02:00:00\+08:00 and 2026-03-07T02:00:00\+08:00"):
        slot_at(timetable("daily 02:00"), "2026-03-06 03:00")


def test_the_second_pass_of_a_repeated_time_is_not_the_slot_of_the_first():
    with pytest.raises(InputError, match="no slot at 2026-11-01T01:30:00-05:00"):
        slot_at(timetable("daily 01:30", NEW_YORK), "2026-11-01 01:30-05:00")


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ({"start": "2026-03-05", "end": "2026-03-04"}, "is after end"),
        ({"start": "0001-01-01"}, "from 1900 to 2199"),
        ({"end": "9999-12-31"}, "from 1900 to 2199"),
        ({"lag": 10**9}, "use 0-3660"),
    ],
)
def test_impossible_bounds_are_refused(bounds, message):
    with pytest.raises(InputError, match=message):
        timetable("daily", **bounds)


@pytest.mark.parametrize("lag", [None, 0, 3660])
@pytest.mark.parametrize("schedule", ["daily", "hourly", "* * * * * ?", "0 0 0 ? 2 MON#5", "3660d from 1900-01-01"])
def test_searches_end_at_the_limits_of_time(schedule, lag):
    table = timetable(schedule, NEW_YORK, lag=lag)
    first, last = next(table.after(-1e30)), table.latest(1e30)
    assert date(1900, 1, 1) <= first.bizdate < last.bizdate <= date(2199, 12, 31)
    assert [*table.preceding(first.key), *table.following(last.key), *table.after(1e30)] == []
    assert (table.latest(-1e30), table.by_key(10**30), table.by_key(-(10**30))) == (None, None, None)


def watch_the_clock(zone, first, last, hours, minutes):
    """A model that looks at the clock every minute, as a cron daemon does."""

    def face(instant):
        return datetime.fromtimestamp(instant, zone).replace(tzinfo=None)

    minute, highest = timedelta(minutes=1), face(first)
    for instant in range(first + 60, last, 60):
        now = face(instant)
        reached = [now] if len(hours) == 24 else [now - minute * n for n in range((now - highest) // minute)]
        highest = max(highest, now)
        if any(time.hour in hours and time.minute in minutes for time in reached):
            yield instant


def around(zone, day, days):
    middle = int(datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone)).timestamp())
    return middle - int(days * DAY), middle + int(days * DAY)


@pytest.mark.parametrize(("zone", "day"), CLOCK_CHANGES)
def test_slots_are_those_of_a_daemon_that_watches_the_clock(zone, day):
    chance = random.Random(f"{zone} {day}")
    first, last = around(zone, day, 0.5)
    for _ in range(15):
        hours = chance.choice([range(24), chance.sample([22, 23, 0, 1, 2, 3, 4], chance.randint(1, 4))])
        minutes = chance.sample([0, 1, 15, 30, 45, 59], chance.randint(1, 3))
        table = timetable(f"{','.join(map(str, minutes))} {','.join(map(str, hours))} * * *", zone)
        found = takewhile(lambda instant: instant < last, (slot.at.timestamp() for slot in table.after(first)))
        assert list(found) == list(watch_the_clock(table.zone, first, last, hours, minutes)), (hours, minutes)


SCHEDULES = [
    *("daily", "daily 02:30", "daily 23:30", "weekly sat,sun 01:30", "0 * * * *", "45 * * * *", "30 0-3,23 * * *"),
    *("every 2 hours", "every 90 minutes", "every 20 minutes", "*/30 0-2,23 * * *"),
    *(f"{step} from 2010-01-01 {time}" for step in ("50m", "1h", "90m", "24h", "36h") for time in ("00:30", "23:30")),
]


@pytest.mark.parametrize(("zone", "day"), CLOCK_CHANGES)
def test_periods_tile_and_every_look_up_agrees(zone, day):
    chance = random.Random(f"{zone} {day}")
    for schedule in SCHEDULES:
        table = timetable(schedule, zone, lag=chance.choice([None, None, 0, 2]))
        first, last = around(zone, day, 9 if table.grain is Grain.DAY else 2)
        slots = list(takewhile(lambda slot, last=last: slot.at.timestamp() < last, table.after(first)))
        assert_tiled(table, slots)
        assert_found_by_date(table, slots)
        middle = len(slots) // 2
        for pair in pairwise(slots[max(middle - 6, 0) : middle + 12]):
            assert_neighbours(table, *pair, chance)
        assert list(map(exact, islice(table.preceding(slots[-1].key + 1), len(slots)))) == list(map(exact, slots))[::-1]


def assert_tiled(table, slots):
    for one, other in pairwise(slots):
        assert one.key < other.key
        assert one.at.timestamp() < other.at.timestamp()
        assert one.bizdate < other.bizdate if table.grain is Grain.DAY else one.bizdate <= other.bizdate
        assert one.end.timestamp() == other.start.timestamp()
        assert other.start.timestamp() < other.end.timestamp() or other.bizdate == date(2011, 12, 30)


def assert_found_by_date(table, slots):
    for day in {slot.bizdate for slot in slots} - {slots[0].bizdate, slots[-1].bizdate}:
        assert list(map(exact, table.on_date(day))) == [exact(slot) for slot in slots if slot.bizdate == day]


def assert_neighbours(table, one, other, chance):
    early, late = one.at.timestamp(), other.at.timestamp()
    assert exact(table.by_key(one.key)) == exact(table.at(one.at)) == exact(one)
    for time in (early, chance.uniform(early, late), late - 0.5):
        assert (exact(table.latest(time)), exact(next(table.after(time)))) == (exact(one), exact(other))
    for key in (one.key + 1, chance.randrange(one.key + 1, other.key), other.key - 1):
        assert table.by_key(key) is None
        assert (exact(next(table.preceding(key))), exact(next(table.following(key)))) == (exact(one), exact(other))
