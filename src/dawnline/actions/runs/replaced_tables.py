"""Finds, from lineage, the tables that each run of a workflow replaces."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from dawnline.actions.common.lineage_cache import VersionLineage
from dawnline.actions.common.read_context import ReadContext
from dawnline.core.state.dependencies import latest_needed
from dawnline.core.state.instances import Instance, InstanceKey
from dawnline.core.state.states import Cause, TaskState
from dawnline.core.state.task_subsets import between
from dawnline.core.state.workflows import Version
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.space import Space
from dawnline.project.load.replaced_tables import RefilledTable
from dawnline.project.load.script_lineage import as_script_names_it
from dawnline.sql.lineage.effects import TableRef
from dawnline.store.queries import reads
from dawnline.store.scheduler import late_writes

ReadLineage = Callable[[Collection[Version], Mapping[str, Space]], dict[int, VersionLineage]]
"""May return the lineage of only some of the versions."""


class RestoringTasks(NamedTuple):
    tasks: set[str]
    """The tasks that fill a workflow's one-date tables, and the tasks between them."""
    tables: set[TableRef]
    is_repeatable: bool
    """Whether running those tasks again is known to do no harm."""


class ReplacedTables:
    def __init__(self, context: ReadContext, read_lineage: ReadLineage) -> None:
        self._context, self._read_lineage = context, read_lineage
        self._traced: dict[int, VersionLineage] = {}
        self._refilled: dict[Version, list[RefilledTable]] = {}
        self._writers: dict[Version, list[Version]] = {}
        self._downstream = cache(lambda workflow_id: context.snapshot.downstream([workflow_id]))

    @cached_property
    def _spaces(self) -> Mapping[str, Space]:
        return reads.spaces(self._context.connection)

    def trace(self, versions: Collection[Version]) -> None:
        """Reads the lineage of many versions at once, which is faster than reading it for each."""
        while unread := [each for each in versions if each.workflow_id not in self._traced]:
            self._traced |= self._read_lineage(unread, self._spaces)

    def _of(self, version: Version) -> VersionLineage:
        self.trace([version])
        return self._traced[version.workflow_id]

    def refilled(self, version: Version) -> list[RefilledTable]:
        """A task that calls a sub-workflow writes the one-date tables of that workflow."""
        if version in self._refilled:
            return self._refilled[version]
        called = [
            each._replace(writers=frozenset([name]), users=frozenset(), appenders=frozenset())
            for name, callee in self._calls(version)
            if not version.nodes[name].spec.latest_only
            for each in self.one_date(callee)
        ]
        # The lineage may be that of another version than the instance has.
        found = [each for each in (*self._of(version).refilled, *called) if each.writers <= version.nodes.keys()]
        return self._refilled.setdefault(version, found)

    def one_date(self, version: Version) -> list[RefilledTable]:
        return [each for each in self.refilled(version) if each.holds_one_date]

    def readers(self, reader: Version, writer: Version, tables: Collection[TableRef]) -> set[str]:
        """The tasks of one workflow that read some tables of another."""
        read = self._of(reader).reads if reader.name.space == writer.name.space else ()
        calls = {name for name, callee in self._calls(reader) if self.readers(callee, writer, tables)}
        names = {*tables, *map(as_script_names_it, tables)}
        return calls | {task for task, table in read if table in names}

    def writers_for(self, reader: Version) -> list[Version]:
        """Returns the direct and indirect upstream workflows that fill a one-date table which `reader` reads."""
        if reader not in self._writers:
            found, layer, seen = list[Version](), [reader], {reader.workflow_id}
            unexplained = self._sources(reader)
            # Most tables are filled by a direct upstream, and then the rest of the graph need not be parsed.
            while unexplained and (ids := {id_ for each in layer for id_ in each.dated_upstream_ids} - seen):
                seen |= ids
                layer = list(filter(None, map(self._context.catalog.online, sorted(ids))))
                self.trace(layer)
                found += (each for each in layer if self.tables_read(reader, each, set(reader.nodes)))
                unexplained -= {table for each in layer for table in self._targets(each)}
            self._writers[reader] = found
        return self._writers[reader]

    def expected(self, reader: Version, slot: Slot, writer: Version) -> InstanceKey | None:
        """Returns the instance whose rows a reader expects in a one-date table: the latest instance that it needs.

        Returns None if the writer's next slot comes before the reader's slot, because any rows will then do.
        """
        between = self._downstream(writer.workflow_id)
        needed = latest_needed(reader, slot, self._context.catalog, between).get(writer.workflow_id)
        if needed is None:
            return None
        following = next(writer.timetable.following(needed.key), None)
        is_expected = needed.key == slot.key or following is None or following.at > slot.at
        return InstanceKey(writer.workflow_id, needed.key) if is_expected else None

    def _sources(self, version: Version) -> set[TableRef]:
        """Returns the tables that a workflow and its sub-workflows read but do not fill."""
        own = {table for _, table in self._of(version).reads}
        return own.union(*(self._sources(callee) for _, callee in self._calls(version))) - self._targets(version)

    def _targets(self, version: Version) -> set[TableRef]:
        tables = {step.target for step in self._of(version).steps if step.target}
        tables |= {each.table for each in self.refilled(version)}
        return tables | set(map(as_script_names_it, tables))

    def tables_read(self, reader: Version, writer: Version, names: set[str]) -> list[RefilledTable]:
        """The one-date tables of one workflow that some tasks of another read."""
        return [each for each in self.one_date(writer) if self.readers(reader, writer, [each.table]) & names]

    def duplicating(self, version: Version) -> set[str]:
        """The tasks that would add their rows again at a rerun."""
        calls = {name for name, callee in self._calls(version) if self.duplicating(callee)}
        return calls | self._of(version).duplicating

    def is_repeatable(self, version: Version, names: Collection[str]) -> bool:
        """Whether running some tasks again is known to do no harm. That is not known of a script."""
        known = {step.task for step in self._of(version).steps} - set(self._of(version).unknown)
        known = known.union(*(each.writers for each in self.refilled(version))) - self.duplicating(version)
        nodes = (version.nodes[name] for name in names if name not in known)
        return all(node.only_reads or node.spec.disabled for node in nodes)

    def with_their_input(self, version: Version, names: set[str]) -> set[str]:
        """Adds the writers of the one-date tables that the tasks use, and the tasks in between."""
        tables = self.one_date(version)
        while added := {name for each in tables if each.users & names for name in each.writers} - names:
            names = names | added
        return names | between(version, names)

    def is_replaced(self, instance: Instance, writers: Collection[str], until: int | None = None) -> bool:
        """Whether another date has run some tasks since this instance did, up to the attempt with the id `until`."""
        tasks = (instance.tasks[name] for name in writers if name in instance.tasks)
        done = [task for task in tasks if task.state is TaskState.SUCCESS]
        if any(task.cause is Cause.MARKED for task in done):
            return False  # An operator has marked the task a success.
        return late_writes.has_run_since(self._context.connection, instance, [task.node.key for task in done], until)

    def restoring(self, version: Version) -> RestoringTasks:
        """Tables that only stage rows within their workflow need no restoring."""
        found = self.one_date(version)
        kept = [each for each in found if not each.is_passed_on or self._is_read_elsewhere(version, each.table)]
        tasks = self.with_their_input(version, {name for each in kept for name in each.writers})
        return RestoringTasks(tasks, {each.table for each in kept}, self.is_repeatable(version, tasks))

    def _is_read_elsewhere(self, version: Version, table: TableRef) -> bool:
        self.trace(readers := self._direct_readers.get(version.workflow_id, []))
        return any(self.readers(each, version, [table]) for each in readers)

    @cached_property
    def _direct_readers(self) -> dict[int, list[Version]]:
        readers: dict[int, list[Version]] = {}
        for version in self._context.catalog.online_versions():
            for upstream in version.upstream_ids:
                readers.setdefault(upstream, []).append(version)
        return readers

    def replaces_table(self, version: Version, task_key: str) -> bool:
        return version.task_names.get(task_key) in self.restoring(version).tasks

    def _calls(self, version: Version) -> Iterator[tuple[str, Version]]:
        for name, node in version.nodes.items():
            if node.is_call and (callee := self._context.catalog.online(version.callee(node))):
                yield name, callee
