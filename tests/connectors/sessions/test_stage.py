import threading

import pytest

from dawnline.connectors.base.errors import StoppedError
from dawnline.errors import InputError
from tests.services import on, real_stage


def run(handle, sql):
    cursor = handle.driver.cursor() if handle.connector.name in ("mysql", "hive") else handle.driver
    result = cursor.execute(sql)
    return cursor if handle.connector.name in ("mysql", "hive") else result


@on("warehouse", "sqlite")
def test_writers_of_a_file_take_turns(db):
    def write(stage):
        with stage.open("db", writes=["t"]):
            stage.log("writing")

    first = db.call(write, hold_at="writing")
    first.log.wait_for("writing")
    second = db.call(write)
    assert second.log.wait_for("Waiting for the write lock", "writing") == "Waiting for the write lock"
    first.finish()
    second.finish()


@on("warehouse")
def test_a_second_session_does_not_wait_behind_a_script_that_waits_for_the_first(db):
    def copy(stage):
        with stage.open("db"):
            stage.log("reading")
            with stage.open("db", writes=["t"]) as target:
                run(target, "CREATE TABLE t AS SELECT 1")
            return stage.query("db", "FROM t", 1)["rows"]

    routine = db.call(copy, hold_at="reading")
    routine.log.wait_for("reading")
    whole = db.start("PRAGMA version")
    whole.log.wait_for("Waiting for other tasks")
    assert routine.finish() == [[1]]
    whole.finish()


@on("warehouse", "sqlite", "postgres", "mysql")
def test_stop_cancels_a_routines_statement(db):
    endless = {
        "postgres": "SELECT pg_sleep(600)",
        "mysql": "SELECT 1 FROM (SELECT 1 AS n UNION SELECT 2) AS t WHERE sleep(600) = n",
    }.get(db.kind, "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r")
    begun = threading.Event()

    def routine(stage):
        with stage.open("db") as handle:
            begun.set()
            run(handle, endless).fetchall()

    running = db.call(routine)
    assert begun.wait(60)
    running.stop.set()
    with pytest.raises(StoppedError):
        running.finish()


def test_a_secret_is_masked_however_it_is_spelt(tmp_path, monkeypatch):
    monkeypatch.setenv("OF_THE_WORKER", "second")
    with real_stage(tmp_path, secrets={"TOKEN": 'a/b"密'}) as stage:
        assert (stage.secret("TOKEN"), stage.secret("OF_THE_WORKER")) == ('a/b"密', "second")
        stage.log('a/b"密 a%2Fb%22%E5%AF%86 a/b\\"\\u5bc6 second')
        assert stage.lines == ["*** *** *** ***"]
        with pytest.raises(InputError, match="dawnline secret set ABSENT"):
            stage.secret("ABSENT")


def test_a_file_whose_folder_is_missing_is_refused(tmp_path):
    with real_stage(tmp_path, db="sqlite:///nowhere/a.db") as stage, pytest.raises(InputError, match="its folder"):
        stage.query("db", "SELECT 1", 1)
