"""Numbers that a driver or a cast would silently round or overflow."""

from decimal import Decimal

import pytest

LONG = [str(2**256 - 1), str(2**128 + 1), str(2**124), f"0.{2**128}", "0.5" + "0" * 40, "1" + "0" * 130]


@pytest.mark.needs("mysql")
def test_a_mysql_float_keeps_its_digits_and_a_query_its_order(site):
    site.sql("mysql", "CREATE TABLE t (x FLOAT)", "INSERT INTO t VALUES (1234567), (116.40739), (16777216), (NULL)")
    site.sync({"connection": "mysql", "table": "t"}, {"file": "a.jsonl"})
    assert site.read("a.jsonl").split() == ['{"x":1234567}', '{"x":116.40739}', '{"x":16777216}', '{"x":null}']
    query = "SELECT x FROM t WHERE x > 0 ORDER BY x DESC"
    site.sync({"connection": "mysql", "query": query}, {"file": "a.csv"})
    assert site.read("a.csv").split() == ["x", "16777216", "1234567", "116.40739"]
    site.sync({"connection": "mysql", "query": f"{query} LIMIT 1 -- one"}, {"file": "a.csv"})
    assert site.read("a.csv").split() == ["x", "16777216"]


@pytest.mark.parametrize("number", [*LONG, "18446744073709551617", "999999999999999999"])
@pytest.mark.needs("postgres")
def test_a_long_number_reaches_postgresql(site, number):
    site.sql("postgres", "CREATE TABLE t (x numeric)", "CREATE TABLE u (x numeric)")
    site.sync(site.write("a.csv", f"x\n{number}\n"), {"connection": "postgres", "table": "t"})
    site.sync({"connection": "postgres", "table": "t"}, {"connection": "postgres", "table": "u"})
    assert site.sql("postgres", "SELECT x FROM u") == [(Decimal(number),)]


@pytest.mark.parametrize("number", LONG)
@pytest.mark.parametrize("types", [{}, {"x": "decimal(38,2)"}])
def test_a_long_number_reaches_parquet_or_is_dirty(site, number, types):
    source = site.write("a.csv", f"x\n1\n{number}\n")
    *_, dirty = site.sync(source, {"file": "a.parquet"}, types=types, dirty_limit=1)
    site.sync({"file": "a.parquet"}, {"file": "b.csv"})
    assert bool(dirty) == (bool(types) and Decimal(number) != Decimal("0.5"))
    assert list(map(Decimal, site.read("b.csv").split()[1:])) == [1, Decimal(number)][: 2 - dirty]


@pytest.mark.parametrize(
    ("kind", "good", "kept", "bad"),
    [
        ("INT[]", "[1,2.0,null]", "[1, 2, NULL]", "[1.6,2.4]"),
        ("INT[2][]", "[[1,2]]", "[[1, 2]]", "[[1,2],[3,4.5]]"),
        ("INT[]", '"[1, 2]"', "[1, 2]", '"[1.6]"'),
        ("DECIMAL(20,2)[]", "[12345678901234567.89]", "[12345678901234567.89]", "[1.005]"),
        ("FLOAT[]", "[0.1]", "[0.1]", "[16777217]"),
        ("DATE[]", '["2026-03-05"]', "[2026-03-05]", '["2026-03-05 10:00:00"]'),
        ("TIMESTAMP[]", "[]", "[]", '["2026-03-05 10:00:00+08:00"]'),
        ("TIMESTAMPTZ[]", '["2026-03-05 10:00:00"]', "['2026-03-05 10:00:00+08']", '["x"]'),
        ("STRUCT(a INT, b TEXT)", '{"a":1,"b":[2]}', "{'a': 1, 'b': '[2]'}", '{"a":0.5,"b":""}'),
        ("MAP(VARCHAR, INT)", '{"a 1":1}', "{a 1=1}", '{"a":1.5}'),
        ("STRUCT(a INT, b TEXT)", '{"a":1,"b":"x 2"}', "{'a': 1, 'b': x 2}", '{"a":1.5,"b":""}'),
        ("STRUCT(a INT)", '{"a":1}', "{'a': 1}", '{"a":1,"b":2}'),
    ],
)
def test_duckdb_alters_nothing_inside_a_nested_value(site, kind, good, kept, bad):
    site.sql("warehouse", f"CREATE TABLE t (v {kind})")
    source = site.write("a.jsonl", f'{{"v":{good}}}\n{{"v":{bad}}}\n')
    assert site.sync(source, {"table": "t"}, dirty_limit=1) == (2, 1, 1)
    assert site.sql("warehouse", "SELECT v::VARCHAR FROM t") == [(kept,)]
