"""Tasks that poll until a condition holds."""

import pytest

from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.store.queries import reads

NOT_YET = SimulatedResult(outcome="not_yet")


def waiting(keys=""):
    return f"tasks: {{t: {{wait: {{file: ready, every: 59s}}{keys}}}, last: {{after: t, shell: x}}}}"


def attempts(night):
    return [
        (row.number, row.cause)
        for row in reads.attempts(night.connection, night.instance("w", 5).id)
        if row.task == "t"
    ]


def test_it_holds_no_worker_between_looks_and_keeps_only_the_first_and_the_last(make_night):
    night = make_night(workers=1)
    night.apply(w=waiting(", retry: 0"), other="tasks: {o: {shell: x}}")
    night.behaviours["t"] = [NOT_YET] * 10
    night.submit("w", 5)
    night.wait(130)
    night.restart()
    night.submit("other", 5)
    night.wait(5)
    assert (night.states("other"), night.why("w", 5)) == ({5: "success"}, [("awaiting", "w", 5, "t")])
    night.wait()
    looks = night.started("t")
    assert looks == [looks[0] + 60 * number for number in range(11)]
    assert (night.states("w"), attempts(night)) == ({5: "success"}, [(1, "not_yet"), (2, None)])


@pytest.mark.parametrize(("keys", "seconds"), [(", timeout: 150s", 150), ("", 86400)])
def test_its_timeout_limits_the_whole_wait(night, keys, seconds):
    night.apply(w=waiting(keys))
    night.behaviours["t"] = NOT_YET
    night.submit("w", 5)
    night.wait(100_000)
    assert night.started("t")[-1] - night.started("t")[0] == seconds
    assert (night.tasks("w", 5), attempts(night)[-1]) == ({"t": "failed", "last": "blocked"}, (2, "timeout"))


def test_a_kill_between_looks_ends_it_and_a_resume_waits_anew(night):
    night.apply(w=waiting(", timeout: 10m"))
    night.behaviours["t"] = [NOT_YET] * 3
    night.submit("w", 5)
    night.wait(70)
    night.kill("w", 5)
    night.wait()
    assert (night.states("w"), len(night.starts)) == ({5: "cancelled"}, 2)
    night.amend("resume", "w", 5)
    night.wait()
    assert night.states("w") == {5: "success"}


def test_a_freeze_holds_its_next_look(night):
    night.apply(w=waiting())
    night.behaviours["t"] = [NOT_YET]
    night.submit("w", 5)
    night.wait(10)
    night.freeze("w")
    night.wait()
    assert (night.states("w"), len(night.starts)) == ({5: "frozen"}, 1)
    night.unfreeze("w")
    night.wait()
    assert night.states("w") == {5: "success"}
