"""Bits, infinity, padded numbers and codes keep their meaning between all databases and files."""

import pytest


def table(kind, name="t"):
    return {"connection": kind, "table": name}


BIT_SOURCES = {"postgres": "B'00001010'::bit(8)", "warehouse": "'00001010'::BIT"}


@pytest.mark.parametrize("kind", BIT_SOURCES)
@pytest.mark.needs("mysql")
def test_binary_digits_become_the_same_number(site, kind):
    source = {"connection": kind, "query": f"SELECT b, b AS n, b AS raw FROM (SELECT {BIT_SOURCES[kind]} AS b) s"}
    site.sql("mysql", "CREATE TABLE t (b BIT(12), n INT, raw BLOB)")
    site.sync(source, table("mysql"))
    assert site.sql("mysql", "SELECT b + 0, n, raw FROM t") == [(10, 10, b"\n")]


@pytest.mark.parametrize(
    ("kind", "column", "stored"),
    [
        ("postgres", "BIT(8)", "00001010"),
        ("postgres", "BIT(10)", "0000001010"),
        ("postgres", "VARBIT", "00001010"),
        ("postgres", "VARBIT(5)", "01010"),
        ("warehouse", "BIT", "00001010"),
        ("sqlite", "BIT", "10"),
    ],
)
@pytest.mark.needs("mysql")
def test_mysql_bits_become_the_same_binary_digits(site, kind, column, stored):
    site.sql("mysql", "CREATE TABLE s (b BIT(8))", "INSERT INTO s VALUES (10)")
    site.sql(kind, f"CREATE TABLE t (b {column})")
    for source in (table("mysql", "s"), {"connection": "mysql", "query": "SELECT max(b) AS b FROM s"}):
        site.sync(source, table(kind))
        assert site.sql(kind, "SELECT CAST(b AS TEXT) FROM t") == [(stored,)]


@pytest.mark.needs("mysql", "postgres")
def test_bits_that_do_not_fit_are_dirty(site):
    site.sql("mysql", "CREATE TABLE t (b BIT(3))", "CREATE TABLE s (b BIT(64))", "INSERT INTO s VALUES (~0), (1)")
    site.sql("postgres", "CREATE TABLE t (b BIT(3))")
    assert site.sync(table("mysql", "s"), table("postgres"), dirty_limit=1) == (2, 1, 1)
    source = {"connection": "postgres", "query": "SELECT unnest(ARRAY[B'1000', B'111', B'']::varbit[]) AS b"}
    assert site.sync(source, table("mysql"), dirty_limit=2) == (3, 1, 2)
    site.sync(table("mysql", "s"), table("mysql", "copy"))
    assert site.sql("mysql", "SELECT b FROM copy ORDER BY b DESC") == [(b"\xff" * 8,), (bytes(7) + b"\1",)]


@pytest.mark.needs("mysql")
def test_a_file_gives_mysql_bits_as_binary_digits_or_as_a_number(site):
    site.sql("mysql", "CREATE TABLE t (id INT, b BIT(4))")
    site.sync(site.write("a.csv", "id,b\n1,0011\n2,1010\n3,11\n4,\n"), table("mysql"))
    assert site.sql("mysql", "SELECT b + 0 FROM t ORDER BY id") == [(3,), (10,), (11,), (None,)]


ENDLESS = "SELECT '-infinity'::date AS d, 'infinity'::timestamp AS ts, 'infinity'::timestamptz AS tz"
AS_TEXT = "SELECT CAST(d AS TEXT), CAST(ts AS TEXT), CAST(tz AS TEXT) FROM t"


@pytest.mark.parametrize(
    ("first", "second"), [("postgres", "warehouse"), ("warehouse", "postgres"), ("postgres", "sqlite")]
)
def test_infinity_crosses_databases(site, first, second):
    site.sync({"connection": first, "query": ENDLESS}, table(second), key="tz")
    assert site.sql(second, AS_TEXT) == [("-infinity", "infinity", "infinity")]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.xlsx"])
@pytest.mark.needs("postgres")
def test_infinity_crosses_files(site, name):
    site.sync({"connection": "postgres", "query": ENDLESS}, {"file": name})
    site.sql("warehouse", "CREATE TABLE t (d DATE, ts TIMESTAMP_NS, tz TIMESTAMPTZ)")
    site.sync({"file": name}, table("warehouse"))
    assert site.sql("warehouse", AS_TEXT) == [("-infinity", "infinity", "infinity")]


@pytest.mark.parametrize("target", [table("mysql"), {"file": "a.parquet"}])
@pytest.mark.needs("mysql")
def test_infinity_is_dirty_where_no_date_stands_for_it(site, target):
    assert '"-infinity", which the target has no date for' in site.refusal({"query": ENDLESS}, target)


@pytest.mark.needs("postgres")
def test_a_year_out_of_range_is_named(site):
    source = {"connection": "postgres", "query": "SELECT unnest('{0044-03-15 BC, 12000-01-01}'::date[]) AS d"}
    site.refusal(source, table("warehouse"))
    assert site.log.count("which is outside the years 1 to 9999") == 2


@pytest.mark.needs("postgres")
def test_a_decimal_that_is_no_number_goes_where_it_can_be_held(site):
    source = {"connection": "postgres", "query": "SELECT 'NaN'::numeric(5,2) AS n"}
    site.sql("postgres", "CREATE TABLE t (n numeric(9,3))")
    site.sync(source, table("postgres"))
    site.sync(table("postgres"), {"file": "a.jsonl"})
    assert site.read("a.jsonl") == '{"n":"NaN"}\n'
    assert "is not a number" in site.refusal(source, table("warehouse"))


@pytest.mark.needs("mysql", "postgres")
def test_zerofill_numbers_stay_numbers(site):
    columns = "i INT(5) ZEROFILL, z TINYINT ZEROFILL, d DECIMAL(6,2) ZEROFILL, f FLOAT ZEROFILL, g DOUBLE ZEROFILL"
    site.sql("mysql", f"CREATE TABLE s ({columns})", "INSERT INTO s VALUES (42, 0, 0.5, 1.5, 2.25)")
    site.sync(table("mysql", "s"), table("postgres"))
    for source in (table("mysql", "s"), table("postgres")):
        site.sync(source, {"file": "a.jsonl"})
        assert site.read("a.jsonl") == '{"i":42,"z":0,"d":0.50,"f":1.5,"g":2.25}\n'


@pytest.mark.needs("mysql")
def test_a_zerofill_key_keeps_its_zeros_in_a_column_of_text(site):
    site.sql("mysql", "CREATE TABLE s (zip INT(5) ZEROFILL)", "INSERT INTO s VALUES (2134)")
    site.sql("warehouse", "CREATE TABLE t AS SELECT '02134' AS zip")
    site.sync(table("mysql", "s"), table("warehouse"), "upsert", key="zip")
    assert site.sql("warehouse", "FROM t") == [("02134",)]


def test_a_guessed_number_column_takes_no_code(site, db):
    site.sync(site.write("a.csv", "zip,price,ratio\n10001,1.50,1e-3\n"), db.t)
    later = site.write("b.csv", "zip,price,ratio\n02134,1,1\n+4930123,1,1\n12E3,1,1\n1,007.10,1\n1,1,01\n0,0.5,1e3\n")
    assert site.sync(later, db.t, "append", dirty_limit=5) == (6, 1, 5)
    assert 'Dirty line 2: "zip" is "02134", which would lose its leading zeros' in site.log
    assert "leading zeros" in site.refusal(site.write("c.jsonl", '{"zip": "02134"}'), db.t, types={"zip": "text"})


def test_a_declared_number_column_drops_leading_zeros(site, db):
    db.sql("CREATE TABLE t (a INTEGER, b DECIMAL(6,2), c BIGINT)")
    site.sync(site.write("a.csv", "a,b,c\n03,007.50,09\n"), db.t, types={"c": "integer"})
    assert db.rows() == [(3, 7.5, 9)]
