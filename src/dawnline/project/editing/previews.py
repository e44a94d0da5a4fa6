"""Computes a task's text and a workflow's labels as a run would, without a server."""

import os
import signal
import subprocess
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import cast

from dawnline.errors import InputError, NotFoundError, did_you_mean
from dawnline.messages import Message
from dawnline.model.dates.macros.builtin_names import system_values
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.task import LABEL_TASK, SharedParam
from dawnline.model.definitions.workflow import LABEL_NAME
from dawnline.model.jobs import MAX_OUTPUT_BYTES, ProcessJob
from dawnline.model.params.values import NO_VALUES, Value, check_given, format_label, given_for, resolve
from dawnline.project.load.loader import Project
from dawnline.tasks.registry import task_type


def preview(
    project: Project,
    workflow: str,
    task: str,
    slot: Slot,
    now: float,
    given: Mapping[str, str],
    environment: str | None = None,
    *,
    runs: bool = True,
) -> tuple[str, dict[str, str]]:
    """Returns the text and the values of its parameters. A value that only a run can give is shown as `<name>`.

    If `runs` is false, a shell label is not run and is shown in the same way.
    """
    space = project.space.for_environment(environment)
    spec = project.workflows[workflow].definition.workflow
    if task not in spec.tasks:
        remedy = did_you_mean(task, spec.tasks)
        raise NotFoundError(Message("project.no_task", workflow=workflow, task=task, remedy=remedy))
    check_given({workflow: spec}, given, slot, shared=space.params)
    reaching, outputs = spec.output_sources(task), {}
    if LABEL_NAME in reaching and not runs:
        outputs[LABEL_NAME] = f"<{LABEL_NAME}>"
    elif LABEL_NAME in reaching:
        (outputs[LABEL_NAME],) = preview_labels(project, workflow, [slot], given=given, environment=environment)
    declared, given = spec.params_for(task), given_for(given, workflow, task)
    unknown = [name for name in reaching if name not in outputs and (name not in given or name not in declared)]
    queried = (name for name, param in declared.items() if param.query is not None and name not in given)
    unknown += (name for name in queried if not (name in space.params and isinstance(declared[name], SharedParam)))
    known = {name: param for name, param in declared.items() if name not in unknown}
    values = resolve(known, slot, now, outputs=outputs, given=given, shared=space.params, label=spec.label_for(task))
    values |= {name: Value(f"<{name}>", "sql") for name in unknown}
    context = project.context(space, workflow, task, slot, now, values)
    text = task_type(spec.tasks[task].type).prepare(spec.tasks[task]).render(context)
    return text, {name: value.text for name, value in values.items()}


def preview_labels(
    project: Project,
    workflow: str,
    slots: Iterable[Slot],
    *,
    given: Mapping[str, str] = NO_VALUES,
    environment: str | None = None,
    timeout: float = 10.0,
) -> list[str]:
    """Returns `flow_batch_date` for each slot. A shell label runs on this machine, with this process's stderr."""
    space = project.space.for_environment(environment)
    spec, now = project.workflows[workflow].definition.workflow, time.time()
    if spec.label is None:
        return [system_values(slot, now)[LABEL_NAME] for slot in slots]
    if isinstance(spec.label, str):
        return [format_label(spec.label, slot, now) for slot in slots]
    task = spec.tasks[LABEL_TASK]
    prepared = task_type(task.type).prepare(task)
    declared, given = spec.params_for(LABEL_TASK), given_for(given, workflow, LABEL_TASK)
    labels = []
    for slot in slots:
        values = resolve(declared, slot, now, outputs={}, given=given, shared=space.params)
        job = cast(ProcessJob, prepared.job(project.context(space, workflow, LABEL_TASK, slot, now, values)))
        try:
            labels.append(_run(job, project.root, timeout))
        except InputError as error:
            at = f"{slot.at:%Y-%m-%d %H:%M:%S}"
            raise InputError(Message("project.label_failed", workflow=workflow, slot=at, reason=error)) from None
    return labels


def _run(job: ProcessJob, root: Path, timeout: float) -> str:
    try:
        process = subprocess.Popen(
            [*job["command"], "-c", job["text"] or ""],
            cwd=job["cwd"] if Path(job["cwd"]).is_dir() else root,  # The workdir may exist only on the server.
            env=os.environ | job["env"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise InputError(Message("project.label_no_bash", strerror=error.strerror)) from None
    with process:
        try:
            printed, _ = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise InputError(Message("project.label_timeout", timeout=timeout)) from None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise InputError(Message("project.label_exit_status", returncode=process.returncode))
    label = printed.removesuffix(b"\n")
    if len(label) > MAX_OUTPUT_BYTES:
        raise InputError(Message("project.label_too_long", limit=MAX_OUTPUT_BYTES // 1024))
    try:
        return label.decode()
    except UnicodeDecodeError:
        raise InputError(Message("project.label_not_utf8")) from None
