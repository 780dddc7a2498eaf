"""Sessions and their minutes, as the routes, the commands and sync use them."""

from dataclasses import dataclass
from typing import Any, Literal

from msgspec import UnsetType
from msgspec.structs import replace

from minutebook.agents import SHORT_IDS
from minutebook.common.clock import DAY, MINUTE, Clock, format_instant, format_optional
from minutebook.config.settings import Settings
from minutebook.ledger import parsing
from minutebook.ledger.events import EventReader
from minutebook.messages.delivery import Checkpoint, Delivery, Receipt
from minutebook.models import Activity, ActivityResult, NewSession, Session
from minutebook.store import former_names
from minutebook.store.billing import corrections
from minutebook.store.db.database import Store
from minutebook.store.ingest import deliveries, posts
from minutebook.store.ledger import checkpoints, editor_time, purging, sessions
from minutebook.store.ledger.rows import EVERY_SESSION, Reach, SessionRow
from minutebook.store.reports import work
from minutebook.store.sweep import retention
from minutebook.store.sweep.retention import Retention
from minutebook.timeline.corrections import blocks_of


@dataclass(frozen=True)
class Ledger:
    store: Store
    settings: Settings
    clock: Clock

    async def start(self, new: NewSession, member: str | None = None) -> tuple[Session, bool]:
        """Store a session, or reopen a known one. Also says whether it is new."""
        now = self.clock()
        draft = parsing.draft_row(new, self.settings, now)
        stored, is_new = await self.store.write(sessions.start, draft, SHORT_IDS, now, member)
        return self._describe(stored), is_new

    async def session(self, session_id: str) -> Session:
        return self._describe(await self.store.read(sessions.get, session_id))

    async def heartbeat(self, session_id: str, at: str | None = None) -> Session:
        now = self.clock()
        given = parsing.optional_instant("at", at, now)
        stored = await self.store.write(sessions.heartbeat, session_id, now if given is None else given)
        return self._describe(stored)

    async def update(
        self, session_id: str, title: str | UnsetType | None, branch: str | UnsetType | None
    ) -> Session:
        """Change a session's title or branch. This counts as a heartbeat."""
        return self._describe(
            await self.store.write(sessions.heartbeat, session_id, self.clock(), title, branch)
        )

    async def end(self, session_id: str, at: str | None = None) -> Session:
        now = self.clock()
        given = parsing.optional_instant("ended_at", at, now)
        return self._describe(await self.store.write(sessions.end, session_id, given, now))

    async def purge(self, *session_ids: str, by_member: bool = False) -> int:
        """Erase all of these sessions or none, and count their minutes."""

        def purge(connection: Any) -> int:
            for session_id in session_ids if by_member else ():
                evidence = work.of_session(connection, session_id, scripts_are_attended=True).evidence
                corrections.keep_blocks(
                    connection, session_id, blocks_of(evidence, self.settings.gap_minutes)
                )
            return purging.purge(connection, session_ids, SHORT_IDS, self.clock(), by_member)

        deleted = await self.store.write(purge)
        await self.store.empty_journal()
        return deleted

    async def post(self, session_id: str, activity: Activity) -> ActivityResult:
        now = self.clock()
        reader = EventReader(session_id, activity.events)
        kept = Retention.of(self.settings, now)
        post = posts.Post(session_id, reader.events, activity.source, activity.unattended, now, kept)
        counts = await self.store.write_among(posts.record, post)
        return ActivityResult(
            recorded=counts.recorded,
            skipped=counts.already_stored,
            skipped_invalid=len(activity.events) - len(reader.events),
            skipped_out_of_window=counts.out_of_window,
            skipped_expired=counts.expired,
            errors=reader.errors,
            notices=reader.notices(counts),
        )

    async def checkpoints(self, machine: str, person: str) -> list[Checkpoint]:
        now = self.clock()

        def load(connection: Any) -> list[Checkpoint]:
            whose = former_names.present_name(connection, person)
            first_kept = retention.first_kept(connection, whose, Retention.of(self.settings, now))
            return checkpoints.load(connection, machine, whose, (first_kept, (now + DAY) // MINUTE))

        return await self.store.read(load)

    async def deliver(self, delivery: Delivery, reach: Reach = EVERY_SESSION) -> Receipt:
        return await self.store.write(
            deliveries.deliver, delivery, self.settings, SHORT_IDS, self.clock(), reach
        )

    async def admission_of(self, delivery: Delivery) -> editor_time.Admission:
        now = self.clock()

        def read(connection: Any) -> editor_time.Admission:
            person = former_names.present_name(connection, delivery.person)
            first_kept = retention.first_kept(connection, person, Retention.of(self.settings, now))
            return editor_time.Admission(connection, replace(delivery, person=person), first_kept, now)

        return await self.store.read(read)

    def _describe(self, stored: sessions.StoredSession) -> Session:
        row = stored.row
        return Session(
            id=row.id,
            cwd=row.cwd,
            agent=row.agent,
            machine=row.machine,
            person=row.person,
            project=row.project,
            branch=row.branch,
            title=row.title,
            parent_session_id=row.parent_session_id,
            source_type=row.source_type,
            source_id=row.source_id,
            created_at=format_instant(row.created_at),
            last_heartbeat_at=format_instant(row.last_heartbeat_at),
            last_activity_at=format_optional(row.last_activity_at),
            updated_at=format_instant(row.updated_at),
            ended_at=format_optional(row.ended_at),
            status=self._status(row),
            active_minutes=stored.active_minutes,
        )

    def _status(self, row: SessionRow) -> Literal["active", "ended", "abandoned"]:
        if row.ended_at is not None:
            return "ended"
        silence = self.clock() - max(row.last_heartbeat_at, row.updated_at)
        return "abandoned" if silence >= self.settings.stale_minutes * MINUTE else "active"
