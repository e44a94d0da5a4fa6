"""The first seeds of `make proof`, and evidence that they catch a broken rule."""

from dataclasses import replace

import pytest

from dawnline.core.planning.selection import PlanSnapshot
from dawnline.core.rules.operations import reset_selection
from dawnline.core.rules.tasks import attempts, readiness, staleness
from dawnline.core.rules.workflows import timer
from dawnline.core.state.operations import Operation
from dawnline.model.dates.schedules.timetable import Timetable
from dawnline.store.scheduler.history import StoredHistory
from tests.proof.checks import Auditor
from tests.proof.model import BrokenPromiseError
from tests.proof.trial import replay_command, run_trial

SEEDS = range(250)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_promise_holds(seed):
    try:
        run_trial(seed)
    except Exception as error:
        error.add_note(f"replay it: {replay_command(seed)}")
        raise


def test_a_seed_replays_the_same_story():
    first, second = [], []
    run_trial(1, first.append)
    run_trial(2)
    run_trial(1, second.append)
    assert first == second
    assert any("running" in line for line in first)


def skip_the_recheck_of_needs_at_the_start(monkeypatch):
    monkeypatch.setattr(attempts, "unmet_by", lambda *_: None)


def let_the_timer_ignore_an_existing_instance(monkeypatch):
    run = timer._run

    def run_again(state, workflow, slot):
        instance = state.find(timer.InstanceKey(workflow.id, slot.key))
        return timer.reset(state, workflow.version, slot) if instance and instance.over else run(state, workflow, slot)

    monkeypatch.setattr(timer, "_run", run_again)


def forget_turns_at_a_restart(monkeypatch):
    snapshot = StoredHistory.snapshot
    monkeypatch.setattr(StoredHistory, "snapshot", lambda history: replace(snapshot(history), permits=()))


def keep_what_ran_while_the_clock_was_ahead(monkeypatch):
    monkeypatch.setattr(timer, "WRONG_CLOCK", None)


@pytest.mark.parametrize(
    ("mutate", "first_seed", "promises"),
    [
        (skip_the_recheck_of_needs_at_the_start, 33, {"needs come first"}),
        (let_the_timer_ignore_an_existing_instance, 0, {"one instance per period"}),
        (forget_turns_at_a_restart, 0, {"limits hold", "the store holds all of memory"}),
        (keep_what_ran_while_the_clock_was_ahead, 3, {"one instance per period"}),
    ],
)
def test_a_broken_rule_is_caught(monkeypatch, mutate, first_seed, promises):
    """The search begins at a seed that has caught it, and goes on in case that seed's story has changed."""
    mutate(monkeypatch)
    with pytest.raises(BrokenPromiseError) as caught:
        list(map(run_trial, SEEDS[first_seed:]))
    assert caught.value.promise in promises


def let_a_resumed_operation_ignore_what_was_done_since(monkeypatch):
    monkeypatch.setattr(reset_selection, "_is_task_done", lambda *_: False)


def let_a_repair_forget_given_values(monkeypatch):
    monkeypatch.setattr(Operation, "keeps_values", Operation.edits_instances)


def pass_over_an_excluded_instance_that_never_succeeded(monkeypatch):
    unmet_needs = readiness.unmet_needs

    def pass_over(state, needs, item, **options):
        kept = [need for need in needs if not (item and need.key in item.step.passed_over)]
        return unmet_needs(state, kept, item, **options)

    monkeypatch.setattr(readiness, "unmet_needs", pass_over)
    monkeypatch.setattr(PlanSnapshot, "suffices", lambda *_: True)


def let_an_adhoc_run_make_nothing_stale(monkeypatch):
    monkeypatch.setattr(staleness, "note_attempt", lambda *_: None)


def trust_a_success_for_any_period_with_the_same_end(monkeypatch):
    monkeypatch.setattr(Timetable, "is_period_of", lambda *_: True)


@pytest.mark.parametrize(
    ("mutate", "first_seed", "message"),
    [
        (let_a_resumed_operation_ignore_what_was_done_since, 6, "ran again when operation"),
        (let_a_repair_forget_given_values, 16, "ran with factor 1, and was given"),
        (pass_over_an_excluded_instance_that_never_succeeded, 17, "which had never run|had written nothing"),
        (let_an_adhoc_run_make_nothing_stale, 3, "another run overwrote it|was made from older data"),
        (trust_a_success_for_any_period_with_the_same_end, 17, "had written data|holds another period"),
    ],
)
def test_wrong_data_is_caught_by_the_data_alone(monkeypatch, mutate, first_seed, message):
    """The checks of the scheduling rules are off, as they would often catch it first."""
    for check in ("audit", "check_clock_was_corrected", "check_no_flag_is_missing"):
        monkeypatch.setattr(Auditor, check, lambda *_: None)
    mutate(monkeypatch)
    with pytest.raises(BrokenPromiseError, match=message):
        list(map(run_trial, SEEDS[first_seed:]))
