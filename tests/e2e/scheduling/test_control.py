"""Sub-workflows, waits, checks, calls and triggers, through the real command."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

from tests.e2e.harness import DAY, eventually
from tests.server.api.test_api import ROUTES

AWKWARD = "a=b&c \"$[yyyy]\" '中文' ../x"


class Service(ThreadingHTTPServer):
    """Gives each path's answers in turn, and the last one from then on. None never comes."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers, self.requests, self.closing = {}, [], threading.Event()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.requests.append((self.command, self.path, self.headers, body))
        answers = self.server.answers[self.path.partition("?")[0]]
        if (answer := answers.pop(0) if answers[1:] else answers[0]) is None:
            self.server.closing.wait()
            return
        self.send_response(answer[0])
        self.end_headers()
        self.wfile.write(answer[1].encode())

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def service():
    with Service() as service:
        threading.Thread(target=service.serve_forever, args=(0.01,)).start()
        yield service
        service.closing.set()
        service.shutdown()


def outcome(shared, workflow, task="t", **options):
    """Its state, and its last attempt's message."""
    shared.api.finish(shared.api.run(workflow, **options))
    found = shared.api.task(workflow, task)
    return found["state"], found["history"][-1]["message"]


def waiting_for(shared, workflow, words):
    eventually(lambda: shared.api.instances(workflow) and words in (shared.api.task(workflow)["waiting_for"] or ""))


def test_a_sub_workflow_gets_values_gives_outputs_and_is_resumed(shared):
    shared.workflow(
        "child",
        """
        params: {text: none}
        tasks:
          a: {shell: 'echo "$text $bizdate" >> child'}
          b: {after: a, shell: 'echo no luck; test -e mended; export n=7', outputs: [n]}
        """,
    )
    shared.workflow(
        "parent",
        """
        tasks:
          first: {shell: 'export text=$(cat awkward)', outputs: [text]}
          call: {after: first, workflow: child, outputs: [n]}
          last: {after: call, shell: echo $n > parent, precondition: {outputs: {n: "> 5"}}}
          never: {after: call, shell: exit 1, precondition: {weekday: sun}}
        """,
    )
    shared.write("awkward", AWKWARD)
    assert "| no luck" in shared.run("run", "parent", "--date", DAY, "--apply", status=1).stdout
    shared.write("mended", "")
    shared.run("resume", "parent", "--date", DAY)
    assert (shared.lines("child"), shared.lines("parent")) == ([f"{AWKWARD} 20260305"], ["7"])
    shown, called = shared.run("show", "parent", "--date", DAY).stdout, shared.api.task("parent", "call")["called"]
    assert (f"default/child --id {called['id']}" in shown, "its precondition is unmet" in shown) == (True, True)
    assert "opened by its caller" in shared.run("show", "child", "--id", str(called["id"])).stdout
    assert "child is needed by default/parent" in shared.refused("offline", "child")


def test_a_wait_for_a_file_goes_on_while_it_grows(shared):
    shared.publish("arrival", "tasks: {t: {wait: {file: 'in [1]/${bizdate}_*.csv', every: 0.1s, stable: 3s}}}")
    operation = shared.api.run("arrival")
    waiting_for(shared, "arrival", "20260305_*.csv does not exist")
    follower = shared.start("logs", "arrival", "t", "--date", DAY, "-f")
    assert "Not yet" in follower.stdout.readline()
    for size in (1, 2):
        shared.write("in [1]/20260305_a.csv", "x" * size)
        waiting_for(shared, "arrival", f"has {size} bytes, and may still be growing")
    assert shared.api.finish(operation) == "success"
    assert len(shared.api.task("arrival")["history"]) == 2
    assert follower.communicate()[0].endswith("is there, with 2 bytes.\n")


def test_a_wait_for_a_query_or_a_command(shared):
    shared.workflow("by_query", "tasks: {t: {wait: {query: SELECT count(*) FROM marks, every: 0.1s}}}")
    shared.workflow("by_command", "tasks: {t: {wait: {command: test -e flag, every: 0.1s}}}")
    shared.workflow("mistyped", "tasks: {t: {wait: {command: no-such-program}}}")
    shared.workflow("in_vain", "tasks: {t: {wait: {query: SELECT false, every: 0.1s}, timeout: 3s}}")
    shared.run("apply")
    operations = [shared.api.run(name) for name in ("by_query", "by_command")]
    waiting_for(shared, "by_query", "marks")
    shared.api.rows("CREATE TABLE marks (n int)")
    waiting_for(shared, "by_query", "the query gave 0")
    waiting_for(shared, "by_command", "exit status 1")
    shared.api.rows("INSERT INTO marks VALUES (1)")
    shared.write("flag", "")
    assert [shared.api.finish(each) for each in operations] == ["success"] * 2
    assert outcome(shared, "mistyped") == ("failed", "exit status 127")
    assert outcome(shared, "in_vain") == ("failed", "ran past its timeout of 3s: the query gave False")


def test_a_check_names_every_assertion_that_fails_and_stops_what_follows(shared):
    shared.api.rows(
        "CREATE TABLE 订单 AS "
        "FROM (VALUES ('20260305', 1, 5), ('20260305', 1, NULL), ('20260306', 1, 5)) t(ds, id, 金额)"
    )
    shared.publish(
        "checked",
        """
        params: {most: 1}
        tasks:
          t:
            check:
              table: 订单
              where: ds = '${bizdate}' OR false -- this date
              rows: ["> 0", "<= ${most}"]
              not_null: [id, 金额]
              unique: id
              query: SELECT count(金额) = count(*) FROM 订单 WHERE ds = '${bizdate}'
              expect: true
          last: {after: t, noop: true}
        """,
    )
    assert outcome(shared, "checked")[1].split("; ") == [
        "the number of rows in 订单 is 2, not <= 1",
        "the number of NULLs in 金额 of 订单 is 1, not 0",
        "the search for repeats of id in 订单 gave rows, and should give none",
        "the query's first cell is false, not true",
    ]
    assert '{"id": 1, "times": 2}' in shared.api.log("checked")
    assert shared.api.task("checked", "last")["state"] == "blocked"
    assert shared.api.finish(shared.api.run("checked", "2026-03-06")) == "success"


def test_an_http_job_is_submitted_once_and_polled_through_a_restart(shared, service):
    service.answers["/jobs"] = [(200, '{"code": 0, "data": {"id": 12345678901234567890}}')]
    polls = service.answers["/jobs/12345678901234567890"] = [
        (503, "later"),
        (200, '{"state": null}'),
        (200, '{"state": "RUNNING"}'),
    ]
    shared.write("awkward", AWKWARD)
    shared.publish(
        "train",
        f"""
        params: {{n: 3, base: "{service.url}"}}
        tasks:
          first: {{shell: 'export text=$(cat awkward)', outputs: [text]}}
          t:
            after: first
            outputs: [score]
            http:
              url: ${{base}}/jobs?q=${{text}}
              headers: {{X-Date: $bizdate}}
              json: '{{"text": "${{text}}", "n": ${{n}}}}'
              expect: {{code: 0}}
              take: {{job: data.id}}
              poll:
                {{url: "${{base}}/jobs/${{job}}", field: state, success: done, every: 0.1s, take: {{score: scores.0}}}}
        """,
    )
    operation = shared.api.run("train")
    waiting_for(shared, "train", 'the job is "RUNNING"')
    shared.crash()
    shared.serve()
    polls[:] = [(200, '{"state": "Done", "scores": [0.10]}')]
    assert (shared.api.finish(operation), shared.api.task("train")["outputs"]) == ("success", {"score": "0.10"})
    ((path, headers, body),) = (rest for method, *rest in service.requests if method == "POST")
    assert (path.replace("%2E", "."), headers["X-Date"]) == (f"/jobs?q={quote(AWKWARD, safe='')}", "20260305")
    assert json.loads(body) == {"text": AWKWARD, "n": 3}
    assert "is no number of JSON's" in outcome(shared, "train", params={"n": '1, "admin": true'})[1]


def test_a_secret_header_is_sent_and_is_in_no_log(project, service):
    service.answers["/v1/me"] = [(401, "Bearer hunter2 has expired")]
    project.env |= {"ML_TOKEN": "Bearer hunter2", "ML_URL": f"{service.url}/v1/"}
    project.publish("w", "tasks: {t: {http: {url: /me, base_env: ML_URL, headers_env: {Authorization: ML_TOKEN}}}}")
    shown = project.run("run", "w", "--date", DAY, status=1).stdout + project.api.log("w")
    assert (service.requests[0][2]["Authorization"], "has expired" in shown) == ("Bearer hunter2", True)
    assert "hunter2" not in shown


@pytest.mark.parametrize(
    ("keys", "answer", "words"),
    [
        ("", (500, "坏了"), 'status 500: "坏了"'),
        ("", (302, ""), "status 302"),
        (", expect: {code: 0}", (200, '{"code": 310000}'), '"code" in the answer is "310000", not 0'),
        (", take: {id: a.b}", (200, '{"a": {"b": null}}'), 'has no "a.b"'),
        (", take: {id: a}", (200, "<html>"), "not JSON"),
        (", poll: {url: 'URL', field: s, success: a, failure: b, every: 0.1s}", (200, '{"s": "b"}'), 'ended as "b"'),
        (", poll: {url: 'http://127.0.0.1:1/', field: s, success: a, every: 0.1s}", (200, ""), "not on http://127"),
        (', headers: {X: "a\\nB: c"}', (200, ""), "line break"),
        ("", None, "ran past its timeout"),
    ],
)
def test_an_http_task_fails_with_the_cause(shared, service, keys, answer, words):
    service.answers["/"] = [answer]
    task = f"http: {{url: 'URL'{keys}}}, timeout: {60 if answer else 2}s".replace("URL", f"{service.url}/")
    shared.publish("called", f"tasks: {{t: {{{task}}}}}")
    state, message = outcome(shared, "called")
    assert (state, words in message) == ("failed", True), message


def test_a_trigger_starts_its_own_workflow_once_for_each_key(shared):
    shared.workflow(
        "每日", "params: {n: 0, code: {type: sql, value: a}}\ntasks: {t: {shell: echo $n $bizdate >> triggered}}"
    )
    shared.workflow("reader", "depends_on: 每日\ntasks: {t: {noop: true}}")
    shared.run("apply")
    token = {"Authorization": f"Bearer {shared.run('token', 'create', 'erp', '--trigger', '每日').stdout.strip()}"}
    url, future = f"/api/v1/triggers/default/{quote('每日')}", "2099-03-05"

    def post(body, **headers):
        return shared.api.bare("POST", url, headers=token | headers, json=body)

    answers = [post({"date": future, "params": {"n": 7}}, **{"Idempotency-Key": "k"}).json() for _ in range(2)]
    answers.append(post({"date": future, "idempotency_key": "k"}).json())
    (operation,) = {each["operation"] for each in answers}
    eventually(lambda: shared.api.bare("GET", f"{url}/{operation}", headers=token).json()["state"] == "success")
    assert (shared.lines("triggered"), shared.api.get(f"/operations/{operation}")["user"]) == (
        ["7 20990305"],
        "token erp",
    )
    other = shared.api.run("reader", future)  # The date is ready, though its slot is not due.
    assert shared.api.finish(other) == "success"
    assert shared.api.finish(post(None).json()["operation"]) == "success"
    assert (len(shared.api.instances("每日", adhoc=True)), len(shared.api.instances("每日"))) == (1, 1)

    assert [post({"params": {name: "x"}}).status_code for name in ("t:code", "unknown")] == [403, 400]
    assert "send it as text" in post({"params": {"n": 1.10}}).text
    assert shared.api.bare("GET", f"{url}/{other}", headers=token).status_code == 404
    for method, path in [*ROUTES, ("POST", "/api/v1/triggers/default/reader")]:
        assert shared.api.bare(method, path, headers=token).status_code == 403, path


@pytest.mark.parametrize(
    ("task", "words"),
    [
        ("wait: {every: 1s}", "waits for one thing"),
        ("wait: {file: '${nope}'}", '"nope" is not a parameter'),
        ("check: {table: t}", "asserts nothing"),
        ("check: {rows: 1}", '"table" and "where" go with'),
        ("check: {table: t, rows: '> many'}", "needs a number or a date"),
        ("check: {query: 'SELECT ${nope}'}", '"nope" is not a parameter'),
        ("http: example.com", "begins with http://"),
        ("http: {url: 'http://h', json: '{a: 1}'}", "not JSON"),
        ("http: {url: 'http://h${bizdate}/', headers_env: {A: B}}", "to another host"),
        ("http: 'http://h', outputs: [id]", 'say where the output "id" is'),
    ],
)
def test_a_mistake_is_found_by_check(project, task, words):
    project.workflow("w", f"tasks:\n  t: {{{task}}}")
    (problem,) = project.json("check", status=2)["problems"]
    assert (problem["line"], words in problem["message"]) == (2, True), problem
