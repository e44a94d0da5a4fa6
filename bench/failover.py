"""Measures how long scheduling stops when the leader is killed."""

import math
import time
from collections import Counter
from datetime import datetime
from statistics import median

from bench.figures import Figure
from bench.graphs import Workflow
from bench.project import BrokenRunError, Project, postgresql, project_files, server_of, serving

_WORKFLOWS = 200
_MOST_SECONDS = 15
_PATIENCE_SECONDS = 120

_TICK: Workflow = {"schedule": "* * * * * ?", "tasks": {"t": {"noop": True}}}


def after_kill(rounds: int) -> list[Figure]:
    seconds = median(_round() for _ in range(rounds))
    workload = f"Two servers, {_WORKFLOWS} workflows a second, from `kill -9` of the leader to the next task"
    return [Figure(workload, f"{seconds:.1f} s", f"within {_MOST_SECONDS} s", seconds <= _MOST_SECONDS)]


def _round() -> float:
    workflows = {f"w{number}": _TICK for number in range(_WORKFLOWS)}
    with (
        postgresql() as settings,
        serving(workflows, settings) as leader,
        project_files({}) as root,
        server_of(root, settings) as follower,
    ):
        time.sleep(3)
        leader.server.kill()
        killed = time.time()
        _wait_for_slot(follower, killed)
        resumed = time.time()
        _wait_for_slot(follower, resumed + 2)
        slots = Counter(_epoch(each["slot"]) for each in follower.api.every("/instances", state="success"))
        if any(slots[second] != _WORKFLOWS for second in range(math.floor(killed) - 1, math.ceil(resumed))):
            raise BrokenRunError(f"a slot does not have exactly {_WORKFLOWS} successes")
        return resumed - killed


def _wait_for_slot(server: Project, after: float) -> None:
    while time.time() < after + _PATIENCE_SECONDS:
        newest = server.api.get("/instances", state="success", newest_first=True, limit=1)["items"]
        if newest and _epoch(newest[0]["slot"]) > after:
            return
        time.sleep(0.05)
    raise BrokenRunError("the other server did not take over")


def _epoch(text: str) -> int:
    return int(datetime.fromisoformat(text).timestamp())
