"""Turns a request into a plan. This does not use the engine, so a large plan can be made in a subprocess."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from types import MappingProxyType
from typing import NamedTuple

from dawnline.actions.access.rights import sql_names
from dawnline.actions.common.confirmation import settle
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.responses import planned
from dawnline.actions.runs import repair_selection, rerun_selection
from dawnline.actions.runs.latest_dates import LatestDates
from dawnline.actions.runs.param_checks import PlannedValues, planned_values
from dawnline.actions.runs.replaced_tables import ReadLineage, ReplacedTables
from dawnline.actions.runs.requests import (
    AnyLaunch,
    BackfillRequest,
    BulkRequest,
    CatchupRequest,
    DraftRun,
    DueOnlyRequest,
    LeftOutInstance,
    MarkRequest,
    OmittedPart,
    PlanSummary,
    RepairRequest,
    RerunRequest,
    ResumeRequest,
    RunOptionsRequest,
    RunRequest,
    SelectedInstance,
    TriggeredRun,
)
from dawnline.actions.runs.table_refills import TableRefills
from dawnline.core.planning import request_kinds
from dawnline.core.planning.expansion import add_upstream, would_go_stale
from dawnline.core.planning.ordering import Plan, Sequence, make_plan
from dawnline.core.planning.repairs import leave_out_futile
from dawnline.core.planning.selection import PlanLimits, SelectedSlot, Selection
from dawnline.core.rules.tasks.overwrites import same_date
from dawnline.core.state.descriptions import describe_instance
from dawnline.core.state.instances import InstanceKey, adhoc_scope
from dawnline.core.state.operations import UNLIMITED, Operation, OperationKind, OperationOptions, PlanStep
from dawnline.core.state.task_subsets import names_of, with_readers
from dawnline.core.state.workflows import LiveWorkflow, Version
from dawnline.errors import ForbiddenError, InputError, did_you_mean
from dawnline.messages import Message, code_of, join
from dawnline.store.queries import reads
from dawnline.tasks.registry import task_type

_REASONS_NAMED = 5
_JUST_PASSED = 60
_CATCHUP_SEQUENCES: dict[str, Sequence | None] = {"parallel": None, "ordered": "asc", "until_failure": "until_failure"}


class ProposedPlan(NamedTuple):
    operation: Operation
    steps: list[PlanStep]
    summary: PlanSummary
    workflows: frozenset[int]
    """The workflows that the plan runs."""


def propose(context: ReadContext, request: AnyLaunch, limits: PlanLimits, read_lineage: ReadLineage) -> ProposedPlan:
    selection = Selection(context.snapshot, limits)
    own_version = isinstance(request, RerunRequest | ResumeRequest) and not request.latest
    replaced = ReplacedTables(context, read_lineage)
    latest, refills = (
        LatestDates(context, selection, replaced),
        TableRefills(selection, replaced, own_version=own_version),
    )
    kind: OperationKind
    sequence, start_at = None, None
    match request:
        case CatchupRequest():
            return _catchup(context, selection, latest, request)
        case MarkRequest():
            rerun_selection.select_marks(context, selection, request)
            _stop_at_due(context, selection, request)
            _authorize(context, selection, request.outputs)
            _refuse_if_empty(selection)
            terms = OperationOptions(own_version=True, outputs=request.outputs)
            operation = Operation("mark-success", _subject(selection), context.caller.name, request.request_id, terms)
            plan = make_plan(selection, order_only=True)
            digest = settle(request, _plan_lines(plan, {}))
            return _proposal(context, selection, operation, plan, latest=None, digest=digest)
        case DraftRun():
            kind = "run"
            _select_draft(context, selection, request)
        case RunRequest():
            kind = "run"
            _select_run(context, selection, request)
            _stop_at_due(context, selection, request)
        case BackfillRequest():
            kind, sequence = "backfill", request.order
            start_at = _select_backfill(context, selection, request)
        case RepairRequest():
            kind = "repair"
            repair_selection.select(context, selection, request, refills)
        case RerunRequest() | ResumeRequest():
            kind = "resume" if isinstance(request, ResumeRequest) else "rerun"
            rerun_selection.select_amendments(context, selection, request)

    name = _name(context, selection, request)
    if request.upstream:
        add_upstream(selection)
    if kind != "repair" and not request.ignore_dependencies:
        excluded = request.exclude if isinstance(request, BackfillRequest) else ()
        refills.add("all" if request.upstream else "harmless", {context.part(each, request.space) for each in excluded})
    latest.add(own_version=own_version)
    for omission in request.omit if isinstance(request, BulkRequest) else ():
        _omit(context, selection, omission, request.space)
    _authorize(context, selection, request.params)
    if kind != "repair":
        _refuse_if_empty(selection)
    elif not request.ignore_dependencies:
        request_kinds.leave_out_unmet(selection)
        leave_out_futile(selection)
    values = planned_values(context, selection, request.params, keeps=kind in ("rerun", "resume", "repair"))
    parallel = request.parallel if isinstance(request, BulkRequest) else None
    parallel = UNLIMITED if parallel == "unlimited" else parallel
    terms = OperationOptions(
        request.params, parallel, request.ignore_dependencies, request.no_retry, start_at, own_version
    )
    terms = replace(
        terms, order=sequence, overwrites=latest.terms(), refills=refills.terms() if kind == "resume" else {}
    )
    if isinstance(request, DraftRun):
        terms = replace(terms, draft=request.version)
    if isinstance(request, TriggeredRun):
        terms = replace(terms, counts_at_once=not context.catalog.by_id[next(iter(selection)).key.workflow].fires)
    plan = make_plan(
        selection,
        ignore_dependencies=request.ignore_dependencies,
        sequence=sequence,
        table_readers=latest.table_readers(),
        one_at_a_time=latest.staging,
    )
    operation = Operation(kind, name, context.caller.name, request.request_id, terms)
    digest = settle(request, _plan_lines(plan, values))
    return _proposal(context, selection, operation, plan, digest=digest, values=values, latest=latest)


def _stop_at_due(context: ReadContext, selection: Selection, request: DueOnlyRequest) -> None:
    """Leaves out future slots, unless they are listed or are all that is selected. A trigger runs its whole date."""
    is_listed = isinstance(request, MarkRequest) and bool(request.ids or request.instances)
    # With its upstream, a period in progress would take in hours that have not come.
    widens = isinstance(request, RunRequest) and request.upstream
    has_begun = not (is_listed or isinstance(request, TriggeredRun)) and any(
        (min(pick.slot.start, pick.slot.at) if widens else pick.slot.at).timestamp() <= context.now
        for pick in selection
    )
    if has_begun if request.only_due is None else request.only_due:
        request_kinds.leave_out_future(selection, context.now)


def _omit(context: ReadContext, selection: Selection, omission: OmittedPart, space: str | None) -> None:
    version = context.workflow(omission.workflow, space).version
    periods = None if omission.slots is None else {version.timetable.at(time).key for time in omission.slots}
    names = None if omission.tasks is None else names_of(version, map(version.find_task, omission.tasks))
    request_kinds.omit(selection, version, periods, names)


def _plan_lines(plan: Plan, values: PlannedValues) -> Iterator[object]:
    """Yields the lines of the plan's digest. An ad hoc run's scope is left out, as it depends on the request id."""
    for pick in plan.picks:
        tasks = pick.tasks and sorted(pick.tasks)
        yield pick.version.workflow_id, pick.version.number, pick.slot.key, tasks, values.get(pick.key)


def _authorize(context: ReadContext, selection: Selection, values: Collection[str]) -> None:
    """Requires the operator role for each workflow that the plan runs, but not for those that only order its steps."""
    caller = context.caller
    if caller.is_admin:
        return
    versions = dict.fromkeys(pick.version for pick in selection)
    if not all(map(caller.sees, versions)):
        raise ForbiddenError(Message("runs.plan_has_hidden_workflows"))
    given = {key.rpartition(":")[2].strip() for key in values}
    for version in versions:
        caller.require("operator", version, Message("runs.subject_plan"))
        if is_code := given & sql_names(version.spec) if given else None:
            caller.require("developer", version, Message("runs.subject_sql_value", name=min(is_code)))
    for key in [key for key, (pick, _) in selection.left_out.items() if not caller.sees(pick.version)]:
        del selection.left_out[key]


def _select_run(context: ReadContext, selection: Selection, request: RunRequest) -> None:
    workflow = context.workflow(request.workflow, request.space, online=True, role="operator")
    version, scope = workflow.version, adhoc_scope("run", request.request_id) if request.adhoc else ""
    if request.id is not None:
        raise InputError(Message("runs.run_by_id"))
    for named in context.at(workflow, request, or_due=True):
        selection.add(SelectedSlot(version, named.slot, scope=scope))


def _select_draft(context: ReadContext, selection: Selection, request: DraftRun) -> None:
    version = context.history.version(
        context.workflow(request.workflow, request.space, role="developer"), request.version
    )
    tasks = frozenset(map(version.find_task, request.tasks)) or None
    # Of a date with many slots, one is enough for a test.
    named = context.at(LiveWorkflow(version, online=False, fired=0), request, or_due=True)[-1]
    selection.add(SelectedSlot(version, named.slot, tasks, scope=adhoc_scope("test", request.request_id)))


def _select_backfill(context: ReadContext, selection: Selection, request: BackfillRequest) -> float | None:
    """Returns the start time, if the request gives one."""
    named = [context.part(each, request.space, online=True, role="operator") for each in request.workflows]
    known_spaces = list(filter(context.caller.knows, reads.spaces(context.connection)))
    for space in request.spaces:
        if space not in known_spaces:
            raise InputError(Message("runs.unknown_reader_space", name=space, hint=did_you_mean(space, known_spaces)))
    if (request.spaces or request.types or request.range_only) and not request.downstream:
        raise InputError(Message("runs.filters_need_downstream"))
    start_at = None if request.start_at is None else _start_time(context, request.start_at, named[0].version.name.space)
    begins = max(start_at or 0, context.now)
    has_begun = request.first <= datetime.fromtimestamp(begins, named[0].version.timetable.zone).date()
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
        _refuse_empty_range(named[0].version, request)
    return start_at


def _start_time(context: ReadContext, text: str, space: str) -> float:
    """Refuses a time in the past: after a typing error, work meant for the night would start at once."""
    time = context.time(text, space)
    if time.timestamp() < context.now - _JUST_PASSED:
        raise InputError(Message("runs.start_time_passed", time=time.isoformat()))
    return time.timestamp()


def _refuse_empty_range(version: Version, request: BackfillRequest) -> None:
    try:
        version.timetable.on_date(request.last)
    except InputError as error:
        raise InputError(
            Message("runs.empty_range", name=version.name.name, first=request.first, last=request.last, cause=error)
        ) from None


def _catchup(context: ReadContext, selection: Selection, latest: LatestDates, request: CatchupRequest) -> ProposedPlan:
    workflow = context.workflow(request.workflow, request.space)
    version, terms, sequence = workflow.version, OperationOptions(), None
    if workflow.online and (catchup := version.spec.catchup):
        request_kinds.select_catchup(selection, workflow)
        latest.add(own_version=False)
        request_kinds.leave_out_unmet(selection)
        planned_values(context, selection, {}, keeps=False)
        terms = OperationOptions(parallel=catchup.parallel, start_at=version.spec.catchup_at, overwrites=latest.terms())
        sequence = _CATCHUP_SEQUENCES[catchup.order]
    operation = Operation("catchup", version.name.name, context.caller.name, request.request_id, terms)
    plan = make_plan(selection, sequence=sequence, table_readers=latest.table_readers(), one_at_a_time=latest.staging)
    return _proposal(context, selection, operation, plan, latest=latest)


def _refuse_if_empty(selection: Selection) -> None:
    """Refuses an empty plan, unless that is because the instances have succeeded, as `only_unsuccessful` expects."""
    left_out = list(selection.left_out.values())
    if selection or any(code_of(reason) == "plans.succeeded" for _, reason in left_out):
        return
    lines = [describe_instance(pick.version, pick.slot) + ": " + reason for pick, reason in left_out[:_REASONS_NAMED]]
    if len(left_out) > len(lines):
        lines.append(Message("plans.and_more", count=len(left_out) - len(lines)))
    if any(code_of(reason) == "plans.not_due" for _, reason in left_out):
        lines.append(Message("plans.not_due_advice"))
    raise InputError(join("\n", lines) if lines else Message("plans.no_instance_matches"))


def _subject(selection: Selection) -> str:
    names = {pick.version.name for pick in selection}
    return names.pop().name if len(names) == 1 else f"{len(names)} workflows"


def _name(context: ReadContext, selection: Selection, request: RunOptionsRequest) -> str:
    if not isinstance(request, BackfillRequest | RepairRequest):
        return _subject(selection)
    named = [context.part(each, request.space).version for each in request.workflows]
    version = next(chain(named, (pick.version for pick in selection)), None)
    now = datetime.fromtimestamp(context.now, version.timetable.zone if version else UTC)
    return request.name or f"P_{named[0].name.name if len(set(named)) == 1 else context.caller.name}_{now:%Y%m%d%H%M%S}"


def _stale_within(selection: Selection) -> Iterator[InstanceKey]:
    """The instances of which a task has read a selected one, and is not run with it."""
    for pick in selection:
        if (names := pick.names) is not None and not pick.scope:
            readers = map(pick.version.task_key, with_readers(pick.version, names) - names)
            outcomes = (selection.snapshot.history.outcome(pick.key, task) for task in readers)
            if any(outcome and outcome.succeeded for outcome in outcomes):
                yield pick.key


def _under_adhoc(selection: Selection) -> Iterator[InstanceKey]:
    """The scheduled instances whose data its ad hoc ones may write over."""
    for pick in selection:
        version = pick.version
        if pick.scope and not all(version.nodes[name].only_reads for name in pick.names or version.nodes):
            yield from same_date(version, selection.snapshot.catalog.by_id[version.workflow_id].version, pick.slot)


def _proposal(
    context: ReadContext,
    selection: Selection,
    operation: Operation,
    plan: Plan,
    *,
    latest: LatestDates | None,
    digest: str | None = None,
    values: PlannedValues = MappingProxyType({}),
) -> ProposedPlan:
    """`latest` is None for a plan that runs nothing, and so makes nothing stale."""
    catalog, restoring = selection.snapshot.catalog, latest.added if latest else set()
    overwritten = [*_under_adhoc(selection), *latest.overwritten()] if latest else []
    stale = []
    for key in sorted(chain(would_go_stale(selection, overwritten), _stale_within(selection))) if latest else ():
        version = catalog.by_id[key.workflow].version
        if context.caller.sees(version) and (slot := version.timetable.unbounded.by_key(key.period)):
            stale.append(planned(version, slot))
    summary = PlanSummary(
        instances=[
            planned(
                pick.version,
                pick.slot,
                SelectedInstance,
                tasks=None if pick.tasks is None else sorted(pick.names or ()),
                restores=pick.key in restoring,
                **values.get(pick.key, {}),
            )
            for pick in plan.picks
        ],
        left_out=[
            planned(pick.version, pick.slot, LeftOutInstance, reason=why, code=code_of(why))
            for pick, why in selection.left_out.values()
        ],
        stale=stale,
        digest=digest,
    )
    if dates := {pick.slot.bizdate for pick in plan.picks if pick.key not in restoring}:
        operation.terms = replace(operation.terms, first=min(dates).isoformat(), last=max(dates).isoformat())
    workflows = frozenset(pick.version.workflow_id for pick in plan.picks)
    return ProposedPlan(operation, plan.steps, summary, workflows)
