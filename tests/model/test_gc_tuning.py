import gc
import weakref

import pytest

from dawnline.gc_tuning import MANY_WORKFLOWS, creating_definitions


class Cycle:
    def __init__(self):
        self.itself = self


@pytest.fixture(autouse=True)
def thaw():
    yield
    gc.unfreeze()


def test_garbage_that_is_set_aside_with_definitions_is_collected_the_next_time():
    with creating_definitions(MANY_WORKFLOWS):
        garbage = weakref.ref(Cycle())
    gc.collect()
    assert garbage()
    with creating_definitions(MANY_WORKFLOWS):
        assert not garbage()
    assert gc.isenabled()


def test_a_refusal_leaves_the_collector_running_and_sets_nothing_aside():
    held = [Cycle()]
    garbage = weakref.ref(held[0])
    with pytest.raises(ZeroDivisionError), creating_definitions(MANY_WORKFLOWS):
        _ = 1 / 0
    assert gc.isenabled()
    held.clear()
    gc.collect()
    assert not garbage()


def test_young_garbage_is_collected_while_definitions_are_created():
    thresholds = gc.get_threshold()
    with creating_definitions(MANY_WORKFLOWS):
        garbage = weakref.ref(Cycle())
        kept = [[] for _ in range(2 * thresholds[0] * thresholds[1])]
        assert kept
        assert not garbage()
    assert gc.get_threshold() == thresholds
