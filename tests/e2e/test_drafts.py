"""Edits on the server, and how they are pulled into the files."""

import pytest

from tests.e2e.tenants import NOOP, Tenant

SCRIPTED = "tasks: {t: {shell: {file: job.sh}}}"


@pytest.fixture
def site(shared, tmp_path):
    site = Tenant(shared, tmp_path)
    site.write("job.sh", "echo file >> ran")
    site.publish("w", SCRIPTED)
    return site


def contents(site):
    return {path: path.read_bytes() for path in site.root.rglob("*") if path.is_file()}


def test_an_edit_runs_once_it_is_published_and_apply_waits_until_it_is_pulled(site):
    (site.root / "job.sh").chmod(0o750)
    site.edit("job.sh", "echo server >> ran")
    site.execute("w")
    site.publish_drafts("w")
    site.execute("w")
    assert site.lines("ran") == ["file", "server"]
    for command in (("apply",), ("apply", "w"), ("apply", "--dry-run"), ("run", "w", "--apply")):
        assert "job.sh was edited on the server by admin" in site.refused(*command)
    assert site.run("pull", "--dry-run").stdout == "changed  job.sh\nWould pull 1 file.\n"
    assert site.lines("job.sh") == ["echo file >> ran"]
    assert site.json("pull") == {"files": [{"path": "job.sh", "change": "changed"}]}
    assert (site.lines("job.sh"), (site.root / "job.sh").stat().st_mode & 0o777) == (["echo server >> ran"], 0o750)
    assert "Nothing to pull" in site.run("pull").stdout
    assert "Nothing to apply" in site.run("apply").stdout
    assert site.standing("w") == ("online", 2, 2)


@pytest.mark.parametrize(("command", "word"), [(["pull"], "server"), (["apply", "--force"], "file")])
def test_a_checkout_that_lacks_what_another_has_pulled_does_not_undo_it(site, command, word):
    site.edit("job.sh", "echo server >> ran")
    site.publish_drafts("w")
    site.run("pull")
    site.run("apply")
    site.write("job.sh", "echo file >> ran")
    assert "job.sh lacks an edit that admin made on the server" in site.refused("apply")
    site.run(*command)
    assert site.json("pull") == {"files": []}
    site.run("run", "w")
    assert site.lines("ran") == [word]


def test_a_checkout_that_lacks_several_pulled_edits_does_not_undo_them(site):
    for text in "echo first", "echo second":
        site.edit("job.sh", text)
        site.run("pull")
    site.write("job.sh", "echo file >> ran")
    assert "job.sh lacks an edit" in site.refused("apply")
    site.run("pull")
    assert (site.root / "job.sh").read_text().strip() == "echo second"


def test_an_edit_that_is_undone_on_the_server_is_pulled_once(site):
    for text in "echo first", (site.root / "job.sh").read_text():
        site.edit("job.sh", text)
        site.run("pull")
    assert site.json("pull") == {"files": []}
    site.run("apply")


def test_pull_makes_and_removes_files(site):
    site.edit("workflows/财务/new.yaml", NOOP)
    site.edit("workflows/w.yaml", None)
    site.edit("job.sh", None)
    site.run("pull")
    assert {str(path.relative_to(site.root)) for path in contents(site)} == {"dawnline.yaml", "workflows/财务/new.yaml"}
    changes = site.json("apply", "--prune")["changes"]
    assert [(each["change"], each["workflow"]) for each in changes] == [("new", "new"), ("offline", "w")]


@pytest.mark.parametrize(("winner", "word"), [("pull", "server"), ("apply", "local")])
def test_a_file_that_changed_on_both_sides_is_refused_until_one_is_forced(site, winner, word):
    site.edit("added.sh", "true")
    site.edit("job.sh", "echo server >> ran")
    site.write("job.sh", "echo local >> ran")
    before = contents(site)
    assert "job.sh has changed here" in site.refused("pull")
    assert "job.sh was edited on the server" in site.refused("apply")
    assert contents(site) == before
    site.run(winner, "--force")
    assert site.json("pull") == {"files": []}
    site.run("run", "w", "--apply")
    assert site.lines("ran") == [word]


def test_the_same_edit_on_both_sides_is_no_conflict_but_a_removal_is(site):
    site.edit("job.sh", "true")
    site.write("job.sh", "true")
    assert site.json("pull")["files"] == [{"path": "job.sh", "change": "same"}]
    site.edit("job.sh", "false")
    (site.root / "job.sh").unlink()
    assert "job.sh has changed here" in site.refused("pull")


def test_pull_writes_nothing_unless_every_file_has_a_place_in_the_project(site, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "kept").write_text("kept")
    (site.root / "folder").symlink_to(outside)
    (site.root / "link").symlink_to(outside / "kept")
    (site.root / "dangling").symlink_to(outside / "nothing")
    site.write("taken/file", "")
    site.edit("added.sh", "true")
    before = contents(site)
    refusals = dict.fromkeys(("folder/new", "link", "dangling"), "leads outside the project")
    refusals |= {".git/config": "git's", "taken": "in the way", "taken/file/deeper": "in the way"}
    for path, reason in refusals.items():
        site.edit(path, "new")
        assert reason in site.refused("pull", "--force")
        site.edit(path, None)
    assert contents(site) == before
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("kept", "kept")]


def test_applying_by_name_neither_minds_nor_touches_other_files(site):
    site.write("other.sql", "SELECT 1")
    site.publish("other", "tasks: {t: {sql: {file: other.sql}}}")
    site.edit("workflows/other.yaml", NOOP)
    site.write("other.sql", "SELECT ${unknown}")
    site.workflow("broken", "tasks: [")
    site.write("job.sh", "true")
    assert site.json("apply", "w", "--force")["changes"] == [{"workflow": "w", "change": "changed", "version": 2}]
    assert (site.standing("other"), site.workflows()["other"]["edited"]) == (("online", 1, 1), True)
    assert site.refused("apply", "other").startswith("other.sql:1:")
    assert site.refused("apply", "broken").startswith("workflows/broken.yaml:1:")
    assert "broken.yaml" in site.refused("run", "w")
    assert "whole project" in site.refused("apply", "w", "--prune")
    site.configure("timezone: Mars")
    assert site.refused("apply", "w").startswith("dawnline.yaml:2:")


@pytest.mark.parametrize("names", [(), ("w",)])
def test_a_moved_file_changes_its_path_and_nothing_else(site, names):
    (site.root / "workflows/w.yaml").unlink()
    site.workflow("sales/w", SCRIPTED)
    assert site.json("apply", *names)["changes"] == [{"workflow": "w", "change": "moved", "version": 1}]
    assert (site.workflows()["w"]["path"], site.standing("w")) == ("workflows/sales/w.yaml", ("online", 1, 1))
    assert site.publish_drafts("w")["changes"] == []
