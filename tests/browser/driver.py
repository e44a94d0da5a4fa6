"""Drives Chromium on the console of a real server."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.browser.showcase import PASSWORD

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
_AXE = Path(__file__).parents[2] / "console/node_modules/axe-core/axe.min.js"
_PATIENCE_MS = 45_000


@contextmanager
def chromium():
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        yield browser


def type_in(field, text):
    """Replaces what a field holds, key by key. `fill` sends no keys, so it misses what they do."""
    field.press("Control+a")
    field.page.keyboard.press("Backspace")
    field.page.keyboard.type(text)


def type_code(editor, text):
    """The same for a code editor, where each line is typed over the indentation that Enter gives it."""
    first, *others = text.split("\n")
    type_in(editor, first)
    keyboard = editor.page.keyboard
    for line in others:
        keyboard.press("Enter")
        keyboard.press("Shift+Home")
        keyboard.press("Delete")
        keyboard.type(line)


def type_buffered(field, text):
    """Like `type_in`, but all keys are queued at once, as they are when a slow machine falls behind the typist."""
    type_in(field, "")
    page, replies = field.page, []
    target = page.context.new_cdp_session(page).send("Target.getTargetInfo")["targetInfo"]["targetId"]
    # Playwright's keyboard waits for the page after each key. A message relayed by the browser waits for nothing.
    relay = page.context.browser.new_browser_cdp_session()
    relay.on("Target.receivedMessageFromTarget", lambda reply: replies.append(reply))
    session = relay.send("Target.attachToTarget", {"targetId": target})["sessionId"]
    stall = "for (const end = Date.now() + 2000; Date.now() < end; );"
    calls = [("Runtime.evaluate", {"expression": stall})]
    calls += [("Input.dispatchKeyEvent", {"type": "keyDown", "key": key, "text": key}) for key in text]
    for number, (method, params) in enumerate(calls):
        message = json.dumps({"id": number, "method": method, "params": params})
        relay.send("Target.sendMessageToTarget", {"sessionId": session, "message": message})
    while len(replies) < len(calls):
        page.evaluate("new Promise(requestAnimationFrame)")
    relay.detach()


class Console:
    """One browser window. `problems` has its errors, and its requests to anywhere but the server."""

    def __init__(self, browser, api, language="en-US", theme="light"):
        self.api, self.url, self.problems = api, api.url, []
        self.refusals = set()
        """The statuses that a test expects. Chromium reports each as an error."""
        size = {"width": 1440, "height": 900}
        self.context = browser.new_context(locale=language, color_scheme=theme, viewport=size)
        self.context.set_default_timeout(_PATIENCE_MS)
        self.page = self.context.new_page()
        self.page.on("console", self._note_message)
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.on("dialog", lambda dialog: (self.problems.append(dialog.message), dialog.dismiss()))
        self.page.on("request", self._note_request)

    def _note_message(self, message):
        if message.type == "error" and not any(str(each) in message.text for each in self.refusals):
            self.problems.append(f"{message.text} ({message.location['url']})")

    def _note_request(self, request):
        if not request.url.startswith((self.url, "data:", "blob:")):
            self.problems.append(f"a request to {request.url}")

    def sign_in(self, user=None):
        """By default, as the administrator."""
        if user:
            credentials = {"user": user, "password": PASSWORD}
        else:
            credentials = {"link": self.api.post("/links", {})["path"].partition("link=")[2]}
        assert self.context.request.post(f"{self.url}/api/v1/sign-in", data=credentials).ok
        return self

    def open(self, route):
        """As in `/workflows?search=a`. It returns the page, once nothing on it is loading."""
        self.page.goto("about:blank")
        self.page.goto(f"{self.url}/#{route}")
        expect(self.page.locator("h1")).to_be_visible()
        self.settle()
        return self.page

    def settle(self):
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)

    def check_access(self):
        """No violation of WCAG 2.1 A and AA that axe can find, in what is shown now."""
        self.settle()
        self.page.evaluate(_AXE.read_text())
        found = self.page.evaluate("axe.run({runOnly: ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa']})")["violations"]
        nodes = (
            f"{each['id']}: {node['html']}\n{node['failureSummary']}" for each in found for node in each["nodes"][:3]
        )
        assert not found, "\n\n".join(nodes)

    def close(self):
        self.context.close()
