"""The checks between workflows: that what each depends on or calls exists, fits, and leads to no cycle."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from dawnline.errors import InputError
from dawnline.model.dates.offsets.selection import check_offset, parse_offset
from dawnline.model.definitions.task import find_target
from dawnline.model.definitions.task_graph import find_cycles
from dawnline.model.diagnostics import Diagnostic
from dawnline.project.cache.parse_cache import Call, Need
from dawnline.project.check_subjects import Address, WorkflowSummary, cycle_path, seen_from
from dawnline.project.checks.datasets import check_loops, check_owners
from dawnline.project.checks.sub_workflows import check_call
from dawnline.project.problems import NameSuggestions

_Ties = dict[Address, dict[Address, Need | Call]]


class DependencyChecks:
    def __init__(
        self,
        space: str,
        changed: Sequence[WorkflowSummary],
        others: Sequence[WorkflowSummary] | None,
        hints: NameSuggestions,
        settled: Container[Address] = (),
    ) -> None:
        """`others` are the rest of the online workflows. Without them, nothing is known of other spaces.

        Those that are `settled` have passed these checks together, and have not changed since.
        """
        self._settled = settled
        self._space = space
        self._changed = {(subject.space, subject.name): subject for subject in changed}
        self._all = dict(self._changed)
        for subject in others or ():
            self._all.setdefault((subject.space, subject.name), subject)
        self._heirs = {
            (subject.space, old): address
            for address, subject in reversed(self._all.items())
            for old in subject.renamed_from
        }
        self._knows_other_spaces = others is not None
        self._hints = hints

    def findings(self) -> Iterator[Diagnostic]:
        yield from self._renames()
        ties: _Ties = {}
        callees: dict[Address, list[Address]] = {}
        for address, subject in self._all.items():
            ties[address] = {}
            for need in subject.needs:
                written = find_target(need[1], subject.space)
                target = self._current(written)
                ties[address].setdefault(target, need)
                if self._is_open(address, written, target):
                    yield from self._about(subject, self._dependency(subject, need, target))
            for call in subject.calls:
                written = find_target(call[1], subject.space)
                target = self._current(written)
                ties[address].setdefault(target, call)
                callees.setdefault(address, []).append(target)
                if self._is_open(address, written, target):
                    yield from self._about(subject, self._call(subject, call, target))
        yield from self._cycles(ties)
        yield from check_owners(self._all, self._changed)
        yield from check_loops(self._all, self._changed, callees, self._space)

    def _about(self, subject: WorkflowSummary, findings: Iterator[Diagnostic]) -> Iterator[Diagnostic]:
        return (replace(each, workflow=seen_from(self._space, subject)) for each in findings)

    def _is_open(self, address: Address, written: Address, target: Address) -> bool:
        # An old name may have come to mean another workflow, so only the name that one has now is settled.
        is_settled = address in self._settled and written in self._settled
        return not is_settled and (address in self._changed or target in self._changed)

    def _current(self, address: Address) -> Address:
        return address if address in self._changed else self._heirs.get(address, address)

    def _renames(self) -> Iterator[Diagnostic]:
        for address, subject in self._all.items():
            for index, old in enumerate(subject.renamed_from):
                former = (subject.space, old)
                heir = self._heirs[former]
                if former == address:
                    message = f'workflow "{old}" cannot be renamed from "{old}"; give its earlier name'
                elif former in self._all:
                    message = (
                        f'"{subject.name}" is renamed from "{old}", which still exists; remove that one, '
                        'or remove "renamed_from" if that is a new workflow'
                    )
                elif heir != address:
                    message = f'workflows "{heir[1]}" and "{subject.name}" are both renamed from "{old}"; keep one'
                else:
                    continue
                if not self._changed.keys().isdisjoint((address, former, heir)):
                    yield Diagnostic(("renamed_from", index), message, workflow=seen_from(self._space, subject))

    def _dependency(self, subject: WorkflowSummary, need: Need, target: Address) -> Iterator[Diagnostic]:
        keys, reference, task, written_offset = need
        upstream = self._all.get(target)
        if upstream is None and (self._knows_other_spaces or target[0] == self._space):
            yield Diagnostic((*keys, "workflow"), self._no_workflow(subject, reference, "depend on"))
        if upstream and task and not upstream.answers_to(task) and not upstream.doubts.cover("tasks", task):
            remedy = self._hints.nearest(task, upstream.tasks) or "; add it there, or name another"
            message = f'workflow "{reference}" has no task "{task}" to depend on{remedy}'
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

    def _no_workflow(self, reader: WorkflowSummary, reference: str, purpose: str) -> str:
        if reference in reader.tasks and purpose != "run":
            return f'"{reference}" is a task of this workflow, not another workflow; use "after" to follow a task'
        if reference == "auto":
            return 'there is no workflow "auto"; to have dependencies found, put "depends_on: auto" on the workflow'
        place = "online or among these" if self._knows_other_spaces else "in this project"
        remedy = self._hints.nearest(reference, self._references) or "; add it, or write space/name for another space's"
        return f'there is no workflow "{reference}" {place} to {purpose}{remedy}'

    @cached_property
    def _references(self) -> list[str]:
        return [seen_from(self._space, subject) for subject in self._all.values()]

    def _cycles(self, ties: _Ties) -> Iterator[Diagnostic]:
        for found in find_cycles(ties):
            # Told from a workflow that is being changed, as that is where it can be mended.
            first = next((index for index, address in enumerate(found) if address in self._changed), 0)
            cycle = found[first:] + found[:first]
            path = cycle_path([seen_from(self._space, self._all[address]) for address in cycle])
            keys = [tuple(ties[one][other][0]) for one, other in zip(cycle, [*cycle[1:], cycle[0]], strict=True)]
            # The keys of a dependency end in its place in a list.
            calls = sum(isinstance(each[-1], str) for each in keys)
            workflow = seen_from(self._space, self._all[cycle[0]])
            yield Diagnostic(keys[0], _cycle_message(path, len(cycle), calls), workflow=workflow)


def _cycle_message(path: str, length: int, calls: int) -> str:
    if calls == length:
        return f'a workflow would run itself without end: {path}; remove one "workflow" task'
    if calls:
        return f'workflows run and wait for each other in a cycle: {path}; remove one "depends_on" or "workflow" task'
    remedy = 'remove one "depends_on"' if length > 1 else 'use "previous" to wait for its own last slot'
    return f"workflows wait for each other in a cycle: {path}; {remedy}"
