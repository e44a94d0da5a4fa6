import duckdb
import pytest

from dawnline.errors import InputError

ENDLESS = "SELECT max(hash(range)) FROM range(1000000000000)"
LOAD = f"INSERT INTO t VALUES (2); COPY (SELECT 1) TO 'ready' (FORMAT csv); {ENDLESS}"
COUNT_IN_A_SCRIPT = """
import os, duckdb
print(duckdb.connect(os.environ["DAWNLINE_WAREHOUSE"]).sql("SELECT count(*) FROM t").fetchall()[0][0])
"""


def rows(engine, text):
    return engine.executor.query({"text": text, "cwd": "/", "timezone": "UTC", "max_rows": 10}).future.result()["rows"]


@pytest.fixture
def loaded(rig, engine):
    assert engine.run(rig.sql("CREATE TABLE t AS SELECT 1 AS n"), 100)["outcome"] == "success"
    return engine


def test_sql_gives_outputs_and_shares_the_warehouse_with_scripts(rig, loaded):
    result = loaded.run(rig.sql("INSERT INTO t VALUES (5); SELECT sum(n) AS total FROM t", outputs=["total"]), 1)
    assert result["outputs"] == {"total": "6"}
    assert loaded.run(rig.python(COUNT_IN_A_SCRIPT, warehouse=True), 2)["outcome"] == "success"
    assert rig.log(2) == "2\n"
    assert rows(loaded, "SELECT n FROM t ORDER BY n") == [[1], [5]]
    runner = rig.runner("sql")
    loaded.executor.close()
    assert not runner.is_running()


def test_a_script_says_that_it_waits_for_a_client_to_close_the_warehouse(rig, engine):
    with duckdb.connect(rig.home.warehouse):
        engine.start(1, rig.shell("echo ran", warehouse=True))
        rig.until(lambda: engine.executor.has_started(1) and "another program" in rig.log())
    assert engine.result(1)["outcome"] == "success"
    assert rig.log().endswith("\nran\n")


def test_a_failed_statement_is_explained_and_changes_nothing(rig, loaded):
    result = loaded.run(rig.sql("INSERT INTO t VALUES (2); SELECT * FROM nowhere"))
    assert result["outcome"] == "error"
    assert "nowhere" in result["message"]
    assert "\n" not in result["message"]
    assert "nowhere does not exist" in result["error_output"]
    assert rows(loaded, "FROM t") == [[1]]
    with pytest.raises(InputError, match="nowhere"):
        rows(loaded, "FROM nowhere")


def test_jobs_and_queries_can_be_stopped(rig, loaded):
    query = loaded.executor.query(rig.query(ENDLESS))
    loaded.start(1, rig.sql(LOAD))
    rig.wait_for("ready")
    loaded.executor.kill(1)
    query.cancel()
    assert loaded.result(1)["outcome"] == "killed"
    with pytest.raises(InputError, match="cancelled"):
        query.future.result()
    assert rows(loaded, "FROM t") == [[1]]


def test_a_load_is_lost_and_undone_with_its_runner(rig, loaded):
    loaded.start(1, rig.sql(LOAD))
    rig.wait_for("ready")
    rig.runner("sql").kill()
    assert (loaded.result(1)["outcome"], loaded.result(1).get("may_have_committed")) == ("lost", None)
    assert rows(loaded, "FROM t") == [[1]]
    query = loaded.executor.query(rig.query(ENDLESS))
    rig.runner("sql").kill()
    with pytest.raises(InputError, match="the sql runner died"):
        query.future.result()


def test_sql_outlives_its_engine_and_the_next_one_can_kill_it(rig):
    job = rig.sql(f"COPY (SELECT 1) TO 'ready' (FORMAT csv); {ENDLESS}")
    process = rig.engine_process(f"executor.query({rig.query(ENDLESS)}); executor.start([(1, {job})])")
    rig.wait_for("ready")
    orphan = rig.runner("sql", of=process)
    rig.kill_engine(process)
    engine = rig.engine()
    engine.start(1, job)
    engine.executor.kill(1)
    assert engine.result(1)["outcome"] == "killed"
    rig.wait_for_exit(orphan)


def test_sql_that_was_waiting_when_its_engine_died_runs_once(rig):
    jobs = [(1, rig.shell("hold", warehouse=True)), (2, rig.sql("CREATE TABLE t AS SELECT 1"))]
    process = rig.engine_process(
        f"executor.start({jobs[:1]})",
        f"while not os.path.exists('{rig.work}/ready'): os.sched_yield()",
        f"executor.start({jobs[1:]})",
    )
    rig.until(rig.home.log(2).exists)
    rig.kill_engine(process)
    engine = rig.engine()
    engine.executor.start(jobs)
    rig.release()
    assert [engine.result(n)["outcome"] for n in (1, 2)] == ["success", "success"]
    assert rows(engine, "FROM t") == [[1]]


def test_an_idle_sql_runner_exits_and_the_next_job_starts_another(rig, monkeypatch):
    monkeypatch.setattr("dawnline.execution.executors.local.SQL_LINGER_SECONDS", 0)
    engine = rig.engine()
    engine.start(1, rig.sql("CREATE TABLE t AS SELECT 1 AS n"))
    runner = rig.runner("sql")
    assert engine.result(1)["outcome"] == "success"
    rig.until(lambda: not runner.is_running())
    assert engine.run(rig.sql("INSERT INTO t VALUES (2)"), 2)["outcome"] == "success"
    assert rows(engine, "SELECT sum(n) FROM t") == [[3]]
