"""A space that was created on the server keeps its settings when it is pulled to a folder and applied again."""

import pytest

from tests.actions.editor.author import Author
from tests.e2e.tenants import NOOP


@pytest.fixture
def made(site):
    site.api.post("/spaces/create", {"name": site.space, "timezone": "Asia/Tokyo"})
    site.edit("workflows/w.yaml", f"schedule: daily 02:00\n{NOOP}")
    site.publish_drafts("w")
    return site


def zones(site):
    space = next(each for each in site.api.get("/spaces") if each["name"] == site.space)
    return space["timezone"], site.workflows()["w"]["timezone"]


def test_each_new_folder_gets_the_whole_project(made, tmp_path_factory):
    assert "dawnline.yaml was edited on the server" in made.refused("apply")
    made.run("pull")
    second = Author(made.host, tmp_path_factory.mktemp("second"))
    (second.root / "dawnline.yaml").unlink()
    assert "--space" in second.refused("pull")
    second.run("pull", "--space", made.space)
    for folder in (made, second):
        assert all((folder.root / path).read_text() == made.text(path) for path in made.paths())
        applied = folder.json("apply")
        assert (applied["changes"], [each["setting"] for each in applied["settings"]]) == ([], ["workdir"])
        assert zones(made) == ("Asia/Tokyo", "Asia/Tokyo")


def test_apply_lists_each_setting_that_it_changes(made):
    made.run("pull")
    made.configure("timezone: Asia/Tokyo\nparams: {region: east}\nlimits: {tasks: 4}")
    made.run("apply")
    made.configure("params: {region: west}\nconnections: {crm: {url: 'sqlite:///crm.db'}}")
    lines = [line.strip() for line in made.run("apply", "--dry-run").stdout.splitlines()]
    assert [line for line in lines if " -> " in line] == [
        "timezone: Asia/Tokyo -> UTC",
        "limits.tasks: 4 -> not set",
        "connections.crm.url: not set -> sqlite:///crm.db",
        "params.region: east -> west",
    ]
