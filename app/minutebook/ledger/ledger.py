"""Sessions and their minutes, as the routes, the commands and sync use them."""

import uuid
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
from msgspec import UnsetType
from msgspec.structs import replace

from minutebook.agents import SHORT_IDS
from minutebook.agents.base.tally import PARTIAL, request_key
from minutebook.common.clock import DAY, MINUTE, Clock, format_instant, format_optional, parse_instant
from minutebook.common.ids import check_session_id
from minutebook.common.text import counted
from minutebook.config.settings import Settings
from minutebook.errors import InvalidInput, TooLarge
from minutebook.messages import Checkpoint, Delivery, Receipt
from minutebook.models import (
    MAX_EVENTS,
    Activity,
    ActivityResult,
    EventError,
    EventUsage,
    NewSession,
    Session,
)
from minutebook.store import former_names
from minutebook.store.billing import corrections
from minutebook.store.db.database import Store
from minutebook.store.ingest import deliveries, posts
from minutebook.store.ingest.posts import PostCounts, PostedEvents
from minutebook.store.ledger import checkpoints, editor_time, purging, sessions
from minutebook.store.ledger.requests import Model
from minutebook.store.ledger.rows import EVERY_SESSION, SessionRow, WritableSessions
from minutebook.store.reports import work
from minutebook.store.sweep import retention
from minutebook.store.sweep.retention import Retention
from minutebook.timeline.corrections import blocks_of


def optional_instant(name: str, text: str | None, now: int) -> int | None:
    if text is None:
        return None
    try:
        instant = parse_instant(text)
    except ValueError as error:
        raise InvalidInput(f"`{name}` {error}.") from None
    if not 0 <= instant <= now + DAY:
        raise InvalidInput(f"`{name}` is before 1970 or more than a day in the future.")
    return instant


def draft_row(new: NewSession, settings: Settings, now: int) -> SessionRow:
    session_id = str(uuid.uuid4()) if new.id is None else check_session_id(new.id)
    if new.parent_session_id is not None:
        check_session_id(new.parent_session_id)
    created_at = optional_instant("created_at", new.created_at, now)
    machine = new.machine or settings.machine
    person = new.person or settings.person
    row = SessionRow.new(
        session_id, new.cwd, new.agent, machine, person, now if created_at is None else created_at
    )
    row.project = new.project or row.cwd
    row.branch = new.branch or None
    row.parent_session_id = new.parent_session_id
    row.source_type = new.source_type
    row.source_id = new.source_id
    row.rename(new.title)
    return row


_MAX_ERRORS = 5
_MAX_NOTICES = 20
_FIELDS = frozenset({"ts", "by", "usage"})


class EventReader:
    """`events` has the good ones, and `errors` what is wrong with the first few bad ones."""

    def __init__(self, session_id: str, given: list[Any]) -> None:
        if len(given) > MAX_EVENTS:
            raise TooLarge(f"A post has at most {MAX_EVENTS:,} events; this one has {len(given):,}.")
        self._session_id = session_id
        # For each remark, the number of events that it is about.
        self._remarks = Counter[str]()
        self.events = PostedEvents()
        self.errors: list[EventError] = []
        for index, event in enumerate(given):
            try:
                self._take(event if isinstance(event, dict) else {})
            except ValueError as error:
                if len(self.errors) < _MAX_ERRORS:
                    self.errors.append(EventError(index, str(error)))

    def _take(self, event: dict[str, Any]) -> None:
        text = event.get("ts")
        if not isinstance(text, str):
            raise ValueError("`ts` is missing, or is not a string.")
        try:
            instant = parse_instant(text)
        except ValueError as error:
            raise ValueError(f"`ts` {error}.") from None
        actor = event.get("by")
        if actor == "person":
            self.events.acts.append(instant)
        elif actor == "machine":
            self.events.by_machine.append(instant)
        else:
            self.events.unknown.append(instant)
            if actor is not None:
                self._remarks[
                    f"`by` {actor!r:.60} is neither 'person' nor 'machine', and counts as the agent's work"
                ] += 1
        if len(event) > (1 if actor is None else 2):
            self._take_other_fields(event, instant)

    def _take_other_fields(self, event: dict[str, Any], instant: int) -> None:
        for name in sorted(event.keys() - _FIELDS):
            hint = ". Token counts go in `usage`" if "token" in name.lower() else ""
            self._remarks[f"The field {name!r:.60} is unknown, and was ignored{hint}"] += 1
        if event.get("usage") is not None:
            self._take_usage(event["usage"], instant)

    def _take_usage(self, given: Any, instant: int) -> None:
        try:
            used = msgspec.convert(given, EventUsage)
        except (msgspec.ValidationError, UnicodeError) as error:
            self._remarks[f"`usage` can't be read, so only the minute counts: {error!s:.200}"] += 1
            return
        unknown = sorted(given.keys() - EventUsage.__struct_fields__)
        for name in unknown:
            self._remarks[f"The field {name!r:.60} of `usage` is unknown, and was ignored"] += 1
        key = request_key(f"posted {self._session_id} {used.id}")
        cached = used.cache_read_tokens or 0, used.cache_write_tokens or 0
        figures = key, instant // MINUTE, used.input_tokens or 0, *cached, 0, used.output_tokens or 0
        # A count under another name is missing from the cost, unless it is only the sum of the others.
        is_partial = any("token" in name.lower() and "total" not in name.lower() for name in unknown)
        self.events.requests.append((instant, Model(used.model, PARTIAL if is_partial else ""), figures))

    def notices(self, counts: PostCounts) -> list[str]:
        remarks = self._remarks.most_common(_MAX_NOTICES)
        found = [f"{remark} ({counted(events, 'event')})." for remark, events in remarks]
        if more := len(self._remarks) - len(remarks):
            found.append(f"There are {more:,} more such notices.")
        if counts.out_of_window:
            start, end = map(format_instant, counts.window)
            found.append(
                f"Left out {counted(counts.out_of_window, 'event')} outside the session's window, "
                f"{start} to {end}. To store earlier ones, send `POST /sessions` again with this `id` and an "
                "earlier `created_at`. That also reopens an ended session. Then post them again."
            )
        return found


@dataclass(frozen=True)
class Ledger:
    store: Store
    settings: Settings
    clock: Clock

    async def start(self, new: NewSession, member: str | None = None) -> tuple[Session, bool]:
        """Store a session, or reopen a known one. Also says whether it is new."""
        now = self.clock()
        draft = draft_row(new, self.settings, now)
        stored, is_new = await self.store.write(sessions.start, draft, SHORT_IDS, now, member)
        return self._describe(stored), is_new

    async def session(self, session_id: str) -> Session:
        return self._describe(await self.store.read(sessions.get, session_id))

    async def heartbeat(self, session_id: str, at: str | None = None) -> Session:
        now = self.clock()
        given = optional_instant("at", at, now)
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
        given = optional_instant("ended_at", at, now)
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

    async def deliver(self, delivery: Delivery, writable: WritableSessions = EVERY_SESSION) -> Receipt:
        return await self.store.write(
            deliveries.deliver, delivery, self.settings, SHORT_IDS, self.clock(), writable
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
