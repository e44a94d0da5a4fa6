import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.lanes import ALWAYS_QUICK, LANES, lane_of

CI = Path(__file__).parents[1] / ".ci"


def collected(path, fixtures=(), marks=(), **parameters):
    """What `lane_of` reads of a collected test."""
    return SimpleNamespace(
        nodeid=f"tests/{path}",
        fixturenames=fixtures,
        callspec=SimpleNamespace(params=parameters),
        iter_markers=lambda name: [mark for mark in marks if mark.name == name],
        get_closest_marker=lambda name: next((mark for mark in marks if mark.name == name), None),
    )


@pytest.mark.parametrize(
    ("test", "lane"),
    [
        (collected("new/test_a.py"), "quick"),
        (collected("sql/test_a.py", dialect="hive"), "quick"),
        (collected(ALWAYS_QUICK[0], backend="sqlite"), "quick"),
        (collected("cli/test_a.py"), "api"),
        (collected("new/test_a.py", marks=[pytest.mark.slow]), "api"),
        (collected(ALWAYS_QUICK[0], backend="postgresql"), "databases"),
        (collected("new/test_a.py", marks=[pytest.mark.needs("mysql")]), "databases"),
        (collected("cluster/test_a.py"), "cluster"),
        (collected("new/test_a.py", broker="rabbitmq"), "cluster"),
        (collected("browser/test_a.py", ["browser"]), "browser"),
        (collected("new/test_a.py", source="hive", target="mysql"), "spark"),
        (collected("browser/test_a.py", ["browser", "flink"]), "flink"),
    ],
)
def test_a_test_runs_in_the_first_lane_that_has_its_services(test, lane):
    assert lane_of(test) == lane


def test_a_test_that_fits_no_lane_stops_the_collection():
    with pytest.raises(pytest.UsageError, match="needs redis, spark"):
        lane_of(collected("new/test_a.py", db="hive", broker="redis"))


def test_ci_runs_the_same_lanes_that_tests_are_put_into():
    done = subprocess.run([CI / "run", "quick", "nonsense"], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.split("the lanes are:")[1].split() == list(LANES)


@pytest.mark.parametrize("name", ALWAYS_QUICK)
def test_a_test_that_is_renamed_does_not_drop_out_of_the_quick_lane(name):
    file, _, function = name.partition("::")
    assert f"def {function}" in (Path(__file__).parent / file).read_text()
