"""One message in place of many that wait for the same channel."""

import shlex
from collections import Counter
from collections.abc import Sequence
from functools import partial

from dawnline.core.explain.phrases import say
from dawnline.engine.alerts import phrases
from dawnline.engine.alerts.delivery.formatting import AlertText, cut

_ERRORS_SHOWN = 3
_ERROR_BYTES = 200
_TITLES_SHOWN = 100


def merge(space: str, alerts: Sequence[tuple[str, AlertText]]) -> AlertText:
    """Each alert is its kind and its message. The summary counts them, lists them, and has the log of the first."""
    messages = [message for _, message in sorted(alerts, key=lambda each: each[0] == "recovered")]
    first, tell = messages[0], partial(say, messages[0].language)
    kinds = Counter(kind for kind, _ in alerts).most_common()
    counts = ", ".join(f"{tell(phrases.KINDS[kind])} {count:,}" for kind, count in kinds)
    errors = Counter(each.error for each in messages if each.error).most_common(_ERRORS_SHOWN)
    lines = [tell(phrases.SHARED_ERROR, cut(error, _ERROR_BYTES), count=count) for error, count in errors]
    titles = [each.title.removeprefix(f"[{space}] ") for each in messages]
    lines += [f"- {each}" for each in titles[:_TITLES_SHOWN]] + ["…"] * (len(titles) > _TITLES_SHOWN)
    command = f"dawnline alerts --full --space {shlex.quote(space)} --limit {min(2 * len(alerts), 1000)}"
    return AlertText(
        title=f"[{space}] {tell(phrases.BURST, counts, count=len(alerts))}",
        lines=lines,
        log_heading=tell(phrases.LOG_OF, titles[0]),
        log=first.log,
        ending=[tell(phrases.LOOK, command)],
        link=first.link and f"{first.link.partition('/#/')[0].rstrip('/')}/",
    )
