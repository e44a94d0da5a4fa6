"""No edit is lost or stuck when a save is refused, and no edit overwrites another user's edit."""

from playwright.sync_api import expect

from tests.actions.editor.author import site
from tests.browser.driver import type_in
from tests.browser.editor.actions import Editor
from tests.e2e.fixtures import shared
from tests.e2e.harness import eventually

__all__ = ["shared", "site"]

W = "workflows/w.yaml"
RUNS_FILE = "tasks: {t: {sql: {file: q.sql}}}"


def test_edits_to_a_file_that_is_deleted_meanwhile_can_be_kept(make_console, site):
    site.write("q.sql", "select 1")
    site.publish("w", RUNS_FILE)
    console = make_console(site.api).sign_in()
    console.refusals = {404, 409}
    editor = Editor(console, site, "q.sql")
    page = editor.page
    page.route("**/draft/text", lambda route: (site.edit("q.sql", None), route.continue_()), times=1)
    editor.type("q.sql", "select 'mine'")
    expect(page.get_by_role("button", name="Resolve…")).to_be_visible()
    editor.tree.get_by_text("w", exact=True).click()
    editor.click("Resolve…", page.get_by_role("region", name="q.sql is not saved"))
    editor.click("Keep mine")
    eventually(lambda: "q.sql" in site.paths())
    assert site.text("q.sql") == "select 'mine'"
    expect(page.get_by_role("button", name="Resolve…")).to_have_count(0)


def test_an_edit_that_only_the_text_can_take_is_given_up_to_get_at_the_text(make_console, site):
    written = "tasks:\n  a: &same\n    noop: true\n  b: *same\n"
    site.publish("w", written)
    console = make_console(site.api).sign_in()
    console.refusals = {400}
    editor = Editor(console, site, W, task="a")
    type_in(editor.field("Timeout"), "5m")
    expect(editor.page.get_by_text("shared through an anchor")).to_be_visible()
    editor.mode("YAML")
    editor.click("Discard what is not saved")
    expect(editor.page.get_by_role("textbox", name="YAML")).to_contain_text("b: *same")
    assert editor.text() == written


def test_undoing_in_a_text_does_not_take_back_what_somebody_else_saved(make_console, site):
    site.write("q.sql", "select 1")
    site.publish("w", RUNS_FILE)
    editor = Editor(make_console(site.api).sign_in(), site, "q.sql")
    box = editor.page.get_by_role("textbox", name="q.sql")
    site.edit("q.sql", "select 'theirs'")
    editor.page.evaluate("dispatchEvent(new Event('visibilitychange'))")
    expect(box).to_have_text("select 'theirs'")
    box.press("Control+z")
    assert editor.text() == "select 'theirs'"


def test_a_save_whose_answer_is_lost_is_no_conflict_with_the_next(make_console, site):
    site.write("q.sql", "select 1")
    site.publish("w", RUNS_FILE)
    console = make_console(site.api).sign_in()
    console.refusals = {"ERR_FAILED", 409}
    editor = Editor(console, site, "q.sql")
    editor.page.route("**/draft/text", lambda route: (route.fetch(), route.abort()), times=1)
    editor.type("q.sql", "select 2")
    expect(editor.page.locator(".page-head")).to_contain_text("Not saved")
    editor.type("q.sql", "select 3")
    assert editor.text() == "select 3"
