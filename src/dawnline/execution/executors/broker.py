"""Sends an attempt's id through Celery to the worker that the engine chose.

A message grants nothing, because the worker must still claim the attempt. So it may be lost, late, repeated or forged.
"""

import logging
import ssl
import threading
from collections.abc import Callable, Iterable
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

from dawnline.errors import InputError
from dawnline.extras import require_extra

if TYPE_CHECKING:
    from celery import Celery

log = logging.getLogger(__name__)

TASK = "dawnline.claim"

_SCHEMES = ("redis", "rediss", "amqp", "amqps", "pyamqp")
_TIMEOUT_SECONDS = 5
_UNUSED_QUEUE_SECONDS = 3600


class Offer(NamedTuple):
    worker: str
    """The worker's id."""
    attempt: int


def broker_url(text: str) -> str:
    """Validates the URL. Errors never quote it, because it may hold a password."""
    try:
        url = urlsplit(text.strip())
        is_valid = url.scheme in _SCHEMES and bool(url.hostname) and url.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError(
            "DAWNLINE_BROKER_URL is not a broker's URL; write redis://host:6379/0 or amqp://user:password@host:5672/"
        )
    if "ssl" in parse_qs(url.query):  # Kombu would use TLS without checking the host's name.
        raise InputError('DAWNLINE_BROKER_URL has the option "ssl"; remove it, and write amqps:// or rediss:// for TLS')
    require_extra("celery", "work through a broker")
    return text.strip()


def queue_name(worker: str) -> str:
    return f"dawnline.{worker}"


class OfferSender:
    """Sends on its own thread, because a broker may hang. A failed offer is dropped, and the engine repeats it."""

    def __init__(self, url: str) -> None:
        self.problem: str | None = None
        """Why the last message was not sent."""
        self._outbox: SimpleQueue[Offer] = SimpleQueue()
        threading.Thread(target=self._run, args=(url,), name="broker", daemon=True).start()

    def send(self, offers: Iterable[Offer]) -> None:
        for offer in offers:
            self._outbox.put(offer)

    def _run(self, url: str) -> None:
        app = _app(url)
        while True:
            offer = self._outbox.get()
            try:
                with app.connection_for_write() as connection:
                    producer = app.amqp.Producer(connection.ensure_connection(max_retries=0), auto_declare=False)
                    while True:
                        queue = _queue(offer.worker)
                        app.send_task(TASK, (offer.attempt,), queue=queue, producer=producer, retry=False)
                        self.problem = None
                        offer = self._outbox.get()
            except Exception as error:  # Each transport has errors of its own.
                if self.problem is None:
                    log.warning("the broker took no message, so it will be sent again: %s", error)
                self.problem = str(error) or type(error).__name__
                for _ in range(self._outbox.qsize()):
                    self._outbox.get()


def receive(url: str, worker: str, offered: Callable[[int], None]) -> None:
    """Run a Celery worker on a thread, for the rest of the process's life. Returns once it is listening."""
    app = _app(url)
    app.conf.task_queues = [_queue(worker)]
    try:
        with app.connection_for_read() as connection:
            connection.ensure_connection(max_retries=0)
    except Exception as error:  # Each transport has errors of its own.
        raise InputError(f"the broker at {urlsplit(url).hostname} cannot be used: {error}") from None

    @app.task(name=TASK)
    def claim(attempt: object) -> None:
        if type(attempt) is int and 0 <= attempt < 2**63:
            offered(attempt)

    is_listening = threading.Event()
    celery = app.WorkController(
        hostname=f"dawnline@{worker}",
        pool_cls="solo",
        ready_callback=lambda _: is_listening.set(),
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    thread = threading.Thread(target=celery.start, name="celery", daemon=True)
    thread.start()
    while not is_listening.wait(0.1):
        if not thread.is_alive():
            raise InputError(f"the broker at {urlsplit(url).hostname} refuses this worker's queue")


def _app(url: str) -> "Celery":
    from celery import Celery

    own: dict[str, Any] = {"url": url, "ssl": _tls_options(url)}

    class App(Celery):
        """CELERY_* variables, which the users' own programs may need, would win over any setting for these."""

        backend_cls = "disabled"

        def connection_for_read(self, *_: Any, **options: Any) -> Any:
            return super().connection_for_read(**options | own)

        def connection_for_write(self, *_: Any, **options: Any) -> Any:
            return super().connection_for_write(**options | own)

    app = App("dawnline", set_as_current=False, fixups=[])
    app.conf.update(
        broker_read_url=url,
        broker_write_url=url,
        broker_connection_timeout=_TIMEOUT_SECONDS,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={"socket_connect_timeout": _TIMEOUT_SECONDS, "socket_keepalive": True},
        accept_content=["json"],
        task_ignore_result=True,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=0,
    )
    return app


def _tls_options(url: str) -> dict[str, object] | None:
    """By default, Kombu checks no certificate of Redis, and no host name of RabbitMQ."""
    parts = urlsplit(url)
    if parts.scheme == "rediss":
        return {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    if parts.scheme == "amqps":
        return {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": parts.hostname}
    return None


def _queue(worker: str) -> Any:
    from kombu import Exchange, Queue

    name = queue_name(worker)
    return Queue(name, Exchange(""), routing_key=name, expires=_UNUSED_QUEUE_SECONDS)
