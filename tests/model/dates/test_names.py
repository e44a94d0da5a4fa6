import pytest

from dawnline.model.dates.macros.builtin_names import SYSTEM_NAMES, is_day_before, system_values
from tests.model.dates.timetables import slot_at, timetable


def test_every_system_name_has_its_value():
    slot = slot_at(timetable("daily 02:30"), "2025-11-15 02:30")
    values = system_values(slot, slot.at.timestamp() + 61.5)
    assert values.keys() == SYSTEM_NAMES
    assert values == {
        "bizdate": "20251114",
        "bizdate_iso": "2025-11-14",
        "bizmonth": "202510",
        "cyctime": "20251115023000",
        "gmtdate": "20251115",
        "data_start": "2025-11-14 00:00:00",
        "data_end": "2025-11-15 00:00:00",
        "slot": "2025-11-15T02:30:00+08:00",
        "flow_batch_date": "2025-11-15 02:30:00",
        "bdp.system.bizdate": "20251114",
        "system.biz.date": "20251114",
        "bdp.system.bizdate2": "2025-11-14",
        "bdp.system.cyctime": "20251115023000",
        "system.datetime": "20251115023000",
        "system.biz.curdate": "20251115",
        "bdp.system.currmonth": "202511",
        "bdp.system.premonth": "202510",
        "bdp.system.runtime": "20251115023101",
    }


@pytest.mark.parametrize(("day", "month"), [("2026-01-01", "202512"), ("2026-03-31", "202602")])
def test_the_month_before_is_counted_from_the_slot(day, month):
    assert system_values(slot_at(timetable("daily"), day), 0)["bdp.system.premonth"] == month


def test_the_same_instant_reads_differently_in_each_zone():
    slots = [slot_at(timetable("hourly", zone), "2026-03-05 06:00Z") for zone in ("UTC", "Asia/Shanghai")]
    assert [system_values(slot, 0)["data_end"] for slot in slots] == ["2026-03-05 06:00:00", "2026-03-05 14:00:00"]


@pytest.mark.parametrize(
    ("schedule", "lag", "expected"),
    [
        ("daily", None, True),
        ("monthly 1", 1, True),
        ("daily", 0, False),
        ("daily", 2, False),
        ("hourly", None, False),
        ("hourly", 1, True),
    ],
)
def test_the_business_date_is_the_day_before_only_with_a_lag_of_one(schedule, lag, expected):
    assert is_day_before(timetable(schedule, lag=lag)) is expected
