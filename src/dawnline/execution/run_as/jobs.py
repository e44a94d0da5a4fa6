"""Runs the jobs of spaces that have `run_as`: a deputy for each attempt, watched by a thread.

This side is root. It takes from a deputy only bytes, in files that it opened itself, and checks them.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from dawnline.errors import InputError
from dawnline.execution.attempts.attempt import WAIT_NOTE, RunningAttempt, killed
from dawnline.execution.attempts.commit_results import COMMITS_NOTE
from dawnline.execution.attempts.folder import fill_folder, script_to_run, use_folder
from dawnline.execution.attempts.outputs import MAX_FILE_BYTES, OutputError, check_substitutions, read_outputs
from dawnline.execution.attempts.state_file import create, parse_state, remove
from dawnline.execution.run_as.child import NOT_STARTED
from dawnline.execution.run_as.directories import give_room, make_room, open_spaces, own_warehouse, remove_room, room_of
from dawnline.execution.run_as.os_user import OsUser, find_account
from dawnline.execution.runner.attempt_registry import in_background
from dawnline.execution.runner.cleanup import ON_KILL, ON_KILL_GRACE_PERIODS, sweep
from dawnline.execution.runner.job_traits import records_commits
from dawnline.execution.runner.launcher import (
    EXPORTS_SCRIPT,
    OUTPUT_VARIABLE,
    STRICT_SCRIPT,
    export_options,
    strict_variables,
)
from dawnline.execution.runner.process_jobs import FLUSH_SECONDS, describe_exit, wait_for_log
from dawnline.home import Home
from dawnline.model.jobs import Job, ProcessJob, Result, RowCounts, SqlQuery
from dawnline.model.worker_protocol import AttemptEnd, AttemptProgress

_POLL_SECONDS = 0.05
_WAIT_POLL_SECONDS = 0.2
_CLEARING_SECONDS = 180
_TO_START_PYTHON = ("PYTHONPATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE", "LD_LIBRARY_PATH")

Deputy = subprocess.Popen[bytes]


class RunAsJobs:
    def __init__(self, grace: float) -> None:
        self._grace = grace
        self._wakeups: WeakKeyDictionary[RunningAttempt, threading.Event] = WeakKeyDictionary()

    def run(self, attempt: RunningAttempt, job: Job) -> None:
        wakeup = self._wakeups[attempt] = threading.Event()
        in_background(lambda: attempt.finish(_Commission(attempt, job, self._grace).run(wakeup)))

    def interrupt(self, attempt: RunningAttempt) -> None:
        if wakeup := self._wakeups.get(attempt):
            wakeup.set()


def recover(attempt: RunningAttempt, job: Job, grace: float) -> Result:
    return _Commission(attempt, job, grace).recover()


class _Commission:
    """One attempt."""

    def __init__(self, attempt: RunningAttempt, job: Job, grace: float) -> None:
        self._attempt, self._grace = attempt, grace
        self._run_as = job["run_as"]
        self._home = attempt.files.home
        self._room = room_of(self._home, attempt.id)
        self._answer = f"{attempt.files.state(attempt.id)}.answer"
        attempt.output, attempt.folder = str(self._room / "output"), str(self._room / "files")
        self._job = use_folder(job, attempt.folder) if job["kind"] == "process" else job

    def run(self, wakeup: threading.Event) -> Result:
        """`wakeup` is set by a kill, or when the deputy exits."""
        attempt = self._attempt
        with self._tidying():
            try:
                with os.fdopen(attempt.claim(), "ab") as log:
                    account = find_account(self._run_as["user"])
                    open_spaces(self._home, account)
                    remove(self._answer)
                    deputy = self._start(account, self._order(account), log.fileno())
            except (InputError, OSError) as error:
                return attempt.explained_failure(f"not started: {error}")
            in_background(lambda: _reap(deputy, wakeup))
            if not attempt.stop.is_set():
                self._await(wakeup)
            if deputy.returncode is None:
                self._kill(deputy.pid)
                deputy.wait()
                return self._without_status(killed())
            return self._conclude(deputy, account)

    def recover(self) -> Result:
        """Its runner died. A script's exit status has gone, but a deputy for SQL leaves its result."""
        attempt = self._attempt
        with self._tidying():
            while (running := attempt.has_writers()) and not attempt.stop.wait(_POLL_SECONDS):
                pass
            if attempt.stop.is_set():
                self._kill(None)
            else:
                sweep(attempt, None, self._grace)
            return self._without_status(killed() if running else _lost("its runner died"))

    def _await(self, wakeup: threading.Event) -> None:
        """Meanwhile, pass on what a deputy for SQL says of its waits for locks."""
        reported = None
        while not wakeup.wait(None if self._job["kind"] == "process" else _WAIT_POLL_SECONDS):
            with suppress(ValueError, TypeError, RecursionError):
                wait = AttemptProgress(wait=parse_state(self._read_answer()).notes.get(WAIT_NOTE)).wait
                if wait and wait != reported:
                    self._attempt.report_wait(reported := wait)

    @contextmanager
    def _tidying(self) -> Iterator[None]:
        yield
        remove(self._answer)
        with suppress(InputError, OSError):  # Nothing was made in a folder that is not sound.
            open_spaces(self._home, find_account(self._run_as["user"]))
            remove_room(self._room)

    def _order(self, account: OsUser) -> dict[str, Any]:
        job = self._job
        if job["kind"] != "process":
            return {"verb": "job", "job": job, "warehouse": warehouse_for(job, self._home, account)}
        make_room(self._room)
        fill_folder(self._attempt.folder, job, self._attempt.id)
        if options := export_options(self._attempt, job, str(self._room / "exports.bash")):
            shutil.copyfile(EXPORTS_SCRIPT, self._room / "exports.bash")
        if job.get("checks_substitutions"):
            script = shutil.copyfile(STRICT_SCRIPT, self._room / "strict.bash")
            job = {**job, "env": job["env"] | strict_variables(self._attempt, job, str(script))}
        give_room(self._room, account)
        command = [*job["command"], *options, script_to_run(job, self._attempt.id), *job["args"]]
        order = self._script(job, account, command)
        if job["warehouse"]:
            file = str(own_warehouse(self._home, self._run_as["space"], account))
            order["warehouse"] = order["env"]["DAWNLINE_WAREHOUSE"] = file
        return order

    def _script(self, job: ProcessJob, account: OsUser, command: list[str]) -> dict[str, Any]:
        own = job["env"] | {OUTPUT_VARIABLE: self._attempt.output, "DAWNLINE_ATTEMPT": str(self._attempt.id)}
        return {
            "verb": "script",
            "command": command,
            "cwd": job["cwd"],
            "env": account.environment() | {"PWD": job["cwd"]} | own,
            "room": str(self._room),
            "warehouse": None,
        }

    def _start(self, account: OsUser, order: dict[str, Any], log: int) -> Deputy:
        """Output goes through a pipe, since the user could not open the log again as /dev/stderr."""
        with ExitStack() as stack:
            stack.callback(os.close, answer := create(self._answer, os.O_RDWR | os.O_APPEND))
            reading, writing = os.pipe()
            stack.callback(os.close, reading)
            stack.callback(os.close, writing)
            os.fchmod(writing, 0o622)
            relay = subprocess.Popen(["cat"], stdin=reading, stdout=log, stderr=log, start_new_session=True)
            in_background(lambda: _reap(relay))
            return start_deputy(account, order, writing, answer, log, self._attempt.output)

    def _conclude(self, deputy: Deputy, account: OsUser) -> Result:
        attempt, job, code = self._attempt, self._job, deputy.returncode
        if code != 0:
            sweep(attempt, deputy.pid, self._grace, patience=FLUSH_SECONDS)
        if job["kind"] != "process":
            return self._without_status(_lost(f"the process that ran it has gone ({describe_exit(code)})"))
        wait_for_log(self._attempt)
        if code == NOT_STARTED and (refusal := self._result()):
            return refusal
        if code != 0:
            return {**attempt.failure(describe_exit(code)), "exit_code": code if code > 0 else 128 - code}
        try:
            check_substitutions(attempt.folder, account.uid)
            outputs = read_outputs(attempt.output, job, account.uid)
        except OutputError as error:
            sweep(attempt, deputy.pid, self._grace, patience=FLUSH_SECONDS)
            return {**attempt.explained_failure(str(error)), "exit_code": 0}
        result = Result(outcome="success", ended=time.time(), exit_code=0)
        return {**result, "outputs": outputs} if outputs else result

    def _kill(self, session: int | None) -> None:
        job = self._job
        sweep(self._attempt, session, self._grace)
        if job["kind"] == "process" and job["on_kill"]:
            try:
                account = find_account(self._run_as["user"])
                order = self._script(job, account, ["bash", "-c", ON_KILL, "on_kill", job["on_kill"]])
                self._follow_up("on_kill", account, order, self._grace * ON_KILL_GRACE_PERIODS)
            except (InputError, OSError) as error:
                self._attempt.write(f"dawnline: cannot run on_kill: {error}")

    def _follow_up(self, name: str, account: OsUser, order: dict[str, Any], limit: float) -> None:
        with Path(self._attempt.log).open("ab") as log:
            deputy = self._start(account, order, log.fileno())
        try:
            deputy.wait(limit)
        except subprocess.TimeoutExpired:
            self._attempt.write(f"dawnline: {name} did not end within {limit:g}s")
        sweep(self._attempt, deputy.pid, self._grace)
        deputy.wait()

    def _without_status(self, otherwise: Result) -> Result:
        """The end of an attempt whose processes have gone, and whose exit status does not tell."""
        wait_for_log(self._attempt)
        job = self._job
        if job["kind"] == "process":
            return otherwise
        if result := self._result():
            return result
        if job.get("targets") and not records_commits(job):
            otherwise = {**otherwise, "may_have_committed": True}
        answer = self._read_answer()
        if b"\ntrace " not in answer and f'"{COMMITS_NOTE}"'.encode() not in answer:
            return otherwise
        # The user wrote where its sessions are, so it is the user who goes there.
        with suppress(InputError, OSError):
            order = {"verb": "clear", "job": job, "warehouse": None}
            self._follow_up("the ending of its sessions", find_account(self._run_as["user"]), order, _CLEARING_SECONDS)
        result = self._result()
        if result is None or result["outcome"] not in ("lost", "success"):
            message = "its statement may still be running; make sure that it is not, and then run it again"
            return Result(outcome="lost", ended=time.time(), message=message, may_be_running=True)
        if result["outcome"] == "success" or result.get("may_be_running"):
            return result
        return {**otherwise, "may_have_committed": True} if result.get("may_have_committed") else otherwise

    def _read_answer(self) -> bytes:
        with suppress(OSError), Path(self._answer).open("rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - MAX_FILE_BYTES, 0))  # The result comes last.
            return file.read(MAX_FILE_BYTES)
        return b""

    def _result(self) -> Result | None:
        """It is checked as one from a worker is."""
        try:
            said = json.loads(self._read_answer().rstrip().rpartition(b"\n")[2])
            del said["ended"]
            if "message" in said:
                said["message"] = said["message"].strip().partition("\n")[0][:500]
            end = AttemptEnd.model_validate({**said, "ago": 0})
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            return None
        result = Result(outcome=end.outcome, ended=time.time())
        if end.outcome == "killed" and not self._attempt.stop.is_set():
            result = self._attempt.explained_failure("it was stopped by a signal that Dawnline did not send")
        elif end.outcome == "error":
            result = self._attempt.failure(end.message)
        elif end.message:
            result["message"] = end.message
        if outputs := {name: end.outputs[name] for name in self._run_as["outputs"] if name in end.outputs}:
            result["outputs"] = outputs
        if end.rows is not None:
            result["rows"] = RowCounts(read=end.rows.read, written=end.rows.written, dirty=end.rows.dirty)
        if end.memo is not None:
            result["memo"] = end.memo
        if end.may_have_committed:
            result["may_have_committed"] = True
        return {**result, "may_be_running": True} if end.may_be_running else result


def warehouse_for(job: Job | SqlQuery, home: Home, account: OsUser) -> str | None:
    targets: Any = job.get("targets")
    if targets is not None and all(each["kind"] != "warehouse" for each in targets.values()):
        return None
    return str(own_warehouse(home, job["run_as"]["space"], account))


def start_deputy(
    account: OsUser, order: dict[str, Any], output: int, answer: int, log: int | None, sign: str
) -> Deputy:
    """Nothing of the task's is in its command line or environment, which would act on it while it is root."""
    environment = {name: os.environ[name] for name in _TO_START_PYTHON if name in os.environ}
    order = {"env": account.environment(), **order, "account": account, "answer": answer, "log": log}
    reading, writing = os.pipe()  # The order holds passwords, so it is never on a disk.
    in_background(lambda: _send(writing, json.dumps(order).encode()))
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "dawnline.execution.run_as.child"],
            cwd="/",
            env=environment | {"PYTHONUTF8": "1", OUTPUT_VARIABLE: sign},
            stdin=reading,
            stdout=output,
            stderr=output,
            pass_fds=(answer,) if log is None else (answer, log),
            start_new_session=True,
        )
    finally:
        os.close(reading)


def _send(pipe: int, data: bytes) -> None:
    with suppress(BrokenPipeError), os.fdopen(pipe, "wb") as file:
        file.write(data)


def _reap(process: Deputy, exited: threading.Event | None = None) -> None:
    process.wait()
    if exited:
        exited.set()


def _lost(cause: str) -> Result:
    return Result(outcome="lost", ended=time.time(), message=f"{cause}, so its result is not known")
