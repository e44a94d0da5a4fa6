"""`run_as` with real user switches, to accounts that every Debian system has."""

import os
import pwd
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from dawnline.errors import InputError
from tests.execution.executors.conftest import PATIENCE, Rig

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can switch user")

NOBODY = pwd.getpwnam("nobody")


@pytest.fixture
def rig():
    """Not in pytest's own folder, which only its owner may enter."""
    with tempfile.TemporaryDirectory() as folder:
        (root := Path(folder).resolve()).chmod(0o755)
        with closing(Rig(root)) as rig:
            rig.work.chmod(0o777)
            rig.files = rig.home.files / "version"
            rig.files.mkdir(parents=True)
            rig.home.token.write_text("the-token")
            rig.home.token.chmod(0o644)
            yield rig


def as_user(rig, job, user="nobody", space="sales"):
    outputs = job.get("outputs", [])
    run_as = {"user": user, "space": space, "outputs": outputs}
    return job | {"run_as": run_as}


def routine(rig, name, arguments, targets):
    keys = {"routine": name, "arguments": arguments, "targets": targets}
    return as_user(rig, {"kind": "routine", "cwd": str(rig.work), "timezone": "Asia/Shanghai"} | keys)


def rows(rig, engine, sql, **who):
    return engine.executor.query(as_user(rig, rig.query(sql), **who)).future.result(PATIENCE)["rows"]


def test_a_script_is_the_user_and_has_its_files_log_and_outputs(rig, engine):
    (rig.files / "lib").mkdir()
    (rig.files / "lib/listed").write_text("published\n")
    (rig.files / ".7.inline.sh").write_text("of another space")
    script = """echo "$(id -u) $(id -g) $(id -G) $HOME $USER"; cat "$DAWNLINE_FILES/lib/listed"; ls -A "$DAWNLINE_FILES"
        grep CapEff /proc/self/status > /dev/stderr; export a=1; echo b=2 >> "$DAWNLINE_OUTPUT" """
    job = rig.shell(script, outputs=["a", "b"], env={"DAWNLINE_FILES": str(rig.files)})
    job["files"]["names"] = ["lib/listed"]
    result = engine.run(as_user(rig, job))
    assert (result["outcome"], result.get("outputs")) == ("success", {"a": "1", "b": "2"}), rig.log()
    ids = f"{NOBODY.pw_uid} {NOBODY.pw_gid} {NOBODY.pw_gid} {NOBODY.pw_dir} nobody"
    assert rig.log().splitlines() == [ids, "published", ".1.task.sh", "lib", f"CapEff:\t{0:016}"]
    assert not list((rig.home.spaces / "attempts").iterdir())
    assert engine.run(as_user(rig, rig.shell("exit 3")), 2)["exit_code"] == 3


def test_a_script_may_change_its_own_copy_of_the_files(rig, engine):
    (rig.files / "day.txt").write_text("DAY\n")
    for day in 1, 2:
        job = rig.shell(f"sed -i s/DAY/{day}/ day.txt; echo end >> day.txt; cat day.txt", cwd=str(rig.files))
        engine.run(as_user(rig, job), day)
        assert rig.log(day) == f"{day}\nend\n"


def test_a_script_waits_for_another_that_uses_its_scratch_file(rig, engine):
    files = {str(rig.work / "a.csv"): True}
    engine.start(1, as_user(rig, rig.shell("echo 1 > a.csv; hold; cat a.csv", replaced_files=files)))
    rig.wait_for("ready")
    engine.start(2, as_user(rig, rig.shell("echo 2 > a.csv; cat a.csv", replaced_files=files)))
    rig.until(lambda: rig.home.log(2).exists() and "Waiting" in rig.log(2))
    rig.release()
    assert [engine.result(each)["outcome"] for each in (1, 2)] == ["success"] * 2
    assert [rig.log(each).splitlines()[-1] for each in (1, 2)] == ["1", "2"]


@pytest.mark.parametrize("rest", ["", "; touch ran"])
def test_a_failed_substitution_fails_the_script(rig, engine, rest):
    result = engine.run(as_user(rig, rig.shell(f'echo "$(cat missing)"{rest}', checks_substitutions=True)))
    assert (result["outcome"], rig.exists("ran")) == ("error", False)
    assert "starts with `cat missing` failed" in rig.log()


def test_a_script_cannot_read_the_home_the_server_s_environment_or_another_space(rig, monkeypatch):
    monkeypatch.setenv("CLOUD_KEY", "the-key")
    engine = rig.engine()
    engine.start(2, as_user(rig, rig.shell("hold # of-hr"), "daemon", "hr"))
    rig.wait_for("ready")
    other = rig.home.spaces / "attempts/home-2/files/.2.task.sh"
    paths = [rig.home.token, rig.home.log(2), other, f"/proc/{rig.runner('run_as').pid}/environ"]
    assert all(Path(each).exists() for each in paths)
    engine.run(as_user(rig, rig.shell(f"env; cat {' '.join(map(str, paths))}")))
    assert rig.log().count("Permission denied") == len(paths)
    assert "the-key" not in rig.log()
    closed = engine.run(as_user(rig, rig.shell("cat token", cwd=str(rig.home.root))), 3)
    assert "cannot enter the working directory" in closed["message"]


@pytest.mark.parametrize("planting", ["ln -s {secret}", "mkfifo"])
def test_outputs_are_not_read_through_what_a_script_has_planted(rig, engine, planting):
    (secret := rig.home.root / "secret").write_text("a=the-secret\n")
    script = planting.format(secret=secret) + f' "$DAWNLINE_OUTPUT"; ln -s {rig.home.root} "${{DAWNLINE_OUTPUT%/*}}/in"'
    result = engine.run(as_user(rig, rig.shell(script, outputs=["a"], exports=False)))
    assert (result["outcome"], result["exit_code"]) == ("error", 0)
    assert "the-secret" not in f"{result} {rig.log()}"
    assert secret.exists()


def test_a_kill_ends_all_its_processes_and_on_kill_is_the_user_s(rig, engine):
    engine.start(1, as_user(rig, rig.shell("setsid sleep 600 & hold", on_kill="id -un > /dev/stderr")))
    rig.wait_for("ready")
    engine.executor.kill(1)
    assert engine.result(1)["outcome"] == "killed"
    assert rig.log().splitlines()[-1] == "nobody"
    assert not rig.living()


def test_a_task_outlives_its_engine(rig):
    job = as_user(rig, rig.shell("hold; export who=$(id -un)", outputs=["who"]))
    first = rig.engine_process(f"executor.start([(1, {job!r})])")
    rig.wait_for("ready")
    rig.kill_engine(first)
    engine = rig.engine()
    engine.start(1, job)
    rig.release()
    assert engine.result(1)["outputs"] == {"who": "nobody"}


def test_on_kill_is_the_user_s_after_the_runner_has_died_too(rig, engine):
    engine.start(1, as_user(rig, rig.shell("hold", on_kill="id -un")))
    rig.wait_for("ready")
    runner = rig.runner("run_as")
    runner.kill()
    rig.wait_for_exit(runner)
    engine.executor.kill(1)
    assert engine.result(1)["outcome"] == "killed"
    assert rig.log().splitlines()[-1] == "nobody"


def test_sql_is_the_user_s_on_a_warehouse_of_the_space_s_own(rig, engine):
    sql = "CREATE TABLE t (n INT) PARTITIONED BY (ds STRING); INSERT OVERWRITE TABLE t PARTITION (ds='a') SELECT 7"
    assert engine.run(as_user(rig, rig.sql(sql, dialect="hive")))["outcome"] == "success", rig.log()
    result = engine.run(as_user(rig, rig.sql("SELECT n, now() AS at FROM t", outputs=["n"])), 2)
    assert result.get("outputs") == {"n": "7"}, rig.log(2)
    file = rig.home.space_warehouse("sales")
    assert file.stat().st_uid == NOBODY.pw_uid
    assert not rig.home.warehouse.exists()
    assert rows(rig, engine, "SELECT n FROM t") == [[7]]
    assert engine.run(as_user(rig, rig.shell('test -w "$DAWNLINE_WAREHOUSE"', warehouse=True)), 3)["exit_code"] == 0
    reading = f"SELECT content FROM read_csv('{rig.home.token}', header=false, names=['content'])"
    assert rig.engine().executor.query(rig.query(reading)).future.result(PATIENCE)["rows"] == [["the-token"]]
    with pytest.raises(InputError, match=r"No files found|Permission denied"):
        rows(rig, engine, reading)
    with pytest.raises(InputError, match="chown -R daemon"):
        rows(rig, engine, "SELECT 1", user="daemon")


def test_a_kill_stops_sql(rig):
    sql = "COPY (SELECT 1) TO 'ready' (FORMAT csv); SELECT sum(hash(range)) FROM range(1000000000000)"
    engine = rig.engine(grace=PATIENCE)
    engine.start(1, as_user(rig, rig.sql(sql)))
    rig.wait_for("ready")
    engine.executor.kill(1)
    assert engine.result(1)["outcome"] == "killed"


def test_a_sync_reads_and_writes_as_the_user(rig, engine):
    (rig.work / "in.csv").write_text("id,at\n1,2026-03-05 10:00\n")
    lite = {"lite": {"kind": "sqlite", "url": str(rig.work / "out.db"), "password": None}}
    plan = {"source": {"file": "in.csv"}, "target": {"connection": "lite", "table": "t"}, "mode": "replace"}
    result = engine.run(routine(rig, "dawnline.connectors.transfer.routine:transfer", plan, lite))
    assert result.get("rows") == {"read": 1, "written": 1, "dirty": 0}, rig.log()
    assert (rig.work / "out.db").stat().st_uid == NOBODY.pw_uid
    with closing(sqlite3.connect(rig.work / "out.db")) as database:
        assert database.execute("SELECT id FROM t").fetchall() == [(1,)]


def test_a_call_is_made_by_the_user(rig, engine):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        call = {"method": "GET", "url": url, "origin": url, "headers": {}, "body": None, "outputs": [], "polls": False}
        call |= {"headers_env": {}, "base_env": None, "status": [], "expect": {}, "take": {}}
        assert engine.run(routine(rig, "dawnline.tasks.http.calls:call", call, {}))["outcome"] == "success", rig.log()


@pytest.mark.parametrize(("user", "words"), [("no-such-user", "has no such user"), ("root", "Dawnline itself")])
def test_a_user_that_will_not_do_fails_the_task(rig, engine, user, words):
    assert words in engine.run(as_user(rig, rig.shell("touch ran"), user))["message"]
    assert not rig.exists("ran")


def test_a_user_that_could_replace_the_home_or_has_planted_its_neighbour_runs_nothing(rig, engine):
    job = as_user(rig, rig.shell("touch ran"))
    rig.home.root.parent.chmod(0o777)
    assert "could replace the home" in engine.run(job)["message"]
    rig.home.root.parent.chmod(0o1777)
    rig.home.spaces.symlink_to(rig.home.root)
    assert "not a folder that Dawnline made" in engine.run(job, 2)["message"]
    assert rig.home.root.stat().st_mode & 0o777 == 0o700
    assert not rig.exists("ran")


def test_a_server_that_cannot_switch_user_never_runs_the_task_as_itself(rig):
    program = f"""
import queue, pathlib
from dawnline.execution.executors.local import LocalExecutor
from dawnline.home import Home
results = queue.Queue()
executor = LocalExecutor(Home(pathlib.Path({str(rig.home.root)!r})), lambda _, result: results.put(result))
executor.start([(1, {as_user(rig, rig.shell("touch ran"))!r})])
print(results.get()["message"])
executor.close()
"""
    command = ["setpriv", "--bounding-set=-setuid", sys.executable, "-c", program]
    assert "CAP_SETUID" in subprocess.check_output(command, text=True, timeout=PATIENCE)
    assert not rig.exists("ran")


def test_a_child_tells_of_its_waits_and_of_what_it_had_committed_when_it_died(rig, engine):
    script = "CREATE TABLE t AS SELECT 1; COPY t TO 'ready'; SELECT max(hash(range)) FROM range(1000000000000)"
    engine.start(1, as_user(rig, rig.sql(script, transaction=False)))
    rig.wait_for("ready")
    (child,) = rig.living()
    engine.start(2, as_user(rig, rig.sql("INSERT INTO t VALUES (2)")))
    assert rig.until(lambda: engine.executor.lock_wait(2)).is_waiting
    child.kill()
    assert (engine.result(1)["outcome"], engine.result(1)["may_have_committed"]) == ("lost", True)
    assert engine.result(2)["outcome"] == "success"
