"""A rule that says who hears of what."""

import hashlib
import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from dawnline.errors import InputError
from dawnline.messages import Language
from dawnline.model.connections import SecretName
from dawnline.model.definitions.alert_addresses import read_address
from dawnline.model.fields import AnyCase, Model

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
