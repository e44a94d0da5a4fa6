"""Lists workflows, and tells `apply` what a space already has."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import date
from itertools import islice

from pydantic import Field
from sqlalchemy import Connection

from dawnline.actions.access.rights import Role, highest
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.responses import Localized, NamedPage, Time, View, optional_time, time_in
from dawnline.actions.queries.instances.listing import InstanceView, instance_view
from dawnline.actions.queries.workflows.search import WorkflowFilter, WorkflowMatcher, WorkflowState, cycle
from dawnline.core.rules.workflows.lifecycle import still_held
from dawnline.core.rules.workflows.publish_warnings import calendar_warning
from dawnline.core.state.history import Hold, HoldCause
from dawnline.core.state.workflows import LiveWorkflow, Version, WorkflowName
from dawnline.messages import Message
from dawnline.model.dates.schedules.timetable import Cycle
from dawnline.model.definitions.space import Space
from dawnline.project.load.loader import workflow_name
from dawnline.project.root import WORKFLOWS_FOLDER, YAML_SUFFIXES
from dawnline.store.queries import reads, workflow_lists
from dawnline.store.queries.reads import AnyRow
from dawnline.store.services import streams

_MATCHES_SHOWN = 20


class WorkflowQuery(WorkflowFilter):
    with_latest: bool = False
    """Include each workflow's `latest_instance`."""
    after: str | None = None
    """The last workflow of the previous page, as `space/name`."""
    limit: int = Field(default=100, ge=1, le=500)


class HeldSlots(View):
    """Slots that the timer has passed without running them. A backfill of the range runs them."""

    first: date
    last: date
    cause: HoldCause
    """The slots were too many or too old, a schedule change left them out, or an older backup was restored."""


class WorkflowTask(View):
    name: str
    type: str
    description: str
    disabled: bool
    frozen: bool
    """The task itself is frozen, whether or not its workflow is."""


class WorkflowView(View):
    space: str
    name: str
    path: str
    state: WorkflowState
    """A workflow that has been taken offline is `published`."""
    role: Role | None = None
    """The caller's role for the workflow, from their role in the space or from a grant."""
    edited: bool = False
    """The file has been edited on the server, and the edit has not been pulled."""
    frozen: bool = False
    frozen_tasks: list[str] = []
    description: str = ""
    owner: str = ""
    version: int | None = None
    """The online version."""
    online_at: Time | None = None
    online_by: str | None = None
    latest_version: int | None = None
    published_at: Time | None = None
    published_by: str | None = None
    schedule: Localized | None = None
    cycle: Cycle | None = None
    timer: bool = False
    """Whether the timer starts the workflow while it is online."""
    timer_switched: bool = False
    """An operator has set `timer` to differ from the version's setting."""
    timezone: str | None = None
    next_slot: Time | None = None
    """When the timer next starts the workflow."""
    tasks: int = 0
    depends_on: list[str] = []
    held: list[HeldSlots] = []
    warnings: list[Localized] = []
    matches: list[WorkflowTask] = []
    """The first 20 of the workflow's tasks that match the search, `type` or `frozen`."""
    latest_instance: InstanceView | None = None


@dataclass(slots=True)
class PublishedDigest:
    """The published state of a file. `apply` has nothing to do if the file matches."""

    path: str
    """Empty if the file was pruned."""
    latest: str
    """The digest of the latest version."""
    online: str | None
    """The digest of the online version."""
    is_settled: bool
    """The latest version has been online. If it is not online now, an operator rolled it back or took it offline."""


class SpaceInventory(View):
    """The state of a space on the server, to compare a project with."""

    space: Space | None
    workflows: dict[str, PublishedDigest]
    streams: dict[str, PublishedDigest]
    sources: dict[str, str | None]
    """The hash of each draft."""
    edited: list[str]


def take_inventory(app: AppContext, space: str) -> SpaceInventory:
    caller = app.caller
    caller.require_known(space)
    with app.database.begin() as connection:
        rows, drafts = (
            workflow_lists.published_digests(connection, space),
            workflow_lists.draft_hashes(connection, space),
        )
        settings = reads.spaces(connection).get(space)
        stored = streams.every(connection, space=space)
        visible = (each for each in stored if caller.may_file("viewer", space, each.path))
        of_streams = {each.name: _stream_digest(connection, each) for each in visible}
    if not caller.sees(space):
        rows = [row for row in rows if caller.may_file("viewer", space, row[1])]
        drafts, settings = [row for row in drafts if caller.may_file("viewer", space, row[0])], None
    if settings:
        settings = settings.model_copy(update={"live": {}})  # Live settings are not in any file.
    workflows = {
        name: PublishedDigest(path, latest, online_digest if online else None, bool(path) and bool(has_been_online))
        for name, path, latest, online, online_digest, has_been_online in rows
    }
    sources = {path: digest for path, digest, _ in drafts}
    edited = sorted(path for path, _, is_edited in drafts if is_edited)
    return SpaceInventory(space=settings, workflows=workflows, streams=of_streams, sources=sources, edited=edited)


def _stream_digest(connection: Connection, stream: streams.StreamRow) -> PublishedDigest:
    latest, online = (streams.version(connection, stream.id, number) for number in (stream.latest, stream.version))
    online_digest = online.digest if stream.online else None
    return PublishedDigest(stream.path, latest.digest, online_digest, latest.online_at is not None)


def list_workflows(app: AppContext, query: WorkflowQuery) -> NamedPage[WorkflowView]:
    """Lists workflows by space and name."""
    with app.read_context() as context:
        known = {each.version.name: each for each in context.visible(query.space)}
        drafted, edited = drafted_workflows(context, query.space)
        matcher = WorkflowMatcher(context, query)
        names = sorted([*known, *drafted])
        space, _, last = (query.after or "").partition("/")
        found = (
            name
            for name in names[bisect_right(names, (space, last)) :]
            if (matcher.matches(known[name]) if name in known else matcher.matches_draft(name, drafted[name]))
        )
        page = list(islice(found, query.limit))
        has_more = next(found, None) is not None
        ids = [known[name].id for name in page if name in known]
        rows, holds = workflow_lists.workflows(context.connection, ids), workflow_lists.holds(context.connection, ids)
        latest = reads.latest_instances(context.connection, ids) if query.with_latest else []
        instances = {row.definition_id: instance_view(context, row) for row in latest}
        views = []
        for name in page:
            if each := known.get(name):
                view = workflow_view(context, each, rows[each.id], holds.get(each.id, []))
                view.matches = [task_view(each, task) for task in islice(matcher.tasks(each), _MATCHES_SHOWN)]
                view.latest_instance = instances.get(each.id)
            else:
                view = unpublished_view(context, name, drafted[name])
            view.edited = name in edited
            views.append(view)
    return NamedPage(items=views, next="/".join(page[-1]) if has_more else None)


def drafted_workflows(context: ReadContext, space: str | None) -> tuple[dict[WorkflowName, str], set[WorkflowName]]:
    """The path of each workflow that is only a draft, and the workflows whose file has been edited on the server."""
    drafted: dict[WorkflowName, str] = {}
    edited = set()
    rows = workflow_lists.unpublished_drafts(context.connection, space, f"{WORKFLOWS_FOLDER}/")
    for its_space, path, digest, is_edited in rows:
        if path.lower().endswith(YAML_SUFFIXES) and context.caller.may_file("viewer", its_space, path):
            name = WorkflowName(its_space, workflow_name(path))
            known = context.catalog.by_name.get(name)
            if digest and (known is None or known.version.is_draft):
                drafted.setdefault(name, path)
            if is_edited:
                edited.add(name)
    return drafted, edited


def unpublished_view(context: ReadContext, name: WorkflowName, path: str) -> WorkflowView:
    role = highest(context.caller.role_in(name.space), context.caller.granted(name.space, path))
    return WorkflowView(space=name.space, name=name.name, path=path, state="draft", role=role)


def task_view(workflow: LiveWorkflow, name: str) -> WorkflowTask:
    task, is_frozen = workflow.version.spec.tasks[name], workflow.version.task_key(name) in workflow.frozen_tasks
    return WorkflowTask(
        name=name, type=task.type, description=task.description, disabled=task.disabled, frozen=is_frozen
    )


def workflow_view(context: ReadContext, workflow: LiveWorkflow, row: AnyRow, holds: list[Hold]) -> WorkflowView:
    version = workflow.version
    spec, zone = version.spec, version.timetable.zone
    fires = row.online and workflow.fires
    offline = (context.catalog.by_id[id_] for id_ in sorted(version.upstream_ids) if not context.catalog.online(id_))
    warnings = [Message("plans.upstream_offline", upstream=each.version.name.name) for each in offline if row.online]
    return WorkflowView(
        space=version.name.space,
        name=version.name.name,
        path=row.path,
        state="published" if not row.online else "online" if row.latest == row.version else "online_with_new_version",
        role=context.caller.role_on(version),
        frozen=workflow.frozen,
        frozen_tasks=sorted(version.task_names[key] for key in workflow.frozen_tasks if key in version.task_names),
        description=spec.description,
        owner=spec.owner,
        version=row.version if row.online else None,
        online_at=optional_time(row.online_at if row.online else None, zone),
        online_by=row.online_by if row.online else None,
        latest_version=row.latest,
        published_at=time_in(zone, row.published_at),
        published_by=row.published_by,
        schedule=spec.describe_schedule(),
        cycle=cycle(version),
        timer=workflow.fires,
        timer_switched=workflow.fires != spec.fires,
        timezone=spec.timezone,
        next_slot=next_slot(version, context.now) if fires else None,
        tasks=len(spec.tasks),
        depends_on=list(dict.fromkeys(dependency.workflow for dependency in version.dependencies)),
        held=list(filter(None, (_held_view(context, workflow, hold) for hold in holds))),
        warnings=[*warnings, *(calendar_warning(version.timetable, context.now) if fires else ())],
    )


def next_slot(version: Version, now: float) -> str | None:
    slot = next(version.timetable.after(now), None)
    return slot.at.isoformat() if slot else None


def _held_view(context: ReadContext, workflow: LiveWorkflow, hold: Hold) -> HeldSlots | None:
    held = still_held(context.history, workflow.version, hold.keys, context.now)
    return held and HeldSlots(first=held[0].bizdate, last=held[1].bizdate, cause=hold.cause)
