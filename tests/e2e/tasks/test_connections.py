"""Connections and secrets, through the real command."""

import base64
import json
import stat
import subprocess
from contextlib import closing
from uuid import uuid4

import psycopg
import pytest
from sqlalchemy import make_url

from tests.cluster.machines import free_port
from tests.e2e.harness import COMMAND, DAY, Project, eventually
from tests.services import mysql_database, postgresql_schema, real_stage

PASSWORD = "p@ss:/密码'#1"


@pytest.fixture
def guarded(tmp_path):
    """The URL of a database whose user needs the PASSWORD."""
    with mysql_database() as url, real_stage(tmp_path, db=url) as stage:
        own, quoted = make_url(url).set(username=f"u{uuid4().hex[:12]}"), PASSWORD.replace("'", "''")
        users = [f"{own.username}@'{host}'" for host in ("%", "localhost")]
        for user in users:
            stage.query(
                "db", f"CREATE USER {user} IDENTIFIED BY '{quoted}'; GRANT ALL ON {own.database}.* TO {user}", 1
            )
        yield own.render_as_string()
        stage.query("db", f"DROP USER {', '.join(users)}", 1)


def store(project, name, value):
    command = [*COMMAND, "secret", "set", name]
    return subprocess.run(
        command, cwd=project.root, env=project.env, input=f"{value}\n", text=True, capture_output=True
    )


def holders(project, text):
    return [path for path in project.home.root.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


@pytest.mark.needs("mysql")
def test_a_stored_password_is_used_never_shown_and_restored(project, guarded, tmp_path):
    project.write(
        "dawnline.yaml", f"default_connection: dw\nconnections: {{dw: {{url: '{guarded}', password_env: DW}}}}"
    )
    assert "dawnline secret set DW" in project.run("connections", "test", status=1).stdout
    assert store(project, "DW", "mistyped").returncode == 0
    assert "Access denied" in project.json("connections", "test", "dw", status=1)[0]["message"]
    assert store(project, "DW", PASSWORD).returncode == 0
    assert project.api.post("/connections/list", {})[0]["name"] == "warehouse"
    assert [each["password"] for each in project.json("connections")] == [None, "secret"]

    project.write("echo.sql", "SELECT concat('p@ss', ':/密码''#1') AS seen, length('${v}') AS n")
    project.workflow("w", "params: {v: 'a\\'}\ntasks: {t: {sql: {file: echo.sql}, outputs: [n]}}")
    project.run("run", "w", "--date", DAY, "--apply")
    assert project.api.task("w")["outputs"] == {"n": "2"}
    assert "***" in project.api.log("w")
    assert holders(project, PASSWORD) == []
    assert stat.S_IMODE(project.home.secret_key.stat().st_mode) == 0o600

    project.run("backup", "b.zip")
    with closing(Project(tmp_path / "new")) as new:
        new.run("restore", str(project.root / "b.zip"))
        assert new.json("sql", "SELECT 1", "--connection", "dw")["rows"] == [[1]]
        new.home.secret_key.unlink()
        assert "stored with another key" in new.api.send("POST", "/queries", json={"sql": "SELECT 1"}).text
        assert "stored with another key" in store(new, "OTHER", "x").stderr
        assert [(each["name"], each["readable"]) for each in new.json("secret", "list")] == [("DW", False)]
        new.api.post("/secrets/remove", {"name": "DW"})
        assert new.api.get("/secrets") == []


@pytest.mark.parametrize(("password", "inherited"), [(None, "[]"), ("in-the-url", "[secret]")])
@pytest.mark.needs("postgres")
def test_scripts_do_not_inherit_the_password_of_the_state(tmp_path, password, inherited):
    with postgresql_schema() as url:
        own = make_url(url)._replace(password=password).render_as_string(hide_password=False)
        with closing(Project(tmp_path / "project", own)) as project:
            project.env["PGPASSWORD"] = "secret"
            project.workflow("w", """tasks: {t: {shell: 'echo "[$PGPASSWORD]"'}}""")
            project.run("run", "w", "--date", DAY, "--apply")
            assert project.api.log("w") == f"{inherited}\n"


@pytest.mark.needs("mysql")
def test_a_secret_of_the_space_comes_before_the_environment_that_all_share(project, guarded):
    project.env["DW"] = "that of another space"
    project.write("dawnline.yaml", f"connections: {{dw: {{url: '{guarded}', password_env: DW}}}}")
    assert "Access denied" in project.json("connections", "test", "dw", status=1)[0]["message"]
    assert store(project, "DW", PASSWORD).returncode == 0
    assert project.json("sql", "SELECT 1", "--connection", "dw")["rows"] == [[1]]
    assert [each["password"] for each in project.json("connections")] == [None, "secret"]


@pytest.mark.needs("postgres")
def test_scripts_do_not_inherit_passwords_and_a_timeout_cancels_sql(project):
    with postgresql_schema() as url:
        space = {
            "defaults": {"stop_on_error": False},
            "connections": {
                "dw": {"url": f"postgresql://127.0.0.1:{free_port()}/dev", "password_env": "DEV_PASSWORD"},
                "file": {"url": "sqlite:///a.db"},
            },
            "environments": {"prod": {"connections": {"dw": {"url": url, "password_env": "DW_PASSWORD"}}}},
        }
        project.env |= {"DAWNLINE_ENV": "prod", "DW_PASSWORD": PASSWORD, "DEV_PASSWORD": "dev", "KEPT": "kept"}
        project.write("dawnline.yaml", json.dumps(space))
        mark = uuid4().hex
        project.workflow(
            "w",
            f"""
            tasks:
              t: {{shell: 'echo "[$DW_PASSWORD$DEV_PASSWORD] $KEPT"'}}
              slow: {{connection: dw, timeout: 4s, sql: "SELECT pg_sleep(600), '{mark}'"}}
              some: {{connection: file, sql: "SELECT nothing; CREATE TABLE made (n)"}}
            """,
        )
        project.run("run", "w", "--date", DAY, "--apply", status=1)
        assert project.api.log("w") == "[] kept\n"
        assert project.api.task("w", "slow")["history"][0]["cause"] == "timeout"
        assert "pg_sleep" in project.api.log("w", "slow")
        active = "SELECT query FROM pg_stat_activity"
        assert mark not in str(project.json("sql", active, "--connection", "dw"))
        assert "1 of 2 statements failed (1)" in project.run("show", "w", "--date", DAY).stdout
        assert (project.root / "a.db").exists()


def test_a_value_is_not_taken_as_an_argument_nor_repeated(project):
    assert "hunter2" not in project.refused("secret", "set", "DW", "hunter2")
    project.serve()
    for body in ({"name": "hunter2!", "value": "x"}, {"name": "DW", "value": "hunter2" * 10_000}):
        reply = project.api.send("POST", "/secrets", json=body)
        assert (reply.status_code, "hunter2" in reply.text) == (400, False)


@pytest.mark.needs("postgres")
def test_sql_that_is_running_outlives_a_restart_without_the_key(project):
    project.env["DAWNLINE_SECRET_KEY"] = "k" * 32
    with postgresql_schema() as url, psycopg.connect(url, autocommit=True) as holder:
        lock = uuid4().int % 2**31
        holder.execute(f"SELECT pg_advisory_lock({lock})")
        project.write("dawnline.yaml", json.dumps({"connections": {"dw": {"url": url, "password_env": "DW"}}}))
        project.serve()
        project.api.post("/secrets", {"name": "DW", "value": PASSWORD})
        project.publish("w", f"tasks: {{t: {{connection: dw, sql: SELECT pg_advisory_lock({lock})}}}}")
        operation = project.api.run("w")
        eventually(lambda: holder.execute(f"SELECT 1 FROM pg_locks WHERE objid = {lock} AND NOT granted").fetchone())
        project.crash()
        del project.env["DAWNLINE_SECRET_KEY"]
        project.serve()
        holder.execute(f"SELECT pg_advisory_unlock({lock})")
        assert project.api.finish(operation) == "success"
    assert not project.home.secret_key.exists()


def test_connections_are_used_from_the_files_and_a_draft_takes_no_password(project):
    project.write(
        "dawnline.yaml", "default_connection: f\nconnections: {f: {url: 'sqlite:///a.db'}, my: {url: 'mysql://db'}}"
    )
    assert project.json("sql", "SELECT count(*) FROM sqlite_master")["rows"] == [[0]]
    project.publish("w", "params: {v: 'a\\'}\ntasks: {t: {connection: my, sql: \"SELECT '${v}'\"}}")
    assert "SELECT 'a\\\\'" in project.run("render", "w", "t", "--date", DAY).stdout
    content = base64.b64encode(b"connections: {my: {url: 'mysql://etl:hunter2@db'}}").decode()
    replaces = project.api.send("GET", "/draft?path=dawnline.yaml").json()["hash"]
    reply = project.api.send(
        "POST", "/drafts", json={"path": "dawnline.yaml", "content": content, "replaces": replaces}
    )
    assert "holds a password" in reply.text
    assert holders(project, "hunter2") == []


@pytest.mark.needs("postgres")
def test_sql_is_not_retried_after_a_restart_of_its_machine(project):
    with postgresql_schema() as url, psycopg.connect(url, autocommit=True) as holder:
        lock = uuid4().int % 2**31
        holder.execute(f"SELECT pg_advisory_lock({lock})")
        project.write("dawnline.yaml", json.dumps({"connections": {"dw": {"url": url}}}))
        project.serve()
        project.publish("w", f"tasks: {{t: {{connection: dw, retry: 3, sql: SELECT pg_advisory_lock({lock})}}}}")
        operation = project.api.run("w")
        eventually(lambda: holder.execute(f"SELECT 1 FROM pg_locks WHERE objid = {lock} AND NOT granted").fetchone())
        project.kill_all()
        with project.database() as connection:
            connection.exec_driver_sql("UPDATE attempt SET worker = worker || ', an earlier boot'")
        project.serve()
        assert project.api.finish(operation) == "failed"
        assert [each["cause"] for each in project.api.task("w")["history"]] == ["lost"]
