import subprocess
import sys

import pytest

from dawnline.connectors.base.file_lock import is_wanted
from dawnline.errors import InputError

KILL_SELF = "os.kill(os.getpid(), signal.SIGKILL)"


def running_under_a_killed_engine(rig, job):
    process = rig.engine_process(f"executor.start([(1, {job})])", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    rig.wait_for("ready")
    (runner,) = rig.kill_engine(process)
    assert process.stdout.read() == ""  # Returns only if no runner or task holds the engine's output.
    return runner


def test_a_result_waits_on_disk_for_the_next_engine(rig):
    job = rig.shell("echo ran >> ran; hold; export rows=7", outputs=["rows"])
    runner = running_under_a_killed_engine(rig, job)
    rig.release()
    rig.wait_for_exit(runner)
    engine = rig.engine()
    assert engine.executor.result(1)["outputs"] == {"rows": "7"}
    assert engine.run(job) == engine.executor.result(1)
    assert rig.read("ran") == "ran\n"


def test_the_next_engine_collects_a_task_that_still_runs(rig):
    job = rig.shell("echo ran >> ran; hold; echo late; exit 4")
    running_under_a_killed_engine(rig, job)
    engine = rig.engine()
    engine.start(1, job)
    engine.run(rig.shell("true"), 2)
    assert [attempt for attempt, _ in engine.reports] == [2]
    rig.release()
    assert (engine.result(1)["exit_code"], engine.result(1)["error_output"]) == (4, "late\n")
    assert rig.read("ran") == "ran\n"


def test_closing_leaves_tasks_running_and_reports_no_more(rig, engine):
    job = rig.shell("hold")
    engine.start(1, job)
    rig.wait_for("ready")
    runner = rig.runner()
    engine.executor.close()
    rig.release()
    rig.wait_for_exit(runner)
    assert engine.reports == []
    assert rig.engine().run(job)["outcome"] == "success"


def test_the_next_engine_can_kill_what_the_last_one_started(rig):
    job = rig.shell("setsid sleep 600 & hold", on_kill="sleep 0.1; echo undone >> undone")
    running_under_a_killed_engine(rig, job)
    engine = rig.engine()
    engine.start(1, job)
    engine.executor.kill(1)
    assert engine.result(1)["outcome"] == "killed"
    assert rig.read("undone") == "undone\n"
    assert rig.living() == []


def test_a_kill_is_carried_out_though_the_engine_dies_at_once(rig):
    job = rig.shell("trap '' TERM; hold")
    process = rig.engine_process(
        f"executor.start([(1, {job})])",
        f"while not os.path.exists('{rig.work}/ready'): os.sched_yield()",
        f"executor.kill(1); {KILL_SELF}",
    )
    process.wait()
    rig.until(lambda: not rig.living())
    assert rig.engine().run(job)["outcome"] == "killed"


def test_jobs_that_a_dying_engine_had_just_sent_run_once(rig):
    jobs = [(n, rig.shell(f"echo {n} >> ran")) for n in range(60)]
    process = rig.engine_process(f"executor.start({jobs}); {KILL_SELF}")
    process.wait()
    engines = [rig.engine(), rig.engine()]
    for engine in engines:
        engine.executor.start(jobs)
    assert {engine.result(n)["outcome"] for n, _ in jobs for engine in engines} == {"success"}
    assert sorted(map(int, rig.read("ran").split())) == list(range(60))


def test_a_job_that_a_dead_runner_had_not_claimed_costs_nothing(rig, engine):
    runner = rig.runner()
    runner.suspend()
    engine.start(1, rig.shell("echo ran >> ran"))
    runner.kill()
    assert engine.result(1)["outcome"] == "success"
    assert rig.read("ran") == "ran\n"


def test_a_task_is_lost_with_its_runner_but_only_once_it_has_gone(rig, engine):
    text = "echo ran >> ran; exec 3>x 200>y >/dev/null 2>&1; setsid sleep 600 57>&- & hold; echo ended >> ran"
    engine.start(1, rig.shell(text))
    rig.wait_for("ready")
    runner = rig.runner()
    runner.kill()
    rig.wait_for_exit(runner)
    engine.run(rig.shell("true"), 2)
    assert [attempt for attempt, _ in engine.reports] == [2]
    rig.release()
    assert engine.result(1)["outcome"] == "lost"
    assert rig.read("ran") == "ran\nended\n"
    assert rig.living() == []
    assert rig.attempt_folders() == []


@pytest.mark.parametrize("text", ["setsid sleep 600 & hold", "exec env -i sh -c 'touch ready; sleep 600'"])
def test_a_task_can_be_killed_after_both_engine_and_runner_died(rig, text):
    job = rig.shell(text, on_kill="echo undone >> undone")
    running_under_a_killed_engine(rig, job).kill()
    engine = rig.engine()
    engine.start(1, job)
    engine.executor.kill(1)
    assert engine.result(1)["outcome"] == "killed"
    assert rig.read("undone") == "undone\n"
    assert rig.living() == []


def test_a_kill_is_completed_if_the_runner_dies_in_the_middle(rig):
    job = rig.shell("trap 'touch warned' TERM; set +e; hold", on_kill="touch undone")
    first = rig.engine(grace=600)
    first.start(1, job)
    rig.wait_for("ready")
    first.executor.kill(1)
    rig.wait_for("warned")
    first.executor.close()
    rig.runner().kill()
    assert rig.engine().run(job)["outcome"] == "killed"
    assert rig.exists("undone")
    assert rig.living() == []


def test_a_script_keeps_the_warehouse_when_its_runner_dies(rig, engine):
    engine.start(1, rig.shell("hold; echo first >> order", warehouse=True))
    rig.wait_for("ready")
    engine.start(2, rig.shell("echo second >> order", warehouse=True))
    rig.until(lambda: is_wanted(rig.home.warehouse))
    runner = rig.runner()
    runner.kill()
    rig.wait_for_exit(runner)
    rig.until(lambda: is_wanted(rig.home.warehouse))
    rig.release()
    assert [engine.result(n)["outcome"] for n in (1, 2)] == ["lost", "success"]
    assert rig.read("order") == "first\nsecond\n"


def test_a_torn_result_is_no_result(rig, engine):
    job = rig.shell("echo ran >> ran")
    engine.run(job)
    state = rig.home.attempts / "1"
    state.write_bytes(state.read_bytes()[:-5])
    assert engine.executor.result(1) is None
    assert rig.engine().run(job)["outcome"] == "lost"
    assert engine.executor.result(1)["outcome"] == "lost"
    assert rig.read("ran") == "ran\n"


@pytest.mark.parametrize("last_claimed", [0, 9, 20])
def test_no_job_runs_twice_wherever_the_runner_dies(rig, engine, last_claimed):
    runner = rig.runner()
    engine.executor.start([(n, rig.shell(f"echo {n} >> ran")) for n in range(30)])
    rig.until(lambda: engine.executor.has_started(last_claimed))
    runner.kill()
    outcomes = {n: engine.result(n)["outcome"] for n in range(30)}
    ran = list(map(int, rig.read("ran").split()))
    assert len(ran) == len(set(ran))
    assert set(outcomes.values()) <= {"success", "lost"}
    assert {n for n in outcomes if outcomes[n] == "success"} <= set(ran)
    assert len(engine.reports) == 30


@pytest.mark.parametrize(("python", "message"), [("false", "runner died (status 1)"), ("gone", "cannot be started")])
def test_jobs_fail_clearly_while_runners_cannot_start(rig, monkeypatch, python, message):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", python)
        engine = rig.engine()
        result = engine.run(rig.shell("true"), 1)
        with pytest.raises(InputError, match="the query has no answer, because the sql runner"):
            engine.executor.query(rig.query("select 1")).future.result()
    assert result["outcome"] == "error"
    assert message in result["message"]
    assert message in rig.log()
    assert engine.run(rig.shell("true"), 2)["outcome"] == "success"


def test_a_running_task_is_not_failed_because_runners_cannot_start(rig, monkeypatch):
    job = rig.shell("hold")
    running_under_a_killed_engine(rig, job)
    monkeypatch.setattr(sys, "executable", "gone")
    engine = rig.engine()
    engine.start(1, job)
    assert engine.reports == []
    rig.release()
    assert engine.result(1)["outcome"] == "success"


def test_executors_of_one_boot_share_a_name(rig):
    assert rig.engine().executor.name == rig.engine().executor.name != "local:"
