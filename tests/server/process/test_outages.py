"""A disk that is really full, and a database that is really down."""

import errno
import json
import subprocess
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path

import pytest

from tests.cluster.machines import Cluster, OwnPostgresql
from tests.e2e import harness
from tests.e2e.harness import DAY, Project, eventually, until
from tests.services import setting

HELD = f"echo t >> events; {until('go')}; echo t ends >> events"
CHAIN = "tasks: {t: {shell: {file: held.sh}}, u: {after: t, shell: echo u >> events}}"
TICK = 'schedule: {interval: 1s, from: "2026-01-01 00:00"}\ntasks: {t: {shell: "true"}}'


@contextmanager
def small_disk(point, workdir, monkeypatch):
    """A file system at `point` that only the commands from now on can see. Yields the way to it from here."""
    point.mkdir(parents=True)
    script = 'mount -t tmpfs -o size=48m tmpfs "$0" && echo && read -r _'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", script, point], **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("only root can mount a file system")
        enter = ["nsenter", f"--mount=/proc/{holder.pid}/ns/mnt", f"--wdns={workdir}"]
        monkeypatch.setattr(Project, "command", [*enter, *harness.COMMAND])
        yield Path(f"/proc/{holder.pid}/root{point}")


@pytest.fixture
def disk(tmp_path, monkeypatch, project):
    """That of the project's home."""
    with small_disk(tmp_path / "disk", project.root, monkeypatch) as seen:
        project.env["DAWNLINE_HOME"] = str(tmp_path / "disk" / "home")
        project.home = project.api._home = harness.Home(seen / "home")
        yield seen
        project.kill_all()


def fill(disk):
    with (disk / "filler").open("ab", buffering=0) as file, pytest.raises(OSError, match=str(errno.ENOSPC)):  # noqa: PT012
        while True:
            file.write(bytes(2**16))


@contextmanager
def held_chain(project):
    """A task runs on through the outage. Afterwards all must have run once, and every slot must have its success."""
    project.env["DAWNLINE_LOG_FORMAT"] = "json"
    project.write("held.sh", HELD)
    project.workflow("w", CHAIN)
    project.workflow("tick", TICK)
    server = project.serve()
    project.run("apply")
    operation = project.api.run("w")
    project.wait_for("events")
    eventually(lambda: project.api.instances("tick"))
    yield server
    eventually(lambda: readiness(project) == "ok")
    assert project.api.finish(operation) == "success"
    assert project.lines("events") == ["t", "t ends", "u"]
    assert [project.api.task("w", name)["attempts"] for name in "tu"] == [1, 1]
    known = len(project.api.instances("tick"))
    eventually(lambda: len(project.api.instances("tick", state="success")) > known)
    ticks = project.api.instances("tick")[: known + 1]
    assert {each["state"] for each in ticks} == {"success"}
    assert {(int(b["slot"][17:19]) - int(a["slot"][17:19])) % 60 for a, b in pairwise(ticks)} == {1}


def readiness(project):
    answer = project.api.bare("GET", "/readyz").json()
    return answer if answer == "ok" else answer["error"]


def await_event(server, name):
    return next(line for line in map(json.loads, server.stderr) if line.get("event") == name)


def test_a_full_disk_stops_new_work_says_so_and_passes(project, disk):
    project.env["DAWNLINE_MIN_FREE_MB"] = "16"
    with held_chain(project) as server:
        fill(disk)
        assert "is full, so no new work starts" in await_event(server, "disk_full")["message"]
        project.write("go", "")
        eventually(lambda: "disk_full" in project.api.send("GET", "/why", params={"workflow": "w", "date": DAY}).text)
        assert "is full" in project.run("why", "w", "--date", DAY).stdout
        assert "is full" in project.refused("run", "w", "--date", "2026-03-06")
        assert readiness(project) == "not ready: the disk is full"
        assert project.api.bare("GET", "/healthz").status_code == 200
        assert (project.api.task("w")["state"], project.lines("events")) == ("success", ["t", "t ends"])
        project.run("purge", "--logs", "0s")
        (disk / "filler").unlink()
        await_event(server, "disk_free")


def test_a_result_outlasts_a_disk_without_a_byte_and_the_server_s_death(project, disk):
    project.env["DAWNLINE_MIN_FREE_MB"] = "0"
    with held_chain(project) as server:
        project.api.post("/workflows/freeze", {"workflows": ["tick"]})
        eventually(lambda: project.api.get("/server")["running"] == 1)

        def fails():  # Until the database has used up the room in its own files.
            fill(disk)
            response = project.api.send("POST", "/secrets", json={"name": "X", "value": "x" * 30_000})
            return response.status_code != 200 and response

        project.api.post("/secrets", {"name": "X", "value": "makes the key"})
        response = eventually(fails)
        assert (response.status_code, "disk is full" in response.text) == (503, True)
        assert "disk is full" in await_event(server, "state_unavailable")["message"]
        project.crash()
        for number, copy in enumerate(filter(Path.is_file, project.home.attempts.glob("*/**/*"))):
            (disk / f"link{number}").hardlink_to(copy)  # Or removing the attempt's own files would make room.
        fill(disk)
        project.write("go", "")
        eventually(lambda: not any(harness.runs(each, "pipefail") for each in project.processes()))
        assert {each.read_bytes() for each in project.home.attempts.iterdir() if each.name.isdigit()} == {b""}
        (disk / "filler").unlink()
        project.serve()
        project.api.post("/workflows/unfreeze", {"workflows": ["tick"]})


@pytest.mark.parametrize("ending", ["stop", "crash"])
def test_purge_makes_room_on_a_disk_too_full_for_an_engine(project, disk, ending):
    project.workflow("w", "tasks: {t: {shell: head -c 8000000 /dev/zero}}")
    project.run("apply")
    assert project.api.finish(project.api.run("w")) == "success"
    eventually(lambda: not list(project.home.attempts.iterdir()))
    project.run("stop") if ending == "stop" else project.crash()
    fill(disk)
    assert "is full, so the engine cannot start" in project.refused("workflows")
    assert "Would remove 1 log" in project.run("purge", "--logs", "0s", "--dry-run").stdout
    assert project.run("purge", "--logs", "0s").stdout == "Removed 1 log (7.6 MiB).\n"
    assert "purged" in project.api.log("w")
    assert project.api.task("w")["state"] == "success"


@pytest.mark.needs("redis")
def test_a_worker_with_a_full_disk_takes_no_task_until_it_has_room(tmp_path, monkeypatch):
    with closing(Cluster(tmp_path, None, setting("TEST_REDIS_URL"))) as cluster:
        server = cluster.server("server").up()
        server.publish("w", "tasks: {t: {queue: q, shell: echo ran}}")
        with small_disk(tmp_path / "w1" / ".dawnline", tmp_path / "w1", monkeypatch) as disk:
            worker = cluster.worker("w1")
            fill(disk)
            next(line for line in worker.process.stderr if "is full" in line)
            eventually(lambda: server.workers()["w1"]["state"] == "draining")
            operation = server.api.run("w")
            eventually(lambda: [each["kind"] for each in server.why("w", DAY)] == ["no_worker"])
            (disk / "filler").unlink()
            assert server.api.finish(operation) == "success"
            assert (server.causes("w"), server.api.log("w")) == ([None], "ran\n")


@pytest.mark.needs("postgres")
def test_a_database_that_is_down_stops_new_work_says_so_and_passes(tmp_path):
    with closing(OwnPostgresql()) as database, closing(Project(tmp_path, database.url)) as project:  # noqa: SIM117
        with held_chain(project) as server:
            database.crash()
            assert "no new work starts" in await_event(server, "state_unavailable")["message"]
            project.write("go", "")
            eventually(lambda: len(project.lines("events")) == 2)
            assert readiness(project) == "not ready: the state cannot be read or written"
            assert "database does not answer" in project.refused("why", "w", "--date", DAY)
            metrics = project.api.bare("GET", "/metrics", headers={"Authorization": f"Bearer {project.api.token}"})
            assert "dawnline_database_up 0.0" in metrics.text
            database.up()
            await_event(server, "state_available")
