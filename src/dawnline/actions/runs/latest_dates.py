"""Adds the latest date to a plan that runs an old date of a task which replaces a whole table."""

from functools import cached_property
from typing import NamedTuple

from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.runs.replaced_tables import ReplacedTables
from dawnline.core.planning.selection import SelectedSlot, Selection
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.operations import Overwrite
from dawnline.core.state.workflows import Version
from dawnline.sql.lineage.effects import TableRef


class _Replacing(NamedTuple):
    tasks: set[str]
    """The tasks that fill such tables, and the tasks between them."""
    tables: set[TableRef]
    is_repeatable: bool
    """Running those tasks again is known to do no harm."""


class LatestDates:
    def __init__(self, context: ReadContext, selection: Selection, replaced: ReplacedTables) -> None:
        self._context, self._selection, self._replaced = context, selection, replaced
        self._found: dict[Version, _Replacing] = {}
        self._latest: dict[int, InstanceKey] = {}
        self.added: set[InstanceKey] = set()
        self.staging: set[int] = set()
        """The workflows in the plan that hand rows from task to task in such a table. Their dates must not overlap."""

    def add(self, *, own_version: bool) -> None:
        """An ad hoc run adds nothing, and nor does a task that cannot be repeated. The latest date becomes stale."""
        selection = self._selection
        versions = {pick.version.workflow_id: pick.version for pick in selection}.values()
        candidates = [each for each in versions if self._has_old_date(each)]
        self._replaced.trace(candidates)
        for version in candidates:
            if any(each.users for each in self._replaced.one_date(version)):
                self.staging.add(version.workflow_id)
            found = self._replacing(version)
            picks = [each for each in selection.of(version.workflow_id) if found.tasks & (each.names or found.tasks)]
            if picks:
                self._found[version] = found
                self._add_latest(version, found, max(picks, key=lambda pick: pick.slot.key), own_version=own_version)

    def _has_old_date(self, version: Version) -> bool:
        first, *others = self._selection.of(version.workflow_id)
        return bool(others) or self._context.history.next_period(version.workflow_id, first.slot.key) is not None

    def _add_latest(self, version: Version, found: _Replacing, newest: SelectedSlot, *, own_version: bool) -> None:
        id_, history = version.workflow_id, self._context.history
        stored = (history.last_success(id_, version.task_key(name)) for name in found.tasks)
        periods = [*filter(None, stored), *(() if newest.scope else [newest.slot.key])]
        key = self._latest[id_] = InstanceKey(id_, max(periods, default=newest.slot.key))
        if key.period == newest.slot.key or newest.scope or not found.is_repeatable:
            return
        instance = self._context.snapshot.instance(key)
        version = instance.version if instance and own_version else self._context.catalog.by_id[id_].version
        slot, names = version.timetable.by_key(key.period), _with_checks(version, found.tasks & version.nodes.keys())
        if instance and slot and names and instance.covers(version, slot):
            self.added |= set() if self._selection.get(key) else {key}
            self._selection.add(SelectedSlot(version, slot).with_names(names))

    def terms(self) -> dict[str, Overwrite]:
        """Describes the selection as it is now. A user may have removed the latest date from it."""
        return {
            str(version.workflow_id): Overwrite(
                tasks=sorted(map(version.task_key, _with_checks(version, found.tasks))),
                last=key.period if found.is_repeatable and self._selection.get(key) else None,
                added=key in self.added,
            )
            for version, found in self._found.items()
            for key in [self._latest[version.workflow_id]]
        }

    def replaces_table(self, version: Version, task_key: str) -> bool:
        return version.task_names.get(task_key) in self._replacing(version).tasks

    def overwritten(self) -> list[InstanceKey]:
        return list(self._latest.values())

    def table_readers(self) -> dict[int, set[int]]:
        """By each such workflow that is in the plan: the others in it that depend on it, or that read its tables."""
        versions = {pick.version for pick in self._selection if not pick.scope} if self._found else set()
        self._replaced.trace(versions)
        return {
            writer.workflow_id: {
                each.workflow_id
                for each in versions
                if each.workflow_id in downstream
                and (writer.workflow_id in each.upstream_ids or self._replaced.readers(each, writer, found.tables))
            }
            for writer, found in self._found.items()
            if any(each.workflow_id == writer.workflow_id for each in versions)
            for downstream in [self._context.snapshot.downstream([writer.workflow_id]) - {writer.workflow_id}]
        }

    def _replacing(self, version: Version) -> _Replacing:
        """Tables that only stage rows within their workflow need no restoring."""
        found = self._replaced.one_date(version)
        kept = [each for each in found if not each.is_passed_on or self._is_read_elsewhere(version, each.table)]
        tables = {each.table for each in kept}
        tasks = self._replaced.with_their_input(version, {name for each in kept for name in each.writers})
        return _Replacing(tasks, tables, self._replaced.is_repeatable(version, tasks))

    def _is_read_elsewhere(self, version: Version, table: TableRef) -> bool:
        readers = self._direct_readers.get(version.workflow_id, [])
        self._replaced.trace(readers)
        return any(self._replaced.readers(each, version, [table]) for each in readers)

    @cached_property
    def _direct_readers(self) -> dict[int, list[Version]]:
        readers: dict[int, list[Version]] = {}
        for version in self._context.catalog.online_versions():
            for upstream in version.upstream_ids:
                readers.setdefault(upstream, []).append(version)
        return readers


def _with_checks(version: Version, names: set[str]) -> set[str]:
    """Adds the checks that directly follow the tasks, which would otherwise be left stale."""
    following = (version.nodes[child] for name in names for child, _ in version.nodes[name].children)
    return names | {node.name for node in following if node.only_reads}
