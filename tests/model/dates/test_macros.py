import contextlib
import random
import re

import pytest

from dawnline.errors import InputError
from dawnline.model.dates.macros.expansion import expand_value, find_macros
from tests.model.dates.timetables import NEW_YORK, SHANGHAI, slot_at, timetable

AT = "2025-11-01 02:30:45"  # a Saturday


def expand(text, at=AT, zone=SHANGHAI, schedule=None):
    return expand_value(text, slot_at(timetable(schedule or f"daily {at[11:]}", zone), at), now=0)


@pytest.mark.parametrize(
    ("at", "text", "expected"),
    [
        ("2020-12-01 12:30", "$[add_months(yyyyMMdd,12*2)]", "20221201"),
        ("2020-12-01 12:30", "$[add_months(yyyyMMdd,-4)]", "20200801"),
        ("2020-12-01 12:30", "$[yyyyMMdd-7*2]", "20201117"),
        ("2020-12-01 12:30", "$[HHmmss-1/24]", "113000"),
        ("2022-08-26 00:00", "$[last_day(yyyyMMdd)]", "20220825"),
        ("2022-08-26 00:00", "$[month_first_day(yyyy-MM-dd,-1)]", "2022-07-01"),
        ("2022-08-26 00:00", "$[week_first_day(yyyy-MM-dd,-1)]", "2022-08-15"),
        ("2017-01-01 01:01:01", "$[yyyy-MM-dd-1]", "2016-12-31"),
        ("2017-01-01 01:01:01", "$[month_end(yyyyMMdd, -1)]", "20170130"),
        ("2017-01-01 01:01:01", "$[timestamp(yyyyMMddHHmmss)]", "1483203661"),
        ("2017-01-01 01:01:01", "$[timestamp(yyyyMMdd000000-1)]", "1483113600"),
        ("2017-01-01 01:01:01", "$[timestamp(month_end(yyyyMMddHHmmss,-30))]", "1483203661"),
        ("2025-03-31 02:00", "$[add_months(yyyymmdd,-1)]", "20250228"),
        ("2024-03-31 02:00", "$[month_last_day(yyyyMMdd,-1)]", "20240229"),
        ("2018-06-07 03:00", "$[add_months(yyyyMM,-10)]", "201708"),
        ("2022-08-26 00:00", "$[year_week(yyyy-MM-dd)] $[year_week(yyyyMMdd,5)]", "2022-34 202235"),
        ("2024-12-30 00:00", "$[year_week(yyyy-MM-dd)] $[year_week(yyyy-MM-dd-1)]", "2025-01 2024-52"),
        ("2027-01-01 00:00", "$[year_week(yyyyMMdd)] $[year_week(yyyyMMdd,7)]", "202653 202652"),
        (
            "2026-03-06 02:05",
            "$[yyyy-M-d] $[yy/m/d-1] $[M月d日] $[H:mm] $[this_day(d)]",
            "2026-3-6 26/3/5 3月6日 2:05 6",
        ),
        ("2026-11-16 12:05", "$[yyyy-M-d H:m:s] ${yyyy.M.d-1}", "2026-11-16 12:5:0 2026.11.14"),
        ("2026-03-01 02:00", "$bizmonth $gmtdate", "202602 20260301"),
        ("2026-03-06 02:00", "$bizmonth ${gmtdate}", "202602 20260306"),
        ("2021-12-29 02:00", "$[YYYYMMdd]", "20211229"),
        ("2024-03-01 02:00", "${yyyy-1} ${yyyymmdd}", "2023 20240229"),
    ],
)
def test_a_macro_counts_across_months_and_years(at, text, expected):
    assert expand(text, at) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$[yyyymmddhh24miss]", "20251101023045"),
        ("$[yyyy-mm-dd HH:mm:ss]", "2025-11-01 02:30:45"),
        ("$[YYYY-MM-DDTHH24:MI:SS]", "2025-11-01T02:30:45"),
        ("$[yyyy年MM月dd日]", "2025年11月01日"),
        ("$[yy] $[MM] $[dd] $[hh24] $[mi] $[ss]", "25 11 01 02 30 45"),
        ("$[dd/mm] $[mm-yyyy] $[HHmm] $[MM mm] $[hh24miss]", "01/11 11-2025 0230 11 30 023045"),
        ("$[yyyyMM-1] $[yyyy-MM-1] $[yyyy-1] $[yyyyMM-10]", "202510 2025-10 2025 202510"),
        ("$[yyyyMM01-1] $[yyyy/MM/15] $[yyyy-MM-01 00:00]", "20251001 2025/11/15 2025-11-01 00:00"),
        ("$[ yyyyMMdd + 1 ]", "20251102"),
        ("$[yyyy-MM-dd-10]", "2025-10-22"),
        ("$[hh24mi-5/24/60]", "0225"),
        ("$[ddHH-1-1/24]", "3101"),
        ("$[ddHH+0.5]", "0114"),
        ("$[yyyy-MM-dd HH:00:00-3/24]", "2025-10-31 23:00:00"),
        ("$[yyyyMMdd-1,'-']", "2025-10-31"),
        ('$[yyyy-MM-dd HH:mm, "/"]', "2025/11/01 02:30"),
        ("$[yyyy-MM-dd,'']", "20251101"),
        ("$[this_day(yyyyMMddHH)]", "2025110102"),
        ("$[ADD_MONTHS(yyyy-MM-01, +2)]", "2026-01-01"),
        ("$[month_first_day(MMdd)] $[month_last_day(MMdd)]", "1101 1130"),
        ("$[week_first_day(MMdd)] $[week_last_day(MMdd)] $[week_last_day(MMdd,1)]", "1027 1102 1109"),
        ("$[month_begin(MMdd,-1)] $[week_begin(MMdd,2)] $[week_end(MMdd,-2)]", "1031 1029 1031"),
        ("${yyyymmdd} ${yyyy-mm-dd-7*2} ${yyyymm-1} ${yyyymm+4} ${mm}", "20251031 2025-10-17 202509 202602 10"),
        ("$bizdate/$cyctime", "20251031/20251101023045"),
        ("/logs/${bizdate_iso}/${bdp.system.runtime}", "/logs/2025-10-31/19700101080000"),
    ],
)
def test_a_macro_gives_its_value(text, expected):
    assert expand(text) == expected


@pytest.mark.parametrize(
    ("at", "text", "expected"),
    [
        ("2026-03-09 00:10", "$[yyyyMMdd-1]", "20260308"),
        ("2026-11-01 23:10", "$[yyyyMMddHH-1]", "2026103123"),
        ("2026-03-09 02:10", "$[ddHHmm-1]", "080210"),
        ("2026-03-08 03:10", "$[HHmm-1/24]", "0110"),
        ("2026-11-01 01:10-05:00", "$[HHmm-1/24]", "0110"),
        ("2026-11-01 01:10-04:00", "$[timestamp(yyyyMMddHHmmss)]", "1793509800"),
        ("2026-11-01 01:10-05:00", "$[timestamp(yyyyMMddHHmmss)]", "1793513400"),
        ("2026-11-01 02:10", "$[timestamp(yyyyMMddHHmmss-1/24)]", "1793513400"),
    ],
)
def test_days_go_by_the_calendar_and_parts_of_days_by_the_real_clock(at, text, expected):
    assert expand(text, at, NEW_YORK, "10 * * * *") == expected


@pytest.mark.parametrize(
    "text",
    [
        *("$[0]", "$[n - 1]", "$[${day} - 1]", "$[*].a", "$['dd']", "$[]", "$[yyyyMMdd", "$[add]", "$[miss_count]"),
        *("$[dd*2]", "$[hh]", "$[yyyyMMMMdd]", "$[yyyyMMdd-n]", "$[max(dd,1)]", "${HOME}", "$bizdates", "$$", "$"),
        *("$[d-1]", "$[m*60+s]", "$[M/d]", "$[yyyyMMdd-d]", "$[yyyyMMdd-m]", "pa$$word", "$$[0]", "$${HOME}"),
    ],
)
def test_other_text_is_left_alone(text):
    assert expand(text) == text
    assert find_macros(text) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("$[mm]", "write MM for the month, or mi"),
        ("$[mm-1]", "write MM for the month, or mi"),
        ("$[this_day(mm:ss)]", "write MM for the month, or mi"),
        ("$[yyyy-mm-dd HH:MM:SS]", "write mi"),
        ("$[yyyyMMddhhmmss]", "write HH or hh24"),
        ("$[hh24miss-1/24]", "$[HHmmss-1/24] or $[yyyyMMddHHmmss-1/24]"),
        ("$[hh24miss+5/24/60]", "6 digits"),
        ("$[yyyy-MM-01]", "$[yyyy-MM]-01 for the date, or $[yyyy-MM-1] for the step"),
        ("$[yyyy-mm-15]", "$[yyyy-mm]-15 for the date, or $[yyyy-mm-1*15] for the step"),
        ("$[yyyy-12-31]", "part of the date"),
        ("$[yyyyMM-01]", "part of the date"),
        ("${yyyy-mm-01}", "${yyyy-mm}-01"),
        ("$[add_months(yyyy,-1)]", "$[month_first_day(yyyy,-1)] for months"),
        ("$[add_months(yyyyMMdd)]", "a format and a number"),
        ("$[week_begin(yyyyMMdd,n)]", "a format and a number"),
        ("$[add_months(yyyyMMdd,1/2)]", "whole numbers"),
        ("$[add_months(yyyyMMdd-1,1)]", "cannot add or subtract"),
        ("$[last_day(yyyyMMdd,1)]", "a format alone"),
        ("$[year_week(yyyyMMdd,8)]", "from 1 (Monday) to 7"),
        ("$[timestamp(yyyyMMdd)]", "14 digits"),
        ("$[timestamp(ddMMyyyyHHmmss)]", "14 digits"),
        ("${yyyymmddhh24}", "no time of day"),
        ("$[yyyyMMdd-1/0]", "divides by zero"),
        ("$[yyyyMMdd+99999999999999]", "at most 100 years"),
        ("$[add_months(yyyyMM,-99999)]", "at most 100 years"),
        ("${yyyy+101}", "at most 100 years"),
    ],
)
def test_an_ambiguous_or_impossible_macro_is_refused_by_name(text, message):
    with pytest.raises(InputError, match=f"{re.escape(text)}.*{re.escape(message)}"):
        expand(f"a {text} b")


def test_macros_are_found_with_their_places():
    text = "echo $[n - 1] $[yyyyMMdd-1] ${yyyymmdd} $bizdate $[HH]"
    slot = slot_at(timetable("daily 02:00"), "2026-03-06 02:00")
    found = [(text[macro.start : macro.end], macro.value(slot)) for macro in find_macros(text)]
    assert found == [("$[yyyyMMdd-1]", "20260305"), ("$[HH]", "02")]


def test_any_jumble_is_expanded_left_alone_or_refused():
    chance = random.Random(1)
    pieces = [*"-+*/,() .'", "yyyy", "MM", "mm", "dd", "HH", "ss", "0", "1", "24", "36500", "yyyyMMddHHmmss", ",'-'"]
    frames = ["$[%s]", "${%s}", "$[timestamp(%s)]", "$[add_months(%s)]", "$[week_last_day(dd,%s)]", "$[dd%s]"]
    for _ in range(3000):
        text = chance.choice(frames) % "".join(chance.choices(pieces, k=chance.randint(1, 5)))
        with contextlib.suppress(InputError):
            value = expand(text, chance.choice(["1900-01-02 00:00", "2199-12-31 00:00"]))
            assert value == text or not re.search(r"[$a-z]", value)
