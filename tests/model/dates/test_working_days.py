import subprocess
import sys
from datetime import date, timedelta
from itertools import islice, pairwise, product, takewhile

import pytest
from pydantic import ValidationError

from dawnline.errors import InputError
from dawnline.model.dates.dependencies import check_offset, needed_slots, reader_slots
from dawnline.model.dates.offsets import parse_offset
from dawnline.model.dates.parsing import parse_date, parse_time
from dawnline.model.dates.wall_clock import to_date, to_day
from tests.model.dates.timetables import CLOCK_CHANGES, exact, slot_at, timetable, working_days

DAILY = "daily 02:00"
BY_SLOT = {"name": "CN", "for": "slot"}
ONLY_2026 = {"holidays": ["2026-01-01", "2026-01-02"]}
ONLY_2026_BY_SLOT = ONLY_2026 | {"for": "slot"}


def between(table, first, last):
    return list(table.between(parse_date(first), parse_date(last)))


def on(table, day):
    return table.on_date(parse_date(day))[0]


def epoch(table, time):
    return parse_time(time, table.zone).timestamp()


def shape(slot):
    return " ".join(f"{day:%m-%d}" for day in (slot.at, slot.start, slot.bizdate))


@pytest.mark.parametrize(
    ("calendar", "lag", "fires_from_to"),
    [
        ("CN", None, ["03-06 03-05 03-05", "03-07 03-06 03-06", "03-10 03-07 03-09"]),
        (BY_SLOT, None, ["03-06 03-05 03-05", "03-09 03-06 03-08", "03-10 03-09 03-09"]),
        ("CN", 0, ["03-05 03-05 03-05", "03-06 03-06 03-06", "03-09 03-07 03-09"]),
        (BY_SLOT, 2, ["03-09 03-05 03-07", "03-10 03-08 03-08", "03-11 03-09 03-09"]),
    ],
)
def test_a_kept_period_takes_in_the_days_that_were_dropped(calendar, lag, fires_from_to):
    table = timetable(DAILY, calendar=calendar, lag=lag)
    assert [shape(slot) for slot in between(table, "2026-03-05", "2026-03-09")] == fires_from_to


@pytest.mark.parametrize(
    ("calendar", "first", "last", "days"),
    [
        ("CN", "2026-02-13", "2026-03-01", [13, 14, 24, 25, 26, 27, 28]),
        (" china ", "2011-12-30", "2012-01-04", [30, 31, 4]),
        ("US", "2026-07-02", "2026-07-06", [2, 6]),
        ("US", "2021-12-30", "2022-01-03", [30, 3]),
        ("US", "2026-03-30", "2026-04-01", [30, 31, 1]),
        ("us_ca", "2026-03-30", "2026-04-01", [30, 1]),
        ("SA", "2026-01-08", "2026-01-11", [8, 11]),
        ({"name": "CN", "holidays": "2026-02-14", "workdays": ["2026/2/16"]}, "2026-02-13", "2026-02-17", [13, 16]),
        ({"name": "US", "weekend": "Sunday"}, "2026-03-06", "2026-03-09", [6, 7, 9]),
        (ONLY_2026 | {"workdays": ["2026-01-04"]}, "2026-01-01", "2026-01-05", [4, 5]),
        ({"years": "2026", "weekend": ["fri-sat"]}, "2026-03-05", "2026-03-08", [5, 8]),
        ({"years": [2026], "weekend": []}, "2026-03-06", "2026-03-08", [6, 7, 8]),
        ({"name": "CN", "years": [2090], "holidays": ["2090-03-07"]}, "2090-03-06", "2090-03-08", [6, 8]),
    ],
)
def test_working_days_are_the_countrys_and_the_users(calendar, first, last, days):
    assert [slot.bizdate.day for slot in between(timetable(DAILY, calendar=calendar), first, last)] == days


@pytest.mark.parametrize("applies_to", ["bizdate", "slot"])
@pytest.mark.parametrize(
    ("days", "fires"),
    [
        ("first working day", ["01-04", "02-02", "03-02", "04-01", "05-06"]),
        ("Last  Workday at", ["01-30", "02-28", "03-31", "04-30", "05-29"]),
        ("on the last working day, first workday", ["01-04", "01-30", "02-02", "02-28", "03-02"]),
        ("15,last working day,last", ["01-15", "01-30", "01-31", "02-15", "02-28"]),
    ],
)
def test_named_working_days_fire_whatever_the_calendar_is_for(days, fires, applies_to):
    table = timetable(f"monthly {days} 02:00", calendar={"name": "CN", "for": applies_to})
    slots = list(islice(table.after(epoch(table, "2026-01-01")), 5))
    assert [f"{slot.at:%m-%d}" for slot in slots] == fires
    assert all(earlier.end == later.start for earlier, later in pairwise(slots))


@pytest.mark.parametrize(
    ("schedule", "first"),
    [
        ("first working day of the month 02:00", "01-04 02:00"),
        ("monthly last working day of the month at 18:00", "01-30 18:00"),
        ("the last workday of each month 02:00", "01-30 02:00"),
    ],
)
def test_a_working_day_of_the_month_may_be_spelt_out(schedule, first):
    table = timetable(schedule, calendar="CN")
    assert f"{next(table.after(epoch(table, '2026-01-01'))).at:%m-%d %H:%M}" == first


@pytest.mark.parametrize(("zone", "day"), CLOCK_CHANGES)
@pytest.mark.parametrize("schedule", [DAILY, "daily 00:00", "30 0,1,23 * * *", "0,30 0 * * *", "7h from 2009-01-01"])
def test_every_lookup_agrees_with_filtering_the_plain_schedule(schedule, zone, day):
    day = parse_date(day)
    first, last = day - timedelta(4), day + timedelta(4)
    for applies_to, lag, shift in product(["bizdate", "slot"], [None, 2], [-1, 0]):
        off = {day + timedelta(shift), day + timedelta(2), day + timedelta(3)}
        calendar = {"for": applies_to, "holidays": list(off), "weekend": [], "years": [day.year, day.year + 1]}
        plain, table = timetable(schedule, zone, lag=lag), timetable(schedule, zone, lag=lag, calendar=calendar)
        every = list(plain.between(first, last))
        judged = plain.periods.firing_day if applies_to == "slot" else lambda slot: to_day(slot.bizdate)
        kept = [slot for slot in every if to_date(judged(slot)) not in off]
        slots = list(table.between(first, last))
        assert [(slot.key, slot.bizdate) for slot in slots] == [(slot.key, slot.bizdate) for slot in kept]
        assert [slot.key for slot in every if table.by_key(slot.key)] == [slot.key for slot in kept]
        for earlier, later in pairwise(slots):
            assert later.start.isoformat() == earlier.end.isoformat()
            assert exact(next(table.preceding(later.key))) == exact(table.latest(later.at.timestamp() - 1))
            assert exact(next(table.preceding(later.key))) == exact(earlier)
            assert exact(next(table.after(earlier.at.timestamp()))) == exact(table.at(later.at)) == exact(later)


@pytest.mark.parametrize(
    ("calendar", "first", "last"), [("CN", "03-09 01:00", "03-10 00:00"), (BY_SLOT, "03-09 00:00", "03-09 23:00")]
)
def test_an_hourly_schedule_resumes_after_a_weekend(calendar, first, last):
    table = timetable("hourly", calendar=calendar)
    monday = list(islice(table.after(epoch(table, "2026-03-07 12:00")), 24))
    assert [f"{slot.at:%m-%d %H:%M}" for slot in (monday[0], monday[-1])] == [first, last]
    assert monday[0].end - monday[0].start == timedelta(hours=49)


def test_days_off_are_leapt_over_however_many_slots_they_hold():
    table = timetable("every 1 second", calendar={"workdays": ["2026-12-01", "2026-01-05"], "weekend": "mon-sun"})
    assert next(table.after(epoch(table, "2026-02-01"))).start.date() == date(2026, 1, 6)
    assert table.latest(epoch(table, "2190-01-01")).bizdate == date(2026, 12, 1)


@pytest.mark.parametrize(("calendar", "use"), [("CN", "2026-03-09"), (BY_SLOT, "2026-03-08")])
def test_a_dropped_date_is_refused_with_the_one_that_holds_it(calendar, use):
    with pytest.raises(InputError, match=f"period of business date {use}"):
        on(timetable(DAILY, calendar=calendar), "2026-03-07")


@pytest.mark.parametrize(
    ("calendar", "year"),
    [
        ("CN", 2090),
        ("CN", 1999),
        ({"name": "CN", "holidays": ["2090-01-02"]}, 2090),
        ("RU", 2090),
        ("US", 2150),
        ("SG", 2090),  # its lunar holidays are estimates
        ("IN", 1990),  # the package lacks some of its holidays
        (ONLY_2026, 2027),
        (ONLY_2026, 2025),
        ({"holidays": ["2026-01-01", "2027-01-01"], "years": [2026]}, 2027),
    ],
)
@pytest.mark.parametrize("schedule", [DAILY, "hourly", "monthly last working day 02:00"])
def test_an_unknown_year_has_no_slots_and_is_refused_with_the_remedy(calendar, year, schedule):
    table, reason = timetable(schedule, calendar=calendar), f"not know the working days of {year}; .*add {year} to"
    for ask in (
        lambda: on(table, f"{year}-03-07"),
        lambda: table.between(date(year, 3, 1), date(year, 3, 9)),
        lambda: slot_at(table, f"{year}-03-07 02:00"),
    ):
        with pytest.raises(InputError, match=reason):
            ask()
    time = epoch(table, f"{year}-06-01")
    assert all(slot.bizdate.year != year or slot.bizdate.month == 12 for slot in islice(table.after(time), 1))
    assert table.by_key(next(table.possible.after(time)).key) is None
    assert table.unknown_from(time).year == year


@pytest.mark.parametrize(
    ("schedule", "calendar", "last", "begins"),
    [
        (DAILY, ONLY_2026, "2027-01-01 02:00", "2027-01-02 02:00"),
        (DAILY, ONLY_2026_BY_SLOT, "2026-12-31 02:00", "2027-01-01 02:00"),
        ("hourly", ONLY_2026, "2027-01-01 00:00", "2027-01-01 01:00"),
        ("weekly wed 02:00", ONLY_2026, "2026-12-30 02:00", "2027-01-06 02:00"),
        ("monthly first workday 02:00", ONLY_2026, "2026-12-01 02:00", "2027-01-01 02:00"),
    ],
)
def test_the_end_of_what_is_known_can_be_foreseen(schedule, calendar, last, begins):
    table = timetable(schedule, calendar=calendar)
    assert table.latest(epoch(table, "2030-01-01")).at.timestamp() == epoch(table, last)
    for time in ("2026-06-01", begins, "2027-06-01"):
        unknown = table.unknown_from(epoch(table, time))
        assert (unknown.year, unknown.begins) == (2027, epoch(table, begins))


def test_a_year_outside_start_and_end_is_not_needed():
    table = timetable(DAILY, calendar=ONLY_2026, start="2026-01-01", end="2026-12-31")
    assert table.unknown_from(0) is None
    assert len(between(table, "2025-01-01", "2027-12-31")) == 259
    assert timetable(DAILY).unknown_from(0) is None


def test_slots_go_on_after_a_gap_in_the_known_years():
    table = timetable(DAILY, calendar={"years": [2026, 2028]})
    last = on(table, "2026-12-31")
    assert shape(next(table.following(last.key))) == "01-04 01-01 01-03"
    assert table.unknown_from(last.at.timestamp()).year == 2027
    assert table.unknown_from(epoch(table, "2028-02-01")).year == 2029


def test_the_first_known_month_still_covers_a_month():
    table = timetable("monthly first working day 02:00", calendar=ONLY_2026)
    assert shape(next(table.after(0))) == "01-05 12-01 01-04"


@pytest.mark.parametrize(
    ("own", "upstream", "day", "offset", "needed"),
    [
        (None, "CN", "2026-03-08", None, [6]),
        (None, "CN", "2026-03-09", None, [9]),
        ("CN", None, "2026-03-09", None, [7, 8, 9]),
        (BY_SLOT, None, "2026-03-08", None, [6, 7, 8]),
        (BY_SLOT, "CN", "2026-03-08", None, [6]),
        (None, "CN", "2026-03-09", "(-7day,0]", [3, 4, 5, 6, 9]),
        (None, "CN", "2026-03-08", "{0}", None),
    ],
)
def test_windows_follow_the_kept_periods(own, upstream, day, offset, needed):
    own, upstream = timetable(DAILY, calendar=own), timetable(DAILY, calendar=upstream)
    slots = needed_slots(on(own, day), own, upstream, offset and parse_offset(offset))
    assert (slots and [slot.bizdate.day for slot in slots]) == needed


@pytest.mark.parametrize("offset", [None, "(-7day,0]", "[-48hour,0]"])
@pytest.mark.parametrize("reader", [DAILY, "hourly", "monthly 1 02:00"])
@pytest.mark.parametrize("schedule", [DAILY, "hourly", "monthly last working day 02:00"])
def test_a_window_that_reaches_into_an_unknown_year_needs_what_never_runs(schedule, reader, offset):
    own, upstream = timetable(reader), timetable(schedule, calendar=ONLY_2026)
    offset = offset and parse_offset(offset)
    check_offset(own, upstream, offset)
    needed = needed_slots(next(own.after(epoch(own, "2027-01-03"))), own, upstream, offset)
    assert upstream.by_key(needed[-1].key) is None


def test_the_upstreams_start_spares_its_readers_the_years_before():
    own, upstream = timetable(DAILY), timetable(DAILY, calendar=ONLY_2026)
    assert [slot.bizdate.year for slot in needed_slots(on(own, "2026-01-02"), own, upstream, None)] == [2025]
    upstream = timetable(DAILY, calendar=ONLY_2026, start="2026-01-01")
    assert needed_slots(on(own, "2026-01-02"), own, upstream, None) == []


TABLES = [
    (DAILY, None, None),
    (DAILY, ONLY_2026, None),
    (DAILY, ONLY_2026_BY_SLOT, 0),
    ("every 12 hours", ONLY_2026, 1),
    ("every 12 hours", ONLY_2026_BY_SLOT, None),
    ("monthly 20,last workday 02:00", ONLY_2026, None),
]


@pytest.mark.parametrize("offset", [None, "(-3day,0]", "[-36hour,0)"])
@pytest.mark.parametrize(("own", "upstream"), list(product(TABLES, TABLES)))
def test_readers_are_the_exact_inverse_of_needs(own, upstream, offset):
    own, upstream = (timetable(schedule, calendar=calendar, lag=lag) for schedule, calendar, lag in (own, upstream))
    offset, since, until = offset and parse_offset(offset), epoch(own, "2026-12-17"), epoch(own, "2027-01-12")
    slots = takewhile(lambda slot: slot.at.timestamp() < until, own.after(since - 5 * 86400))
    needs = {slot.key: needed_slots(slot, own, upstream, offset) or [] for slot in slots}
    for read in takewhile(lambda slot: slot.at.timestamp() < until - 6 * 86400, upstream.after(since)):
        readers = [slot.key for slot in reader_slots(read, own, upstream, offset)]
        assert readers == [key for key, needed in needs.items() if read in needed]


@pytest.mark.parametrize(
    ("schedule", "calendar", "message"),
    [
        ("monthly last working day 02:00", None, "needs a calendar"),
        ("weekly first working day", "CN", "cannot name working days"),
        ("monthly second working day", "CN", "monthly last working day"),
        ("monthly first,last working day", "CN", 'write 1, or "first working day"'),
        ("weekly mon 02:00", ONLY_2026, 'no business date .* "for: slot"'),
        ("weekly sun 02:00", ONLY_2026_BY_SLOT, "never fires on a working day"),
    ],
)
def test_a_schedule_that_cannot_work_with_its_calendar_is_refused(schedule, calendar, message):
    with pytest.raises(InputError, match=message):
        timetable(schedule, calendar=calendar)


def test_a_schedule_that_lies_wholly_in_unknown_years_is_held_and_not_refused():
    assert timetable("0 0 2 * 3 ? 2030", calendar=ONLY_2026).unknown_from(0).year == 2030


@pytest.mark.parametrize(
    ("calendar", "message"),
    [
        ("XX", "use a country code"),
        ("Chinna", 'did you mean "CHINA"'),
        ("US-ZZ", "one of its parts: AK"),
        (["CN", "US"], "one calendar"),
        ({"weekend": "sun"}, "knows no year"),
        ({"holidays": ["2026-01-01"], "workdays": ["20260101"]}, "2026-01-01 is in both"),
        ({"name": "CN", "weekend": ["6"]}, "use names"),
        ({"name": "CN", "weekend": ["satl"]}, "use names"),
        ({"name": "CN", "for": "period"}, "bizdate"),
        ({"years": [26]}, "1900"),
    ],
)
def test_a_mistaken_calendar_is_refused_by_name(calendar, message):
    with pytest.raises(ValidationError, match=message):
        working_days(calendar)


def test_the_holidays_package_is_not_imported_until_a_country_is_named():
    modules = "dawnline.model.definitions.calendar, dawnline.model.dates.dependencies"
    code = f"import sys, {modules}; sys.exit('holidays' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
