"""Schemathesis against a real server: no request gives a 500. TEST_FUZZ_EXAMPLES and TEST_FUZZ_SEED extend the search.

Nothing that is generated may run or be connected to. The server has no connections, no alerts and no scripts to fill
in; publications are dry runs; and queries lose their SQL and their settings.
"""

import os
import random
from contextlib import closing

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode

from dawnline.server.api.app import describe_api
from tests.e2e.harness import DAY, Project
from tests.server.api.routes import ROUTES
from tests.server.api.team import NOOP, PASSWORD
from tests.services import database_of_kind

EXAMPLES = int(os.environ.get("TEST_FUZZ_EXAMPLES", "3"))
SEED = int(os.environ.get("TEST_FUZZ_SEED", "1"))
BACKEND = os.environ.get("TEST_FUZZ_BACKEND", "sqlite")

LEFT_OUT = {"POST /server/stop"}
FORCED = {
    "POST /publications": {"dry_run": True},
    "POST /drafts/publish": {"dry_run": True},
    "POST /previews/columns": {"query": "select 1", "table": None, "inputs": {}},
    "POST /stream/publish": {"digest": ""},
    "POST /queries": {"sql": "select 1", "settings": None},
    "POST /connections/test": {"settings": None},
}
# Random names and dates would all be refused at the door.
REAL = {"space": "default", "workflow": "job", "workflows": ["job"], "user": "ann", "name": "ann", "operation": 1}
REAL |= dict.fromkeys(("date", "from", "to", "day"), DAY) | {"path": "workflows/job.yaml"}
SCHEMA = schemathesis.openapi.from_dict(describe_api().openapi())


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with database_of_kind(BACKEND) as url, closing(Project(tmp_path_factory.mktemp("fuzzed"), url)) as project:
        project.serve()
        project.publish("job", NOOP)
        project.api.finish(project.api.run("job"))
        project.api.post("/users", {"name": "ann", "password": PASSWORD})
        yield project.api


@pytest.mark.parametrize("name", sorted(ROUTES.keys() - LEFT_OUT))
def test_no_request_is_a_fault_of_the_server(api, name):
    method, path = name.split()
    operation = SCHEMA[path if path in ("/healthz", "/readyz", "/metrics") else f"/api/v1{path}"][method]
    cases = operation.as_strategy()
    if operation.body or operation.query:
        cases |= operation.as_strategy(generation_mode=GenerationMode.NEGATIVE)
    chance = random.Random(SEED)

    @seed(SEED)
    @settings(
        max_examples=EXAMPLES,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    @given(cases)
    def send(case):
        for fields in (case.path_parameters, case.query, case.body):
            if isinstance(fields, dict):
                fields.update({key: REAL[key] for key in sorted(REAL.keys() & fields.keys()) if chance.random() < 0.75})
        if isinstance(case.body, dict):
            case.body.update(FORCED.get(name, {}))
        elif name in FORCED:
            return
        response = case.call(base_url=api.url, headers={"Authorization": f"Bearer {api.token}"}, proxies={"http": ""})
        assert response.status_code < 500, (response.text, case.query, case.body)
        assert response.status_code != 401 or name == "POST /sign-in"  # Or it would only be trying the guard.

    send()
