"""Kills and crashes while a statement is running on a real server."""

import time
from contextlib import closing
from uuid import uuid4

import pytest

from dawnline.connectors.jobs import orphan_sessions
from dawnline.execution.runner.attempt_registry import extend_lease
from dawnline.model.jobs import SessionRef
from tests.cluster.machines import Wire, free_port
from tests.connectors.sessions.conftest import db
from tests.services import on

__all__ = ["db"]

SERVERS = ("postgres", "mysql", "hive")
THREAD = "java_method('java.lang.Thread', "
ROUTINES = """
from dawnline.connectors.base.stage import Done
from dawnline.errors import InputError

def echo(arguments, stage):
    token = stage.secret("TOKEN")
    stage.log(f"sending {token}")
    if arguments.get("fails"):
        error = InputError(f"refused {token}")
        error.rows = arguments["rows"]
        raise error
    if arguments.get("faults"):
        raise KeyError(token)
    return Done(**arguments)
"""


class Sleeper:
    """A statement that writes, and takes ten minutes. On Spark it leaves the name of its task's thread to be found."""

    def __init__(self, db):
        self.db, self.mark = db, uuid4().hex
        db.run("CREATE TABLE t (n INT)")
        note = f"java_method('java.lang.System', 'setProperty', '{self.mark}', {THREAD}'currentThread'))"
        self.text = {
            "postgres": f"INSERT INTO t VALUES (1); SELECT pg_sleep(600), '{self.mark}'",
            "mysql": f"INSERT INTO t VALUES (1); SELECT sleep(600), '{self.mark}'",
            "hive": f"INSERT INTO t SELECT hash({note}, {THREAD}'sleep', 600000L)) FROM range(0, 1, 1, 1)",
        }[db.kind]

    def is_running(self):
        if self.db.kind == "hive":
            noted = f"java_method('java.lang.System', 'getProperty', '{self.mark}')"
            ((thread, threads),) = self.db.rows(f"SELECT {noted}, {THREAD}'getAllStackTraces')")
            return "TID" in thread and thread in threads
        every = (
            "query FROM pg_stat_activity" if self.db.kind == "postgres" else "info FROM information_schema.processlist"
        )
        return self.mark in str(self.db.rows(f"SELECT {every}"))


@pytest.fixture
def sleeper(db):
    return Sleeper(db)


def begin(rig, engine, sleeper, **changes):
    engine.start(1, sleeper.db.job(sleeper.text) | changes)
    rig.until(sleeper.is_running)


@on(*SERVERS)
def test_a_kill_cancels_the_statement_on_the_server(rig, engine, db, sleeper):
    begin(rig, engine, sleeper)
    engine.executor.kill(1)
    assert engine.result(1)["outcome"] == "killed"
    assert rig.until(lambda: not sleeper.is_running()) if db.kind == "hive" else not sleeper.is_running()
    assert db.table("t") == []


@on(*SERVERS)
def test_a_statement_that_fails_is_an_error_and_not_lost(engine, db):
    result = engine.run(db.job("SELECT * FROM nowhere"))
    assert (result["outcome"], "nowhere" in result["message"]) == ("error", True)


@on("postgres")
def test_a_statement_that_catches_the_cancel_loses_its_session(rig, engine, db, sleeper):
    loop = "LOOP BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN NULL; END; END LOOP"
    begin(rig, engine, sleeper, text=f"DO $$ BEGIN {loop}; END $$ -- {sleeper.mark}")
    engine.executor.kill(1)
    assert engine.result(1)["outcome"] == "killed"
    assert not sleeper.is_running()


@on(*SERVERS)
def test_an_attempt_whose_runner_died_is_lost_only_when_its_statement_is_gone(rig, engine, db, sleeper):
    begin(rig, engine, sleeper)
    rig.runner("sql").kill()
    result = engine.result(1)
    assert (result["outcome"], result.get("may_be_running")) == ("lost", None)
    assert rig.until(lambda: not sleeper.is_running()) if db.kind == "hive" else not sleeper.is_running()
    assert db.table("t") == []


@on("postgres", "mysql")
def test_so_is_one_whose_connection_broke(rig, engine, db, sleeper):
    url = db.target["url"].replace("127.0.0.1/", f"127.0.0.1:{5432 if db.kind == 'postgres' else 3306}/")
    with closing(Wire(url)) as wire:
        begin(rig, engine, sleeper, targets={"db": db.target | {"url": wire.url}})
        wire.cut()
        rig.until(lambda: "making sure" in rig.log())
        assert not engine.reports
        wire.mend()
        result = engine.result(1)
    assert (result["outcome"], result.get("may_be_running")) == ("lost", None)
    assert not sleeper.is_running()


def test_a_session_on_a_server_that_does_not_answer_is_left_to_an_operator(monkeypatch):
    monkeypatch.setattr(orphan_sessions, "PATIENCE_SECONDS", 0)
    trace = SessionRef("dw", "postgres", f"postgresql://127.0.0.1:{free_port()}/dw", "1 2 dawnline x")
    assert 'may still be running on "dw"' in orphan_sessions.end_sessions([trace], {}, lambda line: None)


@on("postgres")
def test_a_workers_sql_is_stopped_when_its_lease_expires(rig, db, sleeper):
    rig.home.worker_lease.touch()
    extend_lease(rig.home, time.monotonic() + 600)
    engine = rig.engine()
    begin(rig, engine, sleeper)
    extend_lease(rig.home, 0)
    assert engine.result(1)["outcome"] == "killed"
    assert not sleeper.is_running()


def test_what_a_routine_gives_becomes_its_result_without_its_secrets(rig, monkeypatch):
    (rig.work / "own_routines.py").write_text(ROUTINES)
    monkeypatch.setenv("PYTHONPATH", str(rig.work))
    engine, rows = rig.engine(), {"read": 3, "written": 2, "dirty": 1}
    job = {"kind": "routine", "routine": "own_routines:echo", "targets": {}, "cwd": "/", "timezone": "UTC"}

    def call(attempt, **arguments):
        result = engine.run(job | {"arguments": arguments, "secrets": {"TOKEN": "hunter2"}}, attempt)
        assert "hunter2" not in f"{result} {rig.log(attempt)}"
        return {key: value for key, value in result.items() if key not in ("ended", "error_output")}

    assert call(1, outputs={"a": "hunter2!"}, rows=rows) == {
        "outcome": "success",
        "outputs": {"a": "***!"},
        "rows": rows,
    }
    assert call(2, not_yet="no file", memo="7") == {"outcome": "not_yet", "message": "no file", "memo": "7"}
    assert call(3, fails=True, rows=rows) == {"outcome": "error", "message": "refused ***", "rows": rows}
    assert call(4, faults=True) == {"outcome": "error", "message": "KeyError: '***'"}
