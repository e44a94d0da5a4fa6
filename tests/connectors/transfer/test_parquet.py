"""Times in Parquet files, as each program writes them."""

import json
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

T = {"table": "t"}
NOON = datetime.fromisoformat("2026-03-05 12:00")
SPARK = {"org.apache.spark.version": "3.5.1"}


def int96(site, metadata, **columns):
    table = pa.table(columns or {"at": [NOON]})
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    with pq.ParquetWriter(site.folder / "a.parquet", table.schema, **options) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(metadata)
    return {"file": "a.parquet"}


def stored(site, source, kind):
    site.sql("warehouse", f'CREATE OR REPLACE TABLE t ("at" {kind})')
    site.sync(source, T)
    return site.sql("warehouse", 'SELECT "at"::TEXT FROM t')[0][0]


def as_json(site, source):
    site.sync(source, {"file": "b.jsonl"})
    return list(map(json.loads, site.read("b.jsonl").splitlines()))


@pytest.mark.parametrize(
    ("metadata", "local"),
    [
        (SPARK, "20:00"),
        ({"org.apache.spark.sql.parquet.row.metadata": "{}"}, "20:00"),
        ({"writer.time.zone": "Asia/Tokyo"}, "21:00"),
    ],
)
def test_spark_and_hive_store_instants(site, metadata, local):
    source = int96(site, metadata)
    assert stored(site, source, "TIMESTAMPTZ") == "2026-03-05 20:00:00+08"
    assert stored(site, source, "TIMESTAMP") == f"2026-03-05 {local}:00"


def test_impala_stores_local_times(site):
    source, path = int96(site, {}), site.folder / "a.parquet"
    path.write_bytes(path.read_bytes().replace(b"parquet-cpp-arrow", b"impala".ljust(17)))
    assert stored(site, source, "TIMESTAMPTZ") == "2026-03-05 12:00:00+08"


def test_an_unknown_writer_needs_a_key(site):
    source = int96(site, {})
    assert '"int96: utc"' in site.refusal(source, T)
    assert stored(site, source | {"int96": "utc"}, "TIMESTAMPTZ") == "2026-03-05 20:00:00+08"
    assert stored(site, source | {"int96": "local"}, "TIMESTAMPTZ") == "2026-03-05 12:00:00+08"
    assert site.sync(int96(site, {}, at=[NOON], n=[1]), {"file": "b.csv"}, ignore="at") == (1, 1, 0)


def test_int96_keeps_far_years_and_nanoseconds_at_any_depth(site):
    nanos = pa.array([-1, None], pa.timestamp("ns"))
    far = [datetime.fromisoformat("9999-12-31"), datetime.fromisoformat("0001-01-02")]
    source = int96(site, {}, fine=nanos, far=far, s=pa.StructArray.from_arrays([nanos], ["x"]), list=[[NOON], None])
    site.sync(source | {"int96": "local"}, {"file": "b.csv"}, ignore=["s", "list"])
    assert site.read("b.csv") == "fine,far\n1969-12-31 23:59:59.999999999,9999-12-31 00:00:00\n,0001-01-02 00:00:00\n"
    site.sync(source | {"int96": "utc"}, {"file": "b.jsonl"}, ignore="fine")
    assert json.loads(site.read("b.jsonl").splitlines()[0]) == {
        "far": "9999-12-31 00:00:00Z",
        "s": {"x": "1969-12-31 23:59:59.999999999+00:00"},
        "list": ["2026-03-05 12:00:00+00:00"],
    }


def test_nested_values_are_spelt_as_columns_are(site):
    moment = pa.timestamp("ns", "Asia/Tokyo")
    columns = {
        "s": pa.array(
            [{"t": 1, "d": 3_000_000, "span": 1, "f": float("nan")}, None],
            pa.struct({"t": pa.time64("ns"), "d": pa.date32(), "span": pa.duration("ns"), "f": pa.float32()}),
        ),
        "m": pa.array([None, [(1, [5, None]), (2, None)]], pa.map_(pa.int8(), pa.large_list(moment))),
        "pair": pa.array([[0.1, 2.5], [None, 1.5]], pa.list_(pa.float32(), 2)),
    }
    pq.write_table(pa.table(columns), site.folder / "a.parquet")
    assert as_json(site, {"file": "a.parquet"}) == [
        {
            "s": {"t": "00:00:00.000000001", "d": "10183-09-21", "span": "0.000000001 seconds", "f": "nan"},
            "m": None,
            "pair": [0.1, 2.5],
        },
        {"s": None, "m": {"1": ["1970-01-01 00:00:00.000000005+00:00", None], "2": None}, "pair": [None, 1.5]},
    ]


def test_the_infinity_that_duckdb_writes_is_read(site):
    values = "'infinity'::DATE AS d, '-infinity'::TIMESTAMPTZ AS tz, ['infinity'::TIMESTAMP] AS l"
    site.sql("warehouse", f"COPY (SELECT {values}) TO 'a.parquet'")
    assert as_json(site, {"file": "a.parquet"}) == [{"d": "infinity", "tz": "-infinity", "l": ["infinity"]}]


def test_a_far_year_is_text_in_a_file_and_dirty_in_a_table(site):
    site.sql("warehouse", "COPY (SELECT TIMESTAMP '52000-02-29 01:02:03.5' AS ts) TO 'a.parquet'")
    site.sync({"file": "a.parquet"}, {"file": "b.csv"})
    assert site.read("b.csv") == "ts\n52000-02-29 01:02:03.5\n"
    assert "outside the years 1 to 9999" in site.refusal({"file": "a.parquet"}, T)
