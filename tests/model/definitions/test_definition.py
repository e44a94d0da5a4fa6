import pytest
from pydantic import ValidationError

from dawnline.model.definitions.task import Dependency
from dawnline.model.definitions.workflow import Definition, Workflow

NOOP = {"type": "noop", "settings": {}}


def test_a_definition_keeps_its_digest_when_stored_and_read():
    definition = Definition(workflow=Workflow(schedule="hourly", tasks={"a": NOOP | {"retry": 2}, "b": NOOP}))
    assert Definition.model_validate_json(definition.canonical).digest == definition.digest


def test_a_stored_definition_names_its_format_and_no_default():
    definition = Definition(workflow=Workflow(lag=None, tasks={"a": NOOP | {"join": "all"}}))
    assert definition.canonical == '{"format":1,"workflow":{"tasks":{"a":{"type":"noop","settings":{}}}}}'


def test_the_order_of_tasks_is_part_of_the_digest():
    one, other = (Definition(workflow=Workflow(tasks=dict.fromkeys(names, NOOP))) for names in ("ab", "ba"))
    assert one.digest != other.digest


@pytest.mark.parametrize(("reference", "target"), [("ods", ("own", "ods")), ("fx / rates", ("fx", "rates"))])
def test_a_dependency_names_a_workflow_in_any_space(reference, target):
    assert Dependency(workflow=reference).target("own") == target


@pytest.mark.parametrize("name", ["region", "_x1", "地区", "path", "ENV", "USER"])
def test_parameter_names_that_are_allowed(name):
    assert name in Workflow(params={name: "x"}, tasks={}).params


@pytest.mark.parametrize("name", ["", "a b", "a.b", "1a", "a=b", "slot", "DAWNLINE_HOME", "IFS", "BASH_ENV", "x" * 129])
def test_names_that_would_break_a_process_are_refused_as_parameters_and_outputs(name):
    for task in ({"params": {name: "x"}}, {"outputs": [name]}):
        with pytest.raises(ValidationError):
            Workflow(tasks={"a": NOOP | task})
