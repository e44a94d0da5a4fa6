"""Graphs of workflows, tasks and tables."""

import pytest

from tests.e2e.harness import DAY
from tests.server.api.team import NOOP
from tests.services import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES

WORKFLOWS = {
    "root": "params: {region: east}\ntasks: {a: {noop: true}, b: {shell: exit 1, after: {a: finished}}}",
    "weekly": "depends_on: {workflow: root, task: a, offset: '(-7day,0]', when: finished}\n" + NOOP,
    "caller": "tasks: {t: {workflow: weekly}}",
    "hourly": "schedule: hourly\ntimer: off\ntimezone: Asia/Shanghai\nlag: 3\n" + NOOP,
    "load": "tasks: {t: {sql: 'create table raw as select 1 as id'}}",
    "clean": "tasks: {t: {sql: {file: clean.sql}}}",
    "garbled": "tasks: {t: {sql: 'select from from ('}}",
    "fill": "tasks: {t: {refresh: facts}}",
    "listener": "on_datasets: {datasets: [facts]}\n" + NOOP,
    "step0": NOOP,
    **{f"step{n}": f"depends_on: step{n - 1}\n{NOOP}" for n in range(1, 9)},
}


@pytest.fixture(scope="module")
def api(team):
    team.project.write("clean.sql", "create table tidy as select * from raw")
    team.project.write("datasets/facts.yaml", "refresh: {from: {query: select id from tidy}, mode: full}")
    for name, text in WORKFLOWS.items():
        team.project.workflow(name, text)
    team.project.run("apply")
    team.api.post("/publications", team.publication("other", far=f"depends_on: default/root\n{NOOP}"))
    return team.api


def names(graph):
    return [node["name"] for node in graph["nodes"]]


def test_a_graph_opens_on_one_level_downstream_across_spaces(api):
    graph = api.get("/graph", workflow="root")
    assert {node["id"]: node["more_down"] for node in graph["nodes"]} == {
        "default/root": 0,
        "default/weekly": 1,
        "other/far": 0,
    }
    (edge,) = (each for each in graph["edges"] if each["target"] == "default/weekly")
    assert (edge["kind"], edge["task"], edge["offset"]) == ("finished", "a", "(-7day,0]")


def test_calls_and_dataset_events_are_edges(api):
    (call,), (event,) = (api.get("/graph", workflow=name)["edges"] for name in ("weekly", "fill"))
    assert (call["target"], call["kind"]) == ("default/caller", "call")
    assert (event["target"], event["kind"], event["dataset"]) == ("default/listener", "dataset", "facts")


def test_it_expands_by_levels_and_by_nodes_and_is_bounded(api, team):
    assert names(api.get("/graph", workflow="step0", down=6)) == [f"step{n}" for n in range(7)]
    assert names(api.get("/graph", workflow="step0", also=["default/step1", "default/step7"])) == [
        "step0",
        "step1",
        "step2",
    ]
    bounded = api.get("/graph", workflow="step4", up=6, down=6, limit=3)
    assert (sorted(names(bounded)), bounded["omitted"]) == (["step3", "step4", "step5"], 6)
    assert "down" in team.admin.refused(400, "GET", "/graph", {"workflow": "step0", "down": 7})


def test_a_whole_space_comes_with_its_neighbours_in_others(api):
    assert sorted(names(api.get("/graph", space="other"))) == ["elsewhere", "far", "root"]


def test_what_the_caller_may_not_see_is_not_shown_counted_or_passed_through(api, team):
    guest = team.person()
    for name in ("step0", "step2", "load"):
        team.grant(guest, "viewer", "workflow", name)
    (node,) = guest.get("/graph", workflow="step0", down=6, also=["default/step1"])["nodes"]
    assert (node["name"], node["more_down"]) == ("step0", 0)
    assert sorted(names(guest.get("/graph"))) == ["load", "step0", "step2"]
    lineage = guest.get("/lineage")
    assert (names(lineage), lineage["nodes"][0]["readers"], lineage["unknown"]) == (["raw"], [], [])
    assert [each["name"] for each in guest.get("/lineage/tables")] == ["raw"]
    guest.refused(404, "GET", "/lineage", {"table": "default/warehouse/tidy"})
    guest.refused(404, "GET", "/graph/tasks", {"workflow": "step1"})


def test_states_are_those_of_the_business_date(api):
    for name in ("root", "hourly"):
        api.finish(api.run(name))
    api.finish(api.run("hourly", "2026-03-06"))
    days = {node["name"]: node["day"] for node in api.get("/graph", space="default", date=DAY)["nodes"]}
    assert (days["root"]["state"], days["hourly"]["counts"], days["weekly"]) == ("failed", {"success": 24}, None)
    inner = api.get("/graph/tasks", workflow="root", date=DAY)
    tasks = [(each["name"], each["after"], each["state"]) for each in inner["tasks"]]
    assert tasks == [("a", {}, "success"), ("b", {"a": "finished"}, "failed")]
    assert inner["params"]["region"]["value"] == "east"


def test_lineage_follows_the_online_versions(api, team):
    lineage = api.get("/lineage", table="default/warehouse/raw", down=6)
    assert names(lineage) == ["raw", "tidy", "facts"]
    assert [edge["tasks"] for edge in lineage["edges"]] == [["clean:t"], ["fill:t"]]
    assert ([each["workflow"] for each in lineage["unknown"]], lineage["pending"]) == (["garbled"], 0)
    assert [each["id"] for each in api.get("/lineage/tables", search="TID")] == ["default/warehouse/tidy"]

    team.project.write("clean.sql", "create table neat as select * from raw")
    team.project.run("apply", "--no-online")
    assert names(api.get("/lineage", table="default/warehouse/raw")) == ["raw", "tidy"]
    api.post("/workflows/online", {"workflows": ["clean"]})
    assert names(api.get("/lineage", table="default/warehouse/raw")) == ["raw", "neat"]
    api.post("/workflows/online", {"workflows": ["clean"], "previous": True})
