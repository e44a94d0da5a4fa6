"""Works out which tasks, across all workflows of a space, have finished before a given task starts."""

from collections.abc import Iterable, Iterator, Mapping

from dawnline.project.load.table_producers import TableProducers
from dawnline.project.load.workflow_file import WorkflowFile

Step = tuple[str, str]
"""A workflow, and a task of it."""


class TaskOrder:
    def __init__(self, files: Mapping[str, WorkflowFile], producers: TableProducers) -> None:
        self._files = files
        self._producers = producers
        self._specs = {name: file.definition.workflow for name, file in files.items()}
        self._updaters: dict[str, list[Step]] = {}
        for name, spec in self._specs.items():
            for task, each in spec.tasks.items():
                for dataset in each.updates:
                    self._updaters.setdefault(dataset, []).append((name, task))
        self._by_events: dict[str, set[Step]] = {}

    def is_updated(self, dataset: str) -> bool:
        return dataset in self._updaters

    def callees(self, step: Step) -> list[str]:
        name, task = step
        called = self._specs[name].tasks[task].calls
        return self._producers.named(self._files[name].subject, [called]) if called else []

    def follows(self, step: Step, others: Iterable[Step]) -> bool:
        """Whether `step` always starts after all of `others`."""
        left = set(others)
        for each in self._closure(self._awaited(step, surely=True), surely=True):
            left.discard(each)
            if not left:
                break
        return not left

    def may_follow(self, name: str, other: str) -> bool:
        """Whether any part of a workflow waits for, or is started by, any part of another."""
        # A sub-workflow that both call does not order them.
        family = {each for each in self._producers.family(other) if not self._producers.is_only_called(each)}
        first = (each for step in self._steps(name) for each in self._awaited(step, surely=False))
        return any(workflow in family for workflow, _ in self._closure(first, surely=False))

    def _steps(self, name: str) -> list[Step]:
        return [(name, task) for task in self._specs[name].tasks]

    def _closure(self, steps: Iterable[Step], *, surely: bool) -> Iterator[Step]:
        """Yields the steps, the steps of their sub-workflows, and everything upstream of those."""
        seen = set(steps)
        pending = list(seen)
        while pending:
            yield (step := pending.pop())
            called = (each for callee in self.callees(step) for each in self._steps(callee))
            found = {*self._awaited(step, surely=surely), *called} - seen
            pending += found
            seen |= found

    def _awaited(self, step: Step, *, surely: bool) -> Iterator[Step]:
        name, task = step
        spec, subject = self._specs[name], self._files[name].subject
        yield from ((name, earlier) for earlier in spec.tasks[task].after)
        for need in (*spec.depends_on, *spec.tasks[task].depends_on):
            for upstream in self._producers.named(subject, [need.workflow]):
                other = self._specs[upstream]
                if need.task is None:
                    yield from self._steps(upstream)
                elif (current := other.current_names.get(need.task, need.task)) in other.tasks:
                    yield upstream, current
        events = [self._updaters[dataset] for dataset in subject.started_by if dataset in self._updaters]
        if surely and len(events) > 1 and spec.on_datasets and spec.on_datasets.when == "any":
            yield from self._before_each(name, events)
        else:
            yield from (each for updaters in events for each in updaters)

    def _before_each(self, name: str, events: list[list[Step]]) -> set[Step]:
        """Returns the steps that precede every event, because any one event may start the workflow."""
        if name not in self._by_events:
            self._by_events[name] = set()  # Stops a loop of events, which another check reports.
            self._by_events[name] = set.intersection(*(set(self._closure(each, surely=True)) for each in events))
        return self._by_events[name]
