"""Parameters with a `query` become tasks."""

from datetime import date

from dawnline.core.simulation.timer_preview import Assumptions, TimeRange, link_space, simulate_timer
from dawnline.project.editing.previews import preview
from dawnline.tasks.registry import task_type

TOP = (
    "params: {top: {type: number, query: \"select max(id) from t where ds = '${bizdate}' and r = '${r}'\"}, r: east}\n"
)


def edges(workflow):
    return {name: list(task.after) for name, task in workflow.tasks.items()}


def test_the_workflows_are_read_first_and_after_the_label(folder):
    workflow = folder.workflow(TOP + "label: {shell: echo x}\ntasks: {a: {noop: true}, b: {noop: true, after: a}}")
    assert edges(workflow) == {"_label": [], "_params": ["_label"], "a": ["_params"], "b": ["a"]}
    folder.expect()


def test_a_tasks_own_are_read_when_it_would_start(folder):
    own = "params: {n: {query: select 1}}, retry: 2"
    workflow = folder.workflow(f"tasks: {{a: {{noop: true}}, b: {{noop: true, after: {{a: trigger}}, {own}}}}}")
    assert edges(workflow) == {"a": [], "_params.b": ["a"], "b": ["_params.b"]}
    assert (workflow.tasks["_params.b"].after, workflow.tasks["_params.b"].retry.times) == ({"a": "trigger"}, 2)


def test_a_preview_shows_the_name_or_the_given_value(folder):
    project = folder.load(w=TOP + "tasks: {a: {sql: 'select ${top}'}}")
    slot = project.workflows["w"].definition.workflow.timetable.on_date(date(2026, 3, 5))[0]
    assert preview(project, "w", "a", slot, 0, {})[0] == "select <top>"
    assert preview(project, "w", "a", slot, 0, {"top": "7"})[0] == "select 7"
    assert "ds = '20260305' and r = 'east'" in preview(project, "w", "_params", slot, 0, {})[0]


def test_mistakes_are_told_at_the_parameter(folder):
    folder.expect(
        'w.yaml:2: "nope" is not a parameter',
        'w.yaml:3: cannot use "a", which is read beside it',
        "w.yaml:4: both a value and a query",
        'w.yaml:5: "connection" is where a "query" runs',
        'w.yaml:6: no connection "nowhere"',
        w="""
        params:
          a: {query: "select ${nope}"}
          b: {query: "select ${a}"}
          c: {query: select 1, value: 2}
          d: {value: 2, connection: warehouse}
          e: {query: select 1, connection: nowhere}
        tasks: {t: {noop: true}}
        """,
    )


def test_the_names_of_those_tasks_are_reserved(folder):
    folder.expect("w.yaml:1: is kept for", w="tasks: {_params: {noop: true}}")


def test_what_a_simulation_supposes_of_a_workflow_is_not_supposed_of_its_queries(folder):
    definition = folder.definition(TOP + "schedule: daily 02:00\ntasks: {a: {sql: 'select ${top}'}}")
    versions, start = link_space("default", {"w": definition}, task_type), 1_800_000_000
    result = simulate_timer(
        folder.load().space, versions, TimeRange(start, start + 86400), Assumptions(versions, ["w"], []), 1
    )
    assert {name: task.state for name, task in result.instances[0].tasks.items()} == {
        "_params": "success",
        "a": "failed",
    }
