"""Runs the real core and the real store on a virtual clock, from workflows written as users write them."""

from datetime import UTC, date, datetime
from textwrap import dedent
from typing import NamedTuple
from uuid import uuid4

from dawnline.core.explain.fixes import explain
from dawnline.core.explain.root_causes import WhyTarget, why
from dawnline.core.planning.expansion import add_upstream
from dawnline.core.planning.ordering import make_plan
from dawnline.core.planning.request_kinds import (
    BackfillSelector,
    RerunSelector,
    WorkflowPart,
    leave_out_stale_readers,
    leave_out_unmet,
    pick_rerun,
    select_backfill,
    select_repair,
)
from dawnline.core.planning.selection import PlanSnapshot, Selection
from dawnline.core.scheduler import Scheduler
from dawnline.core.simulation.simulator import SimulatedResult, Simulation
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.name_resolution import link
from dawnline.core.state.operations import Operation, OperationOptions
from dawnline.core.state.workflows import WorkflowName
from dawnline.project.checks.checker import check_project
from dawnline.store.database import open_database, postgresql_url
from dawnline.store.queries import reads
from dawnline.store.scheduler import publishing
from dawnline.store.scheduler.history import StoredHistory
from dawnline.tasks.registry import task_type

FAILS = SimulatedResult(outcome="error")


def at(text):
    """A time in March 2026, UTC, as `6 02:00`; or any time in full."""
    if "-" not in text:
        day, clock = text.split()
        text = f"2026-03-{int(day):02} {clock}"
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def day(number):
    return number if isinstance(number, date) else date(2026, 3, number)


class Start(NamedTuple):
    workflow: str
    day: int
    task: str
    time: float


class UnreliableSimulation(Simulation):
    def restart(self, down_for):
        """Drops all state in memory, as a crash does. Attempts keep running."""
        self.now += down_for
        self.core = Scheduler(self._history, self.workers, self.now)

    def jump(self, seconds):
        """Sets the clock ahead or back."""
        self.now += seconds
        self.core.begin(self.now, jumped=True)
        self.step()


class Night:
    def __init__(self, root, now="10 12:00", workers=8, database_url=None):
        self.root = root
        (root / "workflows").mkdir(parents=True)
        (root / "dawnline.yaml").touch()
        self.database = open_database(postgresql_url(database_url) if database_url else root / "state.db")
        self.connection = self.database.connect()
        self.connection.begin()
        self.behaviours = {}
        """By task name, `workflow.task` or `workflow.task.day`: a behaviour, or a list of them to use up."""
        self.starts = []
        self.serving = False
        self.history = StoredHistory(self.connection, task_type)
        self.simulation = UnreliableSimulation(self.history, self._behave, workers, at(now))
        self.simulation.workers = workers

    def close(self):
        self.connection.close()
        self.database.dispose()

    def _behave(self, attempt):
        instance, task = attempt.task.instance, attempt.task.node.name
        start = Start(instance.version.name.name, instance.slot.bizdate.day, task, self.now)
        self.starts.append(start)
        for key in (f"{start.workflow}.{task}.{start.day}", f"{start.workflow}.{task}", task):
            if behaviour := self.behaviours.get(key):
                return behaviour.pop(0) if isinstance(behaviour, list) else behaviour
        return SimulatedResult()

    @property
    def now(self):
        return self.simulation.now

    @property
    def state(self):
        return self.simulation.core.state

    def do(self, command):
        return self.simulation.do(command)

    def draft(self, space=None, **workflows):
        """The versions that some files would become. A workflow without tasks gets one, `t`; None removes its file."""
        if space is not None:
            (self.root / "dawnline.yaml").write_text(dedent(space))
        for name, text in workflows.items():
            file = self.root / "workflows" / f"{name}.yaml"
            if text is None:
                file.unlink()
            else:
                file.write_text(dedent(text) + ("" if "tasks:" in text else "\ntasks: {t: {shell: x}}"))
        project = check_project(self.root)
        written = (name for name, text in workflows.items() if text is not None)
        changed = {WorkflowName(project.space.name, name): project.workflows[name].definition for name in written}
        catalog, latest = self.state.catalog, publishing.latest_numbers(self.connection)
        versions = link(catalog, changed, lambda id_: self.history.version(catalog.by_id[id_], latest[id_]), task_type)
        return project.space, versions

    def apply(self, space=None, **workflows):
        settings, versions = self.draft(space, **workflows)

        def publish(core):
            publishing.save_space(self.connection, settings)
            publishing.add_versions(self.connection, [(version, "") for version in versions], "test", self.now)
            publishing.record_online(self.connection, versions, "test", self.now)
            core.configure(settings)
            core.publish(versions, "test")
            core.put_online(versions, "test")

        self.do(publish)

    def workflow(self, name):
        return next(workflow for key, workflow in self.state.catalog.by_name.items() if key.name == name)

    def version(self, name):
        return self.workflow(name).version

    def parts(self, names):
        """From `workflow` and `workflow:task`, with spaces between them."""
        pairs = ((self.version(name), task) for name, _, task in (each.partition(":") for each in names.split()))
        return [WorkflowPart(version, version.find_task(task) if task else None) for version, task in pairs]

    def serve(self):
        self.serving = True
        self.do(lambda core: core.start_timer())

    def restart(self, until=None):
        self.simulation.restart(0 if until is None else at(until) - self.now)
        if self.serving:
            self.serve()

    def until(self, time):
        self.simulation.run_until(at(time))

    def wait(self, seconds=3600):
        self.simulation.run_until(self.now + seconds)

    def selection(self):
        return Selection(PlanSnapshot(self.state.catalog.copy(), self.history, self.now))

    def select(self, names, first, last=None, *, include="", exclude="", upstream=False, **options):
        selection = self.selection()
        lists = {"include": self.parts(include), "exclude": self.parts(exclude)}
        select_backfill(
            selection, BackfillSelector(self.parts(names), day(first), day(last or first), **lists, **options)
        )
        if upstream:
            add_upstream(selection)
        return selection

    def plan(self, *args, ignore=False, sequence=None, **options):
        return make_plan(self.select(*args, **options), ignore_dependencies=ignore, sequence=sequence)

    def planned(self, *args, **options):
        return [(pick.version.name.name, pick.slot.bizdate.day) for pick in self.plan(*args, **options).picks]

    def launch(self, kind, plan, **terms):
        operation = Operation(kind, kind, "test", uuid4().hex, OperationOptions(**terms))
        self.do(lambda core: core.submit(operation, plan.steps))
        self.wait(0)
        return operation.id

    def submit(self, *args, kind="backfill", parallel=None, terms=(), **options):
        ignore = options.get("ignore", False)
        return self.launch(
            kind, self.plan(*args, **options), parallel=parallel, ignore_dependencies=ignore, **dict(terms)
        )

    def backfill(self, *args, **options):
        """Submit it, and let an hour pass."""
        operation = self.submit(*args, **options)
        self.wait()
        return operation

    def amend(self, kind, name, *numbers, tasks="", **options):
        """`rerun` or `resume`."""
        selection, request = self.selection(), RerunSelector(kind == "resume", tasks.split(), **options)
        for number in numbers:
            selection.add(pick_rerun(self.instance(name, number), request))
        return self.launch(kind, make_plan(selection), own_version=not request.latest)

    def mark(self, names, first, last=None, **outputs):
        plan = make_plan(self.select(names, first, last), order_only=True)
        return self.launch("mark-success", plan, own_version=True, outputs=outputs)

    def repair(self):
        selection = self.selection()
        select_repair(selection, reads.failed_or_stale(self.connection), lambda _: None)
        leave_out_unmet(selection)
        leave_out_stale_readers(selection)
        if selection:
            self.launch("repair", make_plan(selection))
            self.wait()
        return selection

    def steer(self, verb, operation):
        self.do(lambda core: core.apply_verb(verb, operation, "test"))

    def slot(self, name, number):
        return self.version(name).timetable.on_date(day(number))[0]

    def key(self, name, number):
        return InstanceKey(self.workflow(name).id, self.slot(name, number).key)

    def kill(self, name, number, task=None):
        key = task and self.version(name).find_task(task)
        return self.do(lambda core: core.kill([self.key(name, number)], key, "test"))

    def delete(self, name, *numbers):
        self.do(lambda core: core.delete([self.key(name, number) for number in numbers], "test"))

    def targets(self, names):
        return [(self.state.catalog.by_id[version.workflow_id], task) for version, task in self.parts(names)]

    def freeze(self, names):
        self.do(lambda core: core.freeze(self.targets(names), "test"))

    def unfreeze(self, names, **options):
        self.do(lambda core: core.unfreeze(self.targets(names), "test", **options))

    def offline(self, name):
        self.do(lambda core: core.take_offline([self.workflow(name)], "test"))

    def why(self, name, number):
        """The kind, workflow, day and task of each root cause."""
        reasons = why(self.state, WhyTarget(self.key(name, number), self.slot(name, number)))
        self.explained = [(each.message, each.fix) for each in (explain(reason, "default") for reason in reasons)]
        return [(each.kind, each.workflow.version.name.name, each.slot.bizdate.day, each.task) for each in reasons]

    def rows(self, name):
        return reads.instances_of(self.connection, self.version(name).workflow_id, -(2**50), 2**50)

    def states(self, name):
        """As stored, by the day of the month."""
        return {date.fromisoformat(row.bizdate).day: row.state for row in self.rows(name)}

    def stale(self, name):
        return [date.fromisoformat(row.bizdate).day for row in self.rows(name) if row.stale]

    def instance(self, name, number):
        return self.history.instance(self.workflow(name), self.key(name, number))

    def tasks(self, name, number):
        return {task: run.state for task, run in self.instance(name, number).tasks.items()}

    def items(self, operation):
        rows = reads.items(self.connection, operation, (), None, None)
        slots = ((row, self.version(row.name).timetable.unbounded.by_key(row.period)) for row in rows)
        return {(row.name, slot.bizdate.day): row.state for row, slot in slots}

    def ran(self, name=None):
        """The day of each start, in order; with no name, the workflow too."""
        return (
            [(s.workflow, s.day) for s in self.starts]
            if name is None
            else [s.day for s in self.starts if s.workflow == name]
        )

    def started(self, task):
        return [start.time for start in self.starts if start.task == task]

    def peak(self):
        """The most starts at one moment, which is the most that ran at once if all take equally long."""
        return max(sum(other.time == start.time for other in self.starts) for start in self.starts)
