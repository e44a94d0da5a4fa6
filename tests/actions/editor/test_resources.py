"""Renaming, moving, copying and removing keep history and references."""

from tests.e2e.tenants import NOOP
from tests.server.api.team import PASSWORD, Person


def test_a_renamed_workflow_keeps_its_instances_its_readers_and_its_revisions(site):
    site.workflow("reader", f"depends_on: old\n{NOOP}")
    site.publish("old", f"# About it.\n{NOOP}\n")
    site.execute("old")
    path = "workflows/old.yaml"
    site.post("/draft/revisions", path=path, hash=site.get("/draft/text", path=path)["hash"], message="first")
    site.post("/draft/move", path=path, to="workflows/middle.yaml")
    site.post("/draft/move", path="workflows/middle.yaml", to=(path := "workflows/财务/new.yaml"))
    assert site.text(path) == f"# About it.\nrenamed_from: old\n{NOOP}\n"
    assert site.get("/draft/revisions", path=path)["items"][-1]["message"] == "first"
    assert site.get("/draft/check", path="workflows/reader.yaml")["problems"] == []
    assert site.publish_drafts("new")["changes"] == [{"workflow": "new", "change": "renamed", "version": 2}]
    assert (site.states("new"), site.execute("reader")) == (["success"], "success")
    site.run("pull")
    assert site.lines("workflows/reader.yaml")[0] == "depends_on: new"
    assert site.json("apply")["changes"] == [{"workflow": "reader", "change": "changed", "version": 2}]


def test_a_name_is_not_taken_from_another_workflow(site):
    site.workflow("a/other", NOOP)
    site.workflow("gone", NOOP)
    site.publish("w", NOOP)
    site.run("offline", "gone")
    site.post("/draft/remove", path="workflows/gone.yaml")
    for route in ("/draft/move", "/draft/copy"):
        for to, reason in {
            "workflows/other.yaml": "has that name",
            "workflows/a/other.yaml": "exists already",
            "workflows/gone.yaml": "whose history it would take",
            "scripts/w.yaml": "stays a .yaml file under workflows/",
            "workflows/no name.yaml": "is not a name",
        }.items():
            assert reason in site.refusal(route, path="workflows/w.yaml", to=to)
    assert "into itself" in site.refusal("/draft/move", path="workflows/a", to="workflows/a/b")
    assert "stays as it is" in site.refusal("/draft/move", path="workflows", to="flows")


def test_workflows_follow_a_script_and_its_folder(site):
    site.write("scripts/a.sh", "echo ran >> ran")
    site.write("scripts/lib/b.py", "")
    text = "tasks:\n  file:\n    shell: {file: ./scripts/a.sh}  # mine\n    files: [scripts/lib/*.py]\n"
    site.publish("w", text + "    env: {file: scripts/a.sh}\n")
    assert site.post("/draft/move", path="scripts/a.sh", to="scripts/c.sh")["updated"] == ["workflows/w.yaml"]
    site.post("/draft/move", path="scripts", to="bin")
    moved = text.replace("./scripts/a", "bin/c").replace("scripts/lib", "bin/lib")
    assert site.text("workflows/w.yaml") == moved + "    env: {file: scripts/a.sh}\n"
    site.publish_drafts("w")
    assert (site.execute("w"), site.lines("ran")) == ("success", ["ran"])


def test_a_renamed_dataset_or_transform_still_means_the_same_tables(site):
    source, target = f"source_{site.space}", f"target_{site.space}"
    site.write(f"datasets/{source}.yaml", "refresh: {from: {query: SELECT 7 AS n}}\n")
    site.write(f"datasets/{target}.yaml", "")
    site.write("transforms/double.yaml", f"inputs: [{source}]\noutputs:\n  {target}: SELECT n * 2 AS n FROM {source}\n")
    site.publish("w", f"tasks:\n  a: {{refresh: {source}}}\n  b: {{transform: double, after: a}}\n")
    for old, new in {f"datasets/{source}": "datasets/a", f"datasets/{target}": "datasets/b"}.items():
        site.post("/draft/move", path=f"{old}.yaml", to=f"{new}.yaml")
    site.post("/draft/move", path="transforms/double.yaml", to="transforms/twice.yaml")
    assert site.text("workflows/w.yaml") == "tasks:\n  a: {refresh: a}\n  b: {transform: twice, after: a}\n"
    site.publish_drafts("w")
    assert site.execute("w") == "success"
    assert site.post("/queries", sql=f"SELECT n FROM {target}")["rows"] == [[14]]
    assert site.post("/previews/columns", dataset="b") == ["n"]
    assert site.post("/previews/columns", query="SELECT *, '${bizdate}' AS ds FROM x;", inputs={"x": "a"}) == [
        "n",
        "ds",
    ]
    assert "is used by transforms/twice.yaml" in site.refusal("/draft/remove", path="datasets/a.yaml")


def test_a_copy_has_neither_schedule_nor_history(site):
    rest = "description: kept  # too\ntasks:\n  t:\n    noop: true\n"
    site.publish("w", f"schedule: daily 02:00\nstart: 2026-01-01\nrenamed_from: v\n{rest}    renamed_from: s\n")
    site.execute("w")
    site.post("/draft/copy", path="workflows/w.yaml", to="workflows/twin.yaml")
    assert site.text("workflows/twin.yaml") == rest
    site.publish_drafts("twin")
    assert (site.states("twin"), site.states("w")) == ([], ["success"])


def test_nothing_is_removed_that_is_online_or_in_use(site):
    site.write("a.sh", "true")
    site.workflow("f/reader", f"depends_on: w\n{NOOP}")
    site.publish("f/w", "tasks: {t: {shell: {file: a.sh}}}")
    assert "is online" in site.refusal("/draft/remove", path="workflows/f")
    assert "is used by workflows/f/w.yaml" in site.refusal("/draft/remove", path="a.sh")
    site.run("offline", "w", "reader")
    assert "is used by workflows/f/reader.yaml" in site.refusal("/draft/remove", path="workflows/f/w.yaml")
    assert len(site.post("/draft/remove", path="workflows/f", dry_run=True)["paths"]) == 2
    assert len(site.paths()) == 4
    site.post("/draft/remove", path="workflows/f")
    assert site.paths() == {"dawnline.yaml", "a.sh"}


def test_a_file_that_nothing_names_stays_after_it_is_pulled_and_applied(site):
    site.publish("w", NOOP)
    site.edit("scripts/spare.sh", "true")
    site.edit("scripts/changed.sh", "true")
    site.run("pull")
    site.write("scripts/changed.sh", "private")
    site.run("apply")
    assert site.paths() == {"dawnline.yaml", "workflows/w.yaml", "scripts/spare.sh"}


def test_grants_follow_a_folder_and_reach_no_further(site):
    site.workflow("secret", f"depends_on: w\n{NOOP}")
    site.publish("team/w", NOOP)
    site.api.post("/users", {"name": site.space, "password": PASSWORD})
    site.post("/grants", user=site.space, kind="folder", name="workflows/team", level="owner")
    owner = Person(site.api, site.space, site.api.post("/tokens", {"name": "cli", "user": site.space})["token"])
    site.post("/draft/move", path="workflows/team", to="workflows/crew")
    here = {"space": site.space}
    assert [each["path"] for each in owner.get("/drafts/tree", **here)["files"]] == ["workflows/crew/w.yaml"]
    assert [each["name"] for each in owner.get("/workflows", **here)["items"]] == ["w"]
    assert owner.get("/drafts/upstreams", workflow="x", **here) == [{"workflow": "w", "tasks": ["t"], "online": True}]
    for route in ("/draft/text", "/draft/check", "/draft/revisions", "/draft/script"):
        owner.refused(404, "GET", route, here | {"path": "workflows/secret.yaml"})
    owner.refused(404, "GET", "/drafts/diff", here | {"workflow": "secret"})
    owner.refused(404, "POST", "/draft/copy", here | {"path": "workflows/secret.yaml", "to": "workflows/crew/s.yaml"})
    owner.refused(403, "POST", "/draft/move", here | {"path": "workflows/crew/w.yaml", "to": "workflows/w.yaml"})
    owner.post("/draft/copy", here | {"path": "workflows/crew/w.yaml", "to": "workflows/crew/own.yaml"})
    assert site.api.finish(owner.post("/drafts/test", here | {"workflow": "own"})["operation"]) == "success"


def test_a_space_can_be_made_without_files(site):
    site.api.post("/spaces/create", {"name": site.space, "timezone": "Asia/Shanghai"})
    site.edit("workflows/w.yaml", NOOP)
    site.publish_drafts("w")
    assert site.execute("w") == "success"
    assert site.api.instances(site.name("w"))[0]["slot"].endswith("+08:00")
