"""A task that crashes its runner, or takes all its memory, ends no other task."""

import os

import pytest

from tests.connectors.sessions.conftest import db
from tests.services import on

__all__ = ["db"]

ROUTINES = """
import os, pathlib, signal, time
from dawnline.connectors.base.stage import Done

def crash(arguments, stage):
    os.kill(os.getpid(), signal.SIGKILL)

def hold(arguments, stage):
    with (stage.cwd / "ready").open("a") as file:
        file.write("started ")
    while not (stage.cwd / "released").exists():
        time.sleep(0.01)
    return Done()
"""
WAREHOUSE = {"warehouse": {"kind": "warehouse", "url": "", "password": None}}
HELD = (
    "INSERT INTO t VALUES (1); COPY (SELECT 1) TO 'ready' (FORMAT csv); COPY (SELECT 1) TO 'pipe' (USE_TMP_FILE false)"
)


@pytest.fixture
def engine(rig, monkeypatch):
    (rig.work / "own_routines.py").write_text(ROUTINES)
    monkeypatch.setenv("PYTHONPATH", str(rig.work))
    return rig.engine()


def routine(rig, name, targets):
    job = {"kind": "routine", "routine": f"own_routines:{name}", "arguments": {}, "targets": targets}
    return job | {"cwd": str(rig.work), "timezone": "UTC"}


def rows(rig, engine, text):
    return engine.executor.query(rig.query(text)).future.result()["rows"]


@on("sqlite")
def test_routines_have_a_process_each(rig, engine, db):
    engine.start(1, routine(rig, "hold", {}))
    rig.wait_for("ready")
    result = engine.run(routine(rig, "crash", {"db": db.target}), 2)
    assert (result["outcome"], result["may_have_committed"]) == ("lost", True)
    rig.release()
    assert (engine.result(1)["outcome"], rig.read("ready")) == ("success", "started ")


def test_tasks_that_share_the_warehouse_with_a_crash_start_again(rig, engine):
    engine.run(rig.sql("CREATE TABLE t (n INT)"), 9)
    os.mkfifo(rig.work / "pipe")
    engine.start(1, rig.sql(HELD))
    rig.wait_for("ready")
    engine.start(2, rig.sql("INSERT INTO t VALUES (2)"))
    assert engine.run(routine(rig, "crash", WAREHOUSE), 3)["outcome"] == "lost"
    rig.read("pipe")
    assert [engine.result(attempt)["outcome"] for attempt in (1, 2)] == ["success", "success"]
    assert "starts again" in rig.log(1)
    assert rows(rig, engine, "FROM t ORDER BY n") == [[1], [2]]


def test_a_task_that_finds_no_memory_beside_others_starts_again_after_them(rig, engine):
    """Stands in for the error with a statement that fails in the same words while a file exists."""
    (rig.work / "full").write_text("")
    script = "CREATE TABLE t AS SELECT error('Out of Memory Error') FROM glob('full')"
    assert engine.run(rig.sql(script), 1)["outcome"] == "error"
    assert "starts again" not in rig.log(1)
    engine.start(2, routine(rig, "hold", WAREHOUSE))
    rig.wait_for("ready")
    engine.start(3, rig.sql(script))
    rig.until(lambda: engine.executor.has_started(3) and "starts again" in rig.log(3))
    (rig.work / "full").unlink()
    rig.release()
    assert engine.result(3)["outcome"] == "success"
