"""Values arrive unchanged, or their row is reported as dirty."""

import json
from datetime import datetime
from decimal import Decimal
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

ROWS = [
    {
        "id": 1,
        "big": 9223372036854775807,
        "huge": 123456789012345678901234567890,
        "money": Decimal("12345678901234567.89"),
        "ratio": Decimal("0.30000000000000004"),
        "zip": "00123",
        "姓名": "张三 😀",
        "odd": 'a,b;"c"\\N\t\\.\r\nd\' =1 ',
        "ok": True,
        "day": "2024-02-29",
        "local": "2024-03-05 01:02:03.000004",
        "at": "2024-03-05 01:02:03.5+05:30",
    },
    {
        "id": 2,
        "big": -9223372036854775808,
        "money": Decimal("-0.01"),
        "zip": "",
        "姓名": "NULL",
        "odd": "\\N",
        "ok": False,
    },
    {"id": 3, "ratio": Decimal("1e-300"), "day": "0001-01-01", "local": "9999-12-31 23:59:59"},
]


def json_lines(rows):
    def spelt(value):
        return str(value) if isinstance(value, Decimal) else json.dumps(value)

    return "".join("{" + ",".join(f'"{name}":{spelt(value)}' for name, value in row.items()) + "}\n" for row in rows)


def meanings(text):
    """SQLite keeps long numbers as text, and MySQL has 1 for true."""
    readers = {"huge": int, "money": Decimal, "ok": bool, "local": datetime.fromisoformat, "at": datetime.fromisoformat}
    rows = [json.loads(line, parse_float=Decimal) for line in text.split("\n")[:-1]]
    plain = [{name: readers.get(name, lambda v: v)(v) for name, v in row.items() if v is not None} for row in rows]
    return sorted(plain, key=lambda row: row["id"])


def assert_intact(site, source):
    site.sync(source, {"file": "end.jsonl"})
    assert meanings(site.read("end.jsonl")) == meanings(site.read("start.jsonl"))


@pytest.mark.parametrize("second", ["duckdb", "postgres", "mysql", "sqlite"])
def test_values_cross_from_each_database_to_each(site, db, second):
    site.sync(site.write("start.jsonl", json_lines(ROWS)), db.t)
    there = {"connection": second, "table": "u"}
    site.sync(db.t, there)
    site.sync(db.t, there, "upsert", key="id")
    assert_intact(site, there)


@pytest.mark.parametrize("name", ["b.csv", "b.tsv", "b.parquet", "b.jsonl", "b.xlsx"])
def test_values_cross_each_format(site, name):
    # A cell that holds empty text is read as an empty one.
    rows = [{key: value for key, value in row.items() if value != "" or name != "b.xlsx"} for row in ROWS]
    site.sync(site.write("start.jsonl", json_lines(rows)), {"table": "t"})
    site.sync({"table": "t"}, {"file": name})
    site.sync({"file": name}, {"table": "u"})
    assert_intact(site, {"table": "u"})


@pytest.mark.needs("mysql", "postgres")
def test_bytes_cross(site):
    ends = [{"connection": kind, "table": "t"} for kind in ("postgres", "mysql", "sqlite", "duckdb")]
    way = [
        {"query": r"SELECT unnest(['\x00\xFF\x5C''a'::BLOB, ''::BLOB, NULL]) AS b"},
        *ends,
        {"file": "a.parquet"},
        {"table": "t"},
    ]
    for source, target in pairwise(way):
        site.sync(source, target)
    assert site.sql("warehouse", "SELECT b FROM t ORDER BY b") == [(b"",), (b"\0\xff\\'a",), (None,)]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (
            "postgres",
            "ARRAY['a,b', NULL] a, 'infinity'::date d, 'NaN'::numeric n, '1 mon'::interval i, '{\"a\": 1}'::jsonb j",
        ),
        (
            "warehouse",
            "['a,b', NULL, 'it''s'] a, {'x': 0.1::DECIMAL(30,29)} s, 'infinity'::DATE d, INTERVAL 1 MONTH i, .5 n",
        ),
    ],
)
def test_a_database_s_own_types_are_kept_within_it(site, kind, values):
    site.sync({"connection": kind, "query": f"SELECT {values}"}, {"connection": kind, "table": "t"})
    assert site.sql(kind, f"SELECT count(*) FROM (SELECT * FROM t INTERSECT SELECT {values}) same") == [(1,)]


@pytest.mark.needs("postgres")
def test_what_is_nested_travels_as_json(site):
    site.sync({"query": "SELECT [1, NULL] AS a, {'x': '中\"'} AS s"}, {"connection": "postgres", "table": "t"})
    assert site.sql("postgres", "SELECT * FROM t") == [([1, None], {"x": '中"'})]
    site.sql("warehouse", "CREATE TABLE t (a INTEGER[], s STRUCT(x VARCHAR))")
    site.sync({"connection": "postgres", "table": "t"}, {"table": "t"})
    assert site.sql("warehouse", "SELECT * FROM t") == [([1, None], {"x": '中"'})]


UNFIT = [
    ("INTEGER", "1.5", "is not a whole number"),
    ("BIGINT", "9223372036854775808", "is outside the range"),
    ("INTEGER", "0x1F", "is not a number"),
    ("DECIMAL(6,2)", "0.125", "would be rounded"),
    ("DOUBLE PRECISION", "9007199254740993", "has more digits"),
    ("DOUBLE PRECISION", "1e999", "has more digits"),
    ("DATE", "2023-02-29", "is no day"),
    ("DATE", "0000-00-00", "is no day"),
    ("DATE", "2024-01-02 03:04", "has a time of day"),
    ("DATE", "13/01/24", "does not say its century"),
]


def test_what_a_column_would_alter_is_dirty(site, db):
    db.sql(f"CREATE TABLE t ({', '.join(f'c{n} {kind}' for n, (kind, _, _) in enumerate(UNFIT))})")
    lines = [json.dumps({f"c{n}": value}) for n, (_, value, _) in enumerate(UNFIT)]
    assert site.sync(site.write("a.jsonl", "\n".join(lines)), db.t, "append", dirty_limit=99)[1] == 0
    assert [each for each in UNFIT if f'"{each[1]}", which {each[2]}' not in site.log] == []


@pytest.mark.parametrize(
    ("kind", "column", "value"),
    [
        ("postgres", "VARCHAR(3)", "abc  "),
        ("postgres", "TEXT", "a\0b"),
        ("postgres", "TIMESTAMP(0)", "2024-01-01 00:00:00.5"),
        ("postgres", "TIMESTAMP", "2024-01-01 00:00:00.0000005"),
        ("postgres", "REAL", "16777217"),
        ("postgres", "UUID", "nope"),
        ("mysql", "VARCHAR(3)", "一二三四"),
        ("mysql", "TINYTEXT", "一" * 100),
        ("mysql", "TEXT CHARACTER SET latin1", "中"),
        ("mysql", "TEXT CHARACTER SET utf8mb3", "😀"),
        ("mysql", "INT UNSIGNED", "-1"),
        ("mysql", "DATETIME", "2024-01-01 00:00:00.5"),
        ("mysql", "TIME", "00:00:00.5"),
        ("mysql", "TIMESTAMP NULL", "1960-01-01 00:00:00"),
        ("mysql", "ENUM('a', 'b')", "c"),
        ("mysql", "ENUM('a', 'b')", "1"),
        ("mysql", "YEAR", "24"),
        ("mysql", "DOUBLE", "NaN"),
        ("mysql", "FLOAT(5,2)", "1.005"),
        ("warehouse", "UTINYINT", "256"),
        ("warehouse", "UUID", "nope"),
        ("warehouse", "ENUM('a', 'b')", "c"),
        ("warehouse", "TIMESTAMP_S", "2024-01-01 00:00:00.5"),
        ("sqlite", "DECIMAL(30,2)", "12345678901234567.89"),
        ("sqlite", "STRING", "007"),
        ("sqlite", "REAL", "NaN"),
    ],
)
def test_what_one_database_would_alter_is_dirty(site, kind, column, value):
    site.sql(kind, f"CREATE TABLE t (id INTEGER, c {column})")
    source = site.write("a.jsonl", json.dumps({"id": 1, "c": value}) + '\n{"id": 2}')
    assert site.sync(source, {"connection": kind, "table": "t"}, dirty_limit=1) == (2, 1, 1)
    assert site.sql(kind, "SELECT * FROM t") == [(2, None)]


@pytest.mark.needs("postgres")
def test_text_that_is_no_json_is_dirty_unless_its_source_says_that_it_is_a_string(site):
    site.sql("postgres", "CREATE TABLE t (id INTEGER, c JSONB)")
    target = {"connection": "postgres", "table": "t"}
    assert site.sync(site.write("a.csv", "id,c\n1,{\n2,\n"), target, dirty_limit=1) == (2, 1, 1)
    site.sync(site.write("a.jsonl", '{"id": 1, "c": "{"}'), target)
    assert site.sql("postgres", "SELECT CAST(c AS TEXT) FROM t") == [('"{"',)]


@settings(max_examples=40, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(
            st.none() | st.integers(0, 5).flatmap(lambda places: st.decimals(-(10**12), 10**12, places=places)),
            st.none() | st.integers(-(2**15), 2**15 - 1),
            st.none() | st.floats(allow_nan=False),
            st.none() | st.booleans(),
            st.none() | st.dates(),
            st.none() | st.datetimes(),
            st.none() | st.text("a中\\\t\n"),
        ),
        min_size=1,
        max_size=4,
    )
)
@pytest.mark.needs("postgres")
def test_postgresql_gets_what_it_would_read_from_the_text_itself(site, rows):
    columns = "n int, a numeric, b smallint, c float8, d boolean, e date, f timestamp, g text"
    site.sql("postgres", f"CREATE TABLE IF NOT EXISTS t ({columns})")
    texts = [
        dict(zip("nabcdefg", (v if v is None else str(v) for v in (n, *row)), strict=True))
        for n, row in enumerate(rows)
    ]
    site.sync(site.write("a.jsonl", "\n".join(map(json.dumps, texts))), {"connection": "postgres", "table": "t"})
    own = f"SELECT r::text FROM json_populate_recordset(NULL::t, $${json.dumps(texts)}$$) r"
    assert site.sql("postgres", "SELECT t::text FROM t ORDER BY n") == site.sql("postgres", own)


@pytest.mark.needs("mysql")
def test_mysql_keeps_a_zero_in_a_counter(site):
    site.sql("mysql", "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, ok BOOLEAN, b BIT(3))")
    site.sync(site.write("a.csv", "id,ok,b\n0,true,5\n"), {"connection": "mysql", "table": "t"})
    site.sync({"connection": "mysql", "table": "t"}, {"file": "b.csv"})
    assert site.read("b.csv") == "id,ok,b\n0,1,5\n"


@pytest.mark.parametrize("year", [1950, 2024])
def test_a_time_gains_or_loses_its_zone_by_the_workflow_s(site, year):
    site.timezone = "America/New_York"
    site.sql("warehouse", "CREATE TABLE t (instant TIMESTAMPTZ, wall TIMESTAMP)")
    site.sync(site.write("a.csv", f"instant,wall\n{year}-07-01 12:00:00.25,{year}-01-01T12:00:00Z\n"), {"table": "t"})
    assert site.log.count("America/New_York") == 2
    assert site.sql("warehouse", "SELECT (instant AT TIME ZONE 'UTC')::TEXT, wall::TEXT FROM t") == [
        (f"{year}-07-01 16:00:00.25", f"{year}-01-01 07:00:00")
    ]


def test_a_time_that_the_clocks_skip_or_repeat_is_dirty(site):
    site.timezone = "America/New_York"
    site.sql("warehouse", "CREATE TABLE t (instant TIMESTAMPTZ)")
    source = site.write("a.csv", "instant\n2024-03-10 02:30:00\n2024-11-03 01:30:00\n2024-11-03 02:30:00\n")
    assert site.sync(source, {"table": "t"}, dirty_limit=2) == (3, 1, 2)


@pytest.mark.needs("mysql")
def test_mysql_gives_the_instant_of_a_timestamp_whatever_the_season(site):
    site.timezone = "America/New_York"
    site.target("mysql")["url"] += "?time_zone=-05:00"
    moments = ["2024-01-01 12:00:00+00:00", "2024-11-03 05:30:00+00:00", "2024-11-03 06:30:00+00:00"]
    site.sync(site.write("a.csv", "\n".join(["at", *moments])), {"connection": "mysql", "table": "t"})
    site.sync({"connection": "mysql", "table": "t"}, {"file": "b.csv"})
    assert list(map(datetime.fromisoformat, site.read("b.csv").splitlines()[1:])) == list(
        map(datetime.fromisoformat, moments)
    )


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ("1|-2|", "BIGINT"),
        ("1|007", "VARCHAR"),
        ("+8613800138000", "VARCHAR"),
        ("12E3", "VARCHAR"),
        ("1,2|3,4", "VARCHAR"),
        ("1|2.125", "DECIMAL(38,3)"),
        ("1,234.5|7", "DECIMAL(38,2)"),
        ("99999999999999999999", "DECIMAL(38,0)"),
        ("9" * 39, "VARCHAR"),
        ("1.5|1e-07", "DOUBLE"),
        ("TRUE|false", "BOOLEAN"),
        ("Y|N", "VARCHAR"),
        ("2024/3/5|5 Mar 2024|2024年3月5日", "DATE"),
        ("2024-03-05|2024-03-05 01:02", "TIMESTAMP"),
        ("2024-03-05T01:02:03Z", "TIMESTAMP WITH TIME ZONE"),
        ("1.2.10|2.0.11", "VARCHAR"),
        ("3:10", "VARCHAR"),
        ("|", "VARCHAR"),
    ],
)
def test_a_new_column_has_the_type_that_all_its_values_fit(site, values, kind):
    site.sync(site.write("a.csv", "id,c\n" + "".join(f'1,"{value}"\n' for value in values.split("|"))), {"table": "t"})
    assert site.sql("warehouse", "SELECT DISTINCT typeof(c) FROM t") == [(kind,)]


def test_the_last_row_of_a_long_file_counts_for_its_type(site):
    site.sync(site.write("a.csv", "zip,pad\n" + f"12345,{'x' * 999}\n" * 3000 + "01234,\n"), {"table": "t"})
    assert site.sql("warehouse", "SELECT min(zip) FROM t") == [("01234",)]


@pytest.mark.needs("spark")
def test_hive_is_a_source(site):
    query = """SELECT 9007199254740993L AS big, CAST('0.00000001' AS DECIMAL(20, 8)) AS `金额`, '' AS blank, true AS ok,
        CAST(NULL AS STRING) AS absent, DATE '2024-02-29' AS day, TIMESTAMP '2024-01-02 03:04:05.000006' AS at,
        unhex('00ff') AS data, '007中' AS code, array(1, 2) AS list"""
    site.sync({"connection": "hive", "query": query}, {"file": "a.jsonl"})
    assert site.read("a.jsonl") == (
        '{"big":9007199254740993,"金额":0.00000001,"blank":"","ok":true,"absent":null,"day":"2024-02-29",'
        '"at":"2024-01-02 03:04:05.000006","data":"\\\\x00ff","code":"007中","list":"[1,2]"}\n'
    )
