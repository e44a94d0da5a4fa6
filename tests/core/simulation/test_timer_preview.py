from datetime import UTC, datetime

import pytest

from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.core.simulation.timer_preview import Assumptions, TimeRange, caveats, link_space, simulate_timer
from dawnline.errors import InputError
from dawnline.project.checks.checker import check_project
from dawnline.tasks.registry import task_type
from tests.core.night import Night, at

DAILY = "schedule: daily 02:00\n"
TWO = DAILY + "tasks: {a: {shell: x}, b: {shell: x, after: a}}"


@pytest.fixture
def simulate(tmp_path):
    """A workflow without tasks gets one, `t`."""

    def simulate(start="6 00:00", end="7 00:00", *, fail="", seconds=(), workers=8, **workflows):
        (tmp_path / "workflows").mkdir(exist_ok=True)
        (tmp_path / "dawnline.yaml").touch()
        for name, text in workflows.items():
            tasks = "" if "tasks:" in text else "\ntasks: {t: {shell: x}}"
            (tmp_path / "workflows" / f"{name}.yaml").write_text(text + tasks)
        project, span = check_project(tmp_path), TimeRange(at(start), at(end))
        definitions = {name: file.definition for name, file in project.workflows.items()}
        simulate.caveats = list(caveats("default", definitions, span))
        versions = link_space("default", definitions, task_type)
        return simulate_timer(project.space, versions, span, Assumptions(versions, fail.split(), seconds), workers)

    return simulate


def clock(time):
    return time and f"{datetime.fromtimestamp(time, UTC):%-d %H:%M:%S}"


def rows(result):
    return [
        (each.version.name.name, each.state, clock(each.run.started), clock(each.run.ended))
        for each in result.instances
    ]


def states(result):
    return [(each.version.name.name, each.state) for each in result.instances]


@pytest.mark.parametrize(
    ("start", "end", "days"),
    [
        ("6 02:00", "8 02:00", [6, 7]),
        ("6 02:00:00.001", "8 02:00:00.001", [7, 8]),
        ("6 01:59:59", "6 02:00:01", [6]),
        ("6 03:00", "6 04:00", []),
    ],
)
def test_a_slot_at_the_start_fires_and_one_at_the_end_does_not(simulate, start, end, days):
    assert [each.slot.at.day for each in simulate(start, end, w=DAILY).instances] == days


@pytest.mark.parametrize("missed", ["all", "latest", "none"])
def test_the_first_slot_is_not_a_missed_one(simulate, missed):
    assert rows(simulate("6 02:00", w=f"{DAILY}missed: {missed}")) == [("w", "success", "6 02:00:00", "6 02:00:01")]


@pytest.mark.parametrize(
    "needs",
    [
        "previous: success",
        "depends_on: [{workflow: source, offset: '(-900day,0]'}]",
        "depends_on: [{workflow: source, task: a, when: finished}]",
        "depends_on: [hourly]",
        "depends_on: [monthly]",
        "depends_on: [by_hand]",
        "tasks: {t: {shell: x, depends_on: [source]}}",
    ],
)
def test_what_was_due_before_counts_as_done_even_if_it_is_to_fail(simulate, needs):
    upstream = {"source": TWO, "hourly": "schedule: hourly", "monthly": "schedule: 0 0 1 * *", "by_hand": ""}
    result = simulate("6 02:30", "6 03:30", fail="source", w=f"schedule: daily 03:00\n{needs}", **upstream)
    assert states(result) == [("hourly", "success"), ("w", "success")]


def test_a_failure_holds_its_readers_and_is_named_as_their_cause(simulate):
    result = simulate(end="8 00:00", fail="a:b", a=TWO, b=f"{DAILY}depends_on: a", c=f"{DAILY}depends_on: b")
    first_day = [("a", "failed"), ("b", "not_triggered"), ("c", "not_triggered")]
    assert states(result) == [*first_day, ("a", "failed"), ("b", "waiting"), ("c", "waiting")]
    assert result.causes(result.instances[2]) == ['task "b" of a for 2026-03-05 failed (error)']


def test_an_upstream_without_a_timer_never_runs(simulate):
    result = simulate(a=f"{DAILY}timer: false", b=f"{DAILY}depends_on: a")
    assert rows(result) == [("b", "waiting", None, None)]
    assert result.causes(result.instances[0]) == ["a for 2026-03-05 has never run, and the timer will not run it"]


@pytest.mark.parametrize(
    ("keys", "state", "ended"),
    [
        ("retry: {times: 2, delay: 10m}", "failed", "6 02:20:03"),
        ("retry: {times: 1, matching: deadlock}", "failed", "6 02:00:02"),
        ("retry: {times: 1, delay: 2d}", "running", None),
        ("allow_failure: true", "success", "6 02:00:01"),
        ("disabled: true", "success", "6 02:00:00"),
    ],
)
def test_every_attempt_fails_and_the_policies_play_out(simulate, keys, state, ended):
    result = simulate(fail="w", w=f"{DAILY}tasks: {{t: {{shell: x, {keys}}}}}")
    assert rows(result) == [("w", state, "6 02:00:00", ended)]


def test_a_task_that_takes_too_long_times_out(simulate):
    result = simulate(seconds=[("w", 7200)], w=f"{DAILY}tasks: {{t: {{shell: x, timeout: 1h}}}}")
    assert rows(result) == [("w", "failed", "6 02:00:00", "6 03:00:00")]


@pytest.mark.parametrize("seconds", [[("w:b", 60), ("w", 600)], [("default/w", 600), (" w : b ", 60), ("w", 600)]])
def test_the_duration_of_a_task_wins_over_that_of_its_workflow(simulate, seconds):
    assert rows(simulate(seconds=seconds, w=TWO)) == [("w", "success", "6 02:00:00", "6 02:11:00")]


@pytest.mark.parametrize(
    ("second", "name", "ended"),
    [("shell: x", "w", "6 02:01:00"), ("shell: x", "w:a", "6 02:01:01"), ("noop: true", "w", "6 02:02:00")],
)
def test_a_noop_takes_time_if_it_is_named_or_there_is_nothing_else(simulate, second, name, ended):
    workflow = f"{DAILY}tasks: {{a: {{noop: true}}, b: {{{second}, after: a}}}}"
    assert rows(simulate(seconds=[(name, 60)], w=workflow))[0][3] == ended
    assert states(simulate(fail=name)) == [("w", "failed")]


def test_dependencies_on_other_spaces_are_met_and_noted(simulate):
    reader = f"{DAILY}depends_on: [sales/a, default/a]\ntasks: {{t: {{shell: x, depends_on: hr/staff}}}}"
    assert rows(simulate(a=TWO, b=reader))[1] == ("b", "success", "6 02:00:02", "6 02:00:03")
    assert simulate.caveats == ["dependencies on other spaces count as met: hr/staff, sales/a"]


def test_a_year_that_the_calendar_does_not_know_is_noted(simulate):
    assert not simulate("2090-03-01", "2090-03-08", w=f"{DAILY}calendar: CN").instances
    assert simulate.caveats[0].startswith("nothing of w fires in 2090: ")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fail": "order"}, 'no workflow "order"; did you mean "orders"'),
        ({"fail": "sales/orders"}, 'no workflow "sales/orders"'),
        ({"fail": "orders:A"}, 'no task "A"; did you mean "a"'),
        ({"fail": "orders:"}, 'no task ""'),
        ({"seconds": [("orders", 1), ("orders", 2)]}, "two different durations"),
        ({"end": "2046-01-01"}, "longer than 3,660 days"),
        ({"end": "8 00:00", "w": "schedule: '* * * * * ?'"}, "more than 100,000 instances"),
        ({"fail": "w", "w": "schedule: '* * * * *'\ntasks: {t: {shell: x, retry: 1000}}"}, "500,000 attempts"),
        (
            {"a": "schedule: '* * * * *'", "b": "schedule: '* * * * *'\ndepends_on: {workflow: a, offset: '(-2d,0]'}"},
            "2,000,000 dependencies",
        ),
    ],
)
def test_bad_input_is_refused(simulate, options, message):
    with pytest.raises(InputError, match=message):
        simulate(orders=TWO, **options)


def test_it_agrees_with_the_core_on_the_real_store(simulate, tmp_path):
    bounded = "start: 2026-03-05\n"  # So that nothing reaches back to what only the simulation takes as done.
    workflows = {
        "a": bounded + DAILY + "previous: finished\ntasks: {slow: {shell: x}, bad: {shell: x, retry: 2}}",
        "b": bounded + DAILY + "depends_on: {workflow: a, task: slow, offset: '(-3day,0]'}",
        "c": bounded + DAILY + "depends_on: [b, {workflow: a, when: finished}]\nprevious: success",
        "d": bounded + DAILY + "depends_on: a",
    }
    result = simulate(end="11 12:00", fail="a:bad", seconds=[("a:slow", 100_000)], workers=2, **workflows)
    night = Night(tmp_path / "night", now="6 00:00", workers=2)
    try:
        night.behaviours = {"slow": SimulatedResult(100_000), "bad": SimulatedResult(outcome="error")}
        night.apply(**workflows)
        night.serve()
        night.until("11 12:00")
        stored = [night.instance(name, day) for day in range(5, 11) for name in workflows]
    finally:
        night.close()
    assert rows(result) == rows(result._replace(instances=stored))
    assert [each.stale for each in result.instances] == [each.stale for each in stored]
    assert {each.state for each in stored} == {"success", "failed", "running", "waiting", "not_triggered"}
