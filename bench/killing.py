"""Measures how long it takes to kill hundreds of running tasks at once."""

import time
from statistics import median

import psutil

from bench.figures import Figure
from bench.graphs import LAST_DAY, daily, fan_of
from bench.project import BrokenRunError, Project, serving

_TASKS = 500
_MOST_SECONDS = 3
_START_SECONDS = 120


def running_tasks(rounds: int) -> list[Figure]:
    workflow = daily(fan_of(_TASKS), shell="sleep 600 & echo $! >> $MARKS; wait")
    with serving({"sleepers": workflow}, {"DAWNLINE_WORKERS": str(_TASKS)}) as project:
        seconds = median(_time_kill(project) for _ in range(rounds))
    workload = f"`kill` of {_TASKS} running tasks, until their processes are gone"
    return [Figure(workload, f"{seconds:.2f} s", f"within {_MOST_SECONDS} s", met=seconds <= _MOST_SECONDS)]


def _time_kill(project: Project) -> float:
    project.marks.write_text("")
    project.run("run", "sleepers", "--date", str(LAST_DAY), "--detach")
    deadline = time.monotonic() + _START_SECONDS
    while len(pids := project.marks.read_text().split()) < _TASKS:
        if time.monotonic() > deadline:
            raise BrokenRunError(f"only {len(pids)} of {_TASKS} tasks started")
        time.sleep(0.1)
    sleepers = [psutil.Process(int(pid)) for pid in pids]
    start = time.perf_counter()
    project.run("kill", "sleepers", "--date", str(LAST_DAY))
    seconds = time.perf_counter() - start
    if alive := sum(map(_is_alive, sleepers)):
        raise BrokenRunError(f"{alive} processes outlived the kill")
    return seconds


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
