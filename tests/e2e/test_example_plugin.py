"""The example package is installed with pip, and what it adds is used through the real command."""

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
