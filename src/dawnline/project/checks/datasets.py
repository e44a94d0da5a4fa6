"""The checks between workflows that datasets bring: that each has one owner, and that their events make no loop."""

from collections.abc import Container, Iterator, Mapping

from dawnline.model.definitions.task_graph import find_cycles
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys
from dawnline.project.check_subjects import Address, WorkflowSummary, cycle_path, seen_from

_Thing = tuple[str, str, str]
"""A space, a kind and a name."""

_REMEDIES = {
    "dataset": "write it from one of them only, or give one another dataset",
    "transform": "use it in one of them only, and run that one as a sub-workflow",
}


def check_owners(peers: Mapping[Address, WorkflowSummary], changed: Container[Address]) -> Iterator[Diagnostic]:
    """Among files neither came first, so each is told of the other."""
    claimants: dict[_Thing, dict[Address, Keys]] = {}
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
                freeing = f'; if "{owner[1]}" is gone, `dawnline apply --prune` frees it' if online else ""
                message = f'{kind} "{name}" is owned by workflow "{owner[1]}", and has one owner; {_REMEDIES[kind]}'
                yield Diagnostic(place, message + freeing, workflow=peers[address].name)


def check_loops(
    peers: Mapping[Address, WorkflowSummary],
    changed: Container[Address],
    callees: Mapping[Address, list[Address]],
    space: str,
) -> Iterator[Diagnostic]:
    starts: dict[_Thing, list[_Thing]] = {}
    for address, peer in peers.items():
        for name in peer.started_by:
            starts.setdefault((peer.space, "dataset", name), []).append(_workflow(address))
    if not starts:
        return
    for address, peer in peers.items():
        updated = [(peer.space, kind, name) for _, kind, name in peer.claims if kind == "dataset"]
        starts[_workflow(address)] = [*updated, *map(_workflow, callees.get(address, ()))]
    for found in find_cycles(starts):
        # Told from a workflow that a dataset starts, if possible one that is being changed. Recursion has none.
        started = [index for index in range(len(found)) if found[index - 1][1] == "dataset"]
        if not started:
            continue
        first = next((index for index in started if found[index][::2] in changed), started[0])
        loop = found[first:] + found[:first]
        path = cycle_path(
            [f"dataset {each[2]}" if each[1] == "dataset" else seen_from(space, peers[each[::2]]) for each in loop]
        )
        message = f'updates would start workflows in a loop: {path}; take a dataset out of one "on_datasets"'
        yield Diagnostic(("on_datasets",), message, workflow=seen_from(space, peers[loop[0][::2]]))


def _workflow(address: Address) -> _Thing:
    return address[0], "workflow", address[1]
