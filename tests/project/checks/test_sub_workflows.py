"""A sub-workflow call is checked and linked like a dependency, but does not count as a dependency."""

from dawnline.core.simulation.timer_preview import link_space
from dawnline.tasks.registry import task_type

NOOP = "tasks: {t: {noop: true}}"
CHILD = "params: {region: , top: 5}\ntasks: {t: {shell: 'true', outputs: rows, params: {own: x}}}"


def test_the_callee_must_exist(folder):
    folder.expect(
        'w.yaml:1: no workflow "chlid" in this project to run; did you', w="tasks: {c: {workflow: chlid}}", child=NOOP
    )
    folder.expect(w="tasks: {c: {workflow: other_space/anything}}")


def test_parameters_and_outputs_must_fit(folder):
    folder.expect(
        child=CHILD, w="tasks: {c: {workflow: child, params: {region: a, own: b}, outputs: [rows, {ok: result}]}}"
    )
    folder.expect(
        'w.yaml:3: parameter "region" of workflow "child" would have no value',
        'w.yaml:4: has no parameter "regoin"; did you mean "region"',
        'w.yaml:5: no task of workflow "child" has the output "total"',
        w="tasks:\n  c:\n    workflow: child\n    params: {regoin: a}\n    outputs: [total]",
    )


def test_a_value_may_come_from_the_workflow_or_from_upstream(folder):
    folder.expect(child=CHILD, w="params: {region: a}\ntasks: {c: {workflow: child}}")
    folder.expect(w="tasks: {a: {shell: 'true', outputs: region}, c: {workflow: child, after: a}}")


def test_a_change_of_the_callee_is_held_against_a_caller_that_has_not_changed(folder):
    folder.expect(child=CHILD, w="tasks: {c: {workflow: child, params: {region: a}}}")
    folder.expect('w.yaml:1: has no parameter "region"', child=NOOP)


def test_recursion_and_mixed_cycles_are_refused_with_their_path(folder):
    folder.expect("a.yaml:1: would run itself without end: a -> a", a="tasks: {c: {workflow: a}}")
    folder.expect("a.yaml:1: without end: a -> b -> a", a="tasks: {c: {workflow: b}}", b="tasks: {c: {workflow: a}}")
    folder.expect("a.yaml:1: run and wait for each other in a cycle: a -> b -> a", b=f"depends_on: a\n{NOOP}")


def test_a_call_follows_a_rename_and_is_no_dependency(folder):
    folder.expect(new=f"renamed_from: old\n{NOOP}", w="tasks: {c: {workflow: old}}")
    definitions = {name: file.definition for name, file in folder.load().workflows.items()}
    new, caller = link_space("default", definitions, task_type)
    assert caller.callee(caller.nodes["c"]) == new.workflow_id
    assert caller.dependencies == ()
