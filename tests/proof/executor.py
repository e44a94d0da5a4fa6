"""Fake attempts that only take time. Like real ones, they outlive the engine and keep their results until released."""

from dataclasses import dataclass

from tests.proof.model import require


@dataclass
class _Process:
    subject: tuple | None
    ends: float
    outcome: str


class Executor:
    def __init__(self, random, ledger):
        self.random, self.ledger = random, ledger
        self.name = "boot 1"
        self.now = 0
        self.failure_rate = random.choice([0.03, 0.1, 0.3])
        self.durations = random.choice([[1, 30, 600], [1, 30, 600, 600, 3000, 9000]])
        self._all = {}
        self._unforgotten = {}
        self._handed_over_again = set()

    def is_of_this_home(self, name):
        return True

    def start(self, attempt_id, key, task):
        record = self.ledger.records.get(key)
        stored = [(each.task, each.ended) for each in (record.attempts if record else ()) if each.id == attempt_id]
        require(stored == [(task, None)], "an attempt is stored before it starts", attempt_id, stored)
        if known := self._all.get(attempt_id):
            is_recovery = attempt_id in self._handed_over_again or known.subject is None
            require(is_recovery and known.subject in (None, (key, task)), "an attempt starts once", attempt_id)
            self._handed_over_again.discard(attempt_id)
            return
        twins = [id_ for id_, each in self._unforgotten.items() if each.subject == (key, task) and each.ends > self.now]
        require(not twins, "attempts never overlap", attempt_id, twins)
        outcome = self.random.choice(["error", "error", "lost"]) if self.random.random() < self.failure_rate else None
        self._add(
            attempt_id, _Process((key, task), self.now + self.random.choice(self.durations), outcome or "success")
        )

    def kill(self, attempt_id):
        """It takes a while, in which the attempt may end by itself. One that has not started never does."""
        process = self._all.get(attempt_id)
        if process is None:
            self._add(attempt_id, _Process(None, self.now, "killed"))
        elif process.ends > (gone := self.now + self.random.choice([0, 10, 120])):
            process.ends, process.outcome = gone, "killed"

    def _add(self, attempt_id, process):
        self._all[attempt_id] = self._unforgotten[attempt_id] = process

    def has_started(self, attempt_id):
        self._handed_over_again.add(attempt_id)
        return attempt_id in self._all

    def lock_wait(self, attempt_id):
        return None

    def result(self, attempt_id):
        process = self._unforgotten.get(attempt_id)
        return {"outcome": process.outcome, "ended": process.ends} if process and process.ends <= self.now else None

    def results(self):
        return [(id_, result) for id_ in self._unforgotten if (result := self.result(id_))]

    def forget(self, attempt_id):
        self._unforgotten.pop(attempt_id, None)

    @property
    def next_end(self):
        return min((process.ends for process in self._unforgotten.values()), default=None)

    def shift(self, seconds):
        """The clock is set, which takes no time."""
        for process in self._unforgotten.values():
            process.ends += seconds

    def reboot(self):
        self.name += "+"
        for id_ in [id_ for id_ in self._unforgotten if not self.result(id_)]:
            self._unforgotten.pop(id_).outcome = "lost"

    def outcome(self, attempt_id):
        """What really became of it. One that a reboot caught before its start is lost too."""
        if attempt_id in self._unforgotten and not self.result(attempt_id):
            return "still running"
        return self._all[attempt_id].outcome if attempt_id in self._all else "lost"
