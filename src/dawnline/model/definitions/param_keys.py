"""The key of a value that is given for a run: `[[WORKFLOW:]TASK:]name`, where the task `*` is any."""

from collections.abc import Iterable
from typing import NamedTuple

from dawnline.errors import InputError
from dawnline.model.fields import quote


class ParamKey(NamedTuple):
    key: str
    workflow: str | None
    task: str | None
    name: str

    def reaches(self, workflow_name: str) -> bool:
        return self.workflow in (None, workflow_name, workflow_name.rpartition("/")[2])


def parse_address(key: str) -> ParamKey:
    *scope, name = (part.strip() for part in key.split(":"))
    if len(scope) > 2 or not all((*scope, name)):
        raise InputError(f"{quote(key)} does not name a parameter; write name, TASK:name or WORKFLOW:TASK:name")
    workflow, task = (None, None, *scope)[-2:]
    return ParamKey(key, workflow, None if task == "*" else task, name)


def most_specific_last(keys: Iterable[str]) -> list[ParamKey]:
    addresses = map(parse_address, keys)
    return sorted(addresses, key=lambda each: (each.task is not None, each.key.count(":"), each.key.count("/")))
