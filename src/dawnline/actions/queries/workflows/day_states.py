"""One business date of a workflow, summed up for a node of a graph."""

from collections.abc import Collection
from datetime import date

from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.responses import View
from dawnline.core.state.states import InstanceState
from dawnline.core.state.workflows import Version
from dawnline.store.queries.day_states import StateGroup, groups_on

_WORST_FIRST = ("failed", "suspended", "not_triggered", "frozen", "running", "waiting", "cancelled", "success")


class DayState(View):
    state: InstanceState
    """Of several instances, the one that most needs attention."""
    instance: int
    """The id of one in that state."""
    stale: bool
    counts: dict[InstanceState, int]


def severity(day: DayState | StateGroup) -> int:
    """The lowest is the worst."""
    return _WORST_FIRST.index(day.state)


def day_states(context: ReadContext, versions: Collection[Version], day: date | None) -> dict[int, DayState]:
    """By workflow. One that has no stored instance on that date is left out."""
    found: dict[int, DayState] = {}
    for group in sorted(groups_on(context.connection, versions, day), key=severity) if day else ():
        whole = found.setdefault(
            group.workflow, DayState(state=group.state, instance=group.first_id, stale=False, counts={})
        )
        whole.stale |= bool(group.stale)
        whole.counts[group.state] = group.instances
    return found
