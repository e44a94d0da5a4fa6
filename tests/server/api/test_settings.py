"""Changing dawnline.yaml on the server, and listing datasets."""

from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.harness import DAY, Project
from tests.server.api.team import NOOP
from tests.services import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES

SETTINGS = """\
# Ours.
params:
  region: east   # where we began
  top: {type: number, value: 010}
connections:
  mart: {url: "sqlite:///mart.db"}  # small
"""
ECHO = "tasks: {t: {shell: 'echo \"got $region\"'}}"


class Space(Project):
    """A project of its own on the team's server."""

    def __init__(self, team, settings=SETTINGS, trusted=True, files=None, **workflows):
        self.name, self._team = team.fresh(), team
        super().__init__(team.project.root.parent / self.name)
        self.api.close()
        self.api, self.env = team.api, team.project.env | {"DAWNLINE_SERVER": team.api.url}
        self.env["DAWNLINE_TOKEN"] = team.api.token
        self.write("dawnline.yaml", f"space: {self.name}\ntrusted: {str(trusted).lower()}\n{settings}")
        for path, text in (files or {}).items():
            self.write(path, text)
        for name, text in workflows.items():
            self.workflow(name, text)
        self.run("apply")

    @property
    def settings(self):
        return self.api.get("/settings", space=self.name)

    def edit(self, **fields):
        return {"space": self.name, "replaces": self.settings["hash"], **fields}

    def change(self, setting, **fields):
        return self.api.post(f"/settings/{setting}", self.edit(**fields))

    def refusal(self, setting, status=400, by=None, **fields):
        return (by or self._team.admin).refused(status, "POST", f"/settings/{setting}", self.edit(**fields))

    def save_draft(self, path, text):
        before = self.api.send("GET", "/draft", params={"space": self.name, "path": path}).json()["hash"]
        content = b64encode(text.encode()).decode()
        self.api.post("/drafts", {"space": self.name, "path": path, "content": content, "replaces": before})

    def versions(self):
        return {each["name"]: each["version"] for each in self.api.every("/workflows", space=self.name)}

    def text(self):
        return (self.root / "dawnline.yaml").read_text()


def added(answer):
    return [line[1:] for line in answer["diff"].splitlines() if line.startswith("+")]


def test_a_parameter_reaches_runs_and_is_pulled_before_any_apply(team):
    space = Space(team, job=ECHO, own=f"params: {{region: north}}\n{ECHO}")
    before, west = space.text(), {"name": "region", "parameter": {"value": "west"}}

    trial = space.change("parameter", **west, dry_run=True)
    assert (added(trial), trial["published"], trial["kept"]) == (["  region: west   # where we began"], ["job"], [])
    assert (space.versions(), space.settings["edited"]) == ({"job": 1, "own": 1}, False)

    assert space.change("parameter", **west) == trial
    assert space.versions() == {"job": 2, "own": 1}
    team.api.finish(team.api.run(f"{space.name}/job"))
    assert "got west" in team.api.log(f"{space.name}/job")
    [entry] = team.audit(space=space.name, kind="edit_settings")
    assert entry["detail"] == {"setting": "parameter", "name": "region", "change": "changed"}
    assert space.change("parameter", **west)["diff"] == ""

    assert "has not been pulled" in space.refused("apply")
    space.run("pull")
    assert space.text() == before.replace("east", "west")
    assert space.json("apply")["changes"] == []


def test_no_unfinished_draft_and_nothing_held_back_goes_online(team):
    script = "tasks: {t: {shell: {file: a.sh}}}"
    workflows = dict.fromkeys(("plain", "edited", "broken", "off", "ahead"), NOOP)
    space = Space(team, files={"a.sh": "echo old"}, scripted=script, **workflows)
    space.workflow("ahead", f"description: newer\n{NOOP}")
    space.run("apply", "--no-online")
    team.api.post("/workflows/offline", {"space": space.name, "workflows": ["off"]})
    space.save_draft("workflows/edited.yaml", "tasks: {half_done: {noop: true}}")
    space.save_draft("workflows/broken.yaml", "tasks: [")
    space.save_draft("a.sh", "echo unfinished")
    before = space.versions()

    answer = space.change("parameter", name="new", parameter={"type": "date", "value": "$[yyyy-MM-dd]"})

    assert {each["workflow"]: each["reason"] for each in answer["kept"]} == {
        **dict.fromkeys(("edited", "broken", "scripted"), "draft"),
        "off": "offline",
        "ahead": "other_version",
    }
    assert space.versions() == before | {"plain": 2}


def test_what_somebody_saved_in_the_draft_is_not_taken_along(team):
    space = Space(team, trusted=False, job=NOOP)
    space.save_draft("dawnline.yaml", space.text().replace("trusted: false", "trusted: true"))
    assert space.settings["obstacle"]["kind"] == "unapplied"
    assert "changes trusted" in space.refusal("parameter", name="a", parameter={"value": "1"})

    space.save_draft("dawnline.yaml", "params: [")
    assert space.settings["obstacle"]["kind"] == "unsound"
    assert "fixed first" in space.refusal("alert", rule={"to_env": "HOOK"})

    space.save_draft("dawnline.yaml", f"{space.text()}defaults: {{retry: 9}}\n")
    answer = space.change("parameter", name="a", parameter={"value": "1"})
    assert (answer["kept"], space.versions()) == ([{"workflow": "job", "reason": "draft"}], {"job": 1})


def test_of_edits_that_began_together_one_is_taken(team):
    space = Space(team, job=NOOP)
    edits = [space.edit(name=f"p{number}", parameter={"value": "1"}) for number in range(4)]
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda edit: team.admin.send("POST", "/settings/parameter", edit), edits))
    assert sorted(each.status_code for each in answers) == [200, 409, 409, 409]
    assert sum("has been changed by admin since" in each.text for each in answers) == 3
    assert (len(space.settings["parameters"]), space.versions()) == (3, {"job": 2})


def test_a_connection_is_added_changed_made_the_default_and_removed(team):
    space = Space(team, load="tasks: {t: {sql: select 1}}", fixed="tasks: {t: {sql: select 1, connection: mart}}")
    answer = space.change("connection", name="app", connection={"url": "sqlite:///app.db"})
    assert (added(answer), answer["published"]) == (['  app: {url: "sqlite:///app.db"}'], [])
    assert team.api.post("/connections/test", {"space": space.name, "names": ["app"]})[0]["ok"]

    answer = space.change("connection", name="app", connection={"url": "sqlite:///app.db", "limit": 2}, default=True)
    assert added(answer) == ['  app: {url: "sqlite:///app.db", limit: 2}', "default_connection: app"]
    assert answer["published"] == ["load"]
    assert space.settings["connections"] == {"warehouse": 0, "mart": 1, "app": 1}
    assert "make another the default" in space.refusal("connection", name="app", connection=None)
    assert "is used by fixed" in space.refusal("connection", name="mart", connection=None)

    space.change("connection", name="warehouse", connection={}, default=True)
    space.change("connection", name="app", connection=None)
    space.run("pull")
    assert space.text().endswith(f"{SETTINGS}default_connection: warehouse\n")
    assert space.json("apply")["changes"] == []


@pytest.fixture(scope="module")
def unchanged(team):
    return Space(team, job="tasks: {t: {sql: 'select ${top}'}}")


@pytest.mark.parametrize(
    ("setting", "fields", "words"),
    [
        ("connection", {"name": "a", "connection": {"url": "mysql://u:hush@db/x"}}, "connection.url: the URL holds"),
        ("connection", {"name": "a", "connection": {}}, "connection.url: give it one"),
        ("connection", {"name": "warehouse", "connection": {"url": "sqlite:///a"}}, 'takes only "limit"'),
        ("parameter", {"name": "PATH", "parameter": {"value": "1"}}, "name: "),
        ("parameter", {"name": "top", "parameter": {"type": "number", "value": "many"}}, "number"),
        ("parameter", {"name": "top", "parameter": None}, "workflows/job.yaml:1"),
        ("parameter", {"name": "password", "parameter": {"value": "hush"}}, "holds a password"),
        ("alert", {"rule": {"to": "mailtos://u:hush@example.com?to=a@example.com"}}, "rule.to: the address holds"),
        ("alert", {"rule": None}, "give a rule to add"),
        ("timezone", {"timezone": "Asia/Shangai"}, "timezone: "),
    ],
)
def test_a_wrong_change_is_refused_and_changes_nothing(unchanged, setting, fields, words):
    message = unchanged.refusal(setting, **fields)
    assert words in message
    assert "hush" not in message
    assert not unchanged.settings["edited"]


def test_rules_are_changed_in_their_own_lines(team):
    space = Space(team, "alerts: {on: FAILED, to_env: A}  # one\n", job=NOOP)
    changed = space.change("alert", index=0, rule={"on": ["failed"], "to_env": "A", "language": "zh"})
    assert added(changed) == ["alerts: {on: FAILED, to_env: A, language: zh}  # one"]
    space.change("alert", rule={"on": ["stale"], "to_env": "B"})
    space.change("alert", index=0, rule=None)
    assert [(each["channel"], each["on"]) for each in space.settings["alerts"]] == [("B", ["stale"])]
    assert "no rule at index 1" in space.refusal("alert", 404, index=1, rule=None)
    assert space.versions() == {"job": 1}


def test_trust_holds_as_it_does_for_apply(team):
    space = Space(team, "", trusted=False, job=NOOP)
    admin = team.person(**{space.name: "admin"})
    file = {"name": "a", "connection": {"url": "sqlite:///a.db"}}
    assert "server's own account" in space.refusal("connection", 403, admin, **file)
    assert "names TEST_PROJECT" in space.refusal("alert", 403, admin, rule={"to_env": "TEST_PROJECT"})
    assert admin.post("/settings/timezone", space.edit(timezone="Asia/Shanghai"))["published"] == ["job"]

    space.run("pull")
    space.publish("script", ECHO)
    assert admin.get("/settings", space=space.name)["obstacle"]["kind"] == "trust"
    assert "dawnline.yaml goes into script" in space.refusal("alert", 403, admin, rule={"to_env": "HOOK"})
    assert "own account" in space.refusal("parameter", 403, admin, name="a", parameter={"value": "1"})


def test_a_change_goes_where_the_environment_takes_it_from(project):
    project.env["DAWNLINE_ENV"] = "prod"
    text = """\
params: {a: x}
connections:
  dw: {url: "sqlite:///dev.db"}
environments:
  prod:
    workdir: .
    params: {a: y}
    alerts: []
    connections:
      dw: {url: "sqlite:///prod.db"}
"""
    project.write("dawnline.yaml", text)
    project.serve()
    project.publish("job", NOOP)
    assert project.api.get("/settings")["parameters"][0]["environment_value"] == "y"
    for setting, fields in (
        ("connection", {"name": "dw", "connection": {"url": "sqlite:///new.db", "limit": 3}}),
        ("alert", {"rule": {"to_env": "HOOK"}}),
        ("parameter", {"name": "a", "parameter": None}),
    ):
        project.api.post(f"/settings/{setting}", {"replaces": project.api.get("/settings")["hash"], **fields})
    project.run("pull")
    expected = (
        text.replace("prod.db", "new.db")
        .replace('dev.db"', 'dev.db", limit: 3')
        .replace(" []", "\n      - {to_env: HOOK}")
    )
    assert project.lines("dawnline.yaml") == expected.replace("a: x", "").replace("a: y", "").splitlines()
    applied = project.json("apply")
    assert (applied["changes"], applied["space_changed"]) == ([], False)


def test_datasets_have_their_owners_readers_and_updates(team):
    files = {
        "datasets/orders.yaml": "table: ods_orders\nkey: id\nrefresh: {from: {query: select 1 as id}}",
        "datasets/totals.yaml": "",
        "transforms/sum_up.yaml": "inputs: [orders]\noutputs: {totals: select count(*) as n from orders}",
    }
    space = Space(
        team,
        files=files,
        load="tasks: {t: {refresh: orders}}",
        report="on_datasets: true\ntasks: {t: {transform: sum_up}}",
        peek="tasks: {t: {sql: select * from ods_orders}}",
    )
    assert team.api.get("/datasets", space=space.name)["items"][0]["updated"] is None
    assert team.api.finish(team.api.run(f"{space.name}/load")) == "success"

    orders, totals = team.api.every("/datasets", space=space.name, limit=1)
    assert [orders[key] for key in ("table", "key", "owner", "bizdate")] == ["ods_orders", ["id"], "load", DAY]
    assert [tuple(each.values()) for each in orders["readers"]] == [("report", True), ("peek", False)]
    assert (totals["table"], totals["owner"], totals["readers"]) == ("totals", "report", [])
    [transform] = team.api.every("/transforms", space=space.name, search="SUM")
    assert (transform["inputs"], transform["outputs"], transform["owner"]) == (["orders"], ["totals"], "report")

    team.grant(guest := team.person(), "viewer", "dataset", "orders", space.name)
    [seen] = guest.get("/datasets", space=space.name)["items"]
    assert (seen["name"], seen["owner"], seen["readers"], seen["updated"]) == ("orders", None, [], None)
    assert guest.get("/spaces")[0]["trust"] is None

    space.save_draft("datasets/totals.yaml", "tabel: x")
    assert "tabel" in team.api.get("/datasets", space=space.name, search="tot")["items"][0]["problem"]
