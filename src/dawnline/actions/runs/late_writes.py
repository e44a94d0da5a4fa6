"""Handles an old date that runs after a newer date, when both use a table that holds only one date.

A plan restores such a table by running the latest date again. Otherwise the affected results are marked as stale.
"""

import threading
from functools import partial

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.runs.replaced_tables import ReplacedTables, RestoringTasks
from dawnline.core.planning.ordering import Plan, Sequence, make_plan
from dawnline.core.planning.selection import SelectedSlot, Selection
from dawnline.core.state.history import LateRead
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.operations import Overwrite
from dawnline.core.state.workflows import Version
from dawnline.engine.commands.operations import ResolveLateAccesses
from dawnline.model.definitions.task_graph import ancestors
from dawnline.store.scheduler import late_writes

LATE_WRITES_SECONDS = 1


class LatestDates:
    def __init__(self, context: ReadContext, selection: Selection, replaced: ReplacedTables) -> None:
        self._context, self._selection, self._replaced = context, selection, replaced
        self._found: dict[Version, RestoringTasks] = {}
        self.keys: dict[int, InstanceKey] = {}
        """The latest date of each workflow whose table the plan overwrites."""
        self.added: set[InstanceKey] = set()
        self._staging: set[int] = set()
        """The workflows in the plan whose tasks pass rows through such a table. Their dates must not overlap."""

    def add(self, *, own_version: bool) -> None:
        """Adds the latest dates to the plan. After an ad hoc run or a non-repeatable task, marks them stale instead."""
        selection = self._selection
        versions = {pick.version.workflow_id: pick.version for pick in selection}.values()
        candidates = [each for each in versions if self._has_old_date(each)]
        self._replaced.trace(candidates)
        for version in candidates:
            if any(each.users for each in self._replaced.one_date(version)):
                self._staging.add(version.workflow_id)
            found = self._replaced.restoring(version)
            picks = [each for each in selection.of(version.workflow_id) if found.tasks & (each.names or found.tasks)]
            if picks:
                self._found[version] = found
                self._add_latest(version, found, max(picks, key=lambda pick: pick.slot.key), own_version=own_version)

    def _has_old_date(self, version: Version) -> bool:
        first, *others = self._selection.of(version.workflow_id)
        return bool(others) or self._context.history.next_period(version.workflow_id, first.slot.key) is not None

    def _add_latest(self, version: Version, found: RestoringTasks, newest: SelectedSlot, *, own_version: bool) -> None:
        id_, history = version.workflow_id, self._context.history
        stored = (history.last_success(id_, version.task_key(name)) for name in found.tasks)
        periods = [*filter(None, stored), *(() if newest.scope else [newest.slot.key])]
        key = self.keys[id_] = InstanceKey(id_, max(periods, default=newest.slot.key))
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
            for key in [self.keys[version.workflow_id]]
        }

    def make_plan(self, sequence: Sequence | None, *, ignore_dependencies: bool = False) -> Plan:
        """Orders the selection so that no date replaces a table that another date of the plan still needs."""
        versions = {pick.version for pick in self._selection if not pick.scope} if self._found else set()
        self._replaced.trace(versions)
        readers: dict[int, set[int]] = {}
        for writer, found in self._found.items():
            if any(each.workflow_id == writer.workflow_id for each in versions):
                downstream = self._context.snapshot.downstream([writer.workflow_id]) - {writer.workflow_id}
                readers[writer.workflow_id] = {
                    each.workflow_id
                    for each in versions
                    if each.workflow_id in downstream
                    and (writer.workflow_id in each.upstream_ids or self._replaced.readers(each, writer, found.tables))
                }
        return make_plan(
            self._selection,
            ignore_dependencies=ignore_dependencies,
            sequence=sequence,
            table_readers=readers,
            one_at_a_time=self._staging,
        )


def _with_checks(version: Version, names: set[str]) -> set[str]:
    """Adds the checks that directly follow the tasks, which would otherwise be left stale."""
    following = (version.nodes[child] for name in names for child, _ in version.nodes[name].children)
    return names | {node.name for node in following if node.only_reads}


def review_late_writes(app: AppContext, stopping: threading.Event) -> None:
    while not stopping.is_set():
        with app.read_context() as context:
            writes, reads = late_writes.read(context.connection)
            if not (writes or reads):
                return
            tables = ReplacedTables(context, partial(app.lineage.read, app.location))
            ids = {each.workflow for each in writes} | {each.workflow for each in reads}
            versions = {id_: context.catalog.by_id[id_].version for id_ in ids}
            tables.trace(versions.values())
            set_back = [each for each in writes if tables.replaces_table(versions[each.workflow], each.task)]
            misread = [each for each in reads if _has_read_another_date(context, tables, each)]
        app.engine.execute(ResolveLateAccesses(writes, reads, set_back, misread))
        if late_writes.PER_READ not in (len(writes), len(reads)):
            return


def _has_read_another_date(context: ReadContext, tables: ReplacedTables, read: LateRead) -> bool:
    online = context.catalog.by_id[read.workflow].version
    if not (tables.one_date(online) or tables.writers_for(online)):
        return False
    instance = context.snapshot.instance(InstanceKey(read.workflow, read.period))
    if instance is None or (task := instance.task(read.task)) is None:
        return False
    version, name = instance.version, task.node.name
    before = ancestors(version.spec.tasks, name)
    used = [(instance, each.writers & before) for each in tables.one_date(version) if name in each.users]
    for writer in tables.writers_for(version):
        if (key := tables.expected(version, instance.slot, writer)) and (source := context.snapshot.instance(key)):
            used += ((source, each.writers) for each in tables.tables_read(version, source.version, {name}))
    return any(tables.is_replaced(writer, tasks, read.last_attempt) for writer, tasks in used)
