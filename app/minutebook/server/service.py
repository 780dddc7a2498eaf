"""What the routes and the background jobs of one server share."""

from minutebook.catalog.catalog import Catalog
from minutebook.catalog.waiting import Waits
from minutebook.clock import Clock
from minutebook.live.bridge import Bridge
from minutebook.server.intake import Intake
from minutebook.server.metrics import Metrics
from minutebook.settings import Settings
from minutebook.store.database import Store


class Service:
    def __init__(
        self, settings: Settings, store: Store, clock: Clock, *, syncs: bool = False, demo: bool = False
    ) -> None:
        self.settings = settings
        self.store = store
        self.clock = clock
        self.demo = demo
        # Whether it is still on its first pass over this machine's transcripts.
        self.syncing = syncs
        self.bridge = Bridge(clock, settings.stale_minutes, settings.untrusted_workspaces)
        self.catalog = Catalog(store, self.bridge)
        self.waits = Waits(store, self.bridge)
        self.intake = Intake(store, self.bridge, settings, syncs=syncs)
        self.metrics = Metrics(store, self.bridge)
