"""What the routes and the background jobs of one server share."""

from litestar.di import NamedDependency
from litestar.params import SkipValidation

from minutebook.billing.office import Office
from minutebook.catalog.catalog import Catalog
from minutebook.catalog.notifications import DueNotifications
from minutebook.catalog.waiting import Waits
from minutebook.common.clock import Clock
from minutebook.config.settings import Settings
from minutebook.intake.hook_receiver import HookReceiver
from minutebook.intake.intake import Intake
from minutebook.ledger.ledger import Ledger
from minutebook.live.bridge import Bridge
from minutebook.live.workspaces import Workspaces
from minutebook.people.owners import Owners
from minutebook.people.tokens import Tokens
from minutebook.reports.reports import Reports
from minutebook.server.metrics import Metrics
from minutebook.server.room import Room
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
        self.reports = Reports(store, settings, clock)
        self.office = Office(self.reports)
        self.bridge = Bridge(
            clock, settings.stale_minutes, Workspaces(settings.untrusted_workspaces, root_of)
        )
        self.catalog = Catalog(store, self.bridge)
        self.tokens = Tokens(store, clock)
        self.owners = Owners(self.catalog)
        self.room = Room()
        self.waits = Waits(store, self.bridge)
        self.notifications = DueNotifications(store, self.bridge, settings)
        self.intake = Intake(self.ledger, self.bridge)
        self.syncer = Syncer(self.intake, settings, clock, follows=True) if syncs else None
        self.hooks = HookReceiver(self.intake, self.bridge, settings, self.syncer)
        self.metrics = Metrics(store, self.bridge)


# A handler gets the service through a parameter `service` of this type.
TheService = NamedDependency[SkipValidation[Service]]
