"""Streams on a real cluster: no record is lost or duplicated, and state is dropped only on request."""

import time
from pathlib import Path
from uuid import uuid4

import pytest

from dawnline.connectors.flink.rest_client import CACHE_SECONDS, FlinkCluster
from dawnline.store.schema import tables
from tests.e2e.harness import eventually
from tests.engine.streams.flink import VERSION
from tests.services import ON_BOTH_DATABASES

pytestmark = pytest.mark.timeout(600)

HERE = Path(__file__).parent
COUNT = "INSERT INTO a SELECT id, 'one' FROM numbers;"
PIPELINE = """
pipeline:
  source:
    connector: datagen
    options: {rows-per-second: 20, fields.n.kind: sequence, fields.n.start: 1, fields.n.end: 20000}
    columns: {n: BIGINT, unused: INT}
  mapping: {n: id, "LOWER('${word}')": 词}
  sink:
    connector: filesystem
    options: {path: "${out}/a", format: csv}
    columns: {id: BIGINT, 词: STRING}
"""


def as_sql(site, word):
    if not (site.root / "Shout.jar").exists():
        site.build(HERE / "Shout.java")
    inserts = (
        "INSERT INTO a SELECT id, LOWER(shout('${word}')) FROM numbers;\nINSERT INTO b SELECT id, 'b' FROM numbers;"
    )
    script = f"SET 'table.exec.state.ttl' = '1 d';\nCREATE FUNCTION shout AS 'Shout';\n{inserts}"
    site.sql(script, f"jars: Shout.jar\nparams: {{word: {word}}}")


def as_pipeline(site, word):
    site.define(f"params: {{word: {word}}}" + PIPELINE + "  filter: n > 0\n" * (word == "two"))


def as_jar(site, word, *more):
    if not (site.root / "Counting.jar").exists():
        site.build(HERE / "Counting.java")
    args = ", ".join(["'${out}/a'", word, *more])
    site.define(f"flink_jar: {{file: Counting.jar, class: Counting, args: [{args}]}}")


@pytest.mark.parametrize("write", [as_sql, as_pipeline, as_jar])
def test_no_record_is_lost_or_doubled_across_stop_start_and_upgrade(site, write):
    write(site, "one")
    assert "--apply" in site.refused("stream", "start", "s")
    assert site.stream("start", "--apply")["state"] == "running"
    site.wait_for_more()
    savepoint = site.stream("stop")["savepoint"]
    assert "/savepoint-" in savepoint
    assert site.stream("start")["instance"]["restored_from"] == savepoint
    site.wait_for_more()

    write(site, "two")
    site.run("apply", "--no-online")
    assert site.status()["status"] == "online_with_new_version"
    upgraded = site.stream("upgrade")
    assert (upgraded["status"], upgraded["state"], upgraded["instance"]["version"]) == ("online", "running", 2)
    site.wait_for_more()
    site.stream("offline")
    site.check_exactly_once()
    words = [word for _, word in site.records()]
    assert (words, {*words}) == (sorted(words), {"one", "two"})
    if write is as_sql:
        site.check_exactly_once("b")
    history = site.stream("history")
    assert [(each["version"], each["state"]) for each in history] == [(2, "stopped"), (1, "stopped"), (1, "stopped")]
    assert all(each["uptime"] > 0 for each in history)
    assert site.flink.get("jars")["files"] == []


@ON_BOTH_DATABASES
def test_a_server_that_is_killed_during_a_submission_never_submits_twice(site):
    site.sql(COUNT)
    site.serve()
    site.run("apply")

    def is_uploaded():
        return site.flink.get("jars")["files"]

    def is_a_job():
        return site.live()

    for number, moment in enumerate([lambda: True, is_uploaded, is_a_job], 1):
        site.api.post("/stream/start", {"stream": "s"})
        eventually(moment)
        site.crash()
        site.serve()
        eventually(lambda: site.status()["state"] == "running", 120)
        assert site.live() == [site.status()["instance"]["job"]]
        site.wait_for_more()
        site.api.post("/stream/stop", {"stream": "s"})
        site.crash()
        site.serve()
        eventually(lambda: site.status()["state"] == "stopped", 120)
        assert len(site.flink.jobs(f"{site.space}/s")) == number
    site.check_exactly_once()


def test_bad_sql_gives_flinks_reason_and_leaves_no_job_and_stops_none(site):
    site.sql(f"{COUNT}\nINSERT INTO b SELECT idd, '' FROM numbers;")
    instance = site.stream("start", "--apply", status=1)["instance"]
    reason = "SqlValidatorException: Column 'idd' not found in any table (at line 9, column 22)"
    assert (instance["state"], instance["message"], site.flink.jobs(f"{site.space}/s")) == ("rejected", reason, [])
    site.sql(COUNT)
    job = site.stream("start", "--apply")["instance"]["job"]
    site.sql("CREATE TABLE k (id BIGINT) WITH ('connector' = 'kafka'); INSERT INTO k SELECT id FROM numbers")
    assert "Could not find any factory for identifier 'kafka'" in site.refused("stream", "upgrade", "s", "--apply")
    assert (site.live(), site.status()["online"]["number"]) == ([job], 2)


def test_a_running_job_is_not_stopped_for_a_wrong_savepoint_folder_or_class(site):
    as_jar(site, "one")
    job = site.stream("start", "--apply")["instance"]["job"]
    site.write("damaged/_metadata", "not a savepoint")
    for url in (f"file://{site.root}/typo", f"file://{site.root}/damaged", "nofs:///state"):
        refusal = site.api.send("POST", "/stream/restart", json={"stream": "s", "savepoint": url})
        assert f"Flink cannot restore the savepoint {url}: " in refusal.json()["error"]
    sound = (site.root / "streams/s.yaml").read_text()
    mistakes = [("file://", "nofs://", "cannot keep state in nofs:"), ("class: Counting", "class: Count", "Count\n")]
    for right, wrong, words in [*mistakes, ("class: Counting, ", "", "names no main class")]:
        site.write("streams/s.yaml", sound.replace(right, wrong))
        assert words in site.refused("stream", "upgrade", "s", "--apply")
    assert (site.live(), site.status()["state"], len(site.stream("history"))) == ([job], "running", 1)


def test_a_restart_takes_the_spaces_new_value_and_an_upgrade_follows_a_rollback(site):
    site.write("dawnline.yaml", (site.root / "dawnline.yaml").read_text().replace("{out:", "{word: one, out:"))
    site.sql("INSERT INTO a SELECT id, '${word}' FROM numbers")
    site.stream("start", "--apply")
    edit = {"space": site.space, "replaces": site.api.get("/settings", space=site.space)["hash"]}
    changed = site.api.post("/settings/parameter", edit | {"name": "word", "parameter": {"value": "two"}})
    assert (changed["published_streams"], changed["running_streams"], changed["warnings"]) == (["s"], ["s"], [])
    assert site.stream("restart")["instance"]["version"] == 2
    eventually(lambda: "two" in {word for _, word in site.records()}, 120)

    site.run("stream", "online", "s", "--version", "1")
    assert "not the online version" in site.run("stream", "status", "s").stdout
    assert site.stream("upgrade", "--as-online")["instance"]["version"] == 1
    site.check_exactly_once()


def test_an_upgrade_that_cannot_restore_says_why_and_leaves_the_savepoint(site):
    site.sql(COUNT)
    site.stream("start", "--apply")
    site.wait_for_more()
    site.sql("CREATE TABLE c (n BIGINT) WITH ('connector' = 'blackhole'); INSERT INTO c SELECT COUNT(*) FROM numbers")
    failed = site.stream("upgrade", "--apply", status=1)
    assert (failed["state"], site.live()) == ("failed", [])
    assert "Cannot map checkpoint/savepoint state for operator" in failed["instance"]["message"]
    assert failed["savepoint"] == site.stream("history")[1]["savepoint"]
    assert site.stream("upgrade", "--version", "1")["instance"]["restored_from"] == failed["savepoint"]
    site.wait_for_more()
    assert site.stream("upgrade", "--drop-unmatched")["state"] == "running"
    site.check_exactly_once()


def test_a_cancelled_renamed_and_deleted_stream_goes_on_from_its_last_checkpoint(site):
    site.sql(COUNT)
    site.stream("start", "--apply")
    site.wait_for_more()
    checkpoint = site.stream("stop", "--cancel")["savepoint"]
    assert "/chk-" in checkpoint
    site.stream("offline", "--delete")
    assert site.stream("history") == []
    assert "not online" in site.refused("stream", "start", "s")
    old = site.root / "streams/s.yaml"
    site.write("streams/销售/点击.yaml", f"renamed_from: s\n{old.read_text()}")
    old.unlink()
    assert site.json("stream", "start", "点击", "--apply")["instance"]["restored_from"] == checkpoint
    site.wait_for_more()
    site.run("stream", "restart", "点击")
    site.run("stream", "stop", "点击")
    site.check_exactly_once()
    deeds = [each["kind"] for each in reversed(site.json("stream", "log", "点击")) if each["user"]]
    assert " ".join(deeds) == "publish online start stop offline rename publish online start restart stop"


def test_a_stream_that_has_read_all_is_not_started_again_unasked(site):
    site.sql("INSERT INTO a VALUES (1, 'only')")
    site.stream("start", "--apply")
    eventually(lambda: site.status()["state"] == "finished")
    assert "--drop-state" in site.refused("stream", "start", "s")
    site.stream("start", "--drop-state")
    eventually(lambda: len(site.records()) == 2)


def test_a_jar_that_starts_two_jobs_leaves_none(site):
    as_jar(site, "one", "twice")
    instance = site.stream("start", "--apply", status=1)["instance"]
    assert (instance["state"], site.live()) == ("failed", [])
    assert "more than one" in instance["message"]


def test_a_job_that_keeps_failing_is_alerted_of_without_its_secret_and_so_is_its_recovery(site, hook):
    site.env |= {"HOOK": f"json://127.0.0.1:{hook.server_port}/", "KEY": "s3cret's"}
    site.serve()
    failing = "INSERT INTO a SELECT id, CAST(CAST(IF(id < 150, '1', '${key}') AS INT) AS STRING) FROM numbers"
    settings = "alerts: {to_env: HOOK}\nparams_env: {key: KEY}\nsettings: {restart-strategy.type: fixed-delay, "
    site.sql(failing, settings + "restart-strategy.fixed-delay.attempts: 5}")
    site.stream("start", "--apply")
    eventually(lambda: site.status()["state"] == "failed", 180)
    instance = site.status()["instance"]
    assert (instance["restarts"], instance["checkpoints"] > 0) == (5, True)
    assert "NumberFormatException: For input string: '***'" in instance["exceptions"][0]["reason"]
    site.sql(failing.replace("150", "1000000"), settings + "}")
    site.stream("start", "--apply")
    eventually(lambda: hook.taken and "recovered" in hook.taken[-1]["title"])
    titles = [each["title"].partition("] ")[2] for each in hook.taken]
    assert titles[-2:] == ["the stream s failed", "recovered: the stream s"]
    assert "s3cret" not in f"{hook.taken}{site.stream('history')}{site.stream('log')}"
    site.wait_for_more()
    site.stream("stop")
    site.check_exactly_once()


def test_a_silent_cluster_is_unknown_and_after_its_crash_the_last_checkpoint_is_found(site):
    site.sql(COUNT)
    server = site.serve()
    site.stream("start", "--apply")
    with site.flink.paused():
        eventually(lambda: site.status()["state"] == "unknown")
    eventually(lambda: site.status()["state"] == "running")
    server.terminate()
    server.wait()
    for _ in range(3):  # So the checkpoint that was seen last is not the last.
        site.wait_for_more()
    site.flink.crash()
    site.serve()
    eventually(lambda: site.status()["state"] == "unknown")
    site.flink.start()
    eventually(lambda: site.status()["state"] == "lost", 120)
    site.stream("start")
    site.wait_for_more()
    site.stream("stop")
    site.check_exactly_once()


def test_a_folder_that_flink_cannot_use_fails_the_start(site):
    site.sql(COUNT)
    site.write("streams/s.yaml", "savepoints: nofs:///state\nflink_sql: {file: s.sql}")
    failed = site.stream("start", "--apply", status=1)
    assert (failed["state"], failed["no_state"]) == ("failed", None)
    assert "UnsupportedFileSystemScheme" in failed["instance"]["message"]


def test_a_secret_that_is_also_in_the_path_of_the_state_does_not_spoil_it(site):
    site.env["KEY"] = "state"
    site.sql(COUNT, "params_env: {key: KEY}")
    site.stream("start", "--apply")
    site.wait_for_more()
    checkpoint = site.stream("stop", "--cancel")["savepoint"]
    assert Path(checkpoint.removeprefix("file:"), "_metadata").exists()


def test_a_stop_that_comes_during_the_start_waits_for_it(site):
    site.sql(COUNT)
    site.run("apply")
    site.api.post("/stream/start", {"stream": "s"})
    eventually(lambda: site.flink.get("jars")["files"] or site.live())
    site.api.post("/stream/stop", {"stream": "s"})
    eventually(lambda: site.status()["state"] != "stopping", 120)
    assert (site.status()["state"], site.live()) == ("stopped", [])


def test_a_job_that_takes_no_savepoint_stays_online_and_a_cancel_outlasts_the_failed_stop(site):
    failing = "INSERT INTO a SELECT id, CAST(CAST(IF(id < 150, '1', 'x') AS INT) AS STRING) FROM numbers"
    site.sql(failing, "settings: {restart-strategy.type: fixed-delay, restart-strategy.fixed-delay.delay: 1 h}")
    site.stream("start", "--apply")
    eventually(lambda: site.status()["state"] == "restarting", 120)
    assert "could not be stopped with a savepoint" in site.run("stream", "offline", "s", status=1).stderr
    site.api.post("/stream/stop", {"stream": "s"})
    time.sleep(CACHE_SECONDS - 1)  # Nothing shows that the reconciler is waiting to see why the stop failed.
    site.api.post("/stream/stop", {"stream": "s", "how": "cancel"})
    eventually(lambda: site.status()["state"] != "stopping")
    assert (site.status()["state"], site.live()) == ("cancelled", [])


def test_without_a_server_the_status_is_flinks_and_not_that_of_the_last_command(site):
    site.sql(COUNT)
    job = site.stream("start", "--apply")["instance"]["job"]
    site.run("stop")
    with FlinkCluster(site.flink.url) as cluster:
        cluster.cancel(job)
        eventually(lambda: cluster.report(job).ended)
    assert site.stream("status")["state"] == "cancelled"


def test_a_restored_backup_does_not_go_back_to_an_older_state_unasked(site, tmp_path):
    site.sql(COUNT)
    site.stream("start", "--apply")
    site.stream("stop")
    site.run("backup", str(backup := tmp_path / "backup.zip"))
    site.stream("start")
    site.wait_for_more()
    newer = site.stream("stop")["savepoint"]
    site.run("stop")
    site.run("restore", str(backup), "--force")
    assert f"--savepoint {newer}" in site.stream("start", status=1)["instance"]["message"]
    site.stream("start", "--savepoint", newer)
    site.stream("restart")
    site.stream("stop")
    site.check_exactly_once()


def test_a_job_that_finished_unseen_and_was_forgotten_is_not_started_again_unasked(site):
    site.sql("INSERT INTO a VALUES (1, 'only')")
    site.stream("start", "--apply")
    eventually(lambda: site.status()["state"] == "finished")
    site.run("stop")
    with site.database() as connection:  # As if the engine had left an hour ago, before the job ended.
        unseen = {"flink_id": uuid4().hex, "state": "running", "ended": None, "sent": time.time() - 3600}
        connection.execute(tables.stream_job.update().values(unseen))
        connection.execute(tables.stream.update().values(no_state=None))
    eventually(lambda: site.stream("status")["state"] == "lost")
    assert "--drop-state" in site.refused("stream", "start", "s")


def test_the_example_runs(site):
    site.write("dawnline.yaml", "# Ours.\n")
    site.run("stream", "example", "--port", str(site.flink.port))
    assert f"Flink {VERSION}," in site.run("connections", "test").stdout
    site.run("stream", "start", "clicks", "--apply")
    eventually(lambda: any((site.home.root / "flink/clicks").glob("part-*")))
    assert "clicks  pipeline  online  1        running" in site.run("stream", "list").stdout
    site.run("stream", "stop", "clicks")


def test_an_exception_is_withheld_once_the_secret_that_it_may_hold_has_changed(site):
    site.env["KEY"] = "s3cret"
    failing = "INSERT INTO a SELECT id, CAST(CAST(IF(id < 200, '1', '${key}') AS INT) AS STRING) FROM numbers"
    site.sql(failing, "params_env: {key: KEY}\nsettings: {restart-strategy.type: none}")
    site.run("apply")
    site.api.post("/stream/start", {"stream": "s"})
    eventually(site.live)
    site.crash()
    eventually(lambda: not site.live())
    del site.env["KEY"]
    site.serve()
    eventually(lambda: site.status()["state"] == "failed")
    assert site.status()["instance"]["message"].startswith("NumberFormatException: see Flink")
