"""Tables and files that hold one date at a time, and tables that one task clears for another."""

import json

import pytest

from tests.e2e.harness import DAY, eventually
from tests.e2e.recovery.test_right_data import CURRENT, RANGE, rows

OLD = "2026-03-01"


def publish(project, name, tasks, **keys):
    """Each task follows the one before it. A text is SQL."""
    specs = {task: {"sql": spec} if isinstance(spec, str) else spec for task, spec in tasks.items()}
    for before, task in zip(tasks, list(tasks)[1:], strict=False):
        specs[task] = specs[task] | {"after": before}
    project.publish(name, json.dumps(keys | {"tasks": specs}))


def gate(name):
    return {"shell": f"test ! -e {name}_$bizdate"}


def keep(target, source):
    """Notes which date the source held when each date read it."""
    return (
        f"CREATE TABLE IF NOT EXISTS {target} (wanted text, got text);"
        f"DELETE FROM {target} WHERE wanted = '${{bizdate_iso}}';"
        f"INSERT INTO {target} SELECT '${{bizdate_iso}}', ds FROM {source}"
    )


def stale(project, name):
    return [each["bizdate"] for each in project.api.instances(name, stale=True)]


def replace(source, table):
    return {"sync": {"from": source, "to": {"table": table}, "mode": "replace"}}


CLEAR = "CREATE TABLE IF NOT EXISTS {0} (ds text); TRUNCATE {0}"
ADD = "INSERT INTO {0} SELECT '${{bizdate_iso}}'"
FETCH = {"shell": "printf 'ds\\n%s\\n' $bizdate_iso > today.csv"}
SPELLINGS = {
    "counted": {"t": CURRENT.format("counted") + "; " + keep("log", "counted").replace(" ds ", " count(*) ")},
    "exported": {
        "t": CURRENT.format("exported"),
        "out": {"sync": {"from": {"table": "exported"}, "to": {"file": "out_${bizdate}.csv"}, "mode": "replace"}},
    },
    "deleted": {
        "t": CLEAR.format("deleted").replace("TRUNCATE", "DELETE FROM") + " WHERE 1 = 1; " + ADD.format("deleted")
    },
    "output": {
        "day": {"shell": "export day=$bizdate_iso", "outputs": ["day"]},
        "t": "CREATE OR REPLACE TABLE output AS SELECT '${day}' AS ds",
    },
    "queried": {"t": replace({"query": "SELECT '${bizdate_iso}' AS ds"}, "queried")},
    "fetched": {"get": FETCH, "t": replace({"file": "today.csv"}, "fetched")},
    "scanned": {"get": FETCH, "t": "CREATE OR REPLACE TABLE scanned AS FROM read_csv('today.csv')"},
    "cleared": {"clear": CLEAR.format("cleared"), "t": ADD.format("cleared")},
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_the_latest_date_is_restored_however_the_table_is_replaced(shared, name):
    publish(shared, name, SPELLINGS[name])
    for day in (DAY, OLD):
        assert shared.api.finish(shared.api.run(name, day)) == "success"
    assert rows(shared, f"SELECT ds::text FROM {name}") == [DAY]


def test_a_resumed_load_of_an_old_date_leaves_only_the_latest_rows(shared):
    load = {"sync": {"from": {"file": "late_${bizdate}.csv"}, "to": {"table": "late"}, "mode": "append"}}
    publish(shared, "late", {"clear": CLEAR.format("late"), "load": load})
    shared.write("late_20260305.csv", f"ds\n{DAY}\n")
    shared.run("run", "late", "--date", DAY)
    shared.run("run", "late", "--date", OLD, status=1)
    shared.write("late_20260301.csv", f"ds\n{OLD}\n")
    shared.run("resume", "late", "--date", OLD)
    assert (rows(shared, "FROM late"), stale(shared, "late")) == ([DAY], [])


def test_a_script_between_the_writers_is_run_again_only_on_request(shared):
    tasks = {"clear": CLEAR.format("gap"), "note": {"shell": "echo $bizdate_iso >> gap"}, "load": ADD.format("gap")}
    publish(shared, "gap", tasks)
    for day in (DAY, OLD):
        shared.run("run", "gap", "--date", day)
    assert (shared.lines("gap"), stale(shared, "gap")) == ([DAY, OLD], [DAY])
    shared.run("repair", "gap")
    assert (rows(shared, "FROM gap"), stale(shared, "gap")) == ([DAY], [])
    assert 'appends to the table "gap"' in shared.refused("rerun", "gap", "--date", DAY, "--task", "load")
    shared.run("rerun", "gap", "--date", DAY, "--task", "load", "--upstream")
    assert rows(shared, "FROM gap") == [DAY]


def test_an_append_is_rerun_with_the_task_that_clears_its_rows(shared):
    clear = "CREATE TABLE IF NOT EXISTS part (ds text); DELETE FROM part WHERE ds = '${bizdate_iso}'"
    publish(shared, "part", {"clear": clear, "load": ADD.format("part")})
    shared.run("run", "part", "--date", DAY)
    shared.run("rerun", "part", "--date", DAY, "--task", "load")
    assert len(shared.api.task("part", "load")["history"]) == 2
    assert rows(shared, "FROM part") == [DAY]


def test_a_load_is_rerun_with_its_stage_if_that_has_been_emptied(shared):
    publish(shared, "tidy", {"stage": CURRENT.format("tmp"), "load": keep("tidy", "tmp"), "empty": "TRUNCATE tmp"})
    shared.run("run", "tidy", "--date", DAY)
    shared.run("rerun", "tidy", "--date", DAY, "--task", "load")
    assert rows(shared, "FROM tidy") == [(DAY, DAY)]


@pytest.mark.parametrize("fix", ["resume", "repair"])
def test_a_load_that_is_fixed_after_other_dates_stages_its_own_again(shared, fix):
    name = f"staged_{fix}"
    publish(shared, name, {"stage": CURRENT.format(f"{name}_in"), "gate": gate(name), "load": keep(name, f"{name}_in")})
    for day in ("20260301", "20260303"):
        shared.write(f"{name}_{day}", "")
    shared.run("backfill", name, *RANGE, status=1)
    for each in shared.root.glob(f"{name}_*"):
        each.unlink()
    shared.run(fix, name, *RANGE)
    assert (rows(shared, f"SELECT wanted = got FROM {name}"), stale(shared, name)) == ([True] * 3, [])


def test_dates_that_share_a_staging_table_do_not_overlap(shared):
    tasks = {"stage": CURRENT.format("busy_in"), "slow": {"shell": "sleep 0.2"}, "load": keep("busy", "busy_in")}
    publish(shared, "busy", tasks)
    shared.run("backfill", "busy", *RANGE, "--parallel", "3")
    assert rows(shared, "SELECT wanted = got FROM busy") == [True] * 3


def test_a_reader_of_an_old_date_is_refused_or_gets_that_date_again(shared):
    publish(shared, "snap", {"t": CURRENT.format("snap")})
    publish(shared, "view", {"t": keep("viewed", "snap")}, depends_on="snap")
    shared.run("backfill", "snap", *RANGE, "--downstream")
    for command in ("run", "rerun"):
        assert 'the table "snap", which another date of snap has replaced' in shared.refused(
            command, "view", "--date", OLD
        )
        shared.run(command, "view", "--date", OLD, "--upstream")
        assert rows(shared, "SELECT wanted = got FROM viewed") == [True] * 3
        assert rows(shared, "FROM snap") == ["2026-03-03"]
    shared.run("rerun", "view", "--date", OLD, "--ignore-dependencies")
    assert rows(shared, f"SELECT got FROM viewed WHERE wanted = '{OLD}'") == ["2026-03-03"]


def test_a_reader_that_no_plan_could_help_is_stale_and_repair_ends(shared):
    publish(shared, "base", {"t": CURRENT.format("base")})
    publish(shared, "first", {"gate": gate("first"), "t": keep("first_read", "base")}, depends_on="base")
    publish(shared, "second", {"t": keep("second_read", "base")}, depends_on="base")
    shared.write("first_20260302", "")
    operation = shared.json("backfill", "base", *RANGE, "--downstream", status=1)["operation"]
    (shared.root / "first_20260302").unlink()
    shared.run("resume", "--operation", str(operation))
    assert eventually(lambda: stale(shared, "first")) == ["2026-03-02"]
    names = ("base", "first", "second")
    for _ in range(2):  # The first restores the latest date, which makes its readers stale.
        shared.run("repair", *names)
    assert [stale(shared, name) for name in names] == [[], [], []]
    assert rows(shared, "SELECT wanted = got FROM (FROM first_read UNION ALL FROM second_read)") == [True] * 6
    assert rows(shared, "FROM base") == ["2026-03-03"]


SCRIPT_READERS = {
    "shell": (
        {"shell": "echo $bizdate_iso > by_shell.txt"},
        {"shell": "cp by_shell.txt shell_$bizdate"},
    ),
    "python": (
        {"python": "import os\nopen('by_python.csv', 'w').write(os.environ['bizdate_iso'])"},
        {"python": "import os, shutil\nshutil.copy('by_python.csv', 'python_' + os.environ['bizdate'])"},
    ),
    "synced": (
        {"sync": {"from": {"query": "SELECT '${bizdate_iso}' AS ds"}, "to": {"file": "a.csv"}, "mode": "replace"}},
        {"shell": "tail -n 1 a.csv > synced_$bizdate"},
    ),
    "table": (
        CURRENT.format("for_python"),
        {
            "connection": "warehouse",
            "python": "import duckdb, os\n"
            "[(ds,)] = duckdb.connect(os.environ['DAWNLINE_WAREHOUSE']).sql('SELECT ds FROM for_python').fetchall()\n"
            "open('table_' + os.environ['bizdate'], 'w').write(str(ds))",
        },
    ),
}


@pytest.mark.parametrize("name", SCRIPT_READERS)
def test_a_script_that_is_resumed_after_another_date_gets_its_own_rows(shared, name):
    stage, ship = SCRIPT_READERS[name]
    publish(shared, f"ship_{name}", {"stage": stage, "gate": gate(f"no_{name}"), "ship": ship})
    shared.write(f"no_{name}_20260301", "")
    assert shared.api.finish(shared.api.backfill(f"ship_{name}", OLD, "2026-03-02")) == "failed"
    (shared.root / f"no_{name}_20260301").unlink()
    shared.run("resume", f"ship_{name}", "--date", OLD)
    assert [shared.lines(f"{name}_2026030{day}") for day in (1, 2)] == [[OLD], ["2026-03-02"]]


def test_scripts_that_only_read_one_file_are_not_run_again(shared):
    shared.write("shops.csv", "")
    first = {"shell": "cat shops.csv; echo $bizdate >> first.txt"}
    publish(shared, "shops", {"first": first, "second": {"shell": "cat shops.csv first.txt"}})
    shared.api.finish(shared.api.backfill("shops", OLD, "2026-03-02"))
    shared.run("rerun", "shops", "--date", OLD, "--task", "second")
    assert shared.lines("first.txt") == ["20260301", "20260302"]


FILE_WRITERS = {
    "sync": {
        "sync": {"from": {"query": "SELECT '${bizdate_iso}' AS ds"}, "to": {"file": "sync.csv"}, "mode": "replace"}
    },
    "copy": "COPY (SELECT '${bizdate_iso}' AS ds) TO 'copy.csv'",
    "script": {"shell": "printf 'ds\\n%s\\n' $bizdate_iso > script.csv"},
}


@pytest.mark.parametrize("name", FILE_WRITERS)
def test_a_file_of_a_fixed_name_is_read_by_another_workflow_for_its_own_date(shared, name):
    publish(shared, f"out_{name}", {"t": FILE_WRITERS[name]})
    reading = {"slow": {"shell": "sleep 0.2"}, "t": keep(f"in_{name}", f"'{name}.csv'")}
    publish(shared, f"in_{name}", reading, depends_on=f"out_{name}")
    shared.run("backfill", f"out_{name}", *RANGE, "--downstream")
    assert rows(shared, f"SELECT wanted = got FROM in_{name}") == [True] * 3
    assert f'the file "{name}.csv", which another date' in shared.refused("rerun", f"in_{name}", "--date", OLD)


@pytest.mark.parametrize("name", ["sync", "copy"])
def test_an_exported_file_of_a_fixed_name_is_left_with_the_latest_date(shared, name):
    publish(shared, f"last_{name}", {"t": json.loads(json.dumps(FILE_WRITERS[name]).replace(".csv", "_last.csv"))})
    for day in (DAY, OLD):
        assert shared.api.finish(shared.api.run(f"last_{name}", day)) == "success"
    assert shared.lines(f"{name}_last.csv") == ["ds", DAY]


def test_a_reader_is_refused_through_other_workflows_and_with_other_periods(shared):
    timed = {"timer": False, "schedule": "daily 02:00"}
    publish(shared, "now", {"t": CURRENT.format("now_rows")}, **timed)
    publish(shared, "ready", {"t": {"noop": True}}, depends_on="now", **timed)
    readers = {
        "indirect": {"depends_on": "ready"},
        "weekly": {"schedule": "weekly mon 03:00", "depends_on": "now"},
        "twice": {"schedule": "every 12 hours", "depends_on": "now"},
    }
    for name, keys in readers.items():
        publish(shared, name, {"t": keep(name, "now_rows")}, **timed | keys)
    publish(shared, "printer", {"t": {"shell": "echo 'select * from main.now_rows'"}}, depends_on="now", **timed)
    shared.run("backfill", "now", "--from", "2026-02-23", "--to", "2026-03-04", "--downstream")
    dates = dict.fromkeys([*readers, "printer"], OLD) | {"weekly": shared.api.instances("weekly")[0]["bizdate"]}
    for name, date in dates.items():
        assert '"now_rows", which another date of now has replaced' in shared.refused("rerun", name, "--date", date)
    assert [stale(shared, name) for name in dates] == [[]] * 4
    for name in ("indirect", "weekly"):
        before = rows(shared, f"FROM {name} ORDER BY ALL")
        shared.run("rerun", name, "--date", dates[name], "--upstream")
        assert rows(shared, f"FROM {name} ORDER BY ALL") == before
    assert rows(shared, "FROM now_rows") == ["2026-03-04"]


@pytest.mark.parametrize("how", ["adhoc", "deleted"])
def test_the_latest_date_is_stale_once_a_newer_one_has_left_its_rows_and_no_record(shared, how):
    name = f"newer_{how}"
    publish(shared, name, {"t": CURRENT.format(name)})
    shared.run("run", name, "--date", OLD)
    shared.run("run", name, "--date", DAY, *["--adhoc"] * (how == "adhoc"))
    if how == "deleted":
        shared.run("delete", name, "--date", DAY, "--yes")
    assert eventually(lambda: stale(shared, name)) == [OLD]
    shared.run("repair", name)
    assert (rows(shared, f"FROM {name}"), stale(shared, name)) == ([OLD], [])


def test_an_excluded_task_is_never_added_back(shared):
    clear = "CREATE TABLE IF NOT EXISTS kept (ds text); DELETE FROM kept WHERE ds = '${bizdate_iso}'"
    publish(shared, "kept", {"clear": clear, "load": ADD.format("kept")})
    shared.run("backfill", "kept", *RANGE)
    assert 'appends to the table "kept"' in shared.refused("backfill", "kept", *RANGE, "--exclude", "kept:clear")


def test_readers_wait_while_a_table_that_is_loaded_once_is_half_reloaded(shared):
    load = {"sync": {"from": {"file": "seed.csv"}, "to": {"table": "seed"}, "mode": "append"}}
    publish(shared, "seed", {"gate": gate("seed"), "clear": CLEAR.format("seed"), "load": load})
    publish(shared, "seeded", {"t": keep("seeded", "seed")}, schedule="daily 02:00", timer=False, depends_on="auto")
    shared.write("seed.csv", "ds\nhere\n")
    shared.run("run", "seeded", "--date", OLD, "--upstream")
    shared.write("seed_20260304", "")
    shared.run("run", "seed", "--date", "2026-03-04", status=1)
    shared.run("run", "seeded", "--date", "2026-03-02")

    (shared.root / "seed.csv").unlink()
    shared.run("run", "seed", "--date", DAY, status=1)
    assert f"seed for {DAY}, whose state is failed" in shared.refused("run", "seeded", "--date", "2026-03-03")
    shared.write("seed.csv", "ds\nhere\n")
    shared.run("resume", "seed", "--date", DAY)
    shared.run("run", "seeded", "--date", "2026-03-03")
    assert rows(shared, "SELECT got FROM seeded") == ["here"] * 3
