"""Checks what a caller may publish: a developer may publish the whole space, and others what their grants cover."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from dawnline.actions.access.rights import Role, sql_names
from dawnline.actions.common.read_context import ReadContext
from dawnline.core.state.workflows import Version, WorkflowName
from dawnline.errors import InputError, NotFoundError
from dawnline.messages import Message
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import quote
from dawnline.project.checks.checker import ProjectCheck
from dawnline.project.problems import ProjectError, without_suggestions
from dawnline.project.root import DATASETS_FOLDER, TRANSFORMS_FOLDER, WORKFLOWS_FOLDER, name_in
from dawnline.store.queries import workflow_lists
from dawnline.tasks.registry import applied_transform, task_type


def require_workflows(
    context: ReadContext, space: str, paths: Mapping[str, str], specs: Mapping[str, Workflow], pruned: Iterable[str]
) -> None:
    """`paths` has the workflows that are published or moved. `specs` has the content of the published workflows."""
    caller = context.caller
    if caller.may("developer", space):
        return
    stored = workflow_lists.paths(context.connection, space)
    context.workflows((f"{space}/{name}" for name in pruned), None, "developer")
    for name, path in paths.items():
        if name_in(folder := WORKFLOWS_FOLDER, path) != name:  # Otherwise one grant would cover every workflow.
            raise InputError(Message("publishing.wrong_workflow_path", path=quote(path), name=name, folder=folder))
        spec = specs.get(name)
        former = [each for each in (name, *(spec.renamed_from if spec else ())) if each in stored]
        before = [context.workflow(f"{space}/{each}", None, role="developer").version.spec for each in former]
        if not any(stored[each] == path for each in former):
            caller.require_file("developer", space, path)
        for role, file in set(_uses(spec) if spec else ()).difference(*map(_uses, before)):
            caller.require_file(role, space, file)


def _uses(spec: Workflow) -> Iterator[tuple[Role, str]]:
    """Yields the role needed for each file: developer to write a dataset, operator to read it or use a transform."""
    read = list(spec.on_datasets.datasets if spec.on_datasets else ())
    for task in spec.tasks.values():
        for name in task.updates:
            yield "developer", f"{DATASETS_FOLDER}/{name}.yaml"
        if transform := applied_transform(task):
            yield "operator", f"{TRANSFORMS_FOLDER}/{transform}.yaml"
            read += task_type(task.type).chosen_datasets(task)
    for name in read:
        yield "operator", f"{DATASETS_FOLDER}/{name}.yaml"


def require_callees(context: ReadContext, versions: Iterable[Version]) -> None:
    """Calling a workflow needs the right to run it. Passing a value of type `sql` needs the right to edit it."""
    for version in () if context.caller.is_admin else versions:
        for name, task in version.spec.tasks.items():
            if task.calls and (callee := context.catalog.by_id.get(version.callee(version.nodes[name]))):
                passed = {key for key, param in version.spec.params_for(name).items() if param.type == "sql"}
                role: Role = "developer" if passed & sql_names(callee.version.spec) else "operator"
                subject = Message("publishing.subject_call", task=name, workflow=version.name.name)
                context.caller.require(role, callee.version, subject)


def refuse_hidden(context: ReadContext, space: str, project: ProjectCheck, names: Collection[str]) -> None:
    """Keeps a caller who has only grants from seeing or copying hidden drafts, which are loaded with the caller's."""
    sees = partial(context.caller.may_file, "viewer", space)
    for name in names:
        if name not in project.workflows or not sees(project.workflows[name].path):
            raise NotFoundError(Message("publishing.no_visible_draft", name=quote(name)))
        before = context.catalog.by_name.get(WorkflowName(space, name))
        kept = before.version.definition.files if before else {}
        for path in project.published(name).files.keys() - kept.keys() - project.library_files:
            context.caller.require_file("viewer", space, path)
    if problems := project.problems_for(names):
        if own := visible_problems(context, space, problems):
            raise ProjectError(own)
        raise InputError(Message("publishing.hidden_draft_problem", space=space))


def visible_problems(context: ReadContext, space: str, problems: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Removes "did you mean" hints, which could name something hidden."""
    if context.caller.sees(space):
        return list(problems)
    own = (each for each in problems if context.caller.may_file("viewer", space, each.file))
    return [replace(each, message=without_suggestions(each.message)) for each in own]
