"""Measures `dawnline simulate`, from start to exit, for one week of many workflows that depend on each other."""

import json
import time
from collections import Counter
from pathlib import Path
from statistics import median

from bench.figures import Figure
from bench.graphs import DIAMOND, Workflow, daily
from bench.project import BrokenRunError, dawnline, project_files

_LAYERS = 10
_WIDTH = 100
_WEEK = ("--from", "2025-12-01", "--to", "2025-12-08")
_MOST_SECONDS = 15


def week(rounds: int) -> list[Figure]:
    workflows = {f"w{layer}_{place}": _workflow(layer, place) for layer in range(_LAYERS) for place in range(_WIDTH)}
    with project_files(workflows) as root:
        seconds = median(_time(root, 7 * len(workflows)) for _ in range(rounds))
    workload = f"`simulate`, a week of {len(workflows):,} daily workflows × {len(DIAMOND)} tasks"
    return [Figure(workload, f"{seconds:.1f} s", target=f"under {_MOST_SECONDS} s", met=seconds < _MOST_SECONDS)]


def _workflow(layer: int, place: int) -> Workflow:
    """The workflow waits for its previous slot, for one workflow of the layer above, and for a week of another."""
    needs = [f"w{layer - 1}_{place}", {"workflow": f"w{layer - 1}_{(place + 1) % _WIDTH}", "offset": "(-7day,0]"}]
    return {
        **daily(DIAMOND, shell=f"echo {layer} {place}"),
        "schedule": f"daily 02:{place % 60:02}",
        "previous": "success",
        "depends_on": needs if layer else [],
    }


def _time(root: Path, instances: int) -> float:
    start = time.perf_counter()
    output = dawnline("simulate", *_WEEK, "--json", cwd=root)
    seconds = time.perf_counter() - start
    states = Counter(instance["state"] for instance in json.loads(output))
    if states != {"success": instances}:
        raise BrokenRunError(f"{instances:,} instances should have succeeded, but there are {dict(states)}")
    return seconds
