"""The audit log and the operation logs say who did what, and what was refused."""

from tests.e2e.harness import DAY
from tests.services import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES


def test_what_a_resumed_backfill_runs_is_logged_under_the_user_who_resumed_it(team):
    api, first, second = team.api, team.person(default="operator"), team.person(default="operator")
    api.post("/publications", team.publication(flaky="tasks: {t: {shell: test -e fixed}}"))
    operation = first.post("/backfills", {"workflows": ["flaky"], "from": DAY, "to": DAY})["operation"]
    assert api.finish(operation) == "failed"
    team.project.write("fixed", "")
    second.post(f"/operations/{operation}/resume")
    assert api.finish(operation) == "success"

    log = [(each["kind"], each["user"]) for each in api.get("/events", workflow="flaky", limit=3)["items"]]
    assert log == [("backfill", second.name), ("resume", second.name), ("backfill", first.name)]
    assert [run["user"] for run in api.get("/instance", workflow="flaky", date=DAY)["runs"]] == [
        first.name,
        second.name,
    ]
    runs = api.get("/runs", workflow="flaky", user=second.name)["items"]
    assert [(run["user"], run["state"]) for run in runs] == [(second.name, "success")]


def test_a_pause_and_a_kill_are_in_the_logs_of_the_operation_and_of_its_workflow_only(team):
    api, person, operation = team.api, team.person(default="operator"), team.postponed()["operation"]
    person.post(f"/operations/{operation}/pause")
    api.post(f"/operations/{operation}/kill")
    expected = [("kill", "admin"), ("pause", person.name)]
    assert [(each["kind"], each["user"]) for each in api.get(f"/operations/{operation}")["events"]] == expected
    pages = [api.get("/events", workflow="spare", limit=1)]
    pages.append(api.get("/events", workflow="spare", limit=1, after=pages[0]["next"]))
    assert [(each["kind"], each["user"]) for page in pages for each in page["items"]] == expected
    assert "pause" not in [each["kind"] for each in api.get("/events", workflow="job")["items"]]


def test_a_refused_query_or_test_is_not_logged_as_done(team):
    developer = team.person(other="developer")
    developer.refused(403, "POST", "/queries", {"space": "other", "sql": "SELECT 'hush'"})
    assert not developer.post("/connections/test", {"space": "other"})[0]["ok"]
    test, query = team.audit(user=developer.name)
    assert (query["kind"], query["detail"]["sql"]) == ("sql_refused", "SELECT ?")
    assert query["detail"]["reason"]
    assert test["detail"] == {"names": [], "refused": ["warehouse"]}


def test_removing_a_user_names_the_tokens_of_theirs_that_still_work(team):
    owner = team.person(default="admin")
    owner.post("/tokens", {"name": "hook", "trigger": "default/job"})
    assert "still work: hook." in team.project.run("user", "remove", owner.name).stderr
    assert {each["name"]: each["created_by"] for each in team.api.get("/tokens")}["hook"] == owner.name
