"""The catalog's view of the store at one moment, for code outside the store that needs several queries."""

from collections.abc import Callable
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from minutebook.store.catalog import groups, listing, search
from minutebook.store.db.database import Store

P = ParamSpec("P")
T = TypeVar("T")


class Snapshot:
    def __init__(self, connection: Connection) -> None:
        self.by_id = partial(listing.by_id, connection)
        self.stored_after = partial(listing.stored_after, connection)
        self.active_minutes = partial(listing.active_minutes, connection)
        self.idle_throughout = partial(search.idle_throughout, connection)
        self.require_group = partial(groups.require, connection, field="group")


async def with_snapshot(
    store: Store, look: Callable[Concatenate[Snapshot, P], T], *args: P.args, **kwargs: P.kwargs
) -> T:
    return await store.read(lambda connection: look(Snapshot(connection), *args, **kwargs))
