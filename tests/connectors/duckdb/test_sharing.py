import os
import subprocess
import sys
import threading

import pytest

from dawnline.connectors.base.errors import StatementError, StoppedError
from dawnline.connectors.base.file_lock import claim_file, is_wanted

TABLES = """
    CREATE SCHEMA s; CREATE SCHEMA r;
    CREATE TABLE t (a INT PRIMARY KEY); CREATE TABLE u (a INT); CREATE TABLE s.t (a INT); CREATE TABLE r.t (a INT);
    CREATE TABLE parent (a INT PRIMARY KEY); CREATE TABLE child (a INT REFERENCES parent (a));
    CREATE TABLE watched (a INT);
    CREATE TRIGGER audit AFTER INSERT ON watched FOR EACH STATEMENT INSERT INTO u VALUES (1)
"""
CLIENT = "import duckdb, sys; c = duckdb.connect(sys.argv[1], read_only=True); print('open', flush=True); input()"
WRITER = """
import sys, threading
from pathlib import Path
from dawnline.connectors.duckdb.warehouse import Warehouses
from dawnline.connectors.jobs.job_context import JobContext
query = {"text": sys.argv[2], "cwd": ".", "timezone": "UTC", "max_rows": 1}
context = JobContext(query, Warehouses(Path(sys.argv[1])), print, threading.Event())
print(context.query("warehouse", query["text"], query["max_rows"])["rows"])
"""


def waits(site, first, second, **settings):
    holder = site.hold(first, **settings)
    other = site.start(second, **settings)
    waited = other.log.wait_for("Waiting", "[1/") == "Waiting"
    if not waited:
        other.finish()
    holder.finish()
    other.finish()
    return waited


def wait_until_wanted(site):
    pause = threading.Event()
    while not is_wanted(site.path):
        pause.wait(0.005)


def test_writers_of_one_table_take_turns_however_they_name_it(site):
    site.run(TABLES)
    (site.folder / "rows.csv").write_text("a\n")
    for second in [
        'DELETE FROM "T"',
        "UPDATE Main.t SET a = 1 WHERE false",
        "TRUNCATE warehouse.t",
        "INSERT OR REPLACE INTO warehouse.main.t VALUES (1)",
        "USE s; DELETE FROM main.t",
        "WITH x AS (SELECT 1) INSERT INTO t FROM x WHERE false",
        "WITH gone AS (DELETE FROM t RETURNING a) SELECT count(*) FROM gone",
        "MERGE INTO t USING u ON t.a = u.a WHEN MATCHED THEN UPDATE SET a = 2 WHEN NOT MATCHED THEN INSERT BY NAME",
        "COPY t FROM 'rows.csv' (HEADER)",
        "EXPLAIN ANALYZE DELETE FROM t",
        "CREATE TABLE IF NOT EXISTS t (a INT)",
        "COMMENT ON COLUMN t.a IS 'key'",
        "CREATE TEMP TABLE t (a INT); DROP TABLE t; DELETE FROM t",
        "ALTER TABLE t ADD COLUMN b INT",
    ]:
        assert waits(site, "DELETE FROM t", second), second


def test_writers_take_turns_where_a_target_is_not_in_plain_sight(site):
    site.run(TABLES)
    for first, second in [
        ("DELETE FROM s.t", "USE s; DELETE FROM t"),
        ("DELETE FROM u", "USE s; DELETE FROM u"),
        ("DELETE FROM s.t", "SET search_path = 's'; DELETE FROM t"),
        ("DELETE FROM u", "PREPARE p AS DELETE FROM u; EXECUTE p"),
        ("DELETE FROM u", "INSERT INTO watched VALUES (1)"),
        ("DELETE FROM parent", "DELETE FROM child"),
        ("CREATE SCHEMA IF NOT EXISTS fresh", "CREATE SCHEMA IF NOT EXISTS FRESH"),
        ("ALTER TABLE t RENAME TO v", "CREATE TABLE IF NOT EXISTS v (a INT)"),
        ("DELETE FROM r.t", "DROP SCHEMA r CASCADE"),
        ("FROM s.t", "UPDATE s.t SET a = 1; CREATE INDEX i ON s.t (a)"),
        ("SET threads = 1", "SELECT 1"),
    ]:
        assert waits(site, first, second), second


def test_scripts_that_write_different_tables_run_together(site):
    site.run(TABLES)
    for first, second in [
        ("DELETE FROM t", "INSERT INTO u FROM t"),
        ("DELETE FROM s.t", "DELETE FROM r.t; DELETE FROM t"),
        ("DELETE FROM t", "SET TimeZone = 'Asia/Tokyo'; COPY t TO 'out.csv'; DESCRIBE t"),
        ("CREATE SCHEMA IF NOT EXISTS s; DELETE FROM s.t", "CREATE SCHEMA IF NOT EXISTS s; CREATE TABLE s.v (a INT)"),
        ("CREATE TEMP TABLE x (a INT); DELETE FROM x", "CREATE TEMP TABLE x (a INT); DELETE FROM x"),
    ]:
        assert not waits(site, first, second), second
    overwrite = "USE {}; INSERT OVERWRITE TABLE t SELECT 1"
    assert not waits(site, overwrite.format("s"), overwrite.format("r"), dialect="hive")


@pytest.mark.parametrize("transaction", [True, False])
@pytest.mark.parametrize("dates", [list(range(8)), [0] * 8])
def test_eight_dates_at_once_create_and_overwrite_with_no_row_doubled(site, dates, transaction):
    script = """
        CREATE DATABASE IF NOT EXISTS dw;
        CREATE TABLE IF NOT EXISTS dw.t (id INT) PARTITIONED BY (ds STRING);
        INSERT OVERWRITE TABLE dw.t PARTITION (ds = '{}') SELECT * FROM range(1000)
    """
    for running in [site.start(script.format(ds), dialect="hive", transaction=transaction) for ds in dates]:
        running.finish()
    assert site.rows("SELECT ds, count(*) FROM dw.t GROUP BY 1 ORDER BY 1") == [(str(d), 1000) for d in set(dates)]


def test_scripts_that_write_the_same_tables_in_opposite_orders_lose_no_update(site):
    site.run("CREATE TABLE a AS SELECT 0 AS n; CREATE TABLE b AS SELECT 0 AS n")
    script = "UPDATE {} SET n = n + 1; UPDATE {} SET n = n + 1"
    for running in [site.start(script.format(*order)) for order in ["ab", "ba"] * 6]:
        running.finish()
    assert site.rows("FROM a, b") == [(12, 12)]


@pytest.mark.parametrize("settings", [{}, {"split": False}, {"outputs": ["n"]}])
def test_a_scripts_own_failed_transaction_is_undone_before_the_next_writer(site, settings):
    site.run("CREATE TABLE t AS SELECT 0 AS n")
    failing = "BEGIN; UPDATE t SET n = -1; SELECT error('no') AS n FROM t; COMMIT"
    pairs = [(site.start(failing, transaction=False, **settings), site.start("UPDATE t SET n = n + 1")) for _ in "abcd"]
    for failed, counted in pairs:
        with pytest.raises(StatementError, match="Invalid Input Error: no"):
            failed.finish()
        counted.finish()
    assert site.table("t") == [(4,)]


def test_a_query_waits_for_a_tasks_table_and_can_read_meanwhile(site):
    site.run("CREATE TABLE t AS SELECT 0 AS n")
    holder = site.hold("UPDATE t SET n = n + 1")
    update = site.pool.submit(site.query, "UPDATE t SET n = n + 10")
    assert site.table("t") == [(0,)]
    holder.finish()
    update.result()
    assert site.table("t") == [(11,)]


@pytest.mark.parametrize("waiting", ["DELETE FROM t", "CHECKPOINT"])
def test_a_task_can_be_stopped_while_it_waits_its_turn(site, waiting):
    site.run("CREATE TABLE t (a INT)")
    holder = site.hold("INSERT INTO t VALUES (1)")
    waiter = site.start(waiting)
    waiter.log.wait_for("Waiting")
    waiter.stop.set()
    with pytest.raises(StoppedError):
        waiter.finish()
    holder.finish()
    assert site.table("t") == [(1,)]


def test_a_script_gets_the_file_after_running_tasks_and_before_later_ones(site):
    holder = site.hold("CREATE TABLE t AS SELECT 1 AS a")
    claim = site.pool.submit(claim_file, site.path, threading.Event())
    wait_until_wanted(site)
    later = site.start("INSERT INTO t VALUES (3)")
    assert not claim.done()
    holder.finish()
    descriptor = claim.result(timeout=60)
    script = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute('INSERT INTO t SELECT max(a) + 1 FROM t')"
    subprocess.run([sys.executable, "-c", script, site.path], check=True)
    assert later.log.lines == []
    os.close(descriptor)
    later.finish()
    assert site.table("t") == [(1,), (2,), (3,)]


def test_waiting_for_the_file_can_be_stopped(site):
    descriptor = claim_file(site.path, threading.Event())
    waiter = site.start("SELECT 1")
    wait_until_wanted(site)
    stop = threading.Event()
    claim = site.pool.submit(claim_file, site.path, stop)
    stop.set()
    waiter.stop.set()
    assert claim.result(timeout=60) is None
    with pytest.raises(StoppedError):
        waiter.finish()
    os.close(descriptor)
    assert site.rows("SELECT 1") == [(1,)]


def test_another_process_gets_its_turn_in_a_stream_of_tasks(site):
    site.run("CREATE TABLE t AS SELECT 0 AS n")
    command = [sys.executable, "-c", WRITER, site.path, "UPDATE t SET n = n + 1000000"]
    updates = 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as other:
        while other.poll() is None:
            site.run("UPDATE t SET n = n + 1")
            updates += 1
        assert other.stdout.read() == "[[1]]\n"
    assert site.table("t") == [(1000000 + updates,)]


def test_tasks_wait_for_a_foreign_client_and_say_so_once(site):
    site.run("CREATE TABLE t (a INT)")
    with pytest.raises(StatementError) as kept:  # Its traceback must not keep the file open.
        site.query("SELECT error('no') FROM range(1)")
    site.warehouse.close()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLIENT, site.path], **pipes) as client:
        assert client.stdout.readline() == "open\n", kept
        running = site.start("INSERT INTO t VALUES (1)")
        running.log.wait_for("another program")
        client.communicate("\n")
    running.finish()
    assert sum("another program" in line for line in running.log.lines) == 1
    assert site.table("t") == [(1,)]


def test_an_idle_warehouse_lets_go_of_the_file_by_itself(site):
    site.run("CREATE TABLE t (a INT)")
    opens = (
        "import duckdb, sys\nwhile True:\n try: duckdb.connect(sys.argv[1]); break\n except duckdb.IOException: pass"
    )
    subprocess.run([sys.executable, "-c", opens, site.path], check=True, timeout=60)


def test_a_killed_process_keeps_what_it_committed_and_nothing_else(site):
    script = """
import os, sys, threading
from pathlib import Path
from dawnline.connectors.duckdb.warehouse import Warehouses
from dawnline.connectors.jobs.job_context import JobContext
warehouse = Warehouses(Path(sys.argv[1]))
job = {"dialect": "hive", "transaction": True, "stop_on_error": True, "split": True, "outputs": []}
job |= {"cwd": ".", "timezone": "UTC"}
for text in sys.argv[2:]:
    log = lambda line: "'die'" in line and os.kill(os.getpid(), 9)
    JobContext(job, warehouse, log, threading.Event()).run(job | {"text": text})
"""
    committed = (
        "CREATE TABLE t (a INT) PARTITIONED BY (ds STRING); INSERT INTO t VALUES (1, 'x'), (2, 'y');"
        " ALTER TABLE t ADD COLUMNS (b INT)"
    )
    killed = "INSERT OVERWRITE TABLE t PARTITION (ds = 'x') SELECT 9, 9; SELECT 'die'"
    died = subprocess.run([sys.executable, "-c", script, site.path, committed, killed], check=False)
    assert died.returncode == -9
    site.hive("INSERT OVERWRITE TABLE t SELECT 3, 3, 'y'")
    assert site.table("t") == [(1, None, "x"), (3, 3, "y")]


def test_times_do_not_depend_on_the_machines_zone(site):
    command = [sys.executable, "-c", WRITER, site.path, "SELECT to_timestamp(0)"]
    printed = subprocess.check_output(command, env=os.environ | {"TZ": "Asia/Tokyo"}, text=True)
    assert printed == "[['1970-01-01 00:00:00+00']]\n"


def test_a_file_that_is_no_database_is_named_and_not_kept_locked(site):
    site.path.write_text("not a database " * 1000)
    with pytest.raises(StatementError, match=r"warehouse\.duckdb"):
        site.run("SELECT 1")
    site.path.unlink()
    assert site.rows("SELECT 1") == [(1,)]
