"""A server as an operator's tools see it: its log, its metrics, and how it stops."""

import json
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import select

from dawnline.server.process.settings import FILE_BYTES
from dawnline.store.schema import tables as t
from tests.e2e.harness import DAY, eventually, until
from tests.services import ON_BOTH_DATABASES

CHATTER = """
import logging, pathlib, sys
from dawnline.server.process.settings import keeping_log
from dawnline.server.process.settings import ServerSettings
with keeping_log(ServerSettings(), pathlib.Path(sys.argv[1])):
    for number in range(5000):
        logging.getLogger("dawnline").info("%d %s", number, "x" * 100)
"""


def metrics(project, token):
    response = project.api.bare("GET", "/metrics", headers={"Authorization": f"Bearer {token}"})
    assert (response.status_code, response.headers["content-type"][:10]) == (200, "text/plain")
    families = text_string_to_metric_families(response.text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


@ON_BOTH_DATABASES
def test_metrics_tell_of_failures_and_queues_to_a_token_that_can_do_nothing_else(project):
    project.env["DAWNLINE_WORKERS"] = "1"
    project.serve()
    project.workflow("broken", "tasks: {t: {shell: 'false'}}")
    project.workflow("busy", f"tasks: {{t: {{shell: &held '{until('go')}'}}, u: {{shell: *held}}}}")
    project.run("apply")
    token = project.run("token", "create", "prometheus", "--metrics").stdout.strip()
    failures = ("dawnline_instances_ended_total", "default", "failed")
    assert metrics(project, token)[failures] == 0
    project.api.finish(project.api.run("broken"))
    project.api.run("busy")
    eventually(lambda: project.api.instances("busy", state="running"))

    found = eventually(lambda: (found := metrics(project, token))[failures] == 1 and found)
    assert found["dawnline_instances", "default", "running"] == found["dawnline_instances_failed", "default"] == 1
    assert [found[f"dawnline_{name}", "(server)"] for name in ("queue_slots", "tasks_running", "tasks_waiting")] == [
        1
    ] * 3
    assert [found[f"dawnline_{name}",] for name in ("leader", "database_up", "disk_full")] == [1, 1, 0]
    assert not {"broken", "busy"} & {label for key in found for label in key}
    assert project.api.bare("GET", "/metrics").status_code == 401
    assert project.api.bare("GET", "/api/v1/server", headers={"Authorization": f"Bearer {token}"}).status_code == 403


@ON_BOTH_DATABASES
def test_sigterm_answers_what_is_under_way_and_lets_tasks_go_on(project, backend):
    project.env["DAWNLINE_LOG_FORMAT"] = "json"
    server = project.serve()
    project.workflow("quick", "params: {key: hush-hush}\ntasks: {t: {shell: echo $key}}")
    project.workflow("w", f"tasks: {{t: {{shell: 'echo >> begun; {until('go')}'}}}}")
    project.run("apply")
    project.api.finish(project.api.run("quick"))
    operation = project.api.run("w")
    project.wait_for("begun")
    subprocess.run(["mkfifo", project.root / "rows"], check=True)
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(
            project.api.rows, "SELECT * FROM read_csv('rows', columns = {n: 'int'}, auto_detect = false)"
        )
        with (project.root / "rows").open("w") as pipe:  # It opens once the query has.
            url = project.api.url
            server.send_signal(signal.SIGTERM)
            eventually(lambda: not listens(url))
            pipe.write("7\n")
        assert answer.result() == [[7]]
    assert server.wait(60) == 0

    text = server.stderr.read()
    lines = [line for line in map(json.loads, text.splitlines()) if line["level"] == "info"]
    changes = ["leader_changed"] * (backend == "postgresql")
    assert [line["event"] for line in lines] == [*changes, "started", "instance_ended", *changes, "stopped"]
    (ended,) = (line for line in lines if "workflow" in line)
    assert (ended["workflow"], ended["bizdate"], ended["state"]) == ("quick", DAY, "success")
    assert "hush" not in text
    assert project.api.token not in text
    with project.database() as connection:
        assert connection.scalar(select(t.lease.c.expires)) == 0
    project.write("go", "")
    project.run("follow", str(operation))
    assert len(project.lines("begun")) == 1


def listens(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(url.rpartition(":")[2]))) == 0


def test_the_engine_s_log_file_is_bounded(tmp_path):
    file = tmp_path / "engine.log"
    file.write_bytes(b"old\n" * (FILE_BYTES // 4 + 1))
    with file.open("ab") as stream:
        subprocess.run([sys.executable, "-c", CHATTER, file], stderr=stream, check=True)
    assert len(file.read_text().splitlines()) == 5000
    assert (tmp_path / "engine.log.1").read_bytes().startswith(b"old\n")


def test_a_log_that_nobody_reads_holds_nothing_up(tmp_path):
    with subprocess.Popen([sys.executable, "-c", CHATTER, tmp_path / "none"], stderr=subprocess.PIPE) as process:
        assert process.wait(60) == 0
