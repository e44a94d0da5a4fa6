import pytest

from dawnline.core.simulation.simulator import SimulatedResult
from tests.core.night import at


def fan(size, keys="shell: x"):
    return "tasks:\n" + "".join(f"  t{n}: {{{keys}}}\n" for n in range(size))


@pytest.mark.parametrize(
    ("space", "workflow", "parallel", "peak"),
    [
        ("", fan(1), None, 1),
        ("", "max_parallel: 3\n" + fan(1), None, 3),
        ("", "max_parallel: 3\n" + fan(1), 2, 2),
        ("", fan(1), 5, 5),
        ("", fan(20), None, 8),
        ("", "task_limit: 3\n" + fan(6), None, 3),
        ("", "task_limit: 3\nmax_parallel: 2\n" + fan(6), None, 6),
        ("limits: {tasks: 5}", fan(3), 9, 5),
        ("limits: {instances: 2}", fan(3), 9, 6),
        ("connections: {warehouse: {limit: 2}}", fan(3, "sql: select 1"), 9, 2),
        ("", fan(3, "shell: x, connection: warehouse"), 9, 1),
    ],
)
def test_limits_are_reached_and_not_passed(night, space, workflow, parallel, peak):
    night.apply(space, w=workflow)
    night.submit("w", 1, 9, parallel=parallel)
    night.wait(2)
    night.restart()
    night.wait()
    assert night.peak() == peak
    assert night.states("w") == dict.fromkeys(range(1, 10), "success")


def test_an_instance_holds_its_turn_from_its_first_task_to_its_end(night):
    night.apply(w="tasks: {a: {shell: x}, b: {shell: x, after: a, retry: {times: 1, delay: 1m}}}")
    night.behaviours["b"] = [SimulatedResult(outcome="error")]
    night.backfill("w", 5, 6)
    assert night.ran("w") == [5, 5, 5, 6, 6]


def test_a_changed_limit_applies_at_once(night):
    night.apply("limits: {tasks: 1}", w=fan(6))
    night.behaviours = {f"t{n}": SimulatedResult(100) for n in range(6)}
    night.submit("w", 5)
    night.apply("limits: {tasks: 4}")
    assert len(night.starts) == 4
    night.apply("limits: {tasks: 1}")
    night.wait(150)
    assert len(night.starts) == 5


def test_a_scheduled_task_takes_the_next_worker_that_a_backfill_frees(make_night):
    night = make_night(now="10 01:59", workers=2)
    night.apply(
        big=fan(1),
        nightly="schedule: daily 02:00\npriority: 9\ntasks: {gate: {noop: true}, t: {shell: x, after: gate}}",
    )
    night.behaviours["t0"] = SimulatedResult(45)
    night.serve()
    night.backfill("big", 1, 9, parallel=9)
    assert night.started("t") == [at("10 02:00:30")]


def test_a_scheduled_instance_gets_the_turn_before_a_backfill_of_its_workflow(make_night):
    night = make_night(now="10 01:59")
    night.apply(w="schedule: daily 02:00")
    night.behaviours["t"] = SimulatedResult(45)
    night.serve()
    night.backfill("w", 1, 4)
    assert night.ran("w") == [1, 2, 9, 3, 4]


def test_order_is_by_cause_then_priority_then_slot(make_night):
    night = make_night(workers=1)
    night.apply(busy="", low="priority: 5", high="priority: -1\nmax_parallel: 9", plain="", manual="priority: 9")
    night.behaviours["busy.t"] = SimulatedResult(10)
    night.submit("busy", 9)
    for name, number in (("low", 1), ("plain", 2), ("high", 4), ("high", 3)):
        night.submit(name, number)
    night.backfill("manual", 9, kind="run")
    assert night.ran()[1:] == [("manual", 9), ("high", 3), ("high", 4), ("plain", 2), ("low", 1)]


def test_a_spaces_priority_comes_before_a_workflows(make_night):
    night = make_night(workers=1)
    night.apply("{space: late, priority: 1}", busy="", eager="priority: -9")
    night.apply("{space: early, priority: 0}", modest="priority: 9")
    night.submit("busy", 9)
    night.submit("eager", 1)
    night.backfill("modest", 2)
    assert night.ran()[1:] == [("modest", 2), ("eager", 1)]


def test_the_longest_remaining_path_goes_first(make_night):
    night = make_night(workers=1)
    night.apply(w="tasks: {lone: {shell: x}, a: {shell: x}, b: {shell: x, after: a}, c: {shell: x, after: b}}")
    night.backfill("w", 5)
    assert [start.task for start in night.starts] == ["a", "b", "lone", "c"]


def test_a_noop_needs_no_worker(make_night):
    night = make_night(workers=1)
    night.apply(busy="", marker="tasks: {t: {noop: true}}")
    night.submit("busy", 5)
    night.submit("marker", 1, 9)
    assert (night.states("busy"), set(night.states("marker").values())) == ({5: "running"}, {"success"})


def test_a_script_gets_the_warehouse_alone_and_is_not_starved_by_sql(night):
    night.apply(
        first=fan(1, "sql: select 1"),
        script="tasks: {script: {shell: x, connection: warehouse}}",
        later="tasks: {later: {sql: select 1}, free: {shell: x}}",
    )
    night.behaviours = {"t0": SimulatedResult(10), "script": SimulatedResult(10)}
    begin = night.now
    for number, name in enumerate(("first", "script", "later"), 1):
        night.submit(name, number)
    night.wait()
    assert {start.task: start.time - begin for start in night.starts} == {"t0": 0, "free": 0, "script": 10, "later": 20}


def test_sql_that_stood_behind_a_killed_script_goes_ahead(night):
    night.apply(
        first=fan(1, "sql: select 1"), script=fan(1, "shell: x, connection: warehouse"), later=fan(1, "sql: select 1")
    )
    for number, name in enumerate(("first", "script", "later"), 1):
        night.submit(name, number)
    night.kill("script", 2)
    assert night.ran() == [("first", 1), ("later", 3)]


def test_a_restart_gives_no_turn_to_an_instance_that_gave_it_up(night):
    tasks = "tasks: {a: {shell: x}, b: {shell: x, after: a, depends_on: up}}"
    night.apply(up="", w="schedule: daily 02:00\nwait_limit: 1h\n" + tasks)
    night.serve()
    night.until("12 12:00")
    assert night.states("w") == {10: "not_triggered", 11: "not_triggered"}
    night.behaviours["b"] = SimulatedResult(seconds=600)
    night.submit("up", 10, 11)
    night.wait(60)
    night.restart()
    night.wait()
    first, second = night.started("b")
    assert second - first == 600


def test_an_instance_that_has_not_begun_gives_its_turn_to_the_previous_one_that_it_waits_for(night):
    tasks = "tasks: {a: {shell: x}, b: {shell: x, after: a}}"
    night.apply("limits: {tasks: 1}", busy="", w="previous: finished\n" + tasks)
    night.behaviours |= {"w.a.5": SimulatedResult(outcome="error"), "busy.t": SimulatedResult(seconds=600)}
    night.backfill("w", 5)
    night.submit("busy", 5)
    night.submit("w", 6)
    night.mark("w:a", 5)
    night.wait()
    assert night.states("w") == {5: "success", 6: "success"}


def test_of_more_workflows_than_one_batch_fires_the_most_urgent_start_first(make_night, monkeypatch):
    monkeypatch.setattr("dawnline.core.rules.workflows.timer.FIRINGS_PER_BATCH", 2)
    night = make_night(workers=1)
    priorities = [3, 5, 1, 4, 0, 2, 6]
    night.apply(**{f"w{each}": f"schedule: daily 02:00\npriority: {each}" for each in priorities})
    night.serve()
    night.simulation.now = at("11 02:00")
    night.do(lambda _: None)
    assert (len(night.state.active), night.why("w6", 10)) == (2, [("not_due", "w6", 10, None)])
    night.until("11 03:00")
    assert [start.workflow for start in night.starts] == [f"w{each}" for each in sorted(priorities)]
