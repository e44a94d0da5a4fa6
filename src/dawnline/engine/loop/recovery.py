"""Finding out what became of the attempts that were running on the server when the last engine ended."""

from dawnline.connectors.registry import reaches_server
from dawnline.core.scheduler import Scheduler
from dawnline.core.state.instances import Attempt
from dawnline.core.state.limits import LOCAL
from dawnline.execution.executors.local import LocalExecutor
from dawnline.model.jobs import Result
from dawnline.tasks.registry import task_type

_REBOOTED = "the machine was restarted before the attempt's result was known"
_STATEMENT = "; make sure that its statement is gone from the database, and then run it again"
_ELSEWHERE = (
    "it was started by another server, or before the backup that was restored, and may still be running; "
    "make sure that it is not, and then run it again"
)


def recover(core: Scheduler, executor: LocalExecutor) -> list[tuple[int, Result]]:
    """Returns the results of those that have ended. The others go to the executor again."""
    ended, now = [], core.state.now
    # In the order in which they began, which decides who has a scratch file first.
    for attempt in (each for _, each in sorted(core.state.attempts.items()) if each.queue == LOCAL):
        if not executor.is_of_this_home(attempt.worker):
            ended.append((attempt.id, Result(outcome="lost", ended=now, message=_ELSEWHERE, may_be_running=True)))
        elif result := executor.result(attempt.id):
            ended.append((attempt.id, result))
        elif attempt.worker != executor.name:
            # A power cut can lose a claim, so that there is none does not show that the attempt never ran.
            space = core.state.spaces[attempt.task.instance.version.name.space]
            in_doubt = reaches_server(space, attempt.task.node.spec.connections)
            message = _REBOOTED + _STATEMENT * in_doubt
            ended.append(
                (
                    attempt.id,
                    Result(
                        outcome="lost",
                        ended=now,
                        message=message,
                        may_be_running=in_doubt,
                        may_have_committed=writes(attempt),
                    ),
                )
            )
        else:
            core.hand_over(attempt, has_started=executor.has_started(attempt.id))
            if wait := executor.lock_wait(attempt.id):
                core.attempt_waits(attempt.id, wait)
    return ended


def writes(attempt: Attempt) -> bool:
    """Whether it may have committed, where its runner's record of that is lost or out of reach."""
    spec = attempt.task.node.spec
    kind = task_type(spec.type)
    return not (kind.only_reads or kind.takes_warehouse_file) and (kind.writes_files or bool(spec.connections))
