from datetime import date

import pytest

from dawnline.errors import InputError
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.workflow import Definition
from dawnline.project.checks.checker import check_definitions
from dawnline.project.editing.previews import preview

SPACE = """
priority: 3
limits: {tasks: 4, instances: 2}
connections: {warehouse: {limit: 2}}
params: {a: space, b: space, c: space, key: }
environments:
  dev:
  prod:
    workdir: /srv/etl
    priority: 0
    limits: {tasks: 32}
    connections: {warehouse: {limit: 8}}
    params: {a: "prod$[yyyy]", b: prod, c: prod, key: k}
"""
WORKFLOW = "params: {b: workflow}\ntasks: {t: {shell: x, params: {c: task}}}"


def test_an_environment_replaces_only_what_it_sets(folder):
    space = Space.model_validate_json(folder.load(space=SPACE).space.model_dump_json())
    prod = space.for_environment("prod")
    assert (prod.workdir, prod.priority, prod.connections["warehouse"].limit) == ("/srv/etl", 0, 8)
    assert (prod.limits.tasks, prod.limits.instances) == (32, 2)
    assert space.for_environment("dev") == space.for_environment(None) == space


def test_a_mistyped_environment_is_refused_unless_the_space_has_none(folder):
    with pytest.raises(InputError, match='no environment "prd"; did you mean "prod"'):
        folder.load(space=SPACE).space.for_environment("prd")
    plain = folder.load(space="").space
    assert plain.for_environment("prd") == plain


def test_an_environment_overrides_only_the_parameters_of_the_space(folder):
    project = folder.load(space=SPACE, w=WORKFLOW)
    definition = project.workflows["w"].definition
    assert Definition.model_validate_json(definition.canonical).workflow.params == definition.workflow.params
    (slot,) = definition.workflow.timetable.on_date(date(2026, 3, 5))
    assert preview(project, "w", "t", slot, 0, {}, "prod")[1] == {
        "a": "prod2026",
        "b": "workflow",
        "c": "task",
        "key": "k",
    }
    assert preview(project, "w", "t", slot, 0, {"t:a": "given"}, "prod")[1]["a"] == "given"
    with pytest.raises(InputError, match='"key" has no value'):
        preview(project, "w", "t", slot, 0, {}, "dev")


def test_changing_an_environment_makes_no_new_version(folder):
    assert (
        folder.definition(WORKFLOW, space=SPACE).digest
        == folder.definition(WORKFLOW, space=SPACE.replace("b: prod", "b: x")).digest
    )


def test_the_problems_of_an_environment_are_told_at_their_lines(folder):
    folder.expect(
        "dawnline.yaml:4: there is no folder",
        "dawnline.yaml:5: not the URL of a database",
        'dawnline.yaml:6: unknown key "timezone"',
        "dawnline.yaml:8: is not a number",
        'dawnline.yaml:9: did you mean "region"',
        space="""
        params: {top: {type: number, value: 1}, region: east}
        environments:
          prod:
            workdir: gone
            connections: {dw: {url: x}}
            timezone: UTC
            params:
              top: ten
              regoin: west
        """,
        w=WORKFLOW,
    )


def test_the_server_checks_every_environment():
    space = Space(workdir="/", environments={"prod": {"workdir": "work", "connections": {"dw": {}}}})
    assert len(check_definitions(space, {}, {}.__getitem__, {})) == 2


@pytest.mark.parametrize(
    ("written", "on_a_worker"), [(".", "/srv/w"), ("workflows", "/srv/w/workflows"), ("/etl", "/etl")]
)
def test_a_worker_s_folder_stands_for_the_project_s(folder, written, on_a_worker):
    space = folder.load(space=f"workdir: {written}", w="tasks: {t: {noop: true}}").space
    assert space.workdir_from("/srv/w") == on_a_worker
    assert (space.root is None) == (written == "/etl")  # Or two checkouts would differ in their settings.
