"""`backup` and `restore`, with SQLite, with PostgreSQL, and from one to the other."""

import signal
import stat
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from dawnline.execution.attempts.log_reader import read_page
from dawnline.store.schema import tables
from tests.cluster.machines import free_port
from tests.e2e.harness import DAY, Project, eventually, until
from tests.e2e.tenants import NOOP
from tests.services import ON_BOTH_DATABASES, database_of_kind

LOAD = """
schedule: daily 02:00
tasks:
  t: {shell: {file: load.sh}, outputs: [n]}
  keep: {after: t, sql: 'CREATE TABLE IF NOT EXISTS kept (n int); INSERT INTO kept VALUES (${n})'}
"""
_CHANGED_BY_A_RESTORE = ("engine_state", "server", "lease", "token", "alert_cursor")


def fill(project):
    project.write("load.sh", "echo 装载 $bizdate; export n=7")
    project.workflow("装载", LOAD)
    project.workflow("reader", f"schedule: daily 03:00\ndepends_on: 装载\n{NOOP}")
    project.run("backfill", "装载", "--from", "2026-03-04", "--to", DAY, "--downstream", "--apply")


def rows(project):
    with project.database() as connection:
        return {
            name: sorted(connection.execute(table.select()).all())
            for name, table in tables.metadata.tables.items()
            if name not in _CHANGED_BY_A_RESTORE
        }


@ON_BOTH_DATABASES
@pytest.mark.parametrize("target", ["sqlite", "postgresql"])
def test_a_restored_home_is_the_same_and_goes_on(project, tmp_path, target):
    fill(project)
    file = project.root / project.json("backup")["file"]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    with database_of_kind(target) as url, closing(Project(tmp_path / "new", url)) as new:
        assert "2 workflows and 4 instances" in new.run("restore", str(file)).stdout
        assert rows(new) == rows(project)
        assert new.api.token == project.api.token
        assert new.run("logs", "装载", "t", "--date", DAY).stdout == "装载 20260305\n"
        new.run("run", "装载", "--date", DAY, "--as-online")
        assert new.json("sql", "SELECT sum(n) FROM kept")["rows"] == [[21]]
        assert [each["workflow"] for each in new.json("instances", "--stale")] == ["reader"]


def test_a_home_moves_from_sqlite_to_postgresql_in_place(postgresql, project):
    fill(project)
    before, moved = project.json("instances"), {"DAWNLINE_DATABASE_URL": postgresql}
    project.run("stop")
    assert "dawnline restore FILE" in project.refused("workflows", env=moved)
    project.run("backup", "home.zip")
    assert "replaced-" in project.run("restore", "home.zip", env=moved).stdout
    assert not project.home.database.exists()
    assert len(list(project.home.root.glob("replaced-*/state.db"))) == 1

    assert "is in postgresql://" in project.refused("workflows")  # It does not start afresh on SQLite.
    project.env |= moved
    assert project.json("instances") == before
    project.run("run", "装载", "--date", "2026-03-06")
    assert project.json("sql", "SELECT count(*) FROM kept")["rows"] == [[3]]


@ON_BOTH_DATABASES
def test_a_task_that_ran_during_the_backup_is_lost_after_a_restore_and_not_run_again(project):
    project.serve()
    project.publish("w", f"tasks: {{t: {{retry: 3, shell: 'echo ran >> events; {until('go')}'}}}}")
    operation = project.api.run("w")
    project.wait_for("events")
    project.run("backup", "b.zip", "--no-logs")
    assert "a server is already running" in project.refused("restore", "b.zip", "--force")
    project.run("stop")
    assert "still running" in project.refused("restore", "b.zip", "--force")
    project.write("go", "")
    project.run("follow", str(operation))
    project.run("run", "w", "--date", "2026-03-06")

    assert "add --force" in project.refused("restore", "b.zip")
    assert len(project.json("instances")) == 2
    replaced = project.json("restore", "b.zip", "--force")["replaced"]
    assert list(project.root.joinpath(replaced).glob("*.db"))
    project.run("follow", str(operation), status=1)
    assert [each["cause"] for each in project.api.task("w")["history"]] == ["lost"]
    project.run("run", "w", "--date", "2026-03-07")  # Its attempt has an id that has been used before.
    assert project.lines("events") == ["ran"] * 3


def test_the_log_of_an_attempt_that_came_after_the_snapshot_is_left_out(project):
    project.publish("w", "tasks: {t: {shell: echo $bizdate}}")
    project.run("run", "w", "--date", DAY)
    project.write(".dawnline/logs/0/2.log", "of a task that started while the backup was written")
    project.run("backup", "b.zip")
    project.run("restore", "b.zip", "--force")
    project.run("run", "w", "--date", "2026-03-06")
    assert project.api.log("w", date="2026-03-06") == "20260306\n"


def test_a_backup_waits_for_what_is_writing_to_the_warehouse(project):
    project.run("sql", "CREATE TABLE t AS SELECT 1 AS n")
    project.publish("w", f"tasks: {{t: {{connection: warehouse, shell: 'echo > begun; {until('go')}'}}}}")
    project.api.run("w")
    project.wait_for("begun")
    backup = project.start("backup", "b.zip")
    assert "Waiting for the tasks" in backup.stderr.readline()
    assert not (project.root / "b.zip").exists()
    project.write("go", "")
    assert backup.wait(60) == 0
    assert "warehouse.duckdb" in ZipFile(project.root / "b.zip").namelist()


def test_a_restore_is_refused_while_any_server_runs_and_parts_the_old_homes(postgresql, make_cluster):
    cluster = make_cluster(postgresql)
    first, second = cluster.server("a").up(), cluster.server("b").up()
    first.publish("w", NOOP)
    first.run("backup", "b.zip")
    first.run("stop")
    eventually(lambda: second.leads)
    assert second.url in first.refused("restore", "b.zip", "--force")
    assert "to move to SQLite" in first.refused("restore", "b.zip", env={"DAWNLINE_DATABASE_URL": ""})
    second.process.send_signal(signal.SIGSTOP)
    with first.database() as connection:  # As if that had been a while ago.
        connection.exec_driver_sql("UPDATE server SET seen = 0; UPDATE lease SET expires = 0")
    first.run("restore", "b.zip", "--force")
    second.process.send_signal(signal.SIGCONT)
    next(line for line in second.process.stderr if "has been restored" in line)
    second.run("stop")
    assert "which is new or was restored" in second.refused("serve", "--port", "0")
    assert len(first.up().json("servers")) == 1


def test_bad_files_and_places_are_refused_and_nothing_changes(project):
    assert "no state to back up" in project.refused("backup")
    fill(project)
    project.run("backup", "b.zip")
    whole, before = (project.root / "b.zip").read_bytes(), rows(project)
    (project.root / "cut.zip").write_bytes(whole[: len(whole) // 2])
    (project.root / "flipped.zip").write_bytes(whole[:1000] + bytes(100) + whole[1100:])
    with ZipFile(project.root / "newer.zip", "w") as archive:
        archive.writestr("backup.json", '{"format": 2}')
    for name, words in {
        "absent.zip": "cannot be read",
        "load.sh": "not a whole backup",
        "cut.zip": "not a whole backup",
        "flipped.zip": "is damaged",
        "newer.zip": "newer version",
    }.items():
        assert words in project.refused("restore", name, "--force")
    assert "name a new file" in project.refused("backup", "b.zip")
    assert "on the server's machine" in project.refused("backup", "--server", "http://127.0.0.1:1")
    unreachable = {"DAWNLINE_DATABASE_URL": f"postgresql://me:secret@127.0.0.1:{free_port()}/x"}
    refusal = project.refused("restore", "b.zip", env=unreachable)
    assert ("cannot be opened" in refusal, "secret" in refusal) == (True, False)
    assert (len(project.json("instances")), rows(project)) == (4, before)


def test_a_home_whose_restore_was_cut_short_or_whose_state_is_gone_is_not_opened(project):
    fill(project)
    project.run("backup", "b.zip")
    project.run("stop")
    for path in project.home.root.glob("state.db*"):
        path.unlink()
    assert "belongs with another state" in project.refused("instances")
    project.home.restoring.mkdir()
    assert "run `dawnline restore` again" in project.refused("instances")
    project.run("restore", "b.zip")
    assert len(project.json("instances")) == 4


@ON_BOTH_DATABASES
def test_a_restored_home_has_its_users_and_secrets_but_no_session_and_no_old_alert(project, tmp_path):
    credentials = {"user": "mei", "password": "a long pass phrase"}
    project.write("dawnline.yaml", f"alerts: [{{on: [failed], to: 'json://127.0.0.1:{free_port()}/hook'}}]")
    project.publish("w", "tasks: {t: {shell: 'false'}}")
    project.api.post("/users", {"name": "mei", "password": credentials["password"]})
    project.api.post("/members", {"space": "default", "user": "mei", "role": "developer"})
    project.api.post("/secrets", {"name": "DW", "value": "hunter2"})
    old_session = sign_in(project, credentials)
    assert project.api.bare("GET", "/api/v1/secrets?space=default", headers=old_session).status_code == 200
    project.api.finish(project.api.run("w"))
    eventually(lambda: project.api.get("/alerts", space="default", state="pending")["items"])
    assert project.run("backup", "b.zip").stderr == ""
    assert "1 secret is not in the backup" in project.run("backup", "keyless.zip", "--no-key").stderr
    assert "secret.key" not in ZipFile(project.root / "keyless.zip").namelist()

    with closing(Project(tmp_path / "new")) as new:
        new.run("restore", str(project.root / "b.zip"))
        new.serve()
        assert new.api.bare("GET", "/api/v1/secrets?space=default", headers=old_session).status_code == 401
        (secret,) = new.api.bare("GET", "/api/v1/secrets?space=default", headers=sign_in(new, credentials)).json()
        assert (secret["name"], secret["readable"]) == ("DW", True)
        assert [each["state"] for each in new.api.get("/alerts", space="default")["items"]] == ["given_up"]


def sign_in(project, credentials):
    response = project.api.bare("POST", "/api/v1/sign-in", json=credentials)
    assert response.status_code == 200, response.text
    return {"Authorization": f"Bearer {response.cookies['dawnline_session']}"}


def test_a_backup_holds_only_what_is_kept_of_a_running_task_s_long_log(project):
    project.env["DAWNLINE_LOG_LIMIT_MB"] = "1"
    project.publish("w", f"tasks: {{t: {{shell: 'seq 3000000; echo > begun; {until('go')}'}}}}")
    project.api.run("w")
    project.wait_for("begun")
    eventually(lambda: project.home.log(1).stat().st_blocks * 512 < 1.5 * 2**20)
    project.run("backup", "b.zip")
    copy = Path(ZipFile(project.root / "b.zip").extract("logs/0/1.log", project.root))
    assert copy.stat().st_size < 1.5 * 2**20
    for offset in (0, 2**19, -100):
        assert read_page(copy, offset, 2**20) == read_page(project.home.log(1), offset, 2**20)
