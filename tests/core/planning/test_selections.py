"""Which instances a backfill selects, and how its options and controls change its run."""

from datetime import time

import pytest

from dawnline.core.planning.expansion import would_go_stale
from dawnline.core.planning.ordering import make_plan
from dawnline.core.planning.request_kinds import leave_out_unmet, select_catchup
from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.core.state.operations import UNLIMITED, Operation
from dawnline.errors import InputError
from dawnline.store.scheduler.batch_writer import pack_steps, write_piece
from tests.core.night import FAILS, at

CHAIN = "tasks: {a: {shell: x}, b: {shell: x, after: a}, c: {shell: x, after: b}}"


def tasks_run(night):
    return [f"{start.workflow}:{start.task}" for start in night.starts]


def reasons(selection):
    return {(pick.version.name.name, pick.slot.bizdate.day): why for pick, why in selection.left_out.values()}


@pytest.mark.parametrize("restart", [False, True])
def test_an_unselected_task_passes_the_order_through_and_does_not_run(night, restart):
    night.apply(w=CHAIN)
    night.backfill("w", 5, 6)
    night.starts.clear()
    night.behaviours = {"w.a.5": SimulatedResult(60), "w.a.6": FAILS}
    begin = night.now
    operation = night.submit("w:c w:a", 5, 6)
    if restart:
        night.restart()
    night.wait()
    assert night.started("c") == [begin + 60]
    assert night.started("b") == []
    assert night.tasks("w", 6) == {"a": "failed", "b": "success", "c": "blocked"}
    assert (night.states("w"), night.stale("w")) == ({5: "success", 6: "failed"}, [5])
    assert night.items(operation) == {("w", 5): "success", ("w", 6): "failed"}


def test_a_task_whose_predecessor_never_ran(night):
    night.apply(w=CHAIN)
    with pytest.raises(InputError, match='"c" of w for 2026-03-05 follows "b"'):
        night.plan("w:c", 5)
    night.backfill("w:c", 5, ignore=True)
    night.backfill("w:b", 6, upstream=True)
    assert tasks_run(night) == ["w:c", "w:a", "w:b"]
    night.backfill("w:c", 6)
    assert night.states("w") == {5: "not_triggered", 6: "success"}


def test_downstream_of_a_task_is_what_follows_it_and_what_reads_that(night):
    night.apply(
        up=CHAIN,
        of_a="depends_on: {workflow: up, task: a}",
        of_c="depends_on: {workflow: up, task: c}",
        of_all="depends_on: up",
    )
    night.backfill("up", 5)
    night.starts.clear()
    night.backfill("up:b", 5, downstream=True)
    assert sorted(tasks_run(night)) == ["of_all:t", "of_c:t", "up:b", "up:c"]
    with pytest.raises(InputError, match="of_all for 2026-03-06 needs up for 2026-03-06, which never ran"):
        night.plan("up:b", 6, downstream=True)


def test_the_selection_formula(night):
    night.apply(
        source="",
        query="depends_on: source\ntasks: {q: {sql: select 1}, s: {shell: x, after: q}}",
        script="depends_on: query",
        report="depends_on: script\ntasks: {q: {sql: select 1}}",
        unwanted="depends_on: source\ntasks: {q: {sql: select 1}}",
        extra="",
    )
    options = {"downstream": True, "types": ["sql"], "include": "extra", "exclude": "unwanted"}
    assert reasons(night.select("source", 5, **options)) == {
        ("script", 5): "it has no task of those types",
        ("unwanted", 5): "it is excluded",
    }
    night.backfill("source query script", 5)
    night.starts.clear()
    night.backfill("source", 5, **options)
    assert tasks_run(night) == ["source:t", "extra:t", "query:q", "report:q"]
    assert night.planned("source", 6, downstream=True, spaces=["other"]) == [("source", 6)]


def test_an_excluded_task_is_passed_through_only_if_it_has_succeeded(night):
    night.apply(w=CHAIN, down="depends_on: w")
    with pytest.raises(InputError, match='task "c" of w for 2026-03-05 follows "b", which has not succeeded'):
        night.plan("w", 5, exclude="w:b")
    with pytest.raises(InputError, match="down for 2026-03-05 needs w for 2026-03-05, which never ran"):
        night.plan("w", 5, downstream=True, exclude="w:c")
    night.backfill("w", 5)
    night.starts.clear()
    night.backfill("w", 5, downstream=True, exclude="w:b")
    assert tasks_run(night) == ["w:a", "w:c", "down:t"]


@pytest.mark.parametrize(("start", "end", "hours"), [((1, 30), (3, 30), [1, 2, 3]), ((23, 0), (0, 30), [23, 0])])
def test_between_keeps_slots_in_a_closed_time_of_day(night, start, end, hours):
    night.apply(w="schedule: 30 * * * *")
    assert [pick.slot.at.hour for pick in night.plan("w", 5, between=(time(*start), time(*end))).picks] == hours


def test_only_unsuccessful_leaves_successes_alone(night):
    night.apply(w="")
    night.behaviours["w.t.6"] = FAILS
    night.backfill("w", 5, 6)
    assert night.planned("w", 5, 7, only_unsuccessful=True) == [("w", 6), ("w", 7)]


@pytest.mark.parametrize(("frozen", "ran"), [("mid", ["top:t", "other:t"]), ("mid:b", ["top:t", "mid:a", "other:t"])])
def test_skip_frozen_drops_what_is_frozen_and_its_downstream(night, frozen, ran):
    night.apply(top="", mid="depends_on: top\n" + CHAIN, low="depends_on: mid", other="depends_on: top")
    night.freeze(frozen)
    operation = night.backfill("top", 5, downstream=True, skip_frozen=True)
    assert (tasks_run(night), operation in night.state.operations) == (ran, False)


@pytest.mark.parametrize(("sequence", "ran"), [("asc", [5, 6, 7]), ("desc", [7, 6, 5]), ("until_failure", [5, 6])])
def test_order_runs_one_slot_at_a_time(night, sequence, ran):
    night.apply(w="")
    night.behaviours["w.t.6"] = FAILS
    night.backfill("w", 5, 7, sequence=sequence, parallel=UNLIMITED)
    assert (night.ran("w"), night.peak()) == (ran, 1)


def test_newest_first_is_refused_with_previous(night):
    night.apply(w="previous: finished")
    with pytest.raises(InputError, match="cannot run newest first"):
        night.plan("w", 5, 7, sequence="desc")


def test_no_retry(night):
    night.apply(w="tasks: {t: {shell: x, retry: 3}}")
    night.behaviours["t"] = FAILS
    night.backfill("w", 5, terms={"no_retry": True})
    assert len(night.starts) == 1


def test_a_start_time_holds_the_plan_across_a_restart(night):
    night.apply(w="")
    night.submit("w", 5, terms={"start_at": at("10 20:00")})
    night.restart()
    night.until("10 19:59")
    assert (night.rows("w"), night.simulation.core.is_idle) == ([], False)
    night.wait()
    assert night.started("t") == [at("10 20:00")]


def test_a_paused_backfill_finishes_what_runs_and_starts_no_more(night):
    night.apply(w=CHAIN)
    operation = night.submit("w", 5, 6)
    night.steer("pause", operation)
    night.restart()
    night.wait()
    assert night.states("w") == {5: "success"}
    night.steer("resume", operation)
    night.wait()
    assert night.states("w") == {5: "success", 6: "success"}
    with pytest.raises(InputError, match="nothing to resume"):
        night.steer("resume", operation)


def test_a_killed_backfill_is_resumed_and_keeps_its_results(night):
    night.apply(up=CHAIN, down="depends_on: up")
    night.behaviours["up.b.6"] = [SimulatedResult(100)]
    operation = night.submit("up", 5, 7, downstream=True)
    night.wait(20)
    night.steer("kill", operation)
    night.wait()
    night.starts.clear()
    night.steer("resume", operation)
    night.wait(1)
    night.restart()
    night.wait()
    assert [(start.day, start.task) for start in night.starts if start.workflow == "up"] == [
        (6, "b"), (6, "c"), (7, "a"), (7, "b"), (7, "c")
    ]  # fmt: skip
    assert (night.ran("down"), set(night.items(operation).values())) == ([6, 7], {"success"})


@pytest.mark.parametrize(("verb", "state"), [("resume", "success"), ("kill", "not_run")])
def test_an_upstream_that_an_earlier_plan_has_yet_to_run_is_waited_for(night, verb, state):
    night.apply(up="", down="depends_on: up")
    first = night.submit("up", 5, 6)
    night.steer("pause", first)
    second = night.backfill("down", 6)
    assert (night.items(second), night.why("down", 6)) == ({("down", 6): "pending"}, [("paused", "up", 6, None)])
    night.steer(verb, first)
    night.wait()
    assert night.items(second) == {("down", 6): state}


def test_a_plan_says_what_it_will_make_stale(night):
    night.apply(
        up="start: 2026-03-01", window='depends_on: {workflow: up, offset: "(-2day,0]"}', last="depends_on: window"
    )
    night.backfill("up", 1, 6, downstream=True)
    foreseen = set(would_go_stale(night.select("up", 4, downstream=True, range_only=True)))
    night.backfill("up", 4, downstream=True, range_only=True)
    assert foreseen == {night.key("window", 5), night.key("last", 5)}
    assert (night.stale("window"), night.stale("last")) == ([5], [5])


def test_a_catch_up_takes_what_never_ran_and_can(night):
    night.apply(up="", w="schedule: daily 02:00\nstart: 2026-03-04\ndepends_on: up")
    night.backfill("up", 4, 8)
    night.backfill("w", 5)
    selection = night.selection()
    select_catchup(selection, night.workflow("w"))
    leave_out_unmet(selection)
    assert [pick.slot.bizdate.day for pick in make_plan(selection).picks] == [4, 6, 7, 8]
    assert reasons(selection) == {("w", 9): "it needs up for 2026-03-09, which never ran"}


def test_a_start_time_that_the_clock_passes_twice_still_comes(night):
    night.apply(w="")
    night.behaviours["t"] = SimulatedResult(seconds=60)
    night.submit("w", 5, 6, terms={"start_at": at("10 20:00")})
    night.until("10 20:00")
    night.simulation.now = at("10 19:00")
    night.apply(other="")
    night.until("10 21:00")
    assert night.states("w") == {5: "success", 6: "success"}


@pytest.mark.parametrize("number", [2, 9])
def test_an_instance_that_is_killed_before_its_turn_is_passed_over(night, monkeypatch, number):
    monkeypatch.setattr("dawnline.core.rules.operations.admission.WINDOW", 6)
    monkeypatch.setattr("dawnline.core.rules.operations.admission.PAGE", 3)
    night.apply(up="", down="depends_on: up")
    night.backfill("up", 1, 9)
    operation = night.submit("up", 1, 9, downstream=True)
    assert night.kill("up", number) == [night.key("up", number)]
    night.wait()
    assert [key for key, state in night.items(operation).items() if state != "success"] == [
        ("up", number),
        ("down", number),
    ]
    assert night.instance("up", number).run.number == 1


def test_a_plan_that_is_stored_in_pieces_counts_only_once_it_is_submitted(night):
    night.apply(up="", down="depends_on: up")
    steps = night.plan("up", 5, 6).steps
    ids = []
    for _ in range(2):
        night.restart()
        ids.append(night.do(lambda core: core.reserve()))
        for piece in pack_steps(steps):
            write_piece(night.connection, ids[-1], piece)
    with pytest.raises(InputError, match="never ran"):
        night.plan("down", 5)
    operation = Operation("backfill", "large", "test", "large", id=ids[1])
    operation.measure(steps)
    night.do(lambda core: core.submit(operation, []))
    night.wait()
    assert (ids, night.items(2)) == ([1, 2], {("up", 5): "success", ("up", 6): "success"})


@pytest.mark.parametrize(
    "last",
    ["{shell: x, after: handler}", "{shell: x, after: [handler, other], join: any}"],
)
def test_an_excluded_branch_that_was_not_taken_is_not_passed_through(night, last):
    others = "load: {shell: x}, other: {shell: x, after: load}, handler: {shell: x, after: {load: failure}}"
    night.apply(w=f"tasks: {{{others}, last: {last}}}")
    night.backfill("w", 5)
    assert night.tasks("w", 5)["handler"] == "not_taken"
    with pytest.raises(InputError, match='task "last" of w for 2026-03-05 follows "handler", which has not succeeded'):
        night.plan("w", 5, exclude="w:handler")
