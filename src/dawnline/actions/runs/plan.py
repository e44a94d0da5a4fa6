"""Turns a request into a plan. This does not use the engine, so a large plan can be made in a subprocess."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from typing import NamedTuple

from dawnline.actions.access.rights import Caller, sql_names
from dawnline.actions.common import trust_checks
from dawnline.actions.common.lineage_cache import LineageCache
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import check_confirmed
from dawnline.actions.common.responses import PlannedInstance, planned
from dawnline.actions.runs import requests, selectors
from dawnline.actions.runs.late_writes import LatestDates
from dawnline.actions.runs.replaced_tables import ReadLineage, ReplacedTables, TableRefills
from dawnline.actions.runs.requests import AnyLaunch, LeftOutInstance, PlanSummary, SelectedInstance
from dawnline.core.planning import ordering, request_kinds
from dawnline.core.planning.expansion import add_upstream, would_go_stale
from dawnline.core.planning.ordering import Plan, make_plan
from dawnline.core.planning.request_kinds import leave_out_stale_readers
from dawnline.core.planning.selection import LARGEST_PLAN, PlanLimits, SelectedSlot, Selection
from dawnline.core.rules.tasks.reset import next_values
from dawnline.core.rules.tasks.staleness import same_date
from dawnline.core.state.descriptions import describe_instance
from dawnline.core.state.instances import Instance, InstanceKey
from dawnline.core.state.operations import UNLIMITED, Operation, OperationKind, OperationOptions, PlanStep
from dawnline.core.state.task_subsets import with_readers
from dawnline.errors import ForbiddenError, InputError
from dawnline.messages import Message, code_of, join
from dawnline.model.definitions.param_names import parse_address
from dawnline.model.params.values import check_given, check_given_values
from dawnline.store.catalog import read_catalog
from dawnline.store.database import Location, connect
from dawnline.store.queries import reads
from dawnline.store.scheduler.batch_writer import pack_steps
from dawnline.tasks.registry import task_type

_REASONS_NAMED = 5
_CATCHUP_SEQUENCES: dict[str, ordering.Sequence] = {"ordered": "asc", "until_failure": "until_failure"}


PlannedValues = Mapping[InstanceKey, Mapping[str, object]]
"""The `params` and `dropped_params` of each `SelectedInstance` that has any."""


class ProposedPlan(NamedTuple):
    operation: Operation
    steps: list[PlanStep]
    summary: PlanSummary | bytes
    """A subprocess returns it as JSON, if the caller asks for that."""
    workflows: frozenset[int]
    """The workflows that the plan runs."""
    digest: str | None
    pieces: Sequence[bytes] = ()
    """A large plan's packed steps, instead of `steps`. As objects they would cost the server more than running them."""


def propose(context: ReadContext, request: AnyLaunch, limits: PlanLimits, read_lineage: ReadLineage) -> ProposedPlan:
    selection = Selection(context.snapshot, limits)
    own_version = isinstance(request, requests.RerunRequest | requests.ResumeRequest) and not request.latest
    replaced = ReplacedTables(context, read_lineage)
    latest = LatestDates(context, selection, replaced)
    refills = TableRefills(selection, replaced, own_version=own_version)
    kind: OperationKind
    sequence, start_at = None, None
    match request:
        case requests.CatchupRequest():
            return _catchup(context, selection, latest, request)
        case requests.MarkRequest():
            selectors.select_marks(context, selection, request)
            _authorize(context, selection, request.outputs)
            _refuse_if_empty(selection)
            terms = OperationOptions(own_version=True, outputs=request.outputs)
            operation = Operation("mark-success", _subject(selection), context.caller.name, request.request_id, terms)
            return _proposal(context, selection, request, operation, make_plan(selection, order_only=True), {}, None)
        case requests.DraftRun():
            kind = "run"
            selectors.select_draft(context, selection, request)
        case requests.RunRequest():
            kind = "run"
            selectors.select_run(context, selection, request)
        case requests.BackfillRequest():
            kind, sequence = "backfill", request.order
            start_at = selectors.select_backfill(context, selection, request)
        case requests.RepairRequest():
            kind = "repair"
            selectors.select_repairs(context, selection, request, refills)
        case requests.RerunRequest() | requests.ResumeRequest():
            kind = "resume" if isinstance(request, requests.ResumeRequest) else "rerun"
            selectors.select_reruns(context, selection, request)

    name = _name(context, selection, request)
    if request.upstream:
        add_upstream(selection)
    if kind != "repair" and not request.ignore_dependencies:
        excluded = request.exclude if isinstance(request, requests.BackfillRequest) else ()
        refills.add("all" if request.upstream else "harmless", {context.part(each, request.space) for each in excluded})
    latest.add(own_version=own_version)
    if isinstance(request, requests.BackfillRequest | requests.RepairRequest):
        selectors.omit_parts(context, selection, request)
    _authorize(context, selection, request.params)
    if kind != "repair":
        _refuse_if_empty(selection)
    elif not request.ignore_dependencies:
        request_kinds.leave_out_unmet(selection)
        leave_out_stale_readers(selection)
    values = _check_values(context, selection, request.params, keeps=kind in ("rerun", "resume", "repair"))
    parallel = request.parallel if isinstance(request, requests.BulkRequest) else None
    terms = OperationOptions(
        params=request.params,
        parallel=UNLIMITED if parallel == "unlimited" else parallel,
        ignore_dependencies=request.ignore_dependencies,
        no_retry=request.no_retry,
        start_at=start_at,
        own_version=own_version,
        draft=request.version if isinstance(request, requests.DraftRun) else None,
        order=sequence,
        overwrites=latest.terms(),
        refills=refills.terms() if kind == "resume" else {},
    )
    if isinstance(request, requests.TriggeredRun):
        terms = replace(terms, counts_at_once=not context.catalog.by_id[next(iter(selection)).key.workflow].fires)
    plan = latest.make_plan(sequence, ignore_dependencies=request.ignore_dependencies)
    operation = Operation(kind, name, context.caller.name, request.request_id, terms)
    return _proposal(context, selection, request, operation, plan, values, latest)


def propose_large(
    database: Location, request: AnyLaunch, environment: str | None, caller: Caller, as_json: bool
) -> ProposedPlan:
    """Runs in a subprocess."""
    with connect(database).begin() as connection:
        context = ReadContext(connection, read_catalog(connection, task_type), time.time(), environment, caller)
        plan = propose(context, request, LARGEST_PLAN, partial(LineageCache().read, database))
    if request.dry_run:
        plan = plan._replace(steps=[])
    elif not plan.operation.edits_instances:  # The engine checks the steps of a rerun against running instances.
        plan.operation.measure(plan.steps)
        plan = plan._replace(steps=[], pieces=pack_steps(plan.steps))
    return plan._replace(summary=encode_summary(plan.summary)) if as_json else plan


def encode_summary(summary: PlanSummary | bytes) -> bytes:
    return summary if isinstance(summary, bytes) else summary.model_dump_json().encode()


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


def _catchup(
    context: ReadContext, selection: Selection, latest: LatestDates, request: requests.CatchupRequest
) -> ProposedPlan:
    workflow = context.workflow(request.workflow, request.space)
    version, terms, sequence = workflow.version, OperationOptions(), None
    if workflow.online and (catchup := version.spec.catchup):
        request_kinds.select_catchup(selection, workflow)
        latest.add(own_version=False)
        request_kinds.leave_out_unmet(selection)
        _check_values(context, selection, {}, keeps=False)
        terms = OperationOptions(parallel=catchup.parallel, start_at=version.spec.catchup_at, overwrites=latest.terms())
        sequence = _CATCHUP_SEQUENCES.get(catchup.order)
    operation = Operation("catchup", version.name.name, context.caller.name, request.request_id, terms)
    return _proposal(context, selection, request, operation, latest.make_plan(sequence), {}, latest)


def _refuse_if_empty(selection: Selection) -> None:
    """Refuses an empty plan, unless the instances have already succeeded, as `only_unsuccessful` expects."""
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


def _name(context: ReadContext, selection: Selection, request: AnyLaunch) -> str:
    if not isinstance(request, requests.BackfillRequest | requests.RepairRequest):
        return _subject(selection)
    named = [context.part(each, request.space).version for each in request.workflows]
    version = next(chain(named, (pick.version for pick in selection)), None)
    now = datetime.fromtimestamp(context.now, version.timetable.zone if version else UTC)
    return request.name or f"P_{named[0].name.name if len(set(named)) == 1 else context.caller.name}_{now:%Y%m%d%H%M%S}"


def _becoming_stale(context: ReadContext, selection: Selection, latest: LatestDates) -> Iterator[PlannedInstance]:
    overwritten, partly_run = list[InstanceKey](), []
    for pick in selection:
        version, names = pick.version, pick.names
        if pick.scope:  # An ad hoc run may overwrite the data of the scheduled instances of its date.
            if not all(version.nodes[name].only_reads for name in names or version.nodes):
                overwritten += same_date(version, context.catalog.by_id[version.workflow_id].version, pick.slot)
        elif names is not None:  # A task that has read a selected task may be left out of the plan.
            readers = map(version.task_key, with_readers(version, names) - names)
            if any((outcome := context.history.outcome(pick.key, task)) and outcome.succeeded for task in readers):
                partly_run.append(pick.key)
    for key in sorted(chain(would_go_stale(selection, [*overwritten, *latest.keys.values()]), partly_run)):
        version = context.catalog.by_id[key.workflow].version
        if context.caller.sees(version) and (slot := version.timetable.unbounded.by_key(key.period)):
            yield planned(version, slot)


def _proposal(
    context: ReadContext,
    selection: Selection,
    request: AnyLaunch,
    operation: Operation,
    plan: Plan,
    values: PlannedValues,
    latest: LatestDates | None,
) -> ProposedPlan:
    """`latest` is None for a plan that runs nothing, and so makes nothing stale."""
    digest, restoring = check_confirmed(request, _plan_lines(plan, values)), latest.added if latest else set()
    instances = []
    for pick in plan.picks:
        tasks = None if pick.tasks is None else sorted(pick.names or ())
        fields = {"tasks": tasks, "restores": pick.key in restoring, **values.get(pick.key, {})}
        instances.append(planned(pick.version, pick.slot, SelectedInstance, **fields))
    left_out = [
        planned(pick.version, pick.slot, LeftOutInstance, reason=why, code=code_of(why))
        for pick, why in selection.left_out.values()
    ]
    stale = list(_becoming_stale(context, selection, latest)) if latest else []
    summary = PlanSummary(instances=instances, left_out=left_out, stale=stale, digest=digest)
    if dates := {pick.slot.bizdate for pick in plan.picks if pick.key not in restoring}:
        operation.options = replace(operation.options, first=min(dates).isoformat(), last=max(dates).isoformat())
    workflows = frozenset(pick.version.workflow_id for pick in plan.picks)
    return ProposedPlan(operation, plan.steps, summary, workflows, digest)


def _check_values(
    context: ReadContext, selection: Selection, requested: Mapping[str, str], *, keeps: bool
) -> PlannedValues:
    """Checks parameter values before a task can fail on them. With `keeps`, instances keep their earlier values."""
    if not selection:
        return {}
    versions, spaces = {pick.version for pick in selection}, reads.spaces(context.connection)
    trust_checks.check_values(context, versions, spaces, requested)
    shared: dict[str, str] = {}
    for name in {version.name.space for version in versions}:
        shared |= spaces[name].for_environment(context.environment).params
    workflows, slot = {"/".join(version.name): version.spec for version in versions}, next(iter(selection)).slot
    if not keeps:
        check_given(workflows, requested, slot, shared=shared)
        return {}

    check_given_values(workflows, requested, slot)
    found, checked = {}, set()
    for pick in selection:
        version, instance = pick.version, context.snapshot.instance(pick.key)
        try:
            values = next_values(instance, version, requested, pick.names, keeps=True)
            # A sub-workflow's values come from its caller as data, so they have no macros to check.
            if not pick.key.is_called and (signature := (version, *values.items())) not in checked:
                checked.add(signature)
                check_given({"/".join(version.name): version.spec}, values, pick.slot, shared=shared)
        except InputError as error:
            raise InputError(join(": ", [describe_instance(version, pick.slot), error])) from None
        dropped = _dropped(instance, pick, values) if instance else []
        if values or dropped:
            found[pick.key] = {"params": values or None, "dropped_params": dropped or None}
    return found


def _dropped(instance: Instance, pick: SelectedSlot, values: Mapping[str, str]) -> list[str]:
    if instance.version.number == pick.version.number:
        return []
    own = next_values(instance, instance.version, {}, None, keeps=True)
    by_user = (key for key, value in own.items() if instance.version.scheduled_values.get(key) != value)
    return sorted({parse_address(key).name for key in by_user} - {parse_address(key).name for key in values})
