"""What the environment tells a server or a worker."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from dawnline.errors import InputError
from dawnline.execution.attempts.log_limit import DEFAULT_LIMIT_MB
from dawnline.model.definitions.retention import Retention, parse_age
from dawnline.model.fields import AnyCase

_PREFIX = "DAWNLINE_"

Age = Annotated[float, BeforeValidator(lambda given: parse_age(given) if isinstance(given, str) else given)]


class ServerSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True)

    workers: int = Field(default=8, ge=1, le=4096)
    """How many tasks run at once on this machine."""
    log_limit_mb: int = Field(default=DEFAULT_LIMIT_MB, ge=1, le=1024)
    """Of a longer log of an attempt, the head and the tail are kept."""
    min_free_mb: int | None = Field(default=None, ge=0)
    """With less room than this on the home's disk, no new work starts."""
    keep_logs: Age = Retention().logs
    keep_history: Age = Retention().history
    keep_audit: Age = Retention().audit
    log_format: Annotated[Literal["text", "json"], AnyCase] = "text"
    log_level: Annotated[Literal["info", "warning", "error"], AnyCase] = "info"
    env: str | None = None
    """Which of a space's `environments` holds here."""
    public_url: str | None = Field(default=None, pattern=r"^https?://[^\s?#@]+$", max_length=300)
    """Where people reach the server, for the links in alerts."""
    database_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)

    @property
    def retention(self) -> Retention:
        return Retention(self.keep_logs, self.keep_history, self.keep_audit)


def read_settings() -> ServerSettings:
    try:
        return ServerSettings()
    except ValidationError as error:
        lines = (
            f'{_PREFIX}{str(each["loc"][0]).upper()} is "{each["input"]}": {each["msg"]}' for each in error.errors()
        )
        raise InputError("\n".join(lines).replace("Value error, ", "")) from None
