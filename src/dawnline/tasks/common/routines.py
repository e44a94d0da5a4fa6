"""The job of a type that runs as a routine."""

from collections.abc import Iterable, Mapping
from typing import Any

from dawnline.model.jobs import RoutineJob
from dawnline.tasks.base import Context


def routine_job(
    routine: str, arguments: Mapping[str, Any], context: Context, connections: Iterable[str] = ()
) -> RoutineJob:
    return {
        "kind": "routine",
        "routine": routine,
        "arguments": dict(arguments),
        "targets": {name: context.target(name) for name in connections},
        "cwd": context.workdir,
        "timezone": str(context.slot.at.tzinfo),
    }
