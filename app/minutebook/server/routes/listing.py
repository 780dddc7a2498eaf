"""The paged catalog."""

import re
from contextlib import suppress
from datetime import date
from typing import Annotated, Literal
from urllib.parse import unquote

from litestar import Router, get
from litestar.params import FromPath, FromQuery, QueryParameter

from minutebook.common.ids import is_session_id
from minutebook.common.values import MAX_NAME, SOURCE_TYPE, storable
from minutebook.config.settings import MAX_NOTIFY_AFTER
from minutebook.errors import InvalidInput
from minutebook.protocol import CatalogPage, Notifications, SessionDetails
from minutebook.server.access.guard import Access
from minutebook.server.bodies import JsonRequest
from minutebook.server.routes import handlers_in
from minutebook.server.service import TheBackend, TheService

# The protocol offers these routes under a plural path and a singular one.
WORKSPACE_PATHS = ("/workspaces/{workspace:str}", "/workspace/{workspace:str}")

_Zone = Annotated[str | None, QueryParameter(description="The IANA time zone that days follow.")]
_CODES = {"view": "invalid_session_view", "archiveState": "invalid_archive_state"}


@get([f"{path}/sessions" for path in WORKSPACE_PATHS], opt={"codes": _CODES}, access=Access.MEMBERS)
async def list_sessions(
    backend: TheBackend,
    workspace: FromPath[str],
    size: Annotated[
        str | None, QueryParameter(description="20 by default, and kept within 1 to 100.")
    ] = None,
    cursor: FromQuery[str | None] = None,
    archive_state: Annotated[Literal["active", "archived"], QueryParameter(name="archiveState")] = "active",
    view: FromQuery[Literal["organized"] | None] = None,
    group: Annotated[
        str | None, QueryParameter(description="all, pinned, ungrouped or a group's id.")
    ] = None,
    source_type: Annotated[str | None, QueryParameter(name="sourceType")] = None,
    source_id: Annotated[str | None, QueryParameter(name="sourceId")] = None,
    parent: Annotated[str | None, QueryParameter(name="parentSessionId")] = None,
    agent: FromQuery[str | None] = None,
    person: FromQuery[str | None] = None,
    live: Annotated[bool, QueryParameter(description="Only the sessions that are live.")] = False,
    order: FromQuery[Literal["activity", "created"]] = "activity",
    q: Annotated[
        str | None, QueryParameter(description="Words in the title, project, branches or id, in any case.")
    ] = None,
    project: FromQuery[str | None] = None,
    first: Annotated[date | None, QueryParameter(name="from", description="Worked on or after.")] = None,
    last: Annotated[date | None, QueryParameter(name="to", description="Worked on or before.")] = None,
    tz: _Zone = None,
) -> CatalogPage:
    """Stored and live sessions, the most recently active first."""
    if group is not None and not view:
        raise InvalidInput("`group` needs `view=organized`.", "invalid_session_group_filter")
    _check_source(source_type, source_id)
    _check_parent(parent, view)
    return await backend.catalog_page(
        unquote(workspace),
        _page_size(size),
        cursor,
        archived=archive_state == "archived",
        organized=view is not None,
        group=None if group in ("all", "") else group,
        source_type=source_type,
        source_id=source_id,
        parent_session_id=parent,
        agent=agent,
        person=person,
        live=live,
        order=order,
        q=q,
        project=project,
        first=first,
        last=last,
        tz=tz,
    )


@get("/session/{session_id:str}/details", access=Access.MEMBERS)
async def session_details(backend: TheBackend, session_id: FromPath[str], tz: _Zone = None) -> SessionDetails:
    """A stored or live session's row, with its branches and its minutes by day."""
    return await backend.session_details(session_id, tz=tz)


@get("/notifications", access=Access.MEMBERS)
async def notifications(
    service: TheService,
    request: JsonRequest,
    after_seconds: Annotated[
        int | None,
        QueryParameter(
            name="afterSeconds", ge=0, le=MAX_NOTIFY_AFTER, description="How long a wait must last."
        ),
    ] = None,
    machine: FromQuery[str | None] = None,
    person: FromQuery[str | None] = None,
) -> Notifications:
    """The waits that have lasted, and the long spells of work that have just ended."""
    # Whoever has a token of their own is told of their own agents, also as an admin.
    whose = request.caller.writing_as(person)
    return await service.notifications.find(after_seconds, [machine] if machine else None, whose)


def _check_source(source_type: str | None, source_id: str | None) -> None:
    if source_type is not None and not re.match(SOURCE_TYPE, source_type):
        raise InvalidInput(
            "`sourceType` is a lowercase name of up to 64 characters.", "invalid_session_source"
        )
    if source_id is not None and (source_type is None or storable(source_id) != source_id):
        problem = f"`sourceId` needs `sourceType`, and has at most {MAX_NAME} characters."
        raise InvalidInput(problem, "invalid_session_source")


def _check_parent(parent: str | None, view: str | None) -> None:
    if parent is not None and not is_session_id(parent):
        raise InvalidInput("`parentSessionId` is not a session id.", "invalid_parent_session_id")
    if parent is not None and view:
        raise InvalidInput("`parentSessionId` can't be used with `view`.", "invalid_parent_session_filter")


def _page_size(text: str | None) -> int:
    with suppress(ValueError):
        return min(max(int(text or ""), 1), 100)
    return 20


router = Router("/", tags=["Catalog"], route_handlers=handlers_in(globals()))
