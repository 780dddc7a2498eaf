"""Sessions and their minutes: starting, posting, finding, showing and erasing them."""

import asyncio
import re
from functools import partial

from minutebook.agents import AGENTS
from minutebook.backend.local import LocalBackend
from minutebook.backend.reports import history_page as history_page
from minutebook.calls.ledger import (
    ActivityPost,
    CatalogQuery,
    Ending,
    Heartbeat,
    SessionChange,
    SessionId,
    SessionInZone,
    SessionPurge,
)
from minutebook.common.cancellation import in_thread
from minutebook.common.ids import is_session_id
from minutebook.common.values import MAX_NAME, SOURCE_TYPE, storable, storable_or_none
from minutebook.errors import InvalidInput
from minutebook.ledger.ledger import Ledger
from minutebook.models import ActivityResult, Evidence, NewSession, Purged, Session
from minutebook.protocol import CatalogPage, SessionDetails
from minutebook.reports import answers
from minutebook.reports.answers import session_days
from minutebook.store.catalog.listing import Selection
from minutebook.store.catalog.search import Search
from minutebook.store.reports import work
from minutebook.store.reports.swept import is_swept
from minutebook.timeline.period import span_between


async def start(backend: LocalBackend, new: NewSession) -> tuple[Session, bool]:
    """Store a session, or reopen a known one. Also says whether it is new."""
    member = backend.caller.member
    new.person = backend.caller.writing_as(new.person)
    await backend.catalog().require_own_or_new(new.id, member)
    return await _ledger(backend).start(new, member)


async def start_session(backend: LocalBackend, asked: NewSession) -> Session:
    started, _ = await start(backend, asked)
    return started


async def post_events(backend: LocalBackend, asked: ActivityPost) -> ActivityResult:
    return await _ledger(backend).post(asked.session_id, asked.activity)


async def session(backend: LocalBackend, asked: SessionId) -> Session:
    return await _ledger(backend).session(asked.session_id)


async def activity(backend: LocalBackend, asked: SessionId) -> Evidence:
    settings = backend.settings
    found = await backend.store.read(work.of_session, asked.session_id, settings.scripts_are_attended)
    return await in_thread(partial(answers.evidence, found.work, settings.gap_minutes))


async def update_session(backend: LocalBackend, asked: SessionChange) -> Session:
    backend.catalog().bridge.keep_alive(asked.session_id)
    return await _ledger(backend).update(asked.session_id, asked.title, asked.branch)


async def heartbeat(backend: LocalBackend, asked: Heartbeat) -> Session:
    backend.catalog().bridge.keep_alive(asked.session_id)
    return await _ledger(backend).heartbeat(asked.session_id, asked.at)


async def end_session(backend: LocalBackend, asked: Ending) -> Session:
    return await _ledger(backend).end(asked.session_id, asked.ended_at)


async def purge_session(backend: LocalBackend, asked: SessionId) -> Purged:
    return await purge(backend, SessionPurge([asked.session_id]))


async def purge(backend: LocalBackend, asked: SessionPurge) -> Purged:
    ids = dict.fromkeys(asked.session_ids)
    for session_id in ids:
        await backend.require_own_session(session_id)
    deleted = await _ledger(backend).purge(*ids, by_member=backend.caller.member is not None)
    if backend.live_catalog:
        await backend.live_catalog.refresh()
    await backend.own_backups().after("purge")
    return Purged(deleted)


def _ledger(backend: LocalBackend) -> Ledger:
    return Ledger(backend.store, backend.settings, backend.clock)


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
    return SessionDetails(row, branches, await asyncio.to_thread(session_days, found.work, zone), swept)
