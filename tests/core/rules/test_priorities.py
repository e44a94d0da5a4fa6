import math

import pytest

from tests.core.night import at

DAILY = "schedule: daily 02:00\n"


def order(night, **workflows):
    night.apply(**workflows)
    night.serve()
    night.until("11 03:00")
    return [start.workflow for start in night.starts]


def test_upstream_work_inherits_the_earliest_deadline(make_night):
    assert order(
        make_night(workers=1),
        none=DAILY + "tasks: {a: {shell: x}, b: {shell: x, after: a}}",
        later=DAILY + "deadline: '09:00'",
        source=DAILY,
        middle=DAILY + "depends_on: source",
        report=DAILY + "depends_on: middle\ndeadline: '07:00'",
    ) == ["source", "middle", "report", "later", "none", "none"]


def test_a_priority_goes_before_a_deadline(make_night):
    assert order(make_night(workers=1), due=DAILY + "deadline: 1h", first=DAILY + "priority: -1") == ["first", "due"]


def test_the_longest_path_counts_the_workflows_that_follow(make_night):
    assert (
        order(
            make_night(workers=1),
            alone=DAILY + "tasks: {a: {shell: x}, b: {shell: x, after: a}}",
            head=DAILY,
            tail=DAILY + "depends_on: head\ntasks: {a: {shell: x}, b: {shell: x, after: a}}",
        )[0]
        == "head"
    )


@pytest.mark.parametrize(
    ("upstream", "reader", "expected"),
    [
        ("daily 05:00", "schedule: daily 02:00\ndeadline: '07:00'", "11 07:00"),
        ("daily 02:00", "schedule: monthly 1 02:00\ndeadline: '07:00'", "2026-04-01 07:00"),
        ("daily 02:00", "schedule: hourly\ndeadline: 30m", "11 00:30"),
        ("hourly", "schedule: daily 02:00\ndeadline: '07:00'", "11 07:00"),
        ("daily 02:00", "schedule: daily 09:00\ntimezone: Asia/Shanghai\ndeadline: '12:00'", "11 04:00"),
    ],
)
def test_the_deadline_is_that_of_the_first_instance_that_needs_it(night, upstream, reader, expected):
    night.apply(up=f"schedule: {upstream}", down=f"{reader}\ndepends_on: up")
    for slot in night.version("up").timetable.on_date(night.slot("up", 10).bizdate):
        assert night.state.inherited.deadline(night.workflow("up").id, slot) == at(expected)
    night.offline("down")
    assert night.state.inherited.deadline(night.workflow("up").id, night.slot("up", 10)) == math.inf


def test_a_deadline_passes_up_a_long_chain(night):
    chain = {f"w{n}": f"depends_on: w{n - 1}" for n in range(1, 1100)}
    night.apply(w0="", **chain, last="depends_on: w1099\ndeadline: '07:00'")
    assert night.state.inherited.deadline(night.workflow("w0").id, night.slot("w0", 10)) == at("11 07:00")
