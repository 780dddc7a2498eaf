import sqlite3
from contextlib import closing
from dataclasses import dataclass

from msgspec.structs import replace
from sqlalchemy import select

from minutebook import reports
from minutebook.clock import format_minute
from minutebook.models import Activity, NewSession
from minutebook.settings import Settings
from minutebook.store import posts, sessions, tables
from minutebook.store.database import Store
from minutebook.sync.local import StoreSink
from minutebook.sync.syncer import Syncer
from minutebook.timeline import history
from minutebook.timeline.period import choose_period
from minutebook.timeline.work import Query
from tests.support.clock import FakeClock, stamp


@dataclass
class Ledger:
    """A real store, with short ways to fill it and to look into it."""

    store: Store
    settings: Settings
    clock: FakeClock

    async def sync(self, full=False, **changes):
        settings = replace(self.settings, **changes)
        return await Syncer(StoreSink(self.store, settings, self.clock), settings).run(full=full)

    async def start(self, session_id, created_at="08:00", cwd="/work/api", **fields):
        new = NewSession(cwd, session_id, created_at=stamp(created_at), **fields)
        return (await self.store.write(sessions.start, new, self.settings, self.clock()))[0]

    async def post(self, session_id, *times):
        activity = Activity([{"ts": stamp(time)} for time in times])
        return await posts.post(self.store, session_id, activity, self.settings.retention_days, self.clock())

    async def session(self, session_id):
        return await self.store.read(sessions.get, session_id, self.settings, self.clock())

    async def rows(self):
        """Every minute with its context, as (id, HH:MM, project, branch, source, unattended)."""
        place = tables.contexts.c
        query = (
            select(tables.sessions.c.id, tables.activity.c.minute_bucket)
            .add_columns(place.project, place.branch, place.source, place.unattended)
            .select_from(tables.activity.join(tables.sessions).join(tables.contexts))
        )
        found = await self.store.read(lambda connection: sorted(connection.execute(query)))
        return [(session_id, format_minute(minute)[11:16], *rest) for session_id, minute, *rest in found]

    async def minutes(self):
        found = {}
        for session_id, time, *_ in await self.rows():
            found.setdefault(session_id, []).append(time)
        return {session_id: " ".join(times) for session_id, times in found.items()}

    async def entries(self, days=7):
        return await reports.compute(self.store, self._query(days), history.entries)

    async def totals(self, days=7):
        return history.totals(await reports.compute(self.store, self._query(days), history.days))

    def _query(self, days):
        return Query(choose_period(self.clock(), self.settings.zone(), days), self.settings.gap_minutes)


def before_the_first_migration(path):
    """A SQLite store that has every migration to run. A new one is made straight from the tables."""
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
