"""Plans with removed entries or added values, which run exactly as they were shown."""

import pytest

from tests.e2e.harness import DAY, eventually, members, until
from tests.e2e.terminal import on_a_terminal
from tests.server.api.team import NOOP
from tests.services import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES

NEXT = "2026-03-06"


def span(*workflows, last=DAY, **more):
    return {"workflows": workflows, "from": DAY, "to": last, **more}


def publish(team, **workflows):
    team.api.post("/publications", team.publication(**workflows))
    return team.api


def test_an_omitted_instance_passes_the_order_through_and_does_not_run(team):
    api = publish(
        team,
        first=f"tasks: {{t: {{shell: 'echo began >> order; {until('go')}; echo first >> order'}}}}",
        middle=f"depends_on: first\n{NOOP}",
        last="depends_on: middle\ntasks: {t: {shell: echo last >> order}}",
    )
    api.post("/marks", {"workflows": ["middle"], "date": DAY})
    eventually(lambda: api.instances("middle", state="success"))
    request = span("first", downstream=True)
    shown = api.post("/backfills", request | {"dry_run": True})["instances"]
    launched = api.post("/backfills", request | {"omit": [{"workflow": "middle", "slots": [shown[1]["slot"]]}]})
    assert members(launched) == [("first", DAY), ("last", DAY)]
    assert [(each["workflow"], each["reason"]) for each in launched["left_out"]] == [("middle", "it is omitted")]
    eventually(lambda: team.project.lines("order"))
    assert api.instances("last") == []
    team.project.write("go", "")
    assert api.finish(launched["operation"]) == "success"
    assert (team.project.lines("order"), api.task("middle")["attempts"]) == (["began", "first", "last"], 0)


def test_a_task_is_omitted_from_some_slots(team):
    api = publish(team, pair="tasks: {a: {noop: true}, b: {noop: true}}")
    omit = [{"workflow": "pair", "slots": ["2026-03-06T08:00:00+08:00"], "tasks": ["b"]}]
    plan = api.post("/backfills", span("pair", last=NEXT, omit=omit, dry_run=True))
    assert [each["tasks"] for each in plan["instances"]] == [["a"], None]


def test_a_repair_takes_omissions(team):
    api = publish(team, flop="tasks: {t: {shell: exit 1}}")
    api.finish(api.backfill("flop", DAY, NEXT))
    omit = [{"workflow": "flop", "slots": ["2026-03-06T00:00:00Z"]}]
    assert members(api.post("/repairs", {"workflows": ["flop"], "omit": omit, "dry_run": True})) == [("flop", NEXT)]


@pytest.mark.parametrize(
    ("omission", "status", "words"),
    [
        ({"workflow": "jbo"}, 404, 'did you mean "job"'),
        ({"workflow": "job", "tasks": ["u"]}, 404, 'no task "u"'),
        ({"workflow": "job", "slots": ["2026-03-06T00:01:00Z"]}, 400, "there is no slot"),
        ({"workflow": "job", "slots": ["2026-03-06T00:00:00"]}, 400, "timezone"),
        ({"workflow": "job", "slots": []}, 400, "at least 1"),
        ({"workflow": "job"}, 400, "it is omitted"),
    ],
)
def test_a_wrong_omission_is_refused(team, omission, status, words):
    assert words in team.admin.refused(status, "POST", "/backfills", span("job", omit=[omission]))


def test_a_missing_upstream_is_listed_and_an_omission_beats_upstream(team):
    api = publish(team, source=NOOP, reader=f"depends_on: source\n{NOOP}")
    request = span("reader", dry_run=True, upstream=True)
    assert members(api.post("/backfills", request)) == [("source", DAY), ("reader", DAY)]
    refusal = api.send("POST", "/backfills", json=request | {"omit": [{"workflow": "source"}]})
    (line,) = refusal.json()["lacking"]
    assert refusal.status_code == 400
    assert "needs source" in line


def test_only_the_plan_that_was_confirmed_runs(team):
    api, request = publish(team, shown=NOOP), span("shown", downstream=True)

    def digest():
        return api.post("/backfills", request | {"dry_run": True})["digest"]

    for change in ({"newcomer": f"depends_on: shown\n{NOOP}"}, {"shown": f"description: version 2\n{NOOP}"}):
        confirmed = request | {"confirmed": digest()}
        publish(team, **change)
        assert "has changed" in team.admin.refused(409, "POST", "/backfills", confirmed)
    assert api.get("/operations", workflow="shown")["items"] == []
    assert api.finish(api.post("/backfills", request | {"confirmed": digest()})["operation"]) == "success"


def test_a_value_for_a_workflow_lies_between_one_for_all_and_one_for_a_task(team):
    text = "params: {x: own}\ntasks: {a: {shell: echo $x}, b: {shell: echo $x}}"
    api = publish(team, one=text, two=text)
    params = {"b:x": "task", "default/one:*:x": "workflow", "x": "all"}
    api.finish(api.post("/backfills", span("one", "two", params=params))["operation"])
    logs = [api.log(workflow, task).strip() for workflow in ("one", "two") for task in "ab"]
    assert logs == ["workflow", "task", "all", "task"]


def test_listed_instances_with_tasks_of_their_own_make_one_plan_in_dependency_order(team):
    two = "tasks: {a: {noop: true}, b: {noop: true}}"
    api = publish(team, upper=two, lower=f"depends_on: upper\n{two}")
    api.finish(api.backfill("upper", DAY, DAY, downstream=True))
    lower, upper = (api.instances(name)[0] for name in ("lower", "upper"))
    listed = [{"id": lower["id"], "tasks": ["b"]}, {"workflow": "upper", "slot": upper["slot"], "tasks": ["a"]}]
    for path in ("/reruns", "/marks"):
        plan = api.post(path, {"instances": [*listed, {"id": upper["id"], "tasks": ["b"]}], "dry_run": True})
        assert [(each["workflow"], each["tasks"]) for each in plan["instances"]][1:] == [("lower", ["b"])]
        assert plan["instances"][0]["tasks"] in (None, ["a", "b"])
    assert "whole instance" in team.admin.refused(400, "POST", "/instances/delete", {"instances": listed})


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/reruns", {"state": ["success"]}),
        ("/marks", {"state": ["success"]}),
        ("/instances/delete", {"state": ["success"]}),
        ("/workflows/offline", {"delete": True}),
    ],
)
def test_a_request_is_refused_if_it_would_reach_an_instance_that_was_not_shown(team, path, fields):
    api = publish(team, **{(name := team.fresh()): NOOP})
    request = {"workflows": [name], **fields}
    api.finish(api.run(name, DAY))
    digest = api.post(path, request | {"dry_run": True})["digest"]
    api.finish(api.run(name, NEXT))
    assert "has changed" in team.admin.refused(409, "POST", path, request | {"confirmed": digest})
    assert len(api.instances(name)) == 2
    api.post(path, request | {"confirmed": api.post(path, request | {"dry_run": True})["digest"]})


def test_only_the_version_and_the_frozen_instances_that_were_shown_are_set_going(team):
    api, request = publish(team, thawing=NOOP), {"workflows": ["thawing"]}
    api.post("/workflows/freeze", request)
    digests = {verb: api.post(f"/workflows/{verb}", request | {"dry_run": True}) for verb in ("online", "unfreeze")}
    api.post("/publications", team.publication(thawing=f"description: new\n{NOOP}") | {"online": False})
    api.run("thawing")
    eventually(lambda: api.instances("thawing", state="frozen"))
    for verb, shown in digests.items():
        team.admin.refused(409, "POST", f"/workflows/{verb}", request | {"confirmed": shown["digest"]})


def test_a_terminal_is_asked_again_if_the_answer_would_reach_more_than_it_was_shown(team):
    api = publish(team, asked=NOOP)
    api.finish(api.run("asked", DAY))
    status, shown = on_a_terminal(
        team.project,
        *("delete", "asked", "--state", "success"),
        prompt="Go on?",
        meanwhile=lambda: api.finish(api.run("asked", NEXT)),
        keys=b"y\nn\n",
    )
    assert (status, "This deletes 2 instances" in shown, len(api.instances("asked"))) == (2, True, 2)
