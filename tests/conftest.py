import signal

import pytest

from tests.lanes import LANES, lane_of
from tests.services import database_of_kind


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Marks every test outside the lane `quick` as slow, and keeps only the tests of `--lane`."""
    wanted, kept, others = config.getoption("--lane"), [], []
    for item in items:
        lane = lane_of(item)
        if lane != "quick":
            item.add_marker("slow")
        (kept if wanted in (None, lane) else others).append(item)
    config.hook.pytest_deselected(items=others)
    items[:] = kept


def pytest_configure(config):
    # A shell's background job ignores Ctrl+C, and so would every command that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "needs(*services): the services that the test opens by itself; see .ci/lanes")


def pytest_addoption(parser):
    parser.addoption("--lane", choices=list(LANES), help="Run only the tests of this lane of CI.")
    parser.addoption("--fail-on-skip", action="store_true", help="Count a skipped test as a failure.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--fail-on-skip"):
        report.outcome, report.longrepr = "failed", f"--fail-on-skip: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="module")
def backend(request):
    """The kind of database, which `ON_BOTH_DATABASES` varies."""
    return getattr(request, "param", "sqlite")


@pytest.fixture
def database_url(backend):
    with database_of_kind(backend) as url:
        yield url
