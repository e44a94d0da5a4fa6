"""Catch-up: the backfill that starts automatically when a workflow goes online."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.e2e.harness import eventually, until
from tests.e2e.tenants import Tenant

DAYS = ["20260301", "20260302", "20260303"]


@pytest.fixture
def site(shared, tmp_path):
    return Tenant(shared, tmp_path)


def workflow(catchup, line="true", more=""):
    return f"""
        schedule: daily 02:00
        start: 2026-03-01
        end: 2026-03-03
        max_parallel: 3
        catchup: {catchup}
        {more}
        tasks:
          t:
            shell: echo $bizdate >> ran; {line}
        """


def started(site):
    return [each["operation"] for each in site.json("apply")["catchups"]]


def test_in_parallel_all_slots_run_at_once_and_only_once(site):
    site.workflow("w", workflow("true", until("go")))
    assert "w would catch up" in site.run("apply", "--dry-run").stderr
    assert "catch-up" not in site.run("apply", "--no-online").stdout
    assert "Started the catch-up of w: 3 instances." in site.run("online", "w").stdout
    eventually(lambda: len(site.lines("ran")) == 3)
    site.write("go", "")
    eventually(lambda: site.states("w") == ["success"] * 3)
    site.run("offline", "w")
    assert site.json("online", "w")["catchups"] == []
    assert sorted(site.lines("ran")) == DAYS


@pytest.mark.parametrize(("order", "days"), [("ordered", DAYS), ("until_failure", DAYS[:2])])
def test_in_order_a_failure_stops_the_rest_only_if_asked(site, order, days):
    site.workflow("w", workflow(order, "mkdir turn; sleep 0.05; rmdir turn; [ $bizdate != 20260302 ]"))
    assert site.api.finish(*started(site)) == "failed"
    assert site.lines("ran") == days
    assert site.states("w") == ["success", "failed", "success"][: len(days)]


def test_it_begins_at_its_set_time(site):
    site.workflow("far", workflow("{at: 2099-01-01 22:00}"))
    assert "3 instances, not before 2099-01-01 22:00" in site.run("apply").stdout
    soon = (datetime.now(UTC) + timedelta(seconds=4)).replace(microsecond=0)
    site.workflow("near", workflow(f"{{at: '{soon.isoformat()}'}}"))
    assert site.api.finish(*started(site)) == "success"
    assert min(datetime.fromisoformat(each["started"]) for each in site.api.instances(site.name("near"))) >= soon
    assert site.states("far") == []
    site.workflow("far", workflow("true"))
    site.run("apply", "--stop-catchup")
    eventually(lambda: site.states("far") == ["success"] * 3)


@pytest.mark.parametrize(
    ("options", "reply", "stops"),
    [
        ((), None, False),
        (("--keep-catchup",), "y", False),
        (("--stop-catchup",), None, True),
        ((), "y", True),
        ((), "n", False),
    ],
)
def test_a_running_one_is_stopped_only_on_request_and_no_slot_runs_twice(site, options, reply, stops):
    site.workflow("w", workflow("ordered", until("go")))
    (first,) = started(site)
    site.wait_for("ran")
    site.workflow("w", workflow("parallel", until("go")))
    if reply:
        said = site.answer(reply, "apply", *options)
        assert ("Stop it?" in said) == (not options)
    else:
        done = site.run("apply", *options)
        said = done.stdout + done.stderr
    assert ("Stopped the catch-up of w" in said, "old settings goes on" in said) == (stops, not stops)
    assert ("Started the catch-up of w: 2 instances" in said) == stops
    site.write("go", "")
    assert site.api.finish(first) == ("cancelled" if stops else "success")
    eventually(lambda: site.states("w") == ["success"] * 3)
    assert sorted(site.lines("ran")) == DAYS


def test_dependent_workflows_of_one_apply_catch_up_in_order(site):
    site.workflow("a_reader", workflow("true", "[ -e done_$bizdate ]", "depends_on: source"))
    site.workflow("source", workflow("ordered", f"{until('go')}; touch done_$bizdate"))
    assert "contradict" in site.refused("apply", "--stop-catchup", "--keep-catchup")
    operations = started(site)
    site.write("go", "")
    assert [site.api.finish(each) for each in operations] == ["success", "success"]
    assert site.states("a_reader") == ["success"] * 3


def test_going_offline_ends_it_and_going_online_takes_up_the_rest(site):
    site.workflow("w", workflow("ordered", until("go")))
    (first,) = started(site)
    site.wait_for("ran")
    site.run("offline", "w")
    site.write("go", "")
    site.api.finish(first)
    assert site.lines("ran") == DAYS[:1]
    assert site.api.finish(site.json("online", "w")["catchups"][0]["operation"]) == "success"
    assert site.lines("ran") == DAYS
