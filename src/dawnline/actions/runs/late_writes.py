"""Marks results as stale when dates ran out of order and shared a table that holds only one date."""

import threading
from functools import partial

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.runs.latest_dates import LatestDates
from dawnline.actions.runs.replaced_tables import ReplacedTables
from dawnline.core.planning.selection import Selection
from dawnline.core.state.history import LateRead
from dawnline.core.state.instances import InstanceKey
from dawnline.engine.commands.instances import ResolveLateAccesses
from dawnline.model.definitions.task_graph import ancestors
from dawnline.store.scheduler import late_writes

LATE_WRITES_SECONDS = 1


def review_late_writes(app: AppContext, stopping: threading.Event) -> None:
    while not stopping.is_set() and _review_some(app):
        pass


def _review_some(app: AppContext) -> bool:
    """Returns whether there may be more."""
    with app.read_context() as context:
        writes, reads = late_writes.read(context.connection)
        if not (writes or reads):
            return False
        tables = ReplacedTables(context, partial(app.tracer.read, app.location))
        workflows = {each.workflow for each in writes} | {each.workflow for each in reads}
        tables.trace([context.catalog.by_id[id_].version for id_ in workflows])
        lineage = LatestDates(context, Selection(context.snapshot), tables)
        set_back = [it for it in writes if lineage.replaces_table(context.catalog.by_id[it.workflow].version, it.task)]
        misread = [each for each in reads if _has_read_another_date(context, tables, each)]

    app.engine.execute(ResolveLateAccesses(writes, reads, set_back, misread))
    return late_writes.PER_READ in (len(writes), len(reads))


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
