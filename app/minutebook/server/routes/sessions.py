"""The ledger's sessions and their minutes."""

from litestar import Response, Router, get, patch, post
from litestar.openapi import ResponseSpec
from litestar.params import FromPath, JSONBody
from msgspec import UNSET, Struct, UnsetType

from minutebook.common.values import Text
from minutebook.models import MAX_EVENTS, Activity, ActivityResult, Evidence, NewSession, Purged, Session
from minutebook.server.access.guard import Access
from minutebook.server.bodies import JsonRequest
from minutebook.server.routes import handlers_in
from minutebook.server.service import TheBackend, TheService


class SessionChange(Struct, forbid_unknown_fields=True):
    title: Text | UnsetType | None = UNSET
    branch: Text | UnsetType | None = UNSET


class Heartbeat(Struct, forbid_unknown_fields=True):
    at: str | None = None


class Ending(Struct, forbid_unknown_fields=True):
    ended_at: str | None = None


@post(
    "/",
    responses={200: ResponseSpec(Session, generate_examples=False, description="It was reopened.")},
    access=Access.MEMBERS,
)
async def start_session(
    service: TheService, request: JsonRequest, data: JSONBody[NewSession]
) -> Response[Session]:
    """Start a session, or reopen a known one."""
    caller = request.caller
    data.person = caller.writing_as(data.person)
    await service.owners.require_own_or_new(data.id, caller.member)
    session, is_new = await service.ledger.start(data, caller.member)
    return Response(session, status_code=201 if is_new else 200)


@get("/{session_id:str}", access=Access.MEMBERS)
async def get_session(backend: TheBackend, session_id: FromPath[str]) -> Session:
    """A session, with its four clocks and its status."""
    return await backend.session(session_id)


@patch("/{session_id:str}", access=Access.MEMBERS)
async def update_session(
    service: TheService, session_id: FromPath[str], data: JSONBody[SessionChange]
) -> Session:
    """Change the title or the branch. This counts as a heartbeat."""
    service.bridge.keep_alive(session_id)
    return await service.ledger.update(session_id, data.title, data.branch)


@post("/{session_id:str}/heartbeat", status_code=200, access=Access.MEMBERS)
async def heartbeat(
    service: TheService, session_id: FromPath[str], data: JSONBody[Heartbeat | None] = None
) -> Session:
    """Say that a session is alive. This records no work."""
    service.bridge.keep_alive(session_id)
    return await service.ledger.heartbeat(session_id, data.at if data else None)


@post("/{session_id:str}/end", status_code=200, access=Access.MEMBERS)
async def end_session(
    service: TheService, session_id: FromPath[str], data: JSONBody[Ending | None] = None
) -> Session:
    """End a session. A repeat changes nothing."""
    return await service.ledger.end(session_id, data.ended_at if data else None)


@post("/{session_id:str}/purge", status_code=200, access=Access.MEMBERS)
async def purge_session(service: TheService, backend: TheBackend, session_id: FromPath[str]) -> Purged:
    """Erase a session and its minutes for good."""
    deleted = await backend.purge(session_id)
    await service.forget(session_id)
    return Purged(deleted)


@post(
    "/{session_id:str}/activity",
    status_code=200,
    request_max_body_size=16 * 2**20,
    opt={"limit": f"A post has at most {MAX_EVENTS:,} events."},
    access=Access.MEMBERS,
)
async def post_activity(
    service: TheService, session_id: FromPath[str], data: JSONBody[Activity]
) -> ActivityResult:
    """Record the minutes of up to 50,000 events, each `{"ts": "..."}`. Posting them again adds nothing."""
    result = await service.ledger.post(session_id, data)
    service.metrics.ingested(result)
    return result


@get("/{session_id:str}/activity", access=Access.MEMBERS)
async def get_activity(backend: TheBackend, session_id: FromPath[str]) -> Evidence:
    """A session's minutes and blocks."""
    return await backend.activity(session_id)


router = Router("/sessions", tags=["Ledger"], route_handlers=handlers_in(globals()))
