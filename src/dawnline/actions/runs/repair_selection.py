"""Selects the instances of a repair."""

from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.runs.requests import RepairRequest
from dawnline.actions.runs.table_refills import TableRefills
from dawnline.core.planning.repairs import Scope, add_readers, select_repair
from dawnline.core.planning.selection import SelectedSlot, Selection
from dawnline.core.rules.workflows.schedule_gaps import still_held
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.states import ItemState
from dawnline.messages import Message
from dawnline.store.queries import needs_attention, reads


def select(context: ReadContext, selection: Selection, request: RepairRequest, refills: TableRefills) -> None:
    """Without named workflows, selects from the whole space and its downstream workflows in other spaces."""
    named = {context.workflow(each, request.space, online=True, role="operator").id for each in request.workflows}
    online = filter(context.caller.sees, context.catalog.online_versions())
    of_space = {each.workflow_id for each in online if request.space in (None, each.name.space)}
    concerned = context.snapshot.downstream(named or of_space)
    in_doubt = needs_attention.may_have_succeeded(context.connection)

    def objection(pick: SelectedSlot) -> str | None:
        workflow, day = pick.version.workflow_id, pick.slot.bizdate
        if workflow not in concerned or not (request.first or day) <= day <= (request.last or day):
            return ""
        if named and workflow not in named:
            return Message("plans.not_named")
        if not named and workflow not in of_space:
            outcome = context.history.outcome(pick.key, None)
            return None if outcome and outcome.succeeded else ""  # Failures in another space are not repaired.
        if pick.key in in_doubt:
            return Message("plans.may_have_committed")
        return None

    select_repair(selection, reads.unsound(context.connection), objection)
    while not request.ignore_dependencies and (added := refills.add("all" if request.upstream else "repair")):
        add_readers(selection, added, objection)
    _note_unrun(context, selection)
    _note_held(context, selection, objection)


def _note_held(context: ReadContext, selection: Selection, objection: Scope) -> None:
    """Reports held slots. They have no instance to repair, and an operator must decide whether they run."""
    for hold in needs_attention.holds(context.connection):
        version = context.catalog.online(hold.workflow)
        if (
            version
            and context.caller.sees(version)
            and (held := still_held(context.history, version, hold.keys, context.now))
        ):
            picks = [SelectedSlot(version, slot) for slot in held]
            reason = Message("plans.held", workflow=version.name.name, first=held[0].bizdate, last=held[1].bizdate)
            for pick in [each for each in picks if objection(each) is None][:1]:
                selection.leave_out(pick, reason)


def _note_unrun(context: ReadContext, selection: Selection) -> None:
    """Reports the steps that a failed backfill never ran. Only that backfill has the options to run them with."""
    instances = (context.snapshot.instance(pick.key) for pick in selection)
    for operation in sorted({each.run.operation or 0 for each in instances if each and not each.stale} - {0}):
        is_blocked = context.history.has_blocked_steps(operation)
        reason = Message("plans.runs_after_upstream" if is_blocked else "plans.runs_on_resume", id=operation)
        for row in reads.items(context.connection, operation, [ItemState.NOT_RUN], None, None):
            key, version = InstanceKey(row.definition_id, row.period), context.catalog.online(row.definition_id)
            slot = version and version.timetable.by_key(key.period)
            if version and slot and not row.scope and context.history.outcome(key, None) is None:
                selection.leave_out(SelectedSlot(version, slot), reason)
