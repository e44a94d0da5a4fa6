"""Finding causes and fixing them: why, rerun, resume, mark-success, delete, repair and ad hoc runs."""

import shlex

import pytest

from tests.e2e.harness import DAY, members, until
from tests.e2e.terminal import on_a_terminal

NOOP = "tasks: {t: {noop: true}}"
STEPS = """
params: {region: east}
tasks:
  a: {shell: echo $region}
  b: {after: a, retry: 1, shell: 'test ! -e NAME_broken; export n=1', outputs: [n]}
  c: {after: b, shell: echo $n}
"""
CAUSES = ("failed", "missing", "frozen", "frozen_task", "cancelled", "incomplete", "stale", "paused", "newer")


@pytest.fixture(scope="module", autouse=True)
def published(shared):
    for name in ("rerun", "marked", "adhoc", "versioned", "filtered", "fixed", "days", *CAUSES):
        shared.workflow(name, STEPS.replace("NAME", name))
    for name in (*CAUSES, "fixed"):
        shared.workflow(f"after_{name}", f"depends_on: {name}\n{NOOP}")
    shared.workflow("weekly", f"depends_on: [{{workflow: days, offset: '(-7day,0]'}}]\n{NOOP}")
    shared.workflow("handled", "tasks: {a: {shell: 'false'}, page: {noop: true, after: {a: failure}}}")
    shared.workflow("deleted", "tasks: {t: {shell: echo hello}}")
    shared.workflow("held", f"max_parallel: 8\ntasks: {{t: {{shell: 'echo $bizdate >> held; {until('go')}'}}}}")
    shared.workflow("nightly", f"schedule: daily 02:00\n{NOOP}")
    shared.run("apply")


def attempts(project, workflow, date=DAY):
    return [task["attempts"] for task in project.api.get("/instance", workflow=workflow, date=date)["tasks"].values()]


def fail(project, workflow, first=DAY, last=DAY):
    project.write(f"{workflow}_broken", "")
    assert project.api.finish(project.api.backfill(workflow, first, last, no_retry=True)) == "failed"
    (project.root / f"{workflow}_broken").unlink()


def type_in(project, command):
    program, *args = shlex.split(command)
    assert program == "dawnline"
    return project.run(*args)


def bring_about(project, cause):
    """Returns the operation that waits for the mending, if there is one."""
    api, target = project.api, {"workflows": [cause], "date": DAY}
    if cause in ("failed", "newer"):
        fail(project, cause)
    if cause == "newer":
        project.publish(cause, STEPS.replace("east", "west"))
    elif cause in ("frozen", "frozen_task", "cancelled"):
        api.post("/workflows/freeze", {"workflows": [cause if cause == "frozen" else f"{cause}:b"]})
        operation = api.run(cause)
        while not api.get(f"/operations/{operation}", wait=0.02)["needs_operator"]:
            pass
        if cause != "cancelled":
            return operation
        api.post("/instances/kill", target)
        api.post("/workflows/unfreeze", {"workflows": [f"{cause}:b"]})
    elif cause == "incomplete":
        api.finish(api.backfill(f"{cause}:a", DAY, DAY))
    elif cause == "stale":
        api.finish(api.run("after_stale", upstream=True))
        api.finish(api.post("/reruns", target)["operation"])
    elif cause == "paused":
        api.post("/workflows/freeze", {"workflows": [cause]})
        operation = api.backfill(cause, DAY, DAY)
        api.post(f"/operations/{operation}/pause")
        api.post("/workflows/unfreeze", {"workflows": [cause]})
    return None


@pytest.mark.parametrize("cause", CAUSES)
def test_the_command_that_why_gives_mends_its_cause(shared, cause):
    waiting = bring_about(shared, cause)
    (found,) = shared.json("why", f"after_{cause}", "--date", DAY)["causes"]
    assert found["kind"] == {"frozen_task": "frozen", "newer": "failed"}.get(cause, cause)
    type_in(shared, found["fix"])
    if waiting:
        shared.api.finish(waiting)
    assert shared.api.get("/why", workflow=cause, date=DAY)["causes"] == []
    left = [
        (each["kind"], each["workflow"])
        for each in shared.api.get("/why", workflow=f"after_{cause}", date=DAY)["causes"]
    ]
    assert left == ([] if cause == "stale" else [("missing", f"after_{cause}")])


def test_why_sums_up_causes_that_are_alike_with_one_command_for_all(shared):
    fail(shared, "days", "2026-03-01", "2026-03-04")
    shared.api.finish(shared.api.backfill("days", "2026-03-05", "2026-03-07"))
    for date, kind in (("2026-03-07", "failed (error)"), ("2026-03-11", "has never run")):
        _, message, command = shared.run("why", "weekly", "--date", date).stdout.splitlines()
        assert kind in message
        assert "likewise 3 more" in message
        type_in(shared, command)
        shared.api.finish(shared.api.run("weekly", date))
        assert shared.run("why", "weekly", "--date", date).stdout == f"weekly {date} has succeeded, and is not stale.\n"


def test_an_instance_to_come_is_shown_and_explained_and_can_be_killed(shared):
    shown = shared.run("show", "nightly", "--date", "2100-01-01").stdout
    assert "still to come" in shown
    assert "is not due until 2100-01-02T02:00:00+00:00" in shown
    shared.run("kill", "nightly", "--date", "2100-01-01")
    assert [each["kind"] for each in shared.json("why", "nightly", "--slot", "2100-01-02 02:00")["causes"]] == [
        "cancelled"
    ]


def test_a_failure_handler_is_not_expected_to_go_stale(shared):
    assert shared.api.finish(shared.api.run("handled")) == "failed"
    assert shared.json("rerun", "handled", "--date", DAY, "--task", "a", "--dry-run")["stale"] == []


def test_rerun_takes_all_tasks_or_some_and_what_follows_them(shared):
    shared.api.finish(shared.api.run("rerun"))
    command = ("rerun", "rerun", "--date", DAY)
    plan = shared.json(*command, "--task", "a", "--task", "b", "--dry-run")
    assert (plan["instances"][0]["tasks"], [each["workflow"] for each in plan["stale"]]) == (["a", "b"], ["rerun"])
    shared.run(*command, "--task", "b", "--downstream")
    assert attempts(shared, "rerun") == [1, 2, 2]
    shared.api.finish(shared.json(*command, "-p", "region=west", "--detach")["operation"])
    assert (attempts(shared, "rerun"), shared.api.log("rerun", "a")) == ([2, 3, 3], "west\n")
    runs = shared.run("show", "rerun", "--date", DAY).stdout.splitlines()[-3:]
    assert [line.split()[:3] for line in runs] == [[number, "success", "1"] for number in "123"]
    assert runs[-1].endswith("region=west")


def test_a_newer_version_has_to_be_chosen_or_declined_and_an_unpublished_edit_is_noted(shared):
    shared.api.finish(shared.api.run("versioned"))
    command = ("rerun", "versioned", "--date", DAY)
    shared.workflow("versioned", STEPS.replace("echo $region", "echo new"))
    assert "files differ" in shared.run(*command).stderr
    shared.run("apply")
    assert "--latest" in shared.refused(*command)
    assert "files differ" not in shared.run(*command, "--original").stderr
    assert shared.api.log("versioned", "a") == "east\n"
    shared.run(*command, "--latest")
    assert (shared.api.log("versioned", "a"), attempts(shared, "versioned")) == ("new\n", [4, 4, 4])


def test_a_filter_chooses_the_instances(shared):
    fail(shared, "filtered", "2026-03-01", "2026-03-03")
    done = shared.json("resume", "filtered", "--state", "failed", "--from", "2026-03-02")
    assert members(done) == [("filtered", "2026-03-02"), ("filtered", "2026-03-03")]
    resumed = shared.run("resume", "filtered", "--from", "2026-03-01", "--to", "2026-03-03")
    assert "Left out filtered 2026-03-02 and 1 more: it has nothing to resume" in resumed.stderr
    shared.run("rerun", "filtered", "--slot", "2026-03-03T00:00", "--task", "a")
    assert members(shared.json("rerun", "filtered", "--stale")) == [("filtered", "2026-03-02")]


def test_mark_success_gives_outputs_to_what_goes_on_and_adopts_history(shared):
    fail(shared, "marked")
    command = ("mark-success", "marked", "--date", DAY, "--task", "b")
    assert "--output n=VALUE" in shared.refused(*command)
    shared.run(*command, "--output", "n=a=$b")
    assert (attempts(shared, "marked"), shared.api.log("marked", "c")) == ([1, 1, 1], "a=$b\n")

    assert len(shared.json("mark-success", "marked", "--from", "2025-01-01", "--to", "2025-12-31")["instances"]) == 365
    assert attempts(shared, "marked", "2025-06-01") == [0, 0, 0]
    assert shared.run("show", "marked", "--date", "2025-06-01").stdout.count("marked by an operator") == 3
    assert "marked as a success" in shared.refused("logs", "marked", "a", "--date", "2025-06-01")


def test_an_ad_hoc_run_stays_out_of_the_record_and_goes_by_its_id(shared):
    shared.write("adhoc_broken", "")
    said = shared.run("run", "adhoc", "--date", DAY, "--adhoc", "--no-retry", status=1).stdout
    (instance,) = shared.json("instances", "--adhoc")
    named = ("--id", str(instance["id"]))
    assert f"dawnline logs adhoc b {' '.join(named)}" in said
    assert f"`dawnline show adhoc {' '.join(named)}`" in said
    assert shared.api.instances("adhoc") == []
    assert shared.json("show", "adhoc", *named)["tasks"]["b"]["attempts"] == 1
    (shared.root / "adhoc_broken").unlink()
    type_in(shared, shared.json("why", "adhoc", *named)["causes"][0]["fix"])
    assert shared.run("logs", "adhoc", "c", *named).stdout == "1\n"
    shared.run("delete", *named)
    assert shared.api.instances("adhoc", adhoc=True) == []


def test_delete_asks_a_terminal_and_takes_the_logs_too(shared):
    shared.api.finish(shared.api.backfill("deleted", "2026-03-04", "2026-03-06"))
    log = shared.home.log(shared.api.task("deleted")["history"][0]["id"])
    command = ("delete", "deleted", "--date", DAY)
    assert "Nothing was deleted" in shared.run(*command, "--dry-run").stdout
    assert on_a_terminal(shared, *command, prompt="Go on?", keys=b"n\n")[0] == 2
    assert log.exists()
    assert on_a_terminal(shared, *command, prompt="Go on?", keys=b"y\n")[0] == 0
    assert not log.exists()
    assert on_a_terminal(shared, "delete", "deleted", "--to", DAY, "--yes", prompt="Deleted 1", keys=b"")[0] == 0
    assert [each["bizdate"] for each in shared.api.instances("deleted")] == ["2026-03-06"]


def test_what_is_running_is_neither_rerun_nor_marked_nor_deleted_and_a_set_is_killed(shared):
    operation = shared.api.backfill("held", "2026-03-04", DAY)
    shared.wait_for("held")
    before = shared.api.get("/operations")
    for verb in ("rerun", "mark-success", "delete"):
        assert "running" in shared.refused(verb, "held", "--date", DAY)
    assert shared.api.get("/operations") == before
    assert "Killed 2 instances" in shared.run("kill", "held", "--state", "running").stdout
    shared.api.finish(operation)
    assert [each["state"] for each in shared.api.instances("held")] == ["cancelled"] * 2


def test_repair_reruns_what_failed_or_is_stale_even_if_the_files_are_broken(shared):
    shared.api.finish(shared.api.backfill("fixed", "2024-03-01", "2024-03-02", downstream=True))
    fail(shared, "fixed", "2024-03-02", "2024-03-02")
    command = ("repair", "--from", "2024-01-01", "--to", "2024-12-31")
    expected = [("fixed", "2024-03-02"), ("after_fixed", "2024-03-02")]
    assert members(shared.json(*command, "--dry-run")) == expected
    assert shared.run(*command, "rerun").stdout == "Nothing to do.\n"
    shared.workflow("torn", "tasks: [")
    try:
        assert members(shared.json(*command)) == expected
    finally:
        (shared.root / "workflows/torn.yaml").unlink()
    assert shared.json(*command)["instances"] == []
