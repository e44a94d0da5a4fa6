"""Loads one workflow's file into a self-contained definition."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.task import LABEL_TASK, Dependency, Edge, Param, Task
from dawnline.model.definitions.workflow import (
    Definition,
    ShellLabel,
    Workflow,
    WorkflowKeys,
    check_task_count,
    current_names,
)
from dawnline.project.cache.parse_cache import Answers, Auto
from dawnline.project.check_subjects import CheckedWorkflow
from dawnline.project.load.dataset_uses import with_datasets
from dawnline.project.load.datasets import DatasetLibrary, DatasetLookup
from dawnline.project.load.file_models import WorkflowForm
from dawnline.project.load.named_calendars import with_named_calendar
from dawnline.project.load.query_params import QueriedParams, unread
from dawnline.project.load.space_file import SpaceFile, read_defaults
from dawnline.project.load.task_entries import TaskReader
from dawnline.project.load.task_lineage import Trace, trace
from dawnline.project.problems import InvalidKeys
from dawnline.project.yaml.nodes import YamlNode
from dawnline.project.yaml.validation import Validator
from dawnline.tasks.registry import has_lineage
from dawnline.tasks.shell.label import label_task

AUTO = "auto"
"""In `depends_on`: the workflows that fill the tables that it reads."""

_WORKFLOW_KEYS = tuple(WorkflowKeys.model_fields)


@dataclass(frozen=True)
class WorkflowFile:
    name: str
    path: str
    """In the project."""
    definition: Definition
    node: YamlNode = field(repr=False, compare=False)
    """The position of each of the workflow's values. Some are in dawnline.yaml."""
    invalid_keys: InvalidKeys = field(repr=False, compare=False)
    size: int
    """The bytes that it counts towards the project's size limit, without the files that it names."""
    scripts: list[str]
    patterns: list[str]
    answers: Answers
    auto: Auto | None
    """The result of `depends_on: auto`, if the file says that."""
    library: DatasetLibrary = field(repr=False, compare=False)
    early_trace: Trace | None = field(repr=False, compare=False)
    """The lineage, if loading needed it or the workflow uses no tables."""

    @cached_property
    def subject(self) -> CheckedWorkflow:
        space = self.library.space.space.name
        return CheckedWorkflow(space, self.name, self.definition.workflow, self.definition.files, self.invalid_keys)

    @cached_property
    def trace(self) -> Trace:
        if self.early_trace is not None:
            return self.early_trace
        return trace(self.library.space.space, self.definition, self.library.contents.blobs)


def read_workflow(
    name: str,
    document: YamlNode,
    library: DatasetLibrary,
    validator: Validator,
    charge: Callable[[str, int], None],
    auto: Auto,
) -> WorkflowFile:
    """Reports and drops invalid values, so that the later checks always get a definition."""
    path, own_size = document.source.path, document.size
    space, contents, lookup = library.space, library.contents, DatasetLookup(library, validator)
    document, is_auto = _without_auto(with_named_calendar(document, space, validator))
    form, node = validator.validate(WorkflowForm, _without_task_entries(document))
    form = form or WorkflowForm()
    if is_auto:
        added = (Dependency(workflow=writer, once=once) for writer, once in auto.items())
        form = form.model_copy(update={"depends_on": (*form.depends_on, *added)})
    entries = _task_entries(document, validator)
    defaults = space.defaults | read_defaults(node, validator)
    shared_params = space.node.child("params")
    size = own_size + shared_params.size + len(entries) * sum(value.size for value in defaults.values())
    charge(path, size - own_size)

    reader = TaskReader(defaults, space.form.default_connection, lookup)
    tasks: dict[str, Task] = {}
    task_nodes: dict[str, YamlNode] = {}
    for task, entry in entries.items():
        tasks[task], task_nodes[task] = reader.read(task, entry)
    tasks = _following_renames(tasks, task_nodes, validator)
    first = [name for name, task in tasks.items() if not task.after and not task.disabled]
    params, params_node = space.params | form.params, node.holding(shared_params.entries | node.child("params").entries)
    tasks = QueriedParams(space, task_nodes, validator).compile(params, params_node, tasks, defaults)
    if isinstance(form.label, ShellLabel):
        tasks = _after_label(form.label, tasks, defaults.get("queue"), unread(params))
        task_nodes.setdefault(LABEL_TASK, node.child("label").child("shell").holding({}))

    for keys in space.lost:
        validator.invalid_keys.add(keys)
    scripts, patterns = sorted(reader.scripts), sorted(reader.patterns)
    definition = Definition(workflow=_merge_space(form, space, tasks), files=contents.manifest(scripts, patterns))
    effects: Trace | None = None
    # SQL is slow to parse, and unless there are datasets the definition is the same without.
    if not any(map(has_lineage, tasks.values())):
        effects = {}
    elif lookup.has_datasets():
        effects = trace(space.space, definition, contents.blobs)
    if effects or form.on_datasets:
        workflow = with_datasets(definition.workflow, first, effects or {}, node.child("on_datasets"), lookup)
        definition = Definition(workflow=workflow, files=definition.files)
    folded = {
        "params": params_node,
        "environments": space.node.child("environments"),
        "tasks": node.child("tasks").holding(task_nodes),
    }
    return WorkflowFile(
        name=name,
        path=path,
        definition=definition,
        node=node.holding(node.entries | folded),
        invalid_keys=validator.invalid_keys,
        size=size,
        scripts=scripts,
        patterns=patterns,
        answers=lookup.answers,
        auto=dict(auto) if is_auto else None,
        library=library,
        early_trace=effects,
    )


def _without_auto(document: YamlNode) -> tuple[YamlNode, bool]:
    node = document.child("depends_on")
    items = node.value if isinstance(node.value, list) else [node]
    kept = [item for item in items if item.value != AUTO]
    if len(kept) == len(items):
        return document, False
    return document.holding(document.entries | {"depends_on": YamlNode(node.source, node.line, kept, node.size)}), True


def _without_task_entries(document: YamlNode) -> YamlNode:
    """Each task is validated separately, against the model of its type."""
    tasks = document.child("tasks")
    return document.holding(document.entries | {"tasks": tasks.holding({})}) if tasks.entries else document


def _task_entries(document: YamlNode, validator: Validator) -> dict[str, YamlNode]:
    node = document.child("tasks")
    if not node.entries and validator.invalid_keys.covers("tasks"):
        return {}
    try:
        check_task_count(len(node.entries))
    except InputError as error:
        validator.report(node, str(error))
        validator.invalid_keys.add(("tasks",))
        return {}
    return node.entries


def _following_renames(tasks: dict[str, Task], nodes: dict[str, YamlNode], validator: Validator) -> dict[str, Task]:
    """Replaces former task names in `after` with the current ones, so that later code needs only those."""
    names = current_names(tasks)
    changed = {}
    for name, task in tasks.items():
        after: dict[str, Edge] = {}
        for written, edge in task.after.items():
            earlier = names.get(written, written)
            if after.setdefault(earlier, edge) != edge:
                message = Message("project.conflicting_edges", earlier=earlier)
                validator.report(nodes[name].find(("after", written))[0], message)
        if after != task.after:
            changed[name] = task.model_copy(update={"after": after})
    return tasks | changed


def _after_label(
    label: ShellLabel, tasks: dict[str, Task], queue: YamlNode | None, params: dict[str, Param]
) -> dict[str, Task]:
    """Puts the label's task before all others. It takes only `queue` from the defaults."""
    first = label_task(label).model_copy(update={"queue": queue and queue.value, "params": params})
    edge = {"after": {LABEL_TASK: "success"}}
    return {LABEL_TASK: first} | {
        name: task if task.after else task.model_copy(update=edge) for name, task in tasks.items() if name != LABEL_TASK
    }


def _merge_space(form: WorkflowForm, space: SpaceFile, tasks: dict[str, Task]) -> Workflow:
    values = {key: getattr(form, key) for key in _WORKFLOW_KEYS}
    values["params"] = space.params | form.params
    if "timezone" not in form.model_fields_set:
        values["timezone"] = space.form.timezone
    # Its parts are validated already.
    return Workflow.model_construct(tasks=tasks, **values)
