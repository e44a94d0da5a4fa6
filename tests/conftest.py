import signal

import pytest

from tests.services import database_of_kind

_SLOW = (
    "engine/alerts/test_commands",
    "browser/",
    "cli/",
    "cluster/",
    "e2e/",
    "actions/editor/",
    "engine/loop/",
    "release/",
    "server/",
    "engine/streams/test_jobs",
    "engine/streams/test_versions",
)
ALWAYS_QUICK = (
    "server/api/test_api.py::test_every_route_refuses_a_missing_or_wrong_token",
    "server/api/test_api.py::test_a_request_that_is_sent_again_starts_nothing_new",
    "server/api/test_api.py::test_the_server_checks_a_publication_itself_and_takes_all_or_none",
    "cli/test_applying.py::test_a_run_keeps_its_scripts_through_later_edits_and_versions",
    "cli/test_work.py::test_a_dry_run_gives_the_plan_that_the_backfill_then_carries_out",
    "cli/test_work.py::test_a_failure_is_explained_with_its_log_and_a_command_that_works",
    "e2e/recovery/test_faults.py::test_running_tasks_outlive_the_server_and_their_results_are_collected",
    "e2e/scheduling/test_operations.py::test_a_reader_whose_source_is_rerun_under_it_ends_stale",
    "e2e/scheduling/test_scheduling.py::test_a_run_by_hand_gets_the_values_that_the_timer_gave",
    "e2e/tasks/test_scripts.py::test_a_kill_leaves_no_grandchild",
    "e2e/tasks/test_scripts.py::test_each_day_of_a_backfill_edits_its_own_copy_of_a_published_file",
    "e2e/tasks/test_scripts.py::test_an_export_of_a_failed_command_fails_the_task_until_it_is_resumed",
    "e2e/tasks/test_scripts.py::test_eight_dates_at_once_create_one_table_and_double_no_row",
    "e2e/test_tutorial.py",
    "engine/loop/test_loop.py::test_a_result_whose_commit_fails_is_kept_and_what_follows_starts_once",
)
"""The pass that `make test` takes through the real command, API and engine."""
_SERVICES = ("postgres", "postgresql", "mysql", "hive", "redis", "rabbitmq")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Slow are those that start servers or a browser, and the variants of a test that need a service."""
    for item in items:
        path, values = item.nodeid.removeprefix("tests/"), item.callspec.params if hasattr(item, "callspec") else {}
        needs_service = any(isinstance(each, str) and each in _SERVICES for each in values.values())
        if needs_service or (path.startswith(_SLOW) and not path.startswith(ALWAYS_QUICK)):
            item.add_marker("slow")


def pytest_configure():
    """A shell's background job ignores Ctrl+C, and so would every command that a test interrupts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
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
