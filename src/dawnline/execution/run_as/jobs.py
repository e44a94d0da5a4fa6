"""Runs the jobs and queries of spaces that have `run_as`, each in a child process that a thread watches.

This side runs as root. It reads a child's answers only from files that it opened itself, and validates them.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, cast
from weakref import WeakKeyDictionary

from pydantic import BaseModel, JsonValue, ValidationError

from dawnline.errors import InputError
from dawnline.execution.attempts.attempt import WAIT_NOTE, RunningAttempt, create, killed, lost, parse_state, remove
from dawnline.execution.attempts.folder import fill_folder, script_to_run, use_folder
from dawnline.execution.attempts.outputs import MAX_FILE_BYTES
from dawnline.execution.run_as import os_user
from dawnline.execution.run_as.child import NOT_STARTED
from dawnline.execution.run_as.os_user import OsUser
from dawnline.execution.runner import cleanup, launcher
from dawnline.execution.runner.attempt_registry import in_background
from dawnline.execution.runner.cleanup import ChildProcess, end_processes
from dawnline.execution.runner.process_jobs import FLUSH_SECONDS, describe_exit, script_result, wait_for_log
from dawnline.home import Home
from dawnline.model.jobs import Job, ProcessJob, Result, SqlQuery, records_commits
from dawnline.model.worker_protocol import AttemptEnd, AttemptProgress

_WAIT_POLL_SECONDS = 0.2
_CLEARING_SECONDS = 180
_TO_START_PYTHON = ("PYTHONPATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE", "LD_LIBRARY_PATH")
_QUERY_POLL_SECONDS = 0.01
_MAX_ROWS_BYTES = 2**30


class RunAsJobs:
    def __init__(self, grace: float) -> None:
        self._grace = grace
        self._wakeups: WeakKeyDictionary[RunningAttempt, threading.Event] = WeakKeyDictionary()

    def run(self, attempt: RunningAttempt, job: Job) -> None:
        wakeup = self._wakeups[attempt] = threading.Event()
        in_background(lambda: attempt.finish(_RunAsAttempt(attempt, job, self._grace).run(wakeup)))

    def interrupt(self, attempt: RunningAttempt) -> None:
        if wakeup := self._wakeups.get(attempt):
            wakeup.set()


def recover_as_user(attempt: RunningAttempt, job: Job, grace: float) -> Result:
    return _RunAsAttempt(attempt, job, grace).recover()


class _RunAsAttempt:
    def __init__(self, attempt: RunningAttempt, job: Job, grace: float) -> None:
        self._attempt, self._grace = attempt, grace
        self._run_as = job["run_as"]
        self._home = attempt.files.home
        self._directory = os_user.attempt_dir_of(self._home, attempt.id)
        self._answer = f"{attempt.files.state(attempt.id)}.answer"
        attempt.output, attempt.folder = str(self._directory / "output"), str(self._directory / "files")
        self._job = use_folder(job, attempt.folder) if job["kind"] == "process" else job

    def run(self, wakeup: threading.Event) -> Result:
        """`wakeup` is set by a kill, or when the child exits."""
        attempt = self._attempt
        with self._cleaning_up():
            try:
                with os.fdopen(attempt.claim(), "ab") as log:
                    user = os_user.find_user(self._run_as["user"])
                    os_user.create_spaces_folder(self._home, user)
                    remove(self._answer)
                    child = self._start(user, self._request(user), log.fileno())
            except (InputError, OSError) as error:
                return attempt.explained_failure(f"not started: {error}")
            in_background(lambda: _reap(child, wakeup))
            if not attempt.stop.is_set():
                self._await(wakeup)
            if child.returncode is None:
                self._kill(child.pid)
                child.wait()
                return self._without_status(killed())
            return self._conclude(child, user)

    def recover(self) -> Result:
        """Ends an attempt whose runner died. A script's exit status is lost, but a SQL child leaves its result."""
        with self._cleaning_up():
            was_killed = cleanup.wait_for_orphans(self._attempt)
            if self._attempt.stop.is_set():
                self._kill(None)
            else:
                end_processes(self._attempt, None, self._grace)
            return self._without_status(killed() if was_killed else lost())

    def _await(self, wakeup: threading.Event) -> None:
        """Waits for `wakeup`, and meanwhile passes on the lock waits of a SQL child."""
        reported = None
        while not wakeup.wait(None if self._job["kind"] == "process" else _WAIT_POLL_SECONDS):
            with suppress(ValueError, TypeError, RecursionError):
                wait = AttemptProgress(wait=parse_state(self._read_answer()).notes.get(WAIT_NOTE)).wait
                if wait and wait != reported:
                    self._attempt.report_wait(reported := wait)

    @contextmanager
    def _cleaning_up(self) -> Iterator[None]:
        yield
        remove(self._answer)
        with suppress(InputError, OSError):  # Nothing was created in a folder that fails the checks.
            os_user.create_spaces_folder(self._home, os_user.find_user(self._run_as["user"]))
            os_user.remove_attempt_dir(self._directory)

    def _request(self, user: OsUser) -> dict[str, Any]:
        job = self._job
        if job["kind"] != "process":
            return {"verb": "job", "job": job, "warehouse": _warehouse_for(job, self._home, user)}
        shutil.rmtree(self._directory, ignore_errors=True)  # After a restore, attempt ids are used again.
        self._directory.mkdir(0o700)
        fill_folder(self._attempt.folder, job, self._attempt.id)
        if options := launcher.export_options(self._attempt, job, str(self._directory / "exports.bash")):
            shutil.copyfile(launcher.EXPORTS_SCRIPT, self._directory / "exports.bash")
        if job.get("checks_substitutions"):
            script = shutil.copyfile(launcher.STRICT_SCRIPT, self._directory / "strict.bash")
            job = {**job, "env": job["env"] | launcher.strict_variables(self._attempt, job, str(script))}
        os_user.give_to_user(self._directory, user)
        command = [*job["command"], *options, script_to_run(job, self._attempt.id), *job["args"]]
        request = self._script(job, user, command)
        if job["warehouse"]:
            file = str(os_user.create_warehouse_folder(self._home, self._run_as["space"], user))
            request["warehouse"] = request["env"]["DAWNLINE_WAREHOUSE"] = file
        return request

    def _script(self, job: ProcessJob, user: OsUser, command: list[str]) -> dict[str, Any]:
        own = job["env"] | {launcher.OUTPUT_VARIABLE: self._attempt.output, "DAWNLINE_ATTEMPT": str(self._attempt.id)}
        return {
            "verb": "script",
            "command": command,
            "cwd": job["cwd"],
            "env": user.environment() | {"PWD": job["cwd"]} | own,
            "directory": str(self._directory),
            "warehouse": None,
        }

    def _start(self, user: OsUser, request: dict[str, Any], log: int) -> ChildProcess:
        """Output goes through a pipe, since the user could not open the log again as /dev/stderr."""
        with ExitStack() as stack:
            stack.callback(os.close, answer := create(self._answer, os.O_RDWR | os.O_APPEND))
            reading, writing = os.pipe()
            stack.callback(os.close, reading)
            stack.callback(os.close, writing)
            os.fchmod(writing, 0o622)
            cat = subprocess.Popen(["cat"], stdin=reading, stdout=log, stderr=log, start_new_session=True)
            in_background(cat.wait)
            return _start_child(user, request, writing, answer, log, self._attempt.output)

    def _conclude(self, child: ChildProcess, user: OsUser) -> Result:
        attempt, job, code = self._attempt, self._job, child.returncode
        if job["kind"] == "process":
            result = script_result(attempt, job, child.pid, code, self._grace, user.uid)
            return (self._result() or result) if code == NOT_STARTED else result
        if code != 0:
            end_processes(attempt, child.pid, self._grace, after=FLUSH_SECONDS)
        return self._without_status(lost(f"the process that ran it has gone ({describe_exit(code)})"))

    def _kill(self, session: int | None) -> None:
        job = self._job
        end_processes(self._attempt, session, self._grace)
        if job["kind"] == "process" and job["on_kill"]:
            try:
                user = os_user.find_user(self._run_as["user"])
                request = self._script(job, user, ["bash", "-c", cleanup.ON_KILL, "on_kill", job["on_kill"]])
                self._run_follow_up("on_kill", user, request, self._grace * cleanup.ON_KILL_GRACE_PERIODS)
            except (InputError, OSError) as error:
                self._attempt.write(f"dawnline: cannot run on_kill: {error}")

    def _run_follow_up(self, name: str, user: OsUser, request: dict[str, Any], limit: float) -> None:
        with Path(self._attempt.log).open("ab") as log:
            child = self._start(user, request, log.fileno())
        cleanup.end_follow_up(self._attempt, name, child, limit, self._grace)

    def _without_status(self, otherwise: Result) -> Result:
        """The result of an attempt whose processes have ended without a useful exit status."""
        wait_for_log(self._attempt)
        job = self._job
        if job["kind"] == "process":
            return otherwise
        if result := self._result():
            return result
        if job.get("targets") and not records_commits(job):
            otherwise = {**otherwise, "may_have_committed": True}
        answer = self._read_answer()
        if b"\ntrace " not in answer and f'"{cleanup.COMMITS_NOTE}"'.encode() not in answer:
            return otherwise
        # The user wrote the list of sessions, so the user connects to them, not root.
        with suppress(InputError, OSError):
            request = {"verb": "clear", "job": job, "warehouse": None}
            self._run_follow_up(
                "the ending of its sessions", os_user.find_user(self._run_as["user"]), request, _CLEARING_SECONDS
            )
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
        """Reads the child's result, and validates it like a worker's."""
        try:
            fields = json.loads(self._read_answer().rstrip().rpartition(b"\n")[2])
            del fields["ended"]
            if "message" in fields:
                fields["message"] = fields["message"].strip().partition("\n")[0][:500]
            end = AttemptEnd.model_validate({**fields, "ago": 0})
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
        rest = end.model_dump(include={"rows", "memo", "may_have_committed", "may_be_running"}, exclude_defaults=True)
        return cast(Result, {**result, **rest})


def _warehouse_for(job: Job | SqlQuery, home: Home, user: OsUser) -> str | None:
    targets: Any = job.get("targets")
    if targets is not None and all(each["kind"] != "warehouse" for each in targets.values()):
        return None
    return str(os_user.create_warehouse_folder(home, job["run_as"]["space"], user))


def _start_child(
    user: OsUser, request: dict[str, Any], output: int, answer: int, log: int | None, output_path: str
) -> ChildProcess:
    """The task's values stay out of the command line and environment, where they would affect the child as root."""
    environment = {name: os.environ[name] for name in _TO_START_PYTHON if name in os.environ}
    request = {"env": user.environment(), **request, "user": user, "answer": answer, "log": log}
    reading, writing = os.pipe()  # The request holds passwords, so it is never on a disk.
    in_background(lambda: _send(writing, json.dumps(request).encode()))
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "dawnline.execution.run_as.child"],
            cwd="/",
            env=environment | {"PYTHONUTF8": "1", launcher.OUTPUT_VARIABLE: output_path},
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


def _reap(child: ChildProcess, exited: threading.Event) -> None:
    child.wait()
    exited.set()


class _Rows(BaseModel):
    columns: list[str]
    rows: list[list[JsonValue]]
    truncated: bool


class _Answer(BaseModel):
    rows: _Rows | None = None
    message: str = ""


def answer_query_as_user(home: Home, grace: float, query: SqlQuery, stop: threading.Event) -> tuple[str, object]:
    try:
        answer = _Answer.model_validate_json(_ask(home, grace, query, stop))
    except ValidationError:
        return "refused", "the query has no answer, because the process that ran it has gone"
    except (InputError, OSError) as error:
        return "refused", str(error)
    return ("rows", answer.rows.model_dump()) if answer.rows else ("refused", answer.message)


def _ask(home: Home, grace: float, query: SqlQuery, stop: threading.Event) -> bytes:
    user = os_user.find_user(query["run_as"]["user"])
    os_user.create_spaces_folder(home, user)
    request = {"verb": "query", "job": query, "warehouse": _warehouse_for(query, home, user)}
    with tempfile.TemporaryFile(dir=home.root) as answer:
        child = _start_child(user, request, subprocess.DEVNULL, answer.fileno(), None, "")
        while child.poll() is None and not stop.wait(_QUERY_POLL_SECONDS):
            pass
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(grace)
        child.kill()
        child.wait()
        if stop.is_set() and child.returncode:
            raise InputError("the query was cancelled")
        return os.pread(answer.fileno(), min(os.fstat(answer.fileno()).st_size, _MAX_ROWS_BYTES), 0)
