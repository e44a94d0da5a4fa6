"""The problems that `check` reports for a `sync`, and the job that a `sync` becomes."""

from datetime import date

import pytest

from dawnline.connectors.registry import connector_named
from dawnline.connectors.transfer.plan import TransferPlan
from dawnline.errors import InputError
from dawnline.model.definitions.task import Task
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.jobs import Target
from dawnline.model.params.values import Value
from dawnline.project.checks.checker import check_project
from dawnline.project.problems import ProjectError
from dawnline.tasks.base import Context, Scope
from dawnline.tasks.registry import task_type

(SLOT,) = Workflow(schedule="daily 02:00", tasks={}).timetable.on_date(date(2026, 3, 5))
KINDS = {"warehouse": "warehouse", "my": "mysql", "dw": "postgres"}
TO_TABLE = "to: {table: t}, mode: replace"
FILE_TO_TABLE = "from: {file: a.csv}, to: {table: t}"


def checked(root, sync, more=""):
    (root / "workflows").mkdir()
    (root / "dawnline.yaml").touch()
    (root / "workflows/w.yaml").write_text(
        f"params: {{region: east}}\ntasks:\n  load:\n    sync: {{{sync}}}\n    {more}"
    )
    return check_project(root).workflows["w"].definition.workflow.tasks["load"]


def job(sync, connection="warehouse", **values):
    task = Task(type="sync", settings={"sync": sync}, connection=connection)
    context = Context(
        *(SLOT, 0, {name: Value(text) for name, text in values.items()}, "/work", "/files", "s", "w", "load", str),
        target=lambda name: Target(kind=KINDS[name], url=name, password=None),
    )
    return task_type("sync").prepare(task).job(context)


def plan(sync, **values):
    return TransferPlan.model_validate(job({"mode": "replace", **sync}, **values)["arguments"])


@pytest.mark.parametrize(
    ("sync", "problem"),
    [
        (FILE_TO_TABLE, '"mode" is missing'),
        (f"{FILE_TO_TABLE}, mode: upsert", "key: [id]"),
        (f"{FILE_TO_TABLE}, mode: replace, encoding: gb1803", "is not an encoding"),
        (f"{FILE_TO_TABLE}, mode: replace, types: {{a: money}}", "is not a type"),
        (f"{FILE_TO_TABLE}, mode: replace, pre_clean: DELETE FROM t", "only what follows WHERE"),
        (f"{FILE_TO_TABLE}, mode: replace, pre_clean: \"ds = '${{bizdat}}'\"", 'did you mean "bizdate"'),
        (f"from: {{file: a.csv, table: t}}, {TO_TABLE}", "has both file and table"),
        (f"from: {{connection: warehouse}}, {TO_TABLE}", "does not say where"),
        (f"from: {{file: a.dat}}, {TO_TABLE}", 'add "format"'),
        (f"from: {{file: a.csv.gz}}, {TO_TABLE}", "compressed with gzip"),
        ("from: {table: t}, to: {file: a.csv.bz2, format: csv}, mode: replace", "compressed with bz2"),
        (f"from: {{file: a.csv, int96: utc}}, {TO_TABLE}", "only for parquet files"),
        (f"from: {{file: a.csv, sheet: x}}, {TO_TABLE}", "only for excel files"),
        (f"from: {{file: a.csv, header: 0}}, {TO_TABLE}", 'needs "columns"'),
        (f"from: {{file: '${{regio}}.csv'}}, {TO_TABLE}", 'did you mean "region"'),
        (f"from: {{table: 't_${{regio}}'}}, {TO_TABLE}", 'did you mean "region"'),
        (f"from: {{table: 't; drop table u'}}, {TO_TABLE}", "does not name a table"),
        (f"from: {{query: 'select ${{regio}}'}}, {TO_TABLE}", 'did you mean "region"'),
        (f"from: {{query: 'select 1; select 2'}}, {TO_TABLE}", "one statement"),
        (f"from: {{query: delete from t}}, {TO_TABLE}", "runs no DELETE"),
        (f"from: {{query: sql/q.sql}}, {TO_TABLE}", "query: {file: sql/q.sql}"),
        (f"from: {{query: select 1, dialect: hiv}}, {TO_TABLE}", 'did you mean "hive"'),
        ("from: {table: t}, to: {file: a.csv}, mode: upsert, key: id", "a file can be replaced"),
        ("from: {table: t}, to: {file: a.parquet}, mode: append", "a file can be replaced"),
        ("from: {table: t}, to: {file: a.csv}, mode: replace, pre_clean: a = 1", "deletes from a table"),
        ("from: {table: t}, to: {file: a.xls}, mode: replace", "written as .xlsx"),
    ],
)
def test_check_names_the_mistake(tmp_path, sync, problem):
    with pytest.raises(ProjectError) as refusal:
        checked(tmp_path, sync)
    (only,) = str(refusal.value).splitlines()
    assert only.startswith("workflows/w.yaml:4: ")
    assert problem in only


def test_only_the_counts_are_outputs(tmp_path):
    with pytest.raises(ProjectError, match='no output "rows"; it gives rows_read'):
        checked(tmp_path, f"{FILE_TO_TABLE}, mode: append", "outputs: [rows_written, rows]")


def test_hive_is_refused_as_a_target():
    sync = {"from": {"file": "a.csv"}, "to": {"connection": "spark", "table": "t"}, "mode": "append"}
    scope = Scope(None, (), SLOT, lambda connection: connector_named("hive"))
    (flaw,) = task_type("sync").check(Task(type="sync", settings={"sync": sync}), scope)
    assert "cannot write to Hive" in flaw.message


def test_an_end_without_a_connection_takes_the_default(tmp_path):
    assert checked(tmp_path, f"{FILE_TO_TABLE}, mode: append").connections == ("warehouse",)


def test_a_job_has_only_the_connections_that_it_uses():
    sync = {"from": {"connection": "my", "table": "a"}, "to": {"connection": "dw", "table": "b"}, "mode": "append"}
    assert job(sync)["targets"].keys() == {"my", "dw"}


def test_values_are_escaped_for_the_database_that_reads_them():
    filled = plan(
        {
            "from": {"connection": "my", "query": "select '${v}'"},
            "to": {"connection": "dw", "table": "ods.t_${bizdate}"},
            "pre_clean": "a = '${v}' and d = '$[yyyy-MM-dd]'",
        },
        v="o'\\",
    )
    assert filled.source.query == r"select 'o''\\'"
    assert filled.target.table == "ods.t_20260305"
    assert filled.pre_clean == r"a = 'o''\' and d = '2026-03-06'"


def test_a_value_stays_in_its_name():
    sync = {"from": {"file": "in/${v}_${bizdate}.csv"}, "to": {"table": "t_${v}"}, "encoding": "gb18030"}
    source = plan(sync, v="华东").source
    assert (source.file, source.encoding) == ("in/华东_20260305.csv", "gb18030")
    with pytest.raises(InputError, match="leaves its folder"):
        plan(sync, v="../x")
    with pytest.raises(InputError, match="cannot go on the name"):
        plan(sync, v="x; drop table t")


def test_a_sync_between_files_uses_no_connection(tmp_path):
    sync = "from: {file: a.csv}, to: {file: b.parquet}, mode: replace"
    assert checked(tmp_path, sync, "queue: far").connections == ()
