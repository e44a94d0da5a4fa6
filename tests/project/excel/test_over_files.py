"""Imports that change existing workflows."""

from textwrap import dedent

import pytest

from tests.project.excel.books import set_cell, sheets_of

ORDERS = dedent("""\
    # Orders, nightly.
    schedule: 'daily 02:00'   # after the export
    timer: no
    owner:
    params:
      region: {value: east}

    tasks:
      # First.
      get:
        shell: |
          echo 1
        position: {x: 1, y: 2}

      build:
        after: [get]    # not finished
        sql: select 1
        retry: {times: 2}

      # Last.
      tell: {noop: yes, after: {build: success}}
    priority: 1
    """)


@pytest.fixture
def sheets(site):
    site.add(orders=ORDERS)
    return sheets_of(site.export())


@pytest.mark.parametrize("saved", [ORDERS, "\ufeff" + ORDERS.replace("\n", "\r\n")], ids=["unix", "windows"])
def test_only_the_lines_that_differ_change(site, sheets, saved):
    site.add(orders=saved.encode())
    assert [change.kind for change in site.plan(sheets).changes] == ["same"]
    set_cell(sheets["Tasks"], "Command", "select 2", Task="build")
    set_cell(sheets["Workflows"], "Cron expression", "daily 03:00")
    (change,) = site.take(sheets).changes
    assert site.text("orders") == saved.replace("select 1", "select 2").replace("02:00", "03:00")
    assert "\n-    sql: select 1\n+    sql: select 2\n" in change.diff


def test_tasks_take_the_order_of_their_rows_and_keep_their_comments(site, sheets):
    header, get, build, tell = sheets["Tasks"]
    sheets["Tasks"] = [header, tell, ["orders", "new", "noop"], get, build]
    site.take(sheets)
    assert list(site.checked()["orders"].workflow.tasks) == ["tell", "new", "get", "build"]
    assert "tasks:\n  # Last.\n  tell:" in site.text("orders")
    assert "  # First.\n  get:" in site.text("orders")
    assert sorted(site.text("orders").splitlines()) == sorted([*ORDERS.splitlines(), "  new: {noop: true}"])


def test_a_row_that_is_deleted_takes_its_key_along(site, sheets):
    del sheets["Task settings"][1:], sheets["Tasks"][3], sheets["Task dependencies"][2]
    set_cell(sheets["Workflows"], "Schedule type", "scheduled")
    site.take(sheets)
    workflow = site.checked()["orders"].workflow
    assert (list(workflow.tasks), workflow.tasks["build"].retry.times, workflow.fires) == (["get", "build"], 0, True)


def test_a_folder_moves_a_file_and_none_leaves_it(site, sheets):
    set_cell(sheets["Workflows"], "Folder", "sales\\daily/")
    assert [change.kind for change in site.take(sheets).changes] == ["moved"]
    assert site.text("sales/daily/orders") == ORDERS
    assert not (site.root / "workflows/orders.yaml").exists()
    set_cell(sheets["Workflows"], "Folder", "")
    assert site.plan(sheets, into="other").files == {}
    (site.root / "workflows/sales/daily/orders.yaml").unlink()
    assert list(site.plan(sheets, into="other").files) == ["workflows/other/orders.yaml"]


@pytest.mark.parametrize("folder", ["..", "a/../../b", ".git", "old.bak", "a\nb"])
def test_a_folder_that_is_not_read_is_refused(site, sheets, folder):
    set_cell(sheets["Workflows"], "Folder", folder)
    (problem,) = site.refusal(sheets)
    assert problem.startswith("sheet Workflows, row 2, column B (Folder): ")


def test_breaking_another_workflow_is_refused_but_its_own_faults_are_not_the_imports(site, sheets):
    site.add(broken="schedule: never", reader="depends_on: {workflow: orders, task: tell}\ntasks: {t: {noop: true}}")
    assert site.plan(sheets).problems == []
    del sheets["Tasks"][3], sheets["Task dependencies"][2]
    (problem,) = site.refusal(sheets)
    assert problem.startswith("sheet Workflows, row 2, column A (Workflow): workflows/reader.yaml:1: ")


def test_a_file_that_cannot_be_read_is_replaced_with_a_note(site, sheets):
    site.add(orders="tasks: [")
    (note,) = site.take(sheets).notes
    assert "replaced as a whole" in note.message
    assert len(site.checked()["orders"].workflow.tasks) == 3
