"""`sync`, from the files to the log."""

import psycopg
import pytest

from tests.e2e.harness import DAY, eventually
from tests.e2e.tenants import Tenant
from tests.services import postgresql_schema


@pytest.fixture
def dw():
    with postgresql_schema() as url, psycopg.connect(url, autocommit=True) as connection:
        connection.url = url
        yield connection


@pytest.fixture
def site(shared, tmp_path, dw):
    site = Tenant(shared, tmp_path)
    site.configure(f'connections: {{dw: {{url: "{dw.url}"}}}}')
    return site


@pytest.mark.needs("postgres")
def test_a_file_is_loaded_and_exported_and_its_dirty_rows_are_in_the_log(site, dw):
    dw.execute("CREATE TABLE orders (id int PRIMARY KEY, 客户 text, amount numeric(8,2))")
    site.write("sql/export.sql", "SELECT *, '${bizdate}' AS ds FROM orders ORDER BY id;")
    site.workflow(
        "w",
        """
        tasks:
          t:
            sync:
              from: {file: "orders_${bizdate}.csv"}
              to: {connection: dw, table: orders}
              mode: upsert
              key: [id]
              mapping: {order_id: id}
              dirty_limit: 1
              encoding: gb18030
            outputs: [rows_read, rows_written, rows_dirty]
          export:
            after: t
            connection: dw
            sync: {from: {query: {file: sql/export.sql}}, to: {file: "out/${rows_written}.csv"}, mode: replace}
        """,
    )
    ds = DAY.replace("-", "")
    source, rows = site.root / f"orders_{ds}.csv", "order_id,客户,amount\n1,甲,1\n1,乙,2.5\n2,丙,x\n"
    source.write_text(f"{rows}3,丁,y\n", encoding="gb18030")
    site.run("run", "w", "--date", DAY, "--apply", status=1)
    assert 'Dirty line 5: "amount" is "y", which is not a number' in site.run("logs", "w", "t", "--date", DAY).stdout
    assert dw.execute("SELECT count(*) FROM orders").fetchone() == (0,)
    source.write_text(rows, encoding="gb18030")
    site.run("resume", "w", "--date", DAY)
    assert site.api.task(site.name("w"))["outputs"] == {"rows_read": "3", "rows_written": "1", "rows_dirty": "1"}
    assert site.lines("out/1.csv") == ["id,客户,amount,ds", f"1,乙,2.50,{ds}"]


@pytest.mark.needs("postgres")
def test_a_kill_ends_the_source_s_query_and_keeps_the_target(site, dw):
    dw.execute("CREATE TABLE t AS SELECT 1 AS id")
    query = f"SELECT 2 AS id FROM pg_sleep(600) {site.space}"
    site.publish(
        "w", f"tasks: {{t: {{connection: dw, sync: {{from: {{query: {query}}}, to: {{table: t}}, mode: replace}}}}}}"
    )

    def running():
        return dw.execute("SELECT 1 FROM pg_stat_activity WHERE query LIKE %s", [f"COPY ({query})%"]).fetchall()

    site.api.run(site.name("w"))
    eventually(running)
    site.run("kill", "w", "--date", DAY)
    eventually(lambda: not running() and site.states("w") == ["cancelled"])
    assert dw.execute("SELECT id FROM t").fetchall() == [(1,)]
