"""Checks that every dependency and sub-workflow call has a matching target, and that they form no cycle."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.dependencies import check_offset
from dawnline.model.dates.offsets import parse_offset
from dawnline.model.definitions.task import find_target
from dawnline.model.definitions.task_graph import find_cycles
from dawnline.model.diagnostics import Diagnostic
from dawnline.project.cache.parse_cache import Call, Need
from dawnline.project.check_subjects import Address, WorkflowSummary, cycle_path, seen_from
from dawnline.project.checks.datasets import check_loops, check_owners
from dawnline.project.checks.sub_workflows import check_call
from dawnline.project.problems import NameSuggestions

_Edges = dict[Address, dict[Address, Need | Call]]


class DependencyChecks:
    def __init__(
        self,
        space: str,
        changed: Sequence[WorkflowSummary],
        others: Sequence[WorkflowSummary] | None,
        hints: NameSuggestions,
        unchanged: Container[Address] = (),
    ) -> None:
        """`others` are the other online workflows. If it is None, references to other spaces are not checked.

        The workflows in `unchanged` have passed these checks together before.
        """
        self._unchanged = unchanged
        self._space = space
        self._changed = {(subject.space, subject.name): subject for subject in changed}
        self._all = dict(self._changed)
        for subject in others or ():
            self._all.setdefault((subject.space, subject.name), subject)
        self._renamed_to = {
            (subject.space, old): address
            for address, subject in reversed(self._all.items())
            for old in subject.renamed_from
        }
        self._knows_other_spaces = others is not None
        self._hints = hints

    def findings(self) -> Iterator[Diagnostic]:
        yield from self._renames()
        edges: _Edges = {}
        callees: dict[Address, list[Address]] = {}
        for address, subject in self._all.items():
            edges[address] = {}
            for need in subject.needs:
                written = find_target(need[1], subject.space)
                target = self._current(written)
                edges[address].setdefault(target, need)
                if self._needs_check(address, written, target):
                    yield from self._about(subject, self._dependency(subject, need, target))
            for call in subject.calls:
                written = find_target(call[1], subject.space)
                target = self._current(written)
                edges[address].setdefault(target, call)
                callees.setdefault(address, []).append(target)
                if self._needs_check(address, written, target):
                    yield from self._about(subject, self._call(subject, call, target))
        yield from self._cycles(edges)
        yield from check_owners(self._all, self._changed)
        yield from check_loops(self._all, self._changed, callees, self._space)

    def _about(self, subject: WorkflowSummary, findings: Iterator[Diagnostic]) -> Iterator[Diagnostic]:
        return (replace(each, workflow=seen_from(self._space, subject)) for each in findings)

    def _needs_check(self, address: Address, written: Address, target: Address) -> bool:
        # A former name may now mean another workflow, so only a reference by the current name is skipped.
        is_unchanged = address in self._unchanged and written in self._unchanged
        return not is_unchanged and (address in self._changed or target in self._changed)

    def _current(self, address: Address) -> Address:
        return address if address in self._changed else self._renamed_to.get(address, address)

    def _renames(self) -> Iterator[Diagnostic]:
        for address, subject in self._all.items():
            for index, old in enumerate(subject.renamed_from):
                former = (subject.space, old)
                renamed = self._renamed_to[former]
                if former == address:
                    message = Message("project.workflow_renamed_from_itself", old=old)
                elif former in self._all:
                    message = Message("project.former_workflow_exists", name=subject.name, old=old)
                elif renamed != address:
                    message = Message(
                        "project.workflows_share_former_name", other=renamed[1], name=subject.name, old=old
                    )
                else:
                    continue
                if not self._changed.keys().isdisjoint((address, former, renamed)):
                    yield Diagnostic(("renamed_from", index), message, workflow=seen_from(self._space, subject))

    def _dependency(self, subject: WorkflowSummary, need: Need, target: Address) -> Iterator[Diagnostic]:
        keys, reference, task, written_offset = need
        upstream = self._all.get(target)
        if upstream is None and (self._knows_other_spaces or target[0] == self._space):
            yield Diagnostic((*keys, "workflow"), self._no_workflow(subject, reference, "depend_on"))
        if upstream and task and not upstream.has_task_name(task) and not upstream.invalid_keys.covers("tasks", task):
            remedy = self._hints.nearest(task, upstream.tasks) or Message("project.add_upstream_task")
            message = Message("project.no_upstream_task", reference=reference, task=task, remedy=remedy)
            yield Diagnostic((*keys, "task"), message)
        try:
            offset = None if written_offset is None else parse_offset(written_offset)
            if upstream and upstream.timetable and subject.timetable:
                check_offset(subject.timetable, upstream.timetable, offset)
        except InputError as error:
            yield Diagnostic((*keys, "offset"), str(error))

    def _call(self, subject: WorkflowSummary, call: Call, target: Address) -> Iterator[Diagnostic]:
        if callee := self._all.get(target):
            yield from check_call(subject, call, callee, self._hints)
        elif self._knows_other_spaces or target[0] == self._space:
            yield Diagnostic(tuple(call[0]), self._no_workflow(subject, call[1], "run"))

    def _no_workflow(self, reader: WorkflowSummary, reference: str, purpose: Literal["depend_on", "run"]) -> str:
        if reference in reader.tasks and purpose != "run":
            return Message("project.task_not_workflow", reference=reference)
        if reference == "auto":
            return Message("project.auto_on_task")
        place = "online" if self._knows_other_spaces else "in_project"
        remedy = self._hints.nearest(reference, self._references) or Message("project.add_workflow")
        return Message(f"project.no_target_{place}_to_{purpose}", name=reference) + remedy

    @cached_property
    def _references(self) -> list[str]:
        return [seen_from(self._space, subject) for subject in self._all.values()]

    def _cycles(self, edges: _Edges) -> Iterator[Diagnostic]:
        for found in find_cycles(edges):
            # Report it at a changed workflow, because the user can fix it there.
            first = next((index for index, address in enumerate(found) if address in self._changed), 0)
            cycle = found[first:] + found[:first]
            path = cycle_path([seen_from(self._space, self._all[address]) for address in cycle])
            keys = [tuple(edges[one][other][0]) for one, other in zip(cycle, [*cycle[1:], cycle[0]], strict=True)]
            # The keys of a dependency end in a list index, and those of a call in a name.
            calls = sum(isinstance(each[-1], str) for each in keys)
            workflow = seen_from(self._space, self._all[cycle[0]])
            yield Diagnostic(keys[0], _cycle_message(path, len(cycle), calls), workflow=workflow)


def _cycle_message(path: str, length: int, calls: int) -> str:
    if calls == length:
        return Message("project.recursive_call", path=path)
    if calls:
        return Message("project.call_cycle", path=path)
    return Message("project.dependency_cycle" if length > 1 else "project.depends_on_itself", path=path)
