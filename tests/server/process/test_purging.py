"""Retention removes logs and history, and nothing that a rule reads."""

import json

import pytest
from sqlalchemy import func, select

from dawnline.errors import InputError
from dawnline.server.process.settings import read_settings
from dawnline.store.database import open_database
from dawnline.store.schema import tables as t
from dawnline.store.services import retention
from tests.e2e.harness import DAY, eventually, until
from tests.services import ON_BOTH_DATABASES

DAYS = ["2026-03-03", "2026-03-04", DAY]
NEVER_PURGED = (t.instance, t.task_state, t.input_, t.operation, t.version, t.blob)
UP = """
schedule: daily 02:00
timer: off
params: {region: east}
tasks:
  t: {shell: 'echo $region $bizdate; [ ! -e broken-$bizdate ]; export n=$bizdate', outputs: [n]}
  u: {after: t, shell: echo $region $n}
"""
DOWN = "schedule: daily 03:00\ntimer: off\ndepends_on: up\ntasks: {t: {shell: echo down}}"


def rows(project, *tables):
    with project.database() as connection:
        return [sorted(connection.execute(table.select()).all()) for table in tables]


def count(project, table, *conditions):
    with project.database() as connection:
        return connection.scalar(select(func.count()).select_from(table).where(*conditions))


def age(project, days):
    """As if all had happened that long ago."""
    times = {t.attempt: ("started", "ended"), t.run: ("ended",), t.event: ("time",), t.operation: ("created", "ended")}
    with project.database() as connection:
        for table, names in times.items():
            connection.execute(table.update().values({name: table.c[name] - days * 86400 for name in names}))


def await_alerts(project):
    eventually(
        lambda: not count(project, t.event, t.event.c.sequence > select(t.alert_cursor.c.sequence).scalar_subquery())
    )


def purge(project, **request):
    return {name: number for name, number in project.api.post("/purges", request).items() if number}


def what_the_rules_see(api):
    causes = [api.get("/why", workflow=name, date=day) for name in ("up", "down") for day in DAYS]
    plans = [api.send("POST", path, json={**body, "dry_run": True}).json() for path, body in (
        ("/repairs", {}),
        ("/resumptions", {"workflows": ["up"], "date": DAY}),
        ("/reruns", {"workflows": ["up"], "date": DAYS[0]}),
        ("/runs", {"workflow": "down", "date": DAYS[1]}),
    )]  # fmt: skip
    assert all(plan["instances"] for plan in plans)
    return causes, plans


@ON_BOTH_DATABASES
def test_a_purge_changes_nothing_that_a_dependency_why_resume_rerun_or_repair_sees(project):
    api = project.api
    project.workflow("up", UP)
    project.workflow("down", DOWN)
    project.write("broken-20260305", "")
    project.run("apply")
    backfill = api.backfill("up", DAYS[0], DAY, downstream=True)
    assert api.finish(backfill) == "failed"
    assert api.finish(api.run("up", DAYS[0], params={"region": "west"})) == "success"
    seen = what_the_rules_see(api)
    assert {cause["kind"] for each in seen[0] for cause in each["causes"]} == {"failed", "stale"}
    assert purge(project) == {}

    age(project, 100)
    assert purge(project, dry_run=True).keys() == {"dry_run", "logs", "log_bytes"}
    assert api.log("up", date=DAYS[1]) == "east 20260304\n"
    assert project.run("purge").stdout == "Removed 9 logs (0.0 MiB).\n"
    assert "has been purged" in project.run("logs", "up", "t", "--date", DAYS[1]).stdout
    assert not list(project.home.logs.glob("*/*"))

    age(project, 400)
    await_alerts(project)
    kept = rows(project, *NEVER_PURGED), api.get("/instances")
    audit = count(project, t.event, t.event.c.actor.is_not(None))
    promised = purge(project, dry_run=True)
    assert {"dry_run": True, **purge(project)} == promised
    assert (promised["attempts"], promised["runs"], promised["plan_steps"]) == (9, 1, 1)
    assert count(project, t.attempt) == 0
    assert count(project, t.event, t.event.c.actor.is_(None)) <= 1 < promised["events"]  # The newest was spared.
    assert count(project, t.event, t.event.c.actor.is_not(None)) == audit + 1
    assert "have been purged" in project.refused("logs", "up", "t", "--date", DAY)
    assert what_the_rules_see(api) == seen
    assert (rows(project, *NEVER_PURGED), api.get("/instances")) == kept

    project.run("stop")
    (project.root / "broken-20260305").unlink()
    project.run("resume", "--operation", str(backfill))
    project.run("rerun", "up", "--date", DAYS[0], "--task", "u")
    assert api.log("up", "u", DAYS[0]) == "west 20260303\n"
    assert "attempt 1 of" in project.refused("logs", "up", "u", "--date", DAYS[0], "--attempt", "1")
    assert api.finish(api.post("/repairs", {})["operation"]) == "success"
    assert {(each["state"], each["stale"]) for each in api.get("/instances")["items"]} == {("success", False)}


@ON_BOTH_DATABASES
def test_unfinished_work_stays_whole_and_leftovers_go(project):
    api = project.api
    project.write("job.sh", "echo first version")
    project.workflow("old", "tasks: {t: {shell: {file: job.sh}}}")
    project.publish("w", f"tasks: {{t: {{shell: echo done}}, u: {{after: t, shell: 'echo >> runs; {until('go')}'}}}}")
    project.run("apply")
    assert api.finish(api.run("old")) == "success"
    project.write("job.sh", "echo second version")
    project.run("apply")
    operation = api.run("w")
    project.wait_for("runs")
    with project.database() as connection:  # Two plans were being staged: one long ago, one just now.
        step = dict(connection.execute(t.plan_item.select().limit(1)).one()._mapping)
        connection.execute(t.plan_item.insert(), [step | {"operation_id": id_} for id_ in (3, 5)])
        last = dict(connection.execute(t.operation.select().where(t.operation.c.id == 1)).one()._mapping)
        connection.execute(t.operation.insert(), last | {"id": 4, "request_id": "later"})
        connection.execute(t.log_piece.insert(), [{"attempt_id": id_, "start": 0, "data": b"abc"} for id_ in (1, 2)])
    age(project, 2)
    await_alerts(project)

    purged = purge(project, history="0s")
    assert (purged["attempts"], purged["logs"], purged["file_copies"], purged["plan_steps"]) == (1, 2, 1, 2)
    assert [row.operation_id for row in rows(project, t.plan_item)[0]] == [operation, 5]
    assert [row.attempt_id for row in rows(project, t.log_piece)[0]] == [2]
    assert (api.log("w"), list(project.home.files.glob("**/job.sh"))) == ("done\n", [])
    project.run("rerun", "old", "--date", DAY, "--original")
    assert api.log("old") == "first version\n"
    project.crash()
    project.write("go", "")
    project.run("follow", str(operation))
    assert len(project.lines("runs")) == 1


def test_a_server_purges_by_itself_and_keeps_the_newest_event(project):
    project.env |= {"DAWNLINE_KEEP_HISTORY": "1s", "DAWNLINE_KEEP_AUDIT": "1s", "DAWNLINE_LOG_FORMAT": "json"}
    server = project.serve()
    project.publish("w", "tasks: {t: {shell: echo hello}}")
    assert project.api.finish(project.api.run("w")) == "success"
    assert (
        next(line for line in map(json.loads, server.stderr) if "logs" in line or "exception" in line)["event"]
        == "purged"
    )
    eventually(lambda: (count(project, t.attempt), count(project, t.event)) == (0, 1))


def test_events_that_alerts_have_yet_to_read_are_kept(tmp_path):
    database = open_database(tmp_path / "state.db")
    with database.begin() as connection:
        connection.execute(t.event.insert(), [{"time": 1, "kind": "failed", "detail": ""}] * 1200)
    for cursor, gathered, last in [
        (0, "{}", 0),
        (700, "{}", 700),
        (700, '{"stale": {"after": 9}}', 9),
        (1200, "{}", 1199),
    ]:
        with database.begin() as connection:
            connection.execute(t.alert_cursor.update().values(sequence=cursor, gathered=gathered))
        batches = list(retention.events(database, 2, 2, of_users=False))
        assert [key for batch in batches for (key,) in batch] == list(range(1, last + 1))
        assert all(len(batch) <= retention.BATCH for batch in batches)
    database.dispose()


@pytest.mark.parametrize("name", ["KEEP_LOGS", "KEEP_HISTORY", "LOG_LIMIT_MB", "LOG_FORMAT"])
def test_a_bad_setting_is_named(monkeypatch, name):
    monkeypatch.setenv(f"DAWNLINE_{name}", "-30")
    with pytest.raises(InputError, match=f'^DAWNLINE_{name} is "-30": '):
        read_settings()
