"""Messages of the model keep their codes where they are wrapped or joined, so that the console gets them in Chinese."""

from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from dawnline.errors import InputError
from dawnline.messages import localize
from dawnline.model.dates.schedules.syntax import describe_schedule, parse_schedule
from dawnline.model.definitions.task import Param
from dawnline.model.definitions.workflow import WorkflowKeys
from dawnline.model.params.unresolved import unfilled_in_shell
from dawnline.model.params.values import resolve
from tests.model.dates.timetables import timetable


def test_a_validator_keeps_the_code():
    with pytest.raises(ValidationError) as refusal:
        WorkflowKeys(wait_limit="5")
    assert localize(str(refusal.value.errors()[0]["ctx"]["error"]), "zh") == "“5”缺少单位；请写成 5s、5m 或 5h"


def test_the_name_of_a_cron_field_is_translated():
    with pytest.raises(InputError) as refusal:
        parse_schedule("0 25 * * *", ZoneInfo("UTC"))
    assert localize(str(refusal.value), "zh") == "小时 25 超出范围；请使用 0-23"


def test_a_refused_macro_in_a_parameter_is_translated_at_every_level():
    slot = next(timetable("daily 02:00").after(0))
    with pytest.raises(InputError) as refusal:
        resolve({"day": Param(value="$[yyyyMMdd-1/0]")}, slot, 0, outputs={}, given={})
    assert localize(str(refusal.value), "zh") == "参数“day”：不能使用 $[yyyyMMdd-1/0]：除数为零"


def test_the_place_of_unfilled_text_is_translated():
    ((_, message),) = unfilled_in_shell("echo {{ ds }}", ())
    assert localize(message, "zh").startswith("脚本不是 Jinja 模板")


@pytest.mark.parametrize(
    ("text", "chinese"),
    [
        ("Daily 02:00", "每天 02:00"),
        ("hourly", "每小时"),
        ("every 5 minutes", "每 5 分钟"),
        ("every 3 days at 02:00", "每 3 天 02:00"),
        ("weekly mon-wed, friday 02:00", "每周一-周三、周五 02:00"),
        ("monthly 1,15,last 02:00", "每月 1 日、15 日、最后一天 02:00"),
        ("last working day 02:00", "每月 最后一个工作日 02:00"),
        ("yearly 01-31", "每年 01-31"),
        ("0 2 * * *", "0 2 * * *"),
    ],
)
def test_a_schedule_in_words_is_described_in_chinese_and_stays_as_written_in_english(text, chinese):
    description = describe_schedule(text)
    assert (description, localize(description, "en"), localize(description, "zh")) == (text, text, chinese)
