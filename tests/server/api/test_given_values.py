"""An instance keeps the parameter values that it was given when it is rerun, resumed or repaired."""

import pytest

from tests.e2e.harness import DAY, eventually
from tests.server.api.team import NOOP

NEXT = "2026-03-06"


def reader(source, params="{factor: 1}", task="t", more=""):
    return f"depends_on: {source}\nparams: {params}\ntasks: {{{task}: {{shell: 'echo $factor', {more}}}}}"


def publish(team, **workflows):
    team.api.post("/publications", team.publication(**workflows))


def finish(team, path, **request):
    assert team.api.finish(team.api.post(path, request)["operation"]) == "success"


@pytest.fixture
def pair(team):
    """A source, and a stale reader of it that was given `factor=10` by its own name and that of its task."""
    source, name = team.fresh(), team.fresh()
    publish(team, **{source: NOOP, name: reader(source)})
    team.api.finish(team.api.backfill(source, DAY, DAY, downstream=True, params={f"default/{name}:t:factor": "10"}))
    finish(team, "/reruns", workflows=[source], date=DAY)
    eventually(lambda: team.api.instances(name, stale=True))
    return source, name


def test_a_repair_keeps_the_values_of_each_instance(team):
    project, api = team.project, team.api
    publish(team, sales=NOOP, totals=reader("sales"))
    api.finish(api.backfill("sales", DAY, NEXT))
    api.finish(api.run("totals", DAY, params={"factor": "10"}))
    api.finish(api.run("totals", NEXT, params={"factor": "20"}))
    api.finish(api.backfill("sales", DAY, NEXT))
    eventually(lambda: len(api.instances("totals", stale=True)) == 2)
    assert "factor=20" in project.run("repair", "totals", "--dry-run").stdout
    project.run("repair", "totals")
    assert [api.log("totals", date=day).strip() for day in (DAY, NEXT)] == ["10", "20"]
    assert api.task("totals")["attempts"] == 2


def test_a_new_value_for_all_tasks_replaces_that_of_one_task(team, pair):
    _, name = pair
    finish(team, "/repairs", workflows=[name], params={"factor": "2"})
    assert team.api.log(name).strip() == "2"


def test_a_value_follows_a_renamed_workflow_and_task(team, pair):
    source, name = pair
    publish(team, renamed=f"renamed_from: {name}\n{reader(source, task='u', more='renamed_from: t')}")
    finish(team, "/repairs", workflows=["renamed"])
    assert team.api.log("renamed", "u").strip() == "10"


@pytest.mark.parametrize(
    ("declared", "words", "value"),
    [
        ("{type: date, value: '2026-01-01'}", '"10" is not a date', "2026-02-02"),
        ("{type: sql, value: '1'}", "was not given as SQL", "10"),
    ],
)
def test_a_value_that_does_not_fit_the_new_version_must_be_given_again(team, pair, declared, words, value):
    source, name = pair
    publish(team, **{name: reader(source, f"{{factor: {declared}}}")})
    assert words in team.admin.refused(400, "POST", "/repairs", {"workflows": [name]})
    finish(team, "/repairs", workflows=[name], params={"factor": value})
    assert team.api.log(name).strip() == value


def test_a_plan_names_a_value_that_the_new_version_drops(team, pair):
    source, name = pair
    publish(team, **{name: f"depends_on: {source}\n{NOOP}"})
    assert "does not take the values that were given for factor" in team.project.run("repair", name).stderr


def test_a_required_value_is_kept_while_another_is_changed(team):
    publish(team, needy="params: {a: {type: text}, b: {type: text}}\ntasks: {t: {shell: echo $a $b}}")
    team.api.finish(team.api.run("needy", params={"a": "1", "b": "2"}))
    finish(team, "/reruns", workflows=["needy"], date=DAY, params={"b": "3"})
    assert team.api.log("needy").strip() == "1 3"


def test_a_suspended_instance_is_resumed_with_a_new_value(team):
    publish(team, halting="on_failure: suspend\nparams: {code: 1}\ntasks: {t: {shell: 'echo $code; exit $code'}}")
    team.api.run("halting")
    eventually(lambda: team.api.instances("halting", state="suspended"))
    team.api.post("/resumptions", {"workflows": ["halting"], "date": DAY, "params": {"code": "0"}})
    eventually(lambda: team.api.task("halting")["attempts"] == 2 and team.api.task("halting")["state"] != "running")
    assert team.api.log("halting").strip() == "0"


def test_a_backfill_of_one_task_leaves_the_values_of_the_others(team):
    publish(team, both="params: {x: own}\ntasks: {a: {shell: echo $x}, b: {shell: echo $x}}")
    team.api.finish(team.api.run("both", params={"x": "given"}))
    team.api.finish(team.api.backfill("both:b", DAY, DAY))
    finish(team, "/reruns", workflows=["both"], date=DAY)
    assert [team.api.log("both", task).strip() for task in "ab"] == ["given", "own"]
