"""The example package is installed with pip, and its extensions are used through the real command."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e.harness import DAY

EXAMPLE = Path(__file__).parents[2] / "examples/dawnline-example"
DAILY = "schedule: '0 2 * * *'\ntimer: false\n"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *offline, "--target", folder, EXAMPLE], check=True)
    return folder


@pytest.fixture
def extended(project, installed):
    project.env["PYTHONPATH"] = str(installed)
    return project


@pytest.fixture
def snapshots(extended):
    extended.workflow("history", DAILY + "tasks: {keep: {snapshot: stock, into: stock_history}}")
    count = "CREATE OR REPLACE TABLE totals AS SELECT sum(amount) AS total FROM stock_history"
    extended.workflow("report", DAILY + f"depends_on: auto\ntasks: {{t: {{sql: '{count}'}}}}")
    return extended


def test_lineage_shows_the_tables_of_the_task_type(snapshots):
    downstream = snapshots.json("lineage", "stock")["downstream"]
    assert [(each["workflow"], each["task"], each["table"]) for each in downstream] == [
        ("history", "keep", "stock_history"),
        ("report", "t", "totals"),
    ]


def test_a_reader_waits_for_the_task_type_and_gets_its_rows(snapshots):
    snapshots.run("apply")
    snapshots.run("sql", "CREATE TABLE stock AS SELECT * FROM (VALUES ('nails', 40), ('bolts', 2)) t(item, amount)")
    assert "history" in snapshots.refused("run", "report", "--date", DAY)

    snapshots.run("run", "report", "--date", DAY, "--upstream")
    assert snapshots.api.rows("FROM totals") == [[42]]
    assert "The snapshot is stored." in snapshots.api.log("history", "keep")

    snapshots.run("rerun", "history", "--date", DAY)
    assert snapshots.api.rows("FROM stock_history ORDER BY item") == [[DAY, "bolts", 2], [DAY, "nails", 40]]


def test_the_api_describes_the_form_and_the_display_of_the_task_type(extended):
    extended.serve()
    forms = extended.api.get("/forms")
    form, display = forms["types"]["snapshot"], forms["displays"]["snapshot"]
    assert {key: field["required"] for key, field in form.items()} == {"snapshot": True, "into": True}
    assert form["snapshot"]["help"] == "The table to copy."
    assert display["label"] == {"en": "Snapshot", "zh": "每日快照"}
    assert (display["icon"], display["language"]) == ("clock", "sql")


SHOP = """
tasks:
  create:
    connection: shop
    sql: |
      CREATE TABLE items (id INTEGER PRIMARY KEY);
      CREATE TABLE sales (item INTEGER REFERENCES items, amount INTEGER);
      INSERT INTO items VALUES (1), (2)
  load:
    after: create
    sync: {from: {file: sales.csv}, to: {connection: shop, table: sales}, mode: append, dirty_limit: 1}
  verify:
    after: load
    connection: shop
    check: {table: sales, rows: '= 2'}
  copy:
    after: verify
    sync: {from: {connection: shop, table: sales}, to: {connection: warehouse, table: sales}, mode: replace}
"""


def test_sql_a_check_and_syncs_use_the_database(extended):
    extended.write("dawnline.yaml", "connections: {shop: {url: 'strictlite:///shop.db'}}")
    extended.write("sales.csv", "item,amount\n1,40\n9,100\n2,2\n")
    extended.workflow("shop", DAILY + SHOP)
    without_package = extended.run("check", status=2, env={"PYTHONPATH": ""})
    assert "install the package that adds its connector" in without_package.stdout

    extended.run("run", "shop", "--date", DAY, "--apply")
    assert extended.api.rows("SELECT sum(amount) FROM sales") == [[42]]
    assert "FOREIGN KEY constraint failed" in extended.api.log("shop", "load")
    assert [each["kind"] for each in extended.json("connections")] == ["warehouse", "strictlite"]
    assert "SQLite 3." in extended.run("connections", "test").stdout


def test_the_database_keeps_the_contract_of_connectors(installed, tmp_path):
    command = [sys.executable, "-m", "pytest", "-q", "tests/connectors/contract", "-k", "strictlite"]
    done = subprocess.run(
        [*command, "--basetemp", tmp_path / "contract"],
        cwd=EXAMPLE.parents[1],
        env=os.environ | {"PYTHONPATH": str(installed)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    assert "skipped" not in done.stdout
