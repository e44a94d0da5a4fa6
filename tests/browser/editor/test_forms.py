"""The side panel keeps a file's existing values, and the text that the user is typing."""

import pytest
from playwright.sync_api import expect

from tests.actions.editor.author import site
from tests.browser.driver import type_in
from tests.browser.editor.actions import Editor
from tests.e2e.fixtures import shared

__all__ = ["shared", "site"]

W = "workflows/w.yaml"
WRITTEN = """\
schedule: daily 03:30
tasks:
  a:
    shell: echo a
    env: {OLD: one}
    position: [40, 80]
  b:
    shell: echo b
    after: a
"""


@pytest.fixture
def editor(make_console, site):
    site.write(W, WRITTEN)
    site.run("apply")
    return Editor(make_console(site.api).sign_in(), site, W, task="a")


def test_the_field_that_is_clicked_after_a_new_name_takes_the_typing(editor):
    type_in(editor.field("Task name"), "first")
    editor.field("Timeout").click()
    editor.page.keyboard.type("55")
    editor.page.keyboard.press("Backspace")
    editor.page.keyboard.type("m")
    assert editor.values()["tasks"]["first"]["timeout"] == "5m"
    type_in(editor.side.locator("input[value=OLD]"), "NEW")
    editor.page.keyboard.press("Tab")
    editor.page.keyboard.type("two")
    assert editor.values()["tasks"]["first"]["env"] == {"NEW": "two"}


def test_a_new_name_is_kept_when_another_task_is_clicked(editor):
    type_in(editor.field("Task name"), "first")
    editor.node("b").click()
    expect(editor.field("Task name")).to_have_value("b")
    assert list(editor.values()["tasks"]) == ["first", "b"]


def test_a_position_in_brackets_is_shown_and_stays_so(editor):
    across = editor.side.locator("details", has_text="Position").get_by_role("textbox").first
    expect(across).to_have_value("40")
    type_in(across, "48")
    assert editor.text() == WRITTEN.replace("40", "48")


def test_a_script_goes_along_into_a_file_and_back(editor, site):
    editor.side.get_by_role("radio", name="In a file").check()
    editor.side.get_by_role("radio", name="Written here").check()
    assert editor.text() == WRITTEN
    editor.side.get_by_role("radio", name="In a file").check()
    type_in(editor.field("Shell: file"), "a.sh")
    editor.node("b").click()
    expect(editor.field("Task name")).to_have_value("b")
    assert editor.text() == WRITTEN
    editor.node("a").click()
    editor.click("Create it")
    expect(editor.side.get_by_role("link", name="Open")).to_be_visible()
    assert (site.text("a.sh"), editor.values()["tasks"]["a"]["shell"]) == ("echo a", {"file": "a.sh"})


def test_a_script_is_not_lost_to_a_file_whose_name_is_typed_on_the_way(editor, site):
    site.edit("a.sh", "echo other")
    editor.page.reload()
    editor.side.get_by_role("radio", name="In a file").check()
    type_in(editor.field("Shell: file"), "a.sh")
    assert editor.values()["tasks"]["a"]["shell"] == {"file": "a.sh"}
    editor.page.keyboard.type("2")
    assert editor.values()["tasks"]["a"]["shell"] == "echo a"


def test_another_cycle_keeps_the_time(editor):
    editor.click("Close", editor.side)
    editor.choose("Cycle", "Weekly")
    assert editor.values()["schedule"] == "weekly mon 03:30"


def test_selecting_all_leaves_out_what_the_search_hides(editor):
    editor.mode("Table")
    expect(editor.field("Select a")).to_be_visible()
    type_in(editor.field("Find a task"), "b")
    editor.field("Select b").focus()
    editor.page.keyboard.press("Control+a")
    editor.click("Delete")
    assert list(editor.values()["tasks"]) == ["a"]


def test_names_that_are_numbers_keep_their_place_among_the_edges(make_console, site):
    written = "tasks:\n  生成: {noop: true}\n  30: {noop: true}\n  4: {noop: true, after: [生成, 30]}\n"
    site.publish("w", written)
    editor = Editor(make_console(site.api).sign_in(), site, W, task="生成")
    editor.name("Task name", "汇总")
    assert editor.values()["tasks"]["4"]["after"] == ["汇总", "30"]


def test_the_canvas_opens_with_room_around_its_tasks(make_console, site):
    site.publish(
        "w", "tasks:\n  t0: {noop: true}\n" + "".join(f"  t{n + 1}: {{noop: true, after: t{n}}}\n" for n in range(5))
    )
    editor = Editor(make_console(site.api).sign_in(), site, W)
    assert editor.node("t0").bounding_box()["x"] - editor.page.locator(".react-flow__pane").bounding_box()["x"] > 20
