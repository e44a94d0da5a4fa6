"""The server and the command line share one declaration of each list."""

import json
import subprocess
import sys

import pytest

from dawnline.cli.common.lists import with_attributes
from dawnline.server.api.app import describe_api
from dawnline.server.lists import admin, project, runs
from dawnline.server.lists.declaration import ListRoute

LISTS = [each for module in (admin, project, runs) for each in vars(module).values() if isinstance(each, ListRoute)]


@pytest.fixture(scope="module")
def paths():
    return describe_api().openapi()["paths"]


@pytest.mark.parametrize("route", LISTS, ids=lambda route: route.path)
def test_the_server_serves_a_list_as_it_is_declared(paths, route):
    operation = paths[f"/api/v1{route.path}"][route.method.lower()]
    parameters = {each["name"]: each["schema"] for each in operation.get("parameters", [])}
    assert operation["operationId"] == route.operation_id
    assert route.page_size == (parameters["limit"]["maximum"] if "after" in parameters else None)


def test_a_row_has_attributes_and_is_still_its_json():
    value = {"name": "w", "held": [{"cause": "missed"}], "roles": {"sales": "viewer"}, "failure": None}
    row = with_attributes(value)
    assert (row.held[0].cause, list(row.roles.items()), row.failure) == ("missed", [("sales", "viewer")], None)
    assert not hasattr(row, "other")
    assert json.dumps(row) == json.dumps(value)


def test_the_declarations_do_not_import_their_types():
    slow = "{'dawnline.actions', 'dawnline.engine', 'fastapi', 'pydantic', 'sqlalchemy'}"
    code = f"import sys, dawnline.cli.main; print({slow} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
