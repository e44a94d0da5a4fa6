import pytest

from dawnline.core.rules.workflows.publish_warnings import find_warnings
from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.store.queries import workflow_lists
from tests.core.night import at

DAILY = "schedule: daily 02:00"


def held(night):
    timetable = night.version("w").timetable
    holds = workflow_lists.holds(night.connection, list(night.state.catalog.by_id))
    return [
        tuple(timetable.by_key(key).bizdate.day for key in (hold.first, hold.last))
        for of_workflow in holds.values()
        for hold in of_workflow
    ]


def test_each_slot_fires_once_at_its_time_and_none_from_the_past(night):
    night.apply(w=DAILY + "\nstart: 2026-01-01\nend: 2026-03-12")
    night.serve()
    for number in range(11, 16):
        night.until(f"{number} 02:00")
        night.restart()
    assert [(start.day, start.time) for start in night.starts] == [(n, at(f"{n + 1} 02:00")) for n in (10, 11, 12)]


@pytest.mark.parametrize("workflow", ["", DAILY + "\ntimer: off"])
def test_nothing_fires_with_the_timer_off(night, workflow):
    night.apply(w=workflow)
    night.serve()
    night.until("14 12:00")
    night.apply(w=DAILY)
    night.until("15 12:00")
    assert night.ran("w") == [14]


def test_slots_before_the_first_server_are_not_missed(night):
    night.apply(w=DAILY)
    night.until("14 12:00")
    night.serve()
    night.until("15 12:00")
    assert night.ran("w") == [14]


@pytest.mark.parametrize(
    ("missed", "states"),
    [
        ("all", {10: "success", 11: "success", 12: "success"}),
        ("latest", {10: "cancelled", 11: "cancelled", 12: "success"}),
        ("none", {10: "cancelled", 11: "cancelled", 12: "cancelled"}),
    ],
)
@pytest.mark.parametrize("how", ["down", "clock jump"])
def test_missed_slots(night, how, missed, states):
    night.apply(w=f"{DAILY}\nmissed: {missed}")
    night.serve()
    if how == "down":
        night.restart("13 12:00")
    else:
        night.simulation.now = at("13 12:00")
    night.until("14 12:00")
    assert night.states("w") == states | {13: "success"}
    assert night.ran("w") == [number for number, state in night.states("w").items() if state == "success"]


@pytest.mark.parametrize(
    ("back", "ran", "holds"), [("17 12:00", list(range(10, 19)), []), ("18 12:00", [18], [(10, 17)])]
)
def test_more_than_seven_days_of_missed_slots_are_held(night, back, ran, holds):
    night.apply(w=DAILY)
    night.serve()
    night.restart(back)
    night.until("19 12:00")
    assert (night.ran("w"), held(night)) == (ran, holds)


@pytest.mark.parametrize(("back", "instances", "holds"), [("11 04:40:30", 1000, []), ("11 04:41:30", 0, [(10, 11)])])
def test_more_than_1000_missed_slots_are_held(night, back, instances, holds):
    night.apply(w="schedule: every 1 minutes\ntasks: {t: {noop: true}}")
    night.serve()
    night.restart(back)
    night.wait(1)
    assert (len(night.rows("w")), held(night)) == (instances, holds)


def test_a_slot_run_by_hand_while_the_server_was_down_does_not_run_again(night):
    night.apply(w=DAILY)
    night.serve()
    night.serving = False
    night.restart("12 12:00")
    night.backfill("w", 10)
    night.serve()
    night.wait()
    assert night.ran("w") == [10, 11]


def test_a_clock_that_goes_back_repeats_nothing(night):
    night.apply(w=DAILY)
    night.serve()
    night.until("12 12:00")
    night.simulation.now = at("10 12:00")
    night.do(lambda _: None)
    night.until("13 12:00")
    assert night.ran("w") == [10, 11, 12]


@pytest.mark.parametrize("restart", [False, True])
def test_a_clock_that_was_far_ahead_does_not_silence_the_timer(night, restart):
    night.apply(w=DAILY)
    night.serve()
    night.restart("2027-03-10 12:00")
    if restart:
        night.restart("10 13:00")
    else:
        night.simulation.now = at("10 13:00")
        night.do(lambda _: None)
    night.until("12 12:00")
    assert night.ran("w") == [10, 11]


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("wrong_for", [8, 4 * 86400])
def test_what_ran_while_the_clock_was_ahead_runs_again_when_it_is_due(night, restart, wrong_for):
    night.apply(w=DAILY, down=f"{DAILY}\ndepends_on: w")
    night.serve()
    night.simulation.jump(3 * 86400)
    night.wait(wrong_for)
    if restart:
        night.restart()
    night.simulation.jump(-3 * 86400)
    corrected, first = night.now, 10 + wrong_for // 86400
    night.until("20 12:00")
    for name in ("w", "down"):
        later = [(each.day, int(each.time // 60)) for each in night.starts if each.workflow == name][-(20 - first) :]
        assert later == [(day, at(f"{day + 1} 02:00") // 60) for day in range(first, 20)]
    assert corrected < at(f"{first + 1} 02:00")
    assert (night.stale("down"), set(night.states("down").values())) == ([], {"success"})


def test_what_ran_while_the_clock_was_ahead_is_stale_and_is_not_repaired_early(night):
    night.apply(w=DAILY)
    night.serve()
    night.simulation.jump(3 * 86400)
    night.wait(8)
    night.simulation.jump(-3 * 86400)
    night.wait(7200)
    assert night.ran("w") == night.stale("w") == [10, 11, 12]
    night.repair()
    assert night.ran("w") == [10, 11, 12]
    night.until("11 12:00")
    assert night.stale("w") == [11, 12]
    night.mark("w", 12)
    assert night.stale("w") == [11]


def test_a_clock_that_goes_back_runs_no_date_from_before_the_workflow_was_online(night):
    night.apply(w=DAILY)
    night.serve()
    night.until("11 12:00")
    night.simulation.jump(-3 * 86400)
    night.wait(86400)
    night.restart()
    night.simulation.jump(2 * 86400)
    night.until("12 12:00")
    assert night.ran("w") == [10, 11]


def test_a_slot_that_was_marked_ahead_stays_marked_after_a_correction(night):
    night.apply(w=DAILY)
    night.serve()
    night.mark("w", 11)
    night.simulation.jump(3 * 86400)
    night.wait(8)
    night.simulation.jump(-3 * 86400)
    night.starts.clear()
    night.until("13 12:00")
    assert night.ran("w") == [10, 12]


@pytest.mark.parametrize("takes", [1, 20 * 3600])
def test_the_timer_runs_again_what_was_begun_before_its_slot(night, takes):
    night.apply(w=DAILY, down="schedule: daily 01:00\ndepends_on: w")
    night.behaviours["w.t"] = [SimulatedResult(takes)]
    night.serve()
    begin = night.now
    night.submit("w", 10, kind="run")
    night.until("11 03:00")
    night.restart()
    night.until("11 12:00")
    again = max(at("11 02:00"), begin + takes)
    assert [(start.workflow, start.time) for start in night.starts] == [("w", begin), ("w", again), ("down", again + 1)]


@pytest.mark.parametrize(("old", "new", "time"), [("02:00", "03:00", "11 02:00"), ("03:00", "02:00", "11 02:30")])
def test_moving_a_slot_neither_repeats_nor_skips_today(night, old, new, time):
    night.apply(w=f"schedule: daily {old}\nmissed: none")
    night.serve()
    night.until("11 02:30")
    night.apply(w=f"schedule: daily {new}\nmissed: none")
    night.restart()
    night.until("12 12:00")
    assert [(start.day, start.time) for start in night.starts] == [(10, at(time)), (11, at(f"12 {new}"))]


def test_another_time_zone_keeps_the_instances(night):
    night.apply(w=DAILY)
    night.serve()
    night.until("11 12:00")
    night.apply(w=DAILY + "\ntimezone: Asia/Shanghai")
    night.until("12 12:00")
    assert night.ran("w") == [10, 11]
    assert night.tasks("w", 10) == {"t": "success"}


def test_a_waiting_instance_runs_the_version_that_is_online_when_it_begins(night):
    night.apply(up="schedule: daily 05:00", w=f"{DAILY}\ndepends_on: up\ntasks: {{old: {{shell: x}}}}")
    night.serve()
    night.until("11 03:00")
    night.apply(w=f"{DAILY}\ndepends_on: up\ntasks: {{new: {{shell: x}}}}")
    night.until("11 12:00")
    assert night.tasks("w", 10) == {"new": "success"}


def test_going_offline_cancels_what_waits_and_going_online_fires_nothing(night):
    night.apply(up="", w=f"{DAILY}\ndepends_on: up")
    night.serve()
    night.until("11 03:00")
    night.offline("w")
    night.until("14 12:00")
    night.apply(w=DAILY)
    night.until("15 12:00")
    assert night.states("w") == {10: "cancelled", 14: "success"}


def warnings_for(night, **workflows):
    state = night.state
    return find_warnings(state.catalog, night.draft(**workflows)[1], state.history, state.now, lambda _: True)


def test_a_change_of_schedule_is_reported_with_its_gap(night):
    night.apply(w=DAILY, monthly="schedule: monthly 1 02:00")
    assert warnings_for(night, w="schedule: daily 03:00") == []
    grain, gap = warnings_for(night, w="schedule: hourly")
    assert "from day to hour" in grain
    assert "2026-03-10 00:00 to 2026-03-10 12:00" in gap
    (gap,) = warnings_for(night, monthly=DAILY)
    assert "backfill monthly --from 2026-03-01 --to 2026-03-09" in gap


def test_a_first_slot_that_will_meet_a_missing_instance_is_reported(night):
    night.apply(up=DAILY, w=DAILY)
    assert warnings_for(night, w=f"{DAILY}\ndepends_on: up") == []
    reader = DAILY + '\ndepends_on: {workflow: up, offset: "(-7day,0]"}'
    (warning,) = warnings_for(night, w=reader)
    assert "backfill up --from 2026-03-04 --to 2026-03-09" in warning
    night.backfill("up", 4, 9)
    assert warnings_for(night, w=reader) == []


def test_a_slot_that_is_moved_from_the_past_into_the_future_fires(night):
    night.apply(w=DAILY)
    night.serve()
    night.apply(w="schedule: daily 12:05")
    night.wait()
    assert night.ran("w") == [9]


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Shanghai"])
@pytest.mark.parametrize(("old", "new", "runs"), [("hourly", "daily 02:00", 2), ("daily 02:00", "hourly", 48)])
@pytest.mark.parametrize("edit", ["11 00:30", "11 19:30"])
def test_no_instance_of_another_grain_passes_for_a_new_one(night, zone, old, new, runs, edit):
    night.apply(w=f"schedule: {old}\ntimezone: {zone}")
    night.serve()
    night.until(edit)
    before = len(night.starts)
    night.apply(w=f"schedule: {new}\ntimezone: {zone}")
    night.wait(48 * 3600)
    assert len(night.starts) - before == runs


def test_killing_an_early_run_once_its_slot_is_due_cancels_the_timers_too(night):
    night.apply(w=DAILY)
    night.behaviours["t"] = SimulatedResult(86400)
    night.serve()
    night.submit("w", 10, kind="run")
    night.until("11 03:00")
    night.kill("w", 10)
    night.wait()
    assert (night.states("w"), len(night.starts)) == ({10: "cancelled"}, 1)


def test_a_new_version_does_not_revive_a_killed_task(night):
    workflow = f"{DAILY}\ndepends_on: up\ntasks: {{a: {{shell: x}}, b: {{shell: x}}}}"
    night.apply(up="schedule: daily 05:00", w=workflow)
    night.serve()
    night.until("11 03:00")
    night.kill("w", 10, "a")
    night.apply(w=workflow + "\npriority: 1")
    night.until("11 12:00")
    assert night.tasks("w", 10) == {"a": "cancelled", "b": "success"}


def switch(night, on):
    night.do(lambda core: core.switch_timer([night.workflow("w")], "ann", on=on))


def test_a_timer_switched_off_stays_off_through_a_new_version_and_a_restart(night):
    night.apply(w=DAILY)
    night.serve()
    night.until("11 12:00")
    switch(night, on=False)
    night.until("12 12:00")
    night.apply(w=DAILY + "\npriority: 1")
    night.restart()
    night.until("14 12:00")
    assert night.ran("w") == [10]
    switch(night, on=True)
    night.until("15 12:00")
    assert night.ran("w") == [10, 14]


def test_a_timer_switched_on_holds_over_the_file_and_fires_nothing_from_the_past(night):
    night.apply(w=DAILY + "\ntimer: off")
    night.serve()
    night.until("13 12:00")
    switch(night, on=True)
    night.apply(w=DAILY + "\ntimer: off\npriority: 1")
    night.restart(until="14 12:00")
    night.until("15 12:00")
    assert night.ran("w") == [13, 14]


def test_a_timer_switched_back_follows_the_file_again(night):
    night.apply(w=DAILY)
    night.serve()
    switch(night, on=False)
    switch(night, on=True)
    night.apply(w=DAILY + "\ntimer: off")
    night.until("14 12:00")
    assert night.ran("w") == []


def test_a_restart_does_not_take_a_wrong_clock_for_a_correction(night):
    night.apply(w=DAILY)
    night.serve()
    night.until("11 01:00")
    night.restart("11 03:00")
    night.wait()
    night.simulation.jump(-86400)
    night.until("11 01:30")  # The wrong clock is now inside the time in which the server was down.
    night.restart()
    night.until("12 12:00")
    assert night.ran("w") == [10, 11]
