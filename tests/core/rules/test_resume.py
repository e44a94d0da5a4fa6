"""A resumed operation uses each instance's current state, and a fix starts the work that the failure blocked."""

import json

import pytest

from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.errors import InputError
from dawnline.store.queries import reads
from tests.core.night import FAILS

TWO = "tasks: {append: {shell: x}, verify: {shell: x, after: append}}"
FIXES = {
    "resume": lambda night: night.amend("resume", "src", 5),
    "mark": lambda night: night.mark("src", 5),
    "one task": lambda night: night.submit("src:verify", 5),
}


def fail_once(night, **options):
    night.apply(src=TWO, mid="depends_on: src", end="depends_on: mid")
    night.behaviours = {"src.verify.5": [FAILS]}
    operation = night.backfill("src", 4, 6, downstream=True, **options)
    assert night.items(operation)["end", 5] == "not_run"
    return operation


def runs(night, task):
    return sorted(start.day for start in night.starts if f"{start.workflow}.{start.task}" == task)


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("fix", FIXES)
def test_any_fix_releases_the_readers_and_repeats_nothing(night, fix, restart):
    operation = fail_once(night)
    if restart:
        night.restart()
    FIXES[fix](night)
    night.wait()
    assert set(night.items(operation).values()) == {"success"}
    night.steer("resume", operation)
    night.wait()
    assert [runs(night, task) for task in ("src.append", "mid.t", "end.t")] == [[4, 5, 6]] * 3
    assert runs(night, "src.verify") == ([4, 5, 6] if fix == "mark" else [4, 5, 5, 6])
    assert reads.operation(night.connection, operation).counts == '{"success":9}'


def test_a_fix_retries_no_other_failure(night):
    night.apply(src="", down="depends_on: src")
    night.behaviours = {"src.t": [FAILS, FAILS]}
    operation = night.backfill("src", 5, 6, downstream=True)
    night.mark("src", 6)
    night.wait()
    assert (night.ran("src"), night.ran("down")) == ([5, 6], [6])
    assert (night.items(operation)["src", 5], night.items(operation)["down", 5]) == ("failed", "not_run")
    night.amend("resume", "src", 5)
    night.wait()
    assert night.ran("down") == [6, 5]


def test_a_fix_releases_readers_while_the_backfill_still_runs(night):
    night.apply(src="max_parallel: 3", down="depends_on: src")
    night.behaviours = {"src.t.5": [FAILS], "src.t.6": SimulatedResult(9000)}
    operation = night.backfill("src", 5, 6, downstream=True)
    night.amend("resume", "src", 5)
    night.wait()
    assert night.ran("down") == [5]
    night.wait(9000)
    assert (night.ran("down"), set(night.items(operation).values())) == ([5, 6], {"success"})


def test_a_fix_that_runs_the_readers_itself_does_not_double_them(night):
    operation = fail_once(night)
    night.backfill("src:verify", 5, downstream=True)
    assert [runs(night, task) for task in ("src.append", "mid.t", "end.t")] == [[4, 5, 6]] * 3
    assert set(night.items(operation).values()) == {"success"}


def test_two_backfills_that_one_failure_stopped_run_its_reader_once(night):
    night.apply(src="", down="depends_on: src")
    night.behaviours = {"src.t": [FAILS, FAILS]}
    operations = [night.backfill("src", 5, downstream=True) for _ in range(2)]
    night.amend("resume", "src", 5)
    night.wait()
    assert night.ran("down") == [5]
    assert {state for each in operations for state in night.items(each).values()} == {"success"}


def test_marking_a_reader_that_was_left_unrun_releases_those_after_it(night):
    fail_once(night)
    night.mark("mid", 5)
    night.wait()
    assert (runs(night, "mid.t"), runs(night, "end.t"), night.states("src")[5]) == ([4, 6], [4, 5, 6], "failed")


def test_released_readers_get_the_backfills_values(night):
    night.apply(src="", down="depends_on: src\nparams: {factor: 1}")
    night.behaviours = {"src.t": [FAILS]}
    night.backfill("src", 5, downstream=True, terms={"params": {"factor": "10"}})
    night.backfill("src", 5, kind="run")
    assert (night.ran("src"), night.instance("down", 5).run.params) == ([5, 5], {"factor": "10"})


def test_killing_a_backfill_that_has_ended_gives_up_its_readers(night):
    operation = fail_once(night)
    night.steer("kill", operation)
    night.amend("resume", "src", 5)
    night.wait()
    assert runs(night, "mid.t") == [4, 6]
    with pytest.raises(InputError, match="nothing to kill"):
        night.steer("kill", operation)
    night.steer("resume", operation)
    night.wait()
    assert (runs(night, "src.append"), runs(night, "end.t")) == ([4, 5, 6], [4, 5, 6])


def test_a_resume_that_failed_again_is_continued_and_not_begun_again(night):
    operation = fail_once(night)
    night.behaviours = {"src.verify.5": [FAILS]}
    night.amend("resume", "src", 5)
    night.wait()
    night.steer("resume", operation)
    night.wait()
    assert (runs(night, "src.append"), runs(night, "end.t")) == ([4, 5, 6], [4, 5, 6])


@pytest.mark.parametrize(("edited", "appends"), [("verify", [4, 5, 6]), ("append", [4, 5, 5, 6])])
def test_after_an_edit_only_the_edited_tasks_run_again(night, edited, appends):
    operation = fail_once(night)
    night.apply(src=TWO.replace(f"{edited}: {{shell: x", f"{edited}: {{shell: y"))
    night.steer("resume", operation)
    night.wait()
    assert (runs(night, "src.append"), set(night.items(operation).values())) == (appends, {"success"})


def test_a_paused_backfill_passes_over_what_was_run_or_marked_meanwhile(night):
    night.apply(w="")
    night.backfill("w", 7)
    operation = night.submit("w", 4, 7)
    night.steer("pause", operation)
    night.backfill("w", 5, kind="run")
    night.mark("w", 6)
    night.steer("resume", operation)
    night.wait()
    assert (night.ran("w"), set(night.items(operation).values())) == ([7, 4, 5, 7], {"success"})


def test_steps_that_are_tried_again_keep_their_order_across_one_that_succeeded(night):
    night.apply(w="")
    night.behaviours = {"w.t.4": [FAILS, SimulatedResult(100)], "w.t.6": [FAILS]}
    operation = night.backfill("w", 4, 6, sequence="asc", parallel=9)
    night.steer("resume", operation)
    night.wait()
    assert [(each.day, each.time - night.starts[3].time) for each in night.starts[3:]] == [(4, 0), (6, 100)]


def test_the_log_of_a_resumed_step_that_runs_every_task_does_not_say_that_it_ran_none(night):
    night.apply(w="")
    night.behaviours = {"w.t": [FAILS]}
    operation = night.backfill("w:t", 5)
    night.steer("resume", operation)
    night.wait()
    details = night.connection.exec_driver_sql("SELECT detail FROM event WHERE kind = 'backfill' ORDER BY sequence")
    assert [json.loads(each).get("tasks") for each in details.scalars()] == [["t"], None]
