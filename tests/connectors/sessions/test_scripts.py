import sqlite3
from contextlib import closing

import pytest

from dawnline.errors import InputError
from tests.services import on

WITH_TRANSACTIONS = ("duckdb", "sqlite", "postgres", "mysql")
ALL = (*WITH_TRANSACTIONS, "hive")


@on(*ALL)
def test_a_script_logs_its_counts_and_gives_outputs(db):
    script = """
        CREATE TABLE t (n INT, name VARCHAR(20)); -- 注释; it's
        INSERT INTO t VALUES (1, 'a;b'), (2, '数据 100%');
        SELECT count(*) AS Total, max(name) AS name FROM t WHERE n = 2
    """
    assert db.run(script, outputs=["total", "name"]) == {"total": "1", "name": "数据 100%"}
    assert ("2 rows in" in db.logged) == (db.kind != "hive")
    assert "1 row in" in db.logged
    assert db.table("t") == [(1, "a;b"), (2, "数据 100%")]


@on("mysql")
def test_what_follows_mysqls_implicit_commit_is_still_undone(db):
    with pytest.raises(InputError, match="nowhere"):
        db.run("CREATE TABLE t (n INT); INSERT INTO t VALUES (1); SELECT * FROM nowhere")
    assert db.table("t") == []


@on("postgres")
def test_postgresqls_notices_savepoints_and_bodies(db):
    db.run("""
        CREATE TABLE t (n INT);
        DO $$ BEGIN INSERT INTO t VALUES (1); RAISE NOTICE 'loaded; 完成'; END $$;
        SAVEPOINT s; INSERT INTO t VALUES (2); ROLLBACK TO SAVEPOINT s;
        SELECT n INTO u FROM t; SELECT generate_series(1, 1500)
    """)
    assert "NOTICE: loaded; 完成" in db.logged
    assert "1,500 rows" in db.logged
    assert db.table("u") == [(1,)]
    own = "BEGIN ISOLATION LEVEL SERIALIZABLE; SHOW transaction_isolation; COMMIT; VACUUM t"
    with pytest.raises(InputError, match='set "transaction: false"'):
        db.run(own)
    assert db.run(own, transaction=False, outputs=["transaction_isolation"]) == {
        "transaction_isolation": "serializable"
    }
    with pytest.raises(InputError, match="use a sync task"):
        db.run("INSERT INTO t VALUES (3); COPY t FROM STDIN")
    assert db.table("t") == [(1,)]


@on("mysql")
def test_mysqls_warnings_and_procedures(db):
    script = """
        CREATE TABLE t (n INT); # it's; a comment
        CREATE PROCEDURE p() BEGIN INSERT INTO t VALUES (1); SELECT count(*) AS n FROM t; END;
        SELECT CAST('1x' AS SIGNED); /*!40101 SET @a = 1 */; CALL p()
    """
    assert db.run(script, outputs=["n"]) == {"n": "1"}
    assert "Warning 1292: Truncated incorrect" in db.logged
    (db.folder / "private").write_text("2")
    with pytest.raises(InputError, match="statement 1"):
        db.run(f"LOAD DATA LOCAL INFILE '{db.folder}/private' INTO TABLE t")


@on("sqlite", "postgres", "mysql")
def test_a_script_can_be_sent_in_one_piece(db):
    db.run("CREATE TABLE t (n INT)")
    assert db.run("INSERT INTO t VALUES (7); SELECT n FROM t;", split=False, outputs=["n"]) == {"n": "7"}


@on("postgres", "mysql", "hive")
def test_values_are_exact_and_times_are_in_the_workflows_zone(db):
    time = "to_timestamp(0)::timestamp" if db.kind == "postgres" else "from_unixtime(0)"
    sql = (
        f"SELECT 9007199254740993 AS a, CAST('12345678901234567890.123' AS DECIMAL(30, 3)) AS b, NULL AS c, {time} AS d"
    )
    rows = db.bench(timezone="Asia/Shanghai").query("db", f"{sql}, DATE '2026-03-05' AS e", 1)["rows"]
    assert rows == [[9007199254740993, "12345678901234567890.123", None, "1970-01-01 08:00:00", "2026-03-05"]]


@on("mysql")
def test_no_offset_stands_in_for_a_zone_with_daylight_saving_unasked(db):
    sql = "SELECT from_unixtime(1704110400), from_unixtime(1719835200)"
    if db.rows("SELECT convert_tz(now(), 'UTC', 'America/New_York')") == [(None,)]:
        with pytest.raises(InputError, match="mysql_tzinfo_to_sql"):
            db.bench(timezone="America/New_York").query("db", sql, 1)
    db.target["url"] += "?time_zone=+01:00"
    rows = db.bench(timezone="America/New_York").query("db", sql, 1)["rows"]
    assert rows == [["2024-01-01 13:00:00", "2024-07-01 13:00:00"]]


@on("sqlite", "postgres")
def test_an_endless_query_gives_its_first_rows(db):
    sql = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT n, n FROM r -- all"
    assert db.bench().query("db", sql, 2) == {"columns": ["n", "n"], "rows": [[1, 1], [2, 2]], "truncated": True}


@on("sqlite", "postgres", "mysql", "hive")
def test_another_dialect_is_translated_to_the_connections(db):
    assert db.run("SELECT TOP 1 ISNULL(NULL, LEN('abc')) AS [n]", dialect="tsql", outputs=["n"]) == {"n": "3"}


@on("postgres")
def test_a_table_that_another_task_is_creating_exists_for_if_not_exists(db):
    script = "CREATE TABLE IF NOT EXISTS t (n INT); INSERT INTO t VALUES (1)"
    first = db.hold(script)
    second = db.start(script)
    waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'transactionid' AND query LIKE 'CREATE TABLE IF%'"
    while not db.rows(waiting):
        assert not second.future.done()
    first.finish()
    second.finish()
    assert db.table("t") == [(1,), (1,)]


@on("postgres", "mysql")
def test_two_dates_that_delete_and_then_insert_do_not_block_each_other(db):
    db.run("CREATE TABLE t (ds INT)")
    scripts = (f"DELETE FROM t WHERE ds = {day}; INSERT INTO t VALUES ({day})" for day in (1, 2))
    both = [db.start(script, hold_at="INSERT") for script in scripts]
    for running in both:
        running.log.wait_for("INSERT")
    for running in both:
        running.log.resume.set()
    for running in both:
        running.finish()
    assert db.table("t") == [(1,), (2,)]


@on("sqlite")
def test_a_script_waits_for_another_programs_lock(db):
    with closing(sqlite3.connect(db.target["url"], isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        running = db.start("CREATE TABLE t (n INT)")
        running.log.wait_for("another program has locked")
    running.finish()
    assert db.table("t") == []
