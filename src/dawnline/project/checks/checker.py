"""Every check of a project, run on its files or on definitions that were sent to the server."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from dawnline.errors import InputError
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.workflow import Definition, Workflow
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import quote
from dawnline.project.check_subjects import CheckedWorkflow
from dawnline.project.checks.dependencies import DependencyChecks
from dawnline.project.checks.tasks import TaskChecks
from dawnline.project.checks.uploads import Blobs, check_space, check_upload
from dawnline.project.checks.workflows import (
    check_catchup,
    check_days_off,
    check_edges,
    check_outputs,
    check_preconditions,
    check_schedule,
    check_scheduled_values,
    check_task_renames,
)
from dawnline.project.load.loader import Project, WorkflowFile, salvage_project
from dawnline.project.problems import InvalidKeys, NameSuggestions, ProjectError
from dawnline.project.yaml.nodes import YamlNode


def check_project(root: Path) -> Project:
    """The project, unless it has problems of any kind. Dependencies on other spaces are left to the server."""
    project, problems = salvage_project(root)
    subjects = [file.subject for file in project.workflows.values()]
    locator = LineLocator(project.blobs)
    for finding in _findings(project.space, subjects, project.blobs.get, None):
        problems.append(locator.locate(finding, project.workflows[finding.workflow]))
    if problems:
        raise ProjectError(problems)
    return project


def check_definitions(
    space: Space,
    definitions: Mapping[str, Definition],
    read: Callable[[str], bytes],
    others: Mapping[tuple[str, str], Workflow],
    *,
    are_stored: bool = False,
) -> list[str]:
    """What is wrong with putting these definitions online beside `others`, which are by space and name.

    `read` gives a file's content by its SHA-256, and raises LookupError or InputError for one that it lacks.
    """

    @cache
    def blob(digest: str) -> bytes | None:
        try:
            return read(digest)
        except (LookupError, InputError):
            return None

    subjects = [CheckedWorkflow(space.name, name, each.workflow, each.files) for name, each in definitions.items()]
    no_doubts = InvalidKeys()
    online = [CheckedWorkflow(*address, workflow, doubts=no_doubts) for address, workflow in others.items()]
    findings = [replace(each, workflow=subject.name) for subject in subjects for each in check_upload(subject, blob)]
    findings += (
        each for each in _findings(space, subjects, blob, online) if not (are_stored and each.severity == "suspect")
    )
    sentences = (_sentence(each, each.workflow in definitions) for each in findings)
    return list(dict.fromkeys([*check_space(space), *sentences]))


def _findings(
    space: Space, subjects: list[CheckedWorkflow], blob: Blobs, others: list[CheckedWorkflow] | None
) -> Iterator[Diagnostic]:
    hints = NameSuggestions()
    own_checks = WorkflowChecks(space, blob, hints)
    for subject in subjects:
        yield from (replace(each, workflow=subject.name) for each in own_checks.findings(subject))
    yield from DependencyChecks(space.name, subjects, others, hints).findings()


class WorkflowChecks:
    """The checks of a workflow that no other workflow has a part in."""

    def __init__(self, space: Space, blob: Blobs, hints: NameSuggestions) -> None:
        @cache
        def script(digest: str) -> str | None:
            data = blob(digest)
            return None if data is None else data.decode(errors="replace")

        self._space = space
        self._script = script
        self._hints = hints

    def findings(self, subject: CheckedWorkflow) -> Iterator[Diagnostic]:
        if subject.workflow.on_datasets and not subject.started_by:
            yield Diagnostic(("on_datasets",), '"on_datasets" has no dataset to wait for; name one')
        # The answer about days off also settles a schedule of which the calendar leaves nothing.
        yield from list(check_days_off(subject)) or check_schedule(subject)
        yield from check_catchup(subject)
        yield from check_task_renames(subject)
        yield from check_edges(subject, self._hints)
        yield from check_outputs(subject)
        yield from check_preconditions(subject, self._hints)
        yield from check_scheduled_values(subject)
        yield from TaskChecks(subject, self._space, self._script, self._hints).findings()


def _sentence(finding: Diagnostic, is_changed: bool) -> str:
    place = f"workflow {quote(finding.workflow)}"
    if len(finding.keys) > 1 and finding.keys[0] == "tasks":
        place += f', task "{finding.keys[1]}"'
    elif len(finding.keys) > 1 and finding.keys[0] == "environments":
        place += f', environment "{finding.keys[1]}"'
    if finding.file:
        place += f", {finding.file}"
    return f"{place}: {finding.message}" if is_changed else f"this would break the online {place}: {finding.message}"


class LineLocator:
    """Finds the file and the line of a finding."""

    def __init__(self, blobs: Mapping[str, bytes]) -> None:
        self._blobs = blobs
        self._script_starts = cache(self._find_script_starts)
        self._node_starts = cache(YamlNode.line_starts)

    def locate(self, finding: Diagnostic, file: WorkflowFile) -> Diagnostic:
        if finding.file:
            starts = self._script_starts(file.definition.files[finding.file])
            return replace(finding, keys=(), line=bisect_right(starts, finding.offset or 0))
        node, _ = file.node.find(finding.keys)
        if finding.offset is None or not isinstance(node.value, str):
            return replace(finding, file=node.source.path, line=node.line)
        line = node.start[0] + bisect_right(self._node_starts(node), finding.offset)
        return replace(finding, file=node.source.path, line=line)

    def _find_script_starts(self, digest: str) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self._blobs[digest].decode()))]
