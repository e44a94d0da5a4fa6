"""Formats an alert for one service: within the service's size limit, and without accidental markup."""

import re
import unicodedata

from pydantic import BaseModel, SkipValidation

from dawnline.engine.alerts.delivery.outcomes import Answers
from dawnline.messages import Language, localize
from dawnline.model.definitions.alerts import Service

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
