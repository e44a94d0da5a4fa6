from graphlib import CycleError, TopologicalSorter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dawnline.errors import InputError
from dawnline.model.definitions.task_graph import OutputTie, find_cycles, topological_order
from dawnline.model.definitions.workflow import Workflow


def workflow(after, outputs=None):
    tasks = {
        name: {"type": "noop", "settings": {}, "after": list(earlier), "outputs": list((outputs or {}).get(name, ""))}
        for name, earlier in after.items()
    }
    return Workflow(tasks=tasks)


def chain(length):
    return {f"t{n}": [f"t{n - 1}"] if n else [] for n in range(length)}


def test_the_order_is_the_written_one_as_far_as_the_edges_allow():
    assert topological_order(workflow({"d": "b", "b": "", "a": "c", "c": ""}).tasks) == list("bdca")


@pytest.mark.parametrize("after", [{"a": "b", "b": "a"}, {"a": "a"}, {"a": "z"}])
def test_there_is_no_order_if_a_task_can_never_start(after):
    with pytest.raises(InputError, match='task "a" can never start'):
        topological_order(workflow(after).tasks)


def test_a_long_chain_needs_no_recursion():
    after = dict(reversed(chain(10_000).items()))
    long = workflow(after, {"t0": "n"})
    assert topological_order(long.tasks) == list(reversed(after))
    assert list(find_cycles(after)) == []
    assert all(long.output_sources(name) == {"n": "t0"} for name in after if name != "t0")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.dictionaries(st.integers(0, 7), st.lists(st.integers(0, 8), max_size=3)))
def test_cycles_are_real_share_nothing_and_leave_none_behind(needs):
    cycles = list(find_cycles(needs))
    members = [vertex for cycle in cycles for vertex in cycle]
    assert len(members) == len(set(members))
    for cycle in cycles:
        assert all(following in needs[vertex] for vertex, following in zip(cycle, cycle[1:] + cycle[:1], strict=True))
    if not cycles:
        try:
            TopologicalSorter(needs).prepare()
        except CycleError:
            pytest.fail("a cycle was missed")


def test_outputs_reach_everything_downstream_and_the_nearest_wins():
    graph = workflow({"a": "", "b": "a", "c": "b", "d": "ca", "e": ""}, {"a": "xy", "b": "x"})
    assert {name: graph.output_sources(name) for name in graph.tasks} == {
        "a": {},
        "b": {"x": "a", "y": "a"},
        "c": {"x": "b", "y": "a"},
        "d": {"x": "a", "y": "a"},
        "e": {},
    }
    assert graph.output_routes.ties == []


def test_two_ways_from_one_task_are_no_tie_and_two_tasks_are():
    diamond = {"a": "", "b": "a", "c": "a", "d": "bc", "e": "d"}
    assert workflow(diamond, {"a": "x"}).output_routes.ties == []
    assert workflow(diamond, {"b": "x", "c": "x"}).output_routes.ties == [OutputTie("d", "x", ("b", "c"))]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(st.sets(st.integers(0, 7), max_size=3), st.booleans()), min_size=1, max_size=8))
def test_routes_agree_with_a_search_from_each_task(shape):
    after = {f"t{n}": [f"t{m}" for m in sorted(earlier) if m < n] for n, (earlier, _) in enumerate(shape)}
    givers = {f"t{n}" for n, (_, gives) in enumerate(shape) if gives}
    graph = workflow(after, dict.fromkeys(givers, "x"))
    tied = set()
    for name in after:
        level = set(after[name])
        while level and not level & givers:
            level = {earlier for task in level for earlier in after[task]}
        assert graph.output_sources(name).get("x") in (level & givers or {None})
        if len(level & givers) > 1:
            tied.add(name)
    found = {tie.task for tie in graph.output_routes.ties}
    assert found <= tied
    assert bool(found) == bool(tied)


def test_outputs_that_would_travel_too_far_are_refused(monkeypatch):
    monkeypatch.setattr("dawnline.model.definitions.task_graph.MAX_OUTPUT_STEPS", 1000)
    after = chain(100)
    with pytest.raises(InputError, match="use fewer output names"):
        workflow(after, {name: [name] for name in after}).output_sources("t1")
