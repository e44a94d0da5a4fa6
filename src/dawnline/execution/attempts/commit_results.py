"""The result of an attempt that did not end well, in the light of what it committed."""

import time
from collections.abc import Callable
from functools import partial

from dawnline.connectors.base.commits import CommitLog, CommitState
from dawnline.execution.attempts.attempt import RunningAttempt
from dawnline.model.jobs import Result

COMMITS_NOTE = "commits"


def commit_log(attempt: RunningAttempt, stored: object = None) -> CommitLog:
    return CommitLog(partial(attempt.note, COMMITS_NOTE), CommitState.from_json(stored))


def with_commits(result: Result, state: CommitState, log: Callable[[str], None]) -> Result:
    if state.pending is not None:
        log("dawnline: it is not known whether its last change was committed")
    elif state.result is not None:
        log("dawnline: all its work had been committed, so it has succeeded")
        return {**state.result, "ended": time.time()}
    elif state.has_committed:
        log("dawnline: some of its changes were committed, and they stay")
    else:
        return result
    return {**result, "may_have_committed": True}
