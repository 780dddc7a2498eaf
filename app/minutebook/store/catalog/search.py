"""Finding sessions by words, project and dates."""

import threading
from collections.abc import Iterable
from itertools import islice

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, bindparam, case, exists, false, select

from minutebook.common.clock import MINUTE
from minutebook.common.text import fold
from minutebook.common.values import MAX_NAME, MAX_PATH, clamped, storable
from minutebook.errors import InvalidInput
from minutebook.store.db.sql import KEYS, by_keys, is_of, kept_by_store, unindexed
from minutebook.store.db.tables import Shelf, activity, search_texts, sessions
from minutebook.store.ledger.rows import SessionRow
from minutebook.timeline.minute_sets import Span

_c = sessions.c
_RARE = 1000
_NEW_TEXTS = (
    select(search_texts).where(search_texts.c.id > bindparam("after")).order_by(search_texts.c.id).limit(5000)
)


class Search(Struct, frozen=True):
    """What to search for. A session must have every word, and have begun or worked within `span`."""

    words: tuple[str, ...] = ()
    project: str | None = None
    span: Span | None = None

    @classmethod
    def of(cls, text: str | None, project: str | None, span: Span | None) -> "Search | None":
        """A search from its parameters, or None if it would match everything."""
        if text and len(text) > MAX_NAME:
            raise InvalidInput(f"A search has at most {MAX_NAME} characters.", "invalid_search")
        words = tuple(fold(storable(text or "")).split())
        search = cls(words, storable(project, MAX_PATH) if project else None, span)
        return None if search == cls() else search

    def may_match(self, row: SessionRow) -> bool:
        """Whether it matches, as far as the row itself can tell. `idle_throughout` has the rest."""
        if self.project not in (None, row.project):
            return False
        if self.span:
            start, end = self.span
            if row.updated_at < start * MINUTE or row.created_at >= end * MINUTE:
                return False
        text = row.text_to_search()
        return all(word in text for word in self.words)

    @property
    def texts(self) -> list[str]:
        """What a session's text must have. The project is in it too, which spares reading other projects."""
        return [*self.words, fold(self.project)] if self.project else list(self.words)

    def conditions(self, among_keys: bool) -> list[ColumnElement[bool]]:
        """The search in SQL.

        With `among_keys`, the rows with the text are known already, and given as `KEYS`.
        """
        found: list[ColumnElement[bool]] = []
        if among_keys:
            found.append(_c.key.in_(KEYS))
        elif self.texts:
            has_text = [search_texts.c.text.contains(text, autoescape=True) for text in self.texts]
            found.append(exists().where(search_texts.c.session_id == _c.key, *has_text))
        if self.project:
            found.append(unindexed(_c.project) == self.project)
        if self.span:
            start, end = self.span
            overlaps = (_c.updated_at >= start * MINUTE) & (_c.created_at < end * MINUTE)
            # As one expression. From its parts, SQLite would expect so few rows that it sorts them.
            found.append(case((overlaps, _is_busy_in(self.span)), else_=false()))
        return found


def rare_matches(connection: Connection, search: Search) -> list[int] | None:
    """The keys of the sessions with the text, or None if there are so many that any walk soon meets them."""
    if not search.texts:
        return None
    texts = kept_by_store(connection, _Texts)
    with texts.lock:
        matches = texts.read(connection)
        # The longest is the likeliest to rule a session out.
        for wanted in sorted(search.texts, key=len, reverse=True):
            matches = _having(wanted, matches)
        keys = [key for key, _ in islice(matches, _RARE + 1)]
    return keys if len(keys) <= _RARE else None


def _having(wanted: str, matches: Iterable[tuple[int, str]]) -> Iterable[tuple[int, str]]:
    return (match for match in matches if wanted in match[1])


class _Texts:
    """Every session's text, in memory from the first search on. A database scans it several times slower.

    A purged session stays in here, and its key then finds no row.
    """

    def __init__(self) -> None:
        self._by_key: dict[int, str] = {}
        self._last_id = 0
        self.lock = threading.Lock()

    def read(self, connection: Connection) -> Iterable[tuple[int, str]]:
        while rows := connection.execute(_NEW_TEXTS, {"after": self._last_id}).all():
            for text_id, key, text in rows:
                self._by_key[key] = text
                self._last_id = text_id
        return self._by_key.items()


def _is_busy_in(span: Span) -> ColumnElement[bool]:
    """Whether a session whose life overlaps the span worked in it. Its two ends count even once expired."""
    start, end = span
    first, last = map(clamped, (start, end - 1))
    has_a_minute = exists().where(
        activity.c.session_id == _c.key, activity.c.minute_bucket.between(first, last)
    )
    return (_c.created_at >= start * MINUTE) | (_c.updated_at < end * MINUTE) | has_a_minute


def idle_throughout(connection: Connection, rows: Iterable[SessionRow], span: Span) -> set[str]:
    """The ids of those that worked before and after the span, but not in it."""
    statement = select(_c.id).where(_c.key.in_(KEYS), ~_is_busy_in(span))
    return {session_id for (session_id,) in by_keys(connection, statement, [row.key for row in rows])}


def projects(connection: Connection, member: str | None) -> list[str]:
    """The projects that a search can be narrowed to."""
    shown = select(_c.project).where(_c.shelf != int(Shelf.DELETED), is_of(_c.person, member))
    return sorted(connection.scalars(shown.distinct()))
