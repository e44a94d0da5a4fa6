"""Workflows that run when datasets have been written."""

from datetime import date

import pytest

from dawnline.core.simulation.simulator import SimulatedResult
from tests.core.night import FAILS


def writer(table, more=""):
    return f"tasks: {{load: {{sql: 'INSERT INTO {table} VALUES (1)'}}{more}}}"


@pytest.fixture
def night(night):
    (night.root / "datasets").mkdir()
    for name in "ab":
        (night.root / f"datasets/{name}.yaml").write_text(f"table: {name}")
    night.apply(load_a=writer("a"), load_b=writer("b"))
    return night


def test_any_update_runs_it_for_the_date_that_was_written(night):
    night.apply(reader="on_datasets: [a, b]")
    assert night.why("reader", 5) == [("datasets", "reader", 5, None)]
    night.backfill("load_a", 4, 5)
    night.backfill("load_b", 5)
    assert (night.ran("reader"), night.states("reader")) == ([4, 5, 5], {4: "success", 5: "success"})
    assert night.instance("reader", 5).run.origin == "datasets"


def test_all_must_be_written_for_one_date_and_that_survives_a_restart(night):
    night.apply(reader="on_datasets: {datasets: [a, b], when: all}")
    night.backfill("load_a", 5)
    night.backfill("load_b", 6)
    night.why("reader", 5)
    assert (night.ran("reader"), "when b has been written" in night.explained[0][0]) == ([], True)
    night.restart()
    night.backfill("load_b", 5)
    assert (night.ran("reader"), night.stale("reader")) == ([5], [])
    night.backfill("load_a", 5)
    assert (night.ran("reader"), night.stale("reader")) == ([5], [5])
    night.backfill("load_b", 5)
    assert (night.ran("reader"), night.stale("reader")) == ([5, 5], [])


def test_a_burst_during_its_run_is_one_more_run(night):
    night.apply(reader="on_datasets: a")
    night.behaviours["t"] = SimulatedResult(seconds=1000)
    for _ in range(5):
        night.submit("load_a", 5)
        night.wait(10)
    night.restart()
    night.wait(10_000)
    assert (night.ran("load_a"), night.ran("reader"), night.state.updates) == ([5] * 5, [5, 5], {})


def test_a_failed_load_or_check_is_no_update_until_it_is_mended(night):
    check = ", sound: {after: load, check: {table: a, rows: '> 0'}}, other: {shell: x}"
    night.apply(load_a=writer("a", check), reader="on_datasets: a")
    night.behaviours |= {"load": [FAILS], "sound": [FAILS], "other": FAILS}
    night.backfill("load_a", 4, 5)
    assert night.ran("reader") == []
    night.restart()
    night.amend("resume", "load_a", 5)
    night.wait()
    night.amend("resume", "load_a", 5)  # Only the task that has nothing to do with it runs.
    night.wait()
    assert night.ran("reader") == [5]


CHECK = "check: {table: a, rows: '> 0'}"


@pytest.mark.parametrize("is_frozen", [False, True])
def test_an_earlier_update_does_not_deliver_rows_that_have_since_failed_their_check(night, is_frozen):
    wanted = "a" if is_frozen else "{datasets: [a, b], when: all}"
    night.apply(load_a=writer("a", f", sound: {{after: load, {CHECK}}}"), reader=f"on_datasets: {wanted}")
    night.behaviours["sound"] = [SimulatedResult(), FAILS]
    night.freeze("reader" if is_frozen else "")
    night.backfill("load_a", 5)
    night.backfill("load_a", 5)
    night.backfill("load_b", 5)
    night.restart()
    night.unfreeze("reader" if is_frozen else "")
    night.wait()
    assert (night.ran("reader"), night.why("reader", 5)) == ([], [("datasets", "reader", 5, None)])
    night.amend("resume", "load_a", 5)
    night.wait()
    assert (night.ran("reader"), night.state.updates) == ([5], {})


def test_rows_that_are_loaded_again_have_to_be_checked_again(night):
    night.apply(load_a=writer("a", f", sound: {{after: load, {CHECK}}}"), reader="on_datasets: a")
    night.backfill("load_a", 5)
    night.amend("rerun", "load_a", 5, tasks="load")
    night.wait()
    assert night.ran("reader") == [5]
    night.repair()
    assert night.ran("reader") == [5, 5]


@pytest.mark.parametrize(
    "workflows",
    [
        {"top": f"tasks: {{call: {{workflow: load_a}}, sound: {{after: call, {CHECK}}}}}"},
        {
            "load_a": f"tasks: {{sound: {{{CHECK}}}}}",
            "top": writer("a", ", call: {after: load, workflow: load_a}"),
        },
    ],
)
def test_a_check_holds_an_update_across_a_call(night, workflows):
    night.apply(**workflows, reader="on_datasets: a")
    night.behaviours["sound"] = [FAILS]
    night.backfill("top", 5)
    assert night.ran("reader") == []
    night.restart()
    night.amend("resume", "top", 5)
    night.wait()
    assert night.ran("reader") == [5]


def test_an_update_outlasts_a_plan_that_does_not_run_all_of_the_reader(night):
    night.apply(reader="on_datasets: a\ntasks: {x: {shell: x}, y: {shell: x}}")
    killed = night.submit("reader", 5, terms={"start_at": night.now + 10_000})
    night.submit("reader:y", 6, terms={"start_at": night.now + 10_000})
    night.backfill("load_a", 5, 6)
    assert night.ran("reader") == []
    night.steer("kill", killed)
    night.wait(20_000)
    assert [start.day for start in night.starts if start.task == "x"] == [5, 6]


def test_an_hour_runs_that_hour_and_a_day_the_month_that_holds_it(night):
    night.apply(
        load_a=f"schedule: hourly\n{writer('a')}",
        hours="on_datasets: a\nschedule: hourly\ntimer: off",
        months="on_datasets: b\nschedule: monthly 1 02:00\ntimer: off",
    )
    night.backfill("load_a", 5)
    night.backfill("load_b", date(2026, 2, 10))
    night.backfill("load_b", 5)
    assert (night.ran("hours"), night.ran("months"), night.state.updates) == ([5] * 24, [28], {})


def test_a_run_before_its_slot_is_no_update_until_the_timer_has_repeated_it(night):
    night.apply(load_a=f"schedule: daily 02:00\n{writer('a')}", reader="on_datasets: a")
    night.serve()
    night.backfill("load_a", 10)
    assert night.ran("reader") == []
    night.until("11 03:00")
    assert night.ran("reader") == [10]


def test_adopting_history_is_no_update(night):
    night.apply(reader="on_datasets: a")
    night.mark("load_a", 4, 5)
    night.wait()
    assert night.ran("reader") == []


def test_it_runs_once_in_a_backfill_that_has_it_too(night):
    night.apply(reader="on_datasets: a\ndepends_on: load_a")
    night.backfill("load_a", 4, 5, downstream=True)
    assert night.ran("reader") == [4, 5]


def test_a_slot_that_is_still_to_come_is_left_to_the_timer(night):
    night.apply(reader="on_datasets: a\nschedule: daily 18:00")
    night.serve()
    night.backfill("load_a", 8, 9)
    assert night.ran("reader") == [8]
    night.until("10 19:00")
    assert night.ran("reader") == [8, 9]
