"""Building a workflow on the canvas, in the table and as YAML."""

import re

import pytest
from playwright.sync_api import expect

from tests.actions.editor.author import site
from tests.browser.driver import type_in
from tests.browser.editor.actions import Editor
from tests.e2e.fixtures import shared
from tests.e2e.harness import DAY
from tests.e2e.tenants import NOOP

__all__ = ["shared", "site"]

W = "workflows/w.yaml"
CONDITIONS = {"success": "On success", "failure": "On failure", "finished": "When finished", "trigger": "Trigger"}
CHAIN = """\
# The nightly load.
schedule: daily 02:00   # after the export

tasks:
  # First.
  a:
    shell: echo a
  b:
    shell: echo b  # second
    after: a
  c: {noop: true, after: [b]}
"""


class OnCanvas(Editor):
    def add(self, name, place):
        shell = self.page.get_by_role("group", name="Types of task").get_by_role("button", name="Shell")
        position = {"x": 380, "y": 90 * place} if place else {"x": 120, "y": 220}
        shell.drag_to(self.page.locator(".react-flow__pane"), target_position=position)
        expect(self.field("Task name")).to_have_value("shell_1")
        self.name("Task name", name)

    def link(self, source, target, edge):
        self.node(source).locator(".source").hover()
        self.page.mouse.down()
        box = self.node(target).bounding_box()
        self.page.mouse.move(box["x"] + 40, box["y"] + 20, steps=4)
        self.page.mouse.up()
        expect(self.side.get_by_role("heading", name=f"{source} → {target}")).to_be_visible()
        self.side.get_by_role("radio", name=CONDITIONS[edge]).check()

    def select(self, name):
        self.node(name).click()


class InTable(Editor):
    def add(self, name, place):
        self.mode("Table")
        self.click("Add a task")
        self.page.get_by_role("menuitem", name="Shell").click()
        expect(self.field("Task name")).to_have_value("shell_1")
        self.name("Task name", name)

    def link(self, source, target, edge):
        self.choose(f"Add to {target}: After", source)
        self.choose(f"{target}: After {source}", CONDITIONS[edge])

    def select(self, name):
        self.click(name, self.page.locator(".editor-table"))


def expect_state(page, state):
    expect(page.get_by_test_id("instance-state")).to_have_text(state)


@pytest.mark.parametrize("way", [OnCanvas, InTable])
def test_a_workflow_with_every_kind_of_edge_is_built_published_broken_mended_and_resumed(make_console, site, way):
    site.run("apply")
    console = make_console(site.api).sign_in()
    editor = way(console, site)
    editor.create("workflow", "w", W)
    for place, name in enumerate(["load", *CONDITIONS]):
        editor.add(name, place)
        editor.type("Shell", f"echo {name} $bizdate >> ran")
    for edge in CONDITIONS:
        editor.link("load", edge, edge)
    tasks = editor.values()["tasks"]
    assert [tasks[edge]["after"] for edge in CONDITIONS] == ["load", *({"load": edge} for edge in [*CONDITIONS][1:])]
    if way is OnCanvas:
        look = "each => ['stroke', 'strokeDasharray', 'strokeWidth'].map(key => getComputedStyle(each)[key]).join()"
        assert len({path.evaluate(look) for path in editor.page.locator(".react-flow__edge-path").all()}) == 4
    console.check_access()
    editor.publish()

    def ran(date):
        return sorted(line.split()[0] for line in site.lines("ran") if line.endswith(date.replace("-", "")))

    page = console.open(f"/workflows/{site.space}/w")
    editor.click("Run", page.locator(".page-head"))
    type_in(editor.dialog.get_by_label("Business date"), "2026-03-04")
    page.keyboard.press("Tab")
    editor.click("Run", editor.dialog)
    expect(editor.dialog).to_have_count(0)
    console.open(f"/instances/{site.space}/w?date=2026-03-04")
    expect_state(page, "Success")
    assert ran("2026-03-04") == ["finished", "load", "success", "trigger"]

    def rewrite(script):
        console.open(f"/editor/{site.space}?path={W}" + "&mode=table" * (way is InTable))
        editor.select("load")
        editor.type("Shell", script)
        editor.publish()

    rewrite("exit 3")
    assert (site.execute("w"), ran(DAY)) == ("failed", ["failure", "finished"])
    rewrite("echo mended $bizdate >> ran")
    console.open(f"/instances/{site.space}/w?date={DAY}")
    editor.click("Resume", page.locator(".page-head"))
    editor.dialog.get_by_role("radio", name=re.compile("v3")).check()
    editor.click("Resume", editor.dialog)
    expect_state(page, "Success")
    assert ran(DAY) == ["failure", "finished", "finished", "mended", "success", "trigger"]


def test_an_edit_on_the_canvas_is_pulled_as_its_own_lines(make_console, site):
    site.write(W, CHAIN)
    site.workflow("reader", f"depends_on: {{workflow: w, task: b}}\n{NOOP}")
    site.run("apply")
    editor = OnCanvas(make_console(site.api).sign_in(), site, W)
    editor.select("b")
    type_in(editor.field("Timeout"), "soon")
    timeout = editor.side.locator(".editor-field").filter(has=editor.field("Timeout"))
    expect(timeout.get_by_role("alert")).to_contain_text("soon")
    type_in(editor.field("Timeout"), "5m")
    editor.name("Task name", "build")
    editor.publish()
    site.run("pull")
    assert site.lines("workflows/reader.yaml")[0] == "depends_on: {workflow: w, task: build}"
    expected = CHAIN.replace("  b:", "  build:").replace("[b]", "[build]")
    assert (site.root / W).read_text() == expected.replace(
        "after: a\n", "after: a\n    timeout: 5m\n    renamed_from: b\n"
    )


def test_tasks_are_boxed_copied_grouped_deleted_moved_and_laid_out_and_all_is_undone(make_console, site):
    site.write(W, CHAIN)
    site.run("apply")
    editor = OnCanvas(make_console(site.api).sign_in(), site, W)
    page, first, second = editor.page, editor.node("a").bounding_box(), editor.node("b").bounding_box()
    page.mouse.move(first["x"] - 10, first["y"] - 30)
    page.mouse.down()
    page.mouse.move(second["x"] + 30, second["y"] + 30, steps=4)
    page.mouse.up()
    expect(page.get_by_text("2 selected")).to_be_visible()
    page.keyboard.press("Control+c")
    page.keyboard.press("Control+v")
    editor.click("Group")
    editor.name("The group's name; empty to ungroup", "copies")
    assert editor.values()["tasks"]["b_1"] == {"shell": "echo b", "after": "a_1", "group": "copies"}
    editor.choose("Find a task", "b")
    editor.click("Delete")
    assert editor.values()["tasks"]["c"] == {"noop": "true"}
    editor.node("a_1").hover()
    page.mouse.down()
    page.mouse.move(700, 700, steps=4)
    page.mouse.up()
    assert "position" in editor.values()["tasks"]["a_1"]
    editor.click("Lay out")
    edited = editor.text()
    assert "position" not in edited
    for button, text in [("Undo", CHAIN), ("Redo", edited)]:
        for _ in range(5):
            editor.click(button)
        assert editor.text() == text
        expect(page.get_by_role("button", name=button)).to_be_disabled()


def test_yaml_and_the_canvas_edit_the_same_draft_and_it_is_tested(make_console, site):
    site.publish("w", NOOP)
    editor = Editor(make_console(site.api).sign_in(), site, W, mode="yaml")
    editor.type("YAML", "tasks: [")
    expect(editor.page.get_by_text("This is not valid YAML. Fix")).to_be_visible()
    editor.type("YAML", "params: {word: hello}\ntasks:\n  say: {shell: echo $word there}\n")
    editor.mode("Canvas")
    expect(editor.node("say")).to_be_visible()
    editor.click("Test…")
    type_in(editor.dialog.get_by_label("word"), "hi")
    editor.click("Run the test")
    editor.page.get_by_role("link", name="Open its graph and logs").click()
    expect_state(editor.page, "Success")
    expect(editor.page.get_by_role("log")).to_contain_text("hi there")
    editor.page.get_by_role("tab", name="Code").click()
    expect(editor.page.get_by_role("textbox", name="Code")).to_contain_text("echo $word there")
    assert site.standing("w") == ("online", 1, 1)
    assert site.text(W) == "params: {word: hello}\ntasks:\n  say: {shell: echo $word there}\n"


def test_a_new_workflow_fails_its_tests_for_its_own_reason_and_stays_a_draft(make_console, site):
    site.publish("other", NOOP)
    site.edit(W, "tasks:\n  q: {sql: select 1}\n")
    console = make_console(site.api).sign_in()
    for table in ("nowhere", "neither"):
        editor = Editor(console, site, W, task="q")
        editor.type("SQL", f"select * from {table}")
        editor.click("Test…")
        editor.click("Run the test")
        editor.page.get_by_role("link", name="Open its graph and logs").click()
        expect(editor.page.get_by_role("log")).to_contain_text(f"{table} does not exist")
    expect(editor.page.locator("main")).to_contain_text('task "q" of')
    expect(editor.page.get_by_text(re.compile("offline|Put online", re.IGNORECASE))).to_have_count(0)
    editor.page.locator(".to-workflow").click()
    expect(editor.node("q")).to_be_visible()
    assert (site.standing("w"), site.get("/versions", workflow="w")) == (("draft", None, None), [])


def test_every_type_of_task_has_a_form_in_chinese(make_console, site):
    site.publish("w", NOOP)
    console = make_console(site.api, language="zh-CN", theme="dark").sign_in()
    page = console.open(f"/editor/{site.space}?path={W}")
    shapes = site.api.get("/forms")
    for index, name in enumerate(shapes["types"]):
        page.get_by_role("group", name="任务类型").get_by_role("button").nth(index).click()
        expect(page.get_by_label("任务名称")).to_have_value(f"{name}_1")
        while (closed := page.locator("details:not([open]) > summary")).count():
            closed.first.click()
        captions = [each.strip() for each in page.locator(".editor-caption").all_inner_texts()]
        assert len(captions) >= len(shapes["types"][name]) + len(shapes["task"])
        assert [each for each in captions if re.fullmatch("[a-z_]+", each)] == []
    console.check_access()
