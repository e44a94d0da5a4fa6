"""Real workers, which share no folder with the server, on real brokers."""

import json
import re
import signal
import time
from contextlib import closing, suppress

import psutil
import pytest

from dawnline.engine.loop.worker_pool import STOPPING_SECONDS
from dawnline.execution.executors import broker
from tests.cluster.machines import Cluster, free_port
from tests.e2e.harness import DAY, eventually, is_gone, until
from tests.server.api.test_api import ROUTES
from tests.services import BROKERS, database_of_kind, setting


def held(folder, **keys):
    """The lock lasts while any process of an attempt does, so a second one at the same time would find it taken."""
    script = f"cd {folder}; exec 9> alone; flock -n 9 || echo overlap >> events; echo $$ >> events; {until('go')}"
    return json.dumps({"tasks": {"t": {"queue": "q", "shell": script, **keys}}})


@pytest.fixture(scope="module", params=[("sqlite", "redis"), ("postgresql", "rabbitmq")], ids="-".join)
def standing(request, tmp_path_factory):
    """A server and a worker for the tests that harm neither."""
    backend, broker_url = request.param[0], setting(BROKERS[request.param[1]])
    root = tmp_path_factory.mktemp("cluster") / "集群 100%"
    with database_of_kind(backend) as url, closing(Cluster(root, url, broker_url)) as cluster:
        yield cluster.server("server").up(), cluster.worker("w1", "--slots", "2")


@pytest.fixture(params=BROKERS)
def broker_url(request):
    return setting(BROKERS[request.param])


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(None, setting("TEST_REDIS_URL"))


@pytest.fixture
def server(cluster):
    return cluster.server("server").up()


def test_scripts_go_to_the_worker_and_outputs_come_back(standing):
    server, worker = standing
    server.write("scripts/lib/greeting.py", "TEXT = '你好=$x\\nsecond line'")
    server.write(
        "scripts/make.py",
        """
        import os
        from lib.greeting import TEXT
        print(os.getcwd(), __file__, os.environ.get("DAWNLINE_TOKEN"), os.environ["TEST_PROJECT"], sep="\\n")
        open(os.environ["DAWNLINE_OUTPUT"], "a").write(f"text<<END\\n{TEXT}\\nEND\\n")
        """,
    )
    server.publish(
        "carried",
        """
        tasks:
          t: {queue: q, python: {file: scripts/make.py}, files: scripts/lib/*.py, outputs: [text]}
          here: {after: t, shell: 'printf %s "$text" > got; export n=7', outputs: [n]}
          there: {after: here, queue: q, shell: echo $n $bizdate > got}
        """,
    )
    server.run("run", "carried", "--date", DAY)
    cwd, script, token, machine = server.run("logs", "carried", "t", "--date", DAY).stdout.splitlines()
    assert (cwd, token, machine) == (str(worker.root), "None", str(worker.root))
    assert script.startswith(str(worker.root))
    assert (server.lines("got"), worker.lines("got")) == (["你好=$x", "second line"], ["7 20260305"])
    assert [(each["queue"], each["worker"]) for each in server.api.task("carried")["history"]] == [("q", "w1")]
    eventually(lambda: not list(worker.root.glob("**/logs/*/*")))


def test_a_log_is_live_and_a_kill_reaches_every_process(standing):
    server, worker = standing
    script = "echo begun; (setsid sleep 600 & echo $! > grandchild); sleep 600"
    server.publish("killed", f"tasks: {{t: {{queue: q, shell: '{script}', on_kill: echo cleaned}}}}")
    operation = server.api.run("killed")
    (grandchild,) = worker.wait_for("grandchild")
    eventually(lambda: server.api.log("killed") == "begun\n")
    server.run("kill", "killed", "--date", DAY)
    assert server.api.finish(operation) == "failed"
    assert (server.causes("killed"), server.api.log("killed")) == (["killed"], "begun\ncleaned\n")
    assert is_gone(int(grandchild))


def test_a_timeout_and_the_keywords_of_a_retry_work_as_on_the_server(standing):
    server, _ = standing
    server.publish(
        "failing",
        """
        defaults: {queue: q}
        tasks:
          t: {shell: sleep 600, timeout: 1s}
          u: {shell: 'echo 连接超时; exit 3', retry: {times: 1, matching: [超时]}}
        """,
    )
    server.run("run", "failing", "--date", DAY, status=1)
    assert (server.causes("failing"), server.causes("failing", "u")) == (["timeout"], ["error", "error"])
    assert server.api.task("failing", "u")["history"][0]["exit_code"] == 3


def test_a_log_of_any_bytes_arrives_whole_before_the_result(standing):
    server, worker = standing
    server.publish("loud", "tasks: {t: {queue: q, shell: head -c 5000000 /dev/urandom | tee copy}}")
    server.run("run", "loud", "--date", DAY)
    assert server.run("logs", "loud", "t", "--date", DAY, text=False).stdout == (worker.root / "copy").read_bytes()
    server.run("delete", "loud", "--date", DAY, "--yes")
    with server.database() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM log_piece WHERE length(data) > 999").scalar() == 0


def test_no_more_run_than_there_are_slots_and_why_says_so(standing):
    server, worker = standing
    server.workflow("hog", f"defaults: {{queue: q}}\ntasks: {{a: {{shell: &a '{until('free')}'}}, b: {{shell: *a}}}}")
    for name, priority in (("late", 5), ("urgent", -5)):
        server.workflow(name, f"priority: {priority}\ntasks: {{t: {{queue: q, shell: 'true'}}}}")
    server.run("apply")
    operations = [server.api.run(name) for name in ("hog", "late", "urgent")]
    eventually(lambda: server.workers()["w1"]["running"] == 2)
    (cause,) = server.why("late", DAY)
    assert cause["message"].endswith(f'every worker of the queue "q" is taken, by hog for {DAY}')
    assert re.search(r"^q +2 +2 +2$", server.run("workers").stdout, re.MULTILINE)
    worker.write("free", "")
    assert [server.api.finish(each) for each in operations] == ["success"] * 3
    assert server.api.task("urgent")["history"][0]["id"] < server.api.task("late")["history"][0]["id"]


def test_a_worker_s_token_can_do_only_a_worker_s_work(standing):
    server, worker = standing
    server.write("secret.sh", f"echo $$ > begun; {until('done')}")
    server.publish("guarded", "tasks: {t: {queue: q, shell: {file: secret.sh}}}")
    own, other = (
        {"Authorization": f"Bearer {each}"} for each in (worker.env["DAWNLINE_TOKEN"], server.token("x", "x"))
    )
    for method, path in [*ROUTES, ("GET", "/api/v1/openapi.json"), ("GET", "/api/v1/worker/%2E%2E/workflows")]:
        if path != "/api/v1/worker/reports":
            assert server.api.bare(method, path, headers=own).status_code in (403, 404 if "%" in path else 403), path

    operation = server.api.run("guarded")
    worker.wait_for("begun")
    attempt = server.api.task("guarded")["history"][0]["id"]
    digest = server.api.get("/inventory", space="default")["sources"]["secret.sh"]
    file = f"/api/v1/worker/attempts/{attempt}/files/{digest}"
    assert [server.api.bare("GET", file, headers=each).status_code for each in (own, other)] == [200, 403]

    place = dict.fromkeys(("files", "workdir", "python", "user_home"), "/")
    identity = {"id": "0" * 16, "name": "w1", "slots": 1, "patience": 60, "place": place}
    forged = {attempt: {"log": {"offset": 0, "data": "eA=="}, "end": {"outcome": "error", "ago": 0}}}
    for queue, status in (("q", 403), ("x", 200)):
        report = {"worker": {**identity, "queue": queue}, "state": "leaving", "claims": [attempt], "attempts": forged}
        assert server.api.bare("POST", "/api/v1/worker/reports", headers=other, json=report).status_code == status
    worker.write("done", "")
    assert (server.api.finish(operation), server.api.log("guarded")) == ("success", "")
    assert server.api.bare("GET", file, headers=own).status_code == 403


def test_a_task_waits_for_its_queue_to_have_a_worker(cluster, server):
    server.publish("w", "tasks: {a: {noop: true}, t: {after: a, queue: 夜间, shell: 'true'}}")
    operation = server.api.run("w")
    eventually(lambda: server.api.instances("w") and server.api.task("w")["state"] == "queued")
    (cause,) = server.json("why", "w", "--date", DAY)["causes"]
    assert (cause["kind"], cause["fix"]) == ("no_worker", "dawnline worker --queue 夜间")
    assert {"name": "夜间", "slots": 0, "running": 0, "waiting": 1} in server.json("workers")["queues"]
    cluster.worker("w1", queue="夜间")
    assert server.api.finish(operation) == "success"


def test_a_message_that_comes_again_starts_nothing_and_no_secret_passes_the_broker(broker_url, make_cluster, wire):
    cluster, tap = make_cluster(None, broker_url), wire(broker_url)
    server = cluster.server("server", tap.url).up()
    workers = [cluster.worker(name) for name in ("w1", "w2")]
    server.publish("w", held(cluster.root, params={"password": "hunter2"}, env={"KEY": "hunter2"}))
    server.publish("later", "tasks: {t: {queue: q, shell: 'true'}}")
    operation = server.api.run("w")
    eventually((cluster.root / "events").exists)
    assert b"dawnline.claim" in tap.heard
    assert not re.search(rb"hunter2|aHVudGVyM|h1bnRlcj|odW50ZXIy|flock", tap.heard)  # Base64 too, at each alignment.

    with server.database() as connection:
        attempt = connection.exec_driver_sql("SELECT id FROM attempt").scalar()
    copies = [broker.Offer(each["id"], attempt) for each in server.workers().values()]
    sender = broker.OfferSender(broker_url)
    for _ in range(2):  # While it runs, and after it has ended.
        sender.send(copies * 3)
        (cluster.root / "go").touch()
        assert server.api.finish(operation) == "success"
        server.run("run", "later", "--date", DAY)
    assert (len((cluster.root / "events").read_text().split()), server.causes("w")) == (1, [None])
    assert (sender.problem, [each.process.poll() for each in workers]) == (None, [None, None])


def test_a_lost_message_is_sent_again_and_its_wait_is_not_in_the_timeout(broker_url, make_cluster, wire):
    cluster, link = make_cluster(None, broker_url), wire(broker_url)
    server = cluster.server("server", link.url).up()
    worker = cluster.worker("w1")
    for name in ("w", "doomed"):
        server.publish(name, f"tasks: {{t: {{queue: q, shell: echo {name} >> events, timeout: 2s}}}}")
    link.cut()
    operation, doomed = server.api.run("w"), server.api.run("doomed")
    eventually(lambda: server.workers()["w1"]["misses_offers"])
    assert [each["kind"] for each in server.why("w", DAY)] == ["unclaimed"]
    assert "No task reaches a worker" in server.run("workers").stderr
    server.run("kill", "doomed", "--date", DAY)
    assert (server.api.finish(doomed), server.causes("doomed")) == ("failed", ["killed"])
    link.mend()
    assert (server.api.finish(operation), server.causes("w"), worker.lines("events")) == ("success", [None], ["w"])


def test_work_goes_round_a_worker_that_has_lost_its_broker_until_it_is_back(broker_url, make_cluster, wire):
    cluster, link = make_cluster(None, broker_url), wire(broker_url)
    server = cluster.server("server").up()
    deaf = cluster.worker("deaf", broker=link.url)
    server.publish("w", "tasks: {t: {queue: q, shell: echo ran >> events}}")
    link.cut()
    operation = server.api.run("w")
    sound = cluster.worker("sound")
    assert (server.api.finish(operation), sound.lines("events")) == ("success", ["ran"])
    sound.process.terminate()
    sound.process.wait()
    link.mend()
    assert (server.api.finish(server.api.run("w")), deaf.lines("events")) == ("success", ["ran"])


def test_a_claim_whose_answer_is_lost_runs_once(cluster, server, wire):
    link = wire(server.url)
    worker = cluster.worker("w1", urls=[link.url])
    server.publish("w", "tasks: {t: {queue: q, shell: echo ran >> events}}")
    link.drops_answers = True
    operation = server.api.run("w")
    eventually(lambda: server.workers()["w1"]["running"])
    assert worker.lines("events") == []
    link.drops_answers = False
    assert (server.api.finish(operation), server.causes("w"), worker.lines("events")) == ("success", [None], ["ran"])


@pytest.mark.parametrize("fate", ["dies", "hangs", "is cut off"])
def test_a_task_whose_worker_is_gone_is_stopped_before_it_is_retried_elsewhere(cluster, server, wire, fate):
    link, events = wire(server.url), cluster.root / "events"
    first = cluster.worker("w1", "--patience", "3s", urls=[link.url])
    server.publish("w", held(cluster.root, retry=1))
    operation = server.api.run("w")
    eventually(events.exists)
    cluster.worker("w2")
    if fate == "is cut off":
        link.cut()
    else:
        first.process.send_signal(signal.SIGKILL if fate == "dies" else signal.SIGSTOP)
    eventually(lambda: len(events.read_text().split()) > 1)
    assert "overlap" not in events.read_text()
    assert server.workers()["w1"]["state"] == "silent"
    if fate != "dies":  # Its late word changes nothing.
        link.mend()
        first.process.send_signal(signal.SIGCONT)
        eventually(lambda: server.workers()["w1"]["state"] == "ready" and not list(first.root.glob("**/attempts/*")))
    (cluster.root / "go").touch()
    assert (server.api.finish(operation), server.causes("w")) == ("success", ["lost", None])
    assert [each["worker"] for each in server.api.task("w")["history"]] == ["w1", "w2"]


def test_tasks_outlive_a_quick_restart_of_the_worker_and_of_the_server(cluster, server):
    worker = cluster.worker("w1")
    server.write("job.sh", f"echo start | tee -a events; {until('go')}; echo end")
    server.publish("w", "tasks: {t: {queue: q, shell: {file: job.sh}}}")
    operation = server.api.run("w")
    worker.wait_for("events")
    worker.process.kill()
    worker.process.wait()
    server.crash()
    server.up()
    worker.up("--queue", "q")
    worker.write("go", "")
    assert (server.api.finish(operation), server.causes("w")) == ("success", [None])
    assert (worker.lines("events"), server.api.log("w")) == (["start"], "start\nend\n")


def test_an_engine_that_workers_cannot_reach_or_that_has_no_broker_costs_no_result(cluster, server):
    worker = cluster.worker("w1")
    server.publish("w", held(worker.root, retry=1, timeout="1h"))
    operation = server.api.run("w")
    worker.wait_for("events")
    server.run("stop")
    with server.database() as connection:
        connection.exec_driver_sql("UPDATE attempt SET patience = 0")
    worker.write("go", "")
    server.run("workers")
    eventually(lambda: server.workers()["w1"]["silent_for"] > STOPPING_SECONDS + 1)
    assert (server.causes("w"), server.api.get("/server")["idle"]) == ([], True)
    del server.env["DAWNLINE_BROKER_URL"]
    server.up()
    assert (server.api.finish(operation), server.causes("w")) == ("success", [None])
    next(line for line in worker.process.stderr if "has no broker" in line)
    assert worker.process.poll() is None


def test_reports_pass_a_proxy_that_limits_their_size(cluster, server, wire):
    link = wire(server.url)
    cluster.worker("w1", urls=[link.url])
    server.publish(
        "w", json.dumps({"tasks": {f"t{n}": {"queue": "q", "shell": "seq 200000; false"} for n in range(6)}})
    )
    assert server.api.finish(server.api.run("w")) == "failed"
    assert [server.causes("w", f"t{n}") for n in range(6)] == [["error"]] * 6
    assert 2**18 < max(map(int, re.findall(rb"Content-Length: (\d+)", link.heard))) < 2**20


def test_a_worker_ends_what_its_predecessor_left_and_that_is_lost_without_a_long_wait(cluster, server):
    worker = cluster.worker("w1")
    server.publish("w", held(worker.root))
    operation = server.api.run("w")
    (task,) = worker.wait_for("events")
    for process in worker.processes():
        with suppress(psutil.NoSuchProcess):  # The task's children come and go.
            if "dawnline" in " ".join(process.cmdline()[:4]) and "bash" not in process.name():
                process.kill()
    worker.process.wait()
    assert not is_gone(int(task))
    (mark,) = worker.root.glob(".dawnline/workers/*/.dawnline-home")
    mark.write_text("another")  # The worker then gets a new id, as it does after a restart of the machine.
    worker.up("--queue", "q")
    assert (server.api.finish(operation), server.causes("w"), is_gone(int(task))) == ("failed", ["lost"], True)
    assert len(server.api.get("/workers")["workers"]) == 1


def test_by_default_tasks_may_run_through_a_ten_minute_outage_and_are_not_retried_sooner(cluster, server):
    worker = cluster.worker("w1", "--patience", "30s")
    server.publish("w", held(worker.root))
    operation = server.api.run("w")
    worker.wait_for("events")
    worker.process.kill()
    worker.process.wait()
    worker.up("--queue", "q")
    (lease,) = worker.root.glob("**/tether")
    eventually(lambda: lease.stat().st_mtime > time.monotonic() + 660)
    server.crash()
    with server.database() as connection:
        patience = connection.exec_driver_sql("SELECT patience FROM attempt").scalar_one()
    assert time.monotonic() + patience > lease.stat().st_mtime
    worker.write("go", "")
    server.up()
    assert (server.api.finish(operation), server.causes("w")) == ("success", [None])


def test_an_operator_ends_the_tasks_of_a_worker_whose_machine_is_gone(cluster, server):
    worker = cluster.worker("w1")
    server.publish("w", held(worker.root))
    operation = server.api.run("w")
    worker.wait_for("events")
    assert "is not silent" in server.refused("workers", "--forget", "w1")
    worker.kill_all()
    eventually(lambda: server.workers()["w1"]["state"] == "silent")
    server.run("workers", "--forget", "w1")
    assert (server.api.finish(operation), server.causes("w"), server.workers()) == ("failed", ["lost"], {})


def test_on_a_worker_too_an_attempt_has_its_own_files_and_a_failed_substitution_fails(cluster, server):
    cluster.worker("w1")
    server.write("day.txt", "DAY")
    server.write("job.sh", 'cd "$DAWNLINE_FILES"; sed -i s/DAY/$bizdate/ day.txt; cat day.txt; export n=$(false)')
    server.publish("w", "tasks: {t: {queue: q, shell: {file: job.sh}, files: [day.txt]}}")
    for date in "2026-03-05", "2026-03-06":
        assert server.api.finish(server.api.run("w", date)) == "failed"
        assert server.api.log("w", date=date).startswith(f"{date.replace('-', '')}dawnline: the substitution")


def test_a_worker_drains_and_a_second_signal_kills(cluster, server):
    worker = cluster.worker("w1")
    server.publish("w", held(worker.root))
    first = server.api.run("w")
    worker.wait_for("events")
    worker.process.terminate()
    eventually(lambda: server.workers()["w1"]["state"] == "draining")
    second = server.api.run("w", "2026-03-06")
    worker.write("go", "")
    assert (worker.process.wait(60), server.api.finish(first), server.workers()) == (0, "success", {})
    assert len(worker.lines("events")) == 1

    (worker.root / "go").unlink()
    worker.up("--queue", "q")
    eventually(lambda: len(worker.lines("events")) == 2)
    worker.process.send_signal(signal.SIGINT)
    eventually(lambda: server.workers()["w1"]["state"] == "draining")
    worker.process.send_signal(signal.SIGINT)
    assert (worker.process.wait(60), server.api.finish(second)) == (0, "failed")
    assert server.api.task("w", date="2026-03-06")["cause"] == "lost"


def test_revoking_its_token_stops_a_worker_and_its_tasks(cluster, server):
    token = server.run("token", "create", "etl", "--queue", "q,r").stdout.strip()
    assert "already a token" in server.refused("token", "create", "etl", "--queue", "q")
    assert [(each["name"], each["queues"]) for each in server.json("token", "list")] == [("etl", ["q", "r"])]
    worker = cluster.worker("w1", token=token)
    server.publish("w", held(worker.root))
    server.api.run("w")
    (task,) = worker.wait_for("events")
    assert 'did you mean "etl"' in server.refused("token", "revoke", "etll")
    server.run("token", "revoke", "etl")
    assert worker.process.wait(60) == 2
    eventually(lambda: is_gone(int(task)))
    assert token.encode() not in b"".join(path.read_bytes() for path in server.home.root.glob("state.db*"))


def test_of_a_log_past_the_limit_the_start_and_the_end_are_kept(cluster, server):
    server.run("stop")
    server.env["DAWNLINE_LOG_LIMIT_MB"] = "1"
    server.up()
    worker = cluster.worker("w1")
    script = f"echo first; seq 1000000; {until('go')}; head -c {2**27} /dev/zero; echo the cause"
    server.publish("w", f"tasks: {{t: {{queue: q, shell: '{script}'}}}}")
    operation = server.api.run("w")
    eventually(lambda: server.api.task("w")["history"])
    eventually(lambda: server.run("logs", "w", "t", "--date", DAY).stdout.endswith("\n1000000\n"))
    with server.database() as connection:
        assert connection.exec_driver_sql("SELECT sum(length(data)) FROM log_piece").scalar() <= 2 * 2**20
    worker.write("go", "")
    assert server.api.finish(operation) == "success"
    log = server.run("logs", "w", "t", "--date", DAY).stdout
    head, left_out, tail = re.split(r"\ndawnline: ([\d,]+) bytes are left out, as the log is over the limit\n", log)
    written = "first\n" + "".join(f"{number}\n" for number in range(1, 1000001))
    assert (written.startswith(head), tail.lstrip("\0")) == (True, "the cause\n")
    assert all(2**19 <= len(part) <= 2**20 for part in (head, tail))
    assert len(head) + int(left_out.replace(",", "")) + len(tail) == len(written) + 2**27 + len("the cause\n")


def test_a_worker_that_cannot_work_says_why(cluster, server, project):
    env = {
        "DAWNLINE_SERVER": server.url,
        "DAWNLINE_TOKEN": server.token("t", "q"),
        "DAWNLINE_BROKER_URL": cluster.broker,
    }
    project.env["DAWNLINE_BROKER_URL"] = ""
    project.serve()
    for changes, options, words in [
        ({"DAWNLINE_BROKER_URL": ""}, (), "set DAWNLINE_BROKER_URL"),
        ({"DAWNLINE_BROKER_URL": "kafka://me:secret@host"}, (), "not a broker's URL"),
        (
            {"DAWNLINE_BROKER_URL": f"amqp://me:secret@127.0.0.1:{free_port()}"},
            (),
            "broker at 127.0.0.1 cannot be used",
        ),
        ({"DAWNLINE_TOKEN": "wrong"}, (), "is missing, wrong or has ended"),
        ({}, ("--queue", "other"), "may serve only these queues: q"),
        ({}, ("--queue", "a b"), "is not a name"),
        ({}, ("--patience", "0s"), "from 1s to 1d"),
        ({"DAWNLINE_SERVER": "", "DAWNLINE_TOKEN": ""}, (), "the server has no broker"),
    ]:
        refusal = project.refused("worker", *options, env=env | changes)
        assert words in refusal
        assert "secret" not in refusal


def test_the_embedded_warehouse_cannot_be_used_on_a_queue(project):
    project.workflow("w", "tasks:\n  t:\n    sql: select 1\n    queue: q")
    assert 'w.yaml:4: a task that uses "warehouse" cannot run on the queue "q"' in project.run("check", status=2).stdout
