"""Signing in, language and theme, and what happens when the server stops or the session ends."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.browser.driver import type_in
from tests.browser.showcase import PASSWORD
from tests.e2e.fixtures import project

__all__ = ["project"]


def type_password(page, password):
    type_in(page.get_by_label("Password"), password)
    page.get_by_role("button", name="Sign in").click()


def test_a_password_leads_to_the_page_that_was_asked_for_and_signing_out_ends_it(make_console):
    console = make_console()
    console.refusals = {401}
    page = console.open("/runs?state=failed")
    type_in(page.get_by_label("User name"), "viewer")
    type_password(page, "wrong password")
    expect(page.get_by_text("the name or the password is wrong")).to_be_visible()
    console.check_access()
    type_password(page, PASSWORD)
    expect(page).to_have_url(f"{console.url}/#/runs?state=failed")
    page.get_by_role("button", name="viewer", exact=True).click()
    page.get_by_role("menuitem", name="Sign out").click()
    expect(page.get_by_label("User name")).to_be_visible()
    expect(console.open("/").get_by_label("User name")).to_be_visible()


def test_a_link_signs_in_once(make_console, server):
    route = server.api.post("/links", {})["path"].removeprefix("/#")
    first, second = make_console(), make_console()
    expect(first.open(route).get_by_role("button", name="admin", exact=True)).to_be_visible()
    assert "link=" not in first.page.url
    second.refusals = {401}
    expect(second.open(route).get_by_text("This link has been used")).to_be_visible()


def test_language_and_theme_are_the_browsers_until_they_are_switched(make_console):
    console = make_console(language="zh-CN", theme="dark").sign_in()
    page = console.open("/nowhere")
    expect(page.get_by_role("heading", name="页面不存在")).to_be_visible()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    console.check_access()
    page.get_by_role("button", name="浅色主题").click()
    page.get_by_role("button", name="English").click()
    page.reload()
    expect(page.get_by_role("heading", name="There is no such page")).to_be_visible()
    expect(page.locator("html")).to_have_attribute("data-theme", "light")


def test_a_lost_server_and_an_ended_session_are_shown_and_pass(make_console, project):
    project.publish("w", "tasks: {t: {noop: true}}")
    project.serve()
    project.api.post("/users", {"name": "ops", "password": PASSWORD, "is_admin": True})
    console = make_console(project.api).sign_in("ops")
    console.refusals = {401, 503, "net::ERR_"}
    page, port = console.open("/workflows"), console.url.rpartition(":")[2]
    project.crash()
    expect(page.get_by_text("The connection to the server is lost")).to_be_visible()
    project.serve(port)
    expect(page.get_by_text("The connection to the server is lost")).to_be_hidden()
    project.api.post("/users/sign-out", {"name": "ops"})
    expect(page.get_by_text("Your session has expired")).to_be_visible()
    type_password(page, PASSWORD)
    expect(page.get_by_text("Your session has expired")).to_be_hidden()
    assert page.url.endswith("/workflows")


@pytest.mark.parametrize(
    ("path", "status"), [("/", 200), ("/assets/none.js", 404), ("/assets/%2e%2e/index.html", 404), ("/digest", 401)]
)
def test_only_the_consoles_own_files_need_no_credentials(server, path, status):
    # Not the shared client, which keeps the cookie of any sign-in.
    assert httpx.get(server.api.url + path, trust_env=False).status_code == status
