"""What the routes and the background jobs of one server share."""

from dataclasses import replace

from litestar.di import NamedDependency, Provide
from litestar.params import SkipValidation
from litestar.types import Scope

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
from minutebook.server.access.owners import Owners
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
        self.owners = Owners(self.catalog)
        self.connection_limit = ConnectionLimit()
        self.waits = Waits(store, self.bridge)
        self.notifications = DueNotifications(store, self.bridge, settings)
        self.intake = Intake(self.ledger, self.bridge)
        self.syncer = Syncer(self.intake, settings, clock, follows=True) if syncs else None
        self.hooks = HookReceiver(self.intake, self.bridge, settings, self.syncer)
        self.metrics = Metrics(store, self.bridge)

    async def refresh(self) -> None:
        """Take in what other processes have changed in the store."""
        await self.catalog.refresh()
        self.bridge.rename_people(await self.store.read_on_loop(former_names.new_names))

    def refuse_in_demo(self) -> None:
        if self.demo:
            raise Conflict("This server is a demo, and takes nothing from real agents or editors.", "demo")

    async def forget(self, session_id: str) -> None:
        """Drop all that is kept in memory of a session that was purged."""
        await self.catalog.forget(session_id)
        self.notifications.forget(session_id)


def service_of(scope: Scope) -> Service:
    """The service that a request has come to. `Edge` puts it there."""
    service: Service = scope["state"]["service"]
    return service


async def _provide_service(scope: Scope) -> Service:
    return service_of(scope)


async def _provide_backend(scope: Scope) -> LocalBackend:
    return replace(service_of(scope).backend, caller=scope["user"])


# A handler gets each through a parameter of that name and type. The backend acts for the request's caller.
DEPENDENCIES = {"service": Provide(_provide_service), "backend": Provide(_provide_backend)}
TheService = NamedDependency[SkipValidation[Service]]
TheBackend = NamedDependency[SkipValidation[LocalBackend]]
