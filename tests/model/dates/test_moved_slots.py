"""`on_day_off`: where a slot on a day off moves to, and which period it then covers."""

from datetime import date, timedelta
from itertools import pairwise

import pytest

from dawnline.errors import InputError
from dawnline.model.dates.dependencies import needed_slots, reader_slots
from dawnline.model.dates.macros.expansion import expand_value
from tests.model.dates.timetables import NEW_YORK, exact, slots_after, timetable, working_days


def table(schedule, choice, country="US", **keys):
    return timetable(schedule, NEW_YORK, calendar={"name": country, "on_day_off": choice}, **keys)


def shapes(slots):
    return [" ".join(f"{day:%m-%d}" for day in (slot.at, slot.start, slot.bizdate)) for slot in slots]


@pytest.mark.parametrize(
    ("schedule", "choice", "fires_from_to"),
    [
        ("monthly 1 02:00", "next", ["02-02 01-01 01-31", "03-02 02-01 02-28", "04-01 03-01 03-31"]),
        ("0 2 1 * *", "previous", ["01-30 12-31 01-29", "02-27 01-30 02-26", "04-01 02-27 03-31"]),
        ("monthly 1 02:00", "skip", ["04-01 01-01 03-31", "05-01 04-01 04-30", "07-01 05-01 06-30"]),
        ("monthly last 02:00", "next", ["02-02 12-31 01-30", "03-02 01-31 02-27", "03-31 02-28 03-30"]),
        ("weekly mon 02:00", "next", ["01-20 01-12 01-18", "01-26 01-19 01-25", "02-02 01-26 02-01"]),
        ("weekly sat,sun 02:00", "next", ["01-20 01-11 01-17", "01-26 01-18 01-24", "02-02 01-25 01-31"]),
        ("monthly 15,last workday", "previous", ["01-30 01-15 01-29", "02-13 01-30 02-12", "02-27 02-13 02-26"]),
        ("monthly 15,last workday", "skip", ["01-30 01-15 01-29", "02-27 01-30 02-26", "03-31 02-27 03-30"]),
        ("daily 02:00", "next", ["01-17 01-16 01-16", "01-21 01-17 01-20", "01-22 01-21 01-21"]),
    ],
)
def test_a_slot_of_a_day_off_moves_or_is_skipped(schedule, choice, fires_from_to):
    assert shapes(slots_after(table(schedule, choice), "2026-01-16 12:00", 3)) == fires_from_to


def test_a_delayed_slot_has_the_values_of_its_planned_day():
    text = "$[yyyyMMdd-1] $[yyyy-MM] ${bdp.system.bizdate} ${flow_batch_date} $bizdate ${data_end}"
    day = date(2026, 1, 30)
    (moved,), (plain,) = table("monthly last", "next").on_date(day), timetable("monthly last", NEW_YORK).on_date(day)
    assert moved.at.date() == date(2026, 2, 2)
    assert expand_value(text, moved, now=0) == expand_value(text, plain, now=0)


@pytest.mark.parametrize("choice", ["next", "previous"])
@pytest.mark.parametrize("lag", [None, 0, 3])
@pytest.mark.parametrize(
    "schedule", ["monthly 1,last 02:00", "weekly mon,sat 02:30", "weekly sun 02:00,14:00", "yearly 01-01"]
)
def test_moved_periods_join_up_and_every_lookup_agrees(schedule, lag, choice):
    moved, daily = table(schedule, choice, "CN", lag=lag), timetable("daily", NEW_YORK)
    slots = list(moved.between(date(2022, 12, 1), date(2024, 3, 31)))
    worked = {day for year in (2022, 2023, 2024) for day in working_days("CN").worked_in(year)}
    assert len(slots) > 1
    for earlier, later in pairwise(slots):
        assert later.at.date() in worked
        assert later.start == earlier.end
        assert later.end <= later.at + timedelta(days=lag == 0)
        assert exact(moved.by_key(later.key)) == exact(moved.at(later.at)) == exact(later)
        assert exact(next(moved.following(earlier.key))) == exact(later)
        assert (
            exact(next(moved.preceding(later.key))) == exact(moved.latest(later.at.timestamp() - 1)) == exact(earlier)
        )
        for needed in needed_slots(later, moved, daily, None):
            assert later in reader_slots(needed, moved, daily, None)


@pytest.mark.parametrize("choice", ["next", "previous"])
def test_no_slot_moves_into_a_year_that_is_not_known(choice):
    calendar = {"holidays": ["2026-01-01", "2026-12-31"], "on_day_off": choice}
    moved = timetable("monthly 1,last", calendar=calendar)
    slots = slots_after(moved, "2020-01-01 00:00", 50)
    assert {slot.at.year for slot in slots} == {2026}
    assert moved.unknown_from(slots[-1].at.timestamp() + 1).year == 2027


def test_a_fixed_interval_cannot_move():
    with pytest.raises(InputError, match="on_day_off: skip"):
        table("7d from 2026-01-01", "next")
