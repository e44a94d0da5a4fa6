"""Published workflows, compiled for scheduling."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

from dawnline.errors import NotFoundError, did_you_mean
from dawnline.messages import Message
from dawnline.model.dates.schedules.timetable import Timetable
from dawnline.model.dates.slots import Slot, parse_deadline
from dawnline.model.definitions.space import WAREHOUSE, Space
from dawnline.model.definitions.task import LABEL_TASK, Dependency, Edge, Task
from dawnline.model.definitions.task_graph import topological_order
from dawnline.model.definitions.workflow import Definition, Workflow

if TYPE_CHECKING:
    from dawnline.core.state.instances import TaskRun


class WorkflowName(NamedTuple):
    space: str
    name: str


class Polling(NamedTuple):
    """How a task polls for the event that it waits for."""

    every: float
    until_success: bool = False
    """An exit status other than 0 means "not yet"."""


class TaskTraits(Protocol):
    """All that scheduling needs to know about a task's type."""

    @property
    def needs_worker(self) -> bool: ...

    @property
    def takes_warehouse_file(self) -> bool: ...

    @property
    def guards_data(self) -> bool: ...

    @property
    def only_reads(self) -> bool: ...

    def polling(self, task: Task) -> Polling | None: ...

    def pass_on(self, task: "TaskRun", callee: "Version", space: Space, now: float) -> dict[str, str]: ...


class ResolvedNames(NamedTuple):
    """What a version's names meant when it was published, so that later renames are free."""

    task_keys: Mapping[str, str] = {}
    """A task's key is the name that it first had. Only those that differ from its name are here."""
    upstreams: Mapping[str, tuple[int, str | None]] = {}
    """The workflow's id and the task's key for each dependency, by `reference`."""


def reference(dependency: Dependency) -> str:
    return f"{dependency.workflow}:{dependency.task or ''}"


@dataclass(eq=False, slots=True)
class TaskNode:
    """A task's place in its workflow's graph."""

    name: str
    key: str
    spec: Task
    needs_worker: bool
    takes_warehouse_file: bool
    guards_data: bool
    only_reads: bool
    polling: Polling | None
    children: list[tuple[str, Edge]] = field(default_factory=list)
    path: int = 1
    """The number of tasks on the longest path that starts here."""

    @property
    def is_call(self) -> bool:
        return self.spec.calls is not None and not self.needs_worker  # A simulation may stand in for it.


@dataclass(eq=False)
class Version:
    """Immutable, so plans may read it on any thread."""

    workflow_id: int
    name: WorkflowName
    number: int
    definition: Definition
    links: ResolvedNames
    traits: Callable[[str], TaskTraits]

    @property
    def is_draft(self) -> bool:
        """A draft that is tested is stored as a version, with a number below zero. It never goes online."""
        return self.number < 0

    def compile(self) -> None:
        """Fills the caches now, so that the engine thread does not have to."""
        _ = self.timetable, self.first_node, self.dependencies, self.upstream_ids, self.task_names
        _ = self.scheduled_values, self.may_write_datasets

    @cached_property
    def spec(self) -> Workflow:
        return self.definition.workflow

    @cached_property
    def timetable(self) -> Timetable:
        return self.spec.timetable

    @cached_property
    def nodes(self) -> dict[str, TaskNode]:
        nodes = {}
        for name, task in self.spec.tasks.items():
            traits = self.traits(task.type)
            takes_file = traits.takes_warehouse_file and task.connection == WAREHOUSE
            key, only_reads = self.task_key(name), traits.only_reads or name == LABEL_TASK
            nodes[name] = TaskNode(
                name, key, task, traits.needs_worker, takes_file, traits.guards_data, only_reads, traits.polling(task)
            )
        for name in reversed(topological_order(self.spec.tasks)):
            node = nodes[name]
            for parent, edge in node.spec.after.items():
                nodes[parent].children.append((name, edge))
                nodes[parent].path = max(nodes[parent].path, node.path + 1)
        return nodes

    @cached_property
    def first_node(self) -> TaskNode:
        """The task that a run starts with."""
        return max(self.nodes.values(), key=lambda node: node.path)

    @cached_property
    def dependencies(self) -> tuple[Dependency, ...]:
        """The dependencies of the workflow and of all its tasks."""
        return self.dependencies_of(self.spec.tasks)

    def dependencies_of(self, tasks: Iterable[str] | None) -> tuple[Dependency, ...]:
        if tasks is None:
            return self.dependencies
        of_tasks = (dependency for name in tasks for dependency in self.spec.tasks[name].depends_on)
        return tuple(dict.fromkeys([*self.spec.depends_on, *of_tasks]))

    @cached_property
    def upstream_ids(self) -> frozenset[int]:
        return frozenset(workflow for workflow, _ in self.links.upstreams.values())

    @cached_property
    def once_upstream_ids(self) -> frozenset[int]:
        return frozenset(self.upstream(each)[0] for each in self.dependencies if each.once)

    @cached_property
    def dated_upstream_ids(self) -> frozenset[int]:
        """The workflows of which it needs particular periods, which for `previous` is its own."""
        return frozenset(self.upstream(each)[0] for each in self.dependencies if not each.once) | {self.workflow_id}

    def upstream(self, dependency: Dependency) -> tuple[int, str | None]:
        """The id of the workflow that is needed, and the key of the task."""
        return self.links.upstreams[reference(dependency)]

    @cached_property
    def may_write_datasets(self) -> bool:
        return any(task.updates or task.calls for task in self.spec.tasks.values())

    def callee(self, node: TaskNode) -> int:
        return self.links.upstreams[f"{node.spec.calls}:"][0]

    @cached_property
    def scheduled_values(self) -> dict[str, str]:
        """The parameter values of scheduled runs, by `name` or `TASK:name`."""
        shared = {name: each.scheduled for name, each in self.spec.params.items() if each.scheduled is not None}
        own = {
            f"{task}:{name}": value
            for task, spec in self.spec.tasks.items()
            for name, each in spec.params.items()
            if (value := each.value if each.scheduled is None and name in shared else each.scheduled) is not None
        }
        return shared | own

    def fires_with(self, timer: bool | None) -> bool:
        """Whether the timer creates instances, given the operator's override `timer`."""
        return self.spec.fires if timer is None else timer and self.spec.schedule is not None

    def deadline(self, slot: Slot) -> float | None:
        """Returns the slot's own deadline, not an inherited one."""
        text = self.spec.deadline
        return None if text is None else parse_deadline(text).of(slot, self.timetable.zone)

    def task_key(self, name: str) -> str:
        return self.links.task_keys.get(name, name)

    @cached_property
    def task_names(self) -> dict[str, str]:
        """By key."""
        return {self.task_key(name): name for name in self.spec.tasks}

    @cached_property
    def all_names(self) -> str:
        """The names of the workflow and its tasks as one lower-case text, so that a search can reject it quickly."""
        return "\n".join(["/".join(self.name), *self.spec.tasks]).casefold()

    def find_task(self, name: str) -> str:
        """The key of a task that a user names."""
        if name not in self.spec.tasks:
            hint = did_you_mean(name, self.spec.tasks)
            raise NotFoundError(Message("scheduler.no_task", workflow=self.name.name, task=name, hint=hint))
        return self.task_key(name)


@dataclass(eq=False, slots=True)
class LiveWorkflow:
    version: Version
    """The online version; or else the one that was online last, or the first that was published."""
    online: bool
    fired: int
    """The key of the last period that the timer has dealt with."""
    earliest: int | None = None
    """The key of its earliest instance."""
    frozen: bool = False
    frozen_tasks: frozenset[str] = frozenset()
    """By key."""
    timer: bool | None = None
    """An operator's setting of the timer, which overrides every version."""

    @property
    def id(self) -> int:
        return self.version.workflow_id

    @property
    def fires(self) -> bool:
        """Whether the timer makes instances of it while it is online."""
        return self.version.fires_with(self.timer)

    def copy(self) -> "LiveWorkflow":
        # `copy.copy` takes ten times as long, and the engine's thread does this for every workflow.
        return LiveWorkflow(
            self.version, self.online, self.fired, self.earliest, self.frozen, self.frozen_tasks, self.timer
        )


class Catalog:
    """Every workflow that has been published."""

    def __init__(self, workflows: Iterable[LiveWorkflow] = ()) -> None:
        self.by_id: dict[int, LiveWorkflow] = {}
        self.by_name: dict[WorkflowName, LiveWorkflow] = {}
        self.spaces: set[str] = set()
        for workflow in workflows:
            self.add(workflow)

    def add(self, workflow: LiveWorkflow) -> None:
        version = workflow.version
        self.by_id[version.workflow_id] = self.by_name[version.name] = workflow
        self.spaces.add(version.name.space)

    def find(self, space: str, names: Iterable[str]) -> LiveWorkflow | None:
        """Returns the workflow with the first of `names` that is known."""
        return next(filter(None, (self.by_name.get(WorkflowName(space, name)) for name in names)), None)

    def rename(self, workflow: LiveWorkflow, name: WorkflowName) -> None:
        del self.by_name[workflow.version.name]
        workflow.version = replace(workflow.version, name=name)
        self.add(workflow)

    def copy(self) -> "Catalog":
        """Returns a copy that other threads can read."""
        return Catalog(map(LiveWorkflow.copy, self.by_id.values()))

    def with_online(self, versions: Iterable[Version]) -> "Catalog":
        """Returns the catalog as it would be with these versions online."""
        return Catalog([*self.by_id.values(), *(LiveWorkflow(version, online=True, fired=0) for version in versions)])

    def online(self, workflow_id: int) -> Version | None:
        """Returns the online version. A dependency on a workflow that has none is ignored."""
        workflow = self.by_id.get(workflow_id)
        return workflow.version if workflow is not None and workflow.online else None

    def online_versions(self) -> list[Version]:
        return [workflow.version for workflow in self.by_id.values() if workflow.online]
