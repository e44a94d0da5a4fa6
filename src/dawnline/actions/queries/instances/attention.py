"""Lists what needs an operator now. Each root cause is listed once, with its fix and the work that it blocks."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date
from functools import cached_property, lru_cache
from heapq import nlargest, nsmallest

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceRequest
from dawnline.actions.common.responses import Localized, View
from dawnline.actions.queries.instances.attention_groups import MOST_OPERATIONS, MOST_READ, CauseGroup, CauseGrouper
from dawnline.actions.queries.instances.why import FixView, RootCause, cause_view, hidden, sees_operation
from dawnline.actions.queries.row_views import from_row
from dawnline.core.explain.fixes import explain
from dawnline.core.explain.root_causes import Reason, ReasonKind
from dawnline.core.state.descriptions import describe_instance, describe_operation
from dawnline.core.state.operations import OperationKind
from dawnline.core.state.states import ItemState
from dawnline.engine.alerts.log_excerpts import Masker, last_lines
from dawnline.engine.commands.diagnosis import ReadWaitingWork
from dawnline.engine.diagnosis import BROKEN, InstanceRef, RootCauseFinder, readers_in, ref_of
from dawnline.messages import Message, localize
from dawnline.store.queries import reads
from dawnline.store.queries.needs_attention import AttentionRow
from dawnline.store.schema.statements import from_json

_CANNOT_RUN = (ReasonKind.DISK_FULL, ReasonKind.NO_SERVER, ReasonKind.NO_WORKER)
_LEAST_URGENT = (ReasonKind.HELD, ReasonKind.FROZEN, ReasonKind.PAUSED, ReasonKind.STALE, ReasonKind.CALENDAR)
_BY_URGENCY = (*_CANNOT_RUN, ReasonKind.SUSPENDED, ReasonKind.FAILED, None, *_LEAST_URGENT)
_RANKS: dict[ReasonKind | None, int] = {kind: rank for rank, kind in enumerate(_BY_URGENCY)}
_READERS_COUNTED = 500
"""The number of downstream instances to count, divided among all causes."""
_FEWEST_READERS_COUNTED = 20
_DATES_FOLLOWED = 31
_NAMED = 6
_TIMER_LAG_SECONDS = 10
"""How old the catalog may be. The console asks every second, and each fresh copy costs engine time per workflow."""
_cached_readers = lru_cache(maxsize=1)(readers_in)


class AttentionQuery(SpaceRequest):
    limit: int = Field(default=20, ge=1, le=200)


class AffectedWorkflow(View):
    space: str
    workflow: str
    instances: int


class StuckOperation(View):
    id: int
    kind: OperationKind
    name: str


class AttentionItem(View):
    key: str
    """The key does not change while the cause exists."""
    cause: RootCause
    """The cause of the latest instance. Its `remedy` applies to all the instances."""
    instances: int | None
    """How many instances have this cause, if they can be counted."""
    first: date
    last: date
    """The last business date of those instances."""
    error: str | None = None
    """The first line of the failed attempt's message."""
    last_line: str | None = None
    """The last line of that attempt's log."""
    advice: Localized | None = None
    """What to do if no request can fix the cause."""
    affected: list[AffectedWorkflow] = []
    """The first few workflows that the cause blocks or, for a shared cause, that have the cause."""
    workflows: int = 0
    """The total number of those workflows."""
    held_up: int = 0
    """The downstream instances that will run once the cause is fixed."""
    holds_up_more: bool = False
    """The real number is higher than `held_up`."""
    operations: list[StuckOperation] = []
    """The runs and backfills that wait for the fix."""


class AttentionList(View):
    total: int
    concerns: list[AttentionItem]
    partial: bool
    """There were too many waiting or failed instances to examine them all."""


def needs_attention(app: AppContext, query: AttentionQuery) -> AttentionList:
    readers = _cached_readers(app.engine.catalog())
    seen = app.engine.ask(ReadWaitingWork(MOST_READ, MOST_OPERATIONS))
    with app.read_context(timer_lag=_TIMER_LAG_SECONDS) as context:
        timer = app.engine.timer
        finder = RootCauseFinder(context.connection, context.catalog, context.now, timer=timer, readers=readers)
        grouper = CauseGrouper(context, finder, query.space, seen)
        grouper.collect()
        shown = nsmallest(query.limit, grouper.groups.items(), key=lambda each: _rank(each[1]))
        most = max(_READERS_COUNTED // max(len(shown), 1), _FEWEST_READERS_COUNTED)
        builder = _ItemBuilder(app, context, finder, query.space, most)
        concerns = [item for key, group in shown if (item := builder.build(str(key), group))]
    total = len(grouper.groups) - len(shown) + len(concerns)
    return AttentionList(total=total, concerns=concerns, partial=grouper.is_partial)


def _rank(group: CauseGroup) -> tuple[int, float]:
    return _RANKS.get(group.kind, _RANKS[None]), -group.newest.at


@dataclass
class _ItemBuilder:
    app: AppContext
    context: ReadContext
    finder: RootCauseFinder
    space: str | None
    most_held_up: int

    def build(self, key: str, group: CauseGroup) -> AttentionItem | None:
        """Returns None if the group's instance no longer exists."""
        ref = ref_of(group.reason) if group.reason else self._ref(group.newest)
        if ref is None:
            return None
        days = sorted(date.fromisoformat(each.bizdate) for each in group.entries.values())
        if reason := group.reason or self._reason(group, ref):
            cause = cause_view(reason.workflow.version, explain(reason, self.space or "default"))
        else:
            cause = hidden("causes.hidden_workflow", ref.workflow.version, ref.slot)
        item = AttentionItem(key=key, cause=cause, instances=len(days), first=days[0], last=days[-1])
        if reason:
            self._widen_remedy(item, group)
            self._reword(item, group, reason)
            self._add_error(item, reason)
        self._add_affected(item, group)
        return item

    def _ref(self, entry: AttentionRow) -> InstanceRef | None:
        if entry.scope:
            instance = self.finder.state.find(entry.key)
            return ref_of(instance) if instance else None
        return self.finder.ref(entry.workflow, entry.period)

    def _reason(self, group: CauseGroup, ref: InstanceRef) -> Reason | None:
        if group.kind is None:
            return None
        instance, task = ref.instance, None
        if instance and group.kind in BROKEN:
            task = instance.version.task_names.get(group.newest.task or "")
        elif instance and group.kind is ReasonKind.FROZEN and not instance.is_frozen:
            task = next((each.node.name for each in instance.frozen_tasks()), None)
        return Reason(group.kind, ref.workflow, ref.slot, task, instance)

    def _widen_remedy(self, item: AttentionItem, group: CauseGroup) -> None:
        cause, remedy, dates = item.cause, item.cause.remedy, (item.first, item.last)
        if group.hold:
            cause.remedy = FixView(action="backfill", dates=dates)
        elif group.kind is ReasonKind.FAILED and (operation := self._stopped_backfill(group)):
            cause.remedy, cause.operation = FixView(action="resume_operation", operation=operation), operation
        elif remedy and remedy.action == "mark_success":
            # Other instances of those dates may be in the state `not_triggered` because an upstream has failed.
            instances = map(self.finder.state.find, group.entries) if len(group.entries) > 1 else ()
            remedy.ids = sorted(each.id for each in instances if each)
        elif remedy and (len(group.entries) > 1 or remedy.action == "repair"):
            remedy.dates = dates
            if remedy.action == "run":
                remedy.action = "backfill"
            elif remedy.action == "resume":
                online = self.context.catalog.by_id[group.newest.workflow].version.number
                remedy.latest = any(each.version not in (None, online) for each in group.entries.values())

    def _stopped_backfill(self, group: CauseGroup) -> int | None:
        """Returns the backfill that these failures stopped. Only resuming it runs its remaining instances."""
        id_, *others = {each.operation for each in group.entries.values()}
        row = None if id_ is None or others else self._operation(id_)
        is_ended = row and row.ended and not row.killed and row.kind in ("backfill", "catchup")
        return id_ if row and is_ended and from_json(row.counts).get(ItemState.NOT_RUN) else None

    def _operation(self, id_: int) -> reads.AnyRow | None:
        """Returns the operation if the caller may see it."""
        return reads.operation(self.context.connection, id_) if sees_operation(self.context, id_) else None

    def _reword(self, item: AttentionItem, group: CauseGroup, reason: Reason) -> None:
        """Rewords a cause that applies to a whole workflow, queue or operation."""
        cause, version = item.cause, reason.workflow.version
        if group.hold:
            cause.message, item.instances = Message(f"causes.hold_{group.hold}", workflow=version.name.name), None
            dates = f"--from {item.first} --to {item.last}"
            cause.fix = f"{cause.fix.replace(' unfreeze ', ' backfill ', 1)} {dates} --only-unsuccessful"
        elif reason.kind is ReasonKind.NO_WORKER and reason.limit:
            cause.message = Message("causes.queue_unserved", queue=reason.limit.scope)
        elif reason.kind is ReasonKind.DISK_FULL:
            cause.message = Message("causes.disk_full")
        elif reason.kind is ReasonKind.PAUSED and reason.operation:
            cause.message = Message("causes.operation_paused", operation=describe_operation(reason.operation))
            item.instances = reason.operation.counts[ItemState.PENDING]
        elif reason.kind is ReasonKind.STALE:
            changed = self.finder.changed_under(ref_of(reason))
            if source := next((each for each in changed if self.context.caller.sees(each.workflow.version)), None):
                name = describe_instance(source.workflow.version, source.slot)
                cause.message = Message("causes.ran_again", subject=name)
        elif reason.kind is ReasonKind.CALENDAR and (
            unknown := version.timetable.unknown_from(reason.slot.at.timestamp())
        ):
            cause.message, item.instances = Message("causes.unknown_year", year=unknown.year), None
            item.advice = Message("causes.calendar_advice")

    def _add_error(self, item: AttentionItem, reason: Reason) -> None:
        failure = self.finder.failure(reason.instance) if reason.instance and reason.kind in BROKEN else None
        if failure and self.context.caller.sees(failure.task.instance.workflow.version):
            item.error = self._masker.line(localize(failure.message).strip().partition("\n")[0]) or None
            lines = last_lines(self.app.home, self.context.connection, failure.attempt, self._masker)
            own = [line for line in lines if not line.startswith("dawnline:") and line != item.error]
            item.last_line = own[-1] if own else None

    @cached_property
    def _masker(self) -> Masker:
        return Masker(())

    def _add_affected(self, item: AttentionItem, group: CauseGroup) -> None:
        workflows: Iterable[int]
        if group.kind in (ReasonKind.STALE, ReasonKind.CALENDAR, ReasonKind.NO_WORKER, ReasonKind.DISK_FULL):
            workflows = (key.workflow for key in group.entries)
        elif group.kind is ReasonKind.PAUSED:
            return
        else:
            refs = filter(
                None, map(self._unloaded_ref, nlargest(_DATES_FOLLOWED, group.entries.values(), lambda it: it.at))
            )
            readers = self.finder.held_up(*refs, most=self.most_held_up)
            workflows = [each.workflow.id for each in readers if self.context.caller.sees(each.workflow.version)]
            item.held_up = len(workflows)
            item.holds_up_more = len(readers) >= self.most_held_up or len(group.entries) > _DATES_FOLLOWED
        counts = Counter(self.context.catalog.by_id[id_].version.name for id_ in workflows)
        item.workflows = len(counts)
        item.affected = [
            AffectedWorkflow(space=space, workflow=name, instances=count) for (space, name), count in counts.items()
        ][:_NAMED]
        rows = filter(None, map(self._operation, nlargest(_NAMED, group.operations)))
        item.operations = [from_row(StuckOperation, row, UTC) for row in rows if row.ended is None]

    def _unloaded_ref(self, entry: AttentionRow) -> InstanceRef | None:
        """Returns a reference without loading the instance, which is enough to find readers. None if ad hoc."""
        workflow = self.context.catalog.by_id[entry.workflow]
        slot = None if entry.scope else workflow.version.timetable.unbounded.by_key(entry.period)
        return InstanceRef(workflow, slot) if slot else None
