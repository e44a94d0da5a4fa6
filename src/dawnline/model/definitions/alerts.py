"""Alert rules and their addresses. An address may contain a token, so no message quotes any part of an address."""

import hashlib
import re
from typing import Annotated, Literal, NamedTuple, Self
from urllib.parse import quote, unquote, urlsplit

from pydantic import AfterValidator, BeforeValidator, model_validator

from dawnline.errors import InputError
from dawnline.messages import Language
from dawnline.model.connections import SecretName
from dawnline.model.fields import AnyCase, Model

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

AlertKind = Literal[
    "failed", "timeout", "unreachable", "not_triggered", "held", "calendar",
    "suspended", "stale", "late", "deadline", "recovered",
]  # fmt: skip

_USUAL: tuple[AlertKind, ...] = ("failed", "not_triggered", "suspended", "late", "deadline", "recovered")
_REMEDY = (
    'write "to_env: NAME", and give NAME the address with `dawnline secret set NAME` or in the environment of the '
    "server"
)
_WRITTEN = re.compile(r"""\bto["']?: +["']?(\w+://[^\s"',}]+)""")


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


def _check_literal(text: str) -> str:
    if read_address(text).is_secret:
        raise InputError(
            f"the address holds a token or password, which anyone who reads the project would see; {_REMEDY}"
        )
    return text.strip()


def refuse_tokens(text: str) -> None:
    """For the text of a file that is to be stored without being loaded."""
    for number, line in enumerate(text.splitlines(), 1):
        for match in _WRITTEN.finditer(line):
            try:
                is_secret = read_address(match[1]).is_secret
            except InputError:
                continue  # A draft may be wrong, and `check` says how.
            if is_secret:
                raise InputError(f"line {number} holds a token, which anyone who reads it would see; {_REMEDY}")


def _listed(value: object) -> object:
    return [value] if isinstance(value, dict | str) else value


class AlertRule(Model):
    on: Annotated[
        tuple[Annotated[AlertKind, AnyCase], ...],
        BeforeValidator(_listed, json_schema_input_type=list[AlertKind] | AlertKind),
    ] = _USUAL
    """What to tell of. `failed` includes `timeout` and `unreachable`; `not_triggered`, `held` and `calendar`."""
    to: Annotated[str, AfterValidator(_check_literal)] | None = None
    """An address that holds no secret, such as mailto://relay.example.com?to=oncall@example.com."""
    to_env: SecretName | None = None
    """The secret, or else the environment variable, that holds the address."""
    language: Annotated[Language, AnyCase] = "en"

    @model_validator(mode="before")
    @classmethod
    def _refuse_bare_address(cls, data: object) -> object:
        """The usual message would quote it, with its token."""
        if isinstance(data, str):
            raise InputError("a rule is a mapping; write {on: [failed], to_env: ONCALL_URL}")
        return data

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.to is None) == (self.to_env is None):
            raise InputError('a rule has one address: either "to_env", the name of a secret, or "to"')
        if not self.on:
            raise InputError('"on" is empty; name what to tell of, such as [failed], or leave it out')
        return self

    @property
    def channel(self) -> str:
        """What its address is called wherever it is stored or shown."""
        if self.to is None:
            return self.to_env or ""
        return f"{self.to.partition(':')[0].lower()}#{hashlib.sha256(self.to.encode()).hexdigest()[:8]}"


AlertRules = Annotated[
    tuple[AlertRule, ...], BeforeValidator(_listed, json_schema_input_type=list[AlertRule] | AlertRule)
]
