"""Each option of `backfill` affects the plan, and a running backfill can be controlled."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from dawnline.actions.runs.submit import SMALL_PLAN
from tests.e2e.harness import DAY, Project, eventually, members, until

NOOP = "tasks: {t: {noop: true}}"
ONE_DAY = ("--from", DAY, "--to", DAY)
THREE_DAYS = ("--from", "2026-03-01", "--to", "2026-03-03")
HELD = "tasks: {{t: {{shell: 'echo $bizdate >> {0}; " + until("{0}_go") + "'}}}}"
WORKFLOWS = {
    "ods": "tasks: {a: {noop: true}, b: {after: a, noop: true}}",
    "dwd": "depends_on: ods\ntasks: {query: {sql: SELECT 1}, mail: {noop: true}}",
    "ads": f"depends_on: dwd\n{NOOP}",
    "cold": f"depends_on: ods\n{NOOP}",
    "extra": NOOP,
    "daily": NOOP,
    "window": f"depends_on: [{{workflow: daily, offset: '(-2day,0]'}}]\n{NOOP}",
    "hourly": f"schedule: hourly\ntimer: off\n{NOOP}",
    "ordered": "max_parallel: 8\ntasks: {t: {shell: echo $bizdate >> ordered}}",
    "valued": "params: {v: none}\ntasks: {a: {shell: echo $v}, b: {shell: echo $v}, c: {shell: echo $v}}",
    "flaky": "tasks: {t: {retry: 2, shell: 'echo $bizdate >> flaky; test $bizdate != 20260302 -o -e mended'}}",
    "wide": HELD.format("wide"),
    "steered": HELD.format("steered"),
    "later": NOOP,
    "edited": NOOP,
}


@pytest.fixture(scope="module", autouse=True)
def published(shared, tmp_path_factory):
    for name, text in WORKFLOWS.items():
        shared.workflow(name, text)
    shared.run("apply")
    shared.api.post("/workflows/freeze", {"workflows": ["cold"]})
    sales = Project(tmp_path_factory.mktemp("sales"))
    sales.write("dawnline.yaml", "space: sales")
    sales.workflow("report", f"depends_on: default/ods\n{NOOP}")
    sales.run("apply", env={"DAWNLINE_SERVER": shared.api.url, "DAWNLINE_TOKEN": shared.api.token})
    sales.close()


@pytest.mark.parametrize(
    ("arguments", "selected", "left_out"),
    [
        ("ods:a extra", "extra ods:a", ""),
        ("ods --downstream", "ads cold dwd ods report", ""),
        ("ods --downstream --space sales", "ods report", "ads cold dwd"),
        ("ods --downstream --type SQL,shell", "dwd:query ods", "ads cold report"),
        ("ods --downstream --skip-frozen", "ads dwd ods report", "cold"),
        ("ods --include extra,dwd:mail --include sales/report", "dwd:mail extra ods report", ""),
        ("ods --downstream --exclude cold,ads --exclude sales/report", "dwd ods", "ads cold report"),
        ("ods --downstream --exclude cold,dwd --ignore-dependencies", "ads ods report", "cold dwd"),
        ("ads --upstream", "ads dwd ods", ""),
        ("ads --ignore-dependencies", "ads", ""),
    ],
)
def test_the_selection(shared, arguments, selected, left_out):
    plan = shared.json("backfill", *arguments.split(), *ONE_DAY, "--dry-run")
    assert (
        sorted(":".join([each["workflow"], *(each["tasks"] or ())]) for each in plan["instances"]) == selected.split()
    )
    assert sorted(each["workflow"] for each in plan["left_out"]) == left_out.split()


def test_excluding_a_workflow_that_never_ran_refuses_its_readers(shared):
    refusal = shared.refused("backfill", "ods", *ONE_DAY, "--downstream", "--exclude", "cold,dwd")
    assert f"ads for {DAY} needs dwd for {DAY}, which never ran" in refusal


def test_what_is_left_out_and_what_becomes_stale_are_listed_by_a_dry_run_and_noted_by_a_real_one(shared):
    shared.api.finish(shared.api.backfill("window", DAY, "2026-03-06", upstream=True))
    command = ("backfill", "daily", *ONE_DAY, "--downstream", "--range-only")
    assert [" ".join(line.split()) for line in shared.run(*command, "--dry-run").stdout.splitlines() if line] == [
        "ORDER WORKFLOW BIZDATE SLOT TASKS",
        "1 daily 2026-03-05 2026-03-06T00:00:00+00:00 all",
        "2 window 2026-03-05 2026-03-06T00:00:00+00:00 all",
        "Left out:",
        "WORKFLOW BIZDATE SLOT BECAUSE",
        "window 2026-03-06 2026-03-07T00:00:00+00:00 it is outside the range",
        "Will become stale:",
        "WORKFLOW BIZDATE SLOT",
        "window 2026-03-06 2026-03-07T00:00:00+00:00",
        "2 instances of 2 workflows, 2026-03-05. Nothing was run.",
    ]
    notes = shared.run(*command).stderr
    assert "Left out window 2026-03-06: it is outside the range." in notes
    assert "Will become stale: 1 instance, window 2026-03-06." in notes
    eventually(lambda: [each["bizdate"] for each in shared.api.instances("window", stale=True)] == ["2026-03-06"])


def test_between_keeps_a_time_of_day_and_only_unsuccessful_may_find_nothing_to_do(shared):
    command = ("backfill", "hourly", *ONE_DAY, "--between", "01:30-03:00", "--only-unsuccessful")
    assert [each["slot"][11:16] for each in shared.json(*command)["instances"]] == ["02:00", "03:00"]
    again = shared.json(*command)
    assert (again["operation"], again["instances"]) == (None, [])


def test_order_runs_one_at_a_time_and_the_default_name_says_what_and_when(shared):
    shared.run("backfill", "ordered", *THREE_DAYS, "--order", "DESC")
    assert shared.lines("ordered") == ["20260303", "20260302", "20260301"]
    shared.api.finish(shared.api.run("ordered"))
    assert [each["kind"] for each in shared.json("operations", "ordered")] == ["run", "backfill"]
    (listed,) = shared.json("backfills", "ordered")
    assert re.fullmatch(r"P_ordered_\d{14}", listed["name"])


def test_unlimited_runs_all_at_once(shared):
    operation = shared.json("backfill", "wide", *THREE_DAYS, "--parallel", "unlimited", "--detach")["operation"]
    eventually(lambda: len(shared.lines("wide")) == 3)
    shared.write("wide_go", "")
    assert shared.api.finish(operation) == "success"


def test_a_value_goes_to_all_tasks_or_to_one(shared):
    shared.run("backfill", "valued", *ONE_DAY, "-p", "v=all", "-p", "b:v=x:y=z", "-p", "valued:c:v=one")
    assert [shared.api.log("valued", task) for task in "abc"] == ["all\n", "x:y=z\n", "one\n"]


def test_a_failed_backfill_says_how_to_go_on_and_keeps_its_results(shared):
    said = shared.run("backfill", "flaky", *THREE_DAYS, "--no-retry", status=1).stdout
    shared.write("mended", "")
    assert "3 success" in shared.run(*re.search("`dawnline (resume .*?)`", said)[1].split()).stdout
    assert shared.lines("flaky") == ["20260301", "20260302", "20260303", "20260302"]


def test_a_backfill_is_paused_killed_and_resumed_by_its_name(shared):
    operation = shared.json("backfill", "steered", *THREE_DAYS, "--name", "三月 补数", "--detach")["operation"]
    shared.wait_for("steered")
    assert shared.json("pause", "三月 补数")["state"] == "paused"
    shared.write("steered_go", "")
    eventually(
        lambda: [each["kind"] for each in shared.api.get(f"/operations/{operation}")["causes"]][:1] == ["paused"]
    )
    assert shared.json("kill", "--operation", "三月 补数")["counts"] == {"success": 1, "cancelled": 2}
    assert "has ended" in shared.refused("pause", "--operation", str(operation))
    shared.run("resume", "--operation", "三月 补数", "--detach")
    assert shared.json("follow", "三月 补数")["state"] == "success"
    assert shared.lines("steered") == ["20260301", "20260302", "20260303"]

    shared.api.finish(shared.api.backfill("extra", "2020-01-01", "2020-01-01", name="三月 补数"))
    assert "several operations are named" in shared.refused("follow", "三月 补数")


def test_a_backfill_waits_for_its_start_time(shared):
    operation = shared.json("backfill", "later", *ONE_DAY, "--at", "2100-01-01 02:00", "--detach")["operation"]
    assert "1 pending; starts at 2100-01-01 02:00:00 UTC" in shared.run("backfills", "later").stdout
    shared.api.post(f"/operations/{operation}/kill")
    assert shared.api.instances("later") == []
    soon = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=2)
    shared.run("backfill", "later", *ONE_DAY, "--start-at", soon.isoformat())
    assert datetime.fromisoformat(shared.api.instances("later")[0]["started"]) >= soon


def test_a_task_s_name_works_with_the_check_of_the_files(shared):
    shared.workflow("edited", "tasks: {t: {noop: true}, new: {noop: true}}")
    assert "workflows/edited.yaml" in shared.refused("backfill", "edited:t", *ONE_DAY)
    assert members(shared.json("backfill", "edited:new", *ONE_DAY, "--apply")) == [("edited", DAY)]
    assert "not selected, and has never run" in shared.run("show", "edited", "--date", DAY).stdout


def test_a_plan_too_large_for_the_server_s_own_process_is_whole_and_in_order(shared):
    plan = shared.json("backfill", "hourly", "--from", "2020-01-01", "--to", "2022-12-31", "--dry-run")
    slots = [each["slot"] for each in plan["instances"]]
    assert len(slots) == 1096 * 24 > SMALL_PLAN.instances
    assert slots == sorted(set(slots))


def test_workflows_shows_what_is_frozen_and_what_is_not_online(shared):
    shared.workflow("extra", f"description: next\n{NOOP}")
    shared.run("apply", "extra", "--no-online")
    shared.api.post("/workflows/freeze", {"workflows": ["valued:a"]})
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in shared.run("workflows").stdout.splitlines()}
    shared.run("online", "extra")
    assert rows["extra"] == "online_with_new_version 1 1 version 2 is published"
    assert (rows["cold"], rows["valued"]) == ("online 1 1 frozen", "online 1 3 frozen tasks: a")
