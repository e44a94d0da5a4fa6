"""Every YAML example of the manual passes `check`, and each of its tasks renders.

An example is kept as it is written. The test adds only the rest of its file, and the files that it refers to.
"""

from textwrap import indent

import pytest
import yaml

from dawnline.connectors.flink.definition import Stream
from dawnline.project.load.file_models import SpaceForm, TaskForm, WorkflowForm
from tests.docs.pages import examples, place

EXAMPLES = examples()
OF_OTHER_PROGRAMS = {"scrape_configs"}

SPACE = """
params: {most: 1000, epochs: 3, brokers: "kafka:9092"}
connections: {dw: {url: "postgresql://etl@db/dw"}, flink: {url: "flink://127.0.0.1:8081"}}
"""
DAILY = "schedule: daily 01:00\ntasks: {t: {noop: true}}"
REFERRED_TO = {
    **{f"workflows/{name}.yaml": DAILY for name in ("ods_orders", "orders", "fx_rates", "dws_sales", "seed_regions")},
    "workflows/load_region.yaml": "params: {region: west}\ntasks: {t: {shell: export rows=1, outputs: rows}}",
    "datasets/totals.yaml": "",
    "sql/dwd_orders.sql": "SELECT '${region}'",
    "sql/clicks.sql": "INSERT INTO a SELECT * FROM b",
    **{f"scripts/{name}.py": "print(1)" for name in ("export", "summarise", "train", "lib/tables")},
}


def keys_of(model):
    return {field.alias or name for name, field in model.model_fields.items()}


def as_file(example):
    """Its path in a project, and its text with the keys that such a file must have."""
    text, document = example.text, yaml.load(example.text, yaml.BaseLoader) or {}
    path = example.path
    if path is None and not document.keys() <= keys_of(WorkflowForm):
        if document.keys() <= keys_of(SpaceForm):
            path = "dawnline.yaml"
        elif document.keys() <= keys_of(Stream):
            path, text = "streams/example.yaml", f"{text}savepoints: file:///savepoints\n"
        elif document.keys() <= keys_of(TaskForm):
            return "workflows/example.yaml", f"tasks:\n  t:\n    shell: 'true'\n{indent(text, '    ')}"
    path = path or "workflows/example.yaml"
    if path.startswith("workflows/"):
        tasks = document.get("tasks", {})
        earlier = {after for task in tasks.values() if isinstance(after := task.get("after"), str)} - tasks.keys()
        text += "".join(f"  {name}: {{shell: export rows=1, outputs: rows}}\n" for name in earlier)
        text += "" if tasks else "tasks: {t: {noop: true}}\n"
    return path, text


@pytest.mark.parametrize(
    "example", [each for each in EXAMPLES if each.text.partition(":")[0] not in OF_OTHER_PROGRAMS], ids=place
)
def test_an_example_passes_check_and_renders(project, example):
    path, text = as_file(example)
    files = {path: text}
    if path != "dawnline.yaml":
        named = (each for each in EXAMPLES if each.page == example.page and each.path not in (None, "dawnline.yaml"))
        files = {"dawnline.yaml": SPACE, **REFERRED_TO, **dict(map(as_file, named)), **files}
    for name, content in files.items():
        project.write(name, content)
    assert project.problems() == []
    if path.startswith("workflows/"):
        document, name = yaml.load(text, yaml.BaseLoader), path.removeprefix("workflows/").removesuffix(".yaml")
        (slot,) = project.run("slots", name, "--after", "2026-03-05 00:00", "--count", "1")
        required = [f"--param={key}=1" for key, value in document.get("params", {}).items() if value == ""]
        for task in document["tasks"]:
            rendered = project.run("render", name, task, "--slot", slot["slot"], *required)
            assert "${bizdate" not in rendered["text"]


def test_the_examples_are_found():
    assert {"README.md", "README.zh-CN.md", "projects.md"} <= {each.page for each in EXAMPLES}
