"""Choosing a backfill, editing its plan and confirming it."""

import re
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.browser.driver import type_in
from tests.browser.showcase import add_space
from tests.e2e.harness import DAY

NOOP = "tasks: {t: {noop: true}}"
WORKFLOWS = {
    "first": "params: {region: east}\ntasks: {t: {shell: echo $region}, spare: {shell: exit 1}}",
    "middle": f"depends_on: {{workflow: first, task: t}}\n{NOOP}",
    "last": f"depends_on: middle\n{NOOP}",
    "source": NOOP,
    "done": NOOP,
    "reader": f"depends_on: source\n{NOOP}",
    "flaky": "tasks: {t: {shell: test -e mended}}",
    "whole": "tasks: {t: {sql: \"CREATE OR REPLACE TABLE whole AS SELECT '${bizdate_iso}'\"}}",
    "often": f"schedule: every 1 minutes\ntimer: off\n{NOOP}",
}


@pytest.fixture(scope="module")
def site(server):
    return add_space(server, f"plans_{uuid4().hex[:8]}", WORKFLOWS)


def open_dialog(console, site, name, word="Backfill"):
    workflow = f"{site.root.name}/{name}"
    page = console.open(f"/graph?workflow={workflow}&node={workflow}&date={DAY}")
    page.get_by_role("complementary").get_by_role("button", name=word).click()
    return page.get_by_role("dialog")


def launched(console):
    """The workflows of the operation that the page has gone to, once it has succeeded."""
    console.page.wait_for_url(re.compile(r"/operations/\d+"))
    operation = int(re.search(r"/operations/(\d+)", console.page.url)[1])
    assert console.api.finish(operation) == "success"
    return [each["workflow"] for each in console.api.get(f"/operations/{operation}/items")["items"]]


def test_what_is_ticked_runs_with_the_values_that_are_given(console, site):
    site.api.finish(site.api.run(f"{site.root.name}/middle", ignore_dependencies=True))
    dialog, space = open_dialog(console, site, "first"), site.root.name
    dialog.get_by_label("Also run what is downstream").check()
    dialog.get_by_text("More options").click()
    type_in(dialog.get_by_role("textbox", name="Name"), "edited")
    console.check_access()
    dialog.get_by_role("button", name="Show the plan").click()
    expect(dialog.get_by_role("status")).to_contain_text("3 instances of 3 workflows")
    dialog.get_by_label(f"{space}/middle {DAY}").uncheck()
    dialog.get_by_role("tab", name="Tasks and parameters").click()
    type_in(dialog.get_by_role("textbox", name="region"), "west")
    dialog.get_by_role("checkbox", name="spare").uncheck()
    console.check_access()
    dialog.get_by_role("tab", name="Left out (1)").click()
    expect(dialog.get_by_role("row", name="middle")).to_contain_text("it is unticked")
    dialog.get_by_role("button", name="Run 2 instances").click()
    assert launched(console) == ["first", "last"]
    assert (site.api.log(f"{space}/first").strip(), site.api.task(f"{space}/middle")["attempts"]) == ("west", 1)


def test_a_plan_says_where_it_stops_and_that_it_restores_the_latest_date(console, site):
    space, today = site.root.name, datetime.now(UTC).date()
    dialog = open_dialog(console, site, "whole")
    type_in(dialog.get_by_role("textbox", name="To", exact=True), str(today + timedelta(days=2)))
    type_in(dialog.get_by_role("textbox", name="From", exact=True), str(today - timedelta(days=2)))
    dialog.get_by_role("button", name="Show the plan").click()
    expect(dialog.get_by_role("alert")).to_contain_text("not due yet: 3")
    dialog.get_by_role("button", name="Change the options").click()
    dialog.get_by_label("Include slots that are not due yet").check()
    dialog.get_by_role("button", name="Show the plan").click()
    expect(dialog.get_by_role("button", name="Run 5 instances")).to_be_enabled()

    site.api.finish(site.api.run(f"{space}/whole", "2026-03-09"))
    dialog = open_dialog(console, site, "whole")
    dialog.get_by_role("button", name="Show the plan").click()
    expect(dialog.get_by_role("alert")).to_contain_text("restoring the latest date: whole 2026-03-09")
    console.check_access()
    dialog.get_by_role("button", name="Run 2 instances").click()
    assert launched(console) == ["whole", "whole"]
    assert site.api.post("/queries", {"sql": "FROM whole", "space": space})["rows"] == [["2026-03-09"]]


def test_a_missing_upstream_has_remedies_and_a_changed_plan_is_shown_again(make_console, site):
    console = make_console(language="zh-CN", theme="dark").sign_in()
    console.refusals = {400, 409}
    dialog = open_dialog(console, site, "reader", "补数据")
    dialog.get_by_role("button", name="预览计划").click()
    expect(dialog.get_by_role("alert")).to_contain_text(f"reader {DAY} 依赖 source {DAY}，但它从未运行")
    expect(dialog).not_to_contain_text(re.compile(r"--[a-z]|dawnline [a-z]|needs"))
    expect(dialog.get_by_role("button", name="忽略依赖")).to_be_visible()
    console.check_access()
    dialog.get_by_role("button", name="同时补上游").click()
    expect(dialog.get_by_role("button", name="运行 2 个实例")).to_be_enabled()
    console.check_access()
    site.api.finish(site.api.run(f"{site.root.name}/source"))
    dialog.get_by_role("button", name="运行 2 个实例").click()
    expect(dialog.get_by_role("alert")).to_contain_text("计划发生了变化")
    dialog.get_by_role("button", name="运行 1 个实例").click()
    assert launched(console) == ["reader"]


def test_the_chinese_dialog_gives_reasons_in_chinese_and_no_command_line_advice(make_console, site):
    console = make_console(language="zh-CN").sign_in()
    console.refusals = {400}
    site.api.finish(site.api.run(f"{site.root.name}/done"))
    dialog = open_dialog(console, site, "done", "补数据")
    dialog.get_by_label("跳过已成功的实例").check()
    dialog.get_by_role("button", name="预览计划").click()
    dialog.get_by_role("tab", name="不运行").click()
    expect(dialog.get_by_role("row").filter(has_text="done")).to_contain_text("已经成功")
    expect(dialog).not_to_contain_text(re.compile(r"--[a-z]|dawnline [a-z]|it has"))


def test_a_long_plan_draws_only_what_is_in_view_and_is_unticked_by_a_filter(console, site):
    dialog = open_dialog(console, site, "often")
    dialog.get_by_role("button", name="Show the plan").click()
    expect(dialog.get_by_role("button", name="Run 1,440 instances")).to_be_enabled()
    assert dialog.get_by_role("row").count() < 50
    type_in(dialog.get_by_label("Filter by workflow or date"), f"{DAY} 13:")
    expect(dialog.get_by_role("table")).to_have_attribute("aria-rowcount", "61")
    dialog.get_by_label("All that are listed").uncheck()
    expect(dialog.get_by_role("button", name="Run 1,380 instances")).to_be_enabled()


def test_a_repair_opens_on_its_plan(console, site):
    site.api.finish(site.api.run(f"{site.root.name}/flaky"))
    site.write("mended", "")
    page = console.open(f"/workflows/{site.root.name}/flaky")
    page.get_by_role("button", name="More actions").click()
    page.get_by_role("menuitem", name="Repair").click()
    run = page.get_by_role("dialog").get_by_role("button", name="Run 1 instance")
    expect(run).to_be_enabled()
    page.get_by_role("button", name="Change the options").click()
    console.check_access()
    page.get_by_role("button", name="Show the plan").click()
    run.click()
    assert launched(console) == ["flaky"]
