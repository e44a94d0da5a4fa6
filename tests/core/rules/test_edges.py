import pytest

from dawnline.core.simulation.simulator import SimulatedResult
from tests.core.night import FAILS

# One task in each state in which a task can end. `cancelled` is killed by the test.
ENDS = """
tasks:
  success: {shell: x}
  skipped: {shell: x, disabled: true}
  failed: {shell: x}
  tolerated: {shell: x, allow_failure: true}
  blocked: {shell: x, after: failed}
  not_taken: {shell: x, after: {success: failure}}
  cancelled: {shell: x}
"""


def end_of_last(night, keys, workflow=""):
    night.apply(w=f"{workflow}{ENDS}  last: {{shell: x, {keys}}}")
    night.behaviours = {"failed": FAILS, "tolerated": FAILS, "cancelled": SimulatedResult(100)}
    night.submit("w", 5)
    night.kill("w", 5, "cancelled")
    night.wait()
    return night.tasks("w", 5)["last"]


@pytest.mark.parametrize(
    ("parent", "success", "failure", "finished", "trigger"),
    [
        ("success", "success", "not_taken", "success", "success"),
        ("skipped", "success", "not_taken", "success", "not_taken"),
        ("failed", "blocked", "success", "success", "blocked"),
        ("tolerated", "success", "success", "success", "not_taken"),
        ("blocked", "blocked", "blocked", "success", "blocked"),
        ("not_taken", "not_taken", "not_taken", "success", "not_taken"),
        ("cancelled", "cancelled", "cancelled", "cancelled", "cancelled"),
    ],
)
def test_what_each_end_satisfies(make_night, parent, success, failure, finished, trigger):
    edges = {"success": success, "failure": failure, "finished": finished, "trigger": trigger}
    assert {edge: end_of_last(make_night(), f"after: {{{parent}: {edge}}}") for edge in edges} == edges


@pytest.mark.parametrize(
    ("join", "after", "end"),
    [
        ("all", "[success, skipped, tolerated]", "success"),
        ("all", "[success, not_taken]", "not_taken"),
        ("all", "[not_taken, failed]", "blocked"),
        ("all", "[failed, cancelled]", "cancelled"),
        ("all", "{success: trigger, failed: success}", "success"),
        ("all", "{failed: trigger, success: success}", "blocked"),
        ("any", "[failed, success]", "success"),
        ("any", "[skipped, not_taken]", "not_taken"),
        ("any", "[skipped, failed]", "blocked"),
        ("any", "{failed: failure, success: failure}", "success"),
        ("none_failed", "[success, not_taken, skipped]", "success"),
        ("none_failed", "[tolerated, not_taken]", "success"),
        ("none_failed", "[success, failed]", "blocked"),
        ("none_failed", "[success, blocked]", "blocked"),
        ("none_failed", "[skipped, not_taken]", "not_taken"),
        ("none_failed", "[success, cancelled]", "cancelled"),
    ],
)
def test_joins(night, join, after, end):
    assert end_of_last(night, f"join: {join}, after: {after}") == end


@pytest.mark.parametrize(
    ("keys", "delay"),
    [
        ("after: [quick, slow]", 60),
        ("after: [quick, slow], join: none_failed", 60),
        ("after: [quick, slow], join: any", 1),
        ("after: [off, slow], join: any", 60),
        ("after: {quick: trigger, slow: success}", 1),
        ("after: {quick: success, slow: trigger}", 60),
    ],
)
def test_a_task_starts_once_and_as_soon_as_its_join_allows(night, keys, delay):
    before = "quick: {shell: x}, slow: {shell: x}, off: {shell: x, disabled: true}"
    night.apply(w=f"tasks: {{{before}, last: {{shell: x, {keys}}}}}")
    night.behaviours["slow"] = SimulatedResult(60)
    begin = night.now
    night.backfill("w", 5)
    assert night.started("last") == [begin + delay]
    assert night.states("w") == {5: "success"}
    assert night.stale("w") == []


def test_a_clean_up_does_not_start_while_something_before_it_runs(night):
    night.apply(
        w="""
        tasks:
          bad: {shell: x}
          slow: {shell: x}
          join: {shell: x, after: [bad, slow]}
          clean: {shell: x, after: {join: finished}}
        """
    )
    night.behaviours = {"bad": FAILS, "slow": SimulatedResult(60)}
    begin = night.now
    night.backfill("w", 5)
    assert night.started("clean") == [begin + 60]


POLICY = """
on_failure: {}
tasks:
  bad: {{shell: x}}
  below: {{shell: x, after: bad}}
  handler: {{shell: x, after: {{bad: failure}}}}
  beside: {{shell: x}}
  later: {{shell: x, after: beside}}
"""


@pytest.mark.parametrize(
    ("policy", "state", "below", "handler", "beside", "later"),
    [
        ("isolate", "failed", "blocked", "success", "success", "success"),
        ("continue", "failed", "success", "success", "success", "success"),
        ("suspend", "suspended", "blocked", "waiting", "success", "waiting"),
        ("terminate", "failed", "cancelled", "cancelled", "cancelled", "cancelled"),
    ],
)
@pytest.mark.parametrize("restart", [False, True])
def test_failure_policies(night, restart, policy, state, below, handler, beside, later):
    night.apply(w=POLICY.format(policy))
    night.behaviours = {"bad": FAILS, "beside": SimulatedResult(60)}
    night.submit("w", 5)
    night.wait(1)
    if restart:
        night.restart()
    night.wait()
    assert night.tasks("w", 5) == {
        "bad": "failed",
        "below": below,
        "handler": handler,
        "beside": beside,
        "later": later,
    }
    assert night.states("w") == {5: state}


def test_a_suspended_instance_keeps_its_turn_until_it_is_killed(night):
    night.apply(w="on_failure: suspend")
    night.behaviours["w.t.5"] = FAILS
    night.backfill("w", 5, 6)
    night.restart()
    night.wait()
    assert night.states("w") == {5: "suspended"}
    night.kill("w", 5)
    night.wait()
    assert night.states("w") == {5: "cancelled", 6: "success"}


@pytest.mark.parametrize("policy", ["isolate", "suspend", "terminate"])
def test_an_allowed_failure_stops_nothing(night, policy):
    night.apply(w=f"on_failure: {policy}\ntasks: {{a: {{shell: x, allow_failure: true}}, b: {{shell: x, after: a}}}}")
    night.behaviours["a"] = FAILS
    night.backfill("w", 5)
    assert night.tasks("w", 5) == {"a": "failed", "b": "success"}
    assert night.states("w") == {5: "success"}


def test_latest_only_is_skipped_once_a_later_slot_is_due(night):
    night.apply(w="schedule: daily 02:00\ntasks: {mail: {shell: x, latest_only: true}, next: {shell: x, after: mail}}")
    night.backfill("w", 8, 9)
    assert night.tasks("w", 8) == {"mail": "skipped", "next": "success"}
    assert night.tasks("w", 9) == {"mail": "success", "next": "success"}


def test_a_chain_of_any_length_needs_no_recursion(night):
    chain = "".join(f"  t{n}: {{noop: true, after: t{n - 1}}}\n" for n in range(1, 3000))
    night.apply(w=f"tasks:\n  t0: {{shell: x}}\n{chain}")
    night.behaviours["w.t0.6"] = FAILS
    night.backfill("w", 5, 6)
    assert set(night.tasks("w", 5).values()) == {"success"}
    assert set(night.tasks("w", 6).values()) == {"failed", "blocked"}


def test_continue_also_carries_on_over_a_trigger_edge(night):
    assert end_of_last(night, "after: {failed: trigger, success: success}", "on_failure: continue") == "success"


def test_the_retry_of_a_latest_only_task_is_not_skipped(night):
    night.apply(w="schedule: daily 02:00\ntasks: {t: {shell: x, latest_only: true, retry: {times: 1, delay: 1d}}}")
    night.behaviours["t"] = FAILS
    night.submit("w", 9)
    night.until("12 12:00")
    assert night.states("w") == {9: "failed"}
