"""Scripts and SQL, end to end: from the project's files to the log and the warehouse."""

import pytest

from tests.e2e.harness import DAY, eventually, is_gone

WORKFLOWS = {
    "family": """
        tasks:
          t:
            shell: |
              (sleep 600 & echo $! >> pids; wait) &
              setsid bash -c 'sleep 600 & echo $! >> pids; wait' &
              (nohup sleep 600 > /dev/null 2>&1 & echo $! >> pids)
              echo $$ >> pids
              wait
        """,
    "strict": """
        tasks:
          sequence: {shell: "false\\necho done"}
          pipeline: {shell: false | cat}
          lenient: {shell: "false\\necho done", strict: false}
        """,
    "template": """
        schedule: daily 02:00
        tasks:
          t:
            shell: sed -i "s/DAY/$bizdate/" "$DAWNLINE_FILES/request.txt"; cat "$DAWNLINE_FILES/request.txt"
            files: [request.txt]
        """,
    "count": """
        tasks:
          count: {shell: export rows=$(wc -l < input.txt), outputs: [rows]}
          t: {after: count, shell: echo "rows=$rows"}
        """,
    "bytes": r"""
        tasks:
          binary:
            shell: printf 'a\xff\xfe\0b\n'
          long:
            shell: head -c 50000000 /dev/zero | tr '\0' x
        """,
    "arithmetic": """
        tasks:
          t:
            shell: day=3; echo $[${day} - 1]
        """,
    "values": """
        params: {值: "", v: ""}
        tasks:
          shell:
            shell: printf '%s|%s' "$v" "$(printenv 值)"
          python:
            python: import os; print(os.environ["v"], end="")
          sql:
            sql: |
              CREATE TABLE IF NOT EXISTS t (n INT);
              CREATE OR REPLACE TABLE said AS SELECT '${v}' AS a, :'v' AS b, '${值}' AS c
        """,
    "splitting": """
        tasks:
          t:
            sql: |
              CREATE TABLE pieces (n INT, text TEXT); -- 注释; 它's 不是语句
              INSERT INTO pieces VALUES (1, 'a;b');
              /* 还有; ' */ INSERT INTO pieces VALUES (2, $$c;d$$)
        """,
    "lookalikes": """
        tasks:
          t:
            sql: |
              CREATE TABLE lookalikes AS
              SELECT concat('$[', n, '].a'), x::date, '/logs/${bizdate}' FROM (VALUES (0, '2020-01-02')) AS v(n, x)
        """,
    "partitions": """
        tasks:
          t:
            dialect: hive
            sql: |
              CREATE TABLE IF NOT EXISTS parts (id INT) PARTITIONED BY (ds STRING);
              INSERT OVERWRITE TABLE parts PARTITION (ds = '${bdp.system.bizdate}') SELECT explode(array(1, 2, 3))
        """,
    "outputs": """
        tasks:
          first:
            shell: export text=$'a=b $HOME\\n中文'
            outputs: [text]
          t:
            after: first
            shell: printf %s "$text"
        """,
}


@pytest.fixture(scope="module", autouse=True)
def published(shared):
    shared.write("request.txt", "for DAY")
    for name, text in WORKFLOWS.items():
        shared.workflow(name, text)
    shared.run("apply")


def succeed(shared, workflow):
    assert shared.api.finish(shared.api.run(workflow)) == "success"


def test_a_kill_leaves_no_grandchild(shared):
    shared.api.run("family")
    eventually(lambda: len(shared.lines("pids")) == 4)
    shared.run("kill", "family", "--date", DAY)
    assert [pid for pid in shared.lines("pids") if not is_gone(int(pid))] == []
    assert shared.api.task("family")["state"] == "cancelled"


def test_a_failure_in_the_middle_of_a_script_fails_the_task(shared):
    assert shared.api.finish(shared.api.run("strict")) == "failed"
    states = {name: shared.api.task("strict", name)["state"] for name in ("sequence", "pipeline", "lenient")}
    assert states == {"sequence": "failed", "pipeline": "failed", "lenient": "success"}
    assert "done" not in shared.api.log("strict", "sequence")


def test_each_day_of_a_backfill_edits_its_own_copy_of_a_published_file(shared):
    shared.run("backfill", "template", "--from", "2026-03-01", "--to", "2026-03-03")
    logs = [shared.api.log("template", date=f"2026-03-0{day}") for day in (1, 2, 3)]
    assert logs == ["for 20260301", "for 20260302", "for 20260303"]


def test_an_export_of_a_failed_command_fails_the_task_until_it_is_resumed(shared):
    shared.run("run", "count", "--date", DAY, status=1)
    assert "input.txt: No such file" in shared.api.log("count", "count")
    shared.write("input.txt", "a\nb\n")
    shared.run("resume", "count", "--date", DAY)
    assert shared.api.log("count") == "rows=2\n"


def test_a_log_keeps_any_bytes_and_is_read_in_pages(shared):
    succeed(shared, "bytes")
    assert shared.run("logs", "bytes", "binary", "--date", DAY, text=False).stdout == b"a\xff\xfe\0b\n"
    assert shared.json("logs", "bytes", "binary", "--date", DAY)["text"] == "a\ufffd\ufffd\0b\n"
    assert len(shared.api.log("bytes", "long")) == 2**20
    whole = shared.run("logs", "bytes", "long", "--date", DAY, text=False).stdout
    assert (len(whole), whole.count(b"x")) == (50_000_000, 50_000_000)
    page = shared.json("logs", "bytes", "long", "--date", DAY, "--offset", "-10", "--limit", "4")
    assert page == {"attempt": 1, "text": "xxxx", "next_offset": 49_999_994, "size": 50_000_000}

    reader = shared.start("logs", "bytes", "long", "--date", DAY)
    reader.stdout.read(1)
    reader.stdout.close()  # As `head` does.
    assert (reader.wait(), reader.stderr.read()) == (141, "")


def test_shell_arithmetic_is_not_a_date_macro(shared):
    succeed(shared, "arithmetic")
    assert shared.api.log("arithmetic") == "2\n"


@pytest.mark.parametrize("value", ["$(touch x)", "x'; DROP TABLE t; --", '`touch x` "\\ a=b\n中文'])
def test_a_value_stays_text(shared, value):
    shared.run("run", "values", "--date", DAY, "-p", f"v={value}", "-p", f"值={value}")
    assert shared.api.log("values", "shell") == f"{value}|{value}"
    assert shared.api.log("values", "python") == value
    assert shared.api.rows("FROM said") == [[value] * 3]
    assert shared.api.rows("SELECT count(*) FROM t") == [[0]]
    assert not (shared.root / "x").exists()


def test_sql_is_split_only_between_statements(shared):
    succeed(shared, "splitting")
    assert shared.api.rows("FROM pieces ORDER BY n") == [[1, "a;b"], [2, "c;d"]]


def test_what_only_looks_like_a_placeholder_is_left_alone(shared):
    succeed(shared, "lookalikes")
    assert shared.api.rows("FROM lookalikes") == [["$[0].a", "2020-01-02", "/logs/20260305"]]


def test_eight_dates_at_once_create_one_table_and_double_no_row(shared):
    for _ in range(2):
        shared.run("backfill", "partitions", "--from", "2026-03-01", "--to", "2026-03-08", "--parallel", "8")
        rows = shared.api.rows("SELECT ds, count(*) FROM parts GROUP BY ds ORDER BY ds")
        assert rows == [[f"2026030{day}", 3] for day in range(1, 9)]


def test_an_output_arrives_unchanged(shared):
    succeed(shared, "outputs")
    assert shared.api.log("outputs") == "a=b $HOME\n中文"
