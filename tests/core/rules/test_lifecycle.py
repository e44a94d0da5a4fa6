"""Freezing, going offline and renaming."""

import pytest

from dawnline.core.rules.workflows.lifecycle import check_offline
from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.errors import InputError
from tests.core.night import FAILS

DAILY = "schedule: daily 02:00\n"
CHAIN = "tasks: {a: {shell: x}, b: {shell: x, after: a}, c: {shell: x, after: b}, side: {shell: x}}"


def test_a_frozen_workflow_gets_instances_and_its_downstream_waits(night):
    night.apply(up=DAILY, down=DAILY + "depends_on: up")
    night.serve()
    night.freeze("up")
    night.until("12 12:00")
    night.restart()
    assert (night.states("up"), night.starts) == ({10: "frozen", 11: "frozen"}, [])
    night.unfreeze("up")
    night.wait()
    assert (night.ran("up"), night.ran("down")) == ([10, 11], [10, 11])


def test_a_freeze_holds_at_once_every_task_that_has_not_started(make_night):
    night = make_night(workers=1)
    night.apply(w="tasks: {a: {shell: x, retry: 1}, queued: {shell: x}}")
    night.behaviours["a"] = [FAILS]
    night.submit("w", 5, 6)
    night.freeze("w")
    assert night.states("w") == {5: "running"}
    night.wait()
    assert (night.states("w"), len(night.starts)) == ({5: "frozen"}, 1)
    night.unfreeze("w")
    night.wait()
    assert night.states("w") == {5: "success", 6: "success"}


def test_a_frozen_task_holds_only_what_follows_it(night):
    night.apply(w=CHAIN)
    night.freeze("w:b")
    night.backfill("w", 5)
    night.restart()
    assert night.tasks("w", 5) == {"a": "success", "b": "waiting", "c": "waiting", "side": "success"}
    assert night.states("w") == {5: "frozen"}
    with pytest.raises(InputError, match="not frozen"):
        night.unfreeze("w:a")
    night.unfreeze("w:b")
    night.wait()
    assert night.states("w") == {5: "success"}


@pytest.mark.parametrize(
    ("missed", "skip_held", "ran"),
    [("all", False, [10, 11, 12]), ("all", True, []), ("latest", False, [12]), ("none", False, [])],
)
def test_what_unfreezing_releases(night, missed, skip_held, ran):
    night.apply(w=f"{DAILY}missed: {missed}")
    night.serve()
    night.freeze("w")
    night.until("13 12:00")
    night.unfreeze("w", skip_held=skip_held)
    night.until("14 12:00")
    assert night.states("w") == {number: "success" if number in (*ran, 13) else "cancelled" for number in range(10, 14)}


def test_one_instance_can_be_released(night):
    night.apply(w=DAILY + CHAIN)
    night.serve()
    night.freeze("w")
    night.until("12 12:00")
    night.do(lambda core: core.release([night.key("w", 11)], "test"))
    night.restart()
    night.until("13 12:00")
    assert night.states("w") == {10: "frozen", 11: "success", 12: "frozen"}


def test_over_seven_days_of_frozen_slots_need_a_second_word(night):
    night.apply(w=DAILY)
    night.serve()
    night.freeze("w")
    night.until("18 12:00")
    night.unfreeze("w")
    night.restart()
    night.until("19 12:00")
    assert (night.ran("w"), night.why("w", 10)) == ([18], [("held", "w", 10, None)])
    night.unfreeze("w")
    night.wait()
    assert night.ran("w") == [18, *range(10, 18)]
    with pytest.raises(InputError, match="w is not frozen"):
        night.unfreeze("w")


def test_offline_lets_what_runs_finish_and_stops_the_rest(night):
    night.apply(w=CHAIN)
    night.behaviours["a"] = SimulatedResult(60)
    operation = night.submit("w", 5, 6)
    night.offline("w")
    night.wait()
    assert night.items(operation) == {("w", 5): "success", ("w", 6): "not_run"}


def test_offline_names_its_readers_and_by_force_cuts_their_edges(night):
    night.apply(up="", down=DAILY + "depends_on: up")
    night.serve()
    night.until("11 12:00")
    with pytest.raises(InputError, match="up is needed by default/down"):
        check_offline(night.state.catalog, {night.workflow("up").id})
    check_offline(night.state.catalog, {night.workflow("up").id, night.workflow("down").id})
    night.offline("up")
    night.until("12 12:00")
    assert night.ran() == [("down", 10), ("down", 11)]


def test_a_renamed_workflow_keeps_its_history_its_timer_and_its_readers(night):
    night.apply(old=DAILY, down="schedule: daily 03:00\ndepends_on: old")
    night.serve()
    night.until("11 02:30")
    night.apply(old=None, new=DAILY + "renamed_from: old")
    night.restart()
    night.until("12 12:00")
    assert night.ran() == [("old", 10), ("down", 10), ("new", 11), ("down", 11)]
    assert night.states("new") == {10: "success", 11: "success"}


def test_a_renamed_task_keeps_its_history_its_freeze_and_its_readers(night):
    night.apply(up="tasks: {a: {shell: x}}", old_reader="depends_on: {workflow: up, task: a}")
    night.backfill("up", 5, 6, downstream=True)
    night.freeze("up:a")
    night.apply(up="tasks: {b: {shell: x, renamed_from: a}}")
    night.apply(
        up="tasks: {c: {shell: x, renamed_from: b}, a: {shell: x}}",
        reader="depends_on: {workflow: up, task: c}",
        old_reader="depends_on: {workflow: up, task: c}",
    )
    night.restart()
    night.backfill("reader", 5, 6)
    night.backfill("up", 6)
    assert night.tasks("up", 6) == {"c": "waiting", "a": "success"}
    night.unfreeze("up:c")
    night.wait()
    assert {name: task.attempts for name, task in night.instance("up", 6).tasks.items()} == {"c": 2, "a": 1}
    assert (night.stale("reader"), night.stale("old_reader")) == ([6], [6])


def test_a_kill_does_not_store_a_period_that_an_edit_has_just_removed(night):
    night.apply(w=DAILY)
    key = night.key("w", 11)
    night.apply(w="schedule: weekly mon 02:00")
    assert (night.do(lambda core: core.kill([key], None, "test")), night.rows("w")) == ([], [])


def test_a_task_that_an_edit_has_just_removed_can_be_frozen_and_unfrozen(night):
    night.apply(w=CHAIN)
    targets = night.targets("w:side")
    night.apply(w="")
    night.do(lambda core: core.freeze(targets, "test"))
    night.do(lambda core: core.unfreeze(targets, "test"))
    with pytest.raises(InputError, match='task "side" of w is not frozen'):
        night.do(lambda core: core.unfreeze(targets, "test"))


def test_a_run_of_a_frozen_workflow_becomes_a_frozen_instance_and_a_backfill_waits(night):
    night.apply(w="")
    night.freeze("w")
    night.submit("w", 5, 6)
    night.backfill("w", 8, kind="run")
    assert (night.states("w"), night.starts) == ({8: "frozen"}, [])
    night.unfreeze("w")
    night.wait()
    assert night.ran("w") == [8, 5, 6]
