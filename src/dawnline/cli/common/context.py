"""The context of a command: its project, its home and its server."""

import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from dawnline.cli.common.logins import saved_login
from dawnline.cli.common.options import Json, Server
from dawnline.cli.common.output import print_result
from dawnline.errors import InputError, UnavailableError
from dawnline.execution.attempts.disk_space import check_disk_to_start
from dawnline.home import Home
from dawnline.project.root import SPACE_FILE, find_root
from dawnline.server.process.address import find_address

if TYPE_CHECKING:
    from dawnline.cli.common.client import ApiClient, Endpoint

_START_SECONDS = 120
_SPACE_FILE_BYTES = 2**16
_SERVER_URL = re.compile(r"https?://(?P<host>[\w.-]+|\[[\w:.]+\])(:(?P<port>\d{1,5}))?(/[!-~]*)?", re.ASCII)


@dataclass
class CliContext:
    """A command that takes this as a parameter gets the options --server and --json."""

    server: Server = None
    json: Json = False
    folder: Path = field(default=Path(), init=False)
    is_engine_in_use: bool = field(default=False, init=False)
    """The command holds the lock that keeps others from restarting the engine."""

    @cached_property
    def root(self) -> Path:
        return find_root(self.folder)

    @cached_property
    def in_project(self) -> bool:
        """A command that needs no files also works outside a project, given a server or a home."""
        try:
            return bool(self.root)
        except InputError:
            return False

    @cached_property
    def home(self) -> Home:
        moved = os.environ.get("DAWNLINE_HOME")
        return Home(home_folder(moved) if moved else self.root / ".dawnline")

    @cached_property
    def space(self) -> str | None:
        """The project's space. It skips validation, so that users can inspect a failure even with a broken file."""
        import yaml

        if not self.in_project:
            return None
        try:
            with (self.root / SPACE_FILE).open("rb") as file:
                settings = yaml.load(file.read(_SPACE_FILE_BYTES), yaml.BaseLoader) or {}
            name = settings.get("space") or "default"
        except (yaml.YAMLError, RecursionError, AttributeError):
            return None
        return name if isinstance(name, str) else None

    @cached_property
    def client(self) -> "ApiClient":
        from dawnline.cli.common.client import ApiClient

        return ApiClient(self)

    def print_result(self, answer: object, text: str) -> None:
        print_result(answer, text, json=self.json)

    def reference(self, space: str, workflow: str) -> str:
        """Returns the name by which a command in this folder refers to a workflow."""
        return workflow if space == (self.space or "default") else f"{space}/{workflow}"

    def locate(self, failures: int = 0) -> "Endpoint":
        from dawnline.cli.common.client import Endpoint

        if self.server:
            urls = server_urls(self.server)
            return Endpoint(urls[failures % len(urls)], server_token(self.server), has_alternatives=len(urls) > 1)
        address = find_address(self.home)
        return Endpoint(address.url if address else _start_engine(self.home), self.home.token.read_text().strip())


def home_folder(text: str) -> Path:
    try:
        folder = Path(text).expanduser().resolve()
    except RuntimeError:  # An unknown ~user, or a loop of links.
        folder = None
    if folder is None or any(path.is_file() for path in (folder, *folder.parents)):
        raise InputError(f'DAWNLINE_HOME is "{text}", which cannot be a folder; name another, or unset it')
    return folder


def server_urls(text: str) -> list[str]:
    return [server_url(each.strip()) for each in text.split(",")]


def server_url(text: str) -> str:
    match = _SERVER_URL.fullmatch(text)
    if not match or not _is_host(match["host"]) or int(match["port"] or 0) > 65535:  # A larger port would overflow.
        raise InputError(f'"{text}" is not the address of a server; write one such as http://127.0.0.1:8420')
    return text


def _is_host(text: str) -> bool:
    try:
        return bool(urlsplit(f"//{text}").hostname and text.encode("idna"))
    except ValueError:
        return False


def server_token(server: str | None = None) -> str:
    """Returns DAWNLINE_TOKEN, or else the session that `dawnline login` saved for `server`."""
    token = os.environ.get("DAWNLINE_TOKEN", "").strip() or (saved_login(server) if server else "")
    if not re.fullmatch(r"[!-~]+", token):
        login = ", or sign in with `dawnline login USER`" if server else ""
        raise InputError(f"set DAWNLINE_TOKEN to the server's token, which is in the file `token` in its home{login}")
    return token


def _start_engine(home: Home) -> str:
    """Starts an engine in the background, and returns the URL of whichever engine takes this home first."""
    home.create()
    deadline = time.monotonic() + _START_SECONDS
    with home.engine_log.open("a+b") as log:
        start, engine = log.tell(), None
        while (address := find_address(home)) is None:
            if engine is None or engine.poll() == 0:  # The lock's holder may have been about to exit.
                command = [sys.executable, "-P", "-m", "dawnline.server", str(home.root)]
                engine = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd="/", start_new_session=True
                )
            elif engine.returncode is not None:
                check_disk_to_start(home.root)
                log.seek(start)
                raise UnavailableError(f"the engine did not start: {log.read().decode(errors='replace').strip()}")
            if time.monotonic() > deadline:
                raise UnavailableError(f"the engine did not start within {_START_SECONDS} s; see {home.engine_log}")
            time.sleep(0.02)
    return address.url
