"""The copy of a version's files on this machine. Each attempt of a script gets a copy of this one."""

import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path

from dawnline.errors import InputError, UnavailableError
from dawnline.execution.attempts.disk_space import FULL_ERRORS


def ensure_copy(folder: Path, files: Mapping[str, str], read: Callable[[str], bytes]) -> None:
    """`files` has the SHA-256 of each path, by which `read` gives the content."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, digest in files.items():
            # A copy is compared, not trusted: a power cut can leave it empty, and an empty script would succeed.
            path = folder / name
            if not (path.is_file() and _has_digest(path.read_bytes(), digest)):
                content = read(digest)
                if not _has_digest(content, digest):
                    raise InputError(f"the published file {name} is damaged")
                _write(path, content)
    except OSError as error:
        if error.errno in FULL_ERRORS:  # No fault of the task's, which starts when there is room.
            raise UnavailableError(f"the disk of {folder} is full") from error
        raise InputError(f"the published files cannot be written: {error}") from error


def _has_digest(content: bytes, digest: str) -> bool:
    return hashlib.sha256(content).hexdigest() == digest


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(".dawnline-draft")
    draft.unlink(missing_ok=True)
    draft.write_bytes(content)
    draft.chmod(0o555)
    draft.replace(path)
