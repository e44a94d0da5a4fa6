"""Keeping definitions out of the way of the cyclic garbage collector.

Ten thousand workflows are a million objects that hold no cycles and live for days. A full collection that walks them
stops every thread for half a second, and while they are being made there is one after another.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

MANY_WORKFLOWS = 500
_OBJECTS_PER_COLLECTION = 200_000


@contextmanager
def lasting(workflows: int) -> Iterator[None]:
    """Around the making of that many definitions. They are still freed once nothing refers to them."""
    if workflows < MANY_WORKFLOWS or not gc.isenabled():
        yield
        return
    # Whatever else was alive the last time was set aside with them, and some of that is garbage by now.
    gc.unfreeze()
    gc.collect()
    gc.disable()
    try:
        yield
        gc.freeze()  # Not after an error, whose traceback may hold them all in a cycle.
    finally:
        gc.enable()


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """For a command that loads a project. Almost all new objects stay alive, so collections would be wasted time."""
    before = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*before)
