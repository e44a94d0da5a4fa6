"""A connection to a database, as dawnline.yaml describes it. It never holds a password."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import AfterValidator, JsonValue, model_validator

from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message
from dawnline.model.fields import Count, Model, Text, quote

_SCHEME = re.compile(r"(?P<name>[a-z0-9]+)(\+\w+)*://", re.IGNORECASE)
# Wider than the grammar of URLs, as a password that is typed in may hold a bare "/", "?" or "#".
_PASSWORD_AFTER_USER = re.compile(r"[^:/?\[]*:(?!\d+/[^@]*[?&]\w+=[^@]*@).*@", re.DOTALL)
_PASSWORD_OPTION = re.compile(r"[?&;]\w*(password|passwd|pwd)=", re.IGNORECASE)
_URL_IN_TEXT = re.compile(r"://[^\s\"']{1,2000}")
_PASSWORD_KEY = re.compile(r"\b(password|passwd|pwd)([\"']?: +|=)[^\s,}]", re.IGNORECASE)
_FLINK = "flink://"
_VARIABLE = re.compile(r"[A-Za-z_]\w{0,127}", re.ASCII)


class DatabaseAddress(NamedTuple):
    host: str | None
    port: int | None
    user: str | None
    database: str | None
    options: dict[str, str]


def holds_password(url: str) -> bool:
    rest = url.partition("://")[2]
    return bool(_PASSWORD_AFTER_USER.match(rest) or _PASSWORD_OPTION.search(unquote(url)))


def refuse_passwords(text: str) -> None:
    """Refuses passwords in the text of a dawnline.yaml that is stored without being loaded."""
    for number, line in enumerate(text.splitlines(), 1):
        urls = (match[0] for match in _URL_IN_TEXT.finditer(line))
        if any(map(holds_password, urls)) or (_PASSWORD_KEY.search(line) and not line.lstrip().startswith("#")):
            remedy = Message("connectors.password_remedy")
            raise InputError(Message("connectors.password_in_line", number=number, remedy=remedy))


def scheme_of(url: str) -> str:
    """Returns the scheme in lower case and without a driver: `mysql` for `MySQL+pymysql://db`."""
    return match["name"].lower() if (match := _SCHEME.match(url)) else ""


def address_of(url: str) -> DatabaseAddress:
    parts = urlsplit(url)
    user, database = unquote(parts.username or ""), unquote(parts.path.strip("/"))
    return DatabaseAddress(parts.hostname, parts.port, user or None, database or None, dict(parse_qsl(parts.query)))


def check_secret_name(name: str) -> str:
    """The message does not quote the name, because the usual mistake is to write the password itself."""
    if not _VARIABLE.fullmatch(name):
        raise InputError(Message("connectors.bad_secret_name"))
    if name.startswith("DAWNLINE_") or name in ("PATH", "HOME"):
        raise InputError(Message("connectors.reserved_secret_name", name=name))
    return name


def named_secrets(settings: JsonValue) -> Iterator[str]:
    """Yields the secrets that `*_env` keys name, at any depth. Such a key has a name, or a mapping to names."""
    if isinstance(settings, list):
        for item in settings:
            yield from named_secrets(item)
    elif isinstance(settings, dict):
        for key, value in settings.items():
            if key.endswith("_env"):
                names = value.values() if isinstance(value, dict) else [value]
                yield from (name for name in names if isinstance(name, str) and name.isidentifier())
            else:
                yield from named_secrets(value)


def check_address(scheme: str, url: str, options: Mapping[str, tuple[str, ...]]) -> None:
    """`options` has the allowed values of each option. An empty tuple allows any value."""
    try:
        address = address_of(url)
    except ValueError:
        raise InputError(Message("connectors.bad_host", scheme=scheme)) from None
    if not address.host and "unix_socket" not in address.options:
        raise InputError(Message("connectors.no_host", scheme=scheme))
    for name, value in address.options.items():
        if name not in options:
            remedy = did_you_mean(name, options) or Message("connectors.known_options", names=", ".join(options))
            raise InputError(Message("connectors.unknown_option", scheme=scheme, name=quote(name), hint=remedy))
        if options[name] and value.lower() not in options[name]:
            raise InputError(Message("connectors.bad_option_value", name=name, values=", ".join(options[name])))


def _check_url(url: str) -> str:
    """The project's checks ask the connector about the rest. A stored URL must load even if its connector is gone."""
    if not scheme_of(url := url.strip()):
        raise InputError(Message("connectors.not_a_url"))
    if holds_password(url):
        raise InputError(Message("connectors.password_in_url", remedy=Message("connectors.password_remedy")))
    if url.lower().startswith(_FLINK):
        check_address("flink", url, {"ssl": ("true", "false")})
    return url


SecretName = Annotated[str, AfterValidator(check_secret_name)]
"""For a key that ends in `_env`: a secret of the space, or else a variable of the server's environment."""


class Connection(Model):
    url: Annotated[Text, AfterValidator(_check_url)] | None = None
    """The database, such as postgresql://user@host/database or sqlite:///file, or a Flink cluster: flink://host."""
    password_env: SecretName | None = None
    """The secret, or else the environment variable, that holds the password."""
    limit: Count | None = None
    """The number of tasks that may use the connection at once."""

    @property
    def is_cluster(self) -> bool:
        """Whether this is a Flink cluster, not a database."""
        return (self.url or "").lower().startswith(_FLINK)

    @property
    def database_url(self) -> str | None:
        return None if self.is_cluster else self.url

    @model_validator(mode="before")
    @classmethod
    def _refuse_bare_url(cls, data: object) -> object:
        """The usual message would quote the URL, with any password."""
        if isinstance(data, str):
            raise InputError(Message("connectors.bare_url"))
        return data
