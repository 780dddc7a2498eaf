"""Finding sessions, and showing one."""

import asyncio
import re

from minutebook.agents import AGENTS
from minutebook.backend.local import LocalBackend
from minutebook.calls.ledger import CatalogQuery, SessionInZone
from minutebook.common.ids import is_session_id
from minutebook.common.values import MAX_NAME, SOURCE_TYPE, storable, storable_or_none
from minutebook.errors import InvalidInput
from minutebook.protocol import CatalogPage, SessionDetails
from minutebook.reports.session_days import session_days
from minutebook.store.catalog.listing import Selection
from minutebook.store.catalog.search import Search
from minutebook.store.reports import shortfalls, work
from minutebook.timeline.period import span_between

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
    swept = await backend.store.read(shortfalls.is_swept, asked.session_id)
    if not row.active_minutes:
        return SessionDetails(row, branches, [], swept)
    found = await backend.store.read(work.of_session, asked.session_id, backend.settings.scripts_are_attended)
    return SessionDetails(row, branches, await asyncio.to_thread(session_days, found.work, zone), swept)
