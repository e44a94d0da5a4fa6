"""Checks that each dataset and transform has one owner, and that dataset updates start no loop."""

from collections.abc import Container, Iterator, Mapping

from dawnline.messages import Message
from dawnline.model.definitions.task_graph import find_cycles
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys
from dawnline.project.check_subjects import Address, WorkflowSummary, cycle_path, seen_from

_Node = tuple[str, str, str]
"""A space, a kind and a name."""


def check_owners(peers: Mapping[Address, WorkflowSummary], changed: Container[Address]) -> Iterator[Diagnostic]:
    """An online workflow counts as the owner. If both workflows are changed, each gets a problem."""
    claimants: dict[_Node, dict[Address, Keys]] = {}
    for address, peer in peers.items():
        for keys, kind, name in peer.claims:
            claimants.setdefault((peer.space, kind, name), {}).setdefault(address, tuple(keys))
    for (_, kind, name), places in claimants.items():
        if len(places) == 1:
            continue
        online = next((address for address in places if address not in changed), None)
        for address, place in places.items():
            if address in changed:
                owner = online or next(other for other in places if other != address)
                message = Message(f"project.owned_{kind}", name=name, owner=owner[1])
                if online:
                    message += Message("project.prune_owner", owner=owner[1])
                yield Diagnostic(place, message, workflow=peers[address].name)


def check_loops(
    peers: Mapping[Address, WorkflowSummary],
    changed: Container[Address],
    callees: Mapping[Address, list[Address]],
    space: str,
) -> Iterator[Diagnostic]:
    starts: dict[_Node, list[_Node]] = {}
    for address, peer in peers.items():
        for name in peer.started_by:
            starts.setdefault((peer.space, "dataset", name), []).append(_workflow(address))
    if not starts:
        return
    for address, peer in peers.items():
        updated = [(peer.space, kind, name) for _, kind, name in peer.claims if kind == "dataset"]
        starts[_workflow(address)] = [*updated, *map(_workflow, callees.get(address, ()))]
    for found in find_cycles(starts):
        # Report it at a workflow that a dataset starts, a changed one if possible. Plain recursion has none.
        started = [index for index in range(len(found)) if found[index - 1][1] == "dataset"]
        if not started:
            continue
        first = next((index for index in started if found[index][::2] in changed), started[0])
        loop = found[first:] + found[:first]
        path = cycle_path(
            [
                Message("project.dataset_in_cycle", name=each[2])
                if each[1] == "dataset"
                else seen_from(space, peers[each[::2]])
                for each in loop
            ]
        )
        message = Message("project.dataset_cycle", path=path)
        yield Diagnostic(("on_datasets",), message, workflow=seen_from(space, peers[loop[0][::2]]))


def _workflow(address: Address) -> _Node:
    return address[0], "workflow", address[1]
