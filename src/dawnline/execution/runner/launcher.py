"""Starts a script's process, with its command line, environment, descriptors and log pipe."""

import errno
import os
import select
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from dawnline.execution.attempts.attempt import RunningAttempt
from dawnline.execution.attempts.folder import script_to_run
from dawnline.execution.attempts.outputs import exports_path, failure_path, is_bash_name
from dawnline.model.jobs import ProcessJob

HOLD_SECONDS = 0.1

_CAT = shutil.which("cat") or shutil.which("cat", path=os.defpath) or "cat"
_CHUNK_BYTES = 64 * 1024
OUTPUT_VARIABLE = "DAWNLINE_OUTPUT"

# A process inherits its locks here. Neither bash nor scripts (3-9, 99, 200) normally use these numbers.
LOG_DESCRIPTOR = 57
WAREHOUSE_DESCRIPTOR = 58

IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)

EXPORTS_SCRIPT = str(Path(__file__).with_name("exports.bash"))
STRICT_SCRIPT = str(Path(__file__).with_name("strict.bash"))

Environment = dict[bytes, bytes]


class LogPipe:
    """The pipe between a script and its log. It takes over the log's descriptor. The caller closes `write_end`.

    A script cannot write to the log directly, because on Linux `> /dev/stderr` reopens the file and truncates it.
    A `cat` copies the pipe, and outlives the runner as the script does. To save that process for short scripts, the
    runner holds the pipe at first, and empties it itself if the script ends in time.
    """

    def __init__(self, log: int) -> None:
        self._log = log
        try:
            self._read_end, self.write_end = os.pipe()
        except OSError:
            os.close(log)
            raise
        self.is_held = True
        self.due = time.monotonic() + HOLD_SECONDS

    def hand_over(self) -> None:
        """Passes the pipe to a `cat`. If `cat` cannot start, the script fails at its next write."""
        if not self.is_held:
            return
        actions = [(os.POSIX_SPAWN_DUP2, self._read_end, 0), (os.POSIX_SPAWN_DUP2, self._log, 1)]
        try:
            os.posix_spawn(_CAT, ["cat"], {}, file_actions=actions, setpgroup=0)
        except OSError as error:
            self._write(f"dawnline: cannot start cat to copy the log: {error}\n".encode())
        self._close()

    def settle(self) -> bool:
        """Call this when the script has ended. Returns whether the log is complete."""
        if not self.is_held:
            return False
        poller = select.poll()
        poller.register(self._read_end, select.POLLIN)
        if not any(events & select.POLLHUP for _, events in poller.poll(0)):  # A process can still write.
            self.hand_over()
            return False
        while data := os.read(self._read_end, _CHUNK_BYTES):
            self._write(data)
        self._close()
        return True

    def _write(self, data: bytes) -> None:
        with suppress(OSError):  # A full disk must not keep the attempt from ending.
            os.write(self._log, data)

    def _close(self) -> None:
        self.is_held = False
        os.close(self._read_end)
        os.close(self._log)


class LaunchError(Exception):
    """The message says why the job cannot be started."""


class Launcher:
    """Use one per process, from one thread at a time: it changes the working directory and two descriptors."""

    def __init__(self) -> None:
        self._inherited = inherited_environment()
        _reserve_descriptors()

    def launch(self, attempt: RunningAttempt, job: ProcessJob, warehouse: int | None) -> tuple[int, LogPipe]:
        """Claim the attempt and start its process, which leads a new session."""
        pid = None
        try:
            pipe = LogPipe(log := attempt.claim())
            try:
                pid = self._spawn(attempt, job, log, pipe.write_end, warehouse)
            finally:
                os.close(pipe.write_end)
                os.chdir("/")
                _reserve_descriptors()
                if pid is None:
                    pipe.settle()
        except (OSError, ValueError) as error:
            raise LaunchError(_explain(error, job)) from error
        return pid, pipe

    def _spawn(self, attempt: RunningAttempt, job: ProcessJob, log: int, stream: int, warehouse: int | None) -> int:
        try:
            os.chdir(job["cwd"])
        except OSError as error:
            raise LaunchError(f'cannot enter the working directory "{job["cwd"]}": {error.strerror}') from error
        program = _find_program(job["command"][0], job["env"].get("PATH"), job["cwd"])
        options = export_options(attempt, job, EXPORTS_SCRIPT)
        arguments = [*job["command"], *options, script_to_run(job, attempt.id), *job["args"]]
        environment = task_environment(self._inherited, attempt, job)
        if job.get("checks_substitutions"):
            variables = strict_variables(attempt, job, STRICT_SCRIPT, os.fsdecode(environment.get(b"BASH_ENV", b"")))
            environment |= {name.encode(): os.fsencode(value) for name, value in variables.items()}
        locks = {LOG_DESCRIPTOR: log} if warehouse is None else {LOG_DESCRIPTOR: log, WAREHOUSE_DESCRIPTOR: warehouse}
        for target, source in locks.items():
            os.dup2(source, target, inheritable=False)
        try:
            # Not `os.posix_spawn`, which cannot start a session in Pythons built for an old C library, such as conda's.
            process = subprocess.Popen(
                arguments,
                executable=program,
                env=environment,
                stdout=stream,
                stderr=stream,
                pass_fds=tuple(locks),
                start_new_session=True,
            )
        except FileNotFoundError:
            _find_program.cache_clear()
            raise
        process.returncode = 0  # The runner collects the exit status. Otherwise `subprocess` could take it first.
        return process.pid


def _reserve_descriptors() -> None:
    """Point them at /dev/null. That closes this process's copy of a lock, and keeps other files off these numbers."""
    for descriptor in (LOG_DESCRIPTOR, WAREHOUSE_DESCRIPTOR):
        os.dup2(0, descriptor, inheritable=False)


def inherited_environment() -> Environment:
    return {name: value for name, value in os.environb.items() if not name.startswith(b"DAWNLINE_")}


def task_environment(inherited: Environment, attempt: RunningAttempt, job: ProcessJob) -> Environment:
    environment = inherited.copy()
    for name in job.get("hidden", ()):
        environment.pop(name.encode(), None)
    environment[b"PWD"] = os.fsencode(job["cwd"])
    for name, value in job["env"].items():
        environment[name.encode()] = value.encode(errors="surrogateescape")
    environment[OUTPUT_VARIABLE.encode()] = os.fsencode(attempt.output)
    environment[b"DAWNLINE_ATTEMPT"] = b"%d" % attempt.id
    if job["warehouse"]:
        environment[b"DAWNLINE_WAREHOUSE"] = os.fsencode(attempt.files.home.warehouse)
    return environment


def export_options(attempt: RunningAttempt, job: ProcessJob, script: str) -> list[str]:
    """The bash options that save exported outputs. `script` is `EXPORTS_SCRIPT` or a copy."""
    if not (job["exports"] and job["outputs"]):
        return []
    names = " ".join(filter(is_bash_name, job["outputs"]))
    settings = f"_dawnline_names=({names}) _dawnline_exports={shlex.quote(exports_path(attempt.output))}"
    return ["-c", f"{settings}; source {shlex.quote(script)}"]


def strict_variables(attempt: RunningAttempt, job: ProcessJob, script: str, bash_env: str = "") -> dict[str, str]:
    """The variables that make bash load `script` (`STRICT_SCRIPT` or a copy), and then the original `bash_env`."""
    return {
        "BASH_ENV": "${DAWNLINE_STRICT}",  # Bash expands this, so a path cannot be given directly.
        "DAWNLINE_STRICT": script,
        "DAWNLINE_BASH_ENV": bash_env,
        "DAWNLINE_SCRIPT": script_to_run(job, attempt.id),
        "DAWNLINE_FAILURE": failure_path(attempt.folder),
    }


@lru_cache(maxsize=256)
def _find_program(name: str, task_path: str | None, cwd: str) -> str:
    """`cwd` is the current directory, on which the answer depends if the name or a folder of PATH is relative."""
    program = shutil.which(name, path=task_path) or shutil.which(name) or shutil.which(name, path=os.defpath)
    if program is None:
        where = f"from {cwd}" if "/" in name else "on PATH"
        raise LaunchError(f'cannot find an executable "{name}" {where}; install it, or correct the interpreter')
    return program


def _explain(error: OSError | ValueError, job: ProcessJob) -> str:
    values = {f'"{name}"': value for name, value in job["env"].items()}
    values |= {f"argument {number}": value for number, value in enumerate(job["args"], 1)}
    for name, value in values.items():
        if "\0" in value:
            return f"{name} holds a NUL character, which cannot be passed to a process"
    if values and isinstance(error, OSError) and error.errno == errno.E2BIG:
        largest = max(values, key=lambda name: len(values[name]))
        return f"the environment and arguments are too large, {largest} most of all; pass large values in a file"
    return f"cannot start {job['command'][0]}: {error}"
