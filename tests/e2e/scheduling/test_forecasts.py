"""Deadlines, forecasts and reports, through the real command and server."""

from datetime import UTC, datetime, timedelta

from tests.e2e.harness import DAY, eventually, until


def test_a_server_tells_of_a_deadline_before_and_after_it_is_missed(project):
    anchor = (datetime.now(UTC) + timedelta(days=1)).replace(microsecond=0)
    project.workflow("source", "tasks: {t: {shell: exit 1}}")
    project.workflow("tick", "schedule: {interval: 5s, from: '2026-01-01 00:00'}\ndeadline: 1s\n" + held())
    schedule = f"schedule: {{interval: 1d, from: '{anchor - timedelta(hours=1):%Y-%m-%d %H:%M}'}}"
    project.workflow("slow", f"{schedule}\ndeadline: 0.5s\ntasks: {{t: {{shell: sleep 1}}}}")
    project.run("apply")
    project.serve()

    def told(workflow, kind):
        with project.database() as state:
            query = f"SELECT count(*) FROM event JOIN definition d ON d.id = definition_id WHERE d.name = '{workflow}'"
            return state.exec_driver_sql(f"{query} AND event.kind = '{kind}'").fetchone()[0]

    eventually(lambda: told("slow", "late") == 1 and told("tick", "deadline"))
    assert told("slow", "deadline") == 0
    assert "missed" in {each["verdict"] for each in project.json("forecast", "tick")["instances"]}
    shown = project.run("forecast", "slow").stdout + project.run("forecast", "slow", "--tomorrow").stdout
    assert " late" in shown
    assert "The critical path to the end of slow" in shown
    project.write("go", "")


def test_a_date_from_before_a_workflow_went_online_has_no_deadline_to_miss(project):
    project.workflow("mart", "schedule: daily 02:00\ndeadline: '07:00'\n" + held())
    project.run("apply")
    project.run("run", "mart", "--date", DAY, "--detach")
    old = eventually(lambda: [it for it in project.json("forecast")["instances"] if it["bizdate"] == DAY])
    project.write("go", "")
    assert [(each["verdict"], each["deadline"]) for each in old] == [(None, None)]


def held():
    return f"tasks: {{t: {{shell: '{until('go')}'}}}}"


def test_reports_count_what_has_run_and_what_is_to_come(project):
    project.write("in.csv", "id\n1\nx\n3\n")
    sync = "{from: {file: in.csv}, to: {table: t}, mode: replace, types: {id: integer}, dirty_limit: 1}"
    project.workflow("load", f"schedule: daily 02:00\ntasks: {{t: {{sync: {sync}}}, done: {{noop: true, after: t}}}}")
    pair = "tasks: {a: {shell: sleep 0.2}, b: {shell: exit 1}}"
    project.workflow("pair", f"schedule: every 6 hours\ntask_limit: 1\n{pair}")
    project.run("apply")
    project.run("backfill", "load", "--from", "2026-03-04", "--to", DAY)
    project.run("run", "pair", "--date", DAY, status=1)

    totals = project.json("report", "totals")
    assert (totals["online"], totals["instances"]) == (2, {"failed": 4})
    assert totals["types"] == {"shell": 2, "sync": 1, "noop": 1}
    days = project.json("report", "results", "--from", "2026-03-03", "--to", DAY)
    assert [day["states"] for day in days] == [{}, {"success": 1}, {"success": 1, "failed": 4}]
    assert project.json("report", "results", "load", "--from", DAY, "--to", DAY)[0]["total"] == 1
    assert "more than 366 days" in project.refused("report", "results", "--from", "2020-01-01")

    attempts = project.json("report", "tasks", "load", "t")[0]["attempts"]
    keys = ("bizdate", "origin", "rows_read", "rows_written", "rows_dirty")
    assert [[each[key] for key in keys] for each in attempts] == [
        [day, "backfill", 3, 2, 1] for day in ("2026-03-04", DAY)
    ]
    first, second = project.json("report", "tasks", "pair")
    assert second["median_queued"] >= first["median_seconds"] - 0.1 > 0
    assert (second["median_seconds"], len(second["attempts"])) == (None, 4)

    later = project.json("report", "calendar")[3]
    assert (later["workflows"], later["slots"], later["more"]) == (2, 5, False)
    slots = project.json("report", "calendar", later["day"])
    assert [each["workflow"] for each in slots] == ["pair", "load", "pair", "pair", "pair"]
    for arguments in (["totals"], ["results"], ["calendar"], ["tasks", "load"], ["tasks", "load", "t"]):
        assert len(project.run("report", *arguments).stdout.splitlines()) > 2
