"""With `once`, one success of an unscheduled workflow satisfies the dependency for every date."""

import pytest

from dawnline.core.planning.expansion import would_go_stale
from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.errors import UnmetDependencyError
from tests.core.night import FAILS, at
from tests.core.rules.test_reruns import adhoc

SEED = "tasks: {load: {sql: create or replace table regions as select 1 as id}}"
READER = "schedule: daily 02:00\ndepends_on: auto\ntasks: {read: {sql: select * from regions}}"


@pytest.fixture(autouse=True)
def _project(night):
    night.apply(seed=SEED, reader=READER)


def test_the_timer_goes_on_after_one_success_and_a_restart(night):
    night.backfill("seed", 1)
    night.serve()
    night.until("12 12:00")
    night.restart()
    night.until("13 12:00")
    assert night.ran("reader") == [10, 11, 12]
    assert night.ran("seed") == [1]


@pytest.mark.parametrize("day", [1, 11, 20])
def test_waiting_readers_start_when_the_seed_succeeds_for_any_date(night, day):
    night.serve()
    night.until("12 12:00")
    assert night.why("reader", 11) == [("missing", "seed", 11, None)]
    night.behaviours["load"] = [FAILS]
    night.backfill("seed", 3)
    assert [reason[:3] for reason in night.why("reader", 11)] == [("failed", "seed", 3)]
    assert night.ran("reader") == []
    night.backfill("seed", day)
    assert night.states("reader") == {10: "success", 11: "success"}


@pytest.mark.parametrize("sequence", [None, "asc", "desc"])
def test_a_plan_takes_in_the_seed_once_and_only_if_it_is_lacking(night, sequence):
    with pytest.raises(UnmetDependencyError, match="one success of seed"):
        night.plan("reader", 1, 3)
    night.backfill("reader", 1, 3, upstream=True, sequence=sequence)
    assert [name for name, _ in night.ran()] == ["seed", "reader", "reader", "reader"]
    assert night.stale("reader") == []
    assert night.planned("reader", 5, 6, upstream=True) == [("reader", 5), ("reader", 6)]


@pytest.mark.parametrize("day", [1, 7])
def test_a_new_seed_makes_every_reader_stale_but_not_those_of_one_date(night, day):
    night.apply(dated="schedule: daily 02:00\ndepends_on: seed")
    night.backfill("seed", 1)
    night.backfill("dated", 1)
    night.backfill("reader", 3, 4)
    night.restart()
    assert len(list(would_go_stale(night.select("seed", day)))) == 2 + (day == 1)
    assert {("reader", 3), ("reader", 4)} <= set(night.planned("seed", day, downstream=True))
    night.backfill("seed", day)
    assert (night.stale("reader"), night.stale("dated")) == ([3, 4], [1] if day == 1 else [])
    night.repair()
    assert night.stale("reader") == []


def test_a_reader_waits_while_the_seed_runs_again_and_goes_on_if_that_fails(night):
    night.backfill("seed", 1)
    night.serve()
    night.until("11 01:50")
    night.behaviours["load"] = SimulatedResult(seconds=1200, outcome="error")
    night.backfill("seed", 2)
    assert night.started("read") == [at("11 02:10")]
    assert night.stale("reader") == []


def test_a_reader_that_is_running_during_a_new_seed_is_stale(night):
    night.backfill("seed", 1)
    night.behaviours["read"] = SimulatedResult(seconds=1800)
    night.submit("reader", 3)
    night.backfill("seed", 2)
    assert night.stale("reader") == [3]


def test_deleting_the_newest_seed_leaves_an_older_one(night):
    night.backfill("seed", 1, 5)
    night.delete("seed", 3, 4, 5)
    night.backfill("reader", 8)
    assert night.states("reader") == {8: "success"}


def test_a_seed_for_another_date_releases_the_readers_that_a_backfill_left_unrun(night):
    night.behaviours["load"] = [FAILS]
    night.backfill("reader", 1, 2, upstream=True)
    assert night.ran("reader") == []
    night.backfill("seed", 8)
    assert night.states("reader") == {1: "success", 2: "success"}


def test_an_ad_hoc_seed_for_another_date_makes_the_readers_stale(night):
    night.backfill("reader", 1, upstream=True)
    adhoc(night, "seed", 8)
    assert night.stale("reader") == [1]
