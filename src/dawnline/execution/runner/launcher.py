"""Turns a job into a process: its command line, environment and descriptors."""

import errno
import os
import shlex
import shutil
import signal
import subprocess
from functools import lru_cache
from pathlib import Path

from dawnline.execution.attempts.attempt import RunningAttempt
from dawnline.execution.attempts.folder import script_to_run
from dawnline.execution.attempts.log_pipe import LogPipe
from dawnline.execution.attempts.outputs import exports_path, failure_path, is_bash_name
from dawnline.model.jobs import ProcessJob

OUTPUT_VARIABLE = "DAWNLINE_OUTPUT"

# Where a process inherits its locks: clear of the numbers that scripts choose (3-9, 99, 200) and those that bash does.
LOG_DESCRIPTOR = 57
WAREHOUSE_DESCRIPTOR = 58

IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)

EXPORTS_SCRIPT = str(Path(__file__).with_name("exports.bash"))
STRICT_SCRIPT = str(Path(__file__).with_name("strict.bash"))

Environment = dict[bytes, bytes]


class LaunchError(Exception):
    """The message says why the job cannot be started."""


class Launcher:
    """One in a process, and for one thread at a time: it changes the process's directory and two of its descriptors."""

    def __init__(self) -> None:
        self._inherited = inherited_environment()
        _reserve_descriptors()

    def launch(self, attempt: RunningAttempt, job: ProcessJob, warehouse: int | None) -> tuple[int, LogPipe]:
        """Claim the attempt and start its process, which leads a new session."""
        pid = None
        try:
            relay = LogPipe(log := attempt.claim())
            try:
                pid = self._spawn(attempt, job, log, relay.inlet, warehouse)
            finally:
                os.close(relay.inlet)
                os.chdir("/")
                _reserve_descriptors()
                if pid is None:
                    relay.settle()
        except (OSError, ValueError) as error:
            raise LaunchError(_explain(error, job)) from error
        return pid, relay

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
    """Those with which bash saves the variables that are outputs. `script` is `EXPORTS_SCRIPT` or a copy."""
    if not (job["exports"] and job["outputs"]):
        return []
    names = " ".join(filter(is_bash_name, job["outputs"]))
    settings = f"_dawnline_names=({names}) _dawnline_exports={shlex.quote(exports_path(attempt.output))}"
    return ["-c", f"{settings}; source {shlex.quote(script)}"]


def strict_variables(attempt: RunningAttempt, job: ProcessJob, script: str, bash_env: str = "") -> dict[str, str]:
    """Those with which bash loads `script`, which is `STRICT_SCRIPT` or a copy, and then the `bash_env` that it had."""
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
