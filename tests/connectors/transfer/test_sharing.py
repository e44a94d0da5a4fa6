"""Loads that run together with readers and other loads, and loads that are killed."""

import pytest

from dawnline.connectors.base.errors import StoppedError

MANY = 5000
"""Rows of a kilobyte: more than two batches."""


def late_dirty_row(site):
    """Its log line comes when the earlier batches are in the table, so a load can be held half done."""
    return site.write("a.csv", "id,pad\n" + "".join(f"{n},{'x' * 999}\n" for n in range(MANY)) + "dirty,\n")


def prepared(db):
    if db.kind == "sqlite":
        db.sql("PRAGMA journal_mode = WAL")  # Otherwise its readers wait.
    db.sql("CREATE TABLE t (id INTEGER, pad TEXT)", "INSERT INTO t VALUES (-1, 'old')")


def test_a_reader_sees_the_old_rows_until_it_sees_all_the_new(site, db):
    prepared(db)
    load = site.start(late_dirty_row(site), db.t, dirty_limit=1, hold_at="Dirty")
    load.log.wait_for("Dirty")
    assert db.rows() == [(-1, "old")]
    load.finish()
    assert db.sql("SELECT count(*), min(id) FROM t") == [(MANY, 0)]


def test_a_new_table_is_not_there_until_it_is_full(site, db):
    prepared(db)
    target = {"connection": db.kind, "table": "fresh"}
    load = site.start(late_dirty_row(site), target, dirty_limit=1, types={"id": "integer"}, hold_at="Dirty")
    load.log.wait_for("Dirty")
    assert "fresh" not in site.tables(db.kind)
    load.finish()
    assert site.tables(db.kind) == {"t", "fresh"}


def test_a_killed_load_leaves_the_target_as_it_was(site, db):
    prepared(db)
    load = site.start(late_dirty_row(site), db.t, dirty_limit=1, hold_at="Dirty")
    load.log.wait_for("Dirty")
    waiting = site.start({"file": "a.csv"}, db.t)
    waiting.log.wait_for("Waiting for the write lock")
    for each in (waiting, load):
        each.stop.set()
        with pytest.raises(StoppedError):
            each.finish()
    assert db.rows() == [(-1, "old")]


@pytest.mark.needs("mysql", "postgres")
def test_a_kill_ends_a_query_without_an_end(site, db):
    endless = {
        "warehouse": "SELECT range AS id FROM range(1000000000000000)",
        "postgres": "SELECT generate_series(1, 1000000000000) AS id",
        "mysql": "SELECT seq AS id FROM seq_1_to_1000000000000",
        "sqlite": "WITH RECURSIVE r(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM r) SELECT id FROM r",
    }
    load = site.start({"connection": db.kind, "query": endless[db.kind]}, {"file": "out.csv"})
    with pytest.raises(TimeoutError):
        load.future.result(timeout=0.3)
    load.stop.set()
    with pytest.raises(StoppedError):
        load.finish()
    assert not (site.folder / "out.csv").exists()


@pytest.mark.parametrize("keys", [{"mode": "upsert", "key": ["ds", "n"]}, {"mode": "append"}])
def test_dates_that_load_one_new_table_at_once_neither_fail_nor_double_rows(site, db, keys):
    loads = []
    for ds in (1, 2, 3) * 2:
        source = site.write(f"{len(loads)}.csv", "ds,n\n" + "".join(f"{ds},{n}\n" for n in range(500)))
        loads.append(site.start(source, db.t, pre_clean=None if "key" in keys else f"ds = {ds}", **keys))
    assert [load.finish()["written"] for load in loads] == [500] * 6
    assert db.sql("SELECT ds, count(*) FROM t GROUP BY ds ORDER BY ds") == [(1, 500), (2, 500), (3, 500)]


def test_a_query_of_the_target_sees_the_load_before_it(site, db):
    db.sql("CREATE TABLE t (n INTEGER)", "INSERT INTO t VALUES (0)")
    loads = [site.start({"connection": db.kind, "query": "SELECT n + 1 AS n FROM t"}, db.t) for _ in range(5)]
    for load in loads:
        load.finish()
    assert db.rows() == [(5,)]


@pytest.mark.parametrize("other", ["duckdb", "sqlite"])
def test_loads_in_both_directions_between_two_files_end(site, other):
    ends = [{"connection": kind, "table": "t"} for kind in ("warehouse", other)]
    for end in ends:
        site.sync(site.write("a.csv", "n\n1\n"), end)
    loads = [site.start(*ends[::step]) for step in (1, -1) * 3]
    assert [load.finish()["written"] for load in loads] == [1] * 6


def test_a_file_appears_whole_or_not_at_all(site):
    source, target = late_dirty_row(site), site.write("out.jsonl", "old\n")
    (site.folder / "out.jsonl").chmod(0o640)
    keys = {"types": {"id": "integer"}, "dirty_limit": 1}
    load = site.start(source, target, hold_at="Dirty", **keys)
    load.log.wait_for("Dirty")
    assert site.read("out.jsonl") == "old\n"
    load.stop.set()
    with pytest.raises(StoppedError):
        load.finish()
    site.refusal(source, target, types={"id": "integer"})
    assert site.read("out.jsonl") == "old\n"
    assert {path.name for path in site.folder.iterdir()} == {"a.csv", "out.jsonl"}
    site.sync(source, target, **keys)
    assert site.read("out.jsonl").count("\n") == MANY
    assert (site.folder / "out.jsonl").stat().st_mode & 0o777 == 0o640


def test_appends_to_one_file_at_once_all_arrive(site):
    loads = [site.start(site.write(f"{n}.csv", f"n\n{n}\n"), {"file": "out/all.csv"}, "append") for n in range(6)]
    for load in loads:
        load.finish()
    assert sorted(site.read("out/all.csv").split()) == [*"012345", "n"]
