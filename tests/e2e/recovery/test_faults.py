"""The guarantees that hold when processes die. Every kill here is a real SIGKILL."""

import time
from datetime import datetime
from itertools import pairwise

import pytest

from tests.e2e.harness import DAY, eventually, is_gone, until
from tests.services import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES

# The lock outlives the script for as long as any of its processes does, so a second attempt would find it taken.
HELD = f"""
tasks:
  t:
    retry: {{retries}}
    shell: |
      exec 9> alone
      flock -n 9 || echo overlap >> events
      echo $$ >> pids
      echo start >> events
      {until("go")}
      echo end >> events
"""


def kill(process):
    process.kill()
    eventually(lambda: is_gone(process.pid))


def causes(project, workflow="w"):
    return [attempt["cause"] for attempt in project.api.task(workflow)["history"]]


def start_held(project, retries):
    project.serve()
    project.publish("w", HELD.format(retries=retries))
    operation = project.api.run("w")
    project.wait_for("events")
    return operation


def let_the_runner_catch_up(project):
    """It takes jobs in order, so once a later one has ended it has decided about the earlier."""
    project.publish("probe", "tasks: {t: {shell: 'true'}}")
    assert project.api.finish(project.api.run("probe")) == "success"


def test_an_acknowledged_publication_and_kill_survive(project):
    operation = start_held(project, retries=3)
    project.publish("other", "tasks: {t: {noop: true}}")
    runner = project.runner("process")
    runner.suspend()  # So that the kill is acknowledged, and not yet carried out.
    project.api.post("/instances/kill", {"workflows": ["w"], "date": DAY})
    project.crash()
    kill(runner)
    project.serve()
    project.api.finish(operation)
    assert (project.api.task("w")["state"], project.lines("events")) == ("cancelled", ["start"])
    assert is_gone(int(project.lines("pids")[0]))
    assert [each["name"] for each in project.api.every("/workflows")] == ["other", "w"]


def test_every_due_period_gets_one_instance_across_kills(project):
    project.serve()
    project.publish(
        "tick",
        """
        schedule: {interval: 1s, from: "2026-01-01 00:00"}
        max_parallel: 4
        tasks: {t: {shell: echo $slot >> slots}}
        """,
    )
    for phase in (0.0, 0.003, 0.5, 0.997):  # On both sides of the moment at which a slot is committed.
        project.wait_for("slots")
        time.sleep((phase - time.time()) % 1)
        project.crash()
        project.serve()
    restarted = time.time()

    def settled():
        instances = project.api.instances("tick")
        slots = [datetime.fromisoformat(each["slot"]).timestamp() for each in instances]
        past = [each for each, slot in zip(instances, slots, strict=True) if slot <= restarted]
        return slots[-1] > restarted and all(each["ended"] for each in past) and (slots, past)

    slots, past = eventually(settled)
    assert {later - earlier for earlier, later in pairwise(slots)} == {1}
    assert {(each["state"], each["run"]) for each in past} == {("success", 1)}
    ran = project.lines("slots")
    assert {ran.count(each["slot"]) for each in past} == {1}


@pytest.mark.parametrize("engine_too", [False, True])
def test_a_retry_never_overlaps_an_attempt_whose_runner_was_killed(project, engine_too):
    operation = start_held(project, retries=1)
    runner = project.runner("process")
    if engine_too:
        project.crash()
        kill(runner)
        project.serve()
    else:
        kill(runner)
    let_the_runner_catch_up(project)
    assert (project.api.task("w")["state"], causes(project)) == ("running", [None])

    project.write("go", "")
    assert project.api.finish(operation) == "success"
    assert project.lines("events") == ["start", "end", "start", "end"]
    assert causes(project) == ["lost", None]


def test_running_tasks_outlive_the_server_and_their_results_are_collected(project):
    project.serve()
    project.publish(
        "w",
        f"""
        tasks:
          early: {{shell: 'echo $$ >> early; {until("go1")}; echo while down; export n=7', outputs: [n]}}
          failing: {{shell: 'echo $$ >> failing; {until("go1")}; exit 4', allow_failure: true}}
          late: {{shell: 'echo $$ >> late; {until("go2")}'}}
          t: {{after: [early, late], shell: echo got $n}}
        """,
    )
    operation = project.api.run("w")
    early, failing, late = (int(project.wait_for(name)[0]) for name in ("early", "failing", "late"))
    project.crash()
    project.write("go1", "")
    eventually(lambda: is_gone(early) and is_gone(failing))
    project.serve()
    assert not is_gone(late)
    project.write("go2", "")

    assert project.api.finish(operation) == "success"
    assert (project.api.log("w", "early"), project.api.log("w")) == ("while down\n", "got 7\n")
    assert [each["exit_code"] for each in project.api.task("w", "failing")["history"]] == [4]
    assert [len(project.lines(name)) for name in ("early", "failing", "late")] == [1, 1, 1]


def test_an_attempt_that_was_recorded_and_not_started_starts_later_at_no_cost(project):
    project.serve()
    project.publish("w", "tasks: {t: {shell: echo ran >> events}}")
    runner = project.runner("process")
    runner.suspend()
    operation = project.api.run("w")
    eventually(lambda: project.api.instances("w"))
    (recorded,) = eventually(lambda: project.api.task("w")["history"])
    project.crash()
    kill(runner)
    assert project.lines("events") == []

    project.serve()
    assert project.api.finish(operation) == "success"
    assert [each["id"] for each in project.api.task("w")["history"]] == [recorded["id"]]
    assert project.lines("events") == ["ran"]


def test_an_attempt_whose_result_is_gone_is_lost_even_though_it_ended_well(project):
    operation = start_held(project, retries=0)
    runner = project.runner("process")
    project.crash()
    kill(runner)
    project.write("go", "")
    eventually(lambda: is_gone(int(project.lines("pids")[0])))
    project.serve()
    assert project.api.finish(operation) == "failed"
    assert (causes(project), project.lines("events")) == (["lost"], ["start", "end"])


def test_after_a_reboot_an_attempt_without_a_claim_is_lost_not_started(project):
    """A power cut can take with it the file that shows that an attempt began."""
    project.workflow("once", "tasks: {t: {shell: 'echo ran >> once; sleep 600'}}")
    operation = start_held(project, retries=1)
    project.run("run", "once", "--date", DAY, "--apply", "--detach")
    project.wait_for("once")
    project.crash()
    project.kill_all()
    for log in project.home.root.glob("logs/*/*"):
        log.unlink()
    with project.database() as connection:
        assert connection.exec_driver_sql("UPDATE attempt SET worker = worker || ', an earlier boot'").rowcount == 2

    project.write("go", "")
    project.serve()
    assert project.api.finish(operation) == "success"
    assert (causes(project), project.lines("events")) == (["lost", None], ["start", "start", "end"])
    (attempt,) = project.api.task("once")["history"]
    assert (attempt["cause"], project.lines("once")) == ("lost", ["ran"])
    assert "restarted" in attempt["message"]


LOAD = """
params: {last: {type: sql}}
tasks:
  t:
    sql: |
      DELETE FROM target WHERE n = 1;
      INSERT INTO target VALUES (99);
      COPY (SELECT 1) TO 'written_${bizdate}.csv';
      ${last}
"""
ENDLESS = "SELECT count(*) FROM range(1000000000000000) WHERE hash(range) = 1"


@pytest.mark.parametrize(
    ("day", "fault", "state", "cause"),
    [
        (1, "error", "failed", "error"),
        (2, "kill", "cancelled", "killed"),
        (3, "runner", "failed", "lost"),
        (4, "everything", "failed", "lost"),
    ],
)
def test_a_load_that_fails_or_is_killed_leaves_its_target_as_it_was(shared, day, fault, state, cause):
    date = f"2026-03-0{day}"
    shared.publish("load", LOAD)
    shared.api.rows("CREATE OR REPLACE TABLE target AS FROM (VALUES (1), (2)) AS v(n)")
    operation = shared.api.run("load", date, params={"last": "SELECT error('no')" if fault == "error" else ENDLESS})
    shared.wait_for(f"written_2026030{day}.csv")
    if fault == "kill":
        shared.run("kill", "load", "--date", date)
    elif fault == "runner":
        kill(shared.runner("sql"))
    elif fault == "everything":
        shared.crash()
        shared.kill_all()
        shared.serve()
    shared.api.finish(operation)
    task = shared.api.task("load", date=date)
    assert (task["state"], task["cause"]) == (state, cause)
    assert shared.api.rows("FROM target ORDER BY n") == [[1], [2]]
