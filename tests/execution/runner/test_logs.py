import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dawnline.execution.attempts.log_reader import CUT_MARK, LogPage, read_page


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("logs") / "1.log"


def pages(log, limit):
    offset = 0
    while (page := read_page(log, offset, limit)).data:
        yield page.data
        offset = page.next_offset


@pytest.mark.parametrize(("head", "tail"), [(99, 100), (2, 1)])
def test_a_mark_that_does_not_fit_its_file_is_only_text(log, head, tail):
    log.write_bytes(data := CUT_MARK % (head, tail) + b"abc")
    assert b"".join(pages(log, 7)) == data


def test_a_missing_log_is_empty(tmp_path):
    assert read_page(tmp_path / "none", 5, 10) == LogPage(b"", 0, 0, 0)


@pytest.mark.parametrize(
    ("offset", "limit", "text", "start"),
    [
        (0, 100, "a东区b", 0),
        (0, 6, "a东", 0),
        (4, 3, "区", 4),
        (-1, 100, "b", 7),
        (-6, 100, "区b", 4),
        (-(10**30), 10**30, "a东区b", 0),
        (10**30, 100, "", 8),
        (0, 0, "", 0),
    ],
)
def test_a_page_holds_whole_characters(log, offset, limit, text, start):
    log.write_bytes("a东区b".encode())
    assert read_page(log, offset, limit) == LogPage(text.encode(), start, start + len(text.encode()), 8)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(data=st.binary(max_size=40), limit=st.integers(1, 9))
def test_pages_add_up_to_any_bytes(log, data, limit):
    log.write_bytes(data)
    assert b"".join(pages(log, limit)) == data
    assert all(len(page) <= limit for page in pages(log, limit))


@settings(derandomize=True, max_examples=50, deadline=None)
@given(text=st.text("aé东😀", max_size=20), limit=st.integers(4, 9))
def test_each_page_of_text_decodes_alone(log, text, limit):
    log.write_bytes(text.encode())
    assert "".join(page.decode() for page in pages(log, limit)) == text
