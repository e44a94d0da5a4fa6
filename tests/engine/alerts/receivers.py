"""A mail server and a web server on loopback, which record the messages that they receive."""

import json
import socket
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from aiosmtpd.controller import Controller


class Call(NamedTuple):
    path: str
    query: dict
    body: dict
    status: int


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        hook, url = self.server, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if url.path.startswith("/hang"):
            hook.hanging.set()
            hook.closing.wait()
            return
        status, reply = 404 if body.get("channel") in hook.missing else hook.status, hook.reply.encode()
        hook.calls.append(Call(url.path, dict(parse_qsl(url.query)), body, status))
        self._answer(status, reply)

    def do_GET(self):
        self._answer(200, self.server.page.encode())

    def _answer(self, status, reply):
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


class Hook(ThreadingHTTPServer):
    """It never answers at /hang."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.status, self.reply = [], 200, "ok"
        self.page = ""  # The answer to a GET.
        self.missing = []  # Slack's channels that get status 404.
        self.hanging, self.closing = threading.Event(), threading.Event()

    @property
    def taken(self):
        return [call.body for call in self.calls if call.status == 200]


@contextmanager
def web_server():
    with Hook() as hook:
        threading.Thread(target=hook.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield hook
        finally:
            hook.closing.set()
            hook.shutdown()


class Mailbox:
    def __init__(self, port):
        self.url = f"mailto://127.0.0.1:{port}?from=dawnline@example.com&to=oncall@example.com"
        self.mails, self.answer = [], "250 OK"
        self.asked, self.refusals = [], {}

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        self.asked.append(address)
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.mails.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return self.answer


@contextmanager
def mail_server(**options):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    mailbox = Mailbox(port)
    controller = Controller(
        mailbox, hostname="127.0.0.1", port=port, ready_timeout=60, server_hostname="localhost", **options
    )
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
