"""An operator who sends random requests. As in the server, a request is planned before the batch that applies it."""

from datetime import UTC, datetime, timedelta
from itertools import count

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
from dawnline.core.planning.selection import LARGEST_PLAN, PlanSnapshot, SelectedSlot, Selection
from dawnline.core.rules.workflows.lifecycle import check_offline
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.name_resolution import link
from dawnline.core.state.operations import UNLIMITED, Operation, OperationOptions
from dawnline.core.state.workflows import WorkflowName
from dawnline.errors import InputError
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.workflow import Definition
from dawnline.store.queries import reads
from dawnline.store.scheduler import publishing
from dawnline.tasks.registry import task_type
from tests.proof.designs import SPACES, name_of, written
from tests.proof.model import require
from tests.proof.rig import Command

USER = "proof"
_LARGEST_PLAN = LARGEST_PLAN._replace(instances=120)
_HABITS = {
    "run": 3,
    "adhoc": 2,
    "backfill": 5,
    "exclude": 2,
    "fix": 3,
    "retry": 3,
    "rerun": 4,
    "resume": 3,
    "mark": 3,
    "repair": 3,
    "steer": 4,
    "kill": 3,
    "delete": 1,
    "freeze": 2,
    "unfreeze": 3,
    "release": 1,
    "offline": 1,
    "online": 2,
    "edit": 3,
    "reschedule": 1,
    "configure": 1,
}


def _given(**options):
    return " ".join(f"{name}={value}" for name, value in options.items() if value)


class Operator:
    def __init__(self, rig, designer):
        self.rig, self.designer, self.random, self.model = rig, designer, rig.random, rig.model
        self._requests = count()
        # Leaving some actions out of a trial lets the others reach states that those would undo.
        self._habits = {name: weight for name, weight in _HABITS.items() if self._chance(0.75) or name == "backfill"}
        self._focus = None

    def commands(self):
        """For one batch. Publications are made one at a time, so there is at most one of those."""
        names = self.random.choices(list(self._habits), self._habits.values(), k=self.random.choice([1, 1, 1, 2, 3]))
        publications = [name for name in names if name in ("edit", "reschedule", "online", "offline")]
        found = []
        for name in [name for name in names if name not in publications] + publications[:1]:
            try:
                found.append(getattr(self, name)())
            except InputError as refusal:
                self.rig.trace.say(self.rig.now, f"({name} was not planned: {str(refusal).splitlines()[0]})")
        return found

    @property
    def _state(self):
        return self.rig.core.state

    def _chance(self, chance):
        return self.random.random() < chance

    def _one_of(self, things):
        if not (things := list(things)):
            raise InputError("there is nothing to do it to")
        return self.random.choice(things)

    def _version(self):
        return self._one_of(self._state.catalog.online_versions())

    def _part(self):
        version = self._version()
        return WorkflowPart(version, self._one_of(version.nodes) if self._chance(0.25) else None)

    def _day(self):
        return datetime.fromtimestamp(self.rig.now, UTC).date() + timedelta(self.random.choice([-3, -2, -1, -1, 0, 1]))

    def _slot(self, version):
        return self._one_of(version.timetable.on_date(self._day()))

    def _instance(self):
        """Often an active one, or the same one as last time."""
        ledger = self.rig.ledger
        if self._focus not in ledger.records or self._chance(0.7):
            self._focus = self._one_of(ledger.active if ledger.active and self._chance(0.5) else ledger.records)
        return self._state.history.instance(self._state.catalog.by_id[self._focus[0]], InstanceKey(*self._focus))

    def _selection(self):
        return Selection(PlanSnapshot(self._state.catalog.copy(), self._state.history, self.rig.now), _LARGEST_PLAN)

    def _submit(self, kind, plan, **terms):
        if not plan.steps:
            raise InputError("it selects nothing")
        if kind != "mark-success" and self._chance(0.4 if kind in ("run", "backfill") else 0.15):
            terms["params"] = {"factor": self.random.choice(["2", "7", "10"])}
        operation = Operation(kind, kind, USER, str(next(self._requests)), OperationOptions(**terms))

        def is_stored():
            rows = self.rig.ledger.select("* FROM plan_item WHERE operation_id = ?", operation.id)
            stored = [(row.definition_id, row.period, row.scope) for row in rows]
            require(stored == [step.key for step in plan.steps], "acknowledged is stored", "the plan of", operation.id)
            self.model.given[operation.id] = operation.options.params.get("factor")

        def submit(core):
            core.submit(operation, plan.steps)
            self.rig.trace.show_plan(operation.id, plan)
            return is_stored

        return Command(f"{kind} {_given(**terms)}", submit)

    def _launch(self, kind, selection, sequence=None, **terms):
        how = self.random.choice(["plain", "upstream", "upstream", "ignore"])
        if how == "upstream":
            add_upstream(selection)
        plan = make_plan(selection, ignore_dependencies=how == "ignore", sequence=sequence)
        return self._submit(kind, plan, ignore_dependencies=how == "ignore", **terms)

    def run(self, scope=""):
        selection, (version, task) = self._selection(), self._part()
        selection.add(SelectedSlot(version, self._slot(version), task and frozenset([task]), scope))
        return self._launch("run", selection)

    def adhoc(self):
        return self.run(scope=f"adhoc {next(self._requests)}")

    def backfill(self):
        selection, first = self._selection(), self._day()
        flags = {name: self._chance(0.2) for name in ("range_only", "skip_frozen", "only_unsuccessful")}
        lists = {name: [self._part()] if self._chance(0.2) else [] for name in ("include", "exclude")}
        named = [self._part() for _ in range(self.random.randint(1, 2))]
        days = (first - timedelta(self.random.randrange(3)), first)
        select_backfill(selection, BackfillSelector(named, *days, downstream=self._chance(0.5), **flags, **lists))
        return self._launch(
            "backfill",
            selection,
            sequence=self.random.choice([None, None, None, "asc", "desc", "until_failure"]),
            parallel=self.random.choice([None, None, 1, 2, UNLIMITED]),
            no_retry=self._chance(0.1),
            start_at=self.rig.now + 3000 if self._chance(0.1) else None,
        )

    def exclude(self):
        """A backfill with its readers, less a workflow or a task that may lie between two of them."""
        selection, day, versions = self._selection(), self._day(), self._state.catalog.online_versions()
        between = self._one_of(each for each in versions if each.upstream_ids or len(each.nodes) > 2)
        is_whole = between.upstream_ids and self._chance(0.6)
        source = self._state.catalog.online(self._one_of(sorted(between.upstream_ids))) if is_whole else between
        excluded = WorkflowPart(between, None if is_whole else self._one_of(between.nodes))
        select_backfill(
            selection,
            BackfillSelector([WorkflowPart(source or between)], day, day, downstream=True, exclude=[excluded]),
        )
        return self._submit("backfill", make_plan(selection))

    def _failed_steps(self):
        return self.rig.ledger.select(
            """plan_item.* FROM plan_item JOIN operation ON id = operation_id
               WHERE state IN ('failed', 'cancelled') AND kind IN ('run', 'backfill', 'repair') AND scope = ''
               ORDER BY operation_id DESC, ordinal LIMIT 5"""
        )

    def fix(self):
        """Deal with one failure of an operation, and leave the operation as it is."""
        keys = (InstanceKey(step.definition_id, step.period) for step in self._failed_steps())
        self._focus = key = self._one_of(key for key in keys if key in self.rig.ledger.records)
        instance = self._state.history.instance(self._state.catalog.by_id[key.workflow], key)
        if self._chance(0.6):
            return self.rerun(self.random.choice(["resume", "resume", "rerun"]), instance)
        selection, tasks = self._selection(), frozenset([self._one_of(instance.tasks)]) if self._chance(0.3) else None
        selection.add(SelectedSlot(instance.version, instance.slot, tasks))
        return self._submit("mark-success", make_plan(selection, order_only=True), own_version=True)

    def retry(self):
        return self.steer("resume", self._one_of(self._failed_steps()).operation_id)

    def rerun(self, kind="rerun", instance=None):
        selection, instance, latest = self._selection(), instance or self._instance(), self._chance(0.5)
        tasks = [self._one_of(instance.tasks)] if self._chance(0.4) else []
        pick = pick_rerun(instance, RerunSelector(kind == "resume", tasks, self._chance(0.5), latest))
        if pick.tasks != frozenset():
            selection.add(pick)
        return self._submit(kind, make_plan(selection), own_version=not latest)

    def resume(self):
        return self.rerun("resume")

    def mark(self):
        selection, last = self._selection(), self._day()
        select_backfill(
            selection, BackfillSelector([self._part()], last - timedelta(self.random.choice([0, 0, 3])), last)
        )
        return self._submit("mark-success", make_plan(selection, order_only=True), own_version=True)

    def repair(self):
        selection = self._selection()
        select_repair(selection, reads.failed_or_stale(self.rig.connection), lambda _: None)
        leave_out_unmet(selection)
        leave_out_stale_readers(selection)
        return self._submit("repair", make_plan(selection))

    def steer(self, verb=None, operation=None):
        verb = verb or self.random.choice(["pause", "resume", "resume", "kill"])
        live, every = self._state.operations, range(1, self._state.counters.operation + 1)
        operation = operation or self._one_of(live if live and self._chance(0.7) else every)

        def is_stored():
            events = [(event.kind, event.operation_id) for event in self.rig.ledger.events if event.period is None]
            unsuccessful = "* FROM plan_item WHERE operation_id = ? AND runs AND state != 'success'"
            has_gone_on = verb == "resume" and not self.rig.ledger.select(unsuccessful, operation)
            require((verb, operation) in events or has_gone_on, "acknowledged is stored", verb, operation)

        return Command(
            f"{verb} operation {operation}", lambda core: core.apply_verb(verb, operation, USER) or is_stored
        )

    def kill(self):
        if self._chance(0.25):
            slot, task = self._slot(version := self._version()), None
            key = InstanceKey(version.workflow_id, slot.key)
        else:
            instance = self._instance()
            key, slot, task = instance.key, instance.slot, self._one_of(instance.tasks) if self._chance(0.3) else None
        return Command(f"kill w{key.workflow} {slot.at} {task or ''}", lambda core: core.kill([key], task, USER))

    def delete(self):
        instance = self._instance()

        def is_stored():
            record = self.rig.ledger.records.get(instance.key)
            require(not record or record.row.id != instance.id, "acknowledged is stored", record, "is still there")
            self.model.deleted.add(instance.key)

        return Command(f"delete #{instance.id}", lambda core: core.delete([instance.key], USER) or is_stored)

    def freeze(self):
        version, task = self._part()
        told = self.model.workflows[version.workflow_id]

        def note():
            told.frozen, told.frozen_tasks = told.frozen or not task, told.frozen_tasks | ({task} - {None})

        def freeze(core):
            core.freeze([(core.state.catalog.by_id[version.workflow_id], task)], USER)
            return note

        return Command(f"freeze w{version.workflow_id} {task or ''}", freeze)

    def unfreeze(self, number=None):
        task, skip_held = None, False
        if number is None:
            frozen = [each for each, told in self.model.workflows.items() if told.frozen or told.frozen_tasks]
            number, skip_held = self._one_of(frozen or self.model.workflows), self._chance(0.2)
            design, named = self.model.workflows[number].design, self.model.workflows[number].frozen_tasks
            task = self._one_of([None, *(name for name in design.tasks if name in named)])
        told = self.model.workflows[number]

        def note():
            told.frozen, told.frozen_tasks = (told.frozen, told.frozen_tasks - {task}) if task else (False, frozenset())

        def unfreeze(core):
            core.unfreeze([(core.state.catalog.by_id[number], task)], USER, skip_held=skip_held)
            return note

        return Command(f"unfreeze w{number} {task or ''} {_given(skip_held=skip_held)}", unfreeze)

    def release(self):
        record = self._one_of(each for each in self.rig.ledger.active.values() if each.row.state == "frozen")
        keys, skip = [InstanceKey(*record.key)], self._chance(0.2)
        return Command(f"unfreeze {record} {_given(skip=skip)}", lambda core: core.release(keys, USER, skip_held=skip))

    def offline(self):
        number, force = self._version().workflow_id, self._chance(0.5)

        def take_offline(core):
            if not force:
                check_offline(core.state.catalog, [number])
            core.take_offline([core.state.catalog.by_id[number]], USER)
            return lambda: setattr(self.model.workflows[number], "online", False)

        return Command(f"offline w{number} {_given(force=force)}", take_offline)

    def online(self):
        number = self._one_of(each for each, told in self.model.workflows.items() if not told.online)

        def put_online(core):
            core.put_online([core.state.catalog.by_id[number].version], USER)
            return lambda: self.model.put_online(number, None, self.rig.now)

        return Command(f"online w{number}", put_online)

    def reschedule(self):
        return self.edit(only_schedule=True)

    def edit(self, *, only_schedule=False):
        online = {number: told.design for number, told in self.model.workflows.items() if told.online}
        number = self._one_of(online)
        old = online[number]
        design = self.designer.reschedule(number, old) if only_schedule else self.designer.edit(number, old, online)
        if any(each.workflow not in online for each in design.dependencies):
            raise InputError("it reads a workflow that is offline")
        return self.publish(number, design)

    def publish(self, number, design):
        keys = written(design)
        definitions = {WorkflowName(*name_of(number)): Definition.model_validate({"workflow": keys})}

        def publish(core):
            catalog = core.state.catalog
            versions = link(catalog, definitions, lambda id_: catalog.by_id[id_].version, task_type)
            publishing.add_versions(self.rig.connection, [(versions[0], "")], USER, self.rig.now)
            core.publish(versions, USER)
            core.put_online(versions, USER)
            self.rig.trace.show_definition(versions[0])
            return lambda: self.model.put_online(number, design, self.rig.now)

        return Command(f"apply w{number}", publish)

    def configure(self, name=None):
        settings = self.designer.space(name or self.random.choice(SPACES))
        space = Space.model_validate(settings)

        def configure(core):
            publishing.save_space(self.rig.connection, space)
            core.configure(space)
            return lambda: self.model.spaces.update({space.name: settings})

        return Command(f"configure {settings}", configure)
