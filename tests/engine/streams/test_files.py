"""How a stream's file is compiled, and which problems `check` reports for it."""

import pytest

from dawnline.connectors.flink.programs import compile_stream
from dawnline.connectors.flink.rest_client import reason
from dawnline.connectors.flink.scripts import read_script
from dawnline.errors import InputError

SPACE = "connections: {flink: {url: 'flink://127.0.0.1'}}\nparams: {region: 东, month: '$[yyyyMM]'}\n"
STATE = "savepoints: file:///state\n"
INSERT = "flink_sql: INSERT INTO t SELECT 1\n"
SOURCE = "pipeline:\n  source: {connector: c, columns: {a: INT, b: INT}}\n"


def compiled(folder, text, **options):
    folder.write("streams/s.yaml", STATE + text)
    project = folder.load(space=SPACE + "timezone: Asia/Shanghai")
    return compile_stream(project.streams["s"].definition, project.blobs.__getitem__, **options)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "s.yaml:1: a stream has exactly one of"),
        (INSERT + "connection: warehouse", 's.yaml:3: there is no Flink connection "warehouse"'),
        (INSERT + "jars: none.jar", 's.yaml:3: there is no file "none.jar"'),
        (INSERT + "jars: dawnline.yaml", "s.yaml:3: it is not a jar"),
        (INSERT + "settings: {execution.checkpointing.dir: /tmp}", "s.yaml:3: Dawnline sets"),
        (INSERT + "settings: {execution.checkpointing.interval: 0 s}", "a stream needs checkpoints"),
        (INSERT + "settings: {execution.runtime-mode: batch}", "runs in the mode streaming"),
        (INSERT + "settings: {pipeline.name: mine}", "found by the name SPACE/NAME"),
        ("flink_sql: |\n  INSERT INTO t SELECT 1;\n  SELECT 1", "s.yaml:4: a stream's script has declarations"),
        ("flink_sql: CREATE TABLE t WITH ('a' = 'b') AS SELECT 1", "start a job of its own"),
        ("flink_sql: CREATE VIEW v AS SELECT 1", "has no INSERT"),
        ("flink_sql: SET a = b; INSERT INTO t SELECT 1", "write a setting with quotes"),
        ("flink_sql: INSERT INTO t SELECT '${bizdate}'", 'no business date for "bizdate"'),
        ("flink_sql: INSERT INTO t SELECT '${month}'", '"month" must be a constant'),
        ("flink_sql: INSERT INTO t SELECT '${regoin}'", 'there is no parameter "regoin"'),
        ("params_env: {k: KEY}\nflink_sql: INSERT INTO t SELECT ${k}", "put the placeholder in quotes"),
        (SOURCE + "  sink: {connector: c, columns: {c: INT}}", 'nothing goes to the sink\'s column "c"'),
        (SOURCE + "  sink: {connector: c}\n  mapping: {a: b}", 'two columns go to the sink\'s "b"'),
        (SOURCE + "  sink: {connector: c}\n  mapping: {a + 1: c}", 'the source has no column "a + 1"'),
    ],
)
def test_a_problem_is_named_with_its_line(folder, text, problem):
    folder.write("streams/s.yaml", STATE + text)
    [found] = folder.problems(space=SPACE)
    assert problem in found


def test_a_cluster_is_no_database(folder):
    [found] = folder.problems(space=SPACE, w="tasks: {t: {sql: select 1, connection: flink}}")
    assert "is a Flink cluster, which only streams use" in found


def test_values_stay_text_in_strings_and_hints_and_secrets_are_hidden_unless_given(folder):
    text = "params: {w: 'it''s; \\'}\nparams_env: {k: KEY}\nflink_sql: |\n"
    text += "  INSERT INTO t /*+ OPTIONS('p' = '${k}') */ SELECT '${w}', m['${region}'] -- ${unknown}\n"
    expected = "INSERT INTO t /*+ OPTIONS('p' = '{}') */ SELECT 'it''s; \\', m['{}'] -- ${{unknown}}\n"
    program = compiled(folder, text)
    assert (program.statements, program.settings["table.local-time-zone"]) == (
        [expected.format("***", "东")],
        "Asia/Shanghai",
    )
    assert compiled(folder, text, overrides={"region": "西"}, secrets={"KEY": "a'b"}).sql == expected.format(
        "a''b", "西"
    )


def test_a_script_for_flinks_own_client_is_taken_as_it_is(folder):
    script = "\ufeff// It's ours.\r\nset 'execution.runtime-mode' = 'STREAMING';\r\n"
    folder.write("s.sql", script + "set 'execution.checkpointing.interval' = '10s';\r\ninsert into 表 select 'a://b'")
    program = compiled(folder, "flink_sql: {file: s.sql}")
    assert program.statements == ["\n\n\ninsert into 表 select 'a://b'"]
    assert program.settings["execution.checkpointing.interval"] == "10s"


def test_a_secret_that_breaks_the_sql_is_not_quoted(folder):
    text = "params_env: {k: KEY}\nflink_sql: INSERT INTO t /*+ OPTIONS('p' = '${k}') */ SELECT 1"
    with pytest.raises(InputError, match='a value of "params_env" breaks the SQL'):
        compiled(folder, text, secrets={"KEY": "*/`s3cret"})


@pytest.mark.parametrize("opening", ["EXECUTE STATEMENT SET BEGIN", "begin statement set;"])
def test_a_statement_set_is_taken_apart_and_lines_are_kept(opening):
    script = read_script(f"SET 'a' = 'b;c';;\n{opening}\n insert into `x;` select ';';\nEXECUTE INSERT y;\nEND;")
    assert script == (["\n\n insert into `x;` select ';'", "\n\n\n        INSERT y"], {"a": "b;c"})


def test_a_pipeline_maps_by_name_and_quotes_what_it_is_given(folder):
    text = SOURCE + "  filter: a > 1 -- why\n  mapping: {a: 'x`y'}\n  sink: {connector: c, key: b, options: {o: \"'\"}}"
    _, sink, insert = (" ".join(each.split()) for each in compiled(folder, text).statements)
    assert sink == (
        "CREATE TEMPORARY TABLE `sink` ( `x``y` INT, `b` INT, PRIMARY KEY (`b`) NOT ENFORCED ) "
        "WITH ( 'connector' = 'c', 'o' = '''' )"
    )
    assert insert == "INSERT INTO `sink` SELECT `a` AS `x``y`, `b` AS `b` FROM `source` WHERE ( a > 1 -- why )"


def test_the_reason_is_the_last_cause_without_its_lists():
    trace = (
        "org.a.OuterException: no\n\tat a.B\nCaused by: java.lang.Exception: the statement on line 4\n\tat a.B\n"
        "Caused by: org.a.ValidationException: Unsupported options.\n\nx\n\nSupported options:\n\ny\n\tat a.B\n"
    )
    assert reason(trace) == "ValidationException: Unsupported options. x (at the statement on line 4)"
