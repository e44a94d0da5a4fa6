"""Where an alert goes. An address may hold a token, so no message here quotes any part of one."""

import re
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote, urlsplit

from dawnline.errors import InputError

Service = Literal["email", "slack", "webhook", "dingtalk", "wecom", "feishu"]

_SERVICES: dict[str, Service] = {
    **dict.fromkeys(("mailto", "mailtos"), "email"),
    **dict.fromkeys(("http", "https", "json", "jsons", "form", "forms", "xml", "xmls"), "webhook"),
    **dict.fromkeys(("wecom", "wecombot"), "wecom"),
    **dict.fromkeys(("feishu", "lark"), "feishu"),
    "slack": "slack",
    "dingtalk": "dingtalk",
}
"""Apprise has more, among them schemes that act on the server's own machine."""
_BASES = {
    "dingtalk": "https://oapi.dingtalk.com",
    "wecom": "https://qyapi.weixin.qq.com",
    "wecombot": "https://qyapi.weixin.qq.com",
    "feishu": "https://open.feishu.cn",
    "lark": "https://open.larksuite.com",
}
_PASTED = {urlsplit(base).hostname: scheme for scheme, base in _BASES.items()}
_OPTIONS: dict[Service, tuple[str, ...]] = {
    "email": ("from", "name", "to", "cc", "bcc", "reply", "smtp", "port", "mode", "user", "pass", "password", "verify"),
    "slack": ("to", "token", "mode", "base"),
    "webhook": ("method", "verify"),
    "dingtalk": ("secret", "base"),
    "wecom": ("base",),
    "feishu": ("secret", "base"),
}
"""Of Apprise's other options, some read the server's files, some turn text into markup, and one hides failures."""
_SECRET_OPTION = re.compile("pass|pwd|token|secret|key|auth|sig|cookie|code")
_TOKEN = re.compile(r"[\w-]{1,200}", re.ASCII)
_LONGEST = 4000
_FORMS = (
    "mailtos://user:password@host?to=…, slack://A/B/C, dingtalk://SECRET@TOKEN, wecom://KEY, feishu://SECRET@TOKEN, "
    "or a webhook's https://host/path"
)


class AlertAddress(NamedTuple):
    service: Service
    target: str
    """The URL for Apprise, or a robot's token."""
    base: str = ""
    """The service's own host, or what stands in for it."""
    secret: str = ""
    """What a robot signs with."""
    is_secret: bool = True


def read_address(text: str) -> AlertAddress:
    text = text.strip()
    scheme, mark, rest = text.partition("://")
    scheme = scheme.lower()
    if not mark or scheme not in _SERVICES:
        raise InputError(f"this is not an address that alerts can go to; write {_FORMS}")
    if len(text) > _LONGEST or not text.isprintable() or " " in text:
        raise InputError("an address is one line of up to 4,000 characters, with %20 for a space")
    place, _, query = rest.partition("?")
    pairs = (each.partition("=") for each in re.split("[&;?]", query) if each)
    options = {unquote(name): unquote(value) for name, _, value in pairs}
    if scheme in ("http", "https"):
        return _pasted(scheme, place, query, options)
    return _written(scheme, place, options)


def _pasted(scheme: str, place: str, query: str, options: dict[str, str]) -> AlertAddress:
    """A URL as its service hands it out. A robot that got a general webhook's JSON would refuse it with status 200."""
    host, path = _host(place), place.partition("/")[2].strip("/")
    if robot := _PASTED.get(host):
        token = options.pop("access_token", "") or options.pop("key", "") or path.partition("/hook/")[2]
        return _written(robot, token, options)
    if host == "hooks.slack.com":
        if not path.startswith("services/"):
            raise InputError("of Slack's URLs, use that of an incoming webhook: https://hooks.slack.com/services/…")
        return _written("slack", path.removeprefix("services/"), options)
    parameters = {f"-{name}": value for name, value in options.items()}
    return _written("jsons" if scheme == "https" else "json", place, parameters)


def _written(scheme: str, place: str, options: dict[str, str]) -> AlertAddress:
    service = _SERVICES[scheme]
    known = _OPTIONS[service]
    if any(name not in known and not (service == "webhook" and name.startswith(("+", "-", ":"))) for name in options):
        raise InputError(
            f"the address has an option that {service} alerts do not take; they take {', '.join(known)}. "
            "In a value or a password, write ? as %3F, & as %26 and ; as %3B"
        )
    base = options.pop("base", "").rstrip("/")
    if base and not (base.startswith(("http://", "https://")) and _host(base.partition("://")[2])):
        raise InputError('the option "base" is a URL such as https://gateway.example.com')
    if scheme in _BASES:
        secret, _, token = map(unquote, place.rstrip("/").rpartition("@"))
        if not _TOKEN.fullmatch(token) or (secret and service == "wecom"):
            form = "KEY" if service == "wecom" else f"TOKEN, or {scheme}://SECRET@TOKEN if the robot checks signatures"
            raise InputError(f"write {scheme}://{form}")
        return AlertAddress(service, token, base or _BASES[scheme], secret or options.get("secret", ""))
    if service != "slack":
        _host(place)
    query = "&".join(f"{quote(name, safe='+:')}={quote(value, safe='')}" for name, value in options.items())
    has_password = ":" in place.partition("/")[0].rpartition("@")[0]
    is_secret = service == "slack" or has_password or any(_SECRET_OPTION.search(name.lower()) for name in options)
    return AlertAddress(service, f"{scheme}://{place}?{query}", base, is_secret=is_secret)


def _host(place: str) -> str:
    try:
        parts = urlsplit(f"//{place}")
        if parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise InputError("the address's host or port is missing or mistyped; in a password, write / as %2F and # as %23")
