from datetime import date

import pytest

from dawnline.errors import InputError
from dawnline.model.definitions.task import LABEL_TASK
from dawnline.model.definitions.workflow import Definition
from dawnline.model.params.values import resolve
from dawnline.project.checks.checker import check_definitions
from dawnline.project.editing.previews import preview, preview_labels
from dawnline.tasks.registry import task_type

TASKS = """
schedule: daily 02:30
params: {path: "/in/${flow_batch_date}/$[yyyy]"}
tasks:
  query: {sql: "select '${flow_batch_date}'"}
  script: {shell: x, args: ["${flow_batch_date}", "${path}"], after: query}
"""
AWKWARD = "it's $(x) $[yyyy] ${bizdate}"


def slots(project):
    return list(project.workflows["w"].definition.workflow.timetable.between(date(2026, 3, 5), date(2026, 3, 6)))


def job(project, name, outputs):
    spec, slot = project.workflows["w"].definition.workflow, slots(project)[0]
    values = resolve(spec.params_for(name), slot, 0, outputs=outputs, given={}, label=spec.label_for(name))
    task = spec.tasks[name]
    return task_type(task.type).prepare(task).job(project.context(project.space, "w", name, slot, 0, values))


@pytest.mark.parametrize(
    ("label", "labels"),
    [
        ("", ["2026-03-06 02:30:00", "2026-03-07 02:30:00"]),
        ("yyyy-MM-dd", ["2026-03-06", "2026-03-07"]),
        ("yyyyMMdd-1", ["20260305", "20260306"]),
        ("d$[dd]_${bizdate}", ["d06_20260305", "d07_20260306"]),
        ("""{shell: 'echo "${flow_batch_date%% *}" | tr -d -'}""", ["20260306", "20260307"]),
    ],
)
def test_the_label_replaces_flow_batch_date(folder, label, labels):
    project = folder.load(w=f"label: {label}{TASKS}")
    folder.expect()
    assert preview_labels(project, "w", slots(project)) == labels
    text, values = preview(project, "w", "query", slots(project)[0], 0, {})
    assert (text, values["path"]) == (f"select '{labels[0]}'", f"/in/{labels[0]}/2026")


def test_a_shell_label_is_a_first_task_that_takes_no_defaults(folder):
    project = folder.load(w="label: {shell: date}\ndefaults: {allow_failure: true}" + TASKS)
    definition = Definition.model_validate_json(project.workflows["w"].definition.canonical)
    spec = definition.workflow
    assert [list(task.after) for task in spec.tasks.values()] == [[], [LABEL_TASK], ["query"]]
    assert not spec.tasks[LABEL_TASK].allow_failure
    assert spec.output_sources("script") == {"flow_batch_date": LABEL_TASK}
    assert definition.digest == project.workflows["w"].definition.digest
    assert check_definitions(project.space, {"w": definition}, {}.__getitem__, {}) == []
    unlabelled = Definition(workflow=spec.model_copy(update={"label": None}))
    assert "only come together" in check_definitions(project.space, {"w": unlabelled}, {}.__getitem__, {})[0]


def test_a_label_stays_data(folder):
    project, outputs = folder.load(w="label: {shell: date}" + TASKS), {"flow_batch_date": AWKWARD}
    script = job(project, "script", outputs)
    assert (script["env"]["flow_batch_date"], script["args"]) == (AWKWARD, [AWKWARD, f"/in/{AWKWARD}/2026"])
    assert job(project, "query", outputs)["text"] == "select 'it''s $(x) $[yyyy] ${bizdate}'"


@pytest.mark.parametrize(
    "task",
    ["{shell: x}", "{python: x}", "{sql: 'select ${flow_batch_date}'}", "{sql: x, params: {p: '${flow_batch_date}'}}"],
)
def test_a_missing_label_fails_what_would_use_it(folder, task):
    project = folder.load(w=f"label: {{shell: date}}\ntasks: {{t: {task}, other: {{sql: select 1}}}}")
    with pytest.raises(InputError, match='task "_label" has not made the label'):
        job(project, "t", {})
    assert job(project, "other", {})["text"] == "select 1"


def test_a_typed_parameter_may_be_made_from_the_label(folder):
    params = "\nparams: {n: {type: number, value: '${flow_batch_date}'}}\ntasks: {t: {sql: 'select ${n}'}}"
    folder.expect("w.yaml:2: is not a number", w="label: yyyy-MM" + params)
    folder.expect(w="label: yyyyMM" + params)
    folder.expect(w="label: {shell: echo 7}" + params)
    project = folder.load()
    assert preview(project, "w", "t", slots(project)[0], 0, {})[0] == "select 7"
    folder.expect("w.yaml:2: would enter SQL unescaped", w="label: {shell: echo 7}" + params.replace("number", "sql"))


@pytest.mark.parametrize(
    ("label", "words"),
    [
        ("'%Y%m%d'", "neither a date format"),
        ('date -d "${flow_batch_date}" +%Y', "{shell: LINE}"),
        ("$[yyyy]_${region}", "neither a date format"),
        ("mm", "is refused"),
        ("' '", "is empty"),
        ("[a]", "is a format"),
        ("{shel: date}", 'did you mean "shell"'),
        ("{shell: ''}", "is empty"),
        ("{shell: 'echo $[mm]'}", "is refused"),
    ],
)
def test_a_bad_label_is_told_once_at_its_line(folder, label, words):
    folder.expect(f"w.yaml:2: {words}", w=f"owner: me\nlabel: {label}{TASKS}")


@pytest.mark.parametrize("label", ["", "{shell: date}"])
def test_the_name_of_the_label_task_is_reserved(folder, label):
    folder.expect("w.yaml:2: is kept for", w=f"label: {label}\ntasks: {{_label: {{noop: true}}}}")


@pytest.mark.parametrize(
    ("line", "timeout", "words"),
    [
        ("exit 3", 60, "exit status 3"),
        ("sleep 600", 0.1, "more than 0.1 seconds"),
        (r"printf ''\xff''", 60, "not UTF-8"),
    ],
)
def test_a_preview_says_why_a_line_gave_no_label(folder, line, timeout, words):
    project = folder.load(w=f"label: {{shell: '{line}'}}{TASKS}")
    with pytest.raises(InputError, match=f"2026-03-06 02:30:00 .*{words}"):
        preview_labels(project, "w", slots(project), timeout=timeout)


def test_a_label_s_line_runs_on_the_queue_of_the_defaults(folder):
    project = folder.load(w=f"defaults: {{queue: etl, retry: 3}}\nlabel: {{shell: date}}{TASKS}")
    task = project.workflows["w"].definition.workflow.tasks["_label"]
    assert (task.queue, task.retry.times) == ("etl", 0)
