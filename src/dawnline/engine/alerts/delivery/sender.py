"""Sends one alert once, in a subprocess.

A subprocess can always be ended on time. It also keeps Apprise's memory, and its log that quotes addresses, out
of the server. The request comes on standard input, and the `SendResult` leaves on standard output.
"""

import base64
import hmac
import json
import logging
import re
import signal
import sys
import time
from typing import Any

from dawnline.engine.alerts.delivery.alert_text import ACCEPTED, Answers, SendResult, cut, one_line, recipient_key
from dawnline.messages import Message, join, to_json
from dawnline.model.definitions.alerts import AlertAddress
from dawnline.tls import client_context

_URL = re.compile(r"\w+://\S+")
_STATUS = re.compile(r"error=(\d{3})\b")
_SMTP_CODE = re.compile(r"\(([45]\d\d), b?['\"]")
_FAULTS = {
    "refused": "refused",
    "timed out": "timeout",
    "timeout": "timeout",
    "name or service": "host",
    "name resolution": "host",
    "certificate": "certificate",
    "ssl": "tls",
    "starttls": "no_tls",
}


def _to_chat_bot(address: AlertAddress, text: str, timeout: float) -> str | None:
    """Returns the error, if any. DingTalk, WeCom and Feishu refuse with status 200 and a code in the reply."""
    import httpx

    path, query, body = _chat_bot_request(address, text, time.time())
    try:
        response = httpx.post(address.base + path, params=query, json=body, timeout=timeout, verify=client_context())
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return _fault(repr(error))
    try:
        reply = response.json()
    except ValueError:
        reply = None
    code_key, text_key = ("code", "msg") if address.service == "feishu" else ("errcode", "errmsg")
    if not isinstance(reply, dict) or not isinstance(code := reply.get(code_key), int):
        return Message("alerts.bad_reply", status=response.status_code, service=address.service)
    if code == 0:
        return None if response.is_success else Message("alerts.bad_status", status=response.status_code)
    said = _URL.sub("…", str(reply.get(text_key, "")))
    for hidden in filter(None, (address.target, address.secret)):
        said = said.replace(hidden, "***")
    return Message("alerts.bot_refused", service=address.service, number=code, reason=cut(one_line(said), 200))


def _chat_bot_request(address: AlertAddress, text: str, now: float) -> tuple[str, dict[str, str], dict[str, Any]]:
    token, secret = address.target, address.secret
    if address.service == "feishu":
        stamp = str(int(now))
        signed = {"timestamp": stamp, "sign": _sign(f"{stamp}\n{secret}", "")} if secret else {}
        return f"/open-apis/bot/v2/hook/{token}", {}, {"msg_type": "text", "content": {"text": text}, **signed}
    body = {"msgtype": "text", "text": {"content": text}}
    if address.service == "wecom":
        return "/cgi-bin/webhook/send", {"key": token}, body
    stamp = str(int(now * 1000))
    signed = {"timestamp": stamp, "sign": _sign(secret, f"{stamp}\n{secret}")} if secret else {}
    return "/robot/send", {"access_token": token, **signed}, body


def _sign(key: str, text: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), text.encode(), "sha256")).decode()


def send(address: AlertAddress, title: str, body: str, seconds: float, earlier: Answers) -> SendResult:
    """`earlier` has the recipients that are not sent it again."""
    if address.service not in ("email", "slack", "webhook"):
        return SendResult(_to_chat_bot(address, f"{title}\n{body}", seconds))
    import apprise

    # A POST that is redirected goes on as a GET, without the message, and may well get status 200.
    url = f"{address.target}&format=text&redirect=no&emojis=no&cto={seconds}&rto={seconds}"
    plugin: Any = apprise.Apprise.instantiate(url.replace("?&", "?"))
    if plugin is None:
        return SendResult(Message("alerts.bad_address", service=address.service), earlier)
    if address.service == "email":
        from dawnline.engine.alerts.delivery import email

        try:
            return email.send(plugin, title, body, seconds, earlier)
        except (OSError, UnicodeError) as error:
            return SendResult(_fault(str(error)), earlier)
    if address.base:
        plugin.webhook_url, plugin.api_url = f"{address.base}/services", f"{address.base}/api/{{}}"
    if address.service == "slack" and len(plugin.channels) > 1:
        return _to_slack_channels(plugin, title, body, earlier)
    return SendResult(_through_apprise(plugin, title, body))


def _to_slack_channels(plugin: Any, title: str, body: str, earlier: Answers) -> SendResult:
    answers, errors, channels = dict(earlier), [], plugin.channels
    for number, channel in enumerate(channels, 1):
        if recipient_key(channel) not in answers:
            plugin.channels = [channel]
            if error := _through_apprise(plugin, title, body):
                errors.append(Message("alerts.slack_channel", position=number, count=len(channels), error=error))
            else:
                answers[recipient_key(channel)] = ACCEPTED
    return SendResult(join("; ", errors) or None, answers)


def _through_apprise(plugin: Any, title: str, body: str) -> str | None:
    import apprise

    _trust_the_systems_certificates()
    with apprise.LogCapture(level=logging.DEBUG, fmt="%(message)s") as captured:  # type: ignore[no-untyped-call]
        if apprise.Apprise(plugin).notify(body, title, body_format=apprise.NotifyFormat.TEXT):
            return None
        lines = captured.getvalue().splitlines()
    return _fault("\n".join(line for line in lines if line.startswith(("Socket Exc", "Failed to", "There are no"))))


def _trust_the_systems_certificates() -> None:
    """Apprise calls `requests` with no way to pass a TLS context, and `requests` trusts only a list of its own."""
    import requests

    class Adapter(requests.adapters.HTTPAdapter):
        def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
            host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
            return host, {**pool, "ssl_context": client_context()} if verify else pool

    requests.sessions.HTTPAdapter = Adapter  # type: ignore[attr-defined]


def _fault(said: str) -> str:
    if status := _STATUS.search(said):
        return Message("alerts.bad_status", status=status[1])
    if code := _SMTP_CODE.search(said):
        return Message("alerts.mail_refused", number=code[1])
    kind = next((fault for sign, fault in _FAULTS.items() if sign in said.lower()), "other")
    return Message(f"alerts.fault_{kind}")


def main() -> None:
    address, title, body, seconds, earlier = json.load(sys.stdin)
    signal.alarm(int(seconds) + 2)  # The server that would end it may have been killed.
    error, *rest = send(AlertAddress(*address), title, body, seconds, earlier)
    json.dump([error and to_json(error), *rest], sys.stdout)


if __name__ == "__main__":
    main()
