"""Loads one workflow's file into a self-contained definition."""

import re
from bisect import bisect_right
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from dawnline.errors import error_of
from dawnline.messages import Message
from dawnline.model.definitions.task import LABEL_TASK, Dependency, Edge, Task
from dawnline.model.definitions.workflow import Definition, ShellLabel, Workflow, check_task_count, current_names
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.yaml_nodes import YamlNode
from dawnline.project.check_subjects import CheckedWorkflow
from dawnline.project.load.datasets import DatasetLibrary, DatasetLookup
from dawnline.project.load.file_models import WorkflowForm
from dawnline.project.load.space_file import read_defaults, with_named_calendar
from dawnline.project.load.task_entries import QueriedParams, TaskReader, unread, with_first_task
from dawnline.project.load.task_lineage import Trace, tables_of, trace
from dawnline.project.parse_cache import Answers, Auto, Tables
from dawnline.project.problems import InvalidKeys
from dawnline.project.root import DATASETS_FOLDER
from dawnline.project.yaml.validation import Validator
from dawnline.tasks.registry import has_lineage
from dawnline.tasks.shell import label_task

AUTO = "auto"
"""The keyword in `depends_on` for all workflows that fill the tables that this workflow reads."""

_WORKFLOW_KEYS = [key for key in WorkflowForm.model_fields if key in Workflow.model_fields and key != "tasks"]


@dataclass(frozen=True)
class WorkflowFile:
    name: str
    path: str
    """The file's path in the project."""
    definition: Definition
    node: YamlNode = field(repr=False, compare=False)
    """The position of each of the workflow's values. Some are in dawnline.yaml."""
    invalid_keys: InvalidKeys = field(repr=False, compare=False)
    size: int
    """The bytes that count towards the project's size limit, without the files that the workflow names."""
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

    @property
    def tables(self) -> Tables:
        return tables_of(self.definition.workflow, self.trace)


def read_workflow(
    name: str, path: str, library: DatasetLibrary, problems: list[Diagnostic], auto: Auto, *, is_counted: bool = False
) -> WorkflowFile:
    """Reports and drops invalid values, so that the later checks always get a definition."""
    space, contents = library.space, library.contents
    validator = Validator(problems, contents.hints)
    document, lookup = contents.document(path, validator), DatasetLookup(library, validator)
    document, is_auto = _without_auto(with_named_calendar(document, space, validator))
    # Each task is validated separately, against the model of its type.
    written = document.child("tasks")
    outer = document.holding(document.entries | {"tasks": written.holding({})}) if written.entries else document
    form, node = validator.validate(WorkflowForm, outer)
    form = form or WorkflowForm()
    if is_auto:
        added = (Dependency(workflow=writer, once=once) for writer, once in auto.items())
        form = form.model_copy(update={"depends_on": (*form.depends_on, *added)})
    entries = _task_entries(written, validator)
    defaults = space.defaults | read_defaults(node, validator)
    shared_params = space.node.child("params")
    size = document.size + shared_params.size + len(entries) * sum(value.size for value in defaults.values())
    if not is_counted:
        contents.charge(path, size)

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
        queue = defaults.get("queue")  # The label's task takes no other default.
        label = label_task(form.label).model_copy(update={"queue": queue and queue.value, "params": unread(params)})
        tasks = with_first_task(LABEL_TASK, label, {name: task for name, task in tasks.items() if name != LABEL_TASK})
        task_nodes.setdefault(LABEL_TASK, node.child("label").child("shell").holding({}))

    for keys in space.lost:
        validator.invalid_keys.add(keys)
    scripts, patterns = sorted(reader.scripts), sorted(reader.patterns)
    values = {key: getattr(form, key) for key in _WORKFLOW_KEYS}
    values["params"] = params
    if "timezone" not in form.model_fields_set:
        values["timezone"] = space.form.timezone
    workflow = Workflow.model_construct(tasks=tasks, **values)  # The parts are validated already.
    definition = Definition(workflow=workflow, files=contents.manifest(scripts, patterns))
    effects: Trace | None = None
    # SQL is slow to parse, and the lineage changes the definition only if the project has datasets.
    if not any(map(has_lineage, tasks.values())):
        effects = {}
    elif lookup.has_datasets():
        effects = trace(space.space, definition, contents.blobs)
    if effects or form.on_datasets:
        workflow = _with_datasets(workflow, first, effects or {}, node.child("on_datasets"), lookup)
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
    kept = [item for item in node.items if item.value != AUTO]
    if len(kept) == len(node.items):
        return document, False
    return document.holding(document.entries | {"depends_on": node.holding(kept)}), True


def _task_entries(node: YamlNode, validator: Validator) -> dict[str, YamlNode]:
    if not node.entries and validator.invalid_keys.covers("tasks"):
        return {}
    if error := error_of(check_task_count, len(node.entries)):
        validator.report(node, error)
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


def _with_datasets(
    workflow: Workflow, first: Collection[str], trace: Trace, node: YamlNode, lookup: DatasetLookup
) -> Workflow:
    """Adds the datasets that the tasks update, and those that start the workflow.

    `first` are the tasks that were written without `after`, and `node` is the position of `on_datasets`.
    """
    tasks = workflow.tasks | {name: _updating(workflow.tasks[name], trace, name, lookup) for name in trace}
    starts = workflow.on_datasets
    if starts and starts.datasets:
        names = starts.datasets
        for index, name in enumerate(names):
            place = node.entries.get("datasets", node).find((index,))[0]
            if not lookup.exists(DATASETS_FOLDER, name, place):
                lookup.validator.invalid_keys.add(("on_datasets",))
        starts = starts.model_copy(update={"datasets": tuple(dict.fromkeys(names))})
    elif starts:
        # A dataset that the workflow writes would start the workflow again and again.
        own = {name for task in tasks.values() for name in task.updates}
        read = (lookup.dataset_of(table) for name in first for each in trace.get(name, ()) for table in each.reads)
        names = tuple(name for name in dict.fromkeys(read) if name and name not in own)
        if not names and not lookup.validator.invalid_keys.affects("tasks"):
            lookup.validator.report(node, Message("datasets.nothing_to_wait_for"))
        starts = starts.model_copy(update={"datasets": names}) if names else None
    return workflow.model_copy(update={"tasks": tasks, "on_datasets": starts})


def _updating(task: Task, trace: Trace, name: str, lookup: DatasetLookup) -> Task:
    """Adds the datasets that the task fills. Only deleting rows is not an update."""
    filled = (lookup.dataset_of(write.table) for effect in trace[name] for write in effect.writes if write.fills)
    updates = tuple(dict.fromkeys([*task.updates, *filter(None, filled)]))
    return task if updates == task.updates else task.model_copy(update={"updates": updates})


class LineLocator:
    """Finds the file and the line that a diagnostic's keys and offset point to."""

    def __init__(self, blobs: Mapping[str, bytes]) -> None:
        self._blobs = blobs
        self._script_starts = cache(self._find_script_starts)
        self._node_starts = cache(YamlNode.line_starts)

    def locate(self, finding: Diagnostic, file: WorkflowFile) -> Diagnostic:
        if finding.file:
            starts = self._script_starts(file.definition.files[finding.file])
            return replace(finding, keys=(), has_keys=False, line=bisect_right(starts, finding.offset or 0))
        node, _ = file.node.find(finding.keys)
        if finding.offset is None or not isinstance(node.value, str):
            return replace(finding, file=node.source.path, line=node.line)
        line = node.start[0] + bisect_right(self._node_starts(node), finding.offset)
        return replace(finding, file=node.source.path, line=line)

    def _find_script_starts(self, digest: str) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self._blobs[digest].decode()))]
