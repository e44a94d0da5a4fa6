"""The warnings of `check`, and `depends_on: auto`."""

import pytest

from dawnline.project.checks.checker import check_project
from dawnline.project.checks.warnings import find_warnings

DAILY = "schedule: daily 02:00\n"
EXPORT = '{sync: {from: {query: "select ${bizdate} as ds"}, to: {file: a.csv}, mode: replace}}'


def sql(text, head=DAILY, more=""):
    return f"{head}tasks:\n  t:\n    sql: |\n      {text}\n    {more}\n"


def copying(source, target, head=DAILY):
    return sql(f"insert or replace into {target} select * from {source}", head)


def warnings(folder, **files):
    folder.expect(**files)
    return find_warnings(check_project(folder.root))


def kinds(folder, **files):
    return [each.kind for each in warnings(folder, **files)]


def needs(folder, name, **files):
    folder.expect(**files)
    assert folder.incremental_digests() == folder.digests()
    return [each.workflow for each in folder.load().workflows[name].definition.workflow.depends_on]


def test_the_line_that_is_given_mends_a_missing_dependency(folder):
    head = DAILY + "depends_on: {workflow: c, offset: '(-2day,0]'}\n"
    (found,) = warnings(folder, a=copying("x", "ta"), c=copying("x", "tc"), b=copying("ta, tc", "tb", head))
    assert (found.file, found.line, found.kind, found.workflow) == ("workflows/b.yaml", 6, "missing_dependency", "b")
    line = found.message.partition("b.yaml: ")[2]
    assert line == 'depends_on: [{workflow: "c", offset: "(-2day,0]"}, a]'
    assert kinds(folder, b=copying("ta, tc", "tb", f"{DAILY}{line}\n")) == []


def test_waiting_through_others_or_by_an_event_is_enough(folder):
    files = {"a": copying("x", "ta"), "b": copying("ta", "tb", "depends_on: a\n")}
    assert kinds(folder, **files, c=copying("ta, tb", "tc", "depends_on: b\n")) == []
    folder.write("datasets/tb.yaml", "")
    assert kinds(folder, c=copying("ta, tb", "tc", "on_datasets: tb\n")) == []
    assert kinds(folder, a=copying("tc", "ta")) == []


def test_a_caller_answers_for_its_sub_workflows(folder):
    parent = DAILY + "tasks: {a: {workflow: one}, b: {workflow: two, after: a}}"
    assert kinds(folder, parent=parent, one=copying("x", "t1", ""), two=copying("t1", "t2", "")) == []
    assert needs(folder, "r", r=copying("t2", "tr", "depends_on: auto\n")) == ["parent"]


STEPS = """tasks:
  a: {sql: insert or replace into ta select 1}
  b: {sql: insert or replace into tb select 1, after: a}
  c: {shell: 'true', after: b}
"""


@pytest.mark.parametrize(("task", "expected"), [("a", ["missing_dependency"]), ("b", []), ("c", [])])
def test_a_dependency_on_a_task_covers_only_what_is_done_by_then(folder, task, expected):
    needed = f"depends_on: [{{workflow: w, task: {task}}}]"
    found = warnings(folder, w=DAILY + STEPS, r=copying("ta, tb", "tr", f"{DAILY}{needed}\n"))
    assert [each.kind for each in found] == expected
    for each in found:
        assert 'reads the table "tb"' in each.message
        assert kinds(folder, r=copying("ta, tb", "tr", f"{DAILY}{each.message.partition('r.yaml: ')[2]}\n")) == []


def test_the_task_that_reads_must_be_one_that_waits(folder):
    reader = DAILY + "tasks: {x: {shell: 'true', depends_on: w}, y: {sql: select * from tb%s}}"
    assert kinds(folder, w=DAILY + STEPS, r=reader % "") == ["missing_dependency"]
    assert kinds(folder, r=reader % ", after: x") == []


def test_a_shared_sub_workflow_is_no_wait(folder):
    tasks = DAILY + "tasks: {s: {workflow: shared}, t: {sql: %s, after: s}}"
    files = {"w": tasks % "insert or replace into ta select 1", "r": tasks % "select * from ta"}
    assert kinds(folder, **files, shared="tasks: {t: {shell: 'true'}}") == ["missing_dependency"]


def test_any_of_several_datasets_is_no_wait_for_each(folder):
    folder.write("datasets/ta.yaml", "")
    folder.write("datasets/tb.yaml", "")
    after_x = DAILY + "depends_on: x\n"
    files = {"x": copying("s", "tx"), "a": copying("tx", "ta", after_x), "b": copying("tx", "tb", after_x)}
    found = warnings(folder, **files, r=copying("tx, ta, tb", "tr", "on_datasets: [ta, tb]\n"))
    assert [each.message.split('"')[3] for each in found] == ["ta", "tb"]
    assert "when: all" in found[0].message
    assert kinds(folder, r=copying("tx, ta, tb", "tr", "on_datasets: {datasets: [ta, tb], when: all}\n")) == []


@pytest.mark.parametrize("callee", ["child", "middle"])
def test_a_call_that_changes_a_table_is_reported(folder, callee):
    default = "params: {t: usual}\n"
    files = {"child": copying("x", "${t}", default), "middle": default + "tasks: {c: {workflow: child}}"}
    parent = DAILY + "tasks: {c: {workflow: %s, params: {t: %s}}}"
    (found,) = warnings(folder, **files, parent=parent % (callee, "other"))
    assert (found.kind, found.workflow) == ("unknown_sql", "parent")
    assert 'use the table "other"' in found.message
    assert kinds(folder, parent=parent % (callee, "usual")) == []


def test_checks_and_syncs_read_and_write(folder):
    load = DAILY + "tasks: {t: {sync: {from: {file: a.csv}, to: {table: raw}, mode: replace}}}"
    assert needs(folder, "b", a=load, b="depends_on: auto\ntasks: {t: {check: {table: raw, rows: '> 0'}}}") == ["a"]


def test_auto_follows_other_files_and_yields_to_what_is_written(folder):
    assert needs(folder, "r", r=copying("ta, tb", "tr", "depends_on: auto\n"), a=copying("x", "ta")) == ["a"]
    assert needs(folder, "r", b=copying("x", "tb")) == ["a", "b"]
    assert needs(folder, "r", a=copying("x", "elsewhere")) == ["b"]
    assert needs(folder, "r", c=copying("x", "y")) == ["b"]
    assert set(folder.incremental.loaded) == {"c"}
    assert needs(folder, "r", r=copying("tb, y", "tr", "depends_on: [auto, {workflow: c, when: finished}]\n")) == [
        "c",
        "b",
    ]


def test_a_cycle_that_auto_makes_is_refused(folder):
    auto = "depends_on: auto\n"
    folder.expect("a.yaml:1: a -> b -> a", a=copying("tb", "ta", auto), b=copying("ta", "tb", auto))


DAY = "select * from s where ds = '${bizdate}'"


@pytest.mark.parametrize(
    ("workflow", "expected"),
    [
        (sql(f"insert into t {DAY}"), ["duplicating_insert"]),
        (sql(f"delete from u where ds = '1'; insert into t {DAY}"), ["duplicating_insert"]),
        (sql(f"insert into t {DAY}", head=""), []),
        (sql(f"delete from t where ds = '${{bizdate}}'; insert into t {DAY}"), []),
        (sql(f"insert into t {DAY}", more="after: u\n  u: {sql: delete from t where ds = '1'}"), []),
        (sql(f"create or replace table t as {DAY}"), ["overwrite_in_backfill"]),
        (sql(f"truncate t; insert into t {DAY}"), ["overwrite_in_backfill"]),
        (sql(f"insert overwrite table t {DAY}", more="dialect: hive"), ["overwrite_in_backfill"]),
        (sql(f"insert overwrite table t partition (ds) {DAY}", more="dialect: hive"), []),
        (sql(f"create or replace table t as {DAY}", more="latest_only: true"), []),
        (sql("create or replace table t as select * from s"), []),
        (sql(f"create or replace table t_${{bizdate}} as {DAY}"), []),
        (sql(f"create or replace table stage as {DAY}; insert or replace into t select * from stage"), []),
        (sql("call mystery()"), ["unknown_sql"]),
        (DAILY + f"tasks: {{t: {EXPORT}}}", ["overwrite_in_backfill"]),
        (DAILY + f"tasks: {{t: {EXPORT}, u: {{after: t, shell: send a.csv}}}}", []),
        (DAILY + "tasks: {t: {sync: {from: {file: a.csv}, to: {table: t}, mode: append}}}", ["duplicating_insert"]),
        (
            DAILY + "tasks: {t: {sync: {from: {file: '${bizdate}.csv'}, to: {table: t}, mode: replace}}}",
            ["overwrite_in_backfill"],
        ),
        (DAILY + "tasks: {t: {sync: {from: {file: a.csv}, to: {table: t}, mode: append, pre_clean: a = 1}}}", []),
    ],
)
def test_what_a_rerun_or_a_backfill_would_spoil(folder, workflow, expected):
    assert kinds(folder, w=workflow) == expected


def test_a_warning_points_into_the_script(folder):
    folder.write("sql/a.sql", "select 1;\n\ninsert into t\nselect 1")
    (found,) = warnings(folder, w=DAILY + "tasks: {t: {sql: {file: ./sql/a.sql}}}")
    assert (found.file, found.line) == ("sql/a.sql", 3)


def test_a_dataset_that_nothing_updates_starts_nothing(folder):
    folder.write("datasets/d.yaml", "")
    assert kinds(folder, w="on_datasets: d\ntasks: {t: {noop: true}}") == ["never_updated"]


def test_a_table_is_one_of_a_connection(folder):
    folder.add(space="connections: {pg: {url: 'postgresql://u@db/dw'}, my: {url: 'mysql://u@db/shop'}}")
    for name, table in (("pg", "public.t"), ("my", "`shop`.`T`"), ("warehouse", "main.t")):
        folder.add(**{name: sql(f"insert into {table} select 1", more=f"connection: {name}")})
    for name in ("pg", "my", "warehouse"):
        assert needs(folder, "r", r=sql("select * from t", "depends_on: auto\n", f"connection: {name}")) == [name]


@pytest.mark.parametrize(
    ("writer", "others", "once"),
    [
        (sql("insert into t values (1)", ""), {}, True),
        (sql(f"create or replace table t as {DAY}", ""), {}, True),
        ("tasks: {t: {sync: {from: {file: a.csv}, to: {table: t}, mode: replace}}}", {}, True),
        (sql("insert into t values (1)"), {}, False),
        (sql("insert into t values (1)", ""), {"caller": DAILY + "tasks: {t: {workflow: w}}"}, False),
        (sql(f"delete from t where ds = '${{bizdate}}'; insert into t {DAY}", ""), {}, False),
        ("tasks: {t: {sync: {from: {file: '${bizdate}.csv'}, to: {table: t}, mode: append}}}", {}, False),
        (sql(f"delete from t where ds = '${{bizdate}}'; insert into t {DAY}", ""), {"a": copying("s", "t")}, True),
    ],
)
def test_auto_needs_a_seed_once(folder, writer, others, once):
    folder.expect(r=sql("select * from t", f"{DAILY}depends_on: auto\n"), w=writer, **others)
    assert folder.load().workflows["r"].definition.workflow.depends_on[-1].once is once
    assert folder.incremental_digests() == folder.digests()


def test_a_schedule_for_the_seed_changes_its_readers_and_the_warning_says_once(folder):
    (warning,) = warnings(folder, r=sql("select * from t"), w=copying("s", "t", ""))
    assert warning.message.endswith('depends_on: [{workflow: "w", once: true}]')
    folder.expect(r=sql("select * from t", f"{DAILY}depends_on: auto\n"))
    folder.expect(w=copying("s", "t"))
    assert folder.incremental_digests() == folder.digests()
    folder.expect('r.yaml:1: remove "task"', r=sql("select 1", "depends_on: {workflow: w, once: true, task: t}\n"))
