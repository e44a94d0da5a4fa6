"""The editor's form sets `on_day_off` for a schedule, and `once` for a dependency."""

from playwright.sync_api import expect

from tests.actions.editor.author import site
from tests.browser.editor.actions import Editor
from tests.e2e.fixtures import shared

__all__ = ["shared", "site"]

W = "workflows/w.yaml"
TASKS = "tasks: {a: {noop: true}}\n"


def test_the_form_answers_the_question_about_days_off_and_sets_once(make_console, site):
    site.write("workflows/seed.yaml", TASKS)
    site.write(W, f"schedule: daily 02:00\ncalendar: US\ndepends_on: seed\n{TASKS}")
    site.run("apply")
    editor = Editor(make_console(site.api).sign_in(), site, W)
    editor.choose("Cycle", "Monthly")
    expect(editor.side).to_contain_text('needs "on_day_off"')
    editor.choose("Calendar: On a day off", "Next working day")
    expect(editor.side).not_to_contain_text('needs "on_day_off"')
    editor.side.get_by_role("tab", name="Dependencies").click()
    editor.side.get_by_text("One success, for any date").click()
    values = editor.values()
    assert values["calendar"] == {"name": "US", "on_day_off": "next"}
    assert values["depends_on"] in ({"workflow": "seed", "once": "true"}, [{"workflow": "seed", "once": "true"}])
    editor.publish()
