"""Tables whose rows or columns depend on others: foreign keys, generated columns, and keys with several spellings."""

import pytest

TREE = "CREATE TABLE t (id INTEGER PRIMARY KEY, boss INTEGER, ds TEXT, FOREIGN KEY (boss) REFERENCES t (id) {})"
on_servers = pytest.mark.parametrize("db", ["postgres", "mysql"], indirect=True)


@on_servers
@pytest.mark.parametrize("rule", ["CASCADE", "SET NULL"])
@pytest.mark.parametrize("mode", ["replace", "append", "upsert"])
def test_pre_clean_does_not_reach_into_another_table(site, db, rule, mode):
    db.sql(
        "CREATE TABLE t (id INTEGER PRIMARY KEY)",
        f"CREATE TABLE child (id INTEGER, FOREIGN KEY (id) REFERENCES t (id) ON DELETE {rule})",
        "INSERT INTO t VALUES (1)",
        "INSERT INTO child VALUES (1)",
    )
    assert "those of child" in site.refusal(site.write("a.csv", "id\n1\n"), db.t, mode, key="id", pre_clean="id = 1")
    assert db.sql("SELECT * FROM child") == [(1,)]


@on_servers
@pytest.mark.parametrize("rule", ["CASCADE", "SET NULL"])
def test_pre_clean_does_not_reach_beyond_its_condition(site, db, rule):
    db.sql(TREE.format(f"ON DELETE {rule}"), "INSERT INTO t VALUES (1, NULL, 'a'), (2, 1, NULL), (3, 2, 'b')")
    source = site.write("a.csv", "id,ds\n4,a\n")
    assert "rows of t that it does not name" in site.refusal(source, db.t, pre_clean="ds = 'a'")
    assert db.rows("id, boss") == [(1, None), (2, 1), (3, 2)]
    site.sync(source, db.t, pre_clean="boss > 0")
    assert db.rows("id") == [(1,), (4,)]


@on_servers
def test_rows_that_refer_to_each_other_are_deleted_together(site, db):
    db.sql(TREE.format(""), "INSERT INTO t VALUES (1, 1, 'a'), (2, 1, 'a'), (3, 2, 'a')")
    site.sync(site.write("a.csv", "id,boss\n4,1\n"), db.t, pre_clean="id > 1 AND boss > 0")
    assert db.rows("id, boss") == [(1, 1), (4, 1)]
    site.refusal(site.write("a.csv", "id\n9\n"), db.t, pre_clean="id = 1")
    assert db.rows("id, boss") == [(1, 1), (4, 1)]
    site.sync(site.write("a.csv", "id,boss\n5,\n6,5\n"), db.t)
    assert db.rows("id, boss") == [(5, None), (6, 5)]


@on_servers
def test_a_parent_may_come_in_a_later_batch(site, db):
    db.sql(TREE.format(""))
    rows = "".join(f"{n},{3000 if n < 3 else ''},{'x' * 1000}\n" for n in range(1, 3001))
    assert site.sync(site.write("a.csv", f"id,boss,ds\n{rows}"), db.t) == (3000, 3000, 0)
    assert db.rows("id, boss")[:3] == [(1, 3000), (2, 3000), (3, None)]


@on_servers
@pytest.mark.parametrize("keys", [{}, {"mode": "upsert", "key": "id"}])
def test_only_a_row_whose_parent_never_comes_is_dirty(site, db, keys):
    db.sql(TREE.format(""), "INSERT INTO t VALUES (1, NULL, 'a')")
    source = site.write("a.csv", "id,boss\n1,3\n2,1\n7,99\n3,4\n4,\n")
    assert site.sync(source, db.t, dirty_limit=1, **keys) == (5, 4, 1)
    assert "Dirty line 4" in site.log
    assert db.rows("id, boss") == [(1, 3), (2, 1), (3, 4), (4, None)]


@pytest.mark.parametrize("db", ["postgres", "mysql", "sqlite"], indirect=True)
@pytest.mark.parametrize("keys", [{}, {"mode": "append", "pre_clean": "id = 7"}])
def test_repeated_keys_that_are_refused_wipe_nothing(site, db, keys):
    db.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, v INTEGER CHECK (v > 0))", "INSERT INTO t VALUES (7, 7)")
    source = site.write("a.csv", "id,v\n1,-1\n1,-2\n")
    assert "is kept as it was" in site.refusal(source, db.t, key="id", dirty_limit=5, **keys)
    assert db.rows() == [(7, 7)]


@pytest.mark.needs("postgres")
def test_a_generated_column_is_left_to_the_target(site, db):
    stored = "STORED" if db.kind == "postgres" else "VIRTUAL"
    columns = f"(a INTEGER, ab INTEGER GENERATED ALWAYS AS (a * 2) {stored}, b INTEGER DEFAULT 1)"
    db.sql(f"CREATE TABLE s {columns}", f"CREATE TABLE t {columns}", "INSERT INTO s (a, b) VALUES (3, 5)")
    site.sync({"connection": db.kind, "table": "s"}, db.t)
    assert db.rows() == [(3, 6, 5)]
    assert '"ab" is left out, as t computes it' in site.log


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("kind", "stored", "given", "other"),
    [
        ("DATETIME", "2026-03-05T10:00:00", "2026-03-05T10:00:00", "2026-03-05 10:00:01"),
        ("DATETIME", "2026-03-06", "2026-03-06", "2026-03-06 00:00:01"),
        ("DATETIME", "2026-03-05 10:00:00.000000", "2026-03-05 10:00:00", "2026-03-05 10:00:00.0000001"),
        ("DATETIME", "2026-03-05T02:00:00Z", "2026-03-05T02:00:00Z", "2026-03-05 02:00:00"),
        ("TIMESTAMPTZ", "2026-03-05T02:00:00Z", "2026-03-05 10:00:00+08:00", "2026-03-05 10:00:00Z"),
        ("DATE", "2026-03-05 00:00:00", "2026-03-05", "2026-03-06"),
        ("TIME", "10:00", "10:00:00", "10:00:01"),
    ],
)
def test_sqlite_matches_a_time_in_any_spelling(site, db, kind, stored, given, other):
    db.sql(f"CREATE TABLE t (v INTEGER, k TEXT, at {kind})", f"INSERT INTO t VALUES (1, 'a', '{stored}')")
    source = site.write("a.csv", f"v,k,at\n2,a,{given}\n3,a,{other}\n4,b,{given}\n")
    assert site.sync(source, db.t, "append", key=["k", "at"]) == (3, 2, 0)
    assert site.sync(source, db.t, "upsert", key=["k", "at"]) == (3, 3, 0)
    assert db.rows("v") == [(2,), (3,), (4,)]
    assert db.rows()[0] == (2, "a", stored)
