"""The group robots of DingTalk, WeCom and Feishu. Each refuses a message with status 200 and a code in its reply."""

import base64
import hmac
import re
import time
from typing import Any

import httpx

from dawnline.engine.alerts.delivery.formatting import cut, one_line
from dawnline.messages import Message
from dawnline.model.definitions.alerts import AlertAddress
from dawnline.tls import client_context

_URL = re.compile(r"\w+://\S+")


def post(address: AlertAddress, text: str, timeout: float) -> str | None:
    """Sends a text, and returns the service's error if any. Raises `httpx.HTTPError` if there is no answer."""
    path, query, body = _request(address, text, time.time())
    response = httpx.post(address.base + path, params=query, json=body, timeout=timeout, verify=client_context())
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


def _request(address: AlertAddress, text: str, now: float) -> tuple[str, dict[str, str], dict[str, Any]]:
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
