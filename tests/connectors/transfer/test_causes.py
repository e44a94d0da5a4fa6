"""A file with an unexpected format is read correctly, or the error names the cause."""

import bz2
import gzip
import lzma

import pytest
from xlsxwriter import Workbook

T = {"table": "t"}


@pytest.mark.parametrize(
    ("name", "compress", "method"),
    [("a.csv", gzip.compress, "gzip"), ("a.jsonl", bz2.compress, "bzip2"), ("a.parquet", lzma.compress, "xz")],
)
def test_a_compressed_file_is_named(site, name, compress, method):
    assert f"it is compressed with {method}" in site.refusal(site.write(name, compress(b"id\n1\n")), T)


@pytest.mark.parametrize(
    ("encoding", "bad", "problem"),
    [
        ("cp1252", b"\x8d", "the byte 0x8D, so it is not cp1252 text; fix the file"),
        ("gb2312", "喆".encode("gbk"), "the byte 0x86, so it is not gb2312 text; fix the file"),
        ("utf-16-le", b"\x00\xdc", "the bytes 0x00 0xDC"),
        ("utf-8", b"\xe4\xb8", "the bytes 0xE4 0xB8"),
    ],
)
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_byte_that_the_encoding_lacks_has_its_line(site, encoding, bad, problem, end):
    content = (f"id,c{end}" + f"1,x{end}" * 20_000).encode(encoding) + bad
    assert f"its line 20002 has {problem}" in site.refusal(site.write("a.csv", content), T, encoding=encoding)


def test_a_new_column_is_named_with_its_source(site):
    site.sql("warehouse", "CREATE TABLE t (amount INT)")
    sources = {
        "the query": {"query": "SELECT 1 AS amount, 2 AS amount2"},
        "line 2 of a.jsonl": site.write("a.jsonl", '{"amount": 1}\n{"amount2": 2}'),
        "line 1 of a.csv": site.write("a.csv", "amount,amount2\n1,2"),
    }
    for where, source in sources.items():
        message = site.refusal(source, T)
        assert message.startswith(f'{where} has a new or renamed column: t has no column "amount2" to write; add it')
        assert "header" not in message


@pytest.mark.parametrize("keys", [{}, {"separator": r"\001"}, {"separator": r"\u0001"}])
def test_hive_text_is_read(site, keys):
    source = site.write("a.txt", "1\x01a,b,c\n2\x01\\N\n3\x01d,e,f\n") | {"header": 0, "columns": ["n", "v"]}
    site.sync(source | keys, T)
    assert site.sql("warehouse", "FROM t") == [(1, "a,b,c"), (2, None), (3, "d,e,f")]


@pytest.mark.parametrize(("mark", "keys"), [("\x01", {}), ("\t", {"quotes": "text"})])
def test_quotes_in_hive_text_join_no_rows(site, mark, keys):
    values = ['"open', "mid", 'size 5"', '"Big" Al']
    source = site.write("a.txt", f"n{mark}v\n" + "".join(f"{n}{mark}{value}\n" for n, value in enumerate(values)))
    site.sync(source | keys, T)
    assert site.sql("warehouse", "FROM t") == list(enumerate(values))


@pytest.mark.parametrize(
    ("content", "enclosed", "as_text"),
    [('n\x01v\n1\x01"a"\n', ["a"], ['"a"']), ('n\tv\n1\t"a\n2\tb"\n', ["a\n2\tb"], ['"a', 'b"'])],
)
def test_quotes_that_have_two_meanings_ask_for_a_key(site, content, enclosed, as_text):
    source = site.write("a.txt", content)
    assert 'the quotes on its line 2 may enclose a value or be part of it; add "quotes:' in site.refusal(source, T)
    for quotes, expected in (("enclose", enclosed), ("text", as_text)):
        site.sync(source | {"quotes": quotes}, T, mode="replace")
        assert site.sql("warehouse", "SELECT v FROM t") == [(each,) for each in expected]


@pytest.mark.parametrize(("mark", "spelt"), [("^", "^"), ("\x1f", r"\x1f"), ("\x02", r"\x02"), (" ", " ")])
def test_another_separator_is_asked_for(site, mark, spelt):
    source = site.write("a.txt", f"id{mark}name\n1{mark}a\n2{mark}b\n")
    assert f'separator: "{spelt}"' in site.refusal(source, T)
    site.sync(source | {"separator": spelt}, T)
    assert site.sql("warehouse", "FROM t") == [(1, "a"), (2, "b")]


@pytest.mark.parametrize("content", ["full name\nAnn Lee\nBo Wu\n", "start time\n2026-01-02 03:04\n2026-01-02 05:06\n"])
def test_one_column_may_have_spaces(site, content):
    assert site.sync(site.write("a.csv", content), T) == (2, 2, 0)


def test_json_keys_in_another_letter_case_are_one_column(site, db):
    source = site.write("a.jsonl", '{"n": 1, "Zip Code": "a"}\n{"N": 2, "zip_code": "b"}\n{"n": 3, "ZIP CODE": "c"}')
    for _ in ("new", "existing"):
        site.sync(source, db.t)
        assert db.rows() == [(1, "a"), (2, "b"), (3, "c")]


@pytest.mark.parametrize("file", [("a.jsonl", '{"v": 1}\n{"v": 2, "V": 3}'), ("a.csv", "v,V\n1,\n2,3\n")])
def test_columns_that_differ_only_in_letter_case_are_not_merged(site, file):
    source = site.write(*file)
    assert "differ only in letter case" in site.refusal(source, T)
    site.sync(source, T, mapping={"V": "w"})
    assert site.sql("warehouse", "FROM t") == [(1, None), (2, 3)]


@pytest.mark.parametrize("cell", ["CM1048576", "XFD1048576", "XFD5000"])
def test_a_stray_cell_far_from_the_table_is_refused(site, cell):
    with Workbook(site.folder / "a.xlsx") as book:
        book.add_worksheet("good").write_column(0, 0, ["id", 1])
        sheet = book.add_worksheet("订单")
        sheet.write_column(0, 0, ["id", 1])
        sheet.write(cell, "x")
    assert 'its sheet "订单" is too large for what it holds' in site.refusal({"file": "a.xlsx"}, T)
    assert site.sync({"file": "a.xlsx", "sheet": "good"}, T) == (1, 1, 0)


def test_a_cell_far_below_a_narrow_table_is_a_row_of_it(site):
    with Workbook(site.folder / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["id", 1])
        sheet.write("A1048576", "x")
    assert site.sync({"file": "a.xlsx"}, T, types={"id": "integer"}, dirty_limit=1) == (2, 1, 1)
    assert "Dirty row 1048576" in site.log
    assert "passed over: 1,048,573" in site.log
