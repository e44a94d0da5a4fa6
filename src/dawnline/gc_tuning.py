"""All tuning of the cyclic garbage collector. Only a starting process may turn the collector off.

Ten thousand workflows are a million objects that have no cycles and live for days. A full collection that visits them
stops every thread for half a second, and while they are being created one such collection follows another.
"""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

MANY_WORKFLOWS = 500
_OBJECTS_PER_COLLECTION = 200_000
_SERVER_THRESHOLDS = (10_000, 4, 4)
"""With Python's own thresholds, the collector visits each batch's objects while they are still in use."""
_NEVER = 2**30
_creating_definitions = threading.Lock()


def pause_during_startup() -> None:
    """Call this before a process's modules are imported. Collections would take a quarter of the start-up time."""
    gc.disable()


def tune_for_server() -> None:
    """Ends the pause. Call this after the imports, and again after the state is loaded: later collections skip both."""
    gc.set_threshold(*_SERVER_THRESHOLDS)
    gc.freeze()
    gc.enable()


def tune_for_subprocess(*, makes_cycles: bool) -> None:
    """The pause usually lasts until the subprocess ends, because a short call makes little garbage."""
    if makes_cycles:
        gc.enable()


@contextmanager
def creating_definitions(workflows: int) -> Iterator[None]:
    """Postpones full collections while many definitions are created, and makes later ones skip those definitions.

    Young objects are collected as usual, and a definition is still freed when nothing refers to it.
    """
    if workflows < MANY_WORKFLOWS or not gc.isenabled() or not _creating_definitions.acquire(blocking=False):
        yield
        return
    thresholds = gc.get_threshold()
    try:
        # All else that was alive last time was frozen with the definitions, and some of that is garbage by now.
        gc.unfreeze()
        gc.collect()
        gc.set_threshold(*thresholds[:2], _NEVER)
        yield
        gc.freeze()  # Not after an error, whose traceback may keep all the definitions in a cycle.
    finally:
        gc.set_threshold(*thresholds)
        _creating_definitions.release()


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """For a command that loads a project. Almost all new objects stay alive, so collections would be wasted time."""
    before = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*before)
