"""Putting the reasons for which work waits, or is refused, into words."""

from dawnline.core.state.dependencies import Need, NeedStatus, UpstreamState
from dawnline.core.state.limits import LimitKind
from dawnline.core.state.workflows import Version
from dawnline.model.dates.slots import Grain, Slot

LIMITS = {
    LimitKind.MAX_PARALLEL: "its workflow's max_parallel is reached",
    LimitKind.PARALLEL: "the backfill's --parallel is reached",
    LimitKind.TASK_LIMIT: "its workflow's task_limit is reached",
    LimitKind.SPACE_TASKS: "its space's limit of running tasks is reached",
    LimitKind.SPACE_INSTANCES: "its space's limit of running instances is reached",
    LimitKind.CONNECTION: "its connection's limit is reached",
    LimitKind.WAREHOUSE_FILE: "another task is using the warehouse's file",
    LimitKind.WORKERS: "every worker (DAWNLINE_WORKERS) is taken",
}


def describe_instance(version: Version, slot: Slot) -> str:
    if version.timetable.grain is Grain.DAY:
        return f"{version.name.name} for {slot.bizdate}"
    return f"{version.name.name} for {slot.bizdate} (slot {slot.at.isoformat()})"


def describe_need(need: Need, standing: NeedStatus, outcome: UpstreamState | None) -> str:
    subject = describe_instance(need.upstream, need.slot)
    if need.task is not None:
        subject = f'task "{need.upstream.task_names.get(need.task, need.task)}" of {subject}'
    if outcome is None and need.once:
        return f"one success of {need.upstream.name.name}, which never ran"
    if outcome is None:
        return f"{subject}, which never ran"
    if standing is NeedStatus.EARLY:
        return f"{subject}, which was begun before its slot was due and so counts only for that request"
    if standing is NeedStatus.OTHER_PERIOD:
        return f"{subject}, which ran under another schedule and covered another period"
    if need.task is not None and outcome.finished:
        return f"{subject}, which did not succeed"
    return f"{subject}, whose state is {outcome.instance_state}"
