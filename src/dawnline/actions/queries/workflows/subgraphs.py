"""Chooses the part of a large graph to draw, and summarizes one business date for each node."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from datetime import date
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from pydantic import Field

from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceRequest
from dawnline.actions.common.responses import View
from dawnline.core.state.states import InstanceState
from dawnline.core.state.workflows import Version
from dawnline.model.fields import Date
from dawnline.store.queries import instance_counts
from dawnline.store.queries.reads import AnyRow

K = TypeVar("K", bound=Hashable)
MOST_LEVELS = 6


class SubgraphQuery(SpaceRequest):
    up: int = Field(default=0, ge=0, le=MOST_LEVELS)
    down: int = Field(default=1, ge=0, le=MOST_LEVELS)
    also: list[str] = Field(default=[], max_length=100)
    """Nodes whose direct neighbours are added, in this order. A node that is not in the graph yet is ignored."""
    limit: int = Field(default=300, ge=1, le=1000)
    date: Date | None = None
    """The business date whose states are shown."""


class SubgraphNode(View):
    id: str
    more_up: int
    more_down: int
    """How many of the node's direct neighbours are not in the response."""


class Subgraph(NamedTuple, Generic[K]):
    nodes: dict[K, None]
    omitted: int


class FullGraph(Generic[K]):
    def __init__(self, edges: Iterable[tuple[K, K]]) -> None:
        self.before: dict[K, dict[K, None]] = {}
        self.after: dict[K, dict[K, None]] = {}
        for source, target in edges:
            self.after.setdefault(source, {})[target] = None
            self.before.setdefault(target, {})[source] = None


class VisibleGraph(NamedTuple, Generic[K]):
    """A graph as one caller sees it. No path leads through a hidden node."""

    graph: FullGraph[K]
    sees: Callable[[K], bool]

    def before(self, node: K) -> Iterator[K]:
        return filter(self.sees, self.graph.before.get(node, ()))

    def after(self, node: K) -> Iterator[K]:
        return filter(self.sees, self.graph.after.get(node, ()))

    def beside(self, node: K) -> list[K]:
        return [*self.before(node), *self.after(node)]

    def beyond(self, node: K, shown: Collection[K]) -> dict[str, int]:
        return {
            "more_up": sum(each not in shown for each in self.before(node)),
            "more_down": sum(each not in shown for each in self.after(node)),
        }

    def around(self, start: K, query: SubgraphQuery, also: Iterable[K]) -> Subgraph[K]:
        """Returns the nodes around `start`, nearest first, so that the limit cuts off the farthest."""
        depths = _depths(start, self.after, query.down)
        for node, depth in _depths(start, self.before, query.up).items():
            depths[node] = min(depth, depths.get(node, depth))
        return self._part(dict.fromkeys(sorted(depths, key=depths.__getitem__)), query, also)

    def among(self, nodes: Iterable[K], query: SubgraphQuery, also: Iterable[K]) -> Subgraph[K]:
        """Returns the nodes with their direct neighbours. Connected nodes stay together, and come first."""
        own = dict.fromkeys(nodes)
        found: dict[K, None] = {}
        for start in own:
            if start not in found and self.beside(start):
                found |= dict.fromkeys(_depths(start, lambda node: self.beside(node) if node in own else (), len(own)))
        return self._part(found | own, query, also)

    def _part(self, found: dict[K, None], query: SubgraphQuery, also: Iterable[K]) -> Subgraph[K]:
        for node in also:
            if node in found:
                found |= dict.fromkeys(self.beside(node))
        return Subgraph(dict.fromkeys(islice(found, query.limit)), max(len(found) - query.limit, 0))


def _depths(start: K, neighbours: Callable[[K], Iterable[K]], levels: int) -> dict[K, int]:
    depths, queue = {start: 0}, [start]
    for node in queue:
        for each in neighbours(node) if depths[node] < levels else ():
            if each not in depths:
                depths[each] = depths[node] + 1
                queue.append(each)
    return depths


_WORST_FIRST = ("failed", "suspended", "not_triggered", "frozen", "running", "waiting", "cancelled", "success")


class DayState(View):
    state: InstanceState
    """With several instances, the state that most needs attention."""
    instance: int
    """The id of an instance in that state."""
    stale: bool
    counts: dict[InstanceState, int]


def severity(day: DayState | AnyRow) -> int:
    """Ranks a state. The worst state has the lowest number."""
    return _WORST_FIRST.index(day.state)


def day_states(context: ReadContext, versions: Collection[Version], day: date | None) -> dict[int, DayState]:
    """Returns the state by workflow. A workflow without a stored instance on that date is left out."""
    found: dict[int, DayState] = {}
    for group in sorted(instance_counts.by_state_on(context.connection, versions, day), key=severity) if day else ():
        worst = DayState(state=group.state, instance=group.first_id, stale=False, counts={})
        whole = found.setdefault(group.definition_id, worst)
        whole.stale |= bool(group.stale)
        whole.counts[InstanceState(group.state)] = group.instances
    return found
