"""The OS user that a space's `run_as` names."""

import os
import pwd
import sys
from typing import NamedTuple

from dawnline.errors import InputError

_HARMLESS = ("PATH", "LANG", "LANGUAGE", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR")
"""With LC_*, all that it inherits. Any other variable of the server's may be a secret."""


class OsUser(NamedTuple):
    name: str
    uid: int
    gid: int
    groups: list[int]
    home: str

    def environment(self) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if name in _HARMLESS or name.startswith("LC_")}
        return kept | {"HOME": self.home, "USER": self.name, "LOGNAME": self.name}

    def assume(self) -> None:
        """For good: leaving root in all three ids also takes away every capability."""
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
        """An owner can give itself the right."""
        bit = 0o020 if folder.st_gid in self.groups else 0o002
        return folder.st_uid == self.uid or bool(folder.st_mode & bit)


def find_account(name: str) -> OsUser:
    """One that this process can switch to, and that cannot read what it can."""
    # Root, and not only its capabilities: those of another user would pass on to the task.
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
