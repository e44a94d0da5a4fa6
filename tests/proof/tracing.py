"""Prints the events of a trial in order."""

from datetime import UTC, datetime


class Trace:
    """Says nothing unless it is given somewhere to write."""

    def __init__(self, write=None):
        self._write = write

    def say(self, now, text):
        if self._write:
            self._write(f"{datetime.fromtimestamp(now, UTC):%m-%d %H:%M:%S} {text}")

    def _detail(self, text):
        self._write(f"{'':17}{text}")

    def show_definition(self, version):
        if self._write:
            keys = version.spec.model_dump(mode="json", exclude_defaults=True)
            tasks = keys.pop("tasks")
            self._detail(f"{'/'.join(version.name)} v{version.number}: {keys}")
            for name, task in tasks.items():
                self._detail(f"  {name}: { ({key: value for key, value in task.items() if key != 'settings'}) }")

    def show_plan(self, operation, plan):
        if self._write:
            slots = {pick.key: pick.slot for pick in plan.picks}
            for step in plan.steps:
                when = f"{slots[step.key].bizdate} (slot {slots[step.key].at})" if step.runs else "passed through"
                after = [ordinal for ordinal, _ in step.after]
                self._detail(f"{operation}.{step.ordinal} w{step.key.workflow} {when} {step.tasks or ''} {after or ''}")

    def show_changes(self, now, ledger):
        if not self._write:
            return
        for key, old in ledger.before.items():
            record = ledger.records.get(key)
            self.say(now, f"  {record}: {_summary(record)}" if record else f"  {old}: deleted")


def _summary(record):
    row, run = record.row, record.run
    notes = [row.halt, row.freeze, row.early_for and f"early for {row.early_for}", row.owed and "owed"]
    owner = f"operation {run.operation_id}" if run.operation_id else "timer"
    tasks = (
        f"{name}={task.state}{f'/{task.cause}' if task.cause else ''}{'/stale' if task.stale else ''}"
        for name, task in record.tasks.items()
    )
    return (
        f"{' '.join(filter(None, [row.state, *notes]))} (run {run.number}, v{run.version}, {owner}) {' '.join(tasks)}"
    )
