"""Finds the upstream instances that a reader (a downstream instance) needs, and whether they let it start."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from dawnline.core.state.instances import Instance, InstanceKey
from dawnline.core.state.states import ACTIVE, FINISHED, Halt, InstanceState, has_finished
from dawnline.core.state.workflows import Catalog, Version
from dawnline.model.dates.dependencies import needed_slots
from dawnline.model.dates.offsets import Offset, parse_offset
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.task import Dependency, When


class UpstreamState(NamedTuple):
    """The latest state of an instance, or of one task in it, as a reader sees it."""

    instance_state: InstanceState
    halt: Halt | None
    early_for: int | None
    succeeded: bool
    finished: bool
    success: int
    stale: bool
    seconds: float | None = None
    """The length of the instance's period. A simulated past has none, and covers any."""


Outcomes = Callable[[InstanceKey, str | None], UpstreamState | None]
"""Looks up an instance, or one task of it."""

Runs = Callable[[int], Sequence[int]]
"""Gives the periods of a workflow's `best_runs`, by its id."""

ALL_PERIODS = range(-(2**40), 2**40)
_RUNS_KEPT = 3


class Need(NamedTuple):
    upstream: Version
    slot: Slot
    task: str | None
    """The task's key."""
    when: When
    is_read: bool = True
    """False for `previous: finished`, which keeps an order and reads nothing."""
    once: bool = False
    """A success for any period is enough. `slot` is the instance that represents all periods."""

    @property
    def key(self) -> InstanceKey:
        return InstanceKey(self.upstream.workflow_id, self.slot.key)


class NeedStatus(StrEnum):
    """Whether a need is met, or why it is not."""

    MET = "met"
    ACTIVE = "active"
    PLANNED = "planned"
    """An earlier operation has yet to run it."""
    MISSING = "missing"
    EARLY = "early"
    """It ran before its slot was due, for another request."""
    OTHER_PERIOD = "other_period"
    """It ran under another schedule, for a period that has the same end and another start."""
    UNSUCCESSFUL = "unsuccessful"


def outcome_of(instance: Instance, task: str | None) -> UpstreamState | None:
    common, seconds = (instance.state, instance.halt, instance.early_for), instance.slot.seconds
    if task is None:
        succeeded = instance.state is InstanceState.SUCCESS
        return UpstreamState(*common, succeeded, instance.state in FINISHED, instance.success, instance.stale, seconds)
    if (run := instance.task(task)) is None:
        return None
    return UpstreamState(*common, run.succeeded, has_finished(run.state, run.cause), run.success, run.stale, seconds)


def need_status(need: Need, outcome: UpstreamState | None, operation: int | None) -> NeedStatus:
    if outcome is None:
        return NeedStatus.MISSING
    if need.once and outcome.succeeded:
        return NeedStatus.MET
    if outcome.early_for is not None and outcome.early_for != operation and not need.once:
        return NeedStatus.EARLY
    if not need.upstream.timetable.is_period_of(need.slot, outcome.seconds):
        return NeedStatus.OTHER_PERIOD
    if outcome.succeeded if need.when == "success" else outcome.finished:
        return NeedStatus.MET
    return NeedStatus.ACTIVE if outcome.instance_state in ACTIVE else NeedStatus.UNSUCCESSFUL


def offset_of(dependency: Dependency) -> Offset | None:
    return None if dependency.offset is None else parse_offset(dependency.offset)


def window(reader: Version, slot: Slot, dependency: Dependency, upstream: Version) -> list[Slot] | None:
    """Returns the upstream slots that a dependency needs, or None if its offset selects nothing."""
    return needed_slots(slot, reader.timetable, upstream.timetable, offset_of(dependency))


def upstreams(
    reader: Version, dependencies: Iterable[Dependency], catalog: Catalog
) -> Iterator[tuple[Dependency, Version, str | None]]:
    """Yields each dependency on an online workflow, with that workflow's version and the key of the task."""
    for dependency in dependencies:
        workflow, task = reader.upstream(dependency)
        if upstream := catalog.online(workflow):
            yield dependency, upstream, task


def dependency_needs(
    reader: Version, slot: Slot, dependencies: Iterable[Dependency], catalog: Catalog, runs: Runs
) -> list[Need]:
    return [
        Need(upstream, needed, task, dependency.when, once=dependency.once)
        for dependency, upstream, task in upstreams(reader, dependencies, catalog)
        for needed in (
            _needed_once(slot, upstream, runs) if dependency.once else window(reader, slot, dependency, upstream) or ()
        )
    ]


def latest_needed(reader: Version, slot: Slot, catalog: Catalog, among: Container[int]) -> dict[int, Slot]:
    """Returns, for each workflow in `among`, the latest slot that an instance needs directly or through them."""
    latest: dict[int, Slot] = {}
    pending = [(reader, slot)]
    while pending:
        version, own = pending.pop()
        for dependency, upstream, _ in upstreams(version, version.dependencies, catalog):
            if dependency.once or (id_ := upstream.workflow_id) not in among:
                continue
            last = max(window(version, own, dependency, upstream) or (), key=lambda each: each.key, default=None)
            if last and (id_ not in latest or last.key > latest[id_].key):
                latest[id_] = last
                pending.append((upstream, last))
    return latest


def best_runs(
    workflow: int, periods: Iterable[int], outcomes: Outcomes, instances: Callable[[InstanceKey], Instance | None]
) -> list[int]:
    """Returns the few periods that matter to a reader with `once`.

    Running periods come first, with those that wrote after the newest success and then failed. Then come the
    newest successes.
    """
    found = {period: each for period in set(periods) if (each := outcomes(InstanceKey(workflow, period), None))}
    newest = max((each.success for each in found.values() if each.succeeded), default=None)

    def is_unfinished(period: int, outcome: UpstreamState) -> bool:
        if outcome.succeeded or newest is None or outcome.instance_state is InstanceState.RUNNING:
            return outcome.instance_state is InstanceState.RUNNING
        instance = instances(InstanceKey(workflow, period))
        tasks = instance.tasks.values() if instance else ()
        return any(task.success > newest and task.node.spec.connections and not task.node.only_reads for task in tasks)

    ranks = {
        period: (is_unfinished(period, each), each.succeeded, each.success, period) for period, each in found.items()
    }
    ranked = sorted(ranks, key=ranks.__getitem__, reverse=True)
    return ranked[: _RUNS_KEPT + sum(rank[0] for rank in ranks.values())]


def _needed_once(slot: Slot, upstream: Version, runs: Runs) -> list[Slot]:
    """Returns the slot of the upstream's best run or, if the upstream never ran, the slot that should run."""
    timetable, at = upstream.timetable, slot.at.timestamp()
    best = next(filter(None, map(timetable.unbounded.by_key, runs(upstream.workflow_id))), None)
    best = best or timetable.latest(at) or next(timetable.after(at), None)
    return [best] if best else []


def selects_nothing(reader: Version, slot: Slot, catalog: Catalog) -> bool:
    return any(
        dependency.offset is not None and window(reader, slot, dependency, upstream) is None
        for dependency, upstream, _ in upstreams(reader, reader.dependencies, catalog)
    )


def previous_needs(reader: Version, slot: Slot, earliest: int | None, outcomes: Outcomes) -> list[Need]:
    """The workflow's own previous slot, if it waits for one. `earliest` is the key of its earliest instance."""
    if reader.spec.previous is None:
        return []
    return [need for need, is_awaited in previous_slots(reader, slot, earliest, outcomes) if is_awaited]


def previous_slots(
    reader: Version, slot: Slot, earliest: int | None, outcomes: Outcomes
) -> Iterator[tuple[Need, bool]]:
    """Yields the earlier slots back to the one that `previous` waits for, each with whether it is awaited.

    Without a `start`, the workflow's history begins at its earliest instance.
    """
    when = reader.spec.previous
    for before in reader.timetable.possible.preceding(slot.key) if when else ():
        need = Need(reader, before, None, when or "success", is_read=when == "success")
        if reader.spec.start is None and (earliest is None or before.key < earliest):
            yield need, False
            return
        outcome = outcomes(need.key, None)
        is_missed = outcome is not None and outcome.halt is Halt.MISSED
        yield need, not is_missed
        if not is_missed:
            return
