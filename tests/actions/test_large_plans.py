"""A large backfill is planned once for each request."""

import json

import pytest

from dawnline.actions.runs import submit
from dawnline.actions.runs.requests import BackfillRequest
from dawnline.core.planning.selection import PlanLimits
from tests.actions.access.test_trust import NOOP, server

__all__ = ["server"]


@pytest.mark.parametrize(("last", "tries_in_server"), [("2026-01-10", 1), ("2026-01-31", 0)])
def test_the_server_tries_only_a_plan_that_is_not_known_to_be_large(server, monkeypatch, last, tries_in_server):
    server.apply(server.admin, w=NOOP)
    tries, propose = [], submit.propose
    monkeypatch.setattr(submit, "SMALL_PLAN", PlanLimits(instances=5))
    monkeypatch.setattr(submit, "propose", lambda *arguments: tries.append(1) or propose(*arguments))
    fields = {"workflows": ["w"], "from": "2026-01-01", "to": last}
    shown = json.loads(submit.launch_as_json(server.admin, BackfillRequest(**fields, dry_run=True)))
    started = submit.launch(server.admin, BackfillRequest(**fields, confirmed=shown["digest"]))
    assert (shown["operation"], started.operation) == (None, 1)
    assert len(shown["instances"]) == len(started.instances) == int(last[-2:])
    assert len(tries) == tries_in_server
