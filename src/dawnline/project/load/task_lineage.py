"""Collects a workflow's lineage from its task types, and finds the workflows that fill the tables that it reads."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import Param, find_target
from dawnline.model.definitions.workflow import Definition, Workflow
from dawnline.project.check_subjects import WorkflowSummary
from dawnline.project.parse_cache import Auto, Tables
from dawnline.sql.lineage.effects import TableEffect, TableRef
from dawnline.tasks.base import LineageScope
from dawnline.tasks.registry import has_lineage, task_type

Trace = dict[str, list[TableEffect]]
"""The effects of each task. Tasks without effects are left out."""

_OUTPUT = Param(type="date")


def trace(space: Space, definition: Definition, blobs: Mapping[str, bytes], given: Mapping[str, Param] = {}) -> Trace:
    """`given` holds the parameters that a calling workflow passes."""
    workflow = definition.workflow
    scripts = {path: blobs[digest] for path, digest in definition.files.items()}
    effects = {
        name: task_type(task.type).lineage(task, LineageScope(space, _with_outputs(workflow, name, given), scripts))
        for name, task in workflow.tasks.items()
        if has_lineage(task)
    }
    return {name: found for name, each in effects.items() if (found := list(each))}


def _with_outputs(workflow: Workflow, task: str, given: Mapping[str, Param]) -> dict[str, Param]:
    """Treats outputs like dates, because an earlier task's output may differ from one business date to the next."""
    return dict.fromkeys(workflow.output_sources(task), _OUTPUT) | with_given(workflow.params_for(task), given)


def with_given(params: Mapping[str, Param], given: Mapping[str, Param]) -> dict[str, Param]:
    return {
        name: param.model_copy(update={"value": given[name].value}) if name in given else param
        for name, param in params.items()
    }


def table_of(space: Space, connection: str, written: str, params: Mapping[str, Param]) -> TableRef:
    return LineageScope(space, params).table(connection, written)


def tables_of(workflow: Workflow, trace: Trace) -> Tables:
    effects = [effect for name, each in trace.items() if not workflow.tasks[name].disabled for effect in each]
    reads = dict.fromkeys(table for effect in effects for table in effect.reads)
    fills = dict.fromkeys(write.table for effect in effects for write in effect.writes if write.fills)
    by_date = {table for effect in effects for table in _written_by_date(effect)}
    return list(reads), list(fills), [table for table in fills if table in by_date]


def _written_by_date(effect: TableEffect) -> Iterator[TableRef]:
    """Yields the tables in which each date has its own part: a partition, some rows, a file or the whole table."""
    has_dated_source = any("$" in table.name for table in effect.reads)
    for table, how in effect.writes if effect.is_dated else ():
        if how in ("replace", "delete") or "$" in table.name or (has_dated_source and how != "overwrite"):
            yield table


class TableProducers:
    """Finds the writers of a space's tables. A caller owns its sub-workflows' tables: nothing can depend on a call."""

    def __init__(self, peers: Mapping[str, WorkflowSummary], tables: Mapping[str, Tables]) -> None:
        self._peers = peers
        self._tables = tables
        self._new_names = {old: name for name, peer in peers.items() for old in peer.renamed_from}
        self.callees = {name: self.named(peer, (call[1] for call in peer.calls)) for name, peer in peers.items()}
        self._called = {callee for callees in self.callees.values() for callee in callees}

    def named(self, peer: WorkflowSummary, references: Iterable[str]) -> list[str]:
        """Returns the current names of the workflows in this space that the references mean."""
        targets = (find_target(reference, peer.space) for reference in references)
        names = (
            name if name in self._peers else self._new_names.get(name) for space, name in targets if space == peer.space
        )
        return [name for name in names if name]

    def is_only_called(self, name: str) -> bool:
        return name in self._called and not self._peers[name].is_scheduled

    def supplies(self, reader: str) -> Iterator[tuple[str, TableRef]]:
        """Yields each table that the reader reads but does not fill, with each workflow that fills it."""
        with_sub_workflows = list(self.with_sub_workflows(reader))
        own = {TableRef(*table) for member in with_sub_workflows for table in self._tables[member][1]}
        for table in (TableRef(*each) for member in with_sub_workflows for each in self._tables[member][0]):
            for writer in () if table in own else self._writers.get(table, ()):
                if writer not in self._callers.get(reader, ()):
                    yield writer, table

    def auto(self, reader: str, added: Iterable[str]) -> Auto:
        """Returns the dependencies that `auto` adds. `added` has those that it added to the reader's summary before."""
        peer = self._peers[reader]
        written = self.named(peer, {need[1] for need in peer.needs}.difference(added))
        writers = {writer for writer, _ in self.supplies(reader)}.difference(written)
        return {name: self.is_seed(name, reader) for name in sorted(writers)}

    def is_seed(self, writer: str, reader: str) -> bool:
        """Whether a scheduled reader should wait for only one success of a writer that has no schedule.

        False if a table gets each date's rows only from that writer, because then a user starts it for every date.
        """
        if self._is_scheduled(writer) or not self._is_scheduled(reader):
            return False
        by_date = {TableRef(*table) for member in self.with_sub_workflows(writer) for table in self._tables[member][2]}
        needed = (table for name, table in self.supplies(reader) if name == writer and table in by_date)
        return all(any(map(self._is_scheduled, self._writers[table])) for table in needed)

    def _is_scheduled(self, name: str) -> bool:
        return any(self._peers[each].is_scheduled for each in (name, *self._callers.get(name, ())))

    def with_sub_workflows(self, name: str) -> Iterator[str]:
        """Yields the workflow and all its sub-workflows."""
        pending, seen = [name], {name}
        while pending:
            yield (member := pending.pop())
            pending += (callee for callee in self.callees[member] if callee not in seen)
            seen.update(self.callees[member])

    @cached_property
    def _callers(self) -> dict[str, set[str]]:
        callers: dict[str, set[str]] = {}
        for name in self._peers:
            for member in self.with_sub_workflows(name) if self.callees[name] else ():
                callers.setdefault(member, set()).add(name)
        return callers

    @cached_property
    def _writers(self) -> dict[TableRef, list[str]]:
        writers: dict[TableRef, list[str]] = {}
        for name in self._peers:
            if not self.is_only_called(name):
                for table in (each for member in self.with_sub_workflows(name) for each in self._tables[member][1]):
                    writers.setdefault(TableRef(*table), []).append(name)
        return writers
