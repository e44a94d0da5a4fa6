from datetime import date

from tests.core.night import at

DAILY = "schedule: daily 02:00\n"
ONLY_2026 = DAILY + "calendar: {years: [2026]}"


def test_fridays_instance_runs_on_saturday_and_the_weekend_has_none(night):
    night.apply(w=DAILY + "calendar: CN\nprevious: success")
    night.serve()
    night.until("17 12:00")
    assert night.ran("w") == [10, 11, 12, 13, 16]
    assert night.started("t")[-2:] == [at("14 02:00"), at("17 02:00")]


def test_a_calendar_for_slots_fires_on_working_days_only(night):
    night.apply(w=DAILY + "calendar: {name: CN, for: slot}")
    night.serve()
    night.until("16 12:00")
    assert night.ran("w") == [10, 11, 12, 15]
    assert night.started("t")[-2:] == [at("13 02:00"), at("16 02:00")]


def test_a_daily_reader_gets_through_the_weekend_on_fridays_instance(night):
    night.apply(source=DAILY + "calendar: CN", reader=DAILY + "depends_on: [source]")
    night.serve()
    night.until("17 12:00")
    assert night.ran("reader") == [10, 11, 12, 13, 14, 15, 16]
    night.amend("rerun", "source", 13)
    night.wait()
    assert night.stale("reader") == [13, 14, 15]


def test_a_month_end_job_runs_on_the_last_working_day(night):
    night.apply(w="schedule: monthly last working day 02:00\ncalendar: CN")
    night.serve()
    night.until("2026-09-01 00:00")
    days = ("03-31", "04-30", "05-29", "06-30", "07-31", "08-31")  # the last is a Monday, so its date is a Sunday
    assert night.started("t") == [at(f"2026-{day} 02:00") for day in days]


def test_a_reader_waits_until_its_upstream_knows_the_year(night):
    night.until("2026-12-31 12:00")
    night.apply(source=ONLY_2026, reader=DAILY + "depends_on: [source]")
    night.serve()
    night.until("2027-01-02 03:00")
    assert night.ran() == [("source", 31), ("reader", 31)]
    assert night.instance("reader", date(2027, 1, 1)).state == "waiting"
    night.apply(source=DAILY + "calendar: {holidays: [2027-01-01], years: [2026, 2027]}")
    night.wait()
    assert night.ran()[2:] == [("reader", 1)]


def test_a_delayed_month_reads_its_own_days_and_keeps_its_planned_day_over_a_restart(night):
    night.until("2026-01-31 12:00")
    monthly = "schedule: monthly 1 03:00\ncalendar: {name: US, on_day_off: next}\ndepends_on: source\n"
    night.apply(
        source=DAILY + "start: 2026-01-31",
        w=monthly + "tasks: {m: {shell: x, precondition: {day: 1, for: slot}}}",
    )
    night.serve()
    night.until("2026-04-02 00:00")
    assert night.started("m") == [at(f"2026-{day} 03:00") for day in ("02-02", "03-02", "04-01")]
    assert night.ran("w") == [31, 28, 31]
    assert night.instance("w", date(2026, 1, 31)).slot.planned.date() == date(2026, 2, 1)
