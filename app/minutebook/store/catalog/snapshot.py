"""The catalog's view of the store at one moment, for code outside the store that needs several queries."""

from collections.abc import Callable, Iterable
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from minutebook.store.catalog import groups, listing, search
from minutebook.store.catalog.listing import Selection, SortKey
from minutebook.store.db.database import Store
from minutebook.store.ledger.rows import SessionRow
from minutebook.timeline.spans import Span

P = ParamSpec("P")
T = TypeVar("T")


class Snapshot:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def by_id(self, ids: Iterable[str]) -> dict[str, SessionRow]:
        return listing.by_id(self._connection, ids)

    def stored_after(
        self, selection: Selection, after: SortKey | None, limit: int
    ) -> list[tuple[SessionRow, int]]:
        return listing.stored_after(self._connection, selection, after, limit)

    def active_minutes(self, rows: Iterable[SessionRow]) -> dict[int, int]:
        return listing.active_minutes(self._connection, rows)

    def idle_throughout(self, rows: Iterable[SessionRow], span: Span) -> set[str]:
        return search.idle_throughout(self._connection, rows, span)

    def require_group(self, workspace_id: str | None, group_id: str, member: str | None) -> None:
        groups.require(self._connection, workspace_id, group_id, member, field="group")


async def with_snapshot(
    store: Store, look: Callable[Concatenate[Snapshot, P], T], *args: P.args, **kwargs: P.kwargs
) -> T:
    return await store.read(lambda connection: look(Snapshot(connection), *args, **kwargs))
