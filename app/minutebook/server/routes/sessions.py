"""The ledger's sessions and their minutes."""

from litestar import Response, Router, get, patch, post
from litestar.openapi import ResponseSpec
from litestar.params import FromPath, JSONBody
from msgspec import UNSET, Struct, UnsetType

from minutebook.models import Activity, ActivityResult, NewSession, Purged, Session
from minutebook.server.calls import Call
from minutebook.store import posts, sessions, work
from minutebook.timeline import history
from minutebook.values import Text


class SessionChange(Struct, forbid_unknown_fields=True):
    title: Text | UnsetType | None = UNSET
    branch: Text | UnsetType | None = UNSET


class Heartbeat(Struct, forbid_unknown_fields=True):
    at: str | None = None


class Ending(Struct, forbid_unknown_fields=True):
    ended_at: str | None = None


@post("/", responses={200: ResponseSpec(Session, generate_examples=False, description="It was reopened.")})
async def start_session(request: Call, data: JSONBody[NewSession]) -> Response[Session]:
    """Start a session, or reopen a known one."""
    service = request.service
    session, created = await service.store.write(sessions.start, data, service.settings, service.clock())
    return Response(session, status_code=201 if created else 200)


@get("/{session_id:str}")
async def get_session(request: Call, session_id: FromPath[str]) -> Session:
    """A session, with its four clocks and its status."""
    service = request.service
    return await service.store.read(sessions.get, session_id, service.settings, service.clock())


@patch("/{session_id:str}")
async def update_session(request: Call, session_id: FromPath[str], data: JSONBody[SessionChange]) -> Session:
    """Change the title or the branch. This counts as a heartbeat."""
    service = request.service
    service.bridge.keep_alive(session_id)
    return await service.store.write(
        sessions.heartbeat,
        session_id,
        service.settings,
        service.clock(),
        title=data.title,
        branch=data.branch,
    )


@post("/{session_id:str}/heartbeat", status_code=200)
async def heartbeat(
    request: Call, session_id: FromPath[str], data: JSONBody[Heartbeat | None] = None
) -> Session:
    """Say that a session is alive. This records no work."""
    service, at = request.service, data.at if data else None
    service.bridge.keep_alive(session_id)
    return await service.store.write(sessions.heartbeat, session_id, service.settings, service.clock(), at=at)


@post("/{session_id:str}/end", status_code=200)
async def end_session(
    request: Call, session_id: FromPath[str], data: JSONBody[Ending | None] = None
) -> Session:
    """End a session. A repeat changes nothing."""
    service, at = request.service, data.ended_at if data else None
    return await service.store.write(sessions.end, session_id, at, service.settings, service.clock())


@post("/{session_id:str}/purge", status_code=200)
async def purge_session(request: Call, session_id: FromPath[str]) -> Purged:
    """Erase a session and its minutes for good."""
    return Purged(await request.service.store.write(sessions.purge, session_id, request.service.clock()))


@post("/{session_id:str}/activity", status_code=200, request_max_body_size=16 * 2**20)
async def post_activity(request: Call, session_id: FromPath[str], data: JSONBody[Activity]) -> ActivityResult:
    """Record the minutes of up to 50,000 events, each `{"ts": "..."}`. Posting them again adds nothing."""
    service = request.service
    result = await posts.post(
        service.store, session_id, data, service.settings.retention_days, service.clock()
    )
    service.metrics.ingested(result)
    return result


@get("/{session_id:str}/activity")
async def get_activity(request: Call, session_id: FromPath[str]) -> history.Evidence:
    """A session's minutes and blocks."""
    found = await request.service.store.read(work.of_session, session_id)
    return history.evidence(found, request.service.settings.gap_minutes)


router = Router(
    "/sessions",
    tags=["Ledger"],
    route_handlers=[
        start_session,
        get_session,
        update_session,
        heartbeat,
        end_session,
        purge_session,
        post_activity,
        get_activity,
    ],
)
