"""Selecting instances to rerun, resume or mark."""

from dawnline.actions.common import trust_checks
from dawnline.actions.common.read_context import NamedInstance, ReadContext, require_online
from dawnline.actions.runs.requests import ExistingInstancesRequest, MarkRequest, RerunRequest, ResumeRequest
from dawnline.core.planning.request_kinds import RerunSelector, pick_amendment, task_in
from dawnline.core.planning.selection import SelectedSlot, Selection
from dawnline.core.rules.operations.reset_selection import version_to_mark
from dawnline.core.state.descriptions import describe_instance
from dawnline.core.state.instances import Instance
from dawnline.core.state.task_subsets import with_following
from dawnline.errors import InputError
from dawnline.messages import Message, join
from dawnline.store.queries import reads


def select_amendments(context: ReadContext, selection: Selection, request: ExistingInstancesRequest) -> None:
    """Leaves out the instances to which the request does not apply. Refuses all if the version to use is unclear."""
    downstream = isinstance(request, RerunRequest) and request.downstream
    chosen = context.chosen_tasks(request)
    if downstream and not (request.tasks or any(chosen.values())):
        raise InputError(Message("plans.downstream_needs_task"))
    for named in context.matching(request):
        tasks = chosen.get(named.key) or request.tasks
        amendment = RerunSelector(isinstance(request, ResumeRequest), tasks, downstream, request.latest)
        whole = SelectedSlot(named.workflow.version, named.slot, scope=named.scope)
        instance = context.snapshot.instance(named.key)
        if not named.workflow.online:
            selection.leave_out(whole, Message("plans.offline"))
        elif instance is None:
            selection.leave_out(whole, Message("plans.never_ran"))
        elif amendment.resumes and not _has_stopped_tasks(instance, amendment):
            state = Message(f"scheduler.state_{instance.state}")
            selection.leave_out(whole, Message("plans.nothing_to_resume", state=state))
        else:
            try:
                selection.add(pick_amendment(instance, amendment))
            except InputError as error:
                raise type(error)(join(": ", [describe_instance(whole.version, whole.slot), error])) from None


def _has_stopped_tasks(instance: Instance, amendment: RerunSelector) -> bool:
    """Uses the instance's own version, so that a success is left alone whichever version is online."""
    own = RerunSelector(resumes=True, tasks=amendment.tasks, latest=False)
    return pick_amendment(instance, own).tasks != frozenset()


def select_marks(context: ReadContext, selection: Selection, request: MarkRequest) -> None:
    declared: set[str] = set()
    chosen = context.chosen_tasks(request)
    for named in context.matching(request):
        require_online(named.workflow)
        instance = context.snapshot.instance(named.key)
        pick = _pick_mark(named, instance, chosen.get(named.key) or request.tasks)
        names = pick.names or pick.version.nodes.keys()
        declared.update(output for name in names for output in pick.version.spec.tasks[name].outputs)
        if instance is not None and pick.names is not None and pick.version is instance.version:
            _check_outputs(instance, pick.names, request)
        selection.add(pick)
    if request.outputs:
        trust_checks.check_values(
            context, {each.version for each in selection}, reads.spaces(context.connection), request.outputs
        )
    if selection and (unknown := request.outputs.keys() - declared):
        raise InputError(Message("plans.unknown_output", output=min(unknown)))


def _pick_mark(named: NamedInstance, instance: Instance | None, tasks: list[str]) -> SelectedSlot:
    online = named.workflow.version
    version = version_to_mark(instance) if instance else online
    pick = SelectedSlot(
        version, instance.slot if instance and version is instance.version else named.slot, scope=named.scope
    )
    keys = frozenset(version.task_key(task_in(version, online, name)) for name in tasks)
    return pick._replace(tasks=keys or None)


def _check_outputs(instance: Instance, marked: set[str], request: MarkRequest) -> None:
    """A task that goes on after a marked one must not get an empty value for its output."""
    spec = instance.version.spec
    for name in sorted(with_following(instance.version, marked) - marked):
        for output, source in () if instance.tasks[name].succeeded else spec.output_sources(name).items():
            default = (spec.params | spec.tasks[name].params).get(output)
            is_known = output in request.outputs or output in spec.tasks[source].measures
            has_kept = instance.tasks[source].succeeded
            if source in marked and not (is_known or has_kept or (default and default.value is not None)):
                raise InputError(Message("plans.output_required", task=name, output=output, source=source))
