"""Run history and task history."""

import re
from uuid import uuid4

from playwright.sync_api import expect
from sqlalchemy import func, select

from dawnline.store.schema import tables as t
from tests.browser.driver import type_in
from tests.browser.showcase import PASSWORD, add_space, day
from tests.e2e.fixtures import project
from tests.e2e.harness import eventually, until

__all__ = ["project"]


def rows(page):
    return page.locator("tbody tr.ant-table-row")


def headers(page):
    return page.locator("thead th:not(.ant-table-selection-column)")


def test_runs_are_filtered_and_sorted_in_the_address_and_lead_to_the_log(console):
    page = console.open("/runs?workflow=sales/ods_payments&workflow=sales/ods_orders")
    expect(rows(page)).to_have_count(21)
    expect(rows(page).first).to_contain_text("Manual run")
    page.get_by_role("switch", name="Latest run only").click()
    expect(rows(page)).to_have_count(20)
    type_in(page.get_by_label("Workflow name"), "PAY")
    expect(rows(page)).to_have_count(10)
    page.get_by_role("columnheader", name="Business date").click()
    expect(page).to_have_url(re.compile("sort=bizdate"))
    expect(page.get_by_role("columnheader", name="Business date")).to_have_attribute("aria-sort", "descending")
    page.get_by_role("columnheader", name="Business date").click()
    expect(rows(page).first).to_contain_text(day(10))
    console.check_access()

    page.reload()
    expect(rows(page).first).to_contain_text(day(10))
    page.get_by_role("link", name="Task history").click()
    expect(page.locator("h1")).to_have_text("Task history")
    page.get_by_role("link", name="Run history").click()
    expect(page.get_by_label("Workflow name")).to_have_value("PAY")
    expect(rows(page)).to_have_count(10)
    page.get_by_role("link", name="fetch").click()
    expect(page).to_have_url(re.compile(r"/instances/\d+\?task=fetch"))


def test_a_viewer_reads_attempts_in_chinese_and_cannot_act(make_console):
    console = make_console(language="zh-CN", theme="dark").sign_in("viewer")
    page = console.open("/tasks?workflow=sales/ods_payments&state=failed")
    expect(rows(page)).to_have_count(2)
    expect(rows(page).first).to_contain_text("运行出错")
    expect(page.get_by_role("button", name="重跑")).to_have_count(0)
    console.check_access()
    type_in(page.get_by_label("任务名称"), "verify")
    expect(page.get_by_text("全部历史记录中没有符合筛选条件的结果")).to_be_visible()


def test_columns_are_chosen_ordered_and_kept_for_the_user(server, make_console):
    user = server.api.post("/users", {"name": f"u{uuid4().hex[:8]}", "password": PASSWORD, "is_admin": True})["name"]
    console = make_console().sign_in(user)
    page = console.open("/runs?search=ods_payments&state=failed")
    page.get_by_role("button", name="Columns").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("button", name="Status summary").click()
    dialog.get_by_role("checkbox", name="Business date").uncheck()
    order = dialog.get_by_role("list")
    order.get_by_role("button", name="Workflow").focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    order.get_by_role("button", name="Tasks: Failed").drag_to(order.get_by_role("button").first)
    console.check_access()
    dialog.get_by_role("button", name="Save").click()
    expect(headers(page).first).to_have_text("Failed")

    page.close()
    page = make_console().sign_in(user).open("/runs?search=ods_payments&state=failed")
    expect(headers(page).first).to_have_text("Failed")
    assert headers(page).all_inner_texts()[:5] == ["Failed", "State", "Tasks", "Workflow", "Success"]
    assert rows(page).get_by_role("cell").all_inner_texts()[1:6] == ["1", "Failed", "3", "ods_payments", "1"]


def test_selected_runs_are_resumed_and_a_selected_attempt_is_killed(server, console):
    name, api = f"history_{uuid4().hex[:8]}", server.api
    tasks = f"tasks: {{check: {{shell: test -e mended}}, hold: {{shell: '{until('never')}', after: check}}}}"
    space = add_space(server, name, {"mend": f"max_parallel: 2\n{tasks}"})
    api.finish(api.backfill(f"{name}/mend", day(2), day(1)))
    space.write("mended", "")

    page = console.open(f"/runs?workflow={name}/mend")
    page.get_by_role("checkbox", name="Select all that are shown").check()
    page.get_by_role("button", name="Resume").click()
    page.get_by_role("dialog").get_by_role("button", name="Resume").click()
    expect(rows(page).filter(has_text="Resume")).to_have_count(2)

    page = console.open(f"/tasks?workflow={name}/mend&state=running&task=hold")
    expect(rows(page)).to_have_count(2)
    page.get_by_label(f"Select mend {day(1)} hold").check()
    page.get_by_role("button", name="Kill").click()
    page.get_by_role("dialog").get_by_role("button", name="Kill").click()
    expect(rows(page)).to_have_count(1)
    expect(rows(page)).to_contain_text(day(2))
    space.write("never", "")
    eventually(lambda: api.instances(f"{name}/mend", state="success"))
    ran = {each["bizdate"]: each["state"] for each in api.instances(f"{name}/mend")}
    assert ran == {day(1): "cancelled", day(2): "success"}


def test_a_long_history_is_searched_and_sorted_to_its_end(project, make_console):
    project.publish("job", "tasks: {t: {noop: true}}")
    project.api.finish(project.api.run("job"))
    with project.database() as connection:
        while (count := connection.scalar(select(func.max(t.attempt.c.id)))) < 130_000:
            copies = select(t.attempt.c.id + count, *list(t.attempt.c)[1:])
            connection.execute(t.attempt.insert().from_select(t.attempt.c.keys(), copies))
        for id_, written in ((1, 777), (60_000, 999), (130_000, 555)):
            connection.execute(t.attempt.update().filter_by(id=id_).values(rows_written=written, message="needle"))

    console = make_console(project.api).sign_in()
    page = console.open("/tasks?error=needle&from=2026-01-01")
    expect(page.get_by_text("That is all.")).to_be_visible()
    expect(rows(page)).to_have_count(3)
    page = console.open("/tasks?sort=rows_written&from=2026-01-01")
    expect(page.get_by_text("The first 100 in this order.")).to_be_visible()
    for place, written in enumerate(("999", "777", "555")):
        expect(rows(page).nth(place).get_by_role("cell", name=written, exact=True)).to_be_visible()
