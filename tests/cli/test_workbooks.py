"""`import excel` and `export excel`."""

from tests.project.excel.books import book, set_cell, sheets_of

ORDERS = "schedule: daily 02:00  # nightly\ntasks:\n  build:\n    sql: select 1\n"


def test_a_workbook_is_exported_edited_previewed_and_imported(project):
    project.workflow("orders", ORDERS)
    project.workflow("other", ORDERS)
    file, orders, other = (project.root / each for each in ("a.xlsx", "workflows/orders.yaml", "workflows/other.yaml"))
    assert project.json("export", "excel", "a.xlsx", "orders", "--dry-run")["workflows"] == ["orders"]
    assert not file.exists()
    assert project.run("export", "excel", "a.xlsx", "--language", "en").stdout == "Wrote 2 workflows to a.xlsx.\n"

    sheets, untouched = sheets_of(file.read_bytes()), other.stat()
    set_cell(sheets["Tasks"], "Command", "select 2", Workflow="orders")
    file.write_bytes(book(sheets))
    assert "+    sql: select 2" in project.run("import", "excel", "a.xlsx", "--dry-run").stdout
    assert project.run("import", "excel", "a.xlsx", "other").stdout == "Nothing to import: 1 workflow unchanged.\n"
    assert orders.read_text() == ORDERS

    changes = project.json("import", "excel", "a.xlsx")["changes"]
    assert [(each["workflow"], each["change"]) for each in changes] == [("orders", "changed"), ("other", "same")]
    assert orders.read_text() == ORDERS.replace("select 1", "select 2")
    assert other.stat().st_ino == untouched.st_ino
    assert project.json("workflows") == []


def test_one_problem_stops_the_whole_import(project):
    project.run("export", "excel", "a.xlsx", "--template")
    sheets = sheets_of((project.root / "a.xlsx").read_bytes())
    sheets["作业"].append(["second"])
    sheets["任务"].append(["second", "t", "sql", "sql/none.sql"])
    (project.root / "a.xlsx").write_bytes(book(sheets))
    assert project.refused("import", "excel", "a.xlsx").startswith(
        "sheet 任务, row 5, column D (命令): there is no file"
    )
    (problem,) = project.json("import", "excel", "a.xlsx", status=2)["problems"]
    assert (problem["sheet"], problem["row"], problem["column"], problem["header"]) == ("任务", 5, "D", "命令")
    assert not list(project.root.glob("workflows/*"))


def test_a_wrong_file_is_refused(project):
    assert "none.xlsx cannot be read" in project.refused("import", "excel", "none.xlsx")
    assert "not an .xlsx workbook" in project.refused("import", "excel", "dawnline.yaml")
    assert "ends in .xlsx" in project.refused("export", "excel", "dawnline.yaml")
    assert "no workflows" in project.refused("export", "excel", "a.xlsx")
