"""Untidy files that people save load like clean files, or give an error that names the cause."""

import json
import zipfile
from datetime import date, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from xlsxwriter import Workbook

from dawnline.connectors.transfer.files import csv_reader

T = {"table": "t"}
CLEAN = "id,客户,amount,day\n1,张三,1234.50,2024-03-25\n2,Li,0.25,2024-01-02\n"
ROWS = [(1, "张三", Decimal("1234.50"), date(2024, 3, 25)), (2, "Li", Decimal("0.25"), date(2024, 1, 2))]
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";")


def loaded(site, source, **keys):
    site.sync(source, T, **keys)
    return site.sql("warehouse", "FROM t")


def dated(first, second):
    return CLEAN.replace("2024-03-25", first).replace("2024-01-02", second)


SAVED = {
    "bom": f"\ufeff{CLEAN}",
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "declared separator": f"sep=;\n{SEMICOLONS}",
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": f"订单报表\n{CLEAN}",
    "padded titles": f"Orders,,,\nExported:,2024-03-05,,\n,,,\n{CLEAN}",
    "captions": f"销售日报,,,\n单位:元,,2026年3月,东区\n{CLEAN}",
    "dated caption": f"Report date,2026-03-05,East,\n{CLEAN}",
    "rows of spaces": CLEAN.replace("\n", "\n , ,\t,\u3000\n"),
    "title with commas": f"Orders, east, March\n\n{CLEAN}",
    "title above semicolons": f"Orders, March\n{SEMICOLONS}",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after rows": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "header in other letters": f" ID ,客户,Amount,DAY\n{BODY}",
    "repeated header": CLEAN.replace("\n2,", f"\n{HEADER}\n2,"),
    "joined with marks": "\ufeff" + CLEAN.replace("\n2,", f"\n\ufeff{HEADER}\n2,"),
    "joined with marks and quotes": CLEAN.replace("\n2,", '\n\ufeff"' + HEADER.replace(",", '","') + '"\n2,'),
    "thousands": CLEAN.replace("1234.50", '"1,234.50"'),
    "decimal commas": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "padded numbers": CLEAN.replace("0.25", " 0.25 "),
    "full-width digits": CLEAN.replace("0.25", "０．２５"),
    "year first": dated("2024/3/25", "2024.01.02"),
    "chinese dates": dated("2024年3月25日", "2024年01月02日"),
    "day first": dated("25/03/2024", "02/01/2024"),
    "month first": dated("3/25/2024", "1/2/2024"),
    "month names": dated("25-Mar-2024", '"January 2nd, 2024"'),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_saved_file_loads_like_the_clean_one(site, how):
    source = site.write("a.csv", SAVED[how])
    assert loaded(site, source) == ROWS
    site.sql("warehouse", "CREATE OR REPLACE TABLE t (id INT, 客户 TEXT, amount DECIMAL(8,2), day DATE)")
    assert loaded(site, source) == ROWS


@pytest.mark.parametrize(
    ("content", "problem", "keys"),
    [
        (CLEAN.encode("gb18030"), 'it is not utf-8 text; add "encoding"', {"encoding": "gb18030"}),
        (CLEAN.encode("utf-16"), 'add "encoding"', {"encoding": "utf-16"}),
        (f"{CLEAN}合计,,1234.75,\n\n", "its line 4 looks like a total", {"footer": 1}),
        (f"{CLEAN}Total,,1234.75,\n,,,\n", '"footer: 1"', {"footer": 1}),
        (f"{CLEAN}Total,,1234.75,\n2 rows\n", "looks like a total", {"footer": 2}),
        (f"{CLEAN}合计,,1234.75,\n\n制表人:张三,,,\n", 'line 4 looks like a total; add "footer: 2"', {"footer": 2}),
        (f"Orders, east, March, 2026 plan\n{CLEAN}", '"header: 1" or "header: 2"', {"header": 2}),
        (CLEAN.encode("utf-16-le"), 'add "encoding', {"encoding": "utf-16-le"}),
        (BODY, '"header: 0"', {"header": 0, "columns": ["id", "客户", "amount", "day"]}),
    ],
)
def test_a_refusal_names_the_key_that_mends_it(site, content, problem, keys):
    source = site.write("a.csv", content)
    assert problem in site.refusal(source, T)
    assert loaded(site, source | keys) == ROWS


@pytest.mark.parametrize(
    ("content", "problem", "keys", "value"),
    [
        ("id,c\n1,01/02/2024\n", '"01/02/2024", which may have the day or', {"date_order": "dmy"}, date(2024, 2, 1)),
        ("id,c\n1,01/02/2024\n", "date_order: mdy", {"date_order": "mdy"}, date(2024, 1, 2)),
        ('id,c\n1,"1,234"\n', "may be 1234 or 1.234", {"decimal": "point"}, 1234),
        ("id;c\n1;1.234\n", "may be 1.234 or 1234", {"decimal": "comma"}, 1234),
        ("id;c\n1;1.234\n", "decimal: point", {"decimal": "point"}, Decimal("1.234")),
    ],
)
def test_what_has_two_meanings_is_not_guessed(site, content, problem, keys, value):
    source = site.write("a.csv", content)
    message = site.refusal(source, T, dirty_limit=9)
    assert "in line 2 of the source" in message
    assert problem in message
    assert loaded(site, source | keys) == [(1, value)]


@pytest.mark.parametrize(
    ("content", "line", "mark", "values"),
    [
        ("id\tc\n1\t12,5\n2\t1.234\n3\t7,25\n", 3, "comma", [12.5, 1234, 7.25]),
        ("id\tc\n1\t1.234\n" + "2\t1\n" * 300 + "3\t7,25\n", 2, "comma", [1234, *[1] * 300, 7.25]),
        ("id\tc\n1\t1.234\n2\t1.234.567\n", 3, "comma", [1234, 1234567]),
        ('id,c,note\n1,1.250,"1.234,50"\n2,2.500,x\n', 2, "point", [1.25, 2.5]),
        ('id,c,note\n1,"1,250","1,234.50"\n2,3,x\n', 2, "comma", [1.25, 3]),
    ],
    ids=range(5),
)
def test_no_number_is_read_a_thousand_times_off(site, monkeypatch, content, line, mark, values):
    monkeypatch.setattr(csv_reader, "BATCH_BYTES", 200)
    source = site.write("a.csv", content)
    message = site.refusal(source, T, dirty_limit=9)
    assert f"line {line}" in message
    assert '"decimal: comma"' in message
    assert [row[1] for row in loaded(site, source | {"decimal": mark})] == values


def test_decimal_commas_alone_need_no_key(site):
    assert loaded(site, site.write("a.tsv", "a\tb\n12,5\t1.234,50\n1,250\t2\n")) == [(12.5, 1234.5), (1.25, 2)]


@pytest.mark.parametrize(
    ("content", "lines", "keys", "rows"),
    [
        ("Sales, March 2026\nid,n\n1,2\n", (1, 2), {"header": 2}, [(1, 2)]),
        ("Sales, March 2026\n\nid,n\n1,2\n", (1, 3), {"header": 3}, [(1, 2)]),
        ("Staff, March\n\nname,city\nAnn,Rome\n", (1, 3), {"header": 3}, [("Ann", "Rome")]),
        ("Date,2026-03-05,\na,b,c\nx,y,z\n", (1, 2), {"header": 2}, [("x", "y", "z")]),
        ("Customers\nid\n1\n2\n", (1, 2), {"header": 2}, [(1,), (2,)]),
        ("name\nWu, Li\nLee, Ann\n", (1, 2), {"header": 1, "separator": "|"}, [("Wu, Li",), ("Lee, Ann",)]),
    ],
)
def test_a_header_in_doubt_is_asked_for(site, content, lines, keys, rows):
    source = site.write("a.csv", content)
    assert 'add "header: {}" or "header: {}"'.format(*lines) in site.refusal(source, T)
    assert loaded(site, source | keys) == rows


@pytest.mark.parametrize("content", ["a,b\nx,NA\ny,1\n", "a,2025,2026\nx,1,2\ny,3,4\n", "a,b\n\nx,y\n\nz,w\n"])
def test_a_plain_header_is_not_doubted(site, content):
    assert site.sync(site.write("a.csv", content), T) == (2, 2, 0)


def test_a_file_is_appended_to_whatever_its_first_rows(site):
    site.write("b.csv", "a\nx\n1\n")
    site.sync({"query": "SELECT 2 AS a"}, {"file": "b.csv"}, "append")
    assert site.read("b.csv") == "a\nx\n1\n2\n"


@pytest.mark.parametrize("content", ["id,v\n , \n", "id,v\n , \n\n", "v\n \n", "id, v\n , \n"])
def test_rows_of_spaces_wipe_nothing(site, content):
    site.sql("warehouse", "CREATE TABLE t AS SELECT 1 AS id, 'a' AS v")
    assert "the source is empty" in site.refusal(site.write("a.csv", content), T)


@pytest.mark.parametrize("other", ["b", "two\nlines"])
def test_rows_of_empty_texts_cross_csv(site, other):
    site.sync({"query": f"FROM (VALUES ('', ''), (' ', ' '), ('', NULL), ('a', '{other}')) v(x, y)"}, {"file": "a.csv"})
    assert loaded(site, {"file": "a.csv"}) == [("", ""), (" ", " "), ("", None), ("a", other)]


@pytest.mark.parametrize("others", [[], [123], [123, {"a": 1}]])
def test_strings_that_go_to_a_json_column_stay_strings(site, others):
    values = ["123", "hi", "", "null", *others]
    site.sql("warehouse", "CREATE TABLE t (v JSON)")
    source = site.write("a.jsonl", "\n".join(json.dumps({"v": value}) for value in values))
    assert [json.loads(text) for (text,) in loaded(site, source)] == values


def test_a_decimal_comma_in_json_strings_is_asked_for_and_leaves_numbers_alone(site):
    site.sql("warehouse", "CREATE TABLE t (s DECIMAL(10,3), n DECIMAL(10,3))")
    source = site.write("a.jsonl", '{"s": "1.234", "n": 1.125}\n{"s": "12,5", "n": 2}')
    assert '"decimal: comma"' in site.refusal(source, T)
    assert loaded(site, source | {"decimal": "comma"}) == [(1234, 1.125), (12.5, 2)]
    mixed = site.write("b.jsonl", '{"s": 1.234}\n{"s": "12,5"}') | {"decimal": "comma"}
    assert "both numbers and strings" in site.refusal(mixed, T)


def test_json_numbers_are_read_as_json_spells_them(site):
    site.sql("warehouse", "CREATE TABLE t (n DECIMAL(30,3))")
    source = site.write("a.jsonl", '{"n": 1e+16}\n{"n": 1.5E+20}\n{"n": 1.250}')
    assert loaded(site, source) == [(10**16,), (15 * 10**19,), (1.25,)]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_json_lines_in_utf_16_need_their_encoding(site, encoding):
    source = site.write("a.jsonl", '{"n": 1}\n'.encode(encoding))
    assert 'add "encoding' in site.refusal(source, T)
    assert loaded(site, source | {"encoding": encoding}) == [(1,)]


def test_a_parquet_map_loads_into_a_map(site):
    maps = pa.array([[(1, "a")], [], None], pa.map_(pa.int32(), pa.string()))
    pq.write_table(pa.table({"m": maps}), site.folder / "a.parquet")
    assert loaded(site, {"file": "a.parquet"}) == [('{"1":"a"}',), ("{}",), (None,)]
    site.sql("warehouse", "CREATE OR REPLACE TABLE t (m MAP(INT, TEXT))")
    assert loaded(site, {"file": "a.parquet"}) == [({1: "a"},), ({},), (None,)]


def test_a_number_that_a_spreadsheet_shortened_is_dirty(site):
    assert "has lost its last digits" in site.refusal(
        site.write("a.csv", "n\n1.10101E+17\n"), T, types={"n": "integer"}
    )


def test_negatives_as_accountants_write_them(site):
    assert loaded(site, site.write("a.csv", "a,b,c\n(1.50),2.50-,(3)\n")) == [(-1.5, -2.5, "(3)")]


def test_a_row_of_units_is_no_data(site):
    assert loaded(site, site.write("a.csv", f"{HEADER}\n,,元,\n{BODY}"), dirty_limit=1) == ROWS
    assert "Dirty line 2: it looks like the units" in site.log


def test_a_row_called_total_may_be_data(site):
    assert loaded(site, site.write("a.csv", "name,n\na,1\ntotal,1\n") | {"footer": 0}) == [("a", 1), ("total", 1)]


@pytest.mark.parametrize("values", [("1", "n/a", "3"), ("$1.50", "$2", "$3"), ("1/13/24", "1/14/24", "1/15/24")])
def test_the_log_says_what_made_a_column_text(site, values):
    site.sync(site.write("a.csv", "id,c\n" + "".join(f"1,{value}\n" for value in values)), T)
    assert f'"c" becomes text because of "{values[values[1] == "n/a"]}"' in site.log


def test_bytes_that_are_no_text_are_found_far_down(site):
    assert "is not utf-8 text" in site.refusal(site.write("a.csv", b"a,b\n" + b"1,x\n" * 9000 + b"2,\xd6\xd0\n"), T)


def test_dates_that_disagree_settle_nothing(site):
    assert "line 4" in site.refusal(site.write("a.csv", "c\n13/01/2024\n01/13/2024\n01/02/2024\n"), T)


def test_clock_times_as_people_write_them(site):
    source = site.write(
        "a.csv", "c\n3/25/2024 12:05 AM\n2024年3月25日 下午1:05:09\n2024-03-25T13:05\n2024年3月25日13:05\n"
    )
    assert [row[0].time() for row in loaded(site, source)] == [time(0, 5), time(13, 5, 9), time(13, 5), time(13, 5)]


@pytest.mark.parametrize("other", ["", '9,"two\nlines"\n'])
def test_null_differs_from_empty_text(site, other):
    source = site.write("a.csv", f'id,c\n1,\n2,""\n3,NULL\n4,NA\n5,",,"\n{other}') | {"nulls": "NA"}
    assert loaded(site, source)[:5] == [(1, None), (2, ""), (3, "NULL"), (4, None), (5, ",,")]


def test_an_open_quote_swallows_no_rows_silently(site):
    source = site.write("a.csv", 'id,c\n1,a\n2,"b\n3,c\n4,d\n')
    assert "the quote that opens on its line 3" in site.refusal(source, T, dirty_limit=9)


def test_a_stray_quote_makes_one_row_dirty(site):
    assert loaded(site, site.write("a.csv", 'id,c\n1,5" pipe\n2,"a"b\n3,c\n'), dirty_limit=1) == [
        (1, '5" pipe'),
        (3, "c"),
    ]
    assert "Dirty line 3: its quotes do not pair up" in site.log


def test_one_column_stays_one(site):
    assert loaded(site, site.write("a.csv", "note\na\nb|c\nd;e\nf\n")) == [("a",), ("b|c",), ("d;e",), ("f",)]


def test_a_column_of_labels_without_a_name_is_kept(site):
    site.sync(site.write("a.csv", ",n\nx,1\ny,2\n"), {"file": "b.csv"})
    assert site.read("b.csv") == "column_1,n\nx,1\ny,2\n"


@settings(max_examples=60, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(*[st.none() | st.text(',;" \r\n\ta中\\', max_size=5)] * 2), min_size=1, max_size=12))
@example([(";\r", ";\\")] * 2)
def test_any_text_crosses_csv_wherever_a_block_ends(site, monkeypatch, pairs):
    monkeypatch.setattr(csv_reader, "BATCH_BYTES", 20)
    rows = [{"n": n, "a": a, "b": b} for n, (a, b) in enumerate(pairs)]
    site.sync(site.write("a.jsonl", "\n".join(map(json.dumps, rows))), {"file": "b.csv"})
    site.sync({"file": "b.csv"}, {"file": "c.jsonl"})
    assert list(map(json.loads, site.read("c.jsonl").split("\n")[:-1])) == rows


def test_lines_are_counted_across_blocks(site, monkeypatch):
    monkeypatch.setattr(csv_reader, "BATCH_BYTES", 16)
    content = "Title\n\nid,c\n" + '1,a\n\n2,"b\r\n\r\nc"\r\n' * 9 + "1,a\n" * 9 + "x,a\n"
    site.sync(site.write("a.csv", content), T, types={"id": "integer"}, dirty_limit=1)
    assert f"Dirty line {content.count(chr(10))}:" in site.log


def test_json_lines_may_differ_in_their_keys_and_have_bad_lines(site):
    lines = [
        '\ufeff{"a": 1}',
        "",
        "{oops",
        "[1]",
        '{"a": 1, "a": 2}',
        '{"b": "\\ud800"}',
        '{"b": "7", "c": [0.10, "中"]}',
    ]
    source = site.write("a.jsonl", "\r\n".join(lines))
    assert loaded(site, source, dirty_limit=4) == [(1, None, None), (None, "7", '[0.10,"中"]')]
    assert [line[:12] for line in site.log.splitlines() if "Dirty" in line] == [f"Dirty line {n}" for n in (3, 4, 5, 6)]


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.json", '[{"a": 1}]', "not JSON Lines"),
        ("a.json", '{\n  "a": 1\n}', "not JSON Lines"),
        ("a.parquet", CLEAN, "not a whole Parquet file"),
        ("a.xlsx", CLEAN, "is not a workbook"),
    ],
)
def test_a_file_of_another_format_is_named(site, name, content, problem):
    assert problem in site.refusal(site.write(name, content), T)


def test_parquet_keeps_its_types(site):
    columns = {
        "tiny": pa.array([Decimal("1e-10")], pa.decimal128(12, 10)),
        "large": pa.array([2**64 - 1], pa.uint64()),
        "nanos": pa.array([1_700_000_000_123_456_789], pa.timestamp("ns")),
        "at": pa.array([1_700_000_000], pa.timestamp("s", "Asia/Tokyo")),
        "clock": pa.array([time(1, 2, 3)]),
        "code": pa.array(["007"]).dictionary_encode(),
        "list": pa.array([[{"x": Decimal("1.10")}]]),
    }
    pq.write_table(pa.table(columns), site.folder / "a.parquet")
    site.sync({"file": "a.parquet"}, {"file": "b.parquet"})
    site.sync({"file": "b.parquet"}, T)
    assert site.sql("warehouse", "SELECT columns(*)::TEXT FROM t") == [
        (
            *("0.0000000001", str(2**64 - 1), "2023-11-14 22:13:20.123456789", "2023-11-15 06:13:20+08"),
            *("01:02:03", "007", '[{"x":1.10}]'),
        )
    ]


def workbook(site, **sheets):
    """Each sheet's table begins at B3."""
    with Workbook(site.folder / "a.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for line, row in enumerate(rows, 2):
                for place, value in enumerate(row, 1):
                    if value == "#DIV/0!":
                        sheet.write_formula(line, place, "=1/0", None, value)
                    else:
                        sheet.write(line, place, value)
    return {"file": "a.xlsx"}


SHEET = [
    ["订单"],
    [],
    HEADER.split(","),
    [1, "张三", 1234.5, date(2024, 3, 25)],
    [],
    ["2", "Li", 0.35 - 0.1, "2024/1/2"],
]


def test_a_sheet_with_a_title_and_mixed_cells_loads_like_the_clean_file(site):
    source = workbook(site, s=[["a", "b"], ["1.234,5", "1.500"], [0.125, 2]])
    assert "row 4" in site.refusal(source, T)
    assert loaded(site, source | {"decimal": "comma"}) == [(1234.5, 1500), (0.125, 2)]
    site.sql("warehouse", "DROP TABLE t")
    assert loaded(site, workbook(site, blank=[], notes=[["Read me"], ["first"]], orders=SHEET)) == ROWS


@pytest.mark.parametrize("keys", [{}, {"decimal": "comma"}])
def test_a_text_cell_leaves_number_cells_as_they_are(site, keys):
    source = workbook(site, s=[["n", "t"], [1.5, "1.234,50"], [1.234, "x"]]) | keys
    site.sync(source, {"file": "b.csv"})
    assert site.read("b.csv") == 'n,t\n1.5,"1.234,50"\n1.234,x\n'
    assert [str(row[0]) for row in loaded(site, source)] == ["1.500", "1.234"]


def test_a_sheet_with_captions_and_a_signed_total(site):
    top = [["销售日报"], ["单位:元", None, "2026年3月"], ["编号", "名称", "金额"]]
    source = workbook(site, s=[*top, [1, "a", 2], [" "], [2, "b", 1], ["合计", None, 3], ["制表人:张三"]])
    assert 'row 9 looks like a total; add "footer: 2"' in site.refusal(source, T)
    assert loaded(site, source | {"footer": 2}) == [(1, "a", 2), (2, "b", 1)]


def test_one_of_several_sheets_must_be_chosen(site):
    source = workbook(site, other=[["a", "b"]], orders=SHEET)
    assert 'add "sheet"' in site.refusal(source, T)
    assert 'did you mean "orders"' in site.refusal(source | {"sheet": "order"}, T)
    assert loaded(site, source | {"sheet": "orders"}) == ROWS


def test_a_cell_with_an_error_or_lost_digits_is_dirty(site):
    source = workbook(site, s=[["id", "n"], [1, "#DIV/0!"], [2, 110101199003077777], [3, 3]])
    assert loaded(site, source, types={"n": "integer"}, dirty_limit=2) == [(3, 3)]
    assert 'Dirty row 4: "n" is "#DIV/0!"' in site.log
    assert 'Dirty row 5: "n" is "1.1010119900307' in site.log


def test_an_error_in_an_open_document_sheet_is_not_taken_for_null(site):
    def row(*cells):
        return "<table:table-row>" + "".join(cells) + "</table:table-row>"

    def text(value, attributes=""):
        return f'<table:table-cell office:value-type="string" {attributes}><text:p>{value}</text:p></table:table-cell>'

    # As LibreOffice saves it.
    error = text("#DIV/0!", 'table:formula="of:=1/0" office:string-value="" calcext:value-type="error"')
    rows = row(text("id"), text("n")) + row(text(1), error) + row(text(2), text(2))
    spaces = {name: f"urn:oasis:names:tc:opendocument:xmlns:{name}:1.0" for name in ("office", "table", "text")}
    spaces["calcext"] = "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"
    declared = " ".join(f'xmlns:{name}="{urn}"' for name, urn in spaces.items())
    with zipfile.ZipFile(site.folder / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {declared}><office:body><office:spreadsheet>"
            f'<table:table table:name="s">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert loaded(site, {"file": "a.ods"}, types={"n": "integer"}, dirty_limit=1) == [(2, 2)]
    assert 'Dirty row 2: "n" is "#DIV/0!"' in site.log


def test_a_written_cell_is_never_a_formula_nor_cut_short(site):
    texts = [
        "=1+1",
        "{=A1}",
        "@SUM(1)",
        "http://a.example",
        "<r></is><f>1</f></r>",
        "_x0041_",
        "x" * 32767,
        "😀" * 16384,
    ]
    source = site.write("a.jsonl", "\n".join(json.dumps({"=head": text}) for text in texts))
    assert site.sync(source, {"file": "b.xlsx", "sheet": "订单"}, dirty_limit=1) == (8, 7, 1)
    assert "longer than the 32,767 characters of a cell" in site.log
    assert b"<f>" not in zipfile.ZipFile(site.folder / "b.xlsx").read("xl/worksheets/sheet1.xml")
    assert [text for (text,) in loaded(site, {"file": "b.xlsx", "sheet": "订单"})] == texts[:-1]


def test_a_file_is_written_in_its_encoding_and_appended_to_as_it_is(site):
    site.write("b.csv", "b;a\n甲;1".encode("gb18030"))
    site.sync({"query": "SELECT 2 AS a, '乙' AS b"}, {"file": "b.csv"}, "append", encoding="gb18030")
    assert (site.folder / "b.csv").read_bytes().decode("gb18030") == "b;a\n甲;1\n乙;2\n"
    assert "the source has others" in site.refusal({"query": "SELECT 1 c"}, {"file": "b.csv"}, "append", encoding="gbk")
    assert "that cp1252 lacks" in site.refusal({"query": "SELECT '乙' AS b"}, {"file": "c.csv"}, encoding="cp1252")


def test_a_file_keeps_the_last_row_of_each_key_and_is_not_wiped(site):
    assert site.sync(site.write("a.csv", "k,n\n1,a\n2,b\n1,c\n"), {"file": "b.csv"}, key="k") == (3, 2, 0)
    assert "the source is empty" in site.refusal({"query": "SELECT 1 AS k LIMIT 0"}, {"file": "b.csv"})
    assert site.read("b.csv") == "k,n\n2,b\n1,c\n"
    site.sync({"query": "SELECT 1 AS k LIMIT 0"}, {"file": "b.csv"}, allow_empty=True)
    assert site.read("b.csv") == "k\n"


@pytest.mark.parametrize("name", ["b.csv", "b.jsonl", "b.parquet", "b.xlsx"])
@pytest.mark.parametrize("content", [("a.jsonl", "{}\n"), ("a.csv", "id\n")])
def test_an_empty_file_of_each_format_is_written_and_read(site, content, name):
    site.sql("warehouse", "CREATE TABLE t AS SELECT 1 AS id")
    site.sync(site.write(*content), {"file": name}, allow_empty=True)
    assert "the source is empty" in site.refusal({"file": name}, T)
