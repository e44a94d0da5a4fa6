"""A consistent view of the database, which resolves the names in a request."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection

from dawnline.actions.access.rights import Caller, Role
from dawnline.actions.common.requests import InstanceRequest, InstanceSetRequest, SlotSelector
from dawnline.core.planning.request_kinds import WorkflowPart
from dawnline.core.planning.selection import MAX_INSTANCES, PlanSnapshot
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.workflows import Catalog, LiveWorkflow, WorkflowName
from dawnline.errors import InputError, NotFoundError, did_you_mean
from dawnline.messages import Message
from dawnline.model.dates.parsing import parse_time, parse_zone
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.space import Space
from dawnline.model.fields import quote
from dawnline.store.queries import reads
from dawnline.store.scheduler.history import StoredHistory
from dawnline.store.scheduler.lookups import stored_slot
from dawnline.tasks.registry import task_type


class NamedInstance(NamedTuple):
    """An instance that a request names, whether it is stored or not."""

    workflow: LiveWorkflow
    slot: Slot
    scope: str = ""

    @property
    def key(self) -> InstanceKey:
        return InstanceKey(self.workflow.id, self.slot.key, self.scope)


@dataclass
class ReadContext:
    connection: Connection
    catalog: Catalog
    now: float
    environment: str | None
    caller: Caller

    @cached_property
    def history(self) -> StoredHistory:
        return StoredHistory(self.connection, task_type)

    @cached_property
    def snapshot(self) -> PlanSnapshot:
        return PlanSnapshot(self.catalog, self.history, self.now)

    def space(self, name: str, role: Role | None = None) -> Space:
        """Returns the space as stored. If `role` is None, any grant in the space is enough."""
        self.caller.require_known(name)
        spaces = {key: each for key, each in reads.spaces(self.connection).items() if self.caller.knows(key)}
        if name not in spaces:
            hint = did_you_mean(name, spaces)
            code = "runs.unknown_space" if hint else "runs.no_such_space"
            raise NotFoundError(Message(code, name=quote(name)) + hint)
        if role:
            self.caller.require(role, name)
        return spaces[name]

    def may_all(self, role: Role, workflows: Iterable[int]) -> bool:
        return all(self.caller.may(role, self.catalog.by_id[id_].version) for id_ in workflows)

    def visible(self, space: str | None = None) -> list[LiveWorkflow]:
        """Returns the published workflows that the caller may see. `catalog` also has hidden ones and tested drafts."""
        within = (each for each in self.catalog.by_id.values() if space in (None, each.version.name.space))
        return [each for each in within if self.caller.sees(each.version) and not each.version.is_draft]

    def workflow(
        self, reference: str, space: str | None, *, online: bool = False, role: Role = "viewer"
    ) -> LiveWorkflow:
        """A workflow that the caller may not see is reported as not found."""
        known = self.catalog.by_name
        given, _, name = reference.rpartition("/")
        space = given or space
        spaces = sorted(self.catalog.spaces) if space is None else [space]
        matches = [workflow for each in spaces if (workflow := known.get(WorkflowName(each, name)))]
        matches = [each for each in matches if self.caller.sees(each.version)]
        if not matches:
            raise NotFoundError(Message("runs.unknown_workflow", name=quote(reference), hint=self._hint(name, space)))
        if len(matches) > 1:
            spellings = ["/".join(each.version.name) for each in matches]
            raise InputError(Message("runs.ambiguous_workflow", name=quote(name), spellings=spellings))
        self.caller.require(role, matches[0].version)
        if online:
            require_online(matches[0])
        return matches[0]

    def _hint(self, name: str, space: str | None) -> str:
        known = {each.version.name: each for each in self.visible()}
        if same_name := next((key for key in known if key.name == name), None):
            return Message("errors.did_you_mean", name="/".join(same_name))
        if renamed := next((key for key, each in known.items() if name in each.version.spec.renamed_from), None):
            return Message("runs.renamed_hint", name=renamed.name)
        neighbours = (key.name for key in known if space in (None, key.space))
        return did_you_mean(name, neighbours) or Message("runs.publish_hint")

    def workflows(self, references: Iterable[str], space: str | None, role: Role = "viewer") -> list[LiveWorkflow]:
        return list(dict.fromkeys(self.workflow(reference, space, role=role) for reference in references))

    def part(self, reference: str, space: str | None, *, online: bool = False, role: Role = "viewer") -> WorkflowPart:
        """Resolves `workflow` or `workflow:task`."""
        name, colon, task = reference.partition(":")
        version = self.workflow(name, space, online=online, role=role).version
        return WorkflowPart(version, version.find_task(task) if colon else None)

    def time(self, text: str, space: str) -> datetime:
        """A time without an offset is in the space's zone."""
        return parse_time(text, parse_zone(reads.spaces(self.connection)[space].timezone))

    def at(
        self, workflow: LiveWorkflow, moment: SlotSelector, *, or_due: bool = False, or_unknown: bool = False
    ) -> list[NamedInstance]:
        """Returns at least one instance. With `or_due`, an empty selector means the latest slot that is due.

        `or_unknown` includes the slots that a calendar has not decided yet, so that users can ask about them.
        """
        name, timetable = workflow.version.name, workflow.version.timetable
        timetable = timetable.possible if or_unknown else timetable
        if moment.id is not None:
            named = self.by_id(moment.id)
            if named.workflow.id != workflow.id:
                names = {"actual": named.workflow.version.name.name, "named": name.name}
                raise NotFoundError(Message("runs.instance_of_other_workflow", id=moment.id, **names))
            return [named]
        try:
            if moment.date is not None:
                return [NamedInstance(workflow, slot) for slot in timetable.on_date(moment.date)]
            if moment.slot is not None:
                return [NamedInstance(workflow, timetable.at(self.time(moment.slot, name.space)))]
            if or_due:
                return [NamedInstance(workflow, timetable.due(self.now))]
        except InputError as error:
            raise InputError(f"{name.name}: " + str(error)) from None
        raise InputError(Message("runs.slot_not_named"))

    def named_by(self, request: InstanceRequest) -> list[NamedInstance]:
        """Returns at least one instance. A date may have several."""
        if request.workflow is not None:
            return self.at(self.workflow(request.workflow, request.space), request)
        if request.id is None:
            raise InputError(Message("runs.instance_not_named"))
        return [self.by_id(request.id)]

    def by_id(self, instance_id: int) -> NamedInstance:
        row = reads.instance(self.connection, instance_id)
        if row is None or not self.caller.sees(self.catalog.by_id[row.definition_id].version):
            raise NotFoundError(Message("runs.unknown_instance", id=instance_id))
        return self.of_row(row)

    def of_row(self, row: reads.AnyRow) -> NamedInstance:
        """Takes the slot from the online schedule. An ad hoc instance, or a removed period, has its stored slot."""
        workflow = self.catalog.by_id[row.definition_id]
        timetable = workflow.version.timetable
        if not row.scope and (slot := timetable.unbounded.by_key(row.period)):
            return NamedInstance(workflow, slot)
        name = InstanceKey(row.definition_id, row.period, row.scope).zone  # A sub-workflow uses its caller's slot.
        zone = parse_zone(name) if name else timetable.zone
        slot = stored_slot(zone, row.period, row.slot, row.data_start, row.data_end, row.bizdate)
        return NamedInstance(workflow, slot, row.scope)

    def matching(self, request: InstanceSetRequest, role: Role = "operator") -> list[NamedInstance]:
        """Workflows with dates select slots, stored or not. Other filters select only stored, visible instances."""
        workflows = self.workflows(request.workflows, request.space, role)
        first, last = request.date or request.first, request.date or request.last
        found: Iterable[NamedInstance]
        if request.ids:
            found = map(self.by_id, dict.fromkeys(request.ids))
        elif request.instances:
            found = {named.key: named for named, _ in self._listed(request)}.values()
        elif request.id is not None and not workflows:
            found = [self.by_id(request.id)]
        elif request.when is not None and workflows:
            found = (named for workflow in workflows for named in self.at(workflow, request))
        elif workflows and first and last and not (request.state or request.stale):
            found = (NamedInstance(it, slot) for it in workflows for slot in it.version.timetable.between(first, last))
        else:
            scope = self.caller.scope
            where = reads.InstanceFilter(request.space, None, first, last, request.state, request.stale, scope=scope)
            filters = [replace(where, space=None, workflow=each.id) for each in workflows] or [where]
            rows = (row for each in filters for row in reads.instances(self.connection, each, None, MAX_INSTANCES + 1))
            found = map(self.of_row, rows)
        named = list(islice(found, MAX_INSTANCES + 1))
        if len(named) > MAX_INSTANCES:
            raise InputError(Message("runs.too_many_instances", limit=MAX_INSTANCES))
        for workflow in dict.fromkeys(each.workflow for each in named):
            self.caller.require(role, workflow.version)
        return [each for each in named if self._passes(each, request)] if request.state or request.stale else named

    def _passes(self, named: NamedInstance, request: InstanceSetRequest) -> bool:
        outcome = self.history.outcome(named.key, None)
        if outcome is None or (request.stale and not outcome.stale):
            return False
        return not request.state or outcome.instance_state in request.state

    def chosen_tasks(self, request: InstanceSetRequest) -> dict[InstanceKey, list[str]]:
        """The task names of each entry in `instances`, or none for all. Two entries of one instance are merged."""
        found: dict[InstanceKey, list[str]] = {}
        for named, tasks in self._listed(request):
            before = found.get(named.key)
            found[named.key] = tasks if before is None else before and tasks and list(dict.fromkeys(before + tasks))
        return found

    def _listed(self, request: InstanceSetRequest) -> Iterator[tuple[NamedInstance, list[str]]]:
        for entry in request.instances:
            one = InstanceRequest(space=request.space, id=entry.id, workflow=entry.workflow, slot=entry.slot)
            yield self.named_by(one)[0], entry.tasks


def require_published(workflow: LiveWorkflow) -> None:
    if workflow.version.is_draft:
        raise NotFoundError(Message("runs.not_published", name=workflow.version.name.name))


def require_online(workflow: LiveWorkflow) -> None:
    require_published(workflow)
    if not workflow.online:
        raise InputError(Message("runs.workflow_offline", name=workflow.version.name.name))
