"""Where a home's engine listens. The file is valid only while it is locked, so a dead engine leaves no address."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from dawnline.execution.attempts.disk_space import check_disk_to_start
from dawnline.home import Home

_SHELL_NOISE = frozenset(
    {"_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES"}
    | {"TERM", "TERM_SESSION_ID", "WINDOWID", "TMUX_PANE", "GPG_TTY", "SSH_TTY", "SSH_CLIENT", "SSH_CONNECTION"}
)
"""Variables that differ between commands or terminals without the user's intent."""


class ServerAddress(NamedTuple):
    url: str
    pid: int
    timer: bool
    environment: str = ""
    """The digest of the environment variables that the engine's tasks inherit."""


def environment_digest() -> str:
    variables = sorted(item for item in os.environ.items() if item[0] not in _SHELL_NOISE)
    return hashlib.sha256(json.dumps(variables).encode()).hexdigest()


@contextmanager
def announce(home: Home, url: str, *, timer: bool) -> Iterator[None]:
    draft = home.address.with_suffix(".draft")
    try:
        draft.write_text(json.dumps(ServerAddress(url, os.getpid(), timer, environment_digest())._asdict()))
    except OSError:
        check_disk_to_start(home.root)
        raise
    with draft.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        draft.replace(home.address)
        yield  # The file is not removed: the home may have been recreated, and the file may be another engine's.


def find_address(home: Home) -> ServerAddress | None:
    with suppress(FileNotFoundError), home.address.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return ServerAddress(**json.load(file))
    return None
