"""Measures a very large backfill: how soon it starts, its memory use, and whether it delays scheduled work."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench.figures import Figure
from bench.graphs import LAST_DAY, Workflow, daily, fan_of, first_of
from bench.project import BrokenRunError, Project, serving

_CHAINS = 10
_LINKS = 10
_DAYS = 1000
_INSTANCES = _CHAINS * _LINKS * _DAYS

_SETTLE_SECONDS = 3
_RUN_SECONDS = 10
_SAMPLE_SECONDS = 0.02
_PATIENCE_SECONDS = 120
_MOST_START_SECONDS = 15
_MOST_GROWTH_MIB = 100
_MOST_DELAY_SECONDS = 1

_TICK: Workflow = {
    "schedule": "* * * * * ?",
    "tasks": {"tick": {"shell": "echo ${bdp.system.cyctime} $(date +%s%N) >> $MARKS.ticks"}},
}


class _Round(NamedTuple):
    start_seconds: float
    growth_mib: float
    delay_seconds: float


def large(rounds: int) -> list[Figure]:
    """Each round has a new server, because memory left from one round would hide the growth in the next."""
    start, growth, delay = map(median, zip(*(_round() for _ in range(rounds)), strict=True))
    return [
        Figure(
            f"Backfill of {_INSTANCES:,} instances, from the request to its first task",
            measured=f"{start:.1f} s",
            target=f"within {_MOST_START_SECONDS} s",
            met=start <= _MOST_START_SECONDS,
        ),
        Figure(
            "The same, the server's peak memory over that before",
            measured=f"{growth:.0f} MiB",
            target=f"at most {_MOST_GROWTH_MIB} MiB",
            met=growth <= _MOST_GROWTH_MIB,
        ),
        Figure(
            "The same, the latest start of a workflow that fires every second",
            measured=f"{delay:.2f} s after its slot",
            target=f"within {_MOST_DELAY_SECONDS} s",
            met=delay <= _MOST_DELAY_SECONDS,
        ),
    ]


def _round() -> _Round:
    workflows = {f"w{chain}_{link}": _link(chain, link) for chain in range(_CHAINS) for link in range(_LINKS)}
    request = {"workflows": list(workflows), "from": str(first_of(_DAYS)), "to": str(LAST_DAY)}
    with serving({**workflows, "tick": _TICK}) as project, ThreadPoolExecutor(1) as sender:
        time.sleep(_SETTLE_SECONDS)
        before, sent = _server_mib(project), time.time()
        answer = sender.submit(project.api.post, "/backfills", request)
        peak = before
        while not answer.done():
            peak = max(peak, _peak_mib(project, _SAMPLE_SECONDS))
        launched = answer.result()
        peak = max(peak, _peak_mib(project, _RUN_SECONDS))
        slots = range(math.ceil(sent), math.floor(time.time()))
        counts = project.api.post(f"/operations/{launched['operation']}/kill")["counts"]
        if len(launched["instances"]) != _INSTANCES or not counts.get("success") or counts.get("failed"):
            raise BrokenRunError(f"a backfill of {_INSTANCES:,} instances should be under way, but there are {counts}")
        first = min(map(int, project.marks.read_text().split())) / 1e9
        return _Round(first - sent, peak - before, _longest_delay(Path(f"{project.marks}.ticks"), slots))


def _link(chain: int, link: int) -> Workflow:
    """Returns one workflow of a chain. All chains together can keep every worker busy."""
    needs = [f"w{chain}_{link - 1}"] if link else []
    return {**daily(fan_of(1), shell="date +%s%N >> $MARKS"), "depends_on": needs}


def _server_mib(project: Project) -> float:
    return float(project.server.memory_info().rss / 2**20)


def _peak_mib(project: Project, seconds: float) -> float:
    peak, end = 0.0, time.monotonic() + seconds
    while time.monotonic() < end:
        peak = max(peak, _server_mib(project))
        time.sleep(_SAMPLE_SECONDS)
    return peak


def _longest_delay(ticks: Path, slots: range) -> float:
    """Returns the longest delay from a slot to its start. Waits for the slots that have not run yet."""
    for _ in range(_PATIENCE_SECONDS):
        lines = (line.split() for line in ticks.read_text().splitlines())
        starts = {_epoch(slot): int(start) / 1e9 for slot, start in lines}
        if all(slot in starts for slot in slots):
            return max(starts[slot] - slot for slot in slots)
        time.sleep(1)
    raise BrokenRunError("a slot of the workflow that fires every second never ran")


def _epoch(cyctime: str) -> int:
    return int(datetime.strptime(cyctime, "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp())
