"""The request and the result of a forecast. Both are sent between processes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dawnline.core.explain.fixes import Explanation
from dawnline.core.state.instances import InstanceKey
from dawnline.messages import Message
from dawnline.model.dates.slots import Slot


class ForecastNote(NamedTuple):
    message: str
    operation: int | None = None
    """The operation that the note names."""


class ForecastRequest(NamedTuple):
    subjects: Mapping[InstanceKey, Slot]
    workers: Mapping[str, int]
    """How many tasks can run at once, by queue."""
    default_queue: str
    timer_since: float | None
    environment: str | None


class CriticalTask(NamedTuple):
    """One task on a critical path."""

    workflow: int
    slot: Slot
    task: str
    started: float
    ended: float
    queued: float
    """The seconds for which only a limit holds it back."""
    before: int | None
    """The place in `Forecast.path_tasks` of the task that it waits for longest."""


class InstanceForecast(NamedTuple):
    ended: float | None
    """When it will have succeeded; None if it will not, as things stand."""
    last: int | None = None
    """The place in `Forecast.path_tasks` of the task that ends last."""
    obstacles: tuple[Explanation, ...] = ()
    is_known: bool = True
    """False if the result depends on an external request, or lies after the end of the forecast."""


@dataclass
class Forecast:
    made: float
    instances: dict[InstanceKey, InstanceForecast] = field(default_factory=dict)
    path_tasks: list[CriticalTask] = field(default_factory=list)
    notes: list[ForecastNote] = field(default_factory=list)
    untimed: Mapping[int, int] = field(default_factory=dict)
    """How many tasks have no recent success, by workflow."""

    def notes_for(self, sees: Callable[[int], bool], sees_operation: Callable[[int], bool]) -> Iterator[str]:
        """Yields the notes for a caller who may see only some workflows and operations."""
        yield from (message for message, operation in self.notes if operation is None or sees_operation(operation))
        if count := sum(tasks for workflow, tasks in self.untimed.items() if sees(workflow)):
            yield Message("forecasts.no_durations", count=count)

    def path(self, result: InstanceForecast) -> list[CriticalTask]:
        """The critical path, from its first task."""
        path_tasks, place = [], result.last
        while place is not None:
            path_tasks.append(self.path_tasks[place])
            place = path_tasks[-1].before
        return path_tasks[::-1]
