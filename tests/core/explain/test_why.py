import pytest

from dawnline.core.simulation.simulator import SimulatedResult
from tests.core.night import FAILS

DAILY = "schedule: daily 02:00\n"


@pytest.fixture
def layers(night):
    night.apply(
        source=DAILY + "tasks: {a: {shell: x}, b: {shell: x, after: a}}",
        middle=DAILY + "tasks: {t: {shell: x, depends_on: source}}",
        report=DAILY + "depends_on: middle",
    )
    night.serve()
    return night


def test_a_failure_is_found_through_tasks_and_workflows_and_its_command_mends_it(layers):
    layers.behaviours["a"] = [FAILS]
    layers.until("11 12:00")
    assert layers.why("report", 10) == [("failed", "source", 10, "a")]
    assert layers.explained == [
        ('task "a" of source for 2026-03-10 failed (error)', "dawnline resume source --date 2026-03-10")
    ]
    layers.amend("resume", "source", 10)
    layers.wait()
    assert (layers.why("report", 10), layers.states("report")) == ([], {10: "success"})


def test_the_command_moves_to_a_newer_version(layers):
    layers.behaviours["a"] = FAILS
    layers.until("11 12:00")
    layers.apply(source=DAILY)
    layers.why("report", 10)
    assert layers.explained[0][1] == "dawnline resume source --date 2026-03-10 --latest"


def test_an_instance_that_never_ran_is_a_root_only_if_its_own_needs_are_met(layers):
    assert layers.why("report", 5) == [("missing", "source", 5, None)]
    layers.backfill("source", 5)
    assert layers.why("report", 5) == [("missing", "middle", 5, None)]
    assert layers.explained[0][1] == "dawnline run middle --date 2026-03-05"


def test_a_future_instance(layers):
    assert layers.why("report", 20) == [("not_due", "source", 20, None)]
    layers.backfill("source", 20)
    assert layers.why("report", 20) == [("not_due", "source", 20, None)]


def test_a_due_slot_with_no_server(layers):
    layers.serving = False
    layers.restart("11 12:00")
    assert layers.why("report", 10) == [("no_server", "source", 10, None)]


@pytest.mark.parametrize(
    ("frozen", "task", "fix"), [("source", None, "unfreeze source"), ("source:b", "b", "unfreeze source --task b")]
)
def test_frozen(layers, frozen, task, fix):
    layers.freeze(frozen)
    layers.until("11 12:00")
    assert (layers.why("report", 10), layers.explained[0][1]) == ([("frozen", "source", 10, task)], f"dawnline {fix}")


def test_running_then_cancelled_then_offline_then_stale(layers):
    layers.until("11 02:00")
    assert layers.why("report", 10) == [("running", "source", 10, "a")]
    layers.kill("source", 10)
    layers.wait()
    assert layers.why("report", 10) == [("cancelled", "source", 10, None)]
    layers.backfill("source", 10)
    layers.backfill("source", 10)
    assert layers.why("report", 10) == [("stale", "middle", 10, None)]
    layers.offline("report")
    assert layers.why("report", 11) == [("offline", "report", 11, None)]


def test_every_root_is_given_once(night):
    night.apply(a="", b="", left="depends_on: [a, b]", right="depends_on: a", top="depends_on: [left, right]")
    night.behaviours["b.t"] = FAILS
    night.backfill("b", 5)
    assert night.why("top", 5) == [("missing", "a", 5, None), ("failed", "b", 5, "t")]


def test_across_spaces(night):
    night.apply("space: ops", source="")
    night.apply("space: default", source=None, report="depends_on: ops/source")
    assert (night.why("report", 5), night.explained[0][1]) == (
        [("missing", "source", 5, None)],
        "dawnline run ops/source --date 2026-03-05",
    )


@pytest.mark.parametrize(
    ("workers", "space", "kind", "words"),
    [
        (1, "", "no_worker", "every worker"),
        (8, "limits: {tasks: 1}", "limit", "running tasks"),
        (8, "limits: {instances: 1}", "limit", "running instances"),
        (8, "connections: {warehouse: {limit: 1}}", "limit", "connection's limit"),
    ],
)
def test_a_full_limit_is_named_with_its_holder(make_night, workers, space, kind, words):
    night = make_night(workers=workers)
    night.apply(space, hog="tasks: {t: {sql: select 1}}", w="tasks: {t: {sql: select 1}}")
    night.submit("hog", 4)
    night.submit("w", 5)
    assert night.why("w", 5) == [(kind, "w", 5, None)]
    assert words in night.explained[0][0]
    assert night.explained[0][0].endswith("by hog for 2026-03-04")


def test_a_turn_that_is_held_by_a_stuck_instance_leads_to_its_cause(night):
    night.apply(w=DAILY + "on_failure: suspend")
    night.behaviours["t"] = SimulatedResult(86400 + 60, "error")
    night.serve()
    night.until("12 02:00")
    assert night.why("w", 11) == [("limit", "w", 11, None)]
    night.wait()
    assert night.why("w", 11) == [("suspended", "w", 10, "t")]


def test_a_search_is_bounded(night, monkeypatch):
    monkeypatch.setattr("dawnline.core.explain.root_causes.MAX_VISITED", 5)
    night.apply(w="previous: success")
    night.backfill("w", 1)
    assert night.why("w", 9) == [("too_deep", "w", 4, None)]


def test_what_a_failure_kept_a_backfill_from_is_mended_by_resuming_that(night):
    night.apply(w="")
    night.behaviours["w.t.5"] = [FAILS]
    operation = night.backfill("w", 5, 7, sequence="until_failure")
    assert night.why("w", 7) == [("not_run", "w", 7, None)]
    assert night.explained[0][1] == f"dawnline resume --operation {operation}"


def test_a_reader_of_an_early_task_is_told_what_holds_the_rest_of_that_run(night):
    daily = "schedule: daily 02:00\n"
    night.apply(
        up=f"{daily}tasks: {{a: {{shell: x}}, b: {{shell: x}}}}", down=f"{daily}depends_on: {{workflow: up, task: b}}"
    )
    night.serve()
    night.freeze("up:a")
    night.backfill("up", 10)
    night.until("11 03:00")
    assert night.why("down", 10) == [("frozen", "up", 10, "a")]
