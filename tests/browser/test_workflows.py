"""The list of workflows, and a workflow's page."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.driver import type_in
from tests.browser.showcase import MARKUP, add_space, day
from tests.e2e.harness import eventually

NOOP = "tasks: {t: {noop: true}}"
_REPORT = """
depends_on: source
params:
  region: {value: east, description: Which region}
  top: {type: number}
  since: {type: date, value: "$[yyyyMMdd]"}
  filter: {type: sql, value: 1 = 1}
tasks: {t: {shell: 'echo "$region $top $since $filter"'}}
"""
_WORKFLOWS = {
    "pair/root": NOOP,
    "pair/leaf": f"depends_on: root\n{NOOP}",
    "source": NOOP,
    "report": _REPORT,
    "hours": "schedule: hourly\ntimer: off\ntasks: {a: {noop: true}, b: {noop: true, after: a}, c: {noop: true}}",
    "edited": "schedule: yearly 01-31 02:00\ntasks: {t: {shell: echo first}}",
}


@pytest.fixture(scope="module")
def own(server):
    return add_space(server, "flows", _WORKFLOWS)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def answer(console, verb):
    dialog = console.page.get_by_role("dialog")
    button(dialog, verb).click()
    expect(dialog).to_have_count(0)


def test_the_list_finds_tasks_and_keeps_its_filters(console):
    page = console.open("/workflows?folder=sales")
    rows = page.locator("tr[data-row-key]")
    expect(rows.filter(has_text="ods_payments")).to_contain_text(MARKUP)
    type_in(page.get_by_label("Name of a workflow or a task"), "verif")
    expect(rows).to_have_count(1)
    expect(page.locator(".inner-tasks li")).to_have_text([re.compile("^verify")])
    console.check_access()
    page.reload()
    button(page, "Show all 3 tasks").click()
    expect(page.locator(".inner-tasks li")).to_have_count(3)
    page.get_by_role("checkbox", name="Frozen").click()
    expect(page.get_by_text("No workflow matches these filters.")).to_be_visible()
    type_in(page.get_by_label("Name of a workflow or a task"), "")
    expect(rows).to_have_text([re.compile("inventory")])


@pytest.mark.parametrize("width", [1280, 1440])
def test_the_list_stays_inside_the_window(console, width):
    console.page.set_viewport_size({"width": width, "height": 800})
    page = console.open("/workflows?folder=sales")
    expect(button(page, "Run ods_orders")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_bar_of_the_report_leads_to_its_own_attempt(console):
    page = console.open("/workflows/demo/cancellations/report")
    expect(page.get_by_role("img", name="Rows of")).to_contain_text("Written")
    page = console.open("/workflows/sales/ods_payments/report?task=fetch")
    page.get_by_role("img", name="Durations of fetch").locator("path[fill='#dc4a4a']").filter(
        visible=True
    ).first.click()
    expect(page.get_by_role("region", name="Task fetch")).to_contain_text("Attempt 1 · Failed")


def test_bulk_actions_say_what_they_will_affect(console, own):
    page = console.open("/workflows?folder=flows/workflows/pair")
    dialog, root = page.get_by_role("dialog"), page.locator("tr[data-row-key='flows/root']")
    page.get_by_label("Choose all that are shown").check()
    button(page, "Freeze").click()
    answer(console, "Freeze")
    own.api.run("flows/root")
    expect(root.get_by_text("Frozen")).to_have_count(2)
    button(page, "Unfreeze").click()
    expect(dialog).to_contain_text("holding 1 instance")
    dialog.get_by_label("Skip them").check()
    answer(console, "Unfreeze")
    expect(root).to_contain_text("Cancelled")

    page.get_by_label("Choose leaf").uncheck()
    button(page, "Take offline and delete").click()
    expect(dialog).to_contain_text("1 instance will be deleted")
    expect(dialog).to_contain_text("flows/leaf needs flows/root")
    expect(button(dialog, "Take offline and delete")).to_be_disabled()
    dialog.get_by_label("Force").check()
    console.check_access()
    answer(console, "Take offline and delete")
    expect(root).to_contain_text("Published")
    assert own.api.instances("flows/root") == []


def test_a_range_of_the_grid_is_rerun(console, own):
    api = own.api
    api.finish(api.backfill("flows/hours", "2013-01-01", "2013-01-01", between="01:00-04:00"))
    page = console.open("/workflows/flows/hours")
    chosen = page.get_by_role("group", name="The chosen range")

    def cell(task, hour):
        return page.get_by_role("gridcell", name=f"{task}, 2013-01-01 0{hour}:00")

    cell("Whole instance", 1).drag_to(cell("a", 3))
    expect(chosen).to_contain_text("All tasks of 3 instances")
    page.keyboard.press("Escape")
    page.keyboard.press("Shift+ArrowLeft")
    expect(chosen).to_contain_text("1 task of 2 instances")
    console.check_access()
    page.keyboard.press("r")
    answer(console, "Rerun")
    expect(cell("b", 3)).to_have_accessible_name(re.compile("Success, Stale"))
    eventually(lambda: [each["run"] for each in api.instances("flows/hours")] == [1, 2, 2, 1])
    cell("b", 3).click()
    expect(page).to_have_url(re.compile(r"/instances/\d+\?task=b"))


def test_a_run_takes_typed_parameters_and_offers_its_upstream(console, own):
    console.refusals.add(400)
    page = console.open("/workflows/flows/report")
    button(page, "Run").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Which region")
    button(dialog, "Run").click()
    expect(dialog).to_contain_text("It has no default")
    for label, value in (("Business date", "2020-02-02"), ("since", "20200101"), ("top", "2.5"), ("filter", "id > 1")):
        dialog.get_by_label(label).click()
        type_in(dialog.get_by_label(label), value)
        dialog.get_by_text("Run flows/report").click()
    button(dialog, "Run").click()
    dialog.get_by_label("Run the upstream first").check()
    button(dialog, "Run").click()
    expect(dialog).to_contain_text("2 instances will run")
    console.check_access()
    answer(console, "Confirm and run")
    eventually(lambda: own.api.instances("flows/report", state="success"))
    assert "east 2.5 20200101 id > 1" in own.api.log("flows/report", date="2020-02-02")


def test_a_workflow_is_rolled_back_switched_frozen_and_granted(console, own):
    own.publish("edited", _WORKFLOWS["edited"].replace("first", "second"))
    page = console.open("/workflows/flows/edited/versions?task=t")
    expect(page.locator(".diff .good")).to_have_text(re.compile("echo second"))
    console.check_access()
    button(page, "Roll back").click()
    answer(console, "Roll back")
    page.get_by_role("switch", name="Timer").click()
    answer(console, "Switch off")
    page.get_by_role("tab", name="Code").click()
    expect(page.get_by_label("Script")).to_have_text("echo first")
    page.get_by_role("tab", name="Grid").click()
    button(page, "Freeze task").click()
    answer(console, "Freeze")
    page.get_by_role("tab", name="Operation log").click()
    told = ["Froze task t", "Switched the timer off", "Put version 1 online"]
    expect(page.locator("td.lines")).to_contain_text(told)
    stored = own.api.get("/workflows/detail", workflow="flows/edited")["workflow"]
    assert (stored["version"], stored["timer"], stored["frozen_tasks"]) == (1, False, ["t"])

    page.get_by_role("tab", name="Permissions").click()
    type_in(page.get_by_label("User", exact=True), "viewer")
    button(page, "Grant").click()
    expect(page.get_by_role("row", name="viewer")).to_contain_text("This workflow")
    assert [(it["user"], it["name"]) for it in own.api.get("/grants", space="flows")] == [("viewer", "edited")]
    console.check_access()
    button(page, "Revoke").click()
    answer(console, "Revoke")
    expect(page.get_by_text("Nobody has a grant on it")).to_be_visible()
    assert own.api.get("/grants", space="flows") == []


def test_a_viewer_reads_every_tab_in_chinese_and_is_offered_nothing(make_console):
    console = make_console(language="zh-CN", theme="dark").sign_in("viewer")
    page = console.open("/workflows/sales/ods_payments")
    expect(page.get_by_role("gridcell", name=f"fetch, {day(1)}, 失败")).to_be_visible()
    expect(page.get_by_role("switch")).to_be_disabled()
    expect(button(page, "手动运行")).to_have_count(0)
    console.check_access()
    for tab, shown in (
        ("调度计划", "last night"),
        ("运行报告", "的执行时长"),
        ("操作日志", "对实例执行了补数据"),
        ("代码", MARKUP),
    ):
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_role("tabpanel")).to_contain_text(shown)
        console.check_access()
