"""A successful instance has the right data after fixes, ad hoc runs, old dates, schedule changes and restores."""

import signal
import socket
from datetime import UTC, date, datetime, timedelta
from json import dumps
from urllib.parse import urlsplit

import psutil
import pytest

from tests.e2e.harness import DAY, eventually, runs

NOOP = "tasks: {t: {noop: true}}"
CURRENT = "CREATE OR REPLACE TABLE {0} AS SELECT '${{bizdate_iso}}' AS ds"
RANGE = ("--from", "2026-03-01", "--to", "2026-03-03")


def rows(project, sql):
    return [row[0] if len(row) == 1 else tuple(row) for row in project.api.rows(sql)]


@pytest.mark.parametrize("fix", ["resume", "mark-success"])
def test_fixing_a_source_releases_its_readers_and_resuming_the_backfill_doubles_nothing(shared, fix):
    name = fix.replace("-", "_")
    tasks = f"add: {{shell: 'echo $bizdate >> {name}'}}, ok: {{after: add, shell: 'test ! -e {name}_$bizdate'}}"
    shared.workflow(name, f"tasks: {{{tasks}}}")
    shared.workflow(f"{name}_read", f"depends_on: {name}\ntasks: {{t: {{shell: 'echo $bizdate >> {name}_read'}}}}")
    shared.write(f"{name}_20260302", "")
    operation = shared.json("backfill", name, *RANGE, "--downstream", "--apply", status=1)["operation"]
    (shared.root / f"{name}_20260302").unlink()

    shared.run(fix, name, "--date", "2026-03-02")
    eventually(lambda: len(shared.lines(f"{name}_read")) == 3)
    shared.run("resume", "--operation", str(operation))
    days = ["20260301", "20260302", "20260303"]
    assert (shared.lines(name), sorted(shared.lines(f"{name}_read"))) == (days, days)
    assert shared.api.task(name, "ok", "2026-03-02")["cause"] == ("marked" if fix == "mark-success" else None)
    assert shared.api.get(f"/operations/{operation}")["state"] == "success"


def test_an_ad_hoc_run_makes_its_date_stale_and_a_repair_puts_the_data_back(shared):
    shared.workflow("number", "params: {n: 1}\ntasks: {t: {shell: echo $n > number}}")
    shared.workflow("copy", "depends_on: number\ntasks: {t: {shell: cp number copy}}")
    shared.run("run", "copy", "--date", DAY, "--upstream", "--apply")
    plan = shared.json("run", "number", "--date", DAY, "--adhoc", "-p", "n=7")
    assert {each["workflow"] for each in plan["stale"]} == {"copy", "number"}
    assert [shared.api.instances(name)[0]["stale"] for name in ("number", "copy")] == [True, True]
    shared.run("repair", "number", "copy")
    assert (shared.lines("number"), shared.lines("copy")) == (["1"], ["1"])


@pytest.mark.parametrize(
    "command",
    [
        ("backfill", *RANGE, "--parallel", "3"),
        ("backfill", "--from", "2026-03-03", "--to", DAY, "--order", "desc"),
        ("run", "--date", "2026-03-01"),
        ("rerun", "--date", "2026-03-04"),
    ],
)
def test_an_old_date_of_a_whole_table_is_followed_by_the_latest(shared, command):
    shared.workflow("whole", f'params: {{n: 1}}\ntasks: {{t: {{sql: "{CURRENT.format("whole")}, ${{n}} AS n"}}}}')
    shared.run("backfill", "whole", "--from", "2026-03-04", "--to", DAY, "-p", "n=5", "--apply")
    said = shared.run(command[0], "whole", *command[1:], "-p", "n=9").stderr
    asked_for_latest = DAY in command
    assert ("restoring the latest date" in said) is not asked_for_latest
    assert rows(shared, "SELECT ds, n::int FROM whole") == [(DAY, 9 if asked_for_latest else 5)]
    assert not any(each["stale"] for each in shared.api.instances("whole"))


def test_each_reader_of_a_whole_table_reads_its_own_date(shared):
    shared.run("sql", "CREATE TABLE seen (wanted text, got text)")
    shared.workflow("current", f'tasks: {{t: {{sql: "{CURRENT.format("current")}"}}}}')
    copy = "DELETE FROM seen WHERE wanted = '${bizdate_iso}'; INSERT INTO seen SELECT '${bizdate_iso}', ds FROM current"
    tasks = f'slow: {{shell: sleep 0.2}}, t: {{after: slow, sql: "{copy}"}}'
    shared.workflow("seen", f"depends_on: current\ntasks: {{{tasks}}}")
    shared.run("backfill", "current", *RANGE, "--downstream", "--parallel", "6", "--apply")
    assert rows(shared, "SELECT wanted = got FROM seen") == [True] * 3
    assert "newest first" in shared.refused("backfill", "current", *RANGE, "--downstream", "--order", "desc")


def test_the_latest_date_is_stale_until_it_is_restored_and_a_retry_restores_it_again(shared):
    tasks = f'gate: {{shell: "test ! -e stop_$bizdate"}}, t: {{after: gate, sql: "{CURRENT.format("again")}"}}'
    shared.workflow("again", f"tasks: {{{tasks}}}")
    shared.run("run", "again", "--date", DAY, "--apply")
    shared.write("stop_20260302", "")
    operation = shared.json("backfill", "again", *RANGE, status=1)["operation"]
    assert rows(shared, "FROM again") == [DAY]
    (shared.root / "stop_20260302").unlink()
    shared.run("resume", "--operation", str(operation))
    assert rows(shared, "FROM again") == [DAY]

    shared.run("run", "again", "--date", "2026-03-01", "--adhoc")
    assert rows(shared, "FROM again") == ["2026-03-01"]
    assert {each["bizdate"] for each in shared.api.instances("again") if each["stale"]} == {"2026-03-01", DAY}
    shared.run("repair", "again")
    assert rows(shared, "FROM again") == [DAY]


def test_an_old_date_that_a_dataset_runs_late_makes_the_latest_stale(shared):
    shared.write("datasets/arrivals.yaml", "table: arrivals\nrefresh: {from: {query: SELECT 1 AS n}}")
    shared.workflow("arrive", "tasks: {t: {refresh: arrivals}}")
    shared.workflow("late", f'on_datasets: [arrivals]\ntasks: {{t: {{sql: "{CURRENT.format("late")}"}}}}')
    shared.run("apply")
    for count, day in enumerate((DAY, "2026-03-01"), 1):
        shared.run("run", "arrive", "--date", day)
        eventually(lambda count=count: len(shared.api.instances("late", state="success")) == count)
    assert rows(shared, "FROM late") == ["2026-03-01"]
    assert [each["bizdate"] for each in eventually(lambda: shared.api.instances("late", stale=True))] == [DAY]
    shared.run("repair", "late")
    assert rows(shared, "FROM late") == [DAY]


def test_a_reader_that_is_released_after_a_later_date_makes_that_stale(shared):
    shared.workflow("gate", "tasks: {t: {shell: 'test ! -e gate_$bizdate'}}")
    shared.workflow("gated", f'depends_on: gate\ntasks: {{t: {{sql: "{CURRENT.format("gated")}"}}}}')
    shared.write("gate_20260301", "")
    shared.run("run", "gated", "--date", "2026-03-01", "--upstream", "--apply", status=1)
    shared.run("run", "gated", "--date", DAY, "--upstream")
    shared.run("mark-success", "gate", "--date", "2026-03-01")
    assert [each["bizdate"] for each in eventually(lambda: shared.api.instances("gated", stale=True))] == [DAY]
    shared.run("repair", "gated")
    assert rows(shared, "FROM gated") == [DAY]


def test_a_table_that_only_stages_rows_is_not_restored(shared):
    keep = "CREATE TABLE IF NOT EXISTS kept (ds text); DELETE FROM kept WHERE ds = '${bizdate_iso}'"
    shared.workflow(
        "staged", f'tasks: {{t: {{sql: "{CURRENT.format("stage")}; {keep}; INSERT INTO kept FROM stage"}}}}'
    )
    shared.run("run", "staged", "--date", DAY, "--apply")
    assert len(shared.json("run", "staged", "--date", "2026-03-01", "--dry-run")["instances"]) == 1


def test_a_range_that_has_begun_stops_at_what_is_due(shared):
    # A zone in which it is about noon, so that the day has both due and coming hours.
    hours = 12 - datetime.now(UTC).hour
    zone, today = f"timezone: Etc/GMT{-hours:+d}\n", str((datetime.now(UTC) + timedelta(hours=hours)).date())
    shared.workflow("hours", f"{zone}schedule: hourly\ntimer: false\n{NOOP}")
    shared.workflow("day", f"{zone}schedule: daily 00:30\ntimer: false\ndepends_on: hours\n{NOOP}")
    whole_day = ("backfill", "hours", "--from", today, "--to", today, "--downstream")
    assert "--include-future" in shared.run(*whole_day, "--apply").stderr
    assert (len(shared.api.instances("hours")) in (12, 13), shared.api.instances("day")) == (True, [])
    for command in ("run", "mark-success"):
        assert len(shared.json(command, "hours", "--date", today, "--dry-run")["instances"]) in (12, 13)
    assert "--include-future" in shared.refused("run", "day", "--date", today, "--upstream")
    assert len(shared.json(*whole_day, "--include-future", "--dry-run")["instances"]) == 25
    later = str(date.fromisoformat(today) + timedelta(days=1))
    assert len(shared.json("backfill", "hours", "--from", later, "--to", later, "--dry-run")["instances"]) == 24


def test_data_that_a_change_of_schedule_leaves_out_needs_attention(shared):
    shared.workflow("never", NOOP)
    shared.workflow("regrained", f"schedule: every 2 seconds\ndepends_on: never\n{NOOP}")
    shared.run("apply")
    eventually(lambda: shared.api.instances("regrained"))
    shared.run("freeze", "regrained")
    shared.workflow("regrained", f"schedule: every 1 seconds\ndepends_on: never\n{NOOP}")
    applied = shared.run("apply")
    assert "its slots are held" in applied.stdout + applied.stderr
    assert "its schedule changed" in shared.run("workflows").stderr
    assert "it is held" in shared.run("repair", "regrained", "--dry-run").stdout
    messages = [each["cause"]["message"] for each in shared.api.get("/attention")["concerns"]]
    assert "regrained has data that no run covers, because its schedule changed" in messages
    shared.run("offline", "regrained")


def test_what_may_have_run_since_a_restored_backup_is_held(project):
    project.workflow("tick", "schedule: every 1 seconds\nmax_parallel: 9\ntasks: {t: {shell: echo $slot >> ticks}}")
    wait = "{wait: {file: go, every: 1s, stable: 0s}}"
    project.workflow("waits", f"tasks: {{w: {wait}, t: {{after: w, shell: echo once >> waited}}}}")
    project.run("apply")
    server = project.serve()
    project.api.run("waits")
    project.wait_for("ticks")
    project.run("backup", "b.zip")
    before = len(project.lines("ticks"))
    project.write("go", "")
    eventually(lambda: project.lines("waited") and len(project.lines("ticks")) > before + 2)
    project.run("stop")
    server.wait()

    assert "unfinished instance" in eventually(lambda: restored(project))
    before = len(project.lines("ticks"))
    project.serve()
    eventually(lambda: len(project.lines("ticks")) > before + 2)
    assert len(set(project.lines("ticks"))) == len(project.lines("ticks"))
    assert (project.lines("waited"), project.api.instances("waits")[0]["state"]) == (["once"], "frozen")
    assert [each["cause"] for each in project.json("workflows")[0]["held"]] == ["restore"]
    project.run("unfreeze", "waits")
    eventually(lambda: len(project.lines("waited")) == 2)


def restored(project):
    """A task may outlive the server by a moment."""
    return not any(runs(each, "dawnline.execution.runner_main") for each in project.processes()) and (
        project.run("restore", "b.zip", "--force").stdout
    )


@pytest.mark.parametrize("ending", ["client", "server"])
def test_planning_stops_with_its_client_or_its_server(project, ending):
    project.workflow("up", NOOP)
    project.workflow("wide", f"depends_on: {{workflow: up, offset: '(-500day,0]'}}\n{NOOP}")
    project.run("apply")
    server = project.serve()
    body = dumps({"workflows": ["up", "wide"], "from": "2016-01-01", "to": "2025-12-31", "ignore_dependencies": True})
    head = f"Authorization: Bearer {project.api.token}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    address = urlsplit(project.api.url)
    with socket.create_connection((address.hostname, address.port)) as client:
        client.sendall(f"POST /api/v1/backfills HTTP/1.1\r\nHost: {address.netloc}\r\n{head}\r\n\r\n{body}".encode())
        children = psutil.Process(server.pid).children
        (planner,) = eventually(lambda: [each for each in children() if runs(each, "dawnline.subprocess_call")])
        planner.suspend()  # So it would never end by itself.
        if ending == "server":
            server.send_signal(signal.SIGTERM)
            assert b" 503 " in client.recv(100)
    eventually(lambda: not planner.is_running())
    if ending == "server":
        assert server.wait() == 0
    assert project.json("operations") == []
