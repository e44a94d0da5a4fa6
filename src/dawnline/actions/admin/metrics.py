"""The Prometheus metrics. Labels are spaces, queues and states, never workflows, and no query reads the history."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from prometheus_client import PROCESS_COLLECTOR, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from sqlalchemy.exc import OperationalError

from dawnline import __version__
from dawnline.actions.admin.cluster import list_workers
from dawnline.actions.common.app_context import AppContext
from dawnline.core.state.states import ACTIVE, InstanceState
from dawnline.engine.loop.counters import ENDS, WARNINGS
from dawnline.errors import UnavailableError
from dawnline.execution.attempts.disk_space import measure
from dawnline.store.queries import gauges, reads

_UNFINISHED = sorted({*ACTIVE, InstanceState.NOT_TRIGGERED})

Samples = Mapping[tuple[str, ...], float]
_Family = GaugeMetricFamily | CounterMetricFamily


@dataclass
class _Scrape:
    metrics: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


def scrape(app: AppContext) -> bytes:
    """Only the leader reports instances and queues, so that a sum over servers counts nothing twice."""
    engine, metrics, is_up = app.engine, list(PROCESS_COLLECTOR.collect()), False
    with suppress(OperationalError), app.database.begin() as connection:
        spaces = gauges.space_names(connection)
        if engine.leads:
            metrics += _of_instances(spaces, gauges.unfinished(connection), gauges.failed_and_stale(connection))
        metrics += _of_events(spaces, engine.counters.events.copy())
        is_up = True
    if engine.leads and not engine.fault:
        with suppress(UnavailableError):
            metrics += _of_queues(app)
    return generate_latest(_Scrape([*_of_server(app, is_up), *metrics]))


def _metric(family: type[_Family], name: str, meaning: str, samples: Samples | float, *labels: str) -> Metric:
    metric = family(f"dawnline_{name}", meaning, labels=labels)
    for values, number in samples.items() if isinstance(samples, Mapping) else [((), samples)]:
        metric.add_metric(values, number)
    return metric


_gauge, _counter = partial(_metric, GaugeMetricFamily), partial(_metric, CounterMetricFamily)


def _of_server(app: AppContext, database_is_up: bool) -> Iterator[Metric]:
    engine = app.engine
    yield _gauge("info", "The version.", {(__version__,): 1}, "version")
    yield _gauge("leader", "Whether this server runs the engine and the timer.", engine.leads and engine.timer)
    yield _gauge("database_up", "Whether the state database answers.", database_is_up)
    yield _gauge("disk_free_bytes", "Free space on the home's disk.", measure(app.home.root).free)
    yield _gauge("disk_full", "Whether new work has stopped for lack of disk space.", engine.disk_problem is not None)
    yield _gauge("engine_failing", "Whether the engine's last batch failed.", engine.fault is not None)
    yield _counter("engine_faults", "Batches that failed.", engine.counters.faults)
    if engine.leads:
        yield _gauge(
            "engine_last_batch_timestamp_seconds", "When the engine last committed.", engine.counters.last_batch
        )
    if servers := engine.leadership.servers:
        up = sum(each.is_up for each in servers)
        yield _gauge(
            "servers", "Servers that share the database.", {("up",): up, ("down",): len(servers) - up}, "state"
        )


def _of_instances(spaces: Sequence[str], unfinished: reads.Rows, failed_or_stale: reads.Rows) -> Iterator[Metric]:
    counts: dict[tuple[str, ...], float] = {(space, state): 0 for space in spaces for state in _UNFINISHED}
    ages, now = counts.copy(), time.time()
    for space, state, count, slot in unfinished:
        counts[space, state], ages[space, state] = count, max(now - slot, 0)
    yield _gauge("instances", "Unfinished instances.", counts, "space", "state")
    yield _gauge("oldest_slot_age_seconds", "How long ago the first of their slots was due.", ages, "space", "state")
    failed: dict[tuple[str, ...], float] = {(space,): 0 for space in spaces}
    stale = failed.copy()
    for space, failures, stale_ones in failed_or_stale:
        failed[space,], stale[space,] = failures, stale_ones
    yield _gauge("instances_failed", "Instances that have failed and have not been fixed.", failed, "space")
    yield _gauge("instances_stale", "Instances whose inputs have changed since they ran.", stale, "space")


def _of_events(spaces: Sequence[str], events: Counter[tuple[str, str]]) -> Iterator[Metric]:
    """Each counter starts at 0. Otherwise Prometheus's `increase` would miss the first failure."""
    ends: Samples = {(space, state): events[space, state] for space in spaces for state in ENDS}
    yield _counter("instances_ended", "Ends of instances under this process.", ends, "space", "state")
    warnings: Samples = {(space, kind): events[space, kind] for space in spaces for kind in WARNINGS}
    yield _counter("warnings", "Late forecasts, missed deadlines, held slots, suspensions.", warnings, "space", "kind")


def _of_queues(app: AppContext) -> Iterator[Metric]:
    overview = list_workers(app)
    queues = {(each.name or "(server)",): each for each in overview.queues}
    yield _gauge("queue_slots", "Tasks that can run at once.", {k: q.slots for k, q in queues.items()}, "queue")
    yield _gauge("tasks_running", "Tasks that are running.", {k: q.running for k, q in queues.items()}, "queue")
    yield _gauge("tasks_waiting", "Work that lacks only a worker.", {k: q.waiting for k, q in queues.items()}, "queue")
    workers: Samples = Counter((each.queue, each.state) for each in overview.workers)
    yield _gauge("workers", "Workers that have reported lately.", workers, "queue", "state")
    if app.engine.sender:
        yield _gauge("broker_up", "Whether the last offer to a worker was sent.", overview.broker_problem is None)
