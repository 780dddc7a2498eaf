"""What a read may remember: until it ends, or for as long as the store is open."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar

from sqlalchemy import Connection

T = TypeVar("T")


@contextmanager
def memory(connection: Connection, of_store: dict[object, Any]) -> Iterator[None]:
    info = connection.info
    info.update(of_store=of_store, of_read={})
    try:
        yield
    finally:
        info.pop("of_read", None)


def once_a_read(query: Callable[[Connection], T]) -> Callable[[Connection], T]:
    """Run this query once for each snapshot, and share its result. In a write, it runs each time."""

    @wraps(query)
    def remembering(connection: Connection) -> T:
        results: dict[object, T] = connection.info.get("of_read", {})
        if query not in results:
            results[query] = query(connection)
        return results[query]

    return remembering


def kept_by_store(connection: Connection, kind: type[T]) -> T:
    """The open store's one object of this class. All its readers share it, each from its own thread."""
    kept: T = connection.info["of_store"].setdefault(kind, kind())
    return kept
