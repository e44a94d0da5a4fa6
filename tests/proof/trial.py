"""One trial: some days of scheduling, failures and operations, all generated from one seed."""

from datetime import UTC, datetime, time
from random import Random
from unittest.mock import patch

from dawnline.core import scheduler
from dawnline.core.explain.root_causes import ReasonKind, WhyTarget, why, why_operation
from dawnline.core.rules.operations import admission
from dawnline.core.rules.tasks import staleness
from tests.proof.designs import SPACES, Designer
from tests.proof.model import require
from tests.proof.on_call import USER, Operator
from tests.proof.rig import Command, Rig
from tests.proof.slots import DAY, HOUR
from tests.proof.tracing import Trace

_STEPS = 30
_PAUSES = (0, 0, 1, 20, 20, 300, 300, HOUR, HOUR, 6 * HOUR, 12 * HOUR)
_JUMPS = (-30, -900, -900, -5 * HOUR, -30 * HOUR, 200, 900, 5 * HOUR, 5 * HOUR, 30 * HOUR, 9 * DAY)
_WRONG_BY = (-3 * DAY, -5 * HOUR, 5 * HOUR, 30 * HOUR, 30 * HOUR, 3 * DAY)


def replay_command(seed):
    return f"python -m tests.proof --replay {seed}"


def run_trial(seed, write=None):
    """Raises `BrokenPromiseError`, or whatever the product raises."""
    random = Random(seed)
    starts, sweeps = random.choice([1, 1, 3, 500]), random.choice([1, 500])
    page, window = random.choice([(2, 4), (200, 1000)])
    # With the real sizes, no trial would be large enough to fill a batch or a page.
    with (
        patch.object(scheduler, "STARTS_PER_BATCH", starts),
        patch.object(staleness, "SWEEPS_PER_BATCH", sweeps),
        patch.multiple(admission, PAGE=page, WINDOW=window),
    ):
        designer = Designer(random)
        now = datetime.combine(designer.around, time(), UTC).timestamp() - random.randrange(48) * HOUR + 7
        rig = Rig(random, now, Trace(write), one_start_per_batch=starts == 1)
        rig.trace.say(now, f"{rig.model.workers} workers; {starts} starts and {sweeps} sweeps a batch; pages of {page}")
        operator = Operator(rig, designer)
        _set_up(rig, operator, designer)
        for _ in range(_STEPS):
            _step(rig, operator)
        _wind_down(rig, operator)
    return rig


def _set_up(rig, operator, designer):
    rig.batch(*map(operator.configure, SPACES))
    designs = {}
    for number in range(1, rig.random.randint(2, 4) + 1):
        designs[number] = designer.workflow(number, designs)
        rig.batch(operator.publish(number, designs[number]))
    rig.crash_rate = rig.random.choice([0, 0.01, 0.03])


def _step(rig, operator):
    random = rig.random
    if random.random() < 0.25 and rig.next_batch < rig.now + DAY:
        rig.now = rig.next_batch  # So that a command meets a result or a slot in one batch.
    else:
        rig.run_until(rig.now + random.choice(_PAUSES))
    draw = random.random()
    if draw < 0.04:
        rig.set_clock(random.choice(_JUMPS))
    elif draw < 0.06:
        _jump_and_correct(rig, operator)
    elif draw < 0.16:
        rig.check_memory()
    else:
        rig.batch(*operator.commands())


def _jump_and_correct(rig, operator):
    """The clock is wrong for a while. A crash meanwhile could hide the correction, so there is none."""
    random, crash_rate, rig.crash_rate = rig.random, rig.crash_rate, 0
    seconds, is_right_now = random.choice(_WRONG_BY), rig.now >= rig.model.latest_time
    keys_before = set(rig.ledger.records)
    rig.set_clock(seconds)
    rig.run_until(rig.now + random.choice([8, 700]))
    is_left_alone = random.random() < 0.7
    if not is_left_alone:
        rig.batch(*operator.commands())
    rig.set_clock(-seconds, is_correction=(is_correction := is_right_now and seconds > 0))
    if is_correction and is_left_alone:
        rig.auditor.check_clock_was_corrected(keys_before)
    rig.crash_rate = crash_rate


def _wind_down(rig, operator):
    """Drain; lift what the operator holds and drain; kill what is left. Nothing at all may remain."""
    rig.crash_rate, rig.executor.failure_rate, rig.executor.durations = 0, 0, [1]
    _drain(rig)
    state = rig.core.state
    paused = [id_ for id_, operation in state.operations.items() if operation.paused]
    rig.batch(*map(operator.unfreeze, rig.model.workflows), *(operator.steer("resume", id_) for id_ in paused))
    _drain(rig)
    while state.active or state.operations:
        kill_all = Command("kill every instance", lambda core: core.kill(list(state.active), None, USER))
        rig.batch(kill_all, *(operator.steer("kill", id_) for id_ in state.operations))
        _drain(rig)
    require(not state.usage, "no limit leaks", dict(state.usage))
    unended = rig.ledger.select("* FROM plan_item WHERE state IN ('pending', 'running')")
    require(not unended, "nothing is stuck", unended)


def _drain(rig):
    rig.trace.say(rig.now, "DRAIN")
    rig.drain()
    rig.check_memory()
    state = rig.core.state
    for id_, operation in state.operations.items():
        _require_reason(f"operation {id_}", why_operation(state, operation))
    for key, instance in state.active.items():
        _require_reason(rig.ledger.records[key], why(state, WhyTarget(key, instance.slot)))


def _require_reason(subject, reasons):
    """Nothing runs, so what is unfinished has to wait for an operator or a slot."""
    is_explained = any(each.needs_operator or each.kind in (ReasonKind.PAUSED, ReasonKind.NOT_DUE) for each in reasons)
    require(is_explained, "nothing is stuck", subject, "waits for", [each.kind.value for each in reasons] or "nothing")
