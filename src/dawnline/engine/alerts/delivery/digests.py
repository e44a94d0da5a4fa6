"""Merges many alerts that wait for the same channel into one digest."""

import shlex
from collections import Counter
from collections.abc import Sequence

from dawnline.engine.alerts.delivery.formatting import AlertText, cut
from dawnline.messages import Message, join

_ERRORS_SHOWN = 3
_ERROR_BYTES = 200
_TITLES_SHOWN = 100


def merge(space: str, alerts: Sequence[tuple[str, AlertText]]) -> AlertText:
    """Takes pairs of a kind and an alert. The digest counts and lists them, and has the log of the first."""
    messages = [message for _, message in sorted(alerts, key=lambda each: each[0] == "recovered")]
    first = messages[0]
    kinds = Counter(kind for kind, _ in alerts).most_common()
    counts = join(", ", (Message(f"alerts.kind_{kind}", count=count) for kind, count in kinds))
    errors = Counter(each.error for each in messages if each.error).most_common(_ERRORS_SHOWN)
    lines: list[str] = [
        Message("alerts.shared_error", error=cut(error, _ERROR_BYTES), count=count) for error, count in errors
    ]
    titles = [each.title.removeprefix(f"[{space}] ") for each in messages]
    lines += [f"- {each}" for each in titles[:_TITLES_SHOWN]] + ["…"] * (len(titles) > _TITLES_SHOWN)
    command = f"dawnline alerts --full --space {shlex.quote(space)} --limit {min(2 * len(alerts), 1000)}"
    return AlertText(
        title=f"[{space}] " + Message("alerts.digest_title", kinds=counts, count=len(alerts)),
        lines=lines,
        log_heading=Message("alerts.log_of", title=titles[0]),
        log=first.log,
        ending=[Message("alerts.see_more", command=command)],
        link=first.link and f"{first.link.partition('/#/')[0].rstrip('/')}/",
        language=first.language,
    ).localized()
