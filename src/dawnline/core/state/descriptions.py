"""Names instances, operations and unmet dependencies in messages."""

from dawnline.core.state.dependencies import Need, NeedStatus, UpstreamState
from dawnline.core.state.operations import Operation
from dawnline.core.state.workflows import Version
from dawnline.messages import Message
from dawnline.model.dates.slots import Grain, Slot


def describe_instance(version: Version, slot: Slot, task: str | None = None) -> Message:
    """Names an instance, or one of its tasks."""
    if task:
        return Message("scheduler.task_of", task=task, instance=describe_instance(version, slot))
    name, day = version.name.name, slot.bizdate
    if version.timetable.grain is Grain.DAY:
        return Message("scheduler.instance", workflow=name, date=day)
    time = f"{slot.at:%Y-%m-%d %H:%M:%S}".removesuffix(":00")
    return Message("scheduler.instance_at_slot", workflow=name, date=day, slot=slot.at.isoformat(), time=time)


def describe_operation(operation: Operation) -> Message:
    return Message("scheduler.operation", kind=Message(f"scheduler.kind_{operation.kind}"), name=operation.name)


def describe_need(need: Need, status: NeedStatus, outcome: UpstreamState | None) -> Message:
    """Names the upstream instance of an unmet dependency, and says what is wrong with that instance."""
    if outcome is None and need.once:
        return Message("scheduler.need_once", workflow=need.upstream.name.name)
    task = need.task and need.upstream.task_names.get(need.task, need.task)
    upstream = describe_instance(need.upstream, need.slot, task)
    if outcome is None:
        return Message("scheduler.need_never_ran", upstream=upstream)
    if status is NeedStatus.EARLY:
        return Message("scheduler.need_early", upstream=upstream)
    if status is NeedStatus.OTHER_PERIOD:
        return Message("scheduler.need_other_period", upstream=upstream)
    if task and outcome.finished:
        return Message("scheduler.need_unsuccessful", upstream=upstream)
    state = Message(f"scheduler.state_{outcome.instance_state}")
    return Message("scheduler.need_in_state", upstream=upstream, state=state)
