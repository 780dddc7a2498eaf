"""A cursor that takes a statement to aiosqlite's thread once.

SQLAlchemy would go there four times: to open a cursor, to execute, to fetch and to close. Waking a thread
takes longer than most of our statements do.
"""

import sqlite3
from collections.abc import Iterable
from typing import Any, Self

import aiosqlite

# A statement that has more rows is fetched and closed as usual.
_ROWS_AHEAD = 1000


class OneTripCursor(aiosqlite.Cursor):
    def __init__(self, connection: aiosqlite.Connection) -> None:
        super().__init__(connection, connection._conn.cursor())
        self._ahead: list[sqlite3.Row] = []
        # Whether SQLite may still be at work on the statement, and hold a lock for it.
        self._is_unfinished = False

    async def execute(self, sql: str, parameters: Any = None) -> Self:
        def execute_and_fetch() -> list[sqlite3.Row]:
            return self._cursor.execute(sql, parameters or ()).fetchmany(_ROWS_AHEAD)

        self._is_unfinished = True
        self._ahead = await self._execute(execute_and_fetch)  # type: ignore[no-untyped-call]
        self._is_unfinished = len(self._ahead) == _ROWS_AHEAD
        return self

    async def fetchone(self) -> sqlite3.Row | None:
        return next(iter(await self.fetchmany(1)), None)

    async def fetchmany(self, size: int | None = None) -> Iterable[sqlite3.Row]:
        size = size or self.arraysize
        rows, self._ahead = self._ahead[:size], self._ahead[size:]
        if self._is_unfinished and len(rows) < size:
            rows += await super().fetchmany(size - len(rows))
        return rows

    async def fetchall(self) -> Iterable[sqlite3.Row]:
        rows, self._ahead = self._ahead, []
        if self._is_unfinished:
            rows += await super().fetchall()
            self._is_unfinished = False
        return rows

    async def close(self) -> None:
        if self._is_unfinished:
            await super().close()
