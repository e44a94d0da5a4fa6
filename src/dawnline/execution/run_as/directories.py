"""The folders beside the home that a `run_as` user can reach: one for each attempt, and one for a space's warehouse.

Root fills a folder first and gives it away last. After that it only reads the outputs, with care, and removes it.
"""

import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from dawnline.errors import InputError
from dawnline.execution.run_as.os_user import OsUser
from dawnline.home import Home


def room_of(home: Home, attempt: int) -> Path:
    return home.spaces / "attempts" / f"{home.root.name}-{attempt}"


def open_spaces(home: Home, account: OsUser) -> None:
    """Make the folders that all such users pass through, and none can list or change."""
    for folder in home.root.parents:
        status = folder.stat()
        if status.st_uid == account.uid or (account.may_write(status) and not status.st_mode & stat.S_ISVTX):
            raise InputError(
                f'the OS user "{account.name}" may write in {folder}, and so could replace the home; take that right '
                'away and give the space a "workdir" of its own, or move the home with DAWNLINE_HOME'
            )
    for folder in (home.spaces, home.spaces / "attempts", home.spaces / "warehouses"):
        with suppress(FileExistsError):
            folder.mkdir(0o700)
        status = folder.lstat()
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o022:
            raise InputError(f"{folder} is not a folder that Dawnline made; move it away")
        folder.chmod(0o711)
    (home.spaces / ".gitignore").write_text("*\n")


def make_room(room: Path) -> None:
    shutil.rmtree(room, ignore_errors=True)  # One from before a restore, which gives out the same ids again.
    room.mkdir(0o700)


def give_room(room: Path, account: OsUser) -> None:
    """The room itself comes last, so that its user cannot replace a path that is still to be changed."""
    for path in (*room.rglob("*"), room):
        os.chown(path, account.uid, account.gid)


def own_warehouse(home: Home, space: str, account: OsUser) -> Path:
    """The file. Only its user ever opens it, or the locks beside it."""
    file = home.space_warehouse(space)
    file.parent.mkdir(0o700, exist_ok=True)
    owner = file.parent.lstat().st_uid
    if owner == os.geteuid():
        os.chown(file.parent, account.uid, account.gid)
    elif owner != account.uid:
        raise InputError(
            f"the space's warehouse belongs to the user that it had before; "
            f"hand it over with `chown -R {account.name}: {file.parent}`"
        )
    return file


def remove_room(room: Path) -> None:
    """`rmtree` goes by descriptors, so that no link leads it outside."""
    with suppress(RecursionError):
        shutil.rmtree(room, ignore_errors=True)


def remove_rooms_but(home: Home, unended: Iterable[int]) -> None:
    """Those that a power cut has left."""
    with suppress(OSError):
        if (status := home.spaces.lstat()).st_uid != os.geteuid() or not stat.S_ISDIR(status.st_mode):
            return
        kept = {room_of(home, attempt) for attempt in unended}
        for room in set((home.spaces / "attempts").iterdir()) - kept:
            if room.name.rpartition("-")[0] == home.root.name:
                remove_room(room)
