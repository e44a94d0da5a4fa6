import pytest

from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.errors import InputError
from dawnline.model.definitions.precondition import check_comparison, holds
from dawnline.store.queries import reads


def guarded(precondition):
    return f"""
        schedule: daily 02:30
        tasks:
          count: {{shell: x, outputs: [rows]}}
          t: {{after: count, shell: x, retry: 3, precondition: {precondition}}}
          last: {{after: t, shell: x}}
    """


@pytest.mark.parametrize(
    ("precondition", "days"),
    [
        ("{weekday: [Mon, thu]}", [2, 5, 9]),
        ("{weekday: sat-sun, day: 1-7}", [1, 7]),
        ("{weekday: mon, for: slot}", [1, 8]),
        ("{day: [1, last], month: [feb, 3]}", [1]),
        ("{month: 4}", []),
        ("{hour: [1, 2], minute: 30, day: 9}", [9]),
        ("{hour: 3-23}", []),
    ],
)
def test_alternatives_within_a_unit_and_all_units_together(night, precondition, days):
    night.apply(w=guarded(precondition))
    night.backfill("w", 1, 9)
    assert [start.day for start in night.starts if start.task == "t"] == days
    assert (set(night.states("w").values()), len(night.started("last"))) == ({"success"}, 9)


@pytest.mark.parametrize(
    ("rows", "otherwise", "state", "cause"),
    [
        ("10", "fail", "success", None),
        ("-1", "fail", "success", None),
        ("9", "skip", "skipped", "precondition_unmet"),
        ("9", "fail", "failed", "precondition_unmet"),
        ("many", "skip", "failed", "error"),
    ],
)
def test_an_upstream_output_decides_and_a_failure_is_not_retried(night, rows, otherwise, state, cause):
    night.apply(w=guarded(f"{{outputs: {{rows: ['> 9', -1]}}, otherwise: {otherwise}}}"))
    night.behaviours["count"] = SimulatedResult(outputs={"rows": rows})
    night.backfill("w", 5)
    instance = night.instance("w", 5)
    assert (instance.tasks["t"].state, instance.tasks["t"].cause) == (state, cause)
    assert instance.tasks["last"].state == ("blocked" if state == "failed" else "success")
    if state == "failed":
        (attempt,) = (each for each in reads.attempts(night.connection, instance.id) if each.task == "t")
        assert f'"{rows}"' in attempt.message


@pytest.mark.parametrize(
    ("precondition", "words"),
    [
        ("{weekday: 1}", "ambiguous"),
        ("{hour: 24}", "out of range"),
        ("{otherwise: fail}", "requires nothing"),
        ("{outputs: {row: '> 0'}}", 'did you mean "rows"'),
        ("{outputs: {rows: '=> 0'}}", "no comparison"),
        ("{outputs: {rows: '> ${n}'}}", "as it is written"),
    ],
)
def test_a_bad_precondition_is_refused(night, precondition, words):
    with pytest.raises(InputError, match=rf"w.yaml:5: .*{words}"):
        night.apply(w=guarded(precondition))


@pytest.mark.parametrize(
    ("comparison", "value", "result"),
    [
        ("> 9", "10", True),
        ("1.50", "1.5", True),
        ("7", "007", False),
        (">= 9007199254740993", "9007199254740992", False),
        ("!= 华东", "华南", True),
        ("True", "true\n", True),
        ("east", "East", False),
        ("< 2026-03-05", "2026/3/4", True),
        (">= 20260305", "2026-03-05 00:00:01+08", True),
        ("20260305", "2026-03-05", True),
        ("> 2026-03-05 10:00", "2026-03-05", False),
        ("", "", True),
    ],
)
def test_comparisons(comparison, value, result):
    assert holds(check_comparison(comparison), value) is result


def test_the_timer_has_values_of_its_own_which_a_rerun_keeps(night):
    night.apply(
        w="""
        schedule: daily 02:00
        params: {mode: {value: full, scheduled: delta}}
        tasks: {t: {shell: x}, u: {shell: x, params: {mode: own}}}
        """
    )
    night.serve()
    night.until("11 03:00")
    night.amend("rerun", "w", 10)
    night.wait()
    assert night.instance("w", 10).run.params == {"mode": "delta", "u:mode": "own"}
    night.backfill("w", 10)
    assert night.instance("w", 10).run.params == {}
    with pytest.raises(InputError, match="not a number"):
        night.apply(w="params: {n: {type: number, value: 1, scheduled: x}}")


def test_the_timer_s_values_come_from_the_version_that_is_run(night):
    text = "schedule: daily 02:00\nparams: {mode: {value: full, scheduled: MODE}}"
    night.apply(w=text.replace("MODE", "detla"))
    night.behaviours["t"] = [SimulatedResult(outcome="error")]
    night.serve()
    night.until("11 03:00")
    night.apply(w=text.replace("MODE", "delta"))
    night.repair()
    assert (night.instance("w", 10).run.number, night.instance("w", 10).run.params) == (2, {"mode": "delta"})


TWO_TASKS = (
    "schedule: daily 02:00\nparams: {mode: {value: full, scheduled: delta}}\ntasks: {t: {shell: x}, u: {shell: x}}"
)


def test_the_timer_completes_an_instance_without_losing_a_given_value(night):
    night.apply(w=TWO_TASKS)
    night.serve()
    night.serving = False
    night.restart(until="11 03:00")
    night.backfill("w:t", 10, terms={"params": {"mode": "given"}})
    night.serve()
    night.wait()
    assert night.tasks("w", 10) == {"t": "success", "u": "success"}
    assert night.instance("w", 10).run.params == {"t:mode": "given", "u:mode": "delta"}


def test_a_waiting_instance_keeps_a_given_value_when_it_moves_to_a_new_version(night):
    night.apply(w=TWO_TASKS)
    night.serve()
    night.freeze("w:t w:u")
    night.until("11 03:00")
    night.launch("rerun", night.plan("w:t", 10), params={"mode": "given"})
    night.apply(w=f"{TWO_TASKS}\npriority: 3")
    assert night.instance("w", 10).run.params == {"mode": "given"}
