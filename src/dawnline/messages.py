"""Messages for users. A message is a code with arguments, and is worded once for each language.

The code `fields.not_a_name` stands for these lines of `locales/fields.toml`:

    not_a_name.en = '{name} is not a name'
    not_a_name.zh = '{name} 不是有效的名称'

An optional third line, `.cli`, is the English for the command line. Only that line may name commands and options.

Besides Python's format specifications there are `{count:task/tasks}`, which gives "1 task" or "2,000 tasks", and
`{names:and}`, `{names:or}` and `{names:list}`, which join a list.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

Language = Literal["en", "zh"]
Locale = Literal["en", "zh", "cli"]
LOCALES_FOLDER = Path(__file__).with_name("locales")

_Argument: TypeAlias = "str | float | list[_Argument]"
_JOINED = ""
"""The code of a message that consists of other messages and texts."""
_LIST_SEPARATORS = {"and": (" and ", " 和 "), "or": (" or ", " 或 "), "list": (", ", "、")}

_current_locale: ContextVar[Locale] = ContextVar("locale", default="cli")


class Message(str):
    """As a string it is the wording for the command line. `localize` gives the other wordings.

    `+`, `join`, `str` and `pickle` keep the code. An f-string or a method of `str` gives plain text without it.
    """

    code: str
    arguments: dict[str, _Argument]
    wordings: dict[Locale, str]
    """Caches `localize`, because many entries of a long list may share one message."""

    def __new__(cls, code: str, /, **arguments: object) -> Self:
        plain = {name: _to_argument(value) for name, value in arguments.items()}
        message = super().__new__(cls, _render(code, plain, "cli"))
        message.code, message.arguments, message.wordings = code, plain, {}
        return message

    def __str__(self) -> Self:
        return self  # So `str(error)` keeps the code of an exception's message.

    def __add__(self, other: str) -> "Message":
        return join("", [self, other]) if other else self

    def __radd__(self, other: str) -> "Message":
        return join("", [other, self]) if other else self

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, _Argument]]:
        return (self.code,), self.arguments


def join(separator: str, parts: Iterable[object]) -> Message:
    """Like `str.join`, but the parts keep their codes."""
    return Message(_JOINED, separator=separator, parts=list(parts))


def code_of(text: str) -> str | None:
    """The code of a message. Of joined messages it is the first code, and plain text has none."""
    if not isinstance(text, Message):
        return None
    if text.code != _JOINED or not isinstance(parts := text.arguments["parts"], list):
        return text.code
    return next((code for part in parts if isinstance(part, str) and (code := code_of(part))), None)


def localize(text: str, locale: Locale | None = None) -> str:
    """Words a message for `locale`, or else for the caller of the current request. Plain text is returned as it is."""
    locale = locale or _current_locale.get()
    if locale == "cli" or not isinstance(text, Message):
        return text
    if locale not in text.wordings:
        text.wordings[locale] = _render(text.code, text.arguments, locale)
    return text.wordings[locale]


def current_locale() -> Locale:
    return _current_locale.get()


@contextmanager
def using_locale(locale: Locale) -> Iterator[None]:
    previous = _current_locale.set(locale)
    try:
        yield
    finally:
        _current_locale.reset(previous)


def to_json(value: _Argument) -> Any:
    """Converts a message or plain text to JSON values, so that it can be stored and localized later."""
    if isinstance(value, Message):
        return {"code": value.code, "arguments": {name: to_json(each) for name, each in value.arguments.items()}}
    return [to_json(each) for each in value] if isinstance(value, list) else value


def from_json(value: Any) -> Any:
    """Reverses `to_json`. Raises `KeyError` if a code or an argument is not known to this version."""
    if isinstance(value, dict):
        return Message(value["code"], **{name: from_json(each) for name, each in value["arguments"].items()})
    return [from_json(each) for each in value] if isinstance(value, list) else value


@cache
def read_topic(topic: str) -> dict[str, dict[Locale, str]]:
    import tomllib  # Not at the top: a command that succeeds often needs no message.

    return tomllib.loads((LOCALES_FOLDER / f"{topic}.toml").read_text(encoding="utf-8"))


def _to_argument(value: object) -> _Argument:
    if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        return [_to_argument(each) for each in value]
    return value if isinstance(value, int | float) else str(value)


def _render(code: str, arguments: Mapping[str, Any], locale: Locale) -> str:
    if code == _JOINED:
        parts = (format(_Field(part, locale)) for part in arguments["parts"])
        return localize(arguments["separator"], locale).join(parts)
    topic, _, name = code.partition(".")
    wordings = read_topic(topic)[name]
    template = wordings.get(locale) or wordings["en"]
    return template.format_map({name: _Field(value, locale) for name, value in arguments.items()})


class _Field:
    """An argument while it is formatted for one locale."""

    def __init__(self, value: _Argument, locale: Locale) -> None:
        self._value = value
        self._locale: Locale = locale

    def __format__(self, specification: str) -> str:
        value, is_chinese = self._value, self._locale == "zh"
        if isinstance(value, str):
            return format(localize(value, self._locale), specification)
        if isinstance(value, list):
            items = [format(_Field(each, self._locale)) for each in value]
            head = _LIST_SEPARATORS["list"][is_chinese].join(items[:-1])
            return _LIST_SEPARATORS[specification or "list"][is_chinese].join([head, items[-1]] if head else items)
        singular, is_noun, plural = specification.partition("/")
        return f"{value:,} {singular if value == 1 else plural}" if is_noun else format(value, specification)
