"""The histories of runs and attempts, each user's columns, and the lists of operations."""

from dataclasses import replace

import pytest

from dawnline.store.queries import history_search, run_history
from tests.e2e.harness import DAY, eventually, until
from tests.services import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES

FLAKY = """
owner: Finance
params: {region: east}
tasks:
  once: {shell: 'test -e "seen_$bizdate" || { touch "seen_$bizdate"; exit 1; }', retry: {times: 1, delay: 0s}}
  fetch: {shell: 'test -e mended || exit 3', after: once}
  load: {noop: true, after: fetch}
"""


@pytest.fixture(scope="module")
def past(team):
    """The operations, by what they did."""
    project, api = team.project, team.api
    project.workflow("flaky_50", FLAKY)
    project.workflow("outer", "tasks: {t: {workflow: spare}}")
    project.workflow("slow", f"tasks: {{t: {{shell: '{until('go')}'}}}}")
    project.run("apply")
    ann = team.person(default="operator")
    done = {"ann": ann, "failed": ann.post("/runs", {"workflow": "flaky_50", "date": DAY, "params": {"region": "w"}})}
    api.finish(done["failed"]["operation"])
    project.write("mended", "")
    api.finish(api.post("/resumptions", {"workflows": ["flaky_50"], "date": DAY})["operation"])
    done["backfill"] = api.backfill("broken", "2026-01-01", "2026-01-09", name="January", order="desc", no_retry=True)
    api.finish(done["backfill"])
    api.finish(api.post("/marks", {"workflows": ["broken"], "date": "2026-01-01"})["operation"])
    api.finish(api.run("outer"))
    api.finish(api.run("other/elsewhere"))
    api.finish(api.post("/triggers/default/switch", {"date": DAY})["operation"])
    done["slow"] = api.run("slow")
    eventually(lambda: api.every("/attempts", state="running"))
    return done


def told(items, *fields):
    return [tuple(each[field] for field in fields) for each in items]


def test_runs_are_the_history_with_cause_user_and_parameters(team, past):
    resumed, failed = team.api.every("/runs", workflow="flaky_50", counts=True)
    assert told([resumed, failed], "number", "state", "latest", "cause", "user", "params") == [
        (2, "success", True, "resume", "admin", {"region": "w"}),
        (1, "failed", False, "run", past["ann"].name, {"region": "w"}),
    ]
    assert (resumed["counts"], failed["counts"]) == ({"success": 3}, None)
    assert (resumed["failure"], failed["failure"]["task"], failed["failure"]["cause"]) == (None, "fetch", "error")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"cause": ["trigger", "call", "mark-success"]}, ["switch", "spare", "broken"]),
        ({"adhoc": True}, ["spare"]),
        ({"state": "running"}, ["slow"]),
        ({"state": "failed", "from": "2026-01-09"}, ["broken", "flaky_50"]),
        ({"state": "failed", "latest": True, "to": "2026-01-02"}, ["broken"]),
        ({"search": "KY_5", "owner": "fin", "latest": True}, ["flaky_50"]),
        ({"search": "%"}, []),
        ({"space": "other"}, ["elsewhere"]),
        ({"user": "n", "cause": "run", "state": "failed"}, ["flaky_50"]),
        ({"until": "2020-01-01"}, []),
        ({"version": 2}, []),
        ({"stale": True}, []),
    ],
)
def test_filters_of_runs_combine(team, past, query, expected):
    assert [each["workflow"] for each in team.api.every("/runs", **query)] == expected


def test_attempts_are_filtered_and_sorted(team, past):
    def found(**query):
        return told(team.api.every("/attempts", **query), "task", "number", "state")

    assert found(workflow="flaky_50", state="failed") == [("fetch", 1, "failed"), ("once", 1, "failed")]
    assert found(retried=True, ascending=True) == [("once", 2, "success"), ("fetch", 2, "success")]
    assert found(task="ETC", error="3", cause="error") == [("fetch", 1, "failed")]
    assert found(task="_") == found(worker="no such") == found(since="2099-01-01") == []
    assert found(sort="number", task="once") == [("once", 2, "success"), ("once", 1, "failed")]
    dates = [each["bizdate"] for each in team.api.every("/attempts", sort="bizdate", ascending=True, limit=3)]
    assert dates == ["2026-01-01", "2026-01-02", "2026-01-03"]


def test_a_renamed_task_is_found_and_shown_by_its_new_name(team, past):
    team.project.publish("moving", "tasks: {before: {noop: true}}")
    team.api.finish(team.api.run("moving", "2025-01-01"))
    team.project.publish("moving", "tasks: {afterwards: {noop: true, renamed_from: before}}")
    assert told(team.api.every("/attempts", task="wards"), "workflow", "task") == [("moving", "afterwards")]


@pytest.mark.parametrize("path", ["/runs", "/attempts"])
def test_a_user_finds_all_that_they_may_see_and_nothing_else(team, past, path):
    guest = team.person(other="viewer")
    team.grant(guest, "viewer", "workflow", "outer")
    assert [each["workflow"] for each in guest.get(path)["items"]] == ["elsewhere", "outer"]
    assert team.person().get(path) == {"items": [], "next": None, "reached": None}
    guest.refused(404, "GET", path, {"workflow": "default/broken"})
    assert team.api.every(path, limit=2) == team.api.get(path)["items"]
    for wrong in ("x", "nan_1_1", "1_2", str(2**63)):
        assert "is not the `next`" in guest.refused(400, "GET", path, {"after": wrong})
    assert "swap them" in guest.refused(400, "GET", path, {"since": "2026-02-01", "until": "2026-01-01"})


@pytest.mark.parametrize("source", [run_history.RUNS, run_history.ATTEMPTS], ids=["runs", "attempts"])
@pytest.mark.parametrize("sort", [None, "bizdate", "ended"])
@pytest.mark.parametrize("ascending", [False, True])
def test_a_search_that_runs_out_of_time_misses_nothing(team, past, monkeypatch, source, sort, ascending):
    with team.project.database() as connection:
        times = sorted(connection.scalars(source.table.select().with_only_columns(source.time)))
        condition, value = source.table.c.instance_id % 3 != 0, sort and run_history.sort_value(source, sort, 0)
        search = history_search.HistorySearch(source, [condition], times[1], times[-2], None, value, ascending)
        whole = history_search.find(connection, search, None, 100)
        assert history_search.find(connection, replace(search, instances=range(100)), None, 100) == whole
        monkeypatch.setattr(history_search, "CHUNK_ROWS", 3)
        monkeypatch.setattr(history_search, "SECONDS", 0)
        pages = [history_search.find(connection, search, None, 2)]
        while pages[-1].next:
            pages.append(history_search.find(connection, search, pages[-1].next, 2))
    hits = [hit for page in pages for hit in page.hits]
    assert len(whole.hits) > 5
    assert any(page.reached for page in pages) or not sort
    assert sorted(hits, key=lambda hit: hit.rank)[:2] == whole.hits[:2] if sort else hits == whole.hits


def test_columns_are_each_users_own_and_go_with_the_user(team):
    person, runs = team.person(), {"of": "runs"}
    person.post("/me/columns", runs | {"columns": ["state", "cause", "state"]})
    team.admin.post("/me/columns", runs | {"columns": ["user"]})
    assert person.get("/me/columns", **runs) == {"columns": ["state", "cause"]}
    assert person.get("/me/columns", of="attempts") == {"columns": None}
    assert team.admin.get("/me/columns", **runs) == {"columns": ["user"]}
    person.refused(400, "POST", "/me/columns", runs | {"columns": []})

    team.admin.post("/me/columns", runs | {"columns": None})
    assert team.admin.get("/me/columns", **runs) == {"columns": None}
    team.admin.post("/users/remove", {"name": person.name})
    with team.project.database() as connection:
        assert not connection.exec_driver_sql("SELECT * FROM layout").all()


def test_operations_tell_their_terms_workflows_and_failures(team, past):
    (backfill,) = team.api.every("/operations", search="janu", within="default", kind="backfill")
    assert (backfill["workflows"], backfill["workflow_count"]) == (["default/broken"], 1)
    assert told([backfill["terms"]], "first", "last", "order", "no_retry") == [
        ("2026-01-01", "2026-01-09", "desc", True)
    ]
    assert told(team.api.every("/operations", within="other"), "name") == [("elsewhere",)]
    assert told(team.api.every("/operations", unended=True), "id") == [(past["slow"],)]
    assert told(team.api.every("/operations", user=past["ann"].name), "id") == [(past["failed"]["operation"],)]

    path = f"/operations/{past['backfill']}"
    assert (past["ann"].get(path)["may_steer"], team.person(default="viewer").get(path)["may_steer"]) == (True, False)
    first, *_, marked = team.api.every(f"{path}/items")
    assert first["instance"] == team.api.get("/instance", workflow="broken", date="2026-01-09")["id"]
    assert (marked["state"], marked["instance_state"]) == ("failed", "success")
    assert (first["failure"]["task"], marked["failure"]) == ("t", None)
