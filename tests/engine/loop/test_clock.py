import pytest

from dawnline.engine.loop.monitors import SETTLE_SECONDS, SteadyClock

DAYS = 3 * 86400


class Machine:
    def __init__(self):
        self.system, self.elapsed = 1e9, 0.0
        self.clock = SteadyClock(lambda: self.system, lambda: self.elapsed)

    def run(self, seconds):
        """Whether each of those seconds brought a jump."""
        jumps = []
        for _ in range(seconds):
            self.system, self.elapsed = self.system + 1, self.elapsed + 1
            jumps.append(self.clock.advance())
        return jumps


@pytest.mark.parametrize("jump", [DAYS, -DAYS, 90])
def test_a_jump_that_is_soon_corrected_is_never_seen(jump):
    machine = Machine()
    machine.system += jump
    assert not any(machine.run(8))
    assert machine.clock.now == 1e9 + 8
    machine.system -= jump
    assert not any(machine.run(60))
    assert machine.clock.now == 1e9 + 68


@pytest.mark.parametrize("elapsed_too", [False, True])
def test_a_jump_that_lasts_is_followed_and_told_once(elapsed_too):
    machine = Machine()
    machine.system, machine.elapsed = machine.system + DAYS, DAYS * elapsed_too
    jumps = machine.run(2 * SETTLE_SECONDS)
    assert (jumps.index(True), sum(jumps), machine.clock.now) == (SETTLE_SECONDS, 1, machine.system)
