"""Every route, with every role and with none."""

import re

import pytest

from dawnline.server.api.app import describe_api
from tests.e2e.harness import eventually
from tests.server.api.routes import ANYONE, OPEN, ROUTES, SERVER_ADMIN
from tests.server.api.team import Person

ROLES = ["viewer", "operator", "developer", "admin"]
LADDER = [OPEN, ANYONE, *ROLES, SERVER_ADMIN]
STOP = "POST /server/stop"


@pytest.fixture(scope="module")
def people(team):
    """By the most that each may call. An admin of another space is anyone to this one."""
    members = {role: team.person(default=role) for role in ROLES}
    return {OPEN: team.nobody, ANYONE: team.person(other="admin"), **members, SERVER_ADMIN: team.person(is_admin=True)}


@pytest.fixture(scope="module")
def machines(team):
    """By the routes that each may call."""
    purposes = {"/worker/": {"queues": ["q"]}, "/triggers/": {"trigger": "job"}, "/metrics": {"metrics": True}}
    tokens = {routes: team.api.post("/tokens", {"name": team.fresh(), **each}) for routes, each in purposes.items()}
    return {routes: Person(team.api, each["name"], each["token"]) for routes, each in tokens.items()}


def prepare(team, name):
    method, path = name.split()
    request = ROUTES[name].request
    fields = dict(request(team) if callable(request) else request)
    return method, re.sub(r"\{(\w+)\}", lambda match: str(fields.pop(match[1])), path), fields


def test_the_table_names_every_route():
    paths = describe_api().openapi()["paths"]
    served = {f"{method.upper()} {path.removeprefix('/api/v1')}" for path in paths for method in paths[path]}
    assert served == set(ROUTES)
    assert {name for name in ROUTES if ROUTES[name].needs == OPEN} == {"GET /healthz", "GET /readyz", "POST /sign-in"}


@pytest.mark.parametrize("name", sorted(ROUTES, key=STOP.__eq__))
def test_a_route_serves_only_its_roles_and_records_its_changes(team, people, machines, name):
    route, call = ROUTES[name], prepare(team, name)
    least = LADDER.index(route.needs)
    before = team.audit(limit=1)
    for level in LADDER[:least]:
        response = people[level].send(*call)
        is_unseen = level == ANYONE or name == "POST /tokens/revoke"
        expected = {401} if level == OPEN else {403, 404} if is_unseen else {403}
        assert response.status_code in expected, (level, response.text)
        assert not (route.lacks and route.lacks in response.text)
    for routes, machine in machines.items():
        if route.needs != OPEN and routes not in name:
            assert f'the token "{machine.name}" can ' in machine.refused(403, *call)
    assert team.audit(limit=1) == before

    for level in LADDER[least:]:
        call, since = call if level == route.needs else prepare(team, name), team.audit(limit=1)[0]["id"]
        response = people[level].send(*call)
        if route.lacks:
            assert route.lacks in response.json()["error"]
            continue
        assert response.status_code == 200, (level, response.text)
        if name == STOP:
            eventually(lambda: team.project.address is None)
            team.project.serve()
        if route.changes or (route.changes is None and call[0] != "GET"):
            author = team.extra if route.needs == OPEN else people[level].name
            assert [each for each in team.audit(user=author, limit=1) if each["id"] > since], level
        if level == ANYONE:
            assert not re.search(r'"(job|default)"', response.text)
