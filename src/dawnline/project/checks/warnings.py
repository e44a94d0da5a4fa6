"""Finds the warnings of `check`: the project is valid, but its SQL will probably not do what was intended."""

import json
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import Literal

from dawnline.messages import Message
from dawnline.model.definitions.task import Dependency, Param, SharedParam, Task
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.diagnostics import Diagnostic
from dawnline.project.load.loader import Project
from dawnline.project.load.replaced_tables import duplicating_writes, whole_tables
from dawnline.project.load.script_lineage import with_guesses
from dawnline.project.load.task_lineage import TableProducers, tables_of, trace, with_given
from dawnline.project.load.workflow_file import AUTO, LineLocator, WorkflowFile
from dawnline.sql.lineage.effects import FILES, TableEffect, TableRef
from dawnline.tasks.registry import task_type

Kind = Literal["missing_dependency", "duplicating_insert", "overwrite_in_backfill", "unknown_sql", "never_updated"]
Step = tuple[str, str]
"""The names of a workflow and of one of its tasks."""


def find_warnings(project: Project) -> list[Diagnostic]:
    identity = attrgetter("file", "line", "kind", "workflow", "message")
    return sorted({identity(each): each for each in _WarningFinder(project).all()}.values(), key=identity)


class _WarningFinder:
    def __init__(self, project: Project) -> None:
        self._files = files = project.workflows
        self._locator = LineLocator(project.blobs)
        tables = {name: file.tables for name, file in files.items()}
        self._producers = TableProducers({name: file.subject for name, file in files.items()}, tables)
        self._order = _TaskOrder(files, self._producers)
        self._readers: dict[TableRef, set[str]] = {}
        for name, (reads, *_) in tables.items():
            for table in reads:
                self._readers.setdefault(TableRef(*table), set()).add(name)
        scheduled = (name for name, file in files.items() if file.subject.is_scheduled)
        self._repeated = {member for name in scheduled for member in self._producers.with_sub_workflows(name)}

    def all(self) -> Iterator[Diagnostic]:
        for name, file in self._files.items():
            workflow = file.definition.workflow
            if not self._producers.is_only_called(name):
                yield from self._missing_dependencies(name, workflow)
            yield from self._untraced_calls(name, workflow)
            for dataset in file.subject.started_by:
                if dataset not in self._order.updaters:
                    message = Message("project.never_updated", dataset=dataset)
                    yield self._warning("never_updated", name, Diagnostic(("on_datasets",), message))
            yield from self._unparsed(name, workflow)
            if name in self._repeated:
                yield from self._reruns(name, workflow)

    def _steps_using(self, name: str, table: TableRef, *, fills: bool) -> Iterator[Step]:
        """Yields the tasks of a workflow and its sub-workflows that fill the table or, without `fills`, read it."""
        for member in self._producers.with_sub_workflows(name):
            file = self._files[member]
            for task, effects in file.trace.items():
                if table in tables_of(file.definition.workflow, {task: effects})[fills]:
                    yield member, task

    def _waits_for(self, reader: str, writer: str, table: TableRef) -> bool:
        """Whether every task that reads the table, also through a sub-workflow, runs after every task that fills it."""
        filling = list(self._steps_using(writer, table, fills=True))
        reading = set(self._steps_using(reader, table, fills=False))
        members = {member for member, _ in reading}
        for step in ((reader, task) for task in self._files[reader].definition.workflow.tasks):
            called = (
                each for callee in self._order.callees(step) for each in self._producers.with_sub_workflows(callee)
            )
            if (step in reading or members.intersection(called)) and not self._order.follows(step, filling):
                return False
        return True

    def _missing_dependencies(self, name: str, workflow: Workflow) -> Iterator[Diagnostic]:
        missing: dict[str, TableRef] = {}
        for writer, table in sorted(self._producers.supplies(name), key=lambda supply: supply[0]):
            # A workflow that reads from its own downstream needs an earlier date's rows, so it must not wait.
            if not self._waits_for(name, writer, table) and not self._order.may_follow(writer, name):
                missing.setdefault(writer, table)
        wanted = [
            *workflow.depends_on,
            *(Dependency(workflow=writer, once=self._producers.is_seed(writer, name)) for writer in missing),
        ]
        line = f"depends_on: [{', '.join(map(_as_written, wanted))}]"
        file = self._files[name]
        for writer, table in missing.items():
            is_any = workflow.on_datasets and workflow.on_datasets.when == "any" and len(file.subject.started_by) > 1
            code = "project.missing_dependency_on_any" if is_any else "project.missing_dependency"
            advice = Message("project.write_line" if workflow.depends_on else "project.add_line", path=file.path)
            message = Message(code, name=name, table=table, writer=writer, advice=advice, line=line)
            reading = ((task, each) for task, effects in file.trace.items() for each in effects if table in each.reads)
            if place := next(reading, None):
                yield self._at("missing_dependency", name, *place, message)
            else:  # One of its sub-workflows reads the table.
                yield self._warning("missing_dependency", name, Diagnostic(("depends_on",), message))

    def _untraced_calls(self, name: str, workflow: Workflow) -> Iterator[Diagnostic]:
        for task, spec in workflow.tasks.items():
            tables = () if spec.disabled else self._renamed_by_call((name, task), {}, {name})
            if names := ", ".join(dict.fromkeys(map(str, tables))):
                message = Message("project.untraced_call", task=task, names=names)
                yield self._warning("unknown_sql", name, Diagnostic(("tasks", task), message))

    def _renamed_by_call(self, step: Step, given: Mapping[str, Param], callers: set[str]) -> Iterator[TableRef]:
        """Yields the tables that sub-workflows use only with the values that a task passes, not with their defaults."""
        for callee in sorted(set(self._order.callees(step)) - callers):
            params = with_given(self._files[step[0]].definition.workflow.params_for(step[1]), given)
            passed = {key: each for key, each in params.items() if key in given or not isinstance(each, SharedParam)}
            if not passed:
                continue
            file = self._files[callee]
            workflow = file.definition.workflow
            called = trace(file.library.space.space, file.definition, file.library.contents.blobs, passed)
            for actual, known in zip(tables_of(workflow, called), file.tables, strict=True):
                yield from (TableRef(*table) for table in actual if table not in known)
            for task in workflow.tasks:
                yield from self._renamed_by_call((callee, task), passed, callers | {callee})

    def _unparsed(self, name: str, workflow: Workflow) -> Iterator[Diagnostic]:
        for task, effects in self._files[name].trace.items():
            for effect in () if workflow.tasks[task].disabled else effects:
                if effect.is_unknown:
                    yield self._at("unknown_sql", name, task, effect, Message("project.unparsed_sql", task=task))

    def _reruns(self, name: str, workflow: Workflow) -> Iterator[Diagnostic]:
        effects = self._files[name].trace
        for task, index, table in duplicating_writes(workflow, effects):
            remedy = _advice(workflow.tasks[task], table, "append")
            message = Message("project.duplicating_insert", name=task, table=table, remedy=remedy)
            yield self._at("duplicating_insert", name, task, effects[task][index], message)
        whole = whole_tables(workflow, effects)
        passed = self._passed_files(name) if any(each.table.connection == FILES for each in whole) else set()
        for table, task, index, is_passed_on in whole:
            if not ((is_passed_on or table in passed) and self._readers.get(table, {name}) == {name}):
                remedy = _advice(workflow.tasks[task], table, "overwrite")
                message = Message("project.overwrite_in_backfill", name=task, table=table, remedy=remedy)
                yield self._at("overwrite_in_backfill", name, task, effects[task][index], message)

    def _passed_files(self, name: str) -> set[TableRef]:
        """Returns the tables and files that a workflow passes on. Reads by scripts and `read_csv` are guessed."""
        file = self._files[name]
        guessed = with_guesses(file.definition, file.library.contents.blobs, file.trace)
        return {each.table for each in whole_tables(file.definition.workflow, guessed) if each.is_passed_on}

    def _at(self, kind: Kind, name: str, task: str, effect: TableEffect, message: str) -> Diagnostic:
        file = self._files[name]
        keys = ("tasks", task, *effect.keys)
        script = file.node.find(keys)[0].child("file").value if len(effect.keys) == 1 else None
        path = posixpath.normpath(script) if isinstance(script, str) else ""
        return self._warning(kind, name, Diagnostic(keys, message, effect.offset, file=path))

    def _warning(self, kind: Kind, name: str, finding: Diagnostic) -> Diagnostic:
        return self._locator.locate(replace(finding, severity="warning", workflow=name, kind=kind), self._files[name])


def _as_written(dependency: Dependency) -> str:
    keys = dependency.model_dump(exclude_defaults=True)
    if list(keys) == ["workflow"] and dependency.workflow.lower() not in (AUTO, "null"):
        return dependency.workflow
    return "{" + ", ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()) + "}"


def _advice(task: Task, table: TableRef, how: Literal["append", "overwrite"]) -> str:
    if table.connection == FILES:
        return Message("project.deduplicate_file" if how == "append" else "project.by_date_file")
    return task_type(task.type).rerun_advice(how)


class _TaskOrder:
    """Works out which tasks, across all workflows of a space, have finished before a given task starts."""

    def __init__(self, files: Mapping[str, WorkflowFile], producers: TableProducers) -> None:
        self._files = files
        self._producers = producers
        self._specs = {name: file.definition.workflow for name, file in files.items()}
        self.updaters: dict[str, list[Step]] = {}
        for name, spec in self._specs.items():
            for task, each in spec.tasks.items():
                for dataset in each.updates:
                    self.updaters.setdefault(dataset, []).append((name, task))
        self._by_events: dict[str, set[Step]] = {}

    def callees(self, step: Step) -> list[str]:
        name, task = step
        called = self._specs[name].tasks[task].calls
        return self._producers.named(self._files[name].subject, [called]) if called else []

    def follows(self, step: Step, others: Iterable[Step]) -> bool:
        """Whether `step` always starts after all of `others`."""
        left = set(others)
        for each in self._closure(self._awaited(step, surely=True), surely=True):
            left.discard(each)
            if not left:
                break
        return not left

    def may_follow(self, name: str, other: str) -> bool:
        """Whether any part of a workflow waits for, or is started by, any part of another."""
        # A sub-workflow that both workflows call does not put them in order.
        members = {
            each for each in self._producers.with_sub_workflows(other) if not self._producers.is_only_called(each)
        }
        first = (each for step in self._steps(name) for each in self._awaited(step, surely=False))
        return any(workflow in members for workflow, _ in self._closure(first, surely=False))

    def _steps(self, name: str) -> list[Step]:
        return [(name, task) for task in self._specs[name].tasks]

    def _closure(self, steps: Iterable[Step], *, surely: bool) -> Iterator[Step]:
        """Yields the steps, the steps of their sub-workflows, and everything upstream of those."""
        seen = set(steps)
        pending = list(seen)
        while pending:
            yield (step := pending.pop())
            called = (each for callee in self.callees(step) for each in self._steps(callee))
            found = {*self._awaited(step, surely=surely), *called} - seen
            pending += found
            seen |= found

    def _awaited(self, step: Step, *, surely: bool) -> Iterator[Step]:
        name, task = step
        spec, subject = self._specs[name], self._files[name].subject
        yield from ((name, earlier) for earlier in spec.tasks[task].after)
        for need in (*spec.depends_on, *spec.tasks[task].depends_on):
            for upstream in self._producers.named(subject, [need.workflow]):
                other = self._specs[upstream]
                if need.task is None:
                    yield from self._steps(upstream)
                elif (current := other.current_names.get(need.task, need.task)) in other.tasks:
                    yield upstream, current
        events = [self.updaters[dataset] for dataset in subject.started_by if dataset in self.updaters]
        if surely and len(events) > 1 and spec.on_datasets and spec.on_datasets.when == "any":
            yield from self._before_each(name, events)
        else:
            yield from (each for updaters in events for each in updaters)

    def _before_each(self, name: str, events: list[list[Step]]) -> set[Step]:
        """Returns the steps that precede every event, because any one event may start the workflow."""
        if name not in self._by_events:
            self._by_events[name] = set()  # Ends the recursion in an event cycle, which another check reports.
            self._by_events[name] = set.intersection(*(set(self._closure(each, surely=True)) for each in events))
        return self._by_events[name]
