"""Adds to a plan the tasks that have to fill a table again before a selected task can use it.

Another date may have replaced the table, or the selected task would append its rows a second time.
"""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Literal, NamedTuple

from dawnline.actions.runs.replaced_tables import ReplacedTables
from dawnline.core.planning.ordering import refusal
from dawnline.core.planning.selection import SelectedSlot, Selection
from dawnline.core.state.dependencies import latest_needed
from dawnline.core.state.descriptions import describe_instance
from dawnline.core.state.instances import Instance, InstanceKey
from dawnline.core.state.task_subsets import between, with_following, with_preceding, with_readers
from dawnline.core.state.workflows import Version
from dawnline.messages import Message
from dawnline.model.definitions.script_mentions import may_use_data
from dawnline.project.load.replaced_tables import RefilledTable

Adding = Literal["harmless", "repair", "all"]
"""`harmless` adds only tasks of the same instance that are known to be repeatable, and refuses if more is needed.
`repair` adds every task that does not duplicate rows, and leaves out the instances that need more."""


class _Refill(NamedTuple):
    source: SelectedSlot
    names: set[str]
    """The tasks to add to that instance."""
    reason: Callable[..., Message]
    """Takes the `subject` that needs the table."""


class TableRefills:
    def __init__(self, selection: Selection, tables: ReplacedTables, *, own_version: bool) -> None:
        self._selection, self._snapshot, self._tables = selection, selection.snapshot, tables
        self._own_version = own_version
        self._added: dict[InstanceKey, set[str]] = {}
        self._given_up: set[InstanceKey] = set()
        self._writers: dict[Version, list[Version]] = {}
        self._none_later: dict[int, set[int]] = {}
        """By period, the workflows that have no later instance, and no upstream workflow that has."""

    def add(self, adding: Adding, excluded: Collection[tuple[Version, str | None]] = ()) -> list[SelectedSlot]:
        """Returns the picks that have grown. `excluded` has tasks, by key, that the user does not want to run."""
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
        """Lineage is read only if some upstream workflow has gone on to a later date than the plan has."""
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
