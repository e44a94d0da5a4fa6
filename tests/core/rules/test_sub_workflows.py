"""Sub-workflows."""

import pytest

from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.errors import InputError
from dawnline.store.queries import reads
from tests.core.night import FAILS

CHILD = "tasks: {a: {shell: x}, b: {after: a, shell: x}}"
PARENT = "tasks: {call: {workflow: child}, last: {after: call, shell: x}}"
LONG = SimulatedResult(seconds=10_000)


def calls(night, name="child"):
    keys = [key for key in reads.instance_keys(night.connection, night.workflow(name).id) if key.scope]
    return [night.history.instance(night.workflow(name), key) for key in keys]


def ran(night):
    return [start.task for start in night.starts]


def test_it_finishes_with_one_worker_and_two_parents_get_two_instances(make_night):
    night = make_night(workers=1)
    night.apply("limits: {tasks: 1, instances: 1}", child=CHILD, p=PARENT, q=PARENT)
    night.backfill("p q", 5)
    assert (night.states("p"), night.states("q"), night.states("child")) == ({5: "success"}, {5: "success"}, {})
    assert [(each.state, each.slot.bizdate.day, each.run.origin) for each in calls(night)] == [
        ("success", 5, "call")
    ] * 2
    assert sorted(ran(night)) == ["a", "a", "b", "b", "last", "last"]


def test_it_has_its_caller_s_slot_and_zone_through_a_restart(night):
    night.apply(
        child=f"schedule: monthly 1 02:00\n{CHILD}", p=f"schedule: 5 * * * *\ntimezone: Asia/Shanghai\n{PARENT}"
    )
    night.behaviours["a"] = SimulatedResult(seconds=60)
    night.submit("p", 5)
    night.restart()
    night.wait(10_000)
    first = min((each.slot for each in calls(night)), key=lambda slot: slot.key)
    assert (first.at.isoformat(), first) == ("2026-03-05T01:05:00+08:00", night.slot("p", 5))
    assert [row.state for row in night.rows("p")] == ["success"] * 24


def test_values_go_in_as_data_and_outputs_come_back(night):
    child = """
        params: {region: east, day: none, text: none, kept: own, zone: own}
        tasks: {a: {shell: x, outputs: [n]}, b: {after: a, shell: x, outputs: [n]}}
    """
    parent = """
        params: {region: north, unknown: x}
        tasks:
          first: {shell: x, outputs: [text]}
          call: {after: first, workflow: child, params: {day: "$[yyyy-MM-dd]"}, outputs: [n]}
    """
    night.apply("params: {zone: shared}", child=child, p=parent)
    night.behaviours |= {task: SimulatedResult(outputs={"n": task}) for task in "ab"}
    night.behaviours["first"] = SimulatedResult(outputs={"text": "$[yyyy]"})
    night.backfill("p", 5, terms={"params": {"region": "west"}})
    assert calls(night)[0].run.params == {"region": "west", "day": "2026-03-06", "text": "$[yyyy]"}
    assert night.instance("p", 5).tasks["call"].outputs == {"n": "b"}


def test_text_is_never_passed_into_a_parameter_of_type_sql(night):
    night.apply(child=f"params: {{w: {{type: sql, value: a}}}}\n{CHILD}", p=f"params: {{w: a}}\n{PARENT}")
    night.backfill("p", 5)
    assert (night.states("p"), night.starts) == ({5: "failed"}, [])


@pytest.mark.parametrize(("kind", "again"), [("resume", ["b", "last"]), ("rerun", ["a", "b", "last"])])
def test_resume_goes_on_within_it_and_rerun_starts_it_afresh(night, kind, again):
    night.apply(child=CHILD, p=PARENT)
    night.behaviours["b"] = [FAILS]
    night.backfill("p", 5)
    assert night.tasks("p", 5) == {"call": "failed", "last": "blocked"}
    assert 'its task "b" failed' in reads.attempts(night.connection, night.instance("p", 5).id)[0].message
    night.restart()
    night.apply(child=f"description: mended\n{CHILD}")
    night.amend(kind, "p", 5)
    night.wait()
    assert (night.states("p"), ran(night)) == ({5: "success"}, ["a", "b", *again])
    assert [each.version.number for each in calls(night)] == [2]


def test_a_retry_goes_on_within_it(night):
    night.apply(child=CHILD, p="tasks: {call: {workflow: child, retry: 1}}")
    night.behaviours["b"] = [FAILS]
    night.backfill("p", 5)
    assert (night.states("p"), ran(night)) == ({5: "success"}, ["a", "b", "b"])


def test_a_resume_that_reruns_what_came_before_it_starts_it_afresh(night):
    night.apply(child=CHILD, p="tasks: {first: {shell: x}, call: {after: {first: finished}, workflow: child}}")
    night.behaviours |= {"first": [FAILS], "b": [FAILS]}
    night.backfill("p", 5)
    night.amend("resume", "p", 5)
    night.wait()
    assert ran(night) == ["first", "a", "b"] * 2


@pytest.mark.parametrize("restarts", [False, True])
def test_a_kill_passes_through_every_level(night, restarts):
    night.apply(child=CHILD, p=PARENT, top="tasks: {call: {workflow: p}}")
    night.behaviours["b"] = [LONG]
    night.backfill("top", 5)
    if restarts:
        night.restart()
    assert night.why("top", 5) == [("running", "child", 5, "b")]
    with pytest.raises(InputError, match="is running"):
        night.delete("top", 5)
    night.kill("top", 5)
    assert night.states("top") == {5: "running"}  # Until the task has died.
    night.wait(1)
    assert [night.states("top")[5], calls(night, "p")[0].state, calls(night)[0].state] == ["cancelled"] * 3
    night.amend("resume", "top", 5)
    night.wait()
    assert (night.states("top"), ran(night)) == ({5: "success"}, ["a", "b", "b", "last"])


def test_its_timeout_kills_it(night):
    night.apply(child=CHILD, p="tasks: {call: {workflow: child, timeout: 1m}}")
    night.behaviours["a"] = LONG
    night.submit("p", 5)
    night.restart()
    night.wait()
    assert (night.instance("p", 5).tasks["call"].cause, calls(night)[0].state) == ("timeout", "cancelled")


def test_it_waits_for_what_it_depends_on_and_makes_its_caller_stale(night):
    night.apply(source="", child=f"depends_on: source\n{CHILD}", p=PARENT)
    night.backfill("p", 4)
    night.backfill("p", 3, ignore=True)
    assert night.states("p") == {3: "success", 4: "failed"}
    night.delete("p", 3, 4)
    night.starts.clear()
    night.behaviours["source.t"] = SimulatedResult(seconds=100)
    night.submit("p source", 5)
    assert night.why("p", 5) == [("running", "source", 5, "t")]
    night.wait()
    assert (night.states("p"), night.stale("p")) == ({5: "success"}, [])
    night.backfill("source", 5)
    assert night.stale("p") == [5]
    night.repair()
    assert (night.stale("p"), ran(night).count("a")) == ([], 2)


def test_a_frozen_callee_holds_it_and_an_offline_one_fails_it(night):
    night.apply(child=f"missed: none\n{CHILD}", p=PARENT)
    night.freeze("child")
    night.backfill("p", 5)
    assert night.why("p", 5) == [("frozen", "child", 5, None)]
    night.apply(child=f"missed: none\ndescription: edited\n{CHILD}")
    night.unfreeze("child")
    night.wait()
    night.offline("child")
    night.backfill("p", 6)
    assert night.states("p") == {5: "success", 6: "failed"}
