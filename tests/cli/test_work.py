"""Starting, inspecting and killing work."""

import json
import signal
from datetime import UTC, datetime, timedelta

import pytest

from tests.e2e.harness import DAY, eventually, is_gone, members, until
from tests.e2e.terminal import on_a_terminal

NOOP = "tasks: {t: {noop: true}}"
HELD = f"tasks: {{t: {{shell: 'echo $$ >> pids$bizdate; echo begun; {until('go$bizdate')}; echo ended'}}}}"
WORKFLOWS = {
    "latest": NOOP,
    "many": NOOP,
    "source": NOOP,
    "reader": f"depends_on: source\n{NOOP}",
    "hourly": f"schedule: hourly\ntimer: off\n{NOOP}",
    "held": f"max_parallel: 8\n{HELD}",
    "serial": HELD,
    "branches": f"""
        tasks:
          slow: {{shell: 'echo $$ > slow; sleep 600'}}
          next: {{after: slow, noop: true}}
          other: {{shell: '{until("go_other")}'}}
        """,
    "suspending": "on_failure: suspend\ntasks: {a: {shell: exit 1}, b: {after: {a: finished}, noop: true}}",
    "订单": """
        tasks:
          加载: {shell: export rows=3, outputs: [rows]}
          检查: {after: 加载, retry: 1, shell: 'echo x >> tries; echo 第 $(wc -l < tries) 次; exit 3'}
          导出: {after: 检查, noop: true}
        """,
}


@pytest.fixture(scope="module", autouse=True)
def published(shared):
    for name, text in WORKFLOWS.items():
        shared.workflow(name, text)
    shared.run("apply")


@pytest.fixture(scope="module")
def failure(shared, published):
    return shared.run("run", "订单", "--date", "2026年3月5日", status=1)


def test_run_takes_the_latest_due_slot_by_default(shared):
    before = datetime.now(UTC)
    ((_, bizdate),) = members(shared.json("run", "latest"))
    assert bizdate in {str((now - timedelta(days=1)).date()) for now in (before, datetime.now(UTC))}


def test_a_date_names_all_its_slots_and_a_slot_one(shared):
    assert len(shared.json("run", "hourly", "--date", "20260305")["instances"]) == 24
    assert "name one with --slot" in shared.refused("show", "hourly", "--date", DAY)
    shared.run("run", "hourly", "--slot", "2026-03-06T00:00")
    shown = shared.json("show", "hourly", "--slot", "2026-03-06T08:00+08:00")
    assert (shown["bizdate"], shown["run"]) == (DAY, 2)


def test_a_missing_upstream_is_refused_added_or_ignored(shared):
    assert "--upstream" in shared.refused("run", "reader", "--date", "2025-01-01")
    done = shared.json("run", "reader", "--date", "2025-01-01", "--upstream")
    assert members(done) == [("source", "2025-01-01"), ("reader", "2025-01-01")]
    done = shared.json("run", "reader", "--date", "2025-01-02", "--ignore-dependencies")
    assert members(done) == [("reader", "2025-01-02")]


def test_a_dry_run_gives_the_plan_that_the_backfill_then_carries_out(shared):
    command = ("backfill", "source", "--from", "2026/3/1", "--to", "2026/3/2", "--downstream", "--name", "补数")
    plan = shared.json(*command, "--dry-run")
    assert members(plan) == [(name, f"2026-03-0{day}") for day in (1, 2) for name in ("source", "reader")]
    assert "4 instances of 2 workflows" in shared.run(*command, "--dry-run").stdout
    assert shared.api.instances("source", **{"from": "2026-03-01"}) == []
    assert members(shared.json(*command)) == members(plan)
    (newest,) = shared.json("operations", "--limit", "1")
    assert (newest["name"], newest["state"], newest["counts"]) == ("补数", "success", {"success": 4})


def test_a_failure_is_explained_with_its_log_and_a_command_that_works(shared, failure):
    lines = failure.stdout.splitlines()
    assert lines[:3] == [f"订单 {DAY}: failed", "  task 检查: exit status 3", "    | 第 2 次"]
    assert shared.run(*lines[3].split()[1:]).stdout == "第 2 次\n"


def test_show_gives_each_task(shared, failure):
    shown = shared.json("show", "订单", "--date", DAY)
    assert (shown["workflow"], shown["state"], shown["stale"]) == ("订单", "failed", False)
    assert shown["started"] <= shown["ended"]
    assert {name: (task["state"], task["attempts"], task["outputs"]) for name, task in shown["tasks"].items()} == {
        "加载": ("success", 1, {"rows": "3"}),
        "检查": ("failed", 2, {}),
        "导出": ("blocked", 0, {}),
    }
    table = shared.run("show", "订单", "--date", DAY).stdout.splitlines()[3:]
    starts = ["TASK  STATE    ATTEMPTS", "加载  success  1", "检查  failed   2", "导出  blocked  0"]
    assert [line[: len(start)] for line, start in zip(table, starts, strict=True)] == starts


def test_logs_gives_an_earlier_attempt_and_says_when_there_is_none(shared, failure):
    assert shared.run("logs", "订单", "检查", "--date", DAY, "--attempt", "1").stdout == "第 1 次\n"
    assert "only 2 attempts" in shared.refused("logs", "订单", "检查", "--date", DAY, "--attempt", "3")
    assert "its state is blocked" in shared.refused("logs", "订单", "导出", "--date", DAY)
    assert "its state is blocked" in shared.refused("logs", "订单", "导出", "--date", DAY, "-f")


def test_logs_follows_a_task_to_its_end(shared):
    shared.api.run("held", "2026-01-01")
    shared.wait_for("pids20260101")
    follower = shared.start("logs", "held", "t", "--date", "2026-01-01", "-f")
    assert follower.stdout.readline() == "begun\n"
    shared.write("go20260101", "")
    assert (follower.stdout.read(), follower.wait()) == ("ended\n", 0)


def test_instances_filters_and_json_has_every_match(shared, failure):
    shared.api.finish(shared.api.backfill("many", "2000-01-01", "2013-12-31"))
    everything = shared.json("instances", "many", "--to", "2013-12-31")
    assert len({each["bizdate"] for each in everything}) == len(everything) == 5114
    assert everything[0].keys() >= {"workflow", "slot", "bizdate", "state", "stale", "started", "ended"}
    listed = shared.run("instances", "many", "--from", "2000-01-01")
    assert (len(listed.stdout.splitlines()), "--all" in listed.stderr) == (201, True)
    assert "2013-12-31" in listed.stdout.splitlines()[-1]
    failed = shared.json("instances", "--date", DAY, "--state", "Failed, not-triggered")
    assert [each["workflow"] for each in failed] == ["订单"]
    assert shared.run("instances", "--date", "1950-01-01").stdout == "No instance matches.\n"


def test_workflows_lists_what_is_published(shared):
    assert [each["name"] for each in json.loads(shared.run("--json", "workflows").stdout)] == sorted(WORKFLOWS)
    assert "hourly online 1 1 hourly" in " ".join(shared.run("workflows").stdout.split())


def test_a_server_is_reached_from_outside_its_project(shared, project, failure):
    (project.root / "dawnline.yaml").unlink()
    env = {"DAWNLINE_TOKEN": shared.api.token}
    assert "failed" in project.run("--server", shared.api.url, "show", "订单", "--date", DAY, env=env).stdout
    assert "1 success" in project.run("run", "latest", env=env | {"DAWNLINE_SERVER": shared.api.url}).stdout
    assert "is missing, wrong or has ended" in project.refused(
        "workflows", "--server", shared.api.url, env={"DAWNLINE_TOKEN": "x"}
    )
    assert list(project.root.iterdir()) == []


def test_killing_a_task_spares_the_other_branches(shared):
    operation = shared.api.run("branches", "2026-01-01")
    (pid,) = shared.wait_for("slow")
    assert 'did you mean "slow"' in shared.refused("kill", "branches", "--date", "2026-01-01", "--task", "slwo")
    shared.run("kill", "branches", "--date", "2026-01-01", "--task", "slow")
    assert is_gone(int(pid))
    shared.write("go_other", "")
    shared.api.finish(operation)
    states = [shared.api.task("branches", name, "2026-01-01")["state"] for name in ("slow", "next", "other")]
    assert states == ["cancelled", "cancelled", "success"]


def test_killing_an_instance_says_that_its_backfill_goes_on_and_how_to_kill_that(shared):
    operation = shared.json("backfill", "serial", "--from", "2026-02-01", "--to", "2026-02-09", "--detach")["operation"]
    shared.wait_for("pids20260201")
    assert f"`dawnline kill --operation {operation}`" in shared.run("kill", "serial", "--date", "2026-02-01").stdout
    (pid,) = shared.wait_for("pids20260202")
    assert shared.json("kill", "--operation", str(operation))["state"] == "cancelled"
    assert is_gone(int(pid))
    assert [each["bizdate"] for each in shared.api.instances("serial")] == ["2026-02-01", "2026-02-02"]
    assert "has ended" in shared.refused("kill", "--operation", str(operation))


def test_a_run_that_needs_an_operator_does_not_wait_for_ever(shared):
    cause = f"failed, and the instance is suspended\n    dawnline resume suspending --date {DAY}\n"
    held_up = shared.run("run", "suspending", "--date", DAY, status=1).stdout
    assert "is held up" in held_up
    assert cause in held_up
    assert cause in shared.run("show", "suspending", "--date", DAY).stdout


def test_ctrl_c_says_what_still_runs_and_leaves_it_running(shared):
    status, shown = on_a_terminal(shared, "run", "held", "--date", "2026-01-02", prompt="2026-01-02  t", keys=b"\x03")
    operation = shared.api.instances("held", to="2026-01-02")[-1]["operation"]
    assert status == 130
    assert "still running: 1 running.\r\n  running  held 2026-01-02  t\r\n" in shown
    assert f"`dawnline follow {operation}`, or kill it with `dawnline kill --operation {operation}`" in shown
    shared.write("go20260102", "")
    assert "1 success" in shared.run("follow", str(operation)).stdout


def test_ctrl_c_spares_an_engine_that_the_command_started(project):
    project.workflow("w", HELD)
    status, _ = on_a_terminal(project, "run", "w", "--date", DAY, "--apply", prompt=f"{DAY}  t", keys=b"\x03")
    project.write("go20260305", "")
    assert (status, project.api.finish(1)) == (130, "success")


def test_an_interrupted_command_still_prints_one_json_value(shared):
    command = shared.start("run", "held", "--date", "2026-01-03", "--json")
    assert "running" in command.stderr.readline()
    command.send_signal(signal.SIGINT)
    assert "still running" in json.loads(command.stdout.read())["error"]
    assert command.wait() == 130
    shared.write("go20260103", "")


@pytest.mark.parametrize(("year", "keys", "status"), [(1990, b"n\n", 2), (1992, b"\x03", 130), (1994, b"y\n", 0)])
def test_a_terminal_is_asked_before_a_large_plan(shared, year, keys, status):
    span = {"from": f"{year}-01-01", "to": f"{year + 1}-06-01"}
    command = ("backfill", "many", "--from", span["from"], "--to", span["to"])
    assert on_a_terminal(shared, *command, prompt="Go on?", keys=keys)[0] == status
    assert len(shared.api.instances("many", **span)) == (517 if status == 0 else 0)


def test_sql_prints_a_table_or_json_and_says_when_there_is_more(shared):
    query = "-- 注释\nSELECT '中文' AS 名, NULL AS n, chr(27) || chr(10) AS text"
    assert shared.run("sql", query).stdout.splitlines() == ["名    n     text", "中文  NULL  \\x1b\\n"]
    assert shared.json("sql", query) == {
        "columns": ["名", "n", "text"],
        "rows": [["中文", None, "\x1b\n"]],
        "truncated": False,
    }
    assert "the first 2 rows" in shared.run("sql", "FROM range(3)", "--limit", "2").stderr
    assert shared.run("sql", "CREATE TABLE made (n INT)").stdout == "Done.\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_query_is_cancelled_when_its_command_ends(shared, number):
    table = f"cancelled_{number}"
    shared.api.rows(f"CREATE TABLE {table} (n UBIGINT)")
    endless = f"INSERT INTO {table} SELECT max(hash(range)) FROM range(1000000000000000)"
    command = shared.start("sql", f"COPY (SELECT 1) TO '{table}'; {endless}")
    eventually((shared.root / table).exists)
    command.send_signal(number)
    command.wait()
    # Writers of one table take turns, so this returns only once the other has gone.
    assert shared.api.rows(f"INSERT INTO {table} VALUES (1); FROM {table}") == [[1]]
