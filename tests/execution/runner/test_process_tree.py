import threading
from concurrent.futures import ThreadPoolExecutor

from dawnline.execution.runner import process_tree


def test_callers_that_wait_for_a_scan_share_the_next_one(monkeypatch):
    scans, is_scanning, may_finish = [], threading.Event(), threading.Event()
    shared, waiting = process_tree._SharedScans(), threading.Semaphore(0)

    def scan():
        scans.append(len(scans) + 1)
        is_scanning.set()
        may_finish.wait()
        return scans[-1]

    def wait(timeout=None, wait=shared._changed.wait):
        waiting.release()
        return wait(timeout)

    monkeypatch.setattr(process_tree, "ProcessTable", scan)
    monkeypatch.setattr(shared._changed, "wait", wait)
    with ThreadPoolExecutor(21) as pool:
        first = pool.submit(shared.fresh_table)
        is_scanning.wait()
        later = [pool.submit(shared.fresh_table) for _ in range(20)]
        for _ in later:
            waiting.acquire()
        may_finish.set()
    assert (first.result(), {each.result() for each in later}, scans) == (1, {2}, [1, 2])
