import random
import re
from datetime import UTC, datetime
from itertools import islice

import pytest
from cronsim import CronSim

from dawnline.errors import InputError
from dawnline.model.dates.slots import Grain
from tests.model.dates.timetables import NEW_YORK, slots_after, timetable


@pytest.mark.parametrize(
    ("schedule", "after", "expected"),
    [
        ("every 5 minutes", "2026-01-28 23:50", "01-28 23:55, 01-29 00:00"),
        ("every 25 minutes", "2026-01-28 23:00", "01-28 23:20, 01-28 23:45, 01-29 00:00"),
        ("every 90 min", "2026-01-28 00:00", "01-28 01:30, 01-28 03:00"),
        ("hourly", "2026-01-28 12:00", "01-28 13:00, 01-28 14:00"),
        ("hourly at :05,:35", "2026-01-28 12:00", "01-28 12:05, 01-28 12:35"),
        ("every 2 hours at :15", "2026-01-28 12:15", "01-28 14:15, 01-28 16:15"),
        ("every 7h", "2026-01-28 12:00", "01-28 14:00, 01-28 21:00, 01-29 00:00"),
        ("daily", "2026-01-28 12:00", "01-29 00:00, 01-30 00:00"),
        ("  Daily  AT 2：00 ", "2026-01-28 12:00", "01-29 02:00, 01-30 02:00"),
        ("every day at 12am, 2:30 pm", "2026-01-28 12:00", "01-28 14:30, 01-29 00:00"),
        ("weekly mon,thu 02:00", "2026-01-28 12:00", "01-29 02:00, 02-02 02:00, 02-05 02:00"),
        ("weekly on Saturday-Sunday", "2026-01-28 12:00", "01-31 00:00, 02-01 00:00, 02-07 00:00"),
        ("monthly 1, 15, last 02:00", "2026-01-28 12:00", "01-31 02:00, 02-01 02:00, 02-15 02:00, 02-28 02:00"),
        ("monthly 31 02:00", "2026-01-28 12:00", "01-31 02:00, 03-31 02:00, 05-31 02:00"),
        ("yearly 01-31,jul-4 02:00", "2026-01-28 12:00", "01-31 02:00, 07-04 02:00, 2027-01-31 02:00"),
        ("yearly 02-29", "2096-03-01", "2104-02-29 00:00"),
        # Unix cron
        ("30 7 * * 4", "2026-01-01 08:00", "01-08 07:30, 01-15 07:30, 01-22 07:30, 01-29 07:30"),
        ("0 0 31 * *", "2026-01-01 00:00", "01-31 00:00, 03-31 00:00, 05-31 00:00, 07-31 00:00"),
        ("0 9 1 * 1", "2026-03-25 00:00", "03-30 09:00, 04-01 09:00, 04-06 09:00, 04-13 09:00"),
        ("0 9 */2 * 1", "2026-03-25 00:00", "04-13 09:00, 04-27 09:00"),
        ("*/25 * * * *", "2026-03-25 10:20", "03-25 10:25, 03-25 10:50, 03-25 11:00, 03-25 11:25"),
        ("0 0 * * 7", "2026-01-28 12:00", "02-01 00:00, 02-08 00:00"),
        ("0 0 * * 6-1", "2026-01-28 12:00", "01-31 00:00, 02-01 00:00, 02-02 00:00, 02-07 00:00"),
        ("0 22-2/2 * * *", "2026-01-28 12:00", "01-28 22:00, 01-29 00:00, 01-29 02:00, 01-29 22:00"),
        ("0 0 1 DEC-feb *", "2026-01-28 12:00", "02-01 00:00, 12-01 00:00"),
        ("@daily", "2026-01-28 12:00", "01-29 00:00"),
        ("@WEEKLY", "2026-01-28 12:00", "02-01 00:00, 02-08 00:00"),
        ("@yearly", "2026-01-28 12:00", "2027-01-01 00:00"),
        # Quartz
        ("0 30 7 ? * 4", "2026-01-28 12:00", "02-04 07:30, 02-11 07:30, 02-18 07:30, 02-25 07:30"),
        ("0 0 2 * * ? *", "2026-01-28 12:00", "01-29 02:00, 01-30 02:00, 01-31 02:00, 02-01 02:00"),
        ("0 0 2 * * *", "2026-01-28 12:00", "01-29 02:00"),
        ("0 15 10 L * ?", "2026-01-28 12:00", "01-31 10:15, 02-28 10:15, 03-31 10:15, 04-30 10:15"),
        ("0 0 9 L-2 * ?", "2026-01-28 12:00", "01-29 09:00, 02-26 09:00, 03-29 09:00"),
        ("0 0 9 L-30 * ?", "2026-01-28 12:00", "03-01 09:00, 05-01 09:00"),
        ("0 0 9 LW * ?", "2026-01-28 12:00", "01-30 09:00, 02-27 09:00, 03-31 09:00, 04-30 09:00, 05-29 09:00"),
        ("0 0 9 L-2W * ?", "2026-03-01 12:00", "03-30 09:00"),
        ("0 0 9 15W * ?", "2026-01-28 12:00", "02-16 09:00, 03-16 09:00, 04-15 09:00, 05-15 09:00"),
        ("0 0 9 1W * ?", "2026-07-28 12:00", "08-03 09:00"),
        ("0 0 9 31W * ?", "2026-04-01 12:00", "05-29 09:00, 07-31 09:00"),
        ("0 15 10 ? * 2L", "2026-01-28 12:00", "02-23 10:15, 03-30 10:15, 04-27 10:15, 05-25 10:15"),
        ("0 0 9 ? * FRIL", "2026-01-28 12:00", "01-30 09:00, 02-27 09:00"),
        ("0 0 9 ? * L", "2026-01-28 12:00", "01-31 09:00, 02-07 09:00"),
        ("0 0 9 ? * 6#3", "2026-01-28 12:00", "02-20 09:00, 03-20 09:00"),
        ("0 0 8 ? * MON#5", "2026-01-28 12:00", "03-30 08:00, 06-29 08:00, 08-31 08:00, 11-30 08:00"),
        ("0 5/20 * * * ?", "2026-01-28 12:00", "01-28 12:05, 01-28 12:25, 01-28 12:45, 01-28 13:05"),
        ("0 0 6 ? * FRI-MON", "2026-01-28 12:00", "01-30 06:00, 01-31 06:00, 02-01 06:00, 02-02 06:00, 02-06 06:00"),
        ("0 0 6 ? * 7-1", "2026-01-28 12:00", "01-31 06:00, 02-01 06:00, 02-07 06:00"),
        ("0 0 6 ? * */3", "2026-01-28 12:00", "01-31 06:00, 02-01 06:00, 02-04 06:00"),
        ("0 0 3 ? * 2-6 2026", "2026-01-28 12:00", "01-29 03:00, 01-30 03:00, 02-02 03:00, 02-03 03:00"),
        ("0 0 0 1 6 ? 2030/5", "2026-01-28 12:00", "2030-06-01 00:00, 2035-06-01 00:00"),
        ("*/20 0 12 * * ?", "2026-01-28 12:00", "01-28 12:00:20, 01-28 12:00:40, 01-29 12:00"),
        # Fixed intervals
        ("90s from 2026-01-01 00:00", "2025-06-01", "01-01 00:00, 01-01 00:01:30, 01-01 00:03"),
        ("7h from 2026-01-01 00:00", "2026-01-01 15:00", "01-01 21:00, 01-02 04:00"),
    ],
)
def test_a_schedule_fires_when_it_says(schedule, after, expected):
    times = [datetime.fromisoformat(re.sub(r"^(?=\d\d-)", "2026-", time)) for time in expected.split(", ")]
    assert [slot.at.replace(tzinfo=None) for slot in slots_after(timetable(schedule), after, len(times))] == times


@pytest.mark.parametrize(
    ("schedule", "zone", "after", "expected"),
    [
        ("30 2 * * *", "Europe/Paris", "2022-03-25 12:00", "26 02:30+01, 27 03:00+02, 28 02:30+02, 29 02:30+02"),
        ("0 30 2 * * ?", "Europe/Paris", "2022-03-26 12:00", "27 03:00+02, 28 02:30+02"),
        ("0 0 * * *", "America/Santiago", "2026-09-04 12:00", "05 00:00-04, 06 01:00-03, 07 00:00-03, 08 00:00-03"),
        ("30 1 * * *", "America/Los_Angeles", "2026-10-30 12:00", "31 01:30-07, 01 01:30-07, 02 01:30-08, 03 01:30-08"),
        ("30 1 * * *", NEW_YORK, "2026-11-01 01:10-05:00", "02 01:30-05"),
        ("0 * * * *", NEW_YORK, "2026-11-01 00:30", "01 01:00-04, 01 01:00-05, 01 02:00-05, 01 03:00-05"),
        ("every 30 minutes", NEW_YORK, "2026-11-01 01:00", "01 01:30-04, 01 01:00-05, 01 01:30-05, 01 02:00-05"),
        ("30 * * * *", NEW_YORK, "2026-03-08 01:00", "08 01:30-05, 08 03:30-04"),
        ("0,30 2,3 * * *", NEW_YORK, "2026-03-08 01:00", "08 03:00-04, 08 03:30-04, 09 02:00-04"),
        ("30 2,3 * * *", NEW_YORK, "2026-03-08 01:00", "08 03:00-04, 08 03:30-04, 09 02:30-04"),
        ("every 2 hours", NEW_YORK, "2026-03-08 01:00", "08 03:00-04, 08 04:00-04"),
        ("15 2 * * *", "Australia/Lord_Howe", "2026-10-03 12:00", "04 02:30+11, 05 02:15+11"),
        ("45 * * * *", "Australia/Lord_Howe", "2026-04-05 01:00", "05 01:45+11, 05 01:45+10:30, 05 02:45+10:30"),
        ("daily", "Pacific/Apia", "2011-12-28 12:00", "29 00:00-10, 31 00:00+14, 01 00:00+14"),
        ("0 8-18/4 * * 1-5", "Asia/Kathmandu", "2026-05-01 13:00", "01 16:00+05:45, 04 08:00+05:45, 04 12:00+05:45"),
        ("24h from 2026-03-07 02:00", NEW_YORK, "2026-03-01", "07 02:00-05, 08 03:00-04, 09 03:00-04"),
        ("24h from 2026-10-31 00:30", NEW_YORK, "2026-10-01", "31 00:30-04, 01 00:30-04, 01 23:30-05, 02 23:30-05"),
    ],
)
def test_clock_changes_neither_lose_nor_double_a_slot(schedule, zone, after, expected):
    slots = slots_after(timetable(schedule, zone), after, expected.count(",") + 1)
    assert ", ".join(f"{slot.at:%d %H:%M}{slot.at.isoformat()[19:].removesuffix(':00')}" for slot in slots) == expected


def test_a_schedule_whose_years_are_over_has_no_next_slot():
    assert slots_after(timetable("0 0 0 1 6 ? 2025"), "2026-01-28 12:00", 4) == []


@pytest.mark.parametrize(("lag", "first_slot"), [(None, 6), (0, 5), (4, 9)])
def test_days_count_so_that_start_is_the_first_business_date(lag, first_slot):
    slots = slots_after(timetable("every 3 days at 02:00", start="2026-03-05", lag=lag), "2020-01-01", 3)
    assert [(slot.bizdate.day, slot.at.day) for slot in slots] == [(5 + n, first_slot + n) for n in (0, 3, 6)]


@pytest.mark.parametrize(
    ("grain", "schedules"),
    [
        (Grain.DAY, ["daily", "every 24 hours", "0 0 2 ? * 2", "24h from 2026-01-01", "36h from 2026-07-01"]),
        (Grain.HOUR, ["hourly", "every 60 minutes", "every 90 minutes", "0 0,12 1 1 *", "90m from 2026-01-01"]),
        (Grain.HOUR, ["24h from 2026-07-01 00:30", "24h30m from 2026-01-01"]),  # twice on a day of 25 hours
        (Grain.NONE, ["every 59 minutes", "0,30 2 1 1 *", "0,1 0 2 * * ?", "3599s from 2026-01-01"]),
    ],
)
def test_grain_follows_from_how_often_a_schedule_can_fire(grain, schedules):
    assert [timetable(schedule, NEW_YORK).grain for schedule in schedules] == [grain] * len(schedules)


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ("", "is not a schedule"),
        ("dayly 02:00", 'did you mean "daily"'),
        ("daily 25:00", "hour 25 is out of range; use 0-23"),
        ("daily 02:60", "minute 60 is out of range"),
        ("daily 2", "not a time of day"),
        ("daily 13pm", "not a time of day"),
        ("hourly at 15", "write it like :15"),
        ("weekly 02:00", "weekly mon,thu 02:00"),
        ("weekly 1 02:00", "ambiguous"),
        ("weekly mno", '"mno" is not a valid weekday'),
        ("monthly 32", "32 is out of range; use 1-31"),
        ("yearly 02-30", "never comes"),
        ("yearly 31-01", "month 31 is out of range"),
        ("yearly 5", "the month and the day"),
        ("every 0 minutes", "from 1 up"),
        ("every 36 hours", "fixed interval"),
        ("every 5 minutes at :02", "write it like"),
        ("every 2 weeks", "write it like"),
        ("every 3 days at 02:00", 'set "start"'),
        ("every 3 days at 02:00,14:00", "one time of day"),
        ("every 99999999999999999999 days", "at most 3660"),
        ("@reboot", "use one of @hourly"),
        ("0 2 * *", "cron has 5 fields"),
        ("0 24 * * *", "hour 24 is out of range"),
        ("*/0 * * * *", "not a step"),
        ("*/90 * * * *", "every 90 minutes"),
        ("1,,2 * * * *", "not a valid minute"),
        ("0 0 * * 8", "weekday 8 is out of range"),
        ("0 0 30 2 *", "never fires"),
        ("0 0 0 29 2 ? 2027", "never fires"),
        ("0 0 0 ? * 0", "Quartz weekday 0 is out of range; use 1-7"),
        ("0 0 0 ? * MON#6", "6 is out of range; use 1-5"),
        ("0 0 0 L-31 * ?", "31 is out of range; use 0-30"),
        ("0 0 0 1 * MON", "not both"),
        ("0 0 9 * * 1-5", "ambiguous"),
        ("0 2 * * ? *", "not a valid month"),
        ("0 0 0 * * ? 9999", "use 1970-2199"),
        ("0 0 0 * * ? 2027-2026", "runs backwards"),
        pytest.param("0," * 600 + "0 * * * *", "too long", id="long"),
        ("500ms from 2026-01-01", "whole seconds"),
        ("0 from 2026-01-01", "whole seconds"),
        ("1h from 2026-01-01 00:00:00.5", "whole seconds"),
        ("1h from 0001-01-01", "from 1900 to 2199"),
        ("1h from 2199-12-31 23:00-12:00", "from 1900 to 2199"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_cause(schedule, message):
    with pytest.raises(InputError, match=re.escape(message)):
        timetable(schedule)


def test_unix_cron_agrees_with_an_independent_implementation():
    chance = random.Random(1)

    def field(low, high, *special):
        a, b = sorted(chance.choices(range(low, high + 1), k=2))
        step = chance.randint(1, 6)
        return chance.choice(["*", "*", f"{a}", f"{a},{b}", f"{a}-{b}", f"*/{step}", f"{a}-{b}/{step}", *special])

    for _ in range(300):
        text = f"{field(0, 59)} {field(0, 23)} {field(1, 28, 'L', 'LW')} {field(1, 12)} {field(0, 7, '5L', '2#2')}"
        after = datetime.fromtimestamp(chance.randrange(1_700_000_000, 1_900_000_000), UTC)
        expected = list(islice(CronSim(text, after), 5))
        if expected:
            assert [slot.at for slot in slots_after(timetable(text, "UTC"), after.isoformat(), 5)] == expected, text
