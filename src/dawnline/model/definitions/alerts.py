"""Alert rules and their addresses. An address may contain a token, so no message quotes any part of an address."""

import hashlib
import re
from contextlib import suppress
from typing import Annotated, Literal, NamedTuple, Self
from urllib.parse import quote, unquote, urlsplit

from pydantic import AfterValidator, model_validator

from dawnline.errors import InputError
from dawnline.messages import Language, Message
from dawnline.model.connections import SecretName
from dawnline.model.fields import AnyCase, Model, one_or_many

Service = Literal["email", "slack", "webhook", "dingtalk", "wecom", "feishu"]

_SERVICES: dict[str, Service] = {
    **dict.fromkeys(("mailto", "mailtos"), "email"),
    **dict.fromkeys(("http", "https", "json", "jsons", "form", "forms", "xml", "xmls"), "webhook"),
    **dict.fromkeys(("wecom", "wecombot"), "wecom"),
    **dict.fromkeys(("feishu", "lark"), "feishu"),
    "slack": "slack",
    "dingtalk": "dingtalk",
}
"""Apprise has more schemes, but some of them act on the server's own machine."""
_BASES = {
    "dingtalk": "https://oapi.dingtalk.com",
    "wecom": "https://qyapi.weixin.qq.com",
    "wecombot": "https://qyapi.weixin.qq.com",
    "feishu": "https://open.feishu.cn",
    "lark": "https://open.larksuite.com",
}
_SCHEME_OF_HOST = {urlsplit(base).hostname: scheme for scheme, base in _BASES.items()}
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
_MAX_LENGTH = 4000

AlertKind = Literal[
    "failed", "timeout", "unreachable", "not_triggered", "held", "calendar",
    "suspended", "stale", "late", "deadline", "recovered",
]  # fmt: skip

_Kind = Annotated[AlertKind, AnyCase]
_DEFAULT_KINDS: tuple[AlertKind, ...] = ("failed", "not_triggered", "suspended", "late", "deadline", "recovered")
_ADDRESS_IN_TEXT = re.compile(r"""\bto["']?: +["']?(\w+://[^\s"',}]+)""")


class AlertAddress(NamedTuple):
    service: Service
    target: str
    """The URL for Apprise, or a bot's token."""
    base: str = ""
    """The service's own host, or a replacement for it."""
    secret: str = ""
    """The key with which a bot's messages are signed."""
    is_secret: bool = True


def read_address(text: str) -> AlertAddress:
    text = text.strip()
    scheme, mark, rest = text.partition("://")
    scheme = scheme.lower()
    if not mark or scheme not in _SERVICES:
        raise InputError(Message("definitions.not_an_address"))
    if len(text) > _MAX_LENGTH or not text.isprintable() or " " in text:
        raise InputError(Message("definitions.address_not_one_line"))
    place, _, query = rest.partition("?")
    pairs = (each.partition("=") for each in re.split("[&;?]", query) if each)
    options = {unquote(name): unquote(value) for name, _, value in pairs}
    if scheme in ("http", "https"):
        return _read_http_url(scheme, place, query, options)
    return _read_service_url(scheme, place, options)


def _read_http_url(scheme: str, place: str, query: str, options: dict[str, str]) -> AlertAddress:
    """Recognizes the URLs that services give out. A bot would refuse a general webhook's JSON with status 200."""
    host, path = _host(place), place.partition("/")[2].strip("/")
    if bot := _SCHEME_OF_HOST.get(host):
        token = options.pop("access_token", "") or options.pop("key", "") or path.partition("/hook/")[2]
        return _read_service_url(bot, token, options)
    if host == "hooks.slack.com":
        if not path.startswith("services/"):
            raise InputError(Message("definitions.not_slack_webhook"))
        return _read_service_url("slack", path.removeprefix("services/"), options)
    parameters = {f"-{name}": value for name, value in options.items()}
    return _read_service_url("jsons" if scheme == "https" else "json", place, parameters)


def _read_service_url(scheme: str, place: str, options: dict[str, str]) -> AlertAddress:
    service = _SERVICES[scheme]
    known = _OPTIONS[service]
    if any(name not in known and not (service == "webhook" and name.startswith(("+", "-", ":"))) for name in options):
        raise InputError(Message("definitions.unknown_address_option", service=service, known=known))
    base = options.pop("base", "").rstrip("/")
    if base and not (base.startswith(("http://", "https://")) and _host(base.partition("://")[2])):
        raise InputError(Message("definitions.bad_base"))
    if scheme in _BASES:
        secret, _, token = map(unquote, place.rstrip("/").rpartition("@"))
        if not _TOKEN.fullmatch(token) or (secret and service == "wecom"):
            code = "definitions.wecom_form" if service == "wecom" else "definitions.bot_form"
            raise InputError(Message(code, scheme=scheme))
        return AlertAddress(service, token, base or _BASES[scheme], secret or options.get("secret", ""))
    if service != "slack":
        _host(place)
    query = "&".join(f"{quote(name, safe='+:')}={quote(value, safe='')}" for name, value in options.items())
    has_password = ":" in place.partition("/")[0].rpartition("@")[0]
    is_secret = service == "slack" or has_password or any(_SECRET_OPTION.search(name.lower()) for name in options)
    return AlertAddress(service, f"{scheme}://{place}?{query}", base, is_secret=is_secret)


def _host(place: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(f"//{place}")
        if parts.hostname and parts.port != 0:
            return parts.hostname
    raise InputError(Message("definitions.bad_address_host"))


def _check_literal(text: str) -> str:
    if read_address(text).is_secret:
        raise InputError(Message("definitions.token_in_address", remedy=Message("definitions.use_to_env")))
    return text.strip()


def refuse_tokens(text: str) -> None:
    """Refuses tokens in the text of a file that is stored without being loaded."""
    for number, line in enumerate(text.splitlines(), 1):
        for match in _ADDRESS_IN_TEXT.finditer(line):
            try:
                is_secret = read_address(match[1]).is_secret
            except InputError:
                continue  # A draft may have mistakes, which `check` reports.
            if is_secret:
                remedy = Message("definitions.use_to_env")
                raise InputError(Message("definitions.token_in_line", number=number, remedy=remedy))


class AlertRule(Model):
    on: Annotated[tuple[_Kind, ...], one_or_many(dict | str, list[AlertKind] | AlertKind)] = _DEFAULT_KINDS
    """The events to alert on. `failed` includes `timeout` and `unreachable`. `not_triggered` includes `held` and
    `calendar`."""
    to: Annotated[str, AfterValidator(_check_literal)] | None = None
    """An address that holds no secret, such as mailto://relay.example.com?to=oncall@example.com."""
    to_env: SecretName | None = None
    """The secret, or else the environment variable, that holds the address."""
    language: Annotated[Language, AnyCase] = "en"
    """The language of the alerts."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_bare_address(cls, data: object) -> object:
        """The usual message would quote the address, with its token."""
        if isinstance(data, str):
            raise InputError(Message("definitions.rule_not_mapping"))
        return data

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.to is None) == (self.to_env is None):
            raise InputError(Message("definitions.rule_needs_one_address"))
        if not self.on:
            raise InputError(Message("definitions.rule_without_events"))
        return self

    @property
    def channel(self) -> str:
        """The name under which the address is stored and shown."""
        if self.to is None:
            return self.to_env or ""
        return f"{self.to.partition(':')[0].lower()}#{hashlib.sha256(self.to.encode()).hexdigest()[:8]}"


AlertRules = Annotated[tuple[AlertRule, ...], one_or_many(dict | str, list[AlertRule] | AlertRule)]
