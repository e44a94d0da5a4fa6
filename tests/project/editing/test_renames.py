import pytest

from dawnline.model.definitions.space import Space
from dawnline.model.definitions.workflow import Definition, Workflow
from dawnline.project.checks.checker import check_definitions

TASKS = "tasks: {a: {noop: true}}\n"


def workflow(task="a", task_was=(), **keys):
    return Workflow(tasks={task: {"type": "noop", "settings": {}, "renamed_from": task_was}}, **keys)


def check(others, **changed):
    definitions = {name: Definition(workflow=each) for name, each in changed.items()}
    return check_definitions(Space(name="s", workdir="/"), definitions, {}.__getitem__, others)


def test_a_dependency_may_use_old_names(folder):
    folder.expect(
        new="renamed_from: [old, older]\ntasks: {b: {noop: true, renamed_from: a}}",
        reader=TASKS + "depends_on: [old, {workflow: older, task: a}]",
    )
    folder.expect('reader.yaml:2: has no task "c"', reader=TASKS + "depends_on: {workflow: old, task: c}")


def test_a_cycle_through_an_old_name_is_found(folder):
    folder.expect(
        "new.yaml:3: new -> reader -> new",
        new=TASKS + "renamed_from: old\ndepends_on: reader",
        reader=TASKS + "depends_on: old",
    )


def test_after_follows_a_rename_unless_a_new_task_has_the_name(folder):
    tasks = folder.workflow(
        "tasks: {new: {noop: true, renamed_from: [a, b]}, b: {noop: true}, c: {noop: true, after: [{a: failure}, b]}}"
    ).tasks
    assert tasks["c"].after == {"new": "failure", "b": "success"}
    folder.expect()


def test_names_that_are_claimed_twice_are_refused(folder):
    folder.expect(
        'b.yaml:2: workflows "a" and "b" are both renamed from "old"',
        'c.yaml:2: "c" is renamed from "a", which still exists',
        'd.yaml:2: cannot be renamed from "d"',
        'w.yaml:3: tasks "a" and "b" are both renamed from "old"',
        'w.yaml:4: cannot be renamed from "c"',
        "w.yaml:5: two different edges",
        **{name: f"{TASKS}renamed_from: {old}" for name, old in {"a": "old", "b": "old", "c": "a", "d": "d"}.items()},
        w="""
        tasks:
          a: {noop: true, renamed_from: [old, x]}
          b: {noop: true, renamed_from: old}
          c: {noop: true, renamed_from: c}
          d: {noop: true, after: {a: success, x: failure}}
        """,
    )


def test_online_readers_in_other_spaces_follow_a_rename():
    others = {("bi", "report"): workflow(depends_on={"workflow": "s/old", "task": "a"})}
    assert check(others, new=workflow("b", "a", renamed_from="old")) == []
    (problem,) = check(others, new=workflow("b", renamed_from="old"))
    assert problem.startswith('this would break the online workflow "bi/report"')


def test_an_online_workflow_is_known_by_its_old_name_in_its_own_space_only():
    others = {("fx", "new"): workflow(renamed_from="old")}
    assert check(others, w=workflow(depends_on="fx/old"), old=workflow()) == []
    assert "there is no workflow" in check(others, w=workflow(depends_on="old"))[0]


@pytest.mark.parametrize("changed", [{"old": workflow()}, {"rival": workflow(renamed_from="old")}])
def test_an_old_name_that_is_claimed_online_is_not_free(changed):
    (problem,) = check({("s", "new"): workflow(renamed_from="old")}, **changed)
    assert 'renamed from "old"' in problem
