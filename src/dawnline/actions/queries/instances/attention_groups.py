"""Groups all problems by root cause, off the engine thread.

A failed, frozen or stale instance is its own cause, and is read in bulk. Only waiting instances are traced, and only
as far as the next stored and unfinished instance, which is traced separately.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.queries.instances.why import sees_operation
from dawnline.core.explain.root_causes import Reason, ReasonKind, WhyTarget
from dawnline.core.rules.tasks.readiness import all_needs
from dawnline.core.rules.workflows.lifecycle import still_held
from dawnline.core.rules.workflows.publish_warnings import unknown_years
from dawnline.core.state.history import HoldCause
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.states import ACTIVE, LOCAL, Freeze, InstanceState, ItemState, Limit, LimitKind
from dawnline.engine.commands.diagnosis import EngineSnapshot
from dawnline.engine.diagnosis import BROKEN, InstanceRef, RootCauseFinder, ref_of
from dawnline.store.queries import needs_attention, reads
from dawnline.store.queries.needs_attention import AttentionRow

MOST_READ = 5000
"""The most instances that each query reads."""
MOST_TRACED = 120
MOST_OPERATIONS = 30
_MOST_HOLDS = 40
_MOST_HOLDS_READ = 400
_S = InstanceState
_SELF_EXPLAINED = {_S.FAILED, _S.SUSPENDED, _S.FROZEN, _S.NOT_TRIGGERED}


@dataclass(eq=False)
class CauseGroup:
    kind: ReasonKind | None
    """None if the caller may not see the cause. The entries are then the instances that wait."""
    entries: dict[InstanceKey, AttentionRow] = field(default_factory=dict)
    """The instances that have this cause, stored or not."""
    reason: Reason | None = None
    """Set if the cause cannot be derived from the newest entry."""
    operations: set[int] = field(default_factory=set)
    """The operations that may wait for the cause."""
    hold: HoldCause | None = None
    """Why the slots are held. Set if the entries are only the first and last slots of a held range."""

    @property
    def newest(self) -> AttentionRow:
        return max(self.entries.values(), key=lambda each: each.at)


class CauseGrouper:
    def __init__(self, context: ReadContext, finder: RootCauseFinder, space: str | None, seen: EngineSnapshot) -> None:
        self.groups: dict[Hashable, CauseGroup] = {}
        self.is_partial = False
        self._context, self._finder, self._seen = context, finder, seen
        self._workflows = {each.id: each for each in context.visible(space) if each.online}
        self._ids = None if len(self._workflows) == len(context.catalog.by_id) else self._workflows.keys()
        self._group_of: dict[InstanceKey, CauseGroup] = {}

    def collect(self) -> None:
        connection, ids = self._context.connection, self._ids
        waiting = self._own(needs_attention.in_state(connection, ids, MOST_READ, _S.NOT_TRIGGERED))
        for entry in self._own(needs_attention.broken(connection, ids, MOST_READ)):
            if entry.task is None:  # Another instance has blocked this one.
                waiting.append(entry)
            else:
                self._add(ReasonKind(entry.state), entry, entry.workflow, entry.task, entry.scope)
        for entry in self._own(needs_attention.in_state(connection, ids, MOST_READ, _S.FROZEN)):
            kind = ReasonKind.HELD if entry.freeze == Freeze.HELD else ReasonKind.FROZEN
            self._add(kind, entry, entry.workflow, None, "")
        waiting += self._own(needs_attention.in_state(connection, ids, MOST_READ, _S.WAITING, _S.RUNNING))
        for entry in self._to_trace(waiting):
            self._trace(entry)
        self._collect_operations()
        self._collect_unrun()
        self._collect_queues()
        self._collect_holds()
        for entry in self._own(needs_attention.stale(connection, ids, MOST_READ)):
            self._add(ReasonKind.STALE, entry, self._workflows[entry.workflow].version.name.space)
        for workflow, unknown in unknown_years(self._workflows.values(), self._context.now):
            slot = next(workflow.version.timetable.possible.after(unknown.begins - 1))
            self._add_reason(Reason(ReasonKind.CALENDAR, workflow, slot), workflow.version.name.space, unknown.year)

    def _own(self, entries: list[AttentionRow]) -> list[AttentionRow]:
        """Keeps the entries of known workflows, because the store may be newer than the catalog."""
        self.is_partial |= len(entries) >= MOST_READ
        return [each for each in entries if each.workflow in self._workflows]

    def _add(self, kind: ReasonKind | None, entry: AttentionRow, *subject: Hashable) -> CauseGroup:
        if (group := self.groups.get((kind, *subject))) is None:
            group = self.groups[kind, *subject] = CauseGroup(kind)
        key = entry.key
        group.entries.setdefault(key, entry)
        self._group_of.setdefault(key, group)
        if entry.operation and kind is not ReasonKind.FAILED and kind is not ReasonKind.STALE:
            group.operations.add(entry.operation)
        return group

    def _add_reason(self, reason: Reason, *subject: Hashable) -> CauseGroup:
        entry = _entry(ref_of(reason))
        group = self._add(reason.kind, entry, *subject)
        is_first = group.reason is None and len(group.entries) == 1
        if is_first or (group.reason and reason.slot.at > group.reason.slot.at):
            group.reason = reason
        return group

    def _to_trace(self, waiting: list[AttentionRow]) -> list[AttentionRow]:
        """Chooses the instances to trace. Those with no unfinished upstream come first: they lead to new causes."""
        unfinished = {each.workflow for each in waiting} | {key.workflow for key in self._group_of}
        readers = self._finder.readers
        behind = {version.workflow_id for id_ in unfinished for version, _, _ in readers.get(id_, ())}
        seen_before = Counter[int]()

        def rank(entry: AttentionRow) -> tuple[bool, int, bool]:
            seen_before[entry.workflow] += 1  # Keeps one workflow's many dates from using up the limit.
            return entry.workflow in behind, seen_before[entry.workflow], entry.state != _S.NOT_TRIGGERED

        self.is_partial |= len(waiting) > MOST_TRACED
        return sorted(waiting, key=rank)[:MOST_TRACED]

    def _trace(self, entry: AttentionRow) -> None:
        if (ref := self._finder.ref(entry.workflow, entry.period)) is None:
            return
        is_overdue, stops = entry.state == _S.NOT_TRIGGERED, []

        def stops_at(subject: WhyTarget) -> bool:
            """Traces an overdue instance through slow upstream instances too, because nothing else reports those."""
            outcome = self._finder.state.outcome(subject.key, None)
            state = outcome.instance_state if outcome and subject.key.workflow in self._workflows else None
            if is_stop := state in _SELF_EXPLAINED or (state in ACTIVE and not is_overdue):
                stops.append(subject.key)
            return is_stop

        found = self._finder.roots_nearby(ref, stops_at)
        reasons = [each for each in found if each.needs_operator and (is_overdue or not _may_be_triggered(each))]
        if is_overdue and not reasons and not stops:
            # The finder knows neither workers nor plans, and both waits end without an operator.
            reasons = [each for each in found if each.kind not in (ReasonKind.NO_WORKER, ReasonKind.PLANNED)][:1]
        groups = [self._group_of[key] for key in stops if key in self._group_of]
        for reason in reasons:
            is_seen = reason.operation is None or sees_operation(self._context, reason.operation.id)
            if is_seen and self._context.caller.sees(reason.workflow.version):
                groups.append(self._add_reason(reason, *_subject(reason)))
            else:
                groups.append(self._add(None, entry, entry.workflow))
        if entry.operation:
            for group in groups:
                group.operations.add(entry.operation)

    def _collect_operations(self) -> None:
        state = self._finder.state
        for operation, front in self._seen.operations:
            is_seen = sees_operation(self._context, operation.id)
            if operation.paused:
                rows = reads.items(self._context.connection, operation.id, [ItemState.PENDING], None, 1)
                front = [*front, *(InstanceKey(row.definition_id, row.period) for row in rows)]
            for place, ref in enumerate(self._refs(front)):
                if operation.paused:
                    if is_seen and place == 0:
                        reason = Reason(ReasonKind.PAUSED, ref.workflow, ref.slot, operation=operation)
                        self._add_reason(reason, operation.id)
                elif ref.workflow.frozen:
                    reason = Reason(ReasonKind.FROZEN, ref.workflow, ref.slot)
                    self._add_reason(reason, *_subject(reason)).operations.add(operation.id)
                elif place == 0:
                    for need in all_needs(state, ref.workflow.version, ref.slot):
                        if group := self._group_of.get(need.key):
                            group.operations.add(operation.id)

    def _collect_unrun(self) -> None:
        """Adds the instances that a failed backfill did not run, because fixing the failure does not run them."""
        for id_, key in needs_attention.first_unrun(self._context.connection, MOST_OPERATIONS).items():
            for reason in (each for ref in self._refs([key]) for each in self._finder.roots(ref)):
                is_left = reason.kind is ReasonKind.NOT_RUN and ref_of(reason).key == key
                if is_left and reason.operation and reason.operation.id == id_ and sees_operation(self._context, id_):
                    self._add_reason(reason, *_subject(reason))

    def _collect_queues(self) -> None:
        for queue, keys in self._seen.unserved.items():
            self.is_partial |= len(keys) >= MOST_READ
            kind = ReasonKind.DISK_FULL if self._seen.is_disk_full else ReasonKind.NO_WORKER
            if kind is ReasonKind.NO_WORKER and queue == LOCAL:
                continue
            limit = Limit(LimitKind.WORKERS, queue) if kind is ReasonKind.NO_WORKER else None
            for ref in self._refs(keys):
                self._add_reason(Reason(kind, ref.workflow, ref.slot, limit=limit), limit)

    def _collect_holds(self) -> None:
        """Adds the newest holds. After a restore every workflow has one, so older holds may show only later."""
        context, found = self._context, 0
        holds = [each for each in needs_attention.holds(context.connection) if each.workflow in self._workflows]
        for hold in holds[:_MOST_HOLDS_READ]:
            workflow = self._workflows[hold.workflow]
            held = still_held(context.history, workflow.version, hold.keys, context.now)
            for slot in held or ():
                reason = Reason(ReasonKind.HELD, workflow, slot)
                self._add_reason(reason, hold.workflow, hold.first, "missed").hold = hold.cause
            if (found := found + bool(held)) == _MOST_HOLDS:
                break
        self.is_partial |= found == _MOST_HOLDS or (found > 0 and len(holds) > _MOST_HOLDS_READ)

    def _refs(self, keys: list[InstanceKey]) -> Iterator[InstanceRef]:
        """Yields references without loading the instances."""
        for key in dict.fromkeys(keys):
            workflow = self._workflows.get(key.workflow)
            if workflow and (slot := workflow.version.timetable.unbounded.by_key(key.period)):
                yield InstanceRef(workflow, slot)


def _entry(ref: InstanceRef) -> AttentionRow:
    version = ref.instance.version.number if ref.instance else None
    return AttentionRow(*ref.key, ref.slot.at.timestamp(), ref.slot.bizdate.isoformat(), version=version)


def _subject(reason: Reason) -> tuple[Hashable, ...]:
    """Returns the key that groups the same cause across dates."""
    instance = reason.instance
    task = instance.tasks[reason.task].node.key if instance and reason.task and reason.kind in BROKEN else None
    return reason.workflow.id, task, instance.key.scope if instance else ""


def _may_be_triggered(reason: Reason) -> bool:
    """Whether an external trigger may still start the instance, at an unknown time."""
    return reason.kind is ReasonKind.DATASETS or (reason.kind is ReasonKind.MISSING and not reason.workflow.fires)
