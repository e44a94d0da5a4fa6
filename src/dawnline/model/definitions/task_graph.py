"""The graph that `after` makes of a workflow's tasks. Nothing here recurses, so a chain may have any length."""

import heapq
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple, TypeVar

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.task import Task

MAX_OUTPUT_STEPS = 1_000_000
"""The limit on the edges that a workflow's outputs travel along, summed over all output names."""

_Vertex = TypeVar("_Vertex", bound=Hashable)


class OutputTie(NamedTuple):
    """The first task that an output reaches from two tasks that are equally near."""

    task: str
    output: str
    sources: tuple[str, str]


class OutputRoutes(NamedTuple):
    sources: dict[str, dict[str, str]]
    """For each task that outputs reach, the task that each of them comes from."""
    ties: list[OutputTie]


def ancestors(tasks: Mapping[str, Task], name: str) -> set[str]:
    """Returns the direct and indirect upstream tasks."""
    pending, found = [name], set[str]()
    while pending:
        earlier = tasks[pending.pop()].after.keys() - found
        found |= earlier
        pending += earlier
    return found


def topological_order(tasks: Mapping[str, Task]) -> list[str]:
    """Sorts each task after its upstream tasks, and otherwise keeps the given order."""
    names = list(tasks)
    rank = {name: index for index, name in enumerate(names)}
    followers = _followers(tasks)
    unmet = {name: len(task.after) for name, task in tasks.items()}
    ready = [rank[name] for name in names if not unmet[name]]
    order = []
    while ready:
        name = names[heapq.heappop(ready)]
        order.append(name)
        for follower in followers.get(name, ()):
            unmet[follower] -= 1
            if not unmet[follower]:
                heapq.heappush(ready, rank[follower])
    if len(order) < len(names):
        stuck = next(name for name in names if unmet[name])
        raise InputError(Message("definitions.never_starts", task=stuck))
    return order


def find_cycles(needs: Mapping[_Vertex, Iterable[_Vertex]]) -> Iterator[list[_Vertex]]:
    """Yields cycles that share no vertex, at least one if any exists. In a cycle, each vertex needs the next."""
    done: set[_Vertex] = set()
    path: list[_Vertex] = []
    depth: dict[_Vertex, int] = {}
    reported: list[int] = []  # the depths on the path that are part of a cycle already
    untried: list[Iterator[_Vertex]] = [iter(needs)]
    while untried:
        for vertex in untried[-1]:
            if vertex in depth:
                if not reported or reported[-1] < depth[vertex]:
                    reported.extend(range(depth[vertex], len(path)))
                    yield path[depth[vertex] :]
            elif vertex in needs and vertex not in done:
                depth[vertex] = len(path)
                path.append(vertex)
                untried.append(iter(needs[vertex]))
                break
        else:
            untried.pop()
            if path:
                done.add(path[-1])
                del depth[path.pop()]
                if reported and reported[-1] == len(path):
                    reported.pop()


def route_outputs(tasks: Mapping[str, Task]) -> OutputRoutes:
    producers: dict[str, dict[str, str]] = {}
    for name, task in tasks.items():
        # What a query gives is a declared value, so it neither beats a task's own nor ties with an output.
        for output in () if task.is_internal else task.outputs:
            producers.setdefault(output, {})[name] = name
    routes = OutputRoutes({}, [])
    followers = _followers(tasks) if producers else {}
    steps = 0
    for output, origins in producers.items():
        steps += _spread(output, origins, followers, routes)
        if steps > MAX_OUTPUT_STEPS:
            raise InputError(Message("definitions.too_many_output_steps", limit=MAX_OUTPUT_STEPS))
    return routes


def _spread(output: str, origins: dict[str, str], followers: Mapping[str, list[str]], routes: OutputRoutes) -> int:
    """Carry one output downstream from all its origins at once, an edge at a time. Returns the edges travelled."""
    steps = 0
    ties: dict[tuple[str, str], str] = {}
    carriers = origins
    while carriers:
        reached: dict[str, str] = {}
        for carrier, source in carriers.items():
            for follower in followers.get(carrier, ()):
                steps += 1
                if output not in routes.sources.get(follower, ()) and reached.setdefault(follower, source) != source:
                    ties.setdefault((reached[follower], source), follower)
        for follower, source in reached.items():
            routes.sources.setdefault(follower, {})[output] = source
        # A task that gives the output itself has already passed on its own.
        carriers = {follower: source for follower, source in reached.items() if follower not in origins}
    by_task = {task: sources for sources, task in reversed(ties.items())}
    routes.ties.extend(OutputTie(task, output, sources) for task, sources in by_task.items())
    return steps


def _followers(tasks: Mapping[str, Task]) -> dict[str, list[str]]:
    followers: dict[str, list[str]] = {}
    for name, task in tasks.items():
        for earlier in task.after:
            followers.setdefault(earlier, []).append(name)
    return followers
