from datetime import date

import pytest

from dawnline.core.explain.root_causes import why_operation
from dawnline.core.planning.request_kinds import BackfillSelector, select_backfill
from dawnline.core.planning.selection import PlanLimits, Selection
from dawnline.core.rules.operations import admission
from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.errors import InputError
from dawnline.store.queries import reads
from tests.core.night import FAILS, at

WEEK = 'depends_on: {workflow: up, offset: "(-7day,0]"}'


def test_a_plan_puts_upstream_first_and_then_the_oldest(night):
    night.apply(down="schedule: daily 01:00\ndepends_on: up", up="schedule: daily 02:00", other="")
    assert night.planned("up", 5, 6) == [("up", 5), ("up", 6)]
    assert night.planned("up", 5, 6, downstream=True) == [("up", 5), ("down", 5), ("up", 6), ("down", 6)]
    assert night.rows("up") == []


def test_downstream_takes_later_readers_only_if_they_would_go_stale(night):
    night.apply(up="start: 2026-03-01", down=WEEK)
    assert night.planned("up", 1, 2, downstream=True) == [("up", 1), ("down", 1), ("up", 2), ("down", 2)]
    night.backfill("up", 1, 4, downstream=True)
    assert night.planned("up", 2, downstream=True) == [("up", 2), ("down", 2), ("down", 3), ("down", 4)]
    assert night.planned("up", 2, downstream=True, range_only=True) == [("up", 2), ("down", 2)]


def test_downstream_takes_a_reader_outside_the_range_only_once_it_is_due(night):
    night.apply(up="", down='depends_on: {workflow: up, offset: "{-1day}"}')
    assert night.planned("up", 8, downstream=True) == [("up", 8), ("down", 9)]
    assert night.planned("up", 9, downstream=True) == [("up", 9)]


def test_a_missing_or_failed_upstream_refuses_the_plan_by_name(night):
    night.apply(up="", down="depends_on: up")
    night.behaviours["up.t.6"] = [FAILS]
    night.backfill("up", 5, 6)
    with pytest.raises(InputError) as refusal:
        night.plan("down", 5, 7)
    assert str(refusal.value).splitlines()[:-1] == [
        "down for 2026-03-06 needs up for 2026-03-06, whose state is failed",
        "down for 2026-03-07 needs up for 2026-03-07, which never ran",
    ]
    assert night.planned("down", 5, 7, upstream=True) == [("down", 5), ("up", 6), ("down", 6), ("up", 7), ("down", 7)]
    assert night.planned("down", 7, ignore=True) == [("down", 7)]


def test_a_run_before_its_slot_counts_only_for_its_own_request(night):
    night.apply(up="", down="depends_on: up")
    night.backfill("up", 20, downstream=True)
    assert night.states("down") == {20: "success"}
    with pytest.raises(InputError, match="before its slot was due"):
        night.plan("down", 20)


def test_a_gap_in_a_chain_is_missing(night):
    night.apply(w="previous: success")
    night.backfill("w", 2, 3)
    with pytest.raises(InputError, match="w for 2026-03-05, which never ran"):
        night.plan("w", 6)
    assert night.planned("w", 6, upstream=True) == [("w", 4), ("w", 5), ("w", 6)]


def test_an_active_upstream_outside_the_plan_is_waited_for(night):
    night.apply(up="", down="depends_on: up")
    night.behaviours = {"up.t.5": SimulatedResult(100), "up.t.6": SimulatedResult(100, "error")}
    night.submit("up", 5, 6, parallel=2)
    operation = night.backfill("down", 5, 6)
    assert night.items(operation) == {("down", 5): "success", ("down", 6): "not_run"}
    assert reads.items(night.connection, operation, ["not_run"], None, None)[0].note == (
        "it needs up for 2026-03-06, whose state is failed"
    )


def test_what_follows_a_failure_is_left_as_it_was(night):
    night.apply(a="", b="depends_on: a", c="depends_on: b", report="depends_on: {workflow: a, when: finished}")
    night.backfill("a", 5, 6, downstream=True)
    night.behaviours["a.t.5"] = FAILS
    operation = night.backfill("a", 5, 6, downstream=True)
    assert [night.items(operation)[name, 5] for name in ("a", "b", "c", "report")] == [
        "failed",
        "not_run",
        "not_run",
        "success",
    ]
    assert [(row.state, row.run) for row in night.rows("c")] == [("success", 1), ("success", 2)]
    assert reads.operation(night.connection, operation).ended is not None


def test_a_reader_of_one_task_runs_though_another_task_failed(night):
    night.apply(up="tasks: {a: {shell: x}, b: {shell: x}}", down="depends_on: {workflow: up, task: a}")
    night.behaviours["b"] = FAILS
    assert night.items(night.backfill("up", 5, downstream=True)) == {("up", 5): "failed", ("down", 5): "success"}


def test_ignoring_dependencies_keeps_the_order_within_the_plan(night):
    night.apply(outside="", a="depends_on: outside", b="depends_on: a")
    night.behaviours["a.t.6"] = FAILS
    night.backfill("a b", 5, 6, ignore=True, parallel=9)
    assert night.ran() == [("a", 5), ("a", 6), ("b", 5)]


def test_an_unselected_workflow_passes_the_order_through_and_does_not_run(night):
    night.apply(a="", b="depends_on: a", c="depends_on: b")
    night.backfill("a b", 5, 6)
    night.behaviours = {"a.t.5": SimulatedResult(100), "a.t.6": FAILS}
    begin = night.now
    operation = night.backfill("c a", 5, 6, parallel=9)
    assert night.starts[-1] == ("c", 5, "t", begin + 100)
    assert night.items(operation) == {("a", 5): "success", ("c", 5): "success", ("a", 6): "failed", ("c", 6): "not_run"}
    assert (night.ran("b"), night.stale("c")) == ([5, 6], [5])


@pytest.mark.parametrize("middle", ["never ran", "failed"])
def test_passing_over_an_instance_that_has_not_succeeded_is_refused(night, middle):
    night.apply(a="", b="depends_on: a", c="depends_on: b")
    if middle == "failed":
        night.behaviours = {"b.t": FAILS}
        night.backfill("a b", 5)
    with pytest.raises(InputError, match=f"c for 2026-03-05 needs b for 2026-03-05, .*{middle}"):
        night.plan("a", 5, downstream=True, exclude="b")
    night.backfill("a", 5, downstream=True, exclude="b", ignore=True)
    assert night.states("c") == {5: "success"}


def test_an_instance_that_is_passed_over_is_checked_again_at_its_readers_turn(night):
    night.apply(a="", b="depends_on: a", c="depends_on: b")
    night.backfill("a b", 5)
    night.behaviours = {"a.t": SimulatedResult(100)}
    operation = night.submit("a c", 5)
    night.delete("b", 5)
    night.wait()
    assert night.items(operation) == {("a", 5): "success", ("c", 5): "not_run"}


def test_previous_keeps_date_order_whatever_parallel_says(night):
    night.apply(w="previous: success")
    night.backfill("w", 1, 9, parallel=8)
    assert (night.ran("w"), night.peak()) == (list(range(1, 10)), 1)


def test_an_instance_is_not_touched_before_its_turn(make_night):
    night = make_night(workers=2)
    night.apply(w="")
    night.backfill("w", 1, 5)
    night.submit("w", 1, 5, parallel=9)
    assert night.states("w") == {1: "running", 2: "running", 3: "success", 4: "success", 5: "success"}


def test_a_running_instance_finishes_first(night):
    night.apply(w="max_parallel: 9")
    night.behaviours["t"] = SimulatedResult(100)
    begin = night.now
    night.submit("w", 5)
    night.backfill("w", 5, parallel=3)
    assert night.started("t") == [begin, begin + 100]


def test_a_scheduled_instance_that_only_waits_is_taken_over_and_runs_once(night):
    night.apply(up="", down="schedule: daily 02:00\ndepends_on: up")
    night.serve()
    night.until("11 12:00")
    operation = night.backfill("up", 10, downstream=True)
    assert night.ran() == [("up", 10), ("down", 10)]
    assert set(night.items(operation).values()) == {"success"}


def test_a_scheduled_instance_that_is_taken_over_keeps_its_place_before_backfills(make_night):
    night = make_night(now="10 01:59", workers=1)
    night.apply(busy="", w="schedule: daily 02:00")
    night.behaviours["busy.t"] = SimulatedResult(100)
    night.serve()
    night.submit("busy", 1)
    night.until("10 02:00")
    night.backfill("w", 7, 9)
    assert night.ran("w") == [9, 7, 8]


def test_killing_a_backfill_leaves_what_it_has_not_reached(night, monkeypatch):
    monkeypatch.setattr(admission, "WINDOW", 4)
    monkeypatch.setattr(admission, "PAGE", 2)
    night.apply(w="")
    night.behaviours["w.t.2"] = SimulatedResult(100)
    operation = night.submit("w", 1, 9)
    night.wait(10)
    night.steer("kill", operation)
    night.restart()
    night.wait()
    assert night.states("w") == {1: "success", 2: "cancelled"}
    assert reads.operation(night.connection, operation).counts == '{"success":1,"cancelled":8}'
    with pytest.raises(InputError, match="has ended"):
        night.steer("kill", operation)


def test_a_long_plan_holds_only_a_window_in_memory_and_survives_restarts(night, monkeypatch):
    monkeypatch.setattr(admission, "WINDOW", 8)
    monkeypatch.setattr(admission, "PAGE", 3)
    night.apply(up="start: 2026-01-01", down=WEEK + "\nmax_parallel: 2")
    night.behaviours["up.t.20"] = [FAILS]
    operation = night.submit("up", date(2026, 1, 1), date(2026, 1, 31), downstream=True, parallel=3)
    while operation in night.state.operations:
        assert len(night.state.operations[operation].live) <= 8 + 3
        night.restart()
        night.wait(1)
    assert sorted(night.ran("up")) == list(range(1, 32))
    assert sorted(night.ran("down")) == [*range(1, 20), *range(27, 32)]


def test_a_plan_is_rechecked_against_what_is_online_at_each_turn(night):
    night.apply(w="tasks: {old: {shell: x}}")
    operation = night.submit("w", 5, 7)
    night.apply(w="end: 2026-03-06\ntasks: {new: {shell: x}}")
    night.wait()
    assert [(start.day, start.task) for start in night.starts] == [(5, "old"), (6, "new")]
    assert night.items(operation)["w", 7] == "not_run"


def test_a_backfill_says_when_only_an_operator_can_move_it(night):
    night.apply(up="on_failure: suspend", down="depends_on: up")
    night.behaviours["up.t.5"] = SimulatedResult(100, "error")
    operation = night.submit("up", 5, 6, downstream=True)
    assert not any(wait.needs_operator for wait in why_operation(night.state, night.state.operations[operation]))
    night.wait()
    waits = why_operation(night.state, night.state.operations[operation])
    assert [(wait.kind, wait.slot.bizdate.day, wait.needs_operator) for wait in waits] == [("suspended", 5, True)]


def test_a_plan_past_the_limit_is_refused(night):
    night.apply(w="schedule: every 1 minutes")
    selection = Selection(night.selection().snapshot, PlanLimits(instances=100))
    with pytest.raises(InputError, match="more than 100 instances"):
        select_backfill(selection, BackfillSelector(night.parts("w"), date(1950, 1, 1), date(2150, 1, 1)))


@pytest.mark.parametrize("named", ["up", "w"])
def test_a_plan_with_too_many_dependencies_is_refused_before_they_are_listed(night, named):
    night.apply(up="", w='depends_on: {workflow: up, offset: "(-3650day,0]"}')
    with pytest.raises(InputError, match="more than 2,000,000 dependencies"):
        night.select(named, date(2016, 1, 1), date(2025, 12, 31), downstream=True)


def test_a_reader_of_a_slot_that_is_not_due_is_left_out_with_it(make_night):
    night = make_night(now="10 02:00")
    night.apply(up="schedule: daily 03:00", w="schedule: daily 01:00\ndepends_on: up")
    assert night.planned("up", 8, 9, downstream=True, due_by=night.now) == [("up", 8), ("w", 8)]


def test_with_a_start_the_dates_before_the_first_run_are_missing(night):
    night.apply(w="start: 2026-03-01\nprevious: success")
    with pytest.raises(InputError, match="w for 2026-03-04 needs w for 2026-03-03, which never ran"):
        night.plan("w", 4)
    night.backfill("w", 4, upstream=True)
    assert night.ran("w") == [1, 2, 3, 4]


def test_with_a_start_the_timer_waits_for_the_earlier_dates(night):
    night.apply(w="schedule: daily 02:00\nstart: 2026-03-08\nprevious: success")
    night.serve()
    night.until("11 03:00")
    assert (night.ran("w"), night.why("w", 10)) == ([], [("missing", "w", 8, None)])
    night.backfill("w", 8, 9)
    assert night.ran("w") == [8, 9, 10]


def test_the_earliest_instance_is_stale_once_the_date_before_it_has_run(night):
    night.apply(w="previous: success")
    night.backfill("w", 4, 5)
    night.backfill("w", 3)
    assert night.stale("w") == [4, 5]


def test_a_backfill_gives_the_slots_that_the_timer_would(make_night):
    by_timer, by_hand = make_night(now="5 12:00"), make_night()
    for night in (by_timer, by_hand):
        night.apply(w="schedule: daily 02:30\ntimezone: America/New_York")
    by_timer.serve()
    by_timer.until("8 12:00")
    by_hand.backfill("w", 5, 7)
    assert [by_hand.instance("w", n).slot for n in (5, 6, 7)] == [by_timer.instance("w", n).slot for n in (5, 6, 7)]
    assert by_timer.starts[-1].time == at("8 07:00")  # 02:30 does not exist on that day.


@pytest.mark.parametrize(
    "reader", ["depends_on: up\nprevious: success", 'depends_on: [up, {workflow: up, offset: "{-1day}"}]']
)
def test_downstream_does_not_take_a_reader_whose_latest_need_is_outside(night, reader):
    night.apply(up="start: 2026-03-01", down=reader)
    assert night.planned("up", 1, 2, downstream=True) == [("up", 1), ("down", 1), ("up", 2), ("down", 2)]


def test_downstream_follows_previous_only_as_far_as_it_has_run(night):
    night.apply(w="previous: success")
    night.backfill("w", 1, 4)
    assert night.planned("w", 2, downstream=True) == [("w", 2), ("w", 3), ("w", 4)]


def test_a_scheduled_reader_that_the_plan_wakes_early_is_not_run_again(night):
    night.apply(
        up="schedule: daily 02:00\ntasks: {a: {shell: x}, b: {shell: x, after: a}}",
        down="schedule: daily 03:00\ndepends_on: {workflow: up, task: a}",
    )
    night.behaviours = {"a": [FAILS], "b": SimulatedResult(60)}
    night.serve()
    night.until("11 12:00")
    assert set(night.items(night.backfill("up", 10, downstream=True)).values()) == {"success"}
    assert night.ran("down") == [10]
    night.backfill("up", 10, downstream=True)
    assert night.ran("down") == [10, 10]


def test_a_queued_step_takes_over_the_run_that_the_timer_opens_meanwhile(night):
    night.apply(w="schedule: daily 02:00")
    night.serve()
    night.until("11 01:50")
    night.behaviours["w.t.9"] = SimulatedResult(seconds=1800)
    night.backfill("w", 9, 10)
    assert night.ran("w") == [9, 10]
