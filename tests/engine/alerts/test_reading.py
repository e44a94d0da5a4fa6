"""Which alerts a night's events produce, with the real core and store on a virtual clock."""

import json

import pytest

from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.engine.alerts.delivery.alert_text import AlertText
from dawnline.engine.alerts.incidents import PendingSummaries
from dawnline.engine.alerts.service import LONGEST_SUMMARY_DELAY, EventReader
from dawnline.home import Home
from dawnline.store.accounts import secrets
from dawnline.store.queries import reads
from dawnline.store.scheduler import worker_logs
from dawnline.store.schema import tables as t
from dawnline.store.services import outbox
from tests.core.night import FAILS, at
from tests.services import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES

DAILY = "schedule: daily 02:00\n"
ALL = "alerts: {to_env: ALL}\n"
READER = DAILY + "depends_on: source\nwait_limit: 1h\n"


class Inbox:
    def __init__(self, night):
        self.night, self.home = night, Home(night.root / ".dawnline")
        self.home.create()

    def harvest(self):
        night, reader = self.night, EventReader(self.home, "https://dl.example.com", None, timer=True)
        until = outbox.last_event(night.connection)
        return reader.read(night.connection, night.state.catalog.copy(), until, night.now, calendars=True)

    def read(self):
        """The channel and title of each new message. `texts` has their bodies."""
        harvest = self.harvest()
        outbox.save(self.night.connection, harvest, self.night.now)
        messages = [AlertText.model_validate_json(each.content) for each in harvest.messages]
        self.texts = [message.text("email")[1] for message in messages]
        return [(each.channel, message.title) for each, message in zip(harvest.messages, messages, strict=True)]

    def write_log(self, name, day, text):
        attempt = reads.attempts(self.night.connection, self.night.instance(name, day).id)[-1]
        self.home.log(attempt.id).parent.mkdir(parents=True, exist_ok=True)
        self.home.log(attempt.id).write_text(text)

    def event(self, kind, name, day, **detail):
        workflow, period, _ = self.night.key(name, day)
        detail = json.dumps({"deadline": at("11 07:00"), "expected": None, "path": []} | detail)
        row = {"time": self.night.now, "kind": kind, "definition_id": workflow, "period": period, "detail": detail}
        self.night.connection.execute(t.event.insert(), row)


@pytest.fixture
def inbox(night, caplog):
    yield Inbox(night)
    assert not caplog.get_records("call")


def test_one_root_cause_gives_one_message_and_one_recovery(night, inbox):
    readers = {f"r{number:02}": READER for number in range(30)}
    night.apply(ALL, source=DAILY + "owner: data team", **readers, last=DAILY + "depends_on: r00")
    night.behaviours["source.t"] = [FAILS, SimulatedResult()]
    night.serve()
    night.until("11 02:01")
    inbox.write_log("source", 10, "".join(f"line {number}\n" for number in range(100)))
    assert inbox.read() == [("ALL", "[default] source 2026-03-10 failed")]
    (text,) = inbox.texts
    assert 'Cause: task "t" of source 2026-03-10 failed' in text
    assert "r07 2026-03-10 and 23 more" in text
    assert "Owner: data team" in text
    assert ("| line 99" in text, "| line 84" in text) == (True, False)
    link = f"https://dl.example.com/#/instances/{night.instance('source', 10).id}"
    assert text.endswith(f"To fix it: dawnline resume source --date 2026-03-10\n{link}")

    night.until("11 08:00")
    assert night.states("r29") == {10: "not_triggered"}
    for name in readers:
        inbox.event("late", name, 10)
        inbox.event("deadline", name, 10)
    assert inbox.read() == []

    night.amend("resume", "source", 10)
    night.wait()
    assert night.states("last") == {10: "success"}
    assert inbox.read() == [("ALL", "[default] recovered: source 2026-03-10")]
    assert inbox.read() == []


def test_a_reader_in_another_space_hears_once_and_sees_no_log(night, inbox):
    night.apply("space: ods\nalerts: {on: failed, to_env: ODS}", source=DAILY)
    reader = READER.replace("source", "ods/source") + "alerts: {to_env: BI, language: zh}"
    night.apply("space: bi", source=None, one=reader, two=reader)
    night.behaviours["source.t"] = [FAILS, SimulatedResult()]
    night.serve()
    night.until("11 02:01")
    inbox.write_log("source", 10, "private words")
    assert inbox.read() == [("ODS", "[ods] source 2026-03-10 failed")]
    assert "private words" in inbox.texts[0]
    assert "Instances held up in other spaces: 2" in inbox.texts[0]

    night.until("11 04:00")
    assert inbox.read() == [("BI", "[bi] one 2026-03-10 未触发")]
    assert "原因：ods/source 2026-03-10 的任务“t” 失败" in inbox.texts[0]
    assert "private words" not in inbox.texts[0]
    assert inbox.texts[0].endswith(f"/instances/{night.instance('one', 10).id}")
    assert "需由作业空间 ods 的运维人员处理。\n查看详情：dawnline why bi/one --date 2026-03-10\n" in inbox.texts[0]
    inbox.event("deadline", "two", 10)
    assert inbox.read() == []

    night.amend("resume", "source", 10)
    night.wait()
    assert inbox.read() == [("BI", "[bi] 已恢复：ods/source 2026-03-10")]


def test_a_first_rule_has_no_past_and_recovery_is_only_for_those_who_were_told(night, inbox):
    night.apply(w=DAILY)
    night.behaviours["t"] = [FAILS, SimulatedResult()]
    night.backfill("w", 5, kind="run")
    assert inbox.read() == []
    night.apply(ALL, w=DAILY + "owner: x")
    assert inbox.read() == []
    night.backfill("w", 5, kind="run")
    assert inbox.read() == []


def test_a_rerun_that_fails_again_is_news_and_recovers_once(night, inbox):
    night.apply(ALL, w=DAILY)
    night.behaviours["t"] = [FAILS, FAILS, SimulatedResult()]
    for title in ("w 2026-03-05 failed", "w 2026-03-05 failed", "recovered: w 2026-03-05"):
        night.backfill("w", 5, kind="run")
        assert inbox.read() == [("ALL", f"[default] {title}")]


def test_of_two_readers_that_began_alike_only_one_saves(night, inbox):
    night.apply(ALL, w=DAILY)
    night.behaviours["t"] = FAILS
    night.backfill("w", 5, kind="run")
    for harvest in [inbox.harvest(), inbox.harvest()]:
        assert len(harvest.messages) == 1
        outbox.save(night.connection, harvest, night.now)
    assert len(outbox.listing(night.connection, "default", None, (), None, 10)) == 1


def test_each_kind_goes_to_its_own_rules(night, inbox):
    rules = ", ".join(f"{{on: {kind}, to_env: {kind.upper()}}}" for kind in ("failed", "timeout", "suspended"))
    night.apply(
        f"alerts: [{rules}]",
        slow="tasks: {slow: {shell: x, timeout: 1m}}",
        stops="on_failure: suspend",
        tolerant="tasks: {t: {shell: x, allow_failure: true}}",
    )
    night.behaviours |= {"slow": SimulatedResult(seconds=600), "t": FAILS}
    night.backfill("slow", 5, kind="run")
    assert inbox.read() == [(name, "[default] slow 2026-03-05 timed out") for name in ("FAILED", "TIMEOUT")]
    assert "Error: ran past its timeout of 1m" in inbox.texts[0]
    night.backfill("stops", 5, kind="run")
    night.backfill("tolerant", 5, kind="run")
    assert inbox.read() == [("SUSPENDED", "[default] stops 2026-03-05 is suspended")]


def test_an_offline_workflow_and_a_run_of_some_tasks_are_silent(night, inbox):
    night.apply(ALL, w=DAILY, part="tasks: {a: {shell: x}, b: {shell: x}}")
    night.behaviours["t"] = FAILS
    night.backfill("w", 5, kind="run")
    night.backfill("part:a", 5)
    night.offline("w")
    assert (night.states("w"), night.states("part")) == ({5: "failed"}, {5: "not_triggered"})
    assert inbox.read() == []


def test_a_failing_backfill_gives_one_summary_at_its_end(night, inbox):
    night.apply(ALL, w=DAILY, reader="depends_on: w")
    night.behaviours = {"t": SimulatedResult(seconds=60, outcome="error"), "w.t.1": SimulatedResult(seconds=60)}
    operation = night.submit("w", 1, 9)
    for _ in range(4):
        night.wait(125)
        assert inbox.read() == []
    night.wait(125)
    assert inbox.read() == [("ALL", f"[default] backfill {operation} has failures")]
    assert "Instances: 1 succeeded, 8 failed" in inbox.texts[0]
    assert "w 2026-03-06 and 3 more" in inbox.texts[0]
    assert "Holds up" not in inbox.texts[0]  # The reader is not in the backfill, and has no schedule.
    assert inbox.texts[0].endswith(f"resume --operation {operation}\nhttps://dl.example.com/#/operations/{operation}")

    night.behaviours = {}
    night.backfill("w", 2, kind="run")
    assert inbox.read() == []
    night.steer("resume", operation)
    night.wait()
    assert inbox.read() == [("ALL", f"[default] recovered: backfill {operation}")]


def test_a_long_backfill_is_summed_up_while_it_runs_and_not_again(night, inbox):
    night.apply(ALL, w=DAILY)
    night.behaviours["t"] = SimulatedResult(seconds=LONGEST_SUMMARY_DELAY, outcome="error")
    night.submit("w", 1, 4)
    night.wait(2 * LONGEST_SUMMARY_DELAY + 1)
    assert len(inbox.read()) == 1
    assert "It has not ended" in inbox.texts[0]
    night.wait(3 * LONGEST_SUMMARY_DELAY)
    assert inbox.read() == []
    assert outbox.place(night.connection).gathered == "{}"


def test_a_backfill_that_is_resumed_and_suspended_again_is_told_again(night, inbox):
    night.apply(ALL, w=DAILY + "on_failure: suspend")
    night.behaviours = {"w.t.1": FAILS, "w.t.3": FAILS}
    night.backfill("w", 1, 4)
    summary = [("ALL", "[default] backfill 1 has failures")]
    assert inbox.read() == summary
    assert not PendingSummaries.model_validate_json(outbox.place(night.connection).gathered).has_pending_alerts

    del night.behaviours["w.t.1"]
    night.amend("resume", "w", 1)
    night.wait()
    assert night.states("w")[3] == "suspended"
    assert inbox.read() == summary
    assert 'task "t" of w 2026-03-03 failed' in inbox.texts[0]


def test_a_second_suspension_adds_nothing_while_the_first_waits(night, inbox):
    night.apply(ALL, w=DAILY + "on_failure: suspend")
    night.behaviours = {"w.t.1": FAILS, "w.t.2": SimulatedResult(seconds=600, outcome="error")}
    night.submit("w", 1, 2, parallel=2)
    night.wait(300)
    assert len(inbox.read()) == 1
    night.wait()
    assert night.states("w") == {1: "suspended", 2: "suspended"}
    assert inbox.read() == []


@pytest.mark.parametrize(("policy", "headline"), [("isolate", "failed"), ("suspend", "is suspended")])
def test_a_sub_workflows_failure_is_its_callers(night, inbox, policy, headline):
    night.apply(
        child=f"on_failure: {policy}\nalerts: {{to_env: CHILD}}",
        parent="alerts: {to_env: PARENT}\ntasks: {call: {workflow: child}}",
    )
    night.behaviours["child.t"] = FAILS
    night.backfill("parent", 5, kind="run")
    assert inbox.read() == [("PARENT", f"[default] parent 2026-03-05 {headline}")]
    assert 'task "t" of child 2026-03-05 failed' in inbox.texts[0]


def test_a_rerun_that_makes_500_instances_stale_gives_one_message(night, inbox):
    night.apply(
        "alerts: {on: stale, to_env: ALL}",
        source=DAILY,
        reader="schedule: every 2 minutes\ndepends_on: source\nmax_parallel: 8\ntasks: {t: {noop: true}}",
    )
    night.backfill("source", 5, 6)
    night.backfill("reader", 6)
    assert inbox.read() == []
    night.submit("source", 5, kind="run")
    night.wait(2)
    assert inbox.read() == []
    night.wait(5)
    assert inbox.read() == [("ALL", "[default] stale instances: 719")]
    assert "Cause: source 2026-03-05 ran again" in inbox.texts[0]
    assert inbox.read() == []


def test_what_a_backfill_makes_stale_and_then_reruns_is_not_told(night, inbox):
    night.apply("alerts: {on: stale, to_env: ALL}", source=DAILY, reader=READER)
    night.backfill("source reader", 1, 3)
    night.behaviours["reader.t"] = SimulatedResult(seconds=60)
    night.submit("source reader", 1, 3)
    night.wait(30)
    assert night.stale("reader")
    assert inbox.read() == []
    night.wait(600)
    assert inbox.read() == []


def test_a_slow_source_gives_one_forecast_and_one_missed_deadline(night, inbox):
    night.apply(ALL, source=DAILY, **dict.fromkeys("ab", "schedule: daily 05:00\ndepends_on: source"))
    night.behaviours["source.t"] = SimulatedResult(seconds=6 * 3600)
    night.serve()
    night.until("11 03:00")
    assert night.states("a") == {}
    inbox.event("late", "a", 10, expected=at("11 08:00"), path=["source", "a"])
    assert inbox.read() == [("ALL", "[default] a 2026-03-10 is expected to miss its deadline")]
    assert inbox.texts[0].startswith(
        "Deadline: 2026-03-11 07:00 UTC\nExpected to end: 2026-03-11 08:00 UTC\nCritical path: source → a\n"
        'Cause: task "t" of source 2026-03-10 is running\nHolds up: a 2026-03-10, b 2026-03-10\n'
    )
    inbox.event("late", "b", 10)
    assert inbox.read() == []
    night.until("11 07:00")
    for name in "ab":
        inbox.event("deadline", name, 10)
    assert inbox.read() == [("ALL", "[default] a 2026-03-10 missed its deadline")]


def test_a_frozen_source_is_one_cause_however_long_it_stays(night, inbox):
    night.apply(ALL, source=DAILY, reader=READER)
    night.freeze("source")
    night.serve()
    night.until("11 04:00")
    assert inbox.read() == [("ALL", "[default] reader 2026-03-10 was not triggered")]
    assert "dawnline unfreeze source" in inbox.texts[0]
    night.until("12 04:00")
    assert inbox.read() == []
    night.unfreeze("source")
    night.wait()
    assert inbox.read() == [("ALL", "[default] recovered: source")]


def test_held_slots_of_many_workflows_give_one_message(night, inbox):
    night.apply(ALL, a=DAILY, b=DAILY)
    night.serve()
    night.restart(until="25 12:00")
    night.wait()
    assert inbox.read() == [("ALL", "[default] missed slots of a and 1 more wait for an operator")]
    assert "dawnline backfill b --from 2026-03-10 --to 2026-03-24" in inbox.texts[0]


def test_an_unknown_year_is_announced_ahead_and_again_in_the_last_week(night, inbox):
    night.apply(ALL, w=DAILY + "calendar: {years: 2026}")
    message = [("ALL", "[default] w will not fire in 2027")]
    for day, expected in [("09-01", []), ("10-20", message), ("10-21", []), ("12-29", message), ("12-30", [])]:
        night.until(f"2026-{day} 00:00")
        assert inbox.read() == expected


def test_secrets_in_a_log_are_masked(night, inbox, monkeypatch):
    monkeypatch.setenv("DW", "from-the-environment")
    monkeypatch.setenv("SOME_API_KEY", "inherited-value")
    night.apply(ALL + "connections: {dw: {url: 'mysql://db/x', password_env: DW}}", w=DAILY)
    secrets.save(night.connection, secrets.make_key(inbox.home), "default", "PEM", "first-half\nsecond-half", 0)
    night.behaviours["t"] = FAILS
    night.backfill("w", 5, kind="run")
    lines = ["a from-the-environment", "b inherited-value", "c second-half", "d mysql://u:pw@h", "e password='x y'"]
    inbox.write_log("w", 5, "\n".join([*lines, "f" * 390 + "from-the-environment"]))
    inbox.read()
    expected = ["a ***", "b ***", "c ***", "d mysql://u:***@h", "e password=***", "f" * 390 + "***"]
    assert [line[2:] for line in inbox.texts[0].splitlines() if line.startswith("| ")] == expected


def test_a_log_that_a_worker_sent_is_quoted_from_its_first_whole_line(night, inbox):
    night.apply(ALL, w=DAILY)
    night.behaviours["t"] = FAILS
    night.backfill("w", 5, kind="run")
    night.connection.execute(t.attempt.update().values(queue="remote"))
    worker_logs.append(night.connection, 1, 0, b"x" * 50_000 + b"\nfrom afar \xff\n", 2**20)
    inbox.read()
    assert [line for line in inbox.texts[0].splitlines() if line.startswith("|")] == ["| from afar \ufffd"]


def test_a_forecast_made_before_the_slot_blames_nothing(night, inbox):
    night.apply(ALL, w=DAILY)
    night.serve()
    inbox.event("late", "w", 10, expected=at("11 08:00"), path=["w"])
    inbox.read()
    assert "Critical path: w\nTo see more: dawnline forecast w\n" in inbox.texts[0]


def test_a_critical_path_is_worded_in_the_language_of_the_rule(night, inbox):
    night.apply("alerts: {to_env: ALL, language: zh}\n", w=DAILY)
    night.serve()
    path = {"path": ["work in another space", "w"], "path_codes": ["forecasts.work_elsewhere", None]}
    inbox.event("late", "w", 10, expected=at("11 08:00"), **path)
    inbox.read()
    assert "关键路径：其他作业空间的任务 → w" in inbox.texts[0]


def test_what_is_stuck_has_a_cause_and_no_critical_path(night, inbox):
    night.apply(ALL, w=DAILY)
    night.freeze("w")
    night.serve()
    inbox.event("late", "w", 10, path=["w is frozen"])
    assert len(inbox.read()) == 1
    assert "Cause: w 2026-03-10 is frozen" in inbox.texts[0]
    assert "Critical path" not in inbox.texts[0]
