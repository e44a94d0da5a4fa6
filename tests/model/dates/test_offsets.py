import random
import re
from datetime import date, datetime, timedelta
from itertools import islice

import pytest

from dawnline.errors import InputError
from dawnline.model.dates.dependencies import check_offset, iter_reader_slots, needed_slots, reader_slots
from dawnline.model.dates.offsets import parse_offset
from dawnline.model.dates.slots import Grain
from tests.model.dates.timetables import CLOCK_CHANGES, NEW_YORK, SHANGHAI, slot_at, timetable

DAILY = timetable("daily 02:00")
HOURLY = timetable("hourly")


def needed(own, at, upstream, offset=None):
    return needed_slots(slot_at(own, f"2026-{at}"), own, upstream, offset and parse_offset(offset))


@pytest.mark.parametrize(
    ("own", "at", "upstream", "offset", "first", "last", "count"),
    [
        (DAILY, "03-06 02:00", timetable("daily 23:00"), None, "03-05", "03-05", 1),
        (DAILY, "03-06 02:00", timetable("daily 05:00", NEW_YORK), None, "03-05", "03-05", 1),
        (DAILY, "03-06 02:00", timetable("daily 23:00", lag=0), None, "03-05", "03-05", 1),
        (DAILY, "03-06 02:00", timetable("monthly 1"), None, "02-28", "02-28", 1),
        (timetable("monthly 1"), "03-01 00:00", DAILY, None, "02-01", "02-28", 28),
        (HOURLY, "03-06 00:00", DAILY, None, "03-05", "03-05", 1),
        (HOURLY, "03-06 01:00", DAILY, None, "03-05", "03-05", 1),
        (HOURLY, "03-06 23:00", DAILY, None, "03-05", "03-05", 1),
        (DAILY, "03-06 02:00", HOURLY, None, "03-05", "03-05", 24),
        (DAILY, "03-06 02:00", timetable("hourly", lag=1), None, "03-05", "03-05", 24),
        (timetable("daily", NEW_YORK), "11-02 00:00", timetable("hourly", NEW_YORK), None, "11-01", "11-01", 25),
        (DAILY, "03-10 02:00", timetable("daily 23:00", NEW_YORK), "(-7day,0]", "03-03", "03-09", 7),
        (DAILY, "03-10 02:00", DAILY, "[-7day,0]", "03-02", "03-09", 8),
        (DAILY, "03-10 02:00", DAILY, "[-1week,0)", "03-02", "03-08", 7),
        (DAILY, "03-10 02:00", DAILY, "(-7day,0)", "03-03", "03-08", 6),
        (DAILY, "03-01 02:00", DAILY, "(-1month,0]", "02-01", "02-28", 28),
        (DAILY, "03-31 02:00", DAILY, "{-1month}", "02-27", "02-27", 1),
        (DAILY, "03-10 02:00", timetable("daily 09:00"), "{0,-7day,-1week}", "03-02", "03-09", 2),
        (DAILY, "03-10 02:00", timetable("daily 09:00"), "(-24hour,0]", "03-08", "03-08", 1),
        (DAILY, "03-10 02:00", timetable("daily", start="2026-03-08"), "(-7day,0]", "03-08", "03-09", 2),
    ],
)
def test_a_window_selects_these_business_dates(own, at, upstream, offset, first, last, count):
    days = [f"{slot.bizdate:%m-%d}" for slot in needed(own, at, upstream, offset)]
    assert (days[0], days[-1], len(days)) == (first, last, count)


@pytest.mark.parametrize(
    ("own", "at", "upstream", "offset", "first", "last", "count"),
    [
        (DAILY, "03-06 02:00", timetable("5 * * * *"), None, "05 01:05", "06 00:05", 24),
        (DAILY, "03-06 02:00", timetable("5 * * * *", lag=1), None, "06 00:05", "06 23:05", 24),
        (DAILY, "03-06 02:00", timetable("hourly", "UTC"), None, "04 17:00", "05 16:00", 24),
        (HOURLY, "03-06 02:00", timetable("30 * * * *"), None, "06 02:30", "06 02:30", 1),
        (HOURLY, "03-06 02:00", timetable("every 15 minutes"), None, "06 01:15", "06 02:00", 4),
        (timetable("every 15 minutes"), "03-06 02:45", HOURLY, None, "06 02:00", "06 02:00", 1),
        (DAILY, "03-06 02:00", HOURLY, "(-1day,0]", "05 03:00", "06 02:00", 24),
        (DAILY, "03-06 02:00", HOURLY, "(-24hour,-12hour]", "05 03:00", "05 14:00", 12),
        (DAILY, "03-06 02:00", HOURLY, "{-24hour,-12hour,-5min}", "05 02:00", "05 14:00", 2),
        (DAILY, "03-06 02:00", HOURLY, " （ -120 Minutes， 0 】", "06 01:00", "06 02:00", 2),
    ],
)
def test_a_window_selects_these_slots(own, at, upstream, offset, first, last, count):
    times = [f"{slot.at:%d %H:%M}" for slot in needed(own, at, upstream, offset)]
    assert (times[0], times[-1], len(times)) == (first, last, count)


@pytest.mark.parametrize(("offset", "count"), [("(-1day,0]", 25), ("(-24hour,0]", 24)])
def test_days_go_by_the_calendar_and_hours_by_the_real_clock(offset, count):
    assert (
        len(needed(timetable("daily 06:00", NEW_YORK), "11-01 06:00", timetable("hourly", NEW_YORK), offset)) == count
    )


def test_windows_of_a_day_leave_no_gap_around_a_skipped_slot():
    own, upstream = timetable("daily 02:30", NEW_YORK), timetable("every 10 minutes", NEW_YORK)
    days = ["03-07 02:30", "03-08 03:00", "03-09 02:30"]
    slots = [slot for at in days for slot in needed(own, at, upstream, "(-1day,0]")]
    assert slots == list(islice(upstream.following(slots[0].key - 1), len(slots)))


@pytest.mark.parametrize("offset", [None, "(-7day,0]"])
@pytest.mark.parametrize("bounds", [{"start": "2026-04-01"}, {"end": "2026-02-01"}])
def test_nothing_is_needed_outside_the_upstreams_start_and_end(bounds, offset):
    assert needed(DAILY, "03-06 02:00", timetable("daily", **bounds), offset) == []


def test_an_offset_that_selects_nothing_does_not_trigger():
    assert needed(DAILY, "03-06 02:00", timetable("weekly mon"), "{0}") is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("-7day", "is not an offset"),
        ("(-7day,0}", "is not an offset"),
        ("(-7day]", "needs two bounds"),
        ("[-3day,-2day,-1day]", "points go in braces"),
        ("{}", "is not a bound"),
        ("(-1.5day,0]", "whole number"),
        ("(-7,0]", "needs one of the units"),
        ("(-1m,0]", "needs one of the units"),
        ("(-1year,0]", "needs one of the units"),
        ("(0,1day]", "looks back"),
        ("(0,-7day]", "put the earlier bound first: (-7day,0]"),
        ("(-1week,-7day]", "never selects"),
        ("(-999999999month,0]", "at most 3660 days"),
        pytest.param("{" + ",".join(["0"] * 101) + "}", "at most 100", id="many"),
    ],
)
def test_a_bad_offset_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse_offset(text)


@pytest.mark.parametrize(
    ("own", "upstream", "offset", "message"),
    [
        (DAILY, timetable("daily 03:00"), "{-1hour}", "never selects"),
        (DAILY, DAILY, "(-1day,0)", "never selects"),
        (timetable("weekly mon"), timetable("weekly tue"), "(-3day,0]", "never selects"),
        (timetable("0 0 2 * * ? 2027"), timetable("0 0 2 * * ? 2025"), "(-7day,0]", "never selects"),
        (DAILY, timetable("every second"), None, "more than 50,000"),
        (DAILY, timetable("* * * 12 *"), "(-12month,0]", None),
        (DAILY, timetable("* * * * 12 ?"), "(-1day,0]", "more than 50,000"),
        (timetable("monthly 1"), timetable("every minute"), None, None),
        (timetable("every minute"), timetable("yearly 02-29"), "{-1month}", None),
        (timetable("* * * * mon"), timetable("* * 13 2 *"), "{0}", None),
        (timetable("daily 12:00"), timetable("daily", NEW_YORK), "{0hour}", None),  # in summer
        (timetable("0 0 2 * * ? 2020"), DAILY, "{-1day}", None),
        (timetable("0 0 2 * * ? 2026"), timetable("0 0 2 * * ? 2025"), "(-7day,0]", None),
        (DAILY, timetable("daily", end="2020-01-01"), "{0}", None),
    ],
)
def test_only_a_window_that_can_never_work_is_refused(own, upstream, offset, message):
    offset = offset and parse_offset(offset)
    if message is None:
        assert check_offset(own, upstream, offset) is None
    else:
        with pytest.raises(InputError, match=message):
            check_offset(own, upstream, offset)


def test_the_readers_of_a_schedules_last_slot_are_cut_off(monkeypatch):
    monkeypatch.setattr("dawnline.model.dates.dependencies.MAX_READERS", 100)
    once = timetable("0 0 0 1 6 ? 2025")
    [slot] = once.on_date(date(2025, 5, 31))
    assert next(iter_reader_slots(slot, HOURLY, once, None)).at == slot.at
    with pytest.raises(InputError, match="more than 100 instances"):
        reader_slots(slot, HOURLY, once, None)


def test_the_last_days_of_a_long_month_all_read_the_last_of_a_short_one():
    readers = reader_slots(slot_at(HOURLY, "2026-02-28 02:00"), DAILY, HOURLY, parse_offset("{-1month}"))
    assert [slot.at.day for slot in readers] == [28, 29, 30, 31]


SCHEDULES = [
    *("daily", "daily 02:30", "daily 23:30", "weekly tue,sun 01:30", "30 * * * *", "30 1-3 * * *", "*/30 0-2 * * *"),
    *("every 6 hours", "36h from 2010-01-01", "7h from 2010-01-01"),
]
OFFSETS = ["(-1day,0]", "[-2day,-1day)", "{-1day,0}", "{-3hour,-90min}", "(-1day,-2hour)", "{-1month}"]


def pairs(zone, day, offsets):
    chance = random.Random(f"{zone} {day} {offsets}")
    for offset in offsets:
        start = chance.choice([None, None, day])
        own = timetable(chance.choice(SCHEDULES), zone, lag=chance.choice([None, None, 0, 2]))
        upstream_zone = chance.choice([zone, zone, SHANGHAI])
        upstream = timetable(chance.choice(SCHEDULES), upstream_zone, lag=chance.choice([None, None, 1]), start=start)
        yield own, upstream, offset and parse_offset(offset)


def near(table, day, before, after):
    day = date.fromisoformat(day)
    return list(table.between(day - timedelta(before), day + timedelta(after)))


@pytest.mark.parametrize(("zone", "day"), CLOCK_CHANGES)
def test_reader_slots_is_the_inverse_of_needed_slots(zone, day):
    for own, upstream, offset in pairs(zone, day, [None] * 6 + OFFSETS):
        by_months = offset == parse_offset("{-1month}")
        expected = {}
        for reader in near(own, day, 6, 40 if by_months else 12):
            for slot in needed_slots(reader, own, upstream, offset) or ():
                expected.setdefault(slot.key, []).append(reader.key)
        for slot in near(upstream.unbounded, day, 2, 1):
            assert [reader.key for reader in reader_slots(slot, own, upstream, offset)] == expected.get(slot.key, [])


@pytest.mark.parametrize(("zone", "day"), CLOCK_CHANGES[:-1])
def test_the_default_window_is_what_a_search_of_all_slots_finds(zone, day):
    for own, upstream, _ in pairs(zone, day, [None] * 10):
        if own.grain is Grain.DAY and (upstream.grain is Grain.DAY or upstream.lag is not None):
            candidates = {slot.key: slot.bizdate + timedelta(1) for slot in near(upstream.unbounded, day, 12, 6)}
            measure = datetime.date
        else:
            candidates = {slot.key: slot.end.timestamp() for slot in near(upstream.unbounded, day, 12, 6)}
            measure = datetime.timestamp
        for reader in near(own, day, 1, 1):
            ended = [key for key, end in candidates.items() if end <= measure(reader.end)]
            keys = [key for key in ended if candidates[key] > measure(reader.start)] or ended[-1:]
            assert needed_slots(reader, own, upstream, None) == list(filter(None, map(upstream.by_key, keys)))
