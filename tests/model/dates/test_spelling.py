from datetime import date
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dawnline.errors import InputError
from dawnline.model.dates.parsing import format_duration, parse_date, parse_duration, parse_time, parse_zone

NEW_YORK = ZoneInfo("America/New_York")


@pytest.mark.parametrize(
    "text",
    ["2026-03-05", "20260305", "2026/3/5", "2026.3.5", "2026年3月5日", " 2026-3-05\n", "２０２６－０３－０５"],
)
def test_a_date_is_read_in_every_common_spelling(text):
    assert parse_date(text) == date(2026, 3, 5)


@pytest.mark.parametrize(
    "text", ["", "03/05/2026", "26-03-05", "2026-03", "202635", "2026-02-30", "2026-13-01", "0000-01-01", "2026-03-055"]
)
def test_what_is_not_plainly_a_date_is_refused(text):
    with pytest.raises(InputError, match="is not a date"):
        parse_date(text)


def test_a_date_used_as_a_value_may_be_far_off():
    assert parse_date("9999-12-31") == date.max


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-03-05", "2026-03-05T00:00:00-05:00"),
        ("2026-03-05T02:00", "2026-03-05T02:00:00-05:00"),
        ("2026/3/5  2:00:30", "2026-03-05T02:00:30-05:00"),
        ("2026年3月5日 02：00", "2026-03-05T02:00:00-05:00"),
        ("20260305023000", "2026-03-05T02:30:00-05:00"),
        ("2026-03-05t07:00z", "2026-03-05T02:00:00-05:00"),
        ("2026-03-05 07:00 UTC", "2026-03-05T02:00:00-05:00"),
        ("2026-03-05T15:00:00.25+0800", "2026-03-05T02:00:00.250000-05:00"),
        ("2026-03-08 02:30", "2026-03-08T03:00:00-04:00"),
        ("2026-11-01 01:30", "2026-11-01T01:30:00-04:00"),
        ("2026-11-01 01:30-05:00", "2026-11-01T01:30:00-05:00"),
    ],
)
def test_a_time_is_given_in_the_zone(text, expected):
    assert parse_time(text, NEW_YORK).isoformat() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("02:00", "is not a time"),
        ("2026-03-05 25:00", "hour must be"),
        ("2026-03-05 02:00 CST", "is not a time"),
        ("2026-03-05 02:00+25:00", "is not a time"),
        ("0001-01-01T00:00+08:00", "from 1900 to 2199"),
        ("9999-12-31 23:59", "from 1900 to 2199"),
    ],
)
def test_a_bad_time_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_time(text, NEW_YORK)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("0", 0),
        ("500ms", 0.5),
        (".5s", 0.5),
        ("5 Minutes", 300),
        ("1h30m", 5400),
        (" 1H 30 min ", 5400),
        ("1.1h", 3960),
        ("2d", 172800),
        ("1 week", 604800),
        ("5分钟", 300),
    ],
)
def test_a_duration_is_read_in_seconds(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("30", "no unit; write 30s, 30m or 30h"),
        *((text, "not a duration") for text in ("", "1h30", "-5m", "1 month", "1e9s", "inf", "1:30", "9" * 5000 + "s")),
        ("3661d", "at most 3660d"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_duration_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_duration(text)


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0, "0s"), (0.25, "250ms"), (1.5, "1.5s"), (59.9999, "1m"), (5400, "1h30m"), (86401, "1d1s"), (-90, "-1m30s")],
)
def test_a_duration_is_written_briefly(seconds, text):
    assert format_duration(seconds) == text


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(0, 3660 * 86400_000))
def test_a_written_duration_reads_back(milliseconds):
    assert parse_duration(format_duration(milliseconds / 1000)) == milliseconds / 1000


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("Asia/Shanghai", "Asia/Shanghai"),
        (" asia/shanghai ", "Asia/Shanghai"),
        ("America/New York", "America/New_York"),
        ("utc", "UTC"),
        ("PRC", "PRC"),
    ],
)
def test_a_zone_is_found_in_any_letter_case(name, key):
    assert parse_zone(name).key == key


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("Asia/Shangai", 'did you mean "Asia/Shanghai"'),
        ("paris", 'did you mean "Europe/Paris"'),
        *(
            (name, "use a name such as")
            for name in ("", "UTC+8", "GMT+8", "CST", "Asia/Beijing", "America/Argentina", "../zone.tab", "localtime")
        ),
    ],
)
def test_an_unknown_zone_is_refused_without_a_misleading_hint(name, hint):
    with pytest.raises(InputError, match=hint):
        parse_zone(name)
