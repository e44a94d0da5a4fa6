"""Checks uploaded definitions for what the loader guarantees for files. A client may have built them by itself."""

import posixpath
import re
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from functools import partial

from pydantic import ValidationError

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import LABEL_TASK, MAX_SCRIPT_BYTES, ScriptFile
from dawnline.model.definitions.workflow import ShellLabel, Workflow, check_task_count
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import check_name, project_path, quote
from dawnline.project.check_subjects import CheckedWorkflow
from dawnline.project.load.file_sources import MAX_LISTED_BYTES, check_size
from dawnline.project.load.space_file import connection_problems
from dawnline.tasks.registry import task_type

_DIGEST = re.compile(r"[0-9a-f]{64}")

Blobs = Callable[[str], bytes | None]


def check_space(space: Space) -> Iterator[str]:
    for each in map(space.for_environment, (None, *space.environments)):
        if not each.workdir.startswith("/") or "\0" in each.workdir:
            yield Message("project.workdir_not_absolute", workdir=quote(each.workdir))
    yield from (message for _, message in connection_problems(space))


def check_upload(subject: CheckedWorkflow, blob: Blobs) -> Iterator[Diagnostic]:
    """`blob` returns a file's content by its digest, if the server has it."""
    scripts = set(_script_files(subject))
    for path in sorted(scripts - subject.files.keys()):
        yield Diagnostic((), Message("project.script_not_listed", path=quote(path)))
    checks: list[Callable[[], object]] = [
        partial(check_name, subject.name),
        partial(check_task_count, len(subject.workflow.tasks.keys() - {LABEL_TASK})),
        partial(_check_label_task, subject.workflow),
        *(partial(_check_path, path, subject.files) for path in subject.files),
        *(partial(_check_content, path, digest, blob, path in scripts) for path, digest in subject.files.items()),
    ]
    for check in checks:
        try:
            check()
        except InputError as error:
            yield Diagnostic((), str(error))


def _script_files(subject: CheckedWorkflow) -> Iterator[str]:
    for task in subject.workflow.tasks.values():
        # The task's own checks report these.
        with suppress(InputError, ValidationError):
            if isinstance(script := task_type(task.type).settings.model_validate(task.settings).script, ScriptFile):
                yield script.file


def _check_label_task(workflow: Workflow) -> None:
    if isinstance(workflow.label, ShellLabel) != (LABEL_TASK in workflow.tasks):
        raise InputError(Message("project.label_task_mismatch", label_task=LABEL_TASK))


def _check_path(path: str, files: Container[str]) -> None:
    if project_path(path) != path or path == ".":
        raise InputError(Message("project.path_not_plain", path=quote(path)))
    folder = path
    while folder := posixpath.dirname(folder):
        if folder in files:
            raise InputError(Message("project.file_and_folder", folder=quote(folder)))


def _check_content(path: str, digest: str, blob: Blobs, is_script: bool) -> None:
    data = blob(digest) if _DIGEST.fullmatch(digest) else None
    if data is None:
        raise InputError(Message("project.content_not_sent", path=quote(path)))
    check_size(path, len(data), MAX_SCRIPT_BYTES if is_script else MAX_LISTED_BYTES)
    if is_script:
        try:
            data.decode()
        except UnicodeDecodeError:
            raise InputError(Message("project.script_not_utf8", path=quote(path))) from None
