"""Live state, and the routes through which an agent host reports it."""

from typing import Annotated, Any, Literal
from urllib.parse import unquote

from litestar import Response, Router, delete, get, post, put
from litestar.params import FromPath, FromQuery, HeaderParameter, JSONBody, QueryParameter
from litestar.response import Stream
from msgspec import Meta

from minutebook import __version__
from minutebook.clock import DAY
from minutebook.errors import InvalidInput
from minutebook.live import bridge, entry, events
from minutebook.live.entry import Origin
from minutebook.protocol import (
    Attachment,
    Beat,
    LiveState,
    PromptResult,
    PromptState,
    Status,
    WaitResult,
    Wire,
)
from minutebook.server.calls import Call
from minutebook.server.streams import event_stream
from minutebook.values import MAX_NAME, UNKNOWN, Name, PathText, ShortName, SourceType, Text, check_session_id

ClientId = Annotated[str | None, HeaderParameter(name="X-Qwen-Client-Id")]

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
    source_type: SourceType | None = None
    source_id: Text | None = None
    parent_session_id: str | None = None
    agent: ShortName = UNKNOWN
    machine: Name | None = None
    person: Name | None = None


class PromptReport(Wire):
    state: PromptState
    deadline_ms: Annotated[int, Meta(ge=0, le=365 * DAY)] | None = None


class Waiting(Wire, forbid_unknown_fields=True):
    permission: bool | None = None
    question: bool | None = None


@get("/capabilities")
async def capabilities(request: Call) -> dict[str, Any]:
    """The parts of Qwen Code's daemon protocol that this server has, and its workspaces."""
    await request.service.catalog.refresh()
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
            "maxPendingPromptsPerSession": entry.MAX_QUEUED,
            "maxSubscribersPerSession": events.MAX_SUBSCRIBERS,
        },
        "workspaces": [
            {"id": each.id, "cwd": each.cwd, "primary": False, "trusted": each.trusted}
            for each in request.service.bridge.workspaces
        ],
    }


@get("/workspaces/{workspace:str}/sessions/live-state")
async def live_state(request: Call, workspace: FromPath[str]) -> Response[LiveState]:
    """Who is running or waiting now. It is answered from memory alone."""
    return Response(request.service.bridge.live_state(unquote(workspace)), headers=_NO_STORE)


@post("/session", status_code=200, opt={"codes": _CREATE_CODES})
async def create_or_attach(
    request: Call, data: JSONBody[NewLiveSession], client_id: ClientId = None
) -> Attachment:
    """Attach to a live session, or register it. Nothing is stored."""
    if data.source_id is not None and data.source_type is None:
        raise InvalidInput("`sourceId` needs `sourceType`.", "invalid_session_source")
    settings, parent = (
        request.service.settings,
        data.parent_session_id and check_session_id(data.parent_session_id),
    )
    machine, person = data.machine or settings.machine, data.person or settings.person
    origin = Origin(data.agent, machine, person, data.source_type, data.source_id, parent or None)
    return await request.service.catalog.attach(data.cwd, data.session_id, origin, client_id)


@get("/session/{session_id:str}/status")
async def status(request: Call, session_id: FromPath[str]) -> Status:
    """A live session, as the bridge alone knows it."""
    return request.service.bridge[session_id].status()


@post("/session/{session_id:str}/heartbeat", status_code=200)
async def keep_alive(request: Call, session_id: FromPath[str], client_id: ClientId = None) -> Beat:
    """Keep a live session from expiring."""
    return request.service.bridge.heartbeat(session_id, client_id)


@post("/session/{session_id:str}/detach", status_code=204)
async def detach(request: Call, session_id: FromPath[str], client_id: ClientId = None) -> None:
    """Leave a session. An idle one goes with its last client."""
    request.service.bridge.detach(session_id, client_id)


@delete("/session/{session_id:str}")
async def close(request: Call, session_id: FromPath[str]) -> None:
    """Cancel a live session's prompts and retire it."""
    request.service.bridge.close(session_id)


@put("/session/{session_id:str}/prompts/{prompt_id:str}")
async def report_prompt(
    request: Call, session_id: FromPath[str], prompt_id: FromPath[str], data: JSONBody[PromptReport]
) -> PromptResult:
    """Move a prompt forward. Repeating a report changes nothing."""
    if len(prompt_id := unquote(prompt_id)) > MAX_NAME:
        raise InvalidInput(f"A prompt id has at most {MAX_NAME} characters.")
    return request.service.bridge.report(session_id, prompt_id, data.state, data.deadline_ms)


@put("/session/{session_id:str}/waiting")
async def report_waiting(request: Call, session_id: FromPath[str], data: JSONBody[Waiting]) -> Status:
    """Say whether a session waits for its user. A flag that is left out stays as it is."""
    return request.service.bridge.wait_for_user(session_id, data.permission, data.question)


@get("/session/{session_id:str}/events", media_type="text/event-stream")
async def stream_events(
    request: Call,
    session_id: FromPath[str],
    last_event_id: Annotated[str | None, HeaderParameter(name="Last-Event-ID")] = None,
    epoch: Annotated[str | None, HeaderParameter(name="X-Qwen-Event-Epoch")] = None,
) -> Stream:
    """Server-sent events, until the session closes."""
    return event_stream(request.service.bridge[session_id], last_event_id, epoch)


@get("/session/{session_id:str}/wait")
async def wait(
    request: Call,
    session_id: FromPath[str],
    cursor: FromQuery[str | None] = None,
    timeout_ms: Annotated[
        int, QueryParameter(name="timeoutMs", ge=0, description="Cut to 120,000.")
    ] = 30_000,
) -> WaitResult:
    """Answer once the session differs from the cursor, or the time is up."""
    return await request.service.waits.wait(session_id, cursor, min(timeout_ms, 120_000))


router = Router(
    "/",
    tags=["Live"],
    route_handlers=[
        capabilities,
        live_state,
        create_or_attach,
        status,
        keep_alive,
        detach,
        close,
        report_prompt,
        report_waiting,
        stream_events,
        wait,
    ],
)
