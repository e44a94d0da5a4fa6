from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from dawnline.errors import InputError
from dawnline.model.dates.schedules.syntax import parse_schedule
from dawnline.model.dates.schedules.timetable import Timetable
from dawnline.model.dates.slots import parse_deadline

ZONE = ZoneInfo("America/New_York")


def slots(schedule, after):
    return Timetable(parse_schedule(schedule, ZONE), ZONE).after(datetime.fromisoformat(after).timestamp())


@pytest.mark.parametrize(
    ("schedule", "deadline", "expected"),
    [
        ("daily 01:00", "07:00", "03-08 07:00"),
        ("daily 01:00", "7：00", "03-08 07:00"),
        ("daily 01:00", "02:30", "03-08 03:00"),
        ("daily 01:00", "01:00", "03-09 01:00"),
        ("daily 22:00", "07:00", "03-08 07:00"),
        ("daily 01:00", "90m", "03-08 03:30"),
        ("daily 01:00", "+2d", "03-10 02:00"),
    ],
)
def test_a_deadline_follows_its_slot(schedule, deadline, expected):
    time = parse_deadline(deadline).of(next(slots(schedule, "2026-03-07T12:00-05:00")), ZONE)
    assert f"{datetime.fromtimestamp(time, ZONE):%m-%d %H:%M}" == expected


@pytest.mark.parametrize("text", ["07:00", "01:30", "02:30", "45m"])
@pytest.mark.parametrize("after", ["2026-03-07T00:00Z", "2026-10-31T00:00Z"])
def test_slots_are_divided_by_whether_their_deadline_has_passed(text, after):
    deadline, some = parse_deadline(text), list(islice(slots("every 30 minutes", after), 150))
    for time in (each.at.timestamp() + more for each in some[::7] for more in (0, 60)):
        last = deadline.last_slot_by(time, ZONE)
        assert [each.at.timestamp() <= last for each in some] == [deadline.of(each, ZONE) <= time for each in some]


@pytest.mark.parametrize("text", ["7", "25:00", "07:60", "soon", "0", ""])
def test_what_is_no_deadline_is_refused(text):
    with pytest.raises(InputError, match="is not a deadline; write a time of day"):
        parse_deadline(text)
