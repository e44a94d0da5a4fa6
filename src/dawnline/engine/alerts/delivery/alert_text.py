"""An alert as the outbox stores it: its text, fitted to each service, and the answers of its recipients."""

import hashlib
import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel, SkipValidation

from dawnline.messages import Language, Message, join, localize
from dawnline.model.definitions.alerts import Service

ACCEPTED = 0

Answers = dict[str, int]
"""For an address with several recipients: `ACCEPTED`, or the code of a permanent refusal, by `recipient_key`."""
_MOST_BYTES: dict[Service, int] = {
    "wecom": 2048,
    "slack": 3000,
    # These two limit the whole request to 20 kB, and JSON may double the text.
    "dingtalk": 8000,
    "feishu": 8000,
    "email": 30000,
    "webhook": 30000,
}
_CHAT_BOTS = ("dingtalk", "wecom", "feishu")
_TITLE_BYTES = 240
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_UNPRINTABLE = ("Cc", "Cf", "Cs", "Zl", "Zp")
_TAG = re.compile(r"<(?=[@!#/A-Za-z])")
_MENTION = re.compile(r"(?<![A-Za-z0-9.])@(?=\w)")
_ERRORS_SHOWN = 3
_ERROR_BYTES = 200
_TITLES_SHOWN = 100


class SendResult(NamedTuple):
    error: str | None
    """Contains no part of the address."""
    answers: Answers = {}
    """With those of earlier tries. These recipients are not sent the message again."""
    is_final: bool = False
    """Every recipient has the message or has refused it permanently."""


def recipient_key(recipient: str) -> str:
    """No part of an address is stored with a message."""
    return hashlib.sha256(recipient.lower().encode()).hexdigest()[:16]


def has_reached_anyone(answers: Answers) -> bool:
    return ACCEPTED in answers.values()


class AlertText(BaseModel):
    """An alert. Its texts may be `Message`s until `localized` is called, and validation would drop their codes."""

    title: SkipValidation[str]
    lines: SkipValidation[list[str]] = []
    log_heading: SkipValidation[str] = ""
    log: list[str] = []
    ending: SkipValidation[list[str]] = []
    """The commands that fix the cause."""
    link: str = ""
    language: Language = "en"
    error: str = ""
    """The failed task's error, which is also in `lines`. A digest counts the alerts that share it."""
    answers: Answers = {}
    """The recipients that have already answered, while the alert waits for others."""

    def localized(self) -> "AlertText":
        """Returns a copy that is worded in `language`."""
        texts = {name: localize(getattr(self, name), self.language) for name in ("title", "log_heading")}
        lists = {name: [localize(each, self.language) for each in getattr(self, name)] for name in ("lines", "ending")}
        return self.model_copy(update=texts | lists)

    def text(self, service: Service) -> tuple[str, str]:
        """Returns the title and the body. To fit, the log is cut first, from its top; the command and link last."""
        title = cut(_without_markup(self.title, service), _TITLE_BYTES)
        room = _MOST_BYTES[service] - _size([title, self.link])
        ending = cut("\n".join(_without_markup(each, service) for each in self.ending), room // 3)
        lines = cut("\n".join(_without_markup(each, service) for each in self.lines), room - _size([ending]) - 1)
        log = [_without_markup(f"| {each}", service) for each in self.log]
        while log and _size([lines, self.log_heading, *log, ending]) > room:
            del log[0]
        parts = [lines, *([self.log_heading, *log] if log else ()), ending, self.link]
        return title, "\n".join(filter(None, parts))


def one_line(text: str) -> str:
    text = _COLOUR.sub("", text)
    return "".join(" " if unicodedata.category(char) in _UNPRINTABLE else char for char in text).rstrip()


def cut(text: str, most_bytes: int) -> str:
    data = text.encode(errors="replace")
    return text if len(data) <= most_bytes else data[: max(most_bytes - 3, 0)].decode(errors="ignore") + "…"


def _size(lines: list[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def _without_markup(text: str, service: Service) -> str:
    """Chat bots cannot escape markup, so characters that open a tag or a link are replaced by look-alikes."""
    text = one_line(text)
    if service in _CHAT_BOTS:
        text = _TAG.sub("＜", text).replace("](", "]（")
    return text if service in ("email", "webhook") else _MENTION.sub("＠", text)


def merge(space: str, alerts: Sequence[tuple[str, AlertText]]) -> AlertText:
    """Merges pairs of a kind and an alert into one digest, which counts and lists them and has the first log."""
    messages = [message for _, message in sorted(alerts, key=lambda each: each[0] == "recovered")]
    first = messages[0]
    kinds = Counter(kind for kind, _ in alerts).most_common()
    counts = join(", ", (Message(f"alerts.kind_{kind}", count=count) for kind, count in kinds))
    errors = Counter(each.error for each in messages if each.error).most_common(_ERRORS_SHOWN)
    lines = [Message("alerts.shared_error", error=cut(error, _ERROR_BYTES), count=count) for error, count in errors]
    titles = [each.title.removeprefix(f"[{space}] ") for each in messages]
    listed = [f"- {each}" for each in titles[:_TITLES_SHOWN]] + ["…"] * (len(titles) > _TITLES_SHOWN)
    command = f"dawnline alerts --full --space {shlex.quote(space)} --limit {min(2 * len(alerts), 1000)}"
    return AlertText(
        title=f"[{space}] " + Message("alerts.digest_title", kinds=counts, count=len(alerts)),
        lines=[*lines, *listed],
        log_heading=Message("alerts.log_of", title=titles[0]),
        log=first.log,
        ending=[Message("alerts.see_more", command=command)],
        link=first.link and f"{first.link.partition('/#/')[0].rstrip('/')}/",
        language=first.language,
    ).localized()
