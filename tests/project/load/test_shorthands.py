"""`outputs`, `catchup` and `calendar`, in all the ways in which they are written."""

from datetime import UTC, date, datetime

import pytest

from dawnline.model.definitions.workflow import Catchup, Definition
from dawnline.project.checks.checker import check_definitions

TASKS = "tasks: {a: {noop: true}}\n"
DAILY = TASKS + "schedule: daily 02:00\nstart: 2026-01-01\n"
CALENDARS = "calendars: {office: {holidays: [2026-03-03]}, home: {name: CN, holidays: 2026-03-04}, china: CN}"


@pytest.mark.parametrize("outputs", ["[rows, {ok: Result}, {took: duration}]", "{rows: , ok: result, took: duration}"])
def test_a_result_and_a_duration_are_routed_like_other_outputs(folder, outputs):
    spec = folder.workflow(f"tasks: {{a: {{shell: x, outputs: {outputs}}}, b: {{sql: 'select ${{ok}}', after: a}}}}")
    assert spec.tasks["a"].outputs == ("rows", "ok", "took")
    assert spec.tasks["a"].measure(succeeded=False, seconds=1.5) == {"ok": "false", "took": "1.500"}
    assert spec.output_sources("b") == {"rows": "a", "ok": "a", "took": "a"}
    folder.expect()


@pytest.mark.parametrize(
    ("item", "words"),
    [("ok: reslt", 'did you mean "result"'), ("PATH: result", "relies on"), ("flow_batch_date", "system name")],
)
def test_a_bad_output_is_told_at_its_line(folder, item, words):
    folder.expect(f"w.yaml:6: {words}", w=f"tasks:\n  a:\n    shell: x\n    outputs:\n      - rows\n      - {item}")


def test_an_output_has_one_meaning(folder):
    folder.expect("w.yaml:1: two different meanings", w="tasks: {a: {shell: x, outputs: [ok, {ok: result}]}}")


@pytest.mark.parametrize(
    ("written", "catchup"),
    [
        ("true", Catchup()),
        ("Yes", Catchup()),
        ("false", None),
        ("Ordered", Catchup(order="ordered")),
        ("until_failure", Catchup(order="until_failure")),
        ("{parallel: 4}", Catchup(parallel=4)),
    ],
)
def test_catchup_is_a_switch_an_order_or_a_mapping(folder, written, catchup):
    definition = folder.definition(f"{DAILY}catchup: {written}")
    assert Definition.model_validate_json(definition.canonical).workflow.catchup == catchup
    folder.expect()


def test_a_catchup_begins_in_the_zone_of_its_workflow(folder):
    spec = folder.workflow(DAILY + "timezone: Asia/Shanghai\ncatchup: {at: 2026-03-05 22:00}")
    assert spec.catchup_at == datetime(2026, 3, 5, 14, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (TASKS + "schedule: hourly\ncatchup: true", 'w.yaml:3: add "start"'),
        (TASKS + "start: 2026-01-01\ncatchup: true", 'w.yaml:3: add "schedule"'),
        (TASKS + "schedule: hourly\nstart: soon\ncatchup: true", "w.yaml:3: is not a date"),
        (DAILY + "catchup: serial", "w.yaml:4: must be true, false, parallel"),
        (DAILY + "catchup:\n  at: tonight", "w.yaml:5: is not a time"),
        (DAILY + "catchup: {oder: ordered}", 'w.yaml:4: did you mean "order"'),
        (DAILY + "catchup: {order: ordered, parallel: 2}", "w.yaml:4: one slot at a time"),
    ],
)
def test_a_bad_catchup_is_refused(folder, text, problem):
    folder.expect(problem, w=text)


@pytest.mark.parametrize(
    ("calendar", "days"),
    [
        ("CN", [2, 3, 4, 5, 6]),
        ("china", [2, 3, 4, 5, 6]),
        ("Office", [2, 4, 5, 6]),
        ("home", [2, 3, 5, 6]),
        ("{name: office, for: slot}", [3, 4, 5, 8]),
        ("{name: office, holidays: 2026-03-05, workdays: [2026-03-07]}", [2, 4, 6, 7]),
    ],
)
def test_a_workflow_names_a_country_or_a_calendar_of_its_space(folder, calendar, days):
    definition = folder.definition(f"{DAILY}calendar: {calendar}", space=CALENDARS)
    timetable = Definition.model_validate_json(definition.canonical).workflow.timetable
    assert [slot.bizdate.day for slot in timetable.between(date(2026, 3, 2), date(2026, 3, 8))] == days
    folder.expect()


def test_one_more_holiday_does_not_make_its_year_known(folder):
    spec = folder.workflow(DAILY + "calendar: {name: office, holidays: 2027-01-01}", space=CALENDARS)
    assert spec.calendar.working_days().declared_years == {2026}


def test_a_problem_of_a_calendar_is_told_once_where_it_is(folder):
    working = TASKS + "schedule: monthly last working day 02:00\n"
    folder.expect(w=working + "calendar: office", space=CALENDARS)
    folder.expect('w.yaml:3: did you mean "office"', w=working + "calendar: ofice")
    folder.expect(
        "dawnline.yaml:1: is not a date", w=working + "calendar: office", space=CALENDARS.replace("03-03", "x")
    )


@pytest.mark.parametrize(
    "schedule", ["monthly 1", "weekly mon", "0 2 1,15 * *", "yearly 03-05", "{interval: 7d, from: 2026-01-01}"]
)
def test_a_schedule_rarer_than_daily_is_asked_about_days_off(folder, schedule):
    text = f"tasks: {{a: {{noop: true}}}}\nschedule: {schedule}\ncalendar: "
    folder.expect('w.yaml:3: needs "on_day_off"', w=text + "US")
    folder.expect(w=text + "{name: US, for: slot, on_day_off: skip}")
    folder.expect(w=text + "office", space="calendars: {office: {name: US, for: slot, on_day_off: Skip}}")


def test_a_stored_version_keeps_its_slots_and_its_text_and_can_go_online_again(folder):
    project = folder.load(w="schedule: monthly 1\ncalendar: US\ntasks: {a: {sql: select '$bizdate_iso'}}")
    stored = {"w": project.workflows["w"].definition}
    assert len(check_definitions(project.space, stored, {}.get, {})) == 2
    assert check_definitions(project.space, stored, {}.get, {}, are_stored=True) == []
    slots = stored["w"].workflow.timetable.between(date(2026, 1, 1), date(2026, 4, 30))
    assert [slot.bizdate.month for slot in slots] == [3, 4]
