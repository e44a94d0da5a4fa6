"""The editors' forms are made from the models."""

import re
from pathlib import Path

from dawnline.project.editing.schemas import shapes
from dawnline.project.load.file_models import WorkflowForm, task_form, written_types

LABELS = Path(__file__).parents[3] / "console/src/pages/editor/forms/labels.ts"


def walk(fields, *at):
    for key, shape in fields.items():
        while shape.of:
            shape = shape.of
        yield (*at, key), shape
        yield from walk(shape.fields, *at, key)


def everything():
    found = shapes()
    groups = (found.workflow, found.task, found.dataset, found.transform, found.stream, *found.types.values())
    return [pair for fields in groups for pair in walk(fields)]


def test_every_key_has_a_field_of_a_known_kind():
    assert {*shapes().workflow, "tasks"} == set(WorkflowForm.model_fields)
    for name in written_types():
        assert {*shapes().task, *shapes().types[name]} == set(task_form(name).model_fields) - {"sync"} | {name}
    assert [keys for keys, shape in everything() if shape.kind == "any"] == [("http", "json")]


def test_a_shorthand_stands_for_the_field_that_the_model_gives_it():
    assert {keys[-1]: shape.short for keys, shape in everything() if shape.short and "transform" not in keys[:-1]} == {
        "calendar": "name",
        "catchup": "order",
        "params": "value",
        "depends_on": "workflow",
        "on_datasets": "datasets",
        "retry": "times",
        "http": "url",
        "transform": "name",
        "outputs": "sql",
    }


def test_a_default_is_given_as_it_would_be_written():
    retry, shell = shapes().task["retry"].fields, shapes().types["shell"]
    assert (retry["max_delay"].preset, shell["strict"].preset, shapes().task["join"].preset) == ("1d", "true", "all")


def test_the_console_has_a_label_for_every_key():
    labelled = set(re.findall(r"^  (\w+): \[", LABELS.read_text(), re.MULTILINE))
    assert {keys[-1] for keys, _ in everything()} - labelled - shapes().displays.keys() == set()
    assert all(each.label.keys() == {"en", "zh"} for each in shapes().displays.values())
