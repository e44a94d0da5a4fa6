"""The OS user that a space's `run_as` names, and the folders beside the home that this user can reach.

Each attempt and each space's warehouse has a folder. Root fills a folder first and gives it to the user last.
After that, root only reads the outputs, with checks, and removes the folder.
"""

import os
import pwd
import shutil
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dawnline.errors import InputError
from dawnline.home import Home

_INHERITED_VARIABLES = ("PATH", "LANG", "LANGUAGE", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR")
"""The user inherits only these and LC_*. Any other variable of the server may be a secret."""


class OsUser(NamedTuple):
    name: str
    uid: int
    gid: int
    groups: list[int]
    home: str

    def environment(self) -> dict[str, str]:
        kept = {
            name: value for name, value in os.environ.items() if name in _INHERITED_VARIABLES or name.startswith("LC_")
        }
        return kept | {"HOME": self.home, "USER": self.name, "LOGNAME": self.name}

    def become(self) -> None:
        """Switches permanently. Leaving root in all three ids also drops every capability."""
        try:
            os.setgroups(self.groups)
            os.setgid(self.gid)
            os.setuid(self.uid)
        except OSError as error:
            raise InputError(
                f'cannot become the OS user "{self.name}" ({error.strerror}); '
                "Dawnline needs the capabilities CAP_SETUID and CAP_SETGID for that"
            ) from None

    def may_write(self, folder: os.stat_result) -> bool:
        """The owner counts too, because an owner can change the permissions."""
        bit = 0o020 if folder.st_gid in self.groups else 0o002
        return folder.st_uid == self.uid or bool(folder.st_mode & bit)


def find_user(name: str) -> OsUser:
    """Finds an unprivileged user that this process can switch to."""
    # Capabilities alone are not enough: those of a user other than root would pass on to the task.
    if sys.platform != "linux" or os.geteuid() != 0:
        raise InputError(
            f'the space has "run_as: {name}", and only root on Linux can switch user; '
            'start the server or worker as root, or give the space a "queue" instead'
        )
    try:
        entry = pwd.getpwnam(name)
    except KeyError:
        raise InputError(
            f'the space has "run_as: {name}", and this machine has no such user; create it, or correct the name'
        ) from None
    if entry.pw_uid == 0:
        raise InputError(f'"run_as: {name}" is the account of Dawnline itself; name a user without privileges')
    return OsUser(name, entry.pw_uid, entry.pw_gid, os.getgrouplist(name, entry.pw_gid), entry.pw_dir)


def attempt_dir_of(home: Home, attempt: int) -> Path:
    return home.spaces / "attempts" / f"{home.root.name}-{attempt}"


def create_spaces_folder(home: Home, user: OsUser) -> None:
    """Creates the folders that all `run_as` users can pass through, but cannot list or change."""
    for folder in home.root.parents:
        status = folder.stat()
        if status.st_uid == user.uid or (user.may_write(status) and not status.st_mode & stat.S_ISVTX):
            raise InputError(
                f'the OS user "{user.name}" may write in {folder}, and so could replace the home; take that right '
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


def give_to_user(folder: Path, user: OsUser) -> None:
    """The top folder comes last, so that the user cannot replace a path that root has yet to change."""
    for path in (*folder.rglob("*"), folder):
        os.chown(path, user.uid, user.gid)


def create_warehouse_folder(home: Home, space: str, user: OsUser) -> Path:
    """Returns the warehouse's file. Only the space's user opens this file and the locks beside it."""
    file = home.space_warehouse(space)
    file.parent.mkdir(0o700, exist_ok=True)
    owner = file.parent.lstat().st_uid
    if owner == os.geteuid():
        os.chown(file.parent, user.uid, user.gid)
    elif owner != user.uid:
        raise InputError(
            f"the space's warehouse belongs to the user that it had before; "
            f"hand it over with `chown -R {user.name}: {file.parent}`"
        )
    return file


def remove_attempt_dir(folder: Path) -> None:
    """`rmtree` works with descriptors, so a link cannot lead it outside the folder."""
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)


def remove_attempt_dirs_except(home: Home, unended: Iterable[int]) -> None:
    """Removes the folders that a power cut left."""
    with suppress(OSError):
        if (status := home.spaces.lstat()).st_uid != os.geteuid() or not stat.S_ISDIR(status.st_mode):
            return
        kept = {attempt_dir_of(home, attempt) for attempt in unended}
        for folder in set((home.spaces / "attempts").iterdir()) - kept:
            if folder.name.rpartition("-")[0] == home.root.name:
                remove_attempt_dir(folder)
