import pytest

from dawnline.core.rules.tasks.attempts import retry_delay
from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.core.state.states import TaskState
from dawnline.errors import InputError, NotFoundError
from dawnline.model.definitions.task import Retry
from dawnline.store.queries import reads
from tests.core.night import FAILS


def attempts(night):
    return reads.attempts(night.connection, night.instance("w", 5).id)


@pytest.mark.parametrize(
    ("retry", "starts"),
    [
        ("0", [0]),
        ("2", [0, 1, 2]),
        ("{times: 2, delay: 30s}", [0, 31, 62]),
        ("{times: 3, delay: 10s, backoff: 2}", [0, 11, 32, 73]),
        ("{times: 3, delay: 10s, backoff: 10, max_delay: 1m}", [0, 11, 72, 133]),
    ],
)
def test_retries_follow_their_count_delay_and_backoff(night, retry, starts):
    night.apply(w=f"tasks: {{t: {{shell: x, retry: {retry}}}}}")
    night.behaviours["t"] = FAILS
    begin = night.now
    night.backfill("w", 5)
    assert [time - begin for time in night.started("t")] == starts
    assert night.instance("w", 5).tasks["t"].cause == "error"
    assert night.states("w") == {5: "failed"}


def test_the_steepest_backoff_does_not_overflow():
    assert retry_delay(Retry(times=1000, delay=1, backoff=100), 1000) == 86400


@pytest.mark.parametrize(("output", "tries"), [("socket TIMEOUT", 3), ("连接超时", 3), ("no such table", 1), ("", 1)])
def test_keywords_decide_whether_a_failure_is_retried(night, output, tries):
    night.apply(w="tasks: {t: {shell: x, retry: {times: 2, matching: [Timeout, 超时]}}}")
    night.behaviours["t"] = SimulatedResult(outcome="error", error_output=output)
    night.backfill("w", 5)
    assert len(night.starts) == tries


def test_a_retry_that_succeeds_lets_the_rest_go_on(night):
    night.apply(w="tasks: {a: {shell: x, retry: 5}, b: {shell: x, after: a}}")
    night.behaviours["a"] = [FAILS, FAILS]
    night.backfill("w", 5)
    assert [(row.task, row.number, row.cause) for row in attempts(night)] == [
        ("a", 1, "error"),
        ("a", 2, "error"),
        ("a", 3, None),
        ("b", 1, None),
    ]
    assert night.states("w") == {5: "success"}


def test_waiting_for_a_retry_holds_no_worker_and_survives_a_restart(make_night):
    night = make_night(workers=1)
    night.apply(w="tasks: {a: {shell: x, retry: {times: 1, delay: 10m}}, b: {shell: x}}")
    night.behaviours["a"] = [FAILS]
    begin = night.now
    night.submit("w", 5)
    night.wait(60)
    assert night.tasks("w", 5) == {"a": "retrying", "b": "success"}
    assert not night.simulation.core.is_idle
    night.restart()
    night.wait()
    assert night.started("a") == [begin, begin + 601]
    assert night.simulation.core.is_idle


def test_each_run_gets_its_retries_afresh(night):
    night.apply(w="tasks: {t: {shell: x, retry: 1}}")
    night.behaviours["t"] = FAILS
    night.backfill("w", 5)
    night.backfill("w", 5)
    assert [(row.run, row.number) for row in attempts(night)] == [(1, 1), (1, 2), (2, 3), (2, 4)]


@pytest.mark.parametrize("restart", [False, True])
def test_a_timeout_kills_each_attempt_and_counts_as_a_failure(night, restart):
    night.apply(w="tasks: {t: {shell: x, timeout: 1m, retry: 1}}")
    night.behaviours["t"] = SimulatedResult(1000)
    night.submit("w", 5)
    night.wait(30)
    if restart:
        night.restart()
    night.wait()
    assert [(row.cause, row.ended - row.started, row.message) for row in attempts(night)] == [
        ("timeout", 60, "ran past its timeout of 1m")
    ] * 2
    assert night.states("w") == {5: "failed"}


def test_time_in_the_queue_does_not_count_towards_a_timeout(make_night):
    night = make_night(workers=1)
    night.apply(w="tasks: {a: {shell: x}, b: {shell: x, timeout: 5s}}")
    night.behaviours["a"] = SimulatedResult(100)
    night.backfill("w", 5)
    assert night.states("w") == {5: "success"}


@pytest.mark.parametrize(("retry", "state"), [(0, "failed"), (1, "success")])
def test_a_lost_attempt_runs_again_only_with_retries_left(night, retry, state):
    night.apply(w=f"tasks: {{t: {{shell: x, retry: {retry}}}}}")
    night.behaviours["t"] = [SimulatedResult(outcome="lost")]
    night.backfill("w", 5)
    assert attempts(night)[0].cause == "lost"
    assert night.states("w") == {5: state}


def test_a_result_that_comes_twice_changes_nothing(night):
    night.apply(w="")
    night.backfill("w", 5)
    night.do(lambda core: core.attempt_ended(1, {"outcome": "error", "ended": night.now}))
    assert [row.cause for row in attempts(night)] == [None]


def test_killing_an_instance_cancels_all_of_it_and_retries_nothing(night):
    night.apply(
        w="""
        tasks:
          done: {shell: x}
          slow: {shell: x, retry: 3}
          again: {shell: x, retry: {times: 1, delay: 1m}}
          handler: {shell: x, after: {slow: finished}}
        """
    )
    night.behaviours = {"slow": SimulatedResult(100), "again": FAILS}
    night.submit("w", 5)
    night.wait(10)
    night.kill("w", 5)
    night.wait()
    assert night.tasks("w", 5) == {"done": "success", "slow": "cancelled", "again": "cancelled", "handler": "cancelled"}
    assert night.states("w") == {5: "cancelled"}
    assert len(night.starts) == 3
    assert night.kill("w", 5) == []


def test_killing_one_task_leaves_other_branches(night):
    night.apply(w="tasks: {a: {shell: x}, below: {shell: x, after: a}, b: {shell: x}, c: {shell: x, after: b}}")
    night.submit("w", 5)
    with pytest.raises(NotFoundError, match='did you mean "below"'):
        night.kill("w", 5, "belov")
    night.kill("w", 5, "a")
    night.wait()
    assert night.tasks("w", 5) == {"a": "cancelled", "below": "cancelled", "b": "success", "c": "success"}
    assert night.states("w") == {5: "cancelled"}


def test_a_reset_of_some_tasks_keeps_the_state_and_outputs_of_the_rest(night):
    night.apply(w="tasks: {a: {shell: x, outputs: [n]}, b: {shell: x, after: a}, c: {shell: x, after: b}}")
    night.behaviours = {"a": SimulatedResult(outputs={"n": "7"}), "b": [FAILS]}
    night.backfill("w", 5)
    night.amend("resume", "w", 5)
    night.wait()
    instance = night.instance("w", 5)
    assert [start.task for start in night.starts] == ["a", "b", "b", "c"]
    assert (instance.state, instance.run.number, instance.tasks["a"].outputs) == ("success", 2, {"n": "7"})


def test_an_active_instance_carries_on_in_its_run_and_refuses_the_reset_of_a_running_task(night):
    night.apply(w="tasks: {a: {shell: x}, slow: {shell: x}}")
    night.behaviours = {"a": [FAILS], "slow": SimulatedResult(100)}
    night.submit("w", 5)
    night.wait(10)
    with pytest.raises(InputError, match='"slow" is running'):
        night.amend("rerun", "w", 5)
    assert night.tasks("w", 5) == {"a": "failed", "slow": "running"}
    night.amend("rerun", "w", 5, tasks="a")
    night.wait()
    assert (night.states("w"), night.instance("w", 5).run.number) == ({5: "success"}, 1)


def test_a_new_version_matches_tasks_by_name(night):
    night.apply(w="tasks: {kept: {shell: x}, dropped: {shell: x}}")
    night.backfill("w", 5)
    night.apply(w="tasks: {kept: {shell: x}, added: {shell: x}}")
    night.backfill("w", 5)
    rows = reads.tasks(night.connection, night.instance("w", 5).id)
    assert {row.task: row.attempts for row in rows} == {"kept": 2, "added": 1}


def test_a_state_cannot_be_reached_outside_the_transition_table(night):
    night.apply(w="")
    night.backfill("w", 5)
    with pytest.raises(AssertionError, match="cannot go from success to running"):
        night.instance("w", 5).tasks["t"].move(TaskState.RUNNING)
