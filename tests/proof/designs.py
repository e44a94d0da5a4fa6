"""Random workflows and spaces, as plain data for both the product and the model."""

from dataclasses import asdict, dataclass, replace
from datetime import date, timedelta
from typing import NamedTuple

from tests.proof.slots import HOUR, Offset, Schedule

SPACES = ("north", "south")
CLOCK_CHANGES = {
    date(2026, 3, 8): "America/New_York",
    date(2026, 3, 29): "Europe/Berlin",
    date(2026, 10, 25): "Europe/Berlin",
    date(2026, 11, 1): "America/New_York",
}
DEFAULT_FACTOR = "1"
"""Each workflow has the parameter `factor`, which goes into what its tasks write."""
_TASK_NAMES = "abcde"
_BY_DAY = (True,)
_DAY_OFFSETS = [Offset("day", 2, 0, False), Offset("day", 3, 1, False), Offset("day", 1, 0, True)]
_HOUR_OFFSETS = [Offset("hour", 24, 0, False), Offset("hour", 7, 0, False), Offset("hour", 30, 12, False)]


class Dependency(NamedTuple):
    workflow: int
    task: str | None
    offset: Offset | None
    when: str


@dataclass(frozen=True)
class Task:
    type: str
    after: dict
    join: str
    depends_on: tuple
    retry: dict
    timeout: float | None
    disabled: bool
    allow_failure: bool
    latest_only: bool
    connection: str | None


@dataclass(frozen=True)
class Design:
    """One version of a workflow."""

    schedule: Schedule
    start: date | None
    timer: bool
    missed: str
    previous: str | None
    wait_limit: float | None
    max_parallel: int
    task_limit: int | None
    priority: int
    on_failure: str
    depends_on: tuple
    tasks: dict

    @property
    def dependencies(self):
        return [*self.depends_on, *(each for task in self.tasks.values() for each in task.depends_on)]

    def has(self, slot):
        return self.start is None or slot.bizdate >= self.start


def name_of(workflow):
    return SPACES[workflow % 3 == 0], f"w{workflow}"


def written(part):
    """A design or a task, with the keys that a user would write."""
    keys = {key: value for key, value in vars(part).items() if value is not None}
    keys["depends_on"] = [
        {**each._asdict(), "workflow": "/".join(name_of(each.workflow)), "offset": each.offset and each.offset.text}
        for each in part.depends_on
    ]
    if isinstance(part, Task):
        return keys | {"settings": {}}
    tasks = {name: written(task) for name, task in part.tasks.items()}
    timing = {"schedule": part.schedule.text, "timezone": part.schedule.zone}
    return keys | timing | {"params": {"factor": DEFAULT_FACTOR}, "tasks": tasks}


class Designer:
    """Workflows are numbered from 1 and read only lower ones, so that there is no cycle."""

    def __init__(self, random):
        self.random = random
        self.around = random.choice(list(CLOCK_CHANGES))
        self._read_tasks = set()
        self._grains = {}
        """Whether each workflow may go by the day, by the hour, or either. Offsets in days are for the first kind."""

    def _rarely(self, chance, *values):
        return self.random.choice(values) if self.random.random() < chance else None

    def space(self, name):
        return {
            "name": name,
            "workdir": "/",
            "priority": self.random.randrange(2),
            "limits": {"tasks": self._rarely(0.3, 1, 2, 3), "instances": self._rarely(0.3, 1, 2)},
            "connections": {"db": {"limit": self._rarely(0.7, 1, 2)}},
        }

    def workflow(self, number, others):
        choice = self.random.choice
        grains = self._grains.setdefault(number, choice([_BY_DAY] * 5 + [(False,), *[(True, True, False)] * 3]))
        schedule = self._schedule(by_day=choice(grains))
        upstreams = {each: design for each, design in others.items() if each < number}
        return Design(
            schedule=schedule,
            start=self._rarely(0.7, *(self.around - timedelta(days) for days in (2, 3, 4))),
            timer=self.random.random() < 0.9,
            missed=choice(["all", "all", "latest", "none"]),
            previous=self._rarely(0.3, "success", "finished"),
            wait_limit=self._rarely(0.3, 600.0, 5.0 * HOUR),
            max_parallel=choice([1, 1, 2, 3]),
            task_limit=self._rarely(0.25, 1, 2),
            priority=self.random.randrange(3),
            on_failure=choice(["isolate", "isolate", "continue", "suspend", "terminate"]),
            depends_on=self._dependencies(number, upstreams, choice([0, 1, 1, 1, 2])),
            tasks=self._tasks(number, upstreams),
        )

    def edit(self, number, old, others):
        """Change some keys. Any task that another workflow has named stays."""
        new = None
        while new is None or self._drops_read_task(number, old, new):
            new = self.workflow(number, others)
        keys = self.random.sample(list(asdict(new)), self.random.randint(1, 5))
        return replace(old, **{key: getattr(new, key) for key in keys})

    def reschedule(self, number, old):
        """Change the periods: from days to weeks, to another weekday, or to or from hours."""
        new = old.schedule
        while (new.every, new.weekday) == (old.schedule.every, old.schedule.weekday):
            new = self._schedule(by_day=self.random.choice(self._grains[number]))
        return replace(old, schedule=new._replace(zone=old.schedule.zone))

    def _drops_read_task(self, number, old, new):
        return any((number, name) in self._read_tasks for name in old.tasks if name not in new.tasks)

    def _schedule(self, *, by_day):
        choice = self.random.choice
        zone = choice(["UTC", "Asia/Shanghai", CLOCK_CHANGES[self.around], CLOCK_CHANGES[self.around]])
        if not by_day:
            return Schedule(self.around, zone, choice([1, 6, 6, 8, 12, 12]), 0, choice([0, 30]), 0)
        every, weekday = choice([(24, 0)] * 10 + [(168, 6), (168, 0)])
        return Schedule(self.around, zone, every, choice([0, 1, 2, 2, 14]), choice([0, 30]), weekday)

    def _dependencies(self, reader, upstreams, count):
        found = []
        for number in self.random.sample(list(upstreams), min(count, len(upstreams))):
            upstream = upstreams[number]
            offsets = _DAY_OFFSETS if self._grains[reader] == self._grains[number] == _BY_DAY else _HOUR_OFFSETS
            task = self._rarely(0.3, *upstream.tasks)
            self._read_tasks.add((number, task))
            when = self._rarely(0.2, "finished") or "success"
            found.append(Dependency(number, task, self._rarely(0.3, *offsets), when))
        return tuple(found)

    def _tasks(self, number, upstreams):
        choice, tasks = self.random.choice, {}
        for name in _TASK_NAMES[: choice([1, 2, 2, 3, 3, 4, 5])]:
            parents = self.random.sample(list(tasks), min(len(tasks), choice([0, 1, 1, 1, 2, 2, 3])))
            kind = choice(["shell"] * 6 + ["sql", "noop"])
            tasks[name] = Task(
                type=kind,
                after={each: self._rarely(0.3, "failure", "finished", "trigger") or "success" for each in parents},
                join=self._rarely(0.3, "any", "none_failed") or "all",
                depends_on=self._dependencies(number, upstreams, self.random.random() < 0.15),
                retry={"times": choice([0, 0, 1, 2]), "delay": choice([0.0, 60.0, 1800.0])},
                timeout=self._rarely(0.2, 100.0, 2000.0),
                disabled=self.random.random() < 0.05,
                allow_failure=self.random.random() < 0.1,
                latest_only=self.random.random() < 0.05,
                connection=None if kind == "noop" else self._rarely(0.3, "db", "warehouse"),
            )
        return tasks
