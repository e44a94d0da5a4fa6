"""Faults that users of other schedulers have met, each through the real commands and a real clock."""

import time
from datetime import UTC, datetime

from tests.e2e.harness import DAY, eventually, until

VALUES = "$slot $bizdate $data_start $data_end ${bdp.system.cyctime} $[yyyy-MM-dd-1]"


def test_a_backfill_includes_both_ends_and_takes_its_dates_from_the_schedule(shared):
    shared.workflow(
        "dates",
        f"""
        schedule: daily 02:00
        timer: off
        timezone: Asia/Shanghai
        tasks:
          t:
            shell: echo "{VALUES}" >> dates
        """,
    )
    done = shared.json("backfill", "dates", "--from", "2026-03-05", "--to", "2026-03-07", "--apply")
    assert [each["bizdate"] for each in done["instances"]] == ["2026-03-05", "2026-03-06", "2026-03-07"]
    assert shared.lines("dates") == [
        f"2026-03-0{n + 1}T02:00:00+08:00 2026030{n} 2026-03-0{n} 00:00:00 2026-03-0{n + 1} 00:00:00 "
        f"2026030{n + 1}020000 2026-03-0{n}"
        for n in (5, 6, 7)
    ]


def test_a_run_by_hand_gets_the_values_that_the_timer_gave(project):
    project.serve()
    project.publish(
        "tick",
        f"""
        schedule: {{interval: 1s, from: "2026-01-01 00:00"}}
        tasks:
          t:
            shell: echo "{VALUES}" >> values
        """,
    )
    by_timer = project.wait_for("values")[0]
    project.run("run", "tick", "--slot", by_timer.split()[0])
    assert project.lines("values").count(by_timer) == 2


def test_slots_that_pass_while_the_server_is_down_run_once_with_their_own_dates(project):
    project.serve()
    project.publish(
        "tick",
        """
        schedule: {interval: 1s, from: "2026-01-01 00:00"}
        tasks: {t: {shell: echo $slot >> slots}}
        """,
    )
    project.wait_for("slots")
    project.run("stop")
    missed = int(time.time()) + 1
    eventually(lambda: time.time() > missed + 1)
    project.serve()
    eventually(lambda: datetime.fromtimestamp(missed + 2, UTC).isoformat() in project.lines("slots"))
    ran = [datetime.fromisoformat(line).timestamp() for line in project.lines("slots")]
    assert ran == [ran[0] + n for n in range(len(ran))]
    assert missed in ran


def test_an_old_success_does_not_hide_a_newer_failure(shared):
    shared.workflow("flaky", "tasks: {t: {shell: test ! -e broken}}")
    shared.workflow("flaky_reader", "depends_on: flaky\ntasks: {t: {shell: echo ran >> flaky_reader}}")
    shared.run("run", "flaky", "--date", DAY, "--apply")
    shared.write("broken", "")
    shared.run("run", "flaky", "--date", DAY, status=1)
    assert f"needs flaky for {DAY}, whose state is failed" in shared.refused("run", "flaky_reader", "--date", DAY)
    assert shared.lines("flaky_reader") == []


def test_a_waiting_reader_does_not_start_when_the_rerun_of_its_upstream_fails(shared):
    shared.workflow("again", f"tasks: {{t: {{shell: 'if [ -e second ]; then {until('fail')}; exit 1; fi'}}}}")
    shared.workflow("again_reader", "depends_on: again\ntasks: {t: {shell: echo ran >> again_reader}}")
    shared.run("run", "again", "--date", DAY, "--apply")
    shared.write("second", "")
    shared.api.run("again")
    eventually(lambda: shared.api.task("again")["state"] == "running")
    reader = shared.api.run("again_reader")
    shared.write("fail", "")
    assert f"again_reader {DAY} was not run" in shared.run("follow", str(reader), status=1).stdout
    assert shared.lines("again_reader") == []


def test_a_late_run_by_hand_satisfies_the_reader_of_its_own_date_only(shared):
    shared.workflow("late", "tasks: {t: {noop: true}}")
    shared.workflow("late_reader", "depends_on: late\ntasks: {t: {noop: true}}")
    shared.run("run", "late", "--date", DAY, "--apply")
    assert shared.api.finish(shared.api.run("late_reader")) == "success"
    assert [each["bizdate"] for each in shared.api.task("late_reader")["inputs"]] == [DAY]
    for other in ("2026-03-09", str(datetime.now(UTC).date())):
        assert f"needs late for {other}, which never ran" in shared.refused("run", "late_reader", "--date", other)


def test_a_scheduled_task_takes_the_next_worker_that_a_backfill_frees(project):
    project.env["DAWNLINE_WORKERS"] = "2"
    project.serve()
    project.publish("long", f"tasks: {{t: {{shell: 'echo $bizdate >> order; {until('go$bizdate')}'}}}}")
    project.api.backfill("long", "2026-03-01", "2026-03-31", parallel=8)
    eventually(lambda: len(project.lines("order")) == 2)
    project.publish(
        "due",
        """
        schedule: {interval: 1s, from: "2026-01-01 00:00"}
        tasks: {t: {shell: echo due >> order}}
        """,
    )
    eventually(lambda: project.api.instances("due"))
    assert len(project.lines("order")) == 2
    project.write("go20260301", "")
    eventually(lambda: len(project.lines("order")) > 2)
    assert project.lines("order")[2] == "due"
