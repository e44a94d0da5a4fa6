"""How long a user waits for a command, from the start of its process to the exit."""

import json
import time
from collections.abc import Callable
from statistics import median

from bench.figures import Figure
from bench.graphs import LAST_DAY, first_of
from bench.idle import WORKFLOWS, many_workflows
from bench.project import Project, dawnline, serving

_HELP_SECONDS = 0.25
_COMMAND_SECONDS = 0.5
_FEW_WORKFLOWS = 5
_INSTANCES = 200
"""The number of rows that `dawnline instances` shows."""


def help_text(rounds: int) -> list[Figure]:
    return [_figure("`--help`", [_timed(dawnline, "--help")[0] for _ in range(rounds)], _HELP_SECONDS)]


def against_server(rounds: int) -> list[Figure]:
    looks = [("workflows",), ("instances",), ("show", "diamond_0", "--date", str(LAST_DAY))]
    with serving(many_workflows(WORKFLOWS)) as project:
        project.backfill("diamond_0", _INSTANCES, "--parallel", "8")
        figures = [_look(project, arguments, rounds) for arguments in looks]
        figures.append(_detached_run(project, WORKFLOWS, rounds))
    with serving(many_workflows(_FEW_WORKFLOWS)) as project:
        figures.append(_detached_run(project, _FEW_WORKFLOWS, rounds))
    return figures


def _look(project: Project, arguments: tuple[str, ...], rounds: int) -> Figure:
    times = [_timed(project.run, *arguments)[0] for _ in range(rounds)]
    return _figure(f"`{arguments[0]}`, with {WORKFLOWS:,} workflows", times, _COMMAND_SECONDS)


def _detached_run(project: Project, workflows: int, rounds: int) -> Figure:
    times = []
    for number in range(1, rounds + 1):
        seconds, output = _timed(project.run, "run", "diamond_1", "--date", str(first_of(number)), "--detach", "--json")
        project.succeeded(json.loads(output)["operation"], 1)
        times.append(seconds)
    return _figure(f"`run --detach`, with {workflows:,} workflows", times, _COMMAND_SECONDS)


def _timed(run: Callable[..., str], *arguments: str) -> tuple[float, str]:
    start = time.perf_counter()
    output = run(*arguments)
    return time.perf_counter() - start, output


def _figure(workload: str, times: list[float], limit: float) -> Figure:
    seconds = median(times)
    return Figure(workload, measured=f"{seconds:.3f} s", target=f"under {limit} s", met=seconds < limit)
