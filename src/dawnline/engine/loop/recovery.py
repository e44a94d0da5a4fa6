"""Finds out what happened to the local attempts that were running when the last engine ended."""

from dawnline.connectors.registry import reaches_server
from dawnline.core.scheduler import Scheduler
from dawnline.core.state.instances import Attempt
from dawnline.core.state.states import LOCAL
from dawnline.execution.executors.local import LocalExecutor
from dawnline.messages import Message
from dawnline.model.jobs import Result
from dawnline.tasks.registry import task_type


def recover(core: Scheduler, executor: LocalExecutor) -> list[tuple[int, Result]]:
    """Returns the results of the attempts that have ended, and gives the others to the executor again."""
    ended, now = [], core.state.now
    # In the order of their starts, which decides which attempt gets a scratch file first.
    for attempt in (each for _, each in sorted(core.state.attempts.items()) if each.queue == LOCAL):
        if not executor.is_of_this_home(attempt.worker):
            message = Message("engine.started_elsewhere")
            ended.append((attempt.id, Result(outcome="lost", ended=now, message=message, may_be_running=True)))
        elif result := executor.result(attempt.id):
            ended.append((attempt.id, result))
        elif attempt.worker != executor.name:
            # A power cut can lose a claim, so a missing claim does not prove that the attempt never ran.
            result = lost_result(core, attempt, Message("engine.machine_restarted"))
            ended.append((attempt.id, {**result, "may_have_committed": _may_write(attempt)}))
        else:
            core.hand_over(attempt, has_started=executor.has_started(attempt.id))
            if wait := executor.lock_wait(attempt.id):
                core.attempt_waits(attempt.id, wait)
    return ended


def lost_result(core: Scheduler, attempt: Attempt, message: str) -> Result:
    """For an attempt whose processes are gone. Its statement may still be running on a database server."""
    space = core.state.spaces[attempt.task.instance.version.name.space]
    if reaches_server(space, attempt.task.node.spec.connections):
        message += Message("engine.check_statement")
        return Result(outcome="lost", ended=core.state.now, message=message, may_be_running=True)
    return Result(outcome="lost", ended=core.state.now, message=message, may_have_committed=_may_write(attempt))


def _may_write(attempt: Attempt) -> bool:
    """Whether the attempt may have committed. Used when the runner's record of commits cannot be read."""
    spec = attempt.task.node.spec
    kind = task_type(spec.type)
    return not (kind.only_reads or kind.takes_warehouse_file) and (kind.writes_files or bool(spec.connections))
