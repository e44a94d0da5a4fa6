"""Copies of a version's published files: one that a machine shares, and one for each attempt (`$DAWNLINE_FILES`)."""

import hashlib
import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from dawnline.errors import InputError, UnavailableError
from dawnline.execution.attempts.attempt import AttemptFiles, is_locked
from dawnline.execution.attempts.disk_space import FULL_ERRORS
from dawnline.model.jobs import ProcessJob

_FEW_FILES = 16
_FEW_BYTES = 2**20


def ensure_copy(folder: Path, files: Mapping[str, str], read: Callable[[str], bytes]) -> None:
    """Makes or repairs the shared copy. `files` gives each path's SHA-256, and `read` gives the content for one."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, digest in files.items():
            # Always compare: a power cut can leave a file empty, and an empty script would succeed.
            path = folder / name
            if not (path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == digest):
                content = read(digest)
                if hashlib.sha256(content).hexdigest() != digest:
                    raise InputError(f"the published file {name} is damaged")
                path.parent.mkdir(parents=True, exist_ok=True)
                draft = path.with_name(".dawnline-draft")
                draft.unlink(missing_ok=True)
                draft.write_bytes(content)
                draft.chmod(0o555)
                draft.replace(path)
    except OSError as error:
        if error.errno in FULL_ERRORS:  # The task does not fail. It starts when there is space.
            raise UnavailableError(f"the disk of {folder} is full") from error
        raise InputError(f"the published files cannot be written: {error}") from error


def use_folder(job: ProcessJob, folder: str) -> ProcessJob:
    """The job, with every path into the shared copy of the published files changed to `folder`."""
    shared = job["files"]["folder"]
    return {
        **job,
        "command": [word.replace(shared, folder) for word in job["command"]],
        "script": job["script"].replace(shared, folder),
        "args": [word.replace(shared, folder) for word in job["args"]],
        "env": {name: value.replace(shared, folder) for name, value in job["env"].items()},
        "cwd": job["cwd"].replace(shared, folder),
    }


def script_to_run(job: ProcessJob, attempt: int) -> str:
    """A rendered script gets its own file name, so that the published file stays unchanged."""
    if job["text"] is None:
        return job["script"]
    folder, slash, name = job["script"].rpartition("/")
    return f"{folder}{slash}.{attempt}.{name}"


def is_quick_to_fill(job: ProcessJob) -> bool:
    shared, names = job["files"]["folder"], job["files"]["names"]
    with suppress(OSError):  # `fill_folder` reports it.
        return len(names) <= _FEW_FILES and sum(Path(shared, name).stat().st_size for name in names) <= _FEW_BYTES
    return True


def fill_folder(folder: str, job: ProcessJob, attempt: int) -> None:
    """`job` is the result of `use_folder`."""
    try:
        os.mkdir(folder, 0o700)  # noqa: PTH102
    except FileExistsError:  # Left by a runner that died before it started the attempt.
        remove_folder(folder)
        os.mkdir(folder, 0o700)  # noqa: PTH102
    for name in job["files"]["names"]:
        (target := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(Path(job["files"]["folder"], name), target)
        target.chmod(0o755)
    if job["text"] is not None:
        data = job["text"].encode(errors="surrogateescape")
        descriptor = os.open(script_to_run(job, attempt), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        try:
            while data:
                data = data[os.write(descriptor, data) :]
        finally:
            os.close(descriptor)


def remove_if_only_script(folder: str, job: ProcessJob, attempt: int) -> bool:
    """Remove the folder of an inline script that added nothing to it, which takes two system calls."""
    try:
        if job["text"] is not None:
            os.unlink(script_to_run(job, attempt))  # noqa: PTH108
        os.rmdir(folder)  # noqa: PTH106
    except OSError:
        return False
    return True


def remove_folder(folder: str) -> None:
    """Ignores errors: a leftover folder is no reason to fail."""
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
        # What is left is in read-only folders, which unpacking an archive can make.
        for parent, children, _ in os.walk(folder):
            for child in (Path(parent, name) for name in children):
                with suppress(OSError):
                    if not child.is_symlink():
                        child.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)


def remove_unused_folders(files: AttemptFiles) -> None:
    """Removes folders that a crash left, or that were kept for a background process which has now ended."""
    for folder in files.home.attempts.glob("*.files"):
        attempt = int(folder.stem)
        if not (Path(files.state(attempt)).exists() or is_locked(files.log(attempt))):
            remove_folder(str(folder))
