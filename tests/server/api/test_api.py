import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from dawnline.server.api.app import describe_api
from tests.e2e.harness import DAY
from tests.project.loading import load_project
from tests.services import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES

ROUTES = [
    (method.upper(), re.sub(r"\{\w+\}", "1", path))
    for path, methods in describe_api().openapi()["paths"].items()
    for method in methods
    if path not in ("/healthz", "/readyz", "/api/v1/sign-in")
]


@pytest.fixture(scope="module")
def api(shared):
    for name in ("idle", "paged_a", "paged_b", "listed"):
        shared.workflow(name, "tasks: {t: {noop: true}}")
    shared.workflow("counted", "tasks: {t: {shell: echo $bizdate >> counted}}")
    shared.workflow("talker", "tasks: {t: {shell: printf a中文b中文}}")
    shared.run("apply")
    return shared.api


def pages(api, path, **query):
    found = [api.get(path, **query)]
    while found[-1]["next"] is not None:
        found.append(api.get(path, **query, after=found[-1]["next"]))
    return [page["items"] for page in found]


@pytest.mark.parametrize(("method", "path"), [*ROUTES, ("GET", "/api/v1/openapi.json"), ("GET", "/api/v1/none")])
def test_every_route_refuses_a_missing_or_wrong_token(api, method, path):
    wrong = ["Bearer", "Bearer wrong", f"Bearer {api.token[:-1]}", f"Basic {api.token}", api.token, b"Bearer \xff"]
    for headers in [{}, *({"Authorization": each} for each in wrong)]:
        response = api.bare(method, path, headers=headers)
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert "token" in response.json()["error"]


def test_only_the_probes_are_open(api):
    assert [api.bare("GET", path).json() for path in ("/healthz", "/readyz")] == ["ok", "ok"]


def test_the_command_and_the_server_give_one_description(api, shared):
    assert api.get("/openapi.json") == shared.json("openapi")


def test_a_request_that_is_sent_again_starts_nothing_new(api, shared):
    request = {"workflows": ["counted"], "from": "2026-03-01", "to": "2026-03-02", "request_id": "the same"}
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: api.post("/backfills", request), range(6)))
    api.finish(answers[0]["operation"])
    shared.crash()
    shared.serve()
    answers.append(api.post("/backfills", request))
    assert answers == [answers[0]] * 7
    assert shared.lines("counted") == ["20260301", "20260302"]


@pytest.mark.parametrize("newest_first", [False, True])
def test_pages_of_instances_hold_each_once_though_slots_tie(api, newest_first):
    for name in ("paged_a", "paged_b"):
        api.finish(api.backfill(name, "2020-01-01", "2020-01-07"))
    dates = [f"2020-01-0{day}" for day in range(1, 8)][:: -1 if newest_first else 1]

    found = pages(api, "/instances", to="2020-12-31", limit=3, newest_first=newest_first)
    items = [item for page in found for item in page]
    assert [len(page) for page in found] == [3, 3, 3, 3, 2]
    assert [item["bizdate"] for item in items] == [date for date in dates for _ in "ab"]
    assert len({item["id"] for item in items}) == 14

    found = pages(api, "/instances", workflow="paged_a", limit=4, newest_first=newest_first)
    assert [[item["bizdate"] for item in page] for page in found] == [dates[:4], dates[4:]]


def test_pages_of_operations_and_of_their_items(api):
    ids = [api.backfill("listed", "2026-03-01", "2026-03-05") for _ in range(3)]
    assert [api.finish(each) for each in ids] == ["success"] * 3
    listed = [each["id"] for page in pages(api, "/operations", limit=2) for each in page]
    assert listed == list(range(ids[-1], 0, -1))
    found = pages(api, "/operations", workflow="listed", kind="backfill", limit=2)
    assert [[each["id"] for each in page] for page in found] == [[ids[2], ids[1]], [ids[0]]]
    assert api.get("/operations", workflow="listed", kind="run")["items"] == []
    found = pages(api, f"/operations/{ids[0]}/items", limit=2)
    assert [[item["bizdate"][-1] for item in page] for page in found] == [["1", "2"], ["3", "4"], ["5"]]
    assert api.get(f"/operations/{ids[0]}/items", state="failed")["items"] == []


def test_pages_of_a_log_end_between_characters(api):
    api.finish(api.run("talker"))
    path = f"/attempts/{api.task('talker')['history'][0]['id']}/log"
    texts, offset = [], 0
    while offset < 14:
        response = api.send("GET", path, params={"offset": offset, "limit": 5})
        assert (response.headers["Log-Size"], response.headers["Log-Ended"]) == ("14", "true")
        texts.append(response.content.decode())
        offset = int(response.headers["Log-Next-Offset"])
    assert texts == ["a中", "文b", "中", "文"]
    assert api.send("GET", path, params={"offset": -4}).content.decode() == "文"
    assert api.send("GET", path, params={"offset": 10**30}).content == b""


RANGE = {"workflows": ["idle"], "from": DAY, "to": DAY}


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/runs", b"", 400, "must be a JSON object"),
        ("/runs", b"[]", 400, "must be a JSON object"),
        ("/runs", b'{"workflow"', 400, "the body is not JSON"),
        ("/runs", b"\xff", 400, "not JSON in UTF-8"),
        pytest.param("/runs", b"[" * 100_000, 400, "nests too deeply", id="deep"),
        ("/runs", {}, 400, "workflow is missing"),
        ("/runs", {"workflow": "idel"}, 404, 'did you mean "idle"'),
        ("/runs", {"workflow": "idle", "space": "other"}, 404, 'did you mean "default/idle"'),
        ("/runs", {"workflow": "idle", "dryrun": True}, 400, "dryrun is not a field"),
        ("/runs", {"workflow": "idle", "date": "2026-02-30"}, 400, '"2026-02-30" is not a date'),
        ("/runs", {"workflow": "idle", "date": "\udcff"}, 400, "\\udcff"),
        ("/runs", {"workflow": "idle", "date": DAY, "slot": DAY}, 400, "not two"),
        ("/runs", {"workflow": "idle", "params": {"x": "1"}}, 400, 'no parameter "x"'),
        ("/runs", {"workflow": "idle", "params": {"x": 1}}, 400, 'params.x is "1"'),
        ("/runs", {"workflow": "idle", "request_id": "x" * 201}, 400, "request_id"),
        ("/backfills", RANGE | {"workflows": []}, 400, "workflows"),
        ("/backfills", RANGE | {"to": "2026-03-04"}, 400, "swap them"),
        ("/backfills", RANGE | {"to": "9999-12-31"}, 400, "out of range"),
        ("/backfills", RANGE | {"parallel": 10**30}, 400, "parallel"),
        ("/backfills", RANGE | {"name": "a\0"}, 400, "NUL"),
        ("/backfills", RANGE | {"between": "night"}, 400, '"night" is not a range of times'),
        ("/backfills", RANGE | {"start_at": "2020-01-01 00:00"}, 400, "has passed"),
        ("/reruns", {"workflows": ["idle"]}, 400, "say which instances"),
        ("/resumptions", RANGE, 400, "has never run"),
        ("/marks", RANGE | {"outputs": {"n": "1"}}, 400, 'has the output "n"'),
        ("/repairs", {"workflows": ["idel"]}, 404, 'did you mean "idle"'),
        ("/instances/kill", {"workflows": ["idle"], "date": DAY}, 400, "nothing to kill"),
        ("/instances/delete", {"id": 999}, 404, "no instance with id 999"),
        ("/operations/999/pause", {}, 404, "no operation 999"),
        ("/operations/999/kill", {}, 404, "no operation 999"),
        ("/queries", {"sql": "selec 1"}, 400, "syntax error"),
        ("/queries", {"sql": "select 1", "max_rows": 0}, 400, "max_rows"),
        ("/instances", {}, 405, "POST /api/v1/instances: method not allowed"),
    ],
)
def test_a_bad_body_is_refused_by_its_cause(api, path, body, status, cause):
    before = api.get("/operations")
    response = api.send("POST", path, content=body if isinstance(body, bytes) else json.dumps(body))
    assert response.status_code == status
    assert cause in response.json()["error"]
    assert api.get("/operations") == before


@pytest.mark.parametrize(
    ("target", "status", "cause"),
    [
        ("/nothing", 404, "GET /api/v1/nothing: not found"),
        ("/instances?limit=1001", 400, 'limit is "1001"'),
        ("/instances?state=done", 400, 'state is "done"'),
        ("/instances?status=failed", 400, "status is not a field"),
        (f"/instances?after={2**63}", 400, "after"),
        ("/instance?workflow=idle", 400, "say which instance"),
        (f"/instance?workflow=idle&date={DAY}", 404, "has not run"),
        (f"/operations/{2**63}", 400, "operation"),
        ("/operations/1?wait=nan", 400, "wait"),
        ("/attempts/999/log", 404, "no attempt 999"),
    ],
)
def test_a_bad_query_is_refused_by_its_cause(api, target, status, cause):
    response = api.send("GET", target)
    assert response.status_code == status
    assert cause in response.json()["error"]


@pytest.mark.parametrize(("header", "status"), [(f"Content-Length: {2**40}", 413), ("Transfer-Encoding: chunked", 411)])
def test_a_body_of_too_great_or_unknown_length_is_refused_unread(api, header, status):
    url = urlsplit(api.url)
    head = f"POST /api/v1/runs HTTP/1.1\r\nHost: {url.netloc}\r\nAuthorization: Bearer {api.token}\r\n{header}\r\n\r\n"
    with socket.create_connection((url.hostname, url.port)) as connection:
        connection.sendall(head.encode())
        assert connection.recv(100).startswith(f"HTTP/1.1 {status}".encode())


@pytest.mark.parametrize(
    ("workflow", "files", "cause"),
    [
        ({"depends_on": ["nowhere"]}, {}, "nowhere"),
        ({"depends_on": ["sound", "bad"]}, {}, "bad"),
        ({"schedule": "daily 25:00"}, {}, "25"),
        ({"tasks": {"t": {"type": "nothing", "settings": {}}}}, {}, "nothing"),
        ({}, {"job.sh": "0" * 64}, '"job.sh" was not sent'),
    ],
)
def test_the_server_checks_a_publication_itself_and_takes_all_or_none(api, shared, workflow, files, cause):
    project = load_project(shared.root)
    sound = project.workflows["idle"].definition.model_dump(mode="json", by_alias=True)
    bad = {"workflow": sound["workflow"] | workflow, "files": files}
    publication = {
        "space": project.space.model_dump(mode="json") | {"priority": 5},
        "workflows": {"sound": {"path": "a.yaml", "definition": sound}, "bad": {"path": "b.yaml", "definition": bad}},
    }
    before = api.every("/workflows"), api.get("/spaces")
    response = api.send("POST", "/publications", json=publication)
    assert response.status_code == 400
    assert cause in response.json()["error"]
    assert (api.every("/workflows"), api.get("/spaces")) == before


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ([], "must be a JSON object"),
        ({"workflows": 1}, "space is missing"),
        ({"space": {"workdir": "/"}, "workflows": {"w": {"path": "w.yaml"}}}, "workflows.w.definition is missing"),
    ],
)
def test_a_malformed_publication_is_refused_like_any_other_body(api, body, cause):
    response = api.send("POST", "/publications", json=body)
    assert response.status_code == 400
    assert cause in response.json()["error"]
