"""What the routes and the background jobs of one server share."""

from minutebook.backend.local import LocalBackend
from minutebook.catalog.catalog import Catalog
from minutebook.catalog.waiting import Waits
from minutebook.common.clock import Clock
from minutebook.config.settings import Settings
from minutebook.errors import Conflict
from minutebook.ledger.ledger import Ledger
from minutebook.live.bridge import Bridge
from minutebook.live.workspaces import Workspaces
from minutebook.notify.due import DueNotifications
from minutebook.server.access.callers import Callers
from minutebook.server.connection_limit import ConnectionLimit
from minutebook.server.intake.hook_receiver import HookReceiver
from minutebook.server.intake.intake import Intake
from minutebook.server.metrics import Metrics
from minutebook.store import former_names
from minutebook.store.db.database import Store
from minutebook.sync.projects import root_of
from minutebook.sync.syncer import Syncer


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
        # Whether any sync of its own has come across a transcript.
        self.has_found_transcripts = False
        self.ledger = Ledger(store, settings, clock)
        self.bridge = Bridge(
            clock, settings.stale_minutes, Workspaces(settings.untrusted_workspaces, root_of)
        )
        self.catalog = Catalog(store, self.bridge)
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
            raise Conflict("This server is a demo, and takes nothing from real agents or editors.", "demo")
