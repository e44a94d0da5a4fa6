import pytest

from dawnline.connectors.base.file_lock import is_wanted

# Each starts a process that says "ready" once it has got as far away as it will.
CHILD = "sh -c 'touch ready; exec sleep 600'"
ESCAPES = {
    "grandchild": f"( ({CHILD}; true) & wait) &",
    "setsid": f"setsid {CHILD} &",
    "job control": f"set -m; {CHILD} &",
    "timeout": f"timeout 600 {CHILD} &",
    "double fork": f"(setsid {CHILD} >/dev/null 2>&1 57>&- &);",
    "empty environment": f"(env -i setsid {CHILD} &);",
    "only the session": f"(set -m; env -i {CHILD} 57>&- &);",
    "only the parent": f"env -i setsid {CHILD} 57>&- &",
    "deaf to TERM": f"(trap '' TERM; env -i setsid {CHILD} 57>&-) &",
}


@pytest.mark.parametrize("escape", ESCAPES)
def test_a_kill_leaves_no_process(rig, engine, escape):
    engine.start(1, rig.shell(f"{ESCAPES[escape]} sleep 600"))
    rig.wait_for("ready")
    engine.executor.kill(1)
    engine.executor.kill(1)
    assert engine.result(1)["outcome"] == "killed"
    assert rig.living() == []
    rig.until(lambda: not rig.attempt_folders())


def test_a_script_may_clean_up_but_is_killed_all_the_same(rig):
    engine = rig.engine(grace=60)
    job = rig.shell("trap 'sleep 0.1; echo cleaned > cleaned; exit 0' TERM; hold", on_kill="cat cleaned")
    engine.start(1, job)
    rig.wait_for("ready")
    engine.executor.kill(1)
    assert engine.result(1)["outcome"] == "killed"
    assert rig.log().endswith("cleaned\n")


def test_a_kill_spares_other_attempts(rig, engine):
    engine.executor.start([(1, rig.shell("touch first; sleep 600")), (11, rig.shell("hold"))])
    rig.wait_for("first")
    rig.wait_for("ready")
    engine.executor.kill(1)
    engine.result(1)
    rig.release()
    assert engine.result(11)["outcome"] == "success"


def test_many_kills_at_once_leave_no_process_and_spare_the_rest(rig, engine):
    doomed = range(2, 102)
    engine.start(1, rig.shell("hold"))
    engine.executor.start([(n, rig.shell(f"setsid sleep 600 & : > {n}.up; wait")) for n in doomed])
    rig.until(lambda: len(list(rig.work.glob("*.up"))) == len(doomed))
    for n in doomed:
        engine.executor.kill(n)
    assert {engine.result(n)["outcome"] for n in doomed} == {"killed"}
    rig.release()
    assert engine.result(1)["outcome"] == "success"
    assert rig.living() == []


def test_a_script_that_keeps_forking_is_ended(rig, engine):
    engine.start(1, rig.shell("trap '' TERM; touch ready; while :; do (setsid sleep 600 &); sleep 0.02; done"))
    rig.wait_for("ready")
    engine.executor.kill(1)
    assert engine.result(1)["outcome"] == "killed"
    assert rig.living() == []


@pytest.mark.parametrize(
    ("on_kill", "log"),
    [
        ('echo "$job $DAWNLINE_ATTEMPT" > /dev/stderr', "j7 1\n"),
        ("exit 3", "dawnline: on_kill ended with status 3\n"),
        ("sleep 600", "dawnline: on_kill did not end within 1.2s\n"),
    ],
)
def test_on_kill_runs_for_a_bounded_time_and_is_logged(rig, engine, on_kill, log):
    engine.start(1, rig.shell("echo begun; touch ready; exec sleep 600", env={"job": "j7"}, on_kill=on_kill))
    rig.wait_for("ready")
    engine.executor.kill(1)
    assert engine.result(1)["outcome"] == "killed"
    assert rig.log().startswith(f"begun\n{log}")
    assert rig.living() == []


def test_an_attempt_killed_before_its_start_never_starts(rig, engine):
    job = rig.shell("touch ran", on_kill="touch ran")
    engine.executor.kill(1)
    assert engine.run(job)["outcome"] == "killed"
    engine.executor.forget([1])
    rig.engine().run(job)
    assert not rig.exists("ran")


def test_an_attempt_that_had_ended_keeps_its_result(rig, engine):
    engine.start(1, rig.shell("hold", on_kill="touch undone"))
    rig.wait_for("ready")
    runner = rig.runner()
    runner.suspend()
    rig.release()
    for child in runner.children():  # The script, and on a slow machine the `cat` of its log.
        rig.wait_for_exit(child)
    engine.executor.kill(1)
    runner.resume()
    assert engine.result(1)["outcome"] == "success"
    assert not rig.exists("undone")


@pytest.mark.parametrize(("ending", "outputs"), [("exit 1", []), ("exit 0", ["never_set"])])
def test_what_a_failure_leaves_is_gone_before_its_result(rig, engine, ending, outputs):
    job = rig.shell(f"sleep 600 & timeout 600 sleep 600 & {ending}", outputs=outputs, on_kill="touch undone")
    assert engine.run(job)["outcome"] == "error"
    assert rig.living() == []
    assert not rig.exists("undone")


@pytest.mark.parametrize("redirection", ["", "> /dev/stderr"])
def test_what_a_success_leaves_runs_on_and_holds_nothing(rig, engine, redirection):
    job = rig.shell(f"(hold; echo later {redirection}) &", warehouse=True)
    assert engine.run(job)["outcome"] == "success"
    assert rig.engine().run(job) == engine.result(1)
    assert engine.run(rig.shell("true", warehouse=True), 2)["outcome"] == "success"
    rig.release()
    rig.until(lambda: rig.log() == "later\n")


def test_scripts_take_turns_with_the_warehouse_and_can_be_killed_waiting(rig, engine):
    engine.start(1, rig.shell("hold; echo first >> order", warehouse=True))
    rig.wait_for("ready")
    engine.start(2, rig.shell("echo killed >> order", warehouse=True))
    engine.start(3, rig.shell("echo $DAWNLINE_WAREHOUSE >> order", warehouse=True))
    rig.until(lambda: is_wanted(rig.home.warehouse))
    engine.executor.kill(2)
    assert engine.result(2)["outcome"] == "killed"
    rig.release()
    assert engine.result(3)["outcome"] == "success"
    assert rig.read("order") == f"first\n{rig.home.warehouse}\n"
