import sqlite3
from contextlib import closing
from dataclasses import dataclass

from msgspec.structs import replace
from sqlalchemy import select

from minutebook.backend.local import LocalBackend
from minutebook.backend.sessions import start_session
from minutebook.backend.upkeep import sweep
from minutebook.common.clock import format_minute
from minutebook.config.settings import Settings
from minutebook.ledger.ledger import Ledger
from minutebook.models import Activity, NewSession
from minutebook.store.db import tables
from minutebook.store.db.database import Store
from minutebook.store.reports.work import between
from minutebook.sync.syncer import Syncer
from minutebook.timeline.minute_sets import union
from minutebook.timeline.work import all_minutes, group, running_minutes
from tests.support.clock import FakeClock, stamp


@dataclass
class LedgerProbe:
    """A real store, with short ways to fill it and to look into it."""

    store: Store
    settings: Settings
    clock: FakeClock

    @property
    def real(self):
        return Ledger(self.store, self.settings, self.clock)

    @property
    def backend(self):
        return LocalBackend(self.store, self.settings, self.clock)

    async def sync(self, full=False, **changes):
        settings = replace(self.settings, **changes)
        return await Syncer(Ledger(self.store, settings, self.clock), settings, self.clock).run(full=full)

    async def sweep(self, days=180, now=None, force=False, scheduled=False, dry_run=False, **changes):
        settings = replace(self.settings, retention_days=days, **changes)
        backend = LocalBackend(self.store, settings, self.clock if now is None else lambda: now)
        return await sweep(backend, dry_run=dry_run, force=force, scheduled=scheduled)

    async def start(self, session_id, created_at="08:00", cwd="/work/api", **fields):
        new = NewSession(cwd, session_id, created_at=stamp(created_at), **fields)
        return await start_session(self.backend, new)

    async def post(self, session_id, *times):
        return await self.backend.post_events(session_id, Activity([{"ts": stamp(time)} for time in times]))

    async def session(self, session_id):
        return await self.backend.session(session_id)

    async def rows(self):
        """Every minute with its context, as (id, HH:MM, project, branch, source, unattended)."""
        context = tables.contexts.c
        query = (
            select(tables.sessions.c.id, tables.activity.c.minute_bucket)
            .add_columns(context.project, context.branch, context.source, context.unattended)
            .select_from(tables.activity.join(tables.sessions).join(tables.contexts))
        )
        found = await self.store.read(lambda connection: sorted(connection.execute(query)))
        return [(session_id, format_minute(minute)[11:16], *rest) for session_id, minute, *rest in found]

    async def minutes(self):
        found = {}
        for session_id, time, *_ in await self.rows():
            found.setdefault(session_id, []).append(time)
        return {session_id: " ".join(times) for session_id, times in found.items()}

    async def work(self, **changes):
        scripts_are_attended = replace(self.settings, **changes).scripts_are_attended
        return (await self.store.read(between, (0, 2**31), scripts_are_attended)).work

    async def kinds(self, **changes):
        """The minutes of each kind that there is any of, as `10:00 10:05-10:09`, over all sessions."""
        work = await self.work(**changes)
        found = {
            "acts": union(each.acts for each in work).spans(),
            "unknown": union(each.unknown for each in work).spans(),
            "running": (running_minutes(work) - all_minutes(work)).spans(),
            "unattended": all_minutes(each for each in work if each.unattended).spans(),
        }
        return {kind: " ".join(map(_times, spans)) for kind, spans in found.items() if spans}

    async def projects(self):
        """Each project's minutes."""
        by_name = group(await self.work(), lambda each: each.project)
        return {name: " ".join(map(_times, all_minutes(its).spans())) for name, its in by_name.items()}

    async def everything(self):
        """All that is stored, as text."""

        def dump(connection):
            return [
                tuple(row)
                for table in tables.metadata.sorted_tables
                for row in connection.execute(select(table))
            ]

        return str(await self.store.read(dump))

    async def entries(self, days=7):
        return (await self.backend.history_page(size=500, days=days)).entries

    async def totals(self, days=7):
        return await self.backend.totals(days=days)


def _times(span):
    first, last = (format_minute(minute)[11:16] for minute in (span[0], span[1] - 1))
    return first if first == last else f"{first}-{last}"


def before_the_first_migration(path):
    """A SQLite store that has every migration to run. A new one is made straight from the tables."""
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
