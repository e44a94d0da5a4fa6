"""The invariants that are checked after every commit."""

import json
from collections import Counter

from dawnline.core.state.instances import WRONG_CLOCK
from tests.proof import slots
from tests.proof.designs import name_of
from tests.proof.model import UNENDED, outdates, require


class Auditor:
    def __init__(self, model, executor, *, one_start_per_batch):
        self.model, self.ledger, self.executor = model, model.ledger, executor
        self._one_start_per_batch = one_start_per_batch
        self._tries = {}
        """By instance: the attempts of each task since it was last reset."""
        self._now = 0
        self._overwritten = set()

    def audit(self, now):
        self._check_workflows()
        for number, workflow in self.model.workflows.items():
            if workflow.fires:
                self._check_due_periods(number, workflow, now)
        self._now = now
        self._note_adhoc_writes()
        for key, old in self.ledger.before.items():
            if key in self.ledger.reset:
                self._tries.pop(key, None)
            if record := self.ledger.records.get(key):
                self._check_instance(record, self.ledger.earlier_of(record))
            else:
                require(key in self.model.deleted, "acknowledged is stored", old, "has vanished")
        changed = {key[0] for key in self.ledger.before}
        for record in self.ledger.active.values():
            is_reader = any(each.workflow in changed for each in self.model.design(record).dependencies)
            if is_reader and record.row.state in ("waiting", "running") and record.row.halt is None:
                self._check_nothing_ready_waits(record)

    def _check_nothing_ready_waits(self, record):
        design, workflow = self.model.design(record), self.model.workflows[record.row.definition_id]
        if workflow.frozen or workflow.frozen_tasks or (design.previous and not record.run.started):
            return
        for name, task in design.tasks.items():
            if record.tasks[name].state == "waiting" and not task.after:
                needs = self.model.needs(record, task.depends_on + (() if record.run.started else design.depends_on))
                is_ready = all(self.model.is_met(need, None) for need in needs)
                require(not is_ready, "no wake-up is lost", record, name, "waits, though it has", needs)

    def _check_workflows(self):
        stored = {
            row.id: (row.version, row.online, row.frozen, set(json.loads(row.frozen_tasks or "[]")))
            for row in self.ledger.select("id, version, online, frozen, frozen_tasks FROM definition")
        }
        told = {n: (len(w.versions), w.online, w.frozen, w.frozen_tasks) for n, w in self.model.workflows.items()}
        require(stored == told, "acknowledged is stored", stored, "is not", told)

    def _check_due_periods(self, number, workflow, now):
        design = workflow.design
        last = slots.latest(design.schedule, now).key
        for slot in filter(design.has, slots.between(design.schedule, workflow.settled, last)):
            record = self.ledger.records.get(key := (number, slot.key, ""))
            is_same_period = record and self.model.period(record) == slot.period
            has_run = record and ((record.row.early_for is None and is_same_period) or record.row.owed)
            is_excused = (
                key in self.model.deleted or (record and key in self.ledger.subjects("kill")) or self._is_held(key)
            )
            require(has_run or is_excused, "one instance per period", f"the timer left out w{number}", slot)
        workflow.settled = max(last, workflow.settled)

    def _is_held(self, key):
        return self.ledger.select("* FROM hold WHERE definition_id = ? AND ? BETWEEN first AND last", *key[:2])

    def check_clock_was_corrected(self, keys_before):
        """What the timer made while the clock was ahead has to run again when it is really due."""
        for key, record in self.ledger.records.items():
            is_timers = all(run.scheduled and not run.operation_id for run in record.runs)
            if is_timers and key not in keys_before and record.row.slot > self._now:
                require(record.row.early_for, "one instance per period", record, "counts, and its slot is not due")
                if record.row.early_for == WRONG_CLOCK:
                    is_green = any(
                        task.state == "success" and task.cause != "marked" and not task.stale
                        for task in record.tasks.values()
                    )
                    require(not is_green, "stale flags", record, "ran before its slot, and is not flagged")

    def _check_instance(self, record, old):
        design = self.model.design(record)
        slot = slots.slot_of(design.schedule, record.row.period)
        require(slot and slot.at == record.row.slot, "one instance per period", record, "is not at", slot)
        self._check_states(record)
        self._check_timer_runs(record, old)
        known = {attempt.id: attempt for attempt in old.attempts} if old else {}
        for attempt in record.attempts:
            if attempt != known.get(attempt.id):
                self._check_end(record, attempt, known.get(attempt.id))
        started = [attempt for attempt in record.attempts if attempt.id not in known]
        # A task that ends at once can set off a reset, and so can any later start of the same batch.
        is_exact = self._one_start_per_batch and any(attempt.ended is None for attempt in started)
        blurred = () if is_exact else self.ledger.reset
        was_begun = old and old.row.run == record.row.run and old.run.started == record.run.started
        if was_begun and old.run.started and old.row.has_turn and not record.row.has_turn:
            has_left = record.row.over or record.key in self.ledger.subjects("not_triggered")
            require(has_left, "limits hold", record, "lost its turn before its end")
        if record.run.started is not None and not was_begun:
            self._check_beginning(record, blurred)
        for attempt in started:
            if attempt.ended is None or record.key not in self.ledger.reset:
                self._check_start(record, old, attempt, blurred)
        self._check_new_flags(record, old)

    def _check_states(self, record):
        tasks = record.tasks
        require(tasks.keys() == self.model.design(record).tasks.keys(), "states agree", record, "has", list(tasks))
        running = sorted(attempt.task for attempt in record.attempts if attempt.ended is None)
        require(running == [name for name in tasks if tasks[name].state == "running"], "states agree", record, running)
        require(record.row.stale == any(task.stale for task in tasks.values()), "stale flags", record, "and its tasks")
        require(record.row.over == (record.run.ended is not None), "states agree", record, "and its run")
        require(record.row.has_turn or not running, "limits hold", record, "runs without a turn")
        for name, task in tasks.items():
            require(not (record.row.over and task.state in UNENDED), "states agree", record, "is over before", name)
            if task.state == "success" and task.cause != "marked":
                causes = [attempt.cause for attempt in record.attempts if attempt.task == name]
                require(causes[-1:] == [None], "no success is guessed", record, name, causes)
            if record.row.state == "success":
                is_done = self.model.succeeded(record, name) or (task.state, task.cause) == ("not_taken", None)
                require(is_done, "no success is guessed", record, name, task.state)

    def _check_timer_runs(self, record, old):
        """Killing a coming instance stores it, so that looks like a run of the timer's."""
        new_runs = [run for run in record.runs[len(old.runs) if old else 0 :] if run.scheduled]
        if not new_runs or record.key in self.ledger.subjects("kill"):
            return
        promise, workflow = "one instance per period", self.model.workflows[record.row.definition_id]
        if record.key in self.ledger.subjects("run", "backfill", "repair", "rerun", "resume", "mark-success"):
            return
        if old is None:
            require(record.key not in self.model.deleted, promise, "the timer made", record, "again")
            require(record.row.slot <= self._now, promise, "the timer fired", record, "early")
            require(
                record.row.slot > workflow.online_since - 2 * slots.DAY, promise, record, "was before it was online"
            )
        else:
            is_partial = any(task.cause == "unselected" for task in old.tasks.values())
            is_owed = old.row.early_for or old.row.owed or self.model.period(old) != self.model.period(record)
            require(is_owed or is_partial, promise, "the timer ran", record, "again")
        require(workflow.online or record.row.over, promise, "the timer fired", record, "offline")

    def _check_end(self, record, attempt, was):
        require(was is None or was.ended is None, "an ended attempt never changes", record, attempt)
        if attempt.ended is not None and attempt.worker:
            outcome = self.executor.outcome(attempt.id)
            causes = {"success": [None], "killed": ["killed", "timeout"]}.get(outcome, [outcome])
            require(attempt.cause in causes, "no success is guessed", record, attempt, "ended as", outcome)

    def _check_needs(self, record, needs, blurred):
        step = self.ledger.step(record)
        for need in needs:
            upstream = self.ledger.records.get(need.key)
            is_met = need.key in blurred or self.model.is_met(need, step)
            require(is_met, "needs come first", record, "started without", need, upstream and upstream.row)

    def _check_beginning(self, record, blurred):
        require(self.model.workflows[record.row.definition_id].online, "nothing offline begins", record)
        needs = self.model.needs(record, self.model.design(record).depends_on)
        has_changed = any(key[0] == record.key[0] and key != record.key for key in blurred)
        self._check_needs(record, needs + ([] if has_changed else self.model.previous(record)), blurred)

    def _check_start(self, record, old, attempt, blurred):
        name, design = attempt.task, self.model.design(record)
        task, workflow = design.tasks[name], self.model.workflows[record.row.definition_id]
        needs = self.model.needs(record, task.depends_on)
        self._check_needs(record, needs, blurred)
        if record.key not in blurred:
            require(self.model.edges_hold(record, name), "needs come first", record, name, "started before its edges")
        require(not task.disabled and record.row.halt is None, "nothing stopped starts", record, name)

        freeze = record.row.freeze or (old and record.row.over and old.row.freeze)
        is_released = freeze == "released" or record.key in self.ledger.subjects("unfreeze")
        is_frozen = workflow.frozen or name in workflow.frozen_tasks or record.row.freeze == "held"
        require(is_released or not is_frozen, "nothing frozen starts", record, name)

        tries = self._tries.setdefault(record.key, {}).setdefault(name, [])
        causes = [each.cause for each in record.attempts if each.id in tries]
        require(None not in causes, "retries stay within their count", record, name, "ran again after a success")
        require(len(tries) <= task.retry["times"], "retries stay within their count", record, name, causes)
        tries.append(attempt.id)

        self._check_inputs(record, name, needs + ([] if task.after else self.model.needs(record, design.depends_on)))
        self._check_turns(record)
        if attempt.ended is None:
            self._check_task_limits(record, task)

    def _check_inputs(self, record, name, needs):
        stored = {(key, task or None): seen for key, task, seen in self.model.sources(record, name)}
        others = {source for source in stored if source[0][0] != record.key[0]}
        require(others == {need[:2] for need in needs}, "stale flags", record, name, "read", others, "for", needs)
        for key, task in others:
            if key not in self.ledger.before:
                upstream = self.ledger.records.get(key)
                row = upstream and (upstream.tasks.get(task) if task else upstream.row)
                require(stored[key, task] == (row.success if row else 0), "stale flags", record, name, "misread", row)

    def _turn(self, record):
        step = self.ledger.step(record)
        if step and step.state == "running" and step.terms["parallel"]:
            return ("operation", step.operation_id), step.terms["parallel"]
        # Those that had their turn keep it when a new version lowers the limit.
        versions = self.model.workflows[record.row.definition_id].versions[record.run.version - 1 :]
        return ("workflow", record.row.definition_id), max(design.max_parallel for design in versions)

    def _check_turns(self, record):
        own, _ = self._turn(record)
        holders = [each for each in self.ledger.active.values() if each.row.has_turn]
        sharing = [(each, turn[1]) for each in holders if (turn := self._turn(each))[0] == own]
        is_within = len(sharing) <= max((size for _, size in sharing), default=0)
        require(is_within, "limits hold", own, "is held by", *(each for each, _ in sharing))

    def _check_task_limits(self, record, task):
        number = record.row.definition_id
        space = self.model.spaces[name_of(number)[0]]
        running = [
            (each.key, self.model.design(each).tasks[attempt.task])
            for each in self.ledger.active.values()
            for attempt in each.attempts
            if attempt.ended is None
        ]
        in_space = [(key, other) for key, other in running if name_of(key[0])[0] == space["name"]]
        by_instance = Counter(key for key, _ in in_space)
        on_file = [other.type for _, other in running if other.connection == "warehouse"]
        old = self.ledger.earlier(record.key)
        is_joining = old and any(each.ended is None for each in old.attempts)  # It keeps a place that it had.
        uses = {
            "workers": (len(running), self.model.workers),
            "task_limit": (by_instance[record.key], self.model.workflows[number].design.task_limit),
            "space tasks": (len(in_space), space["limits"]["tasks"]),
            "space instances": (len(by_instance), None if is_joining else space["limits"]["instances"]),
            "warehouse file": (len(on_file), 1 if "shell" in on_file else None),
        }
        if task.connection == "db":
            uses["db"] = (sum(other.connection == "db" for _, other in in_space), space["connections"]["db"]["limit"])
        for limit, (used, size) in uses.items():
            require(size is None or used <= size, "limits hold", record, f"made it {used} against {limit} of {size}")

    def _note_adhoc_writes(self):
        """An ad hoc attempt may overwrite any task of its date. One that is running is flagged when it succeeds."""
        self._overwritten = {
            (key, name)
            for key, name in self._overwritten
            if (old := self.ledger.earlier(key)) and name in old.tasks and old.tasks[name].state == "running"
        }
        for (number, period, scope), old in self.ledger.before.items():
            new = self.ledger.records.get((number, period, scope))
            if scope and (new.attempts if new else []) != (old.attempts if old else []):
                # Under another schedule than the online one, its period overlaps those of other instances.
                schedule = self.model.workflows[number].design.schedule
                is_same = all(self.model.design(each).schedule == schedule for each in (old, new) if each)
                self._overwritten |= {
                    (key, name)
                    for key, record in self.ledger.records.items()
                    if key[::2] == (number, "") and (key[1] == period or not is_same)
                    for name in record.tasks
                }

    def _check_new_flags(self, record, old):
        for name, task in record.tasks.items():
            if task.stale and not (old and name in old.tasks and old.tasks[name].stale):
                has_cause = record.key in self.ledger.reset or (record.key, name) in self._overwritten
                has_cause = has_cause or record.row.early_for == WRONG_CLOCK
                has_cause = has_cause or any(
                    key in self.ledger.reset
                    or outdates(self.ledger.records.get(key), source, seen)
                    or outdates(self.ledger.earlier(key), source, seen)
                    for key, source, seen in self.model.sources(record, name)
                )
                require(has_cause, "stale flags", record, name, "is flagged without a cause")

    def check_no_flag_is_missing(self):
        """Once the sweeps are done. Each flag is checked against its sources' flags, so this covers whole chains."""
        for record in self.ledger.records.values():
            for name, task in record.tasks.items():
                if task.state in ("success", "skipped") and not task.stale:
                    for key, source, seen in self.model.sources(record, name):
                        is_followed = self._is_followed(record, name, key, source)
                        is_stale = is_followed and outdates(self.ledger.records.get(key), source, seen)
                        require(not is_stale, "stale flags", record, name, "is not flagged for", key, source)

    def _is_followed(self, record, name, key, source):
        """Nothing outside an ad hoc instance flags it, and an edge that an edit added may never have been read."""
        return self.model.has_kept_edge(record, name, source) if key == record.key else not record.row.scope
