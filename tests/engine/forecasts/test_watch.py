import pytest

from dawnline.engine.forecasts.deadline_monitor import DeadlineMonitor
from dawnline.messages import localize
from dawnline.store.schema.stored_messages import decode_message
from tests.core.night import FAILS, at
from tests.engine.forecasts.harness import DAILY, forecaster, minutes


@pytest.fixture
def look(night):
    """One round of a watch that has just begun, as after a restart."""

    def look():
        watch, events = DeadlineMonitor(forecaster(night)), []
        watch.follow(night.state.catalog)
        watch.missed(night.connection, night.now, events.extend)
        if dues := watch.to_forecast(night.connection, night.now):
            events += watch.late(night.connection, dues, watch.forecast(dues), night.state.catalog)
        night.do(lambda core: core.state.changes.events.extend(events))
        return [(each.kind, each.detail) for each in events]

    return look


@pytest.fixture
def mart(night):
    night.apply(source=DAILY, mart=DAILY + "depends_on: source\ndeadline: '04:00'")
    night.behaviours |= {"source.t": minutes(30), "mart.t": minutes(60)}
    night.serve()
    night.until("13 01:00")


def test_a_deadline_is_told_when_it_is_expected_to_be_missed_and_when_it_has_been(night, mart, look):
    night.behaviours["source.t.12"] = minutes(100)
    for time in ("13 01:00", "13 02:45"):
        night.until(time)
        assert look() == []
    night.until("13 03:00")
    path = ["source for 2026-03-12: t 02:00-03:15", "mart for 2026-03-12: t 03:15-04:15"]
    ((kind, detail),) = look()
    chinese = [localize(decode_message("", code), "zh") for code in detail.pop("path_codes")]
    assert (kind, detail) == ("late", {"deadline": at("13 04:00"), "expected": at("13 04:15"), "path": path})
    assert chinese[0].endswith(": t 02:00-03:15")
    assert " for " not in chinese[0]
    assert look() == []
    night.until("13 04:00")
    assert look() == [("deadline", {"deadline": at("13 04:00")})]
    assert look() == []


def test_what_is_stuck_is_late_at_once(night, mart, look):
    night.behaviours["source.t.12"] = FAILS
    night.until("13 02:01")
    ((kind, detail),) = look()
    assert (kind, detail["expected"]) == ("late", None)
    assert "source for 2026-03-12" in detail["path"][0]


def test_a_deadline_that_passed_while_nobody_watched_is_told_even_after_a_success(night, mart, look):
    night.restart(until="13 05:00")
    night.until("13 08:00")
    assert look() == [("deadline", {"deadline": at("13 04:00")})]


def test_a_deadline_that_was_met_stays_met_through_a_rerun(night, mart, look):
    night.until("13 03:45")
    night.amend("rerun", "mart", 12)
    assert look() == []
    night.until("13 04:10")
    assert look() == []


def test_what_was_cancelled_or_is_offline_is_not_told(night, mart, look):
    night.kill("mart", 12)
    night.until("13 05:00")
    assert look() == []
    night.offline("mart")
    night.until("14 05:00")
    assert look() == []


def test_a_new_deadline_counts_only_from_now(night, look):
    night.apply(fired=DAILY + "deadline: '04:00'", asked="deadline: '13:00'")
    night.serve()
    night.until("10 14:00")
    assert look() == []
    night.until("11 14:00")
    assert look() == [("deadline", {"deadline": at("11 13:00")})]


def test_the_latest_of_a_days_many_deadlines_are_told_after_a_restart(night, look):
    night.apply(often="schedule: every 10 minutes\ndeadline: 5m")
    night.serve()
    night.until("11 11:57")
    night.restart(until="11 12:17")
    missed = [detail["deadline"] for kind, detail in look() if kind == "deadline"]
    assert missed == [at("11 12:05"), at("11 12:15")]


def test_the_latest_of_many_slots_with_one_deadline_is_forecast(night, look):
    night.apply(often="schedule: every 10 minutes\ndeadline: '11:00'")
    night.serve()
    night.until("11 10:45")
    night.behaviours["often.t"] = FAILS
    night.until("11 10:52")
    assert [kind for kind, _ in look()] == ["late"]


def test_a_deadline_past_the_end_of_the_forecast_is_not_taken_for_late(night, look):
    night.apply(long="schedule: weekly mon 02:00\ndeadline: 3d")
    night.behaviours["long.t"] = minutes(30 * 60)
    night.serve()
    night.until("23 02:30")
    assert look() == []
    night.until("24 02:30")
    assert look() == []
