"""Several real servers on one PostgreSQL database."""

import shutil
import signal
import time
from collections import Counter
from contextlib import closing
from datetime import datetime
from itertools import pairwise

import psycopg
import pytest

from dawnline.store.database import for_writing, open_database, postgresql_url
from dawnline.store.scheduler import leases
from dawnline.store.schema.statements import Cursor
from tests.cluster.machines import OwnPostgresql, free_port
from tests.e2e.harness import DAY, eventually, until
from tests.e2e.tenants import NOOP
from tests.services import setting

HELD = f"tasks: {{t: {{retry: 1, shell: 'echo start >> events; {until('go')}; echo end >> events; echo done'}}}}"


def ticking(seconds):
    return f'schedule: {{interval: {seconds}s, from: "2026-01-01 00:00"}}\n{NOOP}'


@pytest.fixture
def pair(postgresql, make_cluster):
    cluster = make_cluster(postgresql)
    leader, follower = cluster.server("a").up(), cluster.server("b").up()
    eventually(lambda: len(leader.api.get("/servers")) == 2)
    assert (leader.leads, follower.leads) == (True, False)
    return leader, follower


def successes(server):
    """By slot, in seconds. No slot is skipped, and each instance has had one run and one attempt."""
    with server.database() as connection:
        rows = connection.exec_driver_sql(
            "SELECT slot, run, attempts FROM instance JOIN task_state ON instance_id = id WHERE succeeded"
        ).all()
    assert {(run, attempts) for _, run, attempts in rows} <= {(1, 1)}
    return Counter(int(slot) for slot, _, _ in rows)


def require_every_slot_until_now(server, workflows, seconds):
    now = time.time()
    eventually(lambda: any(slot > now and count == workflows for slot, count in successes(server).items()))
    slots = {slot: count for slot, count in sorted(successes(server).items()) if slot <= now}
    assert set(slots.values()) == {workflows}
    assert {later - earlier for earlier, later in pairwise(slots)} == {seconds}


def test_two_servers_give_one_instance_a_slot_through_a_kill_of_the_leader(pair):
    leader, follower = pair
    for number in range(200):
        follower.workflow(f"w{number}", ticking(3))
    follower.run("apply")
    eventually(lambda: len(successes(leader)) >= 2)
    leader.crash()
    assert follower.json("run", "w0", "--adhoc")["state"] == "success"  # The command waits through the change.
    follower.run("delete", "w0", "--id", str(follower.json("instances", "--adhoc")[0]["id"]), "--yes")
    assert follower.leads
    leader.up()
    assert not leader.leads
    require_every_slot_until_now(follower, 200, 3)
    assert sorted(each["state"] for each in leader.json("servers")) == ["follower", "leader"]


def test_a_leader_that_wakes_after_its_lease_writes_nothing(pair):
    leader, follower = pair
    leader.publish("tick", ticking(1))
    eventually(lambda: successes(leader))
    leader.process.send_signal(signal.SIGSTOP)
    asked = follower.start("freeze", "tick")  # It is passed to the paused leader first.
    eventually(lambda: follower.leads)
    assert (asked.communicate()[1], asked.returncode) == ("", 0)
    follower.run("unfreeze", "tick")
    follower.run("servers", "--server", f"{leader.url},{follower.url}", env={"DAWNLINE_TOKEN": follower.api.token})
    follower.run("offline", "tick")
    with follower.database() as connection:
        connection.exec_driver_sql("CREATE TABLE before AS SELECT * FROM instance")

    leader.process.send_signal(signal.SIGCONT)  # In its memory, the workflow is online and many slots are due.
    eventually(lambda: not leader.leads)
    eventually(lambda: [each["state"] for each in leader.json("workflows")] == ["published"])
    with follower.database() as connection:
        assert connection.exec_driver_sql("TABLE instance EXCEPT TABLE before").all() == []
    assert follower.leads
    assert leader.json("online", "tick")


def test_a_transaction_of_an_old_leader_neither_holds_up_the_next_nor_commits(postgresql):
    database = open_database(postgresql_url(postgresql))
    with database.execution_options(isolation_level="AUTOCOMMIT").connect() as contender:
        old = leases.take(contender, "a", even_own=False)
        paused = for_writing(database).connect()
        paused.begin()
        assert leases.fence(Cursor(paused), old)
        paused.exec_driver_sql("UPDATE engine_state SET attempt = 7")
        assert leases.renew(contender, old)
        assert leases.take(contender, "b", even_own=True) is None

        leases.release(contender, old)
        new = leases.take(contender, "b", even_own=False)
        with pytest.raises(Exception, match=r"terminating connection|server closed"):
            paused.commit()
        paused.close()
        assert contender.exec_driver_sql("SELECT attempt FROM engine_state").scalar() == 0
        assert [leases.fence(Cursor(contender), each) for each in (old, new)] == [False, True]
        assert not leases.renew(contender, old)


def test_the_fence_holds_even_before_the_leader_has_learnt_of_its_loss(postgresql, make_cluster):
    server = make_cluster(postgresql).server("a").up()
    server.publish("w", "tasks: {t: {shell: echo ran >> events}}")
    with psycopg.connect(postgresql) as other:
        other.execute("SELECT FROM server FOR UPDATE")  # Its next round stops here, before it renews the lease.
        waits = "SELECT count(*) FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))"
        eventually(lambda: other.execute(waits).fetchone()[0])
        with server.database() as connection:
            connection.exec_driver_sql("UPDATE lease SET generation = generation + 1, holder = 'another'")
        assert server.leads
        response = server.api.send("POST", "/workflows/freeze", json={"workflows": ["w"]})
        assert (response.status_code, "does not lead" in response.text) == (503, True)
    with server.database() as connection:
        assert connection.exec_driver_sql("SELECT frozen FROM definition").scalar() is False


def test_a_restart_of_the_database_loses_no_slot_and_no_task(make_cluster):
    with closing(OwnPostgresql()) as database:
        cluster = make_cluster(database.url, setting("TEST_REDIS_URL"))
        servers = cluster.server("a").up(), cluster.server("b").up()
        worker = cluster.worker("w1", queue="default")
        servers[0].workflow("tick", ticking(1))
        servers[0].workflow("w", HELD)
        servers[0].run("apply")
        operation = servers[1].api.run("w")
        worker.wait_for("events")

        database.crash()
        for server in servers:
            eventually(lambda server=server: server.api.bare("GET", "/readyz").status_code == 503)
            assert "database does not answer" in server.api.send("GET", "/instances").json()["error"]
        worker.write("go", "")
        eventually(lambda: len(worker.lines("events")) == 2)
        database.up()

        for server in servers:
            eventually(lambda server=server: server.api.bare("GET", "/readyz").status_code == 200)
        assert servers[1].json("follow", str(operation))["state"] == "success"
        assert (worker.lines("events"), servers[0].api.log("w")) == (["start", "end"], "done\n")
        servers[0].run("delete", "w", "--date", DAY, "--yes")
        require_every_slot_until_now(servers[0], 1, 1)
        assert [server.process.poll() for server in servers] == [None, None]


def test_a_task_on_a_worker_outlives_the_leader(postgresql, make_cluster):
    cluster = make_cluster(postgresql, setting("TEST_RABBITMQ_URL"))
    leader, follower = cluster.server("a").up(), cluster.server("b").up()
    worker = cluster.worker("w1", queue="default")
    follower.publish("w", HELD)
    operation = follower.api.run("w")
    worker.wait_for("events")
    leader.crash()
    eventually(lambda: follower.leads)
    worker.write("go", "")
    assert follower.api.finish(operation) == "success"
    assert (worker.lines("events"), follower.causes("w"), follower.api.log("w")) == (["start", "end"], [None], "done\n")


def test_any_server_takes_any_request_and_any_server_s_token(pair):
    leader, follower = pair
    follower.publish("每日", NOOP)
    assert [each["name"] for each in follower.json("workflows")] == ["每日"]
    assert follower.json("run", "每日", "--date", DAY)["state"] == "success"
    assert follower.json("why", "每日", "--date", "2026-03-06") == leader.json("why", "每日", "--date", "2026-03-06")
    assert follower.refused("kill", "每日", "--date", DAY) == leader.refused("kill", "每日", "--date", DAY)

    (follower.root / "workflows/每日.yaml").unlink()
    follower.publish("daily", f"renamed_from: 每日\n{NOOP}")
    urls = f"http://127.0.0.1:{free_port()},{follower.url}"
    listed = leader.run("instances", "--server", urls, env={"DAWNLINE_TOKEN": leader.api.token}).stdout
    assert "daily" in listed
    assert "give --server the one" in leader.refused("stop", "--server", urls)


def test_a_leader_that_is_stopped_hands_over_without_waiting_for_its_lease(pair):
    leader, follower = pair
    with leader.database() as connection:
        connection.exec_driver_sql("CREATE TABLE released (LIKE lease)")
        connection.exec_driver_sql(
            "CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql "
            "AS 'BEGIN INSERT INTO released SELECT NEW.*; RETURN NEW; END'; "
            "CREATE TRIGGER keep AFTER UPDATE ON lease FOR EACH ROW WHEN (NEW.expires = 0) EXECUTE FUNCTION keep()"
        )
    leader.run("stop")
    eventually(lambda: follower.leads)
    with leader.database() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM released").scalar() == 1

    leader.publish("w", NOOP)  # A command in the stopped server's home goes through the new leader.
    assert (leader.address.timer, leader.leads, follower.leads) == (False, False, True)
    follower.run("stop")
    assert "no server that shares this database is running" in leader.refused("freeze", "w")


def test_with_several_servers_no_task_runs_on_one_until_the_others_are_forgotten(pair):
    leader, follower = pair
    leader.workflow("sql", "tasks: {t: {sql: CREATE TABLE t (n int)}}")
    leader.workflow("w", "tasks: {t: {shell: echo ran >> events}}")
    leader.run("apply")
    operation = leader.api.run("w")
    (cause,) = eventually(lambda: [each for each in follower.why("w", DAY) if "no worker is" in each["message"]])
    assert (cause["kind"], cause["fix"]) == ("no_worker", "dawnline worker --queue default")
    assert "several servers" in cause["message"]
    headers = {"Authorization": f"Bearer {follower.api.token}", "Accept-Language": "zh"}
    assert "队列“default”没有执行节点" in follower.api.bare("GET", "/api/v1/attention", headers=headers).text
    assert "a file of one server" in leader.run("run", "sql", "--date", DAY, status=1).stdout
    assert "a file of one server" in follower.refused("sql", "select 1")

    (other,) = (each["id"] for each in leader.json("servers") if each["state"] == "follower")
    assert "stop it first" in leader.refused("servers", "--forget", other)
    follower.run("stop")
    assert (leader.lines("events"), "down" in leader.run("servers").stdout) == ([], True)
    assert len(leader.json("servers", "--forget", other)) == 1
    assert (leader.api.finish(operation), leader.lines("events")) == ("success", ["ran"])
    assert "is missing, wrong or has ended" in leader.refused(
        "workflows", "--server", leader.url, env={"DAWNLINE_TOKEN": follower.api.token}
    )


def test_what_another_server_ran_itself_is_lost_and_not_retried(postgresql, make_cluster):
    """The second home is a copy of the first, as when a project's folder is copied to a new machine."""
    cluster = make_cluster(postgresql)
    first, second = cluster.server("a").up(), cluster.server("b")
    shutil.copytree(first.home.root, second.home.root)
    first.publish("w", HELD)
    operation = first.api.run("w")
    first.wait_for("events")
    first.crash()
    second.up()
    assert second.json("follow", str(operation), status=1)["state"] == "failed"
    (attempt,) = second.api.task("w")["history"]
    assert (attempt["cause"], "may still be running" in attempt["message"]) == ("lost", True)
    assert f"in the home of {attempt['worker']}" in second.api.log("w")


def test_servers_that_start_together_make_the_schema_once(postgresql, make_cluster):
    cluster = make_cluster(postgresql)
    servers = [cluster.server(name) for name in "abc"]
    for process in [each.start("serve", "--port", "0", "--json") for each in servers]:
        assert "url" in process.stdout.readline()
    assert sorted(each.leads for each in servers) == [False, False, True]
    created = [datetime.fromisoformat(each["created"]) for each in servers[0].json("token", "list")]
    assert len(created) == 3
