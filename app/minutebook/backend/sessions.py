"""Sessions and their minutes: starting, posting, finding, showing and erasing them."""

import asyncio
import re
import uuid
from functools import partial
from typing import Any, Literal

from minutebook.agents import AGENTS, SHORT_IDS
from minutebook.backend.local import LocalBackend
from minutebook.backend.posts import post_events as post_events
from minutebook.backend.reports import history_page as history_page
from minutebook.calls.ledger import (
    CatalogQuery,
    Ending,
    Heartbeat,
    SessionChange,
    SessionId,
    SessionInZone,
    SessionPurge,
)
from minutebook.common.cancellation import in_thread
from minutebook.common.clock import DAY, MINUTE, format_instant, format_optional, parse_instant
from minutebook.common.ids import check_session_id, is_session_id
from minutebook.common.values import MAX_NAME, SOURCE_TYPE, storable, storable_or_none
from minutebook.config.settings import Settings
from minutebook.errors import InvalidInput
from minutebook.models import Evidence, NewSession, Purged, Session
from minutebook.protocol import CatalogPage, SessionDetails
from minutebook.reports import answers
from minutebook.store.billing import corrections
from minutebook.store.catalog.listing import Selection
from minutebook.store.catalog.search import Search
from minutebook.store.ledger import purging, sessions
from minutebook.store.ledger.rows import SessionRow
from minutebook.store.reports import work
from minutebook.store.reports.swept import is_swept
from minutebook.timeline.corrections import blocks_of
from minutebook.timeline.period import span_between


async def start(backend: LocalBackend, new: NewSession) -> tuple[Session, bool]:
    """Store a session, or reopen a known one. Also says whether it is new."""
    member = backend.caller.member
    new.person = backend.caller.writing_as(new.person)
    await backend.catalog().require_own_or_new(new.id, member)
    now = backend.clock()
    draft = _draft_row(new, backend.settings, now)
    stored, is_new = await backend.store.write(sessions.start, draft, SHORT_IDS, now, member)
    return _describe(backend, stored), is_new


async def start_session(backend: LocalBackend, asked: NewSession) -> Session:
    started, _ = await start(backend, asked)
    return started


async def session(backend: LocalBackend, asked: SessionId) -> Session:
    return _describe(backend, await backend.store.read(sessions.get, asked.session_id))


async def activity(backend: LocalBackend, asked: SessionId) -> Evidence:
    settings = backend.settings
    found = await backend.store.read(work.of_session, asked.session_id, settings.scripts_are_attended)
    return await in_thread(partial(answers.evidence, found.work, settings.gap_minutes))


async def update_session(backend: LocalBackend, asked: SessionChange) -> Session:
    backend.catalog().bridge.keep_alive(asked.session_id)
    changed = await backend.store.write(
        sessions.heartbeat, asked.session_id, backend.clock(), asked.title, asked.branch
    )
    return _describe(backend, changed)


async def heartbeat(backend: LocalBackend, asked: Heartbeat) -> Session:
    backend.catalog().bridge.keep_alive(asked.session_id)
    now = backend.clock()
    at = _optional_instant("at", asked.at, now)
    stored = await backend.store.write(sessions.heartbeat, asked.session_id, now if at is None else at)
    return _describe(backend, stored)


async def end_session(backend: LocalBackend, asked: Ending) -> Session:
    now = backend.clock()
    at = _optional_instant("ended_at", asked.ended_at, now)
    return _describe(backend, await backend.store.write(sessions.end, asked.session_id, at, now))


async def purge_session(backend: LocalBackend, asked: SessionId) -> Purged:
    return await purge(backend, SessionPurge([asked.session_id]))


async def purge(backend: LocalBackend, asked: SessionPurge) -> Purged:
    ids = dict.fromkeys(asked.session_ids)
    for session_id in ids:
        await backend.require_own_session(session_id)
    by_member = backend.caller.member is not None

    def erase(connection: Any) -> int:
        for session_id in ids if by_member else ():
            evidence = work.of_session(connection, session_id, scripts_are_attended=True).evidence
            corrections.keep_blocks(connection, session_id, blocks_of(evidence, backend.settings.gap_minutes))
        return purging.purge(connection, ids, SHORT_IDS, backend.clock(), by_member)

    deleted = await backend.store.write(erase)
    await backend.store.empty_journal()
    if backend.live_catalog:
        await backend.live_catalog.refresh()
    await backend.own_backups().after("purge")
    return Purged(deleted)


def _optional_instant(name: str, text: str | None, now: int) -> int | None:
    if text is None:
        return None
    try:
        instant = parse_instant(text)
    except ValueError as error:
        raise InvalidInput(f"`{name}` {error}.") from None
    if not 0 <= instant <= now + DAY:
        raise InvalidInput(f"`{name}` is before 1970 or more than a day in the future.")
    return instant


def _draft_row(new: NewSession, settings: Settings, now: int) -> SessionRow:
    session_id = str(uuid.uuid4()) if new.id is None else check_session_id(new.id)
    if new.parent_session_id is not None:
        check_session_id(new.parent_session_id)
    created_at = _optional_instant("created_at", new.created_at, now)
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


def _describe(backend: LocalBackend, stored: sessions.StoredSession) -> Session:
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
        status=_status(backend, row),
        active_minutes=stored.active_minutes,
    )


def _status(backend: LocalBackend, row: SessionRow) -> Literal["active", "ended", "abandoned"]:
    if row.ended_at is not None:
        return "ended"
    silence = backend.clock() - max(row.last_heartbeat_at, row.updated_at)
    return "abandoned" if silence >= backend.settings.stale_minutes * MINUTE else "active"


_LARGEST_PAGE = 100


async def catalog_page(backend: LocalBackend, asked: CatalogQuery) -> CatalogPage:
    _check(asked)
    first, last = asked.get("first"), asked.get("last")
    span = span_between(backend.settings.zone(asked.get("tz")), first, last) if first or last else None
    catalog = backend.catalog()
    selection = Selection(
        workspace_id=catalog.id_of(await catalog.workspace(asked["workspace"])),
        archived=asked.get("archive_state") == "archived",
        organized=asked.get("view") is not None,
        group=None if asked.get("group") in ("all", "") else asked.get("group"),
        source_type=asked.get("source_type"),
        source_id=asked.get("source_id"),
        parent_session_id=asked.get("parent_session_id"),
        agent=storable_or_none(asked.get("agent")),
        person=storable_or_none(backend.caller.narrowing(asked.get("person"))),
        only_live=bool(asked.get("live")),
        by_creation=asked.get("order") == "created",
        search=Search.of(_with_agent_names(asked.get("q")), asked.get("project"), span),
    )
    size = asked.get("size")
    size = 20 if size is None else min(max(size, 1), _LARGEST_PAGE)
    return await catalog.page(selection, size, asked.get("cursor"))


def _check(asked: CatalogQuery) -> None:
    """Refuse what Qwen Code's daemon does, with its codes."""
    source_type, source_id = asked.get("source_type"), asked.get("source_id")
    parent = asked.get("parent_session_id")
    if asked.get("group") is not None and not asked.get("view"):
        raise InvalidInput("`group` needs `view=organized`.", "invalid_session_group_filter")
    if source_type is not None and not re.match(SOURCE_TYPE, source_type):
        problem = "`sourceType` is a lowercase name of up to 64 characters."
        raise InvalidInput(problem, "invalid_session_source")
    if source_id is not None and (source_type is None or storable(source_id) != source_id):
        problem = f"`sourceId` needs `sourceType`, and has at most {MAX_NAME} characters."
        raise InvalidInput(problem, "invalid_session_source")
    if parent is not None and not is_session_id(parent):
        raise InvalidInput("`parentSessionId` is not a session id.", "invalid_parent_session_id")
    if parent is not None and asked.get("view"):
        raise InvalidInput("`parentSessionId` can't be used with `view`.", "invalid_parent_session_filter")


def _with_agent_names(words: str | None) -> str | None:
    """The words of a search, with each agent's label as the name that its sessions have."""
    if not words:
        return None
    for agent in AGENTS.values():
        words = re.sub(rf"(?i)\b{re.escape(agent.label)}\b", agent.name, words)
    return words


async def session_details(backend: LocalBackend, asked: SessionInZone) -> SessionDetails:
    row, branches = await backend.catalog().one_row(asked.session_id)
    zone = backend.settings.zone(asked.tz)
    swept = await backend.store.read(is_swept, asked.session_id)
    if not row.active_minutes:
        return SessionDetails(row, branches, [], swept)
    found = await backend.store.read(work.of_session, asked.session_id, backend.settings.scripts_are_attended)
    days = await asyncio.to_thread(answers.session_days, found.work, zone)
    return SessionDetails(row, branches, days, swept)
