"""What the routes and the background jobs of one server share."""

import secrets
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from minutebook.backend.local import LocalBackend
from minutebook.catalog.catalog import Catalog, Waits
from minutebook.common.clock import Clock
from minutebook.config.settings import Settings
from minutebook.errors import Conflict
from minutebook.ledger.ledger import Ledger
from minutebook.live.bridge import Bridge
from minutebook.live.workspaces import Workspaces
from minutebook.notify.due import DueNotifications
from minutebook.server.access.callers import Callers
from minutebook.server.intake import HookReceiver, Intake
from minutebook.server.streams import ConnectionLimit
from minutebook.store import former_names
from minutebook.store.db.database import Store
from minutebook.sync.projects import root_of
from minutebook.sync.syncer import Syncer

_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10)
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})


class Metrics:
    """Prometheus metrics. Each server has its own registry."""

    def __init__(self, store: Store, bridge: Bridge) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        requests = Counter(
            "minutebook_requests", "Requests answered.", ["method", "route", "status"], registry=registry
        )
        seconds = Histogram(
            "minutebook_request_seconds", "Time to answer.", ["route"], buckets=_BUCKETS, registry=registry
        )
        # Finding a series by its labels takes longer than counting in it.
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        self._recorded = Counter("minutebook_recorded_minutes", "New minutes stored.", registry=registry)
        self._dropped = Counter(
            "minutebook_dropped", "Input that was left out.", ["reason"], registry=registry
        )
        self.last_success = Gauge(
            "minutebook_last_success_timestamp_seconds",
            "When a job last finished.",
            ["job"],
            registry=registry,
        )
        queued = Gauge("minutebook_queued_writes", "Writes that wait for the store.", registry=registry)
        queued.set_function(lambda: store.writer.queued)
        live = Gauge("minutebook_live_sessions", "Sessions in the bridge.", registry=registry)
        live.set_function(lambda: len(bridge.sessions))

    def answered(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests(method if method in _METHODS else "other", route, status).inc()
        self._seconds(route).observe(seconds)

    def ingested(self, counts: object) -> None:
        """Count the result of a post, a delivery or a sync."""
        self._recorded.inc(getattr(counts, "recorded", 0))
        for reason in ("invalid", "out_of_window", "expired", "future", "purged"):
            if dropped := getattr(counts, f"skipped_{reason}", 0):
                self._dropped.labels(reason).inc(dropped)
        if lines := getattr(counts, "bad_lines", 0):
            self._dropped.labels("bad_line").inc(lines)


class Service:
    def __init__(
        self, settings: Settings, store: Store, clock: Clock, *, syncs: bool = False, demo: bool = False
    ) -> None:
        self.settings = settings
        self.store = store
        self.clock = clock
        self.demo = demo
        # It is given out with the key for this user's commands, and shows them that this is their server.
        self.proof = secrets.token_hex(16)
        # Whether it is still on its first pass over this machine's transcripts.
        self.syncing = syncs
        # Whether any sync of its own has come across a transcript.
        self.has_found_transcripts = False
        self.ledger = Ledger(store, settings, clock)
        self.bridge = Bridge(
            clock, settings.stale_minutes, Workspaces(settings.untrusted_workspaces, root_of)
        )
        self.catalog = Catalog(store, self.bridge)
        store.listeners.append(self.catalog.learn_of)
        self.backend = LocalBackend(store, settings, clock, live_catalog=self.catalog)
        self.callers = Callers(store, settings, self.bridge.new_names)
        self.connection_limit = ConnectionLimit()
        self.waits = Waits(store, self.bridge)
        self.notifications = DueNotifications(store, self.bridge, settings)
        self.catalog.purge_listeners.append(self.notifications.forget)
        self.intake = Intake(self.ledger, self.bridge)
        self.syncer = Syncer(self.intake, settings, clock, follows=True) if syncs else None
        self.hooks = HookReceiver(self.intake, self.bridge, settings, self.syncer)
        self.metrics = Metrics(store, self.bridge)

    async def refresh(self) -> None:
        """Take in what other processes have changed in the store."""
        await self.catalog.refresh()
        self.bridge.rename_people(await self.store.read_on_loop(former_names.new_names))

    def end_waits(self) -> None:
        """End the event streams and the long polls, since the server is about to stop."""
        self.bridge.shut_down()
        self.waits.release_all()

    def refuse_in_demo(self) -> None:
        if self.demo:
            raise Conflict("This server is a demo, and takes no real work. Give a command --no-sync.", "demo")
