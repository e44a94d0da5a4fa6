"""Checks between workflows: targets of dependencies and calls, owners of datasets, and cycles."""

from collections.abc import Container, Iterator, Mapping, Sequence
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
from dawnline.model.fields import Keys
from dawnline.project.check_subjects import Address, WorkflowSummary, cycle_path
from dawnline.project.parse_cache import Call, Need
from dawnline.project.problems import NameSuggestions

_Peers = Mapping[Address, WorkflowSummary]
_Edges = dict[Address, dict[Address, Need | Call]]
_Node = tuple[str, str, str]
"""A space, a kind and a name."""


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
            findings: list[Diagnostic] = []
            for need in subject.needs:
                target, is_due = self._target(address, need[1])
                edges[address].setdefault(target, need)
                if is_due:
                    findings += self._dependency(subject, need, target)
            for call in subject.calls:
                target, is_due = self._target(address, call[1])
                edges[address].setdefault(target, call)
                callees.setdefault(address, []).append(target)
                if is_due and target in self._all:
                    findings += _check_call(subject, call, self._all[target], self._hints)
                elif is_due and (self._knows_other_spaces or target[0] == self._space):
                    findings.append(Diagnostic(tuple(call[0]), self._no_workflow(subject, call[1], "run")))
            for each in findings:
                yield replace(each, workflow=_seen_from(self._space, address))
        yield from self._cycles(edges)
        yield from _check_owners(self._all, self._changed)
        yield from _check_loops(self._all, self._changed, callees, self._space)

    def _target(self, address: Address, reference: str) -> tuple[Address, bool]:
        """Returns the workflow that a reference means, and whether the reference has to be checked."""
        written = find_target(reference, address[0])
        target = written if written in self._changed else self._renamed_to.get(written, written)
        # A former name may now mean another workflow, so only a reference by the current name is skipped.
        is_unchanged = address in self._unchanged and written in self._unchanged
        return target, not is_unchanged and (address in self._changed or target in self._changed)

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
                    yield Diagnostic(("renamed_from", index), message, workflow=_seen_from(self._space, address))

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
        return [_seen_from(self._space, address) for address in self._all]

    def _cycles(self, edges: _Edges) -> Iterator[Diagnostic]:
        for found in find_cycles(edges):
            # Report the cycle at a changed workflow, because the user can fix it there.
            first = next((index for index, address in enumerate(found) if address in self._changed), 0)
            cycle = found[first:] + found[:first]
            path = cycle_path([_seen_from(self._space, address) for address in cycle])
            keys = [tuple(edges[one][other][0]) for one, other in zip(cycle, [*cycle[1:], cycle[0]], strict=True)]
            # The keys of a dependency end in a list index, and the keys of a call end in a name.
            calls = sum(isinstance(each[-1], str) for each in keys)
            if calls:
                message = Message("project.recursive_call" if calls == len(cycle) else "project.call_cycle", path=path)
            else:
                message = Message("project.dependency_cycle" if cycle[1:] else "project.depends_on_itself", path=path)
            yield Diagnostic(keys[0], message, workflow=_seen_from(self._space, cycle[0]))


def _check_call(
    caller: WorkflowSummary, call: Call, callee: WorkflowSummary, hints: NameSuggestions
) -> Iterator[Diagnostic]:
    """Checks a sub-workflow task's parameters and outputs against the workflow that it calls."""
    if callee.invalid_keys.lost:  # A missing name may only be the result of a problem in the callee.
        return
    (*at, key), reference, passed, passable, taken = call
    declared, required, outputs = callee.signature
    for name in passed:
        if name not in declared:
            remedy = hints.nearest(name, declared) or Message("project.declare_in_callee")
            message = Message("project.no_callee_param", reference=reference, name=name, remedy=remedy)
            yield Diagnostic((*at, "params", name), message)
    for name in required:
        if name not in passed and name not in passable and not caller.invalid_keys.lost:
            message = Message("project.callee_param_missing", name=name, reference=reference)
            yield Diagnostic((*at, key), message)
    for name in taken:
        if name not in outputs:
            remedy = hints.nearest(name, outputs) or Message("project.add_callee_output")
            message = Message("project.no_callee_output", reference=reference, name=name, remedy=remedy)
            yield Diagnostic((*at, "outputs", name), message)


def _check_owners(peers: _Peers, changed: Container[Address]) -> Iterator[Diagnostic]:
    """An online workflow counts as the owner. If both workflows are changed, each gets a problem."""
    claimants: dict[_Node, dict[Address, Keys]] = {}
    for address, peer in peers.items():
        for keys, kind, name in peer.claims:
            claimants.setdefault((peer.space, kind, name), {}).setdefault(address, tuple(keys))
    for (_, kind, name), places in claimants.items():
        if len(places) == 1:
            continue
        online = next((address for address in places if address not in changed), None)
        for address, place in places.items():
            if address in changed:
                owner = online or next(other for other in places if other != address)
                message = Message(f"project.owned_{kind}", name=name, owner=owner[1])
                if online:
                    message += Message("project.prune_owner", owner=owner[1])
                yield Diagnostic(place, message, workflow=peers[address].name)


def _check_loops(
    peers: _Peers, changed: Container[Address], callees: Mapping[Address, list[Address]], space: str
) -> Iterator[Diagnostic]:
    starts: dict[_Node, list[_Node]] = {}
    for address, peer in peers.items():
        for name in peer.started_by:
            starts.setdefault((peer.space, "dataset", name), []).append((address[0], "workflow", address[1]))
    if not starts:
        return
    for address, peer in peers.items():
        updated = [(peer.space, kind, name) for _, kind, name in peer.claims if kind == "dataset"]
        called = [(callee[0], "workflow", callee[1]) for callee in callees.get(address, ())]
        starts[address[0], "workflow", address[1]] = [*updated, *called]
    for found in find_cycles(starts):
        # Report the cycle at a workflow that a dataset starts, preferably a changed one. A cycle of calls has none.
        started = [index for index in range(len(found)) if found[index - 1][1] == "dataset"]
        if not started:
            continue
        first = next((index for index in started if found[index][::2] in changed), started[0])
        loop = found[first:] + found[:first]
        names = [
            Message("project.dataset_in_cycle", name=name) if kind == "dataset" else _seen_from(space, (where, name))
            for where, kind, name in loop
        ]
        message = Message("project.dataset_cycle", path=cycle_path(names))
        yield Diagnostic(("on_datasets",), message, workflow=_seen_from(space, loop[0][::2]))


def _seen_from(space: str, address: Address) -> str:
    """Returns the name by which a workflow in `space` refers to the workflow at `address`."""
    return address[1] if address[0] == space else "/".join(address)
