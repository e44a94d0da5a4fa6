from datetime import date

import pytest

from dawnline.errors import InputError
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.params.binding import environment, fill_argument, render_script
from dawnline.model.params.values import Value

(SLOT,) = Workflow(schedule="daily 02:30", timezone="Asia/Shanghai", tasks={}).timetable.on_date(date(2025, 11, 14))
NOW = SLOT.at.timestamp() + 61


@pytest.mark.parametrize(
    ("text", "rendered"),
    [
        ("$[yyyyMMdd-1]${bdp.system.cyctime}$[HH]", "202511142025111502300002"),
        ("cp /in/${system.biz.date}/* 中文/$[yyyy-MM]/", "cp /in/20251114/* 中文/2025-11/"),
        ("${bdp.system.runtime}", "20251115023101"),
    ],
)
def test_dotted_names_and_macros_are_filled_into_a_script(text, rendered):
    assert render_script(text, SLOT, NOW) == rendered


@pytest.mark.parametrize(
    "text", ["echo ${HOME} $bizdate ${bizdate} ${yyyymmdd-1}", "$[${day} - 1] $[n - 1] $[0]", "${a.b} $$ ${", ""]
)
def test_all_else_in_a_script_is_left_alone(text):
    assert render_script(text, SLOT, NOW) == text


def test_the_environment_holds_parameters_and_undotted_system_names():
    assert environment({"地区": Value("$(touch x)")}, SLOT, NOW) == {
        "地区": "$(touch x)",
        "bizdate": "20251114",
        "bizdate_iso": "2025-11-14",
        "bizmonth": "202510",
        "cyctime": "20251115023000",
        "gmtdate": "20251115",
        "data_start": "2025-11-14 00:00:00",
        "data_end": "2025-11-15 00:00:00",
        "slot": "2025-11-15T02:30:00+08:00",
        "flow_batch_date": "2025-11-15 02:30:00",
    }


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("--in=${地区}/$region/${bdp.system.bizdate}", "--in=华东/north east/20251114"),
        ("$[yyyy]${region}${yyyymm-1}$cyctime", "2025north east20251020251115023000"),
        ("${tricky}", "${region} $[yyyy] \\1"),
        ("$${region} $${unknown}", "${region} ${unknown}"),
        ("$5 $regions $[0].a ^a$", "$5 $regions $[0].a ^a$"),
    ],
)
def test_an_argument_is_filled_in_once(text, filled):
    variables = {"地区": "华东", "region": "north east", "tricky": "${region} $[yyyy] \\1"}
    assert fill_argument(text, variables, SLOT, NOW) == filled


def test_an_argument_with_an_unknown_name_is_refused():
    with pytest.raises(InputError, match=r"\$\{rows\} has no value"):
        fill_argument("--rows=${rows}", {}, SLOT, NOW)
