import os
import subprocess
import sys

import pytest
import yaml
from jsonschema import validate

from dawnline.errors import InputError
from dawnline.project.checks.checker import check_project
from dawnline.project.editing.schemas import json_schema
from dawnline.project.starter import create_project
from tests.project.loading import load_project


def test_the_starter_passes_every_check(tmp_path):
    root = tmp_path / "new/project"
    space, *workflows, ignore = create_project(root)
    project = check_project(root)
    assert list(project.workflows) == ["orders", "report"]
    assert project.workflows["report"].definition.workflow.depends_on[0].workflow == "orders"
    assert ".dawnline/" in ignore.read_text()
    validate(yaml.safe_load(space.read_text()), json_schema("space"))
    for file in workflows:
        validate(yaml.safe_load(file.read_text()), json_schema("workflow"))


@pytest.mark.parametrize(("setting", "zone"), [("Asia/Shanghai", "Asia/Shanghai"), ("UTC", "UTC")])
def test_the_starter_takes_the_machines_zone(tmp_path, setting, zone):
    script = "import pathlib; from dawnline.project.starter import create_project; create_project(pathlib.Path())"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"TZ": setting}, check=True)
    assert load_project(tmp_path).space.timezone == zone


@pytest.mark.parametrize("path", ["dawnline.yaml", "dawnline.yml", "workflows/report.yaml", "workflows"])
def test_nothing_is_written_if_a_file_is_in_the_way(tmp_path, path):
    file = tmp_path / path
    file.parent.mkdir(exist_ok=True)
    file.write_text("mine")
    with pytest.raises(InputError, match="choose another folder"):
        create_project(tmp_path)
    assert [(each, each.read_text()) for each in tmp_path.rglob("*") if each.is_file()] == [(file, "mine")]


def test_an_existing_gitignore_is_left_alone(tmp_path):
    (tmp_path / ".gitignore").write_text("mine")
    assert len(create_project(tmp_path)) == 3
    assert (tmp_path / ".gitignore").read_text() == "mine"
