"""A temporary project with a real server, on default settings."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import psutil
import psycopg
import yaml
from sqlalchemy import make_url

from bench.graphs import LAST_DAY, Workflow, first_of
from dawnline.cli.common.client import ApiClient, Endpoint
from dawnline.errors import InputError, UnavailableError
from dawnline.home import Home

_DAWNLINE = str(Path(sys.executable).with_name("dawnline"))
_PATIENCE_SECONDS = 600
_STOP_SECONDS = 15


class BrokenRunError(Exception):
    """Some of the work did not succeed, so the measured time is not valid."""


class NotConfiguredError(Exception):
    """The URL of a service that the workload needs is not set."""


def service(variable: str) -> str:
    if not (url := os.environ.get(variable)):
        raise NotConfiguredError(f"{variable} is not set")
    return url


@contextmanager
def postgresql() -> Iterator[dict[str, str]]:
    """The setting that puts a server's state in a new schema."""
    url, schema = service("TEST_POSTGRES_URL"), f"bench_{uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        try:
            own = make_url(url).update_query_dict({"options": f"-csearch_path={schema}"})
            yield {"DAWNLINE_DATABASE_URL": own.render_as_string(hide_password=False)}
        finally:
            connection.execute(f"DROP SCHEMA {schema} CASCADE")


def dawnline(*arguments: str, cwd: Path | None = None, settings: Mapping[str, str] = {}) -> str:
    """Runs a `dawnline` command that must succeed, and returns its output."""
    described = f"`dawnline {' '.join(arguments)}`"
    try:
        done = subprocess.run(
            [_DAWNLINE, *arguments],
            cwd=cwd,
            env={**_environment(), **settings},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise BrokenRunError(f"{described} did not end within {_PATIENCE_SECONDS} s") from None
    if done.returncode:
        raise BrokenRunError(f"{described} exited with {done.returncode}:\n{done.stderr}{done.stdout[:2000]}")
    return done.stdout


class Project:
    """A project whose server is running."""

    def __init__(self, root: Path, settings: Mapping[str, str], server: psutil.Popen, url: str) -> None:
        self.root = root
        self.marks = root / "marks"
        """The file whose path tasks get as $MARKS."""
        self.settings = settings
        self.api = ApiClient(self)
        self.server = server
        self._url = url

    def locate(self, _failures: int) -> Endpoint:
        return Endpoint(self._url, Home(self.root / ".dawnline").token.read_text().strip())

    def run(self, *arguments: str) -> str:
        return dawnline(*arguments, cwd=self.root, settings=self.settings)

    def processes(self) -> list[psutil.Process]:
        """The server and its runners."""
        return _family(self.server)

    def backfill(self, workflow: str, days: int, *options: str) -> Any:
        """Runs a backfill, and returns its operation after all its instances have succeeded."""
        dates = ("--from", str(first_of(days)), "--to", str(LAST_DAY))
        launched = json.loads(self.run("backfill", workflow, *dates, *options, "--json"))
        return self.succeeded(launched["operation"], days)

    def succeeded(self, operation_id: int, instances: int) -> Any:
        """Waits for the operation to end, and returns it if it has exactly `instances` instances and all succeeded."""
        for _ in range(_PATIENCE_SECONDS):
            operation = self.api.get(f"/operations/{operation_id}", wait=1)
            if operation["ended"]:
                break
        if not operation["ended"] or operation["counts"] != {"success": instances}:
            raise BrokenRunError(f"{instances:,} instances should have succeeded, but there are {operation['counts']}")
        return operation


@contextmanager
def project_files(workflows: Mapping[str, Workflow]) -> Iterator[Path]:
    with TemporaryDirectory(prefix="dawnline-bench-") as folder:
        root = Path(folder)
        (root / "dawnline.yaml").touch()
        (root / "workflows").mkdir()
        for name, workflow in workflows.items():
            (root / "workflows" / f"{name}.yaml").write_text(yaml.safe_dump(workflow, sort_keys=False))
        yield root


@contextmanager
def serving(workflows: Mapping[str, Workflow], settings: Mapping[str, str] = {}) -> Iterator[Project]:
    """A project whose workflows have been applied through its running server."""
    with project_files(workflows) as root, server_of(root, settings) as project:
        project.run("apply")
        yield project


@contextmanager
def server_of(root: Path, settings: Mapping[str, str]) -> Iterator[Project]:
    try:
        with running(root, settings, "serve", "--port", "0") as (server, announcement):
            yield Project(root, settings, server, announcement["url"])
    except (InputError, UnavailableError, psutil.NoSuchProcess) as error:
        raise BrokenRunError(str(error)) from error
    finally:
        dawnline("stop", cwd=root)  # A command that found no server has started an engine in the background.


@contextmanager
def running(root: Path, settings: Mapping[str, str], *arguments: str) -> Iterator[tuple[psutil.Popen, Any]]:
    """Starts a command, and yields its process and its ready message. The command must run until it is stopped."""
    log = root / f"{arguments[0]}.log"
    process = psutil.Popen(
        [_DAWNLINE, *arguments, "--json"],
        cwd=root,
        env={**_environment(), **settings, "MARKS": str(root / "marks")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=(errors := log.open("a")),
        start_new_session=True,  # Ctrl-C must not end the process before its runners are listed.
    )
    errors.close()
    try:
        if not (line := process.stdout.readline()) or "error" in (announcement := json.loads(line)):
            raise BrokenRunError(f"`dawnline {arguments[0]}` did not start:\n{log.read_text()[-2000:]}")
        yield process, announcement
        if process.poll() not in (None, -signal.SIGKILL):
            raise BrokenRunError(
                f"`dawnline {arguments[0]}` exited with {process.returncode}:\n{log.read_text()[-2000:]}"
            )
    finally:
        _stop(process)


def _environment() -> dict[str, str]:
    """Returns the environment without Dawnline's settings, so that no other home or server is used."""
    return {name: value for name, value in os.environ.items() if not name.startswith("DAWNLINE_")}


def _family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def _stop(process: psutil.Popen) -> None:
    process.stdout.close()
    if process.poll() is None:
        family = _family(process)
        process.terminate()
        for straggler in psutil.wait_procs(family, _STOP_SECONDS)[1]:
            with suppress(psutil.NoSuchProcess):
                straggler.kill()
