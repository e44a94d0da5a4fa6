"""Scripts that use a scratch file of the same name in their shared working directory."""

import json

import pytest

from tests.e2e.harness import DAY, eventually, until

SCRIPTS = {
    "shell": {"shell": "echo $bizdate > tmp.csv; sleep 0.1; cp tmp.csv shell_$bizdate"},
    "moved": {"shell": "echo $bizdate > ../tmp.csv; sleep 0.1; mv ../tmp.csv ../moved_$bizdate", "cwd": "sub"},
    "python": {"python": {"file": "scripts/scratch.py"}},
}
PYTHON = """
import os, shutil, time
with open("./tmp.csv", "w") as file:
    print(os.environ["bizdate"], file=file)
time.sleep(0.1)
shutil.copy("./tmp.csv", "python_" + os.environ["bizdate"])
"""
WAITING = "Waiting for another task that uses"


def workflow(project, name, **task):
    project.workflow(name, json.dumps({"tasks": {"t": task}}))


def hold(project, script):
    """Starts a workflow that runs until the file `go` exists."""
    workflow(project, "holder", shell=script.replace("HOLD", f"date > ready; {until('go')}"))
    project.run("apply")
    project.serve()
    operation = project.api.run("holder")
    project.wait_for("ready")
    return operation


def wait_in_line(project, name):
    operation = project.api.run(name)
    eventually(lambda: project.api.task(name)["history"] and WAITING in project.api.log(name))
    return operation


def test_each_date_of_each_workflow_reads_back_its_own_rows(project):
    project.write("scripts/scratch.py", PYTHON)
    (project.root / "sub").mkdir()
    for name, task in SCRIPTS.items():
        workflow(project, name, **task)
    project.run("apply")
    project.run("backfill", *SCRIPTS, "--from", "2026-03-01", "--to", "2026-03-04", "--parallel", "8")
    days = [f"2026030{day}" for day in range(1, 5)]
    found = {name: [line for day in days for line in project.lines(f"{name}_{day}")] for name in SCRIPTS}
    assert found == dict.fromkeys(SCRIPTS, days)


@pytest.mark.parametrize(
    ("first", "second", "cwd"),
    [
        ("date > last.txt", "date > last.txt", "."),
        ("date > a.csv; cat a.csv", "cat a.csv", "."),
        ("date > a.csv; cat a.csv", "date > b.csv; cat b.csv", "."),
        ("date > a.csv; cat a.csv", "date > a.csv; cat a.csv", "sub"),
        ("date > a.csv; cat a.csv", 'cd "$DAWNLINE_FILES"; date > a.csv; cat a.csv', "."),
    ],
)
def test_scripts_that_cannot_harm_each_other_run_together(project, first, second, cwd):
    (project.root / "sub").mkdir()
    workflow(project, "other", shell=second, cwd=cwd)
    hold(project, f"{first}; HOLD")
    assert project.api.finish(project.api.run("other")) == "success"
    assert project.api.task("holder")["state"] == "running"


def test_the_wait_lasts_through_a_restart_and_takes_no_worker_and_no_time(project):
    project.env["DAWNLINE_WORKERS"] = "2"
    for name in "early", "late":
        workflow(project, name, shell=f"echo {name} > a.tmp", timeout="2s")
    workflow(project, "clock", shell="sleep 600", timeout="3s")
    operations = [hold(project, "echo holder > a.tmp; HOLD; cp a.tmp kept"), wait_in_line(project, "early")]
    project.crash()
    project.serve()
    operations.append(wait_in_line(project, "late"))
    assert project.api.finish(project.api.run("clock")) == "failed"
    project.write("go", "")
    assert [project.api.finish(each) for each in operations] == ["success"] * 3
    assert (project.lines("kept"), project.lines("a.tmp")) == (["holder"], ["late"])


def test_a_script_that_is_killed_while_it_waits_never_starts(project):
    workflow(project, "other", shell="echo other > a.csv")
    holder = hold(project, "echo holder > a.csv; HOLD; cat a.csv")
    wait_in_line(project, "other")
    project.run("kill", "other", "--date", DAY)
    eventually(lambda: "killed before it started" in project.api.log("other"))
    project.write("go", "")
    assert (project.api.finish(holder), project.lines("a.csv")) == ("success", ["holder"])
