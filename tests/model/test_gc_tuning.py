import gc
import weakref

import pytest

from dawnline.gc_tuning import MANY_WORKFLOWS, lasting


class Cycle:
    def __init__(self):
        self.itself = self


@pytest.fixture(autouse=True)
def thaw():
    yield
    gc.unfreeze()


def test_garbage_that_is_set_aside_with_definitions_is_collected_the_next_time():
    with lasting(MANY_WORKFLOWS):
        garbage = weakref.ref(Cycle())
    gc.collect()
    assert garbage()
    with lasting(MANY_WORKFLOWS):
        assert not garbage()
    assert gc.isenabled()


def test_a_refusal_leaves_the_collector_running_and_sets_nothing_aside():
    held = [Cycle()]
    garbage = weakref.ref(held[0])
    with pytest.raises(ZeroDivisionError), lasting(MANY_WORKFLOWS):
        _ = 1 / 0
    assert gc.isenabled()
    held.clear()
    gc.collect()
    assert not garbage()
