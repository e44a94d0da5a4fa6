"""Puts each test into exactly one lane of CI: the first in `.ci/lanes` that has every service that the test needs.

A test's needs come from its parameters, its fixtures and its folder. A test that opens a service in any other way says
so with `@pytest.mark.needs("postgres")`. Without that mark it is skipped in its lane, which fails CI.
"""

from pathlib import Path

import pytest

_LINES = (Path(__file__).parents[1] / ".ci" / "lanes").read_text().splitlines()
LANES = {name: set(services) for name, *services in (line.split() for line in _LINES if line[:1].isalpha())}

_SERVICE_OF_PARAMETER = {
    "postgres": "postgres",
    "postgresql": "postgres",
    "mysql": "mysql",
    "hive": "spark",
    "redis": "redis",
    "rabbitmq": "rabbitmq",
}
_SERVICE_OF_FIXTURE = {"browser": "chromium", "flink": "flink"}
_SERVICES_OF_FOLDER = {"cluster/": {"postgres", "redis"}}

_SLOW = (
    "engine/alerts/test_commands",
    "cli/",
    "e2e/",
    "actions/editor/",
    "engine/loop/",
    "release/",
    "server/",
    "engine/streams/test_jobs",
    "engine/streams/test_versions",
)
"""These start a server or run the command, so they are in the lane `api` and not in `quick`."""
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
"""Exceptions to `_SLOW`, so that `make test` also covers the real command, API and engine."""


def services_of(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    # A dialect names a kind of SQL, and no server.
    values = [value for name, value in parameters.items() if isinstance(value, str) and name != "dialect"]
    return set().union(
        (_SERVICE_OF_PARAMETER[value] for value in values if value in _SERVICE_OF_PARAMETER),
        (_SERVICE_OF_FIXTURE[name] for name in item.fixturenames if name in _SERVICE_OF_FIXTURE),
        *(services for folder, services in _SERVICES_OF_FOLDER.items() if _path(item).startswith(folder)),
        *(mark.args for mark in item.iter_markers("needs")),
    )


def lane_of(item):
    services, path = services_of(item), _path(item)
    if not services:
        is_slow = item.get_closest_marker("slow") or (path.startswith(_SLOW) and not path.startswith(ALWAYS_QUICK))
        return "api" if is_slow else "quick"
    for lane, provided in LANES.items():
        if services <= provided:
            return lane
    raise pytest.UsageError(f"{item.nodeid} needs {', '.join(sorted(services))}; no lane in .ci/lanes has them all")


def _path(item):
    return item.nodeid.removeprefix("tests/")
