from unittest.mock import patch

import pytest

from dawnline.core import scheduler
from dawnline.core.rules.tasks import staleness
from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.core.state.operations import Operation
from dawnline.store.queries import reads
from tests.core.night import FAILS, at

READER = "schedule: daily 03:00\ndepends_on: up"


def read_days(night, name, number):
    rows = reads.inputs(night.connection, night.instance(name, number).id)
    return sorted(night.version(row.name).timetable.by_key(row.upstream_period).bizdate.day for row in rows)


def test_a_reader_waits_for_the_same_business_date_even_if_planned_first(night):
    night.apply(up="schedule: daily 05:00", down=READER)
    night.serve()
    night.until("11 04:00")
    assert night.why("down", 10) == [("not_due", "up", 10, None)]
    night.restart()
    night.until("11 06:00")
    assert [(start.workflow, start.time) for start in night.starts] == [
        ("up", at("11 05:00")),
        ("down", at("11 05:00:01")),
    ]
    assert read_days(night, "down", 10) == [10]


def test_a_daily_reader_needs_all_24_hours(make_night):
    night = make_night(now="10 00:30")
    night.apply(up="schedule: 5 * * * *", down="schedule: daily 00:00\ndepends_on: up")
    night.serve()
    night.until("11 02:00")
    assert night.started("t")[night.ran().index(("down", 10))] == at("11 00:05:01")
    assert read_days(night, "down", 10) == [10] * 24


def test_a_window_reads_each_of_its_days_and_none_before_the_start(night):
    night.apply(up="start: 2026-03-01", down='depends_on: {workflow: up, offset: "(-7day,0]"}')
    night.backfill("up", 1, 9, downstream=True)
    assert read_days(night, "down", 3) == [1, 2, 3]
    assert read_days(night, "down", 9) == [3, 4, 5, 6, 7, 8, 9]


def test_old_success_does_not_hide_newer_failure(night):
    night.apply(up="schedule: daily 02:00", down=READER)
    night.serve()
    night.until("11 02:30")
    night.behaviours["up.t"] = [FAILS]
    night.backfill("up", 10)
    assert (night.states("down"), night.ran("down")) == ({10: "waiting"}, [])
    night.backfill("up", 10)
    assert night.states("down") == {10: "success"}


@pytest.mark.parametrize("reader", [READER, "schedule: daily 03:00\ntasks: {t: {shell: x, depends_on: up}}"])
def test_a_rerun_that_begins_while_the_reader_is_queued_holds_it_back(night, reader):
    night.apply(
        "connections: {warehouse: {limit: 1}}",
        up="schedule: daily 02:00",
        down=reader + "\ndefaults: {connection: warehouse}",
        hog="schedule: daily 02:59\ntasks: {hog: {sql: select 1}}",
    )
    night.behaviours = {"hog": SimulatedResult(120), "up.t": [SimulatedResult(), SimulatedResult(600)]}
    night.serve()
    night.until("11 03:00:10")
    assert night.tasks("down", 10) == {"t": "queued"}
    night.backfill("up", 10)
    assert night.starts[-1] == ("down", 10, "t", at("11 03:10:10"))


def test_a_late_run_satisfies_the_reader_of_its_own_date_only(make_night):
    night = make_night(now="5 12:00")
    night.apply(up="", down=READER)
    night.serve()
    night.until("10 12:00")
    night.backfill("up", 5, kind="run")
    assert night.ran("down") == [5]


@pytest.mark.parametrize(
    ("when", "end", "runs"), [("success", "fail", 0), ("finished", "fail", 1), ("finished", "kill", 1)]
)
def test_when(night, when, end, runs):
    night.apply(up="schedule: daily 02:00", down=f"schedule: daily 02:00\ndepends_on: {{workflow: up, when: {when}}}")
    night.behaviours["up.t"] = SimulatedResult(60, "error")
    night.serve()
    night.until("11 02:00:30")
    if end == "kill":
        night.kill("up", 10)
    night.wait()
    assert len(night.ran("down")) == runs


def test_a_dependency_on_one_task_does_not_wait_for_the_rest(night):
    night.apply(
        up="schedule: daily 02:00\ntasks: {a: {shell: x}, b: {shell: x}}",
        down="schedule: daily 02:00\ntasks: {free: {shell: x}, t: {shell: x, depends_on: {workflow: up, task: a}}}",
    )
    night.behaviours = {"a": SimulatedResult(10), "b": SimulatedResult(100, "error")}
    night.serve()
    night.until("11 03:00")
    assert (night.started("free"), night.started("t")) == ([at("11 02:00")], [at("11 02:00:10")])


def test_an_offset_that_selects_nothing_ends_the_instance(night):
    night.apply(up="schedule: weekly mon 02:00", down='depends_on: {workflow: up, offset: "(-1day,0]"}')
    night.backfill("up down", 7, 8)
    assert night.states("down") == {7: "not_triggered", 8: "success"}
    assert not night.state.active


def test_an_instance_whose_offset_selects_nothing_can_be_marked_as_a_success(night):
    night.apply(up="schedule: weekly mon 02:00", down='depends_on: {workflow: up, offset: "(-1day,0]"}')
    night.backfill("down", 7, 7)
    night.mark("down", 6, 7)
    assert night.states("down") == {6: "success", 7: "success"}
    assert not night.state.active


@pytest.mark.parametrize(("limit", "deadline"), [("", "12 05:00"), ("wait_limit: 1h", "11 06:00")])
def test_the_wait_limit_counts_from_the_last_needed_slot(night, limit, deadline):
    night.apply(up="schedule: daily 05:00", down=f"{READER}\n{limit}")
    night.behaviours["up.t"] = FAILS
    night.serve()
    night.wait(at(deadline) - night.now - 1)
    assert night.states("down")[10] == "waiting"
    night.wait(1)
    assert night.states("down")[10] == "not_triggered"


def test_mending_the_root_cause_mends_the_night(night):
    night.apply(up="schedule: daily 02:00", down=READER, last="schedule: daily 04:00\ndepends_on: down")
    night.behaviours["up.t.10"] = [FAILS]
    night.serve()
    night.until("12 12:00")
    night.restart()
    assert night.states("last") == {10: "not_triggered", 11: "success"}
    night.backfill("up", 10)
    assert night.states("last") == {10: "success", 11: "success"}


def test_an_instance_that_wakes_late_follows_missed(night):
    night.apply(up="schedule: daily 02:00", down=READER + "\nmissed: latest")
    night.behaviours["up.t.10"] = [FAILS]
    night.serve()
    night.until("12 12:00")
    night.backfill("up", 10)
    assert night.states("down") == {10: "cancelled", 11: "success"}


def test_an_instance_that_is_not_triggered_gives_up_its_turn(night):
    night.apply(
        up="schedule: daily 02:00",
        down="schedule: daily 03:00\ntasks: {free: {shell: x}, t: {shell: x, depends_on: up}}",
    )
    night.behaviours["up.t.10"] = [FAILS]
    night.serve()
    night.until("12 12:00")
    assert night.states("down") == {10: "not_triggered", 11: "success"}
    night.backfill("up", 10)
    assert (night.states("down")[10], len(night.started("free"))) == ("success", 2)


@pytest.mark.parametrize(("previous", "ran"), [("success", [10, 11]), ("finished", [10, 11, 12])])
def test_previous(night, previous, ran):
    night.apply(w=f"schedule: daily 02:00\nprevious: {previous}")
    night.behaviours["w.t.11"] = FAILS
    night.serve()
    night.until("13 12:00")
    assert night.ran("w") == ran


def test_previous_passes_over_slots_that_were_cancelled_as_missed(night):
    night.apply(w="schedule: daily 02:00\nprevious: success\nmissed: latest")
    night.serve()
    night.until("11 12:00")
    night.restart("14 12:00")
    night.wait()
    assert night.states("w") == {10: "success", 11: "cancelled", 12: "cancelled", 13: "success"}


def test_a_rerun_makes_stale_what_read_it_through_windows_and_chains(night):
    night.apply(
        up="start: 2026-03-01",
        window='depends_on: {workflow: up, offset: "(-3day,0]"}',
        chain="depends_on: window\nprevious: success",
        ordered="depends_on: up\nprevious: finished",
    )
    night.backfill("up", 1, 9, downstream=True)
    assert [night.stale(name) for name in ("up", "window", "chain", "ordered")] == [[]] * 4
    night.backfill("up", 4)
    assert [night.stale(name) for name in ("up", "window", "chain", "ordered")] == [
        [],
        [4, 5, 6],
        [4, 5, 6, 7, 8, 9],
        [4],
    ]
    night.backfill("chain", 9)
    assert 9 in night.stale("chain")
    night.backfill("up", 4, downstream=True)
    assert [night.stale(name) for name in ("up", "window", "chain", "ordered")] == [[]] * 4


def test_a_rerun_that_fails_makes_nothing_stale(night):
    night.apply(up="", down="depends_on: up")
    night.backfill("up", 5, downstream=True)
    night.behaviours["t"] = FAILS
    night.backfill("up", 5)
    assert night.stale("down") == []


@pytest.mark.parametrize("rerun_takes", [1, 500])
def test_a_reader_ends_stale_if_its_source_is_rerun_under_it(night, rerun_takes):
    night.apply(up="", down="depends_on: up")
    night.behaviours = {"down.t": SimulatedResult(100), "up.t": [SimulatedResult(), SimulatedResult(rerun_takes)]}
    night.submit("up", 5, downstream=True)
    night.wait(10)
    night.restart()
    night.backfill("up", 5)
    assert (night.states("down"), night.stale("down")) == ({5: "success"}, [5])


def test_rerunning_one_task_makes_stale_only_what_read_that_task(night):
    night.apply(
        up="""
        tasks:
          a: {shell: x}
          b: {shell: x}
          off: {shell: x, disabled: true, after: b}
          c: {shell: x, after: off}
        """,
        of_a="depends_on: {workflow: up, task: a}",
        of_c="depends_on: {workflow: up, task: c}",
    )
    night.backfill("up", 5, downstream=True)
    night.amend("rerun", "up", 5, tasks="b")
    night.wait()
    assert [name for name, task in night.instance("up", 5).tasks.items() if task.stale] == ["off", "c"]
    assert (night.stale("of_a"), night.stale("of_c")) == ([], [5])


def test_going_ahead_without_an_upstream_is_stale_once_that_has_run(night):
    night.apply(up="", down="depends_on: up")
    night.backfill("down", 5, ignore=True)
    assert (night.states("down"), night.stale("down")) == ({5: "success"}, [])
    night.backfill("up", 5)
    assert night.stale("down") == [5]


def test_a_long_sweep_goes_on_after_a_restart(night, monkeypatch):
    night.apply(w="previous: success")
    night.backfill("w", 1, 9)
    monkeypatch.setattr("dawnline.core.rules.tasks.staleness.SWEEPS_PER_BATCH", 1)
    night.submit("w", 1)
    night.simulation.now += 1
    night.do(lambda _: None)
    assert night.stale("w") == [2]
    night.restart()
    night.wait()
    assert night.stale("w") == [2, 3, 4, 5, 6, 7, 8, 9]
    assert night.simulation.core.state.history.snapshot().sweeps == []


def test_going_ahead_without_a_task_is_stale_as_soon_as_that_succeeds(night):
    night.apply(up="tasks: {a: {shell: x}, slow: {shell: x}}", down="depends_on: {workflow: up, task: a}")
    night.backfill("down", 5, ignore=True)
    night.behaviours["slow"] = SimulatedResult(seconds=9000)
    night.backfill("up", 5)
    assert (night.states("up"), night.stale("down")) == ({5: "running"}, [5])


def test_a_stored_sweep_that_is_done_twice_in_a_batch_is_not_left_behind(night):
    night.apply(w="")
    key = night.key("w", 5)
    with patch.object(staleness, "SWEEPS_PER_BATCH", 0):
        night.do(lambda core: staleness.schedule_sweep(core.state, key))

    def sweep_and_schedule_again(core):
        staleness.sweep(core.state)
        staleness.schedule_sweep(core.state, key)

    night.do(sweep_and_schedule_again)
    assert night.history.snapshot().sweeps == []


def test_waking_late_for_the_need_of_a_task_is_a_missed_slot_too(night):
    late = "schedule: daily 03:00\nmissed: none\nwait_limit: 1h\ntasks: {t: {shell: x, depends_on: up}}"
    night.apply(up="", down=late)
    night.serve()
    night.until("11 12:00")
    assert night.states("down") == {10: "not_triggered"}
    night.backfill("up", 10)
    assert (night.states("down"), night.ran("down")) == ({10: "cancelled"}, [])


def test_a_restart_does_not_block_half_of_an_instance_that_is_queued(night):
    tasks = "tasks: {a: {shell: x}, b: {shell: x, after: a}}"
    night.apply(up="", down="depends_on: up\n" + tasks)
    night.backfill("up", 5)
    with patch.object(scheduler, "STARTS_PER_BATCH", 1):
        plan = night.plan("down", 5)
        night.do(lambda core: core.submit(Operation("run", "run", "test", "once"), plan.steps))
        night.do(lambda _: None)
    assert night.tasks("down", 5) == {"a": "queued", "b": "waiting"}
    with patch.object(scheduler, "STARTS_PER_BATCH", 0):
        night.delete("up", 5)
        night.restart()
        night.do(lambda _: None)
    assert night.tasks("down", 5) == {"a": "blocked", "b": "blocked"}


def test_running_a_missed_slot_wakes_the_one_that_had_passed_over_it(night):
    night.apply(w="schedule: daily 02:00\nprevious: success\nmissed: latest")
    night.serve()
    night.behaviours["w.t.10"] = FAILS
    night.until("11 12:00")
    night.restart(until="13 02:30")
    assert night.states("w") == {10: "failed", 11: "cancelled", 12: "waiting"}
    night.backfill("w", 11, ignore=True)
    assert night.states("w") == {10: "failed", 11: "success", 12: "success"}


def test_deleting_the_earliest_instance_wakes_the_one_that_becomes_the_earliest(night):
    night.apply(w="schedule: daily 02:00\nprevious: success")
    night.backfill("w", 5)
    night.serve()
    night.until("11 12:00")
    assert night.states("w") == {5: "success", 10: "waiting"}
    night.delete("w", 5)
    night.wait()
    assert night.states("w") == {10: "success"}


def test_a_task_that_was_never_asked_for_has_not_finished(night):
    reader = "schedule: daily 03:00\ndepends_on: {workflow: up, task: b, when: finished}"
    night.apply(up="tasks: {a: {shell: x}, b: {shell: x}}", down=reader)
    night.serve()
    night.until("11 01:00")
    night.backfill("up:a", 10)
    night.until("11 12:00")
    assert night.states("down") == {10: "waiting"}
    night.backfill("up:b", 10)
    assert night.states("down") == {10: "success"}
