"""Every route, with who may call it and a request that succeeds. `test_rights.py` calls each with every role.

The server has the space `default` with the workflow `job`, whose one task `t` has succeeded for `DAY`.
"""

from collections.abc import Callable
from typing import NamedTuple

from tests.e2e.harness import DAY
from tests.server.api.team import PASSWORD

OPEN, ANYONE, SERVER_ADMIN = "open", "anyone", "server admin"


class Route(NamedTuple):
    needs: str
    """A role in the space, or one of the three above. A list that is filtered is for `ANYONE`."""
    request: dict | Callable = {}
    """The path's parameters with the query or body; or a function that prepares the `Team` and gives those."""
    changes: bool | None = None
    """Whether it must add to the audit log. By default, all but GET must."""
    lacks: str | None = None
    """If it cannot succeed on this server, words of the refusal that only those who may call it get."""


JOB = {"workflow": "job"}
FILE = {"path": "workflows/job.yaml"}
STREAM = {"stream": "job"}
JOBS = {"workflows": ["job"]}

ROUTES = {
    "GET /healthz": Route(OPEN),
    "GET /readyz": Route(OPEN),
    "POST /sign-in": Route(OPEN, lambda team: {"user": team.extra, "password": PASSWORD, "bearer": True}),
    "POST /sign-out": Route(ANYONE, lacks="not a session"),
    "GET /me": Route(ANYONE),
    "POST /me/password": Route(ANYONE, {"current": PASSWORD, "new": PASSWORD}),
    "POST /links": Route(SERVER_ADMIN),
    "GET /users": Route(SERVER_ADMIN),
    "POST /users": Route(SERVER_ADMIN, lambda team: {"name": team.fresh(), "password": PASSWORD}),
    "POST /users/password": Route(SERVER_ADMIN, lambda team: {"name": team.extra, "password": PASSWORD}),
    "POST /users/change": Route(SERVER_ADMIN, lambda team: {"name": team.extra, "disabled": False}),
    "POST /users/sign-out": Route(SERVER_ADMIN, lambda team: {"name": team.extra}),
    "POST /users/remove": Route(SERVER_ADMIN, lambda team: {"name": team.person().name}),
    "GET /audit": Route("admin", {"space": "default"}),
    "GET /spaces": Route(ANYONE),
    "POST /spaces": Route("admin", {"tasks": 50}),
    "GET /settings": Route("viewer"),
    "POST /settings/connection": Route("admin", lambda team: team.setting(connection={"url": "sqlite:///a.db"})),
    "POST /settings/parameter": Route("developer", lambda team: team.setting(parameter={"value": "1"})),
    "POST /settings/alert": Route("admin", lambda team: team.setting(named=False, rule={"to_env": team.fresh()})),
    "POST /settings/timezone": Route("admin", lambda team: team.rezoned()),
    "GET /datasets": Route("viewer"),
    "GET /transforms": Route("viewer"),
    "GET /members": Route("viewer"),
    "POST /members": Route("admin", lambda team: {"user": team.extra, "role": "viewer"}),
    "GET /grants": Route("viewer"),
    "POST /grants": Route(
        "admin", lambda team: {"user": team.extra, "kind": "workflow", "name": "job", "level": "user"}
    ),
    "GET /workflows": Route(ANYONE),
    "GET /inventory": Route("viewer", {"space": "default"}),
    "POST /publications": Route("developer", lambda team: team.publication()),
    "POST /workflows/online": Route("developer", lambda team: team.switched("offline")),
    "POST /workflows/offline": Route("developer", lambda team: team.switched("online")),
    "POST /workflows/freeze": Route("operator", lambda team: team.switched("unfreeze")),
    "POST /workflows/unfreeze": Route("operator", lambda team: team.switched("freeze")),
    "POST /workflows/timer": Route("operator", lambda team: team.timed() | {"on": False}),
    "GET /workflows/facets": Route(ANYONE),
    "GET /workflows/detail": Route("viewer", JOB),
    "GET /workflows/grid": Route("viewer", JOB),
    "GET /workflows/slots": Route("viewer", JOB | {"date": DAY}),
    "GET /workflows/code": Route("viewer", JOB),
    "GET /versions": Route("viewer", JOB),
    "GET /diff": Route("viewer", JOB | {"old": 1, "new": 1}),
    "GET /events": Route("viewer", JOB),
    "GET /schedule": Route("viewer", JOB),
    "GET /drafts": Route("viewer"),
    "GET /draft": Route("viewer", {"path": "workflows/job.yaml"}),
    "POST /drafts": Route("developer", lambda team: team.edit()),
    "POST /drafts/publish": Route("developer", lambda team: team.drafted()),
    "POST /drafts/pulled": Route("developer", lambda team: team.pulled()),
    "GET /forms": Route(ANYONE),
    "POST /spaces/create": Route(SERVER_ADMIN, lambda team: {"name": team.fresh()}),
    "GET /drafts/tree": Route("viewer"),
    "GET /draft/text": Route("viewer", FILE),
    "POST /draft/text": Route("developer", lambda team: {"path": team.fresh(), "text": "", "replaces": None}),
    "GET /draft/check": Route("viewer", FILE),
    "POST /draft/move": Route("developer", lambda team: {"path": team.committed()["path"], "to": team.fresh()}),
    "POST /draft/copy": Route("developer", lambda team: FILE | {"to": f"workflows/{team.fresh()}.yaml"}),
    "POST /draft/remove": Route("developer", lambda team: {"path": team.committed()["path"]}),
    "GET /draft/revisions": Route("viewer", FILE),
    "POST /draft/revisions": Route("developer", lambda team: team.committed()),
    "GET /draft/revisions/diff": Route("viewer", lambda team: {"path": team.committed()["path"], "old": 1}),
    "POST /draft/revert": Route("developer", lambda team: team.reversion()),
    "GET /draft/script": Route("viewer", FILE | {"task": "t"}),
    "GET /drafts/changes": Route("viewer"),
    "GET /drafts/diff": Route("viewer", JOB),
    "GET /drafts/upstreams": Route("viewer", JOB),
    "POST /drafts/test": Route("developer", JOB),
    "POST /previews/schedule": Route("viewer", {"values": {}}, changes=False),
    "POST /previews/dependency": Route("viewer", {"values": {}, "dependency": JOB}, changes=False),
    "POST /previews/columns": Route("developer", {"query": "select 1 as a"}),
    "GET /workflows/schedule": Route("viewer", JOB),
    "POST /workflows/schedule": Route(
        "operator", lambda team: {"workflow": team.timed()["workflows"][0], "version": 1, "values": {"lag": "2"}}
    ),
    "GET /workbook": Route("viewer", JOB),
    "GET /workbook/template": Route(ANYONE),
    "POST /workbook": Route("developer", lambda team: team.workbook()),
    "GET /streams": Route(ANYONE),
    "GET /stream": Route("viewer", STREAM),
    "GET /stream/instances": Route("viewer", STREAM),
    "GET /stream/events": Route("viewer", STREAM),
    "GET /stream/versions": Route("viewer", STREAM),
    "GET /stream/versions/diff": Route("viewer", STREAM | {"old": 1, "new": 1}),
    "GET /stream/code": Route("viewer", STREAM),
    "GET /stream/draft": Route("viewer", {"path": "streams/job.yaml"}),
    "POST /stream/publish": Route("developer", lambda team: team.drafted_stream()),
    "POST /stream/start": Route("operator", STREAM, lacks="NO_SUCH_SECRET has no value"),
    "POST /stream/restart": Route("operator", STREAM, lacks="NO_SUCH_SECRET has no value"),
    "POST /stream/upgrade": Route("operator", STREAM, lacks="NO_SUCH_SECRET has no value"),
    "POST /stream/stop": Route("operator", STREAM, lacks="is not running"),
    "POST /stream/online": Route("developer", STREAM),
    "POST /stream/offline": Route("developer", {"stream": "spare"}),
    "GET /alerts": Route("viewer", {"space": "default"}),
    "POST /alerts/test": Route("operator", {"space": "default"}),
    "GET /instances": Route(ANYONE),
    "GET /instance": Route("viewer", JOB | {"date": DAY}),
    "POST /instances/kill": Route("operator", lambda team: team.held()),
    "POST /instances/release": Route("operator", lambda team: team.held()),
    "POST /instances/delete": Route("developer", lambda team: team.ran()),
    "GET /why": Route("viewer", JOB),
    "GET /attempts/{attempt}/log": Route("viewer", lambda team: {"attempt": team.attempt}),
    "GET /instance/overview": Route("viewer", JOB | {"date": DAY}),
    "GET /instance/why": Route("viewer", JOB | {"date": DAY}),
    "GET /instance/reads": Route("viewer", JOB | {"date": DAY}),
    "GET /attempts/{attempt}/text": Route("viewer", lambda team: {"attempt": team.attempt}),
    "GET /attempts/{attempt}/log/lines": Route("viewer", lambda team: {"attempt": team.attempt}),
    "GET /attempts/{attempt}/log/search": Route("viewer", lambda team: {"attempt": team.attempt, "text": "a"}),
    "GET /attempts/{attempt}/log/download": Route("viewer", lambda team: {"attempt": team.attempt}),
    "GET /runs": Route(ANYONE),
    "GET /attempts": Route(ANYONE),
    "GET /me/columns": Route(ANYONE, {"of": "runs"}),
    "POST /me/columns": Route(ANYONE, {"of": "runs", "columns": ["state"]}, changes=False),
    "POST /runs": Route("operator", JOB | {"date": "2026-03-01"}),
    "POST /backfills": Route("operator", JOBS | {"from": "2026-03-02", "to": "2026-03-02"}),
    "POST /repairs": Route("operator", lambda team: team.failed() and {"workflows": ["broken"]}),
    "POST /reruns": Route("operator", lambda team: team.ran() | {"latest": True}),
    "POST /resumptions": Route("operator", lambda team: team.failed()),
    "POST /marks": Route("operator", lambda team: team.failed()),
    "GET /operations": Route(ANYONE),
    "GET /operations/{operation}": Route("viewer", lambda team: {"operation": team.operation}),
    "GET /operations/{operation}/items": Route("viewer", lambda team: {"operation": team.operation}),
    "POST /operations/{operation}/kill": Route("operator", lambda team: team.postponed()),
    "POST /operations/{operation}/pause": Route("operator", lambda team: team.postponed()),
    "POST /operations/{operation}/resume": Route("operator", lambda team: team.postponed("pause")),
    "GET /attention": Route(ANYONE),
    "GET /forecast": Route("viewer", JOB),
    "GET /graph": Route("viewer", JOB),
    "GET /graph/tasks": Route("viewer", JOB),
    "GET /lineage": Route(ANYONE),
    "GET /lineage/tables": Route(ANYONE),
    "GET /reports/totals": Route(ANYONE),
    "GET /reports/results": Route("viewer", JOB),
    "GET /reports/tasks": Route("viewer", JOB),
    "GET /reports/calendar": Route(ANYONE),
    "GET /reports/slots": Route(ANYONE, {"day": DAY}),
    "POST /queries": Route("developer", {"space": "default", "sql": "select 1"}),
    "POST /connections/list": Route("developer", {"space": "default"}, changes=False),
    "POST /connections/test": Route("developer", {"space": "default"}),
    "GET /secrets": Route("developer"),
    "POST /secrets": Route("admin", {"name": "KEY", "value": "hush-hush"}),
    "POST /secrets/remove": Route("admin", lambda team: team.secret()),
    "GET /workers": Route(ANYONE),
    "POST /worker/reports": Route(SERVER_ADMIN, lambda team: team.report(), lacks="no broker"),
    "GET /worker/attempts/{attempt}/files/{digest}": Route(
        SERVER_ADMIN, {"attempt": 1, "digest": "0"}, lacks="no attempt"
    ),
    "GET /tokens": Route(ANYONE),
    "POST /tokens": Route(SERVER_ADMIN, lambda team: {"name": team.fresh(), "queues": ["q"]}),
    "POST /tokens/revoke": Route(SERVER_ADMIN, lambda team: team.worker_token()),
    "POST /triggers/{space}/{workflow}": Route("operator", JOB | {"space": "default"}),
    "GET /triggers/{space}/{workflow}/{operation}": Route("viewer", lambda team: team.triggered()),
    "POST /purges": Route(SERVER_ADMIN),
    "GET /metrics": Route(SERVER_ADMIN),
    "GET /server": Route(ANYONE),
    "GET /pulse": Route(ANYONE),
    "GET /servers": Route(SERVER_ADMIN),
    "POST /workers/forget": Route(SERVER_ADMIN, {"name": "gone"}, lacks="no worker"),
    "POST /servers/forget": Route(SERVER_ADMIN, {"id": "gone"}, lacks="no server"),
    "POST /server/stop": Route(SERVER_ADMIN),
}
