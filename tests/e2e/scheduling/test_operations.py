"""Faults that users of other schedulers have met while operating them."""

import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.e2e.harness import DAY, eventually, until

AWKWARD = "a=b $HOME `id` 'q' \"d\" \\n ${bizdate} $[yyyy]\n第二行 \n"
WORKFLOWS = {
    "pair": "tasks: {a: {noop: true}, b: {shell: 'test ! -e break_b'}}",
    "needs_a": "depends_on: [{workflow: pair, task: a}]\ntasks: {t: {noop: true}}",
    "chained": """
        previous: success
        tasks: {t: {shell: 'echo $bizdate in >> chain; sleep 0.02; echo $bizdate out >> chain'}}
        """,
    "source": "tasks: {t: {noop: true}}",
    "reader": f"depends_on: source\ntasks: {{t: {{shell: 'echo x > reading; {until('go')}'}}}}",
    "outputs": """
        tasks:
          exported:
            shell: echo exported >> ran; text=$(cat awkward; echo .); export text=${text%.}
            outputs: [text, {outcome: result}, {seconds: duration}]
          queried: {sql: "SELECT 'x=1; --' AS cell", outputs: [cell]}
          fragile: {after: [exported, queried], shell: 'test -e mended'}
          t:
            after: fragile
            shell: printf '%s|' "$text" "$cell" "$outcome" "$seconds"
        """,
}


@pytest.fixture(scope="module", autouse=True)
def published(shared):
    for name, text in WORKFLOWS.items():
        shared.workflow(name, text)
    shared.run("apply")


def midday():
    """Now, in a zone where no edit of a clock time by an hour crosses midnight."""
    return datetime.now(ZoneInfo(f"Etc/GMT{datetime.now(UTC).hour - 12:+}"))


def publish_daily(project, name, at):
    schedule = f"schedule: '{at.second} {at.minute} {at.hour} * * ?'\ntimezone: {at.tzinfo.key}"
    project.publish(name, f"{schedule}\ntasks: {{t: {{shell: echo $bizdate >> {name}}}}}")


def let_pass(project, moment):
    """Once the engine answers after it, the timer has dealt with that moment."""
    eventually(lambda: time.time() > moment + 1)
    project.api.get("/server")


def test_going_offline_and_online_again_fires_nothing(shared):
    shared.publish("tick", 'schedule: {interval: 1s, from: "2026-01-01 00:00"}\ntasks: {t: {noop: true}}')
    eventually(lambda: shared.api.instances("tick"))
    shared.run("offline", "tick")
    left, before = time.time(), shared.api.instances("tick")
    let_pass(shared, left + 1)
    returned = time.time()
    shared.run("online", "tick")
    after = eventually(lambda: shared.api.instances("tick")[len(before) :])
    shared.run("offline", "tick")
    assert datetime.fromisoformat(after[0]["slot"]).timestamp() > returned
    assert {each["run"] for each in shared.api.instances("tick")} == {1}


def test_a_task_s_success_counts_though_another_of_its_instance_is_rerun(shared):
    shared.api.finish(shared.api.run("pair"))
    shared.write("break_b", "")
    shared.run("rerun", "pair", "--date", DAY, "--task", "b", status=1)
    shared.run("run", "needs_a", "--date", DAY)
    assert [shared.api.task("pair", name)["attempts"] for name in "ab"] == [1, 2]


def test_a_chain_of_previous_successes_keeps_date_order_whatever_parallel_says(shared):
    shared.run("backfill", "chained", "--from", "2026-03-01", "--to", "2026-03-09", "--parallel", "8")
    assert shared.lines("chain") == [f"2026030{day} {way}" for day in range(1, 10) for way in ("in", "out")]


def test_resume_runs_no_finished_task_again_and_their_outputs_reach_the_rest(shared):
    (shared.root / "awkward").write_text(AWKWARD)
    shared.run("run", "outputs", "--date", DAY, status=1)
    kept = shared.api.task("outputs", "exported")["outputs"]
    shared.crash()  # So that they come from the disk.
    shared.serve()
    shared.write("mended", "")
    shared.run("resume", "outputs", "--date", DAY)
    assert shared.api.log("outputs") == f"{AWKWARD}|x=1; --|true|{kept['seconds']}|"
    assert float(kept["seconds"]) >= 0
    assert shared.lines("ran") == ["exported"]
    assert shared.api.task("outputs", "queried")["attempts"] == 1


def test_a_reader_whose_source_is_rerun_under_it_ends_stale(shared):
    shared.api.finish(shared.api.run("source"))
    reading = shared.api.run("reader")
    shared.wait_for("reading")
    shared.run("rerun", "source", "--date", DAY)
    shared.write("go", "")
    assert shared.api.finish(reading) == "success"
    assert [each["workflow"] for each in shared.json("instances", "--stale")] == ["reader"]


def test_the_timer_runs_again_what_was_run_by_hand_before_its_slot(shared):
    now = midday()
    yesterday = now.date() - timedelta(days=1)
    publish_daily(shared, "early", now + timedelta(hours=1))
    shared.run("run", "early", "--date", str(yesterday))
    publish_daily(shared, "early", datetime.now(now.tzinfo) + timedelta(seconds=3))  # Brings the slot near.
    eventually(lambda: len(shared.lines("early")) == 2)
    assert shared.lines("early") == [f"{yesterday:%Y%m%d}"] * 2
    assert [(each["run"], each["operation"]) for each in shared.api.instances("early")] == [(2, None)]


def test_moving_a_daily_time_across_now_runs_that_date_once(shared):
    now = midday()
    publish_daily(shared, "moved", now + timedelta(minutes=30))
    publish_daily(shared, "moved", now - timedelta(minutes=30))
    assert shared.wait_for("moved") == [f"{now - timedelta(days=1):%Y%m%d}"]
    soon = datetime.now(now.tzinfo) + timedelta(seconds=3)
    publish_daily(shared, "moved", soon)
    let_pass(shared, soon.timestamp())
    assert [(each["run"], each["state"]) for each in shared.api.instances("moved")] == [(1, "success")]
