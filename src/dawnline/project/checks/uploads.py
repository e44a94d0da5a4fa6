"""Repeats the loader's checks for uploaded definitions, because a client may have built them without the loader."""

import posixpath
import re
from collections.abc import Container, Iterator
from contextlib import suppress

from pydantic import ValidationError

from dawnline.errors import InputError, error_of
from dawnline.messages import Message
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import LABEL_TASK, MAX_SCRIPT_BYTES, ScriptFile
from dawnline.model.definitions.workflow import ShellLabel, check_task_count
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import check_name, project_path, quote
from dawnline.project.check_subjects import CheckedWorkflow
from dawnline.project.checks.workflows import Blobs
from dawnline.project.load.file_sources import MAX_LISTED_BYTES, check_size
from dawnline.project.load.space_file import connection_problems
from dawnline.tasks.registry import task_type

_DIGEST = re.compile(r"[0-9a-f]{64}")


def check_space(space: Space) -> Iterator[str]:
    for each in map(space.for_environment, (None, *space.environments)):
        if not each.workdir.startswith("/") or "\0" in each.workdir:
            yield Message("project.workdir_not_absolute", workdir=quote(each.workdir))
    yield from (message for _, message in connection_problems(space))


def check_upload(subject: CheckedWorkflow, blob: Blobs) -> Iterator[Diagnostic]:
    workflow, files, scripts = subject.workflow, subject.files, set(_script_files(subject))
    problems: list[str | None] = [
        *(Message("project.script_not_listed", path=quote(path)) for path in sorted(scripts - files.keys())),
        error_of(check_name, subject.name),
        error_of(check_task_count, len(workflow.tasks.keys() - {LABEL_TASK})),
    ]
    if isinstance(workflow.label, ShellLabel) != (LABEL_TASK in workflow.tasks):
        problems.append(Message("project.label_task_mismatch", label_task=LABEL_TASK))
    problems += (error_of(_check_path, path, files) for path in files)
    problems += (error_of(_check_content, path, digest, blob, path in scripts) for path, digest in files.items())
    return (Diagnostic((), problem) for problem in problems if problem)


def _script_files(subject: CheckedWorkflow) -> Iterator[str]:
    for task in subject.workflow.tasks.values():
        # The task's own checks report these errors.
        with suppress(InputError, ValidationError):
            if isinstance(script := task_type(task.type).settings.model_validate(task.settings).script, ScriptFile):
                yield script.file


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
