"""The dashboard: problems and their fixes, forecasts, results and the calendar."""

import re
from datetime import UTC, datetime
from uuid import uuid4

from playwright.sync_api import expect

from tests.browser.showcase import PASSWORD, ZONE, add_space, day
from tests.e2e.harness import DAY, eventually

NOOP = "tasks: {t: {noop: true}}"
IMPATIENT = f"schedule: every 1 seconds\ntimer: off\nwait_limit: 1s\n{NOOP}\ndepends_on: "


def open_in(console, space, route="/"):
    console.context.add_init_script(f"if (location.host) localStorage.setItem('dawnline.space', '{space}')")
    return console.open(route)


def concern(page, words):
    return page.locator(".attention").filter(has_text=words)


def fire(api, workflow, count):
    """Lets the timer run it until that many instances have not been triggered."""
    api.post("/workflows/timer", {"workflows": [workflow], "on": True})
    eventually(lambda: len(api.instances(workflow, state="not_triggered")) >= count)
    api.post("/workflows/timer", {"workflows": [workflow], "on": False})
    eventually(lambda: not api.instances(workflow, state="waiting"))


def mend(cause, verb, effect):
    cause.get_by_role("button", name=verb, exact=True).click()
    dialog = cause.page.get_by_role("dialog")
    expect(dialog).to_contain_text(effect)
    dialog.get_by_role("button", name=verb, exact=True).click()
    expect(cause).to_have_count(0)
    expect(dialog).to_have_count(0)


def test_a_failure_is_one_click_from_its_log_and_a_bar_from_its_instances(console):
    page = open_in(console, "sales")
    failure = concern(page, 'task "fetch" of ods_payments')
    expect(failure).to_contain_text(f"ERROR: the export of {day(1).replace('-', '')} is not ready")
    expect(failure.get_by_role("link", name="销售日报")).to_be_visible()
    expect(failure.get_by_role("button", name="Resume backfill")).to_be_visible()
    expect(failure.get_by_role("link", name="Log")).to_have_attribute(
        "href", re.compile(r"/instances/\d+\?task=fetch$")
    )
    expect(concern(page, f"ods_orders for {day(4)} ran again")).to_contain_text("dws_sales")

    page.get_by_role("button", name=re.compile(r"slots of \d+ workflows")).last.click()
    expect(page.locator(".slots").get_by_role("link", name="ods_orders")).to_be_visible()
    console.check_access()
    bars = page.get_by_role("img", name="Results by business date").locator("path[fill='#3a9d5d']")
    bars.filter(visible=True).first.click()
    expect(page).to_have_url(re.compile(f"/runs\\?state=success&from={day(10)}&to={day(10)}"))


def test_each_remedy_says_what_it_affects_and_mends_its_cause(server, console):
    name, api = f"dash_{uuid4().hex[:8]}", server.api
    space = add_space(
        server,
        name,
        {"load": "tasks: {t: {shell: test -e mended}}", "cold": NOOP, "later": NOOP},
    )
    api.finish(api.backfill("load", "2026-03-01", "2026-03-02", space=name))
    api.post("/workflows/freeze", {"space": name, "workflows": ["cold"]})
    api.run("cold", space=name)
    paused = api.backfill("later", DAY, DAY, space=name, start_at="2100-01-01 00:00", name="March")
    api.post(f"/operations/{paused}/pause")
    space.write("mended", "")

    page = open_in(console, name)
    expect(concern(page, "load")).to_contain_text("2 instances · 2026-03-01 to 2026-03-02")
    for cause, verb, effect in (
        ("load", "Resume", "This affects 2 instances"),
        ("cold is frozen", "Unfreeze", f"{name}/cold"),
        ("March is paused", "Resume", "goes on with 1 instance"),
    ):
        mend(concern(page, cause), verb, effect)
    expect(page.get_by_text("Nothing needs attention")).to_be_visible()
    eventually(lambda: [each["state"] for each in api.instances(f"{name}/load")] == ["success"] * 2)
    expect(page.get_by_role("link", name="2026-02-20 to 2026-03-05")).to_be_visible()
    api.post(f"/operations/{paused}/kill")


def test_what_never_ran_is_run_or_backfilled_but_no_slot_before_it_is_due(server, console):
    name, api = f"dash_{uuid4().hex[:8]}", server.api
    workflows = {
        "once": NOOP,
        "hours": f"schedule: hourly\ntimer: off\n{NOOP}",
        "reader": IMPATIENT + "[once, {workflow: hours, offset: '(-3hour,0]'}]",
    }
    add_space(server, name, workflows, f"timezone: {ZONE}")
    fire(api, f"{name}/reader", 1)
    page = open_in(console, name)
    mend(concern(page, "once for"), "Run", "This affects 1 instance")
    mend(concern(page, "hours for"), "Backfill", f"{name}/hours")
    api.finish(api.get("/operations", workflow=f"{name}/hours")["items"][0]["id"])
    assert max(datetime.fromisoformat(each["slot"]) for each in api.instances(f"{name}/hours")) < datetime.now(UTC)


def test_success_is_marked_only_where_an_offset_selects_nothing(server, console):
    name, api = f"dash_{uuid4().hex[:8]}", server.api
    even = f"schedule: every 2 seconds\ntimer: off\n{NOOP}"
    add_space(server, name, {"even": even, "reader": IMPATIENT + "[{workflow: even, offset: '{0}'}]"})
    fire(api, f"{name}/reader", 5)
    mend(concern(open_in(console, name), "Not triggered"), "Mark success", "Success is recorded without running")
    states = {(datetime.fromisoformat(it["slot"]).second % 2, it["state"]) for it in api.instances(f"{name}/reader")}
    assert states == {(0, "not_triggered"), (1, "success")}


def test_an_offline_workflow_is_put_online_from_the_cause_of_its_instance(server, console):
    name = f"dash_{uuid4().hex[:8]}"
    add_space(server, name, {"load": NOOP})
    server.api.post("/workflows/offline", {"workflows": [f"{name}/load"]})
    page = console.open(f"/instances/{name}/load?date={DAY}")
    mend(page.get_by_role("listitem").filter(has_text="is offline"), "Put online", "load → v1")
    assert server.api.get("/workflows", space=name)["items"][0]["state"] == "online"


def test_in_chinese_the_causes_are_too_and_the_forecast_has_its_critical_path(make_console):
    console = make_console(language="zh-CN", theme="dark").sign_in("operator")
    page = open_in(console, "sales", "/?forecast=tomorrow&forecasts=20")
    expect(concern(page, "的任务“fetch” 失败")).to_be_visible()
    report = page.locator(".forecast").filter(has=page.locator("summary", has_text="销售日报"))
    report.locator("summary").click()
    expect(report).to_contain_text("预计准时")
    expect(report.locator(".critical-path li").last).to_contain_text("销售日报 · 发送")
    console.check_access()
    concern(page, "数据过期").get_by_role("button").click()
    expect(page.get_by_role("dialog")).to_contain_text("将影响 3 个实例")
    console.check_access()


def test_a_viewer_has_no_remedies_and_a_newcomer_is_told_how_to_begin(server, make_console):
    page = open_in(make_console().sign_in("viewer"), "sales")
    expect(concern(page, "inventory is frozen")).to_be_visible()
    expect(page.locator(".attention").get_by_role("button")).to_have_count(0)

    user = server.api.post("/users", {"name": f"new_{uuid4().hex[:8]}", "password": PASSWORD})["name"]
    console = make_console().sign_in(user)
    expect(console.open("/").get_by_role("link", name="Create a workflow in the Editor")).to_be_visible()
    console.check_access()
