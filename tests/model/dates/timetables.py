"""Timetables and slots from text, for the tests of this folder."""

from itertools import islice
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter

from dawnline.model.dates.parsing import parse_date, parse_duration, parse_time
from dawnline.model.dates.schedules.syntax import parse_interval, parse_schedule, with_moves
from dawnline.model.dates.schedules.timetable import Timetable
from dawnline.model.definitions.calendar import WrittenCalendar

SHANGHAI = "Asia/Shanghai"
NEW_YORK = "America/New_York"

CLOCK_CHANGES = [
    (SHANGHAI, "2026-03-01"),  # none, but a short month ends
    (NEW_YORK, "2026-03-08"),
    (NEW_YORK, "2026-11-01"),
    ("Australia/Lord_Howe", "2026-04-05"),  # by half an hour
    ("Australia/Lord_Howe", "2026-10-04"),
    ("America/Santiago", "2026-09-06"),  # midnight is skipped
    ("America/Santiago", "2026-04-05"),  # the day's last hour repeats
    ("America/Havana", "2026-11-01"),  # midnight repeats
    ("America/Nuuk", "2026-03-29"),  # the day's last hour is skipped
    ("Antarctica/Troll", "2026-10-25"),  # by two hours
    ("Pacific/Chatham", "2026-09-27"),  # at 02:45
    ("America/St_Johns", "2010-11-07"),  # from 00:01 back into the day before
    ("Pacific/Apia", "2011-12-30"),  # a whole day is skipped
]


_CALENDAR = TypeAdapter(WrittenCalendar)


def working_days(written):
    return _CALENDAR.validate_python(written).working_days()


def timetable(schedule, zone=SHANGHAI, *, lag=None, start=None, end=None, calendar=None):
    """A fixed interval is written `90m from 2026-01-01`, and a calendar as in a workflow's file."""
    zone, start, end = ZoneInfo(zone), start and parse_date(start), end and parse_date(end)
    calendar = calendar and working_days(calendar)
    step, is_interval, anchor = schedule.partition(" from ")
    if is_interval:
        parsed = parse_interval(parse_duration(step), anchor, zone)
    else:
        parsed = parse_schedule(schedule, zone, start=start, lag=lag, calendar=calendar)
    return Timetable(with_moves(parsed, calendar), zone, lag, start, end, calendar)


def slot_at(table, time):
    return table.at(parse_time(time, table.zone))


def slots_after(table, time, count):
    return list(islice(table.after(parse_time(time, table.zone).timestamp()), count))


def exact(slot):
    """A slot in a form that tells the two passes of a repeated hour apart, which datetimes do not."""
    return slot and (slot.key, slot.at.isoformat(), slot.start.isoformat(), slot.end.isoformat(), slot.bizdate)
