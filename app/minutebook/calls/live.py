"""The calls that only a server answers: live state, and changes to the catalog.

Their routes are Qwen Code's daemon protocol, with its several spellings and its own error codes. So the
server writes them out, in `server/routes/`.
"""

from typing import Any, Literal

from minutebook.calls.describing import Method, Request, Steps, given, route_path
from minutebook.models import Health
from minutebook.protocol import (
    ALL_WORKSPACES,
    Attachment,
    Beat,
    Event,
    Group,
    Groups,
    LiveState,
    Notification,
    Notifications,
    OneGroup,
    Organization,
    PromptResult,
    PromptState,
    Status,
    WaitResult,
)


def event_stream(session_id: str, last_event_id: int | None) -> Request[Event]:
    headers = {} if last_event_id is None else {"Last-Event-ID": str(last_event_id)}
    return Request(
        Event, "GET", route_path("session", session_id, "events"), headers=headers, wait_seconds=30
    )


class ServerCalls:
    @Method
    @staticmethod
    def health() -> Request[Health]:
        return Request(Health, "GET", "/health")

    @Method
    @staticmethod
    def groups(workspace: str = ALL_WORKSPACES) -> Steps[list[Group]]:
        found = yield from Request(Groups, "GET", route_path("workspaces", workspace, "session-groups"))
        return found.groups

    @Method
    @staticmethod
    def create_group(workspace: str, name: str, color: str = "blue") -> Steps[Group]:
        path = route_path("workspaces", workspace, "session-groups")
        made = yield from Request(OneGroup, "POST", path, {"name": name, "color": color})
        return made.group

    @Method
    @staticmethod
    def pin(session_id: str, pinned: bool = True) -> Request[Organization]:
        path = route_path("session", session_id, "organization")
        return Request(Organization, "PATCH", path, {"isPinned": pinned})

    @Method
    @staticmethod
    def move_to_group(session_id: str, group_id: str | None) -> Request[Organization]:
        path = route_path("session", session_id, "organization")
        return Request(Organization, "PATCH", path, {"groupId": group_id})

    @Method
    @staticmethod
    def rename(workspace: str, session_id: str, name: str) -> Steps[None]:
        path = route_path("workspaces", workspace, "session", session_id, "metadata")
        yield Request(object, "PATCH", path, {"displayName": name})

    @Method
    @staticmethod
    def shelve(
        action: Literal["archive", "unarchive", "delete"], *session_ids: str
    ) -> Request[dict[str, list[Any]]]:
        path = route_path("sessions", action)
        return Request(dict[str, list[Any]], "POST", path, {"sessionIds": session_ids})

    @Method
    @staticmethod
    def live_state(workspace: str = ALL_WORKSPACES) -> Request[LiveState]:
        """Who is running or waiting now. It is one request, which the server answers from memory."""
        return Request(LiveState, "GET", route_path("workspaces", workspace, "sessions", "live-state"))

    @Method
    @staticmethod
    def notifications(
        *, after_seconds: int | None = None, machine: str | None = None
    ) -> Steps[list[Notification]]:
        """The notifications that are due now. The same one comes again for as long as it holds."""
        query = given(afterSeconds=after_seconds, machine=machine)
        due = yield from Request(Notifications, "GET", "/notifications", query=query)
        return due.notifications

    @Method
    @staticmethod
    def attach(cwd: str, session_id: str | None = None, *, agent: str | None = None) -> Request[Attachment]:
        return Request(Attachment, "POST", "/session", given(cwd=cwd, sessionId=session_id, agent=agent))

    @Method
    @staticmethod
    def keep_alive(session_id: str) -> Request[Beat]:
        return Request(Beat, "POST", route_path("session", session_id, "heartbeat"))

    @Method
    @staticmethod
    def detach(attachment: Attachment) -> Steps[None]:
        path = route_path("session", attachment.session_id, "detach")
        yield Request(object, "POST", path, headers={"X-Qwen-Client-Id": attachment.client_id})

    @Method
    @staticmethod
    def close_session(session_id: str) -> Steps[None]:
        yield Request(object, "DELETE", route_path("session", session_id))

    @Method
    @staticmethod
    def status(session_id: str) -> Request[Status]:
        return Request(Status, "GET", route_path("session", session_id, "status"))

    @Method
    @staticmethod
    def report_prompt(
        session_id: str, prompt_id: str, state: PromptState, deadline_ms: int | None = None
    ) -> Request[PromptResult]:
        path = route_path("session", session_id, "prompts", prompt_id)
        return Request(PromptResult, "PUT", path, given(state=state, deadlineMs=deadline_ms))

    @Method
    @staticmethod
    def report_waiting(
        session_id: str, *, permission: bool = False, question: bool = False
    ) -> Request[Status]:
        body = {"permission": permission, "question": question}
        return Request(Status, "PUT", route_path("session", session_id, "waiting"), body)

    @Method
    @staticmethod
    def wait(session_id: str, cursor: str | None = None, timeout_ms: int = 30_000) -> Request[WaitResult]:
        path = route_path("session", session_id, "wait")
        query = given(cursor=cursor, timeoutMs=timeout_ms)
        return Request(WaitResult, "GET", path, query=query, wait_seconds=timeout_ms / 1000)
