"""The isolation between spaces, the rights that grants add, and who may change a space's settings."""

import shutil
from contextlib import closing

import pytest

from dawnline.actions.auth.audit import without_values
from tests.e2e.harness import DAY, Project, eventually, until
from tests.server.api.team import NOOP
from tests.services import ON_BOTH_DATABASES

RANGE = {"from": DAY, "to": DAY}


@pytest.fixture(scope="module")
def chain(team):
    """other/root → default/middle → other/leaf"""
    team.admin.post("/publications", team.publication("other", root=NOOP))
    team.admin.post("/publications", team.publication(middle=f"depends_on: [other/root]\n{NOOP}"))
    team.admin.post("/publications", team.publication("other", leaf=f"depends_on: [default/middle]\n{NOOP}"))
    operation = team.api.backfill("root", DAY, DAY, downstream=True)
    assert team.api.finish(operation) == "success"
    return operation


@ON_BOTH_DATABASES
def test_no_read_or_hint_shows_another_space(team, chain):
    person = team.person(default="developer")
    team.admin.post("/publications", team.publication("other", job=NOOP))
    hidden = team.api.instances("root")[0]["id"]
    answers = [
        person.get("/spaces"),
        person.get("/instances", limit=1000),
        person.get("/instances", space="other"),
        person.get("/operations"),
        person.get("/instance", workflow="middle", date=DAY),
        person.get("/schedule", workflow="middle"),
        person.get("/versions", workflow="job"),  # The name is in both spaces, and is not ambiguous to them.
        person.post("/runs", {"workflow": "middle", "date": DAY, "dry_run": True}),
        person.refused(404, "GET", "/why", {"workflow": "elsewher"}),
        person.refused(404, "GET", "/instance", {"workflow": "job", "id": hidden}),
        person.refused(404, "POST", "/instances/delete", {"id": hidden}),
        person.refused(404, "GET", f"/operations/{chain}/items"),
        person.refused(400, "POST", "/workflows/offline", {"workflows": ["middle"]}),
        person.refused(403, "POST", "/workflows/offline", {"workflows": ["middle"], "force": True}),
        person.refused(400, "POST", "/publications", team.publication(new=f"depends_on: [othe/elsewher]\n{NOOP}")),
        person.refused(400, "POST", "/publications", team.publication(middle=f"depends_on: [x/y]\n{NOOP}")),
        why := person.get("/why", workflow="middle", date="2026-03-01"),
    ]
    assert [each for each in answers if any(word in str(each) for word in ("'other", "root", "leaf", "where"))] == []
    assert [each["kind"] for each in why["causes"]] == ["hidden"]
    assert {each["space"] for each in person.get("/workflows")["items"]} == {"default"}
    assert chain not in [each["id"] for each in person.get("/operations")["items"]]
    assert person.get("/instances", limit=1)["items"][0]["space"] == "default"
    for real, unreal in (("root", "toor"), ("other", "rehto")):
        path, key = ("/why", "workflow") if real == "root" else ("/drafts", "space")
        said = person.refused(404, "GET", path, {key: real})
        assert said.replace(real, unreal) == person.refused(404, "GET", path, {key: unreal})
    deleted = person.post("/instances/delete", {**RANGE, "state": ["success"], "dry_run": True})
    assert {each["space"] for each in deleted["instances"]} == {"default"}


def test_a_plan_across_spaces_takes_an_operator_of_each_and_so_does_steering_it(team, chain):
    request = {"workflows": ["middle"], **RANGE, "downstream": True, "start_at": "2099-01-01 00:00"}
    stranger, viewer = team.person(default="operator"), team.person(default="operator", other="viewer")
    assert "leaf" not in stranger.refused(403, "POST", "/backfills", request)
    assert "operator for leaf" in viewer.refused(403, "POST", "/backfills", request)
    upstream = {"workflow": "middle", "date": "2026-02-01", "upstream": True}
    assert "operator for root" in viewer.refused(403, "POST", "/runs", upstream)
    viewer.refused(403, "POST", "/reruns", {**RANGE, "state": ["success"], "latest": True})
    own = stranger.post("/backfills", request | {"spaces": ["default"], "dry_run": True})
    assert [each["workflow"] for each in own["instances"] + own["left_out"] + own["stale"]] == ["middle"]

    both = team.person(default="operator", other="operator")
    operation = both.post("/backfills", request)["operation"]
    stranger.refused(404, "POST", f"/operations/{operation}/kill")
    viewer.refused(403, "POST", f"/operations/{operation}/kill")
    assert viewer.get(f"/operations/{operation}")["user"] == both.name
    both.post(f"/operations/{operation}/kill")

    team.api.finish(stranger.post("/runs", {"workflow": "middle", "date": DAY})["operation"])
    eventually(lambda: team.api.instances("leaf", stale=True))
    viewer.refused(403, "POST", "/repairs", {"space": "default"})
    assert [each["workflow"] for each in both.post("/repairs", {"space": "default"})["instances"]] == ["leaf"]


def test_a_plan_that_is_made_in_another_process_is_authorised_there(team):
    often = f"schedule: every 1 minutes\n{NOOP}"
    team.admin.post("/publications", team.publication(often=often))
    team.admin.post("/publications", team.publication("other", after=f"depends_on: [default/often]\n{NOOP}"))
    request = {"workflows": ["often"], "from": "2026-03-01", "to": "2026-03-18", "downstream": True, "dry_run": True}
    assert "may not see" in team.person(default="operator").refused(403, "POST", "/backfills", request)


def test_to_depend_on_a_workflow_takes_a_viewer_and_to_call_it_an_operator(team):
    depending = team.publication(reader=f"depends_on: [other/elsewhere]\n{NOOP}")
    calling = team.publication(caller="tasks: {t: {workflow: other/elsewhere}}")
    stranger, viewer = team.person(default="developer"), team.person(default="developer", other="viewer")
    for publication in (depending, calling):
        assert "there is no workflow" in stranger.refused(400, "POST", "/publications", publication)
    viewer.post("/publications", depending)
    assert "operator for elsewhere" in viewer.refused(403, "POST", "/publications", calling)
    team.grant(stranger, "user", "workflow", "elsewhere", "other")
    stranger.post("/publications", calling)


def test_a_value_of_type_sql_takes_a_developer(team):
    text = "params: {filter: {type: sql, value: 'true'}, region: east}\n" + NOOP
    team.admin.post("/publications", team.publication(coded=text))
    operator, run = team.person(default="operator"), {"workflow": "coded", "dry_run": True}
    for key in ("filter", "t:filter", "coded:t: filter "):
        assert "has the type sql" in operator.refused(403, "POST", "/runs", run | {"params": {key: "1"}})
    operator.refused(403, "POST", "/triggers/default/coded", {"params": {"filter": "1"}})
    operator.refused(403, "POST", "/backfills", {"workflows": ["coded"], **RANGE, "params": {"filter": "1"}})
    operator.post("/runs", run | {"params": {"region": "west"}})
    team.person(default="developer").post("/runs", run | {"params": {"filter": "1"}})


def test_a_space_that_is_not_the_callers_is_refused_with_their_own(team):
    assert "yours is other, which --space" in team.person(other="viewer").refused(404, "GET", "/members")
    assert team.person().refused(404, "GET", "/members").endswith("no role in it")


def test_a_request_id_is_each_users_own(team):
    one, other = team.person(default="operator"), team.person(other="operator")
    first = one.post("/runs", request := {"workflow": "spare", "request_id": "nightly"})
    second = other.post("/runs", {"workflow": "elsewhere", "request_id": "nightly"})
    assert (second["instances"][0]["workflow"], second["operation"]) == ("elsewhere", first["operation"] + 1)
    assert one.post("/runs", request)["operation"] == first["operation"]


@ON_BOTH_DATABASES
def test_a_folders_owner_works_within_it_and_passes_rights_on(team):
    for path in ("workflows/sales/leads.yaml", "workflows/sales_old/past.yaml"):
        team.api.post("/drafts", team.edit(path))
    team.api.post("/drafts", team.edit("scripts/private.sh", "true"))
    team.api.post("/drafts/publish", {"workflows": ["leads", "past"]})
    owner, guest = team.person(), team.person()
    team.grant(owner, "owner", "folder", "workflows/sales")
    assert [(each["name"], each["role"]) for each in owner.get("/workflows")["items"]] == [("leads", "developer")]
    assert [each["path"] for each in owner.get("/drafts")["items"]] == ["workflows/sales/leads.yaml"]
    assert list(owner.get("/inventory", space="default")["workflows"]) == ["leads"]
    owner.refused(404, "GET", "/draft", {"path": "scripts/private.sh"})
    owner.refused(403, "POST", "/drafts", team.edit("workflows/sales_old/past.yaml"))

    owner.post("/drafts", team.edit("workflows/sales/won.yaml", "tasks: {t: {shell: {file: scripts/private.sh}}}"))
    assert "not among your grants" in owner.refused(403, "POST", "/drafts/publish", {"workflows": ["won"]})
    owner.post("/drafts", team.edit("workflows/sales/won.yaml", f"depends_on: [leads]\n{NOOP}"))
    owner.post("/drafts/publish", {"workflows": ["won"]})
    for name, text in (("past", NOOP), ("thief", f"renamed_from: past\n{NOOP}")):
        theft = team.publication(**{name: text})
        theft["workflows"][name]["path"] = f"workflows/sales/{name}.yaml"
        owner.refused(404, "POST", "/publications", theft)
    owner.refused(404, "POST", "/publications", theft | {"workflows": {}, "prune": ["past"]})
    owner.refused(403, "POST", "/publications", theft | {"workflows": {}, "sources": {"scripts/private.sh": None}})

    grant = {"user": guest.name, "kind": "workflow", "name": "leads"}
    owner.post("/grants", grant | {"level": "user"})
    owner.refused(403, "POST", "/grants", grant | {"kind": "folder", "name": "workflows", "level": "owner"})
    guest.refused(403, "POST", "/grants", grant | {"level": "owner"})
    guest.refused(403, "POST", "/workflows/offline", {"workflows": ["leads"]})
    operation = guest.post("/runs", {"workflow": "leads"})["operation"]
    assert [each["id"] for each in guest.get("/operations")["items"]] == [operation]
    team.api.finish(operation)
    assert [each["workflow"] for each in guest.get("/instances")["items"]] == ["leads"]
    owner.post("/grants", grant)
    assert guest.get("/workflows")["items"] == []


@pytest.mark.parametrize(
    ("kind", "name", "path"),
    [
        ("dataset", "ledger", "datasets/ledger.yaml"),
        ("folder", "sql/mine", "sql/mine/ledger.yaml"),
        ("workflow", "job", "workflows/job.yaml"),
    ],
)
def test_only_a_grant_on_a_folder_of_workflows_makes_new_ones(team, kind, name, path):
    files = {"datasets/ledger.yaml": "table: ledger", "sql/mine/a.sql": "select 1"}
    for each in files.items():
        team.api.post("/drafts", team.edit(*each))
    team.grant(owner := team.person(), "owner", kind, name)
    publication = team.publication(ledger=NOOP) | {"dry_run": True}
    publication["workflows"]["ledger"]["path"] = path
    assert "cannot be the file of" in owner.refused(400, "POST", "/publications", publication)
    for each in files:
        team.api.post("/drafts", team.edit(each, None))


def test_an_owner_needs_grants_on_the_datasets_and_transforms_that_a_workflow_uses(team):
    files = {
        "datasets/raw.yaml": "table: raw",
        "datasets/clean.yaml": "table: clean",
        "transforms/wash.yaml": "inputs: [raw]\noutputs: {clean: select * from raw}",
        "workflows/laundry/washing.yaml": "on_datasets: [raw]\ntasks: {t: {transform: wash}}",
    }
    for path, text in files.items():
        team.api.post("/drafts", team.edit(path, text))
    owner, publish = team.person(), ("POST", "/drafts/publish", {"workflows": ["washing"], "dry_run": True})
    team.grant(owner, "owner", "folder", "workflows/laundry")
    needed = [("user", "dataset", "raw"), ("owner", "dataset", "clean"), ("user", "transform", "wash")]
    for grant in needed:
        team.grant(owner, *grant)
    assert "not among your grants" not in owner.send(*publish).text
    for level, kind, name in needed:
        team.grant(owner, "user" if level == "owner" else "viewer", kind, name)
        assert f'"{kind}s/{name}.yaml" is not among your grants' in owner.refused(403, *publish)
        team.grant(owner, level, kind, name)
    owner.post("/drafts", team.edit("datasets/clean.yaml", "table: cleaner"))
    owner.refused(403, "POST", "/drafts", team.edit("transforms/wash.yaml"))
    for path in files:
        team.api.post("/drafts", team.edit(path, None))


def test_who_may_create_a_space_and_change_which_settings(team):
    developer, admin = team.person(default="developer"), team.person(default="admin")
    admin.refused(404, "POST", "/publications", team.publication("third"))
    admin.refused(403, "POST", "/spaces", {"priority": -1})
    developer.refused(403, "POST", "/connections/list", {"settings": team.publication()["space"] | {"timezone": "CET"}})
    developer.refused(404, "POST", "/connections/list", {"settings": team.publication("other")["space"]})

    def changing(**settings):
        publication = team.publication()
        return publication | {"space": publication["space"] | settings, "dry_run": True}

    for settings in ({"priority": -1}, {"environments": {"prod": {"priority": -1}}}, {"workdir": "/"}):
        assert "administrator of the server" in admin.refused(403, "POST", "/publications", changing(**settings))
    for settings in ({"limits": {"tasks": 3}}, {"timezone": "Asia/Tokyo"}, {"description": "Sales"}):
        assert "the role admin" in developer.refused(403, "POST", "/publications", changing(**settings))
        assert admin.post("/publications", changing(**settings))["space_changed"]
    assert not developer.post("/publications", changing(live={"priority": -1}))["space_changed"]


def test_a_developer_applies_and_runs_from_a_copy_without_moving_the_space(team, tmp_path):
    before = team.api.get("/inventory", space="default")["space"]
    with closing(Project(tmp_path / "laptop")) as laptop:
        shutil.copytree(team.project.root / "workflows", laptop.root / "workflows")
        shutil.copy(team.project.root / "dawnline.yaml", laptop.root)
        laptop.env |= {"DAWNLINE_SERVER": team.api.url, "DAWNLINE_TOKEN": team.person(default="developer").token}
        laptop.publish("remote", NOOP)
        laptop.run("run", "remote")
    assert team.api.get("/inventory", space="default")["space"] == before


def test_a_description_is_listed_and_makes_no_version(project):
    project.workflow("one", NOOP)
    project.run("apply")
    project.write("dawnline.yaml", "description: 销售数仓")
    applied = project.json("apply")
    assert (applied["space_changed"], applied["changes"]) == (True, [])
    assert project.run("space", "list").stdout.endswith("销售数仓\n")


def test_a_live_limit_holds_at_once_and_outlasts_apply_and_a_restart(project):
    project.write("dawnline.yaml", "limits: {tasks: 1}")
    project.workflow("pair", f"tasks: {{a: {{shell: '{until('go')}'}}, b: {{shell: '{until('go')}'}}}}")
    project.serve()
    project.run("apply")
    project.api.run("pair")
    eventually(lambda: project.api.get("/server")["running"] == 1)
    assert "unlimited*" in project.run("space", "set", "--tasks", "unlimited", "--priority", "-2").stdout
    eventually(lambda: project.api.get("/server")["running"] == 2)
    project.write("dawnline.yaml", "limits: {tasks: 3}")
    assert (
        "the limit on tasks stays none, as set on the server, though dawnline.yaml has 3" in project.run("apply").stderr
    )
    project.crash()
    project.serve()
    [space] = project.api.get("/spaces")
    assert (space["tasks"], space["priority"], space["applied"]["tasks"]) == (None, -2, 3)
    project.run("run", "pair", "--date", "2026-03-01", "--dry-run")  # The files still count as what is online.
    space = project.api.post("/spaces", {"reset": ["tasks"]})
    assert (space["tasks"], space["live"]) == (3, ["priority"])


@ON_BOTH_DATABASES
def test_the_audit_log_is_paged_and_a_spaces_admin_reads_only_its_part(team, chain):
    admin = team.person(default="admin")
    whole, part = team.api.every("/audit", limit=7), admin.get("/audit", space="default", limit=1000)["items"]
    assert whole == team.audit(limit=1000)
    assert [each["id"] for each in part] == [each["id"] for each in whole if "default" in each["spaces"]]
    assert {space for each in part for space in each["spaces"]} == {"default"}
    assert "P_root" not in str(part)
    admin.refused(403, "GET", "/audit")
    [submitted] = [each for each in team.audit(workflow="leaf", kind="submit") if each["operation"] == chain]
    assert (submitted["spaces"], submitted["detail"]["kind"]) == (["default", "other"], "backfill")
    assert team.audit(until="2020-01-01 00:00") == team.audit(since="2099-01-01 00:00") == []


@pytest.mark.parametrize(
    ("sql", "kept"),
    [
        ("alter user u password 'it''s'", "alter user u password ??"),
        ('create user u identified by "pw"', "create user u identified by ?"),
        ("-- don't\nselect 'pw', $x$ ' $x$, 2 /* pw */", "select ?, ?, 2"),
        (r"select 'a\'', 'pw'", "select …"),
        ("# don't\nselect 'pw'", "# don…"),
        ("select '" + "pw" * 2000, "select ?"),
    ],
    ids=range(6),
)
def test_the_log_keeps_no_quoted_part_of_a_statement(sql, kept):
    assert without_values(sql) == kept
