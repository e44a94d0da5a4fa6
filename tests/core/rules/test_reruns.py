"""Rerun, resume, mark-success, delete and repair."""

import pytest

from dawnline.core.planning.ordering import make_plan
from dawnline.core.planning.selection import SelectedSlot
from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.errors import InputError
from dawnline.store.queries import reads
from tests.core.night import FAILS

CHAIN = "tasks: {a: {shell: x}, b: {shell: x, after: a}, c: {shell: x, after: b}, side: {shell: x}}"
DAILY = "schedule: daily 02:00\n"


def since(night, count):
    night.wait()
    return [start.task for start in night.starts[count:]]


@pytest.mark.parametrize(
    ("options", "ran"),
    [
        ({}, ["a", "side", "b", "c"]),
        ({"tasks": "b"}, ["b"]),
        ({"tasks": "b", "downstream": True}, ["b", "c"]),
        ({"tasks": "c a"}, ["a", "c"]),
    ],
)
def test_what_rerun_resets(night, options, ran):
    night.apply(w=CHAIN)
    night.backfill("w", 5)
    night.amend("rerun", "w", 5, **options)
    night.restart()
    assert since(night, 4) == ran
    assert night.states("w") == {5: "success"}


def test_resume_runs_what_failed_and_what_follows_it(night):
    night.apply(w=CHAIN[:-1] + ", page: {shell: x, after: {b: failure}}}")
    night.behaviours["b"] = [FAILS]
    night.backfill("w", 5)
    operation = night.amend("resume", "w", 5)
    assert since(night, 4) == ["b", "c"]
    assert (night.tasks("w", 5)["page"], night.items(operation)) == ("not_taken", {("w", 5): "success"})


def test_a_rerun_of_one_task_is_judged_by_that_task(night):
    night.apply(w=CHAIN)
    night.behaviours["side"] = FAILS
    night.backfill("w", 5)
    operation = night.amend("rerun", "w", 5, tasks="a")
    night.wait()
    assert (night.items(operation), night.states("w")) == ({("w", 5): "success"}, {5: "failed"})


def test_a_task_is_not_rerun_after_one_that_failed(night):
    night.apply(w=CHAIN)
    night.behaviours["a"] = FAILS
    night.backfill("w", 5)
    with pytest.raises(InputError, match='task "b" of w for 2026-03-05 follows "a", which has not succeeded'):
        night.amend("rerun", "w", 5, tasks="b")


@pytest.mark.parametrize("restart", [False, True])
def test_resuming_a_suspended_instance_lets_its_backfill_go_on(night, restart):
    night.apply(w="on_failure: suspend\n" + CHAIN)
    night.behaviours["w.b.5"] = [FAILS]
    backfill = night.backfill("w", 5, 6)
    resume = night.amend("resume", "w", 5)
    if restart:
        night.restart()
    night.wait()
    assert night.items(backfill) == {("w", 5): "success", ("w", 6): "success"}
    assert (night.items(resume), night.instance("w", 5).run.number) == ({("w", 5): "success"}, 1)


def test_nobody_reruns_the_bug_that_they_have_just_fixed(night):
    night.apply(w="tasks: {a: {shell: x}, bug: {shell: x, after: a}}")
    night.behaviours["bug"] = FAILS
    night.backfill("w", 5, 6)
    night.apply(w="tasks: {a: {shell: x}, fix: {shell: x, after: a}}")
    with pytest.raises(InputError, match=r"--latest.*--original"):
        night.amend("resume", "w", 5)
    night.amend("resume", "w", 5, latest=False)
    night.amend("resume", "w", 6, latest=True)
    assert since(night, 4) == ["bug", "fix"]
    assert [(row.version, row.state) for row in night.rows("w")] == [(1, "failed"), (2, "success")]


def test_the_version_cannot_change_while_a_task_runs(night):
    night.apply(w=CHAIN)
    night.behaviours = {"a": FAILS, "side": SimulatedResult(100)}
    night.submit("w", 5)
    night.wait(10)
    night.apply(w="priority: 1\n" + CHAIN)
    with pytest.raises(InputError, match="the version cannot change"):
        night.amend("resume", "w", 5, latest=True)
    assert len(night.state.operations) == 1


def test_a_rerun_keeps_the_values_given_and_a_backfill_does_not(night):
    night.apply(w="params: {n: '1'}")
    night.backfill("w", 5, terms={"params": {"n": "2"}})
    night.amend("rerun", "w", 5)
    assert night.instance("w", 5).run.params == {"n": "2"}
    night.backfill("w", 5)
    assert night.instance("w", 5).run.params == {}


def test_a_reader_of_one_task_is_untouched_by_the_rerun_of_another(night):
    night.apply(up=DAILY + CHAIN, down="schedule: daily 03:00\ndepends_on: {workflow: up, task: a}")
    night.behaviours["side"] = [SimulatedResult(), SimulatedResult(7200)]
    night.serve()
    night.until("11 02:30")
    night.amend("rerun", "up", 10, tasks="side")
    night.until("11 03:01")
    assert (night.states("up"), night.states("down")) == ({10: "running"}, {10: "success"})


def test_marking_a_task_resumes_what_it_blocked_here_and_downstream(night):
    night.apply(up=DAILY + CHAIN, down=DAILY + "depends_on: up")
    night.behaviours["b"] = FAILS
    night.serve()
    night.until("11 12:00")
    operation = night.mark("up:b", 10)
    assert since(night, 3) == ["c", "t"]
    assert (night.instance("up", 10).tasks["b"].cause, night.items(operation)) == ("marked", {("up", 10): "success"})


@pytest.mark.parametrize("policy", ["suspend", "terminate"])
def test_marking_a_task_undoes_its_failure_policy(night, policy):
    night.apply(w=f"on_failure: {policy}\n{CHAIN}")
    night.behaviours = {"a": FAILS, "side": [SimulatedResult(10)]}
    night.backfill("w", 5)
    night.mark("w:a", 5)
    night.wait()
    assert night.states("w") == {5: "success"}


def test_marking_is_refused_for_a_running_task(night):
    night.apply(w="")
    night.submit("w", 5)
    with pytest.raises(InputError, match='"t" is running'):
        night.mark("w", 5)


def test_marking_adopts_history_in_any_order_and_a_real_rerun_then_makes_it_stale(night):
    night.apply(up=CHAIN, down="depends_on: up\nprevious: success")
    night.mark("down", 1, 9)
    night.mark("up", 1, 9)
    assert (night.starts, set(night.states("up").values()), night.stale("down")) == ([], {"success"}, [])
    night.backfill("up", 8)
    assert night.stale("down") == [8, 9]
    night.mark("down", 8, 9)
    assert night.stale("down") == []


def test_a_marked_task_hands_on_the_outputs_that_it_is_given(night):
    night.apply(w="tasks: {a: {shell: x, outputs: [n]}}")
    night.mark("w", 5, n="7")
    assert night.instance("w", 5).tasks["a"].outputs == {"n": "7"}


@pytest.mark.parametrize(("act", "state"), [("mark", "success"), ("kill", "cancelled")])
@pytest.mark.parametrize("ran_early", [False, True])
def test_a_mark_or_a_cancel_pre_empts_the_timer(night, act, state, ran_early):
    night.apply(w=DAILY)
    night.serve()
    if ran_early:
        night.backfill("w", 10)
    getattr(night, act)("w", 10)
    night.until("11 12:00")
    assert (night.states("w"), len(night.starts)) == ({10: state}, ran_early)


def test_the_timer_runs_the_rest_of_an_instance_with_one_marked_task(night):
    night.apply(w=DAILY + CHAIN)
    night.serve()
    night.mark("w:b", 10)
    assert night.states("w") == {10: "not_triggered"}
    night.until("11 12:00")
    assert (sorted(since(night, 0)), night.states("w")) == (["a", "c", "side"], {10: "success"})


def test_a_deleted_instance_never_ran_and_the_timer_does_not_make_it_again(night):
    night.apply(up=DAILY, down="depends_on: up")
    night.serve()
    night.backfill("up", 9, 10)
    night.delete("up", 9, 10)
    night.restart()
    night.until("12 12:00")
    assert night.states("up") == {11: "success"}
    with pytest.raises(InputError, match="never ran"):
        night.plan("down", 9)
    night.backfill("up", 9)
    assert night.instance("up", 9).run.number == 1


def test_deleting_takes_what_waits_and_refuses_what_runs(night):
    night.apply(up=DAILY, down=DAILY + "depends_on: up\nprevious: success")
    night.behaviours["up.t.10"] = SimulatedResult(60, "error")
    night.serve()
    night.until("11 02:00")
    with pytest.raises(InputError, match="is running"):
        night.delete("up", 10)
    night.until("12 12:00")
    night.delete("down", 10)
    assert night.states("down") == {11: "running"}  # It has become the earliest.


def test_an_instance_that_is_made_in_the_batch_of_a_deletion_can_become_the_earliest(night):
    night.apply(w=DAILY)
    night.backfill("w", 5)
    night.serve()
    night.do(lambda core: (core.kill([night.key("w", 12)], None, "test"), core.delete([night.key("w", 5)], "test")))
    assert night.workflow("w").earliest == night.key("w", 12).period


def test_a_resume_that_waits_for_a_need_ends_when_another_run_has_left_it_nothing_to_do(night):
    night.apply(up="", down="depends_on: up")
    night.behaviours["down.t"] = [FAILS]
    night.backfill("up", 5, downstream=True)
    night.freeze("up")
    night.submit("up", 5, kind="run")
    resume = night.amend("resume", "down", 5)
    assert night.items(resume) == {("down", 5): "pending"}
    night.backfill("down", 5, ignore=True)
    assert night.items(resume) == {("down", 5): "success"}


def test_an_ad_hoc_instance_has_its_own_record(night):
    night.apply(up="previous: success", down="depends_on: up")
    night.backfill("up", 1, downstream=True)
    for number, scope in ((1, "a"), (1, "b"), (5, "c")):
        selection = night.selection()
        selection.add(SelectedSlot(night.version("up"), night.slot("up", number), scope=scope))
        night.launch("run", make_plan(selection))
    night.restart()
    night.wait()
    assert (night.ran("up"), night.states("up"), night.stale("down")) == ([1, 1, 1, 5], {1: "success"}, [1])


def test_repair_reruns_exactly_what_is_stale_in_order(night):
    night.apply(
        up="start: 2026-03-01",
        window='depends_on: {workflow: up, offset: "(-2day,0]"}',
        chain="depends_on: window\nprevious: success",
    )
    night.backfill("up", 1, 7, downstream=True)
    night.backfill("up", 4)
    night.starts.clear()
    night.repair()
    assert sorted(night.ran()) == [*(("chain", n) for n in (4, 5, 6, 7)), ("window", 4), ("window", 5)]
    assert night.ran().index(("window", 4)) < night.ran().index(("chain", 4))
    assert night.ran("chain") == [4, 5, 6, 7]
    assert reads.failed_or_stale(night.connection) == []
    assert not night.repair()


def test_repair_mends_failures_and_what_that_outdates_but_not_what_was_cancelled(night):
    night.apply(up="", down="depends_on: up", last="depends_on: down")
    night.backfill("up", 5, 6, downstream=True)
    night.behaviours["up.t.5"] = [FAILS]
    night.backfill("up", 5, 6)
    night.submit("down", 6)
    night.kill("down", 6)
    night.wait()
    night.starts.clear()
    selection = night.repair()
    assert night.ran() == [("up", 5), ("down", 5), ("last", 5)]
    assert [why for _, why in selection.left_out.values()] == ["it needs down for 2026-03-06, whose state is cancelled"]


def test_repair_leaves_a_task_that_a_user_killed(night):
    night.apply(w=CHAIN)
    night.behaviours = {"side": [FAILS], "b": SimulatedResult(100)}
    night.submit("w", 5)
    night.wait(10)
    night.kill("w", 5, "b")
    night.wait()
    night.repair()
    assert night.tasks("w", 5) == {"a": "success", "b": "cancelled", "c": "cancelled", "side": "success"}


def test_the_number_of_a_success_that_is_deleted_at_once_is_not_given_out_again(night):
    night.apply(w=DAILY)
    night.serve()
    night.until("11 02:00")
    night.simulation.now += 1
    night.delete("w", 10)
    assert night.history.snapshot().counters == night.state.counters


def test_a_run_that_waited_for_a_deleted_instance_makes_a_new_one(night):
    night.apply(w="")
    night.freeze("w")
    first, second = (night.submit("w", 5, kind="run") for _ in range(2))
    night.delete("w", 5)
    night.unfreeze("w")
    night.wait()
    assert (night.items(first), night.items(second)) == ({("w", 5): "cancelled"}, {("w", 5): "success"})
    assert [(row.id, row.run) for row in night.rows("w")] == [(2, 1)]


def test_repair_reruns_only_the_tasks_that_need_it(night):
    night.apply(
        source="",
        w="tasks: {a: {shell: x}, b: {shell: x, after: a, depends_on: source}, c: {shell: x, after: b}}",
        of_a="depends_on: {workflow: w, task: a}",
        of_c="depends_on: {workflow: w, task: c}",
    )
    night.backfill("source", 5, 6, downstream=True)
    night.backfill("source", 5)
    night.behaviours["c"] = [FAILS]
    night.amend("rerun", "w", 6, tasks="c")
    night.wait()
    night.starts.clear()
    night.repair()
    assert sorted(start[:3] for start in night.starts) == [
        ("of_c", 5, "t"), ("of_c", 6, "t"), ("w", 5, "b"), ("w", 5, "c"), ("w", 6, "c")
    ]  # fmt: skip
    assert reads.failed_or_stale(night.connection) == []


def test_repair_does_not_rerun_a_reader_whose_input_stays_stale(night):
    night.apply(a="", b="depends_on: a", c="depends_on: b", held="on_failure: suspend")
    night.behaviours["held.t"] = FAILS
    night.backfill("a held", 5, downstream=True)
    night.backfill("a", 5)
    night.delete("a", 5)
    selection = night.repair()
    assert not selection
    assert sorted(why for _, why in selection.left_out.values()) == [
        "it is suspended; `dawnline resume` lets it go on",
        "it needs a for 2026-03-05, which never ran",
        "it reads b for 2026-03-05, which is stale and is not repaired with it",
    ]


def adhoc(night, name, number, tasks=None):
    selection = night.selection()
    selection.add(SelectedSlot(night.version(name), night.slot(name, number), tasks, scope="run once"))
    night.launch("run", make_plan(selection, ignore_dependencies=True), ignore_dependencies=True)


@pytest.mark.parametrize("result", [SimulatedResult(60), SimulatedResult(60, "error")])
def test_an_ad_hoc_run_makes_its_date_and_the_readers_stale_from_its_start(night, result):
    night.apply(up="", down="depends_on: up")
    night.backfill("up", 1, 2, downstream=True)
    night.behaviours = {"up.t": [result]}
    adhoc(night, "up", 1)
    assert (night.stale("up"), night.stale("down")) == ([1], [1])
    night.wait()
    night.repair()
    assert (night.stale("up"), night.stale("down"), night.ran()[-2:]) == ([], [], [("up", 1), ("down", 1)])


def test_a_task_that_ran_beside_an_ad_hoc_run_of_its_date_is_stale(night):
    night.apply(w="max_parallel: 2")
    night.behaviours = {"w.t": [SimulatedResult(600), SimulatedResult(5)]}
    night.submit("w", 1)
    adhoc(night, "w", 1)
    night.wait(60)
    night.restart()
    night.wait()
    assert night.stale("w") == [1]


def test_an_ad_hoc_run_that_only_reads_makes_nothing_stale(night):
    night.apply(w="tasks: {load: {shell: x}, sound: {after: load, check: {query: select 1}}}")
    night.backfill("w", 1)
    adhoc(night, "w", 1, frozenset(["sound"]))
    night.wait()
    assert (len(night.started("sound")), night.stale("w")) == (2, [])


def test_an_ad_hoc_run_makes_no_other_date_stale_after_a_change_of_zone(night):
    night.apply(w="schedule: daily 02:00")
    night.backfill("w", 1, 3)
    night.behaviours = {"w.t": [SimulatedResult(60)]}
    adhoc(night, "w", 2)
    night.apply(w="schedule: daily 02:00\ntimezone: Asia/Shanghai")
    night.wait()
    assert night.stale("w") == [2]
