"""Checks the parameter values that a plan's instances will run with, before any task can fail on one."""

from collections.abc import Mapping
from typing import TypedDict

from dawnline.actions.common import trust_checks
from dawnline.actions.common.read_context import ReadContext
from dawnline.core.planning.selection import SelectedSlot, Selection
from dawnline.core.rules.tasks.run_params import next_values
from dawnline.core.state.descriptions import describe_instance
from dawnline.core.state.instances import Instance, InstanceKey
from dawnline.errors import InputError
from dawnline.messages import join
from dawnline.model.definitions.param_names import parse_address
from dawnline.model.params.values import check_given, check_given_values
from dawnline.store.queries import reads


class InstanceValues(TypedDict):
    """The same fields as in `SelectedInstance`."""

    params: dict[str, str] | None
    dropped_params: list[str] | None


PlannedValues = Mapping[InstanceKey, InstanceValues]


def planned_values(
    context: ReadContext, selection: Selection, requested: Mapping[str, str], *, keeps: bool
) -> PlannedValues:
    """With `keeps`, each instance keeps the values that it was given, and those of each are returned."""
    if not selection:
        return {}
    versions, spaces = {pick.version for pick in selection}, reads.spaces(context.connection)
    trust_checks.check_values(context, versions, spaces, requested)
    shared: dict[str, str] = {}
    for name in {version.name.space for version in versions}:
        shared |= spaces[name].for_environment(context.environment).params
    workflows, slot = {"/".join(version.name): version.spec for version in versions}, next(iter(selection)).slot
    if not keeps:
        check_given(workflows, requested, slot, shared=shared)
        return {}

    check_given_values(workflows, requested, slot)
    found, checked = {}, set()
    for pick in selection:
        version, instance = pick.version, context.snapshot.instance(pick.key)
        try:
            values = next_values(instance, version, requested, pick.names, keeps=True)
            # A sub-workflow's values are data from its caller, which has no macros to check.
            if not pick.key.is_called and (signature := (version, *values.items())) not in checked:
                checked.add(signature)
                check_given({"/".join(version.name): version.spec}, values, pick.slot, shared=shared)
        except InputError as error:
            raise InputError(join(": ", [describe_instance(version, pick.slot), error])) from None
        dropped = _dropped(instance, pick, values) if instance else []
        if values or dropped:
            found[pick.key] = InstanceValues(params=values or None, dropped_params=dropped or None)
    return found


def _dropped(instance: Instance, pick: SelectedSlot, values: Mapping[str, str]) -> list[str]:
    if instance.version.number == pick.version.number:
        return []
    own = next_values(instance, instance.version, {}, None, keeps=True)
    by_user = (key for key, value in own.items() if instance.version.scheduled_values.get(key) != value)
    return sorted({parse_address(key).name for key in by_user} - {parse_address(key).name for key in values})
