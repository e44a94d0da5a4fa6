"""Helpers that perform a user's actions in the editor."""

import re

import yaml
from playwright.sync_api import expect

from tests.browser.driver import type_code, type_in


class Editor:
    def __init__(self, console, site, path="", **view):
        self.console, self.site, self.path = console, site, path
        fields = "".join(f"&{name}={value}" for name, value in view.items())
        self.page = console.open(f"/editor/{site.space}?path={path}{fields}")
        self.side = self.page.locator(".editor-side")
        self.tree = self.page.get_by_role("navigation", name="Files")
        self.dialog = self.page.get_by_role("dialog").filter(visible=True)

    def click(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def choose(self, label, option):
        self.field(label).click()
        listed = self.page.locator(".ant-select-dropdown:not(.ant-select-dropdown-hidden)")
        listed.locator(".ant-select-item-option").get_by_text(option, exact=True).click()
        expect(listed).to_have_count(0)

    def name(self, label, name):
        type_in(self.field(label), name)
        self.field(label).press("Enter")

    def type(self, label, text):
        """In place of all that a code editor holds."""
        type_code(self.page.get_by_role("textbox", name=label, exact=True), text)

    def mode(self, name):
        self.field("Mode").get_by_text(name, exact=True).click()

    def menu(self, entry, item):
        self.tree.get_by_text(entry, exact=True).hover()
        self.click(f"Actions on {entry}")
        self.page.get_by_role("menuitem", name=item, exact=True).click()

    def answer(self, name, folder=None):
        if folder is not None:
            type_in(self.dialog.get_by_label("Folder", exact=True), folder)
        type_in(self.dialog.get_by_label("Name", exact=True), name)
        self.click("OK", self.dialog)
        expect(self.dialog).to_have_count(0)

    def create(self, kind, name, path):
        self.click("New", self.tree)
        self.page.get_by_role("menuitem", name=f"New {kind}").click()
        self.answer(name)
        expect(self.page.locator("h1")).to_have_text(name)
        self.path = path

    def node(self, task):
        return self.page.locator(f'.react-flow__node[data-id="{task}"]')

    def text(self):
        expect(self.page.locator(".page-head").get_by_role("status")).to_have_text("Saved")
        return self.site.text(self.path)

    def values(self):
        return yaml.load(self.text(), yaml.BaseLoader)

    def publish(self):
        self.click("Publish…")
        self.click("Publish", self.dialog)
        expect(self.dialog).to_have_count(0)
        expect(self.page.locator(".page-head")).to_contain_text(re.compile(r"v\d+ online"))
