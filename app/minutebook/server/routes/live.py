"""Live state, and the routes through which an agent host reports it."""

from functools import partial
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from litestar import Response, Router, delete, get, post, put
from litestar.params import FromPath, FromQuery, HeaderParameter, JSONBody, QueryParameter
from litestar.response import ServerSentEvent
from msgspec import Meta

from minutebook import __version__
from minutebook.calls.describing import Access
from minutebook.common.clock import DAY
from minutebook.common.ids import check_session_id
from minutebook.common.values import MAX_NAME, UNKNOWN, Name, PathText, ShortName, SourceType, Text
from minutebook.config.settings import MAX_NOTIFY_AFTER
from minutebook.errors import InvalidInput
from minutebook.live import bridge, session
from minutebook.live.session import Origin
from minutebook.protocol import (
    Attachment,
    Beat,
    LiveState,
    Notifications,
    PromptResult,
    PromptState,
    Status,
    WaitResult,
    Wire,
)
from minutebook.server.access import guard
from minutebook.server.requests import JsonRequest
from minutebook.server.routes import handlers_in
from minutebook.server.streams import event_stream

ClientId = Annotated[
    str | None, HeaderParameter(name="X-Qwen-Client-Id", description="The `clientId` that attaching gave.")
]
_LastEventId = Annotated[
    str | None, HeaderParameter(name="Last-Event-ID", description="Replay from after it.")
]
_Epoch = Annotated[
    str | None, HeaderParameter(name="X-Qwen-Event-Epoch", description="That header of the last stream.")
]

_FEATURES = """
    health capabilities session_list multi_workspace_sessions workspace_qualified_rest_core
    workspace_session_live_state session_organization session_archive session_metadata
    workspace_session_metadata session_source_metadata session_create session_id_override session_status
    session_events session_close client_identity client_heartbeat
"""
_NO_STORE = {"Cache-Control": "no-store"}
_CREATE_CODES = {
    "sessionScope": "invalid_session_scope",
    "sourceType": "invalid_session_source",
    "sourceId": "invalid_session_source",
}


class NewLiveSession(Wire):
    cwd: PathText
    session_id: str | None = None
    session_scope: Literal["single", "thread"] | None = None
    """Qwen Code's clients send it, and it changes nothing."""
    source_type: SourceType | None = None
    source_id: Text | None = None
    parent_session_id: str | None = None
    agent: ShortName = UNKNOWN
    machine: Name | None = None
    person: Name | None = None


class PromptReport(Wire):
    state: PromptState
    """How far the turn is. Starting one cancels the one that was running."""
    deadline_ms: Annotated[int, Meta(ge=0, le=365 * DAY)] | None = None
    """The turn fails unless it ends within this many milliseconds."""


class Waiting(Wire, forbid_unknown_fields=True):
    permission: bool | None = None
    """Whether it waits for the user's permission."""
    question: bool | None = None
    """Whether it waits for the user's answer."""


@get("/capabilities", access=Access.MEMBERS)
async def capabilities(request: JsonRequest) -> dict[str, Any]:
    """The parts of Qwen Code's daemon protocol that this server has, and its workspaces."""
    await request.service.catalog.refresh()
    workspaces = list(request.service.bridge.workspaces)
    if member := request.caller.member:
        own = await request.service.catalog.workspace_ids(member)
        workspaces = [workspace for workspace in workspaces if workspace.id in own]
    return {
        "v": 1,
        "protocolVersions": {"current": "v1", "supported": ["v1"]},
        "minutebookVersion": __version__,
        "mode": "http-bridge",
        "features": _FEATURES.split(),
        "sessionLiveStatePollIntervalMs": 2000,
        "modelServices": [],
        "transports": ["rest"],
        "limits": {
            "maxTotalSessions": bridge.MAX_SESSIONS,
            "maxPendingPromptsPerSession": session.MAX_QUEUED,
            "maxSubscribersPerSession": session.MAX_SUBSCRIBERS,
        },
        "workspaces": [
            {"id": workspace.id, "cwd": workspace.cwd, "primary": False, "trusted": workspace.trusted}
            for workspace in workspaces
        ],
    }


@get("/workspaces/{workspace:str}/sessions/live-state", access=Access.MEMBERS)
async def live_state(request: JsonRequest, workspace: FromPath[str]) -> Response[LiveState]:
    """Who is running or waiting now. It is answered from memory alone."""
    return Response(
        request.service.bridge.live_state(unquote(workspace), request.caller.member), headers=_NO_STORE
    )


@post(
    "/session",
    status_code=200,
    codes=_CREATE_CODES,
    conflicts="session_id_conflict session_archived",
    access=Access.MEMBERS,
)
async def create_or_attach(
    request: JsonRequest, data: JSONBody[NewLiveSession], client_id: ClientId = None
) -> Attachment:
    """Attach to a live session, or register it. Nothing is stored."""
    if data.source_id is not None and data.source_type is None:
        raise InvalidInput("`sourceId` needs `sourceType`.", "invalid_session_source")
    origin = Origin(
        agent=data.agent,
        machine=data.machine or request.service.settings.machine,
        person=request.caller.writing_as(data.person) or request.service.settings.person,
        source_type=data.source_type,
        source_id=data.source_id,
        parent_session_id=check_session_id(data.parent_session_id) if data.parent_session_id else None,
    )
    await request.service.catalog.require_own_or_new(data.session_id, request.caller.member)
    return await request.service.catalog.attach(data.cwd, data.session_id, origin, client_id)


@get("/session/{session_id:str}/status", access=Access.MEMBERS)
async def status(request: JsonRequest, session_id: FromPath[str]) -> Status:
    """A live session, as the bridge alone knows it."""
    return request.service.bridge[session_id].status()


@post("/session/{session_id:str}/heartbeat", status_code=200, access=Access.MEMBERS)
async def keep_alive(request: JsonRequest, session_id: FromPath[str], client_id: ClientId = None) -> Beat:
    """Keep a live session from expiring."""
    return request.service.bridge.heartbeat(session_id, client_id)


@post("/session/{session_id:str}/detach", status_code=204, access=Access.MEMBERS)
async def detach(request: JsonRequest, session_id: FromPath[str], client_id: ClientId = None) -> None:
    """Leave a session. An idle one goes with its last client."""
    request.service.bridge.detach(session_id, client_id)


@delete("/session/{session_id:str}", access=Access.MEMBERS)
async def close(request: JsonRequest, session_id: FromPath[str]) -> None:
    """Cancel a live session's prompts and retire it."""
    request.service.bridge.close(session_id)


@put("/session/{session_id:str}/prompts/{prompt_id:str}", access=Access.MEMBERS)
async def report_prompt(
    request: JsonRequest, session_id: FromPath[str], prompt_id: FromPath[str], data: JSONBody[PromptReport]
) -> PromptResult:
    """Move a prompt forward. Repeating a report changes nothing."""
    prompt_id = unquote(prompt_id)
    if len(prompt_id) > MAX_NAME:
        raise InvalidInput(f"A prompt id has at most {MAX_NAME} characters.")
    return request.service.bridge.report(session_id, prompt_id, data.state, data.deadline_ms)


@put("/session/{session_id:str}/waiting", access=Access.MEMBERS)
async def report_waiting(request: JsonRequest, session_id: FromPath[str], data: JSONBody[Waiting]) -> Status:
    """Say whether a session waits for its user. A flag that is left out stays as it is."""
    return request.service.bridge.wait_for_user(session_id, data.permission, data.question)


@get("/session/{session_id:str}/events", media_type="text/event-stream", access=Access.MEMBERS)
async def stream_events(
    request: JsonRequest,
    session_id: FromPath[str],
    last_event_id: _LastEventId = None,
    epoch: _Epoch = None,
) -> ServerSentEvent:
    """Server-sent events: `turn_complete`, `turn_error`, `session_metadata_updated`, and `session_closed`.

    Each has JSON with its `id`, `type` and `data`. The stream ends when the session closes.
    """
    request.service.connection_limit.require()
    is_allowed = partial(guard.is_still_admitted, request.service, request.scope)
    return event_stream(request.service.bridge[session_id].events, last_event_id, epoch, is_allowed)


@get("/session/{session_id:str}/wait", access=Access.MEMBERS, takes_any_query=False)
async def wait(
    request: JsonRequest,
    session_id: FromPath[str],
    cursor: FromQuery[str | None] = None,
    timeout_ms: Annotated[
        int, QueryParameter(name="timeoutMs", ge=0, description="Cut to 120,000.")
    ] = 30_000,
) -> WaitResult:
    """Answer once the session differs from the cursor, or the time is up."""
    request.service.connection_limit.require()
    result = await request.service.waits.wait(session_id, cursor, min(timeout_ms, 120_000))
    await guard.require_still_admitted(request.service, request.scope)
    return result


@get("/notifications", access=Access.MEMBERS, takes_any_query=False)
async def notifications(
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
    return await request.service.notifications.find(after_seconds, [machine] if machine else None, whose)


router = Router("/", tags=["Live"], opt={"takes_any_query": True}, route_handlers=handlers_in(globals()))
