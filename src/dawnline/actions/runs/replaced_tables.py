"""Finds the tables that each run of a workflow replaces, and the tasks that must fill such a table again.

A refill is needed if another date has replaced the table, or if a selected task would append its rows a second time.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, cached_property, partial
from typing import Literal, NamedTuple

from dawnline.actions.common.lineage_cache import VersionLineage
from dawnline.actions.common.read_context import ReadContext
from dawnline.core.planning.ordering import refusal
from dawnline.core.planning.selection import SelectedSlot, Selection
from dawnline.core.state.dependencies import latest_needed
from dawnline.core.state.descriptions import describe_instance
from dawnline.core.state.instances import Instance, InstanceKey
from dawnline.core.state.states import Cause, TaskState
from dawnline.core.state.task_subsets import between, with_following, with_preceding, with_readers
from dawnline.core.state.workflows import Version
from dawnline.messages import Message
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.script_mentions import may_use_data
from dawnline.model.definitions.space import Space
from dawnline.project.load.replaced_tables import RefilledTable
from dawnline.project.load.script_lineage import as_script_names_it
from dawnline.sql.lineage.effects import TableRef
from dawnline.store.queries import reads
from dawnline.store.scheduler import late_writes

ReadLineage = Callable[[Collection[Version], Mapping[str, Space]], dict[int, VersionLineage]]
"""Reads the lineage of versions. It may return only some of them."""
Adding = Literal["harmless", "repair", "all"]
"""`harmless` adds only tasks of the same instance that are known to be repeatable, and refuses if more is needed.
`repair` adds every task that does not duplicate rows, and leaves out the instances that need more."""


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
        # The lineage may belong to a different version than the instance's version.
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

        Returns None if the writer's next slot comes before the reader's slot, because the reader then accepts any rows.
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
        """Returns the tasks that would add duplicate rows in a rerun."""
        calls = {name for name, callee in self._calls(version) if self.duplicating(callee)}
        return calls | self._of(version).duplicating

    def is_repeatable(self, version: Version, names: Collection[str]) -> bool:
        """Whether running these tasks again is known to be safe. A script is never known to be safe."""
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
        """Whether another date has run the `writers` after this instance did, up to the attempt with the id `until`."""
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


class _Refill(NamedTuple):
    source: SelectedSlot
    names: set[str]
    """The tasks to add to that instance."""
    reason: Callable[..., Message]
    """Builds the message. It takes the `subject` that needs the table."""


class TableRefills:
    def __init__(self, selection: Selection, tables: ReplacedTables, *, own_version: bool) -> None:
        self._selection, self._snapshot, self._tables = selection, selection.snapshot, tables
        self._own_version = own_version
        self._added: dict[InstanceKey, set[str]] = {}
        self._given_up: set[InstanceKey] = set()
        self._writers: dict[Version, list[Version]] = {}
        self._none_later: dict[int, set[int]] = {}
        """By period, the workflows that have no later instance, and whose upstream workflows have none either."""

    def add(self, adding: Adding, excluded: Collection[tuple[Version, str | None]] = ()) -> list[SelectedSlot]:
        """Returns the selected slots that got more tasks. `excluded` has the keys of tasks that must not run."""
        selection, grown, refused = self._selection, dict[InstanceKey, None](), []
        self._writers.clear()
        self._tables.trace({pick.version for pick in selection if pick.tasks})
        pending = [pick.key for pick in selection if not pick.scope and (pick.tasks or self._writers_for(pick.version))]
        while pending:
            if (pick := selection.get(pending.pop())) is None or (refill := next(self._needed(pick), None)) is None:
                continue
            source, names, reason = refill
            if adding == "repair":
                names = with_readers(source.version, names) - self._selected(source)
                if source.key in self._given_up or names & self._tables.duplicating(source.version):
                    self._given_up.add(pick.key)
                    why = reason(subject=Message("plans.this_instance"))
                    selection.leave_out(pick, Message("plans.refill_would_duplicate", reason=why))
                    continue
            is_wanted = not any((source.version, source.version.task_key(name)) in excluded for name in names)
            if adding == "harmless" and not (
                source.key == pick.key and is_wanted and self._tables.is_repeatable(pick.version, names)
            ):
                refused.append(reason(subject=describe_instance(pick.version, pick.slot)))
                continue
            selection.add(source.with_names(names))
            self._added.setdefault(source.key, set()).update(map(source.version.task_key, names))
            grown[source.key] = None
            pending += (pick.key, source.key)
        if refused:
            raise refusal(sorted(refused), len(refused))
        return list(filter(None, map(selection.get, grown)))

    def terms(self) -> dict[str, list[str]]:
        return {f"{key.workflow} {key.period}": sorted(tasks) for key, tasks in self._added.items()}

    def _selected(self, source: SelectedSlot) -> set[str]:
        pick = self._selection.get(source.key)
        return set() if pick is None else set(pick.version.nodes if pick.names is None else pick.names)

    def _writers_for(self, reader: Version) -> list[Version]:
        """Reads lineage only if some upstream workflow has already run a later date than the plan's dates."""
        if reader not in self._writers:
            self._writers[reader] = self._tables.writers_for(reader) if self._may_be_late(reader) else []
        return self._writers[reader]

    def _may_be_late(self, reader: Version) -> bool:
        if len(reader.dated_upstream_ids) == 1 or not any(map(may_use_data, reader.spec.tasks.values())):
            return False
        first = min(self._selection.of(reader.workflow_id), key=lambda pick: pick.slot.key)
        needed = latest_needed(reader, first.slot, self._snapshot.catalog, reader.dated_upstream_ids)
        period = min((slot.key for slot in needed.values()), default=first.slot.key)
        seen = self._none_later.setdefault(period, set())
        layer = reader.dated_upstream_ids - {reader.workflow_id}
        visited: set[int] = set()
        while layer := layer - seen - visited:
            if any(self._snapshot.history.next_period(id_, period) is not None for id_ in layer):
                return True
            visited |= layer
            versions = filter(None, map(self._snapshot.catalog.online, layer))
            layer = frozenset(id_ for each in versions for id_ in each.dated_upstream_ids)
        seen |= visited
        return False

    def _needed(self, pick: SelectedSlot) -> Iterator[_Refill]:
        tables = self._tables.refilled(pick.version) if pick.tasks else []
        if tables and (instance := self._snapshot.record_of(pick)):
            yield from filter(None, (self._within(pick, instance, each) for each in tables))
        for writer in self._writers_for(pick.version):
            yield from self._upstream(pick, writer)

    def _within(self, pick: SelectedSlot, instance: Instance, table: RefilledTable) -> _Refill | None:
        version, selected = pick.version, self._selected(pick)
        users = table.users & selected
        done = {name for name in table.writers if (task := instance.task(version.task_key(name))) and task.succeeded}
        earlier = (done & with_preceding(version, users)) - selected
        if not earlier:
            return None
        # Another date in the plan may replace the table before this date runs.
        has_other_dates = self._selection.count(version.workflow_id) > 1
        if users & table.appenders & done:
            code = "plans.table_needs_clearing"
        elif table.holds_one_date and done & with_following(version, users):
            code = "plans.table_changed"
        elif table.holds_one_date and (has_other_dates or self._tables.is_replaced(instance, earlier)):
            code = "plans.table_replaced"
        else:
            return None
        names = selected | self._tables.with_their_input(version, set(table.writers))
        return _Refill(pick, (names | between(version, names)) - selected, partial(Message, code, table=table.table))

    def _upstream(self, pick: SelectedSlot, writer: Version) -> Iterator[_Refill]:
        if (key := self._tables.expected(pick.version, pick.slot, writer)) is None:
            return
        source = self._selection.get(key)
        instance = None if source and source.tasks is None else self._snapshot.instance(key)
        if instance is None or not instance.covers(writer, writer.timetable.by_key(key.period) or instance.slot):
            return
        source = source or SelectedSlot(instance.version if self._own_version else writer, instance.slot)
        for each in self._tables.tables_read(pick.version, source.version, self._selected(pick)):
            if not each.writers <= self._selected(source) and self._tables.is_replaced(instance, each.writers):
                reason = partial(Message, "plans.table_replaced_upstream", table=each.table, writer=writer.name.name)
                yield _Refill(source, self._tables.with_their_input(source.version, set(each.writers)), reason)
