"""What the routes and the background jobs of one server share."""

from dataclasses import dataclass, field

from minutebook.clock import Clock
from minutebook.server.metrics import Metrics
from minutebook.settings import Settings
from minutebook.store.database import Store


@dataclass
class Service:
    settings: Settings
    store: Store
    clock: Clock
    syncs: bool = False
    syncing: bool = False
    metrics: Metrics = field(init=False)

    def __post_init__(self) -> None:
        self.syncing = self.syncs
        self.metrics = Metrics(self.store)
