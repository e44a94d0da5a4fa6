"""Which process runs a home's engine: the background engine that a command starts, or `serve`."""

import json
import shutil
import signal
import socket
import stat
import subprocess
import sys
import time

import pytest

from tests.e2e.harness import DAY, eventually, is_gone, runs, until

HELD = f"tasks: {{t: {{shell: 'echo $$ >> pids; {until('go')}'}}}}"
IMPATIENT = """
import runpy
from dawnline.server.process import serve
serve.IDLE_SECONDS = 1
runpy.run_module("dawnline.server")
"""


def engines(project):
    return [each.pid for each in project.processes() if runs(each, "dawnline.server")]


def test_several_commands_at_once_start_one_engine(project):
    project.workflow("w", "tasks: {t: {noop: true}}")
    commands = [project.start("apply", "--json") for _ in range(4)]
    answers = [json.loads(command.communicate()[0]) for command in commands]
    assert sorted(len(answer["changes"]) for answer in answers) == [0, 0, 0, 1]
    eventually(lambda: engines(project) == [project.address.pid])
    assert stat.S_IMODE(project.home.root.stat().st_mode) == 0o700
    assert stat.S_IMODE(project.home.token.stat().st_mode) == 0o600
    assert project.address.url.startswith("http://127.0.0.1:")


def test_the_background_engine_fires_no_schedule(project):
    project.publish("tick", 'schedule: {interval: 1s, from: "2026-01-01 00:00"}\ntasks: {t: {noop: true}}')
    published = time.time()
    assert "no schedule fires" in project.run("workflows").stderr
    eventually(lambda: time.time() > published + 2)
    assert project.api.get("/server")["timer"] is False
    assert project.api.instances("tick") == []


def test_serve_takes_over_while_a_task_runs_and_a_command_waits_for_it(project):
    project.publish("w", HELD)
    waiting = project.start("run", "w", "--date", DAY, "--json")
    project.wait_for("pids")
    background = project.address.pid
    server = project.serve()
    assert (project.address.pid, project.address.timer) == (server.pid, True)
    eventually(lambda: is_gone(background))
    project.write("go", "")
    assert json.loads(waiting.communicate()[0])["state"] == "success"
    assert len(project.lines("pids")) == 1

    assert f"already running for this home, at {project.address.url}" in project.refused("serve", "--port", "0")
    server.send_signal(signal.SIGINT)
    output, log = server.communicate()
    assert (output, server.returncode, project.address) == ("", 0, None)
    assert {line.split()[2] for line in log.splitlines()} == {"INFO"}
    assert log.endswith("the server has stopped; tasks that were running go on\n")


def test_a_waiting_command_starts_another_engine_when_its_own_is_killed(project):
    project.publish("w", HELD)
    waiting = project.start("run", "w", "--date", DAY)
    project.wait_for("pids")
    project.crash()
    project.write("go", "")
    assert "1 success" in waiting.communicate()[0]
    assert len(project.lines("pids")) == 1
    assert len(project.api.get("/operations")["items"]) == 1


def test_the_background_engine_stays_for_its_work_and_exits_when_idle(project):
    project.publish("w", HELD)
    project.api.run("w")
    project.wait_for("pids")
    project.run("stop")
    engine = subprocess.Popen([sys.executable, "-c", IMPATIENT, project.home.root], env=project.env)
    eventually(lambda: project.address)
    with pytest.raises(subprocess.TimeoutExpired):
        engine.wait(3.5)
    project.write("go", "")
    assert engine.wait(60) == 0
    eventually(lambda: not project.processes())
    assert [each["state"] for each in project.json("instances")] == ["success"]


def test_stop_ends_the_engine_and_leaves_tasks_running(project):
    assert project.json("stop") == {"stopped": False, "running": 0}
    assert not project.home.root.exists()
    server = project.serve()
    project.publish("w", HELD)
    operation = project.api.run("w")
    (task,) = project.wait_for("pids")
    assert "the 1 task still running" in project.run("stop").stdout
    assert (project.address, server.wait(), is_gone(int(task))) == (None, 0, False)
    project.write("go", "")
    assert project.json("follow", str(operation))["state"] == "success"


def test_stop_cancels_a_query_and_tells_its_client(project):
    query = project.start("sql", "COPY (SELECT 1) TO 'begun'; SELECT max(hash(range)) FROM range(1000000000000000)")
    project.wait_for("begun")
    project.run("stop")
    assert "the server is stopping" in query.communicate()[1]
    assert "Traceback" not in project.home.engine_log.read_text()
    eventually(lambda: not project.processes())


def test_a_serve_that_is_refused_leaves_the_background_engine_alone(project):
    project.publish("w", HELD)
    project.api.run("w")  # So that it does not go idle meanwhile.
    address = project.address
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on 127.0.0.1 port {port}" in project.refused("serve", "--port", str(port))
    assert 'DAWNLINE_WORKERS is "0"' in project.refused("serve", "--port", "0", env={"DAWNLINE_WORKERS": "0"})
    assert project.address == address


def test_an_engine_whose_home_is_removed_stops_and_spares_the_new_one(project):
    old = project.serve()
    old.send_signal(signal.SIGSTOP)  # So that the new home is there before it notices.
    shutil.rmtree(project.home.root)
    new = project.serve()
    old.send_signal(signal.SIGCONT)
    assert "has been removed" in old.communicate()[1]
    assert project.api.get("/server")["pid"] == new.pid


def test_the_environment_moves_the_home_and_sets_the_workers(project, tmp_path):
    moved = tmp_path / "other home"
    env = {"DAWNLINE_HOME": str(moved), "DAWNLINE_WORKERS": "many"}
    assert 'DAWNLINE_WORKERS is "many"' in project.refused("workflows", env=env)
    project.workflow("w", "tasks: {t: {shell: pwd > where}}")
    project.run("run", "w", "--apply", env=env | {"DAWNLINE_WORKERS": "1"})
    assert project.lines("where") == [str(project.root)]
    assert (moved / "state.db").exists()
    assert not project.home.root.exists()


def test_a_state_file_that_is_no_database_is_named_and_kept(project):
    project.home.create()
    project.write(".dawnline/state.db", "not a database, but precious " * 100)
    assert "state.db cannot be opened" in project.refused("workflows")
    assert project.home.database.read_text() == "not a database, but precious " * 100
