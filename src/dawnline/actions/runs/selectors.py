"""Resolves the names and options of each kind of request, and calls the core to select its instances."""

from datetime import datetime

from dawnline.actions.common import trust_checks
from dawnline.actions.common.read_context import NamedInstance, ReadContext, require_online
from dawnline.actions.runs import requests
from dawnline.actions.runs.replaced_tables import TableRefills
from dawnline.core.planning import request_kinds
from dawnline.core.planning.request_kinds import RerunSelector, Scope, add_readers, pick_rerun, select_repair, task_in
from dawnline.core.planning.selection import SelectedSlot, Selection
from dawnline.core.rules.operations.reset_selection import version_to_mark
from dawnline.core.rules.workflows.lifecycle import still_held
from dawnline.core.state.descriptions import describe_instance
from dawnline.core.state.instances import Instance, InstanceKey, adhoc_scope
from dawnline.core.state.states import ItemState
from dawnline.core.state.task_subsets import names_of, with_following
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message, join
from dawnline.store.queries import needs_attention, reads
from dawnline.tasks.registry import task_type

_START_TOLERANCE_SECONDS = 60


def select_run(context: ReadContext, selection: Selection, request: requests.RunRequest) -> None:
    workflow = context.workflow(request.workflow, request.space, online=True, role="operator")
    version, scope = workflow.version, adhoc_scope("run", request.request_id) if request.adhoc else ""
    if request.id is not None:
        raise InputError(Message("runs.run_by_id"))
    for named in context.at(workflow, request, or_due=True):
        selection.add(SelectedSlot(version, named.slot, scope=scope))
    _stop_at_due(context, selection, request)


def select_draft(context: ReadContext, selection: Selection, request: requests.DraftRun) -> None:
    workflow = context.workflow(request.workflow, request.space, role="developer")
    version = context.history.version(workflow, request.version)
    tasks = frozenset(map(version.find_task, request.tasks)) or None
    # A test needs only one slot of a date.
    named = context.at(LiveWorkflow(version, online=False, fired=0), request, or_due=True)[-1]
    selection.add(SelectedSlot(version, named.slot, tasks, scope=adhoc_scope("test", request.request_id)))


def select_backfill(context: ReadContext, selection: Selection, request: requests.BackfillRequest) -> float | None:
    """Returns the start time, if the request gives one."""
    named = [context.part(each, request.space, online=True, role="operator") for each in request.workflows]
    known_spaces = list(filter(context.caller.knows, reads.spaces(context.connection)))
    for space in request.spaces:
        if space not in known_spaces:
            raise InputError(Message("runs.unknown_reader_space", name=space, hint=did_you_mean(space, known_spaces)))
    if (request.spaces or request.types or request.range_only) and not request.downstream:
        raise InputError(Message("runs.filters_need_downstream"))
    version, start_at = named[0].version, None
    if request.start_at is not None:
        time = context.time(request.start_at, version.name.space)
        # Refuse a past time. Otherwise a typing error would start work at once that was meant for the night.
        if (start_at := time.timestamp()) < context.now - _START_TOLERANCE_SECONDS:
            raise InputError(Message("runs.start_time_passed", time=time.isoformat()))
    begins = max(start_at or 0, context.now)
    has_begun = request.first <= datetime.fromtimestamp(begins, version.timetable.zone).date()
    backfill = request_kinds.BackfillSelector(
        named,
        request.first,
        request.last,
        downstream=request.downstream,
        range_only=request.range_only,
        spaces=request.spaces,
        types=[task_type(name.lower()).name for name in request.types],
        include=[context.part(each, request.space, online=True) for each in request.include],
        exclude=[context.part(each, request.space) for each in request.exclude],
        between=request.between,
        skip_frozen=request.skip_frozen,
        only_unsuccessful=request.only_unsuccessful,
        due_by=begins if (has_begun if request.only_due is None else request.only_due) else None,
    )
    request_kinds.select_backfill(selection, backfill)
    if not selection and not selection.left_out:
        try:
            version.timetable.on_date(request.last)
        except InputError as error:
            name, first, last = version.name.name, request.first, request.last
            raise InputError(Message("runs.empty_range", name=name, first=first, last=last, cause=error)) from None
    return start_at


def _stop_at_due(context: ReadContext, selection: Selection, request: requests.DueOnlyRequest) -> None:
    """Leaves out future slots, unless they are listed or no other slot is selected. A trigger runs its whole date."""
    is_listed = isinstance(request, requests.MarkRequest) and bool(request.ids or request.instances)
    # With `upstream`, a period in progress would add upstream slots that are not due.
    widens = isinstance(request, requests.RunRequest) and request.upstream
    has_begun = not (is_listed or isinstance(request, requests.TriggeredRun)) and any(
        (min(pick.slot.start, pick.slot.at) if widens else pick.slot.at).timestamp() <= context.now
        for pick in selection
    )
    if has_begun if request.only_due is None else request.only_due:
        request_kinds.leave_out_future(selection, context.now)


def omit_parts(
    context: ReadContext, selection: Selection, request: requests.BackfillRequest | requests.RepairRequest
) -> None:
    for part in request.omit:
        version = context.workflow(part.workflow, request.space).version
        periods = None if part.slots is None else {version.timetable.at(time).key for time in part.slots}
        names = None if part.tasks is None else names_of(version, map(version.find_task, part.tasks))
        request_kinds.omit(selection, version, periods, names)


def select_reruns(context: ReadContext, selection: Selection, request: requests.ExistingInstancesRequest) -> None:
    """Leaves out the instances to which the request does not apply. Refuses all if the version to use is unclear."""
    downstream = isinstance(request, requests.RerunRequest) and request.downstream
    chosen, resumes = context.chosen_tasks(request), isinstance(request, requests.ResumeRequest)
    if downstream and not (request.tasks or any(chosen.values())):
        raise InputError(Message("plans.downstream_needs_task"))
    for named in context.matching(request):
        tasks = chosen.get(named.key) or request.tasks
        whole = SelectedSlot(named.workflow.version, named.slot, scope=named.scope)
        instance = context.snapshot.instance(named.key)
        if not named.workflow.online:
            selection.leave_out(whole, Message("plans.offline"))
        elif instance is None:
            selection.leave_out(whole, Message("plans.never_ran"))
        elif resumes and pick_rerun(instance, RerunSelector(resumes, tasks, latest=False)).tasks == frozenset():
            # The instance's own version decides, so that a success is left alone whichever version is online.
            state = Message(f"scheduler.state_{instance.state}")
            selection.leave_out(whole, Message("plans.nothing_to_resume", state=state))
        else:
            try:
                selection.add(pick_rerun(instance, RerunSelector(resumes, tasks, downstream, request.latest)))
            except InputError as error:
                raise type(error)(join(": ", [describe_instance(whole.version, whole.slot), error])) from None


def select_marks(context: ReadContext, selection: Selection, request: requests.MarkRequest) -> None:
    declared: set[str] = set()
    chosen = context.chosen_tasks(request)
    for named in context.matching(request):
        require_online(named.workflow)
        instance = context.snapshot.instance(named.key)
        pick = _pick_mark(named, instance, chosen.get(named.key) or request.tasks)
        names = pick.names or pick.version.nodes.keys()
        declared.update(output for name in names for output in pick.version.spec.tasks[name].outputs)
        if instance is not None and pick.names is not None and pick.version is instance.version:
            _check_outputs(instance, pick.names, request)
        selection.add(pick)
    if request.outputs:
        versions = {each.version for each in selection}
        trust_checks.check_values(context, versions, reads.spaces(context.connection), request.outputs)
    if selection and (unknown := request.outputs.keys() - declared):
        raise InputError(Message("plans.unknown_output", output=min(unknown)))
    _stop_at_due(context, selection, request)


def _pick_mark(named: NamedInstance, instance: Instance | None, tasks: list[str]) -> SelectedSlot:
    online = named.workflow.version
    version = version_to_mark(instance) if instance else online
    slot = instance.slot if instance and version is instance.version else named.slot
    keys = frozenset(version.task_key(task_in(version, online, name)) for name in tasks)
    return SelectedSlot(version, slot, keys or None, scope=named.scope)


def _check_outputs(instance: Instance, marked: set[str], request: requests.MarkRequest) -> None:
    """Checks that no task downstream of a marked task gets an empty value for the marked task's output."""
    spec = instance.version.spec
    for name in sorted(with_following(instance.version, marked) - marked):
        for output, source in () if instance.tasks[name].succeeded else spec.output_sources(name).items():
            default = (spec.params | spec.tasks[name].params).get(output)
            is_known = output in request.outputs or output in spec.tasks[source].measures
            has_kept = instance.tasks[source].succeeded
            if source in marked and not (is_known or has_kept or (default and default.value is not None)):
                raise InputError(Message("plans.output_required", task=name, output=output, source=source))


def select_repairs(
    context: ReadContext, selection: Selection, request: requests.RepairRequest, refills: TableRefills
) -> None:
    """Without named workflows, selects from the whole space and its downstream workflows in other spaces."""
    named = {context.workflow(each, request.space, online=True, role="operator").id for each in request.workflows}
    online = filter(context.caller.sees, context.catalog.online_versions())
    of_space = {each.workflow_id for each in online if request.space in (None, each.name.space)}
    concerned = context.snapshot.downstream(named or of_space)
    in_doubt = needs_attention.may_have_succeeded(context.connection)

    def reason_to_skip(pick: SelectedSlot) -> str | None:
        workflow, day = pick.version.workflow_id, pick.slot.bizdate
        if workflow not in concerned or not (request.first or day) <= day <= (request.last or day):
            return ""
        if named and workflow not in named:
            return Message("plans.not_named")
        if not named and workflow not in of_space:
            outcome = context.history.outcome(pick.key, None)
            return None if outcome and outcome.succeeded else ""  # Failures in another space are not repaired.
        return Message("plans.may_have_committed") if pick.key in in_doubt else None

    select_repair(selection, reads.failed_or_stale(context.connection), reason_to_skip)
    while not request.ignore_dependencies and (added := refills.add("all" if request.upstream else "repair")):
        add_readers(selection, added, reason_to_skip)
    _note_unrun(context, selection)
    _note_held(context, selection, reason_to_skip)


def _note_held(context: ReadContext, selection: Selection, reason_to_skip: Scope) -> None:
    """Reports held slots. They have no instance to repair, and an operator must decide whether they run."""
    for hold in needs_attention.holds(context.connection):
        version = context.catalog.online(hold.workflow)
        if version is None or not context.caller.sees(version):
            continue
        picks = [SelectedSlot(version, it) for it in still_held(context.history, version, hold.keys, context.now) or ()]
        if pick := next((each for each in picks if reason_to_skip(each) is None), None):
            first, last = picks[0].slot.bizdate, picks[1].slot.bizdate
            selection.leave_out(pick, Message("plans.held", workflow=version.name.name, first=first, last=last))


def _note_unrun(context: ReadContext, selection: Selection) -> None:
    """Reports the steps that a failed backfill never ran. Only that backfill knows the options that they need."""
    instances = (context.snapshot.instance(pick.key) for pick in selection)
    for operation in sorted({each.run.operation or 0 for each in instances if each and not each.stale} - {0}):
        is_blocked = context.history.has_blocked_steps(operation)
        reason = Message("plans.runs_after_upstream" if is_blocked else "plans.runs_on_resume", id=operation)
        for row in reads.items(context.connection, operation, [ItemState.NOT_RUN], None, None):
            key, version = InstanceKey(row.definition_id, row.period), context.catalog.online(row.definition_id)
            slot = version and version.timetable.by_key(key.period)
            if version and slot and not row.scope and context.history.outcome(key, None) is None:
                selection.leave_out(SelectedSlot(version, slot), reason)
