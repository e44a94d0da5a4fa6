"""Puts a selection in the order of the full dependency graph."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from itertools import islice, pairwise
from types import MappingProxyType
from typing import Literal

from dawnline.core.planning.selection import ZONES_AND_LAG, PlanSnapshot, SelectedSlot, Selection
from dawnline.core.state.dependencies import Need
from dawnline.core.state.descriptions import describe_instance
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.operations import PlanStep, StepLink
from dawnline.core.state.task_subsets import lacking, reachable
from dawnline.errors import InputError, UnmetDependencyError
from dawnline.messages import Message
from dawnline.model.definitions.task import LABEL_TASK, PARAMS_TASK, params_task

Sequence = Literal["asc", "desc", "until_failure"]
"""Runs each workflow's slots one at a time: oldest first, newest first, or oldest first until one fails."""

_MAX_NEEDS_NAMED = 10


@dataclass(frozen=True)
class Plan:
    steps: list[PlanStep]
    picks: list[SelectedSlot]
    """The instances that run, in order."""


@dataclass(slots=True)
class _Member:
    pick: SelectedSlot
    selected: bool
    needs: list[Need] = field(default_factory=list)
    links: dict[InstanceKey, StepLink] = field(default_factory=dict)
    passed_over: set[InstanceKey] = field(default_factory=set)

    def link(self, key: InstanceKey, link: StepLink) -> None:
        self.links[key] = max(link, self.links.get(key, link))


def make_plan(
    selection: Selection,
    *,
    ignore_dependencies: bool = False,
    order_only: bool = False,
    sequence: Sequence | None = None,
    table_readers: Mapping[int, Collection[int]] = MappingProxyType({}),
    one_at_a_time: Collection[int] = (),
) -> Plan:
    """Orders a selection. Refuses it if an upstream instance outside it is missing or unsuccessful.

    With `order_only` no task runs, so dependencies decide only the order.
    `table_readers` maps each workflow that replaces a whole table with one date's rows to the readers of the table.
    The dates of the workflows in `one_at_a_time` do not overlap.
    """
    if not selection:
        return Plan([], [])
    selection.estimate_dependencies()
    members = _members(selection)
    outside = [
        (member.pick, need)
        for member in members.values()
        for need in member.needs
        if not _link(selection.snapshot, members, member, need, is_unchecked=ignore_dependencies) and member.selected
    ]
    if not (ignore_dependencies or order_only):
        _refuse_unmet_needs(selection, outside)
    for version in selection.snapshot.upstream_first if sequence or table_readers or one_at_a_time else ():
        picks = sorted(selection.of(version.workflow_id), key=lambda pick: pick.slot.key)
        if (readers := table_readers.get(version.workflow_id)) is not None:
            _order_table_writers(selection, members, picks, readers, sequence)
        elif sequence or version.workflow_id in one_at_a_time:
            _chain(members, picks, sequence or "asc")

    ordinals: dict[InstanceKey, int] = {}
    steps: list[PlanStep] = []
    picks = []
    for key in _in_order(members, newest_first=sequence == "desc"):
        member = members[key]
        after = sorted((ordinals[each], StepLink.ORDER if order_only else link) for each, link in member.links.items())
        tasks = member.pick.tasks if order_only else _with_label(selection.snapshot, member.pick)
        ordinals[key] = ordinal = len(steps)
        passed_over, keys = tuple(sorted(member.passed_over)), tuple(sorted(tasks)) if tasks else None
        steps.append(PlanStep(ordinal, key, member.selected, tuple(after), passed_over, keys))
        if member.selected:
            picks.append(member.pick)
    return Plan(steps, picks)


def _members(selection: Selection) -> dict[InstanceKey, _Member]:
    """Returns the selected instances, and the unselected instances that lie between two of them."""
    members = {pick.key: _Member(pick, True) for pick in selection}
    horizon = min(min(pick.slot.at, pick.slot.end) for pick in selection) - ZONES_AND_LAG
    affected = selection.snapshot.downstream({key.workflow for key in members})
    readers: dict[InstanceKey, list[InstanceKey]] = {}
    pending, dependencies = list(members), 0
    while pending:  # Go upstream, as far as a path could lead back into the selection.
        member = members[key := pending.pop()]
        member.needs = selection.needs(member.pick)
        selection.check_dependencies(dependencies := dependencies + len(member.needs))
        for need in member.needs:
            readers.setdefault(needed := need.key, []).append(key)
            if needed not in members and needed.workflow in affected and max(need.slot.at, need.slot.end) >= horizon:
                members[needed] = _Member(SelectedSlot(need.upstream, need.slot), False)
                pending.append(needed)

    # Go downstream again, and keep only the instances that follow a selected one.
    kept = reachable((key for key, member in members.items() if member.selected), lambda key: readers.get(key, ()))
    return {key: member for key, member in members.items() if key in kept}


def _link(
    snapshot: PlanSnapshot, members: dict[InstanceKey, _Member], reader: _Member, need: Need, *, is_unchecked: bool
) -> bool:
    """Orders the reader after its upstream, if that is in the plan. Returns whether the plan meets the need."""
    key = need.key
    upstream = members.get(key)
    if upstream is None:
        return False
    pick = upstream.pick
    is_direct = upstream.selected and (pick.tasks is None or need.task in pick.tasks)
    if not is_direct:
        if upstream.selected and not snapshot.follows_selected(pick, need):
            reader.link(key, StepLink.ORDER)
            return False
        reader.passed_over.add(key)
    if need.when == "finished":
        reader.link(key, StepLink.ORDER)
    else:  # If the upstream's stored state will not be checked, its result in this plan decides.
        reader.link(key, StepLink.RAN if is_direct and reader.selected and not is_unchecked else StepLink.SUCCEEDED)
    return upstream.selected and snapshot.provides(pick, need)


def _refuse_unmet_needs(selection: Selection, outside: list[tuple[SelectedSlot, Need]]) -> None:
    snapshot = selection.snapshot
    distinct = {(need.key, need.task or "", need.when): (pick, need) for pick, need in reversed(outside)}
    unmet = [distinct[key] for key in sorted(distinct) if not snapshot.suffices(distinct[key][1])]
    named = [(describe_instance(pick.version, pick.slot), need) for pick, need in unmet[:_MAX_NEEDS_NAMED]]
    lines = [Message("plans.instance_needs", instance=name, need=snapshot.describe(need)) for name, need in named]
    blocked_tasks = [
        (pick, name, parent)
        for pick in selection
        if (names := pick.names) is not None
        for name, parent in lacking(snapshot.record_of(pick), pick.version, names)
        if parent != LABEL_TASK and not pick.version.spec.tasks[parent].is_internal
    ]
    lines += (
        Message("plans.task_follows", task=name, instance=describe_instance(pick.version, pick.slot), parent=parent)
        for pick, name, parent in blocked_tasks[:_MAX_NEEDS_NAMED]
    )
    if lines:
        raise refusal(lines, len(unmet) + len(blocked_tasks))


def refusal(lines: Iterable[str], total: int) -> UnmetDependencyError:
    """Builds the error that lists the first unmet dependencies of a plan and counts the rest."""
    named = list(islice(lines, _MAX_NEEDS_NAMED))
    if more := total - len(named):
        named.append(Message("plans.and_more", count=more))
    return UnmetDependencyError(*named)


def _with_label(snapshot: PlanSnapshot, pick: SelectedSlot) -> frozenset[str] | None:
    """Adds the generated tasks: label and workflow parameters if missing, and always the tasks' own parameters."""
    if pick.names is None or pick.tasks is None:
        return None
    version = pick.version
    own = (name for name in map(params_task, pick.names) if name in version.nodes)
    shared = (name for name in (LABEL_TASK, PARAMS_TASK) if name in version.nodes)
    unmade = (name for name in shared if not snapshot.has_succeeded(pick, name))
    return pick.tasks.union(map(version.task_key, (*own, *unmade)))


def _chain(members: dict[InstanceKey, _Member], picks: list[SelectedSlot], sequence: Sequence) -> None:
    """Makes the instances of one workflow run one at a time. `picks` are oldest first."""
    if picks and sequence == "desc" and (version := picks[0].version).spec.previous is not None:
        raise InputError(Message("plans.previous_forbids_newest_first", workflow=version.name.name))
    for before, pick in pairwise(reversed(picks) if sequence == "desc" else picks):
        members[pick.key].link(before.key, StepLink.SUCCEEDED if sequence == "until_failure" else StepLink.ORDER)


def _order_table_writers(
    selection: Selection,
    members: dict[InstanceKey, _Member],
    picks: list[SelectedSlot],
    readers: Collection[int],
    sequence: Sequence | None,
) -> None:
    """Orders the writers of a one-date table: each waits for the previous date's readers. The latest is last."""
    *older, latest = picks
    reading = [pick for reader in readers for pick in selection.of(reader)]
    if sequence == "desc" and reading:
        writer, first_reader = latest.version.name.name, reading[0].version.name.name
        raise InputError(Message("plans.table_forbids_newest_first", writer=writer, reader=first_reader))
    _chain(members, older, sequence or "asc")
    for before in older[:1] if sequence == "desc" else older[-1:]:
        members[latest.key].link(before.key, StepLink.ORDER)
    ends, times = ([getattr(pick.slot, name).timestamp() for pick in picks] for name in ("end", "at"))
    for reader in reading:
        place = max(bisect_right(ends, reader.slot.end.timestamp()), bisect_right(times, reader.slot.at.timestamp()))
        if 0 < place < len(picks):
            members[picks[place].key].link(reader.key, StepLink.ORDER)


def _in_order(members: dict[InstanceKey, _Member], *, newest_first: bool) -> list[InstanceKey]:
    """Sorts the members: upstream first, and otherwise by slot."""
    sorter = TopologicalSorter({key: member.links for key, member in members.items()})
    try:
        sorter.prepare()
    except CycleError:
        raise InputError(Message("plans.no_order")) from None
    ready: list[tuple[float, InstanceKey]] = []
    order = []
    while sorter.is_active():
        for key in sorter.get_ready():
            heappush(ready, (members[key].pick.slot.at.timestamp() * (-1 if newest_first else 1), key))
        order.append(heappop(ready)[1])
        sorter.done(order[-1])
    return order
