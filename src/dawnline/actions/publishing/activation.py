"""Changes which versions are online, for published files, drafts and rollbacks alike."""

import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from uuid import uuid4

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import ApiRequest
from dawnline.actions.common.responses import Localized, Time, View, optional_time
from dawnline.actions.runs.requests import CatchupRequest
from dawnline.actions.runs.submit import launch
from dawnline.core.rules.operations import control
from dawnline.core.rules.workflows.lifecycle import check_offline, readers_of
from dawnline.core.rules.workflows.publish_warnings import find_warnings
from dawnline.core.state.workflows import Version, WorkflowName
from dawnline.engine.commands.operations import HasPendingSteps
from dawnline.engine.commands.publishing import Activate, Activation, NewVersions
from dawnline.engine.loop.transaction import Transaction
from dawnline.errors import InputError
from dawnline.messages import Message, join
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import find_target
from dawnline.model.definitions.workflow import Definition
from dawnline.project.checks.checker import check_definitions
from dawnline.store.queries import reads
from dawnline.store.scheduler import publishing

_POLL_SECONDS = 0.01


class ActivationRequest(ApiRequest):
    dry_run: bool = False
    stop_catchup: bool = False
    """Stop the running catch-up of a workflow whose `catchup` changes. By default the catch-up continues."""


class CatchupView(View):
    operation: int
    workflow: str


class StartedCatchup(CatchupView):
    instances: int
    start_at: Time | None


class ActivationResult(View):
    warnings: list[Localized] = []
    running_catchups: list[CatchupView] = []
    """The running catch-ups whose settings change. They continue."""
    stopped_catchups: list[CatchupView] = []
    """The catch-ups that `stop_catchup` stops."""
    catchups: list[StartedCatchup] = []
    """The catch-ups that this request has started."""


def check_together(
    context: ReadContext,
    space: Space,
    definitions: dict[str, Definition],
    read: Callable[[str], bytes],
    replaced: Collection[int],
    *,
    are_stored: bool = False,
) -> None:
    """Refuses definitions that conflict with the online workflows, apart from the `replaced` workflows."""

    def check(others: list[Version]) -> list[str]:
        specs = {(each.name.space, each.name.name): each.spec for each in others}
        return check_definitions(space, definitions, read, specs, are_stored=are_stored)

    # Without definitions there is nothing to check, because the online workflows were checked together before.
    online = [each for each in context.catalog.online_versions() if definitions and each.workflow_id not in replaced]
    # Hidden workflows can be neither depended on nor suggested as a similar name.
    visible = list(filter(context.caller.sees, online))
    if problems := check(visible):
        raise InputError(join("\n", [*problems, *dict.fromkeys(_offline_upstreams(context, space.name, definitions))]))
    if len(visible) < len(online) and check(online):
        raise InputError(Message("publishing.breaks_hidden_workflow"))


def _offline_upstreams(context: ReadContext, space: str, definitions: dict[str, Definition]) -> Iterator[str]:
    """Explains references to offline workflows, which the checks report as not existing."""
    for spec in (each.workflow for each in definitions.values()):
        dependencies = (*spec.depends_on, *(each for task in spec.tasks.values() for each in task.depends_on))
        links = {each.workflow: "dependency" for each in dependencies}
        links |= {task.calls: "call" for task in spec.tasks.values() if task.calls}
        for name, link in links.items():
            target = WorkflowName(*find_target(name, space))
            upstream = context.catalog.by_name.get(target)
            is_coming = target.space == space and target.name in definitions
            if upstream and context.caller.sees(upstream.version) and not upstream.online and not is_coming:
                yield Message(f"publishing.offline_{link}", name=name)


def activate(
    app: AppContext, change: Activation, request: ActivationRequest, new: NewVersions | None = None
) -> ActivationResult:
    """The caller must hold `app.publishing`. The `new` versions are committed together with the change."""
    answer = ActivationResult()
    if change.online:
        with app.read_context(timer_lag=0) as context:
            answer.warnings += find_warnings(
                context.catalog, change.online, context.history, context.now, app.caller.sees
            )
    for version in change.online:
        version.compile()
    if request.dry_run:
        effects = app.engine.ask(change)
    else:
        effects = app.engine.execute(Activate(change, app.caller.name, request.stop_catchup, new))
    answer.warnings += effects.warnings
    for version in effects.changed_catchups:
        if request.dry_run and version.spec.catchup:
            name, start = version.name.name, version.spec.start
            answer.warnings.append(Message("publishing.would_catch_up", name=name, start=start))
    for id_, version in effects.running_catchups.items():
        view = CatchupView(operation=id_, workflow=version.name.name)
        if request.stop_catchup:
            answer.stopped_catchups.append(view)
            while not request.dry_run and app.engine.ask(HasPendingSteps(id_)):
                time.sleep(_POLL_SECONDS)
        else:
            answer.running_catchups.append(view)
            answer.warnings.append(Message("publishing.old_catchup_runs", name=view.workflow, operation=id_))
    if not request.dry_run:
        start_catchups(app, answer)
    return answer


def refuse_needed(context: ReadContext, change: Activation) -> None:
    """Refuses to take a workflow offline while another workflow depends on it."""
    if change.offline:
        after = context.catalog.with_online(change.online)
        if not all(context.caller.sees(reader) for reader, _ in readers_of(after, change.offline)):
            raise InputError(Message("publishing.needed_by_hidden_workflow"))
        check_offline(after, change.offline)


def start_catchups(app: AppContext, answer: ActivationResult) -> None:
    """Starts the pending catch-ups, upstream first. A server also calls this at start-up, to recover from a crash."""
    # The caller was allowed to publish, but their grants were read before a new workflow had an id.
    app = replace(app, caller=replace(app.caller, is_admin=True))
    with app.read_context() as context:
        pending = reads.pending_catchups(context.connection)
        versions = [each for each in context.snapshot.upstream_first if each.workflow_id in pending] if pending else []
    for version in versions:
        id_, name = version.workflow_id, version.name.name
        request = CatchupRequest(workflow="/".join(version.name), request_id=control.catchup_prefix(id_) + uuid4().hex)
        try:
            launched = launch(app, request, id_)
        except InputError as error:
            app.engine.write(partial(_clear_pending_catchup, id_))
            answer.warnings.append(Message("publishing.catchup_refused", name=name, cause=error))
            continue
        if launched.operation:
            start_at = optional_time(version.spec.catchup_at, version.timetable.zone)
            details = {"workflow": name, "instances": len(launched.instances), "start_at": start_at}
            answer.catchups.append(StartedCatchup(operation=launched.operation, **details))
        if left_out := launched.left_out:
            example = {"bizdate": left_out[0].bizdate, "reason": left_out[0].reason}
            answer.warnings.append(Message("publishing.catchup_leaves_out", name=name, count=len(left_out), **example))


def _clear_pending_catchup(workflow_id: int, transaction: Transaction) -> None:
    publishing.update_workflows(transaction.connection, {workflow_id: {"owes_catchup": False}})
