"""Reading a log as lines from any offset, and searching it in steps."""

from itertools import pairwise

import pytest

from dawnline.execution.attempts import log_reader
from dawnline.execution.attempts.log_reader import (
    CUT_MARK,
    LINE_BYTES,
    PAGE_BYTES,
    PAGE_LINES,
    LogFile,
    PlaceholderLog,
    lines_before,
    lines_from,
    search,
)

NUMBERED = b"".join(b"line %d of the log\n" % number for number in range(9000))
AWKWARD = {
    "numbered": NUMBERED,
    "wide": (b"x" * 999 + b"\r\n") * 200,
    "blank": b"\n" * 3000,
    "one line": b"a" + "数据".encode() * 40_000,
    "any bytes": bytes(range(256)) * 600,
}
FAR = 2**40


@pytest.fixture
def cut(tmp_path):
    """With a terabyte left out."""
    head = b"first needle\nsecond\n"
    (path := tmp_path / "log").write_bytes(CUT_MARK % (len(head), FAR) + head + b"third\nlast Needle\n")
    with path.open("rb") as file:
        yield LogFile(file.fileno())


def forwards(log):
    pages = [lines_from(log, 0)]
    while pages[-1][-1].end < log.size:
        pages.append(lines_from(log, pages[-1][-1].end))
    return pages


def backwards(log):
    pages = [lines_before(log, log.size)]
    while pages[0][0].start:
        pages.insert(0, lines_before(log, pages[0][0].start))
    return pages


def matches(log, text, *, back=False, match_case=False):
    """With the number of steps that it took."""
    found, offset, steps = [], log.size if back else 0, 0
    while offset is not None:
        step, steps = search(log, text, offset, backwards=back, match_case=match_case), steps + 1
        found += [] if step.found is None else [step.found]
        offset = step.next if step.found is None else step.found + (not back)
    return found, steps


@pytest.mark.parametrize("walk", [forwards, backwards])
@pytest.mark.parametrize("name", AWKWARD)
def test_bounded_pages_give_every_byte_once(walk, name):
    content = AWKWARD[name]
    pages = walk(PlaceholderLog(content))
    lines = [line for page in pages for line in page]
    assert all(len(page) <= PAGE_LINES and page[-1].end - page[0].start <= PAGE_BYTES for page in pages)
    assert all(before.end == after.start for before, after in pairwise(lines))
    assert (lines[0].start, lines[-1].end) == (0, len(content))
    if name == "one line":
        assert "".join(line.data.decode() for line in lines) == content.decode()
        assert max(len(line.data) for line in lines) <= LINE_BYTES
    else:
        assert [line.data for line in lines] == content.splitlines()


@pytest.mark.parametrize("walk", [forwards, backwards])
def test_what_is_left_out_is_one_line(cut, walk):
    lines = [line for page in walk(cut) for line in page]
    assert [line.data for line in lines] == [b"first needle", b"second", None, b"third", b"last Needle"]
    assert lines[2][:2] == (20, FAR)


def test_a_place_in_the_gap_leads_to_both_its_sides(cut):
    assert [line.data for line in lines_before(cut, FAR // 2)] == [b"first needle", b"second", None]
    assert [line.data for line in lines_from(cut, FAR // 2)] == [None, b"third", b"last Needle"]
    assert lines_from(cut, 2 * FAR) == lines_before(cut, 0) == []


@pytest.mark.parametrize("back", [False, True])
def test_a_search_leaps_the_gap_and_minds_case_only_if_asked(cut, back):
    found, steps = matches(cut, b"NEEDLE", back=back)
    assert sorted(found) == [6, FAR + 11]
    assert steps < 8
    assert matches(cut, b"Needle", back=back, match_case=True)[0] == [FAR + 11]


@pytest.mark.parametrize("back", [False, True])
def test_a_match_across_two_steps_is_found_once(monkeypatch, back):
    monkeypatch.setattr(log_reader, "SEARCH_BYTES", 16)
    content = b"".join(b"." * gap + b"needle" for gap in range(40))
    found, steps = matches(PlaceholderLog(content), b"needle", back=back)
    assert sorted(found) == [at for at in range(len(content)) if content.startswith(b"needle", at)]
    assert steps > 60
