"""Checks a workflow's parameters and tasks: their values, their scripts and the names that these use."""

from collections import ChainMap
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property, partial
from itertools import chain
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from dawnline.connectors.registry import connector_of
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.macros.builtin_names import DAY_BEFORE_NAMES, SYSTEM_NAMES, is_day_before
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.space import WAREHOUSE, Environment, Space, misplaced
from dawnline.model.definitions.task import Param, ScriptFile, SharedParam, Task
from dawnline.model.definitions.workflow import LABEL_PLACEHOLDER, ShellLabel
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys, check_text, quote
from dawnline.model.params.binding import argument_names, looks_like_system_name
from dawnline.model.params.unresolved import unfilled_in_shell, unfilled_in_value, uses_parameter
from dawnline.model.params.values import check_value, format_label
from dawnline.project.check_subjects import CheckedWorkflow
from dawnline.project.problems import NameSuggestions
from dawnline.project.yaml.error_messages import describe
from dawnline.tasks.base import Scope, TaskType, Use
from dawnline.tasks.registry import task_type

_UTC = ZoneInfo("UTC")
# Any slot will do: a macro's validity and type do not depend on it.
_MIDNIGHT = datetime(2026, 3, 6, tzinfo=_UTC)
_SLOT = Slot(int(_MIDNIGHT.timestamp()), _MIDNIGHT, datetime(2026, 3, 5, tzinfo=_UTC), _MIDNIGHT, date(2026, 3, 5))


class TaskChecks:
    def __init__(
        self,
        subject: CheckedWorkflow,
        space: Space,
        script: Callable[[str], str | None],
        hints: NameSuggestions,
    ) -> None:
        """`script` returns a published file's text by its digest, or None if the file was reported as missing."""
        self._subject = subject
        self._workflow = subject.workflow
        self._space = space
        self._script = script
        self._hints = hints
        self._routable = not isinstance(subject.output_routes, InputError)

    def findings(self) -> Iterator[Diagnostic]:
        yield from self._label_findings
        yield from self._params(("params",), self._workflow.params)
        for name, environment in self._space.environments.items():
            yield from self._params(("environments", name, "params"), self._overridden(environment))
        for name, task in self._workflow.tasks.items():
            yield from self._params(("tasks", name, "params"), task.params)
            own = self._space.queue
            if own and (problem := misplaced(own, task.queue, task.connections)):
                yield Diagnostic(("tasks", name), problem)
            elif task.queue and WAREHOUSE in task.connections:
                message = Message("project.warehouse_on_queue", warehouse=WAREHOUSE, queue=task.queue)
                yield Diagnostic(("tasks", name, "queue"), message)
            yield from self._settings(name, task)

    def _connection(self, keys: Keys, name: str | None) -> Iterator[Diagnostic]:
        if name and not self._space.is_database(name) and not self._subject.invalid_keys.covers("connections", name):
            yield Diagnostic(keys, self._space.no_connection(name))

    @cached_property
    def _label_findings(self) -> list[Diagnostic]:
        """A shell label is also checked later, as the task that runs it."""
        label = self._workflow.label
        if isinstance(label, ShellLabel):
            unfilled = unfilled_in_shell(label.shell, self._workflow.params)
            return [Diagnostic(("label", "shell"), problem, offset, "suspect") for offset, problem in unfilled]
        if label is None:
            return []
        try:
            format_label(label, _SLOT, _MIDNIGHT.timestamp())
        except InputError as error:
            return [Diagnostic(("label",), str(error))]
        problems = (self._system_name_problem(used) for _, used in argument_names(label, (), _SLOT))
        return [Diagnostic(("label",), problem) for problem in problems if problem]

    def _overridden(self, environment: Environment) -> dict[str, Param]:
        return {
            name: Param(type=param.type, value=value)
            for name, value in environment.params.items()
            if isinstance(param := self._workflow.params.get(name), SharedParam)
        }

    def _params(self, at: Keys, params: Mapping[str, Param]) -> Iterator[Diagnostic]:
        label_is_lost = bool(self._label_findings) or self._subject.invalid_keys.covers("label")
        declared = {*self._workflow.params, *params} if params else set()
        for name, param in params.items():
            yield from self._connection((*at, name, "connection"), param.connection)
            for offset, problem in unfilled_in_value(param.scheduled or "", declared):
                yield Diagnostic((*at, name, "scheduled"), problem, offset, "suspect")
            if param.value is None or (label_is_lost and LABEL_PLACEHOLDER in param.value):
                continue
            keys = (*at, name, "value")
            try:
                check_value(name, param.type, param.value, _SLOT, None if label_is_lost else self._workflow.label)
            except InputError as error:
                yield Diagnostic(keys, str(error))
                continue
            problems = dict(unfilled_in_value(param.value, declared))
            for offset, used in argument_names(param.value, (), _SLOT):
                if used != name and used in declared:
                    problems[offset] = uses_parameter(used, f"${{{used}}}")
                elif mistake := self._system_name_problem(used):
                    problems[offset] = mistake
            yield from (Diagnostic(keys, problem, offset, "suspect") for offset, problem in problems.items())

    def _settings(self, name: str, task: Task) -> Iterator[Diagnostic]:
        at = ("tasks", name)
        yield from self._connection((*at, "connection"), task.connection)
        try:
            kind = task_type(task.type)
            settings = kind.settings.model_validate(task.settings)
        except InputError as error:
            yield Diagnostic(at, str(error))
        except ValidationError as failure:
            for detail in failure.errors(include_url=False):
                yield Diagnostic(at, describe(detail, detail["loc"], kind.settings, self._hints))
        else:
            for keys, connection in settings.named_connections.items():
                yield from self._connection((*at, *keys), connection)
            yield from self._texts(name, task, kind, settings.script)

    def _texts(self, name: str, task: Task, kind: TaskType, script: str | ScriptFile | None) -> Iterator[Diagnostic]:
        path = script.file if isinstance(script, ScriptFile) else None
        text = self._script_file(script.file) if isinstance(script, ScriptFile) else script
        declared = ChainMap[str, Any](self._workflow.params, task.params, self._outputs_reaching(name))
        scope = Scope(
            text, declared, _SLOT, partial(connector_of, self._space), ChainMap(task.params, self._workflow.params)
        )
        for found in (*_check_characters(kind.name, text or ""), *kind.check(task, scope)):
            if isinstance(found, Use):
                if not (message := self._name_problem(name, found, declared, path)):
                    continue
                found = Diagnostic(found.keys, message, found.offset)
            file = path if path and found.keys == (kind.name,) else ""
            yield replace(found, keys=("tasks", name, *found.keys), file=file)

    def _script_file(self, path: str) -> str | None:
        digest = self._subject.files.get(path)
        return None if digest is None else self._script(digest)

    def _name_problem(self, task: str, use: Use, declared: Collection[str], script: str | None) -> str | None:
        name = use.name
        if looks_like_system_name(name):
            return self._system_name_problem(name)
        if name in declared or self._may_be_lost(task, name):
            return None
        # Several tasks may share a script file, so its line does not identify the workflow.
        owner = (
            Message("project.task_of_workflow", task=task, name=self._subject.name)
            if script
            else Message("project.in_key_tasks", name=task)
        )
        if producer := self._producers.get(name):
            return Message("project.output_not_upstream", name=name, producer=producer, owner=owner)
        remedy = self._hints.nearest(name, chain(declared, SYSTEM_NAMES))
        remedy = remedy or Message("project.declare_param", name=name)
        return Message("project.unknown_param", name=quote(name), owner=owner, remedy=remedy)

    def _system_name_problem(self, name: str) -> str | None:
        if name in DAY_BEFORE_NAMES and (timetable := self._subject.timetable) and not is_day_before(timetable):
            return Message("project.day_before_not_bizdate", name=name, workflow=self._subject.name)
        if looks_like_system_name(name) and name not in SYSTEM_NAMES:
            remedy = self._hints.nearest(name, SYSTEM_NAMES) or Message("project.remove_it")
            return Message("project.unknown_system_name", name=quote(name)) + remedy
        return None

    def _may_be_lost(self, task: str, name: str) -> bool:
        """Whether the name may be unknown only because another problem dropped its definition."""
        invalid_keys = self._subject.invalid_keys
        if (
            invalid_keys.covers("params", name)
            or invalid_keys.covers("tasks", task, "params", name)
            or self._has_invalid_outputs
        ):
            return True
        return name in self._producers and self._has_invalid_edges

    def _outputs_reaching(self, task: str) -> dict[str, str]:
        return self._workflow.output_sources(task) if self._routable else {}

    @cached_property
    def _producers(self) -> dict[str, str]:
        return {output: name for name, task in self._workflow.tasks.items() for output in task.outputs}

    @cached_property
    def _has_invalid_outputs(self) -> bool:
        return any(self._subject.invalid_keys.affects("tasks", name, "outputs") for name in self._workflow.tasks)

    @cached_property
    def _has_invalid_edges(self) -> bool:
        tasks = self._workflow.tasks
        return not self._routable or any(
            self._subject.invalid_keys.affects("tasks", name, "after") or not task.after.keys() <= tasks.keys()
            for name, task in tasks.items()
        )


def _check_characters(key: str, text: str) -> Iterator[Diagnostic]:
    try:
        check_text(text)
    except InputError as error:
        yield Diagnostic((key,), str(error), text.find("\0"))
