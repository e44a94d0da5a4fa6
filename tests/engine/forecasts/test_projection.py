from sqlalchemy import select

from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.messages import localize
from dawnline.store.schema import tables
from tests.core.night import FAILS, at
from tests.engine.forecasts.harness import DAILY, forecast_of, minutes


def warehouse(night):
    night.apply(
        quick=DAILY,
        slow=DAILY + "tasks: {a: {shell: x}, b: {shell: x, after: a}, side: {shell: x}}",
        mart=DAILY + "depends_on: [quick, slow]",
    )
    night.behaviours |= {"quick.t": minutes(5), "a": minutes(30), "b": minutes(20), "mart.t": minutes(10)}
    night.serve()
    night.until("13 23:00")


def test_a_night_is_foreseen_from_recent_durations_with_its_critical_path(night):
    warehouse(night)
    before = [night.connection.execute(select(table)).all() for table in tables.metadata.sorted_tables]
    outlook, path = forecast_of(night, "mart", 13)
    assert (outlook.ended, path) == (at("14 03:00"), ["slow.a", "slow.b", "mart.t"])
    assert before == [night.connection.execute(select(table)).all() for table in tables.metadata.sorted_tables]
    night.until("14 12:00")
    assert night.instance("mart", 13).run.ended == outlook.ended


def test_todays_limits_count_and_the_path_shows_the_time_in_a_queue(night):
    warehouse(night)
    night.apply("limits: {tasks: 1}")
    outlook, _ = forecast_of(night, "mart", 13)
    assert outlook.ended == at("14 03:05") + 1
    assert sum(leg.queued for leg in night.forecast.path(outlook)) > 0


def test_one_odd_night_does_not_move_the_forecast(night):
    warehouse(night)
    night.behaviours["slow.a.13"] = minutes(300)
    night.until("14 23:00")
    assert forecast_of(night, "mart", 14)[0].ended == at("15 03:00")


def test_a_running_task_has_its_rest_to_go_and_one_that_overruns_a_quarter_more(night):
    warehouse(night)
    night.behaviours["slow.a.13"] = minutes(300)
    night.until("14 02:10")
    assert forecast_of(night, "mart", 13)[0].ended == at("14 03:00")
    night.until("14 04:00")
    assert forecast_of(night, "mart", 13)[0].ended == at("14 05:00")


def test_what_a_failure_holds_up_is_stuck_with_its_root_cause(night):
    warehouse(night)
    night.behaviours["slow.a.13"] = FAILS
    night.until("14 02:10")
    outlook, _ = forecast_of(night, "mart", 13)
    assert (outlook.ended, outlook.is_known) == (None, True)
    assert [(each.kind, each.fix.split()[:3]) for each in outlook.obstacles] == [
        ("failed", ["dawnline", "resume", "slow"])
    ]


def test_a_task_without_a_past_is_said_to_be_a_guess(night):
    night.apply(w=DAILY)
    night.serve()
    assert forecast_of(night, "w", 10)[0].ended == at("11 02:00") + 1
    (note,) = night.forecast.notes_for(lambda _: True, lambda _: True)
    assert note == "Tasks without a recent success, which count as a second each: 1."
    assert "有 1 个任务" in localize(note, "zh")


def test_a_file_comes_at_its_usual_time(night):
    night.apply(w=DAILY + "tasks: {look: {wait: {file: x, every: 30m}}, t: {shell: x, after: look}}")
    night.behaviours |= {"look": [*[SimulatedResult(0, "not_yet")] * 4, SimulatedResult(0)] * 3, "t": minutes(10)}
    night.serve()
    night.until("12 23:00")
    assert forecast_of(night, "w", 12)[0].ended == at("13 04:10")
    night.until("13 02:40")
    assert forecast_of(night, "w", 12)[0].ended == at("13 04:10")


def test_a_workflow_that_is_started_from_outside_is_expected_only_if_it_usually_comes(night):
    night.apply(outside="", w=DAILY + "depends_on: outside\nstart: 2026-03-14")
    night.behaviours |= {"outside.t": minutes(5), "w.t": minutes(10)}
    night.serve()
    outlook, _ = forecast_of(night, "w", 14)
    assert (outlook.ended, outlook.is_known) == (None, False)
    for day in range(10, 15):
        night.until(f"{day + 1} 05:00")
        night.submit("outside", day, kind="run")
    night.until("16 01:00")
    outlook, path = forecast_of(night, "w", 15)
    assert (outlook.ended, path) == (at("16 05:15"), ["outside.t", "w.t"])


def test_the_path_leads_through_a_sub_workflow_and_past_conditions_on_outputs(night):
    night.apply(
        inner="tasks: {work: {shell: x, outputs: [n]}}",
        w=DAILY
        + """tasks:
  first: {shell: x}
  call: {workflow: inner, after: first, outputs: [n]}
  last: {shell: x, after: call, precondition: {outputs: {n: "> 0"}, otherwise: fail}}
""",
    )
    night.behaviours |= {"first": minutes(1), "work": SimulatedResult(600, outputs={"n": "1"}), "last": minutes(4)}
    night.serve()
    night.until("11 23:00")
    outlook, path = forecast_of(night, "w", 11)
    assert (outlook.ended, path) == (at("12 02:15"), ["w.first", "inner.work", "w.call", "w.last"])


def test_a_backfill_under_way_is_foreseen_and_a_huge_one_is_cut_short(night, monkeypatch):
    night.apply(w="", daily=DAILY)
    night.behaviours["w.t"] = minutes(10)
    night.serve()
    operation = night.submit("w", 1, 9)
    night.wait(15 * 60)
    assert forecast_of(night, "w", 9)[0].ended == at("10 13:30")
    monkeypatch.setattr("dawnline.engine.forecasts.simulation.MAX_BACKFILL_ATTEMPTS", 2)
    assert forecast_of(night, "daily", 10)[0].ended == at("11 02:00") + 1
    assert f"Operation {operation} is left out" in next(night.forecast.notes_for(lambda _: False, lambda _: True))
    assert list(night.forecast.notes_for(lambda _: False, lambda _: False)) == []


def test_a_seed_that_is_needed_once_holds_a_forecast_up_only_until_it_has_run(night):
    night.apply(seed="", mart=DAILY + "depends_on: {workflow: seed, once: true}")
    night.serve()
    assert forecast_of(night, "mart", 10)[0].ended is None
    night.backfill("seed", 1)
    outlook, path = forecast_of(night, "mart", 10)
    assert (at("11 02:00") < outlook.ended < at("11 03:00"), path) == (True, ["mart.t"])
