"""The settings pages, for administrators and for users with lower roles."""

import re
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.browser.driver import type_in
from tests.browser.showcase import PASSWORD, add_space, day
from tests.engine.alerts.receivers import web_server

SETTINGS = "trusted: true\nparams:\n  region: east  # where we began\n"
WORKFLOWS = {"load": "tasks: {t: {shell: exit 1}}", "report": "tasks: {t: {noop: true}}"}


def fresh(word):
    return f"{word}_{uuid4().hex[:6]}"


@pytest.fixture(scope="module")
def project(server):
    """Each test keeps to a part of its settings."""
    return add_space(server, fresh("set"), WORKFLOWS, SETTINGS)


@pytest.fixture
def space(project):
    return project.root.name


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def fill(page, **fields):
    dialog = page.get_by_role("dialog")
    for label, value in fields.items():
        type_in(dialog.get_by_label(label, exact=True), value)
    return dialog


def finish(dialog, *buttons):
    for name in buttons:
        press(dialog, name)
    expect(dialog).to_have_count(0)


def test_a_parameter_is_reviewed_published_and_pulled_and_a_second_editor_is_stopped(console, project, space):
    page = console.open(f"/settings/parameters?space={space}")
    press(row(page, "region"), "Edit")
    dialog = fill(page, Value="west")
    console.check_access()
    press(dialog, "Review")
    expect(dialog).to_contain_text("+  region: west  # where we began")
    expect(dialog).to_contain_text("A new version goes online for 2 workflows")
    console.check_access()
    finish(dialog, "Publish")
    expect(row(page, "region")).to_contain_text("west")
    expect(page.get_by_text("dawnline pull")).to_be_visible()
    project.run("pull")
    assert "  region: west  # where we began" in project.lines("dawnline.yaml")

    console.refusals.add(409)
    press(row(page, "region"), "Edit")
    press(dialog := fill(page, Value="north"), "Review")
    expect(dialog).to_contain_text("+  region: north")
    theirs = {"space": space, "replaces": project.api.get("/settings", space=space)["hash"]}
    project.api.post("/settings/parameter", theirs | {"name": "region", "parameter": {"value": "south"}})
    dialog.get_by_role("button", name="Publish").click(force=True)  # The page may have noticed already.
    expect(dialog).to_contain_text("admin has changed dawnline.yaml since you opened this")
    expect(row(page, "region")).to_contain_text("south")
    project.run("pull")
    assert "  region: south  # where we began" in project.lines("dawnline.yaml")


def test_the_review_lists_the_streams_that_use_a_parameter(console, server):
    cluster = "connections: {flink: {url: 'flink://127.0.0.1:1'}}"  # Nothing is started, so it is never called.
    own = add_space(server, name := fresh("set"), {}, f"{SETTINGS}{cluster}")
    for stream in ("clicks", "views"):
        own.write(f"streams/{stream}.yaml", "savepoints: file:///state\nflink_sql: INSERT INTO t SELECT '${region}'")
    own.run("apply")
    own.api.post("/stream/offline", {"space": name, "stream": "views"})
    page = console.open(f"/settings/parameters?space={name}")
    press(row(page, "region"), "Edit")
    press(dialog := fill(page, Value="west"), "Review")
    expect(dialog).to_contain_text("A new version goes online for 1 stream, with only this changeclicks")
    expect(dialog).to_contain_text("views: is offline")
    finish(dialog, "Publish")
    assert "'west'" in own.api.get("/stream/code", space=name, stream="clicks")["sql"]


def test_a_connection_is_refused_in_its_field_added_tested_and_removed(console, project, space):
    console.refusals.add(400)
    page = console.open(f"/settings/connections?space={space}")
    press(page, "Add connection")
    press(dialog := fill(page, Name="mart", URL="oracle://db"), "Review")
    expect(dialog.get_by_label("URL")).to_have_accessible_description(re.compile("not the URL of a database"))
    console.check_access()
    finish(fill(page, URL="sqlite:///mart.db"), "Review", "Publish")
    press(row(page, "mart"), "Test")
    expect(row(page, "mart")).to_contain_text("Connected")
    assert "mart" in project.api.get("/settings", space=space)["connections"]
    press(row(page, "mart"), "Remove")
    expect(dialog).to_contain_text('mart: {url: "sqlite:///mart.db"}')
    finish(dialog, "Remove")
    expect(row(page, "mart")).to_have_count(0)
    assert "mart" not in project.api.get("/settings", space=space)["connections"]


def test_a_rule_gets_its_secret_is_tested_and_tells_of_a_failure(console, project, space):
    page = console.open(f"/settings/alerts?space={space}")
    press(page, "Add rule")
    dialog = fill(page, **{"Name of the secret": "ONCALL"})
    console.check_access()
    finish(dialog, "Review", "Publish")
    with web_server() as receiver:
        press(row(page, "ONCALL"), "Set address")
        finish(fill(page, Value=f"{receiver.url}/hush"), "Save")
        press(row(page, "ONCALL"), "Send a test")
        expect(row(page, "ONCALL")).to_contain_text("Test sent")
        assert [each.path for each in receiver.calls] == ["/hush"]
        project.api.run(f"{space}/load", day(1))
        expect(row(page, f"load {day(1)} failed")).to_contain_text("Sent")
    console.check_access()
    page.get_by_role("link", name="Connections").click()
    expect(row(page, "Stored")).to_contain_text("ONCALL")
    assert "hush" not in page.content()


def test_limits_are_set_at_once_and_reset(console, project, space):
    def limit():
        return next(each["tasks"] for each in project.api.get("/spaces") if each["name"] == space)

    page = console.open("/settings/spaces")
    press(row(page, space), "Limits")
    page.get_by_role("dialog").get_by_role("checkbox").nth(1).uncheck()
    dialog = fill(page, **{"Tasks at once": "3"})
    console.check_access()
    finish(dialog, "Save")
    expect(row(page, space)).to_contain_text("3set here")
    assert limit() == 3
    press(row(page, space), "Limits")
    dialog.get_by_role("checkbox").nth(1).check()
    finish(dialog, "Save")
    expect(row(page, space)).not_to_contain_text("set here")
    assert limit() is None


def test_adding_a_member_or_a_grant_again_changes_nothing(console, server, space):
    api, name, console.refusals = server.api, fresh("user"), {409}
    api.post("/users", {"name": name, "password": PASSWORD})
    member = api.post("/members", {"space": space, "user": name, "role": "admin"})
    grant = api.post("/grants", {"space": space, "user": name, "kind": "workflow", "name": "load", "level": "owner"})
    page = console.open(f"/settings/members?space={space}")
    for button, fields, refusal in (
        ("Add member", {}, f"{name} is already a member of {space}, as admin"),
        ("Add grant", {"Name": "load"}, f"{name} is already owner"),
    ):
        press(page, button)
        dialog = fill(page, **fields)
        type_in(dialog.get_by_role("combobox", name="User"), name.upper())
        page.keyboard.press("Tab")
        press(dialog, "Save")
        expect(dialog).to_contain_text(refusal)
        finish(dialog, "Cancel")
    assert member in api.get("/members", space=space)
    assert grant in api.get("/grants", space=space)


def test_a_new_user_gets_a_role_a_token_and_a_password_and_the_log_says_so(console, make_console, server, space):
    name, page = fresh("user"), console.open(f"/settings/users?space={space}")
    press(page, "Add user")
    finish(fill(page, Name=name, Password=PASSWORD), "Add")
    page.get_by_role("link", name="Members").click()
    press(page, "Add member")
    finish(fill(page, User=name), "Save")
    expect(row(page, name)).to_contain_text("Viewer")
    press(page, "Add grant")
    dialog = fill(page, Name="report")
    type_in(dialog.get_by_role("combobox", name="User"), name)
    dialog.get_by_label("Owner").check()
    console.check_access()
    finish(dialog, "Save")
    expect(row(page, "report")).to_contain_text("Owner")

    theirs = make_console().sign_in(name)
    own = theirs.open("/settings/parameters")
    expect(row(own, "region")).to_be_visible()
    expect(own.locator("main").get_by_role("button")).to_have_count(0)
    menu = own.get_by_role("navigation", name="Settings").get_by_role("link")
    expect(menu).to_have_text(["Spaces", "Workers", "Tokens", "Members", "Parameters", "Alerts", "Datasets", "Account"])
    own.get_by_role("link", name="Tokens").click()
    press(own, "New token")
    press(fill(own, Name="script"), "Make token")
    token = own.get_by_test_id("token").inner_text()
    theirs.check_access()
    assert server.api.bare("GET", "/api/v1/me", headers={"Authorization": f"Bearer {token}"}).json()["user"] == name
    finish(own.get_by_role("dialog"), "Done")
    assert token not in own.content()
    press(row(own, "script"), "Revoke")
    finish(own.get_by_role("dialog"), "Revoke")
    expect(row(own, "script")).to_have_count(0)
    assert server.api.bare("GET", "/api/v1/me", headers={"Authorization": f"Bearer {token}"}).status_code == 401

    theirs.refusals |= {401, 403}
    own.get_by_role("link", name="Account").click()
    press(own, "Change password")
    new = dict.fromkeys(("New password", "New password again"), "battery staple")
    press(dialog := fill(own, **{"Current password": "not that one"}, **new), "Save")
    expect(dialog.get_by_label("Current password")).to_have_accessible_description(re.compile("is wrong"))
    press(fill(own, **{"Current password": PASSWORD}), "Save")
    expect(own.get_by_text("Your session has expired")).to_be_visible()
    assert server.api.bare("POST", "/api/v1/sign-in", json={"user": name, "password": "battery staple"}).is_success

    console.open(f"/settings/audit?in={space}&about=rights")
    expect(page.locator("tbody tr")).to_contain_text(
        [f"Made {name} owner of the workflow report", f"Gave {name} the role viewer"]
    )
    expect(row(page, "Created the space")).to_have_count(0)


def test_the_other_tabs_in_chinese_and_dark(make_console):
    console = make_console(language="zh-CN", theme="dark").sign_in()
    page = console.open("/settings/datasets?space=demo")
    expect(row(page, "Cleaned flights.")).to_contain_text("cancellations由它触发")
    console.check_access()
    for tab, text in (
        ("执行节点", "服务器本机"),
        ("用户", "developer"),
        ("审计日志", "通过登录链接登录"),
        ("我的账号", "内置账号"),
    ):
        page.get_by_role("link", name=tab, exact=True).click()
        expect(page.locator("main").get_by_text(text).first).to_be_visible()
        console.check_access()
