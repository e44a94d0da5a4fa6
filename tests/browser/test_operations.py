"""The list of backfills, and the page of a single backfill."""

import re
from uuid import uuid4

from playwright.sync_api import expect

from tests.browser.showcase import add_space, day
from tests.e2e.harness import until


def rows(page):
    return page.locator("tbody tr.ant-table-row")


def test_a_viewer_follows_a_failed_backfill_to_its_log(make_console):
    console = make_console(language="zh-CN", theme="dark").sign_in("viewer")
    page = console.open("/operations?workflow=sales/ods_payments")
    expect(rows(page)).to_have_count(2)
    expect(rows(page).last).to_contain_text(f"{day(10)} – {day(2)}")
    expect(page.get_by_role("button", name="新建补数据")).to_have_count(0)
    console.check_access()

    page.get_by_role("link", name="last night").click()
    expect(page.get_by_text("共 5 个实例，已结束 5 个")).to_be_visible()
    expect(page.get_by_role("button", name="恢复运行")).to_have_count(0)
    console.check_access()
    page.get_by_role("radiogroup").get_by_text("失败", exact=True).click()
    expect(rows(page)).to_have_count(1)
    page.get_by_role("link", name="fetch").click()
    expect(page).to_have_url(re.compile(r"/instances/\d+\?task=fetch"))


def test_a_backfill_is_watched_paused_killed_and_resumed(server, console):
    name, api = f"steered_{uuid4().hex[:8]}", server.api
    space = add_space(server, name, {"copy": f"tasks: {{hold: {{shell: '{until('go')}'}}}}"})
    api.post("/workflows/freeze", {"workflows": [f"{name}/copy"]})
    api.backfill(f"{name}/copy", day(3), day(1), name=name, order="desc")

    page = console.open(f"/operations?search={name}")
    page.get_by_role("button", name="New backfill").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.get_by_role("dialog").get_by_role("button", name="Cancel").click()
    page.get_by_role("link", name=name).click()
    expect(page.get_by_text("One date at a time, newest first")).to_be_visible()
    expect(page.get_by_role("heading", name="Waiting for")).to_be_visible()
    api.post("/workflows/unfreeze", {"workflows": [f"{name}/copy"]})
    expect(page.get_by_role("link", name="copy · hold")).to_be_visible()

    state = page.locator(".page-head .tag")
    page.get_by_role("button", name="Pause").click()
    expect(state).to_have_text("Paused")
    page.locator(".page-head").get_by_role("button", name="Resume").click()
    expect(state).to_have_text("Running")
    page.locator(".page-head").get_by_role("button", name="Kill").click()
    expect(page.get_by_role("dialog")).to_contain_text("kills 1 running instance, and leaves 2")
    console.check_access()
    page.get_by_role("dialog").get_by_role("button", name="Kill").click()
    expect(state).to_have_text("Cancelled")

    space.write("go", "")
    page.locator(".page-head").get_by_role("button", name="Resume").click()
    page.get_by_role("dialog").get_by_role("button", name="Resume").click()
    expect(state).to_have_text("Success")
    expect(rows(page).filter(has_text="Success")).to_have_count(3)
    ran = {each["bizdate"]: each["state"] for each in api.instances(f"{name}/copy")}
    assert ran == dict.fromkeys(map(day, (1, 2, 3)), "success")
