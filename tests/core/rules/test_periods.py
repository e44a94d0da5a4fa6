"""A success counts only for the period that it covered, and a change of schedule hides no data."""

from datetime import date

import pytest

from dawnline.core.rules.workflows.lifecycle import schedule_gaps, still_held
from dawnline.core.rules.workflows.publish_warnings import find_warnings, held_by_edit
from dawnline.errors import InputError

DAILY, MONTHLY = "schedule: daily 02:00", "schedule: monthly 1 02:00"
FEBRUARY = date(2026, 2, 28)
TWO = "tasks: {a: {shell: x}, b: {shell: x, after: a}}"


def notes(night, **workflows):
    state, versions = night.state, night.draft(**workflows)[1]
    foreseen = find_warnings(state.catalog, versions, state.history, state.now, lambda _: True)
    return "\n".join([*foreseen, *held_by_edit(schedule_gaps(state, versions))])


def held(night, name):
    version = night.version(name)
    ends = (still_held(night.history, version, it.keys, night.now) for it in night.history.holds(version.workflow_id))
    return [(f"{first.start:%d %H}", f"{last.end:%d %H}") for first, last in filter(None, ends)]


@pytest.mark.parametrize(
    ("old", "new", "day"),
    [
        (DAILY, MONTHLY, FEBRUARY),
        (MONTHLY, DAILY, FEBRUARY),
        (DAILY, "schedule: weekly mon 02:00", 8),
        ("schedule: hourly", "schedule: every 6 hours", 8),
        (DAILY, f"{DAILY}\ncalendar: US", 9),
    ],
)
def test_a_success_of_another_period_does_not_count(night, old, new, day):
    night.apply(w=old)
    night.backfill("w", day)
    assert "other periods" in notes(night, w=new)
    night.apply(w=new, reader=f"{new}\ndepends_on: w")
    with pytest.raises(InputError, match="covered another period"):
        night.plan("reader", day)
    assert night.why("reader", day)[0][0] == "other_period"
    assert night.planned("w", day, only_unsuccessful=True)
    night.backfill("reader", day, upstream=True)
    assert night.instance("w", day).slot == night.slot("w", day)
    assert set(night.states("reader").values()) == {"success"}


def test_a_change_of_zone_keeps_every_success(night):
    night.apply(w=DAILY)
    night.backfill("w", 8)  # The day on which New York's clocks change.
    night.apply(w=f"{DAILY}\ntimezone: America/New_York", reader="depends_on: w")
    assert night.planned("reader", 8) == [("reader", 8)]


def test_the_timer_runs_a_period_whose_key_an_old_instance_has(make_night):
    night = make_night(now="1 01:00")
    night.apply(w=DAILY)
    night.serve()
    night.until("1 02:30")
    night.apply(w="schedule: monthly 1 03:00")
    night.until("1 04:00")
    assert (night.ran("w"), night.instance("w", FEBRUARY).slot.start.date()) == ([28, 28], date(2026, 2, 1))


def test_no_task_keeps_its_result_when_the_period_changes(night):
    night.apply(w=f"{DAILY}\n{TWO}")
    night.backfill("w", FEBRUARY)
    night.apply(w=f"{MONTHLY}\n{TWO}")
    with pytest.raises(InputError, match='follows "a", which has not succeeded'):
        night.plan("w:b", FEBRUARY)
    night.backfill("w:a", FEBRUARY)
    assert night.tasks("w", FEBRUARY) == {"a": "success", "b": "not_taken"}


def test_a_mark_vouches_for_the_new_period(night):
    night.apply(w=DAILY)
    night.backfill("w", FEBRUARY)
    night.apply(w=MONTHLY, reader=f"{MONTHLY}\ndepends_on: w")
    night.mark("w", FEBRUARY)
    night.backfill("reader", FEBRUARY)
    assert night.ran() == [("w", 28), ("reader", 28)]


@pytest.mark.parametrize(
    ("old", "new", "gap", "overlap"),
    [
        ("weekly mon 02:00", "weekly wed 02:00", None, "2026-03-04 00:00 to 2026-03-09 00:00"),
        ("weekly wed 02:00", "weekly mon 02:00", "2026-03-04 00:00 to 2026-03-09 00:00", "03-02 00:00 to 2026-03-04"),
        ("daily 02:00", "monthly 1 02:00", None, "2026-03-01 00:00 to 2026-03-10 00:00"),
        ("hourly", "daily 02:00", None, "2026-03-10 00:00 to 2026-03-10 12:00"),
        ("daily 02:00", "daily 15:00", None, None),
    ],
)
def test_every_gap_and_overlap_is_reported(night, old, new, gap, overlap):
    night.apply(w=f"schedule: {old}")
    lines = notes(night, w=f"schedule: {new}").splitlines()
    for word, stretch in (("fill the gap", gap), ("overlap", overlap)):
        assert [stretch in line for line in lines if word in line] == ([True] if stretch else [])


def test_a_day_that_waits_when_its_schedule_changes_is_held(night):
    night.apply(up="", w=f"{DAILY}\ndepends_on: up")
    night.serve()
    night.until("11 03:00")
    six = "schedule: every 6 hours\ndepends_on: up"
    assert "backfill w --from 2026-03-10 --to 2026-03-10" in notes(night, w=six)
    night.apply(w=six)
    assert held(night, "w") == [("10 00", "11 00")]
    night.apply(w=f"{DAILY}\ndepends_on: up")
    assert held(night, "w") == [("10 00", "11 00")]
    night.backfill("w", 10, upstream=True)
    assert held(night, "w") == []


def test_the_gap_that_the_timer_leaves_is_held(night):
    night.apply(w=MONTHLY)
    night.serve()
    night.apply(w=DAILY)
    assert held(night, "w") == [("01 00", "10 00")]


def test_a_waiting_day_that_an_end_removes_is_not_held(night):
    night.apply(up="", w=f"{DAILY}\ndepends_on: up")
    night.serve()
    night.until("11 03:00")
    night.apply(w=f"{DAILY}\ndepends_on: up\nend: 2026-03-09")
    assert (night.states("w"), held(night, "w")) == ({10: "cancelled"}, [])
