"""The attention list has each root cause once, with the work that it blocks and a fix that works."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import insert, select

from dawnline.store.schema import tables
from tests.e2e.harness import DAY, eventually
from tests.server.api.team import NOOP
from tests.services import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES


class Space:
    """One of a test's own, so that no other's troubles show in it."""

    def __init__(self, team):
        self.team, self.api, self.name = team, team.api, team.fresh()

    def publish(self, **workflows):
        self.api.post("/publications", self.team.publication(self.name, **workflows))

    def post(self, path, **fields):
        return self.api.post(path, {"space": self.name, **fields})

    def backfill(self, workflow, first=DAY, last=DAY, **options):
        return self.api.backfill(workflow, first, last, space=self.name, **options)

    def concerns(self, **query):
        return self.api.get("/attention", space=self.name, **query)["concerns"]

    def only(self, kind):
        """Waits for that to be all that is wrong."""
        return eventually(lambda: (found := self.concerns()) and kinds(found) == [kind] and found[0])


def kinds(concerns):
    return [each["cause"]["kind"] for each in concerns]


def in_chinese(api, path, **query):
    headers = {"Authorization": f"Bearer {api.token}", "Accept-Language": "zh-CN,zh;q=0.9"}
    return api.bare("GET", f"/api/v1{path}", headers=headers, params=query).json()


@pytest.fixture
def space(team):
    return Space(team)


def test_many_dates_of_one_failure_are_one_concern(space):
    space.publish(load="tasks: {t: {shell: 'echo no such export; exit 3'}}", report=f"depends_on: load\n{NOOP}")
    assert space.concerns() == []
    space.api.finish(space.backfill("load", "2026-03-01", "2026-03-03"))
    concern = space.only("failed")
    assert (concern["instances"], concern["first"], concern["last"]) == (3, "2026-03-01", "2026-03-03")
    assert (concern["held_up"], concern["affected"]) == (0, [])  # Nothing is going to run the report.
    assert ("3" in concern["error"], concern["last_line"]) == (True, "no such export")
    cause = concern["cause"]
    assert (cause["id"], cause["task"]) == (space.api.instances(f"{space.name}/load")[-1]["id"], "t")
    assert (cause["remedy"]["action"], cause["remedy"]["dates"]) == ("resume", ["2026-03-01", "2026-03-03"])
    assert not cause["remedy"]["latest"]

    space.publish(load=NOOP)
    assert space.only("failed")["cause"]["remedy"]["latest"]
    dates = {"from": "2026-03-01", "to": "2026-03-03"}
    space.api.finish(space.post("/resumptions", workflows=["load"], latest=True, **dates)["operation"])
    assert space.concerns() == []


@pytest.mark.parametrize("is_released", [True, False])
def test_a_failure_that_cut_a_backfill_short_is_mended_by_resuming_that(space, is_released):
    space.publish(load="tasks: {t: {shell: exit 1}}", report=f"depends_on: load\n{NOOP}")
    operation = space.backfill("load", downstream=True)
    space.api.finish(operation)
    remedy = space.only("failed")["cause"]["remedy"]
    assert (remedy["action"], remedy["operation"]) == ("resume_operation", operation)
    if not is_released:  # As for a backfill that ended under 0.1.0.
        with space.team.project.database() as connection:
            connection.execute(tables.blocked_step.delete())
    space.post("/marks", workflows=["load"], date=DAY)
    if not is_released:
        cause = space.only("not_run")["cause"]
        assert (cause["workflow"], cause["remedy"]["operation"]) == ("report", operation)
        space.api.post(f"/operations/{operation}/resume")
    eventually(lambda: space.api.instances(f"{space.name}/report", state="success"))
    assert space.concerns() == []


def test_causes_are_told_in_the_language_of_the_request(space):
    space.publish(load="tasks: {t: {shell: exit 1}}", report=f"depends_on: load\n{NOOP}")
    space.api.finish(space.backfill("load"))
    asked, chinese = {"space": space.name, "workflow": "report", "date": DAY}, f"load {DAY} 的任务“t” 失败（运行出错）"
    assert space.api.get("/why", **asked)["causes"][0]["message"] == f'task "t" of load for {DAY} failed (error)'
    assert in_chinese(space.api, "/why", **asked)["causes"][0]["message"] == chinese
    assert in_chinese(space.api, "/attention", space=space.name)["concerns"][0]["cause"]["message"] == chinese


def test_a_forecast_s_obstacles_are_causes_too(space):
    space.publish(load=f"schedule: daily 02:00\n{NOOP}")
    space.post("/workflows/freeze", workflows=["load"])
    (obstacle,) = in_chinese(space.api, "/forecast", space=space.name, tomorrow=True)["instances"][0]["obstacles"]
    assert (obstacle["message"], obstacle["id"], obstacle["remedy"]["action"]) == ("load 已被冻结", None, "unfreeze")


def test_a_forecast_counts_no_task_that_the_caller_may_not_see(team):
    source, reader = Space(team), Space(team)
    source.publish(load="schedule: daily 02:00\ntasks: {a: {shell: 'true'}, b: {shell: 'true'}}")
    reader.publish(report=f"schedule: daily 02:00\ndepends_on: {source.name}/load\ntasks: {{t: {{shell: 'true'}}}}")
    notes = team.person(**{reader.name: "viewer"}).get("/forecast", tomorrow=True)["notes"]
    assert notes == ["Tasks without a recent success, which count as a second each: 1."]


def test_a_backfill_is_listed_under_the_suspension_or_freeze_that_it_waits_for(space):
    space.publish(load="on_failure: suspend\ntasks: {t: {shell: exit 1}, u: {noop: true, after: t}}", cold=NOOP)
    suspended = space.backfill("load")
    assert [each["id"] for each in space.only("suspended")["operations"]] == [suspended]
    space.post("/workflows/freeze", workflows=["cold"])
    assert kinds(space.concerns()) == ["suspended"]  # A freeze that holds nothing needs nobody.
    frozen = space.backfill("cold")
    _, concern = eventually(lambda: len(found := space.concerns()) == 2 and found)
    assert (concern["cause"]["remedy"]["action"], concern["operations"][0]["id"]) == ("unfreeze", frozen)
    answer = space.api.get("/attention", space=space.name, limit=1)
    assert (answer["total"], kinds(answer["concerns"])) == (2, ["suspended"])


def test_a_frozen_task_is_unfrozen_by_itself(space):
    space.publish(load="tasks: {t: {noop: true}, u: {noop: true, after: t}}")
    space.post("/workflows/freeze", workflows=["load:u"])
    space.backfill("load")
    assert space.only("frozen")["cause"]["remedy"]["task"] == "u"


def test_a_paused_backfill_counts_what_it_has_yet_to_run(space):
    space.publish(load=NOOP)
    operation = space.backfill("load", "2026-03-01", "2026-03-04", start_at="2100-01-01 00:00", name="March")
    assert space.concerns() == []
    space.api.post(f"/operations/{operation}/pause")
    concern = space.only("paused")
    assert (concern["instances"], concern["cause"]["message"]) == (4, "backfill March is paused")
    assert concern["cause"]["remedy"]["operation"] == operation


def test_stale_data_is_put_down_to_what_ran_again(space):
    space.publish(load=NOOP, daily=f"depends_on: load\n{NOOP}", report=f"depends_on: daily\n{NOOP}")
    space.api.finish(space.backfill("load", downstream=True))
    space.api.finish(space.backfill("load"))
    eventually(lambda: space.only("stale")["instances"] == 2)
    concern = space.only("stale")
    assert concern["cause"]["message"].startswith(f"load for {DAY} ran again")
    assert {each["workflow"] for each in concern["affected"]} == {"daily", "report"}
    assert concern["cause"]["remedy"]["action"] == "repair"


def test_a_stale_reader_of_a_failed_rerun_is_not_named_as_the_cause(space, tmp_path):
    daily = f"depends_on: load\ntasks: {{t: {{shell: 'test ! -e {tmp_path}/broken'}}}}"
    space.publish(load=NOOP, daily=daily, report=f"depends_on: daily\n{NOOP}")
    space.api.finish(space.backfill("load", downstream=True))
    space.api.finish(space.backfill("load"))
    eventually(lambda: space.only("stale")["instances"] == 2)
    (tmp_path / "broken").touch()
    space.api.finish(space.backfill("daily"))
    (stale,) = (each for each in space.concerns() if each["cause"]["kind"] == "stale")
    assert stale["cause"]["message"].startswith(f"daily for {DAY} ran again")


def test_a_queue_without_a_worker_is_one_concern(space):
    space.publish(**dict.fromkeys(("a", "b"), "tasks: {t: {shell: 'true', queue: night}}"))
    space.backfill("a"), space.backfill("b")
    eventually(lambda: space.only("no_worker")["workflows"] == 2)
    assert space.only("no_worker")["cause"]["fix"] == "dawnline worker --queue night"


def test_what_is_not_triggered_is_traced_to_a_cause_that_a_stranger_is_not_told(team):
    source, reader = Space(team), Space(team)
    source.publish(load=NOOP)
    reader.publish(report=f"schedule: '* * * * * *'\nwait_limit: 1s\ndepends_on: {source.name}/load\n{NOOP}")
    try:
        cause = reader.only("missing")["cause"]
        assert (cause["space"], cause["workflow"]) == (source.name, "load")
        eventually(lambda: team.api.instances(f"{reader.name}/report", state="not_triggered"))
        answer = team.person(**{reader.name: "viewer"}).send("GET", "/attention")
        assert kinds(answer.json()["concerns"]) == ["hidden"]
        assert f'"{source.name}"' not in answer.text
        assert "load" not in answer.text
    finally:
        reader.post("/workflows/offline", workflows=["report"])
    assert reader.concerns() == []
    assert team.person().get("/attention")["total"] == 0


def test_missed_slots_are_held_until_they_have_been_backfilled(space):
    space.publish(load=f"schedule: daily 02:00\ntimer: off\n{NOOP}")
    for day in ("2026-03-01", "2026-03-05"):
        space.api.finish(space.backfill("load", day, day))
    with space.team.project.database() as connection:  # As the timer leaves it after days without a server.
        c, id_ = tables.instance.c, space.api.instances(f"{space.name}/load")[0]["id"]
        workflow = connection.scalar(select(c.definition_id).where(c.id == id_))
        first, last = sorted(connection.scalars(select(c.period).where(c.definition_id == workflow)))[:2]
        connection.execute(insert(tables.hold).values(definition_id=workflow, first=first, last=last))
    cause = space.only("held")["cause"]
    assert (cause["remedy"]["action"], cause["remedy"]["dates"]) == ("backfill", ["2026-03-02", "2026-03-04"])
    assert cause["fix"] == "dawnline backfill load --from 2026-03-02 --to 2026-03-04 --only-unsuccessful"
    space.api.finish(space.backfill("load", "2026-03-02", "2026-03-04"))
    assert space.concerns() == []


def test_a_year_that_the_calendar_does_not_know_is_one_concern(space):
    year = datetime.now(UTC).year
    space.publish(**dict.fromkeys("ab", f"schedule: daily 00:00\nlag: 0\ncalendar: {{years: [{year - 1}]}}\n{NOOP}"))
    concern = space.only("calendar")
    assert concern["cause"]["message"].startswith("The calendar does not know the working days of")
    assert (concern["workflows"], concern["cause"]["remedy"], "`calendar`" in concern["advice"]) == (2, None, True)


def test_results_can_end_at_the_latest_date_that_has_any(space):
    space.publish(load=NOOP)
    today = datetime.now(UTC).date()
    assert space.api.get("/reports/results", space=space.name, latest=True)[-1]["bizdate"] >= str(today)
    for day in ("2013-01-09", str(today + timedelta(days=30))):
        space.api.finish(space.backfill("load", day, day))
    days = space.api.get("/reports/results", space=space.name, latest=True, days=2)
    assert [(each["bizdate"], each["total"]) for each in days] == [("2013-01-08", 0), ("2013-01-09", 1)]


def test_a_failure_holds_up_the_readers_that_fixing_it_runs(space):
    space.publish(load=NOOP, report=f"depends_on: load\n{NOOP}", unasked=f"depends_on: load\n{NOOP}")
    chosen = {"downstream": True, "exclude": ["unasked"]}
    space.api.finish(space.backfill("load", **chosen))
    space.publish(load="tasks: {t: {shell: exit 1}}")
    space.api.finish(space.backfill("load", DAY, "2026-03-06", **chosen))
    concern = space.only("failed")
    assert (concern["held_up"], [each["workflow"] for each in concern["affected"]]) == (2, ["report"])


def test_coming_slots_of_all_spaces_are_on_the_day_that_their_own_clock_shows(team):
    east, west = Space(team), Space(team)
    for each, zone, time in ((east, "Asia/Tokyo", "00:30"), (west, "America/Denver", "23:30")):
        team.api.post("/spaces/create", {"name": each.name, "timezone": zone})
        publication = team.publication(each.name, yearly=f"schedule: yearly 06-15 {time}\ntimezone: {zone}\n{NOOP}")
        team.api.post("/publications", publication)
    viewer, year = team.person(**{east.name: "viewer", west.name: "viewer"}), datetime.now(UTC).year + 1
    days = viewer.get("/reports/calendar", days=3, **{"from": f"{year}-06-14"})
    assert [each["slots"] for each in days] == [0, 2, 0]
    slots = viewer.get("/reports/slots", day=f"{year}-06-15")["items"]
    assert [each["slot"][5:] for each in slots] == ["06-15T00:30:00+09:00", "06-15T23:30:00-06:00"]
