"""Writes the alerts for one recipient. About another space they give names, but never a log or an error."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest

from dawnline.core.explain.fixes import describe_kind, explain, instance_option, workflow_argument
from dawnline.core.explain.root_causes import Reason, ReasonKind
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.states import Freeze, ItemState
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.engine.alerts.delivery.alert_text import AlertText, cut
from dawnline.engine.alerts.incidents import Incident, WorkflowFailures
from dawnline.engine.alerts.log_excerpts import Masker, last_lines
from dawnline.engine.diagnosis import BROKEN, MOST_HELD_UP, InstanceRef, RootCauseFinder, ref_of
from dawnline.home import Home
from dawnline.messages import Language, Message, join, localize
from dawnline.model.dates.schedules.timetable import UnknownYear
from dawnline.model.dates.slots import Grain
from dawnline.store.queries import reads
from dawnline.store.queries.reads import AnyRow
from dawnline.store.schema.statements import from_json
from dawnline.store.schema.stored_messages import decode_message

_NAMED = 8
_OWN_TEXT_BYTES = 200


@dataclass(frozen=True)
class AlertComposer:
    finder: RootCauseFinder
    home: Home
    base: str
    """The base URL of links."""
    masker: Callable[[], Masker]
    space: str
    language: Language

    def incident(self, incidents: Sequence[Incident]) -> AlertText:
        """Writes the alert for one group of incidents. Only the first incident is described in full."""
        kind, subject, _, cause, *_ = first = incidents[0]
        message = self._alert(Message(f"alerts.title_{kind}", subject=self._name(subject)), self._times(first))
        roots = _distinct(ref_of(each.cause) for each in incidents if each.cause)
        if cause and cause.kind is ReasonKind.NOT_DUE and kind == "late":  # The critical path explains the delay.
            name = self._reference(subject.workflow)
            message.ending = [Message("alerts.see_more", command=f"dawnline forecast {name}")]
        elif cause:
            self._add_cause(message, cause)
            message.lines += _list("alerts.likewise", [self._name(each) for each in roots[1:]])
            message.lines += self._held_up(self.finder.outermost(roots[0]))
            message.ending = self._advice(cause, subject)
        told = {subject.key, *(each.key for each in roots)}
        others = [each for each in _distinct(incident.subject for incident in incidents) if each.key not in told]
        message.lines += _list("alerts.affected", [self._name(each) for each in others])
        message.link = self._link([*roots[:1], subject])
        return message

    def summary(self, operation: AnyRow, failures: Sequence[tuple[LiveWorkflow, WorkflowFailures]]) -> AlertText:
        message = self._alert(Message("alerts.operation_title", operation=_operation_name(operation)))
        counts = from_json(operation.counts)
        states = [Message(f"alerts.items_{each}", count=counts[each]) for each in ItemState if counts.get(each)]
        found = (self.finder.ref(workflow.id, *each) for workflow, failed in failures for each in failed.first)
        refs = [ref for ref in found if ref]
        message.lines = [
            Message("alerts.name", name=cut(operation.name, _OWN_TEXT_BYTES)),
            Message("alerts.counts" if operation.ended else "alerts.counts_so_far", counts=states),
            *_list("alerts.failures", [self._name(each) for each in refs], sum(each.count for _, each in failures)),
        ]
        cause = next((each for ref in refs for each in self.finder.roots(ref) if each.needs_operator), None)
        if cause:
            self._add_cause(message, cause)
            message.lines += self._held_up(self.finder.outermost(ref_of(cause)))
        is_own = self._may_open(operation.id)
        if is_own and operation.ended and operation.kind in ("backfill", "catchup"):
            message.ending = [Message("alerts.fix", command=f"dawnline resume --operation {operation.id}")]
        elif is_own and operation.ended and cause:
            message.ending = [Message("alerts.fix", command=self._repair_command)]
        elif operation.ended and (commands := list(self._resume_commands(failures))):
            message.ending = [Message("alerts.fix", command=each) for each in commands[:_NAMED]]
        elif cause:
            message.ending = self._advice(cause, refs[0])
        message.link = f"{self.base}/#/operations/{operation.id}" if is_own else self._link(refs)
        return message

    def stale(self, keys: Sequence[InstanceKey]) -> AlertText:
        counts, catalog = Counter(key.workflow for key in keys), self.finder.state.catalog
        names = [f"{self.workflow_name(catalog.by_id[id_])} ({count:,})" for id_, count in counts.items()]
        firsts = {key.workflow: key.period for key in reversed(keys)}
        refs = [ref for id_ in list(counts)[:_NAMED] if (ref := self.finder.ref(id_, firsts[id_]))]
        changed = _distinct(each for ref in refs for each in self.finder.changed_under(ref))
        cause = Message("causes.ran_again", subject=_first_names([self._name(each) for each in changed]))
        lines = [Message("alerts.cause", cause=cause)] if changed else []
        title = Message("alerts.stale_title", count=len(keys))
        message = self._alert(title, [*lines, *_list("alerts.stale", names)], self._link(refs))
        message.ending = [Message("alerts.fix", command=self._repair_command)]
        return message

    def held(self, holds: Sequence[tuple[InstanceRef, InstanceRef]]) -> AlertText:
        """Writes the alert for held slots. Each pair is the first and the last held slot of one workflow."""
        names = [self.workflow_name(first.workflow) for first, _ in holds]
        title = Message("alerts.held_title", workflows=_first_names(names, most=1))
        message = self._alert(title, link=self._link([holds[0][0]]))
        for name, (first, last) in zip(names, holds[:_NAMED], strict=False):
            since, until = first.slot.bizdate, last.slot.bizdate
            command = f"backfill {self._reference(first.workflow)} --from {since} --to {until} --only-unsuccessful"
            if first.instance and first.instance.freeze is Freeze.HELD:
                command = f"unfreeze {self._reference(first.workflow)}"
            message.lines.append(Message("alerts.held_range", workflow=name, first=since, last=until))
            message.ending.append(Message("alerts.fix", command=f"dawnline {command}"))
        if len(holds) > _NAMED:
            message.ending.append(Message("alerts.see_more", command="dawnline workflows"))
        return message

    def calendar(self, ending: Sequence[tuple[LiveWorkflow, UnknownYear]]) -> AlertText:
        """Writes the alert for the workflows whose calendars lack the same year."""
        workflow, unknown = min(ending, key=lambda each: each[1].begins)
        names = [self.workflow_name(each) for each, _ in ending]
        cause = Message("causes.unknown_year", year=unknown.year)
        line = Message("alerts.unknown_year", cause=cause, first=_time(workflow, unknown.begins))
        title = Message("alerts.calendar_title", workflows=_first_names(names, most=1), year=unknown.year)
        message = self._alert(title, [line, *_list("alerts.workflows", names)], self._link([]))
        message.ending = [Message("alerts.calendar_advice", command="pip install --upgrade holidays")]
        return message

    def recovery(self, recovered: InstanceRef | LiveWorkflow | AnyRow, earlier: AlertText) -> AlertText:
        if isinstance(recovered, LiveWorkflow):
            name = self.workflow_name(recovered)
        else:
            name = self._name(recovered) if isinstance(recovered, InstanceRef) else _operation_name(recovered)
        code = "alerts.can_run_again" if isinstance(recovered, LiveWorkflow) else "alerts.succeeded"
        lines = [Message(code, subject=name), Message("alerts.earlier", title=earlier.title)]
        return self._alert(Message("alerts.recovered_title", subject=name), lines, earlier.link)

    def workflow_name(self, workflow: LiveWorkflow) -> str:
        name = workflow.version.name
        return name.name if name.space == self.space else "/".join(name)

    def _alert(self, title: Message, lines: Iterable[str] = (), link: str = "") -> AlertText:
        return AlertText(title=f"[{self.space}] " + title, lines=list(lines), link=link, language=self.language)

    def _times(self, incident: Incident) -> Iterator[str]:
        workflow, detail = incident.subject.workflow, incident.detail
        if incident.kind in ("late", "deadline"):
            yield Message("alerts.deadline", time=_time(workflow, detail["deadline"]))
        if incident.kind == "late":
            expected, path = detail["expected"], detail["path"]
            time = None if expected is None else _time(workflow, expected)
            yield Message("alerts.expected", time=time) if time else Message("alerts.stuck")
            # The path of a stuck instance has only its causes, which the alert lists below.
            if path and not (expected is None and incident.cause and incident.cause.needs_operator):
                path = [decode_message(*each) for each in zip_longest(path, detail.get("path_codes", ()))]
                half = _NAMED // 2
                shown = path if len(path) <= _NAMED else [*path[:half], "…", *path[-half:]]
                yield Message("alerts.critical_path", path=join(" → ", shown))

    def _add_cause(self, message: AlertText, cause: Reason) -> None:
        root = ref_of(cause)
        failure = self.finder.failure(cause.instance) if cause.instance and cause.kind in BROKEN else None
        is_within = failure is not None and failure.task.instance is not cause.instance
        task = failure.task.node.name if failure and not is_within else cause.task
        message.lines.append(Message("alerts.cause", cause=describe_kind(cause.kind, self._name(root, task))))
        if failure:
            place = ref_of(failure.task.instance)
            if is_within:
                called = describe_kind(ReasonKind.FAILED, self._name(place, failure.task.node.name))
                message.lines.append(Message("alerts.in_sub_workflow", cause=called))
            if place.space == self.space:
                masker = self.masker()
                message.error = masker.line(localize(failure.message, self.language))
                message.lines += [Message("alerts.error", error=message.error)] if message.error else []
                message.log_heading = Message("alerts.log")
                message.log = last_lines(self.home, self.finder.connection, failure.attempt, masker)
        if root.space == self.space and (owner := root.workflow.version.spec.owner):
            message.lines.append(Message("alerts.owner", owner=cut(owner, _OWN_TEXT_BYTES)))

    def _held_up(self, root: InstanceRef) -> Iterator[str]:
        readers = self.finder.held_up(root)
        own = [self._name(each) for each in readers if each.space == self.space]
        yield from _list("alerts.holds_up", own)
        if len(own) < len(readers):
            yield Message("alerts.holds_up_elsewhere", count=len(readers) - len(own))
        if len(readers) >= MOST_HELD_UP:
            yield Message("alerts.holds_up_more")

    def _advice(self, cause: Reason, subject: InstanceRef) -> list[str]:
        """Returns a command that this space's operators can run. `subject` is in this space."""
        why = Message("alerts.see_more", command=f"dawnline why {self._arguments(subject)}")
        if (space := ref_of(cause).space) != self.space:
            return [Message("alerts.other_space", space=space), why] if cause.needs_operator else [why]
        if cause.operation and not self._may_open(cause.operation.id):
            return [why]
        command = "dawnline backfills" if cause.kind is ReasonKind.PLANNED else explain(cause, self._implied_space).fix
        return [Message("alerts.fix" if cause.needs_operator else "alerts.see_more", command=command)]

    def _may_open(self, operation: int) -> bool:
        """Whether the recipient may see the operation, which requires seeing all of its workflows."""
        by_id = self.finder.state.catalog.by_id
        subjects = reads.subjects(self.finder.connection, operation)
        return all(id_ in by_id and by_id[id_].version.name.space == self.space for id_ in subjects)

    def _resume_commands(self, failures: Sequence[tuple[LiveWorkflow, WorkflowFailures]]) -> Iterator[str]:
        """Yields commands that resume each workflow, for a recipient who cannot resume the whole operation."""
        for workflow, failed in failures:
            refs = [ref for each in failed.first if (ref := self.finder.ref(workflow.id, *each))]
            ends = [ref.slot.bizdate for each in failed.span or () if (ref := self.finder.ref(workflow.id, each))]
            if failed.count > 1 and ends and not any(ref.key.scope for ref in refs):
                name = self._reference(workflow)
                yield f"dawnline resume {name} --from {ends[0]} --to {ends[-1]} --state failed"
            else:
                yield from (f"dawnline resume {self._arguments(ref)}" for ref in refs)

    @property
    def _implied_space(self) -> str:
        """The space that commands can leave out. With several spaces there is none: a recipient may be in many."""
        return self.space if len(self.finder.state.catalog.spaces) <= 1 else ""

    @property
    def _repair_command(self) -> str:
        return "dawnline repair" if self._implied_space else f"dawnline repair --space {shlex.quote(self.space)}"

    def _reference(self, workflow: LiveWorkflow) -> str:
        """Returns the workflow's name as an argument of a command."""
        return workflow_argument(workflow.version, self._implied_space)

    def _arguments(self, ref: InstanceRef) -> str:
        """Returns the arguments that name an instance in a command."""
        return f"{self._reference(ref.workflow)} {instance_option(ref.workflow.version, ref.slot, ref.instance)}"

    def _link(self, refs: Iterable[InstanceRef]) -> str:
        """Returns a link to the first instance that is stored and that the recipient may open."""
        instance = next((each.instance for each in refs if each.instance and each.space == self.space), None)
        return f"{self.base}/#/instances/{instance.id}" if instance else f"{self.base}/"

    def _name(self, ref: InstanceRef, task: str | None = None) -> str:
        is_daily = ref.workflow.version.timetable.grain is Grain.DAY
        when = ref.slot.bizdate if is_daily else _clock(ref.slot.at)
        name = f"{self.workflow_name(ref.workflow)} {when}"
        return name if task is None else Message("scheduler.task_of", task=task, instance=name)


def _operation_name(operation: AnyRow) -> str:
    return Message("alerts.operation", kind=Message(f"scheduler.kind_{operation.kind}"), number=operation.id)


def _list(code: str, names: Sequence[str], total: int = 0) -> list[str]:
    """Returns one line that lists the names, or no line if there are none."""
    return [Message(code, names=_first_names(names, total))] if names else []


def _first_names(names: Sequence[str], total: int = 0, most: int = _NAMED) -> str:
    shown = names[:most]
    text, more = ", ".join(shown), (total or len(names)) - len(shown)
    return Message("alerts.and_more", names=text, count=more) if more > 0 else text


def _distinct(refs: Iterable[InstanceRef]) -> list[InstanceRef]:
    return list({ref.key: ref for ref in refs}.values())


def _time(workflow: LiveWorkflow, seconds: float) -> str:
    time = datetime.fromtimestamp(seconds, workflow.version.timetable.zone)
    return f"{_clock(time)} {time:%Z}"


def _clock(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S}".removesuffix(":00")
