"""The figures that a workload reports, and the table that shows them."""

from collections.abc import Iterable
from typing import NamedTuple


class Figure(NamedTuple):
    workload: str
    measured: str
    target: str = ""
    met: bool = True
    baseline: str = ""


def table(figures: Iterable[Figure]) -> str:
    rows = [
        ("Workload", "Measured", "Baseline", "Target", "Result"),
        ("---",) * 5,
        *((each.workload, each.measured, each.baseline, each.target, _result(each)) for each in figures),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _result(figure: Figure) -> str:
    if not figure.target:
        return ""
    return "met" if figure.met else "**missed**"
